"""Learning rules: the two contracts, and the paper's rules written to them.

A rule is a frozen dataclass whose fields are its constants, with a method in plain torch. `Kohonen`
and `Hebb` themselves run as the kernels of `simlab.dislex.engine`; any other rule, a subclass of
these included, runs as it is written.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

if TYPE_CHECKING:
    from torch import Tensor


class Step(NamedTuple):
    """Where and when a rule is learning. A rule gets it if its method has a fifth argument `step`.

    Such a rule is given one word at a time, in order. It may also define `start(weights)`, which
    gets the whole part's weights before it first learns, and returns the first `state`.

    Attributes:
        units: The unit that each row of the weights belongs to, `[rows]`.
        route: The map's name, or the names of the pathway's source and target.
        epoch: The speaker's age.
        state: The rule's own tensors, by name, to change or replace. The map or pathway keeps
            them, so they are cloned, cached, saved and moved with the speaker.
        winner: The word's winning unit, in a map rule's `move`.
    """

    units: Tensor
    route: tuple[str, ...]
    epoch: int
    state: dict[str, Tensor]
    winner: int | None = None


@runtime_checkable
class MapRule(Protocol):
    """How the units around a word's winner, the unit nearest to it, learn that word.

    A rule may also define `bias(step)`, which returns a number for every unit of the map. It is
    added to the unit's squared distance as a winner is chosen in learning, but not in tests.
    """

    def move(self, weights: Tensor, word: Tensor, activation: Tensor, rate: float) -> Tensor:
        """Learn one word.

        Args:
            weights: Those of the active units, `[units, features]`.
            word: Its vector, `[features]`.
            activation: Each unit's, `[units, 1]`; the winner's is 1.
            rate: The learning rate.

        Returns:
            The units' new weights, `[units, features]`.
        """


@runtime_checkable
class PathwayRule(Protocol):
    """How the connections from an active unit of one map to all units of another learn.

    Unless it takes a `Step`, it must treat each row on its own, as it gets those of many words.
    """

    def connect(self, weights: Tensor, source: Tensor, target: Tensor, rate: Tensor) -> Tensor:
        """Let each row learn from one word.

        Args:
            weights: The outgoing connections of some active source units, `[sources, targets]`.
            source: The activation of each of those units, `[sources, 1]`.
            target: The activation that each connection meets, `[sources, targets]`.
            rate: The learning rate, `[sources, 1]`.

        Returns:
            The new weights, `[sources, targets]`.
        """


@dataclass(frozen=True)
class Kohonen:
    """Kiran et al.'s equation 2: w ← w + rate · η · (x − w)."""

    def move(self, weights: Tensor, word: Tensor, activation: Tensor, rate: float) -> Tensor:
        return weights.lerp(word, rate * activation)


@dataclass(frozen=True)
class Hebb:
    """Kiran et al.'s equation 3: a ← a + rate · η η′, and then each row back to length 1.

    Lost connections keep their part of a row's length, which learning then wears away. Without
    that, one word heard would blow up the traces that a lesion left into full connections.
    """

    def connect(self, weights: Tensor, source: Tensor, target: Tensor, rate: Tensor) -> Tensor:
        grown = weights.addcmul(rate * source, target)
        lost = 1 - weights.norm(dim=1, keepdim=True).square()
        return grown.div_((grown.norm(dim=1, keepdim=True).square() + lost).sqrt())
