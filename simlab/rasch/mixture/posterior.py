"""The posterior of the paper's mixture of Rasch models, by MCMC or by SVI."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
import torch
from torch import Tensor

from simlab.errors import UserError
from simlab.progress import UNWATCHED, Monitor, Progress, silent
from simlab.rasch.data.responses import Responses
from simlab.rasch.inference.convergence import (
    DEFAULT_SAMPLING,
    MAX_MONITORED,
    NO_WATCH,
    Chains,
    Sampling,
    Traces,
    Watch,
    check_storage,
    sample_until_converged,
)
from simlab.rasch.inference.nuts import StockNUTS
from simlab.rasch.inference.sampling import sample_density
from simlab.rasch.inference.threads import one_thread
from simlab.rasch.inference.variational import fit_guide
from simlab.rasch.mixture.calibration import classify
from simlab.rasch.mixture.collapsed import Likelihood
from simlab.rasch.mixture.labels import best_order
from simlab.rasch.mixture.modes import MixtureEstimate, estimate_mixture
from simlab.rasch.mixture.parameters import MixtureParameters
from simlab.rasch.mixture.priors import DEFAULT_PRIORS, Priors
from simlab.rasch.mixture.target import FastTarget, Model, Target, target_of
from simlab.rasch.mixture_model import mixture_model
from simlab.seeds import torch_stream

RESTARTS = 3  # of the chains, each time with modes that they came upon


@dataclass(frozen=True, eq=False)
class MixtureFit:
    """Posterior draws of a mixture. Class 1 is the most accurate, and empty classes come last."""

    target: Target
    draws: MixtureParameters  # chain after chain
    positions: Tensor  # [draws, dimensions]: the same, in the model's own coordinates and labels
    converged: bool
    chains: Chains | None = None  # from MCMC
    elbo: list[float] | None = None  # from SVI

    @property
    def estimate(self) -> MixtureEstimate:
        """The modes of simlab's own model, from which the fit started."""
        return self.target.estimate

    @property
    def is_standard(self) -> bool:
        """Whether the Pyro model has the density of simlab's own."""
        return isinstance(self.target, FastTarget)

    @property
    def responses(self) -> Responses:
        return self.estimate.responses

    @property
    def classes(self) -> int:
        return self.draws.weights.shape[-1]

    @property
    def sites(self) -> dict[str, Tensor]:
        """The draws ``[draws, ...]`` of each latent site of the Pyro model."""
        return {name: v for name, (v, _) in self.target.potential.sites(self.positions).items()}

    def modes_table(self) -> pd.DataFrame:
        """The modes of simlab's own model, with any that the chains came upon."""
        known = self.target.known if isinstance(self.target, FastTarget) else self.estimate
        return known.modes_table().assign(converged=self.converged)

    def thinned(self, count: int = 1000) -> MixtureParameters:
        """At most so many draws, evenly spaced."""
        return _thinned(self.draws, count)

    @cached_property
    def persons(self) -> pd.DataFrame:
        """Each person's ability, its error, likeliest class and class probabilities."""
        return classify(self.thinned(), self.responses)

    @property
    def sizes(self) -> list[int]:
        """How many people have each class as their likeliest."""
        return [int((self.persons["latent_class"] == k + 1).sum()) for k in range(self.classes)]

    def cell_probabilities(self, draws: int, generator: torch.Generator) -> Tensor:
        """Posterior draws of every p_ij, ``[draws, people, items]``."""
        sigma = self.draws.sigma
        chosen = torch.randint(len(sigma), (draws,), generator=generator, device=sigma.device)
        latents = self.target.likelihood.each(self.draws.take(chosen))
        return torch.cat([latent.draw(generator) for latent in latents]).double()


@one_thread()
def fit_mixture(
    responses: Responses,
    classes: int,
    *,
    method: str = "mcmc",
    floor: str | float = "none",
    chance: Mapping[str, float] | None = None,
    priors: Priors = DEFAULT_PRIORS,
    model: Model = mixture_model,
    sampling: Sampling = DEFAULT_SAMPLING,
    starts: int = 48,
    svi_steps: int = 3000,
    seed: int = 0,
    progress: Progress = silent,
    monitor: Monitor = UNWATCHED,
) -> MixtureFit:
    """Find the modes of a mixture as `estimate_mixture` does, then draw from its posterior.

    ``method`` is ``mcmc``, with the targets and budget of ``sampling``, or ``svi``, with that of
    ``svi_steps``. ``model`` is a Pyro model like `simlab.rasch.mixture_model.mixture_model`.
    ``monitor`` gets R-hat and ESS, or the ELBO, as they are reached. Check the result's
    ``converged``.
    """
    if method not in ("mcmc", "svi"):
        raise UserError(f"A mixture is fitted by method=mcmc or method=svi, not {method}.")
    estimate = estimate_mixture(
        responses, classes, floor=floor, chance=chance, priors=priors, starts=starts, seed=seed
    )
    watch = Watch(progress=progress, monitor=monitor)
    if method == "mcmc":
        return sample_mixture(estimate, sampling, seed, watch, model)
    target = target_of(estimate, model, seed)
    positions, elbo, converged = fit_guide(target.potential, target.modes, svi_steps, seed, watch)
    draws = _numbered(target.likelihood, target.parameters(positions))
    return MixtureFit(target, draws, positions, converged, elbo=elbo)


def sample_mixture(
    estimate: MixtureEstimate,
    sampling: Sampling = DEFAULT_SAMPLING,
    seed: int = 0,
    watch: Watch = NO_WATCH,
    model: Model = mixture_model,
) -> MixtureFit:
    """Sample a Pyro model, from an estimate, until σ and the cell probabilities have converged."""
    target = target_of(estimate, model, seed)
    # Everyone is monitored, or in a large table those of least certain class, who mix slowest.
    doubtful = estimate.membership.amax(1).argsort(stable=True)
    doubtful = doubtful[: max(1, MAX_MONITORED // target.likelihood.items)].sort().values
    monitored = target.likelihood.of_people(doubtful)

    def traces_at(positions: Tensor) -> dict[str, Tensor]:
        parameters = target.parameters(positions.flatten(0, 1))
        return label_free_traces(monitored, parameters, len(positions))

    if sampling.sampler == "nuts":
        check_storage(sampling, target.potential.dimensions)
        sampler = StockNUTS(target.potential, target.modes, sampling.chains, seed)
        chains = sample_until_converged(sampler, traces_at, sampling, watch)
    else:
        generator = torch_stream(seed, "chains", estimate.classes, device=monitored.trials.device)
        target, chains = _explore(target, traces_at, sampling, generator, watch)
    labelling = target.labelling
    positions = chains.positions.flatten(0, 1)
    if labelling:
        draws = target.parameters(labelling(positions))
    else:
        draws = target.parameters(positions)
        draws = _matched(monitored, draws) if estimate.classes > 1 else draws
    draws = _numbered(target.likelihood, draws)
    return MixtureFit(target, draws, positions, chains.converged, chains)


def _explore(
    target: Target, traces_at: Traces, sampling: Sampling, generator: torch.Generator, watch: Watch
) -> tuple[Target, Chains]:
    """Sample, and start again if chains stall in a mode that the search missed: then they jump."""
    targets = [target]

    def finds_modes(positions: Tensor) -> bool:
        if isinstance(target, FastTarget) and len(targets) <= RESTARTS:
            targets.extend(filter(None, [target.explored(positions)]))
        return target is not targets[-1]

    while True:
        density, modes, labelling = target.density, target.modes, target.labelling
        chains = sample_density(
            density, modes, traces_at, sampling, generator, watch, labelling, finds_modes
        )
        if target is targets[-1]:
            return target, chains
        target = targets[-1]


def label_free_traces(
    likelihood: Likelihood, draws: MixtureParameters, chains: int
) -> dict[str, Tensor]:
    """σ, any floors, and each p_ij averaged over the person's class and ε, ``[chains, draws]``.

    None depends on class labels. Drawing the class and ε instead would add independent noise, and
    so flatter the diagnostics.
    """
    responses, traces = likelihood.responses, {"sigma": draws.sigma}
    if draws.floor is not None:
        for items in likelihood.coordinates.estimated:
            first = int(items.argmax())
            traces[f"floor[{responses.items['task'][first]}]"] = draws.floor[:, first]
    moved = draws.sigma.diff(prepend=draws.sigma[:1] - 1) != 0  # a rejected move repeats a draw
    moved[1:] |= (draws.logits[1:] != draws.logits[:-1]).flatten(1).any(1)
    cells = torch.cat([latent.fitted().float() for latent in likelihood.each(draws.take(moved))])
    cells = cells.flatten(1).logit_(1e-7)[moved.cumsum(0) - 1]
    names = [f"p[{person}, {item}]" for person in responses.people for item in responses.labels]
    traces |= zip(names, cells.T.contiguous(), strict=True)
    return {name: trace.view(chains, -1) for name, trace in traces.items()}


def _matched(likelihood: Likelihood, draws: MixtureParameters) -> MixtureParameters:
    """Give each draw's classes the labels under which they hold the same people (Stephens 2000)."""
    membership = likelihood.membership(draws)
    reference = membership[0]
    for _ in range(2):
        order = best_order(reference @ membership.mT)
        reference = membership.take_along_dim(order[..., None], 1).mean(0)
    return draws.relabelled(order)


def _numbered(likelihood: Likelihood, draws: MixtureParameters) -> MixtureParameters:
    """Number the classes by accuracy, in the same way for every draw."""
    some = _thinned(draws, 200)
    likeliest = likelihood.membership(some).mean(0).argmax(0)
    occupied = likeliest.bincount(minlength=draws.weights.shape[-1]) > 0
    order = (some.accuracy().mean((0, 2)) + occupied).argsort(descending=True)
    return draws.relabelled(order[None])


def _thinned(draws: MixtureParameters, count: int) -> MixtureParameters:
    return draws.take(slice(None, None, -(-len(draws.sigma) // count)))
