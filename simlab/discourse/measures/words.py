"""The words of a corpus as arrays, which the measures that need no model are counted from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from simlab.discourse.language import frequency_list, per_million
from simlab.discourse.ngram.corpus import Corpus


@dataclass(frozen=True)
class Words:
    """Documents end to end, without the marks between utterances."""

    vocabulary: list[str]
    tokens: np.ndarray  # [words], places in the vocabulary
    lengths: np.ndarray  # [documents], words in each
    utterances: np.ndarray  # [documents]

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        """The words of an encoded `corpus`."""
        tokens = corpus.tokens.cpu().numpy()[corpus.is_word.cpu().numpy()]
        lengths, utterances = corpus.words.cpu().numpy(), corpus.utterances.cpu().numpy()
        return cls(corpus.vocabulary.to_pylist(), tokens, lengths, utterances)

    @cached_property
    def documents(self) -> np.ndarray:
        """`[words]`: the document that each word is in."""
        return np.repeat(np.arange(len(self.lengths), dtype=np.int32), self.lengths)

    @cached_property
    def positions(self) -> np.ndarray:
        """`[words]`: how many words of its document come before each."""
        return np.arange(len(self.tokens)) - (self.lengths.cumsum() - self.lengths)[self.documents]

    @cached_property
    def counts(self) -> sparse.csr_array:
        """`[documents, vocabulary]`: how often each document has each word."""
        cells = (np.ones(len(self.tokens), dtype=np.int32), (self.documents, self.tokens))
        return sparse.csr_array(cells, shape=(len(self.lengths), len(self.vocabulary)))

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Sum `values` `[words]` within each document."""
        return np.bincount(self.documents, values, len(self.lengths))

    def shares(self, weights: np.ndarray) -> np.ndarray:
        """The mean of `weights` `[vocabulary]` over each document's words: a share, for a mask."""
        return ratio(self.counts @ weights.astype(float), self.lengths)

    def frequencies(self, language: str | None) -> np.ndarray:
        """`[vocabulary]`: occurrences in a million words of `language`; 0 where not listed."""
        if (listed := frequency_list(language)) is None:
            return np.zeros(len(self.vocabulary))
        return np.array([per_million(word, listed) for word in self.vocabulary])


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """`part / whole`, and NaN where the whole is not positive."""
    return part / np.where(whole > 0, whole, np.nan)
