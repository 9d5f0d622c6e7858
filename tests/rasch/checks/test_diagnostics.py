from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from scipy.special import expit

from simlab import rasch
from simlab.errors import UserError
from tests.rasch import truths

FIXTURES = Path(__file__).parents[1] / "fixtures"
FIT = ["infit", "outfit", "infit_t", "outfit_t"]


@pytest.fixture(scope="module")
def binary():
    return rasch.fit_rasch(rasch.read_responses(FIXTURES / "binary.csv").responses, method="cml")


def erm(name):
    return pd.read_csv(FIXTURES / f"erm_{name}.csv")


def drawn(logits, seed=0):
    person, item = np.indices(logits.shape).reshape(2, -1)
    correct = np.random.default_rng(seed).binomial(10, expit(logits)).ravel()
    rows = {"person": person, "item": item, "correct": correct, "trials": 10}
    return rasch.Responses.from_frame(pd.DataFrame(rows))


def test_items_match_erm_with_missing_cells(binary):
    columns = ["difficulty", "se", *FIT]
    items = binary.items_table().join(rasch.item_fit(binary))
    assert items[columns].to_numpy() == pytest.approx(erm("items")[columns].to_numpy(), abs=1e-4)


def test_people_and_reliability_match_erm(binary):
    persons = binary.persons_table().join(rasch.person_fit(binary)).query("not extreme")
    columns, expected = ["ability", *FIT], erm("persons")
    assert persons["person"].tolist() == expected["person"].tolist()
    assert persons[columns].to_numpy() == pytest.approx(expected[columns].to_numpy(), abs=1e-3)
    found = rasch.reliability(binary)["person_reliability"].item()
    assert found == pytest.approx(erm("model")["reliability"].item(), abs=1e-4)


def test_binomial_fit_statistics_are_standard_under_the_model_and_flag_a_noisy_item():
    rng = np.random.default_rng(0)
    logits = rng.normal(0.5, 1, (300, 1)) - np.linspace(-1, 1, 60)
    persons = rasch.person_fit(rasch.fit_rasch(drawn(logits), method="jml"))
    assert persons[["infit", "outfit"]].mean().tolist() == pytest.approx([1, 1], abs=0.04)
    assert persons[["infit_t", "outfit_t"]].std().tolist() == pytest.approx([1, 1], abs=0.12)
    logits[:, 7] = 0.5
    items = rasch.item_fit(rasch.fit_rasch(drawn(logits), method="jml"))
    assert items.index[items["infit"] > 1.5].tolist() == [7]


def test_split_half_matches_pandas():
    rng = np.random.default_rng(0)
    index = pd.MultiIndex.from_product(
        [range(20), range(6), list("abc")], names=["person", "trial", "item"]
    )
    trials = index.to_frame(index=False)
    trials["correct"] = rng.binomial(1, expit(trials["person"] / 5 - 2))
    table = rasch.split_half(trials).set_index("item")
    halves = trials.assign(odd=trials["trial"] % 2).pivot_table(
        "correct", "person", ["item", "odd"]
    )
    whole = trials.pivot_table("correct", "person", "item").corr()
    assert table.loc["b", "split_half"] == pytest.approx(halves["b", 0].corr(halves["b", 1]))
    assert table.loc["b", "cross_sentence"] == pytest.approx(whole.loc["b", ["a", "c"]].mean())
    across = [halves["b", k].corr(halves[other, 1 - k]) for other in "ac" for k in (0, 1)]
    assert table.loc["b", "cross_sentence_halves"] == pytest.approx(np.mean(across))


def test_chance_is_set_per_task():
    responses = rasch.simulated_responses()
    responses.correct[0] = torch.tensor([2.0] * 22)
    rows = rasch.against_chance(responses, 0.2, {"om": 0.1}).query("person == 'S01'")
    assert rows[["task", "at_or_below"]].to_numpy().tolist() == [["SPM", True], ["OM", False]]
    expected = stats.binomtest(22, 110, 0.1, alternative="greater").pvalue
    assert rows["p_above"].iloc[1] == pytest.approx(expected)
    with pytest.raises(UserError, match="no task gj"):
        rasch.against_chance(responses, by_task={"GJ": 0.5})


@pytest.mark.parametrize("keys", [{}, {"method": "jml"}, {"slopes": True}])
def test_coin_flips_misfit_and_nothing_else(keys, cases):
    responses = rasch.read_responses(cases / "conclusions" / "coin_items.csv").responses
    misfit = rasch.item_fit(rasch.fit_rasch(responses, **keys))["misfit"]
    assert responses.items["item"][misfit].tolist() == ["S004", "S009", "S013", "S018"]


@pytest.mark.parametrize("floor", [0, 0.5])
def test_reliability_is_the_squared_correlation_with_the_truth(floor):
    rng = np.random.default_rng(0)
    ability = rng.normal(0, 1.3, (3000, 1))
    fit = rasch.fit_rasch(truths.drawn(rng, ability - np.linspace(-1, 1, 8), 1, floor), floor=floor)
    expected = np.corrcoef(ability[:, 0], fit.ability[:, 0].numpy())[0, 1] ** 2
    assert rasch.reliability(fit)["person_reliability"].item() == pytest.approx(expected, abs=0.04)


def test_mean_squares_are_near_one_above_a_floor_and_for_ordered_scores():
    rng = np.random.default_rng(0)
    logits = truths.logits_of(rng, 200, 40)
    scores = (rng.random(logits.shape)[..., None] < expit(logits[..., None] - [-1, 1])).sum(-1)
    for responses, keys in [
        (truths.drawn(rng, logits, 10, 0.5), {"floor": 0.5}),
        (truths.counts(scores, 2, ordinal=True), {"scale": "graded"}),
    ]:
        persons = rasch.person_fit(rasch.fit_rasch(responses, **keys))
        assert persons["infit"].mean() == pytest.approx(39 / 40, abs=0.04)
        assert persons["infit_t"].std() == pytest.approx(1, abs=0.2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("people", "trials", "floor", "missing", "flagged"),
    [
        (300, 1, 0, 0, 1.0),
        (300, 1, 0, 0.3, 0.99),
        (300, 1, 0.5, 0, 0.89),
        (30, 1, 0, 0, 0.4),
        (30, 10, 0.5, 0.2, 0.975),
    ],
)
def test_coin_flips_are_flagged_as_often_as_the_manual_says(
    people, trials, floor, missing, flagged
):
    rng, items, persons = np.random.default_rng(0), [], []
    for _ in range(40):
        logits = truths.logits_of(rng, people, 20, sd=1)
        logits[:, :2] = -30 if floor else 0
        fit = rasch.fit_rasch(truths.drawn(rng, logits, trials, floor, missing))
        items.append(rasch.item_fit(fit)["misfit"])
        persons.append(rasch.person_fit(fit)["misfit"])
    coins, sound = np.array(items)[:, :2].mean(), np.array(items)[:, 2:].mean()
    print(f"coins: {coins}, sound items: {sound}, people: {np.mean(persons)}")
    assert sound <= 0.05 and np.mean(persons) <= 0.06
    assert coins == pytest.approx(flagged, abs=0.03)
