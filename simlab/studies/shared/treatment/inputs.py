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
from simlab.dislex.network.histories import History, read_histories
from simlab.dislex.probes.reading import read_probes_with, trained_probes
from simlab.dislex.therapy.rehabilitation import SESSIONS
from simlab.dislex.therapy.schedules import word_sets
from simlab.errors import UserError, listing
from simlab.studies.schemas.rehabilitation import CohortConfig, TrainingConfig
from simlab.studies.shared.speakers.inputs import lexicon_of
from simlab.studies.shared.speakers.method import lexicon_notices
from simlab.tables import Account, Keys, Source, match_key, write_table
from simlab.tables.account import NOT_NEEDED

Languages = tuple[str, ...]  # L1, and any L2

TEMPLATE = "words_template.csv"
NO_ADVICE = (
    "This is a research simulation and no clinical advice. The model has not been shown to predict "
    "a real patient's recovery, or to choose the better language for one."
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
    probes, accounts = _probes(config, probe_keys)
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
    notices = [
        NO_ADVICE,
        *_left_out(config, cohort),
        *_unmatched(config, cohort, histories, lesions),
        *_on_lesions(config, cohort.patients, lesions),
    ]
    if not isinstance(source, pd.DataFrame):
        accounts.insert(0, cohort.account)
    notices += [notice for account in accounts for notice in account.notices()]
    probes = None if probes is None else probes_of(cohort.patients, probes)
    patients = _completed(cohort.patients, probes, config)
    lexicons = {
        codes: lexicon_in(config, codes)
        for codes in dict.fromkeys(patient.languages for patient in patients)
    }
    _check_lesions(config, patients, lesions, lexicons, histories)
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


def lexicon_in(config: CohortConfig, codes: Languages) -> Lexicon:
    """The config's lexicon in a patient's languages."""
    return lexicon_of(replace(config, lexicon=replace(config.lexicon, languages=list(codes))))


def by_reason(flags: Iterable[tuple[str, str]], most: int = 6) -> str:
    """Each distinct reason among `flags` once, after the patients that it concerns."""
    names = defaultdict(list)
    for name, reason in flags:
        names[reason].append(name)
    sentences = [f"{listing(who)}: {reason}" for reason, who in names.items()]
    rest = f" There are {len(names) - most:,} more." if len(names) > most else ""
    return " ".join(sentences[:most]) + rest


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
    histories: Mapping[str | None, History],
) -> None:
    """A lesion that was fitted to some words and one life does other harm in others."""
    fitted = {match_key(name): own for name, own in lesions.items()}
    lives = {name and match_key(name): history for name, history in histories.items()}
    other_words, other_lives = [], []
    for patient in patients:
        key, lexicon = match_key(patient.name), lexicons[patient.languages]
        life = history_label(lives.get(key, lives.get(None)))
        for code, lesion in fitted.get(key, {}).items():
            if code in lexicon.languages and lesion.lexicon not in (
                None,
                lexicon_label(lexicon, code),
            ):
                other_words.append(patient.name)
            if lesion.from_history and (life == "none" or lesion.history not in (None, life)):
                other_lives.append(patient.name)
    faults = [
        f"the lesions of {listing(dict.fromkeys(names))} were fitted with {fault}"
        for names, fault in (
            (other_words, "another lexicon. Give the fit's lexicon.words and lexicon.features."),
            (other_lives, "language histories that this run lacks. Give them as history=FILE."),
        )
        if names
    ]
    if faults:
        raise UserError(f"{config.lesions}: {' Also, '.join(faults)}")


def _on_lesions(
    config: CohortConfig, patients: Sequence[Patient], lesions: FittedLesions
) -> list[str]:
    """Notices of fitted lesions that are missing, poor or old."""
    notices = []
    if config.lesions and (even := [p.name for p in patients if not all(p.lesions)]):
        notices.append(
            f"With no fitted lesion, words and sounds are impaired alike: {listing(even)}."
        )
    poor = {match_key(n) for n, own in lesions.items() if any(one.misfit for one in own.values())}
    if misfits := [p.name for p in patients if match_key(p.name) in poor]:
        notices.append(
            f"lesion_fit found that its lesion does not fit the errors of {listing(misfits)}, so "
            "what is treated here may be unlike their impairment."
        )
    if any(one.lexicon is None for own in lesions.values() for one in own.values()):
        notices.append(
            "The lesions' table does not record its lexicon, so check that this run has the same "
            "one. Omissions that it puts down to caution are no damage that treatment can mend. A "
            "new run of lesion_fit settles both."
        )
    return notices


def _probes(config: CohortConfig, keys: Keys) -> tuple[pd.DataFrame | None, list[Account]]:
    if config.probes is None:
        return None, []
    phases, spacing = asdict(config.phases), config.sessions_per_probe
    probes, account = read_probes_with(config.probes, keys, phases, config.trials, spacing)
    return probes, [account]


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
    binned = [p.name for p in patients if not (p.own_history or p.shaped)]
    if binned and config.lesions and not config.patients:
        notices.append(
            f"With no history or patients table, the reference speaker's life, to age 50, stands "
            f"for that of {listing(binned)}."
        )
    elif binned and config.history:
        notices.append(f"With no history, one of the paper's bins stands for {listing(binned)}.")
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
                f"The table gives {given} sessions, but the probes count as {shown}, so they may "
                "meet the wrong ones. Check sessions_per_probe, or their column treatments.",
            )
        if patient.treated and all(map(pd.isna, effects)):
            other = next((code for code in patient.languages if code != patient.treated), None)
            effects = (
                sizes.get((patient.name, patient.treated), nan),
                sizes.get((patient.name, other), nan),
            )
        completed.append(replace(patient, sessions=given, effects=effects, flags=flags))
    return completed
