"""What changed between a patient's first visit and the last."""

import numpy as np
import pandas as pd

from simlab.dislex.lesions.fitting import PARAMETERS, change_interval
from simlab.stats.intervals import wilson_interval

SERIES = ["patient", "language"]


def changes(fits: pd.DataFrame, deviances: np.ndarray) -> pd.DataFrame:
    """The change in each lesion and in the share correct, with 95% intervals.

    The lesions rest on the attempts alone, so a patient who omits fewer words may name far more
    with neither of them changed.

    Args:
        fits: The rows of `fits.csv`, in the order of the visits.
        deviances: Their profile likelihoods, `[profiles, PARAMETERS, levels]`.

    Returns:
        A row for each patient and language with several visits; `misfit` if either visit is one.
    """
    series = fits.groupby(SERIES, sort=False).indices.values()
    pairs = np.array([rows[[0, -1]] for rows in series if len(rows) > 1], int).reshape(-1, 2)
    first, last = (fits.iloc[rows].reset_index(drop=True) for rows in pairs.T)
    table = first[SERIES].assign(from_visit=first.visit, to_visit=last.visit)
    for number, name in enumerate(PARAMETERS):
        ends = [change_interval(*deviances[pair, number]) for pair in pairs]
        table[f"{name}_change"] = last[name] - first[name]
        table[[f"{name}_low", f"{name}_high"]] = np.reshape(ends, (-1, 2))
    table["correct_change"] = gain = last.observed_correct - first.observed_correct
    # Newcombe's (1998) interval for a difference of proportions.
    (below_first, above_first), (below_last, above_last) = _margins(first), _margins(last)
    table["correct_low"] = gain - np.hypot(below_last, above_first)
    table["correct_high"] = gain + np.hypot(above_last, below_first)
    return table.round(3).assign(misfit=first.misfit | last.misfit)


def _margins(fits: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """How far Wilson's interval reaches below and above each share correct."""
    share, trials = fits.observed_correct.to_numpy(), fits.trials.to_numpy()
    low, high = wilson_interval(share * trials, trials)
    return share - low, high - share
