"""One block fitted to several groups of people, and the score tests of their differences.

Patients differ from each other on an item by more than binomial chance, and the plain tests would
take that for a difference between their groups. So each χ² is divided by the dispersion within the
groups, if that is above 1, and referred to F.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from scipy import special
from torch import Tensor

from simlab.rasch.checks.cell_scores import CellScores
from simlab.rasch.estimation.irt.likelihood import Solution, fit_wider
from simlab.rasch.estimation.irt.structure import Specification
from simlab.rasch.estimation.population import Population
from simlab.rasch.estimation.scales import FLOOR, SLOPE, ItemModel

#: Less information than this about a difference is none: of one item, and in the test of all.
LEAST_OF_ITEM, LEAST_OF_ALL = 0.01, 0.25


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
        return cls(answers, member, person, model, freed, fit_wider(table, grouped, start))

    def freeing(self, item: int) -> GroupFit:
        """Refitted with one more item free."""
        columns = [*range(len(self.fit.model.task)), *[item] * (self.member.shape[1] - 1)]
        start = self.fit.items.take(self.person.new_tensor(columns)), self.fit.population
        freed = (*self.freed, item)
        return self.of(self.answers, self.member, self.person, self.model, freed, start)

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
    def shifts(self) -> tuple[Tensor, Tensor]:
        """The score and the information for making each item easier in each group.

        They are ``[groups, items]`` and ``[groups, items, groups, items]``, and the information is
        what is left once every parameter of the fit has adapted.
        """
        groups, items = self.columns.shape
        score = self.member.new_zeros(groups, items)
        own = score.new_zeros(groups, items, groups, items)
        across = score.new_zeros(groups, items, len(self.fit.point))
        of_fit = score.new_zeros(len(self.fit.point), len(self.fit.point))
        for group, cells in self.cells.items():
            loadings = [torch.ones_like(cells.weight), cells.by_slope, cells.by_floor]
            information, effects = cells.information(loadings), self._effects(group)
            score[group], own[group, :, group] = cells.score.sum(0), information[:items, :items]
            across[group] = information[:items] @ effects
            of_fit += effects.T @ information @ effects
        across = across.flatten(0, 1)
        adapted = across @ torch.linalg.pinv(of_fit, atol=1e-8, rtol=0, hermitian=True) @ across.T
        return score, own - adapted.view_as(own)

    def _effects(self, group: int) -> Tensor:
        """How a group's logits, slopes and floors move ``[3 × items, parameters]``."""
        structure, row = self.fit.likelihood.structure, self.member[:, group].argmax()
        ties, slope = structure.ties[self.columns[group]], self.fit.items.slope[self.columns[group]]
        mean, spread = structure.means[row], structure.spreads[row]
        centre, still = self.fit.population.mean[row], torch.zeros_like
        of_logit = -ties[:, 0].clone()
        of_logit[:, self.fit.parts["step"]] = 0
        of_people = [
            slope[:, None] * torch.cat([mean, -centre * spread]),
            slope[:, None] * torch.cat([still(mean), spread]),
        ]
        of_items = torch.cat([of_logit, ties[:, SLOPE], ties[:, FLOOR]])
        effects = torch.cat([of_items, torch.cat([*of_people, still(of_people[0])])], 1)
        return effects * self.fit.interior

    def steps(self) -> tuple[Tensor, Tensor]:
        """How much easier each group finds each item ``[items, groups]``, and each item's df."""
        score, information = self.shifts
        values, vectors = torch.linalg.eigh(information.diagonal(dim1=1, dim2=3).permute(2, 0, 1))
        informed = values > LEAST_OF_ITEM
        informed[:, 0] = False  # a shift in every group alike is no difference
        along = (score.T[:, None] @ vectors)[:, 0]
        steps = vectors @ (along / values).where(informed, 0)[..., None]
        return steps[..., 0], informed.sum(1)

    def score_tests(self) -> pd.DataFrame:
        """A row per item, with NaN for those that are free or hold no information."""
        steps, df = self.steps()
        chi_square = (steps * self.shifts[0].T).sum(1).where(df > 0, torch.nan)
        # Of many items in a small group, one has too low a dispersion by luck, and would pass for
        # DIF. So none is taken to be below the median item's.
        dispersion, residual_df = self.dispersion
        typical = dispersion.where(df > 0, torch.nan).nanmedian().nan_to_num(1)
        columns = (chi_square, dispersion.maximum(typical), residual_df, df.clamp(min=1))
        table = pd.DataFrame(
            torch.stack(columns, 1).cpu().numpy(),
            columns=["chi_square", "dispersion", "residual_df", "df"],
        )
        scaled = table["chi_square"] / table["dispersion"]
        return table.assign(p=upper_tail(scaled, table["df"], table["residual_df"]))

    def overall(self) -> Overall:
        """The score test of all items. Sparse cells and correlated residuals widen it."""
        score, information = self.shifts
        values, vectors = torch.linalg.eigh(information[1:, :, 1:].flatten(0, 1).flatten(1))
        informed = values > LEAST_OF_ALL
        along, values = (score[1:].flatten() @ vectors)[informed], values[informed]
        tested = self.steps()[1] > 0
        if not (informed.any() and tested.any()):
            return Overall(0, 0, 0, 0, 0)
        dispersion, residual_df = (each[tested] for each in self.dispersion)
        scale, independent = float(dispersion.mean()), 1.0
        if self.repeated:
            independent = min(
                1, _effective_items(self.residuals[:, tested]) / max(1, int(tested.sum()) - 1)
            )
        return Overall(
            float((along.square() / values).sum()),
            len(values),
            scale * len(values),
            scale**2 * float((2 + 1 / values).sum() / independent),
            float(residual_df.sum() * independent),
        )

    def difficulties(self) -> tuple[np.ndarray, np.ndarray]:
        """Each group's centred log-odds of failure and their errors ``[items, groups]``."""
        items, weight = self.fit.items, self.member.new_zeros(self.columns.shape).T
        for group, cells in self.cells.items():
            weight[:, group] = cells.variance.sum(0)
        steps, share = self.steps()[0], weight / weight.sum(1, keepdim=True)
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
