"""Spellings as vectors, in any script."""

import unicodedata
from collections.abc import Sequence

import numpy as np

SLOTS = 5  # overlapping positions, from a word's first letter to its last


def letters_of(word: str) -> list[str]:
    """A word's letters and digits, without their case. An accented letter is one of its own."""
    normal = unicodedata.normalize("NFC", word.casefold())
    return [each for each in normal if unicodedata.category(each)[0] in "LMN"]


def encode_spellings(words: Sequence[str]) -> np.ndarray:
    """A feature for each letter in each slot, `[words, letters × SLOTS]`, from 0 to 1.

    A letter is shared between the two slots that are nearest to its place in the word. Words are
    thus alike if they have the same letters in about the same places, whatever their lengths.
    """
    spelt = list(map(letters_of, words))
    alphabet = {letter: n for n, letter in enumerate(sorted(set().union(*spelt)))}
    vectors = np.zeros((len(words), len(alphabet), SLOTS), np.float32)
    for vector, letters in zip(vectors, spelt, strict=True):
        for letter, place in zip(letters, np.linspace(0, SLOTS - 1, len(letters)), strict=True):
            vector[alphabet[letter]] += (1 - abs(np.arange(SLOTS) - place)).clip(min=0)
    return vectors.reshape(len(words), -1).clip(max=1)
