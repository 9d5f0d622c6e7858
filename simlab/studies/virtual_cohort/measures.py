"""What is measured in each person, and how far the analyses recover the truth."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from scipy.special import comb
from scipy.stats.contingency import crosstab

from simlab.discourse.measures.registry import MAIN_MEASURES
from simlab.rasch.data.responses import Responses
from simlab.rasch.estimation.fit import fit_rasch
from simlab.stats.rank_tests import spearman

ABILITY, CLASSES = "ability", "classes"
CONTRASTS = {"task": "task_contrast", "sentence_group": "language_contrast"}


def abilities(responses: Responses, contrasts: dict[str, str] = CONTRASTS) -> pd.DataFrame:
    """Each person's Rasch ability; and for a model of two blocks, their log odds ratio.

    When all take one test, ability orders people by their score. A difference of two abilities
    would not: its order would hang on difficulties fitted to people outside the study.
    """
    table = {ABILITY: fit_rasch(responses, method="jml").ability[:, 0].numpy()}
    for model, name in contrasts.items():
        if len(responses.block_names(model)) == 2:
            blocks = torch.nn.functional.one_hot(responses.blocks(model)).double()
            right, given = responses.correct @ blocks, responses.trials @ blocks
            first, second = ((right + 0.5) / (given + 1)).logit().T.numpy()
            table[name] = first - second
    return pd.DataFrame(table).round(9)  # so that equal scores tie


def adjusted_rand_index(first: ArrayLike, second: ArrayLike) -> float:
    """Hubert and Arabie's agreement of two partitions: 1 if they are the same, 0 by chance."""
    counts = crosstab(first, second).count
    both, rows, columns = (comb(n, 2).sum() for n in (counts, counts.sum(1), counts.sum(0)))
    chance = rows * columns / comb(counts.sum(), 2)
    most = (rows + columns) / 2
    return 1.0 if most == chance else float((both - chance) / (most - chance))


def against_severity(people: pd.DataFrame, lesioned: Sequence[str]) -> pd.DataFrame:
    """Spearman's ρ within each lesioned group, as strengths at two sites are not on one scale."""
    rows = []
    for group in lesioned:
        for measure in [name for name in (ABILITY, *MAIN_MEASURES) if name in people]:
            own = people[people["group"] == group].dropna(subset=measure)
            rho, p, _ = spearman(own["severity"], own[measure])
            rows.append((group, measure, len(own), rho, p))
    table = pd.DataFrame(rows, columns=["group", "measure", "people", "rho", "p"])
    return table[np.isfinite(table["rho"].astype(float))]
