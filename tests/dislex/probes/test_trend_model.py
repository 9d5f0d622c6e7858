import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit

from simlab.dislex.probes.pooling import pool_gains
from simlab.dislex.probes.trend_model import trend_models

TRENDS = {
    "log odds": lambda t: expit(-1.8 + 0.13 * t),
    "items": lambda t: 0.12 + 0.03 * t,
    "from the floor": lambda t: expit(-4.6 + 0.45 * t),
    "to the ceiling": lambda t: 0.5 + 0.039 * t,
    "none": lambda t: np.full(t.shape, 0.2),
    "floor": lambda t: np.full(t.shape, 0.01),
    "zero": lambda t: np.full(t.shape, 1e-4),
}


def simulate(count, trend, effect=0, baseline=4, treatment=12, correlation=0, spread=0):
    """Probes of 20 items, and each series' true gain. `spread` makes the patients differ."""
    random, time = np.random.default_rng(0), np.arange(1, baseline + treatment + 1)
    level, slope, response = random.normal(0, spread, (3, count, 1))
    untreated = logit(TRENDS[trend](time)) + level + slope * time / 20
    share = (time > baseline) * (0.3 + 0.7 * (time - baseline) / treatment)
    chance = expit(untreated + effect * (1 + response) * share)
    gains = 20 * (chance - expit(untreated))[:, -1]
    if correlation:
        chance = random.beta(*np.array([chance, 1 - chance]) * (1 / correlation - 1))
    table = pd.MultiIndex.from_product([range(count), time], names=["patient", "session"])
    table = table.to_frame(index=False).assign(language="en", set="trained", trials=20)
    table["phase"] = np.where(table.session > baseline, "treatment", "baseline")
    table["correct"] = random.binomial(20, chance).ravel()
    return table.assign(accuracy=table.correct / 20), gains


def test_the_fit_is_that_of_statsmodels_with_firths_penalty():
    probes, _ = simulate(6, "log odds", 2, correlation=0.08)
    for model, (_, own) in zip(
        trend_models(probes).itertuples(), probes.groupby("patient"), strict=True
    ):
        during = (own.session > 4) * 1.0
        design = np.column_stack([np.ones(16), own.session, during, during * (own.session - 5)])
        counts, leverage = np.column_stack([own.correct, 20 - own.correct]), np.full(16, 0.25)
        for _ in range(12):
            glm = sm.GLM(counts + leverage[:, None] / 2, design, sm.families.Binomial())
            fit = glm.fit(tol=1e-12)
            rows = design * np.sqrt(20 * fit.mu * (1 - fit.mu))[:, None]
            leverage = np.diag(rows @ np.linalg.pinv(rows))
        dispersion = fit.pearson_chi2 / fit.df_resid
        assert model.dispersion == pytest.approx(dispersion, rel=1e-5)
        ours = [model.trend, model.level_change, model.slope_change]
        assert ours == pytest.approx(fit.params[1:], abs=1e-5)
        errors = [model.trend_se, model.level_change_se, model.slope_change_se]
        assert errors == pytest.approx(fit.bse[1:] * np.sqrt(dispersion), rel=1e-5)
        treated, untreated = fit.predict([[1, 16, 1, 11], [1, 16, 0, 0]])
        assert model.gain == pytest.approx(20 * (treated - untreated), abs=1e-3)


@pytest.mark.parametrize("trend", ["log odds", "items"])
@pytest.mark.parametrize("correlation", [0, 0.06])
@pytest.mark.parametrize("design", [(4, 12), (3, 5), (6, 8)])
def test_a_steady_trend_is_taken_for_an_effect_about_once_in_twenty(trend, correlation, design):
    models = trend_models(simulate(1000, trend, 0, *design, correlation)[0])
    assert 0.02 <= ((models.gain_low > 0) | (models.gain_high < 0)).mean() <= 0.07


@pytest.mark.parametrize(
    "trend, effect", [("log odds", 2), ("none", 3), ("floor", 6), ("zero", 10)]
)
@pytest.mark.parametrize("design", [(4, 12), (3, 5), (6, 8)])
def test_the_interval_covers_a_true_gain(trend, effect, design):
    probes, gains = simulate(1000, trend, effect, *design)
    models = trend_models(probes)
    assert ((models.gain_low < gains) & (gains < models.gain_high)).mean() >= 0.92


@pytest.mark.parametrize(
    "trend, effect", [("log odds", 0), ("items", 0), ("none", 3), ("floor", 5)]
)
def test_the_pooled_interval_covers_the_cohorts_gain(trend, effect):
    probes, gains = simulate(1600, trend, effect, spread=0.4)
    models = trend_models(probes)
    pooled = pool_gains(models.assign(set=models.patient // 8))
    assert ((pooled.gain_low < gains.mean()) & (gains.mean() < pooled.gain_high)).mean() >= 0.92
    assert effect or (pooled.gain_low > 0).mean() <= 0.04


@pytest.mark.parametrize("trend", ["items", "from the floor", "to the ceiling"])
def test_a_large_cohort_on_a_steady_trend_shows_no_gain_or_loss(trend):
    models = trend_models(simulate(1200, trend, 0, 3, 9)[0])
    pooled = pool_gains(models.assign(set=models.patient // 20))
    assert ((pooled.gain_low < 0) & (pooled.gain_high > 0)).mean() >= 0.92
    assert (pooled.step_low > 0).mean() <= 0.05


@pytest.mark.parametrize("patients", [1, 3])
@pytest.mark.parametrize("mirrored", [False, True], ids=["floor", "ceiling"])
def test_baselines_that_are_steady_by_chance_do_not_pass_a_trend_off_as_change(patients, mirrored):
    probes, _ = simulate(120 * patients, "from the floor", 0, 3, 9)
    if mirrored:
        probes = probes.assign(correct=20 - probes.correct, accuracy=1 - probes.accuracy)
    models = trend_models(probes)
    models = models[models.steady].reset_index()  # a quarter of them
    pooled = pool_gains(models.assign(set=models.index // patients))
    clear = (pooled.gain_high < 0) if mirrored else (pooled.gain_low > 0)
    assert len(pooled) > 15 and clear.mean() * 0.25**patients < 0.025


def test_a_series_is_fitted_alike_alone_and_among_others():
    probes, _ = simulate(5, "none", 2)
    alone = trend_models(probes[probes.patient == 3])
    pd.testing.assert_series_equal(alone.iloc[0], trend_models(probes).iloc[3], check_names=False)
    assert pool_gains(alone).gain_low[0] == pytest.approx(alone.gain_low[0])


def test_days_give_the_gains_that_weeks_do():
    probes, _ = simulate(5, "none", 2)
    weeks, days = trend_models(probes), trend_models(probes.assign(session=7 * probes.session + 90))
    np.testing.assert_allclose(days[["gain", "gain_low"]], weeks[["gain", "gain_low"]], atol=1e-6)
