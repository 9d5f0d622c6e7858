"""From a config to patients, with their probes, histories, lesions and words."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from math import nan
from pathlib import Path
from typing import Any

import pandas as pd
from torch import Tensor

from simlab.dislex.clinical.fitted_lesions import FittedLesions, as_patients, read_lesions
from simlab.dislex.clinical.patients import (
    MAX_SESSIONS,
    Cohort,
    Patient,
    patients_sheet,
    probes_of,
    read_patients,
)
from simlab.dislex.effect_sizes import effect_sizes
from simlab.dislex.lesions.provenance import history_label, lexicon_label
from simlab.dislex.lexicon.words import WORDS, Lexicon, lexicon_languages, lexicon_template
from simlab.dislex.network.histories import read_histories
from simlab.dislex.probes.reading import read_probes_with, trained_probes
from simlab.dislex.therapy.rehabilitation import SESSIONS
from simlab.dislex.therapy.schedules import word_sets
from simlab.errors import UserError, listing
from simlab.studies.schemas.dislex import spreading_model
from simlab.studies.schemas.rehabilitation import CohortConfig, TrainingConfig
from simlab.studies.shared.speakers.inputs import lexicon_of
from simlab.studies.shared.speakers.method import lexicon_notices
from simlab.tables import Account, Keys, Source, match_key, write_table
from simlab.tables.account import NOT_NEEDED

Languages = tuple[str, ...]  # L1, and any L2

MOST_REASONS = 6  # in one notice
TEMPLATE = "words_template.csv"
NO_ADVICE = (
    "This is a research simulation and no clinical advice. The model has not been shown to predict "
    "a real patient's recovery, or to choose the better language for one."
)
# What may be said of a patient's fitted lesion. The first two stop the run.
OTHER_WORDS = "It was fitted with another lexicon. Give its lexicon.words and lexicon.features."
OTHER_LIFE = "It was fitted with a language history that this run lacks. Give it as history=FILE."
NOT_FITTED = "With no fitted lesion, words and sounds are impaired alike."
MISFIT = "The lesion does not fit their errors, so what is treated may be unlike their impairment."
NO_RECORD = (
    "The table is old: it does not record its lexicon, and it puts omissions down to caution, "
    "which no treatment mends. Run lesion_fit again."
)


@dataclass(frozen=True)
class Caseload:
    """All that a study of patients reads."""

    patients: list[Patient]  # each with their number of sessions
    left_out: Mapping[str, str]
    probes: pd.DataFrame | None
    lexicons: Mapping[Languages, Lexicon]
    sets: Mapping[Languages, Mapping[str, Tensor]]
    accounts: list[Account]
    notices: list[str]
    files: dict[str, Callable[[Path], None]]


def read_caseload(config: CohortConfig, training: TrainingConfig, embedded: Path) -> Caseload:
    """Read and check everything before any speaker is trained; by default, `embedded` patients."""
    histories = read_histories(config.history) if config.history else {}
    lesions, order = _lesions(config), config.lexicon.languages
    source: Source = config.patients or embedded
    if lesions and not config.patients:
        source = as_patients(lesions, order, histories)
    patient_keys, probe_keys = _keys(config, source)
    if isinstance(source, pd.DataFrame):  # simlab's own table, where every id is a patient's
        patient_keys = replace(patient_keys, where={"patient": "*", **patient_keys.where})
    probes = None
    accounts: list[Account] = []
    if config.probes:
        reading = asdict(config.phases), config.trials, config.sessions_per_probe
        probes, *accounts = read_probes_with(config.probes, probe_keys, *reading)
    known = lexicon_languages(config.lexicon.words)
    cohort = read_patients(
        source,
        probes,
        known,
        order,
        histories=histories,
        lesions=lesions,
        keys=patient_keys,
        proficiency=config.proficiency,
        top_rating=config.top_rating,
    )
    notices = [NO_ADVICE, *_left_out(config, cohort)]
    notices += _unmatched(config, cohort, histories, lesions)
    if not isinstance(source, pd.DataFrame):
        accounts.insert(0, cohort.account)
    notices += [notice for account in accounts for notice in account.notices()]
    probes = None if probes is None else probes_of(cohort.patients, probes)
    patients = _completed(cohort.patients, probes, config)
    # With the frequencies and ages of the spreading model, under which any choice is checked.
    lexicons = {
        codes: lexicon_of(replace(config, model=spreading_model(), lexicon=words))
        for codes in dict.fromkeys(patient.languages for patient in patients)
        for words in [replace(config.lexicon, languages=list(codes))]
    }
    notices += [_check_lesions(config, patients, lesions, lexicons)] if lesions else []
    sets = {
        codes: word_sets(lexicon, training.words, training.size, config.seed)
        for codes, lexicon in lexicons.items()
    }
    distinct = {frozenset(codes): lexicon for codes, lexicon in lexicons.items()}.values()
    notices += dict.fromkeys(note for each in distinct for note in lexicon_notices(config, each))
    files: dict[str, Callable[[Path], None]] = {}
    if cohort.lacking and config.lexicon.words is None:
        files[TEMPLATE] = partial(write_table, lexicon_template())
    return Caseload(patients, cohort.left_out, probes, lexicons, sets, accounts, notices, files)


def by_reason(flags: Iterable[tuple[str, str]]) -> str:
    """Each distinct reason among `flags` once, after the patients that it concerns."""
    names = defaultdict(list)
    for name, reason in dict.fromkeys(flags):
        names[reason].append(name)
    sentences = [f"{listing(who)}: {reason}" for reason, who in names.items()]
    rest = sentences[MOST_REASONS:]
    return " ".join(sentences[:MOST_REASONS]) + (f" There are {len(rest):,} more." if rest else "")


def _lesions(config: CohortConfig) -> FittedLesions:
    if config.lesions is None:
        if config.visit is not None:
            raise UserError("visit chooses among fitted lesions. Give lesions=fits.csv too.")
        return {}
    if config.model.readout != "spreading":
        raise UserError("Fitted lesions are those of the spreading model. Set dislex=spreading.")
    return read_lesions(config.lesions, config.visit)


def _check_lesions(
    config: CohortConfig,
    patients: Sequence[Patient],
    lesions: FittedLesions,
    lexicons: Mapping[Languages, Lexicon],
) -> str:
    """Refuse lesions that were fitted to other words or lives, and name missing or poor ones."""
    fitted = {match_key(name): own for name, own in lesions.items()}
    flags = []
    for patient in patients:
        own, lexicon = fitted.get(match_key(patient.name), {}), lexicons[patient.languages]
        life = history_label(patient.history if patient.own_history else None)
        flags += [] if all(patient.lesions) else [(patient.name, NOT_FITTED)]
        for code, fit in ((code, own[code]) for code in patient.languages if code in own):
            faults = {
                OTHER_WORDS: fit.lexicon not in (None, lexicon_label(lexicon, code)),
                OTHER_LIFE: fit.from_history
                and (life == "none" or fit.history not in (None, life)),
                MISFIT: fit.misfit,
                NO_RECORD: fit.lexicon is None,
            }
            flags += [(patient.name, text) for text, holds in faults.items() if holds]
    if stops := [flag for flag in flags if flag[1] in (OTHER_WORDS, OTHER_LIFE)]:
        raise UserError(f"{config.lesions}, the lesion of {by_reason(stops)}")
    return f"Fitted lesions. {by_reason(flags)}" if flags else ""


def _keys(config: CohortConfig, patients: Source) -> tuple[Keys, Keys]:
    """The keys of the patients and of the probes. A header goes to the first with its column."""
    keys = Keys.of(config)
    if config.probes is None:
        return keys, keys
    sheet, ids = patients_sheet(patients), config.columns.patient
    columns = {"patient": ids if ids and sheet.has(ids) else None}
    own = {header: values for header, values in keys.where.items() if sheet.has(header)}
    others = {header: values for header, values in keys.where.items() if header not in own}
    ignored = tuple(filter(sheet.has, keys.ignore))
    rest = tuple(header for header in keys.ignore if header not in ignored)
    return Keys(columns, own, ignored, keys.missing), replace(keys, where=others, ignore=rest)


def _left_out(config: CohortConfig, cohort: Cohort) -> list[str]:
    """A notice of the patients who cannot be simulated. If that is all of them, the run stops."""
    reasons = by_reason(cohort.left_out.items())
    if cohort.lacking:
        embedded = f"{TEMPLATE} in this run's folder" if cohort.patients else f"a copy of {WORDS}"
        columns = listing(f"{code} and {code}_ipa" for code in sorted(cohort.lacking))
        reasons += (
            f" To add a language, add columns ({columns}) to {config.lexicon.words or embedded}, "
            "and set lexicon.words."
        )
    if not cohort.patients:
        raise UserError(f"{cohort.account.name}: no patient can be simulated. {reasons}")
    return [f"Not simulated. {reasons}"] if reasons else []


def _unmatched(
    config: CohortConfig, cohort: Cohort, histories: Iterable[str | None], lesions: FittedLesions
) -> list[str]:
    """Notices of whatever was given and finds no use, and of patients who lack what others have."""
    notices, patients = [], cohort.patients
    unused = [name for name, use in cohort.account.columns.items() if use == NOT_NEEDED]
    if unused and config.patients:
        notices.append(
            f"These columns of the patients are not used: {listing(unused, 30)}. Earlier use of a "
            "language counts only through history=FILE."
        )
    ids = {match_key(name) for name in (*(p.name for p in patients), *cohort.left_out)}
    for kind, names in (("history", histories), ("lesion", lesions)):
        if strays := [name for name in names if name and match_key(name) not in ids]:
            notices.append(f"No patient goes with the {kind} of {listing(strays)}.")
    binned = [p.name for p in patients if not (p.history or p.shaped)]
    own_table = config.patients or not lesions
    if binned and (config.history or not own_table):
        life = "one of the paper's bins" if own_table else "the reference speaker's life"
        notices.append(f"With no history, {life} stands for that of {listing(binned)}.")
    if config.sessions and (own := [p.name for p in patients if p.sessions]):
        notices.append(f"sessions={config.sessions} leaves {listing(own)} at their table's number.")
    return notices


def _completed(
    patients: Sequence[Patient], probes: pd.DataFrame | None, config: CohortConfig
) -> list[Patient]:
    """Fill in the sessions and the effect sizes that the patients' table does not give."""
    counted, sizes = {}, dict[object, Any]()
    if probes is not None:
        counted = probes.groupby("patient").treatments.max().fillna(0).astype(int).to_dict()
        if len(trained := trained_probes(probes)):
            sizes = effect_sizes(trained).set_index(["patient", "language"]).d.to_dict()
    completed = []
    for patient in patients:
        shown, flags, effects = counted.get(patient.name), patient.flags, patient.effects
        given = min(patient.sessions or config.sessions or shown or SESSIONS, MAX_SESSIONS)
        if patient.sessions and shown and abs(given - shown) >= config.sessions_per_probe:
            flags += (
                f"The table gives {given} sessions, but the probes count as {shown}. Unless the "
                "course goes on, check sessions_per_probe, or the probes' column treatments.",
            )
        if patient.treated and all(map(pd.isna, effects)):
            d = [sizes.get((patient.name, code), nan) for code in patient.languages]
            by_role = dict(zip(patient.roles, d, strict=True))
            effects = by_role["treated"], by_role.get("untreated", nan)
        completed.append(replace(patient, sessions=given, effects=effects, flags=flags))
    return completed
