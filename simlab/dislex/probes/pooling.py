"""A cohort's gain beyond the baselines' trend, from each series' `trend_models`.

A short baseline fixes its own trend poorly, and a poor trend carried forward on the scale of items
is biased. So the trends are averaged in log odds first, and each baseline is carried forward at the
cohort's trend. Patients count equally: weights by precision would discount those at the floor.
"""

from math import hypot, nan

import numpy as np
import pandas as pd
from scipy.special import expit

from simlab.dislex.probes.trend_model import allow_for_chance
from simlab.stats.intervals import critical_value, mean_interval

GROUP = ["set", "language"]
Estimate = tuple[float, float, float]  # with the ends of its 95% interval
AMOUNTS = ("gain", "rise", "step")
COLUMNS = [
    *(*GROUP, "patients", "clear_gains", "clear_losses", "unit", "out_of"),
    *(name + end for name in (*AMOUNTS, "trend") for end in ("", "_low", "_high")),
]


def pool_gains(models: pd.DataFrame) -> pd.DataFrame:
    """Pool the patients within each set of words and language.

    Args:
        models: A table from `trend_models`.

    Returns:
        A row for each set and language: the mean `gain` beyond the trend, `rise`, `step` and
        `trend`, each with a 95% interval. `clear_gains` counts the patients whose own gain and rise
        are both clearly above zero, and `clear_losses` those with both below.
        Gains are in items, or in percentage points where the patients' probes differ in length.
    """
    rows = []
    for name, group in models.groupby(GROUP, sort=False):
        alike = group["items"].nunique() == 1
        unit, out_of = ("items", int(group["items"].iloc[0])) if alike else ("points", 100)
        gains = ((group.gain_low > 0) & (group.rise_low > 0)).sum()
        losses = ((group.gain_high < 0) & (group.rise_high < 0)).sum()
        trend = _cohort_trend(group)
        slopes = _slopes(group, trend)
        amounts = out_of * np.concatenate([_pooled(group, each, slopes) for each in AMOUNTS])
        rows.append((*name, len(group), gains, losses, unit, out_of, *amounts, *trend))
    return pd.DataFrame(rows, columns=COLUMNS)


def _pooled(group: pd.DataFrame, amount: str, slopes: np.ndarray) -> Estimate:
    """One of `AMOUNTS` as a proportion, given the baselines' `_slopes`."""
    own = group[[amount, f"{amount}_low", f"{amount}_high"]].to_numpy().T / group["items"].values
    if len(group) == 1:
        return tuple(own[:, 0])
    width = (group.rise_high - group.rise_low) / group["items"]
    errors = width.to_numpy() / (2 * critical_value(group.freedom.to_numpy()))
    if amount == "rise":
        return _mean(own[0], errors)
    when = "end" if amount == "gain" else "start"
    ahead = (group[f"{when}_time"] - group.baseline_time).to_numpy()
    odds, change = group.baseline_level.to_numpy(), slopes * ahead
    level, named = expit(odds), expit(group[f"{when}_level"].to_numpy())
    # A baseline cannot tell a trend that is straight in log odds from one straight in items.
    curved = _beyond(named - expit(odds + change), errors)
    straight = _beyond(named - np.clip(level + level * (1 - level) * change, 0, 1), errors)
    ends = min(curved[1], straight[1]), max(curved[2], straight[2])
    low, high = allow_for_chance(*ends, np.prod(group.chance_of_steady.to_numpy()))
    return curved[0], low, high


def _beyond(gains: np.ndarray, errors: np.ndarray) -> Estimate:
    """The mean of `gains` `[3, patients]`, under the trend and the two ends of its interval."""
    gain, low, high = _mean(gains[0], errors)
    most, least = gains[1:].mean(axis=1)
    low, high = gain - hypot(gain - low, gain - least), gain + hypot(high - gain, most - gain)
    return gain, max(low, -1), min(high, 1)


def _slopes(group: pd.DataFrame, trend: Estimate) -> np.ndarray:
    """The trend that carries each baseline forward, with its interval's ends, `[3, patients]`.

    Where others are rising, a baseline may be at the floor by chance. It so takes the mean of all
    the trends, with those at the floor or ceiling counted as level.
    """
    level = group.assign(**{n: group[n].mask(group.steady, 0) for n in ("trend", "trend_se")})
    return np.where(group.steady, np.array(_cohort_trend(level))[:, None], np.array(trend)[:, None])


def _cohort_trend(group: pd.DataFrame) -> Estimate:
    """The mean over the baselines that have a trend, which those at the floor or ceiling lack."""
    trending = group.dropna(subset="trend")
    if trending.empty:
        return (0, 0, 0) if group.steady.all() else (nan, nan, nan)
    if len(trending) > 1:
        return _mean(trending.trend.to_numpy(), trending.trend_se.to_numpy())
    only = trending.iloc[0]
    margin = float(critical_value(only.freedom) * only.trend_se)
    return only.trend, only.trend - margin, only.trend + margin


def _mean(values: np.ndarray, errors: np.ndarray) -> Estimate:
    """Student's interval over patients, but no narrower than their own standard errors allow."""
    mean, low, _ = mean_interval(values)
    margin = max(mean - low, float(critical_value() * np.linalg.norm(errors)) / len(values))
    return mean, mean - margin, mean + margin
