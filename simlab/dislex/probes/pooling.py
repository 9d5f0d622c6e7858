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
from simlab.dislex.probes.item_model import fit_items
from simlab.dislex.probes.timeline import series_columns
from simlab.dislex.probes.trend_model import allow_for_chance, beyond_trend
from simlab.dislex.probes.verdicts import INTERVAL, TREND, CaseSeries, is_credited
from simlab.stats.intervals import critical_value, mean_interval

GROUP = ["set", "language"]
MIXED = "(all)"  # in a row that pools over sets, languages or conditions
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
        `trend`, each with a 95% interval. `clear_gains` counts the patients who are
        credited on their own probes, and `clear_losses` those whose gain and rise are below zero.
        Gains are in items, or in percentage points where the patients' probes differ in length.
    """
    rows, names = [], [*group_columns(models), *models.filter(["role"])]
    for name, group in models.groupby(names, sort=False):
        unit, out_of = unit_of(group["items"])
        losses = ((group.gain_high < 0) & (group.rise_high < 0)).sum()
        trend = _cohort_trend(group)
        slopes = _slopes(group, trend)
        gain, rise, step = (out_of * np.array(_pooled(group, each, slopes)) for each in AMOUNTS)
        regression = out_of * (group.regression / group["items"]).mean()
        regressed_low = rise[1] - regression if len(group) > 1 else group.regressed_low.iloc[0]
        counts = len(group), group.credited.sum(), losses
        rows.append(
            (*name, *counts, unit, out_of, *gain, *rise, *step, *trend, regression, regressed_low)
        )
    table = pd.DataFrame(rows, columns=[*names, *COLUMNS, "regression", "regressed_low"])
    return table.assign(credited=beyond_trend)


def pool_verdicts(cases: CaseSeries) -> pd.DataFrame:
    """The mean gain of each condition, set and language, apart for each basis of its verdicts.

    Where each patient has just one series of a role and a basis, a further row pools all of those.
    """
    verdicts, series = cases.verdicts, series_columns(cases.probes)
    roles = cases.probes.drop_duplicates(series)[[*series, "role"]]
    models = cases.models.merge(roles).merge(verdicts[[*series, "basis"]], how="left")
    # A control set has no verdict, and is pooled against its own trend.
    models["credited"] &= models.role != "control"
    alone = pool_gains(models[models.basis.fillna(TREND) == TREND]).assign(basis=TREND)
    alone["gain_low"] = np.minimum(alone.gain_low, alone.regressed_low)
    alone["credited"] &= alone.role != "control"
    compared, rows = verdicts[[each.comparison is not None for each in cases.outcomes]], []
    groups = [own for _, own in compared.groupby([*NAMES[1:], "role", "basis"], sort=False)]
    for _, own in compared.groupby(["role", "basis"], sort=False):
        if own.patient.is_unique and len(own.drop_duplicates(NAMES[1:])) > 1:
            groups.append(own)
    for group in groups:
        own = group.index
        pooled = cases.pool([cases.outcomes[place] for place in own])
        unit, out_of = unit_of(group["items"])
        labels = group[[*NAMES[1:], "role", "basis"]]
        row = labels.iloc[0].mask(labels.nunique() > 1, MIXED).to_dict() | {
            "unit": unit,
            "out_of": out_of,
        }
        losses = ((group.gain_high < 0) & (group.rise < 0)).sum()
        row |= {"patients": len(own), "clear_gains": group.credited.sum(), "clear_losses": losses}
        amounts = out_of * pooled[[*INTERVAL, "rise", "control_rise"]]
        short = any(cases.outcomes[place].stops_short(group.session[place]) for place in own)
        by_trend = short and pool_gains(group[series].merge(models)).credited.all()
        rows.append(row | amounts.to_dict() | {"credited": bool(is_credited(pooled, by_trend))})
    table = pd.DataFrame([*rows, *alone.to_dict("records")])
    names = [*group_columns(models), "role", "basis"]
    table = table.reindex(columns=[*names, "credited", *COLUMNS, "control_rise", "regression"])
    table = table.astype(dict.fromkeys(names, str))
    return table.iloc[np.lexsort((-table.patients, table.role != "trained"))].reset_index(drop=True)


def mixed_gains(cases: CaseSeries) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The gains and the coefficients of the cohort's mixed model, if any, and each patient's.

    The lower end of a gain is lowered as far as its verdicts allow for regression and for scale.
    """
    models = dict(cases.item_models)
    if len(models) > 1:
        models = {
            "": fit_items(pd.concat([m.rows for m in models.values()], ignore_index=True))
        } | models
    gains, coefficients = [], []
    for patient, model in models.items():
        own = cases.verdicts[cases.verdicts.patient.isin(model.rows.patient.unique())]
        groups = own.groupby(NAMES[1:])
        for row in model.gains().to_dict("records"):
            group = groups.get_group(tuple(row[name] for name in NAMES[1:]))
            row["gain_low"] = max(row["gain_low"] - group.allowance.mean(), -1)
            unit, out_of = unit_of(group["items"])
            row |= {name: out_of * row[name] if model.fit.converged else nan for name in INTERVAL}
            gains.append({"patient": patient, **row, "unit": unit, "out_of": out_of})
        coefficients.append(model.coefficients().assign(patient=patient))
    return pd.DataFrame(gains), pd.concat(coefficients)[["patient", "term", "estimate", "se"]]


def group_columns(table: pd.DataFrame) -> list[str]:
    """The columns that name the series which are pooled."""
    return [*GROUP, "condition"] if "condition" in table else GROUP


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
