"""Floors, slopes and ordered scores, against R's mirt and known truths."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from simlab.errors import UserError
from simlab.rasch import Responses, fit_rasch, item_fit, read_responses
from simlab.rasch.estimation.irt.likelihood import fit_marginal
from simlab.rasch.estimation.irt.structure import Specification
from simlab.rasch.estimation.scales import count_answers
from tests.rasch.truths import FIXTURES, counts, drawn, logits_of, stored

MIRT = pd.read_csv(FIXTURES / "mirt_fits.csv", index_col="model")


@pytest.mark.parametrize("name", MIRT.index)
def test_each_model_matches_mirt_with_missing_cells(name):
    kind, slopes, expected = name.split()[0], "slopes" in name, MIRT.loc[name]
    keys = {"floor": 0.25} if kind == "floor" else {"scale": kind}
    fit = fit_rasch(stored("g" if kind == "floor" else "s")[0], slopes=slopes, **keys)
    assert fit.log_likelihood == pytest.approx(expected["log_likelihood"], abs=1e-3)
    assert fit.parameters == expected["parameters"]
    # mirt's abilities have mean 0 and SD 1, and its common slope is the SD here.
    first, mean, sigma = fit.items_table().iloc[0], float(fit.mean), float(fit.sigma)
    found = {
        "slope": first["slope"] * sigma,
        "slope_se": first.get("slope_se", float(fit.sigma_se)),
        "threshold": (first.get("threshold_1", first["difficulty"]) - mean) / sigma,
        "ability": (float(fit.ability[0]) - mean) / sigma,
        "ability_se": float(fit.ability_se[0]) / sigma,
    }
    if slopes:
        found["threshold_se"] = first.get("threshold_1_se", first["se"])
    assert found == pytest.approx(expected[list(found)].to_dict(), abs=2e-3)


def test_real_data_match_mirt(outside):
    folder = outside / "rasch"
    expected = json.loads((folder / "wider_models.json").read_text())
    rows = pd.read_csv(folder / "verbagg_graded.csv")
    tables = {
        "lsat6": read_responses(folder / "lsat6.csv").responses,
        "verbagg_graded": Responses.from_frame(rows),
        "verbagg_graded, score > 0": Responses.from_frame(
            rows.assign(correct=rows["score"].clip(0, 1))
        ),
    }
    for table, responses in tables.items():
        for name, reference in expected[table].items():
            if not name.startswith("predictors"):
                scale = name.split()[0].replace("slopes", "binomial")
                fit = fit_rasch(responses, scale=scale, slopes="slopes" in name)
                assert fit.log_likelihood == pytest.approx(reference["log_likelihood"], abs=2e-3)
                assert fit.parameters == reference["parameters"]


@pytest.mark.parametrize("scale", ["binomial", "partial_credit", "graded"])
def test_the_information_is_the_gradient_s_derivative(scale):
    responses, groups = stored("g" if scale == "binomial" else "s")
    member = torch.tensor((groups == "b").to_numpy(float))[:, None]
    floors = [None if scale == "binomial" else 0.0]
    model = Specification(
        scale, responses.blocks("task"), floors, True, means=member, spreads=member
    )
    fit = fit_marginal(count_answers(scale, responses.correct, responses.trials), model)
    slopes = [
        (fit.likelihood(fit.point - step).gradient - fit.likelihood(fit.point + step).gradient)
        / 2e-5
        for step in 1e-5 * torch.eye(len(fit.point), dtype=torch.float64)
    ]
    exact = torch.stack(slopes).inverse().diagonal().sqrt()
    assert fit.covariance.diagonal().sqrt().numpy() == pytest.approx(exact.numpy(), rel=1e-2)


@pytest.mark.parametrize(
    ("keys", "missing"),
    [
        ({}, 0),
        ({"slopes": True, "floor": "estimate"}, 0),
        ({"scale": "graded", "slopes": True}, 0.3),
    ],
)
def test_a_long_test_s_shortcuts_give_what_the_whole_matrix_and_every_node_give(
    keys, missing, monkeypatch
):
    rng, ordered = np.random.default_rng(0), "scale" in keys
    floor = 0.25 * ("floor" in keys)
    responses = drawn(
        rng,
        logits_of(rng, 70, 220) / (3 if ordered else 2),
        2 if ordered else 4,
        floor,
        missing,
        ordinal=ordered,
    )
    quick = fit_rasch(responses, method="mml", **keys)
    monkeypatch.setattr("simlab.rasch.estimation.population.LONG_TEST", 10**6)
    monkeypatch.setattr("simlab.rasch.estimation.irt.structure.LONG_TEST", 10**6)
    whole = fit_rasch(responses, method="mml", **keys)
    assert quick.log_likelihood == pytest.approx(whole.log_likelihood, abs=1e-4)
    for name, values in whole.columns.items():
        tolerance = 0.01 if name.endswith("se") else 1e-3
        assert torch.allclose(quick.columns[name], values, tolerance, 1e-3, equal_nan=True), name


@pytest.mark.parametrize(("people", "items", "trials"), [(30, 8, 2000), (3500, 12, 1)])
def test_a_vanishing_floor_gives_the_rasch_fit(people, items, trials):
    rng = np.random.default_rng(0)
    responses = drawn(rng, logits_of(rng, people, items), trials, missing=0.3)
    plain, wider = (fit_rasch(responses, floor=floor) for floor in (0, 1e-12))
    assert wider.log_likelihood == pytest.approx(plain.log_likelihood, abs=1e-3)
    for name in ("difficulty", "difficulty_se", "sigma", "sigma_se"):
        assert torch.allclose(getattr(wider, name), getattr(plain, name), rtol=5e-3, atol=1e-4)


def test_an_adaptive_test_is_not_stretched(cases):
    fit = fit_rasch(read_responses(cases / "conclusions" / "adaptive.csv").responses)
    difficulty = fit.items_table().sort_values("item")["difficulty"]
    assert np.polyfit(np.linspace(-2.5, 2.5, 60), difficulty, 1)[0] == pytest.approx(1, abs=0.1)
    assert not fit.calibration.floor.any() and item_fit(fit)["misfit"].sum() <= 3


def test_items_at_the_floor_or_the_ceiling_get_stand_ins_and_spoil_no_other_error():
    rng = np.random.default_rng(1)
    responses = drawn(rng, logits_of(rng, 60, 8), 20, floor=0.5)
    responses.correct[:, 0], responses.correct[:, 1] = 20, 9
    fit, rest = (fit_rasch(r, chance=0.5) for r in (responses, responses.select(items=range(2, 8))))
    assert fit.items_table()["extreme"].tolist() == [True, True] + [False] * 6
    assert torch.allclose(fit.difficulty_se[2:], rest.difficulty_se, rtol=1e-2)
    assert torch.allclose(fit.ability, rest.ability, atol=1e-2)
    assert fit.difficulty.argsort()[[0, -1]].tolist() == [0, 1] and fit.difficulty.abs().max() < 20
    assert item_fit(fit)["at_floor"].tolist() == [False, True] + [False] * 6


def test_an_item_entered_twice_has_a_slope_that_runs_away():
    rng = np.random.default_rng(0)
    responses = drawn(rng, logits_of(rng, 200, 6))
    responses.correct[:, 5] = responses.correct[:, 2]
    with pytest.raises(UserError, match="slope of i2, i5 runs away"):
        fit_rasch(responses, slopes=True)


def test_an_empty_score_category_is_named():
    responses = stored("s")[0]
    responses.correct[:, 1][responses.correct[:, 1] == 1] = 2
    with pytest.raises(UserError, match=r"category is empty.*no one scored 1 on s2"):
        fit_rasch(responses, scale="graded")


@pytest.mark.parametrize(
    ("table", "keys", "message"),
    [
        ("s", {}, "not counts of trials"),
        ("s", {"scale": "graded", "floor": 0.5}, "cannot fit a floor"),
        ("s", {"scale": "graded", "method": "cml"}, "method=cml cannot fit scale"),
        ("g", {"floor": 0.5, "method": "jml"}, "method=jml cannot fit floor"),
        ("g", {"floor": "auto", "slopes": True, "method": "cml"}, "cannot fit floor, slopes"),
        ("g", {"floor": 0.95}, "No item has a usable difficulty"),
    ],
)
def test_what_cannot_be_fitted_is_refused(table, keys, message):
    with pytest.raises(UserError, match=message):
        fit_rasch(stored(table)[0], **keys)


def test_counts_of_trials_are_not_taken_for_ordered_scores():
    with pytest.raises(UserError, match="needs one score"):
        fit_rasch(replace(stored("s")[0], ordinal=False), scale="graded")


@pytest.mark.parametrize("seed", range(1, 10, 2))
def test_tiny_tables_give_finite_estimates_or_a_message(seed):
    rng = np.random.default_rng(seed)
    people, items, trials = rng.integers(2, 12), rng.integers(1, 6), rng.choice([1, 3, 50])
    responses = drawn(rng, 2 * logits_of(rng, people, items), trials, 0.3, 0.1).answered()
    scores = counts(rng.integers(0, 3, (people + 6, items)), 2, ordinal=True)
    for table, keys in [
        (responses, {"floor": "estimate"}),
        (responses, {"chance": 0.5, "slopes": True}),
        (scores, {"scale": "graded", "slopes": seed < 7}),
    ]:
        try:
            fit = fit_rasch(table, **keys)
        except UserError as error:
            assert "did not converge" not in str(error)
        else:
            assert fit.ability.isfinite().all() and fit.ability_se.min() > 0.01
            assert fit.difficulty.isfinite().all() and len(item_fit(fit)) == len(table.items)


@pytest.mark.slow
@pytest.mark.parametrize("people", [60, 300])
def test_intervals_of_five_binary_items_cover_by_default(people):
    rng, difficulty, covered = np.random.default_rng(0), np.linspace(-1.5, 1.5, 5), []
    for _ in range(200):
        fit = fit_rasch(drawn(rng, rng.normal(0, 1, (people, 1)) - difficulty))
        covered.append(
            np.abs(fit.difficulty.numpy() - difficulty) < 1.96 * fit.difficulty_se.numpy()
        )
    print("coverage:", np.mean(covered))
    assert np.mean(covered) >= 0.92
