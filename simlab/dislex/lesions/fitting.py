"""Fit a lesion to each sitting of a naming test, from its counts or trial by trial."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from simlab.dislex.assessment.spreading import LESIONS, switch_chance
from simlab.dislex.lesions.coding import OTHER, TESTS, Coding, Trials
from simlab.dislex.lesions.grid import LEVELS, STEP, LesionGrid, at
from simlab.dislex.lesions.search import Estimates, fit_accuracy, fit_counts, fit_trials
from simlab.stats.intervals import critical_value

LIMIT = float(critical_value()) ** 2  # the deviance at the ends of a 95% interval
RETRIEVALS = torch.arange(501) / 500  # every tenth is one of `LEVELS`
SWITCHINGS = torch.cat([torch.zeros(1), torch.logspace(-3, 3, 1201)])


@dataclass(frozen=True)
class LesionFits:
    """The fits of some profiles in one language."""

    table: pd.DataFrame  # a row for each profile, under its own index
    words: np.ndarray  # [profiles, words]: the chance of naming each
    deviances: np.ndarray  # [profiles, LESIONS, LEVELS]: each lesion's profile likelihood


def fit_lesions(
    profiles: pd.DataFrame,
    grid: LesionGrid,
    trials: Mapping[Hashable, Trials] | None = None,
    elsewhere: np.ndarray | None = None,
) -> LesionFits:
    """Find the lesion under which each profile is likeliest.

    The attempts give the semantic, lexical and phonological lesions. Any failures then give the
    retrieval lesion, and any intrusions the switching. What the table cannot show is NaN.

    `trials` has each profile's own responses by its index. `elsewhere[profiles, LEVELS]` is the
    deviance of each semantic lesion in the patient's other language at the same visit.
    """
    coding = Coding.of(profiles, grid.knows_real_words)
    own = [trials[row] for row in profiles.index] if trials else []
    others = np.zeros((len(profiles), len(LEVELS))) if elsewhere is None else elsewhere
    given = profiles, grid, coding, torch.tensor(others, dtype=torch.float32)
    if coding.attempts[1:] == [OTHER] and not coding.failures:
        found = fit_accuracy(*given, own)
        missed = torch.zeros_like(found.words)
    else:
        found = fit_trials(*given, own) if own else fit_counts(*given)
        found, missed = _with_retrieval(profiles, grid, coding, found, own)
    switching, failures = _switching(profiles, grid, coding, missed)
    predicted, mute = at(grid.tests, found.lesions).double(), ~coding.counts(profiles).any(1)
    found.lesions[mute, :3] = predicted[mute] = torch.nan
    columns = {
        **_intervals(found.lesions, found.deviances),
        "caution": 0.0,  # omissions are the retrieval lesion's
        "switching": switching.double().round(decimals=4),
        "held_out_loss": found.losses.double(),
        **coding.agreement(profiles, found.shares @ coding.columns, failures, 3, predicted),
        **{f"predicted_{test}": predicted[:, n] for n, test in enumerate(TESTS)},
    }
    table = pd.DataFrame(columns, index=profiles.index)
    return LesionFits(table, found.words.numpy(), found.deviances.numpy())


def change_interval(before: np.ndarray, after: np.ndarray) -> tuple[float, float]:
    """The 95% interval of a lesion's change, from its two profile likelihoods, `[LEVELS]`."""
    earlier, later = np.nonzero(before[:, None] + after <= LIMIT)
    steps = later - earlier
    return max((steps.min() - 0.5) * STEP, -1), min((steps.max() + 0.5) * STEP, 1)


def _with_retrieval(
    profiles: pd.DataFrame,
    grid: LesionGrid,
    coding: Coding,
    found: Estimates,
    trials: Sequence[Trials],
) -> tuple[Estimates, Tensor]:
    """Add the fourth lesion; and give the share of the trials that fail on each word."""
    ready, retrieved = 1 - at(grid.naming[..., -1], found.lesions), grid.retrieved(RETRIEVALS)
    tested, likelihoods = torch.ones_like(ready), torch.zeros(len(ready), len(RETRIEVALS))
    if coding.failures and trials:
        for row, (words, columns) in enumerate(trials):
            chances = (ready[row] * retrieved)[:, words].clamp(1e-9, 1 - 1e-6)
            made = columns < len(coding.attempts)
            likelihoods[row] = chances.where(made, 1 - chances).log().sum(1)
            tested[row] = words.bincount(minlength=ready.shape[1])
    elif coding.failures:
        chances = (ready @ retrieved.T / ready.shape[1]).clamp(1e-9, 1 - 1e-6)
        made = coding.counts(profiles).sum(1, keepdim=True)
        failed = torch.tensor(profiles[coding.failures].to_numpy(float)).sum(1, keepdim=True)
        likelihoods = made * chances.log() + failed.float() * (1 - chances).log()
    best, coarse = likelihoods.argmax(1), likelihoods[:, None, ::10]
    retrieval = RETRIEVALS[best] * (1 if coding.failures else torch.nan)
    # As in the fitted shares, responses of a kind that is not coded count for nothing.
    coded = found.shares[:, :-1] @ coding.pool[:-1].sum(1) + found.shares[:, -1]
    found = found._replace(
        lesions=torch.column_stack([found.lesions, retrieval]),
        deviances=torch.cat([found.deviances, 2 * (coarse.amax(2, keepdim=True) - coarse)], 1),
        words=(found.words / coded[:, None] * retrieved[best]).clamp(max=1),
    )
    return found, tested * (1 - ready * retrieved[best]) / tested.sum(1, keepdim=True)


def _switching(
    profiles: pd.DataFrame, grid: LesionGrid, coding: Coding, missed: Tensor
) -> tuple[Tensor, Tensor]:
    """The switching that matches the intrusions, and the fitted shares of the `coding`'s failures.

    No switching gives monolingual speakers an intrusion, so theirs is NaN and they are granted it.
    """
    observed, wanted = coding.failure_shares(profiles), torch.zeros(len(missed))
    if "wrong_language" in coding.failures:
        wanted = observed[:, -1] / observed.sum(1).clamp(min=1e-9)
    switching, switched = wanted.where(wanted == 0, torch.nan), wanted
    if wanted.any() and grid.translations.any():
        weights = torch.nn.functional.normalize(missed + 1e-9, p=1)
        shares = weights @ switch_chance(grid.translations[:, None], SWITCHINGS)
        best = (shares - wanted[:, None]).abs().argmin(1)
        switching, switched = SWITCHINGS[best], shares.gather(1, best[:, None])[:, 0]
    split = torch.stack([1 - switched, switched], 1) if len(coding.failures) == 2 else 1
    return switching, missed.sum(1, keepdim=True).expand_as(observed) * split


def _intervals(estimates: Tensor, deviances: Tensor) -> dict[str, np.ndarray]:
    """An interval ends halfway to the first level outside it. With no evidence it is 0 to 1."""
    inside, levels = deviances.numpy() <= LIMIT, LEVELS.double().numpy()
    best = estimates.double().numpy()
    lows = np.fmin(np.where(inside, levels, np.inf).min(2) - STEP / 2, best)
    highs = np.fmax(np.where(inside, levels, -np.inf).max(2) + STEP / 2, best)
    return {
        f"{name}{end}": values[:, number].clip(0, 1).round(3)
        for number, name in enumerate(LESIONS)
        for end, values in (("", best), ("_low", lows), ("_high", highs))
    }
