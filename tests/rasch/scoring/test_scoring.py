"""Published tables, change between visits, information and short forms."""

import itertools

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import optimize, stats
from scipy.special import expit

from simlab import rasch
from simlab.errors import UserError
from simlab.rasch.mixture.calibration import MixtureCalibration
from simlab.rasch.scoring.direction import looks_reversed
from tests.rasch.truths import counts, drawn

DIFFICULTY, SLOPE = np.linspace(-2, 2, 12), np.tile([0.7, 1.9, 1.2], 4)


def published(difficulty=DIFFICULTY, population=None, **columns):
    items = [f"i{j}" for j in range(len(difficulty))]
    table = pd.DataFrame({"item": items, "difficulty": difficulty, **columns})
    return rasch.read_calibration(table, population)[0]


def chances(ability, floor=0.0):
    return floor + (1 - floor) * expit(SLOPE * (np.asarray(ability)[..., None] - DIFFICULTY))


def information(ability, floor=0.0):
    p, rise = (
        chances(ability, floor),
        chances(ability + 1e-5, floor) - chances(ability - 1e-5, floor),
    )
    return (rise / 2e-5) ** 2 / (p * (1 - p))


@pytest.mark.parametrize("floor", [0, 0.25])
def test_a_published_table_scores_on_its_own_scale(floor):
    answers = np.array([[1, 1, 1, 0, 1, 1, 0, 1, 0, 0, 0, 0], [1] * 12])
    scored = published(slope=SLOPE, floor=floor).score(counts(answers, 1))
    for row, y in zip(scored.itertuples(), answers, strict=True):

        def equation(ability, y=y):
            below, p, above = (chances(ability + h, floor) for h in (-1e-4, 0, 1e-4))
            first, second = (above - below) / 2e-4, (above - 2 * p + below) / 1e-8
            bias = (first * second / (p * (1 - p))).sum() / (2 * information(ability, floor).sum())
            return ((y - p) * first / (p * (1 - p))).sum() + (bias if floor or y.all() else 0)

        best = optimize.brentq(equation, -2, 6)  # Warm (1989), where ML may be infinite
        expected = [best, information(best, floor).sum() ** -0.5]
        assert [row.ability, row.se] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("mean", "unit"), [(0, 1), (50, 10)])
def test_a_published_population_gives_posterior_means_however_far_out_the_person(mean, unit):
    answers = np.array([[5, 5, 5, 4, 5, 4, 3, 4, 3, 1, 0, 1], [1] + [0] * 11, [0] * 12])
    grid = np.linspace(-9, 9, 1999)
    table = published(mean + unit * DIFFICULTY, (mean, unit), slope=SLOPE / unit)
    density = stats.binom.pmf(answers[:, None], 20, chances(grid)).prod(2) * stats.norm.pdf(grid)
    expected = mean + unit * (density @ grid / density.sum(1))
    assert table.score(counts(answers, 20))["ability"].tolist() == pytest.approx(expected)
    assert table.unit == ("T-score points" if mean else "points")


@pytest.mark.parametrize("floor", [0, 0.25])
def test_reversed_answers_are_noticed_on_a_short_test_and_sound_ones_are_not(floor):
    rng, calibration, noticed = np.random.default_rng(0), published(floor=floor), []
    for _ in range(40):
        sound = drawn(rng, rng.normal(0, 1.5, (8, 1)) - DIFFICULTY, 1, floor)
        swapped = counts(1 - sound.correct.numpy(), 1)
        noticed.append([looks_reversed(calibration, table) for table in (sound, swapped)])
    false, true = np.mean(noticed, 0)
    assert false == 0 and true >= 0.85


def test_a_repeated_item_is_named():
    table = pd.DataFrame({"item": ["cat", "dog", "Cat"], "difficulty": [0, 1, 2]})
    with pytest.raises(UserError, match=r"an item is repeated \(cat, Cat\)"):
        rasch.read_calibration(table)


def twice(rng, first, second, trials, floor, forms=False):
    """People at two visits; with forms, the easier half of the items and then the harder."""
    ability = np.stack([first, second], 1).reshape(-1, 1)
    later = (np.arange(len(ability)) % 2)[:, None]
    trials = trials * ((later == (DIFFICULTY > 0)) | (not forms))
    people = tuple(np.arange(len(first)).repeat(2).astype(str))
    return drawn(
        rng, ability - DIFFICULTY, trials, floor, people=people, visits=("a", "b") * len(first)
    )


@pytest.mark.parametrize(
    ("trials", "floor", "forms"), [(1, 0, False), (10, 0, True), (3, 0.5, False), (10, 0.5, True)]
)
def test_one_in_twenty_of_the_unchanged_change_reliably(trials, floor, forms):
    rng, calibration = np.random.default_rng(0), published(population=(0, 1.3), floor=floor)
    ability = rng.normal(0, 1.3, 3000)
    same, better = (
        rasch.reliable_change(
            calibration, twice(rng, ability, ability + gain, trials, floor, forms)
        )
        for gain in (0, 2)
    )
    print(trials, floor, forms, same["reliable"].mean(), better["reliable"].mean())
    assert 0.035 < same["reliable"].mean() < 0.065
    assert (better["direction"] == "rise").mean() > 0.4


def test_a_guesser_is_the_same_on_easy_and_on_hard_items():
    rng, guessers = np.random.default_rng(0), np.full(1000, -30.0)
    responses = twice(rng, guessers, guessers, 20, 0.5, forms=True)
    plain, floored = (
        rasch.reliable_change(published(population=(0, 2), floor=floor), responses)
        for floor in (0, 0.5)
    )
    assert plain["reliable"].mean() > 0.99 and floored["reliable"].mean() < 0.04
    assert floored["change"].isna().mean() > 0.99


def test_the_limit_of_someone_at_chance_is_the_end_of_the_likelihood_interval():
    half = np.full((1, len(DIFFICULTY)), 10)
    row = published(floor=0.5).score(counts(half, 20)).iloc[0]
    p = chances(row["at_most"], 0.5)
    assert row["at_chance"]
    assert (10 * np.log(0.25 / (p * (1 - p)))).sum() == pytest.approx(1.92, abs=0.15)


def test_a_guesser_has_an_ability_only_on_items_as_easy_as_the_whole_test():
    everything, easy, hard = np.ones(12), DIFFICULTY < 0, DIFFICULTY > 0
    trials = 20 * np.stack([everything, np.arange(12) != 6, easy, hard])
    rasch_model = published(population=(0, 2), floor=0.5)
    draws = {"logits": -rasch_model.difficulty, "floor": rasch_model.floor}
    one = torch.ones(1, dtype=torch.float64)
    mixture = MixtureCalibration(
        rasch_model.items,
        one[None],
        draws["logits"][None, None],
        2 * one,
        floor=draws["floor"][None],
    )
    for calibration in (rasch_model, mixture):
        persons = calibration.score(counts(trials / 2, trials))
        assert persons["at_chance"].all() and np.isfinite(persons["at_most"]).all()
        assert persons["ability"].isna().tolist() == [False, False, True, True]

        rows = {"person": "A", "visit": [1, 2], "item": ["i11", "i0"], "trials": 200}
        for correct, direction in (([100, 100], ""), ([100, 200], "rise"), ([200, 100], "fall")):
            visits = pd.DataFrame(rows).assign(
                correct=correct, item="i5" if direction else rows["item"]
            )
            change = rasch.reliable_change(calibration, rasch.Responses.from_frame(visits)).iloc[0]
            assert change["direction"] == direction and np.isnan(change["change"])


@pytest.mark.slow
@pytest.mark.parametrize("population", [(0, 1.3), None])
def test_the_items_given_move_no_guesser_s_ability(population):
    rng, difficulty = np.random.default_rng(0), np.linspace(-2, 2, 20)
    trials = np.zeros((601, 20))
    trials[0] = 10
    for own in trials[1:]:
        weights = np.exp(rng.normal(0, 0.7) * difficulty)
        own[rng.choice(20, 10, replace=False, p=weights / weights.sum())] = 20
    calibration = published(difficulty, population, floor=0.5)
    ability = calibration.score(counts(trials / 2, trials))["ability"]
    print(ability.notna().mean(), (ability - ability[0]).abs().max())
    assert ability.notna().mean() > 0.2 and (ability - ability[0]).abs().max() < 0.35


@pytest.mark.slow
def test_guessers_on_easy_and_hard_forms_make_no_difference_between_groups():
    rng, difficulty, easy = np.random.default_rng(0), np.linspace(-2, 2, 12), np.arange(60) < 30
    trials = 10 * np.where(easy[:, None], difficulty < 1, difficulty > -1)
    forms, false = pd.DataFrame({"form": np.where(easy, "easy", "hard")}), 0
    for _ in range(40):
        ability = np.where(rng.random(60) < 0.2, -30, rng.normal(0.5, 1, 60))
        correct = rng.binomial(trials, 0.5 + 0.5 * expit(ability[:, None] - difficulty))
        responses = counts(correct, trials, covariates=forms)
        fit = rasch.fit_rasch(responses, chance=0.5, person_predictors=["form"])
        false += fit.effects_table()["p"][0] < 0.05
    print(false)
    assert false <= 5


def test_an_item_that_cannot_be_guessed_lifts_someone_above_chance():
    calibration = published(floor=np.where(np.arange(len(DIFFICULTY)) == 0, 0, 0.5))
    correct = np.full((2, len(DIFFICULTY)), 10)
    correct[:, 0] = 0, 5
    assert calibration.score(counts(correct, 20))["at_chance"].tolist() == [True, False]


def test_information_is_fisher_s():
    table = rasch.information_table(published(slope=SLOPE, floor=0.25))
    expected = information(table["ability"].to_numpy(), 0.25).sum(1)
    assert table["information"].to_numpy() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("abilities", [(-3, 3), (-2, 0), (1, 1)])
@pytest.mark.parametrize("length", [1, 3, 6])
def test_the_short_form_is_the_best_of_all(length, abilities):
    by_item = information(np.linspace(*abilities, 21), 0.25)
    forms = itertools.combinations(range(12), length)
    best = min(forms, key=lambda form: (1 / by_item[:, form].sum(1)).mean())
    form = rasch.short_form(published(slope=SLOPE, floor=0.25), length, abilities)
    assert sorted(form.index) == list(best)
