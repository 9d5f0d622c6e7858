"""The search for anchor items, on which groups are put on one scale, in one block.

At first every item is an anchor. The one whose score test is most significant gets a difficulty in
each group, and a slope too if items have their own. It stays free if the likelihood ratio confirms
it. This repeats until no anchor differs by Holm's rule, so that one item does not shift the others.

A steep item is hard for a weak group and easy for an able one. So if the items' slopes differ
within the groups, the search is made again with a slope for each.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from torch import Tensor

from simlab.errors import UserError
from simlab.rasch.checks.group_fit import GroupFit, Overall, upper_tail
from simlab.rasch.estimation.irt.structure import Specification

ALPHA = 0.05
#: One item in so many is freed at each step, so that a longer test takes no more steps.
ITEMS_A_STEP = 150


class Anchored(NamedTuple):
    """One block's results."""

    tests: pd.DataFrame  # a row per item: contrast, chi_square, dispersion, p, anchor
    difficulty: np.ndarray  # [items, groups]
    se: np.ndarray  # [items, groups]
    overall: Overall
    slopes: np.ndarray | None  # [items, groups], if the items have their own


def anchor(
    answers: Tensor, member: Tensor, person: Tensor, model: Specification, family: int
) -> Anchored:
    """Find a block's anchors, at least half its items, and test each item against them.

    The tensors are `GroupFit`'s. ``family`` is the number of items in all blocks, for Holm's rule.
    """
    first = GroupFit.of(answers, member, person, model)
    state, tests = _search(first, family)
    overall = first.overall()
    if not model.slopes and (state.freed or overall.is_high) and _slopes_differ(state):
        return anchor(answers, member, person, replace(model, slopes=True), family)
    difficulty, se = state.difficulties()
    slopes = state.slopes() if model.slopes else None
    if slopes is not None:
        slopes[~np.isfinite(se)] = np.nan
        tests.insert(0, "slope_contrast", _contrast(slopes))
    tests.insert(0, "contrast", _contrast(difficulty))
    tests = tests.drop(columns=["df", "residual_df"]).assign(anchor=~tests.index.isin(state.freed))
    se = se * np.sqrt(tests[["dispersion"]].to_numpy())
    return Anchored(tests, difficulty, se, overall, slopes)


def _contrast(values: np.ndarray) -> np.ndarray:
    """The second group less the first ``[items]``; or of more groups, their range."""
    with np.errstate(invalid="ignore"):  # ∞ − ∞ for an item that is not tested
        if values.shape[1] == 2:
            return values[:, 1] - values[:, 0]
        return np.fmax.reduce(values, 1) - np.fmin.reduce(values, 1)


def _search(state: GroupFit, family: int) -> tuple[GroupFit, pd.DataFrame]:
    """The fit with the differing items free, and each item's last test."""
    confirmed: dict[int, pd.Series] = {}
    while True:
        tests = state.score_tests()
        for item, row in confirmed.items():
            tests.loc[item] = row
        untried = tests["p"].drop(list(confirmed)).dropna()
        limit = ALPHA / max(1, family - len(state.freed) - tests["p"].isna().sum())
        room = min(tests["p"].count() // 2 - len(state.freed), max(1, len(tests) // ITEMS_A_STEP))
        if not (items := untried[untried < limit].nsmallest(room).index.tolist()):
            return state, tests
        (trial, ratios), rows = state.freeing(items), tests.loc[items].copy()
        rows["chi_square"] = np.maximum(ratios, 0)
        scaled = rows["chi_square"] / rows["dispersion"]
        rows["p"] = upper_tail(scaled, rows["df"], rows["residual_df"])
        confirmed |= {item: rows.loc[item] for item in items}
        if kept := rows.index[rows["p"] < limit].tolist():
            state = trial if kept == items else state.freeing(kept)[0]


def _slopes_differ(state: GroupFit) -> bool:
    """Whether slopes improve the fit beyond chance, though the items that differ are free."""
    model = replace(state.model, slopes=True)
    try:
        sloped = GroupFit.of(state.answers, state.member, state.person, model, state.freed).fit
    except UserError:  # too few answers to estimate slopes
        return False
    ratio = 2 * (sloped.log_likelihood - state.fit.log_likelihood) / state.dispersion[0].mean()
    df = len(sloped.point) - len(state.fit.point)
    return bool(upper_tail(max(0, float(ratio)), df, np.inf) < ALPHA)
