"""Reads naming probes: a patient's scores before, during and after treatment."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from simlab.data import FOLDER
from simlab.dislex.probes.scores import CORRECT, scores_of
from simlab.dislex.probes.timeline import (
    SERIES,
    are_dates,
    dates_of,
    phases_of,
    refuse,
    treatments_of,
    without_prefix,
)
from simlab.errors import UserError, listing
from simlab.tables import Account, Column, Keys, Sheet, Source, read_sheet
from simlab.tables.keys import setting

SIMULATED_PROBES = FOLDER / "probes" / "simulated.csv"
WHOLE_SET = "all"  # the set of a table that names none
TRAINED_SETS = ("trained", "treated", WHOLE_SET)  # what probes of the practised words are called
UNSTATED = ""  # the language of a table that names none
MAX_PROBES = 2_000  # in one series
MAX_SETS = 4  # a column that sorts the items into so few kinds may be the set

PATIENT = Column("patient", "label", aliases=("participant", "subject", "case", "person", "id"))
_SESSION = Column("session", "number", aliases=("date", "probe"), minimum=-1e9, maximum=1e9)
_ITEM = Column("item", "text", required=False, aliases=("word", "target", "stimulus", "picture"))
_COLUMNS = (
    Column("phase", "label"),
    Column("language", "label", required=False),
    Column("set", "label", required=False),
    _ITEM,
    CORRECT,
    Column("trials", "count", required=False, blank=True, aliases=("total", "items"), maximum=1e6),
    Column("treatments", "count", required=False, blank=True, maximum=1e6),
)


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
    """
    return read_probes_with(source, Keys(), sessions_per_probe=sessions_per_probe)[0]


def read_probes_with(
    source: Source,
    keys: Keys,
    phases: Mapping[str, Sequence[str]] | None = None,
    trials: int | None = None,
    sessions_per_probe: int = 2,
) -> tuple[pd.DataFrame, Account]:
    """As `read_probes`, with a study's keys.

    Args:
        source: A file, a folder of files, or a data frame.
        keys: The user's `columns`, `where`, `ignore`, `missing` and `sheet`.
        phases: The user's own labels for any of the phases.
        trials: The pictures in every probe, if the table does not say.
        sessions_per_probe: Therapy sessions between probes, if there is no column treatments.

    Returns:
        The probes, and what became of each row and column of the file.
    """
    if sessions_per_probe < 1:
        raise UserError(f"sessions_per_probe is {sessions_per_probe}. It must be at least 1.")
    sheet = read_sheet(source, (PATIENT, _SESSION, *_COLUMNS), keys).where()
    rows = _select(sheet, trials)
    rows["correct"] = scores_of(sheet, rows)
    series = rows.groupby(SERIES, sort=False).ngroup()
    rows = rows.iloc[np.lexsort((rows.session, series, pd.factorize(rows.patient)[0]))]
    _check_repeats(sheet, rows)
    rows["phase"] = phases_of(sheet, rows, phases or {})
    # A missed probe still marks the passing of therapy sessions, so it is dropped last.
    rows["treatments"] = treatments_of(sheet, rows, sessions_per_probe)
    if rows.correct.isna().all():
        raise UserError(f"{sheet.source} has no scores. Fill in the column correct.")
    sheet.without(rows.correct.isna()[sheet.cells.index], "no score")
    probes = _summed(sheet, rows.dropna(subset="correct")).astype({"trials": int})
    for name in ("session", "correct"):
        if (probes[name] % 1 == 0).all():
            probes[name] = probes[name].astype(int)
    probes["accuracy"] = probes.correct / probes.trials
    columns = ["patient", "session", "phase", *SERIES[1:], "correct", "trials", "accuracy"]
    return probes.filter([*columns, "treatments", "date"]).reset_index(drop=True), sheet.account


def trained_probes(probes: pd.DataFrame) -> pd.DataFrame:
    """The rows of `probes` on the practised words: one series at most a patient and language."""
    rank = probes["set"].map({name: place for place, name in enumerate(TRAINED_SETS)})
    return probes[rank == rank.groupby([probes.patient, probes.language]).transform("min")]


def _select(sheet: Sheet, trials: int | None) -> pd.DataFrame:
    """The table's columns, with those filled in that it may leave out."""
    time = sheet.find(_SESSION)
    dated = time is not None and are_dates(sheet.cells[time])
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
    for name in ("language", "set"):
        rows[name] = rows[name].str.normalize("NFKC").str.lower().str.removesuffix(".")
    if dated:
        rows["date"] = dates_of(sheet, rows.session)
        rows["session"] = (rows.date - rows.groupby("patient").date.transform("min")).dt.days + 1
    if "trials" in rows and trials:
        raise UserError(f"{sheet.source} gives each probe's trials. Leave out the key trials.")
    if "trials" not in rows:
        if not trials and "item" not in rows:
            raise UserError(
                f"{sheet.source} does not say how many pictures a probe has. Set trials=20, or "
                "name the column with columns.trials=HEADER; if a row is one picture, "
                "columns.item=HEADER."
            )
        rows["trials"] = trials or 1
    return rows


def _check_repeats(sheet: Sheet, rows: pd.DataFrame) -> None:
    """Nothing is counted twice, and items are summed only where no column sorts them into sets."""
    key = [*SERIES, "session", *rows.filter(["item"])]
    others = sheet.cells.loc[rows.index, sheet.unused()]
    twice = rows.duplicated(key, keep=False)
    if twice.any():
        apart = [n for n in others if not rows[key].assign(other=others[n]).duplicated().any()]
        hint = f" They differ in {listing(sheet.headers[n] for n in apart)}." if apart else ""
        refuse(
            sheet,
            twice,
            f"the same {', '.join(key[:-1])} and {key[-1]} appear twice.{hint} Number the sessions "
            "on through all phases; or name the column that tells the rows apart with "
            "columns.patient, columns.set or columns.item; or choose rows with where.",
        )
    if "item" not in rows:
        return
    probe = rows.groupby([*SERIES, "session"]).ngroup()
    refuse(
        sheet,
        rows.phase != rows.phase.groupby(probe).transform("first"),
        "the items of one session are in different phases. Give them sets of their own.",
    )
    few = rows["item"].nunique() <= MAX_SETS
    if few and rows.trials.max() > 1 and "item" not in sheet.keys.named:
        header = sheet.headers[str(sheet.find(_ITEM))]
        refuse(
            sheet,
            probe.duplicated(),
            f"{header} could name sets of words or single pictures. Score them apart with "
            f"{setting('columns.set', header)}, or together with "
            f"{setting('columns.item', header)}.",
        )
    for name, cells in others.items():
        kinds = cells.groupby(probe).nunique().max()
        fixed = cells.groupby([rows.patient, rows["item"]]).nunique().max() == 1
        if fixed and 1 < kinds <= min(MAX_SETS, probe.value_counts().max() / 2):
            header = sheet.headers[str(name)]
            raise UserError(
                f"{sheet.source}: {header} sorts a probe's items into {listing(cells.unique())}. "
                f"Score those apart with {setting('columns.set', header)}, or together with "
                f"{setting('ignore', header)}."
            )


def _summed(sheet: Sheet, rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each probe, under the row number of its first item."""
    key = [*SERIES, "session"]
    totals = rows.groupby(key)[["correct", "trials"]].transform("sum")
    probes = rows.assign(correct=totals.correct, trials=totals.trials).drop_duplicates(key)
    refuse(
        sheet,
        probes.groupby(SERIES).cumcount() == MAX_PROBES,
        f"a series passes the limit of {MAX_PROBES:,} probes. Check the column of sessions.",
    )
    return probes
