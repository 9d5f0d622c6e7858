"""The priors, as the distributions that the Pyro model samples and that every fit reads."""

from dataclasses import dataclass
from typing import Literal

import pyro.distributions as dist
import torch
from torch import Tensor
from torch.distributions import Distribution
from torch.nn.functional import logsigmoid

NUDGE = 1e-5  # of a central difference, whose error in float64 is then about 1e-10


class _UniformScale(dist.Uniform):
    """A uniform prior on a scale, which samplers move on its log like any other."""

    support = dist.constraints.positive


@dataclass(frozen=True, kw_only=True)
class Priors:
    """The priors of the mixture, which every model that is ranked against it shares.

    Each method takes a tensor ``like``, whose type and device the distribution gets.
    """

    ability_variance: float = 5.0  #: of a class's ability α
    difficulty_variance: float = 5.0  #: of an item's β in a class
    sigma: Literal["half_cauchy", "gamma", "uniform"] = "half_cauchy"  #: the family of σ
    cauchy_scale: float = 2.5  #: of the half-Cauchy
    gamma_shape: float = 0.01  #: the a of Gamma(a, a)
    uniform_limit: float = 100.0  #: the b of Uniform(0, b)

    def __str__(self) -> str:
        sigma = {
            "half_cauchy": f"half-Cauchy({self.cauchy_scale:g})",
            "gamma": f"Gamma({self.gamma_shape:g}, {self.gamma_shape:g})",
            "uniform": f"Uniform(0, {self.uniform_limit:g})",
        }[self.sigma]
        return f"variances {self.ability_variance:g} and {self.difficulty_variance:g}, σ ~ {sigma}"

    def logits(self, items: int, like: Tensor) -> dist.LowRankMultivariateNormal:
        """Of a class's logits ``[items]``: the paper's α + β, as only that sum is identified."""
        alpha = like.new_full((items, 1), self.ability_variance**0.5)
        beta = like.new_full((items,), self.difficulty_variance)
        return dist.LowRankMultivariateNormal(like.new_zeros(items), alpha, beta, False)

    def weights(self, classes: int, like: Tensor) -> dist.Dirichlet:
        """Of the classes' weights η ``[classes]``."""
        return dist.Dirichlet(like.new_ones(classes), validate_args=False)

    def floor(self, like: Tensor) -> dist.Beta:
        """Of a task's guessing floor, when it is estimated."""
        return dist.Beta(like.new_tensor(1), like.new_tensor(2), validate_args=False)

    def spread(self, like: Tensor) -> dist.TorchDistribution:
        """Of σ, the SD of ability within a class, and of τ, that of a deviation in a block."""
        number = like.new_tensor
        if self.sigma == "gamma":
            shape = number(self.gamma_shape)
            return dist.Gamma(shape, shape, validate_args=False)
        if self.sigma == "uniform":
            return _UniformScale(number(0), number(self.uniform_limit), validate_args=False)
        return dist.HalfCauchy(number(self.cauchy_scale), validate_args=False)

    def widest(self, items: int) -> float:
        """The prior's largest variance in any direction of so many items' logits."""
        return self.difficulty_variance + items * self.ability_variance


DEFAULT_PRIORS = Priors()


class LogPrior:
    """The log densities of `Priors` in unconstrained coordinates, each with its gradient."""

    def __init__(self, priors: Priors, items: int, like: Tensor) -> None:
        self._logits = priors.logits(items, like)
        self._precision = self._logits.precision_matrix
        self._top = self._logits.log_prob(self._logits.mean)
        self._spread, self._floor = priors.spread(like), priors.floor(like)
        self._priors, self._nudges = priors, like.new_tensor([0, NUDGE, -NUDGE])
        self._weights: dict[int, tuple[Tensor, Tensor]] = {}

    def of_logits(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """The log density ``[...]`` of logits ``[..., items]``, and its gradient."""
        gap = self._logits.loc - logits
        gradient = gap @ self._precision
        return self._top - (gap * gradient).sum(-1) / 2, gradient

    def of_log_ratios(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        """The same for log(η_k / η_K), k < K, at these weights ``[..., classes]``."""
        classes = weights.shape[-1]
        if classes not in self._weights:
            counts = self._priors.weights(classes, weights).concentration
            self._weights[classes] = counts, counts.sum().lgamma() - counts.lgamma().sum()
        counts, constant = self._weights[classes]
        # The Jacobian is Π η, which raises each power of the Dirichlet by one.
        return weights.log() @ counts + constant, (counts - counts.sum() * weights)[..., :-1]

    def of_log_scales(self, logs: Tensor) -> tuple[Tensor, Tensor]:
        """The same for the logs ``[..., n]`` of σ or τ."""
        nudged = logs[..., None] + self._nudges
        return _differenced(self._spread, nudged.exp(), nudged)

    def of_floor_logits(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """The same for the logits ``[..., n]`` of floors."""
        nudged = logits[..., None] + self._nudges
        return _differenced(self._floor, nudged.sigmoid(), 2 * logsigmoid(nudged) - nudged)


def _differenced(prior: Distribution, value: Tensor, log_jacobian: Tensor) -> tuple[Tensor, Tensor]:
    at, above, below = torch.unbind(prior.log_prob(value) + log_jacobian, -1)
    return at.sum(-1), (above - below) / (2 * NUDGE)
