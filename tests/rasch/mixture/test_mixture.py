import json
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pyro
import pytest
import torch
from scipy import stats
from scipy.special import expit

from simlab.errors import UserError
from simlab.progress import Monitor
from simlab.rasch.data.example import simulated_responses
from simlab.rasch.data.responses import Responses
from simlab.rasch.inference.convergence import Sampling
from simlab.rasch.mixture.calibration import classify
from simlab.rasch.mixture.modes import estimate_mixture
from simlab.rasch.mixture.posterior import fit_mixture, label_free_traces
from simlab.rasch.mixture.priors import Priors
from simlab.rasch.mixture.sensitivity import sensitivity_table
from simlab.rasch.mixture.target import target_of
from simlab.rasch.mixture_model import mixture_model
from tests.rasch.cohorts import ITEMS, JOINT, OM_CLASS, caplan, table, two_classes
from tests.rasch.inference.test_hamiltonian import mixture_kernel

SHORT = Sampling(chains=4, warmup=60, draws=250, max_draws=250)


@pytest.fixture(scope="module")
def fit():
    return fit_mixture(simulated_responses(), 3)


def test_three_simulated_classes_converge_and_are_recovered(fit):
    assert fit.converged and fit.chains.divergences == 0
    assert len(fit.chains.diagnostics) == 1 + 42 * 22
    assert fit.chains.max_rhat <= 1.01 and fit.chains.min_ess >= 1000
    assert float(fit.draws.sigma.mean()) == pytest.approx(0.92, abs=0.03)
    assert fit.persons["latent_class"].tolist() == [1] * 31 + [3] * 4 + [2] * 7


def test_abilities_cover_the_truth(fit, answers):
    truth = json.loads((answers / "simulated_k3.truth.json").read_text())
    ability = np.mean(truth["class_logits"], 1)[np.array(truth["class_1based"]) - 1] + truth["eps"]
    errors = (fit.persons["ability"] - ability) / fit.persons["se"]
    assert 0.7 < np.sqrt(np.mean(errors**2)) < 1.3


def test_a_new_person_is_classified_from_half_the_items(fit):
    whole = fit.responses.select(people=[0, 32, 40, 41])
    given = torch.zeros_like(whole.trials)
    given[:3, 11:] = 1
    half = Responses(whole.correct * given, whole.trials * given, whole.people, whole.items)
    scored = classify(fit.thinned(200), half)
    assert scored["latent_class"][:3].tolist() == [1, 3, 2]
    assert (scored["se"][:3] > fit.persons["se"][[0, 32, 40]].to_numpy()).all()
    assert scored.iloc[3, 1:].isna().all()


def test_svi_agrees_with_mcmc_and_leaves_global_state_alone(fit):
    state = torch.get_rng_state()
    variational = fit_mixture(fit.responses, 3, method="svi")
    assert variational.converged
    assert variational.persons["latent_class"].equals(fit.persons["latent_class"])
    gap = variational.thinned().accuracy().mean(0) - fit.thinned().accuracy().mean(0)
    assert gap.abs().max() < 0.02
    # The ELBO bounds the evidence, which Laplace's method approximates: a lost Jacobian would show.
    evidence = float(fit.estimate.laplace.log_mass[0])
    assert np.mean(variational.elbo[-100:]) == pytest.approx(evidence, abs=1.5)
    assert torch.equal(state, torch.get_rng_state()) and not pyro.get_param_store().keys()


def test_a_spent_budget_is_reported_and_a_seed_repeats():
    tiny = Sampling(chains=4, warmup=20, draws=20, max_draws=50)
    first, again, other = (fit_mixture(two_classes(), 2, sampling=tiny, seed=s) for s in (1, 1, 2))
    assert not first.converged and first.chains.positions.shape[:2] == (4, 50)
    assert torch.equal(first.draws.logits, again.draws.logits)
    assert not torch.equal(first.draws.logits, other.draws.logits)


def test_a_class_too_many_is_left_empty_and_comes_last():
    fit = fit_mixture(two_classes(), 3, sampling=SHORT, priors=Priors(difficulty_variance=50))
    assert fit.sizes == [16, 8, 0]


def test_reweighting_to_another_prior_matches_a_fit_under_it():
    responses, other = two_classes(people=9), Priors(sigma="gamma", gamma_shape=6)
    long = Sampling(draws=500, max_draws=500, warmup=60)
    base, refit = (fit_mixture(responses, 2, sampling=long, priors=p) for p in (Priors(), other))
    before, after = sensitivity_table(base, [other])["sigma"]
    assert after == pytest.approx(float(refit.draws.sigma.mean()), abs=0.02)
    assert abs(after - before) > 0.05


def test_a_floor_is_sampled_monitored_and_used_to_classify():
    responses = two_classes(people=60, trials=40, floor=0.4)
    fit = fit_mixture(responses, 2, floor="estimate", sampling=SHORT, starts=8)
    low, high = fit.draws.floor[:, 0].quantile(torch.tensor([0.01, 0.99]).double())
    assert 0.2 < low < 0.4 < high < 0.55 and "floor[all]" in set(fit.chains.diagnostics["quantity"])
    assert fit.sizes == [40, 20]
    assert fit.cell_probabilities(50, torch.Generator()).min() >= fit.draws.floor.min() - 1e-6


def test_chains_that_come_upon_a_missed_mode_start_again_with_it():
    profiles = np.repeat([[3.0, 3, -3, -3], [3, -3, 3, -3], [3, -3, -3, 3]], 6, 0)
    estimate = estimate_mixture(table(profiles, np.random.default_rng(0), trials=4), 2)
    assert len(estimate.optima.sigma) > 1  # any two of the three kinds may share a class
    narrow = target_of(
        replace(estimate, optima=estimate.optima.take(slice(1, 2))), mixture_model, 0
    )
    assert narrow.explored(narrow.modes.centre[:1, None]) is None
    wider = narrow.explored(estimate.coordinates.position(estimate.optima)[:, None])
    assert float(wider.modes.log_mass[0]) == pytest.approx(
        float(estimate.laplace.log_mass[0]), abs=0.1
    )


class Recorder(Monitor):
    def __init__(self):
        self.points = defaultdict(list)

    def scalar(self, name, value, step):
        self.points[name].append((step, value))


def test_the_elbo_rhat_and_ess_reach_the_monitor_as_they_are_found():
    monitor, tiny = Recorder(), Sampling(sampler="hmc", warmup=20, draws=20, max_draws=50)
    chains = fit_mixture(two_classes(), 2, sampling=tiny, starts=4, monitor=monitor).chains
    elbo = fit_mixture(two_classes(), 1, method="svi", svi_steps=100, monitor=monitor).elbo
    assert monitor.points["elbo"] == list(enumerate(elbo))
    assert [step for step, _ in monitor.points["min_ess/the mixture"]] == [20, 50]
    assert monitor.points["max_rhat/the mixture"][-1][1] == chains.max_rhat


@pytest.mark.slow
@pytest.mark.parametrize(("data", "classes"), [("simulated", 2), ("simulated", 3), ("caplan", 2)])
def test_independent_proposals_give_the_hamiltonian_posterior(outside, data, classes):
    responses = caplan(outside) if data == "caplan" else simulated_responses()
    fits = [fit_mixture(responses, classes, sampling=Sampling(sampler=s)) for s in ("auto", "hmc")]
    first, second = (
        torch.stack([*label_free_traces(fit.target.likelihood, fit.draws, 1).values()])[:, 0]
        for fit in fits
    )
    error = torch.tensor(sum(1 / fit.chains.diagnostics["ess"] for fit in fits).to_numpy()).sqrt()
    gaps, ratios = (first.mean(1) - second.mean(1)) / second.std(1), first.std(1) / second.std(1)
    print(
        f"{data} K={classes} {fits[0].chains.sampler}: means within {gaps.abs().max():.2f} SD, "
        f"{(gaps / error).square().mean().sqrt():.2f} Monte Carlo errors (RMS); SD ratios "
        f"{ratios.min():.2f} to {ratios.max():.2f}"
    )
    assert (gaps / error).abs().max() < 4.5 and (ratios - 1).abs().max() < 0.2


def test_other_methods_and_endless_budgets_are_refused():
    with pytest.raises(UserError, match="method=mcmc or method=svi"):
        fit_mixture(two_classes(), 2, method="jml")
    with pytest.raises(UserError, match=r"mixture\.max_draws"):
        fit_mixture(two_classes(), 2, sampling=Sampling(chains=64, max_draws=50_000))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "classes", "sigma"),
    [("simulated", 2, None), ("simulated", 3, 0.92), ("caplan", 2, 1.03), ("caplan", 3, 0.70)],
)
def test_five_seeds_converge_by_default_and_svi_agrees(outside, data, classes, sigma):
    responses = caplan(outside) if data == "caplan" else simulated_responses()
    for seed in range(5):
        fit = fit_mixture(responses, classes, seed=seed)
        svi = fit_mixture(responses, classes, seed=seed, method="svi")
        chains, mean = fit.chains, float(fit.draws.sigma.mean())
        moved = int((svi.persons["latent_class"] != fit.persons["latent_class"]).sum())
        gap = (svi.thinned().accuracy().mean(0) - fit.thinned().accuracy().mean(0)).abs().max()
        print(
            f"{data} K={classes} seed={seed}: {chains.positions.shape[1]} draws, R-hat "
            f"{chains.max_rhat:.4f}, ESS {chains.min_ess:.0f}, {chains.divergences} divergences, "
            f"σ {mean:.3f}, sizes {fit.sizes}; SVI moves {moved} people, profiles {gap:.3f}"
        )
        assert fit.converged and chains.max_rhat <= 1.01 and chains.min_ess >= 1000
        assert sigma is None or mean == pytest.approx(sigma, abs=0.03)
        assert svi.converged and moved <= 2 and gap < 0.03


def covered(draws, truth):
    low, high = np.quantile(draws.numpy(), [0.05, 0.95], axis=0)
    return np.mean((low <= truth) & (truth <= high))


NARROW = Priors(ability_variance=0.5, difficulty_variance=0.5, sigma="gamma", gamma_shape=6)


def from_the_prior(seed):
    """A table, its σ and its cells' logits. Classes overlap, and some come out empty."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(0, 0.5**0.5, (2, 1)) + rng.normal(0, 0.5**0.5, (2, 6))
    sigma, weights = rng.gamma(6, 1 / 6), rng.dirichlet([1, 1])
    own = logits[rng.choice(2, 20, p=weights)] + rng.normal(0, sigma, (20, 1))
    return table(own, rng), sigma, own


@pytest.mark.slow
def test_intervals_cover_cells_drawn_from_the_prior():
    hits = []
    for seed in range(100):
        responses, _, own = from_the_prior(seed)
        fit = fit_mixture(responses, 2, priors=NARROW, sampling=SHORT, seed=seed)
        cells = fit.cell_probabilities(500, torch.Generator().manual_seed(seed))
        hits.append(covered(cells, expit(own)))
    print(f"from the prior: cell probabilities {np.mean(hits):.3f}")
    assert np.mean(hits) == pytest.approx(0.9, abs=0.015)


@pytest.mark.slow
def test_a_sigma_drawn_from_the_prior_has_a_uniform_rank_in_its_posterior():
    """A table has only one σ, so this takes many more tables, with short chains."""
    ranks = np.empty(1000)
    for index, seed in enumerate(range(100, 1100)):
        responses, sigma, _ = from_the_prior(seed)
        estimate = estimate_mixture(responses, 2, priors=NARROW, starts=12)
        draws = mixture_kernel(estimate, 12, seed).run(60, 25)[..., -1].exp()
        ranks[index] = (draws < sigma).double().mean()
    coverage = np.mean((ranks > 0.05) & (ranks < 0.95))
    print(f"from the prior: σ {coverage:.3f}")
    assert coverage == pytest.approx(0.9, abs=0.025)
    assert stats.kstest(ranks, "uniform").pvalue > 0.01


@pytest.mark.slow
def test_intervals_cover_the_papers_classes_under_the_default_priors():
    hits = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        own = JOINT[OM_CLASS] + rng.normal(0, 0.8, (42, 1))
        fit = fit_mixture(table(own, rng, items=ITEMS), 3, sampling=SHORT, seed=seed)
        labels = fit.persons["latent_class"].groupby(OM_CLASS).median().astype(int) - 1
        logits = fit.draws.logits[:, labels.tolist()]
        cells = fit.cell_probabilities(500, torch.Generator().manual_seed(seed))
        hits.append(
            (covered(fit.draws.sigma, 0.8), covered(logits, JOINT), covered(cells, expit(own)))
        )
    sigma, logits, cells = np.mean(hits, 0)
    print(f"Table 8: σ {sigma:.3f}, class logits {logits:.3f}, cell probabilities {cells:.3f}")
    assert sigma == pytest.approx(0.9, abs=0.09)
    assert (logits, cells) == pytest.approx((0.9, 0.9), abs=0.04)
