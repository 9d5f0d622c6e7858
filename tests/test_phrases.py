import pandas as pd

from simlab.phrases import count, decimal, interval, joined, with_minus
from simlab.studies.result import Part, Result, Section, Table


def test_only_negative_numbers_get_a_minus_sign():
    assert with_minus("-3 to -.5 (-0.2), z = -1") == "−3 to −.5 (−0.2), z = −1"
    typed = "P-1 on 2024-03-01, 3-month - set population=[-1,2] or floor=-1 with -m"
    assert with_minus(typed) == typed
    assert [decimal(-0.001), interval(-0.25, 1.5)] == ["0.00", "−0.25 to 1.50"]


def test_counts_and_lists_are_worded():
    counts = [count(1, "item"), count(1200, "item"), count(0, "person", "people")]
    assert counts == ["1 item", "1,200 items", "0 people"]
    assert [joined("abc"[:n]) for n in range(4)] == ["", "a", "a and b", "a, b and c"]


def test_a_result_joins_its_parts_in_order():
    first = Section("A", ["by -2", Table("t", pd.DataFrame(), "from -1")])
    parts = [
        Part(first, "It fell by -1.", "How.", ["Note.", ""], {"a": 1}),
        Part(),
        Part([Section("B", []), Section("C", [])], "Then.", ["How.", "More."], "Too.", {"b": 2}),
    ]
    result = Result.from_parts(parts, title="", main_table="t", objective="b", headline=["x", "a"])
    assert [section.title for section in result.sections] == ["A", "B", "C"]
    text, table = result.sections[0].items
    assert (result.finding, text, table.caption) == ("It fell by −1. Then.", "by −2", "from −1")
    assert (result.method, result.notices) == (["How.", "More."], ["Note.", "Too."])
    assert result.metrics == {"a": 1, "b": 2} and result.leading_metrics == ["b", "a"]
