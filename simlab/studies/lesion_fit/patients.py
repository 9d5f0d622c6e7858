"""From a table of profiles to the speakers who stand for its patients, and their fits."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import pandas as pd

from simlab.dislex.lesions.fitting import (
    PARAMETERS,
    fit_foygel_dell,
    fit_lesions,
    fit_trivial,
)
from simlab.dislex.lesions.grid import LEVELS, LesionGrid
from simlab.dislex.lesions.profiles import PROFILE
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.histories import History, read_histories
from simlab.dislex.network.model import Life
from simlab.dislex.network.speaker import Speaker
from simlab.errors import UserError, listing
from simlab.studies.lesion_fit.keys import LesionFitConfig
from simlab.studies.result import Context
from simlab.studies.shared.speakers.inputs import check_rows, lexicon_of, lives_of, trained
from simlab.studies.shared.speakers.method import history_notices
from simlab.tables import match_key

TEST_LANGUAGE = "en"  # of the Philadelphia Naming Test


@dataclass(frozen=True)
class Background:
    """What a patient was before the lesion."""

    languages: tuple[str, ...]
    life: Life  # of the first instance
    from_history: bool
    notices: tuple[str, ...]  # on the history


@dataclass(frozen=True)
class CohortFit:
    """The fits of all profiles. The tables and arrays have a row for each, in one order."""

    fits: pd.DataFrame
    dell: pd.DataFrame
    trivial: pd.DataFrame
    chances: list[np.ndarray]  # of naming each word
    deviances: np.ndarray  # [profiles, PARAMETERS, LEVELS]
    lexicons: list[Lexicon]
    pooled: list[str]  # the languages in which nonwords and formal errors are one kind

    def predicted_words(self) -> pd.DataFrame:
        """A row for each profile and word."""
        spellings = {
            c: w for each in self.lexicons for c, w in zip(each.languages, each.words, strict=True)
        }
        size = len(self.lexicons[0])
        labels = self.fits[PROFILE].astype("category")
        table = labels.iloc[np.repeat(np.arange(len(labels)), size)].reset_index(drop=True)
        numbers, names = pd.factorize(np.array(list(spellings.values()), dtype=object).ravel())
        sides = self.fits.language.map({code: side for side, code in enumerate(spellings)})
        words = pd.Categorical.from_codes(numbers.reshape(-1, size)[sides].ravel(), names)
        return table.assign(
            word=words, p_correct=np.concatenate(self.chances).astype(float).round(4)
        )


def language_tested(offered: Sequence[str], chosen: bool) -> str:
    """The language of a table that names none: the only one, or English unless two were chosen."""
    if len(offered) == 1:
        return offered[0]
    if TEST_LANGUAGE in offered and not chosen:
        return TEST_LANGUAGE
    raise UserError(
        f"The profiles do not say which of {listing(offered)} was tested. Add a column language, "
        f"or for monolingual patients set lexicon.languages={offered[0]}."
    )


def backgrounds(
    config: LesionFitConfig, profiles: pd.DataFrame, offered: Sequence[str]
) -> dict[str, Background]:
    """Each patient's languages and life: from their history, or else from the `speaker` keys."""
    histories = read_histories(config.history) if config.history else {}
    by_key = {name and match_key(name): history for name, history in histories.items()}
    tested: dict[str, set[str]] = defaultdict(set)
    for patient, language in zip(profiles.patient, profiles.language, strict=True):
        tested[patient].add(language)
    found, shared = {}, {}
    for patient, own in tested.items():
        history = by_key.get(match_key(patient), by_key.get(None))
        languages = (
            tuple(offered) if config.lexicon.languages else _spoken(patient, own, history, offered)
        )
        if history and (unused := own - set(history.languages)):
            raise UserError(
                f"{patient} was tested in {listing(sorted(unused))}, but by {config.history} never "
                "used it. Check the history."
            )
        key = languages, id(history)
        if key not in shared:
            life = lives_of(speaking(config, languages), config.speaker, history)[0]
            notices = history_notices(history, languages) if history else []
            shared[key] = Background(languages, life, history is not None, tuple(notices))
        found[patient] = shared[key]
    if histories and not any(each.from_history for each in found.values()):
        raise UserError(
            f"{config.history} has the patients {listing(filter(None, histories))}, and none of "
            f"the profiles' ({listing(found)}). Use the same ids in both."
        )
    return found


def speaking(config: LesionFitConfig, languages: Sequence[str]) -> LesionFitConfig:
    """The config for speakers of these languages."""
    return replace(config, lexicon=replace(config.lexicon, languages=list(languages)))


def fit_cohort(
    config: LesionFitConfig,
    context: Context,
    profiles: pd.DataFrame,
    patients: Mapping[str, Background],
) -> CohortFit:
    """Train each background's speakers once, and fit the profiles of all who share it."""
    rows: dict[tuple[str, ...], dict[Life, dict[str, list[int]]]] = {}
    for row, (patient, language) in enumerate(
        zip(profiles.patient, profiles.language, strict=True)
    ):
        own = patients[patient]
        by_language = rows.setdefault(own.languages, {}).setdefault(own.life, {})
        by_language.setdefault(language, []).append(row)
    parts, lexicons, pooled = [], [], set()
    chances: dict[int, np.ndarray] = {}
    deviances = np.empty((len(profiles), len(PARAMETERS), len(LEVELS)), dtype=np.float32)
    for languages, by_life in rows.items():
        lexicons.append(lexicon := lexicon_of(speaking(config, languages)))
        check_rows(len(profiles) * len(lexicon), "Choose fewer profiles with where.")
        for speakers in _instances(config, context, lexicon, list(by_life)):
            for language, places in by_life[speakers[0].life].items():
                grid, own_rows = LesionGrid(speakers, language), profiles.iloc[places]
                fitted = fit_lesions(own_rows, grid)
                others = fit_foygel_dell(own_rows, grid), fit_trivial(own_rows, profiles, grid)
                parts.append((fitted.table, *others))
                chances |= dict(zip(places, fitted.words, strict=True))
                deviances[places] = fitted.deviances
                if not grid.knows_real_words:
                    pooled.add(language)
                context.progress("Fitting lesions", len(chances), len(profiles))
    fits, dell, trivial = (
        pd.concat(tables).loc[profiles.index] for tables in zip(*parts, strict=True)
    )
    in_order = [chances[row] for row in range(len(profiles))]
    return CohortFit(
        profiles[PROFILE].join(fits), dell, trivial, in_order, deviances, lexicons, sorted(pooled)
    )


def _instances(
    config: LesionFitConfig, context: Context, lexicon: Lexicon, firsts: Sequence[Life]
) -> Iterator[list[Speaker]]:
    """The instances of each life, which are valid until the next are asked for."""
    lives = [replace(life, instance=n) for life in firsts for n in range(config.instances)]
    for batch in trained(config, context, lexicon, lives, together=config.instances):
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
