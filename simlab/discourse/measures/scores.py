"""Each transcript's measures, and each word's surprisal."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from simlab.discourse.measures.core_lexicon import CoreLexicon
from simlab.discourse.measures.covariates import LENGTH
from simlab.discourse.measures.registry import Batch, Scoring
from simlab.discourse.measures.words import Words
from simlab.discourse.measures.z_scores import standardise
from simlab.discourse.ngram.corpus import END, START, Corpus
from simlab.discourse.ngram.model import NgramModel
from simlab.discourse.reading.records import Transcript

SHORT = "short"
MIN_MEMORISED = 50  # words; a shorter text may be in a large model by chance


class ScoredWord(NamedTuple):
    """One word of a transcript, under the models that scored it."""

    text: str
    surprisal: float  # in bits; NaN where it does not enter perplexity
    oov: bool  # unknown to every model that scored it


@dataclass(frozen=True)
class Scores:
    """`table` has a row per transcript: `reason` says why it has no perplexity, and `flag` why it
    should stay out of means and tests.

    Where several models score a transcript, `oov`, `oov_rate` and `perplexity` are their means.
    """

    table: pd.DataFrame
    corpus: Corpus
    surprisal: Tensor  # [tokens]
    oov: Tensor  # [tokens]
    spans: np.ndarray  # [transcripts, 2], where each one's tokens start and stop
    core: CoreLexicon | None = None

    def take(self, rows: Sequence[int]) -> Self:
        """The scores of the transcripts in these `rows` of the table."""
        table = self.table.iloc[list(rows)].reset_index(drop=True)
        core = self.core and self.core.take(rows)
        return replace(self, table=table, spans=self.spans[list(rows)], core=core)

    def utterances(self, row: int) -> list[list[ScoredWord]]:
        """The words of the transcript in this `row` of the table, an utterance a list."""
        span = slice(*self.spans[row])
        tokens = self.corpus.tokens[span].cpu().numpy()
        texts = self.corpus.vocabulary.take(tokens).to_pylist()
        words = list(map(ScoredWord, texts, self.surprisal[span].tolist(), self.oov[span].tolist()))
        bounds = zip(np.flatnonzero(tokens == START), np.flatnonzero(tokens == END), strict=True)
        return [words[start + 1 : end] for start, end in bounds]

    def oov_words(self, row: int) -> Counter[str]:
        """The OOV words of the transcript in this `row` of the table, with their counts."""
        span = slice(*self.spans[row])
        tokens = self.corpus.tokens.cpu().numpy()[span][self.oov.cpu().numpy()[span]]
        return Counter(self.corpus.vocabulary[token].as_py() for token in tokens.tolist())

    def missing_words(self, row: int) -> list[str]:
        """The core words that the transcript in this `row` lacks, the most widely used first."""
        if self.core is None:
            return []
        return self.core.items[self.core.expected[row] & ~self.core.said[row]].tolist()


def score_with_model(
    model: NgramModel | None,
    transcripts: Sequence[Transcript],
    scoring: Scoring | None = None,
    language: str | None = None,
) -> Scores:
    """Score without norms, and so without z-scores.

    The `model` is of unknown speakers: a transcript that it holds word for word gets no perplexity.
    With None, only the measures that need no reference are given.
    """
    corpus = Corpus.encode([t.text for t in transcripts], model.device if model else "cpu")
    words, scoring = Words.of(corpus), scoring or Scoring()
    if model is None:
        scores = mean_over_models(transcripts, corpus, [], "there is no reference")
    else:
        novel = corpus.counts(~model.holds(corpus)).cpu().numpy() > 0
        unseen = novel | (words.lengths < MIN_MEMORISED) | (model.order == 1)
        scores = mean_over_models(transcripts, corpus, [(model, torch.from_numpy(unseen))])
    scores = with_measures(scores, transcripts, words, scoring, language)
    return with_z_scores(scores, transcripts, np.zeros(len(transcripts), dtype=bool), scoring)


def mean_over_models(
    transcripts: Sequence[Transcript],
    corpus: Corpus,
    models: Iterable[tuple[NgramModel, Tensor]],
    unscored: str = "every model was trained on this speaker",
) -> Scores:
    """Perplexity and OOV rate, averaged over models, each with a mask of what it may score."""
    device = corpus.tokens.device
    sums = torch.zeros(len(transcripts), 4, dtype=torch.double, device=device)
    log_probability = torch.zeros(len(corpus.tokens), device=device)
    predictions = torch.zeros_like(log_probability, dtype=torch.int16)
    oov = torch.ones_like(log_probability, dtype=torch.bool)
    for model, chosen in models:
        if not chosen.any():
            continue
        scored = model.score(corpus.select(chosen))
        totals = scored.totals()
        known = totals["oov"] < totals["words"]
        perplexity = torch.where(known, totals["perplexity"], torch.nan)
        columns = (torch.ones_like(known), totals["oov"], ~perplexity.isnan(), perplexity)
        sums[chosen.to(device)] += torch.stack(columns, dim=1).nan_to_num()
        tokens = corpus.spread(chosen).nonzero()[:, 0]
        log_probability.index_add_(0, tokens, scored.log_probability.float())
        predictions.index_add_(0, tokens, scored.predicted.short())
        oov[tokens] &= scored.oov
        del model, scored, tokens  # before the next is trained

    stops = corpus.lengths.cumsum(0)
    return Scores(
        _table(transcripts, corpus.words.cpu(), sums.cpu(), unscored),
        corpus,
        log_probability.div_(predictions).mul_(-math.log2(10)),
        oov & corpus.spread(sums[:, 0] > 0),
        torch.stack([stops - corpus.lengths, stops], dim=1).cpu().numpy(),
    )


def with_measures(
    scores: Scores,
    transcripts: Sequence[Transcript],
    words: Words,
    scoring: Scoring,
    language: str | None,
) -> Scores:
    """Add the measures that need no model, and flag short transcripts."""
    core = scores.core
    if scoring.core_list:
        credited = words
        if scoring.core_targets:
            credited = Words.of(Corpus.encode([t.intended or t.text for t in transcripts]))
        core = CoreLexicon.of_list(credited, scoring.core_list, language)
    batch = Batch(transcripts, words, scoring, language, core)
    found = {n: m.values(batch) for n, m in scoring.measures.items() if n not in scores.table}
    table = scores.table.assign(**{n: values for n, values in found.items() if values is not None})
    table["flag"] = np.where((words.lengths > 0) & (words.lengths < scoring.min_words), SHORT, "")
    return replace(scores, table=table, core=core)


def with_z_scores(
    scores: Scores, transcripts: Sequence[Transcript], controls: np.ndarray, scoring: Scoring
) -> Scores:
    """Add z-scores among the `controls` `[transcripts]`. A text of another story has none."""
    table = scores.table
    given = {
        name: pd.Series([t.covariates.get(name, np.nan) for t in transcripts])
        for name in scoring.covariates
        if name != LENGTH
    }
    ranked = table["flag"].isin(["", SHORT]).to_numpy()
    z_scores = standardise(table.assign(**given), controls, ranked, scoring)
    notes = ["flag", "reason", "models"]
    table = pd.concat([table.drop(columns=notes), z_scores, table[notes]], axis=1)
    return replace(scores, table=table)


def _table(
    transcripts: Sequence[Transcript], words: Tensor, sums: Tensor, unscored: str
) -> pd.DataFrame:
    def reason(transcript: Transcript, words: int, oov: float, perplexity: float) -> str:
        if not words:
            return transcript.problem or "it is empty"
        if math.isnan(oov):
            return unscored
        if oov == words:
            return "every word is out of vocabulary"
        return "every n-gram holds an OOV word" if math.isnan(perplexity) else ""

    models, oov_total, defined, perplexity_total = sums.T
    oov = torch.where(words > 0, oov_total / models, torch.nan)
    perplexity = perplexity_total / defined
    about = ("id", "person", "visit", "group")
    table = pd.DataFrame({name: [getattr(t, name) for t in transcripts] for name in about})
    numbers = {"words": words, "oov": oov, "oov_rate": oov / words, "perplexity": perplexity}
    table = table.assign(**{n: x.numpy() for n, x in (numbers | {"models": models.long()}).items()})
    reasons = map(reason, transcripts, words.tolist(), oov.tolist(), perplexity.tolist())
    return table.assign(reason=list(reasons))
