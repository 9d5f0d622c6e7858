"""The marginal likelihood of one ability, with any floors, slopes, predictors and groups."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import torch
from torch import Tensor
from torch.nn.functional import hardshrink

from simlab.errors import UserError
from simlab.rasch.estimation.grid import REACH, Posterior
from simlab.rasch.estimation.information import Bordered, Covariance, Information, inverse
from simlab.rasch.estimation.irt.structure import BOUNDS, Specification, Structure
from simlab.rasch.estimation.margins import CHUNK, Margins
from simlab.rasch.estimation.newton import LogLikelihood, maximise
from simlab.rasch.estimation.population import Integrator, Knots, Population
from simlab.rasch.estimation.scales import ItemModel

#: The rough information is that of a sample of about so many people.
SAMPLE = 1500
#: The series for the missing information ends when a term changes no variance by this share.
NEGLIGIBLE = 2e-3
MAX_TERMS = 16
#: The most numbers in an information matrix.
MAX_ENTRIES = 4500**2


@dataclass(frozen=True, eq=False)
class Solution:
    """A model at the maximum of its marginal likelihood."""

    answers: Tensor
    model: Specification
    likelihood: MarginalLikelihood
    point: Tensor  # [parameters]
    log_likelihood: float  # without binomial coefficients
    information: Information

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
        return Integrator(self.answers)(self.items, self.population)

    @cached_property
    def covariance(self) -> Covariance:
        """``[parameters, parameters]``, with those that are not `interior` held where they are."""
        return inverse(self.information, self.interior)

    @property
    def sigma_se(self) -> float:
        """The error of the population's SD; NaN where it sets the unit, or is at its bound."""
        if self.model.slopes or not self.interior[-1]:
            return math.nan
        return float(self.population.sigma * self.covariance.diagonal()[-1].sqrt())


def fit_marginal(
    answers: Tensor, model: Specification, start: tuple[ItemModel, Population] | None = None
) -> Solution:
    """Maximise the marginal likelihood of a model.

    ``answers`` are ``[people, items, categories]``. On an ordered scale, each item must have some
    in every category up to its highest. A ``start`` from a like model saves steps.
    """
    totals = torch.zeros_like(answers[0]).index_add_(0, model.origin, answers.sum(0))[model.origin]
    has_step = (totals[:, 1:] > 0) | (model.scale == "binomial")
    structure = Structure.of(model, has_step)
    likelihood = MarginalLikelihood(*_distinct_rows(answers, model), structure)
    size = len(structure.owner)
    if size * min(size, 3 * len(answers)) > MAX_ENTRIES and not model.is_rasch:
        raise UserError(
            f"The items would have {size:,} parameters, which is too many with {len(answers):,} "
            "people. Fit fewer items at a time, or merge score categories."
        )
    point = structure.nearest(*(start or _first_guess(totals, model, has_step)))
    # With more people, a given gain means a smaller last step.
    tolerance = min(max((len(answers) / 30_000) ** 3, 1e-6), 0.04)
    top = maximise(likelihood, point, structure.bounds, tolerance)
    return Solution(answers, model, likelihood, *top)


def _distinct_rows(answers: Tensor, model: Specification) -> tuple[Tensor, Tensor]:
    """The answers, and how many people each row stands for ``[rows]``.

    In the plain Rasch model, people with the same trials and total have the same posterior, and
    the likelihood is linear in their answers. So one row of their mean answers stands for all.
    """
    if not model.is_rasch or model.means is not None:
        return answers, answers.new_ones(len(answers))
    margins = Margins.of(answers[..., 1], answers[..., 0] + answers[..., 1])
    sums = answers.new_zeros(len(margins.size), *answers.shape[1:])
    return sums.index_add_(0, margins.group, answers) / margins.size[:, None, None], margins.size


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
    intercepts = intercepts.where(has_step, torch.nan)
    items = ItemModel.of(model.scale, intercepts, torch.ones_like(floor), floor)
    return items, Population(floor.new_zeros(1), floor.new_ones(1))


class MarginalLikelihood:
    """The marginal log-likelihood of one table, as a function of a structure's point."""

    def __init__(self, answers: Tensor, counts: Tensor, structure: Structure) -> None:
        self.answers, self.counts, self.structure = answers, counts, structure
        self.integrator = Integrator(answers, reach=5 if structure.is_long else REACH)
        self.varied = structure.ties.any(2).any(0)  # which of an item's parameters are estimated
        self.ties = structure.ties[:, self.varied]
        self.bordered = structure.is_long and len(structure.owner) > 3 * len(answers)

    def __call__(self, point: Tensor) -> LogLikelihood:
        items, population = self.structure.items(point), self.structure.population(point)
        if not items.log_probabilities(point[:1]).isfinite().all():  # graded steps out of order
            return LogLikelihood(point.new_tensor(-torch.inf), point, point.clone)
        nodes, posterior = self.integrator(items, population)
        knots, weights = Knots(nodes, items), posterior.mass.mul_(self.counts / posterior.total)
        sums = self.integrator.sums(knots.weights(weights))
        by_item = (sums[..., None] * items.gradients(knots.abilities)).sum((0, 2))[:, self.varied]
        of_people = self._population_scores(slice(None), nodes, weights, population).sum(1)
        information = partial(self._information, items, population, nodes, weights)
        return LogLikelihood(
            posterior.log_likelihood @ self.counts,
            self._by_parameter(by_item[..., None], of_people[:, None])[:, 0],
            partial(information, 1, MAX_TERMS),
            partial(information, max(1, len(self.answers) // SAMPLE), 2),
        )

    def _by_parameter(self, of_items: Tensor, of_people: Tensor) -> Tensor:
        """Scores ``[parameters, n]`` from those of items ``[items, varied, n]`` and people."""
        scores = self.structure.gather(self.ties.mT.to(of_items) @ of_items)
        scores[self.structure.parts["mean"].start :] = of_people
        return scores

    def _information(
        self,
        items: ItemModel,
        population: Population,
        nodes: Tensor,
        weights: Tensor,
        stride: int,
        terms: int,
    ) -> Information:
        """The information with ability known, less the score's posterior covariance (Louis).

        That covariance is a sum of squares: of the score's coefficients on polynomials in ability
        that are orthonormal under the person's posterior. The score is smooth, so a few suffice.
        Only every ``stride``-th person is taken, and the small later terms come from a sample.
        """
        rows, knots = slice(None, None, stride), Knots(nodes, items)
        scale = float(self.counts.sum() / self.counts[rows].sum())
        sums = self.integrator.sums(knots.weights(weights[:, rows]), rows)
        information = self.structure.information(
            scale * self._item_curvature(items, knots.abilities, sums),
            scale * self._population_curvature(rows, nodes, weights[:, rows], population),
            self.bordered,
        )
        # Single precision is ample here. Tiny numbers are dropped, as subnormal ones are slow.
        gradients = items.gradients(knots.abilities)[..., self.varied].flatten(1).T
        gradients = hardshrink(gradients.float(), 1e-12).contiguous()
        people = torch.arange(len(self.answers), device=nodes.device)[rows]
        size = min(SAMPLE, max(100, CHUNK // max(len(gradients), len(nodes))))
        count = -(-len(people) // size)
        parts = [people[k::count] for k in range(count)]  # each is a fair sample
        series = [self._scores(k, gradients, knots, nodes, weights, population) for k in parts]
        free, earlier = torch.ones_like(self.structure.owner, dtype=torch.bool), 0 * nodes[0]
        leading = 2 if self.structure.spreads.numel() else 1  # the score for an SD is quadratic
        for term in range(terms):
            used = count if term < leading else min(count, -(-SAMPLE // size))
            scores = (next(part) * math.sqrt(scale * count / used) for part in series[:used])
            if isinstance(information, Bordered):
                information = information.minus_squares(torch.cat([*scores], 1))
            else:
                information -= sum(part @ part.T for part in scores)
            if term > 0 and terms > 2:
                variance = inverse(information, free, ridge=1e-3).diagonal()
                if (earlier / variance - 1).abs().max() < NEGLIGIBLE:
                    break
                earlier = variance
        return information

    def _scores(
        self,
        rows: Tensor,
        gradients: Tensor,
        knots: Knots,
        nodes: Tensor,
        weights: Tensor,
        population: Population,
    ) -> Iterator[Tensor]:
        """Some rows' coefficients ``[parameters, rows]`` on each polynomial in turn."""
        answers = self.answers[rows].float().permute(1, 2, 0).contiguous()
        for weighted in _orthonormal(nodes, weights[:, rows] / self.counts[rows]):
            weighted = weighted * self.counts[rows].sqrt()
            by_category = gradients @ hardshrink(knots.weights(weighted).float(), 1e-12)
            by_category = by_category.view(*answers.shape[:2], -1, len(rows))
            of_people = self._population_scores(rows, nodes, weighted, population)
            yield self._by_parameter(by_category.mul_(answers[:, :, None]).sum(1), of_people)

    def _item_curvature(self, items: ItemModel, nodes: Tensor, sums: Tensor) -> Tensor:
        """Minus the Hessian with ability known, when items are apart ``[items, few, few]``."""
        with torch.enable_grad():
            parameters = items.parameters.clone().requires_grad_()
            gradients = replace(items, parameters=parameters).gradients(nodes)
            totals = (sums[..., None] * gradients).sum((0, 1, 2))[self.varied]
            rows = [torch.autograd.grad(each, parameters, retain_graph=True)[0] for each in totals]
        return -self.ties.mT @ torch.stack(rows, 1)[..., self.varied] @ self.ties

    def _population_scores(
        self, rows: slice | Tensor, nodes: Tensor, weights: Tensor, population: Population
    ) -> Tensor:
        """Weighted sums over the nodes of the prior's score ``[parameters, rows]``."""
        means, spreads, (total, first, second) = self._moments(rows, nodes, weights, population)
        return torch.cat([means.T * first, spreads.T * (second - total)])

    def _population_curvature(
        self, rows: slice, nodes: Tensor, weights: Tensor, population: Population
    ) -> Tensor:
        means, spreads, (total, first, second) = self._moments(rows, nodes, weights, population)
        across = 2 * (means.T * first) @ spreads
        of_means = torch.cat([(means.T * total) @ means, across], 1)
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
