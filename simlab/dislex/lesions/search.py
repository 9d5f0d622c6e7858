"""The search for the likeliest lesions: from counts, from trials, or from right and wrong alone."""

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
COARSE = (50 * torch.linspace(0, 1, 14) ** 1.5).round().long()  # places among `LEVELS`
FAILURE_STEP = 0.1  # profiles are tabulated at shares of failures this far apart
WINDOW = 12  # trials are fitted where the log likelihood of their counts is this near its best
BATCH = 8  # profiles, whose likelihoods then fit in the processor's cache


class Estimates(NamedTuple):
    """The first axis of each is the profiles'. The attempts show the first three lesions."""

    lesions: Tensor  # [profiles, 3 or 4], in the order of `LESIONS`
    deviances: Tensor  # [profiles, 3 or 4, LEVELS]: each lesion's profile likelihood
    losses: Tensor  # held out
    shares: Tensor  # [profiles, kinds], as in `LesionGrid.profiles`
    words: Tensor  # [profiles, words]: the chance of naming each under these lesions


def fit_counts(
    profiles: pd.DataFrame, grid: LesionGrid, coding: Coding, elsewhere: Tensor
) -> Estimates:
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
            best, deviances, weights = _search(
                counts[batch] @ logs, CELLS, elsewhere[batch], coding
            )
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
    return Estimates(*(torch.cat(each)[places] for each in zip(*parts, strict=True)))


def fit_trials(
    profiles: pd.DataFrame,
    grid: LesionGrid,
    coding: Coding,
    elsewhere: Tensor,
    trials: Sequence[Trials],
) -> Estimates:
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
        best, deviances, weights = _search(likelihoods, CELLS, elsewhere[row, None], coding)
        loss = held_out_loss(weights[:, window], chances, torch.ones(1, len(tried)))
        # The words' chances are averaged over all the lesions that may be the patient's.
        cases = torch.stack([1 - LEVELS.square(), LEVELS.square()]) @ weights.view(len(LEVELS), -1)
        right = cases.view(1, -1) @ grid.naming[..., 0].flatten(0, 2) / weights.sum()
        parts.append((best, deviances, loss, at(table, best), right))
    return Estimates(*map(torch.cat, zip(*parts, strict=True)))


def fit_accuracy(
    profiles: pd.DataFrame,
    grid: LesionGrid,
    coding: Coding,
    elsewhere: Tensor,
    trials: Sequence[Trials],
) -> Estimates:
    """By right and wrong alone. An error may be an omission, so all four lesions are searched.

    Many of their mixtures fit alike, so a few levels of each are enough. Which words fail is too
    weak a sign to tell them apart: it shapes the words' chances, and the lesions rest on the share.
    """
    levels, scores, parts = LEVELS[COARSE], score_counts(profiles), []
    cells = torch.cartesian_prod(*[levels] * 4)
    right = at(grid.naming[..., 0], cells[:: len(levels)])[:, None] * grid.retrieved(levels)
    right = right.flatten(0, 1).clamp_(FLOOR, 1 - FLOOR)
    size, totals, tests = (
        right.shape[1],
        coding.counts(profiles),
        _test_chances(grid, cells, scores),
    )
    named, counts, asked = right.mean(1, keepdim=True), totals, torch.ones(len(totals), size)
    if trials:  # each word's right and wrong answers are then counted apart
        answers = [(words + size * wrong).bincount(minlength=2 * size) for words, wrong in trials]
        named, counts = right, torch.stack(answers).float()
        asked = counts[:, :size] + counts[:, size:]
    chances, counts = torch.cat([named, 1 - named], 1)[:, counts.any(0)], counts[:, counts.any(0)]
    logs, asked = chances.log().T, asked / asked.sum(1, keepdim=True)
    for rows in torch.arange(len(profiles)).split(10 * BATCH):
        share, tested = asked[rows] @ right.T, scores[rows] @ tests.log().T
        by_share = totals[rows, :1] * share.log() + totals[rows, 1:] * (1 - share).log()
        best, deviances, _ = _search(by_share + tested, cells, elsewhere[rows][:, COARSE], coding)
        weights = posterior(counts[rows] @ logs + tested)
        words = weights @ right / weights.sum(1, keepdim=True)
        parts.append((best, deviances, held_out_loss(weights, chances, counts[rows]), words))
    best, deviances, losses, words = map(torch.cat, zip(*parts, strict=True))
    # A level that was not searched is as likely as the likelier of its two neighbours.
    below, above = torch.bucketize(LEVELS, levels, right=True) - 1, torch.bucketize(LEVELS, levels)
    deviances, correct = (
        deviances[..., below].minimum(deviances[..., above]),
        (words * asked).sum(1),
    )
    shares = torch.column_stack([correct, torch.zeros(len(best), 5), 1 - correct])
    return Estimates(best, deviances, losses, shares, words)


def _search(
    likelihoods: Tensor, cells: Tensor, elsewhere: Tensor, coding: Coding
) -> tuple[Tensor, ...]:
    """From log likelihoods `[profiles, cells]`: the best cell, the deviances and the posterior."""
    cube, margins = likelihoods.view(-1, *[elsewhere.shape[1]] * cells.shape[1]), []
    if elsewhere.any():
        cube.flatten(2).sub_(elsewhere[..., None] / 2)
    while cube.dim() > 1:
        margins.append(cube.view(*cube.shape[:2], -1).amax(2))
        cube = cube.amax(1)
    deviances = 2 * (cube[:, None, None] - torch.stack(margins, 1))
    preference = weights = posterior(likelihoods)
    if coding.classes.shape[1] <= 3:  # many lesions fit alike, so one near their mean is taken
        means = weights @ cells / weights.sum(1, keepdim=True)
        preference = weights.log() - (torch.cdist(means, cells) / 0.1).square()
    return cells[preference.numpy().argmax(1)], deviances, weights


def _test_chances(grid: LesionGrid, lesions: Tensor, counts: Tensor) -> Tensor:
    """The chances that go with these `score_counts`, `[lesions, columns]`."""
    return score_chances(at(grid.tests, lesions)) if counts.numel() else lesions[:, :0]
