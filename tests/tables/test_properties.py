"""Seeded property tests: the standard library writes the files, and simlab reads them."""

import csv
import io
import unicodedata
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simlab.errors import UserError
from simlab.tables import Column, read_table, read_text, write_table
from simlab.tables.summaries import suggests_summary

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)
COLUMNS = [Column("score", "number", blank=True), Column("id"), Column("trials", "count")]
WESTERN = "aZ07e éñüßœ€’.,;|\t\n\"'=+-@%"
PHONETIC = "aˈʃθɡːŋ漢ж😀 ,'"


def ids(alphabet):
    """Any text but a summary's label, such as %, which is asked about at a table's foot."""
    texts = st.text(alphabet, min_size=1, max_size=8).map(str.strip)
    return texts.filter(lambda text: text and not suggests_summary(text))


def rows(alphabet):
    scores = st.none() | st.floats(allow_nan=False, allow_infinity=False)
    return st.lists(st.tuples(scores, ids(alphabet), st.integers(0, 10**9)), min_size=1, max_size=6)


def assert_rows(frame, expected):
    scores, names, trials = zip(*expected, strict=True)
    np.testing.assert_array_equal(frame.score, np.array(scores, dtype=float))
    assert (frame.id.tolist(), frame.trials.tolist()) == (list(names), list(trials))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "table.csv"


@seeded
@given(
    table=rows(WESTERN.replace("'", "")),
    form=st.sampled_from([(",", "."), ("\t", "."), (";", ",")]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    missing=st.sampled_from(["", "NA", "ND", "."]),
    above=st.lists(st.sampled_from([[], ["Scores, 2024"], ["id", "run 3"]]), max_size=3),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_every_form_gives_the_values_back(
    path, table, form, encoding, line_end, missing, above, quoting
):
    delimiter, mark = form
    writer = csv.writer(
        text := io.StringIO(), delimiter=delimiter, lineterminator=line_end, quoting=quoting
    )
    writer.writerows([*above, ["Score", " ID", "trials "]])
    for score, *rest in table:
        writer.writerow([missing if score is None else repr(score).replace(".", mark), *rest])
    path.write_bytes(text.getvalue().encode(encoding))
    assert_rows(read_table(path, COLUMNS), table)


@seeded
@given(rows(WESTERN) | rows(PHONETIC))
def test_what_simlab_writes_it_reads_back_and_no_cell_is_a_formula(path, table):
    write_table(pd.DataFrame(table, columns=["score", "id", "trials"]), path)
    assert_rows(read_table(path, COLUMNS), table)
    for _, cell, _ in csv.reader(io.StringIO(path.read_text("utf-8-sig"))):
        assert cell[0] not in "=+@" and (cell[0] != "-" or float(cell) <= 0)


@seeded
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")) | st.text(PHONETIC))
def test_utf8_is_never_taken_for_another_encoding(path, text):
    path.write_bytes(text.encode())
    assert read_text(path) == unicodedata.normalize("NFC", text)


@seeded
@given(st.binary(max_size=40) | st.text('01.,;"e-%\n\rx ', max_size=40).map(str.encode))
def test_any_content_gives_a_sound_table_or_a_message(path, body):
    path.write_bytes(b"score,id,trials\n" + body)
    with suppress(UserError):
        frame = read_table(path, COLUMNS)
        assert frame.id.notna().all() and (frame.trials >= 0).all()
