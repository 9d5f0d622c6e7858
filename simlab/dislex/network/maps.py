"""A self-organising map (Kiran et al., equations 1 and 2)."""

from functools import lru_cache, partial
from math import ceil
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from simlab.dislex.engine.kernels import FAR, SEGMENT
from simlab.dislex.engine.launch import launch
from simlab.dislex.network import own_rules
from simlab.dislex.network.grid import Activity, Neighbourhood
from simlab.dislex.network.live_weights import LiveWeights
from simlab.dislex.network.own_rules import Learner, rule_state

LANES = 16  # rows of distances are padded to whole vector instructions
BUFFERS = ("start", "shares", "scales", "padded_distances", "alive", "noise")


class _Search(NamedTuple):
    """The winners in one version of a map's distances."""

    distances: Tensor
    version: int
    minima: Tensor  # [segments, padded words]
    winners: Tensor  # [padded words]


class SelfOrganisingMap(nn.Module):
    """A map of a fixed set of words.

    A unit's weights are always a blend of its start and of the words, so the map keeps each one's
    share, and the squared distance from every unit to every word. Leading axes on the buffers make
    it a population of maps, which can `update` but not be read.

    Noise in a unit's weights takes it farther from every word alike, and learning wears the noise
    away, so the first unit to learn would win every word. The distances therefore leave out the
    expected part of whatever noise each unit still has.
    """

    vectors: Tensor  # [words, features]
    start: Tensor  # [..., units, features]: the weights at birth, or when they were last set
    shares: Tensor  # [..., words + 1, units], times `scales`; the start's share comes last
    scales: Tensor  # [..., units]
    padded_distances: Tensor  # [..., units, padded words]
    alive: Tensor  # [..., units]
    noise: Tensor  # [..., units]: the expected squared length of the noise in `start`

    def __init__(self, vectors: Tensor, state: dict[str, Tensor]) -> None:
        super().__init__()
        self.register_buffer("vectors", vectors, persistent=False)
        for name, buffer in state.items():  # `BUFFERS`, and any that a rule keeps
            self.register_buffer(name, buffer)
        self._search: _Search | None = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_search": None}  # a copied tensor counts its versions afresh

    @classmethod
    def from_weights(cls, vectors: Tensor, weights: Tensor) -> "SelfOrganisingMap":
        """A map that has learnt nothing, of `vectors[words, features]`, with these weights."""
        noise = weights.new_zeros(weights.shape[:-1])
        return cls(vectors, _state(vectors, weights, torch.ones_like(noise).bool(), noise))

    @property
    def weights(self) -> Tensor:
        """`[units, features]`. Assign to them, or change them in place, to change the map."""
        return LiveWeights.of(self, self.copy_weights())

    @weights.setter
    def weights(self, weights: Tensor) -> None:
        self._buffers.update(self.with_weights(weights.clone()).state_dict())

    def copy_weights(self, units: Tensor | slice = slice(None)) -> Tensor:
        """The weights of all units, or of these, as a tensor of the caller's own."""
        shares = (self.shares[..., units].double() / self.scales[..., None, units]).mT
        start = shares[..., -1:] * self.start[..., units, :]
        return (shares[..., :-1] @ self.vectors.double() + start).float()

    def with_weights(self, weights: Tensor, noise: float | Tensor = 0.0) -> "SelfOrganisingMap":
        """This map with other weights; its lost units stay lost.

        Args:
            weights: `[units, features]`.
            noise: The expected squared length of any random noise that was added to each unit.
        """
        if weights.shape != self.start.shape:
            raise ValueError(f"Expected weights of the shape {tuple(self.start.shape)}.")
        state = _state(self.vectors, weights, self.alive, self.noise_left() + noise)
        return SelfOrganisingMap(self.vectors, state | rule_state(self))

    def without(self, lost: Tensor) -> "SelfOrganisingMap":
        """This map with the units `lost[units]` gone; it shares its other buffers with this one."""
        distances = self.padded_distances.masked_fill(lost[:, None], float(FAR))
        state = self.state_dict() | {"padded_distances": distances, "alive": self.alive & ~lost}
        return SelfOrganisingMap(self.vectors, state)

    @property
    def distances(self) -> Tensor:
        """Equation 1, squared, `[units, words]`."""
        return self.padded_distances[..., : len(self.vectors)]

    def winners(self) -> Tensor:
        """Each word's nearest unit, `[words]`."""
        distances = self.padded_distances
        if distances.is_inference():  # such a tensor does not count its changes
            return nearest(self.distances)
        if (search := self._valid_search()) is None:
            minima = segment_minima(distances)
            winners = nearest(distances, minima)
            search = self._search = _Search(distances, distances._version, minima, winners)
        return search.winners[: len(self.vectors)].clone()

    def labels(self, units: Tensor) -> Tensor:
        """The word that lies nearest to each of these units."""
        return self.distances[units].argmin(1)

    def forward(self, around: Neighbourhood) -> Activity:
        """Each word's activation: the neighbourhood of its winner."""
        return Activity(*around.of(self.winners(), 0, self.alive))

    def update(
        self, words: Tensor, around: Neighbourhood, rate: float, learner: Learner | None = None
    ) -> Tensor:
        """Learn `words[..., epochs, turns]` in order, and return each one's winner.

        A turn with no word is -1, and so is its winner. With no `learner`, the rule is the paper's.
        """
        check_turns(words, len(self.vectors), self.scales, around)
        turns = words.int().reshape(-1, *words.shape[-2:]).contiguous()
        if learner is not None:
            return self._run_rule(turns, around, rate, learner).view(words.shape)
        if turns.max() < 0:
            return turns.clone().view(words.shape)
        return self._run_kernel(turns, around, rate).view(words.shape)

    def _valid_search(self) -> _Search | None:
        search, distances = self._search, self.padded_distances
        if search and search.distances is distances and search.version == distances._version:
            return search
        return None

    def _run_kernel(self, turns: Tensor, around: Neighbourhood, rate: float) -> Tensor:
        winners, distances = torch.full_like(turns, -1), self.padded_distances
        count, (units, width), window = len(turns), distances.shape[-2:], around.offsets.shape[1]
        if search := self._valid_search():  # as between the sessions of a treatment
            bounds, guesses = search.minima[None].clone(), search.winners[None].int()
        else:
            bounds = distances.new_full((count, ceil(units / SEGMENT), width), -float(FAR))
            guesses = turns.new_zeros(count, width)
        launch(
            "adapt_map",
            distances.view(count, units, width),
            self.shares.view(count, -1, units),
            self.scales.view(count, units),
            self.alive.view(count, units),
            _separations(self.vectors),
            *around.arrays,
            np.float32(rate),
            turns,
            winners,
            bounds,
            guesses,
            turns.new_empty(count, window),
            distances.new_empty(count, window, 2),
        )
        torch.autograd.graph.increment_version(distances)  # torch cannot see what a kernel does
        return winners

    def _run_rule(
        self, turns: Tensor, around: Neighbourhood, rate: float, learner: Learner
    ) -> Tensor:
        device, weights, noise = turns.device, self.copy_weights().cpu(), self.noise_left().cpu()
        members = weights.view(len(turns), *weights.shape[-2:])
        by_unit = (each.view(len(turns), -1) for each in (self.alive, noise))
        learn = partial(own_rules.adapt_map, learner, around.on_cpu(), rate, self.vectors.cpu())
        winners = [learn(*member) for member in learner.members(self, members, *by_unit, turns)]
        self._buffers.update(_state(self.vectors, weights.to(device), self.alive, noise.to(device)))
        return torch.stack(winners).to(device)

    def noise_left(self) -> Tensor:
        """The part of `noise` that learning has not worn away, `[..., units]`."""
        return self.noise * (self.shares[..., -1, :] / self.scales).square()


def check_turns(turns: Tensor, limit: int, scales: Tensor, around: Neighbourhood) -> None:
    """Refuse what would take a kernel outside its arrays, as kernels check nothing."""
    expected = (*scales.shape[:-1], len(around.sizes))
    if turns.shape[:-1] != expected or int(turns.max()) >= limit:
        raise ValueError(f"Expected indices below {limit}, in the shape {expected} × turns.")


def segment_minima(distances: Tensor) -> Tensor:
    """The least of `distances[units, words]` in each `SEGMENT` of units, `[segments, words]`."""
    whole, rest = divmod(len(distances), SEGMENT)
    minima = distances[: whole * SEGMENT].unflatten(0, (whole, SEGMENT)).amin(1)
    return torch.cat([minima, distances[-rest:].amin(0, keepdim=True)]) if rest else minima


def nearest(distances: Tensor, minima: Tensor | None = None) -> Tensor:
    """`distances.argmin(0)` by its `segment_minima`: torch vectorises a minimum, not its index."""
    first = SEGMENT * (segment_minima(distances) if minima is None else minima).min(0).indices
    units = first + torch.arange(SEGMENT, device=first.device)[:, None]
    return first + distances.gather(0, units.clamp_(max=len(distances) - 1)).min(0).indices


def squared_distances(points: Tensor, vectors: Tensor) -> Tensor:
    """`[..., points, vectors]`; in double precision, so that the order of the sums cannot show."""
    points, vectors = points.double(), vectors.double()
    products = points @ (-2 * vectors.T)
    products += vectors.square().sum(1)
    return products.add_(points.square().sum(-1, keepdim=True)).float()


def _state(vectors: Tensor, weights: Tensor, alive: Tensor, noise: Tensor) -> dict[str, Tensor]:
    """The buffers of a map whose start is `weights`."""
    *population, units, _ = weights.shape
    shares = weights.new_zeros(*population, len(vectors) + 1, units)
    shares[..., -1, :] = 1
    distances = _padded(squared_distances(weights, vectors).sub_(noise[..., None]))
    distances[~alive] = float(FAR)
    buffers = (weights, shares, torch.ones_like(noise), distances, alive, noise)
    return dict(zip(BUFFERS, buffers, strict=True))


def _padded(distances: Tensor) -> Tensor:
    # The padding is a word far from all others, which keeps its column clear of denormals.
    return nn.functional.pad(distances, (0, -distances.shape[-1] % LANES), value=1e6)


@lru_cache(maxsize=24)
def _separations(vectors: Tensor) -> Tensor:
    # Above zero, or a winner's distance to its own word would decay into denormals.
    return _padded(squared_distances(vectors, vectors).clamp(min=1e-12))
