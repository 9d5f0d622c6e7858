"""Any Pyro model as a log density over one vector, with its gradient by autograd."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from threading import RLock
from typing import Any

import pyro
import torch
from pyro import poutine
from pyro.distributions.util import scale_and_mask
from pyro.poutine.util import prune_subsample_sites
from torch import Tensor
from torch.distributions import biject_to, constraints
from torch.nn.functional import pad

from simlab.errors import UserError

BATCH = 16  # positions traced at once

_PYRO = RLock()


@contextmanager
def pyro_to_ourselves(seed: int, device: torch.device) -> Iterator[None]:
    """Pyro's handlers, parameters and randomness are global: borrow them, and hand them back."""
    devices = [device] if device.type == "cuda" else []
    with _PYRO, pyro.get_param_store().scope(), torch.random.fork_rng(devices):
        torch.manual_seed(seed)
        yield


class Potential:
    """A model's log joint density in unconstrained coordinates: its latent sites, end to end."""

    def __init__(self, model: Callable[..., Any], arguments: tuple[Any, ...], like: Tensor) -> None:
        self.model, self.arguments, self.like = model, arguments, like
        with pyro_to_ourselves(0, like.device):
            self.prototype = self.trace({})
        self.supports, self.shapes = {}, {}
        for name, site in self.prototype.items():
            if site["is_observed"]:
                continue
            support = site["fn"].support
            if support.is_discrete:
                raise UserError(
                    f"The model's site {name} is discrete, and these samplers follow a gradient. "
                    "Sum it out of the likelihood, as the mixture does with the classes."
                )
            self.supports[name], self.shapes[name] = support, _free(support, site["value"]).shape
        self.dimensions = sum(shape.numel() for shape in self.shapes.values())
        self._vectorised = True

    def __call__(self, position: Tensor) -> tuple[Tensor, Tensor]:
        """The log densities ``[batch]`` at positions ``[batch, dimensions]``, and the gradients."""
        log_densities, gradients = [], []
        for part in position.detach().split(BATCH):
            part = part.clone().requires_grad_()
            log_density = self.map(self.log_joint, part)
            log_densities.append(log_density.detach())
            gradients.append(torch.autograd.grad(log_density.sum(), part)[0])
        return torch.cat(log_densities), torch.cat(gradients)

    def log_density(self, position: Tensor) -> Tensor:
        """The log densities alone."""
        return torch.cat([self.map(self.log_joint, part) for part in position.split(BATCH)])

    def log_joint(self, position: Tensor) -> Tensor:
        """The log density at one position ``[dimensions]``."""
        sites = self.sites(position)
        terms = [log_jacobian for _, log_jacobian in sites.values()]
        for site in self.trace({name: value for name, (value, _) in sites.items()}).values():
            log_prob = site["fn"].log_prob(site["value"], *site["args"], **site["kwargs"])
            terms.append(scale_and_mask(log_prob, site["scale"], site["mask"]).sum())
        return sum(terms, position.new_zeros(()))

    def sites(self, position: Tensor) -> dict[str, tuple[Tensor, Tensor]]:
        """Each site's value at positions ``[..., dimensions]``, and its log Jacobian ``[...]``."""
        batch, found = position.shape[:-1], {}
        parts = position.split([shape.numel() for shape in self.shapes.values()], -1)
        for (name, shape), part in zip(self.shapes.items(), parts, strict=True):
            value, log_jacobian = _constrained(self.supports[name], part.reshape(batch + shape))
            found[name] = value, log_jacobian.reshape(*batch, -1).sum(-1)
        return found

    def trace(self, values: Mapping[str, Tensor]) -> dict[str, Any]:
        """The sample sites of a run of the model, with those named at these values."""
        with _PYRO, pyro.validation_enabled(False):
            conditioned = poutine.condition(self.model, dict(values))
            trace = prune_subsample_sites(poutine.trace(conditioned).get_trace(*self.arguments))
        return {name: site for name, site in trace.nodes.items() if site["type"] == "sample"}

    def position(self, values: Mapping[str, Tensor], generator: torch.Generator) -> Tensor:
        """A start: each site at the value of that name if it can take it, and else at random."""
        parts = []
        for name, shape in self.shapes.items():
            part, support = self.like.new_empty(shape), self.supports[name]
            part.uniform_(-1, 1, generator=generator)
            value = values.get(name)
            if value is not None and value.shape == self.prototype[name]["value"].shape:
                part = _free(support, value) if support.check(value).all() else part
            parts.append(part)
        return torch.cat([part.flatten() for part in parts])

    def map(self, function: Callable[[Tensor], Any], position: Tensor) -> Any:
        """A function of one position, on a batch: at once, unless the model branches on values."""
        if self._vectorised:
            try:
                return torch.vmap(function)(position)
            except RuntimeError:  # a fault of the model's own is raised again below
                self._vectorised = False
        results = [function(row) for row in position]
        if isinstance(results[0], dict):
            return {name: torch.stack([each[name] for each in results]) for name in results[0]}
        return torch.stack(results)


def _constrained(support: constraints.Constraint, free: Tensor) -> tuple[Tensor, Tensor]:
    """Shares are log-ratios to the last one, as on the mixture's fast path."""
    if support is constraints.simplex:
        logs = pad(free, (0, 1)).log_softmax(-1)
        return logs.exp(), logs
    transform = biject_to(support)
    value = transform(free)
    return value, transform.log_abs_det_jacobian(free, value)


def _free(support: constraints.Constraint, value: Tensor) -> Tensor:
    if support is constraints.simplex:
        return (value[..., :-1] / value[..., -1:]).log()
    return biject_to(support).inv(value)
