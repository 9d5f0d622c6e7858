"""Saying a chosen word: each phoneme may slip, and the result is coded as a clinician would."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from simlab.dislex.assessment.forms import NUCLEUS, Form, features, related_in_sound
from simlab.dislex.assessment.outcomes import CORRECT, NONWORD, OUTCOMES, UNRELATED, error_kinds

MAX_SLIPS = 5  # a word with more changed phonemes than this is all but never another word


class Speech:
    """The sounds of one language: its phonemes, their confusions, and its real words.

    A phoneme that slips becomes another consonant or vowel, the likelier the nearer its features
    and the commoner it is in that part of a syllable. Among the slips of a word, those that make a
    real word are `lexical_bias` times as likely as chance would have them.

    `forms` are the lexicon's words, and `others` the real words beyond it. `same` and `related`
    say which words are one spoken word and which are related in meaning, `[targets, words]`.
    """

    def __init__(
        self,
        forms: Sequence[Form],
        others: Sequence[Form],
        same: Tensor,
        related: Tensor,
        lexical_bias: float,
    ) -> None:
        self.forms, self.real, self.lexical_bias = forms, [*forms, *others], lexical_bias
        self.same, self.related = same, related
        self.lengths = torch.tensor([len(form.phonemes) for form in forms])
        # Of words that sound alike the first stands for all, so the lexicon's take precedence.
        self.places = {form.phonemes: n for n, form in reversed(list(enumerate(self.real)))}
        self.inventory = sorted({phoneme for form in self.real for phoneme in form.phonemes})
        self.numbers = {phoneme: number for number, phoneme in enumerate(self.inventory)}

    def slip(self, word: int, chance: float, stream: np.random.Generator) -> tuple[Form, int]:
        """Say a word with at least one slip, given each phoneme's `chance` of one.

        What is said comes with its place in `real`, which is -1 for a nonword.
        """
        form, length = self.forms[word], int(self.lengths[word])
        firsts = np.cumsum((1 - chance) ** np.arange(length))
        while True:
            first = int(np.searchsorted(firsts, stream.random() * firsts[-1]))
            later = first + 1 + np.flatnonzero(stream.random(length - first - 1) < chance)
            phonemes = list(form.phonemes)
            for place in (first, *later):
                _, part = form.slots[place]
                totals = self.confusions[part, self.numbers[phonemes[place]]].cumsum()
                drawn = np.searchsorted(totals, stream.random() * totals[-1], side="right")
                phonemes[place] = self.inventory[drawn] if totals[-1] else ""
            real = self.places.get(tuple(phonemes), -1)
            if real >= 0 or stream.random() * self.lexical_bias < 1:
                return replace(form, phonemes=tuple(phonemes)), real

    def code(self, targets: Tensor, real: Tensor) -> Tensor:
        """The outcome of saying `real[trials]`, places in `self.real`, for `targets[trials]`."""
        codes = self.word_codes[targets, real.clamp(max=len(self.forms) - 1)].long()
        if (beyond := real >= len(self.forms)).any():
            columns = torch.arange(int(beyond.sum()))
            codes[beyond] = self._codes(real[beyond].tolist())[targets[beyond], columns].long()
        return codes.masked_fill_(real < 0, NONWORD)

    def by_target(self, chosen: Tensor, chances: Tensor) -> Tensor:
        """The chance of each outcome, `[targets, outcomes]`.

        `chosen[targets, words]` is each word's chance of being chosen, and `chances[words]` that
        of a slip in each of its phonemes.
        """
        said = self.said(*self.weights(chances[None]), slice(None))[:, :, 0]
        outcomes = torch.zeros(len(chosen), len(OUTCOMES))
        outcomes[:, [*range(UNRELATED + 1), NONWORD]] = torch.einsum("tv,tvc->tc", chosen, said)
        return outcomes

    def said(self, weights: Tensor, nonwords: Tensor, targets: slice) -> Tensor:
        """How each word, once chosen, is coded for some targets: `[targets, words, slips, kinds]`.

        The kinds are those up to unrelated, and then nonwords. `weights` and `nonwords` are what
        `Speech.weights` gives for chances `[slips, words]`.
        """
        words = torch.einsum("pvk,vtkc->tvpc", weights, self._reach[:, targets])
        return torch.cat([words, nonwords.T[..., None].expand(len(words), -1, -1, 1)], 3)

    def weights(self, chances: Tensor) -> tuple[Tensor, Tensor]:
        """From the phonemes' `chances[..., words]` of a slip, the chances of what is said.

        They are the weight of each way to a real word by k slips, `[..., words, k]`, and the
        chance of a nonword, `[..., words]`.
        """
        slips, chances = torch.arange(MAX_SLIPS + 1), chances.double()
        spared = (self.lengths[:, None] - slips).clamp(min=0)
        weights = chances[..., None] ** slips * (1 - chances[..., None]) ** spared
        slipped = 1 - weights[..., 0]
        real = (weights[..., 1:] * self._reach[:, 0, 1:].sum(-1)).sum(-1)
        nonwords = (slipped - real).clamp(min=0)
        scale = slipped / (self.lexical_bias * real + nonwords).clamp(min=1e-30)
        weights[..., 1:] *= self.lexical_bias * scale[..., None]
        return weights.float(), (nonwords * scale).float()

    @cached_property
    def word_codes(self) -> Tensor:
        """The outcome of each of the lexicon's words said whole, `[targets, words]`."""
        codes = error_kinds(self.related, related_in_sound(self.forms, self.forms))
        return codes.masked_fill_(self.same, CORRECT)

    @cached_property
    def confusions(self) -> np.ndarray:
        """What each phoneme slips to, `[parts of a syllable, phonemes, phonemes]`."""
        counts = np.zeros((3, len(self.inventory)))
        for form in self.real:
            for phoneme, (_, part) in zip(form.phonemes, form.slots, strict=True):
                counts[part, self.numbers[phoneme]] += 1
        points = np.array([features(phoneme) for phoneme in self.inventory])
        distances = np.square(points[:, None] - points).sum(2)
        vowels = counts[NUCLEUS] > 0
        typical = distances[vowels[:, None] == vowels].mean() or 1.0
        weights = counts[:, None] * np.exp(-distances / typical) * (1 - np.eye(len(points)))
        return weights / weights.sum(2, keepdims=True).clip(min=1e-30)

    def _codes(self, real: Sequence[int]) -> Tensor:
        """The outcome of these real words, `[targets, real]`; beyond the lexicon, by sound."""
        sounds = related_in_sound([self.real[place] for place in real], self.forms).T
        places, last = torch.tensor(real, dtype=torch.long), len(self.forms) - 1
        beyond = error_kinds(torch.zeros_like(sounds), sounds)
        return torch.where(places > last, beyond, self.word_codes[:, places.clamp(max=last)])

    @cached_property
    def _reach(self) -> Tensor:
        """How often each word, with k given phonemes changed, is a real word of each kind.

        It is summed over the sets of k phonemes: `[words, targets, k, outcomes up to unrelated]`.
        """
        words, real, slips, chances = map(torch.from_numpy, self._neighbours())
        reached, columns = real.unique(return_inverse=True)
        size, levels = len(self.forms), MAX_SLIPS + 1
        places = torch.stack([words * levels + slips, columns])
        shape = (size * levels, len(reached))
        steps = torch.sparse_coo_tensor(places, chances.float(), shape, check_invariants=True)
        codes = self._codes(reached.tolist()).T.contiguous()
        kinds = range(UNRELATED + 1)
        reach = torch.stack([steps @ (codes == kind).float() for kind in kinds], -1)
        reach = reach.unflatten(0, (size, levels)).transpose(1, 2).contiguous()
        reach[:, :, 0] = torch.stack([self.word_codes.T.eq(kind) for kind in kinds], -1)
        return reach

    def _neighbours(self) -> tuple[np.ndarray, ...]:
        """Each word and real word that it can slip to, with the slips needed and their chance."""
        found = []
        for length in self.lengths.unique().tolist():
            real = np.array([n for sounds, n in self.places.items() if len(sounds) == length])
            theirs = np.array([[self.numbers[p] for p in self.real[n].phonemes] for n in real])
            for word in np.flatnonzero(self.lengths == length).tolist():
                own = [self.numbers[phoneme] for phoneme in self.forms[word].phonemes]
                parts = [part for _, part in self.forms[word].slots]
                changed = theirs != own
                chances = np.where(changed, self.confusions[parts, own, theirs], 1).prod(1)
                slips = changed.sum(1)
                near = (chances > 0) & (slips > 0) & (slips <= MAX_SLIPS)
                found.append((np.full(near.sum(), word), real[near], slips[near], chances[near]))
        return tuple(map(np.concatenate, zip(*found, strict=True)))
