"""A batch is any number of episodes that step together. Single, vector and multi-agent environments all wrap one."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from roadbed.envs.compiled import Array, inline, kernel, record_type
from roadbed.envs.draws import mix
from roadbed.envs.inputs import InputError

# What `Batch.advance` does with a world.
HOLD = 0  # nothing: its frames are left as they are
STEP = 1
RESET = 2  # start the episode of its entry in `Batch.seeds`

_VERDICT = ("reward", "terminated", "truncated")


def outcome_type(**info: Any) -> np.dtype:
    """The record of what one step brought one agent. Its fields past the first three make up `info`."""
    return record_type(reward=np.float64, terminated=np.bool_, truncated=np.bool_, **info)


class Frames(NamedTuple):
    """What each agent gets from a step. A world's agents take rows that follow each other."""

    observations: Array
    outcomes: Array


@inline
def next_seed(seed: int) -> int:
    """The seed of the episode that follows the one of `seed`."""
    return int(np.int64(mix(seed, -1) >> np.uint64(1)))


@kernel
def pass_seeds(seeds: Array, which: Array) -> None:
    """Move some worlds' seeds on to their next episodes."""
    for index in which:
        seeds[index] = next_seed(seeds[index])


class Batch(ABC):
    """`count` worlds of `agents` agents each. The spaces are one agent's."""

    observation_space: Space
    action_space: Space
    observation_names: tuple[str, ...] = ()
    outcome: np.dtype
    agents = 1
    fps: int

    def __init__(self, count: int) -> None:
        self.count = count
        self.seeds = np.zeros(count, np.int64)  # of each world's next episode

    @abstractmethod
    def advance(self, orders: Array, actions: Array, frames: Frames) -> None:
        """Carry out each world's order (int8), and write its frames. `actions` come from `checked_actions`."""

    def advance_and_restart(self, orders: Array, actions: Array, frames: Frames, final: Frames) -> None:
        """The same, but an episode that ends leaves its last frames in `final`, and the next begins at once.

        All of `final.outcomes` is written, and of `final.observations` at least the rows that ended.
        """
        self.advance(orders, actions, frames)
        final.outcomes[:] = frames.outcomes
        over = ended(frames.outcomes)
        if over.any():
            final.observations[over] = frames.observations[over]
            self.advance(np.where(over, RESET, HOLD).astype(np.int8), actions, frames)

    @abstractmethod
    def scripted_actions(self) -> Array:
        """What the scripted baseline would do now, for each agent."""

    @abstractmethod
    def render(self, world: int, mode: str) -> Array | None:
        """A picture of one world or, in the mode "human", None once it is in the window."""

    def close(self) -> None:
        """Free what it holds. A second call does nothing."""
        if screen := vars(self).pop("screen", None):  # a cached property, so that views load only when needed
            screen.close()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "screen"}

    def reset_with(self, options: dict[str, Any], frames: Frames) -> None:
        """Start a batch of one world as the options of `reset` ask."""
        raise InputError(f"reset takes no options, not {list(options)}")

    def frames(self) -> Frames:
        """New frames, yet to be written."""
        rows, space = self.count * self.agents, self.observation_space
        return Frames(np.empty((rows, *(space.shape or ())), space.dtype), np.empty(rows, self.outcome))

    def no_actions(self) -> Array:
        """Actions to go with orders that need none."""
        return np.zeros((self.count * self.agents, int(np.prod(self.action_space.shape or 1))))

    def checked_actions(self, actions: Any, leading: tuple[int, ...]) -> Array:
        """Actions as float64 (agents, numbers), from an array of the shape `leading` + the space's."""
        space, shape = self.action_space, (*leading, *(self.action_space.shape or ()))
        try:
            values = np.asarray(actions)
        except ValueError:  # rows of unequal length
            values = np.asarray(None)
        if values.dtype.kind not in "fiub" or values.shape != shape:
            found = f"shape {values.shape}" if values.dtype.kind in "fiub" else f"{actions!r:.60}"
            raise InputError(f"action: expected numbers of shape {shape} for {space}, not {found}")
        values = values.astype(np.float64, order="C").reshape(leading[0] if leading else 1, -1)
        if isinstance(space, spaces.Box):
            valid, need = np.isfinite(values), "finite"
        else:
            choices = space.n if isinstance(space, spaces.Discrete) else space.nvec  # type: ignore[attr-defined]
            valid, need = (values >= 0) & (values < choices) & (values == np.floor(values)), f"in {space}"
        if np.count_nonzero(valid) != valid.size:
            row = int(np.argmin(valid.all(axis=1)))
            raise InputError(f"action{f'[{row}]' if leading else ''}: must be {need}, not {values[row].tolist()}")
        return values


def ended(outcomes: Array) -> Array:
    return outcomes["terminated"] | outcomes["truncated"]


def first_seed(seed: int | None, generator: np.random.Generator) -> int:
    """An episode's seed: the caller's own, so that `info["seed"]` replays an episode, or else a drawn one."""
    return int(generator.integers(2**63)) if seed is None else seed % 2**63


class InfoReader:
    """Turns outcome records into Gymnasium's `info`. A field that is itself a record becomes a dict."""

    def __init__(self, outcome: np.dtype) -> None:
        self._names = (outcome.names or ())[len(_VERDICT) :]
        self._nested = {name: outcome[name].names or () for name in self._names if outcome[name].names}
        self._masks = len(self._names) + sum(map(len, self._nested.values()))

    def one(self, values: tuple[Any, ...]) -> dict[str, Any]:
        """From one record's values as a tuple."""
        info = dict(zip(self._names, values[len(_VERDICT) :], strict=True))
        for name, keys in self._nested.items():
            info[name] = dict(zip(keys, info[name], strict=True))
        return info

    def many(self, outcomes: Array, present: Array | bool = True) -> dict[str, Any]:
        """In the vector form: an array for each key, and under `_key` the environments that have it."""
        table = np.empty((self._masks, len(outcomes)), np.bool_)
        table[:] = present
        masks = iter(table)

        def columns(records: Array, names: tuple[str, ...]) -> dict[str, Any]:
            info = {}
            for name in names:
                column = records[name]
                info[name] = columns(column, self._nested[name]) if column.dtype.names else column
                info["_" + name] = next(masks)
            return info

        return columns(outcomes, self._names)
