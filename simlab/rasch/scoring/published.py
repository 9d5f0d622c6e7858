"""Published item parameters, read from a table as a calibration."""

from collections.abc import Sequence

import pandas as pd
import torch

from simlab.errors import UserError, listing
from simlab.rasch.data.tidy import ALL, item_names, name_rows
from simlab.rasch.estimation.calibration import RaschCalibration
from simlab.rasch.estimation.irt.structure import MAX_FLOOR
from simlab.tables import Column, Source, fold, read_sheet

COLUMNS = [
    Column("item"),
    Column("difficulty", "number", minimum=-100, maximum=100),
    Column("slope", "number", False, aliases=("discrimination",), minimum=-100, maximum=100),
    Column("floor", "number", False, aliases=("guessing",), minimum=0, maximum=MAX_FLOOR),
    Column("task", "label", False),
    Column("block", "label", False),
]


def read_calibration(
    source: Source, population: Sequence[float] | None = None
) -> tuple[RaschCalibration, list[str]]:
    """Read items for which p = floor + (1 − floor)·logistic(slope·(ability − difficulty)).

    Args:
        source: A table of item and difficulty; optionally slope (1), floor (0), task and block.
        population: The mean and SD of ability on that scale. With them abilities are posterior
            means; without, they rest on each person's answers alone.

    Returns:
        The calibration, and paragraphs that account for the table's rows and columns.
    """
    sheet = read_sheet(source, COLUMNS)
    if sheet.has("threshold_1"):
        raise UserError(
            f"{source} has thresholds, and a table can only calibrate right and wrong answers. "
            "For ordered scores, give the calibration.pt of the fit."
        )
    table = sheet.select(COLUMNS)
    defaults = {"task": ALL, "block": ALL, "slope": 1.0, "floor": 0.0}
    table = table.assign(**{name: value for name, value in defaults.items() if name not in table})
    _check_items(table, sheet.source)
    difficulty, slope, floor = (
        torch.tensor(table[name].to_numpy(float)) for name in ("difficulty", "slope", "floor")
    )
    block, blocks = pd.factorize(table["block"])
    mean, sigma = difficulty.new_tensor(population or [torch.nan] * 2).repeat(len(blocks), 1).T
    calibration = RaschCalibration(
        table[["task", "item"]].assign(sentence_group=ALL).reset_index(drop=True),
        "simple",
        "table",
        list(blocks),
        torch.as_tensor(block),
        difficulty,
        torch.ones_like(difficulty, dtype=torch.bool),
        mean,
        sigma,
        slope,
        floor,
        steps=torch.zeros_like(difficulty)[:, None],
        trials=torch.ones_like(difficulty),
    )
    return calibration, sheet.account.paragraphs()


def _check_items(table: pd.DataFrame, source: str) -> None:
    repeated = table[["task", "item"]].map(fold).duplicated(keep=False)
    if repeated.any():
        raise UserError(
            f"{source}, {name_rows(table.index[repeated])}: an item is repeated "
            f"({listing(item_names(table[repeated]).unique())}). Keep one row for each item, or "
            "tell them apart with a column task."
        )
    if not (table["slope"] > 0).any():
        raise UserError(f"{source}: no slope is above 0. Higher ability must make items easier.")
