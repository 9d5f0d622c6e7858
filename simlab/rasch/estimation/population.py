"""Each person's posterior over ability, under any item model and a normal population."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from simlab.rasch.estimation.grid import REACH, Grid, Posterior
from simlab.rasch.estimation.scales import ItemModel, short_sum

#: With more items, interpolated curves and a bordered information matrix repay their overhead.
LONG_TEST = 100


class Population(NamedTuple):
    """The mean and SD of ability, each ``[people]``, or ``[1]`` where it is common to all."""

    mean: Tensor
    sigma: Tensor


class Knots:
    """A few abilities, from which the items' smooth curves are interpolated to a fine grid.

    A long test needs a fine grid, so evaluating every item at every node would cost more than in
    proportion to the items. A short test's knots are its nodes.
    """

    def __init__(self, nodes: Tensor, items: ItemModel) -> None:
        centre, half = (nodes[0] + nodes[-1]) / 2, (nodes[-1] - nodes[0]) / 2
        steps = items.intercepts.shape[1] if items.scale == "partial_credit" else 1
        # Chebyshev's error is about exp(−π·count / (half·slope)), so this gives eight digits.
        count = math.ceil(6 * half * items.slope.abs().max() * steps) + 8
        self.abilities, self.basis = nodes, None
        if len(items.slope) > LONG_TEST and count < len(nodes):
            degree = torch.arange(count).to(nodes)
            angle = math.pi * (degree + 0.5) / count
            at_nodes = (((nodes - centre) / half).clamp(-1, 1).acos()[:, None] * degree).cos()
            self.abilities = centre + half * angle.cos()
            self.basis = (2 * at_nodes @ (degree[:, None] * angle).cos() - 1) / count

    def values(self, at_knots: Tensor) -> Tensor:
        """From ``[knots, n]`` to ``[nodes, n]``."""
        return at_knots if self.basis is None else self.basis @ at_knots

    def weights(self, at_nodes: Tensor) -> Tensor:
        """Weights ``[knots, rows]`` that give the same sums as these ``[nodes, rows]``."""
        return at_nodes if self.basis is None else self.basis.T @ at_nodes


class Integrator:
    """Integrates ability out of one table, on a grid that follows the parameters.

    The grid's ``step`` is in SDs of the narrowest posterior, and its first ``reach`` in those of
    the population. ``answers`` are ``[people, items, categories]``.
    """

    def __init__(self, answers: Tensor, step: float = 1.1, reach: float = REACH) -> None:
        self.given = short_sum(answers)
        self.most, self.step, self.reach = self.given.amax(0), step, reach
        # When all have the same trials, the lowest category follows from the others.
        self.complete = bool((self.most - self.given.amin(0)).max() < 1e-9)
        self.design = answers[..., int(self.complete) :].flatten(1)

    def __call__(self, items: ItemModel, population: Population) -> tuple[Tensor, Posterior]:
        """The abilities ``[nodes]`` of the grid, and everyone's posterior over them."""
        mean, sigma = population
        low, high = (mean - self.reach * sigma).min(), (mean + self.reach * sigma).max()
        centre, half, unit = (low + high) / 2, (high - low) / 2, float(sigma.min())
        by_item = items.information(centre + half * torch.linspace(-1, 1, 33).to(half))
        # Two bounds on anyone's information: the first suits a whole test, the second an adaptive.
        most = min((by_item @ self.most).max(), (self.given @ by_item.amax(0)).max())
        information = float(most + 2 * items.slope.square().max()) * unit**2
        z = Grid.normal(mean, information, float(half) / unit, self.step).nodes
        nodes = centre + unit * z
        scale = (nodes[1] - nodes[0]) / (sigma * math.sqrt(2 * math.pi))
        log_prior = (nodes[:, None] - mean).div_(sigma).square_().div_(-2).add_(scale.log())
        knots = Knots(nodes, items)
        terms = items.log_probabilities(knots.abilities)
        if self.complete:
            log_prior += knots.values((terms[..., 0] @ self.most)[:, None])
            terms = terms[..., 1:] - terms[..., :1]
        posterior = Posterior.of(knots.values(terms.flatten(1) @ self.design.T).add_(log_prior))
        if posterior.spills:
            self.reach *= 1.12
            return self(items, population)
        return nodes, posterior

    def sums(self, weights: Tensor, rows: slice = slice(None)) -> Tensor:
        """Some rows' answers ``[nodes, items, categories]``, by their ``weights[nodes, rows]``."""
        sums = (weights @ self.design[rows]).unflatten(1, (len(self.most), -1))
        if not self.complete:
            return sums
        lowest = weights.sum(1, keepdim=True) * self.most - short_sum(sums)
        return torch.cat([lowest[..., None], sums], -1)


def posterior_moments(nodes: Tensor, posterior: Posterior) -> tuple[Tensor, Tensor]:
    """Each person's posterior mean and SD ``[people]``, given the grid's abilities ``[nodes]``."""
    mean, square = posterior.mean(torch.stack([nodes, nodes.square()], 1)).T
    return mean, (square - mean.square()).clamp(min=0).sqrt()
