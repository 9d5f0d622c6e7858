"""Published norms: a mean, an SD and a sample size for each measure, in place of speakers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import special

from simlab.discourse.measures.registry import Scoring
from simlab.discourse.measures.scores import Scores, score_with_model
from simlab.discourse.measures.z_scores import normal_deviate
from simlab.discourse.reading.records import Transcript
from simlab.errors import suggestion
from simlab.tables import Column, Source, fold, read_sheet

CORE_COUNT = "core_lexicon_count"  # core lexicons are mostly published as a number of words
_COLUMNS = (
    Column("measure", "label"),
    Column("mean", "number", aliases=("m",)),
    Column("sd", "number"),
    Column("n", "count", minimum=2),
)


@dataclass(frozen=True)
class PublishedNorms:
    """Healthy speakers' `mean`, `sd` and `n`, indexed by measure."""

    table: pd.DataFrame

    @staticmethod
    def are_in(source: Source) -> bool:
        """Whether a table has a column `measure`, and no transcripts."""
        sheet = read_sheet(source, [replace(column, required=False) for column in _COLUMNS])
        return sheet.has("measure") and not sheet.has("text")

    @classmethod
    def read(cls, source: Source, scoring: Scoring | None = None) -> Self:
        """Read a table with a row for each measure, under its name in `scores.csv`.

        Core lexicon may be a share, or a number of words under the name `core_lexicon_count`.
        `scoring` gives its list, and any measures of the user's own.
        """
        scoring, sheet = scoring or Scoring(), read_sheet(source, _COLUMNS)
        # Each row has its own unit, so a percentage in one says nothing of the others.
        rows = (replace(sheet, cells=sheet.cells.loc[[row]]) for row in sheet.cells.index)
        table = pd.concat([row.select(_COLUMNS) for row in rows])
        table["measure"] = table["measure"].map(fold)
        if scoring.core_list:
            counted = table["measure"] == CORE_COUNT
            for name in ("mean", "sd"):
                table[name] = table[name].mask(counted, table[name] / len(scoring.core_list))
            table.loc[counted, "measure"] = "core_lexicon"
        for row, name, mean, sd, _ in table.itertuples():
            if fault := _fault(name, mean, sd, scoring):
                raise sheet.error([row], fault)
        if (again := table["measure"].duplicated(keep=False)).any():
            remedy = "Keep the one row that suits these speakers, such as that of their age."
            raise sheet.error(table.index[again], f"a measure has several rows. {remedy}")
        return cls(table.set_index("measure"))

    def score(
        self,
        transcripts: Sequence[Transcript],
        scoring: Scoring | None = None,
        language: str | None = None,
    ) -> Scores:
        """The measures that need no model, with z-scores by Crawford and Howell's (1998) test."""
        scores = score_with_model(None, transcripts, scoring, language)
        table = scores.table.drop(columns=scores.table.filter(regex="_(z|percentile)(_adjusted)?$"))
        spoke = table["words"] > 0
        table.loc[spoke, "reason"] = "published norms hold no language model"
        for name, mean, sd, n in self.table.itertuples():
            values = table[name].where(spoke) if name in table else np.full(len(table), np.nan)
            z = normal_deviate(np.asarray((values - mean) / (sd * np.sqrt(1 + 1 / n))), n - 1)
            for suffix, column in (("z", z), ("percentile", 100 * special.ndtr(z))):
                table.insert(list(table).index("flag"), f"{name}_{suffix}", column)
        return replace(scores, table=table)


def summarise(controls: pd.DataFrame, scoring: Scoring) -> pd.DataFrame:
    """Some healthy speakers' scores as a table of norms, which holds none of their words."""
    names = [name for name in scoring.measures if name in controls]
    rows = [(n, controls[n].mean(), controls[n].std(), controls[n].count()) for n in names]
    usable = [row for row in rows if not _fault(*row[:3], scoring)]
    return pd.DataFrame(usable, columns=[column.name for column in _COLUMNS])


def _fault(name: str, mean: float, sd: float, scoring: Scoring) -> str:
    """Why a row cannot serve as a norm, if it cannot."""
    measure = scoring.measures.get(name)
    if name in ("core_lexicon", CORE_COUNT) and not scoring.core_list:
        return f"{name} is a norm for one list of words. Give that list as core_lexicon."
    if measure is None:
        known = [m.name for m in scoring.measures.values() if not m.needs_model]
        return f"there is no measure {name}. {suggestion(name, [*known, CORE_COUNT])}"
    if measure.needs_model:
        return f"{name} depends on the speakers who train the model. Remove the row."
    if not sd > 0:
        return f"the SD of {name} must be above 0."
    if (measure.share or name == "mattr") and max(mean, sd) > 1:
        counted = f" For a number of words, up to the list's, name the row {CORE_COUNT}."
        scale = f"{name} runs from 0 to 1. Write its mean and SD as in 0.8 or 80%."
        return scale + counted if name == "core_lexicon" else scale
    return ""
