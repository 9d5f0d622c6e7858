"""The test battery: naming and word comprehension in each language, in sets of words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from simlab.dislex.assessment.contract import Responses as Answers
from simlab.dislex.assessment.outcomes import (
    CORRECT,
    NO_RESPONSE,
    SILENCE,
    membership,
    outcome_table,
)
from simlab.dislex.assessment.readouts import THRESHOLD, Peak, read_out, readout_of
from simlab.dislex.assessment.tasks import attempt, describe
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.speaker import SEMANTIC, Route, Speaker, routes_of
from simlab.errors import UserError, suggestion
from simlab.rasch.data.responses import Responses
from simlab.seeds import numpy_stream
from simlab.studies.virtual_cohort.keys import BatteryConfig
from simlab.tables import fold


@dataclass(frozen=True)
class TrialNoise:
    """How a person's answers vary from trial to trial."""

    noise: float  # the SD of what is added to each unit of the target map, for the paper's read-out
    lapse: float  # the chance of no response

    def respond(
        self, speaker: Speaker, route: Route, words: Tensor, stream: np.random.Generator
    ) -> Answers:
        """The answer on each trial. Any read-out but the paper's varies by itself."""
        noises, lapses = stream.spawn(2)
        respond = self._through_noise if isinstance(readout_of(speaker), Peak) else attempt
        answers = respond(speaker, route, words, noises)
        lapsed = torch.from_numpy(lapses.random(len(words)) < self.lapse)
        return Answers(
            answers.words.masked_fill(lapsed, SILENCE),
            answers.outcomes.masked_fill(lapsed, NO_RESPONSE),
            {trial: slip for trial, slip in answers.slips.items() if not lapsed[trial]},
        )

    def _through_noise(
        self, speaker: Speaker, route: Route, words: Tensor, stream: np.random.Generator
    ) -> Answers:
        arriving = speaker(*route)[words.to(speaker.device)]
        # Noise confuses a response, but makes none where nothing arrives.
        reached = (arriving.amax(1, keepdim=True) >= THRESHOLD) & speaker.maps[route[1]].alive
        noise = torch.from_numpy(stream.standard_normal(arriving.shape, dtype=np.float32))
        arriving += self.noise * noise.to(speaker.device) * reached
        given = read_out(speaker, route[1], arriving).cpu()
        return Answers(given, outcome_table(speaker.lexicon, route)[words, given].long(), {})


@dataclass(frozen=True, eq=False)
class Battery:
    """An item is one set of words in one task and language, and each word is one trial."""

    lexicon: Lexicon
    sets: dict[str, np.ndarray]  # the words of each, in the order that they are given
    variation: TrialNoise

    @classmethod
    def draw(cls, lexicon: Lexicon, config: BatteryConfig, seed: int) -> Self:
        """Sets are semantic categories, or random words if the lexicon has none."""
        names, held = membership(lexicon)
        known = {name: np.flatnonzero(row) for name, row in zip(names, held.numpy(), strict=True)}
        if not known:
            shuffled = numpy_stream(seed, "sets").permutation(len(lexicon))
            parts = np.array_split(shuffled, min(config.sets, len(lexicon)))
            known = {f"set {number}": part for number, part in enumerate(parts, 1)}
        spelt = {fold(name): name for name in known}
        for name in config.categories:
            if fold(name) not in spelt:
                advice = suggestion(name, known)
                raise UserError(f"battery.categories: the lexicon has no {name}. {advice}")
        chosen = [spelt[fold(name)] for name in config.categories]
        if not chosen:
            drawn = numpy_stream(seed, "categories").permutation(list(known)).tolist()
            chosen = sorted(drawn, key=lambda name: -min(len(known[name]), config.words))
            chosen = sorted(chosen[: config.sets])
        sets = {name: numpy_stream(seed, "words", name).permutation(known[name]) for name in chosen}
        return cls(lexicon, sets, TrialNoise(config.noise, config.lapse))

    @property
    def routes(self) -> list[Route]:
        """Naming, and then comprehension, in each language."""
        return [route for route in routes_of(self.lexicon) if SEMANTIC in route]

    @property
    def items(self) -> pd.DataFrame:
        """The language is the Rasch models' sentence group, so they ask if it needs an ability."""
        table = describe(self.lexicon, self.routes)
        table = table.merge(pd.DataFrame({"set": list(self.sets)}), how="cross")
        item = table["set"] + " (" + table["language"] + ")"
        return pd.DataFrame({"task": table["task"], "item": item, "sentence_group": table.language})

    def words(self, trials: int) -> Tensor:
        """`[sets, trials]`. A set that runs out starts again."""
        return torch.from_numpy(np.stack([np.resize(own, trials) for own in self.sets.values()]))

    def give(self, speaker: Speaker, trials: int, stream: np.random.Generator) -> Tensor:
        """Whether each answer is right, `[items, trials]`."""
        words = self.words(trials).T  # so that a longer test begins with the shorter one
        answers = (self.variation.respond(speaker, r, words.flatten(), stream) for r in self.routes)
        return torch.cat([(each.outcomes == CORRECT).view(words.shape).T for each in answers])

    def table(self, trials: int) -> pd.DataFrame:
        names = (self.lexicon.concepts, *self.lexicon.words)
        rows = [
            (name, *(column[word] for column in names))
            for name, words in zip(self.sets, self.words(trials).tolist(), strict=True)
            for word in words
        ]
        return pd.DataFrame(rows, columns=["set", "concept", *self.lexicon.languages])


def spread(items: pd.DataFrame, length: int) -> Tensor:
    """The trials of each item in a test of that many. Tasks and sentence groups take turns."""
    turn = items.groupby(["task", "sentence_group"]).cumcount().tolist()
    place = torch.tensor(turn).argsort(stable=True).argsort()
    return length // len(items) + (place < length % len(items))


def scored(right: Tensor, items: pd.DataFrame, length: int, people: Sequence[str]) -> Responses:
    """The responses to the first `length` trials of `right[people, items, trials]`."""
    trials = spread(items, length)
    correct = (right & (torch.arange(right.shape[-1]) < trials[:, None])).sum(-1).double()
    everything = Responses(correct, trials.double().expand_as(correct), tuple(people), items)
    return everything.select(items=trials > 0)
