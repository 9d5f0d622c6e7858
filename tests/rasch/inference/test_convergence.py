import numpy as np
import pytest
import torch
from arviz_stats.base import array_stats

from simlab.rasch.inference.convergence import Sampling, sample_until_converged
from simlab.rasch.inference.diagnostics import diagnose, pareto_shape
from simlab.rasch.inference.hamiltonian import BatchedHMC
from simlab.rasch.inference.laplace import Laplace


def test_rhat_and_ess_are_arvizs_with_ties_and_an_odd_length():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(4, 201))
    traces = {
        "drifting": noise.cumsum(1),
        "tied": noise.round(),
        "alternating": np.roll(noise, 1, 1) - 0.7 * noise,
        "one chain wider": noise * [[1], [1], [1], [4]],
    }
    table = diagnose({name: torch.tensor(trace) for name, trace in traces.items()})
    stack = np.stack(list(traces.values()))
    assert table["rhat"].tolist() == pytest.approx(array_stats.rhat(stack, method="rank"), rel=1e-4)
    assert table["ess"].tolist() == pytest.approx(array_stats.ess(stack, method="bulk"))


def sample(sampling, monitor=lambda positions: {"x": positions[..., 0]}):
    def normal(position):
        return -position.square().sum(1) / 2, -position

    mode = Laplace.around(normal, torch.zeros(3, dtype=torch.float64), widest=9)
    kernel = BatchedHMC(normal, mode, sampling.chains, torch.Generator().manual_seed(0))
    return sample_until_converged(kernel, monitor, sampling)


def test_sampling_goes_on_until_the_targets_are_met():
    chains = sample(Sampling(chains=4, warmup=20, draws=20, ess=1500))
    assert chains.converged and chains.min_ess >= 1500 and chains.max_rhat <= 1.01
    assert 100 < chains.positions.shape[1] < 2000
    assert torch.equal(chains.slowest, chains.positions[..., 0])


@pytest.mark.parametrize("spread", [0, 1])
def test_chains_that_disagree_or_never_move_use_up_the_budget(spread):
    def apart(positions):
        return {"x": spread * positions[..., 0] + torch.arange(4)[:, None]}

    chains = sample(Sampling(chains=4, warmup=20, draws=20, max_draws=120, ess=10), apart)
    assert not chains.converged and chains.positions.shape[1] == 120


@pytest.mark.parametrize("tail", [0.2, 0.9])
def test_paretos_k_is_arvizs(tail):
    weights = np.random.default_rng(0).pareto(1 / tail, 4000)
    assert pareto_shape(weights) == pytest.approx(array_stats.psislw(-np.log(weights))[1], abs=0.01)
    assert pareto_shape(weights) == pytest.approx(tail, abs=0.2)


def test_divergent_trajectories_are_shortened_until_they_are_rare():
    def walled(position):
        """A normal whose tails turn steep, where a step that suits its middle overshoots."""
        beyond = (position.abs() - 2).clamp(min=0)
        log_density = -(position.square() / 2 + 40 * beyond.square()).sum(1)
        return log_density, -position - 80 * beyond * position.sign()

    mode = Laplace.around(walled, torch.zeros(3, dtype=torch.float64), widest=9)
    first, second = (BatchedHMC(walled, mode, 8, torch.Generator().manual_seed(0)) for _ in "ab")
    first.run(250, 150)
    assert first.divergences > 0.015 * first.transitions
    chains = sample_until_converged(second, lambda at: {"x": at[..., 0]}, Sampling(draws=250))
    assert chains.converged and chains.divergences <= 0.01 * second.transitions
