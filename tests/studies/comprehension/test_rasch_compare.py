from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from simlab.errors import UserError
from simlab.studies import rasch_compare
from simlab.studies.rasch_compare.keys import RaschCompareConfig
from simlab.studies.result import Context
from tests.rasch.cohorts import ITEMS, one_ability, table, two_abilities, two_classes

QUICK = {"chains": 4, "warmup": 20, "draws": 60, "max_draws": 60, "starts": 12}
LAX = QUICK | {"rhat": 2, "ess": 10}


def compare(folder, responses, **keys):
    responses.to_frame().to_csv(folder / "responses.csv", index=False)
    config = RaschCompareConfig(
        responses=folder / "responses.csv", exact_draws=100, compare={"replicates": 2000}, **keys
    )
    return rasch_compare.run(config, Context())


@pytest.fixture(scope="module")
def by_task(tmp_path_factory):
    """Each task has two classes, unrelated to the other's; the first person did only one task."""
    folder, rng = tmp_path_factory.mktemp("compare"), np.random.default_rng(0)
    profiles = np.array([[3.0, 2, 1, -1], [-2, -2, 0, 1]])
    first, second = np.arange(24) % 2, np.arange(24) // 12
    logits = np.hstack([profiles[first], profiles[second]]) + rng.normal(0, 0.3, (24, 1))
    trials = np.full((24, 8), 10)
    trials[0, :4] = 0
    items = {"task": list("AAAABBBB"), "item": list("wxyz") * 2, "sentence_group": "all"}
    (folder / "pairs.csv").write_text("experimental,baseline\nx,w\nz,y\n")
    clinical = {"id": [f"p{i}" for i in range(24)], "lesion": 50 * first + rng.random(24)}
    pd.DataFrame(clinical).to_csv(folder / "people.csv", index=False)
    files = {"pairs": folder / "pairs.csv", "participants": folder / "people.csv"}
    responses = table(logits, rng, trials, pd.DataFrame(items))
    return compare(folder, responses, classes=2, mixture=LAX, **files)


def test_classes_that_differ_by_task_are_found_and_said(by_task):
    models = by_task.tables["models"]
    documented = "model classes log_likelihood parameters aic bic elpd elpd_se rank"
    assert list(models)[:9] == documented.split()
    assert models.query("model == 'simple'")[["floor", "slopes"]].head(4).value_counts().max() == 1
    assert models.query("model != 'simple'").groupby("model")["floor"].sum().tolist() == [
        1,
        1,
        1,
        1,
    ]
    models = models.query("not (floor or slopes or free_shape) and model != 'two_abilities'")
    assert models["model"].tolist() == ["simple", "task", "mixture", "mixture_per_task"]
    assert models["parameters"].tolist() == [24 + 7, 47 + 6, 2 * 10, 2 * 6 + 2 * 6]
    assert models["rank"].iloc[-1] == 1
    assert (models["bic"] - models["aic"]).tolist() == pytest.approx(
        (models["parameters"] * (np.log(188) - 2)).tolist()
    )
    assert "classes that differ by task (2 in B, 2 in A)" in by_task.finding


def test_every_model_is_checked_and_every_rasch_model_tested(by_task):
    exact, predictive = by_task.tables["exact_tests"], by_task.tables["predictive_checks"]
    assert exact["model"].value_counts().to_dict() == {"simple": 10, "task": 10}
    assert predictive["model"].nunique() == 4 and predictive["p"].between(0, 1).all()
    failures = (predictive["p"] < 0.05).groupby(predictive["model"]).sum()
    assert failures["simple"] >= 3 and failures["mixture_per_task"] == 0


def test_changes_and_clinical_measures_follow_the_classes(by_task):
    patterns = by_task.tables["class_changes"]["pattern"].value_counts()
    assert patterns.to_dict() == {"changed": 12, "low": 6, "high": 5}
    p = by_task.tables["clinical_tests"].set_index("block")["p"]
    assert p["A"] < 0.001 and p["B"] > 0.2


def test_every_figure_draws(by_task):
    drawn = {plot.name: len(plot.draw().axes) for plot in by_task.plots}
    assert drawn["predictive_checks"] == 10 and drawn["task_profiles"] == 2 and len(drawn) == 5


def test_an_unconverged_mixture_is_marked_and_not_ranked(tmp_path):
    result = compare(tmp_path, two_classes(), classes=2, mixture=QUICK)
    models = result.tables["models"]
    assert models["rank"].isna().tolist() == (models["model"] == "mixture").tolist()
    assert "cannot say yet" in result.finding
    for name in ("classes", "percent_correct", "profiles", "persons", "convergence", "modes"):
        assert not result.tables[name]["converged"].any()
    assert "NOT CONVERGED" in result.tables["information_criteria"]["note"].tolist()


def test_what_the_design_cannot_support_is_left_out_with_a_reason(tmp_path):
    responses = table(np.zeros((8, 3)) + np.linspace(-1, 1, 8)[:, None], np.random.default_rng(0))
    result = compare(tmp_path, responses, mixture=LAX)
    notices = " ".join(result.notices)
    assert all(why in notices for why in ("one task", "one sentence group", "pairs=FILE"))
    assert "8 people are too few" in result.finding
    assert not {"exact_tests", "predictive_checks", "class_changes"} & set(result.tables)


def test_a_block_in_unconnected_parts_loses_only_its_information_criteria(tmp_path):
    trials = np.full((12, 6), 10)
    trials[:6, :2] = trials[6:, 2:4] = 0
    responses = table(np.zeros((12, 6)), np.random.default_rng(0), trials)
    responses = replace(responses, items=responses.items.assign(sentence_group=list("aaaabb")))
    result = compare(tmp_path, responses, classes=2, mixture=LAX)
    row = result.tables["models"].set_index("label").loc["Ability per sentence group"]
    assert np.isnan(row["aic"]) and np.isfinite(row["elpd"])
    assert any("no joint ML fit" in notice for notice in result.notices)


def test_a_table_of_correct_answers_gets_no_finding(tmp_path, cases):
    config = RaschCompareConfig(responses=cases / "conclusions/all_correct.csv", mixture=LAX)
    assert rasch_compare.run(config, Context()).finding.startswith("The data cannot say: these")


def test_two_abilities_that_lead_are_said_named_and_checked(tmp_path):
    (tmp_path / "pairs.csv").write_text("experimental,baseline\ni1,i0\n")
    responses = two_abilities(0.3, 100, 0, 0, items=6, trials=20)
    keys = {"classes": 2, "floor": "none", "mixture": LAX, "pairs": tmp_path / "pairs.csv"}
    result = compare(tmp_path, responses, **keys)
    assert result.finding.startswith("The data point to two correlated abilities")
    assert "One is i0, i1, i2. The other is i3, i4, i5." in result.finding
    assert result.tables["loadings"]["ability"].tolist() == [1, 1, 1, 2, 2, 2]
    assert result.tables["predictive_checks"].query("model == 'two_abilities'")["p"].min() > 0.05
    assert (result.metrics["more_than_one_ability"], result.metrics["classes_lead"]) == (1, 0)


def test_too_many_exact_draws_are_refused_before_any_model_is_fitted(tmp_path, monkeypatch):
    monkeypatch.delattr("simlab.studies.rasch_compare.study.compare_with_defaults")
    responses = table(np.zeros((250, 22)), np.random.default_rng(0), items=ITEMS)
    responses.to_frame().to_csv(tmp_path / "responses.csv", index=False)
    config = RaschCompareConfig(responses=tmp_path / "responses.csv", exact_draws=1_000_000)
    with pytest.raises(UserError, match="Set exact_draws to 909,090 or less"):
        rasch_compare.run(config, Context())


def test_a_chosen_floor_is_said_checked_and_leaves_the_papers_tables_in_place(tmp_path):
    (tmp_path / "pairs.csv").write_text("experimental,baseline\ni1,i0\n")
    responses = one_ability("floor", (56, 6, 20), 1)
    responses = replace(responses, items=responses.items.assign(sentence_group="all"))
    keys = {"classes": 2, "chance": 0.5, "mixture": LAX, "pairs": tmp_path / "pairs.csv"}
    result = compare(tmp_path, responses, **keys)
    assert "allowing for guessing (a floor of 50%)" in result.finding
    assert result.metrics["more_than_one_ability"] == 0
    assert set(result.tables["floors"]["floor"]) == {0.5}
    assert result.tables["information_criteria"]["model"].tolist() == [
        "One ability",
        "Two abilities",
        "2 classes",
    ]
    assert set(result.tables["predictive_checks"]["model"]) == {
        "simple",
        "simple_floor",
        "mixture_2",
    }
    assert set(result.tables["exact_tests"]["model"]) == {"simple"}
    assert set(result.tables["profiles"]["floor"]) == {0}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"scale": "graded"}, "cannot take scale=graded"),
        ({"person_predictors": "age"}, "cannot take person_predictors"),
        ({"mixture": {"model": "mine.model"}}, "cannot be ranked"),
        ({"task_chance": {"OX": 0.2}}, "there is no task ox"),
    ],
)
def test_keys_that_the_ranking_cannot_honour_are_refused(keys, message):
    with pytest.raises(UserError, match=message):
        rasch_compare.run(RaschCompareConfig(**keys), Context())
