"""Rows that may count an answer more than once: copies of a trial, and totals of other counts."""

import numpy as np
import pandas as pd

from simlab.errors import listing
from simlab.questions import Option
from simlab.tables import Sheet
from simlab.tables.conditions import combine, group_numbers, repeats, some_people, varies_within
from simlab.tables.summaries import suggests_summary

MIN_MIXED = 8  # groups that should mix right and wrong, before it is odd that none does
MIN_TWINS = 16  # kinds of row that all stand twice, beyond one for each cell, before that is odd
SEPARATE = Option("trials", "if every row is a trial of its own", "1")


def ask_about_copies(
    sheet: Sheet, unit: pd.DataFrame, correct: pd.Series, asked: list[str]
) -> None:
    """Ask about single trials that repeat their answers, though no condition tells them apart.

    `unit` has each row's labels, the person first, and `asked` the columns with open questions.
    """
    person, cell = group_numbers(unit[["person"]]), group_numbers(unit)
    if not repeats(cell):
        return
    taken = some_people(person)
    cells, right = sheet.cells[taken], correct.to_numpy()[taken].astype(int)
    person, cell = (pd.factorize(each[taken])[0] for each in (person, cell))
    codes = {name: pd.factorize(cells[name].to_numpy())[0] for name in cells}
    settled = combine(cell, *(codes[name] for name in (*asked, *sheet.pooled)))
    others = [
        name
        for name in cells
        if varies_within(codes[name], cell) and sheet.headers[name] != sheet.headers["correct"]
    ]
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
    # A column with no header may only number the rows.
    same = combine(cell, right, *(codes[name] for name in others if name not in sheet.faults))
    kinds = pd.DataFrame({"person": person, "cell": cell, "kind": same}).groupby("person").nunique()
    beyond = (kinds["kind"] - kinds["cell"]).to_numpy()
    twice = np.bincount(person, np.bincount(same)[same] % 2) == 0
    doubted = twice & (beyond >= MIN_TWINS)
    if doubted.any() or (twice.all() and beyond.sum() >= MIN_TWINS):
        people = cells["person"][(doubted | twice.all())[person]].unique()
        sheet.ask(f"Every row of {listing(people)} stands twice. Remove the copies.", SEPARATE)
    return None


def _agree(groups: np.ndarray, person: np.ndarray, right: np.ndarray) -> bool:
    """Whether the groups' rows agree, though at each person's accuracy many groups should not."""
    sizes, rights = np.bincount(groups), np.bincount(groups, right)
    rate = np.zeros(len(sizes))
    rate[groups] = (np.bincount(person, right) / np.bincount(person))[person]
    expected = (1 - rate**sizes - (1 - rate) ** sizes).sum()
    mixed = ((rights > 0) & (rights < sizes)).sum()
    return bool(
        (sizes[groups] > 1).mean() > 0.8 and expected >= MIN_MIXED and mixed <= 0.02 * expected
    )


def ask_about_totals(sheet: Sheet, rows: pd.DataFrame) -> None:
    """Ask about an item or a person of a long table of counts or scores that may be a total.

    Its name may say so. Or it has more trials than is usual, and its counts are the sums of
    some others.
    """
    rows = rows.dropna(subset="correct")
    for role, other in (("item", "person"), ("person", "item")):
        if sheet.is_selected(role):
            continue
        doubted = [
            name for name in rows[role].unique() if role == "item" and suggests_summary(name)
        ]
        sizes = rows.groupby(role, sort=False)[rows.columns[-1]].max()
        large = sizes.index[sizes >= 2 * sizes.quantile(0.25, "lower")]
        if 0 < len(large) < len(sizes) and (role == "item" or "trials" in rows):
            table = rows.groupby([role, other])["correct"].sum().unstack(fill_value=0)
            parts = table.drop(large).to_numpy(float)
            doubted += [name for name in large[:50] if _is_sum(table.loc[name].to_numpy(), parts)]
        if names := list(dict.fromkeys(doubted)):
            text = f"The {role} {listing(names)} may be a total of others, which would count twice."
            sheet.ask(text, *sheet.keys.excluding(role, *names), name=role)


def _is_sum(total: np.ndarray, parts: np.ndarray) -> bool:
    """Whether `total[columns]` is exactly the sum of several of `parts[parts, columns]`."""
    parts = parts[(parts <= total).all(1) & parts.any(1)]
    if len(parts) < 2 or len(set(total)) < 3 or len(total) < 4:
        return False
    if len(parts) < len(total):  # then at most one set of weights fits, so least squares finds it
        weights = np.linalg.lstsq(parts.T, total)[0].round().clip(0, 1)
        if weights.sum() > 1 and len(total) > 6 and np.array_equal(weights @ parts, total):
            return True
    return np.array_equal(parts.sum(0), total)
