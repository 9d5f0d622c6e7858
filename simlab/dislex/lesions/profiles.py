"""Reads patients' naming profiles: how many responses of each kind they gave."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from simlab.dislex.lesions.coding import FAILURES, KINDS, OTHER, TESTS
from simlab.errors import UserError, listing, suggestion
from simlab.questions import Option, stopping_once
from simlab.style import language_name
from simlab.tables import (
    Account,
    Column,
    Keys,
    Sheet,
    Source,
    ask_about_columns,
    fold,
    match_key,
    read_sheet,
)
from simlab.tables.keys import alternatives
from simlab.tables.participants import DESCRIPTIONS, PERSON_HEADERS

PROFILE = ["patient", "visit", "language"]
TRIALS = 175  # the Philadelphia Naming Test's
ROUNDING = 0.031  # how far proportions may miss 1, as six with two decimals can
MOST_DECIMALS = 6

ALIASES = {
    "visit": ("session", "time", "timepoint", "time_point", "date", "test_date"),
    "formal": ("phonological",),
    "nonword": ("nonwords", "non-word", "non_word", "neologism"),
    "no_response": ("omission", "omissions", "nr"),
}
LABELS = [
    Column("patient", "label", aliases=PERSON_HEADERS),
    Column("visit", "label", required=False, aliases=ALIASES["visit"]),
    Column("language", "label", required=False),
]
_NUMBERS = [
    Column(kind, "number", kind == "correct", blank=True, minimum=0, aliases=ALIASES.get(kind, ()))
    for kind in (*KINDS, *FAILURES)
] + [Column("trials", "count", required=False, minimum=1, aliases=("total", "n"))]
_TESTS = [Column(test, "proportion", required=False, blank=True) for test in TESTS]


@stopping_once()
def read_profiles(
    source: Source,
    languages: Sequence[str],
    trials: int = TRIALS,
    keys: Keys | None = None,
    omissions: Sequence[str] = (),
) -> tuple[pd.DataFrame, Account]:
    """Read a table with a row for each patient, and optionally each visit and language.

    Proportions are out of `trials` unless a column says otherwise, and the columns that `omissions`
    names are added to no_response. The profiles come as counts, in the order of each patient's
    visits, with '' for a visit or a language that the table does not give.
    """
    sheet = read_sheet(source, [*LABELS, *_NUMBERS, *_TESTS], keys or Keys()).where()
    labels, numbers = read_labels(sheet, languages), sheet.select(_NUMBERS)
    tests = sheet.select(_TESTS)
    for header in alternatives(omissions):
        sheet.require(header, "omissions")
        if fold(header) in sheet.unused():
            more = sheet.select([Column(header, "number", blank=True, minimum=0)])[header]
            numbers["no_response"] = more.add(numbers.get("no_response", 0), fill_value=0)
    counts = _counts(sheet, numbers, trials)
    _refuse_repeats(sheet, labels)
    return in_order(sheet, labels.join([counts, tests])), sheet.account


def read_tests(source: Source, languages: Sequence[str], profiles: pd.DataFrame) -> Account:
    """Add to the `profiles` of a table of trials the shares of `TESTS` that another table gives."""
    sheet = read_sheet(source, [*LABELS, *_TESTS])
    labels, tests = read_labels(sheet, languages), sheet.select(_TESTS)
    if tests.columns.empty:
        raise UserError(
            f"{sheet.source} has no column {' or '.join(TESTS)}. Beside responses, which give the "
            "naming, profiles can add only those. Remove one of the two keys."
        )
    _refuse_repeats(sheet, labels)
    ours, theirs = (pd.MultiIndex.from_frame(t[PROFILE].map(match_key)) for t in (profiles, labels))
    if (unknown := ~theirs.isin(ours)).any():
        message = "the responses have no such sitting. Write the patient, visit and language alike."
        raise sheet.error(labels.index[unknown], message)
    profiles[tests.columns] = tests.set_axis(theirs).reindex(ours).to_numpy()
    return sheet.account


def read_labels(sheet: Sheet, languages: Sequence[str]) -> pd.DataFrame:
    """Each row's `PROFILE`, with '' for a visit or a language that the table does not give."""
    labels = sheet.select(LABELS).reindex(columns=PROFILE, fill_value="")
    return labels.assign(language=_codes(sheet, labels.language, languages))


def in_order(sheet: Sheet, profiles: pd.DataFrame) -> pd.DataFrame:
    """The profiles by patient, and in the order of their visits wherever a patient has several."""
    repeated = profiles.groupby("patient").visit.transform("nunique") > 1
    visits = sheet.in_time_order(profiles.visit[repeated].unique()) if repeated.any() else []
    times = pd.Index(visits).get_indexer(profiles.visit)
    return profiles.iloc[np.lexsort((times, pd.factorize(profiles.patient)[0]))]


def _refuse_repeats(sheet: Sheet, labels: pd.DataFrame) -> None:
    twice = labels.duplicated(keep=False)
    if twice.any() and not ask_about_columns(sheet, labels, one_row_each=True):
        raise sheet.error(
            labels.index[twice],
            f"{labels.patient[twice].iloc[0]} has more than one profile. Tell them apart with a "
            "column visit or language, or choose one with where.",
        )


def _counts(sheet: Sheet, numbers: pd.DataFrame, trials: int) -> pd.DataFrame:
    given = numbers[[kind for kind in (*KINDS, *FAILURES) if kind in numbers]].fillna(0)
    totals, whole = given.sum(axis=1), (given % 1 == 0).all(axis=1)
    # A row of 1 and zeros is a perfect score, unless the table is one of counts.
    counted = whole & ((totals > 1) | (whole.all() and (totals > 1).any()))
    stated = numbers.get("trials", pd.Series(np.inf, given.index))
    spare = (stated - totals).where(counted, 1)
    if (over := spare < 0).any():
        message = "there are more responses than trials. Check the counts."
        raise sheet.error(given.index[over], message)
    _ask_about_unknown_kinds(sheet, spare, counted.any(), [k for k in KINDS if k not in given])
    for kind in given.columns.intersection(KINDS):
        # An empty cell is 0 only where the other counts use up the trials.
        if (unknown := numbers[kind].isna() & (spare > 0)).any():
            raise sheet.error(given.index[unknown], f"{kind} has no value. Write 0 for none.")
    given = _with_uncoded(sheet, given, spare.where(counted, 1 - totals))
    totals = given.sum(axis=1)
    if (empty := totals == 0).any():
        raise sheet.error(given.index[empty], "there are no responses. Remove the row.")
    if (wrong := ~counted & ((totals - 1).abs() > ROUNDING)).any():
        raise sheet.error(
            given.index[wrong],
            f"the proportions sum to {listing(f'{total:.3g}' for total in totals[wrong])}, not 1. "
            "Give whole counts, proportions that sum to 1, or percentages with their % sign. Any "
            "omissions belong under no_response.",
        )
    if "trials" in numbers and (short := counted & (totals < stated)).any():
        sheet.account.remark(
            f"the responses are fewer than the trials (rows {listing(given.index[short])}), and "
            "the rest were left out. Any omissions belong under no_response."
        )
    elif counted.all() and ((totals / 100 - 1).abs() <= ROUNDING).all():
        sheet.account.remark("the numbers were read as counts. Percentages need their % sign.")
    if counted.all():
        return given
    # A total of 1 is the sum of the proportions, and no number of trials.
    sizes = stated.where(stated.between(2, np.inf, "left"), trials).astype(int)
    behind = _trials_behind(sheet, given[~counted], sizes[~counted])
    return given.mul((behind / totals).where(~counted, 1), axis=0)


def _with_uncoded(sheet: Sheet, given: pd.DataFrame, rest: pd.Series) -> pd.DataFrame:
    """Where some kinds have no column, the trials that are left over are errors of those kinds."""
    coded, known = len(given.columns.intersection(KINDS)), np.isfinite(rest).all()
    if coded == 1 and not known:
        raise UserError(
            f"{sheet.source} counts no kind of error. Add columns for {listing(KINDS[1:])}, or a "
            "column trials, of which the correct responses are a part."
        )
    if coded == 1 or (coded < len(KINDS) and known and (rest > ROUNDING).any()):
        given.insert(coded, OTHER, rest.clip(lower=0).round(12))
    return given


def _trials_behind(sheet: Sheet, shares: pd.DataFrame, sizes: pd.Series) -> pd.Series:
    """The most trials, up to `sizes`, of which each row's proportions are whole counts.

    Published proportions are often of the attempts alone. To count them as the whole test would
    narrow the intervals, and find misfits and changes where there are none.
    """
    values = shares.to_numpy()
    exact = (n for n in range(2, MOST_DECIMALS) if np.abs(values - values.round(n)).max() < 1e-12)
    slack = 0.51 * 10.0 ** -next(exact, MOST_DECIMALS)
    found = sizes.copy()
    for row, own, size in zip(shares.index, values, sizes, strict=True):
        tried = np.arange(size, max(0, size - 1000), -1)[:, None]
        possible = (np.abs((own * tried).round() / tried - own) <= slack).all(1)
        found[row] = tried[possible.argmax(), 0]  # with none possible, the size itself
    if (fewer := found < sizes).any():
        sheet.account.remark(
            f"{fewer.sum():,} of {len(fewer):,} rows of proportions cannot be out of all the "
            "trials, as happens when omissions are left out. Each was taken to be out of the most "
            "that give whole counts; see trials in fits.csv. Give counts if you have them."
        )
    elif sizes.nunique() == 1:
        sheet.account.remark(
            f"the proportions were taken to be out of {sizes.iloc[0]:,} trials. If there were "
            "fewer, set trials, or intervals will be too narrow and misfits too many."
        )
    return found


def _ask_about_unknown_kinds(
    sheet: Sheet, spare: pd.Series, counted: bool, lacking: Sequence[str]
) -> None:
    """A further column that could hold responses would change every share if it did.

    It could if its numbers are of the same sort, and fit in each row's `spare` trials.
    """
    for name in sheet.unused():
        settled = name in sheet.keys.mentioned or DESCRIPTIONS.fullmatch(name)
        if settled or not sheet.is_numeric(name):
            continue
        cells = sheet.cells[name].str.replace(",", ".")
        values = pd.to_numeric(cells.str.rstrip("% "), errors="coerce").fillna(0)
        values = values.where(~cells.str.endswith("%"), values / 100)
        possible = values.between(0, spare) & (values % 1 == 0 if counted else True)
        if possible.all() and values.any():
            header = sheet.headers[name]
            sheet.ask(
                f"{header} is not a known kind of response, but could count some (rows "
                f"{listing(sheet.cells.index[values > 0])}).",
                Option("omissions", "to count them as no_response", choices=(header,), many=True),
                *(Option(f"columns.{kind}", "if they are that kind", header) for kind in lacking),
                sheet.keys.ignoring(header, effect="if it holds no responses"),
                name=name,
            )


def _codes(sheet: Sheet, cells: pd.Series, languages: Sequence[str]) -> pd.Series:
    codes = {"": ""} | {match_key(n): c for c in languages for n in (language_name(c), c)}
    found = cells.map({cell: codes.get(match_key(cell)) for cell in cells.unique()})
    if found.isna().any():
        name = cells[found.isna()].iloc[0]
        raise sheet.error(
            cells.index[cells == name],
            f"the lexicon has no language {name}. {suggestion(name, languages)} For another "
            "language, give lexicon.words and lexicon.features, which lexicon_build makes.",
        )
    return found
