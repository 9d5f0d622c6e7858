"""Reads naming probes: a patient's scores before, during and after treatment."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from simlab.data import FOLDER
from simlab.dislex.probes.scores import CORRECT, scores_of
from simlab.dislex.probes.timeline import (
    SERIES,
    dates_of,
    phases_of,
    refuse,
    series_columns,
    treatments_of,
    without_prefix,
)
from simlab.errors import UserError, listing
from simlab.questions import OpenQuestions, Option, Question, ask, stopping_once
from simlab.tables import (
    Account,
    Column,
    Keys,
    Sheet,
    Source,
    ask_about_columns,
    is_date,
    read_sheet,
)

SIMULATED_PROBES = FOLDER / "probes" / "simulated.csv"
WHOLE_SET = "all"  # the set of a table that names none
TRAINED_SETS = ("trained", "treated", WHOLE_SET)  # what probes of the practised words are called
UNSTATED = ""  # the language of a table that names none
MAX_PROBES = 2_000  # in one series
MAX_CONDITIONS = 24  # every pair is compared
MAX_SETS = 4  # a column that sorts the items into so few kinds may be the set

PATIENT = Column("patient", "label", aliases=("participant", "subject", "case", "person", "id"))
_SESSION = Column("session", "number", aliases=("date", "probe"), minimum=-1e9, maximum=1e9)
_ITEM = Column("item", "text", required=False, aliases=("word", "target", "stimulus", "picture"))
_CONDITION = Column("condition", "label", required=False, blank=True)
_COLUMNS = (
    Column("phase", "label"),
    _CONDITION,
    Column("language", "label", required=False),
    Column("treated_language", "label", required=False, blank=True),
    Column("set", "label", required=False),
    _ITEM,
    CORRECT,
    Column("trials", "count", required=False, blank=True, aliases=("total", "items"), maximum=1e6),
    Column("treatments", "count", required=False, blank=True, maximum=1e6),
)


class ProbeTable(NamedTuple):
    """A file of probes, as read."""

    probes: pd.DataFrame  # as `read_probes` gives them
    answers: pd.DataFrame | None  # if it has items: each one's score, with its row of `probes`
    account: Account


def read_probes(source: Source, sessions_per_probe: int = 2) -> pd.DataFrame:
    """Read a table with a row for each probe, or for each item of each probe.

    Args:
        source: A file, a folder of files, or a data frame.
        sessions_per_probe: Therapy sessions between probes, if there is no column treatments.

    Returns:
        A row for each probe that has a score, with each series in order. The columns are patient,
        session, phase, language, set, correct, trials, accuracy and treatments (the therapy
        sessions completed by then). Dated probes have a date too, and their session is the
        patient's day. Languages and sets are in lower case; if unstated they are "" and `all`.
        The columns condition and treated_language are kept.
    """
    return read_probe_table(source, Keys(), sessions_per_probe=sessions_per_probe).probes


def read_probes_with(
    source: Source,
    keys: Keys,
    phases: Mapping[str, Sequence[str]] | None = None,
    trials: int | None = None,
    sessions_per_probe: int = 2,
) -> tuple[pd.DataFrame, Account]:
    """The probes and the account of `read_probe_table`, where a patient may have one condition."""
    probes, _, account = read_probe_table(source, keys, phases, trials, sessions_per_probe)
    if "condition" in probes:
        named = probes[probes.condition != ""]
        if (named.groupby("patient").condition.nunique() > 1).any():
            conditions = tuple(named.condition.unique())
            choice = Option("where.condition", "to choose one", choices=conditions)
            ask(Question(account.name, "A patient has several conditions.", (choice,)))
    return probes.drop(columns="condition", errors="ignore"), account


@stopping_once()
def read_probe_table(
    source: Source,
    keys: Keys,
    phases: Mapping[str, Sequence[str]] | None = None,
    trials: int | None = None,
    sessions_per_probe: int = 2,
) -> ProbeTable:
    """As `read_probes`, with a study's keys, labels for `phases`, and `trials` in a probe."""
    if sessions_per_probe < 1:
        raise UserError(f"sessions_per_probe is {sessions_per_probe}. It must be at least 1.")
    sheet = read_sheet(source, (PATIENT, _SESSION, *_COLUMNS), keys).where()
    rows = _select(sheet, trials)
    rows["correct"] = scores_of(sheet, rows)
    series = rows.groupby(series_columns(rows), sort=False).ngroup()
    _check_repeats(sheet, rows)
    rows = rows.iloc[np.lexsort((rows.session, series, pd.factorize(rows.patient)[0]))]
    rows["phase"] = phases_of(sheet, rows, phases or {})
    if "condition" in rows:
        _ask_about_conditions(sheet, rows)
    # A missed probe still marks the passing of therapy sessions, so it is dropped last.
    rows["treatments"] = treatments_of(sheet, rows, sessions_per_probe)
    if rows.correct.isna().all():
        raise UserError(f"{sheet.source} has no scores. Fill in the column correct.")
    sheet.without(rows.correct.isna()[sheet.cells.index], "no score")
    rows = rows.dropna(subset="correct")
    rows["probe"] = rows.groupby([*series_columns(rows), "session"], sort=False).ngroup()
    probes = _summed(sheet, rows).astype({"trials": int})
    for name in ("session", "correct"):
        if (probes[name] % 1 == 0).all():
            probes[name] = probes[name].astype(int)
    probes["accuracy"] = probes.correct / probes.trials
    columns = ["patient", "session", "phase", *series_columns(rows)[1:], "correct", "trials"]
    probes = probes.filter(
        [*columns, "accuracy", "treatments", "date", "treated_language"]
    ).reset_index(drop=True)
    by_item = "item" in rows and len(rows) > len(probes)
    answers = rows[["probe", "item", "correct", "trials"]] if by_item else None
    return ProbeTable(probes, answers, sheet.account)


def trained_probes(probes: pd.DataFrame) -> pd.DataFrame:
    """The rows of `probes` on the practised words: one series at most a patient and language."""
    rank = probes["set"].map({name: place for place, name in enumerate(TRAINED_SETS)})
    return probes[rank == rank.groupby([probes.patient, probes.language]).transform("min")]


def _select(sheet: Sheet, trials: int | None) -> pd.DataFrame:
    """The table's columns, with those filled in that it may leave out."""
    time = sheet.find(_SESSION)
    dated = time is not None and any(is_date(c, numbers=True) for c in sheet.cells[time].unique())
    session = replace(_SESSION, kind="text") if dated else _SESSION
    if time is not None:
        sheet = replace(
            sheet, cells=sheet.cells.assign(**{time: without_prefix(sheet.cells[time])})
        )
    # With no column for the patient, each sheet or file is one. The reader adds these columns.
    origins = [n for n in ("sheet", "file") if sheet.headers.get(n) not in sheet.account.columns]
    patient = replace(PATIENT, required=False, aliases=(*PATIENT.aliases, *origins))
    rows = sheet.select((patient, session, *_COLUMNS))
    if (origin := sheet.find(patient)) in origins and rows.patient.nunique() > 1:
        sheet.account.remark(f"took each {origin} as a patient. If not, set columns.set={origin}.")
    for name, unstated in (("patient", "Patient"), ("language", UNSTATED), ("set", WHOLE_SET)):
        rows[name] = rows.get(name, unstated)
    for name in rows.filter(["language", "treated_language", "set"]):
        rows[name] = rows[name].str.normalize("NFKC").str.lower().str.removesuffix(".")
    if "condition" in rows:
        rows["condition"] = _filled(rows, "condition", SERIES).fillna("")
    if "treated_language" in rows:
        rows["treated_language"] = _filled(rows, "treated_language", ["patient"])
    if dated:
        rows["date"] = dates_of(sheet, rows.session, sheet.headers[str(time)])
        rows["session"] = (rows.date - rows.groupby("patient").date.transform("min")).dt.days + 1
    if "trials" in rows and trials:
        raise UserError(f"{sheet.source} gives each probe's trials. Leave out the key trials.")
    if "trials" not in rows:
        if not trials and "item" not in rows:
            headers = tuple(sheet.headers[name] for name in sheet.unused())
            question = Question(
                sheet.source,
                "It does not say how many pictures a probe has.",
                (
                    Option("trials", "if every probe has the same number, as in trials=20"),
                    Option("columns.trials", "if a column gives it", choices=headers),
                    Option("columns.item", "if each row is one picture", choices=headers),
                ),
            )
            raise OpenQuestions([question])
        rows["trials"] = trials or 1
    return rows


def _filled(rows: pd.DataFrame, name: str, owner: list[str]) -> pd.Series:
    """Fill in a label, as at baseline, where its owner has only one."""
    labels = rows[name].astype(str).replace("", np.nan)
    own = labels.groupby([rows[column] for column in owner])
    return labels.fillna(own.transform("first").where(own.transform("nunique") == 1))


def _ask_about_conditions(sheet: Sheet, rows: pd.DataFrame) -> None:
    """A condition is a set's treatment, so it must not part the set from its baseline."""
    phases = pd.DataFrame({phase: rows.phase == phase for phase in ("baseline", "treatment")})
    has = phases.groupby([rows[name] for name in series_columns(rows)]).transform("any")
    stranded = (has.baseline & ~has.treatment).groupby([rows[n] for n in SERIES]).transform("any")
    name, parted = str(sheet.find(_CONDITION)), stranded & ~has.baseline
    ignore = sheet.keys.ignoring(sheet.headers[name], effect="to take them as one treatment")
    if rows.condition.nunique() > MAX_CONDITIONS:
        sheet.ask(f"There are over {MAX_CONDITIONS} conditions to compare.", ignore, name=name)
    elif parted.any():
        sheet.ask(
            f"The condition {listing(rows.condition[parted].unique())} has no baseline, though its "
            "set has one. If that is a treatment, give each set's baseline rows its condition too.",
            ignore,
            name=name,
        )


def _check_repeats(sheet: Sheet, rows: pd.DataFrame) -> None:
    """Nothing is counted twice, and items are summed only where no column sorts them into sets."""
    key = [*series_columns(rows), "session", *rows.filter(["item"])]
    asked = ask_about_columns(sheet, rows[key], rows.correct / rows.trials, one_row_each=True)
    others = sheet.cells.loc[rows.index, [name for name in sheet.unused() if name not in asked]]
    if not asked:
        refuse(
            sheet,
            rows.duplicated(key, keep=False),
            f"the same {', '.join(key[:-1])} and {key[-1]} appear twice. Number the sessions "
            "on through all phases; or name the column that tells the rows apart with "
            "columns.patient, columns.set or columns.item; or choose rows with where.",
        )
    if "item" not in rows:
        return
    probe = rows.groupby([*series_columns(rows), "session"]).ngroup()
    refuse(
        sheet,
        rows.phase != rows.phase.groupby(probe).transform("first"),
        "the items of one session are in different phases. Give them sets of their own.",
    )
    few = rows["item"].nunique() <= MAX_SETS and probe.duplicated().any()
    if few and rows.trials.max() > 1 and "item" not in sheet.keys.named:
        name = str(sheet.find(_ITEM))
        sheet.ask(
            f"{sheet.headers[name]} could name sets of words or single pictures.",
            Option("columns.set", "to score them apart", sheet.headers[name]),
            Option("columns.item", "to score them together", sheet.headers[name]),
            name=name,
        )
    for name, cells in others.items():
        kinds = cells.groupby(probe).nunique().max()
        fixed = cells.groupby([rows.patient, rows["item"]]).nunique().max() == 1
        if fixed and 1 < kinds <= min(MAX_SETS, probe.value_counts().max() / 2):
            header = sheet.headers[str(name)]
            sheet.ask(
                f"{header} sorts a probe's items into {listing(cells.unique())}.",
                Option("columns.set", "if those are sets of words", header),
                Option("columns.condition", "if they had different treatments", header),
                sheet.keys.ignoring(header, effect="to score them together"),
                name=str(name),
            )


def _summed(sheet: Sheet, rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each probe, under the row number of its first item."""
    totals = rows.groupby("probe")[["correct", "trials"]].transform("sum")
    probes = rows.assign(correct=totals.correct, trials=totals.trials).drop_duplicates("probe")
    refuse(
        sheet,
        probes.groupby(series_columns(probes)).cumcount() == MAX_PROBES,
        f"a series passes the limit of {MAX_PROBES:,} probes. Check the column of sessions.",
    )
    return probes
