"""How well each measure tells patients from controls."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import pandas as pd

from simlab.seeds import numpy_stream
from simlab.stats.bootstrap import percentile_interval, resample_counts
from simlab.stats.intervals import area_interval

COLUMNS = ["measure", "patients_are", "n_controls", "n_patients", "auc", "low", "high"]
DIFFERENCE = ["difference", "difference_low", "difference_high"]
FOLDS = 10
BLOCK = 2**18  # weights handled at a time, which stay in the processor's cache


def roc_areas(
    controls: pd.DataFrame,
    patients: pd.DataFrame,
    directions: Mapping[str, int],
    seed: int = 0,
    resamples: int = 2000,
    influences: Mapping[str, np.ndarray] | None = None,
) -> pd.DataFrame:
    """The area under the ROC curve of each measure, with a 95% interval.

    People are resampled within the two classes, the same for every measure, which gives an interval
    for each area's difference from the first one's. An area's own interval spans the bootstrap's
    and Newcombe's, as resampling a few patients who all lie beyond the controls gives no width.

    `directions` has +1 where patients are expected to be higher and −1 where lower, so an area can
    be under 0.5. For a measure that was itself fitted to these people, `influences` has how much
    counting each of them again `[controls + patients]` moves its area by way of that fit.
    """
    weights = [
        _weights(len(controls), resamples, seed, "controls"),
        _weights(len(patients), resamples, seed, "patients"),
    ]
    step = max(16, BLOCK // max(len(controls), len(patients)))
    blocks = [[w[:, n : n + step].copy() for w in weights] for n in range(0, resamples + 1, step)]
    rows, baseline = [], None
    for measure, sign in directions.items():
        low, high = (sign * people[measure].to_numpy(float) for people in (controls, patients))
        counts = (np.isfinite(low).sum(), np.isfinite(high).sum())
        areas = _areas(low, high, blocks) if min(counts) else np.full(resamples + 1, np.nan)
        if (influence := (influences or {}).get(measure)) is not None:
            parts = np.split(influence.astype(np.float32), [len(controls)])
            shift = parts[0] @ weights[0] + parts[1] @ weights[1]
            areas = (areas + shift - shift[0]).clip(0, 1)
        baseline = areas if baseline is None else baseline
        if min(counts):
            estimates = (*_estimate(areas, min(counts)), *_estimate(areas - baseline, min(counts)))
            rows.append((measure, "higher" if sign > 0 else "lower", *counts, *estimates))
    table = pd.DataFrame(rows, columns=COLUMNS + DIFFERENCE)
    ends = area_interval(*table[["auc", "n_controls", "n_patients"]].to_numpy(float).T)
    return table.assign(low=np.minimum(table.low, ends[0]), high=np.maximum(table.high, ends[1]))


def roc_area(controls: np.ndarray, patients: np.ndarray) -> float:
    """The chance that one of the `patients` is above one of the `controls`, with ties as half."""
    ones = [np.ones((len(values), 1)) for values in (controls, patients)]
    return float(_areas(controls, patients, [ones])[0])


def roc_curve(controls: np.ndarray, patients: np.ndarray) -> pd.DataFrame:
    """The ROC curve of a measure on which patients are higher, with cut-offs between values."""
    return pd.DataFrame(
        _curve(controls, patients).T, columns=["cutoff", "sensitivity", "specificity"]
    )


def held_out_accuracy(
    controls: np.ndarray, patients: np.ndarray, seed: int = 0
) -> tuple[float, float, float]:
    """Youden's cut-off on everyone, and its sensitivity and specificity by cross-validation."""

    def youden(low: np.ndarray, high: np.ndarray) -> float:
        cutoffs, sensitivity, specificity = _curve(low, high)
        index = (sensitivity + specificity).round(12)
        best = cutoffs[index == index.max()]
        return float(best[len(best) // 2])

    # Sorted first, so that the folds do not depend on the order of the files.
    stream = numpy_stream(seed, "cut-off folds")
    low, high = (stream.permutation(np.sort(own)) for own in (controls, patients))
    found = cleared = 0
    for fold in range(FOLDS):
        out = slice(fold, None, FOLDS)
        cutoff = youden(np.delete(low, out), np.delete(high, out))
        found, cleared = found + (high[out] > cutoff).sum(), cleared + (low[out] <= cutoff).sum()
    return youden(low, high), found / len(high), cleared / len(low)


def _curve(controls: np.ndarray, patients: np.ndarray) -> np.ndarray:
    values = np.unique(np.concatenate([controls, patients]))
    cutoffs = np.concatenate([[-np.inf], (values[1:] + values[:-1]) / 2, [np.inf]])
    below = [np.sort(own).searchsorted(cutoffs, "right") / len(own) for own in (controls, patients)]
    return np.stack([cutoffs, 1 - below[1], below[0]])


@lru_cache(maxsize=2)  # the controls are set against one group after another
def _weights(people: int, resamples: int, seed: int, purpose: str) -> np.ndarray:
    """`[people, 1 + resamples]`, where column 0 is the sample itself."""
    counts = resample_counts(people, resamples, seed, "roc", purpose)
    return np.vstack([np.ones(people), counts], dtype=np.float32).T


def _areas(
    controls: np.ndarray, patients: np.ndarray, blocks: list[list[np.ndarray]]
) -> np.ndarray:
    """The area under each column of the blocks' two weights `[people, resamples]`."""
    order = np.argsort(controls)[: np.isfinite(controls).sum()]
    present = np.isfinite(patients)
    # A patient with no value is put below every control, and left out of the pairs.
    beaten, reached = (
        present * controls[order].searchsorted(patients, s) for s in ("left", "right")
    )
    areas = []
    for control_weights, weights in blocks:
        below = np.zeros((len(order) + 1, weights.shape[1]), dtype=weights.dtype)
        np.cumsum(control_weights[order], axis=0, out=below[1:])
        wins = np.einsum("pr,pr->r", below[beaten] + below[reached], weights, dtype=float) / 2
        pairs = below[-1].astype(float) * (present.astype(weights.dtype) @ weights)
        areas.append(wins / np.where(pairs > 0, pairs, np.nan))
    return np.concatenate(areas)


def _estimate(areas: np.ndarray, smaller_class: int) -> tuple[float, float, float]:
    if smaller_class < 2:  # resampling one person shows no uncertainty
        return areas[0], np.nan, np.nan
    low, high = percentile_interval(areas[1:])
    return areas[0], low, high
