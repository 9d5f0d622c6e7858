"""Visits are ordered by what their names settle, or by a key; never by the file's order."""

from datetime import date

import pytest

from simlab.questions import OpenQuestions
from simlab.tables import Keys, in_time_order, read_dates, visit_key


@pytest.mark.parametrize(
    "order",
    [
        "-1|0|2|10",
        "T2|T10",
        "pre 1|pre 2",
        "0001|0002",
        "1.5|2.0|12.5",
        "2019|2021",
        "2E+00|1E+01",
        "1 month|3 months|12 months",
        "screening|Baseline|post-treatment|Follow up",
        "test|retest",
        "2023-12-01|2024-02-01",
        "03/2024|01/2025",
        "11.2023|3.2024",
        "03/01/2022|09/06/2022",
        "25.1.22|3.2.22",
        "1 Feb 2024|3 Mar 2024",
        "2024-01-01 9:00|2024-01-01 10:00",
    ],
)
def test_names_that_settle_the_order(order):
    names = order.split("|")
    assert in_time_order(names) == in_time_order(reversed(names)) == names


@pytest.mark.parametrize(
    ("order", "suggested"),
    [
        ("pre|post|3-month follow-up", True),
        ("baseline|6 weeks|3 months|1 year", False),
        ("baseline|week 2|post", False),
        ("baseline|pre", False),
        ("2 weeks before|1 week before", False),
        ("-2 weeks|1 week|1.5 months", False),
        ("pre 4 weeks|pre 1 week", False),
        ("days before 9|days before 2", False),
        ("15.01|02.03", False),
        ("1123|0324", False),
        ("T-1|T-0", False),
        ("home|clinic", False),
        ("011223|010224", False),
    ],
)
def test_other_names_are_asked_about_and_a_suggestion_is_right(order, suggested):
    names = order.split("|")
    with pytest.raises(OpenQuestions) as stop:
        in_time_order(names)
    (option,) = stop.value.questions[0].options
    assert (option.key, option.suggested) == ("visits", tuple(names) if suggested else ())
    assert in_time_order(reversed(names), Keys(visits=[*map(str.upper, names)])) == names


def test_a_visit_that_the_key_leaves_out_is_asked_about():
    with pytest.raises(OpenQuestions, match="visits leaves out c"):
        in_time_order("abc", Keys(visits=["a", "b"]))


def test_day_or_month_first_is_asked_unless_a_date_shows_it():
    dates = ["01/02/2024", "02/01/2024"]
    for read in (in_time_order, read_dates):
        with pytest.raises(OpenQuestions, match="date_order"):
            read(dates)
    assert in_time_order(dates, Keys(date_order="day_first")) == dates[::-1]
    assert read_dates([*dates, "01/13/2024"])[dates[0]] == date(2024, 1, 2)


def test_the_forms_of_one_date_and_of_one_visit():
    forms = ["45322", "20240131", "Jan 31, 2024", "31JAN2024", "2024_Jan_31_1200", "31.1.24 9:30"]
    assert set(read_dates(forms).values()) == {date(2024, 1, 31)}
    assert len({*map(visit_key, ["V1", "visit 01", "1.0", "T1"])}) == 1
