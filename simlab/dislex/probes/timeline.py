"""When each probe was given: its session or date, its phase, and the therapy before it."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from simlab.errors import suggestion
from simlab.tables import Sheet, match_key
from simlab.tables.keys import alternatives, setting

SERIES = ["patient", "language", "set"]  # the columns that name one series of probes
PHASES = ("baseline", "treatment", "post", "follow_up")

# Each phase's usual names, by their letters alone: "Follow-up 2" is "followup".
_THERAPY = "(treatment|tx|therapy|intervention|training)"
_NAMES = {
    "baseline": f"a|bl|base(line)?|pre({_THERAPY}|test)?",
    "treatment": f"b|{_THERAPY}",
    "post": f"post({_THERAPY}|test)?|withdrawal",
    "follow_up": "followup|fu|maint(enance)?",
}
_NO_PART_OF_A_NAME = re.compile(r"[\W\d_]|phase|probes?|(day|week|wk|month|year)s?")
_DATE = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}"
    r"|(\d{1,2}[- ][A-Za-z]{3,9}|[A-Za-z]{3,9}\.? \d{1,2},?)[- ]\d{2,4}"
    r"|(19|20)\d{6}$|[345]\d{4}(?=\.\d+$|$)"  # 20240131, and a spreadsheet's count of days
)
# A date's possible forms once its parts are joined by hyphens: year, day or month first.
_DATE_FORMATS = ["%Y-%m-%d", "%Y%m%d"] + [
    f"{start}-{year}"
    for start in ("%d-%m", "%m-%d", "%d-%b", "%d-%B", "%b-%d", "%B-%d")
    for year in ("%Y", "%y")
]
_DAY_ZERO = pd.Timestamp("1899-12-30")  # of a spreadsheet


def refuse(sheet: Sheet, faulty: pd.Series, message: str) -> None:
    """Stop with `message`, naming the rows of `sheet` for which `faulty` is true, if any."""
    if faulty.any():
        raise sheet.error(sorted(faulty.index[faulty]), message)


def are_dates(cells: pd.Series) -> bool:
    """Whether any of a column's `cells` looks like a date."""
    return any(_DATE.match(cell) for cell in cells.unique())


def without_prefix(cells: pd.Series) -> pd.Series:
    """The numbers of sessions that all start with one word, as `S1` or `Week 1`; else `cells`."""
    prefixes = {re.sub(r"\d+$", "", cell) for cell in cells.unique()}
    if len({match_key(prefix) for prefix in prefixes}) > 1 or not min(prefixes)[:1].isalpha():
        return cells
    return cells.str.replace(r"^\D+(?=\d+$)", "", regex=True)


def dates_of(sheet: Sheet, cells: pd.Series) -> pd.Series:
    """Read a column of dates, all in one form.

    Args:
        sheet: The table, for messages.
        cells: The dates as typed. A time of day after one is left out.

    Returns:
        The dates. It stops if day and month could stand either way round.
    """
    found = {cell: _DATE.match(cell) for cell in cells.unique()}
    plain = cells.map(
        {c: re.sub("[/., ]+", "-", date[0]) if date else "" for c, date in found.items()}
    )
    if plain.str.fullmatch(r"\d{5}").all():
        return _DAY_ZERO + pd.to_timedelta(plain.astype(int), "D")
    readings = [pd.to_datetime(plain, format=form, errors="coerce") for form in _DATE_FORMATS]
    best = max(readings, key=pd.Series.count)
    refuse(sheet, best.isna(), "the session is not a date like the others. Write it as 2024-01-31.")
    for other in readings:
        refuse(
            sheet,
            (other != best) & other.notna().all(),
            "the date could have the day or the month first. Write the dates as 2024-01-31, or "
            "give the workbook itself.",
        )
    return best


def phases_of(
    sheet: Sheet, probes: pd.DataFrame, declared: Mapping[str, Sequence[str]]
) -> pd.Series:
    """Each probe's phase as one of `PHASES`. In an A-B-A design the second A is post.

    Args:
        sheet: The table, for messages.
        probes: Its probes, with each series in order.
        declared: The user's own labels for any of the phases.

    Returns:
        The phases, which never go backwards within a series.
    """
    own = {match_key(label): name for name in declared for label in alternatives(declared[name])}
    letters = {label: _NO_PART_OF_A_NAME.sub("", label.lower()) for label in probes.phase.unique()}
    names = {}
    for label, word in letters.items():
        usual = (name for name, pattern in _NAMES.items() if re.fullmatch(pattern, word))
        names[label] = own.get(match_key(label)) or next(usual, None)
        refuse(
            sheet,
            (probes.phase == label) & (names[label] is None),
            f"the phase {label[:60]!r} is not known. {suggestion(label.lower(), PHASES)} Say which "
            f"it is, as in {setting('phases.treatment', label[:60])}, or leave it out with where.",
        )
    series = [probes[name] for name in SERIES]
    stages = probes.phase.map(names).map(PHASES.index)
    again = (probes.phase.map(letters) == "a") & (stages.groupby(series).cummax() > 0)
    stages = stages.mask(again, PHASES.index("post"))
    refuse(
        sheet,
        stages.groupby(series).diff() < 0,
        "the phase goes backwards. Number the sessions in the order baseline, treatment, post, "
        "follow-up, and give a second course of treatment a patient id of its own.",
    )
    return stages.map(dict(enumerate(PHASES)))


def treatments_of(sheet: Sheet, probes: pd.DataFrame, sessions_per_probe: int) -> pd.Series:
    """The therapy sessions completed by each probe.

    Args:
        sheet: The table, for messages.
        probes: Its probes, with each series in order.
        sessions_per_probe: Used unless the column treatments has values.

    Returns:
        0 at baseline, and NaN after a treatment whose length the table does not tell.
    """
    during = probes.phase == "treatment"
    if "treatments" in probes and probes.treatments.notna().any():
        done = probes.treatments.where(probes.phase != "baseline", 0)
        refuse(
            sheet,
            during & done.isna() & probes.correct.notna(),
            "treatments has no value. Give the therapy sessions completed by then.",
        )
        refuse(
            sheet,
            done < done.groupby([probes[name] for name in SERIES]).cummax(),
            "treatments goes down. Give the total of therapy sessions completed by then.",
        )
    else:
        done = sessions_per_probe * _occasions(probes[during]).reindex(probes.index)
    last = done.where(probes.phase != "baseline").groupby(probes.patient).transform("max")
    return done.fillna(last).where(probes.phase != "baseline", 0)


def _occasions(probes: pd.DataFrame) -> pd.Series:
    """Count each patient's occasions of probing from 1."""
    counts = probes.groupby("patient").session.rank(method="dense")
    bilingual = probes.groupby("patient").language.transform("nunique") > 1
    shared = probes.groupby(["patient", "session"]).language.transform("nunique") > 1
    apart = bilingual & ~shared.groupby(probes.patient).transform("any")
    # Where the languages are probed on different days, the most probed one keeps the count.
    for _, own in probes[apart].groupby("patient"):
        sessions = own.groupby("language").session.unique()
        clock = np.sort(max(sessions, key=len))
        for language, rows in own.groupby("language").session:
            if len(sessions[language]) == len(clock):
                counts[rows.index] = rows.rank(method="dense")
            else:
                counts[rows.index] = 1 + np.abs(rows.to_numpy()[:, None] - clock).argmin(1)
    return counts
