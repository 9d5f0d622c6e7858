"""The report of a ranking of models: which wins, the classes, and whether sampling converged."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from simlab.errors import listing
from simlab.rasch.comparison.models import Checks, Comparison
from simlab.rasch.comparison.ranking import rank_models
from simlab.rasch.comparison.verdict import classes_lead, is_firm, verdict
from simlab.rasch.data.responses import Responses
from simlab.rasch.data.tidy import ALL
from simlab.rasch.inference.threads import one_thread
from simlab.rasch.mixture import plots
from simlab.rasch.mixture.posterior import MixtureFit
from simlab.rasch.mixture.profiles import class_profiles, class_table
from simlab.studies.result import Context, Part, Plot, Section, Table
from simlab.studies.schemas.mixture import MixtureSettings
from simlab.studies.shared.comprehension.mixtures import (
    PROFILE_CAPTION,
    TRACES_CAPTION,
    convergence_row,
    figure_title,
    persons_table,
    priors_of,
    sampling_of,
    stacked,
)

DESCRIPTIVE = "The ranking does not show that there are classes, so these describe the sample only."
NO_GUESSING = (
    "These are the paper's mixtures, which have no guessing floor. For abilities that allow for "
    "guessing, use rasch_fit."
)
Items = list[str | Table | Plot]


def compare_with_defaults(
    responses: Responses,
    settings: MixtureSettings,
    classes: Sequence[int],
    seed: int,
    context: Context,
    checks: Checks | None = None,
    **keys: Any,
) -> Comparison:
    """Rank the models and sample them. ``keys`` replace further defaults of `rank_models`."""
    progress, sampling = context.progress, sampling_of(settings)
    keys |= {"priors": priors_of(settings), "starts": -(-settings.starts // 2)}
    ranking = rank_models(responses, classes=classes, seed=seed, progress=progress, **keys)
    return Comparison(responses, ranking, sampling, checks, seed, progress, context.monitor)


def which_model(comparison: Comparison, simulated: bool) -> Part:
    """The verdict, the ranking, the paper's Table 2, and the loadings of two abilities."""
    ranking, models = comparison.ranking, comparison.models_table()
    chosen, metrics = ranking.chosen, {"elpd": ranking.chosen.elpd}
    others = {"simple": ranking.candidates[0], "one_ability": ranking.one_ability.best}
    for name, other in others.items():
        metrics[f"lead_over_{name}"], metrics[f"lead_over_{name}_se"] = chosen.lead(other)
    metrics |= {
        "more_than_one_ability": int(is_firm(ranking)),
        "classes_lead": int(classes_lead(ranking)),
        "classes": chosen.classes or math.nan,
        "models_ranked": int(models["rank"].count()),
    }
    better = (one for one in ranking.candidates if one.clearly_beats(chosen))
    hidden = [one.label for one in better if one.has_empty_class]
    notice = (
        "Not ranked, as most of the posterior leaves a class empty, yet clearly better at "
        f"prediction: {listing(hidden)}. A smaller mixture.prior.difficulty_variance makes classes "
        "easier to fill."
    )
    sections = [_ranking(models, comparison, simulated), *_two_abilities(comparison)]
    notices = [notice if hidden else "", *comparison.omitted]
    return Part(sections, verdict(ranking), notices=notices, metrics=metrics)


def _two_abilities(comparison: Comparison) -> list[Section]:
    if (fit := comparison.ranking.two_abilities) is None:
        return []
    line = f"If there are two abilities, they correlate by about {fit.correlation:.2f}."
    if not is_firm(comparison.ranking):
        line += " The ranking does not show that there are, so this describes the sample only."
    caption = (
        "The ability that each item mostly measures, and its slope on each of the two. An item "
        "with a large loading on both belongs to neither set alone."
    )
    return [Section("Two abilities", [line, Table("loadings", fit.loadings(), caption)])]


def _ranking(models: pd.DataFrame, comparison: Comparison, simulated: bool) -> Section:
    named = models.assign(model=models["label"], note=_notes(models))
    scores = named[["model", "rank", "elpd", "difference", "difference_se", "note"]]
    papers = named[~named[["floor", "slopes", "free_shape"]].any(axis=1)]
    criteria = ["log_likelihood", "parameters", "aic", "bic"]
    items: Items = [
        Plot(
            "ranking",
            partial(plots.plot_ranking, models, figure_title(simulated)),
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


def described(comparison: Comparison) -> dict[str, MixtureFit]:
    """The mixtures to describe, by the items that they were fitted to: all, or a task."""
    joint = comparison.joint
    return ({ALL: joint} if joint else {}) | comparison.by_task


@one_thread()
def classes(comparison: Comparison, simulated: bool) -> Part:
    """The classes' sizes, profiles and members: the paper's Table 8."""
    fits = described(comparison)
    if not fits:
        return Part(Section("Classes", ["Left out: no mixture filled all its classes."]))
    items: Items = []
    if not classes_lead(comparison.ranking):
        items.append(DESCRIPTIVE)
    if comparison.ranking.chosen.floor and all(fit.draws.floor is None for fit in fits.values()):
        items.append(NO_GUESSING)
    profiles = stacked({block: class_profiles(fit) for block, fit in fits.items()}, "block")
    floors = comparison.ranking.chosen.floors  # drawn even if these mixtures have none
    for alone, part in profiles.groupby(profiles["block"] != ALL):
        shown = part.assign(floor=part["task"].map(floors).fillna(part["floor"]))
        draw = partial(plots.plot_profiles, shown, figure_title(simulated, part["converged"].all()))
        scope = "Classes found in each task alone" if alone else "Classes found over all items"
        name = "task_profiles" if alone else "profiles"
        items.append(Plot(name, draw, f"{scope}. {PROFILE_CAPTION}"))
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
    return Part(Section("Classes", items))


def sigma_traces(comparison: Comparison) -> dict[str, Tensor]:
    """σ ``[chains, draws]`` of each mixture that was sampled."""
    return {
        name: fit.draws.sigma.reshape(fit.chains.positions.shape[:2])
        for name, fit in comparison.sampled.items()
        if isinstance(fit, MixtureFit) and fit.chains
    }


def convergence(comparison: Comparison, simulated: bool) -> Part:
    """Every posterior that was sampled, its modes, and what did not converge."""
    fits = comparison.sampled
    failed = [name for name, fit in fits.items() if not fit.converged]
    metrics: dict[str, float] = {"unconverged_fits": len(failed)}
    if not sigma_traces(comparison):
        return Part(metrics=metrics)
    rows = [
        {"fit": name, **convergence_row(own), "converged": own.converged, "sampler": own.sampler}
        for name, fit in fits.items()
        if (own := fit.chains)
    ]
    modes = {name: fit.modes_table() for name, fit in fits.items() if isinstance(fit, MixtureFit)}
    traces = {
        f"σ: {name}" if fits[name].converged else f"σ: {name}, NOT CONVERGED": trace
        for name, trace in sigma_traces(comparison).items()
    }
    draw = partial(plots.plot_traces, traces, figure_title(simulated))
    caption = "Each mixture's modes, with their shares of the posterior by Laplace's approximation."
    notice = (
        f"Sampling did not converge for: {listing(failed, 20)}. Such a mixture is not ranked, and "
        "whatever rests on these draws is marked. Raise mixture.max_draws, or try another seed."
    )
    items: Items = [
        Table("convergence", pd.DataFrame(rows), "Every posterior that was sampled."),
        Table("modes", stacked(modes, "fit"), caption),
        Plot("traces", draw, TRACES_CAPTION),
    ]
    return Part(Section("Convergence", items), notices=notice if failed else "", metrics=metrics)


def _notes(models: pd.DataFrame) -> np.ndarray:
    cases = [~models["converged"], models["empty_class"]]
    return np.select(cases, ["NOT CONVERGED", "a class is empty"], "")


def _table_8(profiles: pd.DataFrame) -> pd.DataFrame:
    means, sds = profiles["percent"].map("{:.1f}".format), profiles["percent_sd"]
    cells = (
        (means + sds.map(" ({:.1f})".format))
        .str.removesuffix(" (nan)")
        .where(profiles["people"] > 0)
    )
    keys = profiles[["block", "task", "item", "converged"]]
    wide = keys.assign(cell=cells, column="class_" + profiles["latent_class"].astype(str))
    table = wide.pivot_table("cell", list(keys), "column", "first", sort=False).reset_index()
    return table.assign(converged=table.pop("converged")).rename_axis(columns=None)
