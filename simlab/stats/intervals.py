"""Confidence intervals in closed form."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit


def critical_value(freedom: ArrayLike = math.inf) -> np.ndarray:
    """How many standard errors a 95% interval reaches: Student's t, or by default 1.96."""
    return np.where(np.isinf(freedom), ndtri(0.975), stdtrit(freedom, 0.975))


def mean_interval(values: ArrayLike) -> tuple[float, float, float]:
    """The mean, and the ends of its 95% t interval, which are NaN for a single value."""
    sample = np.asarray(values, dtype=float)
    mean, size = float(sample.mean()), len(sample)
    if size < 2:
        return mean, math.nan, math.nan
    margin = float(critical_value(size - 1) * sample.std(ddof=1)) / math.sqrt(size)
    return mean, mean - margin, mean + margin


def wilson_interval(successes: ArrayLike, trials: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's 95% score interval for a proportion. The counts need not be whole."""
    share = np.divide(successes, trials)
    shrinkage = critical_value() ** 2 / np.asarray(trials)
    centre = (share + shrinkage / 2) / (1 + shrinkage)
    margin = np.sqrt(shrinkage * share * (1 - share) + shrinkage**2 / 4) / (1 + shrinkage)
    return np.clip(centre - margin, 0, share), np.clip(centre + margin, share, 1)


def area_interval(estimate: ArrayLike, m: ArrayLike, n: ArrayLike) -> np.ndarray:
    """The 95% score interval `[2, ...]` of an ROC area from m and n people (Newcombe 2006)."""
    # Newcombe's method 5.
    inside = np.stack([np.asarray(estimate, dtype=float)] * 2)
    outside = np.stack([np.zeros_like(inside[0]), np.ones_like(inside[0])])
    others, z = np.add(m, n) / 2 - 1, critical_value()
    for _ in range(50):  # bisection
        x = (inside + outside) / 2
        spread = x * (1 - x) * (1 + others * ((1 - x) / (2 - x) + x / (1 + x)))
        accepted = np.multiply(m, n) * (x - estimate) ** 2 <= z**2 * spread
        inside, outside = np.where(accepted, x, inside), np.where(accepted, outside, x)
    return inside


def spearman_interval(rho: float, size: int) -> tuple[float, float]:
    """The 95% interval of ρ, by Fisher's z with Bonett and Wright's (2000) variance."""
    if size < 4 or not abs(rho) < 1 - 1e-12:
        return math.nan, math.nan
    margin = float(critical_value()) * math.sqrt((1 + rho**2 / 2) / (size - 3))
    return math.tanh(math.atanh(rho) - margin), math.tanh(math.atanh(rho) + margin)
