"""The layout of a map's units, and the Gaussian neighbourhood on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from simlab.dislex.network.layout import Size
from simlab.dislex.network.model import Model


@dataclass(frozen=True)
class Neighbourhood:
    """h of equation 2 over some epochs, as windows of offsets from the winner, in memory order.

    The grid lies inside a margin, so that an offset is one addition: `places[0]` takes a unit to
    its place, and `places[1]` takes a place to its unit, or to -1 in the margin.
    """

    places: Tensor  # [2, places]
    offsets: Tensor  # [epochs, window]
    falloff: Tensor  # [epochs, window]
    sizes: Tensor  # [epochs]: how much of the window lies within the cut-off
    ages: Sequence[float]  # the age that each epoch's window is for

    @property
    def arrays(self) -> tuple[Tensor, ...]:
        """What a kernel needs."""
        return self.places, self.offsets, self.falloff, self.sizes

    def on_cpu(self) -> "Neighbourhood":
        """This neighbourhood, for a user's rule."""
        places, offsets, falloff, sizes = (each.cpu() for each in self.arrays)
        return Neighbourhood(places, offsets, falloff, sizes, self.ages)

    def of(self, winners: Tensor, epochs: Tensor | int, alive: Tensor) -> tuple[Tensor, Tensor]:
        """The units around each winner and their activations, both `[winners, window]`.

        `epochs` says which of this neighbourhood's epochs each winner is in, or all are. Units that
        are not `alive` have level 0, like the margin.
        """
        size = int(self.sizes[epochs].max()) if len(winners) else 0
        place_of, unit_at = self.places  # `take` is several times as quick as an index
        centres = place_of.take(winners.long()).long()
        units = unit_at.take(centres[:, None] + self.offsets[epochs, :size]).long()
        levels = self.falloff[epochs, :size] * ((units >= 0) & alive.take(units))
        return units.clamp_(min=0), levels


@dataclass(frozen=True)
class Activity:
    """A map's activation for each word, as its active units; absent ones have level 0."""

    units: Tensor  # [words, window]
    levels: Tensor  # [words, window]

    @classmethod
    def strongest(cls, levels: Tensor, count: int) -> "Activity":
        """The `count` most active units in each row of `levels[words, units]`."""
        kept = levels.topk(min(count, levels.shape[1]), sorted=False)
        return cls(kept.indices, kept.values)


def neighbourhood(
    model: Model, ages: Sequence[float], device: torch.device, size: Size | None = None
) -> Neighbourhood:
    """The neighbourhood at each of these ages, which are a tuple or a range of epochs."""
    schedule = model.variance, model.half_life, model.cutoff
    return _neighbourhood(size or model.size, *schedule, ages, device)


@lru_cache(maxsize=64)
def _neighbourhood(
    size: Size,
    at_birth: float,
    half_life: float,
    cutoff: float,
    ages: Sequence[float],
    device: torch.device,
) -> Neighbourhood:
    variance = np.array([max(at_birth * 2 ** (-age / half_life), 1e-9) for age in ages])[:, None]
    limit = cutoff**2 * variance
    tall, wide = (int(min(limit.max() ** 0.5, side - 1)) for side in size)
    down, across = np.mgrid[-tall : tall + 1, -wide : wide + 1].reshape(2, -1)
    squared = down**2 + across**2
    units = np.arange(size[0] * size[1]).reshape(size)
    margined = np.pad(units, ((tall, tall), (wide, wide)), constant_values=-1)
    places = np.stack([np.resize(np.flatnonzero(margined >= 0), margined.size), margined.ravel()])
    sizes = (squared <= limit).sum(1)
    window = np.argsort(squared > limit, axis=1, kind="stable")[:, : sizes.max()]
    offsets = (down * margined.shape[1] + across)[window]
    falloff = np.exp(-squared[window] / (2 * variance)) * (squared[window] <= limit)
    return Neighbourhood(
        torch.tensor(places, dtype=torch.int32, device=device),
        torch.tensor(offsets, dtype=torch.int32, device=device),
        torch.tensor(falloff, dtype=torch.float32, device=device),
        torch.tensor(sizes, dtype=torch.int32, device=device),
        ages,
    )
