"""The measures of a transcript. Each is one declaration, from which its norms and tests follow."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from simlab.discourse.measures import lexical
from simlab.discourse.measures.core_lexicon import CoreLexicon, CoreList
from simlab.discourse.measures.covariates import LENGTH
from simlab.discourse.measures.words import Words
from simlab.discourse.reading.records import Transcript
from simlab.discourse.reading.timing import MIN_PAUSE
from simlab.errors import UserError


@dataclass(frozen=True)
class Measure:
    """A number for each transcript."""

    name: str  #: Its column in the tables, such as `long_words`.
    label: str  #: Its name on a figure's axis.
    direction: Literal[1, -1]  #: 1 if patients are expected to score higher, and -1 if lower.
    #: Its value for one `Transcript` that has words, or None where it has none.
    compute: Callable[[Transcript], float | None] | None = None
    #: A rising function, such as `numpy.log`, that makes healthy values normal for z-scores.
    transform: Callable[[np.ndarray], np.ndarray] = np.asarray
    definition: str = ""  #: A sentence for the report's Method.
    phrase: str = ""  #: Its name within a sentence, if that is not just `name` with spaces.
    share: bool = False  #: Whether it runs from 0 to 1, and is shown as a percentage.
    #: In place of `compute`, the values of a whole `Batch`. The models' measures have neither.
    compute_all: Callable[["Batch"], ArrayLike | None] | None = None
    z_score: bool = True  #: Whether it gets a z-score among the reference speakers.
    added_words: float = 0.0  #: Added to a rate before the transform, at a typical length.
    chance_variance: float = 0.0  #: The transformed value's least variance, times the words.

    @property
    def needs_model(self) -> bool:
        """Whether it comes from a language model of the reference speakers."""
        return not (self.compute or self.compute_all)

    def values(self, batch: "Batch") -> np.ndarray | None:
        """`[transcripts]`: its value for each of a `batch`, or None if it does not apply to any."""
        found = self.compute_all(batch) if self.compute_all else None
        if self.compute:
            each = [self.compute(t) if t.words else None for t in batch.transcripts]
            found = np.array(each, dtype=float)
        return None if found is None else np.where(np.isfinite(found), found, np.nan)


@dataclass(frozen=True)
class Scoring:
    """Which transcripts count, and the settings of the measures beside perplexity."""

    min_words: int = 30  # a transcript with fewer is flagged, and is in no norm
    check_topic: bool = True  # whether to flag texts of another story or language
    covariates: Sequence[str] = (LENGTH,)  # `words`, and keys of `Transcript.covariates`
    core_list: CoreList | None = None  # in place of the reference speakers' own core lexicon
    mattr_window: int = 25
    core_targets: bool = False  # whether that list credits the targets of CHAT's paraphasias
    own_measures: Sequence[Measure] = ()

    def __post_init__(self) -> None:
        taken = {*BUILT_IN, *_OTHER_COLUMNS, *self.covariates}
        for measure in self.own_measures:
            name = measure.name
            if name in taken or name.endswith(_SUFFIXES) or not name.isidentifier():
                raise UserError(f"The measure {name} needs a new name, in one word.")
            if measure.needs_model or measure.direction not in (1, -1):
                raise UserError(f"The measure {name} needs `compute`, and a direction of 1 or -1.")
            taken.add(name)

    @property
    def measures(self) -> dict[str, Measure]:
        """simlab's measures and then the user's, by name."""
        return BUILT_IN | {measure.name: measure for measure in self.own_measures}


@dataclass(frozen=True)
class Batch:
    """The transcripts that are being scored, with their words as arrays."""

    transcripts: Sequence[Transcript]
    words: Words
    scoring: Scoring
    language: str | None
    core: CoreLexicon | None


def _core(batch: Batch) -> np.ndarray:
    return np.where(batch.words.lengths > 0, batch.core.shares if batch.core else np.nan, np.nan)


def _timed(name: str) -> Callable[[Batch], list[float] | None]:
    def values(batch: Batch) -> list[float] | None:
        timings = [t.timing for t in batch.transcripts]
        return [timing.get(name, math.nan) for timing in timings] if any(timings) else None

    return values


_OTHER_COLUMNS = ("id", "person", "visit", "group", "role", "oov", "models", "reason", "flag")
_SUFFIXES = ("_z", "_percentile", "_adjusted")
_DECLARATIONS = (
    Measure("perplexity", "Perplexity", 1, transform=lambda x: -(x**-0.5)),
    # The added words keep the speakers with no OOV word from becoming a tail of their own.
    Measure(
        "oov_rate", "OOV rate", 1, transform=np.log, phrase="OOV rate", share=True, added_words=3
    ),
    Measure("core_lexicon", "Core lexicon", -1, None, np.square, share=True, compute_all=_core),
    Measure(
        "paired_perplexity",
        "Paired perplexity",
        1,
        z_score=False,
        definition="Paired perplexity is perplexity under the reference less that under held-out "
        "models of the patients. Both groups train its models, so it has no test.",
    ),
    Measure(
        LENGTH,
        "Length (words)",
        -1,
        compute_all=lambda batch: batch.words.lengths,
        phrase="length",
        z_score=False,
    ),
    Measure(
        "mlu",
        "Words per utterance",
        -1,
        compute_all=lambda batch: lexical.mean_length_of_utterance(batch.words),
        phrase="mean length of utterance",
        definition="Mean length of utterance (MLU) is in words.",
    ),
    Measure(
        "repetition",
        "Repetition",
        1,
        compute_all=lambda batch: lexical.repetition(batch.words),
        transform=lambda share: np.arcsin(np.sqrt(share)),
        share=True,
        chance_variance=0.25,  # on the arcsine scale, a share of n words varies by 1 / 4n
        definition="Repetition is the share of words in a run of up to three that is said again at "
        "once, or in a run of four that was said before.",
    ),
    Measure(
        "mattr",
        "Type–token ratio (MATTR)",
        -1,
        compute_all=lambda batch: lexical.mattr(batch.words, batch.scoring.mattr_window),
        phrase="type–token ratio",
        z_score=False,
        definition="MATTR is the moving-average type–token ratio.",
    ),
    Measure(
        "word_frequency",
        "Word frequency (Zipf)",
        1,
        compute_all=lambda batch: lexical.word_frequency(batch.words, batch.language),
        z_score=False,
        definition="Word frequency is the mean Zipf value in wordfreq.",
    ),
    Measure(
        "speech_rate",
        "Words per minute",
        -1,
        compute_all=_timed("speech_rate"),
        definition="Speech rate is words a minute over the speaker's timed turns and the silences "
        f"between them; a pause is such a silence of {MIN_PAUSE} s or more.",
    ),
    Measure("pause_rate", "Pauses per minute", 1, compute_all=_timed("pause_rate"), z_score=False),
    Measure("mean_pause", "Mean pause (s)", 1, compute_all=_timed("mean_pause"), z_score=False),
)
BUILT_IN = {measure.name: measure for measure in _DECLARATIONS}
MEASURES = ("perplexity", "oov_rate")  # the paper's
MAIN_MEASURES = (*MEASURES, "core_lexicon")
