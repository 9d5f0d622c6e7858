"""Metropolis–Hastings with independent proposals, for a posterior with one plain mode.

The proposal is the product of the posterior's own slices along the axes of its Laplace
approximation, so it follows a skew that a normal would miss. The chains are exact. A draw costs one
density without its gradient, and all are evaluated as one batch.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from simlab.rasch.inference.diagnostics import pareto_shape
from simlab.rasch.inference.laplace import Laplace

KNOTS = (0.8, 1.7, 2.8, 4.5, 8.0, 14.0)  # in SDs, on either side of the mode
BINS = 560
TEMPER = 0.96  # the proposal is a little wider than the slices
UNREACHED = -11.0  # the most log chance of a slice's last bin: nothing beyond it is proposed
PILOT = 256  # proposals by which it is judged
LEAST_ACCEPTANCE = 0.55
MOST_PARETO_SHAPE = 0.7  # of the weights' tail: above it, mass may be missed


class IndependenceSampler:
    """Chains whose proposals do not depend on where they are."""

    name = "independent"
    divergences = jumps = 0

    def __init__(
        self,
        log_density: Callable[[Tensor], Tensor],
        mode: Laplace,
        chains: int,
        generator: torch.Generator,
    ) -> None:
        self.log_density, self.generator, self.transitions = log_density, generator, 0
        self.centre, self.root = mode.centre[0], mode.root[0]
        self.log_chances = self._slices()
        positions, weights = self._propose(max(PILOT, chains))
        self.weights = [weights]
        start = torch.multinomial(weights.softmax(0), chains, True, generator=generator)
        self.position, self.weight = positions[start], weights[start]

    def is_sound(self) -> bool:
        """Whether the proposals so far are often accepted, and seem to cover the posterior."""
        weights = torch.cat(self.weights).softmax(0).sort().values
        # A chain at i accepts j with chance min(1, w_j / w_i), and is at i with chance w_i.
        acceptance = float(2 * weights.cumsum(0).mean()) - 1 / len(weights)
        if acceptance < LEAST_ACCEPTANCE or self.log_chances[:, [0, -1]].max() > UNREACHED:
            return False
        piloting = len(self.weights) == 1  # too few draws to show a tail
        return piloting or pareto_shape(weights.cpu().numpy()) < MOST_PARETO_SHAPE

    def run(self, draws: int, warmup: int = 0) -> Tensor:
        """The next positions ``[chains, draws, dimensions]``; the pilot was the warm-up."""
        chains = len(self.position)
        positions, weights = self._propose(draws * chains)
        self.weights.append(weights)
        self.transitions += len(weights)
        bars = weights - torch.empty_like(weights).uniform_(generator=self.generator).log()
        positions = torch.cat([self.position, positions])
        weights = torch.cat([self.weight, weights])
        held, visited, values = np.arange(chains), [], weights.cpu().numpy()
        for draw, bar in enumerate(bars.view(draws, chains).cpu().numpy(), 1):
            held = np.where(bar > values[held], draw * chains + np.arange(chains), held)
            visited.append(held)
        self.position, self.weight = positions[held], weights[held]
        return positions[np.stack(visited, 1)]

    def learn(self, positions: Tensor) -> None:
        """The proposal stays as it is."""

    def _slices(self) -> Tensor:
        """The log chance of each bin along each axis ``[dimensions, bins]``."""
        knots = np.array([*(-knot for knot in reversed(KNOTS)), 0, *KNOTS])
        at = self.centre.new_tensor(knots)
        points = (self.centre + at[:, None] * self.root[:, None]).flatten(0, 1)
        log_densities = self.log_density(points).nan_to_num(-torch.inf).view(len(self.root), -1)
        log_densities = (log_densities - log_densities[:, [len(KNOTS)]]).clamp(min=-200)
        middles = ((np.arange(BINS) + 0.5) / BINS * 2 - 1) * KNOTS[-1]
        # What is interpolated is the departure from a normal, which is small and smooth.
        departures = (log_densities + at.square() / 2).cpu().numpy()
        smooth = np.stack([np.interp(middles, knots, row) for row in departures]) - middles**2 / 2
        return (TEMPER * self.centre.new_tensor(smooth)).log_softmax(1)

    def _propose(self, count: int) -> tuple[Tensor, Tensor]:
        """Positions, and the logs of their density over the proposal's."""
        bins = torch.multinomial(self.log_chances.exp(), count, True, generator=self.generator)
        within = self.centre.new_empty(bins.shape).uniform_(generator=self.generator)
        standard = ((bins + within) / BINS * 2 - 1) * KNOTS[-1]
        positions = self.centre + standard.T @ self.root
        weights = self.log_density(positions) - self.log_chances.gather(1, bins).sum(0)
        return positions, weights.nan_to_num(-1e300)
