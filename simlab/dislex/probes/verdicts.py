"""Is a series' gain to be credited to treatment? The design decides what it is compared with."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from simlab.dislex.probes.design import (
    LAST_PROBES,
    NAMES,
    TRANSLATION,
    Comparison,
    Control,
    ProbeSeries,
    as_control,
    compare,
    last_probes,
    mean_of,
    roles_of,
    series_of,
)
from simlab.dislex.probes.differences import Differences
from simlab.dislex.probes.item_model import (
    ItemModel,
    fit_items,
    fits_in_time,
    model_rows,
    whole_set_accuracy,
)
from simlab.dislex.probes.timeline import periods_of, series_columns
from simlab.dislex.probes.trend_model import regression_share, trend_models
from simlab.errors import listing
from simlab.stats.intervals import critical_value

CONTROL, WAITING, STAGGERED = "control set", "set not yet treated", "patients not yet treated"
TREND, NO_BASIS = "baseline trend", "none"
OTHER_PATIENTS = 4  # at most, as controls of one
STILL = 0.1  # controls that rose by less than this share of their words stayed where they were
INTERVAL = ["gain", "gain_low", "gain_high"]


@dataclass(frozen=True)
class Outcome:
    """A trained or related series, with what it is compared with."""

    series: ProbeSeries
    basis: str
    comparison: Comparison | None = None
    controls: Sequence[ProbeSeries] = ()
    regression: float = 0.0
    drift: float = 0.0
    note: str = ""

    def stops_short(self, session: float) -> bool:
        """Whether this session is before the last probes of treatment."""
        return bool(session < last_probes(self.series.periods[1]).days[0])


class CaseSeries:
    """The single-case studies of one table, and their verdicts.

    Args:
        probes: A table from `read_probes`.
        sets: The names of sets for each of the roles `trained`, `related` and `control`.
        regression: Whether the baseline probes may have chosen the words.
        answers: Those of `read_probe_table`, if the table has items.
    """

    def __init__(
        self,
        probes: pd.DataFrame,
        sets: Mapping[str, Sequence[str]] | None = None,
        regression: bool = True,
        answers: pd.DataFrame | None = None,
    ) -> None:
        probes = probes.reset_index(drop=True)
        if "role" not in probes:
            probes["role"] = roles_of(probes, sets)
        self.probes, self.regression = _with_borrowed_phases(probes), regression
        self.series = series_of(self.probes)
        self.item_models = {} if answers is None else self._fit_items(answers)
        self.differences = Differences(self.probes)
        self.of_patient: dict[tuple[str, str], list[ProbeSeries]] = defaultdict(list)
        for each in self.series:
            self.of_patient[each.patient, each.language].append(each)
        self.outcomes = [self._outcome(each) for each in self.series if each.role != "control"]

    @cached_property
    def models(self) -> pd.DataFrame:
        """Each series against its own baseline, as `trend_models` has it."""
        return trend_models(self.probes, self.regression)

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """A row for each of the `outcomes`, with its gain in items."""
        table = pd.DataFrame(
            [
                (*o.series.names, o.series.role, o.basis, o.series.items, o.note, _named(o))
                for o in self.outcomes
            ],
            columns=[*NAMES, "role", "basis", "items", "note", "compared_with"],
        )
        own = table[series_columns(self.probes)].merge(self.models, how="left")
        compared = {place: each for place, each in enumerate(self.outcomes) if each.comparison}
        found = self.estimate(list(compared.values())).set_axis(list(compared))
        short = [
            each.stops_short(at) for each, at in zip(compared.values(), found.session, strict=True)
        ]
        found["credited"] = is_credited(
            found, own.credited[found.index].eq(True) & np.array(short, bool)
        )
        found["regresses"] = ~found.credited & (found.regression_low > 0)
        found["allowance"] = found.gain - found.least
        amounts = [*INTERVAL, "rise", "control_rise"]
        found[amounts] = found[amounts].mul(table["items"][found.index], axis=0)
        alone = own.assign(
            session=own.end_time,
            gain_low=np.minimum(own.gain_low, own.regressed_low),
            allowance=own.regression / own["items"],
        )
        found = pd.concat([found, alone[table.basis == TREND]]).reindex(table.index)
        table = table.join(found[[*amounts, "session", "allowance"]].astype(float))
        table["credited"] = found.credited.eq(True)
        table["note"] = _notes(table, found.regresses.eq(True))
        columns = ["credited", "basis", *INTERVAL, "items", "rise", "control_rise", "session"]
        return table[[*NAMES, *columns, "role", "compared_with", "note", "allowance"]]

    def estimate(self, outcomes: Sequence[Outcome]) -> pd.DataFrame:
        """The `Differences` of outcomes that have a comparison."""
        comparisons = [each.comparison for each in outcomes if each.comparison]
        regression, drift = (
            [getattr(o, name) for o in outcomes] for name in ("regression", "drift")
        )
        return self.differences.estimate(comparisons, np.array(regression), np.array(drift))

    def pool(self, outcomes: Sequence[Outcome], shares: Sequence[float] = ()) -> pd.Series:
        """The mean gain of patients, one outcome each, with equal or given shares.

        The interval is Student's over the patients, but no narrower than their probes allow.
        """
        weights = np.array(shares or [1 / len(outcomes)] * len(outcomes))
        mean = mean_of([each.comparison for each in outcomes if each.comparison], shares)
        regression, drift = weights @ [(each.regression, each.drift) for each in outcomes]
        pooled = self.differences.estimate([mean], regression, drift * (weights @ weights)).iloc[0]
        if len(outcomes) == 1:
            return pooled
        error = self.estimate(outcomes).gain.std() * np.linalg.norm(weights)
        return widened(pooled, float(critical_value(len(outcomes) - 1) * error))

    def controls_of(self, series: ProbeSeries) -> list[Control]:
        """The patient's other sets in this language, but never related words or translations."""
        others = self.of_patient[series.patient, series.language]
        return [
            as_control(other, series)
            for other in others
            if other is not series and other.role in ("trained", "control")
        ]

    def regression_of(self, series: ProbeSeries) -> float:
        """A series' `regression_share`. With no items to tell their spread, it is the largest."""
        spread = self._item_spreads[series.probes.rows[0]]
        return float(self.regression * regression_share(len(series.periods[0].rows), spread))

    @cached_property
    def _item_spreads(self) -> np.ndarray:
        return np.broadcast_to(self.probes.get("item_spread", 0), len(self.probes))

    def _fit_items(self, answers: pd.DataFrame) -> dict[str, ItemModel]:
        """Fit each patient, to learn the words' spread and to equate probes that lack some."""
        patients = model_rows(self.series, answers).groupby("patient", sort=False)
        models = {str(name): fit_items(rows) for name, rows in patients if fits_in_time(rows)}
        if models:
            spreads = {name: model.item_spread for name, model in models.items()}
            self.probes["item_spread"] = self.probes.patient.map(spreads).fillna(0)
            numbers = np.empty(len(self.probes), int)
            for number, each in enumerate(self.series):
                numbers[each.probes.rows] = number
            ease = pd.concat([model.word_effects() for model in models.values()])
            whole = whole_set_accuracy(answers.assign(series=numbers[answers.probe]), ease)
            self.probes["accuracy"] = whole.combine_first(self.probes.accuracy)
            self.probes["correct"] = (self.probes.accuracy * self.probes.trials).round(6)
        return models

    def _outcome(self, series: ProbeSeries) -> Outcome:
        if not series.measurable:
            lacking = "probe after the baseline" if 0 in series.periods else "baseline probe"
            return Outcome(series, NO_BASIS, note=f"no {lacking}")
        controls, regression = self.controls_of(series), self.regression_of(series)
        if found := compare(series, controls):
            return Outcome(series, basis_of(found[1]), *found, regression)
        note = "; ".join(_why_unused(each) for each in controls if each.series.role == "control")
        if found := compare(series, self._waiting_patients(series)):
            comparison, others = found
            after, before = (self.differences.sessions[rows] @ w for rows, w in comparison[:2])
            drift = self._trend_variance * (after - before) ** 2 * (1 + 1 / len(others))
            return Outcome(series, STAGGERED, comparison, others, regression, drift, note)
        return Outcome(series, TREND, note=note)

    @cached_property
    def _baselines(self) -> dict[str, tuple[list[ProbeSeries], np.ndarray]]:
        """For each language, the trained series and the last session of each one's baseline."""
        trained = defaultdict(list)
        for each in self.series:
            if each.role == "trained" and 0 in each.periods:
                trained[each.language].append(each)
        return {
            language: (own, np.array([each.periods[0].days[-1] for each in own]))
            for language, own in trained.items()
        }

    def _waiting_patients(self, series: ProbeSeries) -> list[Control]:
        """Other patients who were still at baseline some way into this one's treatment."""
        others, ends = self._baselines.get(series.language, ([], np.empty(0)))
        days = series.periods[1].days
        places = np.flatnonzero(ends >= days[:LAST_PROBES][-1])
        # Start from a different one for each series, so that a large cohort shares few controls.
        places = np.roll(places, -series.probes.rows[0])
        places = places[np.argsort(-np.minimum(ends[places], days[-1]), kind="stable")]
        chosen = [others[place] for place in places[:OTHER_PATIENTS]]
        return [as_control(other, series) for other in chosen if other.patient != series.patient]

    @cached_property
    def _trend_variance(self) -> float:
        """How patients' baseline trends vary, in shares a session (DerSimonian and Laird)."""
        models = self.models.dropna(subset="trend")
        scale = 1 / (2 + 2 * np.cosh(models.baseline_level))  # from log odds to shares
        error = models.trend_se / np.sqrt(models.dispersion.clip(upper=1))
        trends, weights = models.trend * scale, (error * scale) ** -2
        if len(models) < 2:
            return 0.0
        excess = weights @ (trends - np.average(trends, weights=weights)) ** 2 - (len(models) - 1)
        return max(excess / (weights.sum() - weights @ weights / weights.sum()), 0)


def verdicts(
    probes: pd.DataFrame, sets: Mapping[str, Sequence[str]] | None = None, regression: bool = True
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
    return CaseSeries(probes, sets, regression).verdicts.drop(columns="allowance")


def is_credited(estimate: Any, by_trend: Any) -> Any:
    """The rule for `Differences`, of a series or a cohort: the whole interval is above zero.

    Controls that stop short of the end of treatment can miss a slow gain. If they stayed where they
    were for as long as they were probed, the verdict `by_trend` then counts too.
    """
    return (estimate.gain_low > 0) | (by_trend & (estimate.control_rise < STILL))


def basis_of(controls: Sequence[ProbeSeries]) -> str:
    """How a comparison with some of a patient's own sets is named."""
    return CONTROL if any(each.role == "control" for each in controls) else WAITING


def widened(estimate: pd.Series, margin: float) -> pd.Series:
    """A row of `Differences`, with at least this margin under each of its assumptions."""
    row = estimate.copy()
    row["gain_low"] = max(min(row.gain_low, row.least - margin), -1)
    row["gain_high"] = min(max(row.gain_high, row.most + margin), 1)
    return row


def _notes(table: pd.DataFrame, regresses: pd.Series) -> list[str]:
    """Why a verdict is not what its interval suggests, before the note that it has."""
    lone, despite = table.basis == TREND, table.credited & (table.gain_low <= 0)
    reasons = {
        "regression to the mean could explain the gain": regresses,
        "one baseline probe shows no trend": lone & table.gain.isna(),
        "credited for its step when treatment began": despite & lone,
        "credited on its baseline trend, as the controls stayed level while probed": despite,
    }
    first = np.select(list(reasons.values()), list(reasons), "")
    return ["; ".join(filter(None, both)) for both in zip(first, table.note, strict=True)]


def _named(outcome: Outcome) -> str:
    """An outcome's controls: other patients by their ids, and its own sets by their names."""
    if outcome.basis == STAGGERED:
        return listing(dict.fromkeys(other.patient for other in outcome.controls))
    return listing(f"{other.condition} {other.set}".strip() for other in outcome.controls)


def _why_unused(control: Control) -> str:
    if not len(control.before.rows):
        cause = "was not probed before treatment"
    elif not len(control.after.rows):
        cause = "was probed only before treatment"
    else:
        cause = "was not probed over the same period"
    return f"the control set ({control.series.set}) {cause}"


def _with_borrowed_phases(probes: pd.DataFrame) -> pd.DataFrame:
    """Untrained outcomes that are labelled baseline throughout take their trained words' phases."""
    series = [probes[name] for name in series_columns(probes)]
    idle = probes.role.isin(["related", TRANSLATION]) & (
        periods_of(probes).groupby(series).transform("max") == 0
    )
    if not idle.any():
        return probes
    owner = probes.filter(["patient", "condition"]).columns.tolist()
    begun = probes[(probes.role == "trained") & (probes.phase != "baseline")]
    starts = begun.sort_values("session").drop_duplicates([*owner, "phase"])
    asked = probes.loc[idle, [*owner, "session"]].sort_values("session")
    found = pd.merge_asof(asked, starts[[*owner, "session", "phase"]], on="session", by=owner)
    return probes.assign(
        phase=found.phase.set_axis(asked.index).reindex(probes.index).fillna(probes.phase)
    )
