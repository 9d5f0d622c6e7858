"""The figures of docs/validation/naming.md, on other people's data. `pytest -s` prints them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit, xlogy

from simlab.dislex import Life, build_lexicon, load_lexicon
from simlab.dislex.assessment.spreading import lengths
from simlab.dislex.lesions.coding import KINDS, TESTS, Coding, Trials
from simlab.dislex.lesions.fitting import fit_lesions
from simlab.dislex.lesions.grid import LesionGrid
from simlab.dislex.lesions.peers import fit_foygel_dell
from simlab.dislex.lesions.profiles import read_profiles
from simlab.stats.rank_tests import spearman
from tests.dislex.assessment.speakers import english, grown, monolingual

pytestmark = pytest.mark.slow

# For each set, the best of 27 settings on the other two: spread, feedback and lexical_bias.
CHOSEN_WITHOUT = {"profiles": (0.4, 0.9, 2), "omissions": (0.5, 0.9, 2), "battery": (0.5, 0.9, 5)}


def without(outside, name):
    """A set's profiles, and the grid of a read-out that they had no part in choosing."""
    constants = dict(zip(("spread", "feedback", "lexical_bias"), CHOSEN_WITHOUT[name], strict=True))
    readout = replace(monolingual().model.readout, **constants)
    grid = LesionGrid([monolingual(n).with_readout(readout) for n in range(3)], "en")
    return read_profiles(outside / "naming" / f"{name}.csv", ["en"])[0], grid


@pytest.mark.parametrize("name", CHOSEN_WITHOUT)
def test_a_set_that_chose_no_constant_is_fitted_better_than_by_foygel_and_dell(outside, name):
    profiles, grid = without(outside, name)
    profiles = profiles.drop(columns=list(TESTS), errors="ignore")
    fits, coding = fit_lesions(profiles, grid), Coding.of(profiles, True)
    both = fits.table, fit_foygel_dell(profiles, coding)
    rmsd, loss = ([own[score].mean() for own in both] for score in ("rmsd", "held_out_loss"))
    misfits = [int((own.p_fit < 0.01).sum()) for own in both]
    too_few = (fits.table.fitted_semantic < coding.shares(profiles)[:, 1]).sum()
    items = pd.read_csv(outside / "naming" / "pnt_items.csv", index_col="item").difficulty
    words = pd.Series(fits.words.mean(0), english().concepts).reindex(items.index).dropna()
    rho = spearman(items[words.index], -words)[0]
    print(name, len(profiles), rmsd, loss, misfits, too_few, rho)
    assert rmsd[0] < 0.7 * rmsd[1] and loss[0] < loss[1] and rho > 0.5
    assert misfits[0] <= 0.1 * len(profiles) and too_few < 0.8 * len(profiles)


def test_repetition_and_matching_are_predicted_from_naming_about_as_a_regression_does(outside):
    profiles, grid = without(outside, "battery")
    fits = fit_lesions(profiles.drop(columns=list(TESTS)), grid).table
    rates = Coding.of(profiles, True).shares(profiles)
    for test in TESTS:
        known = profiles[test].notna().to_numpy()
        x, y = rates[known], profiles[test][known].to_numpy()  # the shares hold the intercept
        left_out = (y - x @ np.linalg.lstsq(x, y)[0]) / (1 - np.diag(x @ np.linalg.pinv(x)))
        ours, others_mean = y - fits[f"predicted_{test}"][known], (y - y.mean()) / (1 - 1 / len(y))
        errors = [np.abs(each).mean() for each in (ours, left_out, others_mean)]
        print(test, errors)
        assert errors[0] < errors[1] + 0.01


def test_words_left_out_are_predicted_as_well_as_by_a_regression(outside):
    pytest.importorskip("sentence_transformers")
    table = pd.read_csv(outside / "naming" / "trials.csv").pivot(index="patient", columns="item")
    right, items = table.to_numpy(), table.columns.get_level_values("item")
    draft = build_lexicon(pd.DataFrame({"en": items}))
    lexicon, folds = load_lexicon(draft.words, draft.features, "en"), np.arange(len(items)) % 5
    lives = [Life(exposure_l1=0.45, exposure_l2=0, delay=0, instance=n) for n in range(3)]
    grid = LesionGrid([grown(lexicon, life) for life in lives], "en")
    traits = np.c_[lexicon.zipf[0], lengths(lexicon, 1)]
    chances = np.empty((3, *right.shape))
    for fold in range(5):
        seen = np.flatnonzero(folds != fold)
        found = [
            from_lesions(right, seen, grid, ["other_error"]),
            from_lesions(right, seen, grid, [*KINDS[1:], "no_response"]),
            from_regression(right, seen, traits),
        ]
        chances[..., folds == fold] = np.stack(found)[..., folds == fold]
    losses = -(xlogy(right, chances) + xlogy(1 - right, 1 - chances)).mean((1, 2))
    print(losses)
    assert losses[0] <= losses[2] and losses[1] < losses[0] + 0.02


def from_lesions(right, seen, grid, kinds):
    """With every error entered under the last of these kinds."""
    named = right[:, seen].sum(1)
    counts = {"correct": named, **dict.fromkeys(kinds, 0), kinds[-1]: len(seen) - named}
    columns = torch.tensor((1 - right[:, seen]) * len(kinds))
    trials = {n: Trials(torch.tensor(seen), own) for n, own in enumerate(columns)}
    return fit_lesions(pd.DataFrame(counts), grid, trials).words


def from_regression(right, seen, traits):
    """A logistic regression on each person's ability and the words' traits, by Newton's method."""
    people, words = right.shape
    design = np.c_[np.eye(people).repeat(words, 0), np.tile(traits, (people, 1))]
    x, y = design[np.isin(np.tile(np.arange(words), people), seen)], right[:, seen].ravel()
    slopes = np.zeros(x.shape[1])
    for _ in range(20):
        mean = expit(x @ slopes)
        slopes += np.linalg.solve(x.T * (mean * (1 - mean)) @ x, x.T @ (y - mean))
    return expit(design @ slopes).reshape(right.shape)
