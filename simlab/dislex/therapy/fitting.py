"""Fit the treatment's rate and transfer to a cohort's probes.

A session's steps are small, so only their sum counts: after n sessions the treated language has had
the dose rate × n, and the other rate × transfer × n. One course of growing steps therefore gives a
patient's recovery under every pair of values, and every fold reuses it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import nan

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from simlab.dislex.assessment.tasks import naming_chance
from simlab.dislex.clinical.patients import Patient, probes_of
from simlab.dislex.lesions.stroke import Stroke
from simlab.dislex.network.model import Model
from simlab.dislex.network.speaker import L1, Speaker
from simlab.dislex.probes.reading import trained_probes
from simlab.dislex.therapy.agreement import course, points_off
from simlab.dislex.therapy.gains import ROLES
from simlab.dislex.therapy.rehabilitation import SESSIONS, Floats, Outcome, missed_baselines
from simlab.dislex.therapy.treatment import (
    Treatment,
    give_session,
    learner,
    routes_for_naming,
    treat,
)
from simlab.errors import UserError
from simlab.seeds import numpy_stream
from simlab.stats.bootstrap import percentile_interval, resample_counts

STEPS = 0.004 * 1.07 ** np.arange(60)  # they sum to 3.3, where naming has levelled off
DOSES = np.cumsum([0, *STEPS])
RATES = 0.0005 * 200 ** (np.arange(313) / 266)  # 2% apart, up to 0.25
TRANSFERS = np.linspace(0, 3, 151)
LAPSE = 0.01  # no probe is quite certain, or one slip would rule a pair of values out
RESAMPLES = 1000
PROFILE_DROP = 1.92  # half the 95th percentile of χ² with one degree of freedom


@dataclass(frozen=True)
class DoseResponse:
    """A patient's naming of the trained words in their real treatment, over its dose.

    Attributes:
        patient: Who was simulated.
        curves: By role (`treated` or `untreated`), naming at each of `DOSES`.
        checks: Likewise after each real session of a reference treatment, if there was one.
        starts: Naming of all words when healthy and when lesioned, `[2, languages]`.
        instances: The number of speakers behind these means.
    """

    patient: Patient
    curves: Mapping[str, Floats]
    checks: Mapping[str, Floats]
    starts: Floats
    instances: int

    @classmethod
    def join(cls, groups: Sequence["DoseResponse"]) -> "DoseResponse":
        """The mean response of several `groups` of instances."""
        first, sizes = groups[0], [group.instances for group in groups]
        mean = partial(np.average, axis=0, weights=sizes)
        return cls(
            first.patient,
            {role: mean([group.curves[role] for group in groups]) for role in first.curves},
            {role: mean([group.checks[role] for group in groups]) for role in first.checks},
            mean([group.starts for group in groups]),
            sum(sizes),
        )

    @property
    def misses(self) -> list[str]:
        """A sentence on each baseline that the lesion does not meet."""
        return missed_baselines(self.patient, *self.starts)

    def error(self, rate: float, transfer: float) -> float:
        """How many points the curve lies from the `checks`, which had this rate and transfer."""
        errors = [
            points_off(real, self.predict(role, np.arange(len(real)), rate, transfer))
            for role, real in self.checks.items()
        ]
        return float(np.mean(errors))

    def predict(
        self, role: str, sessions: ArrayLike, rate: ArrayLike, transfer: ArrayLike
    ) -> Floats:
        """Naming after some sessions; the arguments broadcast."""
        dose = np.multiply(sessions, rate) * np.asarray(1.0 if role == "treated" else transfer)
        return np.asarray(np.interp(dose, DOSES, self.curves[role]))


@dataclass(frozen=True)
class Fit:
    """The rate and transfer that fit a cohort's probes."""

    estimates: pd.DataFrame  # a row for each parameter, with its 95% interval
    folds: pd.DataFrame  # a row for each patient and role: the others' estimates, and the errors
    predictions: pd.DataFrame  # a row for each probe
    log_likelihood: Floats  # [RATES, TRANSFERS], less its maximum


def dose_response(
    patient: Patient,
    stroke: Stroke,
    trained: Tensor | None = None,
    reference: Treatment | None = None,
) -> DoseResponse:
    """Lesion the patient's speakers, and follow them through `STEPS` in the language treated.

    Args:
        patient: One whose treated language is known.
        stroke: That of the speakers with their life.
        trained: Marks the words that are practised, `[words]`; by default all are.
        reference: If given, they also have real sessions of it, as a check on the curve.

    Returns:
        Their naming at every dose.
    """
    if (code := patient.treated) is None:
        raise UserError(f"{patient.name} has no treated language. Fill in the column treated.")
    treated = patient.languages.index(code)
    words = torch.ones(len(stroke.lexicon), dtype=torch.bool) if trained is None else trained
    sessions = patient.sessions or SESSIONS if reference else 0

    def courses(lesioned: Speaker) -> Tensor:
        routes = routes_for_naming(lesioned, [L1 + treated])
        speaker = learner(lesioned, routes)
        named = [naming_chance(speaker)]
        for session, step in enumerate(STEPS.tolist()):
            give_session(speaker, L1 + treated, session, Treatment(rate=step), words, routes)
            named.append(naming_chance(speaker))
        real = treat(lesioned, [code] * sessions, reference, words, naming_only=True)
        return torch.stack([*named, *real.named])

    stroke = stroke.shaped(patient.lesions)
    named = torch.stack(stroke.follow(stroke.strengths_for(patient.baselines), courses))
    means = named.double().mean(0)
    by_role = dict(zip(ROLES, means[..., words].mean(2).T.roll(-treated, 0).numpy(), strict=False))
    return DoseResponse(
        patient,
        {role: curve[: len(DOSES)] for role, curve in by_role.items()},
        {role: curve[len(DOSES) :] for role, curve in by_role.items()},
        np.array([stroke.healthy(), means[0].mean(1).tolist()]),
        len(named),
    )


def fitted_points(patients: Sequence[Patient], probes: pd.DataFrame) -> pd.DataFrame:
    """The probes that a fit uses: those of trained words during treatment, each with its role."""
    roles = pd.DataFrame(
        [
            (patient.name, code, ROLES[code != patient.treated], baseline)
            for patient in patients
            if patient.treated
            for code, baseline in zip(patient.languages, patient.baselines, strict=True)
        ],
        columns=["patient", "language", "role", "baseline"],
    )
    return course(trained_probes(probes_of(patients, probes))).query("treatments > 0").merge(roles)


def require_two(patients: int) -> None:
    """Refuse a fit to fewer than two usable `patients`."""
    if patients < 2:
        raise UserError(
            "A fit needs two patients or more with a treated language and treatment probes of the "
            f"trained words; the tables have {patients}. Check the column treated, the ids, the "
            "languages' codes, and that the set is called trained."
        )


def fit_treatment(
    responses: Sequence[DoseResponse],
    probes: pd.DataFrame,
    reference: Treatment | None = None,
    seed: int = 0,
) -> Fit:
    """Maximise the binomial likelihood of the probes, and predict each patient from the others.

    Args:
        responses: Each patient's `dose_response`.
        probes: From `read_probes`.
        reference: Its errors, and those of no change, are given beside the fit's. By default it has
            the paper's rate and transfer.
        seed: Fixes the resampling of the patients.

    Returns:
        The estimates with their intervals, and the predictions with their errors.
    """
    reference, known = reference or Treatment(), {each.patient.name: each for each in responses}
    usual = reference.rate_for(Model())
    points = fitted_points([each.patient for each in responses], probes)
    patients = dict(list(points.groupby("patient", sort=False)))
    require_two(len(patients))
    surfaces = np.stack([_log_likelihood(known[str(n)], own) for n, own in patients.items()])
    shows_transfer = np.array([(own.role == "untreated").any() for own in patients.values()])
    total, folds, predictions = surfaces.sum(0), [], []
    for surface, shows, (name, own) in zip(surfaces, shows_transfer, patients.items(), strict=True):
        rate, transfer = _best(total - surface, shows_transfer.sum() > shows)
        for role, series in own.groupby("role"):
            predict, done = known[str(name)].predict, series.treatments
            guesses = {
                "held_out": predict(str(role), done, rate, transfer),
                "reference": predict(str(role), done, usual, reference.transfer),
                "no_change": series.baseline.to_numpy(),
            }
            predictions.append(series.drop(columns="baseline").assign(**guesses))
            observed = series.observed.to_numpy()
            errors = {f"error_{k}": points_off(observed, guess) for k, guess in guesses.items()}
            folds.append(
                {"patient": name, "role": role, "rate": rate, "transfer": transfer} | errors
            )
    estimates = pd.DataFrame(
        {"parameter": ["rate", "transfer"], "estimate": _best(total, bool(shows_transfer.any()))}
    )
    estimates[["low", "high"]] = _intervals(surfaces, shows_transfer, seed)
    predicted = pd.concat(predictions, ignore_index=True)
    return Fit(estimates, pd.DataFrame(folds), predicted, total - total.max())


def simulate_probes(
    outcomes: Sequence[Outcome], trials: int = 20, every: int = 2, seed: int = 0
) -> pd.DataFrame:
    """Binomial probes of the trained words: three at baseline, then one after `every` sessions."""
    frames = []
    for outcome in outcomes:
        patient = outcome.patient
        done = np.array([0, 0, 0, *range(every, outcome.sessions + 1, every)])
        for code in patient.languages if patient.treated else ():
            chance = outcome.curve(str(patient.treated), code)[done]
            columns = {
                "patient": patient.name,
                "session": np.arange(len(done)) + 1,
                "phase": np.where(done > 0, "treatment", "baseline"),
                "language": code,
                "set": "trained",
                "correct": numpy_stream(seed, "probes", patient.name, code).binomial(
                    trials, chance
                ),
                "trials": trials,
                "treatments": done,
            }
            frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def _log_likelihood(response: DoseResponse, points: pd.DataFrame) -> Floats:
    """`[RATES, TRANSFERS]`."""
    surface = np.zeros((len(RATES), len(TRANSFERS)))
    for role, done, named, trials in points[["role", "treatments", "observed", "trials"]].values:
        chance = response.predict(role, done, RATES[:, None], TRANSFERS).clip(LAPSE, 1 - LAPSE)
        surface += trials * (named * np.log(chance) + (1 - named) * np.log1p(-chance))
    return surface


def _best(surface: Floats, shows_transfer: bool) -> tuple[float, float]:
    rate, transfer = np.unravel_index(surface.argmax(), (len(RATES), len(TRANSFERS)))
    return float(RATES[rate]), float(TRANSFERS[transfer]) if shows_transfer else nan


def _intervals(surfaces: Floats, shows_transfer: Floats, seed: int) -> Floats:
    """95% intervals, `[parameters, 2]`: each end is the further of two methods'.

    Resampling the patients allows for their differing from the model, but is too narrow with few of
    them. The profile likelihood allows for the probes' binomial noise alone.
    """
    count = len(surfaces)
    draws = resample_counts(count, RESAMPLES, seed, "bootstrap")
    estimates = [
        _best(surface, weights @ shows_transfer > 0)
        for block in np.split(draws.astype(float), 10)
        for weights, surface in zip(block, block @ surfaces.reshape(count, -1), strict=True)
    ]
    low, high = percentile_interval(estimates)
    total = surfaces.sum(0)
    rates, transfers = np.nonzero(total >= total.max() - PROFILE_DROP)
    likely = np.stack([RATES[rates], TRANSFERS[transfers]])
    return np.stack([np.minimum(low, likely.min(1)), np.maximum(high, likely.max(1))], 1)
