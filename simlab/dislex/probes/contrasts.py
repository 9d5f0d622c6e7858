"""The further questions of a treatment paper: conditions, maintenance, and withdrawal."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd

from simlab.dislex.probes.design import (
    NAMES,
    Comparison,
    Control,
    ProbeSeries,
    compare,
    last_probes,
    level_of,
    mean_of,
)
from simlab.dislex.probes.pooling import unit_of
from simlab.dislex.probes.verdicts import INTERVAL, CaseSeries, Outcome, basis_of, widened
from simlab.stats.intervals import critical_value

AMOUNTS = ["estimate", "low", "high"]
COLUMNS = ["question", *NAMES, "patients", "basis", *AMOUNTS, "unit", "out_of", "clear", "note"]
CONDITIONS, KEPT, SINCE = "condition", "gain at follow-up", "change since treatment"
TOGETHER, IN_TURN, BETWEEN = "treated together", "treated in turn", "different patients"
OWN_SCORES = "own scores"
ONE_ORDER = "one condition always came first, so order could explain a difference"
Row = dict[str, Any]


def contrasts(cases: CaseSeries) -> pd.DataFrame:
    """A row for each question and patient, and one with no `patient` for a cohort's mean.

    `clear` says that the interval excludes zero, and that the design can answer the question.
    """
    asked: dict[tuple[str, ...], list[Outcome]] = defaultdict(list)
    measurable = [each.series for each in cases.outcomes if each.series.measurable]
    for series in measurable:
        for question, outcome in _later_phases(cases, series):
            asked[question, *series.names[1:], outcome.basis].append(outcome)
    rows = list(_conditions(cases, measurable))
    for (question, *_), outcomes in asked.items():
        rows += _own_rows(cases, question, outcomes)
        if len(outcomes) > 1:
            rows.append(_row(question, outcomes, cases.pool(outcomes)))
    table = pd.DataFrame(rows, columns=COLUMNS)
    table["clear"] = ((table.low > 0) | (table.high < 0)) & (table.note == "")
    return table.sort_values("patient", key=lambda ids: ids != "", kind="stable", ignore_index=True)


def _later_phases(cases: CaseSeries, series: ProbeSeries) -> Iterator[tuple[str, Outcome]]:
    """What a series kept at follow-up, and how it changed as treatment stopped and began again."""

    def change(period: int, earlier: int) -> Outcome:
        levels = (level_of(last_probes(series.periods[each])) for each in (period, earlier))
        return Outcome(series, OWN_SCORES, Comparison(*levels))

    courses = [period for period, phase in series.phases.items() if phase == "treatment"]
    for earlier, course in pairwise(courses):
        yield f"withdrawal {courses.index(course)}", change(course - 1, earlier)
        yield f"resumption {courses.index(course)}", change(course, course - 1)
    last = max(series.periods)
    if series.phases[last] != "follow_up":
        if courses and courses[-1] < last:
            yield f"withdrawal {len(courses)}", change(last, courses[-1])
        return
    regression = cases.regression_of(series)
    if found := compare(series, cases.controls_of(series), last):
        yield KEPT, Outcome(series, basis_of(found[1]), *found, regression)
    else:
        rise = Comparison(level_of(last_probes(series.periods[last])), level_of(series.periods[0]))
        yield KEPT, Outcome(series, OWN_SCORES, rise, regression=regression)
    if last > 1:
        yield SINCE, change(last, courses[-1] if courses else 1)


def _conditions(cases: CaseSeries, measurable: Sequence[ProbeSeries]) -> Iterator[Row]:
    """Every pair of conditions: within the patients who had both, or else between patients."""
    groups: dict[tuple[str, str], dict[str, dict[str, ProbeSeries]]] = defaultdict(dict)
    # Sets with names of their own are matched by role, unless a condition has several of them.
    alike = Counter((*each.names[:3], each.role) for each in measurable)
    by_role = max(alike.values(), default=1) == 1
    for each in measurable:
        if each.condition:
            words = each.role if by_role else each.set
            groups[each.language, words].setdefault(each.condition, {})[each.patient] = each
    for (_, words), group in groups.items():
        for (first, a), (second, b) in combinations(group.items(), 2):
            pairs = [(a[patient], b[patient]) for patient in a if patient in b]
            rows = (
                _within(cases, pairs) if pairs else [_between(cases, [*a.values()], [*b.values()])]
            )
            if len(pairs) == 1 and len(a) + len(b) > 2:
                lone = [name for name, own in ((first, a), (second, b)) if len(own) == 1]
                note = f"only one patient had {lone[0] if lone else 'both'}"
                rows.append(rows[0] | dict.fromkeys(AMOUNTS) | {"patient": "", "note": note})
            yield from (row | {"condition": f"{first} − {second}", "set": words} for row in rows)


def _within(cases: CaseSeries, pairs: Sequence[tuple[ProbeSeries, ProbeSeries]]) -> list[Row]:
    """The first condition's gain less the second's, in each patient and over them."""
    outcomes, orders = [], []
    for a, b in pairs:
        lag = a.periods[1].days[0] - b.periods[1].days[0]
        found = compare(a, [Control(b, b.periods[0], b.periods[1])], 1)
        if found and abs(lag) <= min(a.tolerance, b.tolerance):
            outcomes.append(Outcome(a, TOGETHER, *found, cases.regression_of(a)))
            orders.append(0)
        else:
            outcomes.append(
                Outcome(
                    a,
                    IN_TURN,
                    Comparison(*_rise(a)[:2], *_rise(b)[:2]),
                    (b,),
                    cases.regression_of(a),
                )
            )
            orders.append(np.sign(lag))
    rows = _own_rows(cases, CONDITIONS, outcomes)
    rows = [
        row | {"note": ONE_ORDER if order else ""} for row, order in zip(rows, orders, strict=True)
    ]
    if len(pairs) > 1:
        # The two orders count equally, so that an advantage of coming first cancels.
        counts = Counter(orders)
        balanced = {order: (counts[-1] + counts[1]) / 2 if order else counts[0] for order in counts}
        crossed = bool(counts[-1]) == bool(counts[1])
        shares = (
            [balanced[order] / counts[order] / len(orders) for order in orders] if crossed else []
        )
        row = _row(CONDITIONS, outcomes, cases.pool(outcomes, shares))
        rows.append(
            row
            | {"basis": IN_TURN if any(orders) else TOGETHER, "note": "" if crossed else ONE_ORDER}
        )
    return rows


def _between(cases: CaseSeries, first: Sequence[ProbeSeries], second: Sequence[ProbeSeries]) -> Row:
    """The difference of two groups' mean rises, with Welch's interval."""
    outcomes = [Outcome(each, BETWEEN, _rise(each)) for each in (*first, *second)]
    a, b = (mean_of([_rise(each) for each in group]) for group in (first, second))
    regression = float(np.mean([cases.regression_of(each) for each in first]))
    both = replace(outcomes[0], comparison=Comparison(*a[:2], *b[:2]), regression=regression)
    estimate = cases.estimate([both]).iloc[0]
    for group in (first, second):
        if len(group) == 1:
            note = f"only one patient had {group[0].condition}, who may differ anyway"
            return _row(CONDITIONS, outcomes, estimate) | {"low": None, "high": None, "note": note}
    rises, sizes = cases.estimate(outcomes).gain, np.array([len(first), len(second)])
    variances = np.array([rises[: len(first)].var(), rises[len(first) :].var()]) / sizes + 1e-12
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    margin = float(critical_value(freedom) * np.sqrt(variances.sum()))
    return _row(CONDITIONS, outcomes, widened(estimate, margin))


def _rise(series: ProbeSeries) -> Comparison:
    """From the end of a series' baseline to the end of its treatment."""
    return Comparison(*(level_of(last_probes(series.periods[period])) for period in (1, 0)))


def _own_rows(cases: CaseSeries, question: str, outcomes: Sequence[Outcome]) -> list[Row]:
    estimates = cases.estimate(outcomes).to_dict("records")
    return [_row(question, [o], found) for o, found in zip(outcomes, estimates, strict=True)]


def _row(question: str, outcomes: Sequence[Outcome], estimate: Any) -> Row:
    unit, out_of = unit_of([each.series.items for each in outcomes])
    row = dict(zip(NAMES, outcomes[0].series.names, strict=True))
    return row | {
        "question": question,
        "patient": row["patient"] if len(outcomes) == 1 else "",
        "patients": len(outcomes),
        "basis": outcomes[0].basis,
        **{name: out_of * estimate[source] for name, source in zip(AMOUNTS, INTERVAL, strict=True)},
        "unit": unit,
        "out_of": out_of,
        "note": "",
    }
