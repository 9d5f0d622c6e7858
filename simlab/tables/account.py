"""What became of each sheet, row and column of a user's file."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import pandas as pd

from simlab.errors import listing
from simlab.questions import Preview

USED = "used"
NOT_NEEDED = "not needed"
ROW_NUMBERS = "row numbers"


@dataclass
class Account:
    """The record that a `Sheet` keeps as it is read, for a report's Data section.

    Attributes:
        name: The name of the file or folder.
        parts: For each sheet or file, `used` or why it was set aside.
        rows: The rows of the parts that were used, with their headers and titles.
        rows_set_aside: How many of them were set aside for each reason.
        columns: For each header as typed, `used` or why the column was set aside.
        remarks: What a reader of the results should know, in sentences.
        preview: The first rows and the columns' roles, to show how the table is read.
    """

    name: str
    parts: dict[str, str] = field(default_factory=dict)
    rows: int = 0
    rows_set_aside: Counter[str] = field(default_factory=Counter)
    columns: dict[str, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    preview: Preview = field(default_factory=lambda: Preview(""), repr=False)

    @property
    def rows_used(self) -> int:
        """The rows that nothing set aside."""
        return self.rows - self.rows_set_aside.total()

    def remark(self, sentence: str) -> None:
        """Add a sentence to the notices, once."""
        if sentence not in self.remarks:
            self.remarks.append(sentence)

    def notices(self) -> list[str]:
        """What was set aside or merged that a reader might not expect, for a report's top."""
        return [f"{self.name}: {remark}" for remark in self.remarks]

    def paragraphs(self) -> list[str]:
        """A paragraph each on the rows, the columns, and any several sheets or files."""
        reasons = [f"{reason} ({count:,})" for reason, count in (+self.rows_set_aside).items()]
        rows = f"{self.name}: used {self.rows_used:,} of {self.rows:,} rows."
        if reasons:
            rows += f" Set aside: {'; '.join(reasons)}."
        paragraphs = [rows, _in_words(self.columns, "columns")]
        if len(self.parts) > 1:
            paragraphs.append(_in_words(self.parts, "sheets or files"))
        return paragraphs

    def frame(self) -> pd.DataFrame:
        """The account in full. The counts of each unit (part, rows, column) add up to the file."""
        rows = {USED: self.rows_used, **+self.rows_set_aside}
        entries = [
            *((self.name, "part", name, 1, use) for name, use in self.parts.items()),
            *((self.name, "rows", "", count, use) for use, count in rows.items()),
            *((self.name, "column", name, 1, use) for name, use in self.columns.items()),
        ]
        return pd.DataFrame(entries, columns=["source", "unit", "name", "count", "use"])


def _in_words(uses: dict[str, str], unit: str) -> str:
    names: dict[str, list[str]] = defaultdict(list)
    for name, use in uses.items():
        names[use].append(name)
    used = names.pop(USED, [])
    text = f"Used {len(used):,} of {len(uses):,} {unit}: {listing(used, 30)}."
    reasons = [f"{listing(own, 20)} ({reason})" for reason, own in names.items()]
    return f"{text} Set aside: {'; '.join(reasons)}." if reasons else text
