"""Which parameters a model has, and how they make up its items and its population."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

import torch
from torch import Tensor

from simlab.rasch.estimation.information import Bordered, Information, inverse
from simlab.rasch.estimation.population import LONG_TEST, Population
from simlab.rasch.estimation.scales import FLOOR, SLOPE, ItemModel

MAX_SLOPE = 12.0
MAX_FLOOR = 0.9
MAX_SIGMA = 25.0
#: Each kind of parameter, in order, with its bounds. An item that all pass ends at its bound.
BOUNDS = {
    "location": (-25.0, 25.0),
    "step": (-50.0, 50.0),
    "slope": (-MAX_SLOPE, MAX_SLOPE),
    "floor": (1e-6, MAX_FLOOR),
    "mean": (-25.0, 25.0),
    "spread": (math.log(1e-4), math.log(MAX_SIGMA)),
}
#: Groups share one grid, which the narrowest of them would make endlessly fine.
MIN_GROUP_SIGMA = 0.05


@dataclass(frozen=True, eq=False)
class Specification:
    """A model of one ability.

    Without slopes, the population's SD is estimated. With them it is 1, which sets the unit.

    Each design is ``[items or people, terms]``, and a weighted sum of its columns is fitted.
    """

    scale: str  # one of SCALES
    task: Tensor  # [items]: each one's place in `floors`
    floors: Sequence[float | None]  # each task's, or None to estimate it
    slopes: bool = False  # whether each item has its own
    locations: Tensor | None = None  # a design for items' mean intercepts; by default each is free
    copies: Sequence[int] = ()  # the last columns repeat these items, with own locations and slopes
    means: Tensor | None = None  # a design for the mean of a person's ability
    spreads: Tensor | None = None  # a design for the log of its SD

    @property
    def origin(self) -> Tensor:
        """The item that each column is, or is a copy of ``[items]``."""
        return self.task.new_tensor([*range(len(self.task) - len(self.copies)), *self.copies])

    @property
    def is_rasch(self) -> bool:
        """Whether the items follow the plain Rasch model."""
        return self.scale == "binomial" and not self.slopes and all(f == 0 for f in self.floors)


@dataclass(frozen=True, eq=False)
class Structure:
    """Linear maps from a point ``[parameters]`` to the items and to the population.

    Each item depends on only a few parameters: it is ``fixed + ties @ point[index]``.
    """

    scale: str
    fixed: Tensor  # [items, steps + 2]: the items at a point of zeros
    index: Tensor  # [items, few]
    ties: Tensor  # [items, steps + 2, few]
    owner: Tensor  # [parameters]: the item that, with its copies, alone depends on it; else −1
    means: Tensor  # [people or 1, terms]
    spreads: Tensor  # [people or 1, terms]
    parts: dict[str, slice] = field(repr=False)

    @classmethod
    def of(cls, model: Specification, has_step: Tensor) -> Structure:
        """The structure of a model whose items have these steps ``[items, steps]``."""
        zero = torch.zeros(len(has_step), dtype=torch.float64, device=has_step.device)
        given = zero.new_tensor([floor or 0 for floor in model.floors])[model.task]
        intercepts = zero[:, None].where(has_step, torch.nan)
        fixed = ItemModel.of(model.scale, intercepts, zero + (not model.slopes), given).parameters
        indices, ties, owners = zip(*_item_parameters(model, has_step.to(zero)), strict=True)
        one = zero.new_ones(1, 1)
        means = one[:, :0] if model.means is None else model.means
        spreads = one[:, : int(not model.slopes)] if model.spreads is None else model.spreads
        owners += tuple(model.task.new_full([design.shape[1]], -1) for design in (means, spreads))
        ends = list(accumulate(map(len, owners), initial=0))
        parts = {name: slice(ends[k], ends[k + 1]) for k, name in enumerate(BOUNDS)}
        index = torch.cat([own + first for own, first in zip(indices, ends, strict=False)], 1)
        owner = torch.cat(owners)
        return cls(model.scale, fixed, index, torch.cat(ties, 2), owner, means, spreads, parts)

    @property
    def is_long(self) -> bool:
        """Whether many items have parameters of their own."""
        return bool(self.owner.max() >= LONG_TEST)

    @property
    def bounds(self) -> tuple[Tensor, Tensor]:
        """The lowest and highest value of each parameter."""
        sizes = self.index.new_tensor([part.stop - part.start for part in self.parts.values()])
        lower, upper = self.fixed.new_tensor([*BOUNDS.values()]).repeat_interleave(sizes, 0).T
        if len(self.spreads) > 1:
            lower[self.parts["spread"]] = math.log(MIN_GROUP_SIGMA)
        return lower, upper

    def items(self, point: Tensor) -> ItemModel:
        """The items at a point."""
        return ItemModel(self.scale, self.fixed + (self.ties @ point[self.index, None])[..., 0])

    def population(self, point: Tensor) -> Population:
        """The population at a point."""
        mean, log_sigma = self.means @ point[self.parts["mean"]], point[self.parts["spread"]]
        return Population(mean, (self.spreads @ log_sigma).exp())

    def gather(self, by_item: Tensor) -> Tensor:
        """From derivatives in ``point[index]`` ``[items, few, ...]`` to ``[parameters, ...]``."""
        sums = by_item.new_zeros(len(self.owner), *by_item.shape[2:])
        return sums.index_add_(0, self.index.flatten(), by_item.flatten(0, 1))

    def information(self, by_item: Tensor, of_people: Tensor, bordered: bool) -> Information:
        """The sum of the items' blocks ``[items, few, few]`` and that of the population."""
        size = len(self.owner)
        last = torch.arange(self.parts["mean"].start, size).to(self.index)
        pairs = [torch.broadcast_tensors(k[..., None], k.unsqueeze(-2)) for k in (self.index, last)]
        rows, columns, values = (
            torch.cat([first.flatten(), second.flatten()])
            for first, second in (*zip(*pairs, strict=True), (by_item, of_people))
        )
        if bordered:
            return Bordered.of(self.owner, rows, columns, values)
        return values.new_zeros(size, size).index_put_((rows, columns), values, accumulate=True)

    def nearest(self, items: ItemModel, population: Population) -> Tensor:
        """The point that comes nearest to these items and this population, by least squares."""
        designs, targets = (self.means, self.spreads), (population.mean, population.sigma.log())
        products = torch.block_diag(*(design.T @ design for design in designs))
        normal = self.information(self.ties.mT @ self.ties, products, self.is_long)
        sums = self.gather(((items.parameters - self.fixed)[..., None] * self.ties).sum(1))
        sums[self.parts["mean"].start :] = torch.cat(
            [d.T @ target.expand(len(d)) for d, target in zip(designs, targets, strict=True)]
        )
        return inverse(normal, torch.ones_like(sums, dtype=torch.bool)) @ sums


def _item_parameters(model: Specification, has_step: Tensor) -> list[tuple[Tensor, Tensor, Tensor]]:
    """The index, ties and owner of the locations, steps, slopes and floors, each numbered from 0.

    An item that lacks a parameter points at the first, with ties of zero.
    """
    (items, steps), origin = has_step.shape, model.origin
    each = torch.arange(items).to(origin)[:, None]

    def placed(effects: Tensor, where: int | slice) -> Tensor:
        ties = has_step.new_zeros(items, steps + 2, effects.shape[-1])
        ties[:, where] = effects
        return ties

    locations = each, placed(has_step[..., None], slice(steps)), origin
    if model.locations is not None:
        terms = torch.arange(model.locations.shape[1]).to(origin)
        effects = placed(has_step[..., None] * model.locations[:, None], slice(steps))
        locations = terms.expand(items, -1), effects, torch.full_like(terms, -1)
    # A step parameter moves two neighbouring intercepts apart, and leaves their mean alone.
    gaps = has_step[: items - len(model.copies), 1:].long()
    number = (gaps.flatten().cumsum(0).view_as(gaps) - 1).clamp(min=0)[origin]
    apart = torch.eye(steps).to(has_step).diff(dim=1) * has_step[:, None, 1:]
    estimated = origin.new_tensor([floor is None for floor in model.floors])
    floor = (estimated.cumsum(0) - 1).clamp(min=0)[model.task, None]
    slopes, floors = int(model.slopes), int(estimated.any())
    of_floors = placed(estimated[model.task, None][:, :floors], FLOOR)
    return [
        locations,
        (number, placed(apart, slice(steps)), gaps.nonzero()[:, 0]),
        (each[:, :slopes], placed(has_step.new_ones(1, slopes), SLOPE), origin[: items * slopes]),
        (floor[:, :floors], of_floors, -estimated[estimated > 0]),
    ]
