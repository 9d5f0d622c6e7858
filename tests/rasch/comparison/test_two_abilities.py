from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from scipy.special import expit, logsumexp

from simlab.rasch import estimate_mixture, fit_two_abilities, rank_models
from simlab.rasch.comparison.two_abilities import EXACT, TwoAbilities
from simlab.rasch.comparison.verdict import classes_lead, is_firm, verdict
from tests.rasch.cohorts import paper_sized, three_classes, two_abilities
from tests.rasch.truths import FIXTURES, counts

MIRT = pd.read_csv(FIXTURES / "mirt_two_abilities.csv", index_col="table")


@pytest.fixture
def answers(cases):
    return pd.read_csv(cases / "conclusions/two_abilities.csv", index_col="person").to_numpy()


@pytest.mark.parametrize("name", MIRT.index)
def test_the_fit_matches_mirt(name, answers):
    row, column = np.indices(answers.shape) + 1
    given = ((row + 3 * column) % 7 > 0) | (name != "gaps")
    fit = fit_two_abilities(counts(answers * given, given), floor=0.05 * (name == "floor"))
    expected = MIRT.loc[name]
    assert fit.log_likelihood == pytest.approx(expected["log_likelihood"], abs=0.05)
    assert fit.parameter_count == expected["parameters"]
    assert fit.correlation == pytest.approx(expected["correlation"], abs=0.05)
    assert fit.loadings()["ability"].tolist() == [1] * 7 + [2] * 7


def test_the_likelihood_and_its_gradient_match_direct_sums_and_differences():
    responses = two_abilities(0.3, 12, 0.3, 0, items=6, trials=20)
    model = TwoAbilities(estimate_mixture(responses, 1, floor="estimate"))
    at = torch.tensor(np.random.default_rng(0).normal(0, 0.4, (1, 20)))
    easiness, floor, log_sigma, u, v = np.split(at[0].numpy(), [6, 7, 8, 14])
    z = np.linspace(-7, 7, 141)
    first, second = (each.reshape(-1, 1) for each in np.meshgrid(z, z))
    known = expit(easiness + np.exp(log_sigma) * (np.exp(u) * first + v * second))
    p = expit(floor) + (1 - expit(floor)) * known
    fits = stats.binom.logpmf(responses.correct.numpy()[:, None], 20, p).sum(2)
    expected = logsumexp(fits + stats.norm.logpdf([first, second]).sum((0, 2)), 1) + np.log(0.01)
    assert model.pointwise(at)[0].numpy() == pytest.approx(expected, abs=2e-3)
    suited, steps = model.suited_to(at, *EXACT), 0.01 * torch.eye(20, dtype=torch.float64)
    differences = (suited(at + steps)[0] - suited(at - steps)[0]) / 0.02
    assert suited(at)[1][0].numpy() == pytest.approx(differences.numpy(), abs=0.02)


def test_two_abilities_are_not_taken_for_classes(answers):
    ranking = rank_models(counts(answers, 1), classes=[2, 3], starts=8)
    assert is_firm(ranking.papers) and ranking.papers.chosen.label == "2 classes"
    assert not classes_lead(ranking)
    assert "not enough, but the data cannot tell" in verdict(ranking)
    assert "One is i0, i1, i2, i3, i4, i5, i6." in verdict(ranking)


@pytest.mark.slow
@pytest.mark.parametrize("floor", [0, 0.5])
@pytest.mark.parametrize("people", [60, 300])
@pytest.mark.parametrize("correlation", [0.3, 0.6])
def test_two_abilities_are_taken_for_classes_in_at_most_1_of_10(correlation, people, floor):
    rankings = []
    for seed in range(100, 110):
        trials = 10 if people == 60 and seed % 2 == 0 else 1
        table = two_abilities(correlation, people, floor, seed, trials=trials, slope_sd=0.2)
        rankings.append(rank_models(table, seed=seed))
    print("classes:", sum(map(classes_lead, rankings)), "firm:", sum(map(is_firm, rankings)))
    assert sum(map(classes_lead, rankings)) <= 1


@pytest.mark.slow
@pytest.mark.parametrize("people", [42, 200])
def test_three_classes_are_named_as_classes_in_16_of_20(people):
    draw = partial(paper_sized, "mixture") if people == 42 else partial(three_classes, people)
    rankings = [rank_models(draw(seed), seed=seed) for seed in range(100, 120)]
    print("classes:", sum(map(classes_lead, rankings)), "firm:", sum(map(is_firm, rankings)))
    assert sum(map(classes_lead, rankings)) >= 16
