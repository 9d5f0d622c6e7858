"""A cohort's gains: against controls, or from each series' `trend_models` beyond its trend.

A short baseline fixes its own trend poorly, and a poor trend carried forward on the scale of items
is biased. So the trends are averaged in log odds first, and each baseline is carried forward at the
cohort's trend. Patients count equally: weights by precision would discount those at the floor.
"""

from collections.abc import Iterable
from math import hypot, nan

import numpy as np
import pandas as pd
from scipy.special import expit

from simlab.dislex.probes.design import NAMES
from simlab.dislex.probes.differences import INTERVAL
from simlab.dislex.probes.roles import TRANSLATION
from simlab.dislex.probes.timeline import series_columns
from simlab.dislex.probes.trend_model import allow_for_chance, beyond_trend
from simlab.dislex.probes.verdicts import BASES, NO_BASIS, TREND, CaseSeries
from simlab.stats.intervals import critical_value, mean_interval

POOL = [*NAMES[1:], "role", "basis"]  # these name a row of the pooled verdicts
MAX_GROUPS = 24  # of set, language and condition, in a figure or a mixed model
Estimate = tuple[float, float, float]  # with the ends of its 95% interval
AMOUNTS = ("gain", "rise", "step")
COLUMNS = [
    *("patients", "clear_gains", "clear_losses", "unit", "out_of"),
    *(name + end for name in (*AMOUNTS, "trend") for end in ("", "_low", "_high")),
]


def pool_gains(models: pd.DataFrame) -> pd.DataFrame:
    """Pool the patients within each set of words and language.

    Args:
        models: A table from `trend_models`.

    Returns:
        A row for each set and language: the mean `gain` beyond the trend, `rise`, `step` and
        `trend`, each with a 95% interval. `clear_gains` counts the patients whose own rise, and
        gain or step, are clear; `clear_losses` those whose gain and rise are below zero.
        Gains are in items, or in percentage points where the patients' probes differ in length.
    """
    rows, names = [], group_columns(models)
    for name, group in models.groupby(names, sort=False):
        unit, out_of = unit_of(group["items"])
        losses = ((group.gain_high < 0) & (group.rise_high < 0)).sum()
        trend = _cohort_trend(group)
        slopes = _slopes(group, trend)
        gain, rise, step = (out_of * np.array(_pooled(group, each, slopes)) for each in AMOUNTS)
        counts = len(group), beyond_trend(group).sum(), losses
        rows.append((*name, *counts, unit, out_of, *gain, *rise, *step, *trend))
    return pd.DataFrame(rows, columns=[*names, *COLUMNS])


def in_pools(verdicts: pd.DataFrame) -> pd.DataFrame:
    """The verdicts under the names of their pools: one for each role and basis.

    Where a patient would then count twice, the sets, languages and conditions stay apart. So do
    conditions that were given to different patients.
    """
    table = verdicts[verdicts.basis != NO_BASIS].copy()
    crossover = table.groupby(["patient", "role"]).condition.nunique().max() > 1
    for (role, _), own in table.groupby(["role", "basis"]):
        shared = {"set": role, "language": ""} | ({"condition": ""} if crossover else {})
        for name, label in shared.items():
            if own.patient.is_unique and own[name].nunique() > 1:
                table.loc[own.index, name] = label
    return table


def pool_verdicts(cases: CaseSeries) -> pd.DataFrame:
    """The mean gain of each pool: first those of trained words, and of them the largest."""
    rows = []
    for name, own in in_pools(cases.verdicts).groupby(POOL, sort=False):
        labels = dict(zip(POOL, name, strict=True))
        unit, out_of = unit_of(own["items"])
        mean = cases.differences.pool([cases.comparisons[place] for place in own.index])
        row = dict(out_of * mean[[*INTERVAL, "rise", "control_rise"]])
        row |= {
            "credited": mean.gain_low > 0,
            "regresses": mean.regresses,
            "unit": unit,
            "out_of": out_of,
        }
        if labels["basis"] == TREND:
            models = cases.verdicts.loc[own.index, series_columns(cases.probes)].merge(cases.models)
            alone = pool_gains(models.assign(set="", language="", condition=""))
            alone["credited"] = beyond_trend(alone) & row["credited"]
            alone["gain_low"] = alone.gain_low.clip(upper=row["gain_low"])
            row |= alone.iloc[0].to_dict()
        losses = ((own.gain_high < 0) & (own.rise < 0)).sum()
        counts = {"patients": len(own), "clear_gains": own.credited.sum(), "clear_losses": losses}
        rows.append(row | labels | counts)
    table = pd.DataFrame(rows, columns=[*POOL, "credited", *COLUMNS, "control_rise", "regresses"])
    roles = table.role.map(["trained", TRANSLATION, "related"].index)
    order = np.lexsort((table.basis.map(BASES.index), -table.patients, roles))
    return table.iloc[order].reset_index(drop=True)


def group_columns(table: pd.DataFrame) -> list[str]:
    """The columns that name the series which `pool_gains` pools."""
    return ["set", "language", *table.filter(["condition"])]


def unit_of(items: Iterable[int]) -> tuple[str, int]:
    """Items and their number; or percentage points, where the probes differ in length."""
    first, *others = set(items)
    return ("points", 100) if others else ("items", int(first))


def _pooled(group: pd.DataFrame, amount: str, slopes: np.ndarray) -> Estimate:
    """One of `AMOUNTS` as a proportion, given the baselines' `_slopes`."""
    own = group[[amount, f"{amount}_low", f"{amount}_high"]].to_numpy().T / group["items"].values
    if len(group) == 1:
        return tuple(own[:, 0])
    width = (group.rise_high - group.rise_low) / group["items"]
    errors = width.to_numpy() / (2 * critical_value(group.freedom.to_numpy()))
    if amount == "rise":
        return tuple(np.clip(_mean(own[0], errors), -1, 1))
    when = "end" if amount == "gain" else "start"
    ahead = (group[f"{when}_time"] - group.baseline_time).to_numpy()
    odds, change = group.baseline_level.to_numpy(), slopes * ahead
    level, named = expit(odds), expit(group[f"{when}_level"].to_numpy())
    # A baseline cannot tell a trend that is straight in log odds from one straight in items.
    changed = ~group.unchanged.to_numpy()
    curved = _beyond(changed * (named - expit(odds + change)), errors)
    straight = _beyond(
        changed * (named - np.clip(level + level * (1 - level) * change, 0, 1)), errors
    )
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
