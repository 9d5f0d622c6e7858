"""A binomial interrupted time series: what did a series gain beyond its baseline's trend?

    logit p = β₀ + β₁ t + treated · (β₂ + β₃ (t − first treated t))

β₁ is the baseline's trend, β₂ the change in level and β₃ the change in slope. As both may change,
the model is one line for each phase, and all the lines of a cohort are fitted together.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit

from simlab.dislex.probes.timeline import periods_of, series_columns
from simlab.stats.intervals import critical_value

STEADY_PROBES = 3  # a baseline that stays at the floor or ceiling for this many shows no trend
STEEPEST = 0.5  # untreated, in log odds from one baseline probe to the next: 10% to 90% in nine
LEAST_DISPERSION = 0.25  # or a few probes that happen to lie on the lines would leave no interval
MAX_STEPS = 200
ANGLES = np.linspace(0, np.pi / 2, 91)[:, None]


@dataclass(frozen=True)
class Lines:
    """One phase of every series, in log odds. Each field is `[series]`."""

    time: np.ndarray  # the mean time of the probes
    level: np.ndarray  # at that time
    slope: np.ndarray  # 0 where the line is held level
    sloped: np.ndarray
    covariance: np.ndarray  # [3, series]: of level with level, level with slope, slope with slope
    pearson: np.ndarray  # χ² of the probes about the line
    freedom: np.ndarray  # probes less parameters

    def at(self, time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log odds at each series' time, and its standard error under binomial noise."""
        ahead = time - self.time
        variance = self.covariance[0] + 2 * ahead * self.covariance[1]
        return self.level + ahead * self.slope, np.sqrt(variance + ahead**2 * self.covariance[2])


def trend_models(probes: pd.DataFrame) -> pd.DataFrame:
    """Fit every series that has a baseline and a later probe.

    The later probes are those of the next phase. A treatment phase is read at its last probe. Any
    other phase has a level alone, and is read at its mean time.

    Args:
        probes: A table from `read_probes`.

    Returns:
        A row for each such series. `rise` is the items gained over the baseline's level, and `gain`
        those beyond its trend, out of `items`. `step` is the gain at the first treatment probe.
        Each has a 95% interval in `_low` and `_high`. `trend`, `level_change` and `slope_change`
        are in log odds, with errors in `_se`. The rest are the two lines, for `pool_gains`.
    """
    names, used = series_columns(probes), probes[periods_of(probes) <= 1]
    used = used[used.groupby(names).phase.transform("nunique") == 2]
    used = used.assign(series=used.groupby(names, sort=False).ngroup())
    baseline, later = used[used.phase == "baseline"], used[used.phase != "baseline"]
    before, after = baseline.groupby("series"), later.groupby("series")
    size, mean = before.size().to_numpy(), before.accuracy.mean().to_numpy()
    steady = (size >= STEADY_PROBES) & np.isin(mean, (0, 1))
    during = (after.phase.first() == "treatment").to_numpy()
    first = _fit_lines(baseline, (size > 1) & ~steady)
    second = _fit_lines(later, during & (after.size() > 1).to_numpy())
    start, end = np.where(during, (after.session.min(), after.session.max()), second.time)
    dispersion, freedom = _dispersion(first, second, steady)
    table = after[names].first().assign(items=after.trials.last())
    reach = critical_value(freedom) * np.sqrt(dispersion)
    # A baseline that cannot vary takes no dispersion from the treatment's probes.
    first_reach = np.where(steady, critical_value(), reach)
    chance = np.where(steady, _chance_of_steady(baseline, second, start, dispersion), np.nan)
    unchanged = np.isin(used.groupby("series").accuracy.mean(), (0, 1))
    times = {"gain": (end, end), "rise": (first.time, end), "step": (start, start)}
    for name, (expected_at, observed_at) in times.items():
        (a, a_error), (b, b_error) = first.at(expected_at), second.at(observed_at)
        ends = (
            difference_of_odds(b, reach * b_error, a, first_reach * a_error)
            * table["items"].to_numpy()
        )
        ends[0, unchanged] = 0  # Firth's penalty draws two lines at the ceiling apart
        if name != "rise":
            ends[1:] = allow_for_chance(ends[1], ends[2], chance)
        ends[:, (size == 1) & (name != "rise")] = np.nan
        table[[name, f"{name}_low", f"{name}_high"]] = ends.T
    for name, (estimate, variance) in _coefficients(first, second, start).items():
        table[name], table[f"{name}_se"] = estimate, np.sqrt(variance * dispersion)
    return table.assign(
        dispersion=dispersion,
        unchanged=unchanged,
        freedom=freedom,
        steady=steady,
        chance_of_steady=chance,
        baseline_time=first.time,
        baseline_level=first.level,
        start_time=start,
        start_level=second.at(start)[0],
        end_time=end,
        end_level=second.at(end)[0],
    ).reset_index(drop=True)


def beyond_trend(gains: pd.DataFrame) -> pd.Series:
    """Whether naming clearly rose, and clearly left the baseline's trend, in a series or cohort."""
    return (gains.rise_low > 0) & ((gains.gain_low > 0) | (gains.step_low > 0))


def allow_for_chance(low: ArrayLike, high: ArrayLike, chance: ArrayLike) -> np.ndarray:
    """An interval's two ends, stretched to zero where a steady baseline has over a 2.5% `chance`.

    Such a baseline may be the foot of one rising line, and then nothing was gained.
    """
    stretched = np.minimum(low, 0), np.maximum(high, 0)
    return np.where(np.greater(chance, 0.025), stretched, np.stack([low, high]))


def _chance_of_steady(
    baseline: pd.DataFrame, later: Lines, start: np.ndarray, dispersion: np.ndarray
) -> np.ndarray:
    """The chance of a baseline of zeros under the later line, carried back.

    The line is no steeper than `STEEPEST`, and that steep where it has no slope of its own. For a
    baseline at the ceiling, failures take the place of successes.
    """
    series, time = baseline.series.to_numpy(), baseline.session.to_numpy(float)
    groups = baseline.groupby("series")
    side = np.where(groups.accuracy.first() == 0, 1, -1)
    spacing = (groups.session.max() - groups.session.min()) / (groups.size() - 1)
    slope = np.fmin(np.where(later.sloped, side * later.slope, np.inf), STEEPEST / spacing.values)
    odds = (side * later.at(start)[0])[series] - slope[series] * (start[series] - time)
    surprise = np.bincount(series, baseline.trials * np.logaddexp(0, odds))
    # Scores that vary more than a binomial's are zero more often.
    return np.exp(-surprise / np.sqrt(dispersion.clip(min=1)))


def _dispersion(first: Lines, second: Lines, steady: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pearson's dispersion with its degrees of freedom; binomial where there are under two."""
    # A baseline at the floor cannot vary, so it says nothing of the dispersion.
    freedom = second.freedom + np.where(steady, 0, first.freedom)
    pearson = second.pearson + np.where(steady, 0, first.pearson)
    dispersion = np.maximum(pearson / np.maximum(freedom, 1), LEAST_DISPERSION)
    return np.where(freedom > 1, dispersion, 1), np.where(freedom > 1, freedom, np.inf)


def _coefficients(first: Lines, second: Lines, start: np.ndarray) -> dict[str, np.ndarray]:
    """β₁, β₂ and β₃ with their binomial variances, `[2, series]`; NaN for a level line."""
    (a, a_error), (b, b_error) = first.at(start), second.at(start)
    return {
        "trend": np.where(first.sloped, (first.slope, first.covariance[2]), np.nan),
        "level_change": np.stack([b - a, a_error**2 + b_error**2]),
        "slope_change": np.where(
            second.sloped,
            (second.slope - first.slope, first.covariance[2] + second.covariance[2]),
            np.nan,
        ),
    }


def difference_of_odds(
    later: np.ndarray, later_margin: np.ndarray, earlier: np.ndarray, earlier_margin: np.ndarray
) -> np.ndarray:
    """A difference of two proportions from their log odds, with its interval, `[3, series]`.

    The ends are the extremes over the ellipse that the two margins span. The interval so stays
    within ±1, and excludes zero just when the t test of the log odds does.
    """
    up, down = later_margin * np.sin(ANGLES), earlier_margin * np.cos(ANGLES)
    low = (expit(later - up) - expit(earlier + down)).min(axis=0)
    high = (expit(later + up) - expit(earlier - down)).max(axis=0)
    return np.stack([expit(later) - expit(earlier), low, high])


def _fit_lines(probes: pd.DataFrame, sloped: np.ndarray) -> Lines:
    """Logistic regressions on time, with Firth's (1993) penalty, which keeps 0 of 20 finite.

    The penalty adds half a probe's leverage to its successes and half to its failures. The fit, its
    covariance and its χ² are those of an ordinary logistic regression on these counts.
    """
    series = probes.series.to_numpy()
    time, correct, trials = probes[["session", "correct", "trials"]].to_numpy(float).T

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(series, values).astype(float)

    def covariance(weight: np.ndarray) -> np.ndarray:
        a, b, c = total(weight), total(weight * x), np.where(sloped, total(weight * x * x), 1)
        return np.stack([c, -b, np.where(sloped, a, 0)]) / (a * c - b * b)

    size = np.bincount(series)
    centre = total(time) / size
    x = np.where(sloped[series], time - centre[series], 0)
    level, slope = np.zeros((2, len(size)))
    for _ in range(MAX_STEPS):
        p = expit(level[series] + slope[series] * x)
        a, b, c = covariance(trials * p * (1 - p))[:, series]
        leverage = trials * p * (1 - p) * (a + 2 * b * x + c * x * x)
        residual = correct + leverage / 2 - (trials + leverage) * p
        weight = (trials + leverage) * p * (1 - p)
        a, b, c = covariance(weight)
        level_step = a * total(residual) + b * total(residual * x)
        slope_step = b * total(residual) + c * total(residual * x)
        moved = np.sqrt(total((level_step[series] + slope_step[series] * x) ** 2) / size)
        if (moved < 1e-9).all():
            break
        level += level_step / np.maximum(moved, 1)
        slope += slope_step / np.maximum(moved, 1)
    pearson = total(residual**2 / weight)
    return Lines(centre, level, slope, sloped, covariance(weight), pearson, size - 1 - sloped)
