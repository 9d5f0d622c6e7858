"""Measures of a transcript that need no reference. Each gives one value for each document."""

import numpy as np

from simlab.discourse.measures.words import Words, ratio

PHRASE = 4  # words in a row; fluent speakers often say a shorter phrase twice


def mean_length_of_utterance(words: Words) -> np.ndarray:
    """The mean number of `words` in an utterance."""
    return ratio(words.lengths, words.utterances)


def repetition(words: Words) -> np.ndarray:
    """The share of each document's words that repeat what it has already said.

    A word repeats if it is in a run of one to three words that is said again at once ("the the
    boy"), or in a run of four that was said at any earlier point.
    """
    repeats = np.zeros(len(words.tokens), dtype=bool)
    runs = words.documents.astype(np.uint64) << np.uint64(32)
    for length in range(1, PHRASE + 1):
        # A hash of the document, and of the run of this length that ends at each word.
        runs += np.roll(words.tokens, length - 1).astype(np.uint64)
        runs *= np.uint64(0x9E3779B97F4A7C15)
        if length < PHRASE:
            again = (runs == np.roll(runs, length)) & (words.positions >= 2 * length - 1)
        else:
            whole = np.flatnonzero(words.positions >= length - 1)
            again = np.zeros_like(repeats)
            again[whole] = _previous_use(runs[whole]) >= 0
        for back in range(length):
            repeats[np.flatnonzero(again) - back] = True
    return ratio(words.totals(repeats), words.lengths)


def mattr(words: Words, window: int) -> np.ndarray:
    """The moving-average type–token ratio; NaN for a document shorter than the window."""
    windows = words.lengths - window + 1
    previous = _previous_use(words.documents.astype(np.int64) << 32 | words.tokens)
    # A word is a new type in each window that holds it and starts after its previous use.
    after = np.where(previous >= 0, words.positions[previous] + 1, 0)
    first = np.maximum(after, words.positions - window + 1)
    last = np.minimum(words.positions, windows[words.documents] - 1)
    return ratio(words.totals((last - first + 1).clip(min=0)), windows * window)


def word_frequency(words: Words, language: str | None) -> np.ndarray:
    """The mean Zipf value (log₁₀ of uses in a billion words) of the words that wordfreq lists."""
    rates = words.frequencies(language)
    zipf = np.log10(1000 * rates, where=rates > 0, out=np.zeros_like(rates))
    return ratio(words.counts @ zipf, words.counts @ (rates > 0).astype(float))


def _previous_use(keys: np.ndarray) -> np.ndarray:
    """The place at which each key last occurred before, or −1."""
    order = np.argsort(keys, kind="stable")
    same = keys[order[1:]] == keys[order[:-1]]
    previous = np.full(len(keys), -1)
    previous[order[1:][same]] = order[:-1][same]
    return previous
