"""The one reader and writer of users' tables.

Cells are read as text, and become numbers only where a declared `Column` asks for it. Rows keep
the numbers that a spreadsheet shows, as the frame's index, so that messages can name them. Every
sheet, row and filled column is used, or set aside for a reason that the table's `Account` holds.
"""

from simlab.tables.account import Account
from simlab.tables.columns import MISSING, Column
from simlab.tables.conditions import ask_about_columns
from simlab.tables.dates import is_date, read_dates
from simlab.tables.files import read_text
from simlab.tables.keys import Keys
from simlab.tables.matching import fold, match_key
from simlab.tables.participants import Participants, read_participants
from simlab.tables.reading import Source, read_sheet, read_table
from simlab.tables.sheet import Sheet
from simlab.tables.visits import in_time_order, visit_key
from simlab.tables.writing import read_written, write_parts, write_table

__all__ = [
    "MISSING",
    "Account",
    "Column",
    "Keys",
    "Participants",
    "Sheet",
    "Source",
    "ask_about_columns",
    "fold",
    "in_time_order",
    "is_date",
    "match_key",
    "read_dates",
    "read_participants",
    "read_sheet",
    "read_table",
    "read_text",
    "read_written",
    "visit_key",
    "write_parts",
    "write_table",
]
