"""Learning by a user's own rule, which runs in torch as it is written.

All that lies between two calls of a rule is done by `simlab.dislex.engine.staging`. It runs on the
CPU, as a GPU would only wait for each small step.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from inspect import Parameter, signature
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from simlab.dislex.engine import staging
from simlab.dislex.network.grid import Neighbourhood
from simlab.dislex.network.rules import Step
from simlab.errors import UserError

ROWS_AT_ONCE = 48  # of a pathway; these and a rule's scratch stay in the processor's cache
STATE = "rule_"  # a part keeps its rule's tensors as buffers, under this prefix


@dataclass(frozen=True)
class Learner:
    """A rule at work on one map or pathway."""

    rule: Any
    route: tuple[str, ...]  # the map's name, or those of the pathway's source and target
    epochs: Sequence[int]  # the speaker's age in each epoch that is learnt

    def members(self, part: nn.Module, weights: Tensor, *others: Tensor) -> Iterator[Any]:
        """Each member's state, weights and `others`, on the CPU. The part then keeps the states."""
        states: list[dict[str, Tensor]] = []
        for member, own in enumerate(weights):
            state = self.rule.start(own.clone()) if hasattr(self.rule, "start") else {}
            if not (isinstance(state, dict) and all(map(torch.is_tensor, state.values()))):
                raise UserError(f"{self.name}.start must return a dict of tensors.")
            for name, tensor in rule_state(part).items():
                tensor = tensor[member] if len(weights) > 1 else tensor
                state[name.removeprefix(STATE)] = tensor.to("cpu", copy=True)
            yield state, own, *(each[member].cpu() for each in others)
            states.append(state)
        if not all(extreme.isfinite() for extreme in weights.aminmax()):
            raise UserError(
                f"The learning rule {self.name} made weights infinite or undefined. "
                "Lower its rate, or bound the weights in the rule."
            )
        for name in states[0]:
            stacked = torch.stack([torch.as_tensor(state[name]) for state in states]).squeeze(0)
            part.register_buffer(STATE + name, stacked.detach().to(others[0].device))

    @property
    def name(self) -> str:
        return type(self.rule).__name__

    def checked(self, learnt: object, rows: Tensor) -> np.ndarray:
        """What the rule returned for these `rows`, as the engine needs it."""
        if isinstance(learnt, Tensor) and learnt.shape == rows.shape and learnt.dtype == rows.dtype:
            return (learnt.detach() if learnt.requires_grad else learnt).contiguous().numpy()
        found = type(learnt).__name__
        if isinstance(learnt, Tensor):
            found = f"{learnt.dtype} {list(learnt.shape)}"
        raise UserError(
            f"The learning rule {self.name} must return the new weights in a tensor like the one "
            f"that it gets, {rows.dtype} {list(rows.shape)}, and not {found}."
        )


def rule_state(part: nn.Module) -> dict[str, Tensor]:
    """The buffers that a map or a pathway keeps for its rule."""
    return {name: part.get_buffer(name) for name in part._buffers if name.startswith(STATE)}


def adapt_map(
    learner: Learner,
    around: Neighbourhood,
    rate: float,
    vectors: Tensor,
    state: dict[str, Tensor],
    weights: Tensor,
    alive: Tensor,
    noise: Tensor,
    words: Tensor,
) -> Tensor:
    """Let one map learn `words[epochs, turns]` in place, and return the winners."""
    winners, rule = torch.full_like(words, -1), learner.rule
    if not alive.any():
        return winners
    (count, features), window = weights.shape, around.offsets.shape[1]
    rows, word = torch.empty(window, features), torch.empty(features)
    levels, units = torch.empty(window, 1), torch.empty(window, dtype=torch.long)
    views = [(rows[:size], levels[:size], units[:size]) for size in range(window + 1)]
    # The arguments of `staging.load_map`, which names them.
    active = np.empty(window, np.int64), np.empty(window, np.float32)
    moving = weights.numpy(), noise.numpy(), np.zeros(count), *active
    bias, bounds = np.zeros(count, np.float32), np.zeros((len(vectors), count), np.float32)
    guesses = np.full(len(vectors), int(alive.nonzero()[0]))
    searched = vectors.contiguous().numpy(), alive.numpy(), bias, bounds, guesses, bias.copy()
    loading = *moving, *searched, *(each.numpy() for each in (rows, word, levels, units))
    storing = *moving, np.float32(rate)
    wants_step, has_bias = _wants_step(rule.move), hasattr(rule, "bias")
    places, offsets, falloff, sizes = (each.numpy() for each in around.arrays)
    for place, (epoch, turns) in enumerate(zip(learner.epochs, words.tolist(), strict=True)):
        near, found = (places, offsets[place, : sizes[place]], falloff[place]), []
        whole = Step(torch.arange(count), learner.route, epoch, state)
        for heard in (each for each in turns if each >= 0):
            if has_bias:
                bias[:] = _bias(learner, whole)
            winner, size = staging.load_map(heard, *near, *loading)
            before, activation, moved = views[size]
            step = (Step(moved, learner.route, epoch, state, winner),) if wants_step else ()
            learnt = rule.move(before, word, activation, rate, *step)
            staging.store_map(learner.checked(learnt, before), *storing)
            found.append(winner)
        winners[place, words[place] >= 0] = winners.new_tensor(found)
    return winners


def adapt_pathway(
    learner: Learner,
    arounds: tuple[Neighbourhood, Neighbourhood],
    state: dict[str, Tensor],
    weights: Tensor,
    intact: Tensor,
    source_alive: Tensor,
    target_alive: Tensor,
    rates: Tensor,
    sources: Tensor,
    targets: Tensor,
) -> None:
    """Let a pathway's `weights[sources, targets]` learn in place, from turns `[epochs, turns]`."""
    rule, (epochs, turns) = learner.rule, ((sources >= 0) & (targets >= 0)).nonzero(as_tuple=True)
    senders, levels = arounds[0].of(sources[epochs, turns], epochs, source_alive)
    receivers = arounds[1].of(targets[epochs, turns], epochs, target_alive)
    # An update is that of one row in one turn. The rule gets a batch of them at each call.
    turn, place = levels.nonzero(as_tuple=True)
    if not len(turn):
        return
    unit, wants_step = senders[turn, place], _wants_step(rule.connect)
    order, batch = (torch.arange(len(turn)), turn) if wants_step else _by_rows(unit)
    sizes = batch.unique_consecutive(return_counts=True)[1].tolist()
    updates = (unit[order], turn[order], levels[turn, place][order])
    buffers = [torch.empty(max(sizes), width) for width in (weights.shape[1], 1) * 2]
    views = [[each[:size] for each in buffers] for size in range(max(sizes) + 1)]
    tensors = weights, intact, *updates, *receivers, rates[epochs, turns], *buffers
    arrays, learnt = [each.contiguous().numpy() for each in tensors], buffers[0][:0].numpy()
    for first, last in pairwise(np.cumsum([0, *sizes]).tolist()):
        staging.exchange_rows(learnt, first, last, *arrays)
        arguments: list[Any] = views[last - first]
        if wants_step:
            epoch = learner.epochs[int(epochs[turn[first]])]
            arguments = [*arguments, Step(unit[first:last], learner.route, epoch, state)]
        learnt = learner.checked(rule.connect(*arguments), arguments[0])
    staging.exchange_rows(learnt, len(turn), len(turn), *arrays)


def _by_rows(units: Tensor) -> tuple[Tensor, Tensor]:
    """An order for the updates of these rows, and the batch that each then falls in.

    Rows learn independently. So a few at a time are taken through all their updates together:
    every one's first, then every one's second, and so on. Rows with as many updates go together.
    """
    ordered, by_unit = units.sort(stable=True)
    counts = units.bincount()
    nth = torch.arange(len(units)) - (counts.cumsum(0) - counts)[ordered]
    rank = counts.argsort(descending=True, stable=True).argsort()[ordered]
    batch = rank // ROWS_AT_ONCE * len(units) + nth
    order = (batch * ROWS_AT_ONCE + rank % ROWS_AT_ONCE).argsort()
    return by_unit[order], batch[order]


def _wants_step(method: Callable[..., Tensor]) -> bool:
    """Whether a method has a fifth argument: one called `step`, or any that has no default."""
    fifth = list(signature(method).parameters.values())[4:5]
    named = (each for each in fifth if each.kind is Parameter.POSITIONAL_OR_KEYWORD)
    return any(each.name == "step" or each.default is Parameter.empty for each in named)


def _bias(learner: Learner, step: Step) -> np.ndarray:
    bias = learner.rule.bias(step)
    if not (isinstance(bias, Tensor) and bias.shape == step.units.shape) or bias.isnan().any():
        raise UserError(f"{learner.name}.bias must return a tensor with a number for each unit.")
    return bias.numpy(force=True)
