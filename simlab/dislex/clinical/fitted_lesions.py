"""Reads the lesions that `lesion_fit` found, so that its patients can be treated."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields

import pandas as pd

from simlab.dislex.assessment.spreading import LESIONS, Impairment
from simlab.dislex.probes.reading import PATIENT
from simlab.errors import UserError, listing, suggestion
from simlab.questions import Option, stopping_once
from simlab.tables import Column, Source, fold, match_key, read_sheet

_COLUMNS = (
    PATIENT,
    Column("visit", "label", required=False, blank=True),
    Column("language", "label"),
    Column("lexical", "proportion", blank=True),
    Column("phonological", "proportion", blank=True),
    Column("semantic", "proportion", required=False, blank=True),
    Column("retrieval", "proportion", required=False, blank=True),
    Column("caution", "number", required=False, blank=True),
    Column("switching", "number", required=False, blank=True, minimum=0),
    Column("fitted_correct", "proportion"),
    Column("misfit", "count", required=False, blank=True),
    Column("from_history", "count", required=False, blank=True),
    Column("lexicon", "label", required=False, blank=True),
    Column("history", "label", required=False, blank=True),
)


@dataclass(frozen=True)
class FittedLesion:
    """One patient's lesion in one language, and the naming that it gave when it was fitted."""

    impairment: Impairment | None  # a patient who attempted no word shows none
    naming: float
    misfit: bool = False  # whether its errors differ clearly from the patient's
    from_history: bool = False  # whether it was fitted to speakers with the patient's own history
    lexicon: str | None = None  # with `history`, labels of what it was fitted to, since 0.3.0
    history: str | None = None


FittedLesions = Mapping[str, Mapping[str, FittedLesion]]  # by patient and language


@stopping_once()
def read_lesions(source: Source, visit: str | None = None) -> FittedLesions:
    """Read the `fits.csv` of `lesion_fit`, at the `visit` from which treatment starts."""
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
        option = Option("visit", "to start treatment from it", choices=tuple(several))
        if len(several) == 1:
            raise sheet.error(table.index[twice], "a patient has two lesions in one language.")
        sheet.ask(f"A patient has lesions for the visits {listing(several)}.", option, name="visit")
    lesions: dict[str, dict[str, FittedLesion]] = {}
    for row in table.to_dict("records"):
        given = {f.name: row[f.name] for f in fields(Impairment) if pd.notna(row.get(f.name))}
        impairment = Impairment(**given) if given.keys() & set(LESIONS) else None
        marks = row.get("misfit") == 1, row.get("from_history") == 1
        labels = (row[name] if pd.notna(row.get(name)) else None for name in ("lexicon", "history"))
        lesion = FittedLesion(impairment, row["fitted_correct"], *marks, *labels)
        lesions.setdefault(row["patient"], {})[fold(row["language"])] = lesion
    return lesions


def as_patients(
    lesions: FittedLesions, order: Sequence[str], with_history: Collection[str | None]
) -> pd.DataFrame:
    """A patients table for people of whom only the lesions are known.

    Those not `with_history` (where None stands for all) get the reference speaker's life, as in
    `lesion_fit`, with `order` as their L1 and L2.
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
