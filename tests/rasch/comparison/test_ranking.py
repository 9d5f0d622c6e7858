from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from simlab.errors import UserError
from simlab.rasch.comparison.candidates import Ranking
from simlab.rasch.comparison.ranking import rank_models
from simlab.rasch.comparison.verdict import is_firm, verdict
from simlab.rasch.data.example import simulated_responses
from simlab.rasch.data.responses import Responses
from simlab.rasch.mixture.modes import estimate_mixture
from tests.rasch.cohorts import (
    candidate,
    caplan,
    classes_above_a_floor,
    one_ability,
    paper_sized,
    table,
    two_classes,
)

TOO_SMALL = pytest.mark.xfail(
    strict=True, reason="15 of 20: above a floor, a class of four can gain under a standard error"
)


def test_the_simplest_model_within_one_paired_error_of_the_best_is_chosen():
    simple, task = candidate("simple", 23, 0), candidate("task", 24, 9)
    assert Ranking([simple, task, candidate("mixture", 46, 12, noise=4)]).chosen is task
    ranking = Ranking([simple, task, candidate("mixture", 46, 12, noise=2)])
    assert ranking.table()["rank"].tolist() == [3, 2, 1]


def test_errors_are_paired_by_person():
    ranking = Ranking([candidate("simple", 23, 0, noise=50), candidate("task", 24, 3, noise=51)])
    assert ranking.chosen.model == "task"
    assert ranking.table()["difference_se"][0] == pytest.approx((16 / 15) ** 0.5)


def test_one_ability_is_simpler_than_any_structure_whatever_its_parameters():
    sloped = candidate("simple", 45, 8, slopes=True)
    assert (
        Ranking([candidate("simple", 23, 0), candidate("task", 24, 9, 2), sloped]).chosen is sloped
    )


@pytest.mark.parametrize(("gain", "label"), [(3, "simple"), (5, "simple + floor")])
def test_a_floor_is_kept_only_for_a_gain_that_matters(gain, label):
    both = [candidate("simple", 23, 0), candidate("simple", 24, gain, 1, floor=True)]
    assert Ranking(both).chosen.label == label


def test_an_unconverged_model_is_never_ranked():
    table = Ranking(
        [candidate("simple", 23, 0), candidate("task", 24, 99, converged=False)]
    ).table()
    assert table["rank"].isna().tolist() == [False, True]


def test_the_embedded_data_choose_their_three_classes_and_stop_at_an_empty_fourth():
    ranking = rank_models(simulated_responses())
    assert ranking.chosen.label == "3 classes" and is_firm(ranking)
    mixtures = ranking.table().query("model == 'mixture' and not floor")
    assert mixtures["classes"].tolist() == [2, 3, 4]
    assert mixtures["rank"].isna().tolist() == mixtures["empty_class"].tolist() == [0, 0, 1]
    per_task = ranking.papers.candidates[-1]
    assert per_task.label == "Classes per task (SPM 2, OM 3)"
    assert per_task.elpd == pytest.approx(
        sum(r.papers.chosen.elpd for r in ranking.within_tasks.values())
    )


def test_asking_only_for_too_many_classes_does_not_give_one_ability():
    ranking = rank_models(two_classes(1, trials=40), classes=[3, 4], floor="none", slopes=False)
    assert ranking.chosen.label == "2 classes"
    without = ranking.only(lambda one: one.classes != 2)
    assert "3 classes of people predicted held-out people better" in verdict(without)


def test_a_person_is_scored_by_a_fit_that_has_not_seen_them():
    responses = two_classes(people=12)
    scored = rank_models(responses, classes=[2], folds=12, floor="none").papers.candidates[1]
    for person in (0, 11):
        others = estimate_mixture(responses.select(people=torch.arange(12) != person), 2)
        everyone = estimate_mixture(responses, 2)
        held_out, seen = (
            float(everyone.search.likelihood(fit.parameters).log_likelihood[person])
            for fit in (others, everyone)
        )
        assert float(scored.pointwise[person]) == pytest.approx(held_out, abs=0.02)
        assert seen > held_out + 0.2


def test_people_who_did_only_one_task_count_in_every_model():
    responses = paper_sized("task", 0, deviation=1.0)
    given = torch.ones_like(responses.trials)
    given[:5, :11] = given[5:8, 11:] = 0
    partial = replace(responses, correct=responses.correct * given, trials=responses.trials * given)
    ranking = rank_models(partial, classes=[2])
    assert ranking.chosen.model == "task"
    assert all((one.pointwise < 0).all() and one.converged for one in ranking.candidates)


def test_too_few_people_are_refused():
    with pytest.raises(UserError, match="at least 6 people"):
        rank_models(two_classes(people=5))


def test_odd_and_even_trials_are_not_two_tasks(outside):
    ranking = rank_models(caplan(outside, "halves_counts"), classes=[])
    elpd = ranking.papers.table().set_index("model")["elpd"]
    assert elpd["task"] < elpd["simple"]
    assert ranking.chosen.model == "simple"


@pytest.mark.parametrize(
    ("case", "label", "floors", "misled", "cause"),
    [
        ("guessing", "One ability + floor", [0.5], "3 classes", "guessing"),
        ("unequal_slopes", "One ability + slopes", [], "3 classes", "items of unequal slope"),
        ("guessing_in_one_task", "One ability + floor", [0.5, 0], "Ability per task", "guessing"),
    ],
)
def test_what_misleads_the_papers_models_is_named(cases, case, label, floors, misled, cause):
    responses = Responses.from_frame(pd.read_csv(cases / "conclusions" / f"{case}.csv"))
    ranking = rank_models(responses, classes=[2, 3], starts=8)
    assert (ranking.chosen.label, ranking.papers.chosen.label) == (label, misled)
    assert list(ranking.chosen.floors.values()) == pytest.approx(floors, abs=0.04)
    said = verdict(ranking)
    assert said.startswith("One ability per person is enough") and f"for {cause}, the data" in said


def test_a_given_chance_level_is_the_floor_and_the_other_task_is_estimated():
    responses = one_ability("floor", (42, 22, 10), 0)
    ranking = rank_models(responses, classes=[], chance={"spm": 0.45}, slopes=False)
    plain, floor = ranking.candidates[:2]
    assert floor.floors == {"SPM": 0.45, "OM": pytest.approx(0.5, abs=0.08)}
    assert floor.dimensions == plain.dimensions + 1
    assert not ranking.table()["slopes"].any()


def test_a_task_that_is_given_no_floor_keeps_its_own_mixtures():
    chance = {"SPM": 0.5, "OM": 0}
    ranking = rank_models(classes_above_a_floor(0), classes=[2], chance=chance, starts=4, folds=3)
    assert not ranking.within_tasks["OM"].table()["floor"].any()
    assert ranking.candidates[-1].floors == {"SPM": 0.5}


def test_two_peaks_of_one_ability_are_not_two_classes():
    rng = np.random.default_rng(0)
    ability = np.repeat([-2.5, 1.5], [50, 100]) + rng.normal(0, 0.4, 150)
    responses = table(ability[:, None] + np.linspace(-1, 1, 6), rng, trials=20)
    ranking = rank_models(responses, classes=[2], floor="none", starts=4)
    assert ranking.papers.chosen.label == "2 classes" and is_firm(ranking.papers)
    assert ranking.chosen.label == "One ability + free shape"


def test_the_scores_are_the_same_on_one_thread_and_on_two():
    outside, scores = torch.get_num_threads(), []
    for threads in (1, 2):
        torch.set_num_threads(threads)
        ranking = rank_models(two_classes(), classes=[2], starts=4, folds=3)
        scores.append(torch.stack([one.pointwise for one in ranking.candidates]))
    torch.set_num_threads(outside)
    assert torch.equal(*scores)


def test_caplans_patients_have_one_ability_above_a_floor(outside):
    ranking = rank_models(caplan(outside), classes=[2], starts=8)
    assert ranking.papers.chosen.label == "2 classes" and is_firm(ranking.papers)
    assert ranking.chosen.is_one_ability
    assert ranking.chosen.floors == {"all": pytest.approx(0.46, abs=0.04)}


@pytest.mark.slow
def test_one_ability_is_firmly_taken_for_more_in_at_most_2_of_20_data_sets():
    truths = ["floor", "floor in one task", "slopes", "both", "skewed"]
    sizes = [(56, 13, 20), (42, 22, 10), (300, 20, 1)]
    tables = (one_ability(truths[k % 5], sizes[k % 3], 100 + k) for k in range(20))
    rankings = [rank_models(table, seed=seed) for seed, table in enumerate(tables, 100)]
    firm, papers = sum(map(is_firm, rankings)), sum(is_firm(one.papers) for one in rankings)
    print(f"firm {firm}, by the paper's models alone {papers}")
    assert firm <= 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "sizes", [(14, 14, 14), pytest.param((31, 4, 7), marks=TOO_SMALL)], ids=str
)
def test_three_classes_above_a_floor_are_found_in_16_of_20_data_sets(sizes):
    rankings = [rank_models(classes_above_a_floor(seed, sizes), seed=seed) for seed in range(20)]
    print(dict(Counter(one.chosen.label for one in rankings)), "firm", sum(map(is_firm, rankings)))
    assert sum((one.chosen.model, one.chosen.classes) == ("mixture", 3) for one in rankings) >= 16


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", ["simple", "task", "sentence_group", "mixture", "mixture_per_task"]
)
def test_the_generating_model_is_chosen_in_16_of_20_data_sets(model):
    rankings = [rank_models(paper_sized(model, seed), seed=seed) for seed in range(20)]
    chosen = [ranking.chosen for ranking in rankings]
    print(model, dict(Counter(one.label for one in chosen)), "firm", sum(map(is_firm, rankings)))
    classes = {"mixture": 3, "mixture_per_task": None}.get(model, 1)
    assert sum((one.model, one.classes) == (model, classes) for one in chosen) >= 16
