"""The likelihood over a grid of ability, from which every model here integrates ability out.

    p(y_i) = Σ_q w_q Π_j p(y_ij | node q)

Each model's log-likelihood at a node is a sum of products, ``terms[q] · design[i]``, so the whole
table is one matrix product (`integrate`), and what people are expected to contribute at each node
is another (`Posterior.sums`). Leading axes ``...`` are batches: folds, chains or classes.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

#: A first reach for a grid, in SDs of ability. It is widened while a posterior `spills`.
REACH = 7.0


class Grid(NamedTuple):
    """Evenly spaced values z ``[nodes]`` of a standard normal, and their log weights."""

    nodes: Tensor
    log_weights: Tensor

    @classmethod
    def normal(cls, like: Tensor, information: float, reach: float, step: float = 1.5) -> Grid:
        """A grid that resolves every person's posterior.

        The relative error for a smooth peak is about 2·exp(−2π²/step²): 3e-4 for a step of 1.5 and
        5e-9 for a step of 1. The step is in SDs of the narrowest posterior, which has this much
        ``information`` about z.
        """
        half = math.ceil(reach / min(step / math.sqrt(1 + information), 0.7))
        nodes = torch.linspace(-reach, reach, 2 * half + 1, dtype=like.dtype, device=like.device)
        return cls(nodes, (-nodes.square() / 2).log_softmax(0))


@dataclass(frozen=True)
class Posterior:
    """Each row's likelihood, and its posterior over the nodes: ``mass / total``."""

    mass: Tensor  # [..., nodes, rows]: likelihood × prior, over its highest value
    peak: Tensor  # [..., rows]: the log of that highest value
    total: Tensor  # [..., rows]: the sum of `mass`

    @classmethod
    def of(cls, log_mass: Tensor, least: float = -60) -> Posterior:
        """It overwrites ``log_mass``. ``least`` keeps exp clear of the slow subnormal numbers."""
        peak = log_mass.amax(-2)
        mass = log_mass.sub_(peak.unsqueeze(-2)).clamp_min_(least).exp_()
        return cls(mass, peak, mass.sum(-2))

    @property
    def log_likelihood(self) -> Tensor:
        """``[..., rows]``, without binomial coefficients."""
        return self.peak + self.total.log()

    @property
    def weights(self) -> Tensor:
        """The posterior probabilities ``[..., nodes, rows]``."""
        return self.mass / self.total.unsqueeze(-2)

    @property
    def spills(self) -> bool:
        """Whether anyone has weight at an end of the grid, which must then be widened."""
        return bool(self.mass[..., :: self.mass.shape[-2] - 1, :].max() > 1e-5)

    def mean(self, values: Tensor) -> Tensor:
        """Posterior means ``[..., rows, n]`` of values ``[..., nodes, n]``."""
        return self.mass.mT @ values / self.total[..., None]

    def sums(self, design: Tensor, counted: Tensor | float = 1.0) -> Tensor:
        """The design shared out among the nodes: the gradient of the log-likelihood in the terms.

        It is ``[..., nodes, columns]``. Each row is ``counted`` so many times ``[..., rows]``: a
        fold's mask, a class's membership or the size of a group.
        """
        share = counted / self.total
        if self.mass.shape[-2] < design.shape[-1]:  # scale whichever is the smaller
            return (self.mass * share.unsqueeze(-2)) @ design
        return self.mass @ (design * share[..., None])


def integrate(terms: Tensor, design: Tensor, least: float = -60) -> Posterior:
    """Integrate ability out, where the log of likelihood × prior is ``terms · design``.

    They are ``[..., nodes, columns]`` and ``[..., rows, columns]``.
    """
    return Posterior.of(terms @ design.mT, least)


class Curves:
    """Item curves ``p = floor + (1 − floor)·logistic(logit)``, each ``[..., nodes, items]``.

    The caller makes the logits, such as slope·(ability − difficulty), and takes the derivatives
    from there to its own parameters by the chain rule.
    """

    def __init__(self, logits: Tensor, floor: Tensor | float = 0.0) -> None:
        self.floor = torch.as_tensor(floor, dtype=logits.dtype, device=logits.device)
        # Further out every probability is 0 or 1 already, and the odds would overflow.
        self.unguessed = logits.clamp(-300, 300).exp()
        self.lifted = self.unguessed + self.floor
        total = self.unguessed + 1
        self.probability = self.lifted / total
        log_range = (-self.floor).log1p()
        self.log_odds = self.lifted.log() - log_range
        self.log_wrong = log_range - total.log()

    @property
    def by_logit(self) -> Tensor:
        """∂ log-odds / ∂ logit, which is 1 without a floor."""
        return self.unguessed / self.lifted

    @property
    def by_floor(self) -> Tensor:
        """∂ log-odds / ∂ floor."""
        return 1 / self.lifted + 1 / (1 - self.floor)
