"""One ability, with what can make it look like several: slopes, and a shape that is not normal.

    p_ij = c_j + (1 − c_j)·logistic(b_j + a_j·σ·z_i),   log a_j ~ N(0, 0.4²)

z is standard normal. With a free shape it is a mixture of three normals, each with its own weight,
centre and width, so that abilities may be skewed or have several peaks. Those are classes that
differ in severity alone.
"""

from copy import copy
from typing import Self

import torch
from torch import Tensor

from simlab.rasch.comparison.extension import Extension, Score
from simlab.rasch.estimation.grid import Curves, Grid, integrate
from simlab.rasch.mixture.collapsed import CHUNK, LEAST, draw_index, most_information, working_type
from simlab.rasch.mixture.evidence import EXTREME, PatternDerivatives, Patterns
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
        grid = Grid.normal(like, (1.4 * float(sigma) + 0.2) ** 2 * information, reach=7)
        self.nodes = grid.nodes[:, None]  # [nodes, abilities]
        self.slopes, self.shape = like.shape[1] if slopes else 0, shape
        self.own_start = like.new_tensor([0] * self.slopes + [*(SHAPE_MEAN if shape else ())])
        self.own_sd = like.new_tensor([LOG_SLOPE_SD] * self.slopes + [*(SHAPE_SD if shape else ())])
        self.batch = max(1, CHUNK // (len(self.nodes) * max(like.shape)))

    def loadings(self, position: Tensor) -> tuple[Tensor, Tensor]:
        """a·σ ``[batch, abilities, items or 1]``, and its derivatives in the own coordinates."""
        sigma = position[:, self.shared - 1, None, None].exp()
        sloped = sigma * position[:, None, self.shared : self.shared + self.slopes].exp()
        return sloped if self.slopes else sigma, sloped

    def log_likelihood(self, position: Tensor) -> Tensor:
        terms = self._terms(position)[1]
        parts = [integrate(terms, part, least=LEAST).log_likelihood for part in self._designs()]
        return torch.cat(parts, 1) + self.log_binomial

    def own_prior(self, own: Tensor) -> tuple[Tensor, Tensor]:
        standard = (own - self.own_start) / self.own_sd
        return -standard.square().sum(1) / 2, -standard / self.own_sd

    def ridges(self) -> Tensor:
        """Also steeper items with a smaller σ, which only the priors tell apart."""
        ridges = super().ridges()
        trade = torch.zeros_like(ridges[:1])
        trade[:, self.shared - 1], trade[:, self.shared : self.shared + self.slopes] = -1, 1
        return torch.cat([ridges, trade])

    def for_sampling(self) -> Self:
        single, like = copy(self), working_type(self.responses.trials)
        single.rows = Patterns(self.responses.correct.to(like), self.responses.trials.to(like))
        return single

    def score(self, position: Tensor, counted: Tensor) -> Score:
        curves, terms = self._terms(position)
        total, sums, designs = counted @ self.log_binomial, torch.zeros_like(terms), self._designs()
        for design, own in zip(designs, counted.split(len(designs[0]), 1), strict=True):
            posterior = integrate(terms, design, least=LEAST)
            total += (posterior.log_likelihood * own).sum(1)
            sums += posterior.sums(design, own.to(design))
        derivatives = PatternDerivatives(self.rows, curves, sums[:, None])
        loadings, rate = self.loadings(position)
        by_loading = self.nodes.T.to(sums) @ derivatives.by_logit[:, 0]
        shared, ones = position[:, : self.shared], torch.ones_like(position[:, :1])
        of_nodes = self._shape(position)[1] if self.shape else derivatives.people[:, :0]
        gradient = [
            self.geometry.gradient(shared, ones, derivatives, (by_loading * loadings).sum((1, 2))),
            (by_loading[..., : self.slopes] * rate).flatten(1),
            (of_nodes * derivatives.people).sum(2),
        ]

        def variances() -> Tensor:
            of_slopes = (derivatives.information[..., : self.slopes] * rate.square()).flatten(1)
            own = torch.cat([of_slopes, (of_nodes.square() * derivatives.people).sum(2)], 1) / 2
            alone, together = self.geometry.variances(shared, derivatives)
            trade = ones * (LOG_SLOPE_SD**2 / self.slopes if self.slopes else 0)
            return torch.cat([alone, 1 / (own + self.own_sd**-2), together, trade], 1)

        return Score(total, torch.cat(gradient, 1), variances)

    def cell_probabilities(self, position: Tensor, generator: torch.Generator) -> Tensor:
        curves, terms = self._terms(position)
        node = draw_index(integrate(terms, self.rows.design, least=LEAST).mass.mT, generator)
        return curves.probability[:, 0].take_along_dim(node[..., None], 1)

    def _terms(self, position: Tensor) -> tuple[Curves, Tensor]:
        """The curves ``[batch, 1, nodes, items]``, and what multiplies the design."""
        like = self.rows.design
        easiness, _, _, floor = self.parameters(position).apply(lambda part: part.to(like))
        logits = easiness + self.nodes.to(like) @ self.loadings(position)[0].to(like)
        level = 0.0 if floor is None else floor[:, None, None]
        curves = Curves(logits[:, None].clamp_(-EXTREME, EXTREME), level)
        normal = (-self.nodes.square().sum(1) / 2).log_softmax(0)
        log_weights = self._shape(position)[0][:, None] if self.shape else normal
        return curves, self.rows.terms(curves, log_weights.to(like))[:, 0]

    def _designs(self) -> tuple[Tensor, ...]:
        """As many people at a time as stay in the processor's cache."""
        return self.rows.design.split(max(100, CHUNK // len(self.nodes)))

    def _shape(self, position: Tensor) -> tuple[Tensor, Tensor]:
        """The nodes' log weights ``[batch, nodes]`` and their derivatives ``[batch, 9, nodes]``."""
        log_weight, centre, log_width = position[:, self.shared + self.slopes :, None].chunk(3, 1)
        standard = (self.nodes[:, 0] - centre) / log_width.exp()
        terms = log_weight - log_width - standard.square() / 2
        share, log_weights = terms.softmax(1), terms.logsumexp(1).log_softmax(1)
        parts = share, share * standard / log_width.exp(), share * (standard.square() - 1)
        scores = torch.cat(parts, 1)
        return log_weights, scores - scores @ log_weights.exp()[..., None]
