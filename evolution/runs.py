"""A run: a study's search, the validation of its winner, and the folder from which it can be resumed."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError, read_document
from roadbed.evolution import folders
from roadbed.evolution.evaluator import Evaluator
from roadbed.evolution.history import History
from roadbed.evolution.journal import Journal
from roadbed.evolution.ladder import Ladder
from roadbed.evolution.pieces import EvaluationError
from roadbed.evolution.search import Generation, Search
from roadbed.evolution.study import Figures, Study
from roadbed.evolution.tiers import Candidates, Metrics, Tier
from roadbed.evolution.workers import open_workers

Watch: TypeAlias = Callable[[Generation], None]

FORMAT = 1
VERSION = version("roadbed")  # the scope of stored answers: another version evaluates anew, and mixes none in
HASTE_S = 3.0  # for validating the best so far after Ctrl-C


@dataclass(frozen=True, eq=False)
class Run:
    study: Study
    genes: Array
    design: Any
    result: dict[str, Any]  # as in result.json
    folder: Path | None

    @property
    def interrupted(self) -> bool:
        return bool(self.result["interrupted"])


def evolve(
    study: Study | str | Path = "car-highway",
    *,
    out: str | Path | None = None,
    workers: int = 1,
    scheduler: str | None = None,
    watch: Watch | None = None,
) -> Run:
    """Search, and validate the winner. With `out`, the run is kept in that folder and can be resumed.

    Ctrl-C returns the best so far, marked as interrupted; before there is one, it is raised as usual.
    """
    folder = None if out is None else Path(out)
    if folder:
        folders.refuse_if_taken(folder)
    return _carry_out(_loaded(study), folder, workers, scheduler, watch, fresh=True)


def resume(
    folder: str | Path,
    study: Study | None = None,
    *,
    workers: int = 1,
    scheduler: str | None = None,
    watch: Watch | None = None,
) -> Run:
    """Continue a run to the result that it would have had unbroken. A study made of Python functions is given again."""
    folder = Path(folder)
    if not (folder / folders.STUDY).is_file():
        raise InputError(f"{folder}: holds no run ({folders.STUDY} is missing)")
    if study is None and read_document(folder / folders.STUDY).get("kind") == "custom":
        raise InputError(f"{folder}: its tiers are Python functions; call resume(folder, study) from its script")
    if study is None:
        study = _loaded(folder / folders.STUDY)
        # A finished run needs neither its checkpoint nor its traffic, and so opens in any later version.
        if (stored := _stored(study, folder)) and not stored.interrupted:
            return stored
    if not (folder / folders.CHECKPOINT).exists():  # killed in its first moment, unless other files say otherwise
        folders.refuse_if_taken(folder, (folders.DESIGN, folders.RESULT, folders.REPORT))
    return _carry_out(study, folder, workers, scheduler, watch, fresh=False)


@contextmanager
def open_ladder(
    study: Study | str | Path, *, checkpoint: str | Path | None = None, workers: int = 1, scheduler: str | None = None
) -> Iterator[Ladder]:
    """A study's ladder, for an outside optimiser. With a checkpoint file, a seeded script that is run again resumes."""
    study = _loaded(study)
    with open_workers(workers, scheduler, study.time_limit_s) as pool:
        problem = study.problem()
        with Journal(checkpoint, _origins(study)) if checkpoint else nullcontext() as journal:
            yield Ladder(problem, study.seed, study.ladder, Evaluator(pool, journal, VERSION))


def _loaded(study: Study | str | Path) -> Study:
    if isinstance(study, Study):
        return study
    from roadbed.evolution.problems.studies import load_study

    return load_study(study)


def _carry_out(
    study: Study, folder: Path | None, workers: int, scheduler: str | None, watch: Watch | None, fresh: bool
) -> Run:
    with ExitStack() as stack:
        pool = stack.enter_context(open_workers(workers, scheduler, study.time_limit_s))
        problem = study.problem()
        search_seed, ladder_seed = np.random.SeedSequence(study.seed).spawn(2)
        search = study.search(problem, np.random.default_rng(search_seed))
        journal, earlier = None, None
        if folder:
            origins = _origins(study)
            if fresh:
                folders.claim(folder, study.toml())
            journal = stack.enter_context(Journal(folder / folders.CHECKPOINT, origins))
            earlier = _stored(study, folder)
            if earlier and not earlier.interrupted:
                return earlier
        attempt = _Attempt(study, folder, Ladder(problem, ladder_seed, study.ladder, Evaluator(pool, journal, VERSION)))
        try:
            return attempt.finish(search, watch)
        except KeyboardInterrupt:
            if earlier and earlier.result["generations"] > attempt.history.generations:
                return earlier
            if attempt.best() is None:
                raise
            return attempt.break_off()
        except Exception as error:
            working = attempt.ladder.evaluator.working
            broken = isinstance(error, EvaluationError) and problem.tiers[-1].name not in working
            if folder and fresh and (broken or not working):  # nothing to resume: leave the folder free
                stack.close()
                folders.release(folder)
            raise


def _origins(study: Study) -> dict[str, Any]:
    """All that the results depend on, by the name that a user knows it by."""
    chosen = study.model_dump(mode="json", exclude_defaults=True)  # so that a later version may add settings
    origins = {f"the study's {key}": value for key, value in chosen.items()}
    for path in study.input_files():
        try:
            with path.open("rb") as file:
                origins[str(path.resolve())] = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
    return origins


def _stored(study: Study, folder: Path) -> Run | None:
    path = folder / folders.RESULT
    if not path.exists():
        return None
    result = read_document(path)
    if result.get("format") != FORMAT or not {"genes", "generations", "interrupted"} <= result.keys():
        raise InputError(f"{path}: not a result of format {FORMAT}")
    genes = np.array(result["genes"], float)
    design = study.read_design(read_document(folder / folders.DESIGN), folder / folders.DESIGN)
    return Run(study, genes, design, result, folder)


class _Attempt:
    """One go at a run, from its start to its end or to Ctrl-C."""

    def __init__(self, study: Study, folder: Path | None, ladder: Ladder) -> None:
        self.study, self.folder, self.ladder = study, folder, ladder
        self.history = History(ladder)

    def best(self) -> Array | None:
        return next((genes for genes in self.history.leaders if not self.ladder.has_failed(genes)), None)

    def finish(self, search: Search, watch: Watch | None) -> Run:
        def note(generation: Generation) -> None:
            self.history.note(generation)
            if watch:
                watch(generation)

        self.history.leaders.appendleft(self.ladder.run(search, note))
        genes, searcher = self.best(), self.ladder.evaluator
        if genes is None:
            first = searcher.failures[0]
            raise EvaluationError(f"no candidate won: tier {first.tier!r} {first.cause}\n{first.traceback}".strip())
        # A study may build the winner into its validation tiers, so what they gave for another must not be read back.
        scope = f"validation {hashlib.sha256(genes.tobytes()).hexdigest()[:16]}"
        validator = Evaluator(searcher.workers, searcher.journal, f"{VERSION} {scope}")
        self._save(genes, {}, validator, interrupted=True)  # the winner is safe, whatever becomes of its validation
        figures = self.study.validate_design(self.study.design(genes), self.study.validation_tiers(), validator)
        findings = self.study.findings(genes, self.history.kept, validator)
        for name, design in findings.pop("front_designs", {}).items():
            if self.folder:
                folders.write_design(self.folder / folders.FRONT / name, design)
        return self._save(genes, figures, validator, interrupted=False, **findings)

    def break_off(self) -> Run:
        genes, validator = self.best(), _HastyEvaluator()
        assert genes is not None
        figures: dict[str, Figures] = {}
        run = self._save(genes, figures, validator, interrupted=True)
        if not self.study.time_limit_s:  # else it may hang, and the workers that would stop it are busy
            with suppress(KeyboardInterrupt, TimeoutError):
                for tier in self.study.validation_tiers():
                    validator.check(0.0)
                    figures |= self.study.validate_design(run.design, [tier], validator)
        return self._save(genes, figures, validator, interrupted=True)

    def _save(self, genes: Array, figures: dict[str, Figures], validator: Evaluator, **more: Any) -> Run:
        searcher, design = self.ladder.evaluator, self.study.design(genes)
        result = {
            "format": FORMAT,
            "tiers": {tier.name: asdict(searcher.spent[tier.name]) for tier in self.ladder.problem.tiers},
            "validation": figures,
            "validation_tiers": {name: asdict(spent) for name, spent in validator.spent.items()},
            "ladder": self.ladder.summary(),
            "failures": [asdict(failure) for failure in searcher.failures + validator.failures],
            **more,
            "genes": genes,
            "generations": self.history.generations,
            "history": self.history.entries(),
        }
        text = folders.json_text(result)
        if self.folder:
            folders.write_design(self.folder / folders.DESIGN, design)
            folders.write_whole(self.folder / folders.RESULT, text)  # last, as it says that the run is complete
        return Run(self.study, genes, design, json.loads(text), self.folder)


class _HastyEvaluator(Evaluator):
    """Refuses a batch that would not be done in time. Only an interrupted run's validation rests on the clock."""

    def __init__(self) -> None:
        super().__init__()
        self._deadline = time.monotonic() + HASTE_S

    def check(self, seconds: float) -> None:
        if time.monotonic() + seconds > self._deadline:
            raise TimeoutError

    def _measure(
        self, tier: Tier, candidates: Candidates, cases: Array, forgiving: bool
    ) -> tuple[Metrics, dict[int, str]]:
        self.check(tier.price(len(candidates), len(cases)))
        return super()._measure(tier, candidates, cases, forgiving)
