"""Kinds of damage: the contract, and simlab's own three."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from simlab.dislex.network.maps import SelfOrganisingMap
from simlab.dislex.network.pathways import Pathway
from simlab.errors import UserError

MapOrPathway = SelfOrganisingMap | Pathway


@dataclass(frozen=True)
class Chance:
    """The random numbers of one part's lesion, uniform on (0, 1) and fixed by the speaker's seed.

    Attributes:
        own: Called with a shape, it gives this part's numbers: the same ones at each call.
        shared: The same, for numbers that the pathways which leave one map have in common.
        places: The row and column of each unit of a map, or source unit of a pathway, `[units, 2]`.
    """

    own: Callable[..., Tensor]
    shared: Callable[..., Tensor]
    places: Tensor


class Damage:
    """A kind of damage. To write one, subclass this, and define `on_map`, `on_pathway` or both.

    Each returns the damaged part. Yours gets copies of the part and its pattern to work on.

    Attributes:
        strengths: Those that a sweep tries unless it is given others.
        strongest: The greatest strength that has a meaning.
        measure: What a strength is, for axes and messages.
    """

    strengths: Sequence[float] = (0, 0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1)
    strongest: float = 1
    measure = "fraction"

    def pattern(self, part: MapOrPathway, chance: Chance) -> Tensor:
        """All that is random in a lesion, drawn once: by default, a number for each weight.

        Args:
            part: The healthy map or pathway.
            chance: The only source of random numbers.

        Returns:
            What `on_map` or `on_pathway` gets as its `pattern`.
        """
        return chance.own(*(part.strengths if isinstance(part, Pathway) else part.start).shape)

    def on_map(
        self, healthy: SelfOrganisingMap, pattern: Tensor, strength: float
    ) -> SelfOrganisingMap:
        """The map after a lesion of this strength, which is above 0.

        Args:
            healthy: The map before it.
            pattern: From `pattern`; the same at every strength.
            strength: Up to `strongest`.

        Returns:
            `healthy.with_weights(...)` or `healthy.without(...)`.
        """
        raise UserError(f"{type(self).__name__} cannot damage a map. Choose other lesion.sites.")

    def on_pathway(self, healthy: Pathway, pattern: Tensor, strength: float) -> Pathway:
        """The pathway after a lesion of this strength, which is above 0.

        Args:
            healthy: The pathway before it.
            pattern: From `pattern`; the same at every strength.
            strength: Up to `strongest`.

        Returns:
            `healthy.with_weights(...)` or `healthy.without(...)`.
        """
        raise UserError(
            f"{type(self).__name__} cannot damage a pathway. Choose other lesion.sites."
        )

    def suits(self, on_map: bool) -> bool:
        """Whether this kind can damage a map, or else a pathway."""
        method = "on_map" if on_map else "on_pathway"
        return getattr(type(self), method) is not getattr(Damage, method)


class Noise(Damage):
    """Gaussian noise in the weights, as in Kiran et al.'s lesion."""

    strengths = (0, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.7, 1, 1.5, 2, 3)
    strongest = 10**6
    measure = "standard deviation"

    def pattern(self, part: MapOrPathway, chance: Chance) -> Tensor:
        """Standard normal noise. A map's comes with its weights, which are slow to compute."""
        noise = super().pattern(part, chance).mul_(2).sub_(1).erfinv_().mul_(math.sqrt(2))
        return noise if isinstance(part, Pathway) else torch.stack([part.copy_weights(), noise])

    def on_map(
        self, healthy: SelfOrganisingMap, pattern: Tensor, strength: float
    ) -> SelfOrganisingMap:
        weights, noise = pattern
        expected = strength**2 * noise.shape[1]
        return healthy.with_weights(weights.add(noise, alpha=strength), noise=expected)

    def on_pathway(self, healthy: Pathway, pattern: Tensor, strength: float) -> Pathway:
        # Hebbian weights are never negative.
        return healthy.normalised(
            healthy.copy_weights().add_(pattern, alpha=strength).clamp_(min=0)
        )


class Diffuse(Damage):
    """The loss of units, or connections, at random."""

    def pattern(self, part: MapOrPathway, chance: Chance) -> Tensor:
        """The strength above which each is lost."""
        if isinstance(part, Pathway):
            return super().pattern(part, chance)
        return _ranks(chance.own(len(chance.places)))

    def on_map(
        self, healthy: SelfOrganisingMap, pattern: Tensor, strength: float
    ) -> SelfOrganisingMap:
        return healthy.without(pattern < strength)

    def on_pathway(self, healthy: Pathway, pattern: Tensor, strength: float) -> Pathway:
        return healthy.without(pattern < strength)


class Focal(Diffuse):
    """The loss of a round patch of units, or of all the connections that leave it."""

    def pattern(self, part: MapOrPathway, chance: Chance) -> Tensor:
        centre = chance.shared(2) * chance.places[-1]
        ranks = _ranks((chance.places - centre).square().sum(1))
        return ranks[:, None] if isinstance(part, Pathway) else ranks


def _ranks(values: Tensor) -> Tensor:
    """Evenly spread over (0, 1), so that a strength takes exactly that fraction of the units."""
    return (values.argsort(stable=True).argsort() + 0.5) / len(values)
