"""How precisely a test measures at each ability, and which few items measure a range best."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from simlab.errors import UserError
from simlab.rasch.estimation.calibration import RaschCalibration

POINTS = 61


def information_table(
    calibration: RaschCalibration, form: pd.DataFrame | None = None
) -> pd.DataFrame:
    """The test's information, and se = 1 / √information, over the range of ability.

    Each item counts with the trials that it usually had in the fit. A ``form`` from `short_form`
    adds the columns short_information and short_se.
    """
    tables = []
    for index, block in enumerate(calibration.blocks):
        items = _usable(calibration, index)
        if not len(items):
            continue
        low, high = usual_range(calibration, index)
        margin = max(1.5, (high - low) / 2)
        ability = torch.linspace(low - margin, high + margin, POINTS).to(calibration.difficulty)
        by_item = _information(calibration, items, ability)
        table = pd.DataFrame({"block": block, "ability": ability.cpu().numpy()})
        table = table.assign(information=by_item.sum(1), se=by_item.sum(1) ** -0.5)
        if form is not None:
            short = by_item[:, np.isin(items.cpu().numpy(), form.index)].sum(1)
            table = table.assign(short_information=short, short_se=short**-0.5)
        tables.append(table)
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def short_form(
    calibration: RaschCalibration,
    length: int,
    abilities: Sequence[float] | None = None,
    without: Sequence[int] = (),
) -> pd.DataFrame:
    """The items of each block that give the least mean error variance over a range of ability.

    From several starts, items are added one at a time up to ``length``, and then exchanged while
    that helps. ``abilities`` is the range, by default the middle 90% of the population. The result
    is indexed by the items' places, as is ``without``: give it those that misfit, which the model
    credits with information that they do not have.
    """
    tables = []
    for index, block in enumerate(calibration.blocks):
        items = _usable(calibration, index)
        items = items[~torch.isin(items, items.new_tensor(without))]
        if not 1 <= length <= len(items):
            raise UserError(
                f"short_form={length}: there are {len(items)} usable items to choose "
                f"from{f' in {block}' if len(calibration.blocks) > 1 else ''}. Ask for fewer."
            )
        low, high = sorted(abilities or usual_range(calibration, index))
        ability = torch.linspace(low, high, 21).to(calibration.difficulty)
        chosen = items[_best_subset(_information(calibration, items, ability).T, length)]
        columns = {
            name: getattr(calibration, name)[chosen].cpu().numpy()
            for name in ("difficulty", "slope", "floor")
        }
        table = calibration.items[["task", "item"]].iloc[chosen.cpu().numpy()]
        tables.append(
            table.assign(**columns, block=block, low=low, high=high).sort_values("difficulty")
        )
    return pd.concat(tables)


def usual_range(calibration: RaschCalibration, block: int) -> tuple[float, float]:
    """The middle 90% of a block's population, or without one, of its difficulties."""
    if calibration.has_population(block):
        mean, reach = float(calibration.mean[block]), 1.645 * float(calibration.sigma[block])
        return mean - reach, mean + reach
    difficulty = calibration.difficulty[_usable(calibration, block)]
    return float(difficulty.quantile(0.05)), float(difficulty.quantile(0.95))


def _usable(calibration: RaschCalibration, block: int) -> Tensor:
    return ((calibration.block == block) & calibration.estimable).nonzero()[:, 0]


def _information(calibration: RaschCalibration, items: Tensor, ability: Tensor) -> np.ndarray:
    """``[abilities, items]``."""
    single = calibration.item_model.take(items).information(ability)
    return (single * calibration.trials[items]).clamp(min=1e-100).cpu().numpy()


def _best_subset(information: np.ndarray, length: int) -> np.ndarray:
    """The rows of ``information[items, abilities]`` whose sum has the least mean reciprocal."""
    starts = np.unique(information.argmax(0))  # the best item for each ability
    forms = [_improved(information, [start], length) for start in starts]
    return np.array(min(forms, key=lambda form: (1 / information[form].sum(0)).mean()))


def _improved(information: np.ndarray, form: list[int], length: int) -> list[int]:
    def best_addition(others: list[int]) -> int:
        variance = (1 / (information[others].sum(0) + information)).mean(1)
        variance[others] = np.inf
        return int(variance.argmin())

    while len(form) < length:
        form.append(best_addition(form))
    for _ in range(50):
        before = set(form)
        for _ in range(length):
            form = [*form[1:], best_addition(form[1:])]
        if set(form) == before:
            break
    return form
