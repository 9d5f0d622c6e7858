"""The mixture's likelihood with each person's class and ε integrated out, and its gradient.

    p(y_i) = Σ_k η_k ∫ Π_j Binomial(y_ij | n_ij, c_j + (1 − c_j)·logistic(λ_kj + ε)) N(ε; σ²) dε

Here λ_kj is the paper's α_k + β_kj, and c_j the guessing floor of the item's task, which is 0 in
the paper.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from simlab.errors import UserError
from simlab.rasch.data.responses import Responses
from simlab.rasch.estimation.grid import Grid
from simlab.rasch.mixture.evidence import Derivatives, Evidence, Patterns, Totals
from simlab.rasch.mixture.parameters import Coordinates, Floors, MixtureParameters

MAX_TRIALS = 50_000  # per person: the number of nodes grows with its square root
SINGLE_TRIALS = 1_000_000  # in a table: up to here float32 holds its log-likelihood to about 0.03
CHUNK = 400_000  # numbers in the largest tensor of a batch, which then stays in the CPU's cache
FAR = 12  # the reach for people outside a fit, who may lie far out in the tails of its σ
LEAST = -30  # of a log share: the product of two is still a normal number in float32


def ability_spread(responses: Responses) -> float:
    """The SD of people's raw logits, enlarged so as to bound any σ that the data support."""
    right, total = responses.correct.sum(1), responses.trials.sum(1)
    logits = ((right + 0.5) / (total + 1)).logit()[total > 0]
    return (1.2 + 2 / math.sqrt(len(logits))) * float(logits.std(correction=0)) + 0.3


def most_information(responses: Responses, floor: Tensor | None = None) -> float:
    """The most that anyone's answers can tell about their ability, above floors ``[items]``."""
    trials = responses.trials
    if (most := float(trials.sum(1).max())) > MAX_TRIALS:
        raise UserError(
            f"{responses.people[int(trials.sum(1).argmax())]} has {most:,.0f} trials, and mixture "
            f"and hierarchical models take at most {MAX_TRIALS:,} per person. Check the trials "
            "column."
        )
    c = trials.new_zeros(trials.shape[1]) if floor is None else floor
    each = (1 - 20 * c - 8 * c**2 + (1 + 8 * c) ** 1.5) / (8 * (1 - c) ** 2)  # Birnbaum (1968)
    return max(float((trials @ each).max()), 0.25)


def working_type(trials: Tensor) -> Tensor:
    """A tensor in float32, which is twice as quick, unless a table has too many trials for it."""
    small = trials.sum((-2, -1)).max() <= SINGLE_TRIALS
    return trials.new_zeros((), dtype=torch.float32 if small else torch.float64)


@dataclass(eq=False)
class Likelihood:
    """The likelihood of a table, on nodes ε = σz that are fine enough for σ up to ``spread``.

    Given ``samples`` of people ``[tables, people]``, it is that of a batch of smaller tables
    without a floor. Each of them goes with one of a batch of parameters.
    """

    responses: Responses
    spread: float
    floors: Floors = field(default_factory=dict)  # for fitting; parameters bring their own levels
    reach: float = 5.5  # z runs from −reach to reach
    single: bool = False  # float32, where the table is small enough for that
    samples: Tensor | None = None

    def __post_init__(self) -> None:
        responses, rows = self.responses, slice(None) if self.samples is None else self.samples
        self.correct, self.trials = responses.correct[rows], responses.trials[rows]
        self.log_binomial = responses.log_binomial[rows]
        self.people, self.items = self.trials.shape[-2:]
        self.coordinates = Coordinates.of(responses, self.floors)
        self._like = working_type(self.trials) if self.single else self.trials.new_zeros(())
        information = self.spread**2 * most_information(responses)
        self.nodes, self.log_node_weights = Grid.normal(self._like, information, self.reach)

    @cached_property
    def _totals(self) -> Totals:
        return Totals(self.correct.to(self._like), self.trials.to(self._like))

    @cached_property
    def _patterns(self) -> Patterns:
        return Patterns(self.correct.to(self._like), self.trials.to(self._like))

    def suited_to(
        self, parameters: MixtureParameters, margin: float = 1, **changes: Any
    ) -> Likelihood:
        """On nodes for ``margin`` times the largest σ of a batch of parameters.

        Guessing blurs what answers say of ability, so a floor needs fewer nodes.
        """
        spread = margin * (float(parameters.sigma.max()) + 0.1)
        if parameters.floor is not None:
            floor = 0.8 * parameters.floor.reshape(-1, self.items).amin(0)
            responses = self.responses
            spread *= math.sqrt(most_information(responses, floor) / most_information(responses))
        return replace(self, spread=spread, **changes)

    def of_tables(self, tables: Tensor) -> Likelihood:
        """The likelihood of some of its ``samples``; without samples, itself."""
        if self.samples is None:
            return self
        some = copy(self)
        some._totals, some.log_binomial = self._totals.take(tables), self.log_binomial[tables]
        return some

    def of_people(self, people: Tensor) -> Likelihood:
        """The likelihood of some people."""
        return replace(self, responses=self.responses.select(people=people))

    def batch(self, classes: int, floor: bool | None = None) -> int:
        """How many sets of parameters to evaluate at once."""
        floor = self.coordinates.given is not None if floor is None else floor
        groups = self.people if floor else self._totals.design.shape[-2]
        by_node = len(self.nodes) * max(groups, self.items)
        return max(1, CHUNK // (classes * max(by_node, 4 * self.people)))

    def each(self, parameters: MixtureParameters) -> Iterator[Latent]:
        """Evaluate a long batch of parameters, in parts that are small enough."""
        size = self.batch(parameters.weights.shape[-1], parameters.floor is not None)
        return map(self, parameters.split(size))

    def membership(self, parameters: MixtureParameters) -> Tensor:
        """Class probabilities ``[batch, classes, people]``."""
        return torch.cat([latent.membership for latent in self.each(parameters)]).double()

    def __call__(self, parameters: MixtureParameters) -> Latent:
        logits, weights, sigma, floor = parameters.apply(lambda part: part.to(self._like))
        epsilon = sigma[..., None, None] * self.nodes
        if floor is None:
            evidence = self._totals(logits, epsilon, self.log_node_weights, LEAST)
        else:
            at_nodes = logits.unsqueeze(-2) + epsilon[..., None]
            floor = floor[..., None, None, :]
            evidence = self._patterns(at_nodes, floor, self.log_node_weights, LEAST)
        joint = evidence.by_row(evidence.posterior.log_likelihood + weights.log()[..., None])
        joint = joint + evidence.offset  # [..., classes, people]
        top = joint.amax(-2, keepdim=True)
        by_class = (joint - top).clamp(min=LEAST).exp()
        overall = by_class.sum(-2, keepdim=True)
        log_likelihood = (overall.log() + top)[..., 0, :] + self.log_binomial
        return Latent(parameters, log_likelihood, by_class / overall, evidence, epsilon)


@dataclass(frozen=True)
class Latent:
    """Each person's likelihood, and posterior over class and node, at given parameters."""

    parameters: MixtureParameters
    log_likelihood: Tensor  # [..., people]
    membership: Tensor  # [..., classes, people]
    evidence: Evidence
    epsilon: Tensor  # [..., 1, nodes]

    def derivatives(self, counted: Tensor | None = None) -> Derivatives:
        """The gradient of the log-likelihood, with each person counted ``[..., people]`` times."""
        times = 1 if counted is None else counted.to(self.membership).unsqueeze(-2)
        return self.evidence.derivatives(self.membership * times)

    def mean(self, values: Tensor) -> Tensor:
        """Posterior means ``[..., people, n]`` of values ``[..., classes, nodes, n]``."""
        within = self.evidence.posterior.mean(values)
        if isinstance(rows := self.evidence.rows, Totals):
            group = rows.group.expand_as(self.membership)[..., None]
            within = within.gather(-2, group.expand(*group.shape[:-1], values.shape[-1]))
        return within.mul_(self.membership[..., None]).sum(-3)

    def fitted(self) -> Tensor:
        """Each cell's probability ``[..., people, items]``, over the person's class and ε."""
        return self.mean(self.evidence.probability)

    def draw(self, generator: torch.Generator) -> Tensor:
        """Cell probabilities ``[batch, people, items]`` at a draw of each person's class and ε."""
        mass, rows = self.evidence.posterior.mass, self.evidence.rows
        member = draw_index(self.membership.mT, generator)
        batch = torch.arange(len(member), device=member.device)[:, None]
        group = rows.group if isinstance(rows, Totals) else torch.arange(member.shape[1])
        node = draw_index(mass.mT.contiguous()[batch, member, group], generator)
        return self.evidence.probability[batch, member, node]


def draw_index(mass: Tensor, generator: torch.Generator) -> Tensor:
    """A position along the last axis, with chances in proportion to ``mass``."""
    cumulative = mass.contiguous().cumsum(-1)
    level = torch.empty_like(cumulative[..., -1:]).uniform_(generator=generator)
    return torch.searchsorted(cumulative, level * cumulative[..., -1:])[..., 0]
