"""One child process in which a tier may hang or crash without harm."""

import hashlib
import os
import pickle
import signal
import threading
import time
from concurrent.futures import BrokenExecutor, CancelledError
from dataclasses import dataclass
from typing import Any, Self

import cloudpickle
from loky import ProcessPoolExecutor

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError
from roadbed.evolution.pieces import EvaluationError, Measure, guarded
from roadbed.evolution.tiers import Candidates, Metrics, Tier

TIERS_HELD = 8  # by one process, each with whatever state it has built
IDLE_S = 600  # after this long without work the process ends, and is started again when needed
THREAD_LIMITS = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@dataclass(frozen=True)
class Parcel:
    """A tier's `measure`, packed to be sent once to each process. It is never stored."""

    name: str
    digest: str
    packed: bytes

    @classmethod
    def of(cls, tier: Tier) -> Self:
        try:
            packed = cloudpickle.dumps(tier.measure)
        except (TypeError, ValueError, pickle.PicklingError) as error:
            raise InputError(f"tier {tier.name!r} cannot be sent to a worker: {error}") from None
        return cls(tier.name, hashlib.sha256(packed).hexdigest(), packed)


class Sandbox:
    def __init__(self, threads: int) -> None:
        self._environment = dict.fromkeys(THREAD_LIMITS, str(threads))
        self._pool: Any = None
        self._closed = False
        self._lock = threading.RLock()

    def measure(self, parcel: Parcel, time_limit_s: float, candidates: Candidates, cases: Array) -> Metrics:
        """Raises an EvaluationError if the tier raises, overruns or dies. The limit is for each case; 0 is none."""
        for _ in range(2):  # a first death may be another's doing, such as the system's when memory is short
            try:
                if time_limit_s:
                    self._submit(int).result()  # the process starts outside the limit, as the tier is unpacked
                call = _measure, parcel.digest, candidates, cases
                while (metrics := self._submit(*call).result(time_limit_s * len(cases) or None)) is None:
                    self._submit(_unpack, parcel).result()
                return metrics
            except TimeoutError:
                self._stop()
                raise EvaluationError(f"ran past the time limit of {time_limit_s:g} s") from None
            except BrokenExecutor:
                self._stop()
        raise EvaluationError("killed its worker")

    def close(self) -> None:
        """End the process now. Another thread may be waiting for it."""
        self._closed = True
        self._stop()

    def _submit(self, *call: Any) -> Any:
        with self._lock:
            if self._closed:
                raise CancelledError
            if self._pool is None:
                self._pool = ProcessPoolExecutor(
                    1, timeout=IDLE_S, initializer=_follow, initargs=(os.getpid(),), env=self._environment
                )
            return self._pool.submit(*call)

    def _stop(self) -> None:
        with self._lock:
            if self._pool is not None:
                self._pool.shutdown(kill_workers=True)
                self._pool = None


# The rest runs in the child.

_held: dict[str, Measure] = {}


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it, even if it is killed outright."""

    def wait() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=wait, daemon=True).start()


def _unpack(parcel: Parcel) -> None:
    if len(_held) == TIERS_HELD:
        del _held[next(iter(_held))]
    try:
        _held[parcel.digest] = pickle.loads(parcel.packed)
    except Exception as error:
        raise InputError(f"tier {parcel.name!r} cannot be loaded on a worker: {error}") from None


def _measure(digest: str, candidates: Candidates, cases: Array) -> Metrics | None:
    return guarded(_held[digest], candidates, cases) if digest in _held else None
