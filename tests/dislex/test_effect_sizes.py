import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.stats import kendalltau, mannwhitneyu

from simlab.dislex.effect_sizes import benchmark, effect_sizes, nap, nap_interval, tau_u
from simlab.dislex.probes.reading import read_probes


def series(baseline=(), treatment=(), post=(), **columns):
    scores = [*baseline, *treatment, *post]
    phases = np.repeat(["baseline", "treatment", "post"], [*map(len, (baseline, treatment, post))])
    fixed = {"patient": "a", "language": "en", "set": "trained", "trials": 10} | columns
    return pd.DataFrame({"session": range(len(scores)), "phase": phases, "correct": scores} | fixed)


def sizes(*tables):
    return effect_sizes(read_probes(pd.concat(tables)))


def test_d_and_pmg_match_the_published_values(outside):
    found = effect_sizes(read_probes(outside / "treatment" / "probes.csv")).set_index("patient")
    expected = pd.read_csv(outside / "treatment" / "effect_sizes.expected.csv", index_col="patient")
    found = found.loc[expected.index]
    flat = np.isinf(expected.d)
    assert (len(found), flat.sum()) == (80, 6)
    np.testing.assert_allclose(found.d, expected.d.mask(flat), rtol=0, atol=1e-12)
    np.testing.assert_allclose(found.pmg, expected.pmg, rtol=0, atol=1e-12)
    assert set(found.note[flat]) == {"d undefined: the baseline is flat"}


def test_overlap_matches_worked_examples():
    # From Parker, Vannest and Davis (2011) and Tarlow (2017), as R's SingleCaseES reports them.
    assert nap([20, 20, 26, 25, 22, 23], [28, 25, 24, 27, 30, 30, 29]) == pytest.approx(38.5 / 42)
    assert tau_u([3, 3, 4, 5], [4, 5, 6, 7, 7]) == pytest.approx(11 / 20)
    assert tau_u([1, 2, 3, 4, 5], [6, 7, 8, 9, 10]) == pytest.approx(0.6)


def test_overlap_matches_scipy():
    random = np.random.default_rng(0)
    for m, n in random.integers(2, 12, (30, 2)):
        a, b = random.choice(20, m, replace=False), random.integers(0, 25, n)
        wins = mannwhitneyu(b, a, method="asymptotic").statistic
        trend = kendalltau(range(m), a).statistic * m * (m - 1) / 2
        assert nap(a, b) == pytest.approx(wins / (m * n))
        assert tau_u(a, b) == pytest.approx((2 * wins - m * n - trend) / (m * n))


def test_sets_and_languages_are_never_pooled_and_each_measure_takes_its_phase():
    table = sizes(
        series([1, 2, 3], [2, 5], [9, 9]),
        series([3, 2, 1], post=[2, 4], set="control"),
        series([0, 2, 4], [5, 5], [4, 4], language="es", trials=20),
    )
    expected = [[7, 7 / 8, 4.5 / 6, 0], [1, 1 / 8, 4.5 / 6, 1], [1, 1 / 9, 1, 0.5]]
    np.testing.assert_allclose(table[["d", "pmg", "nap", "tau_u"]], expected)
    assert table.benchmark.tolist() == ["medium", "below small", "below small"]
    assert table.overlap_phase.tolist() == ["treatment", "post", "treatment"]


@pytest.mark.parametrize(
    "phases, undefined, reason",
    [
        (([1, 1, 1], [4], [8]), ["d"], "flat"),  # the mean of three 0.1s is not 0.1
        (([1], [4], [8]), ["d"], "only one baseline probe"),
        (([10, 10], [9], [8]), ["d", "pmg"], "ceiling"),
        (([1, 2], [4], []), ["d", "pmg"], "no post-treatment probe"),
        (([], [4], [8]), ["d", "pmg", "nap", "tau_u"], "no baseline probe"),
        (([1, 2], [], []), ["d", "pmg", "nap", "tau_u"], "no probe after the baseline"),
    ],
)
def test_an_undefined_measure_comes_with_its_reason(phases, undefined, reason):
    row = sizes(series(*phases)).iloc[0]
    assert [name for name in ("d", "pmg", "nap", "tau_u") if np.isnan(row[name])] == undefined
    assert row.benchmark == "undefined" and reason in row.note


def test_benchmarks():
    assert [benchmark(d) for d in (-12, 3.99, 4 - 1e-15, 7, 10.09, 10.1)] == [
        *["below small"] * 2,
        "small",
        *["medium"] * 2,
        "large",
    ]


@pytest.mark.parametrize("estimate, m, n", [(38.5 / 42, 6, 7), (0.5, 3, 9), (1, 3, 2), (0, 5, 1)])
def test_the_interval_of_nap_solves_the_equation_of_singlecasees(estimate, m, n):
    h, z = (m + n) / 2 - 1, 1.959963984540054

    def quartic(x):
        left = m * n * (estimate - x) ** 2 * (2 - x) * (1 + x)
        return left - z**2 * x * (1 - x) * (2 + h + (1 + 2 * h) * x * (1 - x))

    low = brentq(quartic, 0, min(estimate, 1 - 1e-9)) if estimate > 0 else 0
    high = brentq(quartic, max(estimate, 1e-9), 1) if estimate < 1 else 1
    assert nap_interval(estimate, m, n) == pytest.approx([low, high], abs=1e-9)


@pytest.mark.parametrize("trend, step", [(0, 0), (0.02, 0), (0, 0.15)])
def test_the_interval_of_tau_u_covers_its_mean(trend, step):
    time = np.arange(13)
    correct = np.random.default_rng(0).binomial(
        20, 0.3 + trend * time + step * (time > 4), (400, 13)
    )
    probes = pd.DataFrame({"patient": np.repeat(range(400), 13), "session": np.tile(time, 400)})
    probes = probes.assign(language="en", set="all", accuracy=correct.ravel() / 20)
    table = effect_sizes(probes.assign(phase=np.where(probes.session > 4, "treatment", "baseline")))
    assert table.tau_u.mean() > table.tau_u_low.quantile(0.96)
    assert table.tau_u.mean() < table.tau_u_high.quantile(0.04)


def test_the_probes_of_d_can_be_chosen():
    probes = read_probes(series([9, 1, 2, 3], [4, 7, 9]))
    row = effect_sizes(probes, ["treatment"], last=2, last_baseline=3).iloc[0]
    assert (row.d, row.d_phase) == (pytest.approx(6), "treatment")
    assert row.nap == effect_sizes(probes).nap[0]
