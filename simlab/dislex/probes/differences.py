"""The change in some words less the change in others, with its interval.

The estimate is a difference in differences of the shares named. No design can tell how the treated
words would have changed if left alone, so the interval spans three assumptions:

1. as much as the controls did, in items;
2. as much as they did in log odds, which is less in items near the floor or the ceiling;
3. as in 1, and also regressing towards the controls, as words chosen for failure do.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import expit, logit

from simlab.dislex.probes.design import Comparison, Level, mean_of
from simlab.dislex.probes.timeline import periods_of, series_columns
from simlab.dislex.probes.trend_model import difference_of_odds
from simlab.stats.intervals import critical_value

INTERVAL = ["gain", "gain_low", "gain_high"]
POOL_LEVEL = 0.5  # the share named of the words from which a set was chosen, if no control shows it
PRIOR_FREEDOM = 4  # binomial noise counts as so many probes, where the probes show less than that
SLOPED, CURVED = 3, 7  # the probes that a treatment phase needs for a line, and for a parabola


class Differences:
    """Estimates any comparison among the probes of one table."""

    def __init__(self, probes: pd.DataFrame) -> None:
        self.accuracy, self.sessions = probes[["accuracy", "session"]].to_numpy(float).T
        self.trials, self.patient = probes.trials.to_numpy(float), pd.factorize(probes.patient)[0]
        day = probes.groupby(["patient", "session"]).ngroup().to_numpy()
        own, shared, self.freedom = _noise(probes, self.patient, day)
        rows = np.arange(len(probes))
        # [probes, sources of noise]: each probe has a source of its own, and shares its day's.
        self.loadings = sparse.hstack(
            [
                sparse.diags_array(np.sqrt(own[self.patient] / self.trials)),
                sparse.coo_array((np.sqrt(shared[self.patient] / self.trials), (rows, day))),
            ],
            format="csr",
        )

    def estimate(self, comparisons: Sequence[Comparison], margin: ArrayLike = 0) -> pd.DataFrame:
        """A row for each comparison, in shares of the words, with at least the given `margin`.

        It has the `gain` with its interval, the `rise` of the words and of their controls, and the
        `session` at which it is read. `allowance` is how much of the gain an assumption can take
        away, and `regresses` says that only the third keeps the interval from clearing zero.
        """
        padded = [(*each.levels, Level(), Level()) for each in comparisons]
        weights = [self._matrix([levels[place] for levels in padded]) for place in range(4)]
        controlled = np.array([len(each.levels) == 4 for each in comparisons], bool)
        regression = np.array([each.series.regression for each in comparisons])
        drift = np.array([each.drift for each in comparisons])
        present = np.stack([np.ones_like(controlled)] * 2 + [controlled] * 2)
        levels = np.where(present, np.clip([w @ self.accuracy for w in weights], 0, 1), POOL_LEVEL)
        # As Agresti and Caffo do, add a success and a failure: a level of 0 is not known exactly.
        size = 1 / np.maximum([w.power(2) @ (1 / self.trials) for w in weights], 1e-12)
        smoothed = (levels * size + 1) / (size + 2)
        noise = [w @ self.loadings for w in weights]
        covariance = np.array([[(a * b).sum(axis=1) for a in noise] for b in noise])
        spread = np.sqrt(smoothed * (1 - smoothed))
        patients = (np.unique(self.patient[each.levels[0].rows]) for each in comparisons)
        reach = critical_value([self.freedom[own].sum() + PRIOR_FREEDOM for own in patients])
        readings, ones = [], np.ones(len(comparisons))
        for kept in (ones, 1 - _gap_closed(levels, regression)):
            signs = np.stack([ones, -kept, -ones, kept])
            error = np.sqrt(_variance(signs * spread, covariance) + drift)
            readings.append((signs * levels).sum(axis=0) + np.outer([0, -1, 1], reach * error))
        in_odds = _in_log_odds(smoothed, covariance, drift)
        readings.insert(1, np.where(controlled, in_odds, readings[0]))
        # With no control, words above the pool's level are not taken to regress downwards.
        readings[2] = np.where(controlled | (levels[1] < POOL_LEVEL), readings[2], readings[0])
        gain, low, high = np.clip(readings, -1, 1).round(12).transpose(1, 0, 2)
        return pd.DataFrame(
            {
                "gain": gain[0],
                "gain_low": np.minimum(low, gain - margin).min(axis=0).clip(-1),
                "gain_high": np.maximum(high, gain + margin).max(axis=0).clip(max=1),
                "allowance": gain[0] - gain.min(axis=0),
                "regresses": (low[:2] > 0).all(axis=0) & (low[2] <= 0),
                "rise": levels[0] - levels[1],
                "control_rise": np.where(controlled, levels[2] - levels[3], np.nan),
                "session": weights[0] @ self.sessions,
            }
        )

    def pool(self, comparisons: Sequence[Comparison], shares: Sequence[float] = ()) -> pd.Series:
        """The mean of patients, with one comparison each, in equal or the given shares.

        The interval is Student's over the patients, but no narrower than their probes allow.
        """
        count = len(comparisons)
        weights = np.array(shares or [1 / count] * count)
        regression, drift = weights @ [(each.series.regression, each.drift) for each in comparisons]
        mean = Comparison(
            comparisons[0].series._replace(regression=regression),
            mean_of([each.levels for each in comparisons], shares),
            drift=drift * (weights @ weights),
        )
        error = self.estimate(comparisons).gain.std() * np.linalg.norm(weights)
        return self.estimate([mean], np.nan_to_num(critical_value(count - 1) * error)).iloc[0]

    def _matrix(self, levels: Sequence[Level]) -> sparse.csr_array:
        """The levels' weights, `[levels, probes]`."""
        places = np.repeat(np.arange(len(levels)), [len(level.rows) for level in levels])
        rows = np.concatenate([np.empty(0, int), *(level.rows for level in levels)])
        weights = np.concatenate([[], *(level.weights for level in levels)])
        return sparse.csr_array((weights, (places, rows)), (len(levels), len(self.accuracy)))


def _gap_closed(levels: np.ndarray, regression: ArrayLike) -> np.ndarray:
    """The share of the baselines' gap that the lower set may close by regression to the mean.

    It regresses towards `POOL_LEVEL`, or the higher set if that is above, and never past that set.
    """
    lower, higher = np.sort(levels[[1, 3]], axis=0)
    distance = np.maximum(higher, POOL_LEVEL) - lower
    return np.minimum(regression * distance / np.maximum(higher - lower, 1e-9), 1)


def _variance(gradient: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Of a sum of the four levels, from `[4, comparisons]` and `[4, 4, comparisons]`."""
    return np.einsum("ac,abc,bc->c", gradient, covariance, gradient)


def _in_log_odds(levels: np.ndarray, covariance: np.ndarray, drift: np.ndarray) -> np.ndarray:
    """The gain and its interval, `[3, comparisons]`, if the sets would keep their gap in log odds.

    Two baselines of zeros say next to nothing of that gap, so it is shrunk towards zero, by a
    normal prior whose variance is 1 more than the square of twice the gap that is seen.
    """
    after, before, control_after, control_before = logit(levels)
    scale = 1 / np.sqrt(levels * (1 - levels))

    def variance(*signs: int) -> np.ndarray:
        return _variance(np.array(signs)[:, None] * scale, covariance)

    prior = 1 + (2 * (before - control_before)) ** 2
    shrinkage = prior / (prior + variance(0, 1, 0, -1))
    expected = control_after + shrinkage * (before - control_before)
    gap = (
        shrinkage * variance(0, 1, 0, -1)
        + drift / np.maximum(expit(expected) * expit(-expected), 0.1) ** 2
    )
    parts = np.stack([variance(1, 0, 0, 0), variance(0, 0, 1, 0) + gap])
    # Days that are good or bad for both sets cancel, which narrows both margins alike.
    margins = critical_value() * np.sqrt(parts * (variance(1, 0, -1, 0) + gap) / parts.sum(axis=0))
    return difference_of_odds(after, margins[0], expected, margins[1])


def _noise(
    probes: pd.DataFrame, patient: np.ndarray, day: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each patient's dispersion, as a probe's own part and its day's, and its degrees of freedom.

    Binomial noise has a dispersion of 1. The day's part is the covariance of sets probed together.
    """
    residual, freedom = _residuals(probes)
    scaled, used = residual / np.sqrt(np.maximum(freedom, 1e-9)), freedom > 0
    patient_of_day = patient[np.unique(day, return_index=True)[1]]
    together = np.bincount(day, used)
    products = np.bincount(day, scaled) ** 2 - np.bincount(day, scaled**2)
    pairs = np.bincount(patient_of_day, together * (together - 1))
    shared_days = np.bincount(patient_of_day, together > 1)
    shared = np.bincount(patient_of_day, products) / np.maximum(pairs, 1)
    total_freedom = np.bincount(patient, freedom)
    total = np.bincount(patient, residual**2) / np.maximum(total_freedom, 1)
    shared = np.clip(shared, 0, total) * shared_days / (shared_days + 1)
    # Probes of one day are not independent, so the degrees of freedom are counted in days.
    freedom = np.bincount(patient, freedom / np.maximum(together, 1)[day])
    own = total - shared
    return (
        np.maximum(own, (freedom * own + PRIOR_FREEDOM) / (freedom + PRIOR_FREEDOM)),
        shared,
        freedom,
    )


def _residuals(probes: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each probe's distance from its phase's course, and its share of the degrees of freedom.

    Scores are on Anscombe's angular scale, where binomial noise has a variance of 1. A phase at the
    floor or the ceiling cannot vary, and counts for nothing.
    """
    correct, trials, time = probes[["correct", "trials", "session"]].to_numpy(float).T
    keys = [*(probes[name] for name in series_columns(probes)), periods_of(probes)]
    phase = probes.groupby(keys).ngroup().to_numpy()

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(phase, values)[phase]

    size = total(np.ones(len(phase)))
    treated = ((probes.phase == "treatment") & (probes.role != "control")).to_numpy()
    degree = np.where(treated, 1 * (size >= SLOPED) + (size >= CURVED), size >= CURVED)
    residual = np.arcsin(np.sqrt((correct + 3 / 8) / (trials + 3 / 4)))
    line = time - total(time) / size
    parabola = line**2 - total(line**2) / size - line * total(line**3) / total(line**2).clip(1e-12)
    for power, term in enumerate((np.ones(len(phase)), line, parabola)):
        residual -= (degree >= power) * term * total(term * residual) / total(term**2).clip(1e-12)
    varies = np.minimum(total(correct), total(trials - correct)) >= size
    return varies * residual * np.sqrt(4 * trials + 2), varies * (size - degree - 1) / size
