"""Covariates, and what they leave of a measure."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from simlab.stats.rank_tests import midranks

LENGTH = "words"


def design(people: pd.DataFrame, covariates: Sequence[str]) -> np.ndarray:
    """The covariates as `[people, columns]` of a regression, with no intercept; NaN if missing.

    Length enters as its logarithm, and a column of labels as an indicator of each but the first.
    """
    columns = [np.empty((len(people), 0))]
    for name in covariates:
        values = people[name]
        if pd.api.types.is_numeric_dtype(values):
            numbers = values.to_numpy(dtype=float)
            columns.append(np.log(numbers.clip(min=1)) if name == LENGTH else numbers)
        else:
            indicators = pd.get_dummies(values, drop_first=True, dtype=float)
            columns.append(indicators.mask(values.isna(), axis=0).to_numpy())
    return np.column_stack(columns)


def centred_ranks(columns: np.ndarray, people: np.ndarray) -> np.ndarray:
    """The ranks within `columns` `[everyone, ...]` of the `people` of a mask, less their mean."""
    return midranks(columns[people].T).T - (people.sum() + 1) / 2


def regress(values: np.ndarray, covariates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Regress a measure's ranks on the covariates' ranks over everyone compared (Quade 1967).

    The groups are not in the regression. Where they differ in a covariate, slopes from within them
    would be extrapolated across the gap, and make differences that are not there.

    Gives the residuals `[people]`, which are NaN where a value is missing or too few are known,
    and each person's first-order effect on the slopes `[people, columns]`.
    """
    residuals, effects = np.full(len(values), np.nan), np.zeros(covariates.shape)
    known = np.isfinite(values + covariates.sum(axis=1))
    if known.sum() > covariates.shape[1] + 2:
        y, x = centred_ranks(values, known), centred_ranks(covariates, known)
        inverse = np.linalg.pinv(x)
        residuals[known] = (y - x @ (inverse @ y)).round(8)  # so that ties stay ties
        effects[known] = inverse.T * residuals[known, None]
    return residuals, effects
