"""`roadbed watch`."""

import io
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from roadbed.cli.pairing import Opener
from roadbed.cli.places import refuse_if_there, unused, write_new
from roadbed.cli.terminal import progress
from roadbed.envs.inputs import InputError, unknown
from roadbed.envs.views import Chase, Snapshot, Window, has_display, write_animation
from roadbed.envs.views.animation import FORMATS
from roadbed.envs.world.roads import Road

GIF_FRAMES = 150


def watch(path: Path, study_name: str | None, changes: dict[str, Any], out: Path | None, opener: Opener) -> None:
    design, study = opener(path, study_name, **changes)
    if out is None and not has_display():
        out = unused(Path("watch.gif"))
    if out:
        refuse_if_there(out)
        if out.suffix[1:].lower() not in FORMATS:
            raise InputError(f"{out}: {unknown('format', out.suffix[1:], FORMATS)}")
    with progress("Simulating"):
        road, snapshots = _clip(study, design)
    if out is None:
        with closing(Window(road)) as window:
            all(map(window.show, snapshots))
        return
    with progress("Drawing"), closing(Chase(road, camera="junction" if study.kind == "team" else "chase")) as view:
        buffer = io.BytesIO()
        write_animation(map(view.draw, snapshots[:GIF_FRAMES]), buffer, 10, out.suffix[1:])
    write_new(out, buffer.getvalue())
    print(f"Wrote {out}")


def _clip(study: Any, design: Any) -> tuple[Road | None, Sequence[Snapshot]]:
    if study.kind == "team":
        from roadbed.cli.report.collective import clip as junction_clip

        return junction_clip(study, design, study.unseen_seeds()[0])
    if study.kind == "controller":
        from roadbed.cli.report.controller import clip as crossing_clip

        return crossing_clip(study, design, study.seed)
    if study.kind == "co-design":
        from roadbed.cli.report.codesign_clips import clip as pair_clip

        return pair_clip(study, design, study.seed)
    from roadbed.cli.report.layout_clips import clip, longest_case

    return clip(study.held_out, design, longest_case(study.held_out))
