import numpy as np
import pytest
import torch
from scipy import stats
from scipy.special import expit

from simlab.rasch.comparison.rivals import Rival
from simlab.rasch.mixture.modes import estimate_mixture
from tests.rasch.cohorts import table, two_classes
from tests.rasch.comparison.test_hierarchical import mode_of


def anywhere(rival):
    centre = torch.nn.functional.pad(rival.own_start, (rival.shared, 0))[None]
    return centre + 0.3 * torch.randn(centre.shape, generator=torch.Generator().manual_seed(0))


def test_the_likelihood_is_the_integral():
    responses = two_classes(people=6, trials=[3, 0, 20, 9])
    rival = Rival(estimate_mixture(responses, 1, floor="estimate"), slopes=True, shape=True)
    at = anywhere(rival)
    easiness, floor, log_sigma, log_slopes, shape = np.split(at[0].numpy(), [4, 5, 6, 10])
    z = np.linspace(-8, 8, 2001)[:, None]
    log_weight, centre, log_width = shape.reshape(3, 3)
    density = stats.norm.pdf(z, centre, np.exp(log_width)) @ np.exp(log_weight)
    known = expit(easiness + np.exp(log_sigma + log_slopes) * z)
    chances = expit(floor) + (1 - expit(floor)) * known
    cells = stats.binom.pmf(responses.correct[:, None], responses.trials[:, None], chances)
    exact = np.log(cells.prod(-1) @ density / density.sum())
    assert rival.pointwise(at)[0].tolist() == pytest.approx(exact, abs=1e-3)


@pytest.mark.parametrize("floor", ["none", "estimate"])
@pytest.mark.parametrize(("slopes", "shape"), [(True, False), (False, True), (True, True)])
def test_the_gradient_matches_differences(floor, slopes, shape):
    rival = Rival(estimate_mixture(two_classes(), 1, floor=floor), slopes, shape)
    at = anywhere(rival)
    steps = 1e-5 * torch.eye(at.shape[1], dtype=torch.float64)
    differences = (rival.log_density(at + steps) - rival.log_density(at - steps)) / 2e-5
    torch.testing.assert_close(rival(at)[1][0], differences, atol=1e-4, rtol=1e-5)


def test_the_slopes_and_floor_of_a_large_table_are_recovered():
    rng, slopes = np.random.default_rng(0), np.exp(np.linspace(-0.5, 0.5, 8))
    logits = 1.5 * slopes * rng.normal(size=(1500, 1)) + rng.permutation(np.linspace(-1, 1, 8))
    base = estimate_mixture(table(logits, rng, trials=20, floor=0.25), 1, floor="estimate")
    rival = Rival(base, slopes=True, shape=False)
    mode = mode_of(rival).position[0]
    loadings, floor = rival.loadings(mode[None])[0][0, 0], rival.parameters(mode).floor
    assert loadings.tolist() == pytest.approx(1.5 * slopes, rel=0.08)
    assert floor.tolist() == pytest.approx([0.25] * 8, abs=0.015)
