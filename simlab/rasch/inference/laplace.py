"""A normal approximation around each mode of a posterior, and its share of the mass."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import torch
from torch import Tensor

LogDensity = Callable[[Tensor], tuple[Tensor, Tensor]]
"""From positions ``[batch, dimensions]``, the log densities and their gradients."""


class Laplace(NamedTuple):
    """Normal densities, one per mode; ``root`` is the symmetric square root of the covariance."""

    centre: Tensor  # [modes, dimensions]
    root: Tensor  # [modes, dimensions, dimensions]
    inverse_root: Tensor
    log_volume: Tensor  # [modes]: log det root
    log_mass: Tensor  # [modes]: the log of the density's integral around the mode

    @classmethod
    def around(cls, density: LogDensity, centre: Tensor, *, widest: float) -> Laplace:
        """One mode, by differences of the gradient; no variance is put above ``widest``."""
        dimensions, nudge = len(centre), 1e-6
        log_densities, gradients = density(
            centre + nudge * torch.eye(dimensions + 1, dimensions).to(centre)
        )
        precision = (gradients[-1] - gradients[:-1]) / nudge
        curvature, axes = torch.linalg.eigh((precision + precision.T) / 2)
        # A climb can end on a saddle, which would outweigh true modes if it counted as flat.
        scale = curvature.abs().clamp(min=1 / widest).rsqrt()
        log_volume = scale.log().sum()
        log_mass = log_densities[-1] + log_volume + dimensions / 2 * math.log(2 * math.pi)
        parts = centre, axes * scale @ axes.T, axes / scale @ axes.T, log_volume, log_mass
        return cls(*(part[None] for part in parts))

    @classmethod
    def join(cls, several: Iterable[Laplace]) -> Laplace:
        return cls(*map(torch.cat, zip(*several, strict=True)))

    def take(self, chosen: Tensor | slice) -> Laplace:
        return Laplace(*(part[chosen] for part in self))

    def standardise(self, position: Tensor) -> Tensor:
        """Standard scores ``[modes, batch, dimensions]`` of positions ``[batch, dimensions]``."""
        return (position - self.centre[:, None]) @ self.inverse_root

    def place(self, mode: Tensor, standard: Tensor) -> Tensor:
        """Standard scores ``[batch, dimensions]`` as positions around the modes ``[batch]``."""
        return self.centre[mode] + (self.root[mode] @ standard[..., None])[..., 0]
