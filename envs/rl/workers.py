"""Batches made of smaller ones, in this process and in others. pybullet holds the GIL, so it scales by processes."""

import contextlib
import signal
import weakref
from collections.abc import Callable
from itertools import pairwise
from multiprocessing.connection import Connection
from typing import Any, NoReturn

import numpy as np

from roadbed.envs.compiled import Array, cores
from roadbed.envs.rl.batches import Batch, Frames
from roadbed.envs.rl.vector import checked_count

MAX_ENVS = 512  # pybullet allows a process 1,024 clients


class _Composite(Batch):
    def __init__(self, count: int, model: Batch) -> None:
        super().__init__(count)
        self.observation_space, self.action_space = model.observation_space, model.action_space
        self.observation_names, self.outcome, self.fps = model.observation_names, model.outcome, model.fps


def _part(frames: Frames, rows: slice) -> Frames:
    return Frames(frames.observations[rows], frames.outcomes[rows])


class Lineup(_Composite):
    """Batches of one world each, which take turns."""

    def __init__(self, make: Callable[[], Batch], count: int) -> None:
        self.members = [make() for _ in range(count)]
        super().__init__(count, self.members[0])

    def advance(self, orders: Array, actions: Array, frames: Frames) -> None:
        for index in np.flatnonzero(orders).tolist():
            member, one = self.members[index], slice(index, index + 1)
            member.seeds = self.seeds[one]
            member.advance(orders[one], actions[one], _part(frames, one))

    def scripted_actions(self) -> Array:
        return np.concatenate([member.scripted_actions() for member in self.members])

    def render(self, world: int, mode: str) -> Array | None:
        return self.members[world].render(0, mode)

    def close(self) -> None:
        for member in self.members:
            member.close()


class _Share(Lineup):
    """A worker's worlds. Frames cross the pipe as plain bytes, which is several times quicker than as arrays."""

    def run(self, seeds: bytes, orders: bytes, actions: bytes, restart: bool) -> list[bytes]:
        self.seeds[:] = np.frombuffer(seeds, np.int64)
        request = np.frombuffer(orders, np.int8).copy(), np.frombuffer(actions).reshape(self.count, -1).copy()
        results = [self.frames() for _ in range(1 + restart)]
        (self.advance_and_restart if restart else self.advance)(*request, *results)
        return [array.tobytes() for array in (self.seeds, *(array for frames in results for array in frames))]


def _serve(pipe: Connection, make: Callable[[], Batch], count: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then closes the pipe
    share = _Share(make, count)
    with contextlib.closing(share), contextlib.suppress(EOFError, OSError):
        while True:
            method, arguments = pipe.recv()
            try:
                answer = getattr(share, method)(*arguments)
            except Exception as error:
                answer = error
            pipe.send(answer)


def _stop(pipes: list[Connection], processes: list[Any]) -> None:
    for pipe in pipes:
        pipe.close()
    for process in processes:
        process.join(1.0)
        if process.is_alive():
            process.terminate()
            process.join()


class WorkerPool(_Composite):
    """`count` worlds in `workers` shares. This process steps the first, and one more process steps each other."""

    def __init__(self, make: Callable[[], Batch], count: int, workers: int) -> None:
        from loky.backend import get_context

        own, *self._shares = (slice(*ends) for ends in pairwise(count * k // workers for k in range(workers + 1)))
        self._own, self._local = own, Lineup(make, own.stop)  # first, so that bad settings are refused here
        super().__init__(count, self._local)
        self._pipes: list[Connection] = []
        self._processes: list[Any] = []
        self._stop, self._waiting = weakref.finalize(self, _stop, self._pipes, self._processes), False
        context = get_context("loky")  # it neither forks this process nor runs the user's script again
        for share in self._shares:
            near, far = context.Pipe()
            process = context.Process(target=_serve, args=(far, make, share.stop - share.start), daemon=True)
            process.start()
            far.close()
            self._pipes.append(near)
            self._processes.append(process)

    def advance(self, orders: Array, actions: Array, frames: Frames) -> None:
        self._run(self._local.advance, orders, actions, frames)

    def advance_and_restart(self, orders: Array, actions: Array, frames: Frames, final: Frames) -> None:
        self._run(self._local.advance_and_restart, orders, actions, frames, final)

    def scripted_actions(self) -> Array:
        own, others = self._ask(dict.fromkeys(self._pipes, ("scripted_actions", ())), self._local.scripted_actions)
        return np.concatenate([own, *others])

    def render(self, world: int, mode: str) -> Array | None:
        for pipe, share in zip(self._pipes, self._shares, strict=True):
            if share.start <= world < share.stop:
                return self._ask({pipe: ("render", (world - share.start, mode))}, lambda: None)[1][0]
        return self._local.render(world, mode)

    def close(self) -> None:
        self._stop()
        self._local.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a vector environment with worker processes cannot be copied; make it with workers=1")

    def _run(self, method: Callable[..., None], orders: Array, actions: Array, *results: Frames) -> None:
        own, inputs = self._own, (self.seeds, orders, actions)
        requests = {
            pipe: ("run", (*(array[share].tobytes() for array in inputs), len(results) > 1))
            for pipe, share in zip(self._pipes, self._shares, strict=True)
        }
        self._local.seeds = self.seeds[own]
        _, answers = self._ask(requests, lambda: method(orders[own], actions[own], *(_part(r, own) for r in results)))
        outputs = [self.seeds, *(array for frames in results for array in frames)]
        for share, answer in zip(self._shares, answers, strict=True):
            ordered = orders[share, None] != 0
            for array, data in zip(outputs, answer, strict=True):
                rows = array[share].view(np.uint8).reshape(len(ordered), -1)
                np.copyto(rows, np.frombuffer(data, np.uint8).reshape(rows.shape), where=ordered)

    def _ask(self, requests: dict[Connection, Any], meanwhile: Callable[[], Any]) -> tuple[Any, list[Any]]:
        if not self._stop.alive:
            raise RuntimeError("this environment is closed")
        if self._waiting:  # a late answer would be taken for that of this call
            raise RuntimeError("an earlier call to the workers was interrupted; make a new environment")
        self._waiting = True
        try:
            for pipe, request in requests.items():
                pipe.send(request)
            own, answers = meanwhile(), [pipe.recv() for pipe in requests]
        except (EOFError, ConnectionError):
            self.close()
            raise RuntimeError("a worker process has died, and this environment is now closed") from None
        self._waiting = False
        for answer in answers:
            if isinstance(answer, Exception):
                raise answer
        return own, answers


def pooled(make: Callable[[], Batch], num_envs: int, workers: int | None) -> Batch:
    """`num_envs` of the one-world batches that `make` returns, as one batch. By default each core has a worker."""
    count = checked_count(num_envs, most=MAX_ENVS)
    shares = min(checked_count(cores() if workers is None else workers, "workers", MAX_ENVS), count)
    return WorkerPool(make, count, shares) if shares > 1 else Lineup(make, count)
