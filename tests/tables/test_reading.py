import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from simlab.errors import UserError
from simlab.tables import Column, files, read_sheet, read_table, read_text

COLUMNS = [
    Column("id", aliases=("person",)),
    Column("sentence_type", "label", choices=("active", "passive")),
    Column("age", "number", blank=True, minimum=0),
    Column("naming", "proportion"),
    Column("trials", "count", required=False),
]
CLEAN = "id,sentence_type,age,naming\n007,active,61.5,0.07\nNA,passive,,1\nJosé,active,43,0.5\n"
EXPECTED = {
    "id": ["007", "NA", "José"],
    "sentence_type": ["active", "passive", "active"],
    "age": [61.5, np.nan, 43.0],
    "naming": [0.07, 1.0, 0.5],
}


@pytest.fixture
def read(tmp_path):
    def read(content, columns=COLUMNS, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, columns)

    return read


def assert_expected(frame):
    pd.testing.assert_frame_equal(frame.reset_index(drop=True), pd.DataFrame(EXPECTED))


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "Excel's sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "UTF-16": CLEAN.encode("utf-16"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "title": "Naming study, by age\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "case and spaces": CLEAN.replace("sentence_type", " Sentence Type").replace("act", " ACT"),
    "alias": CLEAN.replace("id,", "Person,"),
    "ND": CLEAN.replace(",,", ",ND,"),
    "full stop": CLEAN.replace(",,", ",.,"),
    "percent signs": CLEAN.replace("0.07", "7%").replace(",1\n", ",100 %\n").replace("0.5", "50%"),
    "invisible spaces": CLEAN.replace("007", "\u200b007\xa0"),
    "joined files": CLEAN.replace("\nNA", "\n\ufeffid,sentence_type,age,naming\nNA"),
    "R's row names": "".join(f"{n or ''},{row}\n" for n, row in enumerate(CLEAN.splitlines())),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_reads_the_same_however_it_was_saved(read, form):
    assert_expected(read(FORMS[form]))


def test_a_workbook_is_read_from_the_visible_sheet_with_the_header(read):
    rows = [list(EXPECTED), ["007", "active", 61.5, 0.07, None, "a note"]]
    rows += [["NA", "passive", None, 1], ["José", "active", 43, 0.5]]
    content = workbook(about=[["Read me"]], data=[["Title"], [], *rows], hidden=rows[:2])
    frame = read(content, name="table.XLSX")
    assert_expected(frame)
    assert list(frame.index) == [4, 5, 6]


def test_a_data_frame_is_read_like_a_file_even_with_ids_as_its_index():
    assert_expected(read_table(pd.DataFrame(EXPECTED), COLUMNS))
    assert_expected(read_table(pd.DataFrame(EXPECTED).set_index("id"), COLUMNS))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("naming", "score", "no column naming. Its columns are id, sentence_type, age, score"),
        ("naming", "Age", "more than one column called Age"),
        ("passive", "pasive", "row 3: sentence_type 'pasive' is not known. Did you mean passive"),
        ("43", "-1", "row 4: age '-1' is out of range. It must be at least 0"),
        ("43", "1e999", "row 4: age '1e999' is out of range"),
        ("43", "no", "row 4: age 'no' is not a number"),
        ("43", '"1,234"', "row 4: age '1,234' could be a decimal or thousands"),
        ("0.5", "50", "row 4: naming '50' is above 1. If it is a percentage, write 50%"),
        ("0.5", "NA", "row 4: naming 'NA' has no value"),
        ("61.5", "61,5", "row 2: it has more cells than the header's 4"),
        ("José", '"José', "row 4: a cell starts with a quotation mark"),
        (CLEAN, "", "has no rows of data"),
        (CLEAN, "id,sentence_type,age,naming\n\n", "has no rows of data"),
        ("José", "\0", "is not text"),
    ],
)
def test_a_fault_is_named_with_its_file_and_row(read, old, new, message):
    with pytest.raises(UserError, match=rf"table\.csv.*{message}"):
        read(CLEAN.replace(old, new))


def test_an_optional_column_that_is_empty_throughout_is_absent(read):
    columns = [Column("id"), Column("language", "label", required=False)]
    assert list(read("id,language\na,\nb,\n", columns)) == ["id"]


def test_a_no_break_space_does_not_make_a_second_person(read):
    assert set(read("id\nAna B\nAna\xa0B\n", [Column("id")]).id) == {"Ana B"}


def test_counts_are_whole_and_may_be_yes_or_no(read):
    correct = [Column("correct", "count")]
    assert read("correct\nYes\nFALSE\n1.0\n", correct).correct.tolist() == [1, 0, 1]
    with pytest.raises(UserError, match=r"row 3: correct '2\.5' is not a whole number"):
        read("correct\n1\n2.5\n", correct)


def test_other_cells_settle_what_a_comma_before_three_digits_means(read):
    assert read("x\ty\n1,234\ta\n0,5\tb\n", [Column("x", "number")]).x.tolist() == [1.234, 0.5]


def test_a_sheet_knows_its_headers_as_typed_and_which_columns_are_numbers(tmp_path):
    (tmp_path / "t.csv").write_text("id,WAB AQ,Sex\na,71.5,f\nb,ND,m\n")
    sheet = read_sheet(tmp_path / "t.csv", ["id"])
    assert sheet.headers == {"id": "id", "wab_aq": "WAB AQ", "sex": "Sex"}
    assert (sheet.is_numeric("WAB AQ"), sheet.is_numeric("sex")) == (True, False)


def test_unreadable_workbooks_are_refused(read):
    rows = [list(EXPECTED), ["a", "active", 1, 1]]
    with pytest.raises(UserError, match="The sheets one, two could each be the table"):
        read(workbook(one=rows, two=rows), name="t.xlsx")
    whole, broken = zipfile.ZipFile(io.BytesIO(workbook(one=rows))), io.BytesIO()
    with zipfile.ZipFile(broken, "w") as archive:
        for name in whole.namelist():
            archive.writestr(name, whole.read(name)[: -40 if "sheet2.xml" in name else None])
    for content in (CLEAN, broken.getvalue()):
        with pytest.raises(UserError, match="not a readable workbook"):
            read(content, name="t.xlsx")
    with pytest.raises(UserError, match="rename it to end in"):
        read(CLEAN, name="t.xls")


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(UserError, match=f"{path.name}: .* Check the path"):
            read_text(path)


@pytest.mark.parametrize(("limit", "unit"), [("MAX_BYTES", "bytes"), ("MAX_CELLS", "cells")])
def test_a_table_past_a_limit_is_refused_with_the_limit(read, monkeypatch, limit, unit):
    monkeypatch.setattr(files, limit, 10)
    with pytest.raises(UserError, match=f"{unit}; the limit is 10"):
        read(CLEAN)


@pytest.mark.parametrize("ending", ["```\n", "\n~~~\nCheers\n", "```\nFrom Kiran (2013)\n"])
def test_a_table_ends_at_its_code_fence(tmp_path, ending):
    (tmp_path / "t.csv").write_text(f"```csv\nage,id,a,b\n50,Ann,1,2\n60,Bob,3,4\n{ending}")
    assert read_table(tmp_path / "t.csv", [Column("id")])["id"].tolist() == ["Ann", "Bob"]
