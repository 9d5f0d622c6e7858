"""Marginal ML of the wider models: floors, slopes, ordered scores, predictors and groups."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import hardshrink

from simlab.rasch.estimation.grid import Posterior
from simlab.rasch.estimation.irt.structure import BOUNDS, Specification, Structure
from simlab.rasch.estimation.likelihood import CHUNK
from simlab.rasch.estimation.marginal import tolerance_for
from simlab.rasch.estimation.newton import Evaluation, inverse, maximise
from simlab.rasch.estimation.population import Integrator, Population
from simlab.rasch.estimation.scales import ItemModel

#: The rough information is that of a sample of about so many people.
SAMPLE = 1500
#: The series for the missing information ends when a term changes no variance by this share.
NEGLIGIBLE = 2e-3
MAX_TERMS = 16


@dataclass(frozen=True, eq=False)
class Solution:
    """A wider model at the maximum of its marginal likelihood."""

    model: Specification
    likelihood: Likelihood
    point: Tensor  # [parameters]
    log_likelihood: float  # without binomial coefficients
    information: Tensor  # [parameters, parameters]

    @property
    def items(self) -> ItemModel:
        return self.likelihood.structure.items(self.point)

    @property
    def population(self) -> Population:
        return self.likelihood.structure.population(self.point)

    @property
    def parts(self) -> dict[str, slice]:
        """Where each kind of parameter lies in the point."""
        return self.likelihood.structure.parts

    @property
    def interior(self) -> Tensor:
        """Which parameters ``[parameters]`` are neither at a bound nor on their way to one."""
        lower, upper = self.likelihood.structure.bounds
        return (self.point > lower) & (self.point < upper) & (self.information.diagonal() > 1e-3)

    def posterior(self) -> tuple[Tensor, Posterior]:
        """The abilities ``[nodes]`` of the grid, and everyone's posterior over them."""
        return self.likelihood.integrator(self.items, self.population)

    def covariance(self) -> Tensor:
        """``[parameters, parameters]``, with those that are not `interior` held where they are."""
        both = torch.outer(self.interior, self.interior)
        return inverse(self.information * both + torch.diag(~self.interior)) * both


def fit_wider(
    answers: Tensor, model: Specification, start: tuple[ItemModel, Population] | None = None
) -> Solution:
    """Maximise the marginal likelihood of a model.

    Args:
        answers: ``[people, items, categories]``. On an ordered scale, each item has answers in
            every category up to its highest.
        model: What to fit.
        start: Items and a population from a like model, which save steps.

    Returns:
        The solution.
    """
    totals = torch.zeros_like(answers[0]).index_add_(0, model.origin, answers.sum(0))[model.origin]
    has_step = (totals[:, 1:] > 0) | (model.scale == "binomial")
    structure = Structure.of(model, has_step)
    likelihood = Likelihood(answers, structure)
    point = structure.nearest(*(start or _first_guess(totals, model, has_step)))
    tolerance = max(tolerance_for(len(answers)), 1e-6)
    return Solution(model, likelihood, *maximise(likelihood, point, structure.bounds, tolerance))


def _first_guess(
    totals: Tensor, model: Specification, has_step: Tensor
) -> tuple[ItemModel, Population]:
    """From each item's log-odds, as if abilities had an SD of 1."""
    above = totals.flip(1).cumsum(1).flip(1)[:, 1:] / totals.sum(1, keepdim=True)
    lowest = [float(above[model.task == task, 0].min()) for task in range(len(model.floors))]
    guesses = [0.7 * low if f is None else f for f, low in zip(model.floors, lowest, strict=True)]
    floor = totals.new_tensor(guesses)[model.task]
    share = ((above - floor[:, None]) / (1 - floor[:, None])).maximum(above / 20)
    intercepts = (-1.2 * share.logit()).clamp(*BOUNDS["location"])
    if model.scale == "partial_credit":
        intercepts = intercepts / 2
    items = ItemModel.of(
        model.scale, intercepts.where(has_step, torch.nan), torch.ones_like(floor), floor
    )
    return items, Population(floor.new_zeros(1), floor.new_ones(1))


class Likelihood:
    """The marginal log-likelihood of one table, as a function of a structure's point."""

    def __init__(self, answers: Tensor, structure: Structure) -> None:
        self.answers, self.structure = answers, structure
        self.integrator = Integrator(answers)
        self.varied = structure.ties.any(2).any(0)  # which of an item's parameters are estimated
        self.ties = structure.ties[:, self.varied]
        self.gather = self.ties.flatten(0, 1).T.to_sparse()

    def __call__(self, point: Tensor) -> Evaluation:
        items, population = self.structure.items(point), self.structure.population(point)
        if not items.log_probabilities(point[:1]).isfinite().all():  # graded steps out of order
            return Evaluation(point.new_tensor(-torch.inf), point, point.clone)
        nodes, posterior = self.integrator(items, population)
        weights = posterior.mass.div_(posterior.total)
        sums = self.integrator.sums(weights)
        by_item = (sums[..., None] * items.gradients(nodes)).sum((0, 2))[:, self.varied]
        of_people = self._population_scores(slice(None), nodes, weights, population).sum(1)
        information = partial(self._information, items, population, nodes, weights)
        return Evaluation(
            posterior.log_likelihood.sum(),
            torch.cat([self.gather @ by_item.flatten(), of_people]),
            partial(information, 1, MAX_TERMS),
            partial(information, max(1, len(self.answers) // SAMPLE), 2),
        )

    def _information(
        self,
        items: ItemModel,
        population: Population,
        nodes: Tensor,
        weights: Tensor,
        stride: int,
        terms: int,
    ) -> Tensor:
        """The information with ability known, less the score's posterior covariance (Louis).

        That covariance is a sum of squares: of the score's coefficients on polynomials in ability
        that are orthonormal under the person's posterior. The score is smooth, so a few suffice.
        Only every ``stride``-th person is taken, and the small later terms come from a sample.
        """
        rows = slice(None, None, stride)
        sums = self.integrator.sums(weights[:, rows], rows)
        information = torch.block_diag(
            self._item_curvature(items, nodes, sums),
            self._population_curvature(rows, nodes, weights[:, rows], population),
        )
        # Single precision is ample here. Tiny numbers are dropped, as subnormal ones are slow.
        gradients = items.gradients(nodes)[..., self.varied].flatten(1).T
        gradients = hardshrink(gradients.float(), 1e-12).contiguous()
        people = torch.arange(len(self.answers), device=nodes.device)[rows]
        size = min(SAMPLE, max(64, CHUNK // max(len(gradients), len(nodes))))
        count = -(-len(people) // size)
        parts = [people[k::count] for k in range(count)]  # each is a fair sample
        series = [self._squares(part, gradients, nodes, weights, population) for part in parts]
        ridge, earlier = torch.eye(len(information)).to(nodes) / 1000, torch.zeros_like(nodes[0])
        leading = 2 if self.structure.spreads.numel() else 1  # the score for an SD is quadratic
        for term in range(terms):
            used = count if term < leading else min(count, -(-SAMPLE // size))
            for part in series[:used]:
                information -= next(part) * (count / used)
            variance = inverse(information + ridge).diagonal()
            if (earlier / variance - 1).abs().max() < NEGLIGIBLE:
                break
            earlier = variance
        return information * (len(self.answers) / len(people))

    def _squares(
        self,
        rows: Tensor,
        gradients: Tensor,
        nodes: Tensor,
        weights: Tensor,
        population: Population,
    ) -> Iterator[Tensor]:
        """Some people's share of each term of the score's covariance."""
        answers, gather = (
            self.answers[rows].float().permute(1, 2, 0).contiguous(),
            self.gather.float(),
        )
        for weighted in _orthonormal(nodes, weights[:, rows]):
            of_items = gather @ _observed(gradients @ hardshrink(weighted.float(), 1e-12), answers)
            of_people = self._population_scores(rows, nodes, weighted, population)
            coefficients = torch.cat([of_items, of_people.float()])
            yield coefficients @ coefficients.T

    def _item_curvature(self, items: ItemModel, nodes: Tensor, sums: Tensor) -> Tensor:
        """Minus the Hessian with ability known. Items are independent then, so it is in blocks."""
        with torch.enable_grad():
            parameters = items.parameters.clone().requires_grad_()
            gradients = replace(items, parameters=parameters).gradients(nodes)
            slopes = (sums[..., None] * gradients).sum((0, 1, 2))[self.varied]
            rows = [torch.autograd.grad(s, parameters, retain_graph=True)[0] for s in slopes]
        blocks = torch.stack(rows, 1)[..., self.varied]
        return -(self.gather @ (blocks @ self.ties).flatten(0, 1))

    def _population_scores(
        self, rows: slice | Tensor, nodes: Tensor, weights: Tensor, population: Population
    ) -> Tensor:
        """Weighted sums over the nodes of the prior's score ``[parameters, rows]``."""
        means, spreads, (total, first, second) = self._moments(rows, nodes, weights, population)
        return torch.cat([means.T * first, spreads.T * (second - total)])

    def _population_curvature(
        self, rows: slice, nodes: Tensor, weights: Tensor, population: Population
    ) -> Tensor:
        means, spreads, (_, first, second) = self._moments(rows, nodes, weights, population)
        across = 2 * (means.T * first) @ spreads
        of_means = torch.cat([means.T @ means, across], 1)
        return torch.cat([of_means, torch.cat([across.T, 2 * (spreads.T * second) @ spreads], 1)])

    def _moments(
        self, rows: slice | Tensor, nodes: Tensor, weights: Tensor, population: Population
    ) -> tuple[Tensor, Tensor, tuple[Tensor, Tensor, Tensor]]:
        """Some rows' designs, and their weighted sums of 1, e and e², for e = (θ − mean) / σ."""
        people = len(self.answers)
        mean, sigma = (values.expand(people)[rows] for values in population)
        designs = (self.structure.means, self.structure.spreads)
        means, spreads = (design.expand(people, -1)[rows] for design in designs)
        total, first, second = torch.stack([nodes**0, nodes, nodes**2]) @ weights
        squares = (second - 2 * mean * first + mean**2 * total) / sigma**2
        return means / sigma[:, None], spreads, (total, (first - mean * total) / sigma, squares)


def _observed(by_category: Tensor, answers: Tensor) -> Tensor:
    """Sums ``[items × n, rows]`` of values ``[items × categories × n, rows]`` over the answers."""
    values = by_category.view(*answers.shape[:2], -1, answers.shape[2])
    return values.mul_(answers[:, :, None]).sum(1).flatten(0, 1)


def _orthonormal(nodes: Tensor, weights: Tensor) -> Iterator[Tensor]:
    """Weights ``[nodes, rows]`` times each row's orthonormal polynomials, from degree 1 on."""
    earlier, present, norm = torch.zeros_like(weights), torch.ones_like(weights), weights[0] * 0
    weighted = weights
    while True:
        centre = nodes @ (weighted * present)
        following = (nodes[:, None] - centre).mul_(present).sub_(norm * earlier)
        weighted = weights * following
        norm = (weighted * following).sum(0).sqrt().clamp(min=1e-12)
        earlier, present = present, following.div_(norm)
        yield weighted.div_(norm)
