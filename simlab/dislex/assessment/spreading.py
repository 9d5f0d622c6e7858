"""A read-out in steps: a meaning settles, its word is retrieved and chosen, and sounds may slip."""

from dataclasses import dataclass, replace
from functools import lru_cache
from math import isfinite
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from simlab.dislex.assessment import activation
from simlab.dislex.assessment.activation import WordDamage, language_of
from simlab.dislex.assessment.contract import ReadOut, Responses, outcomes_of
from simlab.dislex.assessment.forms import forms_of, read_real_words
from simlab.dislex.assessment.outcomes import (
    CORRECT,
    NO_RESPONSE,
    OUTCOMES,
    SILENCE,
    TRANSLATION,
    WRONG_LANGUAGE,
    related_in_meaning,
    same_answer,
)
from simlab.dislex.assessment.speech import Speech
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.model import require
from simlab.dislex.network.speaker import L1, SEMANTIC, Route, Speaker
from simlab.errors import UserError

HEALTHY_GAIN = 40.0
PHONETIC_NOISE = 0.2  # the standard deviation of a complete phonological lesion
HEALTHY_HAZARD, LESION_HAZARD = 0.00002, 0.4  # of a slip: without a lesion, and added by a full one
ECHO = 0.5  # in repetition, the word just heard leaves this share of the hazard
TYPICAL = 2.7  # the `difficulty` of a word of four phonemes that a monolingual knows well
UNKNOWN = -30.0  # added to the log odds of a word that has no drive
LESIONS = ("semantic", "lexical", "phonological", "retrieval")


@dataclass(frozen=True)
class Impairment:
    """A lesion of one language. The four kinds of damage run from 0 (none) to 1 (complete).

    Attributes:
        lexical: Weakens the connections between words and meanings, which blurs the choice.
        phonological: Adds noise to the phonetic map, which makes sounds slip.
        caution: No damage, but a habit: it is added to the log odds of making no attempt.
        switching: Also a habit. With no word in this language, the odds of giving it in the
            other, for a translation of full strength.
        semantic: Adds noise to the semantic map, so that a meaning may settle on a neighbour.
        retrieval: Weakens the connections from meanings to words alone, which gives omissions.
    """

    lexical: float = 0.0
    phonological: float = 0.0
    caution: float = 0.0
    switching: float = 0.25
    semantic: float = 0.0
    retrieval: float = 0.0

    def __post_init__(self) -> None:
        for name in LESIONS:
            require(0 <= getattr(self, name) <= 1, name, getattr(self, name), "0 to 1")
        require(isfinite(self.caution), "caution", self.caution, "a finite number")
        require(0 <= self.switching < np.inf, "switching", self.switching, "at least 0")


@dataclass(frozen=True)
class Selection:
    """All of one speaker on which one route's responses depend. It holds none of their weights."""

    drive: Tensor  # [targets, words]
    difficulty: Tensor  # [words]: the root of its number of phonemes, over its strength squared
    neighbours: tuple[Tensor, Tensor]  # as `activation.neighbours` gives them
    same: Tensor  # [words, words]: which responses are right for each target
    phonemes: Tensor  # [words]; 0 where nothing is spoken
    damage: WordDamage
    threshold: float
    caution: float

    def under(self, lesion: Impairment) -> "Selection":
        """The task of the speaker after `impair`, worked out without touching the network."""
        before, spoken = self.damage, bool(self.phonemes.any())
        after = WordDamage(
            before.gain * HEALTHY_GAIN**-lesion.lexical,
            before.retrieval * (1 - lesion.retrieval * spoken),
            before.semantic_noise + lesion.semantic**2,
            before.phonetic_noise + (PHONETIC_NOISE * lesion.phonological) ** 2,
        )
        return replace(self, damage=after, caution=lesion.caution * spoken)

    def select(self, gain: Tensor, meanings: Tensor | slice = slice(None)) -> Tensor:
        """Each word's chance of being chosen, `[..., meanings, words]`; the rest is failure.

        `gain[..., meanings or 1, 1]` is a share of the healthy one, and `meanings` are the words
        on whose units the meaning has settled.
        """
        drive = self.drive[meanings]
        odds = HEALTHY_GAIN * gain * (drive - self.threshold) + UNKNOWN * (drive == 0)
        failure = odds.new_full((*odds.shape[:-1], 1), self.caution)
        # The floor keeps the rarest choices clear of denormal numbers, which are slow.
        return torch.cat([odds, failure], -1).log_softmax(-1)[..., :-1].clamp(min=-40).exp()

    def choices(self) -> Tensor:
        """Each word's chance of being chosen for each target, `[targets, words]`."""
        chosen, (others, chances) = self.select(self.damage.gain[:, None]), self.neighbours
        if (astray := self.damage.semantic_noise.clamp(max=1)[:, None]).any():
            elsewhere = torch.nn.functional.embedding_bag(
                others, chosen, per_sample_weights=chances, mode="sum"
            )
            chosen = chosen.lerp(elsewhere, astray)
        return chosen * self.retrieved(self.damage.retrieval)[:, None]

    def retrieved(self, connections: Tensor) -> Tensor:
        """The chance that each word comes, given `connections[..., words]` as in `WordDamage`."""
        return connections ** (self.difficulty / TYPICAL)

    def slips(self, noise: Tensor) -> Tensor:
        """Each phoneme's chance of a slip, given `noise[..., words]` as in `WordDamage`."""
        hazard = HEALTHY_HAZARD + LESION_HAZARD * noise / PHONETIC_NOISE**2
        return -torch.expm1(-hazard * self.difficulty)

    def accuracy(self) -> Tensor:
        """Each word's chance of being chosen and said whole, `[words]`.

        It leaves out a wrong word that slips into the right one, which is under 1 trial in 1,000.
        """
        intact = (1 - self.slips(self.damage.phonetic_noise)) ** self.phonemes
        return (self.choices() * self.same) @ intact

    def repetition(self, noise: Tensor) -> Tensor:
        """Each word's chance of being repeated whole, which needs no meaning and no retrieval."""
        return (1 - self.slips(ECHO * noise)) ** self.phonemes


@dataclass(frozen=True, kw_only=True)
class Spreading(ReadOut):
    """Naming that varies from trial to trial, and errs as people with aphasia do.

    Attributes:
        spread: A semantic unit at the distance r from the target's has this / √(1 + r) of its
            activation.
        feedback: How far shared sounds close the gap between another word and the target.
        lexical_bias: How many times likelier than chance a slip is to make a real word.
        threshold: The drive that a word must pass to be attempted.
        real_words: A table of real words; see `read_real_words`.
        caution: With `switching`, as in `Impairment`: for all languages, or for each.
        tolerated: For each map, a variance of noise that sends no word or sound astray. Only
            speakers saved by release 0.2.0 have any, as their maps' noise had no such effect.
    """

    spread: float = 0.4
    feedback: float = 0.9
    lexical_bias: float = 2.0
    threshold: float = 0.35
    real_words: Path | str | None = None
    caution: float | tuple[float, ...] = Impairment.caution
    switching: float | tuple[float, ...] = Impairment.switching
    tolerated: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        for name in ("spread", "feedback", "threshold"):
            value = getattr(self, name)
            require(0 <= value <= 1, f"The read-out's {name}", value, "0 to 1")
        bias = self.lexical_bias
        require(1 <= bias <= 100, "The read-out's lexical_bias", bias, "1 to 100")
        Impairment(caution=_own(self.caution, L1), switching=_own(self.switching, L1))

    def task(self, speaker: Speaker, route: Route) -> Selection:
        """Read from the speaker's network all that their responses on a route depend on."""
        lexicon, layer, maps = speaker.lexicon, language_of(speaker, route), speaker.layout.maps
        if SEMANTIC not in maps:
            raise UserError("The spreading read-out needs architecture.maps.semantic. Add it.")
        drive, strengths, damage = activation.drive(speaker, route, self.spread, self.feedback)
        phonemes, spoken = lengths(lexicon, layer), maps[route[1]].represents == "sounds"
        if self.tolerated:
            semantic = (damage.semantic_noise - self.tolerated[0]).clamp(min=0)
            phonetic = (damage.phonetic_noise - self.tolerated[route[1]]).clamp(min=0)
            damage = replace(damage, semantic_noise=semantic, phonetic_noise=phonetic)
        if speaker.task_on(route).name == "repetition":
            damage = replace(damage, phonetic_noise=ECHO * damage.phonetic_noise)
        return Selection(
            drive,
            phonemes.sqrt() / strengths.square().clamp(min=0.01),
            activation.neighbours(speaker),
            outcomes_of(speaker, route)[:, : len(lexicon)] == CORRECT,
            phonemes * spoken,
            damage,
            self.threshold,
            _own(self.caution, layer) * spoken,
        )

    def speech(self, lexicon: Lexicon, layer: int) -> Speech:
        """The last step, in the language whose map is `layer`."""
        return _speech(lexicon, layer, self.real_words, self.lexical_bias)

    def choose(
        self, speaker: Speaker, route: Route, words: Tensor, stream: np.random.Generator
    ) -> Tensor:
        return self._draw(speaker, route, self.task(speaker, route), words, stream)

    def respond(
        self, speaker: Speaker, route: Route, words: Tensor, stream: np.random.Generator
    ) -> Responses:
        task, lexicon = self.task(speaker, route), speaker.lexicon
        chosen = self._draw(speaker, route, task, words, stream)
        if not task.phonemes.any():
            return Responses(chosen, outcomes_of(speaker, route)[words, chosen].long(), {})
        speech = self.speech(lexicon, language_of(speaker, route))
        chances = task.slips(task.damage.phonetic_noise)
        draws = torch.from_numpy(stream.random(len(words)))
        slipping = (chosen >= 0) & (draws >= ((1 - chances) ** task.phonemes)[chosen.clamp(min=0)])
        real, slips = chosen.clone(), {}
        for trial in slipping.nonzero()[:, 0].tolist():
            word = int(chosen[trial])
            form, real[trial] = speech.slip(word, float(chances[word]), stream)
            slips[trial] = str(form)
        outcomes = speech.code(words, real)
        outcomes[chosen == SILENCE], outcomes[chosen == TRANSLATION] = NO_RESPONSE, WRONG_LANGUAGE
        return Responses(chosen, outcomes, slips)

    def expected(self, speaker: Speaker, route: Route) -> Tensor:
        task, lexicon = self.task(speaker, route), speaker.lexicon
        chosen = task.choices()
        if not task.phonemes.any():
            codes = outcomes_of(speaker, route)[:, : len(lexicon)].long()
            shares = torch.zeros(len(lexicon), len(OUTCOMES)).scatter_add_(1, codes, chosen)
        else:
            slips = task.slips(task.damage.phonetic_noise)
            shares = self.speech(lexicon, language_of(speaker, route)).by_target(chosen, slips)
        shares[:, [NO_RESPONSE, WRONG_LANGUAGE]] = self._failures(speaker, route, chosen)
        return shares

    def accuracy(self, speaker: Speaker, route: Route) -> Tensor:
        return self.task(speaker, route).accuracy()

    def evidence(
        self, speaker: Speaker, layer: int, words: Tensor, stream: np.random.Generator
    ) -> Tensor:
        task = self.task(speaker, comprehension_route(speaker, layer))
        # A meaning that goes astray fits one related picture as well as the next.
        settled = torch.from_numpy(stream.random(len(words))) >= task.damage.semantic_noise[words]
        drive = HEALTHY_GAIN * (settled * task.damage.gain[words])[:, None] * task.drive[words]
        # With Gumbel noise, the greatest among any options is a draw from their softmax.
        return drive + torch.from_numpy(stream.gumbel(size=drive.shape))

    def _draw(
        self,
        speaker: Speaker,
        route: Route,
        task: Selection,
        words: Tensor,
        stream: np.random.Generator,
    ) -> Tensor:
        chosen = task.choices()
        chances = torch.cat([chosen, self._failures(speaker, route, chosen)], 1)
        totals = chances.double().cumsum(1)[words]
        draws = torch.from_numpy(stream.random((len(words), 1))) * totals[:, -1:]
        options = torch.tensor([*range(len(chosen)), SILENCE, TRANSLATION])
        return options[torch.searchsorted(totals, draws)[:, 0]]

    def _failures(self, speaker: Speaker, route: Route, chosen: Tensor) -> Tensor:
        """The chance of silence, and of a word of the other language, `[targets, 2]`."""
        switching = _own(self.switching, language_of(speaker, route))
        switches = switch_chance(translation_strength(speaker, route), switching)
        failures = (1 - chosen.sum(1, keepdim=True)).clamp(min=0)
        return failures * torch.stack([1 - switches, switches], 1)


def comprehension_route(speaker: Speaker, layer: int) -> Route:
    """From the words heard to their meanings, in the language whose map is `layer`."""
    return speaker.layout.route_of("comprehension", speaker.lexicon.languages[layer - L1])


def translation_strength(speaker: Speaker, route: Route) -> Tensor:
    """Each word's strength in the other language, for a bilingual's naming; otherwise zeros."""
    own, tasks = speaker.task_on(route), speaker.layout.tasks
    other = next((t for t in tasks if t.name == own.name and t.language != own.language), None)
    if own.name != "naming" or other is None:
        return torch.zeros(len(speaker.lexicon))
    return activation.strength(speaker, (other.paths[0][-2], other.route[1]))


def switch_chance(translations: Tensor, switching: float | Tensor) -> Tensor:
    """The chance that a word which is not found is given in the other language."""
    odds = switching * translations
    return odds / (1 + odds)


@lru_cache(maxsize=8)
def lengths(lexicon: Lexicon, layer: int) -> Tensor:
    """Each word's number of phonemes in the language whose map is `layer`, `[words]`."""
    return torch.tensor([len(form.phonemes) for form in forms_of(lexicon, layer - L1)])


def _own(setting: float | tuple[float, ...], layer: int) -> float:
    return setting[layer - L1] if isinstance(setting, tuple) else setting


@lru_cache(maxsize=5)
def _speech(lexicon: Lexicon, layer: int, table: Path | str | None, bias: float) -> Speech:
    real = read_real_words(lexicon.languages[layer - L1], table)
    likeness = same_answer(lexicon, layer), related_in_meaning(lexicon)
    return Speech(forms_of(lexicon, layer - L1), real, *likeness, bias)
