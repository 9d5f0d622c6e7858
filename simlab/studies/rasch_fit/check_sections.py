"""The sections of a fit's report on differences between groups, split halves and chance."""

import pandas as pd

from simlab import rasch
from simlab.errors import listing
from simlab.rasch.checks.dif import MIN_GROUP, Dif
from simlab.rasch.data.tidy import ALL, item_names
from simlab.rasch.estimation.fit import RaschFit
from simlab.stats.p_values import state_p
from simlab.studies.result import Plot, Section, Table
from simlab.studies.shared.comprehension.inputs import ResponseData
from simlab.studies.shared.comprehension.score_sections import named, people_in


def dif(found: Dif | str, column: str, inputs: ResponseData) -> Section:
    """The tests of the groups in a column, or the reason why there are none."""
    title = "Differences between groups (DIF)"
    if isinstance(found, str):
        return Section(title, [f"Left out. {found}"])
    differing, (first, *others) = found.tests[found.tests["p_holm"] < 0.05], found.sizes
    contrast = f"{others[0]} minus {first}" if len(others) == 1 else "the range over the groups"
    sizes = listing((f"{name} (n = {n})" for name, n in found.sizes.items()), 10)
    lines = [f"By {column}: {sizes}."]
    if found.df:
        lines[0] += (
            f" The score test of equal difficulties on all items: χ² = {found.chi_square:.1f}, df "
            f"= {found.df}, dispersion {found.dispersion:.2f}, {state_p(found.p)}."
        )
    lines.append(f"Items that differ after Holm's correction: {named(item_names(differing))}.")
    if 3 * len(differing) > len(found.tests):
        lines.append(
            "So many differ that it is uncertain which items are the steady ones. The groups may "
            "not be on one scale at all."
        )
    if found.slopes:
        lines.append("Each item has its own slope here, so that a steep one does not pass for DIF.")
    if found.small_groups:
        lines.append(f"Groups of fewer than {MIN_GROUP}, left out: {listing(found.small_groups)}.")
    if found.untested:
        lines.append(f"Too little is known to compare the groups on: {named(found.untested)}.")
    figure = Plot(
        "dif",
        lambda: rasch.plot_dif(found, inputs.titled("Difficulty by group")),
        "Each group's difficulties on the scale of the anchor items, with 95% intervals. A star "
        "marks an item that differs. Of a long test, only the 60 with the lowest p are shown.",
    )
    caption = (
        f"The contrast is {contrast}, in logits, given the anchors; it is infinite if a group "
        "always passes the item, or never. Each χ² is divided by the item's dispersion, so that "
        "differences between people do not pass for one between groups."
    )
    by_group = Table("dif_difficulties", found.difficulties, "Each group's difficulties.", 0)
    return Section(title, [*lines, figure, Table("dif", found.tests, caption), by_group])


def split_halves(table: pd.DataFrame | None) -> Section:
    """The split-half correlations, if the rows were single trials."""
    title = "Split-half reliability"
    if table is None:
        line = "Left out: it needs a row per trial, and more than one trial of an item."
        return Section(title, [line])
    lines = [
        f"{_in(str(task))}Mean split-half r = {means['split_half']:.2f}; mean r between sentence "
        f"types = {means['cross_sentence']:.2f}, or {means['cross_sentence_halves']:.2f} with "
        "halves as short."
        for task, means in table.groupby("task", sort=False).mean(numeric_only=True).iterrows()
    ]
    caption = (
        "Odd against even trials, in the order of the rows. A split-half r well above "
        "cross_sentence_halves means that people respond to that sentence type in their own way."
    )
    return Section(title, [*lines, Table("split_half", table, caption)])


def chance(table: pd.DataFrame, fit: RaschFit) -> Section:
    """Who is at chance, in the tasks that have a chance level."""
    title = "Chance level"
    if table.empty:
        line = (
            "Left out: no chance level was given, and the model has no floor. If the test is a "
            "forced choice, give its level with chance=P, or task_chance.TASK=P."
        )
        return Section(title, [line])
    lines = [
        f"{_in(str(task))}At or below chance ({rows['chance'].iloc[0]:.0%}): "
        f"{people_in(rows[rows['at_or_below']])}. Above it, but not reliably (p > 0.05): "
        f"{people_in(rows[~rows['at_or_below'] & (rows['p_above'] > 0.05)])}."
        for task, rows in table.groupby("task", sort=False)
    ]
    lines.append(
        "Answers at chance say only how high an ability can be, not how low."
        if any(floor.level for floor in fit.floors)
        else "The model has no guessing, so read these people's abilities with care."
    )
    if any(floor.basis == "estimated" for floor in fit.floors):
        lines.append(
            "A level that was not given is that of the lowest forced choice that fits the "
            "estimated floor. Set it with chance=P, or task_chance.TASK=P."
        )
    listed = Table("chance", table, "Each person's proportion correct against chance.", 0)
    return Section(title, [*lines, listed])


def _in(task: str) -> str:
    return "" if task == ALL else f"{task}: "
