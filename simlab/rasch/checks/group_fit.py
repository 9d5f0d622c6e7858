"""One block fitted to several groups of people, and the score tests of their differences.

Patients differ from each other on an item by more than binomial chance, and the plain tests would
take that for a difference between their groups. So each χ² is divided by the dispersion within the
groups, if that is above 1, and referred to F.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from scipy import special
from torch import Tensor
from torch.nn.functional import pad

from simlab.rasch.checks.cell_scores import CellScores
from simlab.rasch.estimation.irt.likelihood import Solution, fit_marginal
from simlab.rasch.estimation.irt.structure import Specification
from simlab.rasch.estimation.population import Population
from simlab.rasch.estimation.scales import ItemModel

#: Less information than this about a difference is none: of one item, and in the test of all.
LEAST_OF_ITEM, LEAST_OF_ALL = 0.01, 0.125


class Overall(NamedTuple):
    """The score test of all items, with its mean and variance if no item differs."""

    chi_square: float
    df: int
    mean: float
    variance: float
    residual_df: float

    @property
    def is_high(self) -> bool:
        """Whether the χ² is more than one SD above its mean."""
        return self.chi_square > self.mean + self.variance**0.5


class Shifts(NamedTuple):
    """Scores for making each item easier, or steeper, in each group.

    Their information is the blocks less the squares of the vectors.
    """

    score: Tensor  # [items, groups, kinds]: difficulty, and slope if the items have their own
    blocks: Tensor  # [items, groups × kinds, groups × kinds]
    vectors: Tensor  # [items, groups × kinds, n]

    def steps(self, kinds: int = 2) -> tuple[Tensor, Tensor]:
        """Each item's step if it alone were freed ``[items, groups, kinds]``, and its df."""
        shape, score = self.score.shape + self.score.shape[1:], self.score[..., :kinds]
        information = (self.blocks - self.vectors @ self.vectors.mT).view(shape)
        information = information[:, :, :kinds, :, :kinds]
        roots, df = _inverse_roots(information.flatten(3).flatten(1, 2), LEAST_OF_ITEM)
        return (roots @ (roots.mT @ score.flatten(1)[..., None])).view_as(score), df

    def all_items(self) -> tuple[float, int, float]:
        """The score χ² of all at once, its df, and what sparse cells add to its variance."""
        roots, df = _inverse_roots(self.blocks, LEAST_OF_ALL)
        z = (roots.mT @ self.score.flatten(1)[..., None]).flatten()
        # In these units the information is 1, except along the vectors.
        directions, lengths, _ = torch.linalg.svd((roots.mT @ self.vectors).flatten(0, 1), False)
        left, along = 1 - lengths.square(), (z @ directions).square()
        in_logits = (roots @ directions.unflatten(0, (len(roots), -1))).square().sum((0, 1))
        lost = (left <= LEAST_OF_ALL * in_logits) & (left < 0.5)  # such as a group's mean
        chi_square = z @ z - along.sum() + (along / left)[~lost].sum()
        sparseness = roots.square().sum() - in_logits[lost].sum()
        return float(chi_square), int(df.sum() - lost.sum()), float(sparseness)


def _inverse_roots(information: Tensor, least: float) -> tuple[Tensor, Tensor]:
    """R with R·Rᵀ the inverse of each matrix, in the directions that are informed; and how many."""
    values, vectors = torch.linalg.eigh(information)
    informed = values > least
    return vectors * values.rsqrt().where(informed, 0)[:, None], informed.sum(1)


def upper_tail(chi_square: ArrayLike, df: ArrayLike, residual_df: ArrayLike) -> np.ndarray:
    """The p of a χ² that was divided by a dispersion with so many df, which may be infinite."""
    return special.fdtrc(df, np.minimum(residual_df, 1e8), np.divide(chi_square, df))


@dataclass(frozen=True, eq=False)
class GroupFit:
    """A fit in which groups have their own populations, and their own ``freed`` items."""

    answers: Tensor  # [rows, items, categories]
    member: Tensor  # [rows, groups]
    person: Tensor  # [rows]
    model: Specification  # of the items alone
    freed: tuple[int, ...]
    fit: Solution

    @classmethod
    def of(
        cls,
        answers: Tensor,
        member: Tensor,
        person: Tensor,
        model: Specification,
        freed: tuple[int, ...] = (),
        start: tuple[ItemModel, Population] | None = None,
    ) -> GroupFit:
        """Fit the model. The first group sets the origin, and with slopes the unit."""
        present, others = member[:, member.any(0)], member.shape[1] - 1
        # Each group but the first answers its own copy of a free item.
        split = answers[:, list(freed), None] * member[:, None, :, None]
        copies = [item for item in freed for _ in range(others)]
        table = torch.cat([answers, split[:, :, 1:].flatten(1, 2)], 1)
        table[:, list(freed)] = split[:, :, 0]
        spreads = present[:, 1:] if model.slopes else present
        task = torch.cat([model.task, model.task[copies]])
        grouped = replace(model, task=task, copies=copies, means=present[:, 1:], spreads=spreads)
        return cls(answers, member, person, model, freed, fit_marginal(table, grouped, start))

    def freeing(self, items: list[int]) -> tuple[GroupFit, list[float]]:
        """Refitted with these items free too, and the likelihood-ratio χ² of each.

        Several are freed at once only in a long test. Abilities are then as good as known, so each
        item's gain is that of its own answers, at the new posteriors.
        """
        copies = [item for item in items for _ in range(self.member.shape[1] - 1)]
        origin = self.person.new_tensor([*range(len(self.fit.model.task)), *copies])
        tied = self.fit.items.take(origin)
        freed, start = (*self.freed, *items), (tied, self.fit.population)
        trial = self.of(self.answers, self.member, self.person, self.model, freed, start)
        if len(items) == 1:
            return trial, [2 * (trial.fit.log_likelihood - self.fit.log_likelihood)]
        columns, (nodes, posterior) = trial.columns[:, items].flatten(), trial.fit.posterior()
        sums = torch.einsum("np,pjk->njk", posterior.weights, trial.fit.answers[:, columns])
        new, old = (each.take(columns).log_probabilities(nodes) for each in (trial.fit.items, tied))
        return trial, (2 * sums * (new - old)).sum((0, 2)).view(-1, len(items)).sum(0).tolist()

    @cached_property
    def columns(self) -> Tensor:
        """The fit's column for each group and item ``[groups, items]``."""
        items, groups = self.answers.shape[1], self.member.shape[1]
        columns = torch.arange(items, device=self.member.device).repeat(groups, 1)
        copies = torch.arange(items, len(self.fit.model.task)).to(columns)
        columns[1:, list(self.freed)] = copies.view(-1, groups - 1).T
        return columns

    @cached_property
    def cells(self) -> dict[int, CellScores]:
        """Each present group's scores."""
        cells = {}
        for group, rows in enumerate(self.member.T.bool()):
            if rows.any():
                own = Population(*(values[rows][:1] for values in self.fit.population))
                items = self.fit.items.take(self.columns[group])
                cells[group] = CellScores.of(items, self.answers[rows], own)
        return cells

    @cached_property
    def shifts(self) -> Shifts:
        """The evidence that a group has its own difficulty of an item, or its own slope."""
        (groups, items), shared = self.columns.shape, self.fit.likelihood.structure.owner < 0
        score, blocks = self.member.new_zeros(items, groups, 2), []
        known = score.new_zeros(items, groups, 2, groups, 2)
        with_shared, borders, corners = score.new_zeros(items, groups, 2, int(shared.sum())), [], []
        for group, cells in self.cells.items():
            (own, absorbed), effects = cells.information(), self._effects(group)
            score[:, group] = torch.stack([cells.score.sum(0), cells.slope_score.sum(0)], 1)
            known[:, group, :, group], with_shared[:, group] = own[:, :2, :2], own[:, :2] @ effects
            borders.append(pad(absorbed[:, None, :2], (0, 0, 0, 0, group, groups - 1 - group)))
            blocks.append((effects.mT @ own @ effects).sum(0))
            corners.append(effects.flatten(0, 1).T @ absorbed.flatten(0, 1))
        # People's abilities join the shared parameters, as in `estimation.information`.
        across, border = torch.cat(corners, 1), torch.cat([with_shared, *borders], -1)
        corner = torch.block_diag(torch.stack(blocks).sum(0), torch.eye(across.shape[1]).to(across))
        width, kinds = len(across), 2 if self.model.slopes else 1
        corner[:width, width:], corner[width:, :width] = across, across.T
        known = known[:, :, :kinds, :, :kinds].flatten(3).flatten(1, 2)
        return self._adapted(score[..., :kinds], known, border[:, :, :kinds].flatten(1, 2), corner)

    def _adapted(self, score: Tensor, known: Tensor, border: Tensor, corner: Tensor) -> Shifts:
        """What is left of the information once the items, and then the rest, have adapted."""
        groups, kinds = score.shape[1:]
        alike = torch.eye(kinds).to(known).repeat(groups, 1)  # a change in every group
        invert, free = partial(torch.linalg.pinv, atol=1e-8, hermitian=True), list(self.freed)
        fitted = alike @ invert(alike.T @ known @ alike) @ alike.T
        fitted[free] = invert(known[free])
        solved = fitted @ border
        values, vectors = torch.linalg.eigh(corner - border.flatten(0, 1).T @ solved.flatten(0, 1))
        root = (vectors / values.sqrt())[:, values > 1e-8]
        return Shifts(score, known - known @ fitted @ known, (border - known @ solved) @ root)

    def _effects(self, group: int) -> Tensor:
        """How shared parameters move a group's logits, slopes and floors ``[items, 3, n]``."""
        structure, row = self.fit.likelihood.structure, self.member[:, group].argmax()
        slope = self.fit.items.slope[self.columns[group], None]
        mean, spread = structure.means[row], structure.spreads[row]
        estimated = [task for task, floor in enumerate(self.model.floors) if floor is None]
        floors = (self.model.task[:, None] == self.model.task.new_tensor(estimated)).to(slope)
        of_logit = slope * torch.cat([mean, -self.fit.population.mean[row] * spread])
        of_slope = slope * torch.cat([0 * mean, spread])
        effects = [[0 * floors, of_logit], [0 * floors, of_slope], [floors, 0 * of_slope]]
        interior = self.fit.interior[structure.owner < 0]
        return torch.stack([torch.cat(pair, 1) for pair in effects], 1) * interior

    def score_tests(self) -> pd.DataFrame:
        """A row per item, with NaN for those that are free or hold no information."""
        steps, df = self.shifts.steps()
        chi_square = (steps * self.shifts.score).sum((1, 2)).where(df > 0, torch.nan)
        # Of many items in a small group, one has too low a dispersion by luck, and would pass for
        # DIF. So none is taken to be below the median item's.
        dispersion, residual_df = self.dispersion
        typical = dispersion.where(df > 0, torch.nan).nanmedian().nan_to_num(1)
        columns = (chi_square, dispersion.maximum(typical), residual_df, df.clamp(min=1))
        names = ["chi_square", "dispersion", "residual_df", "df"]
        table = pd.DataFrame(torch.stack(columns, 1).cpu().numpy(), columns=names)
        scaled = table["chi_square"] / table["dispersion"]
        return table.assign(p=upper_tail(scaled, table["df"], table["residual_df"]))

    def overall(self) -> Overall:
        """The score test of all items. Sparse cells and correlated residuals widen it."""
        chi_square, df, sparseness = self.shifts.all_items()
        tested = self.shifts.steps()[1] > 0
        if not (df and tested.any()):
            return Overall(0, 0, 0, 0, 0)
        dispersion, residual_df = (each[tested] for each in self.dispersion)
        scale, independent = float(dispersion.mean()), 1.0
        if self.repeated:
            effective = _effective_items(self.residuals[:, tested])
            independent = min(1, effective / max(1, int(tested.sum()) - 1))
        variance = scale**2 * (2 * df + sparseness) / independent
        return Overall(chi_square, df, scale * df, variance, float(residual_df.sum() * independent))

    def slopes(self) -> np.ndarray:
        """Each group's slopes ``[items, groups]``: for an anchor, one scoring step towards them."""
        slopes = self.fit.items.slope[self.columns.T] + self.shifts.steps()[0][..., 1]
        return slopes.cpu().numpy()

    def difficulties(self) -> tuple[np.ndarray, np.ndarray]:
        """Each group's centred log-odds of failure and their errors ``[items, groups]``.

        Where the groups' slopes differ, they are compared at the ability that the item measures.
        """
        items, (weight, ability) = self.fit.items, self.member.new_zeros(2, *self.columns.T.shape)
        for group, cells in self.cells.items():
            weight[:, group] = cells.variance.sum(0)
            ability[:, group] = (cells.variance * cells.by_slope).sum(0)
        total = weight.sum(1, keepdim=True)
        ability, share = ability.sum(1, keepdim=True) / total, weight / total
        steps = self.shifts.steps(kinds=1)[0][..., 0] + items.slope[self.columns.T] * ability
        location = items.intercepts.nanmean(1)[self.columns.T]
        location = location - steps + (share * steps).sum(1, keepdim=True)
        known = weight > LEAST_OF_ITEM
        location -= (share * location).sum(1)[known.any(1)].mean()
        # A group that always passes a free item has no finite difficulty for it.
        given = (self.member.T @ self.answers.sum(-1)).T > 0
        beyond = (location - (share * location).sum(1, keepdim=True)) * torch.inf
        location = location.where(known, beyond).where(given, torch.nan)
        se = weight.rsqrt().where(known, torch.nan)
        return location.cpu().numpy(), se.cpu().numpy()

    @property
    def repeated(self) -> bool:
        """Whether anyone answered an item twice. Single answers have no dispersion to estimate."""
        return bool(self.answers.sum(-1).max() > 1 or self.person.max() + 1 < len(self.person))

    @cached_property
    def residuals(self) -> Tensor:
        """Each person's scores ``[people, items]``, less what their group's total accounts for."""
        residuals = self.member.new_zeros(int(self.person.max()) + 1, self.answers.shape[1])
        for group, cells in self.cells.items():
            residuals.index_add_(0, self.person[self.member[:, group] > 0], _centred(cells))
        return residuals

    @cached_property
    def dispersion(self) -> tuple[Tensor, Tensor]:
        """Each item's dispersion and its df ``[items]``, over the groups as in Welch's test."""
        ones = torch.ones_like(self.answers[0, :, 0])
        if not self.repeated:
            return ones, ones * torch.inf
        parts = []
        for group, cells in self.cells.items():
            person = self.person[self.member[:, group] > 0].unique(return_inverse=True)[1]
            residual, variance = (
                cell.new_zeros(int(person.max()) + 1, len(ones)).index_add_(0, person, cell)
                for cell in (_centred(cells), cells.variance)
            )
            total = variance.sum(0)
            people = total.square() / variance.square().sum(0)
            ratio = residual.square().sum(0) / (total * (1 - 1 / people))
            usable = (total > LEAST_OF_ITEM) & (people > 1.5)
            parts.append(torch.stack([1 / total, ratio, people - 1]).where(usable, torch.nan))
        weight, ratio, df = torch.stack(parts, 1)
        variance = weight * ratio
        dispersion = variance.nansum(0) / weight.nansum(0)
        freedom = variance.nansum(0).square() / (variance.square() / df).nansum(0)
        return dispersion.nan_to_num(1).clamp(min=1), freedom.nan_to_num(torch.inf)


def _centred(cells: CellScores) -> Tensor:
    variance = cells.variance
    return cells.score - variance * (cells.score.sum(0) / variance.sum(0)).nan_to_num()


def _effective_items(residuals: Tensor) -> float:
    """(tr S)² / tr S² of the residuals' correlations S: Satterthwaite's degrees of freedom."""
    z = (residuals / residuals.norm(dim=0)).nan_to_num()
    covariance = z.T @ z
    # Leaving out each person's product with themselves removes the bias of both traces.
    own = z.square().sum(1).square().sum()
    count = (covariance.trace() ** 2 - own) / (covariance.square().sum() - own)
    return float(count.nan_to_num(1).clamp(min=1))
