"""Tables on which a finding must be withheld, or must lead with a doubt."""

import numpy as np
import pandas as pd
import pytest

from simlab.errors import UserError
from tests.studies.comprehension.test_rasch_fit import draw, fit, saved, score, text


@pytest.mark.parametrize("keys", [{}, {"chance": 0.5}, {"method": "cml"}, {"floor": "estimate"}])
def test_coin_tosses_measure_nothing(keys, cases):
    result = fit(responses=cases / "conclusions/coin_tosses.csv", **keys)
    assert result.finding.startswith("The data cannot say how these 40 people differ")
    assert result.metrics["person_reliability"] == 0 and "misfit" not in result.finding


def test_coin_tosses_have_no_classes(cases):
    keys = {"model": "mixture", "method": "svi", "mixture": {"starts": 4, "svi_steps": 200}}
    result = fit(responses=cases / "conclusions/coin_tosses.csv", **keys)
    assert result.finding.startswith("The data cannot show classes")


@pytest.mark.parametrize("name", ["same_answers", "all_correct"])
@pytest.mark.parametrize("keys", [{}, {"method": "jml"}, {"model": "mixture"}])
def test_identical_answers_are_named_as_the_cause(name, keys, cases):
    with pytest.raises(UserError, match="Everyone answered alike"):
        fit(responses=cases / f"conclusions/{name}.csv", **keys)


def test_answers_in_which_0_means_correct_give_no_ability_in_the_finding(cases):
    files = {
        "responses": cases / "conclusions/reversed_answers.csv",
        "calibration": cases / "conclusions/reversed_items.csv",
    }
    finding = score(**files).finding
    assert finding.startswith("Do not use these abilities") and "1 means correct" in finding
    assert "logits" not in finding


def test_answers_to_another_test_misfit_first(tmp_path):
    items, rng = [f"w{k}" for k in range(60)], np.random.default_rng(0)
    table = saved(tmp_path, "t.csv", item=items, difficulty=np.linspace(-3, 3, 60))
    rows = {"person": np.repeat([*"ABC"], 60), "item": items * 3}
    answers = np.concatenate([[*half, *half[::-1]] for half in rng.integers(2, size=(3, 30))])
    result = score(calibration=table, responses=saved(tmp_path, "r.csv", **rows, correct=answers))
    assert "most people misfit the calibration (3 of 3" in result.finding


def test_t_scores_are_not_called_logits(tmp_path):
    items = [f"w{k}" for k in range(40)]
    difficulty = np.linspace(35, 65, 40)
    table = saved(tmp_path, "t.csv", item=items, difficulty=difficulty, slope=0.18)
    rows = pd.MultiIndex.from_product([[1, 2], items], names=["visit", "item"]).to_frame()
    correct = np.concatenate([difficulty < 45, difficulty < 55]).astype(int)
    file = saved(tmp_path, "r.csv", person="A", **rows.to_dict("list"), correct=correct)
    result = score(calibration=table, responses=file, population=(50, 10), short_form=5)
    captions = [getattr(item, "caption", "") for part in result.sections for item in part.items]
    labels = [f.get_supylabel() + f.axes[0].get_xlabel() for f in draw(result)]
    assert "logits" not in " ".join([result.finding, text(result), *captions, *labels])
    assert result.finding.count("T-score points") == 2


def test_a_second_ability_is_said_before_the_reliability(cases):
    result = fit(responses=cases / "conclusions/two_abilities.csv")
    assert result.finding.startswith("One scale does not hold (p ≤ 0.005): answers to q")
    pairs = result.tables["dependence"].head(10)[["item", "other_item"]]
    first_half = pairs.map(lambda name: int(name[1:]) <= 7)
    assert (first_half["item"] == first_half["other_item"]).all()


def test_published_tables_with_their_own_headers_give_the_published_scores(cases):
    tables = cases / "tables"
    files = {"calibration": tables / "bank.csv", "responses": tables / "bank_answers.csv"}
    assert score(**files, population=(0, 1)).metrics["mean_ability"] == pytest.approx(
        -0.521, abs=1e-3
    )
    result = score(
        calibration=tables / "t_scaled_items.csv",
        responses=tables / "t_scaled_answers.csv",
        calibration_columns={"slope": "discrimination_T"},
        population=(50, 10),
    )
    assert "T-score points, with a median error of 2.58" in result.finding
    assert "rose reliably in 0 of 10 comparisons, and fell in 0" in result.finding
