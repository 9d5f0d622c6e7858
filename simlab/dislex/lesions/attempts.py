"""The semantic, lexical and phonological lesions, as a patient's attempts at words show them."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd
import torch
from torch import Tensor

from simlab.dislex.lesions.coding import (
    FLOOR,
    Coding,
    Trials,
    floored,
    held_out_loss,
    posterior,
    score_chances,
    score_counts,
)
from simlab.dislex.lesions.grid import LEVELS, STEP, LesionGrid, at

CELLS = torch.cartesian_prod(LEVELS, LEVELS, LEVELS)  # semantic, lexical and phonological lesions
NUDGES = STEP * torch.cartesian_prod(torch.arange(-2.0, 3), *[torch.linspace(-1, 1, 9)] * 2)
FAILURE_STEP = 0.1  # profiles are tabulated at shares of failures this far apart
WINDOW = 12  # trials are fitted where the log likelihood of their counts is this near its best
BATCH = 8  # profiles, whose likelihoods then fit in the processor's cache


class AttemptFits(NamedTuple):
    """The first axis of each is the profiles'."""

    lesions: Tensor  # as in `CELLS`
    deviances: Tensor  # [profiles, 3, LEVELS]: each lesion's profile likelihood
    losses: Tensor  # held out
    shares: Tensor  # [profiles, kinds], as in `LesionGrid.profiles`
    right: Tensor  # [profiles, words]: the chance of naming a word that comes


def fit_counts(
    profiles: pd.DataFrame, grid: LesionGrid, coding: Coding, elsewhere: Tensor
) -> AttemptFits:
    """By the multinomial likelihood of each profile. The arguments are as in `fit_lesions`."""
    attempts, scores = coding.counts(profiles), score_counts(profiles)
    counts, parts = torch.cat([attempts, scores], 1), []

    def chances(table: Tensor, lesions: Tensor) -> Tensor:
        naming = floored(at(table @ coding.pool, lesions))
        return torch.cat([naming, _test_chances(grid, lesions, scores)], 1)

    steps = (coding.failure_shares(profiles).sum(1) / FAILURE_STEP).round()
    for step in steps.unique().tolist():
        rows, table = (steps == step).nonzero()[:, 0], grid.profiles(step * FAILURE_STEP)
        everywhere, found = chances(table, CELLS).T.contiguous(), []
        logs, naming = everywhere.log(), everywhere[: attempts.shape[1]].T
        for batch in rows.split(BATCH):
            best, deviances, weights = _search(counts[batch] @ logs, elsewhere[batch], coding)
            found.append((best, deviances, held_out_loss(weights, naming, attempts[batch])))
        best, deviances, losses = map(torch.cat, zip(*found, strict=True))
        # A step of `LEVELS` can change naming by five points, so the best lies between them.
        near = (best[:, None] + NUDGES).clamp(0, 1)
        shared = elsewhere[rows].any(1)  # such a semantic lesion stays as the other language has it
        near[shared, :, 0] = best[shared, :1]
        logs = chances(table, near.flatten(0, 1)).log().unflatten(0, near.shape[:2])
        best = near[torch.arange(len(rows)), (logs * counts[rows, None]).sum(2).argmax(1)]
        parts.append((best, deviances, losses, at(table, best), at(grid.naming[..., 0], best)))
    places = steps.argsort(stable=True).argsort()
    return AttemptFits(*(torch.cat(each)[places] for each in zip(*parts, strict=True)))


def fit_trials(
    profiles: pd.DataFrame,
    grid: LesionGrid,
    coding: Coding,
    elsewhere: Tensor,
    trials: Sequence[Trials],
) -> AttemptFits:
    """By the likelihood of each response to its own word."""
    attempts, scores, parts = coding.counts(profiles), score_counts(profiles), []
    pooled, test_logs = grid.naming @ coding.pool, _test_chances(grid, CELLS, scores).log()
    for row, (words, columns) in enumerate(trials):
        made = columns < len(coding.attempts)
        tried, classes = words[made], coding.classes.argmax(1)[columns[made]]
        table = grid.naming[:, :, :, tried if made.any() else words].mean(3)
        tests = test_logs @ scores[row]
        rough = floored(at(table @ coding.pool, CELLS)).log() @ attempts[row] + tests
        rough -= elsewhere[row].repeat_interleave(len(LEVELS) ** 2) / 2
        window = rough > rough.max() - WINDOW
        hits = at(pooled[:, :, :, tried, classes], CELLS[window])
        totals = at(pooled[:, :, :, tried].sum(-1), CELLS[window]).clamp(min=1e-30)
        chances = (hits / totals + FLOOR) / (1 + FLOOR * attempts.shape[1])
        likelihoods = torch.full((1, len(CELLS)), -1e4)
        likelihoods[0, window] = chances.log().sum(1) + tests[window]
        best, deviances, weights = _search(likelihoods, elsewhere[row, None], coding)
        loss = held_out_loss(weights[:, window], chances, torch.ones(1, len(tried)))
        # Right and wrong leave the kind of lesion open, so the words' chances are averaged.
        cases = torch.stack([1 - LEVELS.square(), LEVELS.square()]) @ weights.view(len(LEVELS), -1)
        right = cases.view(1, -1) @ grid.naming[..., 0].flatten(0, 2) / weights.sum()
        parts.append((best, deviances, loss, at(table, best), right))
    return AttemptFits(*map(torch.cat, zip(*parts, strict=True)))


def _search(likelihoods: Tensor, elsewhere: Tensor, coding: Coding) -> tuple[Tensor, ...]:
    """From log likelihoods `[profiles, CELLS]`: the best cell, the deviances and the posterior."""
    cube = likelihoods.view(-1, len(LEVELS), len(LEVELS), len(LEVELS))
    if elsewhere.any():
        cube -= elsewhere[:, :, None, None] / 2
    face = cube.amax(1)
    margins = torch.stack([cube.flatten(2).amax(2), face.amax(2), face.amax(1)], 1)
    deviances = 2 * (margins.amax(2, keepdim=True) - margins)
    preference = weights = posterior(likelihoods)
    if coding.classes.shape[1] <= 3:  # many lesions fit alike, so one near their mean is taken
        means = weights @ CELLS / weights.sum(1, keepdim=True)
        preference = weights.log() - (torch.cdist(means, CELLS) / 0.1).square()
    return CELLS[preference.numpy().argmax(1)], deviances, weights


def _test_chances(grid: LesionGrid, lesions: Tensor, counts: Tensor) -> Tensor:
    """The chances that go with these `score_counts`, `[lesions, columns]`."""
    return score_chances(at(grid.tests, lesions)) if counts.numel() else lesions[:, :0]
