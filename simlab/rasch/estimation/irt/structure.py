"""Which parameters a wider model has, and how they make up its items and its population."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from simlab.errors import UserError
from simlab.rasch.estimation.marginal import MAX_SIGMA
from simlab.rasch.estimation.population import Population
from simlab.rasch.estimation.scales import FLOOR, SLOPE, ItemModel

MAX_SLOPE = 12.0
MAX_FLOOR = 0.9
MAX_PARAMETERS = 4500
#: Each kind of parameter, in order, with its bounds. An item that all pass ends at its bound.
BOUNDS = {
    "location": (-25.0, 25.0),
    "step": (-50.0, 50.0),
    "slope": (-MAX_SLOPE, MAX_SLOPE),
    "floor": (1e-6, MAX_FLOOR),
    "mean": (-25.0, 25.0),
    "spread": (math.log(0.05), math.log(MAX_SIGMA)),
}


@dataclass(frozen=True, eq=False)
class Specification:
    """A model of one ability.

    Without slopes, the population's SD is estimated. With them it is 1, which sets the unit.

    Attributes:
        scale: One of ``SCALES``.
        task: Each item's task ``[items]``, as a place in ``floors``.
        floors: Each task's floor, or None to estimate it.
        slopes: Whether each item has its own slope.
        locations: ``[items, terms]``, whose weighted sum is an item's mean intercept. By default
            each item has its own.
        copies: The table's last columns are copies of these items, with locations of their own.
        means: ``[people, terms]``, whose weighted sum is the mean of a person's ability.
        spreads: ``[people, terms]``, whose weighted sum is the log of its SD.
    """

    scale: str
    task: Tensor
    floors: Sequence[float | None]
    slopes: bool = False
    locations: Tensor | None = None
    copies: Sequence[int] = ()
    means: Tensor | None = None
    spreads: Tensor | None = None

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
    """Linear maps from a point ``[parameters]`` to the items and to the population."""

    scale: str
    fixed: Tensor  # [items, steps + 2]: the items at a point of zeros
    ties: Tensor  # [items, steps + 2, item parameters]
    means: Tensor  # [people or 1, terms]
    spreads: Tensor  # [people or 1, terms]
    parts: dict[str, slice] = field(repr=False)

    @classmethod
    def of(cls, model: Specification, has_step: Tensor) -> Structure:
        """The structure of a model whose items have these steps ``[items, steps]``."""
        count = int(has_step.sum()) + (len(has_step) if model.slopes else 0)
        if count > MAX_PARAMETERS:
            raise UserError(
                f"The items would have {count:,} parameters, and the limit is {MAX_PARAMETERS:,}. "
                "Fit fewer items at a time, or merge score categories."
            )
        zero = torch.zeros(len(has_step), dtype=torch.float64, device=has_step.device)
        given = zero.new_tensor([floor or 0 for floor in model.floors])[model.task]
        intercepts = zero[:, None].where(has_step, torch.nan)
        fixed = ItemModel.of(model.scale, intercepts, zero + (not model.slopes), given).parameters
        columns = _item_columns(model, has_step.to(zero))
        one = zero.new_ones(1, 1)
        means = one[:, :0] if model.means is None else model.means
        spreads = one[:, : int(not model.slopes)] if model.spreads is None else model.spreads
        sizes = torch.tensor([0, *(part.shape[-1] for part in (*columns, means, spreads))])
        ends = sizes.cumsum(0).tolist()
        parts = {name: slice(ends[k], ends[k + 1]) for k, name in enumerate(BOUNDS)}
        return cls(model.scale, fixed, torch.cat(columns, -1), means, spreads, parts)

    @property
    def bounds(self) -> tuple[Tensor, Tensor]:
        """The lowest and highest value of each parameter."""
        sizes = {name: part.stop - part.start for name, part in self.parts.items()}
        pairs = [BOUNDS[name] for name, size in sizes.items() for _ in range(size)]
        lower, upper = self.fixed.new_tensor(pairs).T
        return lower, upper

    def items(self, point: Tensor) -> ItemModel:
        """The items at a point."""
        return ItemModel(self.scale, self.fixed + self.ties @ point[: self.ties.shape[-1]])

    def population(self, point: Tensor) -> Population:
        """The population at a point."""
        mean, log_sigma = self.means @ point[self.parts["mean"]], point[self.parts["spread"]]
        return Population(mean, (self.spreads @ log_sigma).exp())

    def nearest(self, items: ItemModel, population: Population) -> Tensor:
        """The point that comes nearest to these items and this population, by least squares."""
        gaps = [
            (self.ties.flatten(0, 1), (items.parameters - self.fixed).flatten()),
            (self.means, population.mean),
            (self.spreads, population.sigma.log()),
        ]
        solutions = []
        for design, target in gaps:
            target = target.expand(len(design))
            solutions.append(torch.linalg.solve(design.T @ design, design.T @ target))
        return torch.cat(solutions)


def _item_columns(model: Specification, has_step: Tensor) -> list[Tensor]:
    """What each location, step, slope and floor adds to the items ``[items, steps + 2, n]``."""
    items, steps = has_step.shape
    own = torch.eye(items).to(has_step)

    def placed(design: Tensor, where: int | slice) -> Tensor:
        columns = has_step.new_zeros(items, steps + 2, design.shape[-1])
        columns[:, where] = design
        return columns

    locations = own if model.locations is None else model.locations
    # A step parameter moves two neighbouring intercepts apart, and leaves their mean alone.
    shared = one_hot(model.origin).to(own)
    item, step = has_step[: shared.shape[1], 1:].nonzero().T
    apart = torch.eye(steps).to(own).diff(dim=1)[:, step] * shared[:, None, item]
    estimated = [task for task, floor in enumerate(model.floors) if floor is None]
    return [
        placed(has_step[..., None] * locations[:, None], slice(steps)),
        placed(apart, slice(steps)),
        placed(shared if model.slopes else shared[:, :0], SLOPE),
        placed(one_hot(model.task, len(model.floors)).to(own)[:, estimated], FLOOR),
    ]
