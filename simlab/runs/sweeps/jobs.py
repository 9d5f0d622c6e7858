"""One job of a sweep, as any launcher runs it. Jobs tell the sweep how they fare through files."""

import json
import math
import pickle
import re
import sys
import traceback
from contextlib import nullcontext, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from simlab import ledger
from simlab.config.compose import checked
from simlab.config.keys import Values, flatten, shown
from simlab.errors import UserError, pass_on_interrupt, suggestion
from simlab.ledger import MARKER
from simlab.progress import silent
from simlab.questions import OpenQuestions
from simlab.runs.console import progress_display
from simlab.runs.folder import METRICS, clear, publish, staging
from simlab.runs.locks import locked
from simlab.runs.names import LONGEST_STEM, safe_name
from simlab.runs.privacy import Privacy
from simlab.runs.provenance import Provenance
from simlab.runs.saving import save_run
from simlab.runs.single import run_study
from simlab.storage import atomic
from simlab.studies.schemas.common import StudyConfig

ERRORS = "errors"


@dataclass(frozen=True)
class Job:
    number: int
    values: Values  # of the swept keys, with paths as `Privacy` labels them
    status: Literal["unfinished", "done", "failed"] = "unfinished"
    folder: str = ""  # within the sweep's
    error: str = ""
    bad_input: bool = False  # whether that is why it failed
    reused: bool = False
    objective: float = math.nan

    @property
    def state(self) -> str:
        """How it ended, in a word or two."""
        words = {"unfinished": "KILLED", "failed": "FAILED", "done": "done"}
        return "done before" if self.reused else words[self.status]

    @property
    def brief(self) -> dict[str, str]:
        """The values for reading: a search's have 16 digits."""
        return {
            key: shown(float(f"{value:.6g}") if isinstance(value, float) else value)
            for key, value in self.values.items()
        }

    @property
    def label(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.brief.items())


@dataclass(frozen=True)
class JobRunner:
    """What Hydra calls for each job. It is pickled for other processes and machines."""

    schema: type[StudyConfig]
    folder: Path  # the sweep's
    mailbox: Path  # where this launch's jobs leave their state
    keys: list[str]
    privacy: Privacy
    inputs: list[Path]  # of all the jobs
    foreground: bool  # whether jobs have the terminal to themselves
    worst: float  # stands for a missing objective, as NaN would end a search

    def __call__(self, composed: DictConfig) -> float:
        """The job's objective. It never raises: Hydra would hold the error back until the end."""
        job = self.job(HydraConfig.get().job.num, composed)
        self.post(job, "started")
        try:
            job = self._run(job, self._provenance(composed))
        except Exception as error:
            pass_on_interrupt(error)
            cause, bad_input = self._explain(error, job), isinstance(error, UserError)
            job = replace(job, status="failed", error=cause, bad_input=bad_input)
        self.post(job, "ended")
        return self.score(job)

    def job(self, number: int, composed: DictConfig) -> Job:
        """The job of this config, not yet run."""
        values: Any = OmegaConf.to_container(composed)
        hydra = composed.get("hydra") or HydraConfig.get()  # a running job's is kept apart
        flat = flatten(values) | dict(hydra.runtime.choices)
        return Job(number, {key: self.privacy.label(key, flat[key]) for key in self.keys})

    def reuse(self, number: int, composed: DictConfig) -> bool:
        """End the job at once if its results are there, and say whether they were."""
        with suppress(UserError):  # the job itself will report it
            if job := self._earlier(self.job(number, composed), self._provenance(composed)):
                self.post(job, "ended")
                return True
        return False

    def score(self, job: Job) -> float:
        """What a search is told of a job."""
        return self.worst if math.isnan(job.objective) else job.objective

    def post_of(self, number: int, stage: Literal["started", "ended"]) -> Path:
        """The file that tells the sweep that a job has reached this stage."""
        return self.mailbox / f"{number}.{stage}"

    def post(self, job: Job, stage: Literal["started", "ended"]) -> None:
        with atomic(self.post_of(job.number, stage)) as scratch:
            scratch.write_text(json.dumps(asdict(job)))

    def _provenance(self, composed: DictConfig) -> Provenance:
        config = checked(self.schema, composed)
        config.figures = bool(config.figures)
        return Provenance.start(self.privacy.typed, config)

    def _run(self, job: Job, provenance: Provenance) -> Job:
        folder = self.folder / _folder_name(job, provenance)
        with locked(self.folder / ".locks" / f"{provenance.fingerprint[:16]}.lock"):
            if earlier := self._earlier(job, provenance):
                return earlier
            for damaged in _places(folder):
                clear(damaged, [*self.inputs, *provenance.paths])
            bars = self.foreground and sys.stderr.isatty()
            with progress_display() if bars else nullcontext(silent) as progress:
                result = run_study(provenance.config, progress, lambda: folder)
                swept = {"study": provenance.config.study} | job.values
                saved = save_run(lambda: folder, result, provenance, self.privacy, swept, progress)
        job = replace(job, error=" ".join(saved.faults))
        if not saved.folder.is_relative_to(self.folder):
            return replace(job, status="failed")
        return self._done(job, saved.folder, provenance.config)

    def _earlier(self, job: Job, provenance: Provenance) -> Job | None:
        for folder in _places(self.folder / _folder_name(job, provenance)):
            if _is_whole(folder):
                return self._done(replace(job, reused=True), folder, provenance.config)
        return None

    def _done(self, job: Job, folder: Path, config: StudyConfig) -> Job:
        about, metrics = read_job(folder)
        name = config.objective or about["objective"]
        if config.objective and name not in metrics:
            raise UserError(f"objective={name} is not a metric. {suggestion(name, metrics)}")
        within = folder.relative_to(self.folder).as_posix()
        return replace(job, status="done", folder=within, objective=metrics.get(name, math.nan))

    def _explain(self, error: Exception, job: Job) -> str:
        if isinstance(error, OpenQuestions):
            with atomic(self.mailbox / f"{job.number}.questions") as scratch:
                scratch.write_bytes(pickle.dumps(error))
            return "Its input leaves questions open."
        if isinstance(error, UserError):
            return str(error)
        log = Path(ERRORS, f"job_{job.number}.txt")
        with staging(self.folder) as stage:
            (stage / ERRORS).mkdir()
            (stage / log).write_text(f"{job.label}\n{traceback.format_exc()}", "utf-8")
            log = publish(stage, self.folder).relative_to(self.folder) / log
        return f"{error!r}. The traceback is in {log}."


def read_post(path: Path) -> Job:
    return Job(**json.loads(path.read_text()))


def read_questions(mailbox: Path) -> OpenQuestions | None:
    """All that the jobs asked, as one stop."""
    posts = sorted(mailbox.glob("*.questions"), key=lambda path: int(path.stem))
    stops: list[OpenQuestions] = [pickle.loads(post.read_bytes()) for post in posts]
    questions = [question for stop in stops for question in stop.questions]
    files = {name: text for stop in stops for name, text in stop.files.items()}
    faults = dict.fromkeys(stop.fault for stop in stops if stop.fault)
    return OpenQuestions(questions, files, fault=" ".join(faults)) if stops else None


def read_job(folder: Path) -> tuple[Values, dict[str, float]]:
    """A finished job's provenance and metrics."""
    about, metrics = (json.loads((folder / name).read_text()) for name in (MARKER, METRICS))
    return about, {name: math.nan if value is None else value for name, value in metrics.items()}


def _places(folder: Path) -> list[Path]:
    """A job's folder, and those that it made inside because a user's file was in the way."""
    return [folder, *sorted(folder.glob("results*"))]


def _is_whole(folder: Path) -> bool:
    """Whether a job finished here, and its files are as it left them.

    The user may have deleted what no summary needs, such as figures and speakers.
    """
    files = ledger.entries(folder)
    return MARKER in files and all(
        ledger.is_unchanged(folder / name, sha256)
        for name, sha256 in files.items()
        if name.endswith((".csv", ".json", ".html")) or (folder / name).exists()
    )


def _folder_name(job: Job, provenance: Provenance) -> str:
    """Its values, and a digest that gives a changed config or input a folder of its own."""
    name = ",".join(f"{key}-{_brief(value)}" for key, value in job.values.items())
    if len(name) > LONGEST_STEM:
        name = ",".join(map(_brief, job.values.values()))
    return f"{safe_name(name or 'job')[:LONGEST_STEM]}_{provenance.fingerprint[:8]}"


def _brief(value: object) -> str:
    """A value in a folder's name. A path's number is left out, as it changes if a sweep grows."""
    text = f"{value:.4g}" if isinstance(value, float) else shown(value)
    return re.sub(r" \(\d+\)|[][]", "", text)
