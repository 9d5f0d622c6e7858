"""A study's design: the role of each set, and which untreated probes go with which treated ones."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from simlab.dislex.probes.reading import TRAINED_SETS
from simlab.dislex.probes.timeline import periods_of, series_columns
from simlab.errors import UserError, listing, suggestion
from simlab.questions import Option, Question, ask
from simlab.tables import match_key
from simlab.tables.keys import alternatives

ROLES = {
    "trained": "for words that were practised",
    "control": "for unrelated words that were never practised",
    "related": "for unpractised words to which treatment may generalise",
}
NAMES = ["patient", "condition", "language", "set"]
TRANSLATION = "translation"  # the role of trained words in a language that was not treated
LAST_PROBES = 3  # a phase's final level rests on so many
_UNTREATED = re.compile(r"(?i)control|ctrl|un(treat|train)|\bno(ne|t)?\b")  # only to ask


class Probes(NamedTuple):
    """Some probes of one series, in order: their places in the table, and their sessions."""

    rows: np.ndarray
    days: np.ndarray

    def take(self, which: np.ndarray | slice) -> "Probes":
        return Probes(self.rows[which], self.days[which])


class Level(NamedTuple):
    """A share named, as a weighted mean of the probes at some places in the table."""

    rows: np.ndarray
    weights: np.ndarray


NO_LEVEL = Level(np.empty(0, int), np.empty(0))


class Comparison(NamedTuple):
    """The change in some words, and the change in others against which it is set, if any."""

    after: Level
    before: Level
    control_after: Level = NO_LEVEL
    control_before: Level = NO_LEVEL


class Control(NamedTuple):
    """A series' untreated probes, before and after the treatment of another began."""

    series: "ProbeSeries"
    before: Probes
    after: Probes


@dataclass(frozen=True, eq=False)
class ProbeSeries:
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

    @property
    def names(self) -> tuple[str, str, str, str]:
        return self.patient, self.condition, self.language, self.set

    @property
    def measurable(self) -> bool:
        return 0 in self.periods and 1 in self.periods

    @property
    def tolerance(self) -> float:
        """How far apart two probes may be, and still be of the same period of the study."""
        later = self.periods[1].days
        return (later[-1] - self.periods[0].days[-1]) / min(len(later) + 1, LAST_PROBES)


def roles_of(
    probes: pd.DataFrame, sets: Mapping[str, Sequence[str]] | None = None, source: str = ""
) -> pd.Series:
    """Each probe's role, by the documented name of its set or by `sets`. Otherwise, ask."""
    labels = probes.filter(["set", "condition"]).drop_duplicates()
    known = {match_key(label): label for label in labels.to_numpy().ravel() if label}
    roles = dict.fromkeys(TRAINED_SETS, "trained") | {role: role for role in ROLES}
    declared: dict[str, str] = {}
    for role, given in (sets or {}).items():
        if role not in ROLES:
            raise UserError(f"{role!r} is no role of a set. {suggestion(role, ROLES)}")
        for label in alternatives(given):
            if match_key(label) not in known:
                hint = suggestion(label, known.values())
                raise UserError(f"sets.{role}: no set or condition is called {label!r}. {hint}")
            if (other := declared.setdefault(match_key(label), role)) != role:
                raise UserError(
                    f"The set {label} is in both sets.{other} and sets.{role}. Give it one role. A "
                    "set that is treated later is trained, and is a control until then."
                )
    roles = {known[key]: role for key, role in (roles | declared).items() if key in known}
    found = probes["set"].map(roles).astype(object)
    conditions = probes.get("condition", pd.Series("", probes.index))
    # A condition's role, as `control`, holds for words that would otherwise count as trained.
    found = found.mask(
        conditions.isin(roles) & found.isin(["trained", np.nan]), conditions.map(roles)
    )
    unknown = list(probes["set"][found.isna()].unique()) if probes["set"].nunique() > 1 else []
    untreated = [name for name in conditions.unique() if _UNTREATED.search(name)]
    doubtful = (
        conditions.isin(untreated)
        & ~conditions.isin(roles)
        & (found.fillna("trained") == "trained")
    )
    if unknown := [*unknown, *conditions[doubtful].unique()]:
        options = [
            Option(f"sets.{role}", effect, choices=tuple(unknown), many=True)
            for role, effect in ROLES.items()
        ]
        text = (
            f"Were the words of {listing(unknown)} trained, related or controls? Give each a role."
        )
        ask(Question(source, text, tuple(options)))
    found = found.fillna("trained").astype(str)
    if "treated_language" not in probes:
        return found
    treated = probes.treated_language
    if len(strays := set(treated.dropna()) - set(probes.language)):
        hint = suggestion(min(strays), filter(None, probes.language.unique()))
        raise UserError(f"{source}: no probe is in the treated language, {listing(strays)}. {hint}")
    return found.mask(
        (found == "trained") & treated.notna() & (treated != probes.language), TRANSLATION
    )


def series_of(probes: pd.DataFrame) -> list[ProbeSeries]:
    """Every series of a table that has the column `role`, and its rows numbered from 0."""
    table = probes.assign(condition=probes.get("condition", ""))
    labels = table[[*NAMES, "role", "trials"]].to_numpy()
    days, phases = table.session.to_numpy(float), table.phase.to_numpy()
    periods, found = periods_of(table).to_numpy(), []
    groups = table.groupby(series_columns(table), sort=False).indices.values()
    for rows in sorted(groups, key=lambda rows: rows[0]):
        whole, own = Probes(rows, days[rows]), periods[rows]
        parts = {period: whole.take(own == period) for period in range(own[0], own[-1] + 1)}
        names = {period: phases[part.rows[0]] for period, part in parts.items()}
        patient, condition, language, words, role, items = labels[rows[-1]]
        found.append(
            ProbeSeries(patient, condition, language, words, role, items, whole, parts, names)
        )
    return found


def as_control(other: ProbeSeries, series: ProbeSeries) -> Control:
    """The untreated probes of `other`, parted at the start of the treatment of `series`."""
    last_baseline, start = series.periods[0].days[-1], series.periods[1].days[0]
    baseline = other.periods.get(0, other.probes.take(slice(0)))
    # A control set's phases are those of the study, unless it has a later treatment of its own.
    waits = (baseline.days >= start).any() and "treatment" in other.phases.values()
    untreated = other.probes if other.role == "control" and not waits else baseline
    before = untreated.take(untreated.days <= last_baseline)
    if not len(before.rows):
        before = baseline.take(baseline.days < start)
    begun = (untreated.days > last_baseline) & (
        np.arange(len(untreated.rows)) >= len(baseline.rows)
    )
    return Control(other, before, untreated.take(begun | (untreated.days >= start)))


def compare(
    series: ProbeSeries, controls: Sequence[Control], period: int | None = None
) -> tuple[Comparison, list[ProbeSeries]] | None:
    """Set a series against the controls that were probed nearest to the end of a period.

    With no `period`, that is the first after the baseline, or a later one if the controls were
    probed only then. It gives the comparison with the controls used, or None if none will do.
    """
    later = (
        series.periods[period]
        if period
        else series.probes.take(slice(len(series.periods[0].rows), None))
    )
    end, tolerance, anchors = series.periods[period or 1].days[-1], series.tolerance, {}
    for place, control in enumerate(controls):
        days = control.after.days
        days = days[np.abs(days[:, None] - later.days).min(axis=1) <= tolerance]
        if len(days) and len(control.before.rows):
            anchors[place] = days[np.abs(days - end - 1e-6).argmin()]  # of two as near, the later
    if not anchors:
        return None
    anchor = min(anchors.values(), key=lambda day: abs(day - end))
    if period and series.phases[period] == "follow_up" and anchor < end - tolerance:
        return None
    if period is None and anchor > end:
        nearest = later.rows[np.abs(later.days - anchor).argmin()]
        period = next(number for number, own in series.periods.items() if nearest in own.rows)
        if period > 1:
            return compare(series, controls, period)
    own = series.periods[period or 1]
    window = last_probes(own.take(slice(np.searchsorted(own.days, anchor) + 1)))
    used = [
        controls[place] for place, day in anchors.items() if day == anchor or day >= window.days[0]
    ]
    pairs = []
    for control in used:
        after, control_after = _at_one_time(window, _beside(control.after, window))
        before, control_before = _at_one_time(series.periods[0], control.before)
        pairs.append(Comparison(after, before, control_after, control_before))
    return mean_of(pairs), [control.series for control in used]


def last_probes(probes: Probes) -> Probes:
    """The probes that give a phase's final level."""
    return probes.take(slice(-LAST_PROBES, None))


def level_of(probes: Probes, time: float | None = None) -> Level:
    """The probes' mean; or at a `time`, their straight line, which is never carried past them."""
    weights = np.full(len(probes.days), 1 / len(probes.days))
    if time is not None and len(weights) > 1:
        mean = probes.days @ weights
        centred, time = probes.days - mean, min(max(time, probes.days[0]), probes.days[-1])
        weights = weights + (time - mean) * centred / (centred @ centred)
    return Level(probes.rows, weights)


def mean_of(comparisons: Sequence[Comparison], shares: Sequence[float] = ()) -> Comparison:
    """The mean of several comparisons, in equal or in the given shares."""
    if len(comparisons) == 1:
        return comparisons[0]
    shares = shares or [1 / len(comparisons)] * len(comparisons)
    return Comparison(
        *(
            Level(
                np.concatenate([level.rows for level in levels]),
                np.concatenate(
                    [s * level.weights for s, level in zip(shares, levels, strict=True)]
                ),
            )
            for levels in zip(*comparisons, strict=True)
        )
    )


def _beside(control: Probes, window: Probes) -> Probes:
    """A control's probes on the same days as the `window`, or else those around it."""
    distance = np.abs(control.days[:, None] - window.days).min(axis=1)
    if (distance == 0).sum() == len(window.days):
        return control.take(distance == 0)
    return control.take(distance <= max(window.days[-1] - window.days[0], distance.min()))


def _at_one_time(first: Probes, second: Probes) -> tuple[Level, Level]:
    """Two series' levels at one time, so that a trend in both cancels if their days differ.

    The time is the one at which the two straight lines are together most precise.
    """
    if np.array_equal(first.days, second.days):
        return level_of(first), level_of(second)
    spreads = np.array([len(each.days) * each.days.var() for each in (second, first)]) + 1e-9
    time = np.average([first.days.mean(), second.days.mean()], weights=spreads)
    return level_of(first, time), level_of(second, time)
