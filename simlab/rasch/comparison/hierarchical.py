"""The extended Rasch models in hierarchical form, which can predict a person not yet seen.

    p_ij = c_j + (1 − c_j)·logistic(b_j + θ_i + u_ig),   θ_i ~ N(0, σ²),   u_ig ~ N(0, τ²)

where g is the block of item j, and c_j its floor. θ and θ + u share one even grid, so integrating
out every u is one product with a normal kernel. The priors are the mixture's, with τ's like σ's.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from simlab.errors import UserError
from simlab.rasch.comparison.extension import Extension, Score
from simlab.rasch.mixture.collapsed import CHUNK, draw_index, most_information
from simlab.rasch.mixture.evidence import Evidence, Patterns, Rows, Totals
from simlab.rasch.mixture.modes import MixtureEstimate

MAX_NUMBERS = 30_000_000
LEAST = -200.0  # of exponents: products of two stay clear of the slow subnormal numbers
PEOPLE_AT_ONCE = 1000


class Chunk(NamedTuple):
    """Some people, with a row for each block of each."""

    people: slice
    rows: Rows
    group: Tensor  # [people, blocks]: each row's group in the evidence


class Forward(NamedTuple):
    """A chunk's likelihood, and what its gradient and its draws need."""

    log_likelihood: Tensor  # [batch, people]
    evidence: Evidence  # of θ + u
    kernel: Tensor  # [batch, nodes, nodes]: the chance of θ + u given θ
    smoothed: Tensor  # [batch, groups, nodes]: a block's likelihood in θ, scaled
    mass: Tensor  # [batch, people, nodes]: the posterior of θ, times `total`
    total: Tensor  # [batch, people]


class Hierarchical(Extension):
    """An ability and a deviation in each block, above the floors of ``base``; it adds log τ."""

    def __init__(self, base: MixtureEstimate, model: str) -> None:
        super().__init__(base)
        responses, (_, _, sigma, floor) = self.responses, base.parameters
        self.blocks = responses.blocks(model)
        member = torch.nn.functional.one_hot(self.blocks).T.to(responses.trials)
        people = len(responses.people)
        if people * len(member) * max(member.shape[1], 100) > MAX_NUMBERS:
            raise UserError(
                f"The {model} model would integrate over {len(member):,} blocks for each of "
                f"{people:,} people. People × blocks × items (at least 100) may be "
                f"{MAX_NUMBERS:,} at most. Use fewer sentence groups, or a sample of the people."
            )
        raw = ((responses.correct @ member.T + 0.5) / (responses.trials @ member.T + 1)).logit()
        raw = raw - raw.mean(0)
        spread = max(float(raw.std(0).max()), float(sigma))
        reach = max(4 * spread + 1, float(raw.abs().max()) + 2.5)
        information = most_information(responses, None if floor is None else 0.7 * floor)
        spacing = min(1.2 / math.sqrt(information), 0.2)
        half = math.ceil(reach / spacing)
        self.nodes = torch.arange(-half, half + 1).to(raw) * spacing
        self.gaps = (self.nodes[:, None] - self.nodes).square()
        firsts = range(0, people, PEOPLE_AT_ONCE)
        self.chunks = [self._chunk(slice(k, k + PEOPLE_AT_ONCE), member) for k in firsts]
        largest = max(len(self.chunks[0].rows.design), len(self.chunks[0].group), len(self.nodes))
        self.batch = max(1, CHUNK // (2 * len(self.nodes) * largest))
        self.own_start = raw.new_tensor([-1.0])

    def log_likelihood(self, position: Tensor) -> Tensor:
        return torch.cat([self._forward(position, each).log_likelihood for each in self.chunks], 1)

    def own_prior(self, own: Tensor) -> tuple[Tensor, Tensor]:
        assert self.geometry.log_prior is not None
        return self.geometry.log_prior.of_log_scales(own)

    def score(self, position: Tensor, counted: Tensor) -> Score:
        scores = [self._score_of(position, counted[:, each.people], each) for each in self.chunks]
        log_densities, gradients, variances = zip(*scores, strict=True)
        return Score(
            torch.stack(log_densities).sum(0),
            torch.stack(gradients).sum(0),
            lambda: 1 / torch.stack([1 / of_chunk() for of_chunk in variances]).sum(0),
        )

    def cell_probabilities(self, position: Tensor, generator: torch.Generator) -> Tensor:
        batch, tables = torch.arange(len(position), device=position.device)[:, None], []
        for chunk in self.chunks:
            at = self._forward(position, chunk)
            reach = at.kernel[batch, draw_index(at.mass, generator)]
            blocks = at.evidence.posterior.mass[:, 0].mT.contiguous()[:, chunk.group]
            node = draw_index(blocks.mul_(reach[:, :, None]), generator)
            tables.append(at.evidence.probability[:, 0].gather(1, node[..., self.blocks]))
        return torch.cat(tables, 1)

    def _chunk(self, people: slice, member: Tensor) -> Chunk:
        tables = self.responses.correct, self.responses.trials
        correct, trials = ((table[people, None] * member).flatten(0, 1) for table in tables)
        if self.base.coordinates.given is None:
            totals = Totals(correct, trials)
            return Chunk(people, totals, totals.group.view(-1, len(member)))
        group = torch.arange(len(correct), device=correct.device).view(-1, len(member))
        return Chunk(people, Patterns(correct, trials), group)

    def _log_normals(self, position: Tensor) -> tuple[Tensor, Tensor]:
        """The log chances of θ and of u ``[batch, 2, nodes]``, and their variances."""
        variances = (2 * position[:, -2:, None]).exp()
        return (-self.nodes.square() / (2 * variances)).log_softmax(-1), variances[..., 0]

    def _forward(self, position: Tensor, chunk: Chunk) -> Forward:
        easiness, _, _, floor = self.parameters(position)
        flat = torch.zeros_like(self.nodes)
        if isinstance(chunk.rows, Totals):
            evidence = chunk.rows(easiness, self.nodes[None], flat, LEAST)
        else:
            assert floor is not None
            logits = easiness[:, :, None] + self.nodes[:, None]
            evidence = chunk.rows(logits, floor[:, None, None], flat, LEAST)
        log_normals, _ = self._log_normals(position)
        half = len(self.nodes) // 2
        of_gaps = torch.nn.functional.pad(log_normals[:, 1], (half, half), value=LEAST)
        kernel = of_gaps.clamp_(min=LEAST).exp_().unfold(1, len(self.nodes), 1).flip(1)
        smoothed = evidence.posterior.mass[:, 0].mT @ kernel
        first = smoothed.shape[1] * torch.arange(len(position), device=position.device)
        bags = (chunk.group + first[:, None, None]).flatten(0, 1)
        joint = embedding_bag(bags, smoothed.log().flatten(0, 1), mode="sum")
        joint = joint.view(len(position), len(chunk.group), -1).add_(log_normals[:, :1])
        peak = joint.amax(-1)
        mass = joint.sub_(peak[..., None]).clamp_(min=LEAST).exp_()
        total = mass.sum(-1)
        scales = evidence.by_row(evidence.posterior.peak) + evidence.offset
        fit = peak + total.log() + scales.view(*total.shape, -1).sum(2)
        fit += self.log_binomial[chunk.people]
        return Forward(fit, evidence, kernel, smoothed, mass, total)

    def _score_of(self, position: Tensor, counted: Tensor, chunk: Chunk) -> Score:
        at, blocks = self._forward(position, chunk), chunk.group.shape[1]
        ability = at.mass * (counted / at.total)[..., None]  # [batch, people, nodes]
        ratio = torch.zeros_like(at.smoothed)
        for group in chunk.group.T:
            ratio.index_add_(1, group, ability)
        ratio, mass = ratio.div_(at.smoothed), at.evidence.posterior.mass[:, 0]
        pairs = at.kernel * (mass @ ratio)  # [batch, θ + u, θ]: the people × blocks there
        sums = (at.kernel @ ratio.mT).mul_(mass) @ chunk.rows.design
        by_row = counted.repeat_interleave(blocks, 1)
        derivatives = at.evidence.derivatives(by_row[:, None], sums[:, None])
        derivatives.people = derivatives.people / blocks

        # On the grid a narrow normal has less than its nominal variance, so both are summed.
        log_normals, variances = self._log_normals(position)
        people = counted.sum(1, keepdim=True)
        squares = [ability.sum(1) @ self.nodes.square(), (pairs * self.gaps).sum((1, 2))]
        expected = log_normals.exp() @ self.nodes.square() * people * people.new_tensor([1, blocks])
        by_log_sigma, by_log_tau = ((torch.stack(squares, 1) - expected) / variances).unbind(1)
        shared, ones = position[:, :-1], torch.ones_like(people)
        gradient = self.geometry.gradient(shared, ones, derivatives, by_log_sigma)

        def rough_variances() -> Tensor:
            alone, together = self.geometry.variances(shared, derivatives)
            signal = variances[:, 1:] * derivatives.information.sum(2) / (people * blocks + 1)
            of_tau = 1 / (2 * people * (blocks - 1) * (signal / (1 + signal)).square() + 2)
            return torch.cat([alone, of_tau, together], 1)

        log_density = (at.log_likelihood * counted).sum(1)
        return Score(log_density, torch.cat([gradient, by_log_tau[:, None]], 1), rough_variances)
