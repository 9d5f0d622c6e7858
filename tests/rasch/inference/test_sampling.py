import pytest
import torch
from scipy import stats

from simlab.rasch.inference.convergence import NO_WATCH, Sampling
from simlab.rasch.inference.laplace import Laplace
from simlab.rasch.inference.sampling import sample_density


class Density:
    def __init__(self, log_density):
        self.log_density = log_density

    def __call__(self, position):
        position = position.clone().requires_grad_()
        log_density = self.log_density(position)
        return log_density.detach(), torch.autograd.grad(log_density.sum(), position)[0]


def sample(log_density, centre, **keys):
    density = Density(log_density)
    mode = Laplace.around(density, torch.tensor(centre).double(), widest=99)

    def traces_at(positions):
        return {str(k): trace for k, trace in enumerate(positions.unbind(-1))}

    generator = torch.Generator().manual_seed(0)
    return sample_density(density, mode, traces_at, Sampling(**keys), generator, NO_WATCH)


def test_independent_proposals_follow_a_skew_exactly():
    chains = sample(lambda x: (2 * x - x.exp()).sum(1), [0.693] * 6)  # logs of Gamma(2) variables
    assert chains.sampler == "independent" and chains.converged
    assert stats.kstest(chains.positions[:, ::4].exp().flatten(), stats.gamma(2).cdf).pvalue > 0.01


@pytest.mark.parametrize(
    "log_density",
    [
        lambda x: -(x[:, 0] ** 2 + (x[:, 1:] - x[:, :1] ** 2).square().sum(1)) / 2,
        lambda x: -x.square().log1p().sum(1),
    ],
    ids=["a curved ridge", "tails beyond the proposal"],
)
def test_a_posterior_that_they_would_miss_falls_back_on_hamiltonian_chains(log_density):
    assert (
        sample(log_density, [0.0] * 4, warmup=20, draws=20, max_draws=20, rhat=9, ess=1).sampler
        == "hmc"
    )
