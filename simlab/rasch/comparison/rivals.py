"""One ability, with what can make it look like several: slopes, and a shape that is not normal.

    p_ij = c_j + (1 − c_j)·logistic(b_j + a_j·σ·z_i),   log a_j ~ N(0, 0.4²)

z is standard normal. With a free shape it is a mixture of three normals, each with its own weight,
centre and width, so that abilities may be skewed or have several peaks. Those are classes that
differ in severity alone.
"""

from __future__ import annotations

from copy import copy

import torch
from torch import Tensor

from simlab.rasch.comparison.extension import Extension, Score
from simlab.rasch.estimation.grid import Grid
from simlab.rasch.mixture.collapsed import CHUNK, LEAST, draw_index, most_information, working_type
from simlab.rasch.mixture.evidence import Evidence, PatternDerivatives, Patterns
from simlab.rasch.mixture.modes import MixtureEstimate

LOG_SLOPE_SD = 0.4
# The priors of the three normals' log weights, centres and log widths.
SHAPE_MEAN = (0, 0, 0, -1, 0, 1, -0.5, -0.5, -0.5)
SHAPE_SD = (1.5, 1.5, 1.5, 1, 1, 1, 0.6, 0.6, 0.6)


class Rival(Extension):
    """One ability above the floors of ``base``. Its own coordinates are log a, then the shape's."""

    def __init__(self, base: MixtureEstimate, slopes: bool, shape: bool) -> None:
        super().__init__(base)
        like, (_, _, sigma, floor) = self.responses.trials, base.parameters
        self.rows = Patterns(self.responses.correct, like)
        information = most_information(self.responses, None if floor is None else 0.7 * floor)
        self.grid = Grid.normal(like, (1.4 * float(sigma) + 0.2) ** 2 * information, reach=7)
        self.slopes, self.shape = like.shape[1] if slopes else 0, shape
        self.own_start = like.new_tensor([0] * self.slopes + [*(SHAPE_MEAN if shape else ())])
        self.own_sd = like.new_tensor([LOG_SLOPE_SD] * self.slopes + [*(SHAPE_SD if shape else ())])
        self.batch = max(1, CHUNK // (len(self.grid.nodes) * max(like.shape)))

    def log_slopes(self, position: Tensor) -> Tensor:
        """log a ``[..., items]``; empty without slopes."""
        return position[..., self.shared : self.shared + self.slopes]

    def log_likelihood(self, position: Tensor) -> Tensor:
        return self._evidence(position)[0].posterior.log_likelihood[:, 0] + self.log_binomial

    def own_prior(self, own: Tensor) -> tuple[Tensor, Tensor]:
        standard = (own - self.own_start) / self.own_sd
        return -standard.square().sum(1) / 2, -standard / self.own_sd

    def ridges(self) -> Tensor:
        """Also steeper items with a smaller σ, which only the priors tell apart."""
        ridges = super().ridges()
        trade = torch.zeros_like(ridges[:1])
        trade[:, self.shared - 1], self.log_slopes(trade)[:] = -1, 1
        return torch.cat([ridges, trade])

    def for_sampling(self) -> Rival:
        single, like = copy(self), working_type(self.responses.trials)
        single.rows = Patterns(self.responses.correct.to(like), self.responses.trials.to(like))
        return single

    def score(self, position: Tensor, counted: Tensor) -> Score:
        evidence, scale = self._evidence(position)
        derivatives = evidence.derivatives(counted[:, None].to(self.rows.design))
        assert isinstance(derivatives, PatternDerivatives)
        by_log_scale = (
            self.grid.nodes.to(derivatives.by_logit) @ derivatives.by_logit[:, 0]
        ) * scale
        shared, ones = position[:, : self.shared], torch.ones_like(position[:, :1])
        of_nodes = self._shape(position)[1] if self.shape else derivatives.people[:, :0]
        gradient = [
            self.geometry.gradient(shared, ones, derivatives, by_log_scale.sum(1)),
            by_log_scale[:, : self.slopes],
            (of_nodes * derivatives.people).sum(2),
        ]

        def variances() -> Tensor:
            of_slopes = (derivatives.information[:, 0] * scale.square())[:, : self.slopes]
            information = (
                torch.cat([of_slopes, (of_nodes.square() * derivatives.people).sum(2)], 1) / 2
            )
            alone, together = self.geometry.variances(shared, derivatives)
            trade = ones * (LOG_SLOPE_SD**2 / self.slopes if self.slopes else 0)
            return torch.cat([alone, 1 / (information + self.own_sd**-2), together, trade], 1)

        fits = evidence.posterior.log_likelihood[:, 0] + self.log_binomial
        return Score((fits * counted).sum(1), torch.cat(gradient, 1), variances)

    def cell_probabilities(self, position: Tensor, generator: torch.Generator) -> Tensor:
        evidence = self._evidence(position)[0]
        node = draw_index(evidence.posterior.mass[:, 0].mT, generator)
        return evidence.probability[:, 0].take_along_dim(node[..., None], 1)

    def _evidence(self, position: Tensor) -> tuple[Evidence, Tensor]:
        """With a·σ ``[batch, items or 1]``."""
        easiness, _, sigma, floor = self.parameters(position)
        scale = sigma[:, None] * self.log_slopes(position).exp() if self.slopes else sigma[:, None]
        logits = easiness + self.grid.nodes[:, None] * scale[:, None]
        log_weights = self._shape(position)[0] if self.shape else self.grid.log_weights[None]
        level = 0.0 if floor is None else floor[:, None, None]
        logits, log_weights = (part[:, None].to(self.rows.design) for part in (logits, log_weights))
        return self.rows(logits, level, log_weights, LEAST), scale

    def _shape(self, position: Tensor) -> tuple[Tensor, Tensor]:
        """The nodes' log weights ``[batch, nodes]`` and their derivatives ``[batch, 9, nodes]``."""
        log_weight, centre, log_width = position[:, self.shared + self.slopes :, None].chunk(3, 1)
        standard = (self.grid.nodes - centre) / log_width.exp()
        terms = log_weight - log_width - standard.square() / 2
        share, log_weights = terms.softmax(1), terms.logsumexp(1).log_softmax(1)
        parts = share, share * standard / log_width.exp(), share * (standard.square() - 1)
        scores = torch.cat(parts, 1)
        return log_weights, scores - scores @ log_weights.exp()[..., None]
