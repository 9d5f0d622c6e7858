import itertools
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import integrate, optimize, stats
from scipy.special import expit, logsumexp

from simlab.errors import UserError
from simlab.rasch import Responses, fit_rasch, read_responses, simulated_responses
from simlab.rasch.estimation.abilities import solve_ability

REFERENCES = {
    "simulated_k3": ("simulated_k3.csv", {}),
    "caplan2015_aphasia": ("caplan2015_aphasia_counts.csv", {}),
    "caplan2015_aphasia_halves": ("caplan2015_aphasia_halves_counts.csv", {"task": "half"}),
    "lsat6": ("lsat6.csv", {}),
    "verbagg": ("verbagg.csv", {"task": "mode", "sentence_group": "btype"}),
}
METHODS = ["jml", "cml", "mml"]


def table(correct, trials):
    correct = np.array(correct)
    person, item = np.indices(correct.shape).reshape(2, -1)
    trials = np.broadcast_to(trials, correct.shape).ravel()
    rows = {"person": person, "item": item, "correct": correct.ravel(), "trials": trials}
    return Responses.from_frame(pd.DataFrame(rows))


def simulate(seed, people, difficulty, trials, sigma=1.0, missing=0.0):
    rng = np.random.default_rng(seed)
    n = trials * (rng.random((people, len(difficulty))) >= missing)
    return table(rng.binomial(n, expit(rng.normal(0.5, sigma, (people, 1)) - difficulty)), n)


@pytest.mark.parametrize("name", REFERENCES)
def test_every_method_matches_r(name, request):
    if name == "simulated_k3":
        folder = request.getfixturevalue("answers")
    else:
        folder = request.getfixturevalue("outside") / "rasch"
    file, columns = REFERENCES[name]
    responses = read_responses(folder / file, columns=columns).responses
    expected = json.loads((folder / f"{name}.expected.json").read_text())

    def assert_items(values, reference, tolerance=1e-5):
        labels = responses.labels if responses.labels[0] in reference else responses.items["item"]
        assert values.numpy() == pytest.approx([reference[k] for k in labels], abs=tolerance)

    for model, glm in expected["jml"].items():
        fit = fit_rasch(responses, model.replace("both", "task_sentence_group"), "jml")
        assert fit.parameters == glm["n_params"]
        assert fit.abilities.extreme.sum() == glm["n_extreme_person_blocks"]
        assert [fit.log_likelihood, fit.aic, fit.bic] == pytest.approx(
            [glm["loglik"], glm["AIC"], glm["BIC"]], abs=1e-6
        )
        assert_items(fit.difficulty, glm["difficulty_centred_within_block"])
        assert_items(fit.difficulty_se, glm["difficulty_se"])
        for row in fit.persons_table().query("not extreme").itertuples():
            known = glm["ability"][row.block]
            reference = known.get(row.person, known.get(f"score_{row.correct}"))
            assert abs(row.ability - reference) < 1e-5

    fit = fit_rasch(responses, method="cml")
    for peer in expected["cml"].values():
        reference = peer.get("cond_loglik_counts", peer.get("cond_loglik"))
        assert fit.log_likelihood == pytest.approx(reference, abs=1e-6)
        assert_items(fit.difficulty, peer["difficulty_centred"], 1e-4)
        if "difficulty_se" in peer:
            assert_items(fit.difficulty_se, peer["difficulty_se"])

    if lme4 := expected.get("mml"):
        fit = fit_rasch(responses, method="mml")
        assert fit.parameters == lme4["n_params"]
        assert fit.log_likelihood == pytest.approx(lme4["loglik"], abs=1e-6)
        assert float(fit.sigma) == pytest.approx(lme4["sigma"], abs=1e-5)
        assert_items(fit.difficulty, lme4["difficulty_centred"])
        assert_items(fit.mean - fit.difficulty, lme4["item_easiness"], 1e-4)


def test_the_paper_s_design_has_the_paper_s_parameter_counts():
    responses = simulated_responses()
    models = ("simple", "task", "sentence_group", "task_sentence_group")
    assert [fit_rasch(responses, m, "jml").parameters for m in models] == [63, 104, 145, 268]


@pytest.mark.parametrize("method", METHODS)
def test_an_extended_model_is_one_model_per_block(method):
    responses = simulated_responses()
    whole = fit_rasch(responses, "task", method)
    parts = [fit_rasch(responses.task(task), method=method) for task in responses.tasks]
    assert whole.log_likelihood == pytest.approx(sum(part.log_likelihood for part in parts))
    assert whole.parameters == sum(part.parameters for part in parts)
    assert torch.allclose(whole.ability, torch.cat([part.ability for part in parts], 1))


def test_conditional_ml_maximises_the_enumerated_likelihood_with_missing_cells():
    responses = simulate(1, 15, np.array([-1, 0.2, 0.8]), np.array([2, 3, 4]), missing=0.2)
    counts = list(zip(responses.correct.numpy(), responses.trials.long().numpy(), strict=True))

    def loss(free):
        p, total = expit(-np.append(free, -free.sum())), 0
        for y, n in counts:
            rivals = [r for r in itertools.product(*(range(k + 1) for k in n)) if sum(r) == y.sum()]
            terms = stats.binom.logpmf([y, *rivals], n, p).sum(1)
            total += logsumexp(terms[1:]) - terms[0]
        return total

    best = optimize.minimize(loss, np.zeros(2))
    fit = fit_rasch(responses, method="cml")
    assert fit.log_likelihood == pytest.approx(-best.fun, abs=1e-7)
    assert fit.difficulty[:2].numpy() == pytest.approx(best.x, abs=1e-4)


def test_marginal_ml_matches_direct_integration_with_narrow_and_extreme_posteriors():
    responses = table(
        [[0, 0], [500, 500], [300, 200], [10, 0], [450, 0]], [[500, 500]] * 4 + [[500, 0]]
    )
    fit = fit_rasch(responses, method="mml")
    prior, beta = stats.norm(float(fit.mean), float(fit.sigma)), fit.difficulty.numpy()
    ability = np.linspace(-80, 80, 40_001)
    total = 0
    for person, (y, n) in enumerate(zip(responses.correct, responses.trials, strict=True)):
        density = stats.binom.pmf(y, n, expit(ability[:, None] - beta)).prod(1) * prior.pdf(ability)
        mass = integrate.simpson(density, x=ability)
        total += np.log(mass)
        mean = integrate.simpson(density * ability, x=ability) / mass
        assert float(fit.ability[person]) == pytest.approx(mean, abs=1e-6)
    assert fit.log_likelihood == pytest.approx(total, abs=1e-7)


@pytest.mark.parametrize("method", ["cml", "mml"])
def test_standard_errors_match_the_spread_over_repeated_samples(method):
    difficulty = np.array([-1, -0.3, 0.3, 1])
    fits = [
        fit_rasch(simulate(s, 60, difficulty, 5, missing=0.2), method=method) for s in range(120)
    ]
    z = torch.stack(
        [(fit.difficulty - torch.tensor(difficulty)) / fit.difficulty_se for fit in fits]
    )
    assert z.mean(0).abs().max() < 0.3
    assert float(z.std()) == pytest.approx(1, abs=0.1)
    if method == "mml":
        spread = torch.cat([fit.sigma for fit in fits]).std()
        assert float(torch.cat([fit.sigma_se for fit in fits]).mean() / spread) == pytest.approx(
            1, abs=0.15
        )


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
@pytest.mark.parametrize("method", METHODS)
def test_a_gpu_gives_the_same_fit(method):
    responses = simulate(4, 30, np.array([-20, -1, 0, 1]), 4, missing=0.1)
    cpu, gpu = (fit_rasch(responses.to(device), method=method) for device in ("cpu", "cuda"))
    pd.testing.assert_frame_equal(gpu.items_table(), cpu.items_table())
    pd.testing.assert_frame_equal(gpu.persons_table(), cpu.persons_table())


def test_a_long_test_does_not_overflow_conditional_ml():
    difficulty = np.linspace(-4, 4, 40)
    fit = fit_rasch(simulate(0, 12, difficulty, 2000, sigma=2), method="cml")
    assert np.abs(fit.difficulty.numpy() - difficulty).max() < 0.15


def test_identical_people_have_no_spread():
    fit = fit_rasch(table([[7, 4, 5]] * 12, 10), method="mml")
    assert float(fit.sigma) < 1e-3 and (fit.ability_se > 0.3).all()
    expected = 12 * stats.binom.logpmf([7, 4, 5], 10, [0.7, 0.4, 0.5]).sum()
    assert fit.log_likelihood == pytest.approx(expected)


def test_marginal_ml_refuses_an_infinite_spread():
    with pytest.raises(UserError, match="cannot estimate the spread"):
        fit_rasch(table([[0, 0], [1, 1]] * 5, 1), method="mml")


def test_warm_s_estimate_adds_a_half_on_equal_items():
    score, trials = torch.tensor([0.0, 20, 5]).double(), torch.full((3, 2), 10.0).double()
    ability = solve_ability(score, trials, torch.full((2,), 0.7, dtype=torch.float64))
    assert ability.numpy() == pytest.approx(0.7 + np.log([0.5 / 20.5, 20.5 / 0.5, 5 / 15]))


@pytest.mark.parametrize("method", METHODS)
def test_an_item_that_all_pass_changes_nothing_else(method):
    responses = simulate(2, 30, np.array([-1, 0, 1, 0]), 6)
    responses.correct[:, 3] = 6
    fit = fit_rasch(responses, method=method)
    without = fit_rasch(responses.select(items=[0, 1, 2]), method=method)
    assert fit.log_likelihood == pytest.approx(without.log_likelihood)
    assert torch.allclose(fit.difficulty[:3], without.difficulty)
    assert torch.allclose(fit.ability, without.ability)
    assert fit.items_table()["extreme"].tolist() == [False, False, False, True]
    assert -12 < fit.difficulty[3] < fit.difficulty[:3].min()


@pytest.mark.parametrize("method", ["jml", "cml"])
def test_perfect_scorers_and_absent_people_add_nothing_to_the_likelihood(method):
    rows = [[3, 5, 1], [2, 2, 2], [4, 5, 4]]
    fit = fit_rasch(table([*rows, [5] * 3, [0] * 3, [0] * 3], [[5]] * 5 + [[0]]), method=method)
    without = fit_rasch(table(rows, 5), method=method)
    assert fit.log_likelihood == pytest.approx(without.log_likelihood)
    assert fit.parameters == without.parameters + 2 * (method == "jml")
    ability = fit.ability[:, 0]
    assert 10 > ability[3] > ability[:3].max() and -10 < ability[4] < ability[:3].min()
    assert ability[5].isnan()


def test_separated_groups_of_items_reach_the_likelihood_s_supremum():
    # No score is extreme, but whoever passes a hard item passes every easy one.
    easy, hard = [[2, 1], [1, 3], [3, 3]], [[1, 2], [3, 1]]
    whole = [[*row, 0, 0] for row in easy] + [[4, 4, *row] for row in hard]
    fit = fit_rasch(table(whole, 4), method="jml")
    parts = sum(fit_rasch(table(part, 4), method="jml").log_likelihood for part in (easy, hard))
    assert fit.log_likelihood == pytest.approx(parts)
    assert fit.items_table()["extreme"].tolist() == [False, False, True, True]


@pytest.mark.parametrize("method", METHODS)
def test_an_unconnected_design_names_its_parts(method):
    trials = np.kron(np.eye(2, dtype=int), np.full((2, 2), 5))
    responses = replace(table(trials // 2, trials), people=("ann", "bo", "cy", "di"))
    with pytest.raises(UserError, match=r"2 unconnected parts.*ann, bo on 0, 1.*cy, di on 2, 3"):
        fit_rasch(responses, method=method)


@pytest.mark.parametrize("seed", range(25))
def test_degenerate_tables_give_finite_estimates_or_a_message(seed):
    rng = np.random.default_rng(seed)
    difficulty = rng.normal(0, 4, rng.integers(1, 5))
    responses = simulate(seed, rng.integers(2, 8), difficulty, rng.choice([1, 3, 50]), 3, 0.1)
    for method in [*METHODS, None]:
        try:
            fit = fit_rasch(responses, method=method)
        except UserError as error:
            assert "spread" in str(error) or "unconnected" in str(error)
        else:
            assert fit.log_likelihood < 1e-9
            assert fit.probabilities()[responses.trials > 0].isfinite().all()
