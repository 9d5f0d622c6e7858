"""Tokenised documents as one tensor of word numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

MARKERS = ("<unk>", "<s>", "</s>")
UNKNOWN, START, END = range(3)  # their numbers in every vocabulary
WHITESPACE = " \n\t\r\f\v"
_BETWEEN = " </s> <s> "
_SPACES = str.maketrans("\t\f\v\r", "   \n")


@dataclass(frozen=True)
class Corpus:
    """Documents end to end, with each utterance between `<s>` and `</s>`."""

    vocabulary: pa.Array  # the markers, then the words
    tokens: Tensor  # [tokens], places in the vocabulary
    lengths: Tensor  # [documents], tokens in each
    utterances: Tensor  # [documents]

    @classmethod
    def encode(cls, documents: Sequence[str], device: torch.device | str = "cpu") -> Self:
        """Number the words of documents with an utterance a line. `<s>` and `</s>` are skipped."""
        documents = [document.strip(WHITESPACE) for document in documents]
        encoded = _encode(documents) or _encode([regular(document) for document in documents])
        assert encoded is not None
        vocabulary, *arrays = encoded
        return cls(vocabulary, *(torch.tensor(array, device=device) for array in arrays))

    def spread(self, values: Tensor) -> Tensor:
        """Repeat each document's value `[documents]` for its tokens `[tokens]`."""
        return values.to(self.tokens.device).repeat_interleave(self.lengths)

    def select(self, chosen: Tensor) -> Self:
        """The documents where `chosen` `[documents]` is true."""
        chosen = chosen.to(self.tokens.device)
        tokens = self.tokens[self.spread(chosen)]
        return type(self)(self.vocabulary, tokens, self.lengths[chosen], self.utterances[chosen])

    def totals(self, values: Tensor) -> Tensor:
        """Sum `values` `[tokens]` within each document."""
        return torch.segment_reduce(values.double(), "sum", lengths=self.lengths, unsafe=True)

    def counts(self, chosen: Tensor) -> Tensor:
        """How many of each document's tokens are `chosen` `[tokens]`. Quickest where few are."""
        stops = torch.nn.functional.pad(self.lengths.cumsum(0), (1, 0))
        return torch.searchsorted(chosen.nonzero()[:, 0], stops).diff()

    @property
    def words(self) -> Tensor:
        """`[documents]`: the tokens of each that are words."""
        return self.lengths - 2 * self.utterances

    @property
    def is_word(self) -> Tensor:
        """`[tokens]`: false of `<s>` and `</s>`."""
        return (self.tokens != START) & (self.tokens != END)


def regular(document: str) -> str:
    """The document with single spaces between words, and no empty lines, `<s>` or `</s>`."""
    skipped = ("", MARKERS[START], MARKERS[END])
    lines = document.translate(_SPACES).split("\n")
    return "\n".join(
        filter(None, (" ".join(w for w in x.split(" ") if w not in skipped) for x in lines))
    )


def _encode(documents: Sequence[str]) -> tuple[pa.Array, np.ndarray, np.ndarray, np.ndarray] | None:
    """The fields of a corpus of regular documents; None if one is not regular."""
    marked = [document.replace("\n", _BETWEEN) for document in documents]
    added = np.array([len(m) - len(d) for m, d in zip(marked, documents, strict=True)], dtype=int)
    utterances = added // (len(_BETWEEN) - 1) + np.array(list(map(bool, documents)), dtype=int)
    # Opening with the three markers gives them their numbers. The last <s> is cut off again.
    whole = _BETWEEN.join([" <unk> <s>", *filter(None, marked), ""])
    text = np.frombuffer(whole.encode(), np.uint8)
    # Each token is read in place, with the space before it: splitting would copy them all.
    starts = np.flatnonzero(text == ord(" "))
    buffers = pa.py_buffer(starts), pa.py_buffer(text)
    encoded = pa.LargeStringArray.from_buffers(len(starts) - 1, *buffers).dictionary_encode()
    spellings = pc.binary_slice(encoded.dictionary.view(pa.large_binary()), 1, len(text))
    vocabulary = spellings.view(pa.large_string())
    tokens = encoded.indices.to_numpy()[len(MARKERS) : -1]

    stops = np.append(0, np.flatnonzero(tokens == END) + 1)
    stray = pc.min(pc.binary_length(spellings)).as_py() == 0 or any(c in whole for c in "\t\r\f\v")
    if stray or not len(stops) - 1 == np.count_nonzero(tokens == START) == utterances.sum():
        return None
    return vocabulary, tokens, np.diff(stops[utterances.cumsum()], prepend=0), utterances
