"""What rows of answers say about an ability, with p = floor + (1 − floor)·logistic(b_j + θ).

This is `estimation.grid` for the models that are fitted many at a time. Their easiness b is
``[..., classes, items]``, with one class if there is no mixture. Without a floor a row's total
score is sufficient, so rows that share their trials and total are integrated once, as a group.
"""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import torch
from torch import Tensor

from simlab.rasch.estimation.grid import Curves, Posterior, integrate
from simlab.rasch.estimation.margins import Margins

EXTREME = 40  # logits: further out every probability is 0 or 1, and float32 odds would overflow


class Totals:
    """Rows ``[rows, items]`` without a floor; or a batch of tables ``[tables, rows, items]``."""

    def __init__(self, correct: Tensor, trials: Tensor) -> None:
        margins = Margins.of(correct.flatten(0, -2), trials.flatten(0, -2))
        self.correct, self.group = correct, margins.group.view(*correct.shape[:-2], 1, -1)
        same = torch.equal(margins.trials[1:], margins.trials[:-1])
        self.common = margins.trials[0] if same else None
        score = margins.score[:, None]
        varying = [] if same else [margins.trials]
        self.design = torch.cat([*varying, score, torch.ones_like(score)], 1)
        if correct.dim() > 2:
            self._keep_each_tables_groups()
        self.design = _by_columns(self.design)

    def _keep_each_tables_groups(self) -> None:
        ordered, order = self.group.sort(-1)
        rank = (ordered.diff(dim=-1, prepend=ordered[..., :1]) > 0).cumsum(-1)
        groups = ordered.new_zeros(len(rank), 1, int(rank.max()) + 1).scatter_(-1, rank, ordered)
        self.group, self.design = rank.scatter(-1, order, rank), self.design[groups]

    def take(self, tables: Tensor) -> Totals:
        """Some tables of a batch."""
        some = copy(self)
        some.correct, some.group, some.design = (
            part[tables] for part in (self.correct, self.group, self.design)
        )
        return some

    def __call__(
        self, easiness: Tensor, ability: Tensor, log_weights: Tensor, least: float
    ) -> Evidence:
        """The evidence at nodes ``ability`` ``[..., 1, nodes]``; ``least`` is `integrate`'s."""
        easiness, ability = easiness.clamp(-EXTREME, EXTREME), ability.clamp(-EXTREME, EXTREME)
        odds = easiness.exp().unsqueeze(-2) * ability.exp()[..., None]
        total = odds + 1
        by_score = ability.expand(odds.shape[:-1])
        if self.common is None:
            rest = torch.stack([by_score, log_weights.expand_as(by_score)], -1)
            terms = torch.cat([total.log().neg_(), rest], -1)
        else:
            terms = torch.stack([by_score, log_weights - total.log() @ self.common], -1)
        posterior = integrate(terms, self.design, least=least)
        return Evidence(self, posterior, odds.div_(total), easiness @ self.correct.mT)


class Patterns:
    """Rows ``[rows, items]`` above a floor or with slopes, where each is a group of its own."""

    def __init__(self, correct: Tensor, trials: Tensor) -> None:
        self.items = correct.shape[1]
        # When all have the same trials, their part of the likelihood is one number for each node.
        self.common = trials[0] if len(trials) and torch.equal(trials[1:], trials[:-1]) else None
        varying = [trials] if self.common is None else []
        self.design = _by_columns(torch.cat([correct, *varying, torch.ones_like(trials[:, :1])], 1))

    def __call__(
        self, logits: Tensor, floor: Tensor | float, log_weights: Tensor, least: float
    ) -> Evidence:
        """The evidence at logits ``[..., classes, nodes, items]``, to which floors broadcast."""
        curves = Curves(logits.clamp(-EXTREME, EXTREME), floor)
        posterior = integrate(self.terms(curves, log_weights), self.design, least=least)
        return Evidence(self, posterior, curves.probability, 0.0, curves)

    def terms(self, curves: Curves, log_weights: Tensor) -> Tensor:
        """What multiplies the design ``[..., nodes, columns]``, given weights ``[..., nodes]``."""
        constant = torch.zeros_like(curves.log_wrong[..., 0]) + log_weights
        if self.common is None:
            return torch.cat([curves.log_odds, curves.log_wrong, constant[..., None]], -1)
        constant += curves.log_wrong @ self.common
        return torch.cat([curves.log_odds, constant[..., None]], -1)


Rows: TypeAlias = Totals | Patterns


def _by_columns(design: Tensor) -> Tensor:
    """The same, stored column by column: products with a narrow matrix are then twice as quick."""
    return design.mT.contiguous().mT


@dataclass(frozen=True)
class Evidence:
    """Each group's likelihood at each node."""

    rows: Rows
    posterior: Posterior  # its mass is [..., classes, nodes, groups]
    probability: Tensor  # [..., classes, nodes, items]: of a correct answer
    offset: Tensor | float  # [..., classes, rows]: a row's log-likelihood less its group's
    curves: Curves | None = None

    def by_row(self, values: Tensor) -> Tensor:
        """From ``[..., classes, groups]`` to ``[..., classes, rows]``."""
        if isinstance(self.rows, Patterns):
            return values
        return values.gather(-1, self.rows.group.expand(*values.shape[:-1], -1))

    def by_group(self, values: Tensor) -> Tensor:
        """Sums of ``[..., classes, rows]`` over each group."""
        if isinstance(self.rows, Patterns):
            return values
        group = self.rows.group.expand_as(values)
        return torch.zeros_like(self.posterior.total).scatter_add(-1, group, values)

    def derivatives(self, counted: Tensor, sums: Tensor | None = None) -> Derivatives:
        """The gradient of the log-likelihood, by Fisher's identity.

        Rows are ``counted`` so often ``[..., classes, rows]``. ``sums`` is the design shared out
        among the nodes, if not by `posterior`.
        """
        if sums is None:
            sums = self.posterior.sums(self.rows.design, self.by_group(counted))
        if isinstance(self.rows, Patterns):
            assert self.curves is not None
            return PatternDerivatives(self.rows, self.curves, sums)
        common = self.rows.common
        trials = sums[..., :-2] if common is None else sums[..., -1:] * common
        return TotalDerivatives(self.probability, trials, sums, counted @ self.rows.correct)


class TotalDerivatives:
    """Derivatives of a log-likelihood without a floor."""

    def __init__(self, probability: Tensor, trials: Tensor, sums: Tensor, correct: Tensor) -> None:
        self._probability, self._answers = probability, trials * probability
        self.people = sums[..., -1]  # [..., classes, nodes]
        self.by_item = correct - self._answers.sum(-2)  # [..., classes, items]
        self.by_node = sums[..., -2] - self._answers.sum(-1)  # [..., classes, nodes]

    @property
    def information(self) -> Tensor:
        """About each easiness ``[..., classes, items]``, were everyone's ability known."""
        return (self._answers * (1 - self._probability)).sum(-2)


class PatternDerivatives:
    """The same above a floor, and those in each item's floor ``[..., items]``."""

    def __init__(self, rows: Patterns, curves: Curves, sums: Tensor) -> None:
        self._p, self._by_logit = curves.probability, curves.by_logit
        self._by_floor, self.people = curves.by_floor, sums[..., -1]
        self._trials = sums[..., rows.items : -1]
        if rows.common is not None:
            self._trials = self.people[..., None] * rows.common
        residual = sums[..., : rows.items] - self._trials * self._p  # the gradient in the log-odds
        self.by_logit = residual * self._by_logit  # [..., classes, nodes, items]
        self.by_item, self.by_node = self.by_logit.sum(-2), self.by_logit.sum(-1)
        self.by_floor = (residual * self._by_floor).sum((-3, -2))

    @cached_property
    def _variance(self) -> Tensor:
        return self._trials * self._p * (1 - self._p)

    @property
    def information(self) -> Tensor:
        return (self._variance * self._by_logit.square()).sum(-2)

    @property
    def floor_information(self) -> Tensor:
        return (self._variance * self._by_floor * self._by_floor).sum((-3, -2))


Derivatives: TypeAlias = TotalDerivatives | PatternDerivatives
