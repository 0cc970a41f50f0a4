"""The `roadbed` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

BAD_INPUT, INTERRUPTED = 2, 130

app = typer.Typer(
    help="Evolve a vehicle's sensors and controllers on cheap tests, and validate them in 3D traffic.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)

STUDIES = "car-highway, car-intersection, paper-ring, paper-traffic, crossing, crossing-paper, collective, co-design"
DesignFile = Annotated[Path, Argument(metavar="DESIGN", help="A design.json, or a run's folder.")]
StudyOption = Annotated[
    str | None, Option(metavar="NAME|FILE", help="By default the study of the design's run, or else a built-in one.")
]
Traffic = Annotated[list[Path] | None, Option(metavar="FILE", help="A recording of real traffic. May be repeated.")]
LayoutOption = Annotated[
    Path | None, Option(metavar="DESIGN", help="Tell a controller or a policy only what these sensors detect.")
]
TrustPickle = Annotated[
    bool, Option("--trust-pickle", help="Load a Stable-Baselines3 .zip. It is a pickle, and can run any code.")
]
Tiers = Annotated[str | None, Option(metavar="a,b,c", help="Only these tiers.")]
Seed = Annotated[int | None, Option(metavar="N", help="Fixes the whole run.")]
Workers = Annotated[int, Option(metavar="N", help="Local processes for the costly tiers.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler, in place of local processes.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object, and all else on stderr.")]


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _names(tiers: str | None) -> list[str] | None:
    return None if tiers is None else tiers.lower().replace(",", " ").split()


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"roadbed {version('roadbed')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def evolve(
    study: Annotated[str, Argument(metavar="[STUDY]", help=f"A TOML file, or one of {STUDIES}.")] = "car-highway",
    traffic: Traffic = None,
    tiers: Tiers = None,
    algorithm: Annotated[str | None, Option(metavar="NAME", help="auto, or one of the papers' algorithms.")] = None,
    budget: Annotated[int | None, Option(metavar="N", help="Layout evaluations, or simulated crossings.")] = None,
    seed: Seed = None,
    workers: Workers = 1,
    scheduler: Scheduler = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="The run's folder; by default a new one in runs/.")] = None,
    as_json: AsJson = False,
) -> None:
    """Evolve a design, validate it in 3D, and write a report."""
    from roadbed.cli import running

    changes = _given(traffic=traffic or None, tiers=_names(tiers), algorithm=algorithm, budget=budget, seed=seed)
    running.evolve(study, changes, out, workers, scheduler, as_json)


@app.command()
def resume(
    folder: Annotated[Path, Argument(metavar="DIR", help="A run's folder.")],
    workers: Workers = 1,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Continue a run that was stopped, to the same result."""
    from roadbed.cli import running

    running.resume(folder, workers, scheduler, as_json)


@app.command()
def validate(
    designs: Annotated[
        list[Path],
        Argument(metavar="DESIGN...", help="Design files or runs' folders. Others are compared with the first."),
    ],
    layout: LayoutOption = None,
    trust_pickle: TrustPickle = False,
    study: StudyOption = None,
    tiers: Tiers = None,
    traffic: Traffic = None,
    require: Annotated[
        list[str] | None,
        Option(metavar="'NAME>=X'", help="Exit with 1 unless this holds for the mean. May be repeated."),
    ] = None,
    confident: Annotated[bool, Option("--confident", help="Require it of the whole 95% interval.")] = False,
    mount_error: Annotated[float | None, Option(metavar="DEG", help="The error of aim to try; by default 2.")] = None,
    braking_pitch: Annotated[float | None, Option(metavar="DEG", help="The nose's dive to try; by default 2.")] = None,
    seed: Seed = None,
    workers: Workers = 1,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write result.json and report.html here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Test designs, evolved or written by hand, on the same unseen cases."""
    from roadbed.cli import pairing, validating

    changes = _given(validation_traffic=traffic or None, seed=seed)
    upsets = _given(mount_error_deg=mount_error, braking_pitch_deg=braking_pitch)
    options = _given(tiers=_names(tiers), require=require, confident=confident, upsets=upsets, workers=workers)
    opener = pairing.opener(designs, layout, trust_pickle)
    if not validating.validate(designs, study, changes, out, as_json, opener, **options):
        raise typer.Exit(1)


@app.command()
def traffic(
    file: Annotated[Path, Argument(metavar="FILE", help="An NGSIM, highD or CommonRoad file, or a table.")],
    study: Annotated[
        str, Option(metavar="NAME|FILE", help="Gives the region, and any table's columns.")
    ] = "car-highway",
    as_json: AsJson = False,
) -> None:
    """Show what a recording holds, and its density."""
    from roadbed.cli import recordings

    recordings.describe(file, study, as_json)


@app.command()
def watch(
    design: DesignFile,
    layout: LayoutOption = None,
    trust_pickle: TrustPickle = False,
    study: StudyOption = None,
    traffic: Traffic = None,
    seed: Seed = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write this GIF or WebP, and open no window.")] = None,
) -> None:
    """Watch a design in pybullet's window, or as a GIF where there is no display."""
    from roadbed.cli import pairing, watching

    opener = pairing.opener([design], layout, trust_pickle)
    watching.watch(design, study, _given(validation_traffic=traffic or None, seed=seed), out, opener)


@app.command()
def export(
    design: DesignFile,
    to: Annotated[
        str, Option(metavar="FORMAT", help="urdf, xacro, carla or csv for a layout; fll or fis for a controller.")
    ],
    study: StudyOption = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write this new file, and not to stdout.")] = None,
) -> None:
    """Write a design in another tool's format."""
    from roadbed.cli import writing

    writing.export(design, to, study, out)


@app.command()
def init(
    study: Annotated[str, Argument(metavar="STUDY", help=f"One of {STUDIES}.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="By default STUDY.toml.")] = None,
) -> None:
    """Write a built-in study as a commented TOML file to edit."""
    from roadbed.cli import writing

    writing.init(study, out)


@app.command()
def reproduce(
    paper: Annotated[str, Argument(metavar="gabf|sensors", help="Which paper.")],
    seed: Seed = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="By default a new folder in runs/.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run a paper's experiments, and say which of its conclusions hold."""
    from roadbed.cli import reproducing

    reproducing.reproduce(paper, seed or 0, out, as_json)


def main(arguments: list[str] | None = None) -> int:
    """Run a command, and return its exit status. Bad input gets one line on stderr."""
    try:
        status = app((sys.argv[1:] if arguments is None else arguments) or ["--help"], "roadbed", standalone_mode=False)
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED
    except typer.TyperException as error:
        return _refuse(error.format_message())
    except OSError as error:
        return _refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except ValueError as error:
        from roadbed.envs.inputs import InputError

        if not isinstance(error, InputError):
            raise
        return _refuse(str(error))
    return status or 0


def _refuse(cause: str) -> int:
    print("roadbed: " + " ".join(cause.splitlines()), file=sys.stderr)
    return BAD_INPUT
