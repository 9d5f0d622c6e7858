"""Many maximisations at once, by L-BFGS (Nocedal 1980) from each model's own rough variances."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from simlab.rasch.inference.threads import one_thread

MEMORY = 10  # steps from which the curvature is learnt
LONGEST = 1.5  # the most that a coordinate moves in a step


class Evaluation(NamedTuple):
    """The objective where each run stands. The variances only precondition the steps."""

    log_density: Tensor  # [runs]
    gradient: Tensor  # [runs, dimensions]
    variance: Tensor  # [runs, dimensions + ridges]: along each coordinate, then along each ridge


class Optimum(NamedTuple):
    """Where each run ended."""

    position: Tensor  # [runs, dimensions]
    objective: Tensor  # [runs]
    converged: Tensor  # [runs]


Objective = Callable[[Tensor, Tensor], Evaluation]
"""From positions ``[runs, dimensions]``, and the numbers ``[runs]`` of the runs that are there."""

CurvaturePair = tuple[Tensor, Tensor, Tensor]  # a move, the fall in gradient, and 1 / their product


@one_thread()
def maximise_many(
    objective: Objective,
    start: Tensor,
    ridges: Tensor,
    batch: int,
    tolerance: float,
    steps: int = 300,
) -> Optimum:
    """Step from each start ``[runs, dimensions]`` until it gains and promises under ``tolerance``.

    ``ridges`` ``[ridges, dimensions]`` are directions in which coordinates move together far more
    freely than each does alone, such as all the items of a class. ``batch`` runs are evaluated at
    once.
    """
    runs = torch.arange(len(start), device=start.device)
    position, here = start, _evaluate(objective, start, runs, batch)
    found = Optimum(start.clone(), here.log_density.clone(), torch.zeros_like(runs).bool())
    pairs: list[CurvaturePair] = []
    gain, stride = torch.full_like(here.log_density, torch.inf), torch.ones_like(here.log_density)
    for _ in range(steps):
        step = _direction(here, pairs, ridges)
        promise = stride * (step * here.gradient).sum(1) / 2
        going = torch.maximum(promise, gain) >= tolerance
        if not going.all():
            found.converged[runs[~going]] = here.log_density[~going].isfinite()
            if not going.any():
                break
            runs, position, step, stride = (t[going] for t in (runs, position, step, stride))
            here = Evaluation(*(part[going] for part in here))
            pairs = [(move[going], fall[going], rate[going]) for move, fall, rate in pairs]
        move = (step * stride[:, None]).clamp(-LONGEST, LONGEST)
        there = _evaluate(objective, position + move, runs, batch)
        pairs = [*pairs[1 - MEMORY :], _curvature_pair(move, here, there)]
        better = there.log_density > here.log_density
        gain = torch.where(better, there.log_density - here.log_density, 0)
        stride = torch.where(better, (4 * stride).clamp(max=1), stride / 3)
        position = _either(better, position + move, position)
        here = Evaluation(*(_either(better, *both) for both in zip(there, here, strict=True)))
        found.position[runs], found.objective[runs] = position, here.log_density
    return found


def _evaluate(objective: Objective, position: Tensor, runs: Tensor, batch: int) -> Evaluation:
    """The objective, with a log density of −∞ wherever it or its gradient is undefined."""
    parts = map(objective, position.split(batch), runs.split(batch))
    log_density, gradient, variance = map(torch.cat, zip(*parts, strict=True))
    log_density = log_density.where((log_density + gradient.sum(1)).isfinite(), -torch.inf)
    return Evaluation(log_density, gradient.nan_to_num(0, 0, 0), variance)


def _either(better: Tensor, new: Tensor, old: Tensor) -> Tensor:
    return torch.where(better if new.dim() == 1 else better[:, None], new, old)


def _curvature_pair(move: Tensor, here: Evaluation, there: Evaluation) -> CurvaturePair:
    """What a move says of the curvature; nothing, where the density bends upward."""
    fall = here.gradient - there.gradient
    bend = (move * fall).sum(1, keepdim=True)
    useful = (bend > 1e-12) & there.log_density.isfinite()[:, None]
    return move, fall, torch.where(useful, 1 / bend, 0)


def _direction(here: Evaluation, pairs: list[CurvaturePair], ridges: Tensor) -> Tensor:
    """The quasi-Newton step, by the two-loop recursion."""
    gradient, shares = here.gradient, []
    for move, fall, rate in reversed(pairs):
        shares.append(rate * (move * gradient).sum(1, keepdim=True))
        gradient = gradient.addcmul(shares[-1], fall, value=-1)
    alone, together = here.variance.split([gradient.shape[1], len(ridges)], 1)
    step = alone * gradient + (together * (gradient @ ridges.T)) @ ridges
    for (move, fall, rate), share in zip(pairs, reversed(shares), strict=True):
        step = step.addcmul(share - rate * (fall * step).sum(1, keepdim=True), move)
    return step
