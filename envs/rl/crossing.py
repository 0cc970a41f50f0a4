"""`roadbed/Crossing-v0`: the two-vehicle crossing, a decision at a time, on any of its tiers."""

import copy
import os
from collections.abc import Callable
from functools import cached_property, partial
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from roadbed.envs.compiled import Array
from roadbed.envs.crossing.cases import as_cases, draw_cases
from roadbed.envs.crossing.controllers import CONTROLLER_KINDS, Controller
from roadbed.envs.crossing.episodes import Episodes
from roadbed.envs.crossing.fuzzy import OBSERVATION
from roadbed.envs.crossing.setting import TOP_SPEED, Crossing
from roadbed.envs.inputs import InputError, read_document, unknown
from roadbed.envs.rl.batches import HOLD, RESET, STEP, Batch, Frames, outcome_type, pass_seeds
from roadbed.envs.rl.single import RENDERING, SingleEnv, Size, View
from roadbed.envs.rl.vector import BatchVectorEnv, checked_count
from roadbed.envs.rl.workers import pooled

if TYPE_CHECKING:
    from roadbed.envs.rl.screens import Screen

SCALE = 50.0  # m or km/h in one unit of an observation: the range of the paper's inputs
BOUND = 100.0  # units; a vehicle that crossed minutes ago is no farther than this
_CASE_SEEDS = 2**52  # a case holds its seed as a float

OUTCOME = outcome_type(
    is_success=np.bool_,
    collided=np.bool_,
    stalled=np.bool_,
    seed=np.int64,
    row=np.int8,  # of the paper's Table 1; this and what follows are 0 until the episode ends
    aasd=np.float64,
    margin_s=np.float64,
    fitness=np.float64,
)


class CrossingSettings(Crossing):
    tier: Literal["analytic", "kinematic", "embodied"] = "analytic"
    balanced: bool = True
    """Whether a third of the cases each would end clear, in a lateral and in a frontal collision, left alone."""
    view: View = "junction"
    render_size: Size = (640, 360)


def controller_policy(design: Controller | str | os.PathLike[str]) -> Callable[[Array], Array]:
    """A fuzzy controller, or the one in a design file, as a policy for one observation or a batch of them."""
    if not isinstance(design, Controller):
        document = read_document(Path(design))
        if not isinstance(kind := document.get("kind"), str) or kind not in CONTROLLER_KINDS:
            raise InputError(f"{design}: kind: {unknown('kind of controller', kind, CONTROLLER_KINDS)}")
        design = CONTROLLER_KINDS[kind].parse(document, design)
    return partial(_controlled, design)


def _controlled(controller: Controller, observations: Array) -> Array:
    references = controller.reference_kmh(np.asarray(observations, float) * SCALE)
    return np.clip(2 * references / TOP_SPEED - 1, -1, 1).astype(np.float32)[..., None]


class CrossingBatch(Batch):
    def __init__(self, settings: CrossingSettings, count: int = 1) -> None:
        super().__init__(count)
        self.settings, self.episodes = settings, Episodes(settings, settings.tier, count)
        self.observation_space = spaces.Box(-BOUND, BOUND, (len(OBSERVATION),), np.float32)
        self.action_space = spaces.Box(-1.0, 1.0, (1,), np.float32)
        self.observation_names, self.outcome, self.fps = OBSERVATION, OUTCOME, round(1 / settings.step_s)
        self._outcomes = np.zeros(count, OUTCOME)

    def advance(self, orders: Array, actions: Array, frames: Frames) -> None:
        episodes, outcomes = self.episodes, self._outcomes
        outcomes["reward"] = 0.0
        if STEP in orders:  # only runs that are done are ever held or reset meanwhile, and those stand still
            running = ~episodes.done
            observations = episodes.step((actions[:, 0].clip(-1, 1) + 1) * (TOP_SPEED / 2))
            if len(over := np.flatnonzero(running & episodes.done)):
                self._score(over)
        if len(starting := np.flatnonzero(orders == RESET)):
            observations = self._begin(starting, self._cases(self.seeds[starting]))
        elif STEP not in orders:
            return
        self._write(observations, frames, slice(None) if HOLD not in orders else orders != HOLD)

    def reset_with(self, options: dict[str, Any], frames: Frames) -> None:
        for key in options.keys() - {"case"}:
            raise InputError(unknown("option", key, ["case"]))
        if (case := as_cases(options["case"]))[0, 0] <= 0:
            raise InputError("case: d_a must be above 0, or the vehicle has already crossed")
        self._write(self._begin(np.arange(1), case), frames, slice(None))

    def scripted_actions(self) -> Array:
        return self._evolved(self.episodes.observe() / SCALE)

    def render(self, world: int, mode: str) -> Array | None:
        from roadbed.envs.crossing.traces import episode_bodies
        from roadbed.envs.views import CRASHED, Snapshot

        one, run = copy.copy(self.episodes), self.episodes.runs[world]
        one.runs, one.cases = one.runs[world : world + 1], one.cases[world : world + 1]
        assert self.screen.road
        bodies = one.junction.bodies(world) if one.junction else episode_bodies(one, self.screen.road)
        marks = CRASHED * self._outcomes["collided"][world] * (np.arange(len(bodies)) == 0)
        caption = f"{run['steps'] * self.settings.step_s:.1f} s, {run['speed']:.0f} km/h"
        return self.screen.show(Snapshot(bodies, None, marks, caption), mode)

    def close(self) -> None:
        super().close()
        self.episodes.close()

    @cached_property
    def screen(self) -> "Screen":
        from roadbed.envs.rl.screens import Screen
        from roadbed.envs.world.roads import load_road

        view, size, metres = self.settings.view, self.settings.render_size, 2.4 * self.settings.distance_m[1]
        return Screen(load_road("intersection"), view, size, self.fps, metres)

    @cached_property
    def _evolved(self) -> Callable[[Array], Array]:
        return controller_policy(str(resources.files("roadbed.assets") / "designs" / "crossing.json"))

    def _cases(self, seeds: Array) -> Array:
        seeds, model = seeds % _CASE_SEEDS, self.episodes.model
        if not self.settings.balanced:
            return draw_cases(model, seeds, balanced=False)
        # A batch takes the three free outcomes in turn. Each seed keeps the one that it would have had alone.
        return draw_cases(model, np.repeat(seeds, 3))[3 * np.arange(len(seeds)) + (seeds - seeds[0]) % 3]

    def _begin(self, which: Array, cases: Array) -> Array:
        observations = self.episodes.reset(cases, which)
        self._outcomes[which] = np.zeros((), OUTCOME)
        self._outcomes["seed"][which] = self.seeds[which]
        pass_seeds(self.seeds, which)
        return observations

    def _score(self, over: Array) -> None:
        results, outcomes = self.episodes.results(), self._outcomes[over]
        for name in ("collided", "stalled", "row", "aasd", "margin_s", "fitness"):
            outcomes[name] = results[name][over]
        outcomes["reward"], outcomes["truncated"] = -outcomes["fitness"], outcomes["stalled"] & ~outcomes["collided"]
        outcomes["terminated"] = ~outcomes["truncated"]
        outcomes["is_success"] = ~(outcomes["stalled"] | outcomes["collided"])
        self._outcomes[over] = outcomes

    def _write(self, observations: Array, frames: Frames, which: slice | Array) -> None:
        frames.observations[which] = (observations[which] / SCALE).clip(-BOUND, BOUND)
        frames.outcomes.view(f"V{OUTCOME.itemsize}")[which] = self._outcomes.view(f"V{OUTCOME.itemsize}")[which]


class CrossingEnv(SingleEnv):
    """Choose a reference speed at each step. The keywords are the fields of `CrossingSettings`."""

    metadata = RENDERING

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        parsed = CrossingSettings.parse(settings, "settings")
        super().__init__(CrossingBatch(parsed), parsed, render_mode)


class CrossingVectorEnv(BatchVectorEnv):
    metadata = RENDERING

    def __init__(
        self,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        workers: int | None = None,
        **settings: Any,
    ) -> None:
        parsed = CrossingSettings.parse(settings, "settings")
        if parsed.tier == "embodied":
            batch = pooled(partial(CrossingBatch, parsed), num_envs, workers)
        elif workers is None:
            batch = CrossingBatch(parsed, checked_count(num_envs))
        else:
            raise InputError(f"workers: only the embodied tier uses processes, and not the {parsed.tier} one")
        super().__init__(batch, parsed, render_mode, autoreset_mode)
