"""A study's design: which untreated probes go with which treated ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from simlab.dislex.probes.timeline import periods_of

NAMES = ["patient", "condition", "language", "set"]
LAST_PROBES = 3  # a phase's final level rests on so many
POOL_WORTH = 10  # in probes: what the words' mean says of one, if they vary by 2/3 in log odds


class Level(NamedTuple):
    """A share named, as a weighted mean of the probes at some places in the table."""

    rows: np.ndarray = np.empty(0, int)
    weights: np.ndarray = np.empty(0)

    def of(self, column: np.ndarray) -> float:
        return column[self.rows] @ self.weights


class Probes(NamedTuple):
    """Some probes of one series, in order: their places in the table, and their sessions."""

    rows: np.ndarray
    days: np.ndarray

    def take(self, which: np.ndarray | slice) -> "Probes":
        return Probes(self.rows[which], self.days[which])

    def last(self) -> "Probes":
        return self.take(slice(-LAST_PROBES, None))

    def distances(self, others: "Probes") -> np.ndarray:
        """From each of these to the nearest of the `others`, in sessions."""
        return np.abs(self.days[:, None] - others.days).min(axis=1)

    def level(self, time: float | None = None) -> Level:
        """Their mean; or at a `time`, their straight line, which is never carried past them."""
        weights = np.full(len(self.days), 1 / len(self.days))
        if time is not None and len(weights) > 1:
            mean = self.days @ weights
            centred, time = self.days - mean, min(max(time, self.days[0]), self.days[-1])
            weights = weights + (time - mean) * centred / (centred @ centred)
        return Level(self.rows, weights)


class ProbeSeries(NamedTuple):
    """One patient's probes of one set of words in one language."""

    patient: str
    condition: str
    language: str
    set: str
    role: str
    items: int
    probes: Probes
    periods: dict[int, Probes]  # 0 is the baseline, and 1 the phase that follows it
    phases: dict[int, str]  # of each period
    regression: float  # the share of the way to the mean that words chosen by its baseline regress

    @property
    def measurable(self) -> bool:
        return 0 in self.periods and 1 in self.periods


class Comparison(NamedTuple):
    """The change in a series, and any change in others against which it is set."""

    series: ProbeSeries
    levels: Sequence[Level]  # after and before; then, if there are controls, theirs
    controls: Sequence[ProbeSeries] = ()
    early: bool = False  # whether the controls stop before the series' last probes
    drift: float = 0.0  # the variance that comes of the controls' having trends of their own


def series_of(probes: pd.DataFrame, regression: bool) -> list[ProbeSeries]:
    """Every series of a table that has the column `role`."""
    table = probes.assign(condition=probes.get("condition", ""))
    labels = table[[*NAMES, "role", "trials"]].to_numpy()
    days, phases = table.session.to_numpy(float), table.phase.to_numpy()
    periods, found = periods_of(table).to_numpy(), []
    for rows in sorted(table.groupby(NAMES).indices.values(), key=lambda rows: rows[0]):
        whole, own = Probes(rows, days[rows]), periods[rows]
        parts = {period: whole.take(own == period) for period in range(own[0], own[-1] + 1)}
        names = {period: phases[part.rows[0]] for period, part in parts.items()}
        share = regression * POOL_WORTH / (POOL_WORTH + np.count_nonzero(own == 0))  # unreliability
        found.append(ProbeSeries._make([*labels[rows[-1]], whole, parts, names, share]))
    return found


def untreated_probes(other: ProbeSeries, series: ProbeSeries) -> tuple[Probes, Probes]:
    """The untreated probes of `other`, before and after the treatment of `series` began."""
    last_baseline, start = series.periods[0].days[-1], series.periods[1].days[0]
    baseline = other.periods.get(0, other.probes.take(slice(0)))
    # A control set's phases are those of the study, unless it has a later treatment of its own.
    waits = "treatment" in other.phases.values() and (baseline.days >= start).any()
    probes = other.probes if other.role == "control" and not waits else baseline
    before = probes.take(probes.days <= last_baseline)
    if not len(before.rows):
        before = baseline.take(baseline.days < start)
    # Between the series' two phases, a probe's own phase says on which side it lies.
    begun = (probes.days > last_baseline) & (np.arange(len(probes.rows)) >= len(baseline.rows))
    return before, probes.take(begun | (probes.days >= start))


def compare(
    series: ProbeSeries, others: Sequence[ProbeSeries], period: int, tolerance: float = 0
) -> Comparison | None:
    """Set a period against the untreated probes of `others`, as late in it as these reach.

    They must be within `tolerance` of its probes, which is by default a third of the treatment.
    """
    own, treated = series.periods[period], series.periods[1].days
    length = treated[-1] - series.periods[0].days[-1]
    tolerance = tolerance or length / min(len(treated) + 1, LAST_PROBES)
    controls = []
    for other in others:
        before, after = untreated_probes(other, series)
        after = after.take(after.distances(own) <= tolerance)
        if len(before.rows) and len(after.rows):
            controls.append((other, before, after))
    if not controls:
        return None
    reach = max(after.days[-1] for *_, after in controls)
    window = own.take(slice(np.searchsorted(own.days, reach) + 1)).last()
    used, levels = [], []
    for other, before, after in controls:
        if after.days[-1] >= min(reach, window.days[0]):
            later = _at_one_time(window, _beside(after, window))
            earlier = _at_one_time(series.periods[0], before)
            used.append(other)
            levels.append((later[0], earlier[0], later[1], earlier[1]))
    return Comparison(series, mean_of(levels), used, early=reach < own.last().days[0])


def rise_of(series: ProbeSeries, period: int = 1) -> Comparison:
    """From the baseline to the end of a period, with no control."""
    return Comparison(series, [series.periods[period].last().level(), series.periods[0].level()])


def mean_of(levels: Sequence[Sequence[Level]], shares: Sequence[float] = ()) -> Sequence[Level]:
    """The mean of several comparisons' levels, in equal or in the given shares."""
    shares = shares or [1 / len(levels)] * len(levels)
    return [
        Level(
            np.concatenate([level.rows for level in alike]),
            np.concatenate([s * level.weights for s, level in zip(shares, alike, strict=True)]),
        )
        for alike in zip(*levels, strict=True)
    ]


def _beside(control: Probes, window: Probes) -> Probes:
    """A control's probes on the same days as the `window`, or else those around it."""
    distance = control.distances(window)
    if np.count_nonzero(distance == 0) == len(window.days):
        return control.take(distance == 0)
    return control.take(distance <= max(window.days[-1] - window.days[0], distance.min()))


def _at_one_time(first: Probes, second: Probes) -> tuple[Level, Level]:
    """Two series' levels at one time, so that a trend in both cancels if their days differ.

    The time is the one at which the two straight lines are together most precise.
    """
    if np.array_equal(first.days, second.days):
        return first.level(), second.level()
    spreads = np.array([len(each.days) * each.days.var() for each in (second, first)]) + 1e-9
    time = spreads @ (first.days.mean(), second.days.mean()) / spreads.sum()
    return first.level(time), second.level(time)
