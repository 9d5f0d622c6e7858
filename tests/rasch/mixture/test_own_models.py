import pandas as pd
import pyro
import pyro.distributions as dist
import pytest
import torch

from simlab.cli import main
from simlab.errors import UserError
from simlab.rasch.inference.convergence import Sampling
from simlab.rasch.inference.potential import Potential
from simlab.rasch.mixture.posterior import fit_mixture
from simlab.rasch.mixture.priors import Priors
from simlab.rasch.mixture_model import mixture_model
from tests.rasch.cohorts import two_classes

SHORT = Sampling(chains=8, warmup=20, draws=60, max_draws=60)
ZERO = torch.zeros((), dtype=torch.float64)


def with_sigma(prior):
    class Changed(Priors):
        def spread(self, like):
            return prior

    return lambda likelihood, classes, priors: mixture_model(likelihood, classes, Changed())


def test_a_copy_of_our_model_takes_the_fast_path():
    model = with_sigma(dist.HalfCauchy(ZERO + 2.5))
    assert fit_mixture(two_classes(), 2, model=model, sampling=SHORT, starts=4).is_standard


@pytest.mark.parametrize("method", ["mcmc", "svi"])
def test_a_changed_model_gives_the_posterior_that_the_fast_path_gives_under_its_prior(method):
    responses, options = two_classes(people=9), {"method": method, "starts": 4, "svi_steps": 200}
    model = with_sigma(dist.Gamma(ZERO + 50, ZERO + 50))
    traced = fit_mixture(responses, 2, model=model, sampling=SHORT, **options)
    fast = fit_mixture(responses, 2, priors=Priors(sigma="gamma", gamma_shape=50), starts=4)
    assert fast.is_standard and not traced.is_standard
    assert float(traced.draws.sigma.mean()) == pytest.approx(
        float(fast.draws.sigma.mean()), abs=0.03
    )
    gap = traced.draws.logits.mean(0) - fast.draws.logits.mean(0)
    assert (gap.abs() / fast.draws.logits.std(0)).max() < 0.3


def test_stock_nuts_is_an_option():
    nuts = Sampling(sampler="nuts", chains=2, warmup=20, draws=20, max_draws=40)
    fit = fit_mixture(two_classes(people=15), 2, sampling=nuts, starts=4)
    assert fit.chains.sampler == "nuts" and fit.chains.positions.shape[:2] == (2, 40)
    assert fit.sizes == [10, 5]


def test_a_model_that_branches_on_a_value_has_a_potential_too():
    def model():
        scale = pyro.sample("scale", dist.Exponential(ZERO + 1))
        pyro.factor("step", ZERO - 1 if scale > 1 else ZERO)

    logs = torch.tensor([[-1.0], [0.5]], dtype=torch.float64)
    log_densities, gradients = Potential(model, (), ZERO)(logs)
    torch.testing.assert_close(log_densities, (logs - logs.exp())[:, 0] - ZERO.new_tensor([0, 1]))
    torch.testing.assert_close(gradients, 1 - logs.exp())


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        (dist.Bernoulli(0.5), "site own is discrete"),
        (dist.Normal(ZERO, 1), "must observe the table"),
    ],
)
def test_a_model_that_cannot_be_fitted_is_refused(prior, message):
    with pytest.raises(UserError, match=message):
        fit_mixture(two_classes(), 1, model=lambda *arguments: pyro.sample("own", prior))


def test_the_example_runs_from_a_users_folder_and_moves_the_posterior(example, tmp_path):
    example("narrow_classes.py")
    responses = two_classes(trials=40)
    responses.to_frame().to_csv(tmp_path / "responses.csv", index=False)
    keys = (
        "experiment=rasch_fit model=mixture responses=responses.csv floor=none figures=false "
        "mixture.model=narrow_classes.model mixture.warmup=20 mixture.max_draws=60 "
        "hydra.run.dir=out"
    )
    assert main(keys.split()) == 0
    sites = pd.read_csv(tmp_path / "out" / "sites.csv").groupby("site")["mean"].first()
    standard = fit_mixture(responses, 2, sampling=SHORT, starts=4)
    assert 0.29 < sites["sigma"] < 0.36 and standard.draws.sigma.quantile(0.05) > 0.4
    assert sites["scale"] == pytest.approx(1.3, abs=0.4)
