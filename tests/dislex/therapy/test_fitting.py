from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from simlab.dislex.clinical.patients import Patient
from simlab.dislex.network.model import Life
from simlab.dislex.probes.reading import read_probes
from simlab.dislex.therapy import pooling
from simlab.dislex.therapy.doses import dose_response
from simlab.dislex.therapy.fitting import fit_treatment, simulate_probes
from simlab.dislex.therapy.rehabilitation import rehabilitate
from simlab.dislex.therapy.treatment import Treatment
from simlab.errors import UserError
from tests.dislex.small_speakers import stroke_of

PATIENT = Patient(name="A", languages=("es", "en"), life=Life(epochs=800), baselines=(0.2, 0.3))
TRUTH = Treatment(rate=0.02, transfer=0.6)


@pytest.fixture(scope="module")
def cohort():
    baselines = [(0.1, 0.3), (0.3, 0.05), (0.05, 0.2), (0.2, 0.4), (0.4, 0.1), (0.15, 0.15)]
    patients = [
        replace(PATIENT, name=str(k), baselines=pair, treated=("es", "en")[k % 2], sessions=16)
        for k, pair in enumerate(baselines)
    ]
    stroke = stroke_of(PATIENT)
    outcomes = [rehabilitate(patient, stroke, TRUTH) for patient in patients]
    return outcomes, [dose_response(patient, stroke) for patient in patients]


def probes_at(responses, rates, trials=20, seed=0, regainable=1.0):
    """Binomial probes of patients with rates of their own, and a transfer of 0.6."""
    random, done, rows = np.random.default_rng(seed), np.arange(0, 17, 2), []
    for response, rate in zip(responses, rates, strict=True):
        for code in PATIENT.languages:
            role = "treated" if code == response.patient.treated else "untreated"
            curve = response.predict(role, done, rate, 0.6)
            named = random.binomial(trials, curve[0] + regainable * (curve - curve[0]))
            rows += [
                (response.patient.name, n, "B" if n else "A", code, correct, trials, n)
                for n, correct in zip(done, named, strict=True)
            ]
    columns = ["patient", "session", "phase", "language", "correct", "trials", "treatments"]
    return read_probes(pd.DataFrame(rows, columns=columns))


def test_the_dose_response_curve_gives_what_real_sessions_do(cohort):
    for outcome, response in zip(*cohort, strict=True):
        for code in PATIENT.languages:
            role = "treated" if code == outcome.patient.treated else "untreated"
            predicted = response.predict(role, range(17), TRUTH.rate, TRUTH.transfer)
            errors = np.abs(predicted - outcome.curve(outcome.patient.treated, code))
            assert errors.mean() < 0.005 and errors.max() < 0.02


def test_a_patients_evidence_is_their_likelihood_averaged_over_the_cohort():
    rates, spread = pooling.RATES, pooling.SPREADS[4]
    own = stats.norm.logpdf(np.log(0.03), np.log(rates), 0.2)
    surface = own[:, None, None] + np.zeros((len(pooling.REGAINABLE), len(pooling.TRANSFERS)))
    convolved = stats.norm.logpdf(np.log(0.03), np.log(rates), np.hypot(0.2, spread))
    assert pooling.evidence(surface)[60:100, 4, 2, 0] == pytest.approx(convolved[60:100], abs=1e-3)


@pytest.mark.parametrize(("trials", "margin"), [(20, 0.15), (10_000, 0.04)])
def test_fitting_recovers_the_parameters_behind_binomial_probes(cohort, trials, margin):
    outcomes, responses = cohort
    fit = fit_treatment(responses, read_probes(simulate_probes(outcomes, trials)))
    rate, transfer, spread = fit.estimates.estimate
    assert [rate, transfer] == pytest.approx([0.02, 0.6], rel=margin) and spread < 0.2
    assert fit.folds.error_held_out.mean() < 0.6 * fit.folds.error_reference.mean()


def test_each_patients_rate_is_found_and_their_course_forecast(cohort):
    responses, rates = cohort[1], np.array([0.005, 0.007, 0.01, 0.014, 0.02, 0.028])
    probes = probes_at(responses, rates, trials=200)
    fit = fit_treatment(responses, probes[(probes.patient != "1") | (probes.treatments <= 8)])
    assert fit.rates.rate.tolist() == pytest.approx(rates, rel=0.2)
    assert fit.estimates.low[2] < np.log(rates).std(ddof=1) < fit.estimates.high[2]
    tested = fit.backtests.merge(fit.predictions)
    errors = (
        tested[["forecast", "held_out", "last_probe"]].sub(tested.observed, axis=0).abs().mean()
    )
    assert tested.treatments.min() == 8 and errors.forecast < 0.5 * errors[1:].min()
    ahead = fit.forecasts.query("role == 'treated'")
    assert set(ahead.patient) == {"1"} and ahead.treatments.tolist() == list(range(9, 17))
    truth = responses[1].predict("treated", ahead.treatments, rates[1], 0.6)
    assert ((ahead.low < truth) & (truth < ahead.high)).all()


def test_a_patient_with_few_probes_is_drawn_towards_the_others(cohort):
    probes = probes_at(cohort[1], [0.01] * 6)
    probes = probes[(probes.patient != "0") | (probes.treatments <= 2)]
    probes.loc[probes.patient.eq("0") & probes.treatments.eq(2), "accuracy"] = 0.35
    pooled, alone = (fit_treatment(each, probes) for each in (cohort[1], cohort[1][:1]))
    assert pooled.rates.rate[0] < 0.015 < 0.02 < alone.rates.rate[0]
    assert alone.estimates.estimate.isna().tolist() == [False, False, True]


def test_a_plateau_is_not_taken_for_a_slow_rate(cohort):
    fit = fit_treatment(cohort[1], probes_at(cohort[1], [0.03] * 6, 200, regainable=0.5))
    assert fit.rates.regainable.tolist() == pytest.approx([0.5] * 6, abs=0.1)
    assert fit.estimates.estimate[0] == pytest.approx(0.03, rel=0.2)
    assert fit.folds.error_held_out.mean() < 8


def test_a_held_out_patient_has_no_say_in_their_own_prediction(cohort):
    responses, probes = cohort[1][:3], probes_at(cohort[1], [0.01] * 6)
    changed = probes.assign(
        accuracy=probes.accuracy.mask(probes.patient.eq("0") & (probes.treatments > 6), 1)
    )
    before, after = (fit_treatment(responses, each) for each in (probes, changed))
    for table, column in (("predictions", "held_out"), ("backtests", "forecast")):
        first, second = (getattr(fit, table).query("patient == '0'") for fit in (before, after))
        assert first[column].tolist() == pytest.approx(second[column].tolist(), abs=1e-9)
    assert after.rates.rate[0] > before.rates.rate[0]


def test_transfer_is_undefined_without_probes_of_the_untreated_language(cohort):
    outcomes, responses = cohort
    probes = read_probes(simulate_probes(outcomes[::2])).query("language == 'es'")
    rate, transfer, _ = fit_treatment(responses, probes).estimates.estimate
    assert rate == pytest.approx(0.02, rel=0.25) and np.isnan(transfer)
    with pytest.raises(UserError, match="needs a patient with a treated language"):
        fit_treatment(responses[1:2], probes)


@pytest.mark.slow
def test_the_intervals_cover(cohort):
    covered = []
    for seed in range(100):
        rates = 0.012 * np.random.default_rng(1000 + seed).lognormal(0, 0.4, 6)
        fit = fit_treatment(cohort[1], probes_at(cohort[1], rates, seed=seed))
        tested, truth = fit.backtests, [0.012, 0.6, 0.4]
        covered.append(
            [
                *((fit.estimates.low <= truth) & (fit.estimates.high >= truth)),
                ((fit.rates.rate_low <= rates) & (fit.rates.rate_high >= rates)).mean(),
                tested.observed.between(tested.low, tested.high).mean(),
            ]
        )
    print(np.mean(covered, axis=0))
    assert np.mean(covered, axis=0).min() >= 0.88
