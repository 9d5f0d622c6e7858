"""A mixture's parameters, and the unconstrained coordinates in which they are fitted."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from simlab.rasch.data.responses import Responses

#: Each task's guessing floor: its level, or None to estimate it. A task left out has none.
Floors: TypeAlias = Mapping[str, float | None]
NO_FLOOR = 0.05  # an estimate under this is not worth a mention


class MixtureParameters(NamedTuple):
    """One set of a mixture's parameters, or a batch ``[...]`` of them."""

    logits: Tensor  #: ``[..., classes, items]``: a class's ability less its difficulty of the item
    weights: Tensor  #: ``[..., classes]``: η, the classes' shares of people
    sigma: Tensor  #: ``[...]``: the SD of ability within a class
    floor: Tensor | None = None  #: ``[..., items]``: the chance of a correct guess, if any

    def chances(self, logits: Tensor) -> Tensor:
        """The chance of a correct answer at logits ``[..., classes or people, items]``."""
        known = logits.sigmoid()
        return known if self.floor is None else known + self.floor.unsqueeze(-2) * (1 - known)

    def accuracy(self) -> Tensor:
        """Each class's chance of a correct answer ``[..., classes, items]``, averaged over ε."""
        nodes, weights = np.polynomial.hermite_e.hermegauss(21)
        sigma = self.sigma[..., None, None]
        shares = zip(nodes.tolist(), (weights / weights.sum()).tolist(), strict=True)
        terms = (share * self.chances(self.logits + sigma * node) for node, share in shares)
        return sum(terms, torch.zeros_like(self.logits))

    def apply(self, change: Callable[[Tensor], Tensor]) -> MixtureParameters:
        """With the same change made to every field."""
        return MixtureParameters(*(change(part) for part in self if part is not None))

    def take(self, chosen: Tensor | slice | int) -> MixtureParameters:
        """Some of a batch."""
        return self.apply(lambda part: part[chosen])

    def split(self, size: int) -> Iterator[MixtureParameters]:
        """A batch, in parts of at most that size."""
        return (self.take(slice(first, first + size)) for first in range(0, len(self.sigma), size))

    def relabelled(self, order: Tensor) -> MixtureParameters:
        """With the classes in another order ``[..., classes]``."""
        logits = self.logits.take_along_dim(order[..., None], -2)
        return self._replace(logits=logits, weights=self.weights.take_along_dim(order, -1))


@dataclass(frozen=True, eq=False)
class Coordinates:
    """A position holds the logits, log(η_k / η_K) for k < K, the floors' logits, and log σ."""

    given: Tensor | None  # [items]: the floors that are fixed, or None without guessing
    estimated: Tensor  # [estimated floors, items]: which items each belongs to

    @classmethod
    def of(cls, responses: Responses, floors: Floors) -> Coordinates:
        """The coordinates of a table's mixtures with these floors."""
        tasks, like = responses.items["task"].tolist(), responses.trials
        free = [task for task in responses.tasks if floors.get(task, 0) is None]
        given = like.new_tensor([floors.get(task) or 0 for task in tasks])
        estimated = like.new_tensor([[task == own for task in tasks] for own in free])
        return cls(given if free or given.any() else None, estimated.view(len(free), len(tasks)))

    @property
    def items(self) -> int:
        return self.estimated.shape[1]

    def dimensions(self, classes: int) -> int:
        """The length of a position."""
        return classes * (self.items + 1) + len(self.estimated)

    def classes(self, position: Tensor) -> int:
        """How many classes a position holds."""
        return (position.shape[-1] - len(self.estimated)) // (self.items + 1)

    def split(self, position: Tensor) -> tuple[Tensor, ...]:
        """The four parts of positions ``[..., dimensions]``."""
        classes = self.classes(position)
        return position.split([classes * self.items, classes - 1, len(self.estimated), 1], -1)

    def floor(self, estimates: Tensor) -> Tensor | None:
        """Each item's floor ``[..., items]``, given those that are estimated ``[..., floors]``."""
        return None if self.given is None else self.given + estimates @ self.estimated

    def floor_estimates(self, floor: Tensor) -> Tensor:
        """The reverse of `floor`."""
        return floor @ self.estimated.T / self.estimated.sum(1)

    def parameters(self, position: Tensor) -> MixtureParameters:
        """The parameters at positions ``[..., dimensions]``."""
        logits, log_ratios, floors, log_sigma = self.split(position)
        return MixtureParameters(
            logits.unflatten(-1, (-1, self.items)),
            pad(log_ratios, (0, 1)).softmax(-1),
            log_sigma[..., 0].exp(),
            None if self.given is None else self.floor(floors.sigmoid()),
        )

    def position(self, parameters: MixtureParameters) -> Tensor:
        """The reverse of `parameters`."""
        logits, weights, sigma, floor = parameters
        log_ratios = (weights[..., :-1] / weights[..., -1:]).log()
        floors = [] if floor is None else [self.floor_estimates(floor).logit()]
        return torch.cat([logits.flatten(-2), log_ratios, *floors, sigma.log()[..., None]], -1)
