"""Methods of treatment. Each says which maps are active for which words, in the steps of a session.

A method holds no learning rule: the maps and pathways learn by the model's own.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import torch
from torch import Tensor

from simlab import user_code
from simlab.dislex.network.maps import squared_distances
from simlab.dislex.network.speaker import L1, SEMANTIC, Speaker
from simlab.errors import UserError

Step = Mapping[int, Tensor]  # by map, the activation of each word, `[words]`, from 0 to 1


@runtime_checkable
class Method(Protocol):
    """What happens in a session of treatment."""

    def steps(self, speaker: Speaker, treated: int, trained: Tensor) -> Sequence[Step]:
        """Say which maps are active in each pass through the words.

        At an activation of 1 a map is given the word, and learns it. Below that the word is only
        brought to mind, and the map does not move. A pathway between two active maps learns at
        the rate times both activations.

        Args:
            speaker: Who is treated. The method must not change them.
            treated: The map of the treated language's spoken words, such as `L1`.
            trained: Marks the words that are practised, `[words]`.
        """


@dataclass(frozen=True)
class Naming:
    """Kiran et al.'s treatment: each trained word's meaning and sounds are given together."""

    def steps(self, speaker: Speaker, treated: int, trained: Tensor) -> Sequence[Step]:
        return [dict.fromkeys([SEMANTIC, *_sound_maps(speaker, treated)], trained)]


@dataclass(frozen=True)
class SemanticFeatures:
    """Semantic feature analysis: a word's features are discussed, and then it is named.

    Attributes:
        features: How many times its meaning is given alone.
        neighbours: This many of the words nearest in meaning share those features.
        activation: How strongly they come to mind, with their names.
    """

    features: int = 5
    neighbours: int = 2
    activation: float = 0.5

    def steps(self, speaker: Speaker, treated: int, trained: Tensor) -> Sequence[Step]:
        meanings, levels = speaker.lexicon.meanings, torch.zeros(len(trained))
        nearest = squared_distances(meanings[trained], meanings).argsort(dim=1, stable=True)
        levels[nearest[:, : 1 + self.neighbours]] = self.activation
        naming = Naming().steps(speaker, treated, levels.masked_fill_(trained, 1))
        return [*[{SEMANTIC: trained}] * self.features, *naming]


@dataclass(frozen=True)
class PhonologicalCues:
    """Phonological cueing: a word's sounds are cued, and then it is named.

    Attributes:
        cues: How many times its sounds are given alone.
    """

    cues: int = 5

    def steps(self, speaker: Speaker, treated: int, trained: Tensor) -> Sequence[Step]:
        cue = dict.fromkeys(_sound_maps(speaker, treated), trained)
        return [*[cue] * self.cues, *Naming().steps(speaker, treated, trained)]


METHODS: dict[str, Method] = {
    "kiran2013": Naming(),
    "semantic_features": SemanticFeatures(),
    "phonological_cues": PhonologicalCues(),
}


def method_of(method: str | Method) -> Method:
    """The method that a config names: one of `METHODS`, or a user's `module.Name`."""
    found: object = method
    if isinstance(method, str):
        found = METHODS.get(method) or user_code.resolve(method, "treatment.method")
    try:
        found = found() if isinstance(found, type) else found
    except TypeError as error:
        raise UserError(f"treatment.method={method}: {error}. Give that a default.") from None
    if not isinstance(found, Method):
        raise UserError(f"treatment.method={method} must be a class with a method steps.")
    return found


def _sound_maps(speaker: Speaker, treated: int) -> list[int]:
    """The maps of a language's sounds: one, or one for words heard and one for words spoken."""
    kind, maps = ("sounds", treated - L1), speaker.layout.maps
    return [layer for layer, each in maps.items() if (each.represents, each.language) == kind]
