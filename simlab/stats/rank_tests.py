"""Rank tests with R's default p-values.

They are not SciPy's, whose exact Mann–Whitney test ignores ties, and which takes 0.6 s to import.
"""

import itertools
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import ArrayLike
from scipy import special

MAX_EXACT_PAIRS = 5_000  # the product of the two sizes


class RankTest(NamedTuple):
    """A test's statistic, its two-sided p-value, and whether that is exact."""

    statistic: float
    p: float
    exact: bool = False


def midranks(values: ArrayLike) -> np.ndarray:
    """Ranks from 1 along the last axis. Tied values get the mean of theirs, and NaN stays NaN."""
    sample = np.asarray(values, dtype=float)
    order, places = sample.argsort(axis=-1), np.arange(sample.shape[-1])
    ordered = np.take_along_axis(sample, order, -1)
    starts = (ordered != np.roll(ordered, 1, axis=-1)) | (places == 0)  # of runs of equal values
    first = np.maximum.accumulate(np.where(starts, places, 0), axis=-1)
    ends = np.where(np.roll(starts, -1, axis=-1), places, len(places))
    last = np.minimum.accumulate(ends[..., ::-1], axis=-1)[..., ::-1]
    ranks = np.empty_like(sample)
    np.put_along_axis(ranks, order, (first + last) / 2 + 1, -1)
    return np.where(np.isnan(sample), np.nan, ranks)


def mann_whitney_rows(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """The p-values of many Mann–Whitney tests of `[..., m]` against `[..., n]`, without NaNs.

    They are by the normal approximation, corrected for ties and continuity.
    """
    ranks = midranks(np.concatenate([first, second], axis=-1))
    present, width = ~np.isnan(ranks), np.shape(first)[-1]
    m, total = present[..., :width].sum(axis=-1), present.sum(axis=-1)
    centred = np.where(present, ranks - (total[..., None] + 1) / 2, 0)
    variance = m * (total - m) * (centred**2).sum(axis=-1) / np.maximum(total * (total - 1), 1)
    excess = np.maximum(np.abs(centred[..., :width].sum(axis=-1)) - 0.5, 0)
    return 2 * special.ndtr(-excess / np.sqrt(np.where(variance > 0, variance, 1)))


def mann_whitney(first: ArrayLike, second: ArrayLike, exact: bool = True) -> RankTest:
    """R's W (the first sample's U). Its p is exact, given the ties, up to `MAX_EXACT_PAIRS`."""
    first, second = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    m, n = len(first), len(second)
    ranks = midranks(np.concatenate([first, second]))
    w = float(ranks[:m].sum() - m * (m + 1) / 2)
    if np.ptp(ranks) == 0:
        return RankTest(w, 1.0, True)
    if not exact or m * n > MAX_EXACT_PAIRS:
        return RankTest(w, float(mann_whitney_rows(first, second)))
    whole = np.rint(2 * (ranks - ranks.min())).astype(int)
    whole //= np.gcd.reduce(whole)
    smaller = whole[:m] if m <= n else whole[m:]
    ways = _rank_sums(tuple(sorted(whole.tolist())), len(smaller))
    tail = min(ways[: smaller.sum() + 1].sum(), ways[smaller.sum() :].sum())
    return RankTest(w, min(1.0, float(2 * tail / ways.sum())), True)


def kruskal(samples: Sequence[np.ndarray]) -> RankTest:
    """The Kruskal–Wallis H of the groups' values, corrected for ties, with its p from χ²."""
    ranks = midranks(np.concatenate(samples))
    if np.ptp(ranks) == 0:
        return RankTest(0.0, 1.0)
    groups = np.split(ranks - ranks.mean(), np.cumsum([len(sample) for sample in samples])[:-1])
    h = float(sum(len(own) * own.mean() ** 2 for own in groups) / ranks.var(ddof=1))
    return RankTest(h, float(special.chdtrc(len(samples) - 1, h)))


def spearman(x: ArrayLike, y: ArrayLike, exact: bool = True) -> RankTest:
    """Spearman's ρ; NaN for fewer than three people or a constant.

    If `exact` and without ties, p is by enumeration up to n = 9, and by the Edgeworth series of
    algorithm AS 89 up to n = 1,290. Otherwise it is from Student's t.
    """
    a, b = midranks(x), midranks(y)
    n = len(a)
    if n < 3 or not (np.ptp(a) > 0 and np.ptp(b) > 0):
        return RankTest(math.nan, math.nan)
    da, db = a - a.mean(), b - b.mean()
    rho = float(np.clip(da @ db / math.sqrt((da @ da) * (db @ db)), -1, 1))
    p = float(special.betainc((n - 2) / 2, 0.5, 1 - rho**2))  # the t test, safe at ρ = ±1
    if not exact or n > 1290 or len(set(a)) < n or len(set(b)) < n:
        return RankTest(rho, p)
    squares = float(((a - b) ** 2).sum())
    squares = max(squares, (n**3 - n) / 3 - squares)  # the distribution is symmetric
    if n <= 9:
        return RankTest(rho, min(1.0, 2 * float((_squared_differences(n) >= squares).mean())), True)
    tail = _edgeworth_tail(squares, n)
    return RankTest(rho, min(1.0, 2 * tail) if tail > 0 else p)  # far out, the series dips below 0


@lru_cache(maxsize=256)
def _rank_sums(ranks: tuple[int, ...], size: int) -> np.ndarray:
    """How many subsets of `size` of these ascending ranks have each sum."""
    ways = np.zeros((size + 1, sum(ranks[-size:]) + 1))
    ways[0, 0] = 1
    for seen, rank in enumerate(ranks):
        # Only the subset sizes that can exist by now, and can still grow to `size`.
        low, high = max(0, size - len(ranks) + seen), min(seen + 1, size)
        reach = sum(ranks[seen - high + 1 : seen]) + 1
        ways[low + 1 : high + 1, rank : rank + reach] += ways[low:high, :reach]
    return ways[size].copy()


@lru_cache(maxsize=9)
def _squared_differences(n: int) -> np.ndarray:
    orders = np.array(list(itertools.permutations(range(n))), dtype=np.int8)
    return ((orders - np.arange(n, dtype=np.int8)) ** 2).sum(axis=1)


def _edgeworth_tail(squares: float, n: int) -> float:
    """P(Σd² ≥ squares), by the series of algorithm AS 89."""
    b = 1 / n
    x = (6 * (squares - 1) / (n**3 - n) - 1) * math.sqrt(n - 1)
    coefficients = [  # [power of x², power of 1 / n]
        [0.2274, 0.2531, 0.1745],
        [-0.0758, 0.1033, 0.3932],
        [0, -0.0879, -0.0151],
        [0, 0.0072, -0.0831],
        [0, 0, 0.0131],
        [0, 0, -0.00046],
    ]
    correction = x * b * polynomial.polyval2d(x * x, b, coefficients) * math.exp(-x * x / 2)
    return float(special.ndtr(-x) + correction)
