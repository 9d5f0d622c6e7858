"""Reads patients, and gives each the life of their own history or of one of the paper's bins."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import isnan, nan
from typing import Any

import pandas as pd

from simlab.data import FOLDER
from simlab.dislex.assessment.spreading import Impairment
from simlab.dislex.clinical.backgrounds import (
    Cells,
    Incomplete,
    codes_of,
    life_of,
    read_backgrounds,
    simulated_languages,
    spoken_languages,
)
from simlab.dislex.clinical.fitted_lesions import FittedLesion, FittedLesions
from simlab.dislex.network.histories import History
from simlab.dislex.network.model import Life
from simlab.dislex.probes.reading import PATIENT, UNSTATED, trained_probes
from simlab.dislex.probes.timeline import refuse
from simlab.errors import UserError, listing
from simlab.questions import stopping_once
from simlab.style import language_name
from simlab.tables import Account, Column, Keys, Sheet, Source, fold, match_key, read_sheet
from simlab.tables.sheet import NO_KEYS

PAPER_PATIENTS = FOLDER / "patients" / "kiran2013.csv"
SIMULATED_PATIENTS = FOLDER / "patients" / "simulated.csv"
MAX_PATIENTS = 10_000
MAX_SESSIONS = 500
ROLES = ("treated", "untreated")  # of a language, in a patient's treatment
BASELINE_GAP = 0.1  # a baseline further than this from that of the probes is flagged

_COLUMNS = (
    PATIENT,
    Column("age", "number", required=False, blank=True, minimum=1, maximum=120),
    Column("treated", "label", required=False, blank=True),
    Column("sessions", "count", required=False, blank=True, minimum=1, maximum=MAX_SESSIONS),
    Column("effect_treated", "number", required=False, blank=True),
    Column("effect_untreated", "number", required=False, blank=True),
)


@dataclass(frozen=True, kw_only=True)
class Patient:
    """One patient. What they have for each language is in the order L1, L2.

    Attributes:
        name: Their id.
        languages: The codes of their one or two languages.
        life: One of the paper's bins, or their history as its model lives it. See `life_for`.
        history: Their own history, or one that was rebuilt from their row.
        own_history: Whether it is their own.
        shaped: Whether their self-ratings or earlier scores shape their speakers.
        baselines: Naming after the stroke, in each language.
        lesions: Any lesion that was fitted to their errors, in each language.
        treated: The language of their real treatment.
        sessions: Its number of sessions.
        effects: Real effect sizes: in the treated language, then in the other.
        pre_scores: Any naming scores from before the stroke, by language.
        self_ratings: Any ratings of their own proficiency, by language.
        top_rating: The top of those ratings' scale, if it is known.
        flags: What a reader of their results must know.
    """

    name: str
    languages: tuple[str, ...]
    life: Life
    history: History | None = field(default=None, hash=False)
    own_history: bool = False
    shaped: bool = False
    baselines: tuple[float, ...]
    lesions: tuple[Impairment | None, ...] = ()
    treated: str | None = None
    sessions: int | None = None
    effects: tuple[float, float] = (nan, nan)
    pre_scores: Mapping[str, float] = field(default_factory=dict, hash=False)
    self_ratings: Mapping[str, float] = field(default_factory=dict, hash=False)
    top_rating: float | None = None
    flags: tuple[str, ...] = ()

    @property
    def roles(self) -> list[str]:
        """Whether each language is the `treated` or the `untreated` one."""
        return [ROLES[code != self.treated] for code in self.languages]

    def lives(self, instances: int = 5, seed: int = 0) -> list[Life]:
        """Their life once for each of so many `instances`, under this `seed`."""
        return [replace(self.life, seed=seed, instance=instance) for instance in range(instances)]


@dataclass(frozen=True)
class Cohort:
    """A patients table as it was read: those who can be simulated, and why the others cannot."""

    patients: list[Patient]
    left_out: dict[str, str]
    lacking: set[str]  # the languages of those left out that the lexicon lacks
    account: Account = field(compare=False)


@dataclass(frozen=True)
class _Records:
    """What the other tables hold on one patient."""

    history: History | None
    lesions: Mapping[str, FittedLesion]
    probed: Mapping[str, float]  # the baseline probes' mean, by the language as it is typed there


@stopping_once()
def read_patients(
    source: Source | None = None,
    probes: pd.DataFrame | None = None,
    known: Sequence[str] = ("es", "en"),
    order: Sequence[str] = ("es", "en"),
    *,
    histories: Mapping[str | None, History] | None = None,
    lesions: FittedLesions | None = None,
    keys: Keys = NO_KEYS,
    proficiency: bool | None = None,
    top_rating: float | None = None,
) -> Cohort:
    """Read a table of patients.

    Args:
        source: A file or data frame; by default, the 17 patients of Kiran et al.
        probes: From `read_probes`. They supply missing baselines.
        known: The lexicon's languages.
        order: L1 is the language acquired first. Of two acquired together, `order[0]` is always L1
            and `order[1]` always L2, and others go by their codes. If it is a single language,
            every patient is simulated in that one alone.
        histories: From `read_histories`. A patient with none gets one of the paper's bins.
        lesions: From `read_lesions`. They supply the baselines that the probes do not.
        keys: The user's `where` and `missing`.
        proficiency: Whether earlier scores and self-ratings are to shape the speakers. By default
            they are, except for the paper's patients, whom it matched by bins alone.
        top_rating: The top of the self-ratings' scale; by default, each patient's higher rating.
    """
    source = PAPER_PATIENTS if source is None else source
    sheet = patients_sheet(source, keys).where()
    if (rows := len(sheet.cells)) > MAX_PATIENTS:
        raise UserError(f"{sheet.source} has {rows:,} rows; the limit is {MAX_PATIENTS:,}.")
    table, order = sheet.select(_COLUMNS), [fold(code) for code in order]
    refuse(sheet, table.patient.duplicated(keep=False), "a patient appears twice. Keep one row.")
    records = _records(table.patient, probes, histories or {}, lesions or {})
    codes = _codes(sheet, records.values(), known, order)
    backgrounds = {code: read_backgrounds(sheet, code, len(codes) == 1) for code in codes}
    cohort = Cohort([], {}, set(), sheet.account)
    proficiency = source is not PAPER_PATIENTS if proficiency is None else proficiency
    for row, cells in table.to_dict("index").items():
        name, own = cells["patient"], {code: backgrounds[code][row] for code in codes}
        try:
            patient = _patient(cells, own, records[name], known, order, proficiency, top_rating)
            cohort.patients.append(patient)
        except Incomplete as reason:
            cohort.left_out[name] = str(reason)
            cohort.lacking.update(reason.lacking)
        except UserError as fault:
            raise sheet.error([row], str(fault)) from None
    sheet.account.rows_set_aside["not simulated"] += len(cohort.left_out)
    return cohort


def patients_sheet(source: Source, keys: Keys = NO_KEYS) -> Sheet:
    """The patients in `source` as text. In a workbook, their ages tell them from the probes."""
    expected = [replace(each, required=each.name in ("patient", "age")) for each in _COLUMNS]
    return read_sheet(source, expected, keys)


def probes_of(patients: Iterable[Patient], probes: pd.DataFrame) -> pd.DataFrame:
    """The `probes` with each id and language spelt as these `patients` have it, where they do."""
    known = {match_key(patient.name): patient for patient in patients}
    spelt = {}
    for name, language in set(zip(probes.patient, probes.language, strict=True)):
        if patient := known.get(match_key(name)):
            spelt[name, language] = patient.name, _code_of(language, patient.languages) or language
    pairs = [spelt.get(pair, pair) for pair in zip(probes.patient, probes.language, strict=True)]
    return probes.assign(patient=[name for name, _ in pairs], language=[code for _, code in pairs])


def _code_of(language: str, codes: Collection[str]) -> str | None:
    """Which of a patient's languages a code or name is. Their only one need not be stated."""
    if language == UNSTATED and len(codes) == 1:
        return next(iter(codes))
    spellings = {match_key(name): code for code in codes for name in (language_name(code), code)}
    return spellings.get(match_key(language))


def _records(
    names: Iterable[str],
    probes: pd.DataFrame | None,
    histories: Mapping[str | None, History],
    lesions: FittedLesions,
) -> dict[str, _Records]:
    lives = {name and match_key(name): history for name, history in histories.items()}
    fitted = {match_key(name): own for name, own in lesions.items()}
    probed: dict[str, dict[str, float]] = {}
    if probes is not None:
        before = trained_probes(probes).query("phase == 'baseline'")
        means = before.groupby(["patient", "language"]).accuracy.mean().to_dict()
        for (name, language), mean in means.items():
            probed.setdefault(match_key(name), {})[language] = mean
    return {
        name: _Records(lives.get(key, lives.get(None)), fitted.get(key, {}), probed.get(key, {}))
        for name, key in ((name, match_key(name)) for name in names)
    }


def _codes(
    sheet: Sheet, records: Collection[_Records], known: Sequence[str], order: Sequence[str]
) -> list[str]:
    """The languages that the patients may have, with those that win a tie for L1 first."""
    codes = codes_of(sheet, known) or set(order if len(order) == 1 else ())
    if not codes:  # the baselines must come from the probes or the lesions
        codes = {code for own in records for code in own.lesions}
        probed = {language for own in records for language in own.probed if language}
        codes |= {_code_of(language, known) or language for language in probed}
    if not codes:
        raise UserError(
            f"{sheet.source} names no language. Add columns such as baseline_en and aoa_en, or for "
            "monolingual patients set lexicon.languages=en. Its columns are "
            f"{listing(sheet.headers.values(), 15)}."
        )
    rank = dict(zip(order, (-1, 1), strict=False))
    return sorted(codes, key=lambda code: (rank.get(code, 0), code))


def _patient(
    cells: Mapping[Any, Any],
    backgrounds: Mapping[str, Cells],
    records: _Records,
    known: Sequence[str],
    order: Sequence[str],
    proficiency: bool,
    top_rating: float | None,
) -> Patient:
    spoken = spoken_languages(backgrounds, records.history)
    probed = {_code_of(language, spoken): mean for language, mean in records.probed.items()}
    if sum(backgrounds[code].baseline >= 0 for code in spoken) < 2:  # or they could add a third
        for code in (code for code in spoken if isnan(backgrounds[code].baseline)):
            fitted = records.lesions[code].naming if code in records.lesions else nan
            backgrounds[code].baseline = probed.get(code, fitted)
    history = records.history
    chosen, flags = simulated_languages(backgrounds, history, known, order)
    own = {code: backgrounds[code] for code in chosen}
    scores = {code: each.pre_score for code, each in own.items() if each.pre_score >= 0}
    ratings = {code: each.self_rating for code, each in own.items() if each.self_rating >= 0}
    # With no top to the scale, the higher rating stands for it, and so a single one says nothing.
    top = top_rating or (max(ratings.values()) if len(ratings) > 1 else None)
    if top and (highest := max(ratings.values(), default=0)) > top:
        raise UserError(f"a self-rating is {highest:g}, above top_rating={top:g}. Mend one.")
    shaped = proficiency and bool(scores or (ratings and top))
    if proficiency and not top and ratings.keys() - scores.keys():
        flags.append("Their self-rating is not used, as its scale is not known. Set top_rating.")
    languages, past, more = life_of(
        cells.get("age", nan), chosen, backgrounds, history, order, shaped
    )
    flags += more + _check_baselines({c: own[c].baseline for c in languages}, probed)
    treated = _treated(cells.get("treated"), languages, spoken)
    effects = (cells.get("effect_treated", nan), cells.get("effect_untreated", nan))
    if treated is None and not all(map(isnan, effects)):
        flags.append("The effect sizes are not used, as treated names no simulated language.")
    sessions = cells.get("sessions", nan)
    lesions = [records.lesions.get(code) for code in languages]
    return Patient(
        name=cells["patient"],
        languages=languages,
        life=past if isinstance(past, Life) else past.life(languages),
        history=None if isinstance(past, Life) else past,
        own_history=history is not None,
        shaped=shaped,
        baselines=tuple(own[code].baseline for code in languages),
        lesions=tuple(each.impairment if each else None for each in lesions),
        treated=treated,
        sessions=None if isnan(sessions) else int(sessions),
        effects=effects,
        pre_scores=scores,
        self_ratings=ratings,
        top_rating=top,
        flags=tuple(flags),
    )


def _check_baselines(baselines: Mapping[str, float], probed: Mapping[Any, float]) -> list[str]:
    """Each language needs a baseline. One that is far from the probes' is flagged."""
    flags = []
    for code, baseline in baselines.items():
        if isnan(baseline):
            raise Incomplete(
                f"baseline_{code} has no value, and there are no baseline probes of this id with "
                f"the language {code} and the set trained (or no set)."
            )
        if round(abs(baseline - probed.get(code, baseline)), 9) > BASELINE_GAP:
            flags.append(
                f"The model starts from the table's baseline_{code}, {baseline:.0%}, but the "
                f"baseline probes give {probed[code]:.0%}. Empty the cell to use theirs."
            )
    return flags


def _treated(cell: Any, languages: Sequence[str], spoken: Sequence[str]) -> str | None:
    """The language really treated, if it is simulated. A monolingual has only one to treat."""
    if pd.isna(cell):
        return spoken[0] if len(spoken) == 1 else None
    if (code := _code_of(cell, spoken)) is None:
        raise UserError(f"treated is {cell!r}. Give {' or '.join(spoken)}, or leave it empty.")
    return code if code in languages else None
