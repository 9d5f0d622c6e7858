"""From a log density and its modes to converged chains, by the quickest sampler that is sound."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import torch
from torch import Tensor

from simlab.rasch.inference.convergence import (
    Chains,
    Sampling,
    Traces,
    Watch,
    check_storage,
    sample_until_converged,
)
from simlab.rasch.inference.hamiltonian import BatchedHMC, Symmetry
from simlab.rasch.inference.independent import IndependenceSampler
from simlab.rasch.inference.laplace import Laplace
from simlab.rasch.inference.threads import one_thread

ALONE = 0.999  # a mode with this share of the posterior has no rival


class Density(Protocol):
    """A log density at positions ``[batch, dimensions]``."""

    def __call__(self, position: Tensor) -> tuple[Tensor, Tensor]:
        """The log densities ``[batch]`` and their gradients."""

    def log_density(self, position: Tensor) -> Tensor:
        """The log densities alone."""


@one_thread()
def sample_density(
    density: Density,
    modes: Laplace,
    traces_at: Traces,
    sampling: Sampling,
    generator: torch.Generator,
    watch: Watch,
    labelling: Symmetry | None = None,
    abandon: Callable[[Tensor], bool] = lambda positions: False,
) -> Chains:
    """Try independent proposals, and fall back on Hamiltonian chains if their checks fail.

    ``traces_at`` gives what must converge, and ``labelling`` puts classes in order. If Hamiltonian
    chains mix badly, ``abandon`` is asked with the draws so far whether to stop them.
    """
    check_storage(sampling, modes.centre.shape[1])
    if sampling.sampler == "auto" and modes.log_mass.softmax(0)[0] > ALONE:
        sampler = IndependenceSampler(density.log_density, modes, sampling.chains, generator)
        if sampler.is_sound():
            brief = replace(sampling, max_draws=min(sampling.max_draws, 3 * sampling.draws))
            # Chains that mix badly are stuck where the proposal is too thin.
            chains = sample_until_converged(sampler, traces_at, brief, watch, lambda _: True)
            if chains.converged and sampler.is_sound():
                return chains
    kernel = BatchedHMC(density, modes, sampling.chains, generator, labelling)
    return sample_until_converged(kernel, traces_at, sampling, watch, abandon)
