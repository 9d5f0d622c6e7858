"""A back-off n-gram model, and the perplexity of documents under it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor, nn

from simlab.discourse.ngram.corpus import START, UNKNOWN, Corpus
from simlab.discourse.ngram.counts import count_ngrams
from simlab.discourse.ngram.key_table import KeyTable
from simlab.discourse.ngram.smoothing import METHODS, Smoothing
from simlab.errors import UserError, suggestion

OovRule = Literal["htk", "skip", "unk"]
"""`htk` leaves out every n-gram that holds an OOV word: at order 2, the word and the next token.
`skip` leaves out the OOV word alone, and `unk` scores it as `<unk>`: KenLM's two figures."""

MAX_ORDER = 5
NEVER = -99.0  # ARPA's log₁₀ of zero
BATCH = 2**16  # tokens looked up at a time: their tensors stay in the processor's cache


@dataclass(frozen=True)
class Estimator:
    """How a model is trained and applied. The defaults are those of Pakhomov et al. (2010)."""

    order: int = 2
    smoothing: Smoothing = "absolute"
    oov: OovRule = "htk"

    def __post_init__(self) -> None:
        if not 1 <= self.order <= MAX_ORDER:
            raise UserError(f"The order is {self.order}. It must be from 1 to {MAX_ORDER}.")
        _check_choice("smoothing", self.smoothing, tuple(METHODS))
        _check_choice("OOV rule", self.oov, get_args(OovRule))

    def fit(self, documents: Corpus | Sequence[str]) -> "NgramModel":
        """Train a model on tokenised documents, each with an utterance a line, on their device."""
        corpus = documents if isinstance(documents, Corpus) else Corpus.encode(documents)
        if not len(corpus.tokens):
            raise UserError("The training text has no words. Give at least one.")
        vocabulary, counted = count_ngrams(corpus, self.order)
        if self.smoothing == "absolute" and self.oov == "unk":
            counted[0].counts[UNKNOWN].clamp_(min=1)  # c(w) / N would leave it nothing
        probabilities, weights = zip(*METHODS[self.smoothing](counted), strict=True)
        keys = [level.keys for level in counted]
        del counted  # its memory is needed for the tables
        backoffs = [*(weight.log10_() for weight in weights[1:]), weights[0][:0]]
        levels = [
            Level(key, probability.log10_().clamp_(min=NEVER), backoff)
            for key, probability, backoff in zip(keys, probabilities, backoffs, strict=True)
        ]
        return NgramModel(vocabulary, levels, self.oov)


class Level(nn.Module):
    """The n-grams of one length (see `counts` for their keys). A last row stands for any other.

    The longest n-grams are the context of nothing, and their `log_backoff` may be empty.
    """

    log_probability: Tensor
    log_backoff: Tensor

    def __init__(self, keys: Tensor, log_probability: Tensor, log_backoff: Tensor) -> None:
        super().__init__()
        self.table = KeyTable(keys)
        self.register_buffer("log_probability", nn.functional.pad(log_probability, (0, 1)))
        self.register_buffer("log_backoff", nn.functional.pad(log_backoff, (0, 1)))


@dataclass(frozen=True)
class TokenScores:
    """Every token of a corpus under a model. The tensors are `[tokens]`."""

    corpus: Corpus
    log_probability: Tensor  # base 10; 0 where not `predicted`
    oov: Tensor
    predicted: Tensor  # whether it enters perplexity: `</s>` does, and `<s>` does not

    def totals(self) -> dict[str, Tensor]:
        """The columns of `table`, each `[documents]`."""
        corpus = self.corpus
        words, oov = corpus.words, corpus.counts(self.oov)
        predicted = corpus.lengths - corpus.counts(~self.predicted)
        log_probability = corpus.totals(self.log_probability)
        return {
            "words": words,
            "oov": oov,
            "oov_rate": oov.double() / words,
            "predicted": predicted,
            "log10_probability": log_probability,
            "perplexity": 10 ** (-log_probability / predicted),
        }

    def table(self) -> pd.DataFrame:
        """A row per document. Perplexity is 10^(−Σ log₁₀ P / predicted), or NaN if none was."""
        return pd.DataFrame({name: column.cpu().numpy() for name, column in self.totals().items()})


class NgramModel(nn.Module):
    """What an ARPA file holds. Make one with `Estimator.fit` or `read_arpa`."""

    def __init__(self, vocabulary: pa.Array, levels: list[Level], oov: OovRule = "htk") -> None:
        super().__init__()
        self.vocabulary, self.levels, self.oov = vocabulary, levels, oov
        self.registered = nn.ModuleList(levels)

    @property
    def order(self) -> int:
        """The words in its longest n-grams."""
        return len(self.levels)

    @property
    def device(self) -> torch.device:
        """Where its tensors are."""
        return self.levels[0].log_probability.device

    def forward(self, tokens: Tensor) -> Tensor:
        """log₁₀ P(token | the tokens before it in its utterance), for word numbers `[tokens]`."""
        scores = self.levels[0].log_probability.index_select(0, tokens)
        for n, (contexts, places) in enumerate(self._walk(tokens), 1):
            lower = self.levels[n - 1].log_backoff.index_select(0, contexts).add_(scores[n:])
            own = self.levels[n].log_probability.index_select(0, places)
            # An absent n-gram backs off, and its own row is 0. This is quicker than `where`.
            absent = places.double().sub_(self.levels[n].table.absent - 1).clamp_(min=0)
            torch.addcmul(own, lower, absent, out=scores[n:])
        return scores

    def score(self, documents: Corpus | Sequence[str], oov: OovRule | None = None) -> TokenScores:
        """Score every token of tokenised documents, by the rule `oov` or else the model's own."""
        rule = oov or self.oov
        _check_choice("OOV rule", rule, get_args(OovRule))
        unigrams = self.levels[0].log_probability
        if rule == "unk" and unigrams[UNKNOWN] <= NEVER:
            raise UserError("This model gives <unk> no probability. Use the OOV rule htk or skip.")
        corpus = documents
        if not isinstance(corpus, Corpus):
            corpus = Corpus.encode(corpus, self.device)
        numbers = self._numbers(corpus.vocabulary)
        scores = unigrams.new_empty(len(corpus.tokens))
        known = torch.empty_like(corpus.tokens, dtype=torch.bool)
        for first in range(0, len(scores), BATCH):
            history, batch = min(first, self.order - 1), slice(first, first + BATCH)
            tokens = numbers.index_select(0, corpus.tokens[first - history : first + BATCH])
            scores[batch] = self(tokens)[history:]
            known[batch] = tokens[history:]  # `UNKNOWN` is 0; a cast is quicker than a comparison

        inside = (corpus.tokens - START).bool()
        usable = torch.ones_like(known) if rule == "unk" else known.clone()
        for _ in range(self.order - 1 if rule == "htk" else 0):
            usable[1:] &= usable[:-1] | ~inside[1:]
        predicted = inside & usable
        return TokenScores(corpus, scores.masked_fill_(~predicted, 0), ~known, predicted)

    def log_probability(self, word: str, context: Sequence[str] = ()) -> float:
        """log₁₀ P(word | context). The context may start with `<s>`."""
        return float(self(self._numbers(pa.array([*context, word], pa.large_string())))[-1])

    def holds(self, corpus: Corpus) -> Tensor:
        """`[tokens]`: whether it lists every n-gram that ends there, as it does after training."""
        tokens = self._numbers(corpus.vocabulary).index_select(0, corpus.tokens)
        held, inside = tokens != UNKNOWN, tokens != START
        fits = torch.ones_like(inside)  # whether the utterance reaches back far enough
        for n, (_, places) in enumerate(self._walk(tokens), 1):
            fits = fits[:-1] & inside[n:]
            held[n:] &= (places != self.levels[n].table.absent) | ~fits
        return held

    def _walk(self, tokens: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """For n = 2, 3, …: the places of the contexts and of the n-grams `[tokens − n + 1]`."""
        places = tokens = tokens.long()
        for n, level in enumerate(self.levels[1:], 1):
            contexts = places[:-1]
            places = level.table(torch.add(tokens[n:], contexts, alpha=len(self.vocabulary)))
            yield contexts, places

    def _numbers(self, words: pa.Array) -> Tensor:
        places = pc.index_in(words, value_set=self.vocabulary).fill_null(UNKNOWN)
        return torch.tensor(places.to_numpy(), dtype=torch.long, device=self.device)


def _check_choice(what: str, typed: str, known: Sequence[str]) -> None:
    if typed not in known:
        raise UserError(f"There is no {what} called {typed}. {suggestion(typed, known)}")
