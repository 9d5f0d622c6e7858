"""Point estimates of a mixture: its highest mode, and the rivals to it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import pad

from simlab.errors import UserError
from simlab.rasch.data.responses import Responses
from simlab.rasch.estimation.floors import given_floors
from simlab.rasch.inference.laplace import Laplace
from simlab.rasch.inference.optimiser import Optimum
from simlab.rasch.inference.threads import one_thread
from simlab.rasch.mixture.collapsed import Likelihood, ability_spread
from simlab.rasch.mixture.density import LogPosterior
from simlab.rasch.mixture.labels import best_order
from simlab.rasch.mixture.parameters import Coordinates, Floors, MixtureParameters
from simlab.rasch.mixture.priors import DEFAULT_PRIORS, Priors
from simlab.rasch.mixture.search import Search
from simlab.seeds import torch_stream

MAX_PEOPLE = 50_000
MAX_CLASSES = 12
MAX_LOGITS = 1500  # classes × items: each mode holds dense matrices of that side
MAX_MODES = 10
NEGLIGIBLE = 12.0  # a mode this far below the best, in log density or log mass, is dropped
FLOOR_EVIDENCE = 3.0  # the Bayes factor at which the data call for a floor


@dataclass(frozen=True, eq=False)
class MixtureEstimate:
    """The posterior modes of a mixture. Class 1 is the most accurate in the highest mode."""

    responses: Responses
    search: Search
    optima: MixtureParameters  # the distinct ones, the highest first
    converged: bool
    fewer: MixtureEstimate | None  # with one class less

    @property
    def classes(self) -> int:
        return self.optima.weights.shape[-1]

    @property
    def priors(self) -> Priors:
        assert self.search.priors is not None
        return self.search.priors

    @property
    def coordinates(self) -> Coordinates:
        return self.search.likelihood.coordinates

    @property
    def parameters(self) -> MixtureParameters:
        """At the highest mode."""
        return self.optima.take(0)

    @cached_property
    def membership(self) -> Tensor:
        """Class probabilities ``[people, classes]`` at the highest mode."""
        return self.search.likelihood(self.parameters).membership.T

    @cached_property
    def log_likelihood(self) -> float:
        """The highest log-likelihood reached from any of the modes, without the priors."""
        search = replace(self.search, priors=None)
        found = search.climb(self.coordinates.position(self.optima)[None], slack=0.2)
        return float(found.objective.max())

    @property
    def parameter_count(self) -> int:
        """As the paper counts them: K·(J + 2), and any floors that are estimated."""
        return self.classes * (len(self.responses.items) + 2) + len(self.coordinates.estimated)

    @property
    def aic(self) -> float:
        return 2 * self.parameter_count - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        """With the number of cells as the sample size, as in the paper."""
        return math.log(self.responses.cells) * self.parameter_count - 2 * self.log_likelihood

    @cached_property
    def log_posterior(self) -> LogPosterior:
        """On nodes that suit the σ of these modes and the smaller model's, with room to spare."""
        margin = 1 + 2 / math.sqrt(len(self.responses.people))
        likelihood = self.search.likelihood.suited_to(self._candidates[0], margin)
        return LogPosterior(likelihood, self.priors)

    @property
    def laplace(self) -> Laplace:
        """The modes in order of posterior mass, with their classes matched to the first."""
        return self._modes[0]

    @cached_property
    def has_empty_class(self) -> bool:
        """Whether some class is nobody's likeliest in the mode that holds the most mass."""
        return len(self._assigned()[0].unique()) < self.classes

    def modes_table(self) -> pd.DataFrame:
        """Each mode's approximate share of the posterior, its class sizes and its σ."""
        assigned = self._assigned()
        sizes = (sorted(row.bincount(minlength=self.classes).tolist())[::-1] for row in assigned)
        return pd.DataFrame(
            {
                "mode": range(1, len(assigned) + 1),
                "share": self.laplace.log_mass.softmax(0).tolist(),
                "class_sizes": [", ".join(map(str, row)) for row in sizes],
                "people_moved": (assigned != assigned[0]).sum(-1).tolist(),
                "sigma": self.laplace.centre[:, -1].exp().tolist(),
            }
        )

    def grown(self, starts: int = 48) -> MixtureEstimate:
        """The mixture with one class more."""
        check_classes(self.responses, self.classes + 1)
        fewer = self.coordinates.position(self.parameters)[None]
        found = self.search.another_class(fewer, starts, -(-starts // 2))
        return _distinct(self.responses, self.search, found, self)

    def explored(self, starts: Tensor) -> MixtureEstimate:
        """With any further modes that lie uphill of these positions ``[starts, dimensions]``."""
        search = replace(self.search, likelihood=self.log_posterior.likelihood)
        found = search.climb(torch.cat([self.coordinates.position(self.optima), starts])[None])
        return _distinct(self.responses, self.search, found, self.fewer)

    @cached_property
    def _candidates(self) -> tuple[MixtureParameters, Tensor]:
        """Parameters and occupied classes: of the optima, and of the smaller model's best modes.

        An optimiser fills every class, as a class of its own always suits somebody. Yet most of
        the posterior may lie where a class is empty and its logits are as wide as their prior.
        """
        full = torch.ones_like(self.optima.weights, dtype=torch.bool)
        if self.fewer is None:
            return self.optima, full
        modes, occupied = self.fewer._modes
        logits, weights, sigma, floor = self.coordinates.parameters(modes.centre[:3])
        spare = 1 / (len(self.responses.people) + self.classes)
        weights = pad(weights * (1 - spare), (0, 1), value=spare)
        padded = MixtureParameters(pad(logits, (0, 0, 0, 1)), weights, sigma, floor)
        filled = self.search.likelihood.membership(self.optima).sum(-1).amin(-1) > 0.5
        joined = torch.cat([*map(self.coordinates.position, (self.optima.take(filled), padded))])
        occupied = torch.cat([full[filled], pad(occupied[:3], (0, 1))])
        return self.coordinates.parameters(joined), occupied

    @cached_property
    def _modes(self) -> tuple[Laplace, Tensor]:
        """The candidates that matter, by posterior mass, and their occupied classes."""
        parameters, occupied = self._candidates
        modes, matched = self._matched(parameters, occupied)
        # Swapping two empty classes gives the same mode again, not another copy of it.
        modes = modes._replace(log_mass=modes.log_mass - torch.lgamma((~occupied).sum(1) + 1))
        order = modes.log_mass.argsort(descending=True)[:MAX_MODES]
        order = order[modes.log_mass[order] > modes.log_mass.max() - NEGLIGIBLE]
        if order[0] == 0 or len(order) == 1:
            return modes.take(order), matched[order]
        again, matched = self._matched(parameters.take(order), occupied[order])
        return again._replace(log_mass=modes.log_mass[order]), matched

    def _matched(self, parameters: MixtureParameters, occupied: Tensor) -> tuple[Laplace, Tensor]:
        """Laplace's approximation at each candidate, labelled like the first."""
        membership = self._membership(parameters, occupied)
        order = best_order(membership[0] @ membership.mT)
        centres = self.coordinates.position(parameters.relabelled(order))
        occupied, widest = occupied.gather(1, order), self.priors.widest(self.coordinates.items)
        modes = (
            Laplace.around(replace(self.log_posterior, occupied=mask), centre, widest=widest)
            for centre, mask in zip(centres, occupied, strict=True)
        )
        return Laplace.join(modes), occupied

    def _membership(self, parameters: MixtureParameters, occupied: Tensor) -> Tensor:
        closed = parameters._replace(weights=parameters.weights * occupied)
        return self.search.likelihood.membership(closed)

    def _assigned(self) -> Tensor:
        """Each person's likeliest class ``[modes, people]``."""
        modes, occupied = self._modes
        parameters = self.coordinates.parameters(modes.centre)
        return self._membership(parameters, occupied).argmax(-2)


@one_thread()
def estimate_mixture(
    responses: Responses,
    classes: int,
    *,
    floor: str | float = "none",
    chance: Mapping[str, float] | None = None,
    priors: Priors = DEFAULT_PRIORS,
    starts: int = 48,
    seed: int = 0,
) -> MixtureEstimate:
    """Fit a mixture without sampling: one class, then each further one from so many ``starts``.

    ``floor`` is the chance of a correct guess: a number, ``none``, ``estimate`` for each task, or
    ``auto``, which estimates it if the data favour a floor by a Bayes factor of 3. ``chance`` has
    tasks' known floors, which come before ``auto`` and before a number.
    """
    check_classes(responses, classes)

    def fitted(floors: Floors) -> MixtureEstimate:
        estimate = one_class(responses, floors, priors, seed)
        while estimate.classes < classes:
            estimate = estimate.grown(starts)
        return estimate

    floors = task_floors(responses, floor, chance)
    estimate = fitted(floors)
    if floor != "auto" or None not in floors.values():
        return estimate
    without = fitted({task: level or 0 for task, level in floors.items()})
    evidence = estimate.laplace.log_mass.logsumexp(0) - without.laplace.log_mass.logsumexp(0)
    return estimate if evidence > math.log(FLOOR_EVIDENCE) else without


def task_floors(
    responses: Responses, floor: str | float, chance: Mapping[str, float] | None
) -> Floors:
    """Each task's floor, given the arguments of `estimate_mixture`."""
    levels = given_floors(responses.tasks, floor, task_chance=chance)
    return dict(zip(responses.tasks, levels, strict=True))


def one_class(responses: Responses, floors: Floors, priors: Priors, seed: int) -> MixtureEstimate:
    """The Rasch model with a normal ability, from which mixtures are grown."""
    likelihood = Likelihood(responses, ability_spread(responses), floors)
    everyone = responses.trials.new_ones(1, likelihood.people)
    generator = torch_stream(seed, "mixture starts", device=everyone.device)
    search = Search(likelihood, priors, everyone, generator)
    return _distinct(responses, search, search.one_class(), None)


def most_classes(responses: Responses) -> int:
    """The most classes that can be fitted: two people for each, and within the limits on size."""
    people = int((responses.trials > 0).any(1).sum())
    return min(MAX_CLASSES, people // 2, MAX_LOGITS // max(len(responses.items), 1))


def check_classes(responses: Responses, classes: int) -> None:
    """Refuse a table, or a number of classes, that a mixture cannot be fitted to."""
    if responses.ordinal:
        raise UserError(
            "The responses are ordered scores, and mixtures and their rivals are models of correct "
            "answers out of trials. Use experiment=rasch_fit with scale=partial_credit or "
            "scale=graded, or score each answer as 0 or 1."
        )
    if len(set(responses.people)) < len(responses.people) and responses.visits is not None:
        raise UserError(
            "Some people have several visits, and mixtures and their rivals take each person once. "
            f"Choose a visit: where.visit={responses.visits[0]}."
        )
    if len(responses.people) > MAX_PEOPLE:
        raise UserError(
            f"The responses hold {len(responses.people):,} people, and a mixture takes at most "
            f"{MAX_PEOPLE:,}. Fit a sample, then score the others with rasch_score."
        )
    if not 1 <= classes <= most_classes(responses):
        raise UserError(
            f"classes={classes} cannot be fitted to {len(responses.people):,} people and "
            f"{len(responses.items):,} items. A mixture has 1 to {MAX_CLASSES} classes, at least "
            f"two people for each, and at most {MAX_LOGITS:,} classes × items. Ask for fewer."
        )


def _distinct(
    responses: Responses, search: Search, found: Optimum, fewer: MixtureEstimate | None
) -> MixtureEstimate:
    """Keep one of each optimum, told apart by the answers that they predict for each person."""
    near = found.objective[0] > found.objective[0, 0] - NEGLIGIBLE
    optima = search.likelihood.coordinates.parameters(found.position[0, near])
    distinct: dict[int, Tensor] = {}
    every = (table for latent in search.likelihood.each(optima) for table in latent.fitted())
    for run, fitted in enumerate(every):
        if all((fitted - other).abs().max() > 0.02 for other in distinct.values()):
            distinct[run] = fitted
        if len(distinct) == MAX_MODES:
            break
    optima = optima.take(torch.tensor(list(distinct)))
    optima = optima.relabelled(optima.accuracy().mean(-1).argsort(-1, descending=True))
    return MixtureEstimate(responses, search, optima, bool(found.converged[0, 0]), fewer)
