"""A logistic mixed model with independent random effects, by Laplace's approximation.

It is the model of lme4's `glmer`, for random effects that all lie within blocks, such as patients.
Each block's equations are then small, and the likelihood's gradient has a closed form.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.optimize import minimize
from scipy.special import expit

MAX_STEPS = 200


@dataclass(frozen=True)
class MixedFit:
    """A fitted model. The likelihood leaves out the binomial coefficients."""

    fixed: np.ndarray  # [fixed]
    covariance: np.ndarray  # [fixed, fixed]
    deviations: np.ndarray  # [terms]: the standard deviation of each random term
    effects: np.ndarray  # [rows, terms]: what each random term adds to each row's log odds
    log_likelihood: float
    converged: bool


class _Block:
    """The rows that share random effects. These are kept standardised, in `modes`."""

    def __init__(self, rows: np.ndarray, levels: np.ndarray, *columns: np.ndarray) -> None:
        self.rows = rows
        self.slopes, self.correct, self.trials = (column[rows] for column in columns)
        codes = np.column_stack([pd.factorize(term)[0] for term in levels[rows].T])
        sizes = codes.max(axis=0) + 1
        self.places, self.size = codes + np.cumsum(sizes) - sizes, sizes.sum()  # [rows, terms]
        self.modes = np.zeros(self.size)

    def total(self, values: np.ndarray) -> np.ndarray:
        """`[rows, terms]` summed for each random effect."""
        return np.bincount(self.places.ravel(), values.ravel(), self.size)

    def deviance(
        self, offset: np.ndarray, deviations: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """Half the Laplace deviance, and its gradients by `offset` and by `deviations`."""
        design = self.slopes * deviations
        pairs = self.places[:, :, None] * self.size + self.places[:, None, :]
        value, chance, weight = self._find_modes(offset, design, pairs)
        inverse = cho_solve(self.factor, np.eye(self.size))
        residual = self.correct - self.trials * chance
        reach = np.einsum("rab,rb->ra", inverse.ravel()[pairs], design)
        # The determinant depends on the log odds through the weights, and so on the modes too.
        curvature = weight * (0.5 - chance) * (reach * design).sum(axis=1)
        shift = (inverse @ self.total(design * curvature[:, None]))[self.places]
        by_offset = curvature - weight * (design * shift).sum(axis=1) - residual
        by_design = by_offset[:, None] * self.modes[self.places] + residual[:, None] * shift
        by_deviations = (self.slopes * (by_design + weight[:, None] * reach)).sum(axis=0)
        return value + np.log(self.factor[0].diagonal()).sum(), by_offset, by_deviations

    def information(self, fixed: np.ndarray, deviations: np.ndarray) -> np.ndarray:
        """Of the fixed effects, whose design is `fixed`, at the last `deviance`."""
        weighted, design = fixed * self.weight[:, None], self.slopes * deviations
        cross = np.column_stack([self.total(design * column[:, None]) for column in weighted.T])
        return fixed.T @ weighted - cross.T @ cho_solve(self.factor, cross)

    def _find_modes(
        self, offset: np.ndarray, design: np.ndarray, pairs: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """Newton's method from the last modes, halving any step that overshoots."""
        products = np.einsum("ra,rb->rab", design, design)
        best, step = np.inf, np.zeros(self.size)
        for _ in range(MAX_STEPS):
            odds = offset + np.einsum("ra,ra->r", design, self.modes[self.places])
            value = (
                self.trials @ np.logaddexp(0, odds)
                - self.correct @ odds
                + self.modes @ self.modes / 2
            )
            if value > best + 1e-9:
                step /= 2
                self.modes = self.modes - step
                continue
            best, chance = value, expit(odds)
            self.weight = self.trials * chance * (1 - chance)
            sums = np.bincount(
                pairs.ravel(), (products * self.weight[:, None, None]).ravel(), self.size**2
            )
            self.factor = cho_factor(
                sums.reshape(self.size, -1) + np.eye(self.size), check_finite=False
            )
            score = self.total(design * (self.correct - self.trials * chance)[:, None]) - self.modes
            step = cho_solve(self.factor, score, check_finite=False)
            if step @ score < 1e-12:
                break
            self.modes = self.modes + step
        return value, chance, self.weight


def fit_mixed(
    scores: np.ndarray,
    fixed: np.ndarray,
    terms: Sequence[tuple[np.ndarray, np.ndarray]],
    block: np.ndarray,
    prior_sd: float,
) -> MixedFit:
    """Maximise the likelihood.

    Args:
        scores: `[rows, 2]`: the number correct, and the trials.
        fixed: `[rows, fixed]`: the design of the fixed effects.
        terms: For each random term, every row's level as a number, and what the effect multiplies.
        block: `[rows]`. A level that recurs in another block has another effect there.
        prior_sd: Of a normal prior on each fixed effect, in log odds.
    """
    levels, slopes = (np.column_stack(each) for each in zip(*terms, strict=True))
    members = pd.Series(block).groupby(block).indices.values()
    blocks = [_Block(rows, levels, slopes, *scores.T) for rows in members]
    size = fixed.shape[1]

    def deviance(effects: np.ndarray, deviations: np.ndarray) -> tuple[float, np.ndarray]:
        offset = fixed @ effects
        value = effects @ effects / (2 * prior_sd**2)
        gradient = np.concatenate([effects / prior_sd**2, np.zeros(len(terms))])
        for each in blocks:
            own, by_offset, by_deviations = each.deviance(offset[each.rows], deviations)
            value += own
            gradient += np.concatenate([by_offset @ fixed[each.rows], by_deviations])
        return value, gradient

    def information(deviations: np.ndarray) -> np.ndarray:
        parts = (each.information(fixed[each.rows], deviations) for each in blocks)
        return sum(parts, np.eye(size) / prior_sd**2)

    # The search is quick if a unit of each parameter is about its standard error.
    start = np.concatenate([np.zeros(size), np.full(len(terms), 0.5)])
    deviance(start[:size], start[size:])
    counts = sum(np.ptp(each.places, axis=0) + 1 for each in blocks)
    scale = np.diag(np.concatenate([np.ones(size), 1 / np.sqrt(1 + counts)]))
    scale[:size, :size] = solve_triangular(cho_factor(information(start[size:]))[0], np.eye(size))

    def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = deviance(*np.split(start + scale @ scaled, [size]))
        return value, gradient @ scale

    options = {"gtol": 1e-3, "maxiter": MAX_STEPS}
    found = minimize(objective, np.zeros(len(start)), jac=True, method="BFGS", options=options)
    effects, deviations = np.split(start + scale @ found.x, [size])
    value = deviance(effects, deviations)[0] - effects @ effects / (2 * prior_sd**2)
    random = np.empty(levels.shape)
    for each in blocks:
        random[each.rows] = each.slopes * deviations * each.modes[each.places]
    covariance, converged = np.linalg.inv(information(deviations)), np.abs(found.jac).max() < 0.05
    return MixedFit(effects, covariance, np.abs(deviations), random, -value, bool(converged))
