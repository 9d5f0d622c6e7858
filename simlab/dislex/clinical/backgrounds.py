"""What a patients table says of each language, and the languages and life that follow from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import isnan, nan

import pandas as pd

from simlab.dislex.network.histories import EXPOSURE, REGULAR_USE, History, Period
from simlab.dislex.network.model import Life
from simlab.dislex.network.scenarios import AOAS, exposures_for, scenario
from simlab.errors import UserError, listing
from simlab.questions import Option
from simlab.tables import Column, Sheet

EXPOSURE_LEVELS = {"low": 0.25, "mod": 0.5, "moderate": 0.5, "medium": 0.5, "high": 0.75}


@dataclass
class Cells:
    """One patient's cells for one language; NaN where a cell is empty."""

    aoa: float
    exposure: float
    baseline: float
    pre_score: float
    self_rating: float


class Incomplete(Exception):
    """Why one patient cannot be simulated. It does not stop the others."""

    def __init__(self, reason: str, lacking: Sequence[str] = ()) -> None:
        super().__init__(reason)
        self.lacking = lacking


def codes_of(sheet: Sheet, known: Sequence[str]) -> set[str]:
    """The languages of a patients table: those with an age of acquisition or a baseline."""
    stems = [name.removesuffix("_level").partition("_") for name in sheet.unused()]
    acquired = {code for measure, _, code in stems if measure == "aoa" and code}
    tested = {code for measure, _, code in stems if measure == "baseline" and code}
    if not acquired:
        return tested
    for code in sorted(code for code in tested - acquired - set(known) if len(code) <= 3):
        header = sheet.headers[name := f"baseline_{code}"]
        text = f"{header} could be a language's baseline. If it is, add the column aoa_{code}."
        sheet.ask(text, Option("ignore", "if it is not", header, many=True), name=name)
    return acquired | (tested & set(known))


def read_backgrounds(sheet: Sheet, code: str, only: bool) -> dict[object, Cells]:
    """One language's cells, by row. The headers of a table's `only` language need no code."""

    def column(measure: str) -> Column:
        bare = (measure,) if only else ()
        return Column(f"{measure}_{code}", "proportion", required=False, blank=True, aliases=bare)

    def values(declared: Column) -> pd.Series | float:
        return sheet.select([declared]).get(declared.name, nan)

    aoa = replace(column("aoa"), kind="number", minimum=0, maximum=120)
    table = {
        "aoa": _figure_or_level(sheet, aoa, AOAS),
        "exposure": _figure_or_level(sheet, column("post_exposure"), EXPOSURE_LEVELS),
        "baseline": values(column("baseline")),
        "pre_score": values(column("pre_score")),
        "self_rating": values(replace(column("self_rating"), kind="number", minimum=0)),
    }
    rows = pd.DataFrame(table).to_dict("index")
    return {row: Cells(*cells.values()) for row, cells in rows.items()}


def _figure_or_level(sheet: Sheet, column: Column, levels: Mapping[str, float]) -> pd.Series:
    """A column's figures, or else the level that is in their place or in `<column>_level`."""
    values = pd.Series(nan, index=sheet.cells.index)
    for name in filter(sheet.has, (column.name, f"{column.name}_level")):
        words = sheet.cells[name].str.match(r"[^\W\d]") & ~sheet.is_missing(name)
        figure, level = replace(column, name=name), Column(name, "label", choices=tuple(levels))
        figures = replace(sheet, cells=sheet.cells[~words]).select([figure])[name]
        named = replace(sheet, cells=sheet.cells[words]).select([level])[name]
        values = values.fillna(figures).fillna(named.map(levels).astype(float))
    return values


def spoken_languages(backgrounds: Mapping[str, Cells], history: History | None) -> list[str]:
    """The languages for which a patient's row has values, or which their history has."""
    used = history.languages if history else []
    # A zero under exposure or baseline often stands for "does not apply".
    spoken = [
        code
        for code, own in backgrounds.items()
        if own.aoa >= 0 or own.exposure > 0 or own.baseline > 0 or code in used
    ]
    tested = [code for code, own in backgrounds.items() if own.baseline >= 0]
    return spoken or tested or list(backgrounds)


def simulated_languages(
    backgrounds: Mapping[str, Cells],
    history: History | None,
    known: Sequence[str],
    order: Sequence[str],
) -> tuple[list[str], list[str]]:
    """A patient's one or two languages, of those `known` to the lexicon, and a flag on any others.

    If the run's `order` is a single language, every patient is simulated in that one alone.
    """
    chosen = spoken = spoken_languages(backgrounds, history)
    if len(order) == 1:
        chosen = [code for code in spoken if code in order]
        if not chosen:
            raise Incomplete(f"There are no values for {order[0]}, the only lexicon.languages.")
    elif len(spoken) > 2 or history:
        chosen = [code for code in spoken if backgrounds[code].baseline >= 0] or spoken
    if len(chosen) > 2:
        raise Incomplete(
            f"There are values for {listing(spoken)}, and the model has at most two languages. "
            "Give baselines for exactly two, or one."
        )
    if lacking := [code for code in chosen if code not in known]:
        raise Incomplete(
            f"The lexicon lacks {' and '.join(lacking)} (its codes are {listing(known)}), and no "
            "other language is put in its place.",
            lacking,
        )
    others = dict.fromkeys([*spoken, *(history.languages if history else ())])
    left_out = listing(code for code in others if code not in chosen)
    flag = f"The model speaks {' and '.join(chosen)}, and leaves out {left_out}."
    return chosen, [flag] if left_out else []


def life_of(
    age: float,
    languages: Sequence[str],
    backgrounds: Mapping[str, Cells],
    history: History | None,
    order: Sequence[str],
    rebuild: bool,
) -> tuple[tuple[str, ...], History | Life, list[str]]:
    """A patient's languages in the order of acquisition, their history or bin, and any flags.

    A bilingual with no history gets one of the paper's bins, unless one is to be rebuilt: they are
    then taken to have used their languages as they do now, ever since the second began.
    """
    if history is None and isnan(age):
        raise Incomplete("age has no value.")
    onsets = {code: _onset(code, age, backgrounds[code].aoa, history) for code in languages}
    ordered = tuple(sorted(onsets, key=onsets.__getitem__))
    if history is not None:
        history.life(ordered, None if isnan(age) else age)  # which checks it against the age
        return ordered, history.until(age), []
    if len(ordered) == 1:
        late = [f"{code} is not native, but the model learns it from birth." for code in onsets]
        return ordered, scenario(age, 0, (EXPOSURE, 0.0)), late if onsets[ordered[0]] > 0 else []
    for code in (code for code in onsets if isnan(onsets[code])):
        raise Incomplete(f"aoa_{code} has no value. Give 0 for a native language.")
    (l1, l2), flags, share = ordered, [], _share(backgrounds, ordered)
    if rebuild:
        share = min(max(share, REGULAR_USE), 1 - REGULAR_USE)  # it may have lapsed since the stroke
        start = onsets[l2] if onsets[l2] > onsets[l1] else 0
        periods = Period(0, start, {l1: 1, l2: 0}), Period(start, age, {l1: share, l2: 1 - share})
        return ordered, History(periods), []
    if onsets[l1] == onsets[l2] and set(ordered) != set(order):
        flags.append(
            f"{l1} and {l2} were acquired together, and {l1} is taken as L1. The paper's exposures "
            f"differ for L1 and L2, so try lexicon.languages=[{l2},{l1}] too."
        )
    if onsets[l1]:
        flags.append(
            f"Neither language is native. The model starts with {l1}, and adds {l2} after the "
            f"{onsets[l2] - onsets[l1]:g} years between them."
        )
    return ordered, scenario(age, onsets[l2] - onsets[l1], exposures_for(share)), flags


def _onset(code: str, age: float, aoa: float, history: History | None) -> float:
    """The age at which a language began. Anything under a year is from birth."""
    if aoa > age:
        raise UserError(f"aoa_{code} is {aoa:g}, above the age of {age:g}. Mend one.")
    if history is None:
        return 0 if aoa < 1 else aoa
    if code not in history.languages:
        raise Incomplete(f"Their history has no use of {code}. Add it there, or empty its cells.")
    return next(period.from_age for period in history.periods if period.use.get(code))


def _share(backgrounds: Mapping[str, Cells], pair: Sequence[str]) -> float:
    """L1's share of the exposure to the two. One that is missing is what all the others leave."""
    rest = max(0, 1 - sum(own.exposure for own in backgrounds.values() if not isnan(own.exposure)))
    l1, l2 = (backgrounds[code].exposure for code in pair)
    if isnan(l1) != isnan(l2):
        l1, l2 = (rest, l2) if isnan(l1) else (l1, rest)
    if not l1 + l2 > 0:
        columns = " and ".join(f"post_exposure_{code}" for code in pair)
        raise Incomplete(f"{columns} give no exposure. Give 0.4, 40%, or low, mod or high.")
    return l1 / (l1 + l2)
