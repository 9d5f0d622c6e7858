"""Pyro's own NUTS, a chain at a time: far slower than the batched sampler, and a check on it."""

import torch
from pyro.infer import NUTS
from torch import Tensor

from simlab.rasch.inference.laplace import Laplace
from simlab.rasch.inference.potential import Potential, pyro_to_ourselves
from simlab.seeds import derive


class StockNUTS:
    """Chains that start in different modes, and do not jump between them."""

    name = "nuts"
    jumps = 0

    def __init__(self, potential: Potential, modes: Laplace, chains: int, seed: int) -> None:
        self.seed, self.device = seed, modes.centre.device
        self.transitions = self.divergences = 0
        self.kernels = [
            NUTS(potential_fn=lambda state: -potential.log_joint(state["position"]))
            for _ in range(chains)
        ]
        self.states = [{"position": modes.centre[k % len(modes.centre)]} for k in range(chains)]

    def run(self, draws: int, warmup: int = 0) -> Tensor:
        """The next positions ``[chains, draws, dimensions]``. Only the first run warms up."""
        with pyro_to_ourselves(derive(self.seed, "nuts", self.transitions), self.device):
            chains = [self._advance(chain, draws, warmup) for chain in range(len(self.kernels))]
        self.transitions += draws * len(chains)
        self.divergences = sum(len(one.diagnostics()["divergences"]) for one in self.kernels)
        return torch.stack(chains)

    def learn(self, positions: Tensor) -> None:
        """NUTS has adapted in its warm-up."""

    def _advance(self, chain: int, draws: int, warmup: int) -> Tensor:
        kernel, positions = self.kernels[chain], []
        if self.transitions:
            warmup = 0
        else:
            kernel.initial_params = self.states[chain]
            kernel.setup(warmup)
        for _ in range(warmup + draws):
            self.states[chain] = kernel.sample(self.states[chain])
            positions.append(self.states[chain]["position"].detach())
        return torch.stack(positions[warmup:])
