"""Norms: the reference speakers, dealt so that nobody meets a model that saw their own speech."""

from collections import UserDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import NoReturn, Self

import numpy as np
import torch
from scipy import sparse

from simlab import storage
from simlab.discourse.language import detect_language
from simlab.discourse.measures.core_lexicon import CoreLexicon
from simlab.discourse.measures.held_out import number_speakers, possible_speakers
from simlab.discourse.measures.overlap import MIN_COPY, originals_first, same_speech
from simlab.discourse.measures.registry import Scoring
from simlab.discourse.measures.scores import Scores, mean_over_models, with_measures, with_z_scores
from simlab.discourse.measures.topic import misfits
from simlab.discourse.measures.words import Words
from simlab.discourse.ngram.corpus import Corpus
from simlab.discourse.ngram.model import Estimator, NgramModel
from simlab.discourse.reading.participants import by_person
from simlab.discourse.reading.records import Reading, Transcript
from simlab.errors import UserError
from simlab.progress import Progress, silent
from simlab.seeds import derive

VERSION = 2
TRAINING = -1  # the fold of those whom every model sees
#: Each list of a saved file, and the field of `Transcript` that it holds.
_SAVED = {f"{name}s": name for name in ("id", "text", "group", "visit", "format", "timing")}
_SAVED |= {"people": "person", "covariates": "covariates"}
_CLEANING = ("clean", "language", "fillers", "pause", "postcodes")


@dataclass(frozen=True)
class Norms:
    """Healthy speakers' transcripts. Model k is trained on those outside fold k."""

    reference: Sequence[Transcript]
    speakers: Sequence[int]  # of each reference transcript; shared by all that may be one person's
    folds: Sequence[int]  # of each reference transcript
    copies: Sequence[bool]  # those that repeat another, and so count for nothing
    estimator: Estimator = field(default_factory=Estimator)
    reading: Reading = field(default_factory=Reading)  # how later transcripts must be cleaned
    synthetic: bool = False  # whether the reference is the model-written demonstration
    set_aside: Sequence[Transcript] = ()  # offered as reference, but short or of another story

    @classmethod
    def build(
        cls,
        reference: Sequence[Transcript],
        estimator: Estimator | None = None,
        *,
        seed: int = 0,
        folds: int = 10,
        train: int | None = None,
        reading: Reading | None = None,
        scoring: Scoring | None = None,
    ) -> Self:
        """Deal healthy speakers into at most `folds` folds. A lone speaker trains one model.

        With `train`, that many speakers train one model and the rest are its controls, as in
        Pakhomov et al. (2010, §2.6), whose model is the default `estimator`. `reading` is how the
        transcripts were cleaned, and `scoring` says which to set aside.
        """
        offered = originals_first([t for t in reference if t.words])
        if not offered:
            raise UserError("The reference has no words. Give transcripts of healthy speakers.")
        reading = reading or Reading()
        language = reading.language or detect_language(t.text for t in offered)
        usable = _usable(offered, scoring or Scoring(), language)
        members = list(compress(offered, usable))
        pairs = same_speech(Corpus.encode([t.text for t in members]), len(members))
        repeats = {copy for copy, _ in pairs if members[copy].words >= MIN_COPY}
        speakers = number_speakers(members, pairs)
        fold_of = _deal({s: members[s].person for s in speakers}, seed, folds, train)
        return cls(
            members,
            speakers,
            [fold_of[speaker] for speaker in speakers],
            [place in repeats for place in range(len(members))],
            estimator or Estimator(),
            replace(reading, language=language),
            set_aside=list(compress(offered, ~usable)),
        )

    @property
    def models(self) -> int:
        """The number of models."""
        return max(0, *self.folds) + 1

    def score(
        self,
        transcripts: Sequence[Transcript],
        device: torch.device | str = "cpu",
        progress: Progress = silent,
        scoring: Scoring | None = None,
    ) -> Scores:
        """Score each transcript by the models, and the core lexicon, made without its speaker.

        A speaker is recognised by `person`, and by words that repeat a reference transcript's.
        Each gets a row, with its measures and their z-scores.
        """
        scoring, language = scoring or Scoring(), self.reading.language
        everyone, rows = self._with_reference(transcripts)
        scores, possible = self._held_out(everyone, device, progress)
        words = Words.of(scores.corpus)
        members = [n for n, copy in enumerate(self.copies) if not copy]
        members = [n for n in members if words.lengths[n] >= scoring.min_words]
        misfit = np.full(len(everyone), "", dtype=object)
        if scoring.check_topic:
            offered = {_identity(t) for t in (*self.reference, *self.set_aside)}
            healthy = np.array([_identity(t) in offered for t in everyone])
            misfit = misfits(words, np.array(members, dtype=int), healthy, language)
        firsts = self._first_visits([n for n in members if not misfit[n]])
        same = possible[:, np.array(self.speakers)[firsts]]
        scores = replace(scores, core=CoreLexicon.of_speakers(words, firsts, same))
        scores = with_measures(scores, everyone, words, scoring, language)
        scores.table["flag"] = np.where(scores.table["flag"] == "", misfit, scores.table["flag"])
        controls = np.isin(np.arange(len(everyone)), firsts)
        return with_z_scores(scores, everyone, controls, scoring).take(rows)

    def perplexities(
        self, transcripts: Sequence[Transcript], device: torch.device | str = "cpu"
    ) -> np.ndarray:
        """The held-out perplexity of each of the `transcripts` alone, with models on `device`."""
        everyone, rows = self._with_reference(transcripts)
        return self._held_out(everyone, device, silent)[0].table["perplexity"].to_numpy()[rows]

    def training(self, fold: int) -> list[Transcript]:
        """The transcripts that this `fold`'s model is trained on."""
        return list(compress(self.reference, self._training(fold)))

    def pooled_model(self) -> NgramModel:
        """One model of all who train any, for other tools. It must not score those speakers."""
        used = np.any([self._training(fold) for fold in range(self.models)], axis=0)
        return self.estimator.fit([t.text for t in compress(self.reference, used)])

    def save(self, path: str | Path) -> None:
        """Write the speakers' ids, words and covariates to `path`: share it as you would those."""
        content: dict[str, object] = {
            key: [getattr(t, name) for t in self.reference] for key, name in _SAVED.items()
        }
        content |= {name: list(getattr(self, name)) for name in ("speakers", "folds", "copies")}
        for name in _CLEANING:
            value = getattr(self.reading, name)
            content[name] = list(value) if isinstance(value, tuple) else value
        content |= vars(self.estimator) | {"synthetic": self.synthetic}
        storage.save(path, "norms", VERSION, content)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Open the norms that any release saved at `path`."""
        saved = storage.load(path, "norms", VERSION, [_from_version_1])
        reference = [
            Transcript(**{f: saved[key][n] for key, f in _SAVED.items()}, removed=_Unsaved())
            for n in range(len(saved["ids"]))
        ]
        estimator = Estimator(saved["order"], saved["smoothing"], saved["oov"])
        reading = Reading(**{name: saved[name] for name in _CLEANING})
        dealt = saved["speakers"], saved["folds"], saved["copies"]
        return cls(reference, *dealt, estimator, reading, saved["synthetic"])

    def _training(self, fold: int) -> np.ndarray:
        return (np.array(self.folds) != fold) & ~np.array(self.copies)

    def _with_reference(
        self, transcripts: Sequence[Transcript]
    ) -> tuple[list[Transcript], list[int]]:
        """The reference and then the other transcripts, and the place of each given one."""
        everyone = list(self.reference)
        places = {_identity(t): place for place, t in enumerate(everyone)}
        rows = []
        for transcript in transcripts:
            rows.append(row := places.setdefault(_identity(transcript), len(everyone)))
            everyone[row : row + 1] = [transcript]
        return everyone, rows

    def _held_out(
        self, everyone: list[Transcript], device: torch.device | str, progress: Progress
    ) -> tuple[Scores, sparse.csr_array]:
        """The models' scores, and the speakers whom each transcript may be by."""
        corpus, size = Corpus.encode([t.text for t in everyone], device), len(self.reference)
        pairs = same_speech(corpus, size) if len(everyone) > size else []
        possible = possible_speakers(everyone, self.speakers, pairs)

        def models() -> Iterator[tuple[NgramModel, torch.Tensor]]:
            for fold in range(self.models):
                chosen = torch.from_numpy(np.pad(self._training(fold), (0, len(everyone) - size)))
                unseen = possible @ (np.array(self.folds) != fold).astype(np.int32) == 0
                yield self.estimator.fit(corpus.select(chosen)), torch.from_numpy(unseen)
                progress("Held-out models", fold + 1, self.models)

        return mean_over_models(everyone, corpus, models()), possible

    def _first_visits(self, members: list[int]) -> np.ndarray:
        """The place of each person's first transcript among these."""
        places = {_identity(self.reference[n]): n for n in members}
        people = by_person([self.reference[n] for n in members], self.reading.keys).values()
        return np.array([places[_identity(own[0])] for own in people], dtype=int)


class _Unsaved(UserDict):
    """What cleaning removed from saved speakers. If it seemed empty, a measure of it would be 0."""

    def _refuse(self, *_: object) -> NoReturn:
        raise UserError(
            "A measure needs what cleaning removed, which saved norms do not hold. Give the "
            "healthy speakers' transcripts as reference.path."
        )

    __getitem__ = __iter__ = __len__ = __contains__ = _refuse


def _identity(transcript: Transcript) -> tuple[str, str, str]:
    return transcript.id, transcript.person, transcript.text


def _usable(offered: list[Transcript], scoring: Scoring, language: str | None) -> np.ndarray:
    """Which transcripts train the models. Where none would, all do, and give no z-scores."""
    usable = np.array([t.words >= scoring.min_words for t in offered])
    if scoring.check_topic:
        words = Words.of(Corpus.encode([t.text for t in offered]))
        usable &= misfits(words, np.flatnonzero(usable), np.ones_like(usable), language) == ""
    return usable if usable.any() else ~usable


def _deal(names: dict[int, str], seed: int, folds: int, train: int | None) -> dict[int, int]:
    """Each speaker's fold, which depends on their name and not on their place."""
    dealt = sorted(names, key=lambda speaker: derive(seed, "fold", names[speaker]))
    if folds < 2:
        raise UserError(f"folds is {folds}. Holding speakers out takes at least 2.")
    if train is not None and not 1 <= train <= len(dealt):
        raise UserError(f"reference.train is {train}, and the reference has {len(dealt)} speakers.")
    if train is None and len(dealt) > 1:
        return {speaker: place % folds for place, speaker in enumerate(dealt)}
    return {s: TRAINING if place < (train or 1) else 0 for place, s in enumerate(dealt)}


def _from_version_1(saved: storage.Content) -> storage.Content:
    """Version 1 has no covariates, times or postcodes, and does not number its speakers."""
    members = list(map(Transcript, saved["ids"], saved["texts"], saved["groups"], saved["people"]))
    pairs = same_speech(Corpus.encode(saved["texts"]), len(members))
    return saved | {
        "formats": saved.get("formats") or ["" for _ in members],
        "covariates": [{} for _ in members],
        "timings": [{} for _ in members],
        "speakers": number_speakers(members, pairs),
        "postcodes": [],
    }
