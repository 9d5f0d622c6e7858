"""Reads the lesions that `lesion_fit` found, so that its patients can be treated."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields

import pandas as pd

from simlab.dislex.assessment.spreading import Impairment
from simlab.dislex.probes.reading import PATIENT
from simlab.errors import UserError, listing, suggestion
from simlab.tables import Column, Source, fold, match_key, read_sheet
from simlab.tables.keys import setting

_COLUMNS = (
    PATIENT,
    Column("visit", "label", required=False, blank=True),
    Column("language", "label"),
    Column("lexical", "proportion", blank=True),
    Column("phonological", "proportion", blank=True),
    Column("caution", "number", required=False, blank=True),
    Column("switching", "number", required=False, blank=True, minimum=0),
    Column("fitted_correct", "proportion"),
    Column("misfit", "count", required=False, blank=True),
    Column("from_history", "count", required=False, blank=True),
)


@dataclass(frozen=True)
class FittedLesion:
    """One patient's lesion in one language, and the naming that it gave when it was fitted."""

    impairment: Impairment | None  # a patient who attempted no word shows none
    naming: float
    misfit: bool = False  # whether its errors differ clearly from the patient's
    from_history: bool = False  # whether it was fitted to speakers with the patient's own history


FittedLesions = Mapping[str, Mapping[str, FittedLesion]]  # by patient and language


def read_lesions(source: Source, visit: str | None = None) -> FittedLesions:
    """Read `fits.csv`.

    Args:
        source: That file of a run of `lesion_fit`, or its table.
        visit: The visit from which treatment starts; needed if any patient has several.

    Returns:
        The lesions by patient and language.
    """
    sheet = read_sheet(source, _COLUMNS)
    table = sheet.select(_COLUMNS)
    visits = table.get("visit", pd.Series("", table.index)).fillna("")
    if visit is not None:
        table = table[visits.map(match_key) == match_key(visit)]
        if table.empty:
            known = suggestion(visit, filter(None, visits.unique()))
            raise UserError(f"visit: {sheet.source} has no visit {visit}. {known}")
    if (twice := table.duplicated(["patient", "language"], keep=False)).any():
        several = visits[twice.index[twice]].unique()
        raise sheet.error(
            table.index[twice],
            f"a patient has lesions for the visits {listing(several)}. Choose the one from which "
            f"treatment starts, as in {setting('visit', several[0])}.",
        )
    lesions: dict[str, dict[str, FittedLesion]] = {}
    for row in table.to_dict("records"):
        given = {f.name: row[f.name] for f in fields(Impairment) if pd.notna(row.get(f.name))}
        impairment = Impairment(**given) if given.keys() >= {"lexical", "phonological"} else None
        marks = row.get("misfit") == 1, row.get("from_history") == 1
        lesion = FittedLesion(impairment, row["fitted_correct"], *marks)
        lesions.setdefault(row["patient"], {})[fold(row["language"])] = lesion
    return lesions


def as_patients(
    lesions: FittedLesions, order: Sequence[str], with_history: Collection[str | None]
) -> pd.DataFrame:
    """A patients table for people of whom only the lesions are known.

    Args:
        lesions: From `read_lesions`.
        order: The codes of L1 and L2.
        with_history: The patients who have a history; None stands for all.

    Returns:
        A table that gives each of the others the reference speaker's life, as `lesion_fit` does.
    """
    rows, known = [], {name and match_key(name) for name in with_history}
    for name, own in lesions.items():
        codes = sorted(own, key=lambda code: code != fold(order[0]))
        row: dict[str, object] = {"patient": name}
        for code, aoa, exposure in zip(codes, (0, 5), (0.55, 0.45), strict=False):
            row[f"baseline_{code}"] = own[code].naming
            if not known & {None, match_key(name)}:
                row |= {"age": 50, f"aoa_{code}": aoa, f"post_exposure_{code}": exposure}
        rows.append(row)
    return pd.DataFrame(rows)
