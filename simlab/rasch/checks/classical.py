"""Checks on the raw scores: split-half reliability, and performance at chance."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import torch
from scipy import special
from torch import Tensor

from simlab.rasch.checks.statistics import pearson
from simlab.rasch.data.responses import Responses
from simlab.rasch.estimation.floors import given_floors


def split_half(trials: pd.DataFrame) -> pd.DataFrame:
    """Each item's split-half r beside its mean r with the task's other items.

    ``trials`` is a frame for ``Responses.from_frame``, with a row per trial in the order given. The
    halves are each cell's odd and even trials. ``cross_sentence`` uses whole cells, as the paper
    does, and so has twice the trials of ``split_half``; ``cross_sentence_halves`` correlates an
    item's one half with the others' other half, and is the like-for-like figure.
    """
    cell = [name for name in ("person", "visit", "task", "item", "sentence_type") if name in trials]
    count = trials["correct"].notna().groupby([trials[k] for k in cell], dropna=False).cumsum()
    whole = Responses.from_frame(trials)
    odd = Responses.from_frame(trials.assign(correct=trials["correct"].where(count % 2 == 1)))
    even = (whole.correct - odd.correct, whole.trials - odd.trials)

    halves = _correlations((odd.correct, odd.trials), even)
    cross = _correlations((whole.correct, whole.trials), (whole.correct, whole.trials))
    task = whole.blocks("task")
    others = (task[:, None] == task).fill_diagonal_(False)
    r = halves.diagonal()
    return whole.items[["task", "item"]].assign(
        split_half=r.numpy(),
        spearman_brown=(2 * r / (1 + r)).where(r > 0, torch.nan).numpy(),
        cross_sentence=cross.where(others, torch.nan).nanmean(1).numpy(),
        cross_sentence_halves=((halves + halves.T) / 2).where(others, torch.nan).nanmean(1).numpy(),
    )


def against_chance(
    responses: Responses, chance: float = 0.5, by_task: Mapping[str, float] | None = None
) -> pd.DataFrame:
    """Each person's proportion correct in each task, against that task's chance level.

    ``chance`` is the level of every task that ``by_task`` does not name, and tasks at 0 are left
    out. ``p_above`` is the one-sided binomial probability of doing as well by guessing.
    """
    levels = np.array(given_floors(responses.tasks, chance, None, by_task), dtype=float)
    tasks = torch.nn.functional.one_hot(responses.blocks("task")).to(responses.trials)
    tables = torch.stack([responses.correct, responses.trials])
    correct, trials = (tables @ tasks).long().cpu().numpy()
    person, task_of = np.nonzero(trials * levels)
    correct, trials = correct[person, task_of], trials[person, task_of]
    level = levels[task_of]
    who = responses.who.iloc[person].reset_index(drop=True)
    return who.assign(
        task=np.array(responses.tasks, dtype=object)[task_of],
        correct=correct,
        trials=trials,
        proportion=correct / trials,
        chance=level,
        at_or_below=correct / trials <= level,
        p_above=special.bdtrc(correct - 1, trials, level),
    )


def _correlations(first: tuple[Tensor, Tensor], second: tuple[Tensor, Tensor]) -> Tensor:
    """r between the proportions of each item of one (correct, trials) table and each of another."""
    x, y = (correct / trials.clamp(min=1) for correct, trials in (first, second))
    in_x, in_y = first[1] > 0, second[1] > 0
    return torch.stack([pearson(x[:, [j]], y, in_x[:, [j]] & in_y) for j in range(x.shape[1])])
