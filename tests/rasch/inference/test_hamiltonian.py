import itertools
import math

import numpy as np
import pyro
import pytest
import torch
from pyro.infer import MCMC, NUTS
from pyro.infer.autoguide import init_to_value
from scipy import stats
from scipy.optimize import linear_sum_assignment

from simlab.rasch.inference.diagnostics import diagnose
from simlab.rasch.inference.hamiltonian import BatchedHMC
from simlab.rasch.inference.laplace import Laplace
from simlab.rasch.mixture.labels import Labelling, best_order
from simlab.rasch.mixture.modes import estimate_mixture
from simlab.rasch.mixture.parameters import MixtureParameters
from simlab.rasch.mixture.posterior import label_free_traces
from simlab.rasch.mixture.priors import Priors
from simlab.rasch.mixture.target import target_of
from simlab.rasch.mixture_model import mixture_model
from tests.rasch.cohorts import table, two_classes

CENTRES = torch.tensor([[0.0, 0.0], [40.0, -30.0]], dtype=torch.float64)
SCALES = torch.tensor([[1.0, 0.7], [0.5, 0.9]], dtype=torch.float64)


def mixture_kernel(estimate, chains, seed):
    target, generator = (
        target_of(estimate, mixture_model, seed),
        torch.Generator().manual_seed(seed),
    )
    return BatchedHMC(target.density, target.modes, chains, generator, target.labelling)


def two_peaks(position):
    """Far-apart normals that hold a quarter and three quarters of the mass."""
    standard = (position[:, None] - CENTRES) / SCALES
    terms = (CENTRES.new_tensor([0.25, 0.75]) / SCALES.prod(1)).log() - standard.square().sum(
        -1
    ) / 2
    gradient = -(terms.softmax(1)[..., None] * standard / SCALES).sum(1)
    return terms.logsumexp(1) - math.log(2 * math.pi), gradient


def test_laplace_is_exact_for_normals():
    modes = Laplace.join(Laplace.around(two_peaks, centre, widest=9) for centre in CENTRES)
    assert modes.log_mass.exp().tolist() == pytest.approx([0.25, 0.75])
    torch.testing.assert_close(modes.root, SCALES.diag_embed(), atol=1e-6, rtol=0)


def test_a_saddle_holds_less_mass_than_the_peaks_beside_it():
    def ridge(position):
        """Peaks at ±1, with a shallow dip between them."""
        return -(position.square() - 1).square().sum(1), -4 * position * (position.square() - 1)

    saddle, peak = (Laplace.around(ridge, CENTRES[0, :1] + at, widest=115) for at in (0, 1))
    assert saddle.log_mass < peak.log_mass


def test_jumps_find_the_true_shares_even_from_a_wrong_approximation():
    modes = Laplace.join(Laplace.around(two_peaks, centre, widest=9) for centre in CENTRES)
    wrong = modes._replace(centre=modes.centre + 0.3, log_mass=modes.log_mass.flip(0))
    draws = BatchedHMC(two_peaks, wrong, 64, torch.Generator().manual_seed(0)).run(300, 50)
    second = draws[..., 0] > 20
    assert float(second.double().mean()) == pytest.approx(0.75, abs=0.02)
    torch.testing.assert_close(draws[second].std(0), SCALES[1], atol=0.02, rtol=0)


def test_the_mass_matrix_learns_the_spread_within_modes_and_not_the_gap_between_them():
    modes = Laplace.join(Laplace.around(two_peaks, centre, widest=9) for centre in CENTRES)
    kernel = BatchedHMC(two_peaks, modes, 64, torch.Generator().manual_seed(0))
    kernel.learn(kernel.run(200, 50))
    within = (SCALES.new_tensor([0.25, 0.75]) @ SCALES.square()).diag()
    torch.testing.assert_close(kernel.roots[0].T @ kernel.roots[0], within, atol=0.04, rtol=0)


def test_a_cliff_is_counted_as_divergences():
    def cliff(position):
        return -position.square().sum(1) / 2 - 1e4 * (position[:, 0] > 1), -position

    mode = Laplace.around(cliff, CENTRES[0], widest=9)
    kernel = BatchedHMC(cliff, mode, 8, torch.Generator().manual_seed(0))
    assert kernel.run(50, 20)[..., 0].max() <= 1
    assert kernel.divergences > 10


def test_every_order_of_the_classes_is_relabelled_to_the_same_one():
    estimate = estimate_mixture(two_classes(), 3)
    labelling = Labelling(estimate.laplace, 24, estimate.coordinates)
    anywhere = torch.randn(50, 15, generator=torch.Generator().manual_seed(0)).double() * 2
    parameters = estimate.coordinates.parameters(anywhere)
    orders = torch.tensor(list(itertools.permutations(range(3))))
    for order in orders:
        shuffled = estimate.coordinates.position(parameters.relabelled(order[None]))
        torch.testing.assert_close(labelling(shuffled), labelling(anywhere))
    torch.testing.assert_close(labelling(estimate.laplace.centre), estimate.laplace.centre)


def summaries(likelihood, positions):
    draws = likelihood.coordinates.parameters(positions.flatten(0, 1))
    traces = label_free_traces(likelihood, draws, len(positions))
    return torch.stack([trace.flatten().double() for trace in traces.values()], 1), traces


@pytest.mark.parametrize("classes", [2, 3])
def test_the_posterior_of_a_tiny_table_matches_weighted_draws_from_the_prior(classes):
    """Classes overlap and fall empty here, so this tests the jumps and the labelling too."""
    rng = np.random.default_rng(3)
    responses = table(np.repeat([[1.5, -1.5], [-1.0, 1.0]], [4, 2], 0), rng, trials=4)
    priors = Priors(ability_variance=1, difficulty_variance=2, sigma="gamma", gamma_shape=4)
    estimate, count = estimate_mixture(responses, classes, priors=priors), 200_000
    likelihood = estimate.log_posterior.likelihood
    logits = rng.normal(0, 1, (count, classes, 1)) + rng.normal(0, 2**0.5, (count, classes, 2))
    parts = logits, rng.dirichlet([1] * classes, count), rng.gamma(4, 1 / 4, count)
    prior = MixtureParameters(*map(torch.tensor, parts))
    fits = [latent.log_likelihood.sum(-1) for latent in likelihood.each(prior)]
    exact = (
        torch.cat(fits).softmax(0)
        @ summaries(likelihood, estimate.coordinates.position(prior)[None])[0]
    )

    sampled = summaries(likelihood, mixture_kernel(estimate, 32, 0).run(300, 60))[0]
    assert ((sampled.mean(0) - exact).abs() / sampled.std(0)).max() < 0.1


@pytest.mark.parametrize("draws", [150, pytest.param(3000, marks=pytest.mark.slow)])
def test_it_agrees_with_pyros_nuts(draws):
    estimate = estimate_mixture(two_classes(people=15), 2)
    likelihood = estimate.log_posterior.likelihood
    start = init_to_value(values=estimate.parameters._asdict())
    nuts = MCMC(NUTS(mixture_model, init_strategy=start), draws, draws // 3, disable_progbar=True)
    with torch.random.fork_rng(), pyro.get_param_store().scope():
        torch.manual_seed(0)
        nuts.run(likelihood, 2, estimate.search.priors)
    drawn = estimate.coordinates.position(MixtureParameters(**nuts.get_samples()))
    theirs, traces = summaries(likelihood, drawn[None])
    ours = summaries(likelihood, mixture_kernel(estimate, 16, 0).run(draws, 60))[0]

    gaps = (theirs.mean(0) - ours.mean(0)).abs() / ours.std(0)
    ratios = theirs.std(0) / ours.std(0)
    print(f"means within {gaps.max():.3f} SD; SD ratios {ratios.min():.3f} to {ratios.max():.3f}")
    assert (gaps * torch.tensor(diagnose(traces)["ess"].to_numpy()).sqrt()).max() < 4
    assert (ratios - 1).abs().max() < 4 / draws**0.5
    assert stats.ks_2samp(theirs[::5, 0], ours[::5, 0]).pvalue > 0.001


def test_the_mass_matrix_of_many_classes_is_right_on_several_threads():
    scales = torch.linspace(0.5, 2, 200, dtype=torch.float64)

    def normal(position):
        return -(position / scales).square().sum(1) / 2, -position / scales**2

    mode, threads = Laplace.around(normal, 0 * scales, widest=9), torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        roots = BatchedHMC(normal, mode, 2, torch.Generator()).roots
    finally:
        torch.set_num_threads(threads)
    torch.testing.assert_close(roots, scales.diag().expand(2, -1, -1), atol=1e-6, rtol=0)


@pytest.mark.parametrize("classes", [3, 6])
def test_the_best_order_is_the_assignment_with_most_agreement(classes):
    agreement = torch.rand(
        40, classes, classes, generator=torch.Generator().manual_seed(0)
    ).double()
    agreement[:5] += 9 * torch.eye(classes)
    expected = [linear_sum_assignment(one, maximize=True)[1].tolist() for one in agreement]
    assert best_order(agreement).tolist() == expected
