"""The people × items table of correct answers out of trials that every model is fitted to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from simlab.errors import UserError, listing
from simlab.rasch.data.tidy import ALL, MAX_TRIALS, tabulate

#: The columns of ``Responses.items`` within which each model gives a person a separate ability.
MODELS: dict[str, tuple[str, ...]] = {
    "simple": (),
    "task": ("task",),
    "sentence_group": ("sentence_group",),
    "task_sentence_group": ("task", "sentence_group"),
}

#: Positions, or a true/false mask.
Selection: TypeAlias = Tensor | np.ndarray | pd.Series | Sequence[int]


@dataclass(frozen=True, eq=False)
class Responses:
    """Correct answers out of trials, both float64 ``[people, items]``; 0 trials is a missing cell.

    Attributes:
        correct: The correct answers, or the scores of an ``ordinal`` table.
        trials: The trials, or the item's highest score in an ``ordinal`` table.
        people: Each row's id. Someone with several visits has a row for each.
        items: A row per column of the table: task, item, sentence_group and any predictors of
            difficulty. An item is a sentence type within a task, so the paper's 11 sentence types
            in 2 tasks are 22 items.
        visits: Each row's visit, if the table names visits.
        ordinal: Whether the cells are ordered scores (0, 1, 2, …) instead of counts.
        covariates: A row per row of the table, with the predictors of ability.
    """

    correct: Tensor
    trials: Tensor
    people: tuple[str, ...]
    items: pd.DataFrame
    visits: tuple[str, ...] | None = None
    ordinal: bool = False
    covariates: pd.DataFrame | None = None

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        source: str = "responses",
        person_predictors: Sequence[str] = (),
        item_predictors: Sequence[str] = (),
    ) -> Responses:
        """Build the table from tidy rows; people and items keep their order of first appearance.

        Args:
            frame: Columns person, item (or sentence_type), and correct or score; optionally
                trials, task, sentence_group and visit. Without trials each row of ``correct`` is
                one trial, and rows are summed to cells. Messages name rows by the frame's index.
            source: What messages call the table.
            person_predictors: Columns with one value for each person and visit.
            item_predictors: Columns with one value for each item.

        Returns:
            The table, which is ``ordinal`` if the frame has score and not correct.
        """
        ordinal = "score" in frame and "correct" not in frame
        if ordinal:  # as counts, so that two scores for one cell are refused
            frame = frame.assign(correct=frame["score"], trials=MAX_TRIALS)
        if "item" not in frame:
            frame = frame.rename(columns={"sentence_type": "item"})
        needed = ("person", "item", "correct", *person_predictors, *item_predictors)
        if absent := listing(name for name in needed if name not in frame):
            raise UserError(f"{source} has no column {absent}. It has {listing(frame.columns)}.")
        if frame.empty:
            raise UserError(f"{source}: there are no rows of responses.")
        *counts, people, items = tabulate(frame, source, [*person_predictors], [*item_predictors])
        correct, trials = map(torch.from_numpy, counts)
        if ordinal:
            trials = (trials > 0) * correct.amax(0).clamp(min=1)
        names = dict.fromkeys(["task", "item", "sentence_group", *items])
        items = items.reindex(columns=list(names), fill_value=ALL)
        visits = tuple(people["visit"].astype(str)) if "visit" in frame else None
        covariates = people[[*person_predictors]] if person_predictors else None
        return cls(correct, trials, tuple(people["person"]), items, visits, ordinal, covariates)

    def to_frame(self) -> pd.DataFrame:
        """One row per cell that has trials."""
        person, item = np.nonzero(self.trials.cpu().numpy())
        frame = _take(self.who, person).join(_take(self.items, item))
        correct, trials = (each.cpu().numpy()[person, item] for each in (self.correct, self.trials))
        counts = {"score": correct} if self.ordinal else {"correct": correct, "trials": trials}
        return frame.join(pd.DataFrame(counts, dtype=int))

    @property
    def who(self) -> pd.DataFrame:
        """Each row's person, and its visit if the table names visits."""
        visit = {} if self.visits is None else {"visit": self.visits}
        return pd.DataFrame({"person": self.people, **visit})

    @property
    def tasks(self) -> list[str]:
        """The tasks' names, in order of first appearance."""
        return self.block_names("task")

    @property
    def labels(self) -> list[str]:
        """Each item's name, with its task when there are several: ``SPM:A``."""
        return self._names(("task", "item") if len(self.tasks) > 1 else ("item",))

    @property
    def columns(self) -> dict[tuple[str, str], int]:
        """The place in the table of each (task, item)."""
        keys = zip(self.items["task"].tolist(), self.items["item"].tolist(), strict=True)
        return {key: place for place, key in enumerate(keys)}

    @property
    def cells(self) -> int:
        """The number of cells with trials: the N of the paper's BIC."""
        return int((self.trials > 0).sum())

    @property
    def log_binomial(self) -> Tensor:
        """Each person's Σ log C(trials, correct) ``[people]``, a part of every log-likelihood."""
        n, y = self.trials, self.correct
        if self.ordinal or not n.numel() or n.max() <= 1:
            return n.new_zeros(len(n))
        return (torch.lgamma(n + 1) - torch.lgamma(y + 1) - torch.lgamma(n - y + 1)).sum(1)

    def blocks(self, model: str) -> Tensor:
        """Each item's block under a model ``[items]``, numbered as in ``block_names``."""
        codes, _ = pd.factorize(np.array(self._names(_factors(model)), dtype=object))
        return torch.as_tensor(codes, device=self.trials.device)

    def block_names(self, model: str) -> list[str]:
        """The blocks within which a model gives each person one ability."""
        return list(dict.fromkeys(self._names(_factors(model))))

    def supports(self, model: str) -> bool:
        """Whether each factor of the model divides the items further than the others do."""
        factors = _factors(model)
        blocks = len(set(self._names(factors)))
        without = ([name for name in factors if name != dropped] for dropped in factors)
        return all(len(set(self._names(fewer))) < blocks for fewer in without)

    def select(self, people: Selection | None = None, items: Selection | None = None) -> Responses:
        """The table of some people and some items, given as positions or masks; by default all."""
        chosen = self
        if people is not None:
            rows, visits, covariates = _positions(people), self.visits, self.covariates
            chosen = replace(
                chosen,
                correct=self.correct[rows],
                trials=self.trials[rows],
                people=tuple(self.people[i] for i in rows),
                visits=None if visits is None else tuple(visits[i] for i in rows),
                covariates=None if covariates is None else _take(covariates, rows),
            )
        if items is None:
            return chosen
        columns = _positions(items)
        correct, trials = chosen.correct[:, columns], chosen.trials[:, columns]
        return replace(chosen, correct=correct, trials=trials, items=_take(self.items, columns))

    def task(self, name: str) -> Responses:
        """The items of one task, with everyone's row."""
        if name not in self.tasks:
            raise UserError(f"There is no task {name!r}. Choose from: {', '.join(self.tasks)}.")
        return self.select(items=self.items["task"] == name)

    def answered(self) -> Responses:
        """Without the people and the items that have no trials."""
        seen = self.trials > 0
        return self.select(people=seen.any(1), items=seen.any(0))

    def to(self, device: torch.device | str) -> Responses:
        """On another device."""
        return replace(self, correct=self.correct.to(device), trials=self.trials.to(device))

    def _names(self, columns: Sequence[str]) -> list[str]:
        if not columns:
            return [ALL] * len(self.items)
        values = (self._texts[column] for column in columns)
        return [":".join(parts) for parts in zip(*values, strict=True)]

    @cached_property
    def _texts(self) -> dict[Any, list[str]]:
        return self.items.to_dict("list")


def _factors(model: str) -> tuple[str, ...]:
    if model not in MODELS:
        raise UserError(f"There is no Rasch model {model!r}. Choose from: {', '.join(MODELS)}.")
    return MODELS[model]


def _positions(selection: Any) -> np.ndarray:
    chosen = np.array(selection.cpu().numpy() if isinstance(selection, Tensor) else selection)
    return np.flatnonzero(chosen) if chosen.dtype == bool else chosen.astype(np.int64)


def _take(frame: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    return frame.iloc[rows].reset_index(drop=True)
