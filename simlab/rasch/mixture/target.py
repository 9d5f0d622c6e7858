"""What the samplers are given: a Pyro model of the mixture, on the fast path if it is ours."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from simlab.errors import UserError
from simlab.rasch.inference.laplace import Laplace
from simlab.rasch.inference.optimiser import Evaluation, maximise_many
from simlab.rasch.inference.potential import BATCH, Potential
from simlab.rasch.inference.sampling import Density
from simlab.rasch.mixture.collapsed import Likelihood
from simlab.rasch.mixture.labels import Labelling
from simlab.rasch.mixture.modes import MAX_MODES, NEGLIGIBLE, MixtureEstimate
from simlab.rasch.mixture.parameters import MixtureParameters
from simlab.rasch.mixture.priors import Priors
from simlab.rasch.mixture.search import tolerance_for
from simlab.rasch.mixture_model import CollapsedMixture
from simlab.seeds import torch_stream

Model = Callable[[Likelihood, int, Priors], object]
NEW_MASS = 0.01  # the share of the posterior for which chains start again with more modes
STARTS = 16  # of the search for another model's modes


@dataclass(frozen=True, eq=False)
class FastTarget:
    """A model whose density is that of `LogPosterior`, so that the estimate's modes are its own."""

    estimate: MixtureEstimate
    potential: Potential
    known: MixtureEstimate  # the same, with any modes that chains have since come upon

    @cached_property
    def likelihood(self) -> Likelihood:
        return replace(self.estimate.log_posterior.likelihood, single=True)

    @property
    def density(self) -> Density:
        return replace(self.estimate.log_posterior, likelihood=self.likelihood)

    @property
    def modes(self) -> Laplace:
        return self.known.laplace

    @property
    def labelling(self) -> Labelling | None:
        if self.estimate.classes == 1:
            return None
        return Labelling(self.modes, self.likelihood.people, self.estimate.coordinates)

    def parameters(self, position: Tensor) -> MixtureParameters:
        """At positions ``[batch, dimensions]``."""
        return self.estimate.coordinates.parameters(position)

    def explored(self, positions: Tensor) -> "FastTarget | None":
        """With the modes that chains ``[chains, draws, dimensions]`` came upon, if those matter."""
        wider = self.known.explored(positions[:, :: -(-positions.shape[1] // 6)].flatten(0, 1))
        gain = wider.laplace.log_mass.logsumexp(0) - self.modes.log_mass.logsumexp(0)
        return replace(self, known=wider) if gain > NEW_MASS else None


@dataclass(frozen=True, eq=False)
class TracedTarget:
    """Any other model. It may tell its classes apart, so their labels are left as they are."""

    estimate: MixtureEstimate
    potential: Potential
    site: str  # where the table is observed
    seed: int
    labelling = None

    @property
    def likelihood(self) -> Likelihood:
        return self.potential.arguments[0]

    @property
    def density(self) -> Density:
        return self.potential

    @cached_property
    def modes(self) -> Laplace:
        """Climb from the modes of our model, with each class in turn as the first."""
        estimate, starts = self.estimate, []
        like, widest = self.potential.like, estimate.priors.widest(estimate.coordinates.items)
        generator = torch_stream(self.seed, "model starts", device=like.device)
        for start in range(STARTS):
            turn, mode = start % estimate.classes, start // estimate.classes
            order = torch.arange(estimate.classes, device=like.device).roll(turn)
            optimum = estimate.optima.take(mode % len(estimate.optima.sigma)).relabelled(order)
            values = optimum._asdict()
            if optimum.floor is not None:
                values["floor"] = estimate.coordinates.floor_estimates(optimum.floor)
            starts.append(self.potential.position(values, generator))
        first = Laplace.around(self.potential, starts[0], widest=1)
        variance = 1 / first.inverse_root[0].square().sum(1)

        def objective(position: Tensor, runs: Tensor) -> Evaluation:
            return Evaluation(*self.potential(position), variance.expand_as(position))

        no_ridges = like.new_zeros(0, self.potential.dimensions)
        tolerance = tolerance_for(self.likelihood.people) / 10
        found = maximise_many(objective, torch.stack(starts), no_ridges, BATCH, tolerance)
        log_densities, order = found.objective.sort(descending=True)
        if not log_densities[0].isfinite():
            raise UserError("mixture.model: its density is zero or undefined at every start.")
        # Modes of one density are the same, or differ only in the order of their classes.
        distinct = log_densities.diff(prepend=log_densities[:1] + 1) < -0.01
        near = log_densities > log_densities[0] - NEGLIGIBLE
        centres = found.position[order[distinct & near][:MAX_MODES]]
        modes = Laplace.join(Laplace.around(self.potential, at, widest=widest) for at in centres)
        return modes.take(modes.log_mass.argsort(descending=True))

    def parameters(self, position: Tensor) -> MixtureParameters:
        """What the model gives its `CollapsedMixture` at positions ``[batch, dimensions]``."""

        def observed(row: Tensor) -> dict[str, Tensor]:
            values = {name: value for name, (value, _) in self.potential.sites(row).items()}
            given = self.potential.trace(values)[self.site]["fn"].parameters
            return {name: part for name, part in given._asdict().items() if part is not None}

        return MixtureParameters(**self.potential.map(observed, position))


Target = FastTarget | TracedTarget


def target_of(estimate: MixtureEstimate, model: Model, seed: int) -> Target:
    """Take the fast path only if the model's density is ours, at the mode and far from it."""
    ours, like = estimate.log_posterior, estimate.responses.trials
    potential = Potential(model, (ours.likelihood, estimate.classes, estimate.priors), like)
    centre = estimate.laplace.centre[0]
    if list(potential.shapes)[:2] == ["logits", "weights"] and potential.dimensions == len(centre):
        generator = torch_stream(0, "model check", device=like.device)
        points = centre + centre.new_empty(3, len(centre)).normal_(generator=generator)
        points[0] = centre
        theirs = torch.stack([potential.log_joint(point) for point in points])
        if torch.allclose(theirs, ours.log_density(points), rtol=1e-9, atol=1e-6):
            return FastTarget(estimate, potential, estimate)
    nodes = potential.prototype.items()
    sites = [name for name, site in nodes if isinstance(site["fn"], CollapsedMixture)]
    if len(sites) != 1 or not potential.prototype[sites[0]]["is_observed"]:
        raise UserError(
            'mixture.model must observe the table once: pyro.sample("correct", '
            "CollapsedMixture(parameters, likelihood), obs=likelihood.correct)."
        )
    # Another prior may move σ, so the grid is the search's, which suits any that the data support.
    arguments = estimate.search.likelihood, estimate.classes, estimate.priors
    return TracedTarget(estimate, Potential(model, arguments, like), sites[0], seed)
