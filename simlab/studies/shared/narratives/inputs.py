"""What the studies of transcripts share: the transcripts, the reference, and who is healthy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import pandas as pd

from simlab import discourse, user_code
from simlab.devices import choose_device
from simlab.discourse import Cohort, Estimator, Norms, Reading, Samples, Scores, Scoring, Transcript
from simlab.discourse.measures.covariates import LENGTH
from simlab.discourse.reading.files import TABLES
from simlab.discourse.reading.transcripts import KEYS, SPEAKER
from simlab.errors import UserError, suggestion
from simlab.progress import Progress, silent
from simlab.questions import stopping_once
from simlab.studies.schemas.discourse import TranscriptStudyConfig
from simlab.studies.shared.narratives.roles import choose_groups, refuse_doubtful_groups
from simlab.tables import Account, Keys, fold, match_key

T = TypeVar("T")
Reference = Norms | discourse.NgramModel | discourse.PublishedNorms | None


@dataclass(frozen=True)
class Narratives:
    """A study's transcripts, and what they are scored against."""

    transcripts: list[Transcript]  # the user's own
    outside: list[Transcript]  # reference transcripts that are not among those
    cohort: Cohort  # all that this run read, and did not take from saved norms, with their table
    samples: list[Samples]  # what was read from each source
    reference: Reference  # None where there is neither a healthy group nor a path
    reading: Reading  # how the transcripts were cleaned, with the language that was found
    scoring: Scoring
    device: str
    demonstration: bool  # whether the transcripts are the embedded ones

    @property
    def norms(self) -> Norms | None:
        """The reference, if it is speakers and not just a model."""
        return self.reference if isinstance(self.reference, Norms) else None

    @property
    def reference_groups(self) -> list[str]:
        """The groups of the reference's speakers."""
        offered = (*self.norms.reference, *self.norms.set_aside) if self.norms else ()
        return sorted({t.group for t in offered} - {""})

    @property
    def has_model(self) -> bool:
        """Whether there is a language model to give perplexities."""
        return isinstance(self.reference, Norms | discourse.NgramModel)

    @property
    def accounts(self) -> list[Account]:
        """The account of each table that was read."""
        people = self.cohort.participants
        found = [*(s.account for s in self.samples), people and people.sheet.account]
        return [account for account in found if account]

    @property
    def synthetic(self) -> bool:
        """Whether the transcripts or the norms are the model-written ones."""
        return self.demonstration or bool(self.norms and self.norms.synthetic)

    def score(self, transcripts: Sequence[Transcript], progress: Progress = silent) -> Scores:
        """Score any `transcripts` against the reference, telling `progress` of each model."""
        if isinstance(self.reference, Norms):
            return self.reference.score(transcripts, self.device, progress, self.scoring)
        if isinstance(self.reference, discourse.PublishedNorms):
            return self.reference.score(transcripts, self.scoring, self.reading.language)
        model = self.reference and self.reference.to(self.device)
        return discourse.score_with_model(model, transcripts, self.scoring, self.reading.language)


@stopping_once()
def load_narratives(
    config: TranscriptStudyConfig,
    scoring: Scoring,
    *,
    all_healthy: bool = False,
    frames: Mapping[str, pd.DataFrame] | None = None,
) -> Narratives:
    """Read a study's files, and build or open its reference.

    With `all_healthy`, one group that names no reference is its own. `frames` may stand in for the
    files of `transcripts`, `participants` and `reference`.
    """
    device, frames = str(choose_device(config.device)), frames or {}
    reference, others, reading = _open_reference(config, scoring, frames.get("reference"))
    source = config.transcripts or discourse.EXAMPLE_TRANSCRIPTS
    optional = {*others.keys_used} - {SPEAKER}
    samples = discourse.read_samples(frames.get("transcripts", source), reading, optional)
    texts = (t.text for t in others.transcripts + samples.transcripts)
    language = reading.language or discourse.detect_language(texts)
    reading = replace(reading, language=language and discourse.language_code(language))

    members, outside = _apart_from(samples.transcripts, others.transcripts)
    table = config.participants or (None if config.transcripts else discourse.EXAMPLE_PARTICIPANTS)
    everyone, count = samples.transcripts + outside, len(samples.transcripts)
    people = frames.get("participants", table)
    cohort = discourse.join_participants(everyone, people, reading.columns, config.missing)
    _check_columns(reading, [samples.account, others.account], cohort)
    cohort = _with_covariates(cohort, scoring.covariates)
    own, outside = _grouped(cohort.transcripts[:count], cohort.transcripts[count:], source)

    if reference is None:
        if not config.reference.path:
            groups = _reference_groups(own, config.reference.group, all_healthy)
            members = {t.id for t in own if t.group in groups}
        reference = _build([t for t in own if t.id in members] + outside, config, reading, scoring)
    elif isinstance(reference, Norms):
        here = {(t.person, t.text) for t in own}
        outside = _renamed([t for t in reference.reference if (t.person, t.text) not in here], own)
    sources, embedded = [samples, others], config.transcripts is None
    return Narratives(own, outside, cohort, sources, reference, reading, scoring, device, embedded)


def own_objects(names: Sequence[str], key: str, kind: type[T]) -> list[T]:
    """The measures or formats that a key names in the user's modules."""
    found = [user_code.resolve(name, key) for name in names]
    for name, each in zip(names, found, strict=True):
        if not isinstance(each, kind):
            raise UserError(f"{key}: {name} must be a simlab.discourse.{kind.__name__}.")
    return found


def _open_reference(
    config: TranscriptStudyConfig, scoring: Scoring, frame: pd.DataFrame | None
) -> tuple[Reference, Samples, Reading]:
    """What `reference.path` holds, ready or as transcripts, and how everything is to be read."""
    reading = Reading(
        clean=config.clean,
        language=config.language,
        fillers=config.fillers,
        speakers=config.chat.speaker,
        gem=config.chat.gem,
        tier=config.textgrid.tier,
        pause=config.textgrid.pause,
        postcodes=config.chat.exclude,
        names=config.names,
        columns=vars(config.columns),
        speaker_table=config.speakers,
        labels=config.labels,
        unlabelled=config.unlabelled,
        rolling=config.rolling,
        formats=own_objects(config.formats, "formats", discourse.Format),
        keys=replace(Keys.of(config), columns={}),
    )
    path, nothing = config.reference.path, Samples([])
    if path is None:
        return None, nothing, reading
    if config.reference.group:
        raise UserError("reference.group and reference.path are both given. Give one of them.")
    if path.suffix.lower() == ".pt":
        norms = Norms.load(path)
        norms = replace(norms, reading=replace(norms.reading, keys=reading.keys))
        held = {LENGTH}.union(*(t.covariates for t in norms.reference))
        for name in (name for name in scoring.covariates if name not in held):
            remedy = "Make the norms again with the same covariates."
            raise UserError(f"covariates: {path} does not hold its speakers' {name}. {remedy}")
        return norms, nothing, _as_saved(norms, Estimator(**vars(config.lm)), reading, path)
    if discourse.is_arpa(path):
        model = discourse.read_arpa(path, lower_case=reading.clean)
        model.oov = config.lm.oov
        return model, nothing, reading
    if frame is None and path.suffix.lower() in TABLES and discourse.PublishedNorms.are_in(path):
        return discourse.PublishedNorms.read(path, scoring), nothing, reading
    # The keys that pick a sheet or rows are those of the table of transcripts.
    whole = replace(reading, keys=replace(reading.keys, where={}, sheet=(), header_row=None))
    samples = discourse.read_samples(path if frame is None else frame, whole, KEYS, "reference/")
    # One patient's few words may not show the language, and all must lose the same fillers.
    language = reading.language or discourse.detect_language(t.text for t in samples.transcripts)
    return None, samples, replace(reading, language=language)


def _build(
    healthy: list[Transcript], config: TranscriptStudyConfig, reading: Reading, scoring: Scoring
) -> Norms | None:
    if not healthy:
        return None
    norms = Norms.build(
        healthy,
        Estimator(**vars(config.lm)),
        seed=config.seed,
        folds=config.reference.folds,
        train=config.reference.train,
        reading=reading,
        scoring=scoring,
    )
    return replace(norms, synthetic=not (config.transcripts or config.reference.path))


def _apart_from(
    own: list[Transcript], others: list[Transcript]
) -> tuple[set[str], list[Transcript]]:
    """The ids of the user's transcripts that are in the reference, and the rest of it."""
    known = {(t.id.rpartition("/")[2], t.text): t.id for t in own}
    places = [known.get((t.id.rpartition("/")[2], t.text)) for t in others]
    members = set(filter(None, places))
    outside = _renamed([t for t, place in zip(others, places, strict=True) if not place], own)
    # Patients and controls from one site may each lie in a folder of its name.
    shared = {t.group for t in own} - {t.group for t in own if t.id in members}
    shared -= {"", *choose_groups(list(shared), [], "controls")}
    return members, [replace(t, group=_marked(t.group, t.group in shared)) for t in outside]


def _renamed(outside: list[Transcript], own: list[Transcript]) -> list[Transcript]:
    """Set the reference apart from its namesakes: the same id, or the same person and visit."""
    ids, visits = {t.id for t in own}, {(t.person, t.visit) for t in own}
    people = {t.person for t in outside if (t.person, t.visit) in visits}
    return [
        replace(t, id=_marked(t.id, t.id in ids), person=_marked(t.person, t.person in people))
        for t in outside
    ]


def _marked(name: str, taken: bool) -> str:
    return f"reference/{name}" if taken else name


def _reference_groups(own: list[Transcript], chosen: list[str], all_healthy: bool) -> list[str]:
    present = list(dict.fromkeys(t.group for t in own if t.group))
    groups = choose_groups(present, chosen, "reference.group")
    if all_healthy and not groups and len(present) == 1:
        return present
    if not groups and not chosen and own[1:]:
        refuse_doubtful_groups(present, "reference.group")
    return groups


def _grouped(
    own: list[Transcript], outside: list[Transcript], source: Path
) -> tuple[list[Transcript], list[Transcript]]:
    """Give each group one spelling, and transcripts without any groups a single one."""
    spellings: dict[str, str] = {}

    def spelled(transcripts: list[Transcript], default: str) -> list[Transcript]:
        groups = dict.fromkeys(t.group for t in transcripts)
        names = {g: spellings.setdefault(match_key(g or default), g or default) for g in groups}
        return [replace(t, group=names[t.group]) for t in transcripts]

    # A folder may be named after a patient, and its name must stay out of the results.
    name = source.resolve().stem
    name = "transcripts" if source.is_dir() and not choose_groups([name], [], "") else name
    default = "" if any(t.group for t in own) else name
    stated = {t.group for t in outside if t.group}
    theirs = stated.pop() if len(stated) == 1 else "reference"
    return spelled(own, default), spelled(outside, theirs)


def _with_covariates(cohort: Cohort, names: Sequence[str]) -> Cohort:
    """Put the files' ages among the table's columns, and the covariates in the transcripts."""
    values = cohort.values.reindex([t.id for t in cohort.transcripts])
    headers = {fold(header): header for header in values}
    if ages := {t.id: t.covariates["age"] for t in cohort.transcripts if t.covariates}:
        age = headers.setdefault("age", "age")
        values[age] = values[age].fillna(ages) if age in values else pd.Series(ages)
    columns = [name for name in names if name != LENGTH]
    for name in (name for name in columns if name not in headers):
        if cohort.participants:
            cohort.participants.require([name], "covariates")
        remedy = suggestion(name, values) if headers else "Give a participants table that has it."
        raise UserError(f"covariates: there is no column {name} to adjust for. {remedy}")
    given = {name: values[headers[name]].dropna().to_dict() for name in columns}
    transcripts = [
        replace(t, covariates={name: own[t.id] for name, own in given.items() if t.id in own})
        for t in cohort.transcripts
    ]
    return replace(cohort, transcripts=transcripts, values=values)


def _check_columns(reading: Reading, accounts: list[Account | None], cohort: Cohort) -> None:
    """A header that the user named must be in one of the tables."""
    accounts = [*accounts, cohort.participants.sheet.account if cohort.participants else None]
    headers = [header for account in accounts if account for header in account.columns]
    for name, header in reading.columns.items():
        if header and fold(header) not in map(fold, headers):
            remedy = suggestion(header, headers) if headers else "Leave the key out."
            raise UserError(f"columns.{name}: no table has a column {header}. {remedy}")


def _as_saved(norms: Norms, estimator: Estimator, reading: Reading, path: Path) -> Reading:
    """A new patient is cleaned and scored as the norms' speakers were."""
    saved, usual = vars(norms.reading) | vars(norms.estimator), vars(Reading()) | vars(Estimator())
    given = vars(reading) | vars(estimator)
    for key in ("lm.order", "lm.smoothing", "lm.oov", "language", "fillers", "textgrid.pause"):
        name = key.rpartition(".")[2]
        if given[name] not in (usual[name], saved[name]):
            raise UserError(
                f"{key}={given[name]}: {path} was made with {saved[name]}. "
                "Leave the key out, or make new norms with it."
            )
    kept = {name: saved[name] for name in ("language", "fillers", "pause")}
    postcodes = reading.postcodes or saved["postcodes"]
    return replace(reading, clean=reading.clean and saved["clean"], postcodes=postcodes, **kept)
