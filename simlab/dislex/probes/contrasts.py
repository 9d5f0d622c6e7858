"""The further questions of a treatment paper: conditions, maintenance, and withdrawal."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from simlab.dislex.probes.design import (
    NAMES,
    Comparison,
    Level,
    ProbeSeries,
    compare,
    mean_of,
    rise_of,
)
from simlab.dislex.probes.differences import Differences
from simlab.dislex.probes.pooling import unit_of
from simlab.dislex.probes.verdicts import CaseSeries, basis_of
from simlab.stats.intervals import critical_value

AMOUNTS = {"estimate": "gain", "low": "gain_low", "high": "gain_high"}
COLUMNS = ["question", *NAMES, "patients", "basis", *AMOUNTS, "unit", "out_of", "clear", "note"]
CONDITIONS, KEPT, SINCE = "condition", "gain at follow-up", "change since treatment"
TOGETHER, IN_TURN, OWN_SCORES = "treated together", "treated in turn", "own scores"
ONE_ORDER = "one condition always came first, so order could explain a difference"
Row = dict[str, Any]


def contrasts(cases: CaseSeries) -> pd.DataFrame:
    """A row for each question and patient, and one with no `patient` for a cohort's mean.

    `clear` says that the interval excludes zero, and that the design can answer the question.
    """
    measurable = [each for each in cases.outcomes if each.measurable]
    asked: dict[tuple[str, ...], list[Comparison]] = defaultdict(list)
    for series in measurable:
        for question, comparison in _later_phases(series, cases.controls_of(series)):
            basis = basis_of(comparison) if comparison.controls else OWN_SCORES
            asked[question, basis, series.condition, series.language, series.set].append(comparison)
    rows = [row | {"question": CONDITIONS} for row in _conditions(cases.differences, measurable)]
    for (question, basis, *_), comparisons in asked.items():
        found = _rows(cases.differences, comparisons)
        rows += [row | {"question": question, "basis": basis} for row in found]
    table = pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(AMOUNTS, float))
    table["clear"] = ((table.low > 0) | (table.high < 0)) & (table.note == "")
    return table.sort_values("patient", key=lambda ids: ids != "", kind="stable", ignore_index=True)


def _later_phases(
    series: ProbeSeries, controls: Sequence[ProbeSeries]
) -> Iterator[tuple[str, Comparison]]:
    """How a series changed as treatment stopped and began again, and what it kept at follow-up."""
    unchosen = series._replace(regression=0)  # only the baseline can have chosen the words
    courses = [period for period, phase in series.phases.items() if phase == "treatment"]
    last = max(series.periods)
    for number, end in enumerate(courses, 1):
        if number > 1:
            yield f"resumption {number - 1}", Comparison(unchosen, _ends(series, end, end - 1))
        if series.phases.get(end + 1) == "post" and (end + 1 == last or end < courses[-1]):
            yield f"withdrawal {number}", Comparison(unchosen, _ends(series, end + 1, end))
    if series.phases[last] == "follow_up":
        found = compare(series, controls, last)
        yield KEPT, found if found and not found.early else rise_of(series, last)
        if last > 1:
            yield SINCE, Comparison(unchosen, _ends(series, last, max(courses, default=1)))


def _conditions(differences: Differences, measurable: Sequence[ProbeSeries]) -> Iterator[Row]:
    """Every pair of conditions: within the patients who had both, or else between patients."""
    groups: dict[tuple[str, str], dict[str, dict[str, ProbeSeries]]] = defaultdict(dict)
    # Sets with names of their own are matched by role, unless a condition has several of them.
    by_role = len({(*each[:3], each.role) for each in measurable}) == len(measurable)
    for each in measurable:
        if each.condition:
            words = each.role if by_role else each.set
            groups[each.language, words].setdefault(each.condition, {})[each.patient] = each
    for (_, words), group in groups.items():
        for (first, a), (second, b) in combinations(group.items(), 2):
            if pairs := [(a[patient], b[patient]) for patient in a if patient in b]:
                rows = _within(differences, pairs)
            else:
                rows = [_between(differences, [*a.values()], [*b.values()])]
            if len(pairs) < 2 < len(a) + len(b) and (pairs or min(len(a), len(b)) == 1):
                lone = first if len(a) == 1 else second if len(b) == 1 else "both"
                blank = dict.fromkeys(AMOUNTS) | {"note": f"only one patient had {lone}"}
                rows = [*rows[: len(pairs)], rows[0] | blank | {"patient": ""}]
            yield from (row | {"condition": f"{first} − {second}", "set": words} for row in rows)


def _within(differences: Differences, pairs: Sequence[Sequence[ProbeSeries]]) -> list[Row]:
    """The first condition's rise less the second's, in each patient and over them."""
    comparisons = [Comparison(a, _ends(a, 1, 0) + _ends(b, 1, 0)) for a, b in pairs]
    orders = [_order(a.periods[1].days, b.periods[1].days) for a, b in pairs]
    counts = Counter(orders)
    crossed = bool(counts[-1]) == bool(counts[1])
    # The two orders count equally, so that an advantage of coming first cancels.
    shares = [(counts[-1] + counts[1]) / 2 / counts[n] if n and crossed else 1 for n in orders]
    rows = _rows(differences, comparisons, [share / len(pairs) for share in shares])
    for row, order in zip(rows, [*orders, any(orders)], strict=False):
        row["basis"] = IN_TURN if order else TOGETHER
        row["note"] = ONE_ORDER if order and (row["patient"] or not crossed) else ""
    return rows


def _order(first: np.ndarray, second: np.ndarray) -> int:
    """0 if two treatments' probes start and end within a probe of each other, and else −1 or 1."""
    lags = first[[0, -1]] - second[[0, -1]]
    spacing = np.ptp(first) / max(len(first) - 1, 1)
    return 0 if np.abs(lags).max() <= spacing else 1 if lags.sum() > 0 else -1


def _between(differences: Differences, *groups: Sequence[ProbeSeries]) -> Row:
    """The difference of two groups' mean rises, with Welch's interval."""
    rises = [[Comparison(each, _ends(each, 1, 0)) for each in group] for group in groups]
    levels = [level for own in rises for level in mean_of([each.levels for each in own])]
    sizes = np.array([len(group) for group in groups])
    variances = np.array([differences.estimate(own).gain.var() for own in rises]) / sizes + 1e-12
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    margin = critical_value(freedom) * np.sqrt(variances.sum())
    estimate = differences.estimate([Comparison(groups[0][0], levels)], margin).iloc[0]
    note = "only one patient had each" if sizes.max() == 1 else ""
    return _row([*groups[0], *groups[1]], estimate) | {"basis": "different patients", "note": note}


def _ends(series: ProbeSeries, *periods: int) -> list[Level]:
    """The final levels of some periods."""
    return [series.periods[period].last().level() for period in periods]


def _rows(
    differences: Differences, comparisons: Sequence[Comparison], shares: Sequence[float] = ()
) -> list[Row]:
    """Each patient's row, and then the cohort's if they are several."""
    series = [each.series for each in comparisons]
    estimates = differences.estimate(comparisons).to_dict("records")
    rows = [_row([each], estimate) for each, estimate in zip(series, estimates, strict=True)]
    return [*rows, _row(series, differences.pool(comparisons, shares))] if len(rows) > 1 else rows


def _row(series: Sequence[ProbeSeries], estimate: Any) -> Row:
    unit, out_of = unit_of(each.items for each in series)
    row = dict(zip(NAMES, series[0], strict=False)) | ({"patient": ""} if series[1:] else {})
    amounts = {name: out_of * estimate[source] for name, source in AMOUNTS.items()}
    return row | amounts | {"patients": len(series), "unit": unit, "out_of": out_of, "note": ""}
