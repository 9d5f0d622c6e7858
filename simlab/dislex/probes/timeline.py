"""When each probe was given: its session or date, its phase, and the therapy before it."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from simlab.questions import Option
from simlab.tables import Sheet, match_key, read_dates
from simlab.tables.keys import alternatives

SERIES = ["patient", "language", "set"]  # with any condition, these name one series of probes
PHASES = ("baseline", "treatment", "post", "follow_up")

# Each phase's usual names, by their letters alone: "Follow-up 2" is "followup".
_THERAPY = "(treatment|tx|therapy|intervention|training)"
_NAMES = {
    "baseline": f"a|bl|base(line)?|pre({_THERAPY}|test)?",
    "treatment": f"b|{_THERAPY}",
    "post": f"post({_THERAPY}|test)?|withdrawal|washout",
    "follow_up": "followup|fu|maint(enance)?",
}
_NO_PART_OF_A_NAME = re.compile(r"[\W\d_]|phase|probes?|(day|week|wk|month|year)s?")


def series_columns(table: pd.DataFrame) -> list[str]:
    """The columns that name a series. A table has `condition` only if the user's does."""
    return ["patient", "condition", *SERIES[1:]] if "condition" in table else SERIES


def periods_of(probes: pd.DataFrame) -> pd.Series:
    """Number the runs of one phase in each series: 0 for the baseline, and then from 1."""
    series = probes.groupby(series_columns(probes), sort=False).ngroup()
    changes = probes.phase != probes.phase.groupby(series).shift(fill_value="baseline")
    return changes.groupby(series).cumsum()


def refuse(sheet: Sheet, faulty: pd.Series, message: str) -> None:
    """Stop with `message`, naming the rows of `sheet` for which `faulty` is true, if any."""
    if faulty.any():
        raise sheet.error(sorted(faulty.index[faulty]), message)


def without_prefix(cells: pd.Series) -> pd.Series:
    """The numbers of sessions that all start with one word, as `S1` or `Week 1`; else `cells`."""
    prefixes = {re.sub(r"\d+$", "", cell) for cell in cells.unique()}
    if len({match_key(prefix) for prefix in prefixes}) > 1 or not min(prefixes)[:1].isalpha():
        return cells
    return cells.str.replace(r"^\D+(?=\d+$)", "", regex=True)


def dates_of(sheet: Sheet, cells: pd.Series, header: str) -> pd.Series:
    """A column of dates, without their times of day."""
    dates = pd.to_datetime(
        cells.map(read_dates(cells, sheet.keys.date_order, sheet.source, header))
    )
    refuse(
        sheet, dates.isna(), "the session is not a date like the others. Write it as 2024-01-31."
    )
    return dates


def phases_of(
    sheet: Sheet, probes: pd.DataFrame, declared: Mapping[str, Sequence[str]]
) -> pd.Series:
    """Each probe's phase as one of `PHASES`, by its documented name or the user's `declared` one.

    Each series must be in order. A return to baseline, as in an A-B-A-B design, is post.
    """
    own = {match_key(label): name for name in declared for label in alternatives(declared[name])}
    letters = {label: _NO_PART_OF_A_NAME.sub("", label.lower()) for label in probes.phase.unique()}
    names = {}
    for label, word in letters.items():
        usual = (name for name, pattern in _NAMES.items() if re.fullmatch(pattern, word))
        names[label] = own.get(match_key(label)) or next(usual, None)
        if names[label] is None:
            options = [Option(f"phases.{name}", choices=(label,), many=True) for name in PHASES]
            sheet.ask(
                f"The phase {label[:60]!r} is not known. Which is it?", *options, name="phase"
            )
    phases = probes.phase.map(names).fillna("treatment")  # for now, if it was asked
    if None in names.values():
        return phases
    series = probes.groupby(series_columns(probes)).ngroup()
    again = (phases == "baseline") & (phases != "baseline").groupby(series).cummax()
    sessions = probes.session[again].groupby(series).transform("nunique")
    refuse(
        sheet,
        (sessions == 1) & (probes.phase[again].map(letters) != "a"),
        "the phase goes backwards, for one session. Check its number; or if treatment was "
        "withdrawn, call the phase withdrawal.",
    )
    return phases.mask(again, "post")


def treatments_of(sheet: Sheet, probes: pd.DataFrame, sessions_per_probe: int) -> pd.Series:
    """The therapy sessions completed by each probe, from the column treatments if it has values.

    They are 0 at baseline, and NaN after a treatment whose length the table does not tell.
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
            done < done.groupby([probes[name] for name in series_columns(probes)]).cummax(),
            "treatments goes down. Give the total of therapy sessions completed by then.",
        )
    else:
        done = sessions_per_probe * _occasions(probes[during]).reindex(probes.index)
    last = done.where(probes.phase != "baseline").groupby(probes.patient).transform("max")
    series = [probes[name] for name in series_columns(probes)]
    paused = during[::-1].groupby([each[::-1] for each in series]).cummax()[::-1]
    done = done.mask(paused & done.isna(), done.groupby(series).ffill())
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
