"""The narratives of Bird et al. (2000), as Pakhomov et al. (2010, §2.7 and §3.4) use them.

Bird et al. rewrote one narrative by hand. Here the same thresholds apply to any text by rule.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from simlab.discourse.language import per_million
from simlab.discourse.reading.records import Transcript
from simlab.errors import UserError, listing
from simlab.seeds import numpy_stream

THRESHOLDS = (10, 32, 100, 317, 1000)  # per million words


@dataclass(frozen=True)
class Substitutes:
    """What a speaker says for a lost word. Its neighbour and ending show which kind it needs."""

    determiners: str  # words that come before a noun
    subjects: str  # words that come before a verb
    noun: tuple[str, ...]
    plural: tuple[str, ...]
    verb: tuple[str, ...]
    endings: dict[tuple[str, ...], tuple[str, ...]]
    other: tuple[str, ...]

    def options(self, previous: str, word: str) -> tuple[str, ...]:
        """What may stand for a `word` that follows the `previous` one."""
        if previous in self.determiners.split():
            return self.plural if word.endswith("s") and not word.endswith("ss") else self.noun
        for endings, options in self.endings.items():
            if word.endswith(endings) and len(word) > 4:
                return options
        return self.verb if previous in self.subjects.split() else self.other


SUBSTITUTES = {
    "en": Substitutes(
        determiners="a an the this that these those his her their my your its some another two",
        subjects="i you he she it we they who to will would can could don't doesn't didn't",
        noun=("thing", "one", "bit", "sort of thing", "what do you call it", "one like that"),
        plural=("things", "ones", "bits", "sort of things", "what do you call them"),
        verb=("do", "get", "go", "have", "do that", "sort of do it"),
        endings={
            ("ing",): ("doing", "going", "getting", "doing something", "sort of doing it"),
            ("ed",): ("did", "got", "went", "had", "did something"),
            ("ly",): ("sort of", "like that", "just"),
        },
        other=("something", "that", "stuff", "sort of", "like that", "i forget what you call it"),
    ),
    "es": Substitutes(
        determiners="el la los las un una unos unas su sus del al este esta ese esa mi dos",
        subjects="yo él ella ellos ellas se le lo me no que",
        noun=("cosa", "eso", "cosa esa", "cómo se llama", "lo que sea"),
        plural=("cosas", "esos", "cosas esas", "cómo se llaman"),
        verb=("hace", "va", "tiene", "hace eso", "es"),
        endings={
            ("ando", "iendo"): ("haciendo", "haciendo eso", "así con eso"),
            ("ar", "er", "ir"): ("hacer", "hacer eso", "ir"),
            ("mente",): ("así", "como así"),
        },
        other=("eso", "algo", "así", "esto", "no sé cómo se llama"),
    ),
}


class Quadratic(NamedTuple):
    """A quadratic in the level, and how well it fits."""

    intercept: float
    linear: float
    quadratic: float
    r_squared: float
    df: int  # residual
    p: float


def degrade(transcript: Transcript, threshold: float, language: str, seed: int = 0) -> Transcript:
    """Replace each word rarer than `threshold` per million with a general word or circumlocution.

    A lost word has the same substitute at every threshold, so levels differ only in what is lost.
    The substitutes are stock phrases, which are never lost themselves.
    The `language` is `en` or `es`, and the `seed` chooses among them.
    """
    if language not in SUBSTITUTES:
        raise UserError(
            f"There are substitutes for {listing(SUBSTITUTES)}, and the language is {language}. "
            "If the transcripts are in one of those, set language."
        )
    draws = iter(numpy_stream(seed, "substitutes", transcript.id).random(transcript.words).tolist())
    lines = []
    for line in transcript.text.split("\n"):
        words, said = line.split(), []
        for previous, word, draw in zip(["", *words], words, draws, strict=False):
            if per_million(word, language) < threshold:
                options = SUBSTITUTES[language].options(previous, word)
                word = options[int(draw * len(options))]
            said.append(word)
        lines.append(" ".join(said))
    return replace(transcript, text="\n".join(lines))


def fit_quadratic(levels: ArrayLike, values: ArrayLike) -> Quadratic:
    """Least squares of `values` on level and level², with the F test; NaN under four levels."""
    x, y = np.asarray(levels, dtype=float), np.asarray(values, dtype=float)
    df = len(x) - 3
    if df < 1 or not np.ptp(y) > 0:
        return Quadratic(np.nan, np.nan, np.nan, np.nan, max(df, 0), np.nan)
    quadratic, linear, intercept = coefficients = np.polyfit(x, y, 2)
    unexplained = np.var(y - np.polyval(coefficients, x)) / np.var(y)
    p = special.betainc(df / 2, 1, unexplained)  # the F test, in a form that allows a perfect fit
    return Quadratic(intercept, linear, quadratic, 1 - unexplained, df, p)
