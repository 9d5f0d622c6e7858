"""The model against a patient's probes, aligned by the therapy sessions completed."""

from collections.abc import Sequence
from math import isnan, nan

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simlab.dislex.clinical.patients import ROLES, probes_of
from simlab.dislex.probes.reading import TRAINED_SETS, trained_probes
from simlab.dislex.probes.timeline import SERIES
from simlab.dislex.therapy.rehabilitation import Outcome, points_off

MATCH = 0.5  # the least correlation that counts as a match
LAGS = range(-3, 4)  # in probes
# The simulated set that each set of probes is compared with.
SIMULATED_SETS = {
    **dict.fromkeys(TRAINED_SETS, "trained"),
    **dict.fromkeys(("untrained", "untreated"), "untrained"),
    "related": "related",
    **dict.fromkeys(("control", "unrelated"), "control"),
}


def course(probes: pd.DataFrame) -> pd.DataFrame:
    """What the paper compares with the model: a series' baseline mean, then its treatment probes.

    Probes after the same number of sessions are averaged; those after treatment are left out.
    """
    during = probes[probes.phase.isin(("baseline", "treatment"))].astype({"treatments": int})
    points = during.groupby([*SERIES, "treatments"], sort=False)
    return points.agg(observed=("accuracy", "mean"), trials=("trials", "sum")).reset_index()


def align(outcomes: Sequence[Outcome], probes: pd.DataFrame) -> pd.DataFrame:
    """The `course` of each series of `read_probes`, beside the model's naming of the same set.

    That is the column `simulated`. Where it is NaN, `note` says why.
    """
    simulated = {outcome.patient.name: outcome for outcome in outcomes}
    points = course(probes_of((outcome.patient for outcome in outcomes), probes))
    # Beside a set called trained, one called all is a mixture that no simulated set matches.
    mixed = points["set"].isin(TRAINED_SETS) & ~points.index.isin(trained_probes(points).index)
    asked = points.assign(set=points["set"].mask(mixed, ""))[[*SERIES, "treatments"]]
    rows = [_simulated(simulated.get(name), *rest) for name, *rest in asked.to_numpy()]
    found = pd.DataFrame(rows, columns=["role", "simulated", "note"])
    return pd.concat([points, found.astype({"simulated": float})], axis=1)


def cross_correlation(observed: ArrayLike, simulated: ArrayLike, lag: int = 0) -> float:
    """Box and Jenkins's r(k), of the patient at probe t + `lag` and the model at probe t.

    At lag 0 it is Pearson's r. It is NaN for a flat series, or for under three pairs.
    """
    x, y = np.asarray(observed, dtype=float), np.asarray(simulated, dtype=float)
    if len(x) - abs(lag) < 3 or min(np.ptp(x), np.ptp(y)) < 1e-12:
        return nan
    x, y = x - x.mean(), y - y.mean()
    return float(np.correlate(x, y, "full")[len(x) - 1 + lag] / np.sqrt(x @ x * (y @ y)))


def compare(aligned: pd.DataFrame) -> pd.DataFrame:
    """Score each series of `align`, by r and by the mean absolute error during treatment.

    `r_line` is the r of any straight rising line, and `error_no_change` the error of holding the
    series' baseline, if it has one. Errors are in points.
    """
    rows = []
    for name, series in _series(aligned):
        observed, simulated, done = series[["observed", "simulated", "treatments"]].to_numpy().T
        during = done > 0
        baseline = nan if during[0] else observed[0]
        correlations = (cross_correlation(observed, guess) for guess in (simulated, done))
        errors = (points_off(observed[during], guess) for guess in (simulated[during], baseline))
        rows.append((*name, during.sum(), *correlations, *errors))
    figures = ["probes", "r", "r_line", "error", "error_no_change"]
    return pd.DataFrame(rows, columns=[*SERIES, "role", *figures])


def cross_correlations(aligned: pd.DataFrame) -> pd.DataFrame:
    """The cross-correlation function of each series. At a positive lag the patient is behind."""
    rows = [
        (*name, lag, cross_correlation(series.observed, series.simulated, lag))
        for name, series in _series(aligned)
        for lag in LAGS
    ]
    return pd.DataFrame(rows, columns=[*SERIES, "role", "lag", "r"])


def cohort_means(compared: pd.DataFrame) -> pd.Series:
    """The trained words' means, each over the same series as its trivial predictor's."""
    series = trained_probes(compared)
    pairs = (["r", "r_line"], ["error", "error_no_change"])
    return pd.concat([series[pair].dropna().mean() for pair in pairs])


def match_groups(compared: pd.DataFrame) -> pd.DataFrame:
    """The paper's grouping of the patients on their trained words, for the model and for a line."""
    rows = []
    for patient, series in trained_probes(compared).groupby("patient", sort=False):
        both = series.set_index("role").reindex(ROLES)
        groups = [match_group(*both[column]) for column in ("r", "r_line")]
        if len(series) == 1:
            groups = [f"{group} (one language probed)" for group in groups]
        rows.append((patient, *both.r, *groups))
    columns = ["patient", "r_treated", "r_untreated", "matched", "matched_by_a_line"]
    return pd.DataFrame(rows, columns=columns)


def match_group(r_treated: float, r_untreated: float) -> str:
    """Which languages the model matches."""
    if isnan(r_treated) and isnan(r_untreated):
        return "undefined"
    groups = ("neither", "treated only", "untreated only", "both")
    return groups[int(r_treated >= MATCH) + 2 * int(r_untreated >= MATCH)]


def _series(aligned: pd.DataFrame) -> list[tuple[tuple[object, ...], pd.DataFrame]]:
    return list(aligned.dropna(subset="simulated").groupby([*SERIES, "role"], sort=False))


def _simulated(
    outcome: Outcome | None, language: str, words: str, done: int
) -> tuple[str | None, float, str]:
    if outcome is None:
        return None, nan, "no such patient was simulated"
    treated, matching = outcome.patient.treated, SIMULATED_SETS.get(words)
    if language not in outcome.patient.languages:
        pair = " or ".join(sorted(outcome.patient.languages))
        return None, nan, f"their language is {language or 'not stated'}, not {pair}"
    if treated is None:
        return None, nan, "the patients' table does not say which language was treated"
    role = ROLES[language != treated]
    if matching is None:
        return role, nan, "the set is not called trained, related, control or untrained"
    if matching not in outcome.accuracy:
        return role, nan, "the model has no such untrained words (set treatment.size)"
    if done > outcome.sessions:
        return role, nan, "they come after the last simulated session"
    return role, outcome.curve(treated, language, matching)[done], ""
