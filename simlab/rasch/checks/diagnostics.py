"""How well items and people fit a model, and how reliably it tells them apart."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from simlab.errors import UserError
from simlab.rasch.checks.cell_scores import CellScores
from simlab.rasch.data.responses import Responses
from simlab.rasch.estimation.calibration import Abilities, RaschCalibration
from simlab.rasch.estimation.fit import RaschFit
from simlab.rasch.estimation.floors import MIN_FLOOR
from simlab.rasch.estimation.population import Population

#: The mean squares that are usually held to be good for measurement.
FIT_RANGE = (0.5, 1.5)
#: An item is flat below this share of the usual slope.
FLAT = 0.5
#: A one-sided 1% limit for a z or t value.
BEYOND_CHANCE = 2.33


class Residuals(NamedTuple):
    """Of each cell ``[people, items]``; all zero where the cell is empty or its score extreme."""

    raw: Tensor
    variance: Tensor
    excess: Tensor  # the variance of the squared residual


def residuals(calibration: RaschCalibration, abilities: Abilities) -> Residuals:
    """Each cell's residual and its moments, at abilities that no population has shrunk."""
    responses = abilities.responses
    n = responses.trials.clamp(max=1) if responses.ordinal else responses.trials
    block, estimable = calibration.block.to(n.device), calibration.estimable.to(n.device)
    counted = (n > 0) & estimable & ~abilities.extreme[:, block]
    items = calibration.item_model.to(n.device)
    mean, variance, fourth = items.moments(abilities.estimate[:, block])
    excess = n * fourth + n * (2 * n - 3) * variance**2
    terms = (responses.correct - n * mean, n * variance, excess)
    return Residuals(*(term.where(counted, 0) for term in terms))


def item_fit(fit: RaschFit) -> pd.DataFrame:
    """Infit, outfit, discrimination and misfit, in the rows of ``fit.items_table()``.

    An item misfits if its answers are noisy (a mean square above 1.5, beyond chance), if it is flat
    (under half the usual slope, beyond chance), or if it is answered no better than by guessing.
    Single answers cannot be noisy enough for the first test, but fail the others.
    """
    everyone = fit.difficulty.new_ones(len(fit.responses.people), 1)
    table = _mean_squares(residuals(fit.calibration, fit.own_abilities), everyone, True)
    relative, z = (values.cpu().numpy() for values in _discrimination(fit))
    table = table.assign(discrimination=relative, discrimination_z=z, at_floor=_at_floor(fit))
    flat = (relative < FLAT) & (z < -BEYOND_CHANCE)
    return table.assign(misfit=_noisy(table) | flat | table["at_floor"])


def person_fit(
    fit: RaschFit | RaschCalibration, responses: Responses | None = None
) -> pd.DataFrame:
    """Infit, outfit and misfit of each person's answers, in the rows of the table of persons.

    Give a fit; or a calibration, and the ``responses`` of new people.
    """
    calibration = fit.calibration if isinstance(fit, RaschFit) else fit
    if responses is not None:
        abilities = calibration.abilities(calibration.align(responses), prior=False, new=True)
    elif isinstance(fit, RaschFit):
        abilities = fit.own_abilities
    else:
        raise UserError("A calibration holds no people. Give person_fit their responses too.")
    blocks = torch.nn.functional.one_hot(calibration.block).to(abilities.estimate)
    table = _mean_squares(residuals(calibration, abilities), blocks, False)
    # The infit of single answers seldom reaches 1.5, even for someone who answers at random.
    erratic = (table["infit"] > 1.2) & (table["infit_t"] > BEYOND_CHANCE)
    return table.assign(misfit=_noisy(table) | erratic)


def reliability(fit: RaschFit) -> pd.DataFrame:
    """Per block, the share R of the variance that is not error, and the separation √(R / (1 − R)).

    After marginal ML, the people's R is the variance of the posterior means, over that plus the
    mean posterior variance. Otherwise extreme scores are left out, and it is the estimates'
    variance less their errors', over the former, and at least 0. So is the items'. The people's is
    0 where they differ no more than by chance.
    """
    calibration, abilities, rows = fit.calibration, fit.abilities, []
    for index, block in enumerate(calibration.blocks):
        shrunk = calibration.has_population(index)
        people = (abilities.trials[:, index] > 0) & (~abilities.extreme[:, index] | shrunk)
        items = (calibration.block == index) & calibration.estimable
        row = {"block": block, "people": int(people.sum()), "items": int(items.sum())}
        for kind, values, se, error in (
            ("person", abilities.estimate[people, index], abilities.se[people, index], not shrunk),
            ("item", fit.difficulty[items], fit.difficulty_se[items], True),
        ):
            signal = np.nan
            if len(values) > 1 and items.any():
                signal = max(0.0, float(values.var() / se.square().mean()) - error)
                if kind == "person" and block in fit.unmeasured:
                    signal = 0.0  # a floor or slopes can make noise look reliable
            row |= {f"{kind}_reliability": signal / (1 + signal), f"{kind}_separation": signal**0.5}
        rows.append(row)
    return pd.DataFrame(rows)


def _noisy(table: pd.DataFrame) -> pd.Series:
    high = [(table[k] > FIT_RANGE[1]) & (table[f"{k}_t"] > 2) for k in ("infit", "outfit")]
    return high[0] | high[1]


def _at_floor(fit: RaschFit) -> np.ndarray:
    """Items that are not reliably above their floor, and reliably near it."""
    floor, trials = fit.calibration.floor, fit.responses.trials.sum(0)
    excess = fit.responses.correct.sum(0) / trials - floor
    margin = 2 * (floor * (1 - floor) / trials).sqrt()
    near = (excess < margin) & (excess + margin < (1 - floor) / 4)
    return ((floor >= MIN_FLOOR) & near).cpu().numpy()


def _discrimination(fit: RaschFit) -> Tensor:
    """Each item's slope relative to its block's, and the z of the difference ``[2, items]``.

    Without slopes in the model, they are a scoring step towards the item's own slope and its
    score test. Both come from the marginal likelihood, so they hold with missing cells.
    """
    result = torch.stack([fit.difficulty, fit.difficulty]) * torch.nan
    if fit.marginal is None:
        return result
    fit = fit.marginal
    calibration, responses = fit.calibration, fit.responses
    for index in range(len(calibration.blocks)):
        items = (calibration.block == index) & calibration.estimable
        if items.sum() < 3 or not calibration.has_population(index):
            continue
        model = calibration.item_model.take(items)
        if fit.slopes:
            usual = model.slope.median()
            step, se = (model.slope - usual) / usual, fit.columns["slope_se"][items] / usual
        else:
            population = Population(calibration.mean[[index]], calibration.sigma[[index]])
            answers = model.answers(responses.correct[:, items], responses.trials[:, items])
            step, se = CellScores.of(model, answers, population).slope_steps()
        result[:, items] = torch.stack([1 + step, step / se])
    return result


def _mean_squares(cells: Residuals, sets: Tensor, by_item: bool) -> pd.DataFrame:
    """Wright and Masters' statistics, summed over the sets of people or items that ``sets`` marks.

    Outfit is the mean of residual² / variance, and infit is Σ residual² / Σ variance. Each t is
    the Wilson–Hilferty cube root of its mean square.
    """

    def total(values: Tensor) -> Tensor:
        return ((values.T if by_item else values) @ sets).flatten()

    counted = cells.variance > 0
    count, information = total(counted.to(sets)), total(cells.variance)
    divisor = cells.variance.where(counted, 1)
    infit, outfit = total(cells.raw**2) / information, total(cells.raw**2 / divisor) / count
    infit_sd = total(cells.excess).sqrt() / information
    outfit_sd = total(cells.excess / divisor**2).sqrt() / count
    columns = {"infit": infit, "outfit": outfit}
    for name, sd in (("infit", infit_sd), ("outfit", outfit_sd)):
        t = (columns[name] ** (1 / 3) - 1) * 3 / sd + sd / 3
        columns[f"{name}_t"] = t.where(sd > 1e-6, torch.nan)
    # One cell is fitted exactly by its own parameter, and says nothing.
    judged = {name: values.where(count > 1, torch.nan) for name, values in columns.items()}
    return pd.DataFrame({name: values.cpu().numpy() for name, values in judged.items()})
