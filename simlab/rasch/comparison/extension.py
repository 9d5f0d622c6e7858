"""What the models that extend one normal ability share: their fit, their score and their draws."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from simlab.rasch.data.responses import Responses
from simlab.rasch.inference.convergence import NO_WATCH, Chains, Sampling, Watch
from simlab.rasch.inference.laplace import Laplace
from simlab.rasch.inference.optimiser import Evaluation, Optimum, maximise_many
from simlab.rasch.inference.sampling import sample_density
from simlab.rasch.mixture.density import MixtureGeometry
from simlab.rasch.mixture.modes import MixtureEstimate
from simlab.rasch.mixture.parameters import MixtureParameters
from simlab.rasch.mixture.search import tolerance_for
from simlab.seeds import torch_stream


class Score(NamedTuple):
    """A log-likelihood. Only the optimiser asks for the variances of its `Evaluation`."""

    log_density: Tensor  # [batch]
    gradient: Tensor  # [batch, dimensions]
    variances: Callable[[], Tensor]


class Extension(ABC):
    """A model whose position is that of a mixture of one class, followed by its own coordinates."""

    batch: int  # positions to evaluate at once
    own_start: Tensor  # [own coordinates]

    def __init__(self, base: MixtureEstimate) -> None:
        self.base, self.responses = base, base.responses
        self.geometry = MixtureGeometry(base.coordinates, base.priors)
        self.shared = base.coordinates.dimensions(1)
        self.log_binomial = self.responses.log_binomial

    @abstractmethod
    def log_likelihood(self, position: Tensor) -> Tensor:
        """Each person's ``[batch, people]``, for at most `batch` positions."""

    @abstractmethod
    def own_prior(self, own: Tensor) -> tuple[Tensor, Tensor]:
        """The log prior ``[batch]`` of its own coordinates, and its gradient."""

    @abstractmethod
    def score(self, position: Tensor, counted: Tensor) -> Score:
        """The log-likelihood of the people counted ``[batch, people]``, and its gradient."""

    @abstractmethod
    def cell_probabilities(self, position: Tensor, generator: torch.Generator) -> Tensor:
        """Every p_ij ``[batch, people, items]`` at a draw of each person's latent values."""

    def for_sampling(self) -> Extension:
        """The same model, at the precision that a sampler needs."""
        return self

    def parameters(self, position: Tensor) -> MixtureParameters:
        """The easiness (as one class's logits), σ and floors at positions."""
        return self.base.coordinates.parameters(position[..., : self.shared])

    def ridges(self) -> Tensor:
        """Directions for the optimiser: those of one class."""
        return torch.nn.functional.pad(self.geometry.ridges(1), (0, len(self.own_start)))

    def fit(self, start: Tensor, counted: Tensor) -> Optimum:
        """The posterior modes given the people counted ``[folds, people]``, from one class's."""
        position = torch.cat([start, self.own_start.expand(len(start), -1)], 1)
        return self.maximise(position, counted, tolerance_for(counted.shape[1]))

    def maximise(
        self, start: Tensor, counted: Tensor, tolerance: float, steps: int = 300
    ) -> Optimum:
        """The same, from whole positions ``[folds, dimensions]``."""

        def objective(position: Tensor, runs: Tensor) -> Evaluation:
            log_density, gradient, variances = self._posterior(position, counted[runs])
            return Evaluation(log_density, gradient, variances())

        return maximise_many(objective, start, self.ridges(), self.batch, tolerance, steps)

    def pointwise(self, position: Tensor) -> Tensor:
        """Each person's log-likelihood ``[batch, people]``."""
        return torch.cat([self.log_likelihood(part) for part in position.split(self.batch)])

    def log_density(self, position: Tensor) -> Tensor:
        """The log joint density ``[batch]``."""
        return self.pointwise(position).sum(1) + self._prior(position)[0]

    def __call__(self, position: Tensor) -> tuple[Tensor, Tensor]:
        """The log joint density ``[batch]`` and its gradient."""
        everyone = torch.ones_like(self.log_binomial)
        parts = position.split(self.batch)
        found = (self._posterior(part, everyone.expand(len(part), -1))[:2] for part in parts)
        log_densities, gradients = zip(*found, strict=True)
        return torch.cat(log_densities), torch.cat(gradients)

    def _posterior(self, position: Tensor, counted: Tensor) -> Score:
        log_density, gradient = self._prior(position)
        found = self.score(position, counted)
        return Score(found.log_density + log_density, found.gradient + gradient, found.variances)

    def _prior(self, position: Tensor) -> tuple[Tensor, Tensor]:
        weights = torch.ones_like(position[:, :1])
        log_density, gradient = self.geometry.prior(position[:, : self.shared], weights)
        own_log_density, own_gradient = self.own_prior(position[:, self.shared :])
        return log_density + own_log_density, torch.cat([gradient, own_gradient], 1)


@dataclass(frozen=True, eq=False)
class ExtensionFit:
    """Posterior draws of such a model."""

    model: Extension
    chains: Chains

    @property
    def responses(self) -> Responses:
        return self.model.responses

    @property
    def converged(self) -> bool:
        return self.chains.converged

    def cell_probabilities(self, draws: int, generator: torch.Generator) -> Tensor:
        """Posterior draws of every p_ij, ``[draws, people, items]``."""
        every = self.chains.positions.flatten(0, 1)
        chosen = torch.randint(len(every), (draws,), generator=generator, device=every.device)
        parts = every[chosen].split(self.model.batch)
        tables = [self.model.cell_probabilities(part, generator) for part in parts]
        return torch.cat(tables).double()


def sample_extension(
    model: Extension, mode: Tensor, sampling: Sampling, seed: int = 0, watch: Watch = NO_WATCH
) -> ExtensionFit:
    """Sample around a model's mode ``[dimensions]`` until every coordinate has converged."""
    widest = model.base.priors.widest(len(model.responses.items))
    laplace = Laplace.around(model, mode, widest=widest)
    model = model.for_sampling()
    generator = torch_stream(seed, "chains", watch.name, device=mode.device)

    def traces_at(positions: Tensor) -> dict[str, Tensor]:
        return {f"position[{k}]": trace for k, trace in enumerate(positions.unbind(-1))}

    chains = sample_density(model, laplace, traces_at, sampling, generator, watch)
    return ExtensionFit(model, chains)
