"""The contract of a read-out, which turns activation into a response."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from simlab.dislex.assessment.outcomes import (
    CORRECT,
    FORMAL,
    JARGON,
    OUTCOMES,
    SILENCE,
    TRANSLATION,
    outcome_table,
)
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.inputs import vectors_of
from simlab.dislex.network.layout import L1, L2, SEMANTIC, Layout, Route
from simlab.dislex.network.speaker import Speaker
from simlab.seeds import numpy_stream


@dataclass(frozen=True)
class Responses:
    """A speaker's answers on some trials. The tensors are `[trials]`, on the CPU."""

    words: Tensor  # the word chosen, or SILENCE, JARGON or TRANSLATION
    outcomes: Tensor  # places in `OUTCOMES`
    slips: dict[int, str]  # by trial, the IPA of a word that did not come out as it was chosen

    def spelt(self, lexicon: Lexicon, layer: int, targets: Tensor) -> list[str]:
        """Each answer as a concept or in a language's spelling; in IPA, if it slipped."""
        names = (lexicon.concepts, *lexicon.words)
        others = {SILENCE: "", JARGON: "(nonword)"}

        def spell(word: int, target: int) -> str:
            if word == TRANSLATION:
                return names[L2 if layer == L1 else L1][target]
            return names[layer][word] if word >= 0 else others[word]

        answers = list(map(spell, self.words.tolist(), targets.tolist()))
        for trial, ipa in self.slips.items():
            answers[trial] = f"/{ipa}/"
        return answers


def outcomes_of(speaker: Speaker, route: Route) -> Tensor:
    """`outcome_table` for a route of any architecture."""
    return _outcomes(speaker.lexicon, speaker.layout, route)


@lru_cache(maxsize=64)
def _outcomes(lexicon: Lexicon, layout: Layout, route: Route) -> Tensor:
    standard = layout.standard(route)
    table = outcome_table(lexicon, standard)
    if standard[1] == SEMANTIC or layout.maps[route[1]].represents == "sounds":
        return table
    # A word that only sounds right is wrong in writing, and one that is written alike is right.
    table, form = table.clone(), vectors_of(lexicon, layout)[route[1]]
    form = form.unique(dim=0, return_inverse=True)[1]
    table[table == CORRECT] = FORMAL
    table[:, : len(lexicon)][form[:, None] == form] = CORRECT
    return table


class ReadOut(ABC):
    """Turns what reaches a map into a response. To write one, subclass this and define `choose`.

    Every test is built on `choose`; the other methods may be replaced for speed or for detail. Make
    the class a frozen dataclass, whose fields the config can set. It must not change the speaker.
    """

    repeats = 20  # the trials of each word from which `expected` estimates its chances

    @abstractmethod
    def choose(
        self, speaker: Speaker, route: Route, words: Tensor, stream: np.random.Generator
    ) -> Tensor:
        """The word that the speaker settles on in each trial.

        Args:
            speaker: `speaker(*route)` is what each word sends to the target map, `[words, units]`.
            route: The source map and the target map.
            words: The word presented in each trial, `[trials]`, on the CPU.
            stream: The only source of chance.

        Returns:
            `[trials]`, on the CPU: a word's place in the lexicon, or `SILENCE`, `JARGON` (a
            nonword) or `TRANSLATION` (the right word in L1, or if L1 was wanted in L2).
        """

    def respond(
        self, speaker: Speaker, route: Route, words: Tensor, stream: np.random.Generator
    ) -> Responses:
        """The choices of `choose`, which takes the same arguments, spoken and coded."""
        chosen = self.choose(speaker, route, words, stream)
        return Responses(chosen, outcomes_of(speaker, route)[words, chosen].long(), {})

    def expected(self, speaker: Speaker, route: Route) -> Tensor:
        """Each word's chance of each outcome on a route, `[words, outcomes]`."""
        size, life = len(speaker.lexicon), speaker.life
        stream = numpy_stream(life.seed, life.instance, "expected", *route)
        outcomes = self.respond(speaker, route, torch.arange(size).repeat(self.repeats), stream)
        tally = torch.nn.functional.one_hot(outcomes.outcomes, len(OUTCOMES))
        return tally.view(self.repeats, size, -1).float().mean(0)

    def accuracy(self, speaker: Speaker, route: Route) -> Tensor:
        """Each word's chance of a correct response on a route, `[words]`."""
        return self.expected(speaker, route)[:, CORRECT]

    def evidence(
        self, speaker: Speaker, layer: int, words: Tensor, stream: np.random.Generator
    ) -> Tensor:
        """How well each picture matches a word that is heard; the best on offer is pointed at.

        Args:
            speaker: The listener.
            layer: The map of the language, `L1` or `L2`.
            words: The word heard in each trial, `[trials]`.
            stream: The only source of chance.

        Returns:
            `[trials, words]`: by default, each picture's nearness on the semantic map to the
            meaning chosen, and a tie where none is.
        """
        route = speaker.layout.route_of("comprehension", speaker.lexicon.languages[layer - L1])
        understood = self.choose(speaker, route, words, stream)
        semantic = speaker.maps[SEMANTIC]
        distances = semantic.distances[semantic.winners()].T.cpu()
        return -distances[understood.clamp(min=0)] * (understood >= 0)[:, None]
