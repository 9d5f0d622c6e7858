"""The method and the notices of the report that compares the models."""

from simlab.errors import listing
from simlab.rasch.checks.statistics import TableStatistics
from simlab.rasch.comparison.models import Comparison
from simlab.rasch.comparison.rivals import LOG_SLOPE_SD
from simlab.rasch.mixture.modes import most_classes
from simlab.studies.rasch_compare.keys import RaschCompareConfig
from simlab.studies.shared.comprehension.mixtures import MIXTURE_METHOD, sampling_method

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
CHECKS_METHOD = (
    "Exact tests draw tables with the observed margins in each block, by the Diaconis–Sturmfels "
    "walk with binomial weights; a model with a floor or slopes has none, as its margins are not "
    "sufficient. Posterior predictive checks draw tables at the posterior probabilities of the "
    "same people's cells; as they use the data twice, they reject less often than their level. "
    "They cover the paper's models and the chosen one. All p-values are "
    "two-tailed, and none is adjusted for the number of tests."
)


def method(config: RaschCompareConfig, comparison: Comparison) -> list[str]:
    """The paragraphs of the report's method."""
    folds = min(config.compare.folds, len(comparison.responses.people))
    paragraphs = [
        RANKING_METHOD.format(folds=folds),
        RIVALS_METHOD,
        MIXTURE_METHOD,
        f"{sampling_method(config.mixture)} A mixture that predicts worse than a simpler model of "
        "the paper's, or is chosen only because another did not converge, gets a quarter of that "
        "budget.",
    ]
    return [*paragraphs, CHECKS_METHOD] if comparison.checks else paragraphs


def notices(
    config: RaschCompareConfig, comparison: Comparison, statistics: TableStatistics
) -> list[str]:
    """What did not converge, and what these keys and data leave out."""
    lines = _about_fits(config, comparison) | _about_design(comparison, statistics)
    return [line for line, applies in lines.items() if applies] + comparison.omitted


def _about_fits(config: RaschCompareConfig, comparison: Comparison) -> dict[str, bool]:
    ranking, most = comparison.ranking, most_classes(comparison.responses)
    chosen = ranking.chosen
    failed = [name for name, fit in comparison.sampled.items() if not fit.converged]
    hidden = [
        one.label for one in ranking.candidates if one.has_empty_class and one.clearly_beats(chosen)
    ]
    return {
        f"Sampling did not converge for: {listing(failed, 20)}. Such a mixture is not ranked, and "
        "whatever rests on these draws is marked. Raise mixture.max_draws, or try another "
        "seed.": bool(failed),
        f"Not ranked, as most of the posterior leaves a class empty, yet clearly better at "
        f"prediction: {listing(hidden)}. A smaller mixture.prior.difficulty_variance makes "
        "classes easier to fill.": bool(hidden),
        "No model has a guessing floor, as the keys set it to none. If answers can be guessed, "
        "that can look like classes.": not any(one.floor for one in ranking.candidates),
        "With slopes=false, items of unequal slope can look like classes.": not config.slopes,
        f"The chosen {chosen.classes} classes are the most that were tried, so more may predict "
        "better still. Add larger numbers to classes.": (
            chosen.model == "mixture" and most > max(config.classes) == chosen.classes
        ),
        f"A table of this size allows no more than {most} classes.": (
            most < max(config.classes, default=0)
        ),
    }


def _about_design(comparison: Comparison, statistics: TableStatistics) -> dict[str, bool]:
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
