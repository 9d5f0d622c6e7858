"""Which words each patient will fail, and which to treat."""

import numpy as np
import pandas as pd

from simlab.dislex.assessment.spreading import lengths
from simlab.dislex.lesions.coding import Trials
from simlab.dislex.lesions.profiles import PROFILE
from simlab.dislex.lesions.word_sets import LIKELY, WordChooser
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.speaker import L1
from simlab.errors import listing
from simlab.seeds import numpy_stream
from simlab.studies.lesion_fit.keys import LesionFitConfig
from simlab.studies.lesion_fit.patients import Clinic, CohortFit
from simlab.studies.result import Part, Section, Table

HARDEST = 10
SETS = np.array(["trained", "control"])
RANKING = (
    "The ranking comes from each word's frequency, length, neighbours and any age of acquisition, "
    "weighed by the lesion. For other words, give a lexicon of your own; lexicon_build makes one "
    "from spellings."
)
METHOD = (
    "Sets for treatment come from each patient's hardest words at their last visit, beginning with "
    "any that they were seen to fail. Those were split along the main axis of their meanings, and "
    "paired across the split by predicted difficulty, frequency and length. A coin decided which "
    "side is trained."
)


def part(cohort: CohortFit, clinic: Clinic, config: LesionFitConfig) -> Part:
    """Each word's chance of being named, each profile's hardest words, and sets to treat."""
    words, chances = _predicted(cohort), cohort.chances
    order = chances.argsort(1, kind="stable")[:, :HARDEST]
    spellings = np.take_along_axis(words.word.to_numpy().reshape(chances.shape), order, 1)
    hardest = cohort.fits[PROFILE].assign(
        all_words=chances.mean(1).astype(float).round(3),
        these_words=np.take_along_axis(chances, order, 1).mean(1).astype(float).round(3),
        hardest=[", ".join(row) for row in spellings],
    )
    sets = _word_sets(cohort, clinic, config)
    balance = sets.groupby([*PROFILE, "set"], sort=False, as_index=False).mean(numeric_only=True)
    failing: list[str | Table] = [
        RANKING,
        Table("hardest_words", hardest, "The hardest words, and the mean chance of naming them."),
        Table("predicted_words", words, "Each word's chance of being named.", rows=0),
    ]
    treating = [
        Table(
            "set_balance",
            balance.drop(columns="pair").round(2),
            "The means of each patient's two sets. likely_to_fail is the share of words that were "
            f"seen to fail, or else have a chance below {LIKELY:.0%}. Confirm the sets with "
            "baseline probes before treatment.",
        ),
        Table("word_sets", sets, "The words of each set, in matched pairs.", rows=0),
    ]
    notice = ""
    if (mild := balance.patient[balance.likely_to_fail < 0.5].unique()).size:
        notice = (
            f"Too few words will probably fail to fill the sets of {listing(mild, 12)}, which hold "
            "their hardest words instead. Lower set_size, or give a lexicon of rarer words."
        )
    sections = [Section("Which words will fail", failing), Section("Words to treat", treating)]
    return Part(sections, method=METHOD, notices=notice)


def _predicted(cohort: CohortFit) -> pd.DataFrame:
    """A row for each profile and word."""
    spellings = [own.words[own.languages.index(code)] for code, own in cohort.lexicons.items()]
    labels, size = cohort.fits[PROFILE].astype("category"), cohort.chances.shape[1]
    table = labels.iloc[np.repeat(np.arange(len(labels)), size)].reset_index(drop=True)
    numbers, names = pd.factorize(np.array(spellings, dtype=object).ravel())
    sides = cohort.fits.language.map({code: side for side, code in enumerate(cohort.lexicons)})
    words = pd.Categorical.from_codes(numbers.reshape(-1, size)[sides].ravel(), names)
    return table.assign(word=words, p_correct=cohort.chances.ravel().astype(float).round(4))


def _word_sets(cohort: CohortFit, clinic: Clinic, config: LesionFitConfig) -> pd.DataFrame:
    """The two sets of each patient and language, at the last visit."""
    last, tables = cohort.fits.drop_duplicates(["patient", "language"], keep="last"), {}
    for code, rows in last.groupby("language", sort=False):
        lexicon = cohort.lexicons[str(code)]
        traits = _traits(lexicon, str(code), frequencies=config.model.frequency_power > 0)
        chooser = WordChooser(lexicon, traits.drop(columns="word").to_numpy())
        columns = {name: column.to_numpy() for name, column in traits.items()}
        for row, labels in rows[PROFILE].to_dict("index").items():
            seen = _seen(clinic.trials.get(clinic.profiles.index[row]), len(lexicon))
            chances = cohort.chances[row].astype(float)
            coin = numpy_stream(config.seed, "word sets", labels["patient"], str(code))
            pairs = coin.permutation(chooser.choose(chances, seen, config.set_size))
            failing = np.where(seen == 0, chances < LIKELY, seen < 0)
            columns |= {"p_correct": chances.round(4), "likely_to_fail": failing}
            sides, numbers = np.indices(pairs.shape).reshape(2, -1)
            own = {name: column[pairs.ravel()] for name, column in columns.items()}
            tables[row] = pd.DataFrame({**labels, "set": SETS[sides], "pair": numbers + 1, **own})
    return pd.concat([tables[row] for row in last.index], ignore_index=True)


def _traits(lexicon: Lexicon, code: str, frequencies: bool) -> pd.DataFrame:
    side = lexicon.languages.index(code)
    zipf = {"zipf": lexicon.zipf[side].double().numpy().round(2)} if frequencies else {}
    phonemes = lengths(lexicon, L1 + side).numpy()
    return pd.DataFrame({"word": lexicon.words[side], **zipf, "phonemes": phonemes})


def _seen(trials: Trials | None, size: int) -> np.ndarray:
    """1 for a word that was mostly named, −1 for one that was mostly failed, and otherwise 0."""
    if trials is None:
        return np.zeros(size, int)
    votes = np.bincount(trials.words, np.where(trials.columns == 0, 1, -1), size)
    return np.sign(votes).astype(int)
