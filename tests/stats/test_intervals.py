import numpy as np
import pytest
from scipy import stats

from simlab.stats.bootstrap import percentile_interval, resample_counts
from simlab.stats.intervals import critical_value, mean_interval, spearman_interval, wilson_interval


def test_the_interval_of_a_mean_is_scipys():
    values = [3.0, 4.5, 1.0, 8.0, 6.5]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_interval(values) == pytest.approx((4.6, *expected))
    assert np.isnan(mean_interval([2.0])[1:]).all()
    assert critical_value([np.inf, 1]) == pytest.approx([1.959964, 12.706205])


@pytest.mark.parametrize("successes", [0, 3, 20])
def test_wilsons_interval_is_scipys(successes):
    expected = stats.binomtest(successes, 20).proportion_ci(method="wilson")
    assert wilson_interval(successes, 20) == pytest.approx(tuple(expected))


def test_the_interval_of_rho_covers_the_truth():
    truth = 6 / np.pi * np.arcsin(0.6 / 2)  # of a bivariate normal with r = 0.6
    draws = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], (1000, 20))
    rhos = [np.corrcoef(ranks.T)[0, 1] for ranks in stats.rankdata(draws, axis=1)]
    low, high = np.array([spearman_interval(rho, 20) for rho in rhos]).T
    assert ((low < truth) & (truth < high)).mean() == pytest.approx(0.95, abs=0.025)


def test_the_bootstrap_of_a_mean_is_close_to_the_normal_interval():
    values = np.random.default_rng(1).normal(size=400)
    counts = resample_counts(400, 4000, 0, "test")
    assert (counts.sum(axis=1) == 400).all()
    ends = percentile_interval(counts @ values / 400)
    assert ends == pytest.approx(mean_interval(values)[1:], abs=0.008)


def test_resamples_without_an_estimate_are_left_out():
    ends = percentile_interval([[0, np.nan], [np.nan, np.nan], [100, np.nan]])
    assert ends[:, 0] == pytest.approx([2.5, 97.5]) and np.isnan(ends[:, 1]).all()
