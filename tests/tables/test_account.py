"""Every sheet, row and column is used or set aside, and a doubt stops the run."""

import datetime

import openpyxl
import pandas as pd
import pytest

from simlab.errors import UserError
from simlab.tables import Column, Keys, match_key, read_participants, read_sheet

COLUMNS = [Column("id", "label"), Column("age", "number", blank=True)]
PEOPLE = "id,age,site\nP01,61,a\nP02,70,b\nP03,55,a\n"
AGES = {"P01": 61, "P02": 70, "P03": 55}


@pytest.fixture
def write(tmp_path):
    def write(text, name="t.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.fixture
def workbook(tmp_path):
    def workbook(change=None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        if change:
            change(book)
        book.save(tmp_path / "t.xlsx")
        return tmp_path / "t.xlsx"

    return workbook


def ages(source, **keys):
    sheet = read_sheet(source, COLUMNS, Keys(**keys)).where()
    return dict(sheet.select(COLUMNS).to_numpy().tolist())


def test_the_account_adds_up_to_the_file(write):
    text = "Study 2\n\n" + PEOPLE + "ID,Age,Site\nP04,48,b\nTotal,234,\n\nNote: ages in years\n"
    sheet = read_sheet(write(text), COLUMNS, Keys(where={"site": "a"})).where()
    sheet.select(COLUMNS[:1])
    account = sheet.account
    assert account.rows_set_aside == {
        "above the header": 2,
        "header": 1,
        "repeated header": 1,
        "total": 1,
        "empty": 1,
        "note": 1,
        "left out by where.site": 2,
    }
    assert account.rows_used == len(sheet.cells) == 2
    assert account.columns == {"id": "used", "age": "not needed", "site": "used"}
    totals = account.frame().groupby("unit")["count"].sum().to_dict()
    assert totals == {"part": 1, "rows": text.count("\n"), "column": 3}
    assert "used 2 of 11 rows" in account.paragraphs()[0]
    assert any("the row Total" in notice for notice in account.notices())


@pytest.mark.parametrize(
    "text",
    [
        PEOPLE.replace(",a\n", ',"wait" she said\n'),
        PEOPLE.replace(",a\n", ',"she said \\"wait, now\\""\n'),
        PEOPLE.replace(",a\n", ',"\n'),  # dittos, which CSV would pair across rows
        "id,age,x,x\nP01,61,1,2\nP02,70,1,2\nP03,55,1,2\n",
        "id,age,\nP01,61,left-handed\nP02,70,\nP03,55,\n",
        "id,age,n\nCode,Age in years,Strokes\nP01,61,1\nP02,70,1\nP03,55,2\n",
    ],
)
def test_what_is_not_used_does_not_stop_or_change_a_run(write, text):
    assert ages(write(text)) == AGES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,age\nAnn,61\nBo,70\nMax,70\n", "Max may be a summary.*where.id=.*!Max"),
        (PEOPLE + "Oldest,70,\n", "Oldest may be a summary.*row 5"),
        (PEOPLE + "Total,100,\n", "where.id='!Total'"),
        ("id,age\nAnn,61\nBo,70\nCy,9\nZusammen,140\n", "Zusammen may be a summary"),
        (PEOPLE + "Mean (n=3),62,\nSD,7.5,\n", "where.id='!Mean .n=3..!SD'"),
        (PEOPLE + ",62,Mean\n", "row 5: id has no value"),
        ("site,id,age\na,P01,61\nb,P02,70\nMean,,65\n", "where.site='!Mean'"),
        ("P00,55,b\n" + PEOPLE, "header_row="),
        (PEOPLE + "age,id,site\n48,P04,b\n", "row 5 is a second header"),
        ("id,age\nAnn,61\nid,NA\n", "row 3 is a second header.*If the row is data, reword"),
        ("id,age,age\nP01,61,62\n", "more than one column called age"),
        (PEOPLE.replace("70", "#DIV/0!"), "row 3: age '#DIV/0!' is the error of a .* formula"),
        (PEOPLE.replace("70", "unknown"), "row 3: .*missing=unknown"),
        ("P01,61,a\nP02,61,a\n", "has no header: row 1"),
    ],
)
def test_a_doubt_stops_with_its_cause(write, text, message):
    with pytest.raises(UserError, match=f"(?s){message}"):
        ages(write(text))


def test_keys_settle_doubts(write):
    named = write("id,age\nAnn,61\nSD,64\nBo,70\nMax,70\n")
    assert [*ages(named, where={"id": "*|!Max"})] == ["Ann", "SD", "Bo"]
    assert [*ages(named, where={"id": "*"})] == ["Ann", "SD", "Bo", "Max"]
    assert ages(write("P00,55,b\n" + PEOPLE), header_row=2) == AGES
    assert ages(write(PEOPLE + "Mean,62,\n"), where={"site": "a|b"}) == AGES
    assert pd.isna(ages(write(PEOPLE.replace("70", "99.00")), missing=["99"])["P02"])
    assert ages(write(PEOPLE.replace("id", "")), columns={"id": "column A"}) == AGES
    assert ages(write(PEOPLE.replace("site", "Site [no.]")), where={"site_no": "b"}) == {"P02": 70}


def test_sheets_that_could_be_the_table_are_read_together_only_on_request(workbook):
    first, second = [["id", "age", "site"], ["P01", 61, "a"]], [["age", "id"], [70, "P02"]]
    path = workbook(Patients=first, Controls=second, Codes=[["name", "meaning"], ["a", "Boston"]])
    with pytest.raises(UserError, match=r"(?s)Patients, Controls .*sheet=all"):
        ages(path)
    assert ages(path, sheet=["all"]) == {"P01": 61, "P02": 70}
    assert ages(path, sheet=["controls"]) == ages(path, where={"sheet": "Controls"}) == {"P02": 70}
    parts = read_sheet(path, COLUMNS, Keys(sheet=["all"])).account.parts
    assert parts == {"Patients": "used", "Controls": "used", "Codes": "lacks the table's columns"}


def test_a_sheet_about_other_people_does_not_vanish_for_its_headers(workbook):
    first = [["id", "age"], ["P01", 61]]
    assert ages(workbook(Ages=first, Sites=[["id", "site"], ["P01", "a"]])) == {"P01": 61}
    with pytest.raises(UserError, match="Ages, More could each be the table"):
        ages(workbook(Ages=first, More=[["id", "years"], ["P02", 70]]))


def test_a_folder_s_other_files_are_listed_and_stop_nothing(write, tmp_path):
    write(PEOPLE, "ages.csv")
    write('"Unclosed, and\nid,age\nare explained here\n', "README.txt")
    write('"Tested" at home\nby JB\n', "log.txt")
    write("id,age\n", "aborted.csv")
    write("", "run.psydat")
    assert ages(tmp_path) == AGES
    assert read_sheet(tmp_path, COLUMNS).account.parts == {
        "README.txt": "not a table",
        "aborted.csv": "no rows",
        "ages.csv": "used",
        "log.txt": "lacks the table's columns",
        "run.psydat": "not a table",
    }


def test_a_workbook_s_cells_are_read_as_it_shows_them(workbook):
    def change(book):
        sheet = book["s"]
        sheet["A2"].number_format, sheet["A4"].number_format = "00", '"P"000'
        sheet.merge_cells("A2:A3")

    rows = [["id", "text"], [1, "one_x000D_\ntwo"], [None, datetime.date(2024, 3, 1)], [7, 2.0]]
    cells = read_sheet(workbook(change, s=rows), ["id"]).cells
    assert cells.to_numpy().tolist() == [["01", "one\ntwo"], ["01", "2024-03-01"], ["P007", "2"]]


def test_ids_are_one_whatever_their_case_spacing_and_final_full_stop(write):
    sheet = read_sheet(write("id\nP01\np01\nP 01\nP01.\nP1\n"), COLUMNS[:1])
    assert sheet.select(COLUMNS[:1])["id"].tolist() == ["P01"] * 4 + ["P1"]
    assert "read p01 as P01" in sheet.account.notices()[0]
    assert len({*map(match_key, ["1", "01", "1_2", "12", "1.2", "."])}) == 6


def test_participants_are_matched_by_that_rule_and_never_by_a_guess(write):
    people = read_participants(write("Subject ID,Group,Age\np01,Aphasia,61\n2,aphasia,ND\n"))
    found = people.of(["P01", "P09"])
    assert found.loc["P01"].tolist() == ["Aphasia", 61] and found.loc["P09"].isna().all()
    assert people.absent(["P01", "P09"]) == ["P09"]
    with pytest.raises(UserError, match="the id 2 where the data have 02"):
        people.of(["P01", "02"])
    with pytest.raises(UserError, match="rows 2, 3: a has more than one row"):
        read_participants(write("id,age\na,61\nA,70\n")).of(["a"])


def test_a_measure_that_cannot_be_read_stops_only_the_run_that_asks_for_it(write):
    path = write("id,age,aq\na,61,71.5\nb,70,999\nc,55,40\nd,48,99\ne,60,85\n")
    people = read_participants(path)
    assert [*people.values] == ["age"] and "aq was set aside" in people.sheet.account.notices()[0]
    with pytest.raises(UserError, match=r"row 3: aq '999' .*looks like a code.*missing=999"):
        people.require(["AQ"])
    assert read_participants(path, missing=["999"]).values["aq"].max() == 99


def test_a_measure_may_change_between_visits(write):
    people = read_participants(write("id,visit,age,aq\na,1,61,40\na,2,61,55\n"))
    assert people.of(["a", "a"], ["2", "1"])["aq"].tolist() == [55, 40]
    assert people.of(["a"])["age"].tolist() == [61] and people.of(["a"])["aq"].isna().all()
