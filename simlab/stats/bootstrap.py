"""The one bootstrap. A resample is a row of weights, so a statistic takes them all at once."""

import numpy as np
from numpy.typing import ArrayLike

from simlab.seeds import numpy_stream


def resample_counts(size: int, resamples: int, seed: int, *purpose: int | str) -> np.ndarray:
    """How often each of `size` people is drawn in each resample, `[resamples, size]`."""
    return numpy_stream(seed, *purpose).multinomial(size, np.ones(size) / size, resamples)


def percentile_interval(estimates: ArrayLike) -> np.ndarray:
    """The 95% interval `[2, ...]` of a statistic `[resamples, ...]`, wherever it is not NaN."""
    values = np.asarray(estimates, dtype=float)
    undefined = np.isnan(values).all(axis=0)
    ends = np.nanquantile(np.where(undefined, 0, values), [0.025, 0.975], axis=0)
    return np.where(undefined, np.nan, ends)
