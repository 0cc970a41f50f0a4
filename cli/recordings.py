"""`roadbed traffic`."""

from pathlib import Path
from typing import Any

import numpy as np

from roadbed.cli.terminal import progress, report_back
from roadbed.envs.inputs import InputError
from roadbed.envs.sensing.task import SensingTask
from roadbed.evolution.problems.studies import load_study

SECTORS = ("ahead", "ahead left", "left", "behind left", "behind", "behind right", "right", "ahead right")


def describe(path: Path, study: str, as_json: bool) -> None:
    task = load_study(study)
    if not isinstance(task, SensingTask):
        raise InputError(f"--study: {study} has no detection region; name a study of sensors")
    with progress(f"Reading {path.name}"):
        recording = task.recording(str(path))
        result, region = recording.summary(), recording.fitted(task.region)
        by_angle = recording.density(task.host, region).by_angle() if region else None
    kinds = ", ".join(f"{kind} {count}" for kind, count in result["kinds"].items())
    parts: list[Any] = [
        f"{path}: {result['vehicles']} vehicles ({kinds}) over {result['duration_s']:g} s, "
        f"at a median speed of {result['median_speed_mps']:.1f} m/s"
    ]
    if region is None or by_angle is None:
        parts.append("No car has even a tenth of the study's region on recorded road, so there is no density.")
        report_back(result | {"density": None}, parts, as_json)
        return

    behind, ahead, side = region.extent
    seconds, sightings = recording.host_seconds(region), int(by_angle.sum())
    if region != task.region:
        parts.append("The recorded road is too short for the study's region, so a smaller one is counted here.")
    parts.append(
        f"{sightings:,} sightings in {seconds:g} s as host, with the region on recorded road "
        f"({behind:g} m behind, {ahead:g} m ahead, {side:g} m aside)"
    )
    shares = np.roll(by_angle, 22).reshape(len(SECTORS), -1).sum(axis=1) / max(sightings, 1)
    rows = [[name, f"{share:.1%}", "#" * round(share * 80)] for name, share in zip(SECTORS, shares, strict=True)]
    density = {"region": region.model_dump(exclude_none=True), "host_seconds": seconds, "sightings": sightings}
    result["density"] = density | {"by_degree": by_angle}
    report_back(result, [*parts, [["Direction", "Share", ""], *rows]], as_json)
