"""Effect sizes of single-case treatment studies. One that is undefined is NaN, never infinity."""

from collections.abc import Sequence
from math import isnan, nan

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simlab.dislex.probes.timeline import PHASES, series_columns
from simlab.errors import UserError, listing
from simlab.stats.intervals import area_interval, critical_value

# For the naming of trained words (Beeson and Robey 2006, as used by Kiran et al. 2013).
BENCHMARKS = {"small": 4.0, "medium": 7.0, "large": 10.1}
MEASURES = {"d": "d", "pmg": "PMG", "nap": "NAP", "tau_u": "Tau-U"}


def beeson_robey_d(baseline: ArrayLike, post: ArrayLike) -> float:
    """The gain in the mean, in sample standard deviations of the baseline.

    Args:
        baseline: The scores before treatment.
        post: The scores after it.

    Returns:
        d; NaN for a flat baseline or an empty phase.
    """
    a, b = np.asarray(baseline), np.asarray(post)
    # The range is exactly zero for a flat baseline; the standard deviation may not be.
    if not (a.size and b.size and np.ptp(a)):
        return nan
    return float((b.mean() - a.mean()) / a.std(ddof=1))


def pmg(baseline: ArrayLike, post: ArrayLike) -> float:
    """The proportion of the maximal gain that was achieved.

    Args:
        baseline: The proportions named before treatment.
        post: Those named after it.

    Returns:
        The gain over the room that the baseline left; NaN at ceiling or for an empty phase.
    """
    a, b = np.asarray(baseline), np.asarray(post)
    if not (a.size and b.size) or a.min() == 1:
        return nan
    return float((b.mean() - a.mean()) / (1 - a.mean()))


def nap(baseline: ArrayLike, later: ArrayLike) -> float:
    """Non-overlap of all pairs.

    Args:
        baseline: The scores before treatment.
        later: The scores of a later phase.

    Returns:
        How often the later probe of a pair is higher, with a tie as half.
    """
    signs = _signs(baseline, later)
    return float((signs.mean() + 1) / 2) if signs.size else nan


def tau_u(baseline: ArrayLike, later: ArrayLike) -> float:
    """Tau-U, A versus B less the trend in A (Parker et al. 2011).

    Args:
        baseline: The m scores before treatment, in order.
        later: The n scores of a later phase.

    Returns:
        (S_AB − S_A) / (m n), which can pass ±1.
    """
    signs = _signs(baseline, later)
    trend = np.triu(_signs(baseline, baseline)).sum()
    return float((signs.sum() - trend) / signs.size) if signs.size else nan


def nap_interval(estimate: ArrayLike, m: ArrayLike, n: ArrayLike) -> np.ndarray:
    """The 95% score interval for NAP: method 5 of Newcombe (2006), as in R's SingleCaseES.

    Args:
        estimate: NAP, for one series or many.
        m: The number of baseline probes.
        n: The number of later probes.

    Returns:
        The lower and upper ends, `[2, ...]`.
    """
    return area_interval(estimate, m, n)


def benchmark(d: float) -> str:
    """The name of the highest of Beeson and Robey's benchmarks that `d` reaches."""
    reached = [name for name, least in BENCHMARKS.items() if round(d, 9) >= least]
    return "undefined" if isnan(d) else reached[-1] if reached else "below small"


def effect_sizes(
    probes: pd.DataFrame,
    phases: Sequence[str] = (),
    last: int | None = None,
    last_baseline: int | None = None,
) -> pd.DataFrame:
    """d, PMG, NAP and Tau-U of every series.

    NAP and Tau-U compare the whole baseline with the first later phase, named in `overlap_phase`.
    The other arguments choose the probes of d and PMG.

    Args:
        probes: A table from `read_probes`.
        phases: The phases set against the baseline; by default post, or failing that follow_up.
        last: Use only so many of their probes, from the end.
        last_baseline: Use only so many baseline probes, from the end.

    Returns:
        A row for each series, with 95% intervals for NAP and Tau-U. `note` says
        why a measure is undefined.
    """
    if not set(phases) <= set(PHASES[1:]):
        raise UserError(f"The phases of d are {listing(phases)}. Choose of {listing(PHASES[1:])}.")
    accuracy, phase, session = (
        probes[name].to_numpy() for name in ("accuracy", "phase", "session")
    )
    names = series_columns(probes)
    groups = probes.groupby(names, sort=False).indices
    rows = []
    for name, places in sorted(groups.items(), key=lambda group: group[1][0]):
        ordered = places[session[places].argsort()]
        scores = {wanted: accuracy[ordered[phase[ordered] == wanted]] for wanted in PHASES}
        rows.append(dict(zip(names, name, strict=True)) | _row(scores, phases, last, last_baseline))
    return _with_intervals(pd.DataFrame(rows))


def _signs(earlier: ArrayLike, later: ArrayLike) -> np.ndarray:
    """`[earlier, later]`: 1 where the later score is higher, and −1 where it is lower."""
    return -np.sign(np.subtract.outer(np.asarray(earlier, float), np.asarray(later, float)))


def _row(
    scores: dict[str, np.ndarray],
    phases: Sequence[str],
    last: int | None,
    last_baseline: int | None,
) -> dict[str, object]:
    present = [phase for phase in PHASES[1:] if scores[phase].size]
    chosen = [phase for phase in present if phase in phases]
    if not phases:
        chosen = [phase for phase in present if phase != "treatment"][:1]
    baseline, later = scores["baseline"], scores[present[0]] if present else np.empty(0)
    before = baseline[-(last_baseline or 0) :]
    after = np.concatenate([[], *(scores[phase] for phase in chosen)])[-(last or 0) :]
    d, varies = beeson_robey_d(before, after), before.size > 1 and np.ptp(before) > 0
    return {
        "d": d,
        "pmg": pmg(before, after),
        "nap": nap(baseline, later),
        "tau_u": tau_u(baseline, later),
        "benchmark": benchmark(d),
        "note": _note(before, later, after),
        "baseline_mean": before.mean() if before.size else nan,
        "post_mean": after.mean() if after.size else nan,
        "baseline_sd": before.std(ddof=1) if varies else 0 if before.size > 1 else nan,
        **{f"{phase}_probes": scores[phase].size for phase in PHASES},
        "overlap_phase": present[0] if present else "",
        "overlap_probes": later.size,
        "d_phase": " and ".join(chosen),
    }


def _with_intervals(sizes: pd.DataFrame) -> pd.DataFrame:
    """Tau-U is 2 NAP − 1 less the baseline's trend, so its margins add those two's in squares."""
    estimate = sizes.nap.to_numpy()
    m, n = sizes[["baseline_probes", "overlap_probes"]].clip(lower=1).to_numpy().T
    low, high = nap_interval(estimate, m, n)
    trend_margin = critical_value() * np.sqrt(m * (m - 1) * (2 * m + 5) / 18) / (m * n)
    return sizes.assign(
        nap_low=low,
        nap_high=high,
        tau_u_low=sizes.tau_u - np.hypot(2 * (estimate - low), trend_margin),
        tau_u_high=sizes.tau_u + np.hypot(2 * (high - estimate), trend_margin),
    )


def _note(baseline: np.ndarray, later: np.ndarray, post: np.ndarray) -> str:
    """Which measures are undefined, and why."""
    if not baseline.size:
        return "all undefined: no baseline probe"
    if not later.size:
        return "all undefined: no probe after the baseline"
    if not post.size:
        return "d and PMG undefined: no post-treatment probe"
    if baseline.min() == 1:
        return "d and PMG undefined: the baseline is at ceiling"
    if baseline.size == 1:
        return "d undefined: only one baseline probe"
    return "" if np.ptp(baseline) else "d undefined: the baseline is flat"
