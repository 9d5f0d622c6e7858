import numpy as np
import pytest
import torch
from scipy import optimize, stats
from scipy.special import expit, logit

from simlab.rasch.comparison import hierarchical
from simlab.rasch.comparison.extension import sample_extension
from simlab.rasch.comparison.hierarchical import Hierarchical
from simlab.rasch.inference.convergence import Sampling
from simlab.rasch.mixture.modes import estimate_mixture
from tests.rasch.cohorts import ITEMS, paper_sized, table


def position(sigma, tau, floors=()):
    return torch.tensor([[*np.linspace(2, -0.5, 22), *logit(floors), np.log(sigma), np.log(tau)]])


def hierarchy_of(responses, model="task", floor="none"):
    return Hierarchical(estimate_mixture(responses, 1, floor=floor), model)


def mode_of(model):
    base = model.base
    return model.fit(base.coordinates.position(base.parameters)[None], base.search.counted)


@pytest.mark.parametrize(("sigma", "tau", "floor"), [(1.0, 0.5, 0), (0.4, 0.15, 0), (1, 0.5, 0.3)])
def test_the_likelihood_is_the_nested_integral(sigma, tau, floor):
    responses, at = paper_sized("task", 0), position(sigma, tau)
    found = hierarchy_of(responses, floor=floor).pointwise(at)[0]
    nodes, weights = np.polynomial.hermite_e.hermegauss(120)
    weights /= weights.sum()
    chances = expit(sigma * nodes[:, None, None] + tau * nodes[:, None] + at[0, :22].numpy())
    for person in (0, 1):
        cells = stats.binom.pmf(
            responses.correct[person].numpy(), 10, floor + (1 - floor) * chances
        )
        tasks = cells[..., :11].prod(-1) @ weights * (cells[..., 11:].prod(-1) @ weights)
        assert float(found[person]) == pytest.approx(np.log(tasks @ weights), abs=2e-3)


@pytest.mark.parametrize(("tau", "floors"), [(0.5, ()), (0.06, ()), (0.5, (0.4, 0.1))])
def test_the_gradient_matches_differences(tau, floors):
    floor = "estimate" if floors else "none"
    hierarchy = hierarchy_of(paper_sized("task", 0), "task_sentence_group", floor)
    at = position(1.0, tau, floors)
    steps = 1e-5 * torch.eye(at.shape[1], dtype=torch.float64)
    differences = (hierarchy.log_density(at + steps) - hierarchy.log_density(at - steps)) / 2e-5
    torch.testing.assert_close(hierarchy(at)[1][0], differences, atol=1e-4, rtol=1e-5)


def test_the_spreads_and_items_of_a_large_table_are_recovered():
    rng, easiness = np.random.default_rng(0), np.linspace(2, -0.5, 22)
    logits = easiness + rng.normal(0, 0.9, (1500, 1)) + rng.normal(0, 0.5, (1500, 2)).repeat(11, 1)
    found = mode_of(hierarchy_of(table(logits, rng, items=ITEMS)))
    assert found.converged.all()
    assert found.position[0, -2:].exp().tolist() == pytest.approx([0.9, 0.5], abs=0.04)
    assert found.position[0, :-2].tolist() == pytest.approx(easiness, abs=0.12)


@pytest.mark.parametrize("floor", [0, 0.3])
def test_drawn_cell_probabilities_cover_the_truth(floor):
    rng, at = np.random.default_rng(1), position(1.0, 0.5)
    logits = rng.normal(0, 1, (200, 1)) + rng.normal(0, 0.5, (200, 2)).repeat(11, 1)
    logits += at[0, :22].numpy()
    hierarchy = hierarchy_of(table(logits, rng, items=ITEMS, floor=floor), floor=floor)
    drawn = hierarchy.cell_probabilities(at.expand(100, -1), torch.Generator().manual_seed(0))
    drawn = ((drawn - floor) / (1 - floor)).logit()
    errors = (drawn.mean(0) - torch.tensor(logits)) / drawn.std(0)
    assert float(errors.mean()) == pytest.approx(0, abs=0.15)
    assert float(errors.std()) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("truth", ["simple", "task", "mixture_per_task"])
@pytest.mark.parametrize("model", ["task", "task_sentence_group"])
def test_the_fit_is_the_mode_that_another_optimiser_finds(truth, model):
    hierarchy = hierarchy_of(paper_sized(truth, 0), model)

    def depth(at):
        log_density, gradient = hierarchy(torch.tensor(at)[None])
        return -float(log_density), -gradient[0].numpy()

    best = optimize.minimize(depth, position(1.0, 0.5)[0], jac=True, method="L-BFGS-B")
    assert float(mode_of(hierarchy).objective) == pytest.approx(-best.fun, abs=0.01)


def test_a_table_taken_in_parts_has_the_same_density(monkeypatch):
    responses, at = paper_sized("task", 0), position(1.0, 0.5)
    whole = hierarchy_of(responses)(at)
    monkeypatch.setattr(hierarchical, "PEOPLE_AT_ONCE", 25)
    torch.testing.assert_close(hierarchy_of(responses)(at), whole)


@pytest.mark.parametrize("truth", ["task", pytest.param("simple", marks=pytest.mark.slow)])
def test_independent_proposals_give_the_hamiltonian_posterior(truth):
    hierarchy = hierarchy_of(paper_sized(truth, 0))
    mode = mode_of(hierarchy).position[0]
    quick = sample_extension(hierarchy, mode, Sampling()).chains
    slow = Sampling(sampler="hmc", chains=16, warmup=20, draws=80, max_draws=80)
    other = sample_extension(hierarchy, mode, slow).chains
    assert quick.sampler == "independent" and quick.converged
    first, second = quick.positions.flatten(0, 1), other.positions.flatten(0, 1)
    error = torch.tensor((1 / quick.diagnostics["ess"] + 1 / other.diagnostics["ess"]).to_numpy())
    assert ((first.mean(0) - second.mean(0)).abs() / first.std(0) / error.sqrt()).max() < 3.5
    assert (first.std(0) / second.std(0)).tolist() == pytest.approx([1] * 24, abs=0.15)
