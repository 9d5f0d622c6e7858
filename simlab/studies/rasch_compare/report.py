"""The sections of the report that compares the models: the paper's Tables 2 to 8."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd
from torch import Tensor

from simlab.errors import listing
from simlab.rasch.comparison.candidates import Candidate
from simlab.rasch.comparison.models import Comparison
from simlab.rasch.comparison.verdict import is_firm
from simlab.rasch.data.tidy import ALL
from simlab.rasch.inference.threads import one_thread
from simlab.rasch.mixture import plots
from simlab.rasch.mixture.posterior import MixtureFit
from simlab.rasch.mixture.profiles import (
    PATTERNS,
    class_changes,
    class_profiles,
    class_table,
    pattern_correlations,
)
from simlab.studies.result import Plot, Section, Table
from simlab.studies.shared.comprehension.inputs import ResponseData
from simlab.studies.shared.comprehension.mixtures import (
    PROFILE_CAPTION,
    TRACES_CAPTION,
    clinical_section,
    convergence_row,
    figure_title,
    persons_table,
    stacked,
)

MAX_PANELS = 24
DESCRIPTIVE = "The ranking does not show that there are classes, so these describe the sample only."
NO_GUESSING = (
    "These are the paper's mixtures, which have no guessing floor. For abilities that allow for "
    "guessing, use rasch_fit."
)
P_CAPTION = (
    "Each statistic's p under each model: if it is small, the model does not reproduce it. F is "
    "the number of reversals per person and M their size in answers; r is a sentence type's "
    "correlation across tasks."
)
Items = list[str | Table | Plot]


@one_thread()
def report(models: pd.DataFrame, comparison: Comparison, inputs: ResponseData) -> list[Section]:
    """Every section, given the table of `Comparison.models_table`."""
    joint = comparison.joint
    described = ({ALL: joint} if joint else {}) | comparison.by_task
    sections = [_ranking(models, comparison, inputs)]
    if comparison.checks:
        sections += [_exact(comparison), _predictive(comparison, inputs)]
    sections.append(_classes(described, comparison, inputs))
    if comparison.ranking.within_tasks:
        sections.append(_changes(comparison))
    if described:
        sections.append(clinical_section(described, inputs, comparison.seed))
    if sigma_traces(comparison):
        sections.append(_convergence(comparison, inputs))
    return [*sections, inputs.section]


def sigma_traces(comparison: Comparison) -> dict[str, Tensor]:
    """σ ``[chains, draws]`` of each mixture that was sampled."""
    return {
        name: fit.draws.sigma.reshape(fit.chains.positions.shape[:2])
        for name, fit in comparison.sampled.items()
        if isinstance(fit, MixtureFit) and fit.chains
    }


def _ranking(models: pd.DataFrame, comparison: Comparison, inputs: ResponseData) -> Section:
    named = models.assign(model=models["label"], note=_notes(models))
    scores = named[["model", "rank", "elpd", "difference", "difference_se", "note"]]
    papers = named[~named[["floor", "slopes", "free_shape"]].any(axis=1)]
    criteria = ["log_likelihood", "parameters", "aic", "bic"]
    items: Items = [
        Plot(
            "ranking",
            partial(plots.plot_ranking, models, figure_title(inputs)),
            "How well each model predicts people it has not seen; further right is better. Bars "
            "are one standard error of the difference from the best, paired by person.",
        ),
        Table(
            "ranking",
            scores.sort_values("rank"),
            "ELPD is the log probability of held-out people's answers, so higher is better. Rank 1 "
            "is the simplest model within one standard error of the best.",
        ),
        *_floors(comparison),
        Table(
            "information_criteria",
            papers[["model", *criteria, "bic_people", "note"]],
            "Each model's fit to everyone, as in the paper's Table 2. Do not compare Rasch rows "
            "with mixture rows: the first count every person's ability as a parameter, and the "
            "second none. BIC takes the number of cells as the sample size, as the paper does; the "
            "last figure takes that of people.",
        ),
        Table("models", models, "The ranking and the criteria together.", rows=0),
    ]
    if tasks := {task: comparison.task_table(task) for task in comparison.ranking.within_tasks}:
        table = stacked(tasks, "task")
        scored = ["elpd", "difference", "difference_se", "rank"]
        shown = table[["task", "classes", "floor", *criteria, *scored]]
        caption = (
            "The mixtures of each task alone. A model of classes per task takes each task's choice "
            "among those without a floor, or among those with one."
        )
        items.append(Table("task_mixtures", shown.assign(note=_notes(table)), caption))
    return Section("Which model", items)


def _floors(comparison: Comparison) -> list[Table]:
    ranking = comparison.ranking
    shown = ranking.only(lambda one: one.is_one_ability or one is ranking.chosen).candidates
    rows = [(one.label, *pair) for one in shown for pair in one.floors.items()]
    table = pd.DataFrame(rows, columns=["model", "task", "floor"]).round(2)
    caption = "Each task's guessing floor, in the models of one ability and in the chosen one."
    return [Table("floors", table, caption)] if rows else []


def _exact(comparison: Comparison) -> Section:
    exact = _by_model(comparison.exact, comparison)
    caption = f"{P_CAPTION} These are the paper's Tables 3 and 5."
    items: Items = [
        _tally(exact),
        Table("exact_p", _wide(exact), caption),
        Table("exact_tests", exact, "With expected values, ranges and effective draws.", rows=0),
    ]
    return Section("Exact conditional tests", items)


def _predictive(comparison: Comparison, inputs: ResponseData) -> Section:
    predictive = _by_model(comparison.predictive, comparison)
    drawn = predictive.assign(name=_names(predictive)).dropna(subset="observed")
    drawn = drawn[drawn["name"].isin(drawn["name"].unique()[:MAX_PANELS])]
    drawn["label"] += np.where(drawn["converged"], "", ", NOT CONVERGED")
    marked = predictive["model"] + np.where(predictive["converged"], "", "_unconverged")
    items: Items = [_tally(predictive)]
    if not drawn.empty:
        draw = partial(plots.plot_checks, drawn, figure_title(inputs))
        caption = f"The middle 95% of each model's replicates, for up to {MAX_PANELS} statistics."
        items.append(Plot("predictive_checks", draw, caption))
    caption = f"{P_CAPTION} These are the paper's Tables 4 and 6; Simple is one ability."
    items += [
        Table("predictive_p", _wide(predictive.assign(model=marked)), caption),
        Table("predictive_checks", predictive, "With expected values and ranges.", rows=0),
    ]
    return Section("Posterior predictive checks", items)


def _by_model(tables: Mapping[str, pd.DataFrame], comparison: Comparison) -> pd.DataFrame:
    """Tables by a model's label, as one with its key in the first column."""
    checked = [one for one in comparison.ranking.candidates if one.label in tables]
    return stacked(
        {_key(one): tables[one.label].assign(label=one.label) for one in checked}, "model"
    )


def _key(candidate: Candidate) -> str:
    kind = f"mixture_{candidate.classes}" if candidate.model == "mixture" else candidate.model
    return "_".join([kind, *candidate.additions])


def _classes(
    fits: Mapping[str, MixtureFit], comparison: Comparison, inputs: ResponseData
) -> Section:
    """The mixtures that are described, by the items that they were fitted to: all, or a task."""
    if not fits:
        return Section("Classes", ["Left out: no mixture filled all its classes."])
    items: Items = []
    if comparison.ranking.chosen.classes == 1 or not is_firm(comparison.ranking):
        items.append(DESCRIPTIVE)
    if comparison.ranking.chosen.floor and all(fit.draws.floor is None for fit in fits.values()):
        items.append(NO_GUESSING)
    profiles = stacked({block: class_profiles(fit) for block, fit in fits.items()}, "block")
    floors = comparison.ranking.chosen.floors  # drawn even if these mixtures have none
    for alone, part in profiles.groupby(profiles["block"] != ALL):
        shown = part.assign(floor=part["task"].map(floors).fillna(part["floor"]))
        draw = partial(plots.plot_profiles, shown, figure_title(inputs, part["converged"].all()))
        scope = "Classes found in each task alone" if alone else "Classes found over all items"
        items.append(
            Plot("task_profiles" if alone else "profiles", draw, f"{scope}. {PROFILE_CAPTION}")
        )
    sizes = stacked({block: class_table(fit) for block, fit in fits.items()}, "block")
    persons = pd.concat([persons_table(fit, block) for block, fit in fits.items()])
    persons["converged"] = persons.pop("converged")
    items += [
        Table("classes", sizes, "Block is the items that a mixture was fitted to: all, or a task."),
        Table(
            "percent_correct",
            _table_8(profiles),
            "The mean (SD) percent correct of each class's members, as in the paper's Table 8.",
        ),
        Table("profiles", profiles, "With difficulties, expected values and intervals.", rows=0),
        Table("persons", persons, "Each person's ability and class probabilities.", rows=0),
    ]
    return Section("Classes", items)


def _changes(comparison: Comparison) -> Section:
    title, fits = "Who changes class between tasks", comparison.by_task
    if len(fits) < 2:
        without = listing(task for task in comparison.responses.tasks if task not in fits)
        return Section(title, [f"Left out: no mixture filled its classes in {without}."])
    converged = all(fit.converged for fit in fits.values())
    people = class_changes({task: fit.persons for task, fit in fits.items()})
    high, changed, low = people["pattern"].value_counts().reindex(PATTERNS, fill_value=0)
    counts = people.drop(columns="person").value_counts(dropna=False).reset_index(name="people")
    warning = "" if converged else "NOT CONVERGED. "
    items: Items = [
        f"{warning}In the most accurate class of every task (high): {high} people. Of some only "
        f"(changed): {changed}. Of none (low): {low}.",
        Table("class_counts", counts.assign(converged=converged), "People by class in each task."),
        Table("class_changes", people.assign(converged=converged), "Each person.", rows=0),
    ]
    tidy = pattern_correlations(comparison.responses, people)
    if not tidy.empty:
        wide = tidy.pivot(index=["tasks", "item"], columns="pattern", values=["r", "p"])
        wide = wide.reindex(pd.MultiIndex.from_frame(tidy[["tasks", "item"]].drop_duplicates()))
        columns = {f"{name}_{kind}": wide[kind, name] for name in PATTERNS for kind in "rp"}
        caption = (
            "Each sentence type's correlation across tasks within each pattern, as in the paper's "
            "Table 7. It is blank for under three people, or if their scores are all equal."
        )
        table = pd.DataFrame(columns).reset_index().assign(converged=converged)
        items.append(Table("class_correlations", table, caption))
    return Section(title, items)


def _convergence(comparison: Comparison, inputs: ResponseData) -> Section:
    fits = comparison.sampled
    rows = [
        {
            "fit": name,
            **convergence_row(fit.chains),
            "converged": fit.converged,
            "sampler": fit.chains.sampler,
        }
        for name, fit in fits.items()
        if fit.chains
    ]
    modes = {name: fit.modes_table() for name, fit in fits.items() if isinstance(fit, MixtureFit)}
    traces = {
        f"σ: {name}" if fits[name].converged else f"σ: {name}, NOT CONVERGED": trace
        for name, trace in sigma_traces(comparison).items()
    }
    draw = partial(plots.plot_traces, traces, figure_title(inputs))
    caption = "Each mixture's modes, with their shares of the posterior by Laplace's approximation."
    return Section(
        "Convergence",
        [
            Table("convergence", pd.DataFrame(rows), "Every posterior that was sampled."),
            Table("modes", stacked(modes, "fit"), caption),
            Plot("traces", draw, TRACES_CAPTION),
        ],
    )


def _notes(models: pd.DataFrame) -> np.ndarray:
    cases = [~models["converged"], models["empty_class"]]
    return np.select(cases, ["NOT CONVERGED", "a class is empty"], "")


def _names(table: pd.DataFrame) -> pd.Series:
    kind = table["statistic"].map({"reversal_frequency": "F", "reversal_magnitude": "M"})
    correlations = table.loc[kind.isna(), "task"]
    tasks = "" if correlations.nunique() < 2 else ", " + table["task"]
    return ("Reversals " + kind + ", " + table["task"]).fillna("r, " + table["item"] + tasks)


def _wide(table: pd.DataFrame) -> pd.DataFrame:
    """A row per statistic, and a column of p-values per model."""
    models = table.groupby("model", sort=False)
    first = table.head(len(table) // models.ngroups)
    columns = {f"{model}_p": part["p"].to_numpy() for model, part in models}
    return pd.DataFrame({"statistic": _names(first), "observed": first["observed"], **columns})


def _tally(table: pd.DataFrame) -> str:
    models = table.groupby("label", sort=False)["p"]
    counts = (f"{label}, {(p >= 0.05).sum()} of {p.count()}" for label, p in models)
    return f"Statistics that each model reproduces (p ≥ 0.05): {'; '.join(counts)}."


def _table_8(profiles: pd.DataFrame) -> pd.DataFrame:
    cells = profiles["percent"].map("{:.1f}".format) + profiles["percent_sd"].map(
        " ({:.1f})".format
    )
    cells = cells.str.removesuffix(" (nan)").where(profiles["people"] > 0)
    keys = profiles[["block", "task", "item", "converged"]]
    wide = keys.assign(cell=cells, column="class_" + profiles["latent_class"].astype(str))
    table = wide.pivot_table("cell", list(keys), "column", "first", sort=False).reset_index()
    return table.assign(converged=table.pop("converged")).rename_axis(columns=None)
