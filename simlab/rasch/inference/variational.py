"""Stochastic variational inference for a Pyro model, with a full-covariance normal guide."""

import pyro
import pyro.distributions as dist
import torch
from pyro.infer import SVI, Trace_ELBO
from torch import Tensor

from simlab.rasch.inference.convergence import Watch
from simlab.rasch.inference.laplace import Laplace
from simlab.rasch.inference.potential import Potential, pyro_to_ourselves
from simlab.rasch.inference.threads import one_thread
from simlab.seeds import derive

WINDOW = 100  # steps whose ELBOs are averaged
PLATEAU = 0.25  # the gain from one window to the next below which the fit has converged
PARTICLES = 8
DRAWS = 4000


@one_thread()
def fit_guide(
    potential: Potential, modes: Laplace, steps: int, seed: int, watch: Watch
) -> tuple[Tensor, list[float], bool]:
    """Draws ``[draws, dimensions]`` from the guide, each step's ELBO, and whether it levelled off.

    The guide is a normal in coordinates where the first mode's Laplace approximation is the
    standard normal. It starts as that approximation, and one learning rate suits every direction.
    """
    centre, root, zeros = modes.centre[0], modes.root[0], torch.zeros_like(modes.centre[0])

    def guide() -> None:
        pyro.sample("standard", _standard(zeros))

    def model() -> None:
        flat = dist.Normal(zeros, 1).to_event(1).mask(False)
        position = centre + pyro.sample("standard", flat) @ root
        with pyro.poutine.block():  # the model's own sites are already in its potential
            log_density = potential.map(potential.log_joint, position)
        pyro.factor("density", log_density + modes.log_volume[0])

    loss = Trace_ELBO(PARTICLES, max_plate_nesting=0, vectorize_particles=True)
    svi = SVI(model, guide, pyro.optim.ClippedAdam({"lr": 0.05, "lrd": 0.99}), loss)
    elbo: list[float] = []
    converged = False
    with pyro_to_ourselves(derive(seed, "svi"), centre.device):
        while len(elbo) < steps and not converged:
            watch.progress("Variational inference", len(elbo), steps)
            for _ in range(WINDOW):
                elbo.append(-svi.step())
                watch.monitor.scalar("elbo", elbo[-1], len(elbo) - 1)
            gain = (sum(elbo[-WINDOW:]) - sum(elbo[-2 * WINDOW : -WINDOW])) / WINDOW
            converged = len(elbo) > WINDOW and abs(gain) < PLATEAU
        watch.progress("Variational inference", steps, steps)
        with torch.no_grad():
            return centre + _standard(zeros).sample((DRAWS,)) @ root, elbo, converged


def _standard(zeros: Tensor) -> dist.MultivariateNormal:
    """The guide, at the parameters in Pyro's store."""
    # Dividing the many covariances keeps their joint noise as small as that of the means.
    lower = pyro.param("lower", zeros.diag()).tril(-1) / len(zeros) ** 0.5
    factor = lower + pyro.param("log_scale", zeros.clone()).exp().diag()
    return dist.MultivariateNormal(pyro.param("shift", zeros.clone()), scale_tril=factor)
