"""Where a score lies among the reference speakers', allowing for how few of them there are."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from simlab.discourse.measures.covariates import design
from simlab.discourse.measures.registry import Scoring
from simlab.errors import UserError

# The reference speakers give the mean, and also make the models that score everyone, so their
# sampling error enters twice. Counted once, over 6% of healthy speakers pass a 5% limit.
SAMPLING_ERROR = 2.0


def standardise(
    table: pd.DataFrame, controls: np.ndarray, ranked: np.ndarray, scoring: Scoring
) -> pd.DataFrame:
    """Each measure's z-score and percentile, and its z-score given the covariates.

    The masks `[transcripts]` pick one transcript of each control, and all that the norms apply to.
    """
    columns: dict[str, np.ndarray] = {}
    predictors, words = design(table, scoring.covariates), table["words"]
    for name, measure in scoring.measures.items():
        if not (measure.z_score and name in table):
            continue
        scores = table[name].to_numpy(float) + measure.added_words / words[controls].median()
        with np.errstate(divide="ignore", invalid="ignore"):
            values = np.where(ranked, measure.transform(scores), np.nan)
        if (lost := ranked & np.isfinite(scores) & ~np.isfinite(values)).any():
            raise UserError(
                f"The transform of {name} gives no number for {scores[lost][0]:g}, the value of "
                f"{table['id'][lost].iloc[0]}. Use one that does, such as a square root."
            )
        noise = measure.chance_variance / words.clip(lower=1).to_numpy()
        test = partial(single_case_z, least_variance=noise, sampling_error=SAMPLING_ERROR)
        z = test(values, controls, predictors[:, :0])
        columns |= {f"{name}_z": z, f"{name}_percentile": 100 * special.ndtr(z)}
        if scoring.covariates:
            columns[f"{name}_z_adjusted"] = test(values, controls, predictors)
    return pd.DataFrame(columns)


def normal_deviate(t: np.ndarray, freedom: np.ndarray | int) -> np.ndarray:
    """The z that has the tail probability of Student's t."""
    return -np.sign(t) * special.ndtri(special.stdtr(freedom, -np.abs(t)).clip(min=1e-300))


def single_case_z(
    values: np.ndarray,
    controls: np.ndarray,
    covariates: np.ndarray,
    least_variance: np.ndarray | float = 0.0,
    sampling_error: float = 1.0,
) -> np.ndarray:
    """Crawford and Howell's (1998) test of each case against a small sample, as a z-score.

    With n controls, t = (x − mean) / (s √(1 + 1/n)) on n − 1 degrees of freedom. With covariates,
    the mean is the controls' regression and 1/n is the case's leverage (Crawford and Garthwaite
    2007). A control is set against the other controls.

    `values` and the mask `controls` are `[cases]`, and `covariates` `[cases, columns]`. s² is
    raised to `least_variance`, and 1/n is multiplied by `sampling_error`.
    """
    x = np.column_stack([np.ones(len(values)), covariates])
    sample = controls & np.isfinite(values) & np.isfinite(x).all(axis=1)
    if sample.sum() < 2:
        return np.full(len(values), np.nan)
    inverse = np.linalg.pinv(x[sample])
    residual = values - x @ (inverse @ values[sample])
    leverage = ((x @ (inverse @ inverse.T)) * x).sum(axis=1)
    # A case unlike every control, such as the only man, has no prediction.
    unlike = ~np.isclose(x @ (inverse @ x[sample]), x, atol=1e-6).all(axis=1)
    # A control's residual, leverage and squares are turned into those of a fit without them.
    held_out = np.where(sample, 1 - leverage, 1)
    held_out = np.where((held_out > 1e-9) & ~unlike, held_out, np.nan)
    squares = (residual[sample] ** 2).sum() - sample * residual**2 / held_out
    freedom = sample.sum() - np.linalg.matrix_rank(x[sample]) - sample
    variance = np.maximum(squares / np.where(freedom > 0, freedom, np.nan), least_variance)
    variance *= 1 + sampling_error * leverage / held_out
    t = residual / held_out / np.sqrt(np.where(variance > 1e-20, variance, np.nan))
    return normal_deviate(t, freedom)
