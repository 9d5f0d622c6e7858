"""SPSS, Stata, .xls and .ods give what the same table gives as CSV."""

import pandas as pd
import pyreadstat
import pytest

from simlab.errors import UserError
from simlab.tables import Column, Keys, read_participants, read_sheet, read_table

COLUMNS = [Column("id", "label"), Column("correct", "count", blank=True)]
FRAME = pd.DataFrame({"id": ["007", "José", "c"], "correct": [1.0, 2, 1], "arm": [1.0, 2, 1]})


@pytest.mark.parametrize("name", ["people.xls", "people.ods"])
def test_older_and_open_workbooks(cases, name):
    table = read_table(cases / "tables" / name, [*COLUMNS, Column("seen")])
    assert table.to_dict("split") == {
        "index": [3, 4],
        "columns": ["id", "correct", "seen"],
        "data": [["007", 1, "2024-03-01"], ["José", 0, "2024-04-02"]],
    }


@pytest.mark.parametrize(
    ("name", "write"), [("t.sav", pyreadstat.write_sav), ("t.dta", pyreadstat.write_dta)]
)
def test_value_labels_name_groups_and_never_reverse_answers(tmp_path, name, write):
    def written(meanings):
        labels = {"arm": {1: "aphasia", 2: "control"}, "correct": meanings}
        write(FRAME.astype({"id": object}), str(tmp_path / name), variable_value_labels=labels)
        return tmp_path / name

    path = written({1: "partly", 2: "fully"})
    assert read_table(path, COLUMNS).to_numpy().tolist() == [["007", 1], ["José", 2], ["c", 1]]
    assert read_participants(path).values["arm"].tolist() == ["aphasia", "control", "aphasia"]
    assert len(read_sheet(path, COLUMNS, Keys(where={"arm": "aphasia"})).where().cells) == 2
    assert read_table(written({1: "Wrong", 2: "Right"}), COLUMNS).correct.tolist() == [0, 1, 0]


def test_spss_s_own_missing_values_are_missing(tmp_path):
    frame = FRAME.astype({"id": object})
    pyreadstat.write_sav(frame, str(tmp_path / "t.sav"), missing_ranges={"correct": [2]})
    assert read_table(tmp_path / "t.sav", COLUMNS).correct.isna().tolist() == [False, True, False]


@pytest.mark.parametrize("name", ["t.sav", "t.dta", "t.ods", "t.xls"])
def test_a_damaged_file_is_named(tmp_path, name):
    (tmp_path / name).write_bytes(b"\xd0\xcf\x11\xe0 not what it says")
    with pytest.raises(UserError, match=name):
        read_table(tmp_path / name, COLUMNS)


def test_empty_formatted_cells_count_for_nothing(cases):
    sheet = read_sheet(cases / "tables" / "formatted.xlsx", ["patient"])
    assert (sheet.cells.shape, sheet.account.rows) == ((6, 7), 7)
