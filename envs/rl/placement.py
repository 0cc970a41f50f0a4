"""`roadbed/SensorPlacement-v0`: place sensors one at a time, and be paid what each adds to the layout's fitness."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError, built_in, overlay, read_document, unknown
from roadbed.envs.rl.batches import RESET, STEP, Batch, Frames, outcome_type, pass_seeds
from roadbed.envs.rl.placement_choices import ACTION, Choices
from roadbed.envs.rl.single import RENDERING, SingleEnv, Size
from roadbed.envs.rl.vector import BatchVectorEnv
from roadbed.envs.rl.workers import pooled
from roadbed.envs.sensing.layouts import Layout
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.sensing.scoring import BREACH_PENALTY, Pool, Scores, score
from roadbed.envs.sensing.task import SensingTask
from roadbed.envs.sensing.tiers import STEADY_TIERS, SensorTests

if TYPE_CHECKING:
    from roadbed.envs.rl.screens import Screen

SECTORS, RINGS = 16, 3  # the cells in which missed sightings are counted
_SHOWN = 16  # the most sightings in a picture
_LEAST_PRICE = 0.01  # added to each price, or the greedy baseline would spend its turns on trifles

OUTCOME = outcome_type(
    is_success=np.bool_,  # the finished layout meets every requirement
    refused=np.bool_,  # this sensor was too close to another, or over the budget
    seed=np.int64,
    sensors=np.int64,
    fitness=np.float64,
    coverage=np.float64,
    price=np.float64,
    penalty=np.float64,
)


class PlacementSettings(SensingTask):
    tier: Literal["static", "quasi-static", "coverage", "replay", "embodied"] = "coverage"
    render_size: Size = (640, 360)


def placement_settings(study: str | SensingTask, changes: dict[str, Any]) -> PlacementSettings:
    """A study's sensing task, with `changes` laid over it."""
    if isinstance(study, SensingTask):
        document = study.model_dump()
    else:
        documents = {name: read_document(path) for name, path in built_in("studies").items()}
        layouts = [name for name, document in documents.items() if document.get("kind", "layout") == "layout"]
        if study not in layouts:
            raise InputError(f"{unknown('study', str(study), layouts)} (for a file, pass load_study(path))")
        document = documents[study]
    task = {key: value for key, value in document.items() if key in SensingTask.model_fields}
    return PlacementSettings.parse(overlay(task, changes), "settings")


class Workshop:
    """What all the environments of a process share: above all the recorded traffic, which takes seconds to make."""

    def __init__(self, settings: PlacementSettings) -> None:
        self.settings, self.tests, self.choices = settings, SensorTests(settings), Choices(settings)
        self.fixed = Rig.of(settings.fixed_layout, settings.host, "mounts.fixed")
        self._steady: tuple[Array, Array] | None = None

    def case(self, seed: int) -> tuple[Array, Array]:
        """The sightings of a case, and the bitset of those in each cell."""
        if self._steady:
            return self._steady
        bodies, packing = self.tests.sightings(self.settings.tier, seed)
        x, y, _ = bodies["centre"].T
        sector = np.rint(np.arctan2(y, x) / (2 * np.pi) * SECTORS).astype(np.int64) % SECTORS
        ring = np.minimum(np.hypot(x, y) / max(self.settings.region.extent) * RINGS, RINGS - 1).astype(np.int64)
        case = bodies, packing.pack(np.arange(RINGS * SECTORS)[:, None] == ring * SECTORS + sector).bits
        self._steady = case if self.settings.tier in STEADY_TIERS else None
        return case

    def pool(self, rig: Rig, seed: int) -> Pool:
        return Pool.of(self.tests.bitsets(rig, self.settings.tier, seed), rig.prices, rig.positions)


def _joined(one: Pool, other: Pool) -> Pool:
    return one._replace(
        **{name: np.concatenate([getattr(one, name), getattr(other, name)]) for name in ("bits", "prices", "positions")}
    )


def _worth(scores: Scores) -> Array:
    return np.nan_to_num(scores.fitness) - scores.penalty  # a span without a sighting is worth nothing


class PlacementBatch(Batch):
    """One layout in the making. Sensors do not change the traffic, so each step casts only its own sensor's rays."""

    def __init__(self, workshop: Workshop) -> None:
        super().__init__(1)
        self.workshop, self.settings = workshop, workshop.settings
        cells = (f"missed_{ring}_{sector}" for ring in range(RINGS) for sector in range(SECTORS))
        self.observation_names = ("coverage", "price", "turns", *cells)
        self.observation_space = spaces.Box(0.0, 1.0, (len(self.observation_names),), np.float32)
        self.action_space = spaces.Box(-1.0, 1.0, (len(ACTION),), np.float32)
        self.outcome, self.fps = OUTCOME, 2
        self._most_turns = max(self.settings.mounts.count[1] // workshop.choices.each, 1)

    def advance(self, orders: Array, actions: Array, frames: Frames) -> None:
        reward, refused = 0.0, False
        if orders[0] == RESET:
            self._seed, self._placed = int(self.seeds[0]), np.zeros((0, len(ACTION)))
            self._sightings, self._cells = self.workshop.case(self._seed)
            self._pool, self._turns, self._done = self.workshop.pool(self.workshop.fixed, self._seed), 0, False
            self._scores = self._scored(self._pool)
            pass_seeds(self.seeds, np.arange(1))
        elif orders[0] == STEP and not self._done:
            before = _worth(self._scores).item()
            refused = self._take_turn(actions.clip(-1, 1))
            reward = _worth(self._scores).item() - before
        self._write(reward, refused, frames)

    def layout(self) -> Layout:
        sensors = (*self.settings.fixed_layout.sensors, *self.workshop.choices.sensors(self._placed))
        return Layout(vehicle=self.settings.host.name, sensors=sensors)

    def scripted_actions(self) -> Array:
        """Greedy: of a coarse grid, the sensor that adds the most for its price; "stop" if none adds anything."""
        choices, held = self.workshop.choices, len(self._pool.prices)
        grid = choices.grid()
        pool = _joined(self._pool, self.workshop.pool(choices.rig(grid), self._seed))
        added = held + np.arange(len(grid) * choices.each).reshape(len(grid), -1)
        members = np.hstack([np.tile(np.arange(held), (len(grid), 1)), added])
        starts = np.arange(len(grid) + 1) * members.shape[1]
        gains = _worth(score(pool, self.workshop.tests.rules, members.ravel(), starts)) - _worth(self._scores)
        best = np.where(gains > 0, gains / (pool.prices[added[:, 0]] + _LEAST_PRICE), gains).argmax()
        return np.array([grid[best] if gains[best] > 0 or not self._enough() else choices.stop], np.float32)

    def render(self, world: int, mode: str) -> Array | None:
        from roadbed.envs.rl.screens import cone_beams
        from roadbed.envs.sensing.detection import detect_each
        from roadbed.envs.views import DETECTED, MISSED, PLAIN, Snapshot

        host, layout, shown = self.settings.host.body(), self.layout(), _apart(self._sightings)
        rig = Rig.of(layout, self.settings.host)
        marks = np.r_[PLAIN, np.where(detect_each(rig, shown, host).any(axis=0), DETECTED, MISSED)]
        coverage, fitness = np.nan_to_num([self._scores.coverage[0, 0], self._scores.fitness[0]])
        caption = f"sensors {len(rig)}, price {layout.price:.3f}, coverage {coverage:.1%}, fitness {fitness:.3f}"
        bodies = np.concatenate([host, shown], dtype=host.dtype)
        return self.screen.show(Snapshot(bodies, cone_beams(rig.cones, host[0], host[0]), marks, caption), mode)

    @cached_property
    def screen(self) -> "Screen":
        from roadbed.envs.rl.screens import Screen

        behind, ahead, side = self.settings.region.extent
        width, height = size = self.settings.render_size
        return Screen(None, "above", size, self.fps, 2.2 * max(behind, ahead, side * width / height))

    def _scored(self, pool: Pool) -> Scores:
        count = len(pool.prices)
        return score(pool, self.workshop.tests.rules, np.arange(count), np.array([0, count]))

    def _enough(self) -> bool:
        return len(self._placed) * self.workshop.choices.each >= self.settings.mounts.count[0]

    def _take_turn(self, action: Array) -> bool:
        """Returns whether the sensor was refused."""
        stops = self.workshop.choices.stops(action[0])
        self._turns += 1
        self._done = stops or self._turns >= self._most_turns
        if stops:
            return False
        pool = _joined(self._pool, self.workshop.pool(self.workshop.choices.rig(action), self._seed))
        scores = self._scored(pool)
        if scores.penalty[0] - self._scores.penalty[0] > BREACH_PENALTY / 2:
            return True
        self._pool, self._scores, self._placed = pool, scores, np.vstack([self._placed, action])
        return False

    def _write(self, reward: float, refused: bool, frames: Frames) -> None:
        pool, scores = self._pool, self._scores
        fitness, coverage = np.nan_to_num([scores.fitness[0], scores.coverage[0, 0]])
        price, penalty = pool.prices.sum(), scores.penalty[0]
        missed = np.bitwise_count(self._cells & ~np.bitwise_or.reduce(pool.bits)) @ pool.weights[0]
        spent = price / (self.settings.requirements.max_price or 1.0)
        shares = np.sqrt(missed / (pool.totals[0] or 1.0))  # the root keeps the last few misses in sight
        frames.observations[0] = np.concatenate([[coverage, spent, self._turns / self._most_turns], shares]).clip(0, 1)
        success = self._done and penalty == 0 and self._enough()
        figures = len(pool.prices), fitness, coverage, price, penalty
        frames.outcomes[0] = reward, self._done, False, success, refused, self._seed, *figures


def _apart(sightings: Array) -> Array:
    """Some of the sightings, well apart."""
    kept: list[int] = []
    for index in np.random.default_rng(0).permutation(len(sightings))[: 20 * _SHOWN].tolist():
        gaps = np.linalg.norm(sightings["centre"][kept, :2] - sightings["centre"][index, :2], axis=1)
        if len(kept) < _SHOWN and (gaps > 2 * (sightings["half"][kept, 0] + sightings["half"][index, 0])).all():
            kept.append(index)
    return sightings[kept]


class PlacementEnv(SingleEnv):
    """`study` is a built-in layout study, or a loaded one. Other keywords are the fields of `PlacementSettings`."""

    metadata = RENDERING
    batch: PlacementBatch

    def __init__(
        self, study: str | SensingTask = "car-highway", render_mode: str | None = None, **settings: Any
    ) -> None:
        parsed = placement_settings(study, settings)
        super().__init__(PlacementBatch(Workshop(parsed)), parsed, render_mode)

    def layout(self) -> Layout:
        """The sensors placed so far, fixed ones first. `model_dump_json()` of it is a design file."""
        self._running()
        return self.batch.layout()


class PlacementVectorEnv(BatchVectorEnv):
    metadata = RENDERING

    def __init__(
        self,
        num_envs: int = 1,
        study: str | SensingTask = "car-highway",
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        workers: int | None = None,
        **settings: Any,
    ) -> None:
        parsed = placement_settings(study, settings)
        if workers is None and parsed.tier != "embodied":
            workers = 1
        batch = pooled(partial(PlacementBatch, Workshop(parsed)), num_envs, workers)
        super().__init__(batch, parsed, render_mode, autoreset_mode)
