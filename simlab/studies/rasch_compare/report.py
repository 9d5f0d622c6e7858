"""The report of `rasch_compare`: the ranking, and then the paper's Tables 3 to 7."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from simlab.errors import listing
from simlab.rasch.checks.statistics import TableStatistics
from simlab.rasch.comparison.candidates import Candidate
from simlab.rasch.comparison.models import Comparison
from simlab.rasch.comparison.rivals import LOG_SLOPE_SD
from simlab.rasch.comparison.two_abilities import CONTRAST_SD, MIN_ITEMS
from simlab.rasch.inference.threads import one_thread
from simlab.rasch.mixture import plots
from simlab.rasch.mixture.modes import most_classes
from simlab.rasch.mixture.profiles import PATTERNS, class_changes, pattern_correlations
from simlab.studies.rasch_compare.keys import RaschCompareConfig
from simlab.studies.result import Part, Plot, Section, Table
from simlab.studies.shared.comprehension import ranking
from simlab.studies.shared.comprehension.inputs import ResponseData
from simlab.studies.shared.comprehension.mixtures import (
    MIXTURE_METHOD,
    clinical_section,
    figure_title,
    sampling_method,
    simulated_prefix,
    stacked,
)

MAX_PANELS = 24
RANKING_METHOD = (
    "People are held out in {folds} folds, the same for every model. Each model is fitted to the "
    "others (its posterior mode), and elpd sums the log probability of each held-out person's "
    "answers, with their ability, deviations and class integrated out. For this the Rasch models "
    "take their hierarchical form: a normal ability, plus a normal deviation in each block of "
    "items. The chosen model is the simplest within one standard error, paired by person, of the "
    "best. Classes are added until one comes out empty, and a mixture per task lets each task "
    "choose its own number by the same rule."
)
RIVALS_METHOD = (
    "Guessing, items of unequal slope and skewed abilities can each look like classes. With a "
    "floor c, p = c + (1 − c)·logistic(ability − difficulty); each task has its own c, estimated "
    "unless it was given. With slopes, each item multiplies ability by its own slope, whose log "
    f"has a normal prior with SD {LOG_SLOPE_SD:g}. With a free shape, the distribution of ability "
    "is a mixture of three normals; that is tried with and without a floor and slopes, and "
    "the one that the rule chooses is listed. The chosen model keeps any of the three only if it "
    "gains over 4 in elpd. More than one ability is claimed only if it leads every model of one "
    "ability by two standard errors, and by over 4."
)
TWO_ABILITIES_METHOD = (
    "Two continuous abilities can look like classes too. In that model each item has a slope on a "
    "general ability, as above, and one on a second, independent ability, which has a normal prior "
    f"with {CONTRAST_SD:g} times the general SD. The loadings are then rotated to two correlated "
    "abilities. Classes are claimed only if they lead this model by the same margin, and it is "
    "claimed only if it so leads them."
)
CHECKS_METHOD = (
    "Exact tests draw tables with the observed margins in each block, by the Diaconis–Sturmfels "
    "walk with binomial weights; a model with a floor or slopes has none, as its margins are not "
    "sufficient. Posterior predictive checks draw tables at the posterior probabilities of the "
    "same people's cells; as they use the data twice, they reject less often than their level. "
    "They cover the paper's models and the chosen one; two abilities are checked at the items' "
    "posterior mode. All p-values are two-tailed, and none is adjusted for the number of tests."
)
P_CAPTION = (
    "Each statistic's p under each model: if it is small, the model does not reproduce it. F is "
    "the number of reversals per person and M their size in answers; r is a sentence type's "
    "correlation across tasks."
)
Items = list[str | Table | Plot]


def parts(
    config: RaschCompareConfig,
    comparison: Comparison,
    statistics: TableStatistics,
    inputs: ResponseData,
) -> list[Part]:
    """Every part, in the report's order."""
    found = [
        Part(finding=simulated_prefix(inputs).strip(), notices=inputs.notices),
        ranking.which_model(comparison, inputs.simulated),
        _models_tried(config, comparison, statistics),
    ]
    with one_thread():
        if comparison.checks:
            checks = [_exact(comparison), _predictive(comparison, inputs)]
            found.append(Part(checks, method=CHECKS_METHOD))
        found.append(ranking.classes(comparison, inputs.simulated))
        if comparison.ranking.within_tasks:
            found.append(Part(_changes(comparison)))
        if described := ranking.described(comparison):
            found.append(Part(clinical_section(described, inputs, comparison.seed)))
        return [*found, ranking.convergence(comparison, inputs.simulated), Part(inputs.section)]


def _models_tried(
    config: RaschCompareConfig, comparison: Comparison, statistics: TableStatistics
) -> Part:
    """How the models were ranked, and what these keys and data leave out."""
    folds = min(config.compare.folds, len(comparison.responses.people))
    paragraphs = [
        RANKING_METHOD.format(folds=folds),
        RIVALS_METHOD,
        TWO_ABILITIES_METHOD if config.slopes else "",
        MIXTURE_METHOD,
        f"{sampling_method(config.mixture)} A mixture that predicts worse than a simpler model of "
        "the paper's, or is chosen only because another did not converge, gets a quarter of that "
        "budget.",
    ]
    lines = _left_out_by_keys(config, comparison) | _left_out_by_design(comparison, statistics)
    return Part(method=paragraphs, notices=[line for line, applies in lines.items() if applies])


def _left_out_by_keys(config: RaschCompareConfig, comparison: Comparison) -> dict[str, bool]:
    candidates, chosen = comparison.ranking.candidates, comparison.ranking.chosen
    most = most_classes(comparison.responses)
    return {
        "No model has a guessing floor, as the keys set it to none. If answers can be guessed, "
        "that can look like classes.": not any(one.floor for one in candidates),
        "With slopes=false, unequal slopes or a second ability can look like classes.": (
            not config.slopes
        ),
        f"Two abilities need {MIN_ITEMS} items, so they are left out, and could look like "
        "classes.": len(comparison.responses.items) < MIN_ITEMS,
        f"The chosen {chosen.classes} classes are the most that were tried, so more may predict "
        "better still. Add larger numbers to classes.": (
            chosen.model == "mixture" and most > max(config.classes) == chosen.classes
        ),
        f"A table of this size allows no more than {most} classes.": (
            most < max(config.classes, default=0)
        ),
    }


def _left_out_by_design(comparison: Comparison, statistics: TableStatistics) -> dict[str, bool]:
    responses, kinds = comparison.responses, set(statistics.labels["statistic"])
    tasks, groups = responses.supports("task"), responses.supports("sentence_group")
    return {
        "There is one task, so the task models, mixtures per task, cross-task correlations and "
        "class changes are left out.": not tasks,
        "Too few people did one of the tasks, so the mixtures per task are left out.": (
            tasks and not comparison.ranking.within_tasks
        ),
        "There is one sentence group, so the sentence-group models are left out.": not groups,
        "Tasks and sentence groups do not cross, so the model with both is left out.": (
            tasks and groups and not responses.supports("task_sentence_group")
        ),
        "No sentence type is in two tasks, so cross-task correlations are left out.": (
            tasks and "correlation" not in kinds
        ),
        "There are no experimental and baseline pairs, so reversals are left out. Give them with "
        "pairs=FILE.": "reversal_frequency" not in kinds,
    }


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
        draw = partial(plots.plot_checks, drawn, figure_title(inputs.simulated))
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
    keyed = {_key(one): tables[one.label].assign(label=one.label) for one in checked}
    return stacked(keyed, "model")


def _key(candidate: Candidate) -> str:
    kind = f"mixture_{candidate.classes}" if candidate.model == "mixture" else candidate.model
    return "_".join([kind, *candidate.additions])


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
