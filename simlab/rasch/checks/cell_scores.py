"""What each cell says about a small change in its item: the makings of score tests."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from simlab.rasch.estimation.population import Integrator, Knots, Population
from simlab.rasch.estimation.scales import FLOOR, SLOPE, ItemModel, short_sum


@dataclass(frozen=True, eq=False)
class CellScores:
    """Posterior means, each ``[people, items]``, about a rise in the cell's logits.

    Any small change of the items raises each cell's logits by some amount, its loading: 1 for an
    easier item, and the ability for a steeper one. A person's scores have the covariance
    ``diag(weight) − absorbed·absorbedᵀ``, in which the second term is what their own unknown
    ability takes up. Unlike the observed information, this is never negative in a small group.
    """

    score: Tensor  # ∂ log-likelihood / ∂ logit
    slope_score: Tensor  # ∂ log-likelihood / ∂ slope
    weight: Tensor  # the information about the logit, were ability known
    absorbed: Tensor
    by_slope: Tensor  # the loading of the slope
    by_floor: Tensor  # the loading of the floor

    @classmethod
    def of(cls, items: ItemModel, answers: Tensor, population: Population) -> CellScores:
        """The scores of ``answers[people, items, categories]`` under a fitted model."""
        nodes, posterior = Integrator(answers)(items, population)
        knots = Knots(nodes, items)
        at, weights = knots.abilities, knots.weights(posterior.weights).T
        gradients, ability = items.gradients(at), at[:, None]
        scores = -short_sum(gradients[..., :SLOPE])  # [knots, items, categories]
        spread = items.log_probabilities(at).exp() * scores
        information = short_sum(spread * scores)
        with_floor = short_sum(spread * gradients[..., FLOOR])

        def observed(values: Tensor) -> Tensor:
            return short_sum((weights @ values.flatten(1)).view_as(answers).mul_(answers))

        single = (weights @ information).clamp(min=1e-9)
        weight = short_sum(answers) * single
        precision = weight @ items.slope.square() + population.sigma**-2
        return cls(
            observed(scores),
            observed(scores * ability[..., None]),
            weight,
            weight * items.slope / precision.sqrt()[:, None],
            weights @ (information * ability) / single,
            weights @ with_floor / single,
        )

    @property
    def variance(self) -> Tensor:
        """Of each cell's score."""
        return self.weight - self.absorbed.square()

    def information(self) -> tuple[Tensor, Tensor]:
        """About each item's logit, slope and floor: blocks less the squares of some vectors.

        The blocks are ``[items, 3, 3]``, and the vectors ``[items, 3, at most the people]``.
        """
        loadings = torch.stack([torch.ones_like(self.weight), self.by_slope, self.by_floor], -1)
        blocks = torch.einsum("pia,pib->iab", self.weight[..., None] * loadings, loadings)
        absorbed = (self.absorbed[..., None] * loadings).flatten(1)
        if len(absorbed) > absorbed.shape[1]:  # fewer vectors have the same squares
            absorbed = torch.linalg.qr(absorbed, mode="r").R
        return blocks, absorbed.T.unflatten(0, (-1, 3))

    def slope_steps(self) -> tuple[Tensor, Tensor]:
        """The step that each item's slope would take if freed, and its error ``[items]``."""
        variance = self.variance
        centre = (variance * self.by_slope).sum(0) / variance.sum(0)
        information = (variance * (self.by_slope - centre).square()).sum(0)
        return (self.slope_score - centre * self.score).sum(0) / information, information.rsqrt()
