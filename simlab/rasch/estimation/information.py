"""The information matrix of a long test, in a form whose cost is linear in the items.

With abilities known, an item's parameters inform only each other and the few that all items share.
The matrix is then block-diagonal with a border. Not knowing the abilities subtracts U·Uᵀ, with a
few columns for each person. But A − U·Uᵀ is the Schur complement of [[A, U], [Uᵀ, I]], so U just
widens the border, and only a matrix as wide as the border is ever inverted (Woodbury's identity).
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import torch
from torch import Tensor
from torch.nn.functional import pad

#: A direction is slight if it takes away less than this share of the information along it.
SLIGHT = 0.03
#: But the strongest always stay, as little information may be left along them.
LEAST_KEPT = 16


@dataclass(frozen=True, eq=False)
class Bordered:
    """An information matrix, in which each parameter is one item's own or is shared."""

    owner: Tensor  # [parameters]: the item, or −1 if shared
    place: Tensor  # [parameters]: in the item's block, or in the corner
    blocks: Tensor  # [items, own, own]
    border: Tensor  # [parameters, width]; zero in the rows of shared parameters
    corner: Tensor  # [width, width]: the shared parameters, and then the columns of U
    squares: Tensor  # [parameters]: the matrix's diagonal

    @classmethod
    def of(cls, owner: Tensor, rows: Tensor, columns: Tensor, values: Tensor) -> Bordered:
        """The sum of these entries, each ``[entries]``, none of which links two items."""
        ordered, order = owner.sort(stable=True)
        rank = torch.arange(len(owner)).to(owner) - torch.searchsorted(ordered, ordered)
        place, items = rank[order.argsort()], int(owner.max()) + 1
        own, size, shared = owner >= 0, int(place[owner >= 0].max()) + 1, int((owner < 0).sum())

        def summed(shape: tuple[int, ...], kept: Tensor, *index: Tensor) -> Tensor:
            places = tuple(each[kept] for each in index)
            return values.new_zeros(shape).index_put_(places, values[kept], accumulate=True)

        row, column = place[rows], place[columns]
        return cls(
            owner,
            place,
            summed((items, size, size), own[rows] & own[columns], owner[rows], row, column),
            summed((len(owner), shared), own[rows] & ~own[columns], rows, column),
            summed((shared, shared), ~own[rows] & ~own[columns], row, column),
            summed((len(owner),), rows == columns, rows),
        )

    def diagonal(self) -> Tensor:
        return self.squares

    def minus_squares(self, vectors: Tensor) -> Bordered:
        """Less U·Uᵀ, for U ``[parameters, columns]``, of which the slight directions are dropped.

        Many people share a few directions, such as a shift of all items. The rest are each one
        person's noise, which on a long test alters the errors by about a thousandth.
        """
        relative = vectors * self.squares.abs().clamp(min=0.1).rsqrt().to(vectors)[:, None]
        strengths, directions = torch.linalg.eigh((relative.T @ relative).double())
        kept = max(LEAST_KEPT, int((strengths > SLIGHT).sum()))
        own, width, vectors = self.owner >= 0, len(self.corner), vectors.double()
        # Little is known of a floor once the items adapt to it, so that direction stays too.
        basis = self.inverse(torch.ones_like(own), torch.full_like(self.squares, 1e-3)).basis
        directions = torch.cat([directions[:, -kept:], vectors.T @ basis[:, self.place[~own]]], 1)
        vectors = vectors @ torch.linalg.qr(directions).Q
        across = pad(vectors[~own], (0, 0, 0, width - int((~own).sum())))
        corner = torch.block_diag(self.corner, torch.eye(vectors.shape[1]).to(vectors))
        corner[:width, width:], corner[width:, :width] = across, across.T
        border = torch.cat([self.border, vectors * own[:, None]], 1)
        squares = self.squares - vectors.square().sum(1)
        return replace(self, border=border, corner=corner, squares=squares)

    def inverse(self, free: Tensor, ridge: Tensor) -> BorderedInverse:
        """See `inverse`."""
        own, extra = self.owner >= 0, len(self.corner) - int((self.owner < 0).sum())
        where = self.owner[own], self.place[own]
        of_items = torch.zeros_like(self.blocks[..., 0]).index_put_(where, ridge[own])
        free_of_items = torch.zeros_like(of_items).bool().index_put_(where, free[own])
        blocks = _dense_inverse(self.blocks, free_of_items, of_items)
        border = self.border.new_zeros(*blocks.shape[:2], len(self.corner))
        border[where] = self.border[own]
        solved = blocks @ border
        complement = self.corner - border.flatten(0, 1).T @ solved.flatten(0, 1)
        free_of_corner = pad(free[~own], (0, extra), value=True)
        core = _dense_inverse(complement, free_of_corner, pad(ridge[~own], (0, extra)))
        basis = torch.zeros_like(self.border)
        basis[own], basis[~own, self.place[~own]] = solved[where].neg_(), 1
        blocks = pad(blocks, (0, 0, 0, 0, 0, 1))
        return BorderedInverse(self.owner, self.place * own, blocks, basis, core)


@dataclass(frozen=True, eq=False)
class BorderedInverse:
    """A covariance, blocks + basis·core·basisᵀ, that can be indexed and multiplied as a tensor."""

    owner: Tensor
    place: Tensor
    blocks: Tensor  # [items + 1, own, own]; the last, of the shared parameters, is zero
    basis: Tensor  # [parameters, width]
    core: Tensor  # [width, width]

    @cached_property
    def _scaled(self) -> Tensor:
        return self.basis @ self.core

    def __getitem__(self, index: tuple[Tensor, Tensor]) -> Tensor:
        row, column = index
        own = self.blocks[self.owner[row], self.place[row], self.place[column]]
        shared = torch.einsum("...k,...k->...", self._scaled[row], self.basis[column])
        return shared + own * (self.owner[row] == self.owner[column])

    def __matmul__(self, values: Tensor) -> Tensor:
        columns, where = values.view(len(values), -1), (self.owner, self.place)
        by_item = columns.new_zeros(*self.blocks.shape[:2], columns.shape[1])
        own = (self.blocks @ by_item.index_put_(where, columns))[where]
        return (own + self.basis @ (self.core @ (self.basis.T @ columns))).view_as(values)

    def diagonal(self) -> Tensor:
        return self.blocks[self.owner, self.place, self.place] + (self._scaled * self.basis).sum(1)


Information: TypeAlias = Tensor | Bordered
Covariance: TypeAlias = Tensor | BorderedInverse


def inverse(information: Information, free: Tensor, ridge: Tensor | float = 0.0) -> Covariance:
    """The inverse, with any direction that curves up turned over.

    The ``ridge`` is first added to the diagonal. Parameters that are not ``free`` have no variance.
    """
    ridge = torch.zeros_like(information.diagonal()) + ridge
    if isinstance(information, Bordered):
        return information.inverse(free, ridge)
    return _dense_inverse(information, free, ridge)


def among(covariance: Covariance, parameters: Tensor) -> Tensor:
    """The covariances ``[..., n, n]`` within each set of parameters ``[..., n]``."""
    return covariance[parameters[..., None], parameters.unsqueeze(-2)]


def centred_variances(covariance: Covariance, some: Tensor) -> Tensor:
    """The variance of each of some parameters less their mean; ``some`` is their mask."""
    variances = covariance.diagonal()
    weights = some.to(variances) / some.sum()
    with_mean = covariance @ weights
    return (variances - 2 * with_mean + weights @ with_mean)[some].clamp(min=0)


def _dense_inverse(matrices: Tensor, free: Tensor, ridge: Tensor) -> Tensor:
    both = free[..., None] & free.unsqueeze(-2)
    matrices = matrices * both + torch.diag_embed(ridge + ~free)
    factor, failed = torch.linalg.cholesky_ex(matrices)
    if not failed.any():
        return torch.cholesky_inverse(factor) * both
    values, vectors = torch.linalg.eigh(matrices)
    return (vectors / values.abs().clamp(min=1e-10).unsqueeze(-2)) @ vectors.mT * both
