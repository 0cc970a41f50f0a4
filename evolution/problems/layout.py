"""The study of a sensor layout."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from roadbed.envs.compiled import Array
from roadbed.envs.sensing.layouts import Layout
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.sensing.task import SensingTask
from roadbed.envs.sensing.tiers import SPAN_TIERS, STEADY_TIERS, TIERS, SensorTests
from roadbed.envs.traffic.tracks import RATE_HZ
from roadbed.evolution.algorithms.lifespan_ga import LifespanSettings, lifespan_ga
from roadbed.evolution.evaluator import Evaluator
from roadbed.evolution.problems.layout_bound import upper_bound
from roadbed.evolution.problems.layout_checks import check_layouts, even_rings
from roadbed.evolution.problems.layout_genes import LayoutGenes
from roadbed.evolution.problems.layout_search import AutoSettings, LayoutSearch
from roadbed.evolution.problems.layout_stock import Guide, Stock
from roadbed.evolution.problems.layout_tiers import LayoutTier
from roadbed.evolution.search import Search
from roadbed.evolution.study import Figures, Study
from roadbed.evolution.tiers import Candidates, Problem, draw_seeds, unseen_seeds

AUTO_BUDGET = 100_000
MAX_EXHAUSTIVE = 200_000  # possible sensors; up to this, a test on the ring surveys every one
MAX_SURVEY_SPANS = 200


class LayoutStudy(SensingTask, Study):
    TIERS: ClassVar[tuple[str, ...]] = TIERS
    ALGORITHMS: ClassVar[tuple[str, ...]] = ("auto", "lifespan-ga")

    kind: Literal["layout"] = "layout"
    """What is evolved."""
    tiers: tuple[str, ...] = Field(TIERS, min_length=1)
    """The tests that candidates climb, cheap to costly."""
    budget: int | None = Field(None, gt=0, le=10**10)  # type: ignore[assignment]
    """Layout evaluations. Without it, `auto` spends 100,000 (on a ring 210,400), and `lifespan-ga` its generations."""
    auto: AutoSettings = AutoSettings()
    lifespan_ga: LifespanSettings = LifespanSettings()

    @cached_property
    def tests(self) -> SensorTests:
        return SensorTests(self)

    @cached_property
    def held_out(self) -> SensorTests:
        return self.tests.held_out(unseen_seeds(self.seed, self.spans.validation))

    @cached_property
    def coding(self) -> LayoutGenes:
        return LayoutGenes(self)

    def problem(self) -> Problem:
        tiers = [LayoutTier(name, self.tests, self.coding).tier() for name in self.tiers]
        # Bad files are met now, before a run has a folder; and no tier is charged for the traffic that all share.
        _ = self.tests.source, self.held_out.source
        if {"quasi-static", "coverage"} & set(self.tiers):
            _ = self.tests.density
        return Problem(self.coding.genome, tiers, maximise=True)

    def search(self, problem: Problem, rng: np.random.Generator) -> Search:
        if self.algorithm == "lifespan-ga":
            return lifespan_ga(problem, rng, self.lifespan_ga, self.budget)
        budget = self.budget or (self.coding.key_count + AUTO_BUDGET // 2 if self._exhaustive else AUTO_BUDGET)
        search = LayoutSearch(problem, self.coding, self.tests.rules, self.auto, rng)
        return search.run(self._guides, budget, self._exhaustive)

    def design(self, genes: Array) -> Layout:
        return self.coding.layout(genes)

    def read_design(self, document: Mapping[str, Any], source: object) -> Layout:
        layout = Layout.of(document, source, self.all_parts)
        Rig.of(layout, self.host, source)  # refuses it on another vehicle
        return layout

    def describe_cases(self) -> str:
        source = self.held_out.source
        if not source.blocks:
            roads = ", ".join(Path(situation.scenario.road).stem for situation in (self, *self.more_situations))
            return f"{len(source.cases):,} spans of {self.spans.seconds:g} s, simulated on {roads}"
        blocks, seconds = source.blocks.items(), self.held_out.lengths("replay", source.cases).sum() / RATE_HZ
        names = [Path(path).name + (f" (its last {1 - start:.0%})" if start else "") for path, (start, _) in blocks]
        return f"{len(source.cases):,} spans, {seconds:,.0f} s in all, recorded in {', '.join(names)}"

    def validate_design(self, design: Layout, tiers: Sequence[str], evaluator: Evaluator) -> dict[str, Figures]:
        figures = {}
        for tier in sorted(tiers, key=TIERS.index, reverse=True):  # the top tier records the spans for the others
            rings = even_rings(design, self.host) if tier != "embodied" else []
            figures[tier], *rivals = check_layouts(self.held_out, [design, *rings], tier, evaluator)
            if rivals:
                best = max(rivals, key=lambda rival: rival["coverage"])
                figures[tier]["even_ring"] = {key: best[key] for key in best if key.startswith(("fitness", "coverage"))}
        return {tier: figures[tier] for tier in TIERS if tier in figures}

    def findings(self, genes: Array, kept: Mapping[str, Candidates], evaluator: Evaluator) -> dict[str, Any]:
        found: dict[str, Any] = {}
        if self.traffic:
            found["blocks"] = {"search": self.tests.source.blocks, "validation": self.held_out.source.blocks}
        if bound := self.bound(genes, kept.get("pool")):
            found["bound"] = bound
        if designs := [self.design(each) for each in kept.get("front", []) if self.auto.front_share]:
            tier = "replay" if self.tiers[-1] in SPAN_TIERS else self.tiers[-1]
            names = [f"{place + 1:02}-price-{design.price:.4g}.json" for place, design in enumerate(designs)]
            checked = check_layouts(self.held_out, designs, tier, evaluator, account="front")
            points = zip(names, checked, strict=True)
            found["front"] = [{"file": f"front/{name}", "tier": tier, **figures} for name, figures in points]
            found["front_designs"] = dict(zip(names, designs, strict=True))
        return found

    def input_files(self) -> list[Path]:
        return self.files()

    @cached_property
    def _guides(self) -> list[Guide]:
        """The tiers that `auto` surveys sensors on. The embodied one is spared if another can stand in for it."""
        fine = [name for name in self.tiers if name in ("coverage", "replay")] or [self.tiers[-1]]
        guides = []
        for level, name in enumerate(self.tiers[: self.tiers.index(fine[-1]) + 1]):
            if name in SPAN_TIERS:
                cases = self.tests.source.cases
                cases = cases[np.unique(np.linspace(0, len(cases) - 1, MAX_SURVEY_SPANS).astype(int))]
            else:
                draws = 1 if name in STEADY_TIERS else 100 if name in fine else 4
                cases = draw_seeds(np.random.default_rng(self.seed), draws)
            guides.append(Guide(level, cases, name in fine, 1000 if name in SPAN_TIERS else 2000))
        return guides

    @property
    def _exhaustive(self) -> bool:
        on_ring = self.tiers[0] == "static" or (self.tiers[0] == "coverage" and self.cheap_tests.density != "recorded")
        return len(self._guides) == 1 and on_ring and self.coding.key_count <= MAX_EXHAUSTIVE

    def bound(self, genes: Array, pool: Candidates | None) -> dict[str, Any] | None:
        """What no layout of the `pool`'s sensors, or on the ring of any, can beat; None where the tiers allow none."""
        guide = self._guides[-1]
        name = self.tiers[guide.level]
        if name == "embodied" or self.requirements.redundancy != "none" or (pool is None and not self._exhaustive):
            return None
        rows = np.unique(
            np.concatenate([self.coding.every_row() if self._exhaustive else np.array(pool), genes]), axis=0
        )
        bitsets = LayoutTier(name, self.tests, self.coding).survey(rows, guide.cases)
        stock = Stock(self.coding, self.coding.keys(rows), bitsets, rows[:0])
        which = "sensors that can be mounted" if self._exhaustive else "sensors in the search's last pool"
        return {"tier": name, "candidates": f"all {len(rows):,} {which}", **upper_bound(stock, genes, self.tests.rules)}
