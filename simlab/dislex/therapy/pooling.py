"""Partial pooling over patients, with every posterior worked out on a grid.

Each patient has a rate of their own, which is log-normal over the cohort. They can regain a share
of what the model would, and that share's prior falls exponentially from 1. The transfer is the
cohort's. A patient's values are `[RATES, REGAINABLE, TRANSFERS]`, and the cohort's are
`[RATES, SPREADS, SHORTFALLS, TRANSFERS]`.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import softmax

from simlab.dislex.therapy.doses import DoseResponse
from simlab.dislex.therapy.rehabilitation import Floats

RATES = np.geomspace(0.0005, 0.5, 140)  # 5% apart
REGAINABLE = np.linspace(0, 1, 11)
TRANSFERS = np.linspace(0, 3, 61)
SPREADS = np.linspace(0.025, 1.525, 16)  # the SD of the log rates
SHORTFALLS = np.array([0.01, 0.1, 0.25, 1])  # the scale of the prior of 1 - regainable
LAPSE = 0.01  # no probe is quite certain, or one slip would rule some values out
TINY = 1e-300

_LOG_RATIOS = np.log(RATES / RATES[:, None, None])
_RATE_PRIOR = softmax(-0.5 * (_LOG_RATIOS / SPREADS[:, None]) ** 2, axis=2)
_REGAINABLE_PRIOR = softmax((REGAINABLE - 1) / SHORTFALLS[:, None], axis=1)


def chance(
    response: DoseResponse,
    role: str,
    sessions: ArrayLike,
    rate: ArrayLike,
    regainable: ArrayLike,
    transfer: ArrayLike,
) -> Floats:
    """A trained word's chance of being named after some sessions; the arguments broadcast."""
    start = response.predict(role, 0, 0, 0)
    gain = response.predict(role, sessions, rate, transfer) - start
    return np.asarray(start + np.multiply(regainable, gain)).clip(LAPSE, 1 - LAPSE)


def log_likelihood(response: DoseResponse, points: pd.DataFrame) -> Floats:
    """The binomial one of a patient's values, given their probes."""
    surface = np.zeros((len(RATES), len(REGAINABLE), len(TRANSFERS)))
    for role, done, named, trials in points[["role", "treatments", "observed", "trials"]].values:
        chances = chance(response, role, done, RATES[:, None, None], REGAINABLE[:, None], TRANSFERS)
        surface += trials * (named * np.log(chances) + (1 - named) * np.log1p(-chances))
    return surface


def scatter(response: DoseResponse, points: pd.DataFrame, surface: Floats) -> Floats:
    """Pearson's χ² of a patient's probes about their best curves, and its degrees of freedom."""
    rate, share, transfer = np.unravel_index(surface.argmax(), surface.shape)
    best, squares = (RATES[rate], REGAINABLE[share], TRANSFERS[transfer]), 0.0
    for role, own in points.groupby("role"):
        fitted = chance(response, str(role), own.treatments, *best)
        squares += (own.trials * (own.observed - fitted) ** 2 / fitted / (1 - fitted)).sum()
    freedom = len(points) - 1 - points.role.nunique()
    return np.array([squares, freedom]) * (freedom > 0)


def dispersion(scatter: Floats) -> float:
    """The probes' variance over the binomial one: at least 1, and nearer 1 if they are few."""
    return float(max((scatter[0] + 2) / (scatter[1] + 2), 1))


def evidence(surface: Floats) -> Floats:
    """The log likelihood of the cohort's values, given one patient's `log_likelihood`."""
    peaks = surface.max((0, 1))
    mixed = np.tensordot(_RATE_PRIOR, _REGAINABLE_PRIOR @ np.exp(surface - peaks), 1)
    return np.asarray(np.log(mixed + TINY) + peaks)


def cohort_posterior(evidence: Floats) -> Floats:
    """The cohort's posterior. The prior is flat on the grid, and half-normal for the spread."""
    return np.asarray(softmax(evidence - 0.5 * SPREADS[:, None, None] ** 2))


def log_prior(evidence: Floats) -> Floats:
    """The prior of a new patient's values, given the other patients' summed `evidence`."""
    by_rate = np.tensordot(_RATE_PRIOR, cohort_posterior(evidence), ([0, 1], [0, 1]))
    return np.asarray(np.log(_REGAINABLE_PRIOR.T @ by_rate + TINY))


def summary(posterior: Floats, axis: int, grid: Floats) -> Floats:
    """The median and 95% interval along one axis. A cell's chance is spread evenly over it."""
    chances = np.moveaxis(posterior, axis, 0).reshape(len(grid), -1).sum(1)
    edges = np.array([grid[0], *(grid[1:] + grid[:-1]) / 2, grid[-1]])
    return np.asarray(np.interp([0.5, 0.025, 0.975], np.cumsum([0, *chances]), edges))
