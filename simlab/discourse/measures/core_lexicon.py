"""Core lexicon: how many of the words that belong to the story a person says."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse, special

from simlab.discourse.language import normalise
from simlab.discourse.measures.words import Words, ratio
from simlab.discourse.reading.cleaning import clean_chunk
from simlab.errors import UserError
from simlab.tables import Column, read_table, read_text

MIN_SPEAKERS = 3  # half of two is one speaker's whole vocabulary
SUBSAMPLE = 0.75

_CLITICS = {"re": "are", "m": "am", "ve": "have", "ll": "will"}
_NEGATED = {"can't": "can", "cannot": "can", "won't": "will", "ain't": "is"}
_SUBJECTS = {"he", "she", "it", "that", "there", "here", "what", "who", "where"}

CoreList = Sequence[Sequence[str]]
"""A published list. Each item is the words that count for it, such as ("mother", "mom")."""


@dataclass(frozen=True)
class CoreLexicon:
    """Which core words each document was expected to hold, and which it does."""

    items: np.ndarray  # [items], their spellings
    expected: np.ndarray  # [documents, items]
    said: np.ndarray  # [documents, items]
    shares: np.ndarray  # [documents], the score
    usage: np.ndarray  # [items], the share of the reference speakers who use each

    @classmethod
    def of_speakers(cls, words: Words, speakers: np.ndarray, same: sparse.csr_array) -> Self:
        """The word forms that at least half of the other reference speakers use.

        A word that just half of them use is on the list by luck, and one list would make the
        speakers whom it came from differ from other healthy people in about 10% of tests. So a
        word counts by the chance that it is on the list of a random three quarters of them.

        `speakers` `[speakers]` has the document of each, and `same` `[documents, speakers]` is 1
        where the two may be one person. With under three other speakers, a score is NaN.
        """
        uses = (words.counts > 0).astype(np.int32)
        users = uses[speakers].sum(axis=0)
        others = len(speakers) - same.sum(axis=1)
        drawn = max(math.ceil(SUBSAMPLE * (len(speakers) - 1)), MIN_SPEAKERS)
        possible = np.flatnonzero(2 * users >= drawn).tolist()
        possible.sort(key=lambda word: (-users[word], words.vocabulary[word]))
        said = uses[:, possible].toarray()
        other_users = users[possible] - same @ said[speakers]  # [documents, possible]
        weights = np.zeros(said.shape)
        for size in np.unique(others[others >= MIN_SPEAKERS]).tolist():
            counts, places = np.unique(other_users[others == size], return_inverse=True)
            weights[others == size] = _chance_of_half(counts, size, min(drawn, size))[places]
        return cls(
            np.array(words.vocabulary, dtype=object)[possible],
            (2 * other_users >= others[:, None]) & (weights > 0),
            said > 0,
            ratio((weights * said).sum(axis=1), weights.sum(axis=1)),
            users[possible] / max(len(speakers), 1),
        )

    @classmethod
    def of_list(cls, words: Words, items: CoreList, language: str | None) -> Self:
        """A published list, on which any inflection of a word counts."""
        forms = [{form for word in item for form in _inflections(word, language)} for item in items]
        listed = {word for item in items for word in item}
        # A word that is listed in its own right (could, beside can) counts for itself alone.
        forms = [(own - listed).union(item) for own, item in zip(forms, items, strict=True)]
        spoken = (_readings(word, listed, language) for word in words.vocabulary)
        counts_for = np.array([[not own.isdisjoint(parts) for own in forms] for parts in spoken])
        said = words.counts @ counts_for.astype(np.int32) > 0
        names = np.array(["/".join(item) for item in items], dtype=object)
        return cls(names, np.ones_like(said), said, said.mean(axis=1), np.full(len(items), np.nan))

    def take(self, rows: Sequence[int]) -> Self:
        """The lists of the documents in these `rows`."""
        places = list(rows)
        own = {name: getattr(self, name)[places] for name in ("expected", "said", "shares")}
        return replace(self, **own)

    def table(self) -> pd.DataFrame:
        """The words that anyone was expected to say, with their `reference_share` if known."""
        table = pd.DataFrame({"word": self.items, "reference_share": self.usage})
        return table[self.expected.any(axis=0)].dropna(axis=1)


def read_core_list(path: str | Path) -> CoreList:
    """Read a published core lexicon: a text file with an item a line, or a table's column `word`.

    Words that count for the same item stand together, as in `mother/mom`.
    """
    if Path(path).suffix.lower() == ".txt":
        lines = [line for line in read_text(path).splitlines() if line.strip()]
        lines = lines[0].split(",") if len(lines) == 1 else lines
    else:
        column = Column("word", aliases=("words", "lemma", "item", "core_word", "core_lexicon"))
        lines = read_table(path, [column])["word"].tolist()
    spelt = (clean_chunk(",".join(normalise(line).split()))[0].split() for line in lines)
    items = dict.fromkeys(tuple(word for word in item if not word.isdigit()) for item in spelt)
    if not any(items):
        raise UserError(f"{path} has no words. Give the core lexicon, one word a line.")
    return list(filter(None, items))


def _chance_of_half(users: np.ndarray, speakers: int, drawn: int) -> np.ndarray:
    """The hypergeometric chance that at least half of those drawn are among a word's users."""

    def log_choose(n: np.ndarray | int, k: np.ndarray | int) -> np.ndarray:
        return special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(n - k + 1)

    among, users = np.arange(math.ceil(drawn / 2), drawn + 1), users[:, None]
    ways = log_choose(users, among) + log_choose(speakers - users, drawn - among)
    return np.exp(ways - log_choose(speakers, drawn)).sum(axis=1)


def _inflections(word: str, language: str | None) -> set[str]:
    """The forms of a listed word. In English they are listed, as a lemmatiser leaves `left` be."""
    if language != "en":
        return {word, _lemma(word, language)}
    import lemminflect

    if not (forms := lemminflect.getAllInflections(word)):  # the list may have `is`, or `cookies`
        lemmas = lemminflect.getAllLemmas(word)
        forms = lemminflect.getAllInflections(lemmas.get("VERB", lemmas.get("NOUN", [word]))[0])
    plural = [f"{word}s"] if len(word) > 3 else []  # of a word that it lacks; `as` is not `a`
    return {word}.union(*forms.values() or [plural])


def _readings(word: str, listed: set[str], language: str | None) -> set[str]:
    """The words that a spoken one counts as: `he's` is `he` and `is`, and `boy's` is `boy`."""
    if word in listed:
        return {word}
    if language != "en":
        return {word, _lemma(word, language)}
    if word.endswith("n't") or word == "cannot":
        return {_NEGATED.get(word, word.removesuffix("n't")), "not"}
    host, _, clitic = word.partition("'")
    if clitic == "s" and host in _SUBJECTS:  # after a noun it may be a possessive
        return {host, "is"}
    return {host, _CLITICS.get(clitic, host)}


def _lemma(word: str, language: str | None) -> str:
    import simplemma

    try:
        return simplemma.lemmatize(word, language or "").casefold()
    except ValueError:  # it has no dictionary of this language
        return word
