"""The paper's test statistics, reversals and cross-task correlations, on batches of tables."""

from itertools import combinations

import pandas as pd
import torch
from torch import Tensor

from simlab.errors import UserError
from simlab.rasch.data.responses import Responses
from simlab.rasch.data.tidy import ALL, name_rows


class TableStatistics:
    """The statistics that a design supports, named by the rows of ``labels``.

    A reversal is an experimental sentence scoring a higher proportion than its baseline. F counts
    reversals and M sums their size in answers (the difference in proportion times the two cells'
    mean trials); both are divided by the number of people. ``T_j`` is Pearson's r, over people,
    between one sentence type's proportions correct in two tasks.
    """

    def __init__(self, responses: Responses, pairs: pd.DataFrame | None = None) -> None:
        self.responses = responses
        tasks, device = responses.tasks, responses.trials.device
        column = responses.columns
        labels: list[tuple[str, str, str]] = []

        contrasts = [] if pairs is None else match_pairs(responses, pairs)
        self._contrasts = torch.tensor(contrasts, dtype=torch.long, device=device).reshape(-1, 2).T
        owner = [responses.items["task"].iloc[experimental] for experimental, _ in contrasts]
        scopes = {ALL: [True] * len(owner)} if owner else {}
        if len(tasks) > 1:
            scopes |= {task: [task == own for own in owner] for task in tasks if task in owner}
        self._scopes = responses.trials.new_tensor(list(scopes.values()))
        self._scopes = self._scopes.reshape(len(scopes), len(owner))
        for scope in scopes:
            labels += [("reversal_frequency", scope, ""), ("reversal_magnitude", scope, "")]

        shared = []
        for first, second in combinations(tasks, 2):
            for task, item in column:
                if task == first and (second, item) in column:
                    shared.append((column[first, item], column[second, item]))
                    labels.append(("correlation", f"{first} × {second}", item))
        self._shared = torch.tensor(shared, dtype=torch.long, device=device).reshape(-1, 2).T
        self.labels = pd.DataFrame(labels, columns=["statistic", "task", "item"])

    def __call__(self, tables: Tensor) -> Tensor:
        """``[..., people, items]`` counts of correct answers → ``[..., statistics]``."""
        trials = self.responses.trials
        proportion = tables / trials.clamp(min=1)

        experimental, baseline = self._contrasts
        both = (trials[:, experimental] > 0) & (trials[:, baseline] > 0)
        excess = (proportion[..., experimental] - proportion[..., baseline]).clamp(min=0) * both
        size = excess * (trials[:, experimental] + trials[:, baseline]) / 2
        totals = torch.stack([excess.sign().sum(-2), size.sum(-2)], -1)
        reversals = (self._scopes @ totals).flatten(-2) / (trials.sum(1) > 0).sum()

        first, second = self._shared
        both = (trials[:, first] > 0) & (trials[:, second] > 0)
        correlations = pearson(proportion[..., first], proportion[..., second], both)
        return torch.cat([reversals, correlations], -1)

    def compare(self, replicates: Tensor) -> pd.DataFrame:
        """Place the observed statistics among those of replicates ``[replicates, statistics]``.

        p is twice the smaller tail, ties and the observed table included; low and high span the
        middle 95%. Replicates in which a correlation does not exist are left out of its row.
        """
        observed = self(self.responses.correct)
        count = replicates.isfinite().sum(0)
        above = (replicates >= observed - 1e-9).sum(0).to(observed)
        below = (replicates <= observed + 1e-9).sum(0).to(observed)
        p = (2 * (torch.minimum(above, below) + 1) / (count + 1)).clamp(max=1)
        values = pd.DataFrame(replicates.cpu().numpy())
        return self.labels.assign(
            observed=observed.cpu().numpy(),
            expected=values.mean().to_numpy(),
            low=values.quantile(0.025).to_numpy(),
            high=values.quantile(0.975).to_numpy(),
            p=p.where(observed.isfinite() & (count > 0), torch.nan).cpu().numpy(),
            replicates=count.cpu().numpy(),
        )


def pearson(x: Tensor, y: Tensor, present: Tensor) -> Tensor:
    """r between matching columns ``[..., people, columns]``, over the people present in both.

    It is NaN for a constant column or fewer than three people.
    """
    count = present.sum(-2)
    x, y = ((v - (v * present).sum(-2, keepdim=True) / count) * present for v in (x, y))
    xx, yy = (x * x).sum(-2), (y * y).sum(-2)
    r = (x * y).sum(-2) / (xx * yy).sqrt()
    return r.where((xx > 1e-18) & (yy > 1e-18) & (count > 2), torch.nan)


def match_pairs(responses: Responses, pairs: pd.DataFrame) -> list[tuple[int, int]]:
    """The columns of each (experimental, baseline) pair, in every task that has both."""
    if not {"experimental", "baseline"} <= set(pairs):
        raise UserError("pairs: it needs the columns experimental and baseline.")
    named = pairs[["experimental", "baseline"]].astype(str).drop_duplicates()
    same = named["experimental"] == named["baseline"]
    if same.any():
        raise UserError(
            f"pairs, {name_rows(named.index[same])}: a sentence type is its own baseline. "
            "Name two different types."
        )
    column = responses.columns
    return [
        (column[task, experimental], column[task, baseline])
        for task in responses.tasks
        for experimental, baseline in named.itertuples(False)
        if (task, experimental) in column and (task, baseline) in column
    ]
