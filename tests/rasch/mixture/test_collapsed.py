from dataclasses import replace

import numpy as np
import pyro
import pytest
import torch
from scipy import integrate, stats
from scipy.special import expit

from simlab.errors import UserError
from simlab.rasch.inference.potential import Potential
from simlab.rasch.mixture.collapsed import Likelihood
from simlab.rasch.mixture.density import LogPosterior
from simlab.rasch.mixture.parameters import MixtureParameters
from simlab.rasch.mixture.priors import Priors
from simlab.rasch.mixture_model import CollapsedMixture, mixture_model
from tests.rasch.cohorts import two_classes

LOGITS = torch.tensor([[2.0, 1.0, 0.5, -0.5], [-1.0, -0.5, 1.5, 0.5]], dtype=torch.float64)


def parameters(sigma=0.7, floor=None):
    number = LOGITS.new_tensor
    return MixtureParameters(LOGITS, number([0.7, 0.3]), number(sigma), floor and number(floor))


def by_quadrature(correct, trials, sigma, floor):
    def density(epsilon):
        right = floor + (1 - floor) * expit(LOGITS.numpy() + epsilon)
        chances = stats.binom.pmf(correct, trials, right).prod(1)
        return chances @ [0.7, 0.3] * stats.norm.pdf(epsilon, scale=sigma)

    epsilon = np.linspace(-9 * sigma, 9 * sigma, 601)
    return np.log(integrate.simpson([density(value) for value in epsilon], x=epsilon))


@pytest.mark.parametrize(("trials", "sigma"), [(1, 2.5), (10, 0.3), ([3, 0, 20, 9], 0.7), (200, 1)])
@pytest.mark.parametrize("floor", [None, [0.5, 0.5, 0, 0.2]])
def test_the_likelihood_is_the_integral(trials, sigma, floor):
    responses = two_classes(people=3, trials=trials)
    found = Likelihood(responses, sigma)(parameters(sigma, floor)).log_likelihood
    rows = zip(responses.correct.numpy(), responses.trials.numpy(), strict=True)
    exact = [by_quadrature(*row, sigma, np.array(floor or 0)) for row in rows]
    assert found.tolist() == pytest.approx(exact, abs=1e-3)


@pytest.mark.parametrize("floor", [None, [0.5, 0.5, 0.1, 0.2]])
def test_the_closed_form_backward_is_the_gradient(floor):
    likelihood = Likelihood(two_classes(people=6, trials=[3, 0, 20, 9]), 1.0)
    given = [part for part in parameters(floor=floor) if part is not None]
    batch = [torch.stack([part, part * 1.2]).requires_grad_() for part in given]

    def log_prob(*parts):
        return CollapsedMixture(MixtureParameters(*parts), likelihood).log_prob(likelihood.correct)

    assert torch.autograd.gradcheck(log_prob, batch)


@pytest.mark.parametrize("floor", [None, [0.5] * 4])
def test_float32_holds_the_likelihood_of_a_large_table(floor):
    likelihood, at = Likelihood(two_classes(people=4000, trials=60), 1.0), parameters(floor=floor)
    single = replace(likelihood, single=True)
    assert single.nodes.dtype == torch.float32
    assert abs((single(at).log_likelihood - likelihood(at).log_likelihood).sum()) < 0.05


@pytest.mark.parametrize("floor", [None, [0.5, 0.5, 0, 0.2]])
def test_the_distribution_sums_to_one_and_samples_at_its_own_probabilities(floor):
    responses = two_classes(people=1, trials=1)
    mixture = CollapsedMixture(parameters(floor=floor), Likelihood(responses, 1.0))
    tables = torch.cartesian_prod(*[LOGITS.new_tensor([0, 1])] * 4)[:, None]
    chances = torch.stack([mixture.log_prob(one) for one in tables]).exp()
    assert float(chances.sum()) == pytest.approx(1)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        drawn = mixture.sample((20_000,))
    counts = (drawn[:, None] == tables).all(-1).sum((0, 2))
    assert stats.chisquare(counts, 20_000 * chances).pvalue > 0.01


@pytest.mark.parametrize("floors", [{}, {"all": None}, {"all": 0.3}])
@pytest.mark.parametrize("sigma", ["half_cauchy", "gamma", "uniform"])
def test_the_fast_path_is_the_pyro_models_log_joint(sigma, floors):
    likelihood = Likelihood(two_classes(), 1.0, floors)
    priors = Priors(ability_variance=3, difficulty_variance=7, sigma=sigma)
    size, generator = likelihood.coordinates.dimensions(3), torch.Generator().manual_seed(1)
    position = torch.randn(size, generator=generator).double().requires_grad_()

    def free(position):
        _, weights, spread, floor = likelihood.coordinates.parameters(position)
        return torch.cat([weights[:-1], *([floor[:1]] if size > 15 else []), spread[None]])

    jacobian = torch.autograd.functional.jacobian(free, position, create_graph=True)[:, 12:]
    values = likelihood.coordinates.parameters(position)._asdict() | {"floor": free(position)[2:3]}
    trace = pyro.poutine.trace(pyro.condition(mixture_model, values))
    joint = trace.get_trace(likelihood, 3, priors).log_prob_sum() + jacobian.slogdet()[1]
    expected = joint.detach()[None], torch.autograd.grad(joint, position)[0][None]
    traced = Potential(mixture_model, (likelihood, 3, priors), LOGITS)
    for density in (LogPosterior(likelihood, priors), traced):
        torch.testing.assert_close(density(position.detach()[None]), expected)
        torch.testing.assert_close(density.log_density(position.detach()[None]), expected[0])


def test_the_prior_of_the_logits_is_that_of_the_papers_sum():
    found = Priors(ability_variance=3, difficulty_variance=7).logits(4, LOGITS).log_prob(LOGITS)
    assert found.tolist() == pytest.approx(
        stats.multivariate_normal(cov=7 * np.eye(4) + 3).logpdf(LOGITS)
    )


def test_an_absurd_count_of_trials_is_refused():
    responses = two_classes()
    with pytest.raises(UserError, match="p0 has 400,000 trials"):
        Likelihood(replace(responses, trials=responses.trials * 10_000), 1.0)
