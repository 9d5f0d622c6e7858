"""The work of `rasch_compare`."""

import math

import pandas as pd

from simlab.errors import UserError
from simlab.rasch.checks.exact import check_draws
from simlab.rasch.checks.statistics import TableStatistics
from simlab.rasch.comparison.models import Checks, Comparison
from simlab.rasch.comparison.ranking import rank_models
from simlab.rasch.comparison.verdict import is_firm, verdict
from simlab.studies.rasch_compare import notes
from simlab.studies.rasch_compare import report as sections
from simlab.studies.rasch_compare.keys import RaschCompareConfig
from simlab.studies.result import Context, Result
from simlab.studies.shared.comprehension.inputs import load_inputs, load_pairs
from simlab.studies.shared.comprehension.mixtures import (
    check_binomial,
    known_chance,
    priors_of,
    sampling_of,
    simulated_prefix,
    trace_series,
)


def run(config: RaschCompareConfig, context: Context) -> Result:
    """Rank the models by how they predict held-out people, then sample, check and describe them."""
    _check_keys(config)
    inputs = load_inputs(config, context)
    responses, settings, seed = inputs.responses, config.mixture, config.seed
    pairs = load_pairs(config, inputs, context)
    statistics, checks = TableStatistics(responses, pairs), None
    if config.compare.checks and not statistics.labels.empty:
        check_draws(responses, config.exact_draws)
        checks = Checks(statistics, pairs, config.exact_draws, config.compare.replicates)

    ranking = rank_models(
        responses,
        classes=config.classes,
        floor="auto" if config.floor is None else config.floor,
        chance=known_chance(config, responses),
        slopes=config.slopes,
        folds=config.compare.folds,
        priors=priors_of(settings),
        starts=-(-settings.starts // 2),
        seed=seed,
        progress=context.progress,
    )
    comparison = Comparison(
        responses, ranking, sampling_of(settings), checks, seed, context.progress, context.monitor
    )
    models = comparison.models_table()
    return Result(
        title=inputs.titled("Rasch and mixture models compared"),
        finding=simulated_prefix(inputs) + verdict(comparison.ranking),
        sections=sections.report(models, comparison, inputs),
        main_table="models",
        metrics=_metrics(comparison, models),
        objective="elpd",
        method=notes.method(config, comparison),
        notices=[*inputs.notices, *notes.notices(config, comparison, statistics)],
        series=trace_series(sections.sigma_traces(comparison), "sigma"),
    )


def _check_keys(config: RaschCompareConfig) -> None:
    check_binomial(config, "rasch_compare")
    if config.mixture.model is not None:
        raise UserError(
            "mixture.model cannot be ranked, as the ranking fits simlab's own models. Fit yours "
            "with experiment=rasch_fit model=mixture."
        )


def _metrics(comparison: Comparison, models: pd.DataFrame) -> dict[str, float]:
    ranking = comparison.ranking
    chosen = ranking.chosen
    over_simple = chosen.lead(ranking.candidates[0])
    over_one_ability = chosen.lead(ranking.one_ability.best)
    return {
        "elpd": chosen.elpd,
        "lead_over_simple": over_simple[0],
        "lead_over_simple_se": over_simple[1],
        "lead_over_one_ability": over_one_ability[0],
        "lead_over_one_ability_se": over_one_ability[1],
        "more_than_one_ability": int(is_firm(ranking)),
        "classes": chosen.classes or math.nan,
        "models_ranked": int(models["rank"].count()),
        "unconverged_fits": sum(not fit.converged for fit in comparison.sampled.values()),
    }
