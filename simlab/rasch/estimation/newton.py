"""Newton's method within bounds, by which every likelihood of a Rasch fit is maximised."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from simlab.errors import UserError
from simlab.rasch.estimation.information import Information, inverse
from simlab.rasch.inference.threads import one_thread

MAX_STEPS = 400
LONGEST_STEP = 2.0  # in any one parameter

Solver = Callable[[Tensor], Tensor]  # from a gradient to Newton's step


class LogLikelihood(NamedTuple):
    """A log-likelihood without its binomial coefficients, and its gradient.

    The information, minus the Hessian, costs far more and is computed on demand. ``rough`` is a
    cheaper version of it, good enough to set out with.
    """

    value: Tensor
    gradient: Tensor
    information: Callable[[], Information]
    rough: Callable[[], Information] | None = None


class Maximum(NamedTuple):
    """The top of a log-likelihood."""

    point: Tensor  # [parameters]
    value: float
    information: Information


@one_thread()
def maximise(
    objective: Callable[[Tensor], LogLikelihood],
    start: Tensor,
    bounds: tuple[Tensor, Tensor] | None = None,
    tolerance: float = 1e-12,
) -> Maximum:
    """Climb to the maximum, also from where the function is not concave.

    The information is computed afresh only when progress slows. In between it is corrected from the
    change in the gradient (BFGS). It stops when twice the gain that is left is below ``tolerance``.
    """
    lower, upper = bounds or (start - torch.inf, start + torch.inf)
    point = start.clamp(lower, upper)
    here = objective(point)
    free, before = torch.ones_like(point, dtype=torch.bool), torch.inf
    information = (here.rough or here.information)()
    for count in range(MAX_STEPS):
        was_free, free = free, torch.where(here.gradient < 0, point > lower, point < upper)
        gradient = here.gradient * free
        if count == 0 or not torch.equal(free, was_free):
            solve = _solver(information, gradient, free)
        left = float(gradient @ solve(gradient))  # twice the gain that the step promises
        ending = left < tolerance / 2
        if fresh := ending or left > before / 8:
            information = (here.rough if here.rough and left > 1 else here.information)()
            solve = _solver(information, gradient, free)
        step = solve(gradient)
        left = float(step @ gradient)
        step = step / (step.abs().max() / LONGEST_STEP).clamp(min=1)
        if left < tolerance and fresh:
            top = (point + step).clamp(lower, upper)
            return Maximum(top, float(here.value) + left / 2, information)
        for _ in range(30):
            ahead = (point + step).clamp(lower, upper)
            there = objective(ahead)
            # Close to the top, a true gain is smaller than the error of the value itself.
            if there.value >= here.value - 1e-9 * (1 + here.value.abs()):
                break
            step = step / 2
        solve = _corrected(solve, ahead - point, (here.gradient - there.gradient) * free)
        point, here, before = ahead, there, left
    raise UserError(
        "The estimates did not converge: the responses say too little about some items. "
        "Try a model with fewer blocks or no slopes, or give the chance level with chance=P."
    )


def _solver(information: Information, gradient: Tensor, free: Tensor) -> Solver:
    # The damping shortens steps where the function is flat, and vanishes at the top.
    return inverse(information, free, gradient.abs() / (2 * LONGEST_STEP) + 1e-10).__matmul__


def _corrected(solve: Solver, step: Tensor, fall: Tensor) -> Solver:
    """The BFGS update, given how far the gradient fell over a step."""
    if (bend := step @ fall) <= 0:
        return solve

    def corrected(gradient: Tensor) -> Tensor:
        share = step @ gradient / bend
        rest = solve(gradient - share * fall)
        return rest + (share - fall @ rest / bend) * step

    return corrected
