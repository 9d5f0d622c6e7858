"""Item banks as R's packages head them. No column of numbers is dropped unasked."""

import numpy as np
import pandas as pd
import pytest

from simlab.errors import UserError
from simlab.questions import OpenQuestions
from simlab.rasch.scoring.published import read_calibration

A, B, C = np.array([0.8, 1.5, 2.0]), np.array([-1.0, 0.2, 1.5]), np.array([0.1, 0.2, 0.25])
ITEMS = ["mean", "sum", "cat"]


def parameters(source, **columns):
    calibration = read_calibration(source, columns=columns)[0]
    assert calibration.items["item"].tolist() == ITEMS
    return np.array([calibration.slope, calibration.difficulty, calibration.floor])


def asked(source, **columns):
    with pytest.raises(OpenQuestions) as stop:
        read_calibration(source, columns=columns)
    return [[o.key.partition(".")[2] for o in q.options] for q in stop.value.questions]


@pytest.fixture
def bank(tmp_path):
    def bank(**columns):
        """As R's write.csv saves it, with the items' names under no header."""
        pd.DataFrame(columns, ITEMS).to_csv(tmp_path / "bank.csv")
        return tmp_path / "bank.csv"

    return bank


@pytest.mark.parametrize(
    "columns",
    [
        {"a": A, "b": B, "c": C},
        {"a": A, "b": B, "g": C, "u": 1},
        {"Gussng": C, "Dffclt": B, "Dscrmn": A},
        {"difficulty": B, "discrimination": A, "guessing": C, "se": 0.1, "category": "noun"},
    ],
)
def test_documented_headers_need_no_key(bank, columns):
    np.testing.assert_allclose(parameters(bank(**columns)), [A, B, C])


@pytest.mark.parametrize(
    "columns", [{"item": ITEMS, "b": ""}, {"item": "", "b": B}, {"item": ITEMS, "intercept": ""}]
)
def test_an_empty_column_that_has_no_default_is_named(columns):
    with pytest.raises(UserError, match="has no value"):
        read_calibration(pd.DataFrame(columns))


def test_d_is_mirts_intercept_or_catrs_ceiling_by_a_key(bank):
    mirt = bank(a1=A, d=-A * B, g=C, u=1)
    assert asked(mirt) == [["intercept", "ceiling", "ignore"]]
    np.testing.assert_allclose(parameters(mirt, intercept="d"), [A, B, C])
    cat_r = bank(a=A, b=B, c=C, d=1)
    assert asked(cat_r) == [["ceiling", "intercept", "ignore"]]
    np.testing.assert_allclose(parameters(cat_r, ceiling="d"), [A, B, C])
    with pytest.raises(UserError, match="both a difficulty and an intercept"):
        parameters(cat_r, intercept="d")
    with pytest.raises(UserError, match="ceiling is not 1"):
        parameters(bank(a=A, b=B, d=0.9), ceiling="d")


def test_other_numbers_are_asked_about_at_once_and_settled_by_name(bank):
    path = bank(Schwierigkeit=B, discrimination_T=A, c=C, aoa=[3, 4, 5])
    assert [options[0] for options in asked(path)] == ["slope", "difficulty", "ignore"]
    found = parameters(path, difficulty="Schwierigkeit", slope="discrimination_T", ignore=["aoa"])
    np.testing.assert_allclose(found, [A, B, C])
    assert asked(bank(b=B, slope=A, a=2 * A)) == [["ignore", "floor"]]


def test_the_discrimination_in_simlabs_own_items_is_no_slope():
    own = pd.DataFrame({"item": ITEMS, "difficulty": B, "correct": 7, "discrimination": A})
    np.testing.assert_allclose(parameters(own.assign(discrimination_z=0.3))[:2], [[1, 1, 1], B])
