"""Joint and conditional maximum likelihood, which assume nothing about the population."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, cast

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from simlab.rasch.estimation.abilities import solve_ability
from simlab.rasch.estimation.information import centred_variances, inverse
from simlab.rasch.estimation.margins import CHUNK, Margins
from simlab.rasch.estimation.newton import LogLikelihood, maximise


class Estimate(NamedTuple):
    """Centred difficulties ``[items]`` and their errors, at the maximum of a log-likelihood."""

    log_likelihood: float
    difficulty: Tensor
    se: Tensor
    mean: float = math.nan
    sigma: float = math.nan
    sigma_se: float = math.nan


def fit_joint(margins: Margins) -> Estimate:
    """Maximise the joint likelihood, if finite. The errors allow for the estimated abilities."""
    return _fit_centred(partial(_profile, margins), margins.item_logits())


def fit_conditional(margins: Margins) -> Estimate:
    """Maximise the likelihood given each person's score, where all estimates are finite."""
    return _fit_centred(partial(_conditional, margins), margins.item_logits())


def _fit_centred(objective: Callable[[Tensor], LogLikelihood], start: Tensor) -> Estimate:
    """Maximise a likelihood that a common shift of the difficulties leaves unchanged."""

    def anchored(difficulty: Tensor) -> LogLikelihood:
        value, gradient, information, _ = objective(difficulty)
        return LogLikelihood(value, gradient, lambda: cast(Tensor, information()) + 1 / len(start))

    top = maximise(anchored, start)
    everything = torch.ones_like(start, dtype=torch.bool)
    se = centred_variances(inverse(top.information, everything), everything).sqrt()
    return Estimate(top.value, top.point - top.point.mean(), se)


def _joint_kernel(margins: Margins, ability: Tensor, difficulty: Tensor) -> Tensor:
    """``Σ r·α − Σ c·β − Σ n·log(1 + exp(α − β))``: the paper's likelihood in its margins r, c."""
    failures = (margins.trials * logsigmoid(difficulty - ability[:, None])).sum(1)
    return margins.size @ (margins.score * ability + failures) - margins.item_score @ difficulty


def _profile(margins: Margins, difficulty: Tensor) -> LogLikelihood:
    """The likelihood with every ability at its best, so that the cost is linear in people."""
    ability = solve_ability(margins.score, margins.trials, difficulty)
    p = torch.sigmoid(ability[:, None] - difficulty)

    def information() -> Tensor:
        variance = margins.trials * p * (1 - p)
        absorbed = (variance.T * (margins.size / variance.sum(1))) @ variance
        return torch.diag(margins.size @ variance) - absorbed

    gradient = margins.size @ (margins.trials * p) - margins.item_score
    return LogLikelihood(_joint_kernel(margins, ability, difficulty), gradient, information)


def _conditional(margins: Margins, difficulty: Tensor) -> LogLikelihood:
    """``log P(responses | score) = log P(responses | α) − log P(score | α)``, for any ability α.

    P(score | α) is a sum of binomials, so it is the inverse Fourier transform of
    ``Π (1 − p + p·ω)ⁿ``. At the α that makes the observed score the expected one it is never
    small, so nothing overflows or cancels as elementary symmetric functions do on long tests, and
    4.5·√trials frequencies leave an aliasing error below exp(−40) (Hoeffding's inequality).
    """
    ability = solve_ability(margins.score, margins.trials, difficulty)
    longest = int(margins.trials.sum(1).max())
    # An odd count avoids ω = −1, where a factor with p = ½ is zero.
    count = min(longest + 1, math.ceil(4.5 * math.sqrt(longest))) | 1
    angle = torch.arange(count // 2 + 1).to(difficulty) * (2 * math.pi / count)
    share = (2 - (angle == 0).to(angle)) / count  # the other half are complex conjugates

    rows = max(1, CHUNK // 8 // (len(angle) * len(difficulty)))
    groups = (ability, margins.score, margins.trials)
    chunks = zip(*(values.split(rows) for values in groups), strict=True)
    moments = (_given_score(a, r, n, difficulty, angle, share) for a, r, n in chunks)
    probability, mean, second = (torch.cat(part) for part in zip(*moments, strict=True))

    size = margins.size
    products = _pair_products(size[:, None] * margins.trials, difficulty, mean, second)
    return LogLikelihood(
        _joint_kernel(margins, ability, difficulty) - size @ probability.log(),
        size @ mean - margins.item_score,
        lambda: products + torch.diag(size @ (mean - second)) - (mean.T * size) @ mean,
    )


def _pair_products(counted: Tensor, difficulty: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """``Σ size·n_j·n_k·E[p_j·p_k]`` ``[items, items]``, for any average E over ability.

    The arguments are size·n, n·E[p] and n·E[p²], each ``[groups, items]``. By partial fractions,
    ``p_j·p_k = p_j + (p_j − p_k) / (exp(β_j − β_k) − 1)``, which spares a product of items × items
    at every point of the average. Items of one difficulty use p² instead.
    """
    singles, squares = first.T @ counted, second.T @ counted
    gap = difficulty[:, None] - difficulty
    apart = singles + (singles - singles.T) / torch.expm1(gap)
    return apart.where(gap.abs() > torch.finfo(gap.dtype).eps ** (1 / 3), (squares + squares.T) / 2)


def _given_score(
    ability: Tensor, score: Tensor, n: Tensor, difficulty: Tensor, angle: Tensor, share: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """P(score) ``[groups]``, and n·E[s] and n·E[s²] ``[groups, items]``.

    Here s = p·ω / (1 − p + p·ω), and E weights each frequency by its term of P(score), so that
    n·E[s] is the expected count given the score.
    """
    p = torch.sigmoid(ability[:, None] - difficulty)[:, None]  # [groups, 1, items]
    real = 1 - p + p * angle.cos()[:, None]  # [groups, frequencies, items]
    imaginary = p * angle.sin()[:, None]
    norm = real**2 + imaginary**2
    modulus = share * (n[:, None] @ norm.log().mT / 2).exp()  # [groups, 1, frequencies]
    phase = n[:, None] @ torch.atan2(imaginary, real).mT - score[:, None, None] * angle
    cosine, sine = modulus * phase.cos(), modulus * phase.sin()
    probability = cosine.sum(2)

    scale = (1 - p) / norm
    x, y = 1 - scale * real, scale * imaginary  # s = x + iy
    first = cosine @ x - sine @ y
    second = cosine @ (x**2 - y**2) - 2 * sine @ (x * y)
    return probability[:, 0], n * first[:, 0] / probability, n * second[:, 0] / probability
