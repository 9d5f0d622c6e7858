"""Hamiltonian Monte Carlo on all chains as one batch, with jumps between known modes."""

import math
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from simlab.rasch.inference.convergence import is_diverging
from simlab.rasch.inference.laplace import Laplace, LogDensity

DURATION = 1.9  # of a trajectory: a standard normal forgets its start after π/2
MAX_STEPS = 12
TARGET_ACCEPTANCE = 0.8
CAUTIOUS_ACCEPTANCE = 0.92  # once trajectories diverge, which shorter steps cure
DIVERGENCE = 1000.0  # an error in energy above this is a divergence, as in Stan and Pyro


class Symmetry(Protocol):
    """Classes whose every order has the same density, and one order to put them in."""

    def order(self, position: Tensor) -> Tensor:
        """The class ``[batch, labels]`` that belongs under each label."""

    def reorder(self, position: Tensor, order: Tensor) -> Tensor:
        """Positions ``[batch, dimensions]`` with their classes in that order."""

    def __call__(self, position: Tensor) -> Tensor:
        """Both together."""


class State(NamedTuple):
    """Where the chains are."""

    position: Tensor  # [chains, dimensions]
    log_density: Tensor  # [chains]
    gradient: Tensor  # [chains, dimensions]


class BatchedHMC:
    """Hamiltonian chains, which a second `run` continues.

    The curvature at the modes is the mass matrix, so warm-up tunes the step size. After each
    trajectory a chain is offered the matching point of another mode.
    """

    name = "hmc"

    def __init__(
        self,
        density: LogDensity,
        modes: Laplace,
        chains: int,
        generator: torch.Generator,
        labelling: Symmetry | None = None,
    ) -> None:
        self.density, self.modes = density, modes
        self.generator, self.labelling = generator, labelling
        shares = modes.log_mass.softmax(0)
        precisions = modes.inverse_root @ modes.inverse_root
        precision = torch.tensordot(shares, precisions, 1)
        # Each covariance is rootᵀ·root. The second suits the minor modes too: one that fills a
        # mostly empty class is far narrower, and would otherwise hold a chain for good.
        factors = torch.linalg.cholesky(torch.stack([precision, precisions.mean(0)]))
        # Not `inverse`: MKL's batched LU fails on large matrices once the thread count is set.
        identity = torch.eye(len(precision)).to(precision)
        self.roots = torch.linalg.solve_triangular(factors, identity, upper=False)
        # Laplace's shares are rough, so the smaller modes are offered more often than they imply.
        self.offers = (modes.log_mass / 2).softmax(0)
        self.step_size = len(precision) ** -0.25
        self.divergences = self.transitions = self.jumps = 0
        self._acceptance = TARGET_ACCEPTANCE

        # Chains start in different modes, so that R-hat notices if they cannot move between them.
        mode = torch.arange(chains, device=shares.device) % len(shares)
        noise = self._empty(chains, len(precision)).normal_(generator=generator)
        self.state = self._state(modes.centre[mode])
        start = self._state(modes.place(mode, noise))
        self._accept(start, torch.where(start.log_density.isfinite(), 0.0, -math.inf))

    def run(self, draws: int, warmup: int = 0) -> Tensor:
        """The next positions ``[chains, draws, dimensions]``, relabelled."""
        self._relabel()
        for tuned in range(1, warmup + 1):
            surplus = float(self._trajectory().clamp(max=0).exp().mean()) - self._acceptance
            self._jump()
            self.step_size *= math.exp(2 * surplus / tuned**0.7)
            if tuned % 10 == 0:
                self._relabel()
        states = []
        for _ in range(draws):
            self.divergences += int((self._trajectory() < -DIVERGENCE).sum())
            self.jumps += self._jump()
            self.transitions += len(self.state.position)
            states.append(self.state.position)
        positions = torch.stack(states, 1)
        if self.labelling:
            return self.labelling(positions.flatten(0, 1)).view(positions.shape)
        return positions

    def learn(self, positions: Tensor) -> None:
        """Move the mass matrix towards the covariance of these draws; a warm-up should follow.

        The curvature at a mode misses any long ridge along which people change class. Only the
        spread within modes counts: jumps cross the gaps between them, and steps that were sized to
        those gaps would diverge.
        """
        draws, root = positions.flatten(0, 1).clone(), self.roots[0]
        by_chain = [self._nearness(self.modes.standardise(chain)) for chain in positions]
        nearest = torch.cat(by_chain).argmax(1)
        for mode in nearest.unique():
            draws[nearest == mode] -= draws[nearest == mode].mean(0)
        trust = len(draws) / (len(draws) + 10 * len(root))
        covariance = (root.T @ root).lerp(draws.T.cov(), trust)
        self.roots[0] = torch.linalg.cholesky(covariance).T
        if is_diverging(self):
            self._acceptance = CAUTIOUS_ACCEPTANCE

    def _trajectory(self) -> Tensor:
        """One leapfrog trajectory per chain; returns the log acceptance ratios."""
        position, log_density, gradient = self.state
        steps = min(math.ceil(DURATION / self.step_size), MAX_STEPS)
        root = self.roots[int(self._empty().uniform_(generator=self.generator) < 0.25)]
        # A step of its own for each chain: the few short ones get a chain out of a narrow place.
        size = self._empty(len(position), 1).uniform_(0.55, 1.4, generator=self.generator)
        size = size.where(size > 0.6, 0.2) * min(self.step_size, DURATION / steps)
        momentum = torch.empty_like(position).normal_(generator=self.generator)
        energy = momentum.square().sum(1) / 2 - log_density
        kick = size / 2
        for _ in range(steps):
            momentum = momentum.addcmul(kick, gradient @ root.T)
            position = position.addcmul(size, momentum @ root)
            log_density, gradient = self.density(position)
            kick = size
        momentum = momentum.addcmul(size / 2, gradient @ root.T)
        gain = energy + log_density - momentum.square().sum(1) / 2
        gain = gain.nan_to_num(-math.inf, -math.inf)
        self._accept(State(position, log_density, gradient), gain)
        return gain

    def _jump(self) -> int:
        """Keep the standard score and change the mode; returns how many chains did.

        That move is reversible under the mixture q of the modes' normals, so the acceptance ratio
        is that of density / q. It is made with the classes in order, and must leave them in order:
        then it treats all K! copies of a mode alike, whichever of them a chain has wandered into.
        """
        if len(self.offers) == 1:
            return 0
        position, labelling = self.state.position, self.labelling
        if labelling:
            order = labelling.order(position)
            position = labelling.reorder(position, order)
        standard = self.modes.standardise(position)
        nearness = self._nearness(standard)
        source = torch.multinomial(nearness.softmax(1), 1, generator=self.generator)[:, 0]
        target = torch.multinomial(self.offers, len(source), True, generator=self.generator)
        score = standard.take_along_dim(source[None, :, None], 0)[0]
        position = self.modes.place(target, score)
        gain = nearness.logsumexp(1) - self._nearness(self.modes.standardise(position)).logsumexp(1)
        if labelling:
            gain[(labelling.order(position).diff() < 0).any(1)] = -math.inf
            position = labelling.reorder(position, order.argsort())
        offer = self._state(position)
        gain += offer.log_density - self.state.log_density
        return int((self._accept(offer, gain) & (source != target)).sum())

    def _relabel(self) -> None:
        """The mass matrix suits one order of the classes, so tuning returns the chains to it."""
        if self.labelling:
            self.state = self._state(self.labelling(self.state.position))

    def _nearness(self, standard: Tensor) -> Tensor:
        """The terms of log q ``[chains, modes]``."""
        return self.offers.log() - self.modes.log_volume - standard.square().sum(-1).T / 2

    def _accept(self, offer: State, gain: Tensor) -> Tensor:
        taken = gain > self._empty(len(gain)).uniform_(generator=self.generator).log()
        self.state = State(
            torch.where(taken[:, None], offer.position, self.state.position),
            torch.where(taken, offer.log_density, self.state.log_density),
            torch.where(taken[:, None], offer.gradient, self.state.gradient),
        )
        return taken

    def _state(self, position: Tensor) -> State:
        return State(position, *self.density(position))

    def _empty(self, *shape: int) -> Tensor:
        return self.roots.new_empty(shape)
