"""Rows that may count an answer more than once: copies of a trial, and totals of other counts."""

import numpy as np
import pandas as pd

from simlab.errors import listing
from simlab.questions import Option
from simlab.tables import Sheet
from simlab.tables.conditions import combine, group_numbers, some_people, varies_within
from simlab.tables.keys import where_key
from simlab.tables.summaries import suggests_summary

MIN_MIXED = 8  # groups that should mix right and wrong, before it is odd that none does
MIN_TWINS = 16  # kinds of row that all recur alike, beyond one for each cell, before that is odd
SEPARATE = Option("trials", "if every row is a trial of its own", "1")


def ask_about_copies(
    sheet: Sheet, unit: pd.DataFrame, correct: pd.Series, asked: list[str]
) -> None:
    """Ask about single trials that repeat their answers, though no condition tells them apart.

    `unit` has each row's labels, the person first, and `asked` the columns with open questions.
    """
    taken = some_people(group_numbers(unit[["person"]]))
    cells, right = sheet.cells[taken], correct.to_numpy()[taken].astype(int)
    person, cell = group_numbers(cells[["person"]]), group_numbers(unit[taken])
    codes = {name: pd.factorize(cells[name].to_numpy())[0] for name in cells}
    settled = combine(cell, *(codes[name] for name in (*asked, *sheet.pooled)))
    others = [n for n in cells if not sheet.has_role(n) and varies_within(codes[n], cell)]
    for name in ("item", *others):
        groups = combine(cell, codes[name])
        # A column that gives the response also groups like answers, but all right ones as one.
        splits = len(set(groups[right == 1])) >= 1.5 * len(set(cell[right == 1]))
        left = combine(groups, settled).max() + 1 < 0.75 * len(groups)
        if (name == "item" or splits) and left and _agree(groups, person, right):
            times, header = len(groups) / (groups.max() + 1), sheet.headers[name]
            text = f"Each answer to one {header} stands about {times:.0f} times. Are they copies?"
            once = Option("columns.trial", "to count each answer once", header)
            return sheet.ask(text, once, SEPARATE, name=name)
    if (times := _copies(combine(settled, right), settled)) > 1:
        steps = [name for name in others if codes[name].max() + 1 == times]
        ones = (Option(where_key(name), "to keep one of its values") for name in steps)
        return sheet.ask(f"Every answer stands {times} times. Remove the copies.", *ones, SEPARATE)
    # A column with no header may only number the rows.
    kinds = combine(settled, right, *(codes[name] for name in others if name not in sheet.faults))
    people = cells.groupby("person").indices.items()
    if twice := listing(name for name, own in people if _copies(kinds[own], settled[own]) == 2):
        sheet.ask(f"Every row of {twice} stands twice. Remove the copies.", SEPARATE)
    return None


def _copies(kinds: np.ndarray, cell: np.ndarray) -> int:
    """The number that divides the count of every kind of row, if chance cannot explain it."""
    sizes = np.unique(kinds, return_counts=True)[1]
    return int(np.gcd.reduce(sizes)) if len(sizes) - len(set(cell)) >= MIN_TWINS else 1


def _agree(groups: np.ndarray, person: np.ndarray, right: np.ndarray) -> bool:
    """Whether the groups' rows agree, though at each person's accuracy many groups should not."""
    sizes, rights = np.bincount(groups), np.bincount(groups, right)
    rate = np.zeros(len(sizes))
    rate[groups] = (np.bincount(person, right) / np.bincount(person))[person]
    expected = (1 - rate**sizes - (1 - rate) ** sizes).sum()
    mixed, repeated = ((rights > 0) & (rights < sizes)).sum(), (sizes[groups] > 1).mean()
    return bool(repeated > 0.8 and expected >= MIN_MIXED and mixed <= 0.02 * expected)


def ask_about_totals(sheet: Sheet, rows: pd.DataFrame) -> None:
    """Ask about an item or a person whose name, or whose counts, suggest a total of others."""
    rows = rows.dropna(subset="correct")
    for role, other in (("item", "person"), ("person", "item")):
        sizes = rows.groupby(role, sort=False)[rows.columns[-1]].max()  # of trials, or of scores
        doubted = list(filter(suggests_summary, sizes.index)) if role == "item" else []
        large = sizes.index[sizes >= 2 * sizes.quantile(0.25, "lower")]
        if 0 < len(large) < len(sizes) and (role == "item" or "trials" in rows):
            table = rows.groupby([role, other])["correct"].sum().unstack(fill_value=0)
            parts = table.drop(large).to_numpy(float)
            doubted += [name for name in large[:50] if _is_sum(table.loc[name].to_numpy(), parts)]
        if (names := list(dict.fromkeys(doubted))) and not sheet.is_selected(role):
            text = f"The {role} {listing(names)} may be a total of others, which would count twice."
            sheet.ask(text, *sheet.keys.excluding(role, *names), name=role)


def _is_sum(total: np.ndarray, parts: np.ndarray) -> bool:
    """Whether `total[columns]` is exactly the sum of several of `parts[parts, columns]`."""
    parts = parts[(parts <= total).all(1) & parts.any(1)]
    weights = np.ones(len(parts))
    if 1 < len(parts) < len(total) > 6:  # then at most one set of weights fits: least squares'
        weights = np.linalg.lstsq(parts.T, total)[0].round().clip(0, 1)
    telling = weights.sum() > 1 and len(set(total)) > 2 and len(total) > 3
    return bool(telling) and np.array_equal(weights @ parts, total)
