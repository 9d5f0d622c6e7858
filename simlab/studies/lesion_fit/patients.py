"""From a table of profiles to the speakers who stand for its patients, and their fits."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import pandas as pd

from simlab.dislex.lesions.coding import TESTS, Coding, Trials
from simlab.dislex.lesions.fitting import LesionFits, fit_lesions
from simlab.dislex.lesions.grid import LesionGrid
from simlab.dislex.lesions.peers import fit_foygel_dell, fit_trivial
from simlab.dislex.lesions.profiles import PROFILE
from simlab.dislex.lesions.provenance import history_label, lexicon_label
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.histories import History, read_histories
from simlab.dislex.network.model import Life
from simlab.dislex.network.speaker import Speaker
from simlab.errors import UserError, listing
from simlab.studies.lesion_fit.keys import LesionFitConfig
from simlab.studies.result import Context
from simlab.studies.shared.speakers import inputs
from simlab.studies.shared.speakers.method import history_notices
from simlab.tables import Account, match_key

MISFIT = 0.01  # the p below which a profile is not fitted


@dataclass(frozen=True)
class Premorbid:
    """What a patient was before the lesion."""

    languages: tuple[str, ...]
    life: Life  # of the first instance
    history: History | None
    notices: tuple[str, ...]  # on the history


@dataclass(frozen=True)
class Clinic:
    """All that the user's files say."""

    profiles: pd.DataFrame
    trials: Mapping[Hashable, Trials]  # by the profiles' index, if they were given trial by trial
    patients: Mapping[str, Premorbid]
    accounts: Sequence[Account]


@dataclass(frozen=True)
class CohortFit:
    """The fits of all profiles. The tables and arrays have a row for each, in one order."""

    fits: pd.DataFrame
    dell: pd.DataFrame
    chances: np.ndarray  # [profiles, words]: of naming each
    deviances: np.ndarray  # [profiles, LESIONS, LEVELS]
    lexicons: dict[str, Lexicon]  # one for each language that was tested
    pooled: list[str]  # the languages in which nonwords and formal errors are one kind


def backgrounds(
    config: LesionFitConfig, profiles: pd.DataFrame, offered: Sequence[str]
) -> dict[str, Premorbid]:
    """Each patient's languages and life: from their history, or else from the `speaker` keys."""
    histories = read_histories(config.history, inputs.model_of(config)) if config.history else {}
    by_key = {name and match_key(name): history for name, history in histories.items()}
    found, shared = {}, {}
    for patient, own in profiles.groupby("patient", sort=False).language.agg(set).items():
        history = by_key.get(match_key(patient), by_key.get(None))
        chosen = config.lexicon.languages
        languages = tuple(offered) if chosen else _spoken(patient, own, history, offered)
        if history and (unused := own - set(history.languages)):
            raise UserError(
                f"{patient} was tested in {listing(sorted(unused))}, but by {config.history} never "
                "used it. Check the history."
            )
        key = languages, id(history)
        if key not in shared:
            life = inputs.lives_of(speaking(config, languages), config.speaker, history)[0]
            notices = history_notices(history, languages) if history else []
            shared[key] = Premorbid(languages, life, history, tuple(notices))
        found[patient] = shared[key]
    if histories and not any(each.history for each in found.values()):
        raise UserError(
            f"{config.history} has the patients {listing(filter(None, histories))}, and none of "
            f"the profiles' ({listing(found)}). Use the same ids in both."
        )
    return found


def speaking(config: LesionFitConfig, languages: Sequence[str]) -> LesionFitConfig:
    """The config for speakers of these languages."""
    return replace(config, lexicon=replace(config.lexicon, languages=list(languages)))


def fit_cohort(config: LesionFitConfig, context: Context, clinic: Clinic) -> CohortFit:
    """Train each background's speakers once, and fit the profiles of all who share it."""
    profiles, rows = clinic.profiles, defaultdict[tuple[str, ...], dict[Life, list[Hashable]]](dict)
    for row, patient in profiles.patient.items():
        own = clinic.patients[patient]
        rows[own.languages].setdefault(own.life, []).append(row)
    fitted: list[LesionFits] = []
    lexicons, codings = {}, {}
    for languages, by_life in rows.items():
        lexicon = inputs.lexicon_of(speaking(config, languages))
        inputs.check_rows(len(profiles) * len(lexicon), "Choose fewer profiles with where.")
        for speakers in _instances(config, context, lexicon, list(by_life)):
            alike = profiles.loc[by_life[speakers[0].life]]
            grids = {code: LesionGrid(speakers, code) for code in alike.language.unique()}
            fitted += _fit_languages(alike, grids, clinic.trials)
            for code, grid in grids.items():
                lexicons[code], codings[code] = lexicon, Coding.of(profiles, grid.knows_real_words)
            context.progress("Fitting lesions", sum(len(f.table) for f in fitted), len(profiles))
    table = pd.concat(each.table for each in fitted)
    order = table.index.get_indexer(profiles.index)
    fits, dell = _beside_peers(profiles, table.iloc[order], codings)
    histories = {name: history_label(own.history) for name, own in clinic.patients.items()}
    fits["lexicon"] = fits.language.map({c: lexicon_label(own, c) for c, own in lexicons.items()})
    fits["history"] = fits.patient.map(histories)
    return CohortFit(
        fits.assign(from_history=fits.history != "none"),
        dell,
        np.concatenate([each.words for each in fitted])[order],
        np.concatenate([each.deviances for each in fitted])[order],
        lexicons,
        sorted(code for code, own in codings.items() if own.classes.shape[1] < len(own.attempts)),
    )


def _fit_languages(
    profiles: pd.DataFrame, grids: Mapping[str, LesionGrid], trials: Mapping[Hashable, Trials]
) -> list[LesionFits]:
    """The languages of a visit share the semantic map, so each is fitted again given the other."""
    tables = [(profiles[profiles.language == code], grid) for code, grid in grids.items()]
    apart = [fit_lesions(own, grid, trials) for own, grid in tables]
    if not profiles.duplicated(["patient", "visit"]).any():
        return apart
    semantic = pd.concat(pd.DataFrame(each.deviances[:, 0], each.table.index) for each in apart)
    others = semantic.groupby([profiles.patient, profiles.visit]).transform("sum") - semantic
    return [
        fit_lesions(own, grid, trials, others.loc[own.index].to_numpy()) for own, grid in tables
    ]


def _beside_peers(
    profiles: pd.DataFrame, fits: pd.DataFrame, codings: Mapping[str, Coding]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The fits with the observed shares and the other models' scores; and Foygel and Dell's own."""
    groups = [(profiles[profiles.language == code], coding) for code, coding in codings.items()]
    dell = pd.concat(fit_foygel_dell(own, coding) for own, coding in groups).loc[profiles.index]
    trivial = pd.concat(fit_trivial(own, profiles, coding) for own, coding in groups)
    counts = profiles.drop(columns=[*PROFILE, *TESTS], errors="ignore")
    trials = counts.sum(axis=1)
    others = {
        "misfit": fits.p_fit < MISFIT,
        **{f"{name}_dell": dell[name] for name in ("held_out_loss", "rmsd", "p_fit")},
        "dell_semantic": dell.s.where(dell.rmsd.notna()),
        "dell_phonological": dell.p.where(dell.rmsd.notna()),
        # The errors of one patient's cohort are that patient's own.
        "rmsd_trivial": trivial.rmsd if profiles.patient.nunique() > 1 else np.nan,
        "trials": trials.round(6),
    }
    observed = counts.div(trials, axis=0).add_prefix("observed_")
    table = fits.assign(**others).join([observed, profiles.drop(columns=counts.columns)])
    columns = list(dict.fromkeys([*PROFILE, "rmsd", "misfit", *table.columns]))
    return table[columns].reset_index(drop=True), dell.reset_index(drop=True)


def _instances(
    config: LesionFitConfig, context: Context, lexicon: Lexicon, firsts: Sequence[Life]
) -> Iterator[list[Speaker]]:
    """The instances of each life, which are valid until the next are asked for."""
    lives = [replace(life, instance=n) for life in firsts for n in range(config.instances)]
    for batch in inputs.trained(config, context, lexicon, lives, together=config.instances):
        for _, speakers in groupby(batch, key=lambda each: replace(each.life, instance=0)):
            yield list(speakers)


def _spoken(
    patient: str, tested: set[str], history: History | None, offered: Sequence[str]
) -> tuple[str, ...]:
    """The languages tested, and any other that the history and the lexicon both have."""
    known = [code for code in (history.languages if history else ()) if code in offered]
    spoken = list(dict.fromkeys([*known, *(code for code in offered if code in tested)]))
    if len(tested) > 2:
        raise UserError(
            f"{patient} was tested in {listing(sorted(tested))}, and a speaker has at most two "
            "languages. Choose two with where.language."
        )
    others = [code for code in spoken if code not in tested][: 2 - len(tested)]
    return tuple(code for code in spoken if code in tested or code in others)
