"""Report sections on a team of drivers."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from roadbed.cli.report.page import BLUE, GREY, ORANGE, Section
from roadbed.cli.report.summary import with_interval
from roadbed.envs.collective.fleet import Fleet
from roadbed.envs.collective.judging import CROWD, DEADLOCK_S, PRESENT_M, STARVED_S
from roadbed.envs.collective.teams import Driver, Team
from roadbed.envs.views import CRASHED, Chase, Snapshot
from roadbed.envs.world.bullet import BulletWorld
from roadbed.envs.world.roads import Road, load_road
from roadbed.evolution.problems.collective import CollectiveStudy
from roadbed.evolution.study import Figures

CLIP_FRAMES = 120
WATCHED_S = 50.0
SHOWN_DRIVERS = 6


def sections(study: CollectiveStudy, team: Team, result: Mapping[str, Any]) -> list[Section]:
    found = [_drivers(study, team)]
    if result["validation"]:
        tier, figures = list(result["validation"].items())[-1]
        found = [_traffic(study, result), _animation(study, team, tier, figures), *found]
    if policies := result.get("policies"):
        text = (
            f"Each policy had {study.comparison_budget:,} episodes and one seed, from the same start, on the "
            f"{study.tiers[0]} tier. Its winner is shown on unseen episodes, with 95% intervals over those episodes; "
            "another seed may order the policies differently. Letters are the parts of Zhang et al.'s Fig. 1."
        )
        found.append(Section("Credit assignment", text, policy_figure(policies, result["start"]), _table(policies)))
    return found


def clip(study: CollectiveStudy, team: Team, seed: int, seconds: float = WATCHED_S) -> tuple[Road, list[Snapshot]]:
    """An episode in pybullet, ten snapshots a second. It ends early at a contact or a deadlock."""
    trial, genes = study.trial(team, "embodied")
    rate, snapshots = study.junction.scenario.decision_hz, []

    def note(world: BulletWorld, fleet: Fleet) -> None:
        steps, bodies = int(world.clock["steps"]), world.bodies()
        if steps * 10 // rate > (steps - 1) * 10 // rate or world.clock["crashes"]:
            marks = np.zeros(len(bodies), int)
            marks[: len(world.vehicles)] = CRASHED * world.vehicles["crashed"]
            caption = f"{steps / rate:.1f} s, {world.clock['crossings']} have crossed"
            snapshots.append(Snapshot(bodies, marks=marks, caption=caption))

    replace(trial, seconds=seconds).embodied(genes[None], np.array([seed]), note)
    return load_road(study.junction.scenario.road), snapshots


def policy_figure(policies: Mapping[str, Figures], start: Figures) -> Figure:
    figure, rows = Figure(figsize=(9, 3.2)), {"unevolved": start, **policies}
    labels = [
        "unevolved",
        *(f"{name} {f'({part})' * bool(part)}".strip() for name, part in zip(policies, [*"abcde", ""], strict=False)),
    ]
    *panels, failures = figure.subplots(1, 4, sharey=True)
    titles = {"fitness": "Fitness (less is better)", "throughput_per_h": "Vehicles an hour", "delay_s": "Delay (s)"}
    for axes, (key, title) in zip(panels, titles.items(), strict=True):
        for place, own in enumerate(rows.values()):
            colour = BLUE if place else GREY
            if own[key] is not None:
                axes.plot(own.get(f"{key}_ci95", [own[key]] * 2), [place] * 2, color=colour)
                axes.plot(own[key], place, "o", color=colour)
        axes.set_title(title, fontsize=9.5)
        axes.grid(axis="y", alpha=0.25)
    contacts, deadlocks = ([own[key] for own in rows.values()] for key in ("contacts", "deadlocks"))
    failures.barh(labels, contacts, 0.5, color=ORANGE, label="contacts")
    bars = failures.barh(labels, deadlocks, 0.5, contacts, color=GREY, label="deadlocks")
    failures.bar_label(bars, np.add(contacts, deadlocks).tolist(), padding=3)
    failures.set_title(f"Failures in {start['cases']} episodes", fontsize=9.5)
    failures.set(xlim=(0, 1.3 * max(3, *np.add(contacts, deadlocks))), ylim=(len(rows) - 0.5, -0.5))
    failures.locator_params(axis="x", integer=True)
    figure.legend(loc="outside lower right", ncols=2)
    return figure


def _traffic(study: CollectiveStudy, result: Mapping[str, Any]) -> Section:
    scenario, (tier, figures) = study.junction.scenario, list(result["validation"].items())[-1]
    rows = {f"This team, {name}": own for name, own in result["validation"].items()}
    rows |= {f"Unevolved, {study.tiers[0]}": result["start"]} if "start" in result else {}
    rows |= {f"Human-like, {rule}, {tier}": own for rule, own in figures["baselines"].items()}
    evolved = "all" if study.junction.share == 1 else f"about {study.junction.share:.0%}"
    text = (
        f"{scenario.vehicles + 1} vehicles circulate, so there is always a queue; {scenario.turning:.0%} of the "
        f"drivers want to turn, and {evolved} are evolved. Of the {figures['crossings']:,} "
        f"crossings on the {tier} tier, {figures['crowded_crossings']:,} had {CROWD} or more vehicles within "
        f"{PRESENT_M:g} m. A deadlock is {DEADLOCK_S:g} s in which nobody crosses, or {STARVED_S:g} s for one vehicle "
        "at the head of its lane."
    )
    return Section("Traffic", text, table=_table(rows))


def _table(rows: Mapping[str, Figures]) -> list[list[str]]:
    table = [["", "Crossings", "Contacts", "Deadlocks", "Vehicles an hour", "Delay (s)", "Longest wait", "Least gap"]]
    for name, own in rows.items():
        counts = (f"{own[key]:,}" for key in ("crossings", "contacts", "deadlocks"))
        rates = with_interval(own, "throughput_per_h", ",.0f"), with_interval(own, "delay_s", ".1f")
        table.append([name, *counts, *rates, f"{own['longest_wait_s']:.0f} s", f"{own['least_clearance_m']:.2f} m"])
    return table


def _animation(study: CollectiveStudy, team: Team, tier: str, figures: Figures) -> Section:
    failed = tier == "embodied" and bool(figures["failing_seeds"])
    road, snapshots = clip(study, team, figures["worst_seed"], study.validation.seconds if failed else 20.0)
    with closing(Chase(road, camera="junction")) as view:
        frames = [view.draw(snapshot) for snapshot in snapshots[-CLIP_FRAMES:]]
    text = "The last seconds of an unseen episode that failed." if failed else "An unseen episode in pybullet."
    return Section("The junction", text, animation=frames)


def _drivers(study: CollectiveStudy, team: Team) -> Section:
    drivers = team.drivers[:SHOWN_DRIVERS]
    names = team.vehicles or (["Evolved"] if len(drivers) == 1 else [f"Seat {n}" for n in range(len(drivers))])
    table = [["Parameter", "Unevolved", *names[:SHOWN_DRIVERS], "Meaning"]]
    for name, field in Driver.model_fields.items():
        table.append(
            [name, *(f"{getattr(each, name):.2f}" for each in (study.start, *drivers)), field.description or ""]
        )
    text = (
        "A vehicle's claim is where its front would come to rest under planned braking, plus a bonus for speed. Each "
        "gives way to those that it sees whose paths cross its own and whose claims are further on."
    )
    return Section("The drivers", text, table=table)
