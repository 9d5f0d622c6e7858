"""Fit each patient's rate of relearning to their probes, and forecast the rest of their course."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan

import numpy as np
import pandas as pd
from scipy.special import softmax

from simlab.dislex.clinical.patients import Patient, probes_of
from simlab.dislex.network.model import Model
from simlab.dislex.probes.reading import trained_probes
from simlab.dislex.therapy import pooling
from simlab.dislex.therapy.agreement import course
from simlab.dislex.therapy.doses import DoseResponse
from simlab.dislex.therapy.pooling import RATES, REGAINABLE, SPREADS, TRANSFERS, summary
from simlab.dislex.therapy.rehabilitation import SESSIONS, Floats, Outcome
from simlab.dislex.therapy.treatment import Treatment
from simlab.errors import UserError
from simlab.seeds import numpy_stream

DRAWS = 2000  # of a patient's values, behind each forecast


@dataclass(frozen=True)
class Fit:
    """A cohort's and each patient's values. Every interval is a 95% one."""

    estimates: pd.DataFrame  # the median patient's rate, the transfer, and the SD of the log rates
    dispersion: float  # the probes' variance, as a multiple of the binomial one
    rates: pd.DataFrame  # each patient's own rate, and the share that they can regain
    predictions: pd.DataFrame  # each probe, predicted from the other patients alone
    backtests: pd.DataFrame  # each later probe, forecast from them and the patient's first probes
    forecasts: pd.DataFrame  # each session still to come, forecast from all probes

    @property
    def folds(self) -> pd.DataFrame:
        """The mean error of each kind of `predictions`, in points, for each patient and role."""
        table = self.predictions.set_index(["patient", "role"])
        errors = table[["held_out", "reference", "no_change"]].sub(table.observed, axis=0).abs()
        return (
            (100 * errors)
            .groupby(table.index.names, sort=False)
            .mean()
            .add_prefix("error_")
            .reset_index()
        )


def fitted_points(patients: Sequence[Patient], probes: pd.DataFrame) -> pd.DataFrame:
    """The probes that a fit uses: those of trained words during treatment, each with its role."""
    roles = pd.DataFrame(
        [
            (each.name, *own)
            for each in patients
            if each.treated
            for own in zip(each.languages, each.roles, each.baselines, strict=True)
        ],
        columns=["patient", "language", "role", "baseline"],
    )
    points = course(trained_probes(probes_of(patients, probes))).merge(roles)
    if not (during := points.treatments > 0).any():
        raise UserError(
            "A fit needs a patient with a treated language and treatment probes of the trained "
            "words. Check the column treated, the ids, the languages' codes, and that the set is "
            "called trained."
        )
    return points[during]


def fit_treatment(
    responses: Sequence[DoseResponse],
    probes: pd.DataFrame,
    reference: Treatment | None = None,
    seed: int = 0,
    first: int = 3,
) -> Fit:
    """Pool the patients partially, and predict each from the others and from their first probes.

    Args:
        responses: Each patient's `dose_response`.
        probes: From `read_probes`.
        reference: Its errors, and those of no change, are given beside the fit's. By default it has
            the paper's rate and transfer.
        seed: Fixes the draws behind the forecasts.
        first: The treatment probes of each series from which its later ones are forecast.
    """
    known = {each.patient.name: each for each in responses}
    points = fitted_points([each.patient for each in responses], probes)
    patients = [(known[str(name)], own) for name, own in points.groupby("patient", sort=False)]
    total, scatter = np.zeros(1), np.zeros(2)
    for patient in patients:
        _, evidence, own_scatter = _weigh(*patient)
        total, scatter = total + evidence, scatter + own_scatter
    tables, reference = [], reference or Treatment()
    for response, own in patients:  # weighed afresh, as a cohort's evidence would fill the memory
        likelihood, evidence, own_scatter = _weigh(response, own)
        prior, stream = pooling.log_prior(total - evidence), numpy_stream(seed, own.patient.iloc[0])
        early = _Forecaster(response, pooling.dispersion(scatter - own_scatter), stream)
        late = _Forecaster(response, pooling.dispersion(scatter), stream)
        tables.append(
            [
                _own_values(response.patient, prior + likelihood),
                early.held_out(prior, own, set(points.role.drop(own.index)), reference),
                early.backtest(prior, own, first),
                late.ahead(prior + likelihood, own, set(points.role)),
            ]
        )
    joined_tables = (pd.concat(each, ignore_index=True) for each in zip(*tables, strict=True))
    return Fit(_estimates(total, points), pooling.dispersion(scatter), *joined_tables)


def _weigh(response: DoseResponse, own: pd.DataFrame) -> tuple[Floats, Floats, Floats]:
    """A patient's quasi-binomial log likelihood, its `evidence`, and their `scatter`."""
    surface = pooling.log_likelihood(response, own)
    scatter = pooling.scatter(response, own, surface)
    surface /= pooling.dispersion(scatter)
    return surface, pooling.evidence(surface), scatter


def _estimates(evidence: Floats, points: pd.DataFrame) -> pd.DataFrame:
    """The cohort's values, of which those are undefined that these probes cannot show."""
    posterior = pooling.cohort_posterior(evidence)
    shown = {
        "rate": (0, RATES, True),
        "transfer": (3, TRANSFERS, (points.role == "untreated").any()),
        "rate_spread": (1, SPREADS, points.patient.nunique() > 1),
    }
    rows = [
        (name, *(summary(posterior, axis, grid) if defined else [nan] * 3))
        for name, (axis, grid, defined) in shown.items()
    ]
    return pd.DataFrame(rows, columns=["parameter", "estimate", "low", "high"])


def _own_values(patient: Patient, log_posterior: Floats) -> pd.DataFrame:
    posterior = softmax(log_posterior)
    row = patient.name, *summary(posterior, 0, RATES), *summary(posterior, 1, REGAINABLE)
    ends = [name + end for name in ("rate", "regainable") for end in ("", "_low", "_high")]
    return pd.DataFrame([row], columns=["patient", *ends])


@dataclass(frozen=True)
class _Forecaster:
    response: DoseResponse
    dispersion: float
    stream: np.random.Generator

    def held_out(
        self, prior: Floats, own: pd.DataFrame, roles: set[str], reference: Treatment
    ) -> pd.DataFrame:
        """Predict every probe from the other patients alone, in the `roles` that they show."""
        rate, transfer = reference.rate_for(Model()), reference.transfer
        fixed = [
            float(self.response.predict(role, done, rate, transfer))
            for role, done in zip(own.role, own.treatments, strict=True)
        ]
        return own.drop(columns="baseline").assign(
            held_out=self._forecast(prior, own).forecast.where(own.role.isin(roles)),
            reference=fixed,
            no_change=own.baseline,
        )

    def backtest(self, prior: Floats, own: pd.DataFrame, first: int) -> pd.DataFrame:
        """Forecast the probes after the `first` of each series, beside the last of those."""
        early = own.groupby("role").cumcount() < first
        likelihood = pooling.log_likelihood(self.response, own[early]) / self.dispersion
        later = own[~early].drop(columns="baseline")
        last = own[early].groupby("role")["observed"].last()
        return self._forecast(prior + likelihood, later.assign(last_probe=later.role.map(last)))

    def ahead(self, log_posterior: Floats, own: pd.DataFrame, roles: set[str]) -> pd.DataFrame:
        """Forecast a probe like the last after each session to come, in the `roles` ever probed."""
        patient, done, trials = self.response.patient, own.treatments.max(), own.trials.iloc[-1]
        rows = [
            (patient.name, code, role, session, trials)
            for code, role in zip(patient.languages, patient.roles, strict=True)
            if role in roles
            for session in range(done + 1, (patient.sessions or SESSIONS) + 1)
        ]
        columns = ["patient", "language", "role", "treatments", "trials"]
        return self._forecast(log_posterior, pd.DataFrame(rows, columns=columns))

    def _forecast(self, log_posterior: Floats, probes: pd.DataFrame) -> pd.DataFrame:
        """The `probes`, each with its expected score and an interval that allows for its noise."""
        weights = softmax(log_posterior)
        cells = self.stream.choice(weights.size, DRAWS, p=weights.ravel())
        places = np.unravel_index(cells, weights.shape)
        values = [grid[at] for grid, at in zip((RATES, REGAINABLE, TRANSFERS), places, strict=True)]
        rows = []
        for role, done, trials in probes[["role", "treatments", "trials"]].to_numpy():
            chances = pooling.chance(self.response, role, done, *values)
            # A beta-binomial count, whose variance is the dispersion times the binomial one.
            size = max((trials - self.dispersion) / max(self.dispersion - 1, 1e-9), 0.1)
            on_the_day = self.stream.beta(size * chances, size * (1 - chances))
            scores = self.stream.binomial(trials, on_the_day) / trials
            rows.append((chances.mean(), *np.quantile(scores, [0.025, 0.975])))
        figures = pd.DataFrame(rows, probes.index, ["forecast", "low", "high"], dtype=float)
        return probes.join(figures)


def simulate_probes(
    outcomes: Sequence[Outcome], trials: int = 20, every: int = 2, seed: int = 0
) -> pd.DataFrame:
    """Binomial probes of the trained words: three at baseline, then one after `every` sessions."""
    rows = []
    for outcome in outcomes:
        name, treated = outcome.patient.name, outcome.patient.treated
        done = [0, 0, 0, *range(every, outcome.sessions + 1, every)]
        for code in outcome.patient.languages if treated else ():
            chances = outcome.curve(str(treated), code)[done]
            scores = numpy_stream(seed, "probes", name, code).binomial(trials, chances)
            rows += [
                (name, session, "treatment" if n else "baseline", code, "trained", score, trials, n)
                for session, (n, score) in enumerate(zip(done, scores, strict=True), 1)
            ]
    columns = ["patient", "session", "phase", "language", "set", "correct", "trials", "treatments"]
    return pd.DataFrame(rows, columns=columns)
