"""Rank-normalised R-hat and bulk ESS (Vehtari et al. 2021) of many traces, and Pareto's k.

The figures are ArviZ's, which takes one trace at a time and is several times slower on a thousand.
"""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import fft
from scipy.special import ndtri, softmax
from torch import Tensor

CHUNK = 100_000  # numbers at once, which then stay in the CPU's cache


def diagnose(traces: Mapping[str, Tensor]) -> pd.DataFrame:
    """R-hat and bulk ESS of named traces ``[chains, draws]``; NaN if the chains never moved."""
    every = [trace.cpu().numpy() for trace in traces.values()]
    size = split_chains(every[0]).size
    # A Metropolis chain repeats its draws. Ties share their mean rank, a multiple of a half.
    scores = ndtri((np.arange(2, 2 * size + 1) / 2 - 3 / 8) / (size + 1 / 4))
    rhat, ess, step = [], [], max(1, CHUNK // size)
    for first in range(0, len(every), step):
        halves = split_chains(np.stack(every[first : first + step]))
        bulk, ordered = _normal_scores(halves, scores)
        median = ordered[:, size // 2 - 1 : size // 2 + 1].mean(1)
        tails, _ = _normal_scores(np.abs(halves - median[:, None, None]), scores)
        rhat.append(np.maximum(_rhat(bulk), _rhat(tails)))
        ess.append(effective_size(bulk))
    columns = {"quantity": list(traces), "rhat": np.concatenate(rhat), "ess": np.concatenate(ess)}
    return pd.DataFrame(columns)


def split_chains(values: np.ndarray) -> np.ndarray:
    """Each chain of ``[..., chains, draws]`` as two, so that a drift shows as a disagreement."""
    half = values.shape[-1] // 2
    return np.concatenate([values[..., :half], values[..., -half:]], -2)


def effective_size(values: np.ndarray) -> np.ndarray:
    """The ESS ``[traces]`` of ``[traces, chains, draws]``, by Geyer's initial monotone sequence."""
    _, chains, draws = values.shape
    means, length = values.mean(2, keepdims=True), fft.next_fast_len(2 * draws, real=True)
    spectrum = fft.rfft(values - means, length)
    power = (spectrum.real**2 + spectrum.imag**2).mean(1)
    covariance = fft.irfft(power, length)[:, :draws] / draws
    within = covariance[:, :1] * draws / (draws - 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        rho = 1 - (within - covariance) / (covariance[:, :1] + means.var(1, ddof=1))
    rho[:, 0] = 1
    count = max((draws - 1) // 2, 1)
    even = rho[:, : 2 * count : 2]
    pairs = even + rho[:, 1 : 2 * count : 2]
    end = np.minimum((pairs > 0).cumprod(1).sum(1), count - 1)[:, None]
    body = np.where(np.arange(count) < end, np.minimum.accumulate(pairs, 1), 0).sum(1)
    last, last_pair = (np.take_along_axis(part, end, 1)[:, 0] for part in (even, pairs))
    time = 2 * body - 1 + np.where((last > 0) | (last_pair >= 0), last, 0)
    return chains * draws / np.maximum(time, 1 / np.log10(chains * draws))


def pareto_shape(weights: np.ndarray) -> float:
    """Pareto's k of importance weights ``[draws]``: how heavy their upper tail is.

    It is fitted as by Zhang and Stephens (2009), with the tail and the weak prior of PSIS (Vehtari
    et al. 2024).
    """
    count = math.ceil(min(len(weights) / 5, 3 * math.sqrt(len(weights))))
    top = np.sort(weights)[-count - 1 :]
    excess, points = top[1:] - top[0], 30 + math.isqrt(count)
    spacing = 1 - np.sqrt(points / (np.arange(points) + 0.5))
    theta = 1 / excess[-1] + spacing / (3 * excess[int(count / 4 + 0.5) - 1])
    shapes = np.log1p(-theta[:, None] * excess).mean(1)
    best = softmax(count * (np.log(-theta / shapes) - shapes - 1)) @ theta
    return float((count * np.log1p(-best * excess).mean() + 5) / (count + 10))


def _normal_scores(values: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The score of each value's rank within its trace, and each trace in order."""
    rows = values.reshape(len(values), -1).astype(float)
    # A value's place rides in its last bits, as sorting is several times quicker than argsort.
    bits, last = rows.view(np.int64), 2 ** rows.shape[1].bit_length() - 1
    bits &= ~last
    bits |= np.arange(rows.shape[1])
    rows.sort(1)
    order = ((bits & last) + rows.shape[1] * np.arange(len(rows))[:, None]).ravel()
    bits &= ~last
    new = np.ones(rows.shape, dtype=bool)
    np.not_equal(rows[:, 1:], rows[:, :-1], out=new[:, 1:])
    starts = np.flatnonzero(new)
    ties = np.diff(starts, append=new.size)
    result = np.empty(new.size)
    result[order] = np.repeat(scores[2 * (starts % rows.shape[1]) + ties - 1], ties)
    return result.reshape(values.shape), rows


def _rhat(values: np.ndarray) -> np.ndarray:
    draws = values.shape[2]
    within, between = values.var(2, ddof=1).mean(1), values.mean(2).var(1, ddof=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.sqrt(between / within + (draws - 1) / draws)
