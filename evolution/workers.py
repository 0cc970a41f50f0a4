"""Where pieces of a batch are measured: in local processes, or on a Dask cluster."""

import multiprocessing
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from queue import LifoQueue
from typing import Any, Self, TypeAlias

from roadbed.envs.compiled import Array, cores
from roadbed.envs.inputs import InputError, read_document
from roadbed.evolution.pieces import Outcome, sift
from roadbed.evolution.sandbox import TIERS_HELD, Parcel, Sandbox
from roadbed.evolution.tiers import Candidates, Tier

Pieces: TypeAlias = Mapping[int, tuple[Candidates, Array]]

MAX_WORKERS = 512
CONNECT_S = 10


class Workers(ABC):
    def __init__(self, time_limit_s: float) -> None:
        self.time_limit_s = time_limit_s
        self._sent: dict[int, tuple[Tier, Any]] = {}  # by the id of a tier's measure, which the tier keeps alive

    def measure(self, tier: Tier, pieces: Pieces) -> Iterator[tuple[int, Outcome]]:
        """Each piece's number and outcome, as they come."""
        if id(tier.measure) not in self._sent:
            if len(self._sent) == TIERS_HELD:
                del self._sent[next(iter(self._sent))]
            self._sent[id(tier.measure)] = tier, self._send(Parcel.of(tier))
        return self._measure(self._sent[id(tier.measure)][1], pieces)

    def _send(self, parcel: Parcel) -> Any:
        return parcel

    @abstractmethod
    def _measure(self, parcel: Any, pieces: Pieces) -> Iterator[tuple[int, Outcome]]: ...

    @abstractmethod
    def __exit__(self, *error: object) -> None: ...

    def __enter__(self) -> Self:
        return self


class LocalWorkers(Workers):
    """Processes on this machine, started when first needed. A thread waits on each."""

    def __init__(self, count: int, time_limit_s: float = 0.0) -> None:
        super().__init__(time_limit_s)
        self._sandboxes = [Sandbox(threads=max(1, cores() // count)) for _ in range(count)]
        self._idle: LifoQueue[Sandbox] = LifoQueue()
        for sandbox in self._sandboxes:
            self._idle.put(sandbox)
        self._threads = ThreadPoolExecutor(count)

    def _measure(self, parcel: Parcel, pieces: Pieces) -> Iterator[tuple[int, Outcome]]:
        numbers = {self._threads.submit(self._sift, parcel, *piece): number for number, piece in pieces.items()}
        for future in as_completed(numbers):
            yield numbers[future], future.result()

    def _sift(self, parcel: Parcel, candidates: Candidates, cases: Array) -> Outcome:
        sandbox = self._idle.get()
        try:
            return sift(partial(sandbox.measure, parcel, self.time_limit_s), candidates, cases)
        finally:
            self._idle.put(sandbox)

    def __exit__(self, *error: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for sandbox in self._sandboxes:
            sandbox.close()


class DaskWorkers(Workers):
    """A running cluster. Each of its threads has a child process, so no evaluation can take a worker down."""

    def __init__(self, address: str, time_limit_s: float = 0.0) -> None:
        super().__init__(time_limit_s)
        try:
            import distributed
        except ImportError:
            raise InputError("scheduler: Dask is not installed; pip install 'roadbed[dask]'") from None
        self._dask = distributed
        place = {"scheduler_file" if address.endswith(".json") else "address": address}
        if address.endswith(".json"):
            read_document(Path(address))  # Dask would wait for ever for a file that is not there
        try:
            self._client = distributed.Client(**place, timeout=CONNECT_S, set_as_default=False)
        except (OSError, ValueError, KeyError) as error:
            raise InputError(f"scheduler {address}: {error}") from None

    def _send(self, parcel: Parcel) -> Any:
        # As a task, unlike scattered data, it outlives the workers that hold it.
        return self._client.submit(Parcel, parcel.name, parcel.digest, parcel.packed, pure=False)

    def _measure(self, parcel: Any, pieces: Pieces) -> Iterator[tuple[int, Outcome]]:
        submit = partial(self._client.submit, _sift_on_cluster, parcel, self.time_limit_s, pure=False)
        numbers = {submit(*piece): number for number, piece in pieces.items()}
        running = self._dask.as_completed(numbers, loop=self._client.loop)
        for future in running:
            number = numbers.pop(future)
            try:
                yield number, future.result()
            except self._dask.KilledWorker:  # Dask gives up on a task once several workers were lost under it
                again = submit(*pieces[number])
                numbers[again] = number
                running.add(again)

    def __exit__(self, *error: object) -> None:
        self._client.close()


_cluster_thread = threading.local()


def _sift_on_cluster(parcel: Parcel, time_limit_s: float, candidates: Candidates, cases: Array) -> Outcome:
    if not hasattr(_cluster_thread, "sandbox"):
        # Dask's workers are daemons, which may have no children lest they be orphaned; a sandbox ends with its parent.
        multiprocessing.current_process().daemon = False
        _cluster_thread.sandbox = Sandbox(threads=1)
    return sift(partial(_cluster_thread.sandbox.measure, parcel, time_limit_s), candidates, cases)


def open_workers(
    workers: int = 1, scheduler: str | None = None, time_limit_s: float = 0.0
) -> AbstractContextManager[Workers | None]:
    """Workers for an Evaluator, to use in a `with`. One worker with no time limit is this process itself."""
    if not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"workers: must be from 1 to {MAX_WORKERS}, not {workers}")
    if scheduler is not None and workers > 1:
        raise InputError("give workers or a scheduler, not both")
    if scheduler is not None:
        return DaskWorkers(scheduler, time_limit_s)
    return LocalWorkers(workers, time_limit_s) if workers > 1 or time_limit_s else nullcontext()
