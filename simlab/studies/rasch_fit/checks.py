"""The checks of a fit, each with its report: one scale, DIF, split halves and chance."""

import math

import pandas as pd

from simlab import rasch
from simlab.errors import UserError, listing
from simlab.phrases import joined
from simlab.rasch.checks.classical import against_chance, split_half
from simlab.rasch.checks.dif import MIN_GROUP, Dif, compare_groups
from simlab.rasch.checks.premise import MIN_ITEMS, MIN_PEOPLE, check_premise
from simlab.rasch.data.tidy import ALL, item_names
from simlab.rasch.estimation.fit import RaschFit
from simlab.rasch.estimation.floors import given_floors
from simlab.stats.p_values import state_p
from simlab.studies.rasch_fit.keys import RaschFitConfig
from simlab.studies.result import Part, Plot, Section, Table
from simlab.studies.shared.comprehension.inputs import ResponseData
from simlab.studies.shared.comprehension.scores import named, people_in
from simlab.tables import fold
from simlab.tables.keys import setting

DIF_TITLE = "Differences between groups (DIF)"
FAULTS = {
    "slopes": "some items separate people more sharply than others (try slopes=true)",
    "trials": "people differ item by item more than chance allows, so the errors are too small",
}


def premise(fit: RaschFit, seed: int) -> Part:
    """Whether one scale holds. The finding is empty if it does."""
    title, found = "Does one scale hold?", check_premise(fit, seed)
    if found is None:
        line = f"Not tested: that needs {MIN_ITEMS} items, and {MIN_PEOPLE} people who differ."
        return Part(Section(title, [line]), metrics={"fit_p": math.nan, "dependence_p": math.nan})
    # No p can be lower than one over the number of tables.
    p = f"p {'≤' if found.p * (found.replicates + 1) < 1.5 else '='} {found.p:.3f}"
    finding, faults = "", [FAULTS[test] for test in found.failed if test in FAULTS]
    if found.failed and found.together:
        finding = (
            f"One scale does not hold ({p}): answers to {listing(found.together, 12)} go together "
            "more than ability explains, so the reliability may be too high."
        )
    elif found.failed:
        finding = f"The model does not fit ({p}): {joined(faults)}."
    tests = (
        "Each statistic beside its mean in tables drawn from the model. The first contrast is high "
        "if any set of items goes together, testlet if neighbours do, and closest pair if two do. "
        "Slopes is high if the items' slopes differ, and trials if a cell's count varies more than "
        "a binomial."
    )
    pairs = (
        "The most dependent pairs. Q3 is the correlation of their residuals, beyond what the model "
        "expects; above 0.2 is usually held to matter. p allows for the number of pairs."
    )
    lines = [finding or f"The test of overall fit does not reject the model ({p})."]
    if found.failed and found.together:
        lines.append(
            "Score those items as a scale of their own, or leave some out. For right and wrong "
            "answers, experiment=rasch_compare tells a second ability from classes of people."
        )
    tables = [
        Table("overall_fit", found.tests, tests),
        Table("dependence", found.dependence, pairs, 10),
    ]
    method = (
        f"Overall fit is judged by the most extreme of its tests, among {found.replicates} tables "
        "drawn from the fitted model for the same people, at their first visit."
    )
    metrics = {"fit_p": found.p, "dependence_p": float(found.dependence["p"].min())}
    return Part(Section(title, [*lines, *tables]), finding, method, metrics=metrics)


def dif_groups(config: RaschFitConfig, inputs: ResponseData) -> pd.Series | None:
    """Each row's group for DIF. Only a column that was asked for by name must exist."""
    if config.dif is None and (inputs.participants is None or "group" not in inputs.participants):
        return None
    try:
        values = inputs.person_values([config.dif or "group"]).iloc[:, 0]
    except UserError as error:
        raise UserError(f"dif={config.dif or 'group'}: {error}") from None
    labels = values.map(lambda v: v if isinstance(v, str) else f"{v:g}", na_action="ignore")
    return labels.set_axis(inputs.responses.people)


def dif(
    config: RaschFitConfig, fit: RaschFit, groups: pd.Series | None, inputs: ResponseData
) -> Part:
    """The groups' DIF, or why there is none. Groups asked for by name must be comparable."""
    column, notices = config.dif or "group", _untested_groups(config, inputs)
    try:
        if groups is None:
            raise UserError("There is no column group. Give participants=FILE, or dif=HEADER.")
        found = compare_groups(fit, groups)
    except UserError as error:
        if config.dif is not None:
            raise UserError(f"dif={config.dif}: {error} Name another column.") from None
        return Part(Section(DIF_TITLE, [f"Left out. {error}"]), notices=notices)
    differing = item_names(found.tests[found.tests["p_holm"] < 0.05])
    return Part(
        _dif_section(found, column, inputs),
        f"Items shown to differ by {column} at equal ability: {named(differing)}.",
        notices=notices,
        metrics={"dif_p": found.p, "dif_items": len(differing)},
    )


def _untested_groups(config: RaschFitConfig, inputs: ResponseData) -> list[str]:
    """A predictor's groups are compared on the whole test, whatever single items do."""
    labels = inputs.person_values(config.person_predictors).select_dtypes(exclude="number")
    return [
        f"Whether some items are harder for one {name} than another was not tested. Set "
        f"{setting('dif', name)} to test it."
        for name in labels
        if fold(name) != fold(config.dif or "group")
    ]


def _dif_section(found: Dif, column: str, inputs: ResponseData) -> Section:
    differing, (first, *others) = found.tests[found.tests["p_holm"] < 0.05], found.sizes
    contrast = f"{others[0]} minus {first}" if len(others) == 1 else "the range over the groups"
    sizes = listing((f"{name} (n = {n})" for name, n in found.sizes.items()), 10)
    lines = [f"By {column}: {sizes}."]
    if found.df:
        lines[0] += (
            f" The score test of all items at once: χ² = {found.chi_square:.1f}, df "
            f"= {found.df}, dispersion {found.dispersion:.2f}, {state_p(found.p)}."
        )
    lines.append(f"Items that differ after Holm's correction: {named(item_names(differing))}.")
    if 3 * len(differing) > len(found.tests):
        lines.append(
            "So many differ that it is uncertain which items are the steady ones. The groups may "
            "not be on one scale at all."
        )
    if found.slopes:
        lines.append(
            "Each item has its own slope here, so that a steep one does not pass for a harder one. "
            "An item is tested for a difference in difficulty and in slope together; "
            "slope_contrast shows the latter."
        )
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
    return Section(DIF_TITLE, [*lines, figure, Table("dif", found.tests, caption), by_group])


def split_halves(inputs: ResponseData) -> Part:
    """The split-half correlations, if the rows were single trials."""
    title = "Split-half reliability"
    rows, responses = inputs.reading.rows, inputs.responses
    counted = "trials" in rows and rows["trials"].max() > 1
    if counted or responses.ordinal or responses.trials.max() < 2:
        line = "Left out: it needs a row per trial, and more than one trial of an item."
        return Part(Section(title, [line]))
    table = split_half(rows)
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
    metrics = {f"{k}_r": float(table[k].mean()) for k in ("split_half", "cross_sentence")}
    return Part(Section(title, [*lines, Table("split_half", table, caption)]), metrics=metrics)


def chance(config: RaschFitConfig, fit: RaschFit) -> Part:
    """Who is at chance. A task's level is the one that was given, or else that of its floor."""
    given = given_floors(fit.responses.tasks, None, config.chance, config.task_chance)
    levels = {}
    for floor, level in zip(fit.floors, given, strict=True):
        levels[floor.task] = floor.chance if level is None else level
    table = against_chance(fit.responses, 0, levels)
    metrics = {"people_at_chance": table["person"][table["at_or_below"]].nunique()}
    title = "Chance level"
    if table.empty:
        line = (
            "Left out: no chance level was given, and the model has no floor. If the test is a "
            "forced choice, give its level with chance=P, or task_chance.TASK=P."
        )
        return Part(Section(title, [line]), metrics=metrics)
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
    return Part(Section(title, [*lines, listed]), metrics=metrics)


def _in(task: str) -> str:
    return "" if task == ALL else f"{task}: "
