"""Published item parameters, read from a table as a calibration."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import torch

from simlab.errors import UserError, listing
from simlab.questions import OpenQuestions, Option, stopping_once
from simlab.rasch.data.tidy import ALL, item_names, name_rows
from simlab.rasch.estimation.calibration import RaschCalibration
from simlab.rasch.estimation.irt.structure import MAX_FLOOR
from simlab.tables import Column, Keys, Sheet, Source, fold, read_sheet
from simlab.tables.keys import alternatives

KEY = "calibration_columns"
COLUMNS = [
    Column("item"),
    Column("difficulty", "number", aliases=("b", "dffclt"), minimum=-1000, maximum=1000),
    Column("slope", "number", False, False, ("discrimination", "a", "a1", "dscrmn"), (), -100, 100),
    Column("floor", "number", False, False, ("guessing", "c", "g", "gussng"), (), 0, MAX_FLOOR),
    Column("intercept", "number", False),
    Column("ceiling", "number", False, aliases=("u",)),
    Column("task", "label", False),
    Column("block", "label", False),
]
#: Documented columns that hold numbers, and are no parameters.
STATISTICS = ("se", "slope_se", "infit", "outfit")
_HINTS = {
    "difficulty": re.compile(r"diff|location|measure|beta|delta|\.b$"),
    "slope": re.compile(r"discr|slope|alpha|\.a1?$"),
    "floor": re.compile(r"guess|floor|chance|lower|asympt|\.[cg]$"),
}
_D = {"intercept": "if it is mirt's intercept", "ceiling": "if it is catR's ceiling"}


@stopping_once()
def read_calibration(
    source: Source,
    population: Sequence[float] | None = None,
    columns: Mapping[str, Any] | None = None,
) -> tuple[RaschCalibration, list[str]]:
    """Read items for which p = floor + (1 − floor)·logistic(slope·(ability − difficulty)).

    Args:
        source: A table of item and difficulty; optionally slope (1), floor (0), task and block.
            The headers of mirt, ltm and catR are understood.
        population: The mean and SD of ability on that scale. With them abilities are posterior
            means; without, they rest on each person's answers alone.
        columns: The user's header for item, difficulty, slope, floor, intercept or ceiling; and
            under `ignore`, the columns of numbers that are no parameters.

    Returns:
        The calibration, and paragraphs that account for the table's rows and columns.
    """
    named = {role: header for role, header in (columns or {}).items() if header}
    ignored = alternatives(named.pop("ignore", ()))
    sheet = read_sheet(source, [*COLUMNS, *(Column(h, required=False) for h in named.values())])
    sheet = _with_roles(sheet, named, ignored)
    table = _parameters(sheet)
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


def _with_roles(sheet: Sheet, named: dict[str, str], ignored: list[str]) -> Sheet:
    """The table with the user's roles, and a question about each other column of numbers."""
    if sheet.has("threshold_1") or sheet.has("b2") or sheet.has("d2"):
        raise UserError(
            f"{sheet.source} has thresholds, and a table can only calibrate right and wrong "
            "answers. For ordered scores, give the calibration.pt of the fit."
        )
    for role, header in (*named.items(), *(("ignore", header) for header in ignored)):
        sheet.require(header, f"{KEY}.{role}")
    # In simlab's own items.csv, all else is a statistic of the fit, discrimination too.
    own = sheet.has("discrimination_z")
    aside = [*map(fold, ignored), *(["discrimination"] if own else [])]
    if "item" not in named and not sheet.has("item") and sheet.has("column_a"):
        named, sheet = named | {"item": "column_a"}, replace(sheet, faults={})  # R's row names
    sheet = replace(sheet, keys=Keys(ignore=aside)).with_roles(named)
    roles = {column.name: sheet.find(column) for column in COLUMNS}
    taken = {sheet.headers[name] for name in roles.values() if name}
    spare = [n for n in sheet.unused() if sheet.headers[n] not in taken and n not in aside]
    numeric = [n for n in spare if not own and n not in STATISTICS and sheet.is_numeric(n)]
    sheet.account.preview.role_keys = {r: f"{KEY}.{r}" for r in ("item", *_HINTS, *_D, "ignore")}
    _ask(sheet, [role for role, name in roles.items() if not name], spare, numeric, ignored)
    return sheet


def _ask(
    sheet: Sheet, free: list[str], spare: list[str], numeric: list[str], ignored: list[str]
) -> None:
    """Ask for the `free` roles that are needed, and about the `numeric` ones of `spare` columns."""

    def giving(role: str, names: list[str], effect: str = "to name it") -> Option:
        headers = tuple(sheet.headers[name] for name in names)
        value = headers[0] if len(names) == 1 else None
        return Option(f"{KEY}.{role}", effect, value, () if value else headers)

    def setting_aside(names: list[str]) -> Option:
        headers = (*ignored, *(sheet.headers[name] for name in names))
        return Option(f"{KEY}.ignore", "to set aside what is no parameter", None, headers, True)

    lacking = "difficulty" in free and "intercept" in free
    if "item" in free:
        sheet.ask("It has no column item. Which column is that?", giving("item", spare))
    for name in list(numeric):
        hinted = [role for role in free if role in _HINTS and _HINTS[role].search(name)]
        effects = {role: f"if it is the {role}" for role in hinted}
        if name == "d":
            effects = {role: _D[role] for role in sorted(_D, reverse=lacking)}
        if effects:
            options = (giving(role, [name], effect) for role, effect in effects.items())
            text = f"{sheet.headers[name]} holds numbers under no documented name. What is it?"
            sheet.ask(text, *options, setting_aside([name]), name=name)
            numeric.remove(name)
            lacking &= not {"difficulty", "intercept"} & effects.keys()
    if lacking:
        sheet.ask("It has no column difficulty. Which is that?", giving("difficulty", numeric))
    if len(numeric) > lacking:
        headers = listing((sheet.headers[name] for name in numeric), 20)
        roles = (giving(r, numeric, f"if one is the {r}") for r in ("slope", "floor") if r in free)
        text = f"These columns hold numbers under no documented name: {headers}. What are they?"
        sheet.ask(text, setting_aside(numeric), *roles)
    if "item" in free or {"difficulty", "intercept"} <= set(free):
        raise OpenQuestions([])


def _parameters(sheet: Sheet) -> pd.DataFrame:
    filled = ("item", "difficulty", "intercept")  # the others have defaults, and may be empty
    table = sheet.select(replace(c, required=c.name in filled) for c in COLUMNS if sheet.find(c))
    defaults = {"task": ALL, "block": ALL, "slope": 1.0, "floor": 0.0, "ceiling": 1.0}
    table = table.assign(**{name: value for name, value in defaults.items() if name not in table})
    if (low := table["ceiling"] != 1).any():
        raise sheet.error(table.index[low], "the ceiling is not 1, and simlab's models have none.")
    if "difficulty" in table and "intercept" in sheet.keys.named:
        raise UserError(f"{sheet.source} has both a difficulty and an intercept. Ignore one.")
    if "difficulty" not in table:
        if (flat := table["slope"] == 0).any():
            raise sheet.error(
                table.index[flat], "a slope of 0 gives no difficulty. Remove the item."
            )
        table["difficulty"] = -table["intercept"] / table["slope"]
    return table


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
