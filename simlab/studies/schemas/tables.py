"""The keys that settle how a study's main table is read."""

from typing import Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from simlab.studies.schemas.common import CHECKED, Many


@dataclass(config=CHECKED, kw_only=True)
class TableKeys:
    """Inherited beside `StudyConfig`. `simlab.tables.Keys.of` hands them to the reader."""

    where: dict[str, str | list[str]] = Field(
        default_factory=dict,
        description="The rows to keep, by a column of the table or of the participants: "
        "`where.phase=test`. Join several values with a vertical bar; `!practice` is all but that.",
    )
    ignore: Many[str] = Field(
        default_factory=list,
        description="Columns that play no part: rows are pooled over them, and in a wide table "
        "they are not items.",
    )
    missing: Many[str] = Field(
        default_factory=list,
        description="Codes for a missing value, such as `-99`, besides an empty cell and `NA`.",
    )
    sheet: Many[str] = Field(
        default_factory=list,
        description="The sheets of a workbook to read, or `all`, if several could be the table.",
    )
    header_row: int | None = Field(
        None, ge=1, description="The number of the header's row, if simlab does not find it."
    )
    visits: Many[str] = Field(
        default_factory=list,
        description="The visits, earliest first, if their names do not settle the order.",
    )
    date_order: Literal["day_first", "month_first", "year_first"] | None = Field(
        None, description="How to read a date such as 03/04/2024, if the other dates do not show."
    )
