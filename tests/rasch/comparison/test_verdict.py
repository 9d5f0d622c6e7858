from dataclasses import replace

import pytest

from simlab.rasch.comparison.candidates import Ranking
from simlab.rasch.comparison.verdict import verdict
from tests.rasch.cohorts import candidate

SIMPLE = candidate("simple", 23, 0)


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        ([], "cannot say: their design"),
        ([candidate("task", 24, -1, 2)], "16 people are too few to rule one out"),
        ([candidate("task", 24, 6, 8)], "cannot settle it: one ability per task predicted"),
        ([candidate("task", 24, 1, 2)], "leads by under a standard error (elpd +1.0, SE 2.1)"),
        ([candidate("task", 24, 3, 2)], "cannot settle it: they lean to one ability per task"),
        ([candidate("task", 24, 9, 2)], "point to one ability per task"),
        ([candidate("task", 24, 9, 2, converged=False)], "did not converge"),
        (
            [
                candidate("task", 24, 20, 2, converged=False),
                candidate("task", 25, 21, 2, floor=True),
            ],
            "people about as well as one ability per task with guessing",
        ),
        (
            [candidate("task", 24, 20, 2), candidate("task", 25, 20, -2, False, floor=True)],
            "point to one ability per task:",
        ),
        (
            [candidate("simple", 24, 6, floor=True), candidate("task", 24, 9, 2)],
            "lead over one ability per person with guessing is too uncertain",
        ),
        (
            [candidate("simple", 45, 8, converged=False, slopes=True), candidate("task", 24, 9, 2)],
            "cannot say yet: one ability per person with items of unequal slope predicted",
        ),
        (
            [candidate("simple", 24, 12, floor=True), candidate("task", 24, 9, 2)],
            "Without allowing for guessing, the data would seem to show one ability per task",
        ),
        (
            [candidate("mixture", 46, 30, 2), candidate("two_abilities", 67, 27, -2, False)],
            "not enough, but the data cannot tell",
        ),
        (
            [candidate("two_abilities", 67, 5, 3), candidate("mixture", 69, 5, 3)],
            "lean to two correlated abilities (or",
        ),
        (
            [candidate("task", 24, 9, 2), candidate("sentence_group", 24, 10, -2)],
            "cannot tell one ability per sentence group from one ability per task",
        ),
    ],
)
def test_the_answer_claims_no_more_than_the_scores_show(others, expected):
    assert expected in verdict(Ranking([SIMPLE, *others]))


def test_one_ability_is_enough_only_with_enough_people():
    both = (SIMPLE, candidate("task", 24, -1, 2))
    doubled = [replace(one, pointwise=one.pointwise.repeat(2)) for one in both]
    assert "enough for these 32 people: no richer" in verdict(Ranking(doubled))
