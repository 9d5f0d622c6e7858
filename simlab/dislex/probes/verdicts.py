"""Is a series' gain to be credited to treatment? The design decides what it is compared with."""

from collections import defaultdict
from functools import cached_property

import numpy as np
import pandas as pd

from simlab.dislex.probes.design import (
    LAST_PROBES,
    NAMES,
    Comparison,
    ProbeSeries,
    compare,
    rise_of,
    series_of,
    untreated_probes,
)
from simlab.dislex.probes.differences import INTERVAL, Differences
from simlab.dislex.probes.roles import TRANSLATION, Sets, roles_of
from simlab.dislex.probes.timeline import periods_of, series_columns
from simlab.dislex.probes.trend_model import beyond_trend, trend_models
from simlab.errors import listing

CONTROL, WAITING, STAGGERED = "control set", "set not yet treated", "patients not yet treated"
TREND, NO_BASIS = "baseline trend", "none"
BASES = (CONTROL, WAITING, STAGGERED, TREND)  # from the strongest
EARLY = "the controls stop before the end of treatment"
OTHER_PATIENTS = 4  # at most, as controls of one
STILL = 0.1  # controls that moved by less than this share of their words stayed where they were


def verdicts(
    probes: pd.DataFrame, sets: Sets | None = None, regression: bool = True
) -> pd.DataFrame:
    """Judge each trained and related series by the best comparison that the design allows.

    Args:
        probes: A table from `read_probes`.
        sets: Your own names of sets, by role: `{"control": ["list 2"], "trained": ["list 1"]}`.
        regression: False if the words were chosen before the baseline probes, and not by them.

    Returns:
        A row for each series: whether treatment is `credited`, on what `basis`, and the `gain` in
        items with its 95% interval. `rise` and `control_rise` are the two sets' own changes.
    """
    if "role" not in probes:
        probes = probes.assign(role=roles_of(probes, sets))
    return CaseSeries(probes, regression).verdicts.drop(columns="allowance")


class CaseSeries:
    """The single-case studies of a table of probes that has the column `role`."""

    def __init__(self, probes: pd.DataFrame, regression: bool = True) -> None:
        self.probes = _with_borrowed_phases(probes.reset_index(drop=True))
        self.series = series_of(self.probes, regression)
        self.outcomes = [each for each in self.series if each.role != "control"]
        self.models = trend_models(self.probes)
        self.differences = Differences(self.probes)
        # Related words and translations are outcomes, and never controls.
        self._candidates: dict[tuple[str, str], list[ProbeSeries]] = defaultdict(list)
        for each in self.series:
            if each.role in ("trained", "control"):
                self._candidates[each.patient, each.language].append(each)
        self.comparisons = {
            n: self._compare(s) for n, s in enumerate(self.outcomes) if s.measurable
        }
        self.verdicts = self._verdicts()

    def controls_of(self, series: ProbeSeries) -> list[ProbeSeries]:
        """The patient's other sets in this language."""
        return [s for s in self._candidates[series.patient, series.language] if s is not series]

    def _compare(self, series: ProbeSeries) -> Comparison:
        """With the patient's own sets, as near as can be to the end of treatment; else others'."""
        controls, days = self.controls_of(series), self.differences.sessions
        first, end = compare(series, controls, 1), series.periods[1].days[-1]
        if first and not first.early:
            return first
        later = (compare(series, controls, period) for period in series.periods if period > 1)
        if found := [each for each in (first, *later) if each]:
            return min(found, key=lambda each: abs(each.levels[0].of(days) - end))
        # A control that was probed only much later errs against treatment, unless it declined.
        if late := compare(series, controls, 1, tolerance=np.inf):
            after, before = (level.of(self.differences.accuracy) for level in late.levels[2:])
            if after > before - STILL:
                return late
        if staggered := compare(series, self._waiting_patients(series), 1):
            span = staggered.levels[0].of(days) - staggered.levels[1].of(days)
            drift = self._trend_variance * span**2 * (1 + 1 / len(staggered.controls))
            return staggered._replace(drift=drift)
        return rise_of(series)

    def _verdicts(self) -> pd.DataFrame:
        """A row for each of the `outcomes`. `allowance` is that of `Differences.estimate`."""
        rows = [self._described(s, self.comparisons.get(n)) for n, s in enumerate(self.outcomes)]
        table = pd.DataFrame(
            rows, columns=[*NAMES, "role", "items", "basis", "compared_with", "note"]
        )
        own = table[series_columns(self.probes)].merge(self.models, how="left")
        lone, comparisons = table.basis == TREND, [*self.comparisons.values()]
        found, rises = (
            self.differences.estimate(each).set_axis([*self.comparisons]).reindex(table.index)
            for each in (comparisons, [rise_of(each.series) for each in comparisons])
        )
        # Controls that stop early can miss a slow gain. If they stayed level, the trend counts too.
        early = table.index.isin([place for place, each in self.comparisons.items() if each.early])
        by_trend = beyond_trend(own) & (rises.gain_low > 0)
        fallback = lone | early & (found.control_rise < STILL)
        table["credited"] = ~lone & (found.gain_low > 0) | fallback & by_trend
        amounts = [*INTERVAL, "rise", "control_rise"]
        found[amounts] = found[amounts].mul(table["items"], axis=0)
        own = own.assign(gain_low=own.gain_low.clip(upper=found.gain_low), session=own.end_time)
        for name in (*INTERVAL, "rise", "session"):
            found[name] = found[name].mask(lone, own[name])
        table = table.join(found[[*amounts, "session", "allowance"]])
        despite = table.credited & (table.gain_low <= 0)
        reasons = {
            "credited for its step when treatment began": despite & lone,
            "credited on its baseline trend, as the controls stayed level while probed": despite,
            "one baseline probe shows no trend": lone & table.gain.isna(),
            "regression to the mean could explain the gain": found.regresses.eq(True),
            EARLY: early,
        }
        reason = np.select(list(reasons.values()), list(reasons), "")
        table["note"] = (table.note + "; " + reason).str.strip("; ")
        columns = ["credited", "basis", *INTERVAL, "items", "rise", "control_rise", "session"]
        return table[[*NAMES, *columns, "role", "compared_with", "note", "allowance"]]

    def _described(self, series: ProbeSeries, comparison: Comparison | None) -> tuple:
        """A series' names, what it is compared with, and why any control set of its own is not."""
        if not comparison:
            lacking = "probe after the baseline" if 0 in series.periods else "baseline probe"
            return *series[:6], NO_BASIS, "", f"a series has no {lacking}"
        basis, others = basis_of(comparison), comparison.controls
        unused = [] if basis in (CONTROL, WAITING) else self.controls_of(series)
        note = "; ".join(_why_unused(each, series) for each in unused if each.role == "control")
        names = (s.patient if basis == STAGGERED else f"{s.condition} {s.set}" for s in others)
        return *series[:6], basis, listing(name.strip() for name in names), note

    @cached_property
    def _first_sets(self) -> dict[str, tuple[list[ProbeSeries], np.ndarray]]:
        """By language: the set that each patient had treated first, and its baseline's last day."""
        firsts: dict[str, dict[str, ProbeSeries]] = defaultdict(dict)
        trained = [each for each in self.series if each.role == "trained" and 0 in each.periods]
        for each in sorted(trained, key=lambda series: series.periods[0].days[-1]):
            firsts[each.language].setdefault(each.patient, each)
        return {
            language: ([*own.values()], np.array([s.periods[0].days[-1] for s in own.values()]))
            for language, own in firsts.items()
        }

    def _waiting_patients(self, series: ProbeSeries) -> list[ProbeSeries]:
        """Other patients who had had no treatment until some way into this one's."""
        others, ends = self._first_sets.get(series.language, ([], np.empty(0)))
        days = series.periods[1].days
        # Start from a different one for each series, so that a large cohort shares few controls.
        places = np.roll(np.flatnonzero(ends >= days[:LAST_PROBES][-1]), -series.probes.rows[0])
        places = places[np.argsort(-np.minimum(ends[places], days[-1]), kind="stable")]
        return [others[n] for n in places[:OTHER_PATIENTS] if others[n].patient != series.patient]

    @cached_property
    def _trend_variance(self) -> float:
        """How patients' baseline trends vary, in shares a session (DerSimonian and Laird)."""
        models = self.models.dropna(subset="trend")
        if len(models) < 2:
            return 0.0
        scale = 1 / (2 + 2 * np.cosh(models.baseline_level))  # from log odds to shares
        error = models.trend_se / np.sqrt(models.dispersion.clip(upper=1))
        trends, weights = models.trend * scale, (error * scale) ** -2
        excess = weights @ (trends - np.average(trends, weights=weights)) ** 2 - (len(models) - 1)
        return max(excess / (weights.sum() - weights @ weights / weights.sum()), 0)


def basis_of(comparison: Comparison) -> str:
    """What kind of controls a comparison has."""
    if not comparison.controls:
        return TREND
    if comparison.controls[0].patient != comparison.series.patient:
        return STAGGERED
    return CONTROL if any(each.role == "control" for each in comparison.controls) else WAITING


def _why_unused(control: ProbeSeries, series: ProbeSeries) -> str:
    before, after = untreated_probes(control, series)
    if not len(before.rows):
        cause = "was not probed before treatment"
    elif not len(after.rows):
        cause = "was probed only before treatment"
    else:
        cause = "was not probed over the same period"
    return f"the control set ({control.set}) {cause}, so it is not used"


def _with_borrowed_phases(probes: pd.DataFrame) -> pd.DataFrame:
    """Untrained outcomes that are labelled baseline throughout take their trained words' phases."""
    periods = periods_of(probes).groupby([probes[name] for name in series_columns(probes)])
    idle = probes.role.isin(["related", TRANSLATION]) & (periods.transform("max") == 0)
    owner = [*probes.filter(["patient", "condition"])]
    begun = probes[(probes.role == "trained") & (probes.phase != "baseline")]
    starts = begun.sort_values("session").drop_duplicates([*owner, "phase"])
    asked = probes.loc[idle, [*owner, "session"]].sort_values("session")
    found = pd.merge_asof(asked, starts[[*owner, "session", "phase"]], on="session", by=owner)
    borrowed = found.phase.set_axis(asked.index).reindex(probes.index)
    return probes.assign(phase=borrowed.fillna(probes.phase))
