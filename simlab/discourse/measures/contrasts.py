"""Each group of patients against the controls, raw and adjusted for the covariates."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from simlab.discourse.measures.covariates import centred_ranks, design, regress
from simlab.discourse.measures.groups import kruskal_wallis, pairwise_tests
from simlab.discourse.measures.registry import MAIN_MEASURES, Scoring
from simlab.phrases import joined
from simlab.stats import roc
from simlab.stats.multiplicity import holm

ALL_PATIENTS = "all patients"
_ADJUSTED = "_adjusted"


def contrasts(
    people: pd.DataFrame, scoring: Scoring, seed: int, resamples: int
) -> dict[str, pd.DataFrame]:
    """Set each group of at least two patients against all the controls, by the column `role`.

    The tables are `comparisons`, the tests of the main measures, corrected together; `auc`, which
    has every measure and all patients pooled too; and the points of the `roc` curves.
    """
    covariates = scoring.covariates
    controls, patients = (people[people["role"] == role] for role in ("control", "patient"))
    if min(len(controls), len(patients)) < 2:
        return {}
    groups = {str(name): rows for name, rows in patients.groupby("group", sort=False)}
    samples = {ALL_PATIENTS: patients} | groups if len(groups) > 1 else {ALL_PATIENTS: patients}
    areas, curves = {}, {}
    for name, rows in samples.items():
        both = pd.concat([controls, rows])
        areas[name], curves[name] = _areas_and_curves(both, scoring, seed, resamples)
    own = {name: name if name in samples else ALL_PATIENTS for name in groups}
    tests = {
        name: _tests(controls, rows, areas[own[name]], covariates)
        for name, rows in groups.items()
        if len(rows) > 1
    }
    tables = {"auc": _stacked(areas), "roc": _stacked({name: curves[own[name]] for name in groups})}
    if tests and len(comparisons := _stacked(tests)):
        for suffix in ("", _ADJUSTED) if covariates else ("",):
            comparisons[f"p_holm{suffix}"] = holm(comparisons[f"p{suffix}"])
        tables["comparisons"] = comparisons
    return tables


def comparisons_of(people: pd.DataFrame) -> pd.DataFrame:
    """The unadjusted `comparisons` of `contrasts` for some `people`, or an empty table."""
    main = people[["group", "role", *MAIN_MEASURES]]
    tables = contrasts(main, Scoring(covariates=()), seed=0, resamples=2)
    return tables.get("comparisons", pd.DataFrame())


def balance(people: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """Whether the groups differ in each column: by Kruskal–Wallis, or for labels Pearson's χ²."""
    rows = []
    for name in columns:
        known = people.dropna(subset=name)
        if (known["group"].value_counts() > 1).sum() < 2:
            continue
        groups = known.groupby("group", sort=False)[name]
        if pd.api.types.is_numeric_dtype(known[name]):
            p = kruskal_wallis(known, [name])["p"].iloc[0]
            typical = groups.median().map(lambda median: f"median {float(f'{median:.3g}'):g}")
        else:
            from scipy.stats import chi2_contingency  # slow to import, and seldom needed

            p = chi2_contingency(pd.crosstab(known["group"], known[name]), correction=False).pvalue
            typical = groups.agg(lambda x: joined(f"{n} {v}" for v, n in x.value_counts().items()))
        rows.append((name, len(known), p, "; ".join(f"{g}: {x}" for g, x in typical.items())))
    return pd.DataFrame(rows, columns=["covariate", "n", "p", "groups"])


def _stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["patients"]).reset_index("patients").reset_index(drop=True)


def _tests(
    controls: pd.DataFrame, patients: pd.DataFrame, areas: pd.DataFrame, covariates: Sequence[str]
) -> pd.DataFrame:
    both = pd.concat([controls.assign(group="control"), patients.assign(group="patient")])
    tests = pairwise_tests(both, MAIN_MEASURES, covariates).merge(areas, on="measure")
    for role, rows in (("controls", controls), ("patients", patients)):
        tests[f"median_{role}"] = [rows[measure].median() for measure in tests["measure"]]
    raw = ["n_controls", "n_patients", "median_controls", "median_patients", "auc", "p", "p_holm"]
    adjusted = ["auc_adjusted", "p_adjusted", "p_holm_adjusted"] if covariates else []
    return tests[["measure", *raw, *adjusted]]


def _areas_and_curves(
    both: pd.DataFrame, scoring: Scoring, seed: int, resamples: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For one table of the controls and then some patients."""
    covariates = scoring.covariates
    directions = {name: measure.direction for name, measure in scoring.measures.items()}
    is_patient = (both["role"] == "patient").to_numpy()
    values = {m: both[m].to_numpy(float) for m in directions if m in both}
    signs, influences = {m: directions[m] for m in values}, {}
    predictors = design(both, covariates)
    for measure in [m for m in values if covariates and m not in covariates]:
        name, sign = measure + _ADJUSTED, directions[measure]
        adjusted, influences[name] = _adjust(sign * values[measure], predictors, is_patient)
        values[name], signs[name] = sign * adjusted, sign
    table = pd.DataFrame(values)
    areas = roc.roc_areas(table[~is_patient], table[is_patient], signs, seed, resamples, influences)

    curves, accuracy = [pd.DataFrame(columns=["measure", "adjusted"])], []
    for name in areas["measure"]:
        sign, measure = signs[name], name.removesuffix(_ADJUSTED)
        known = np.isfinite(values[name])
        low, high = (sign * values[name][known & side] for side in (~is_patient, is_patient))
        if measure in MAIN_MEASURES:
            curve = roc.roc_curve(low, high).assign(measure=measure, adjusted=name != measure)
            curve["cutoff"] *= sign if name == measure else np.nan
            curves.append(curve)
        enough = name == measure and min(len(low), len(high)) > 1
        cutoff, *rates = roc.held_out_accuracy(low, high, seed) if enough else np.full(3, np.nan)
        accuracy.append((sign * cutoff if np.isfinite(cutoff) else np.nan, *rates))
    areas[["cutoff", "sensitivity", "specificity"]] = np.reshape(accuracy, (-1, 3))
    raw = areas[areas["measure"].isin(directions)]
    given = areas.set_index("measure").reindex(raw["measure"] + _ADJUSTED)
    columns = ("auc", "low", "high") if covariates else ()
    raw = raw.assign(**{name + _ADJUSTED: given[name].to_numpy() for name in columns})
    return raw, pd.concat(curves[1:] or curves)


def _adjust(
    values: np.ndarray, predictors: np.ndarray, is_patient: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The values' residuals, and each person's effect on their AUC by way of the slopes."""
    residuals, effects = regress(values, predictors)
    known = np.isfinite(residuals)
    patient, ranks = is_patient[known], centred_ranks(predictors, known)
    if patient.all() or not patient.any():
        return residuals, np.zeros(len(values))

    def area(shift: np.ndarray) -> float:
        moved = residuals[known] - ranks @ shift
        return roc.roc_area(moved[~patient], moved[patient])

    # The area is a step function of a slope, so its gradient is taken over one standard error.
    steps = np.sqrt((effects**2).sum(axis=0)).clip(min=1e-12)
    changes = [area(shift) - area(-shift) for shift in np.diag(steps)]
    return residuals, effects @ (changes / (2 * steps))
