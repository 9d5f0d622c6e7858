"""The work of `rasch_compare`."""

from typing import Any

import pandas as pd

from simlab.errors import UserError
from simlab.questions import stopping_once
from simlab.rasch.checks.exact import check_draws
from simlab.rasch.checks.statistics import TableStatistics
from simlab.rasch.comparison.models import Checks
from simlab.rasch.data.example import simulated_pairs
from simlab.rasch.data.reading import read_pairs
from simlab.studies.rasch_compare import report
from simlab.studies.rasch_compare.keys import RaschCompareConfig
from simlab.studies.result import Context, Result
from simlab.studies.shared.comprehension.inputs import ResponseData, load_inputs
from simlab.studies.shared.comprehension.mixtures import check_binomial, known_chance, trace_series
from simlab.studies.shared.comprehension.ranking import compare_with_defaults, sigma_traces


@stopping_once()
def read(config: RaschCompareConfig) -> tuple[ResponseData, pd.DataFrame | None]:
    """Read the responses, and any pairs of sentence types."""
    inputs = load_inputs(config)
    if config.pairs is not None:
        return inputs, read_pairs(config.pairs, inputs.reading.responses)
    return inputs, simulated_pairs() if inputs.simulated else None


def run(config: RaschCompareConfig, context: Context) -> Result:
    """Rank the models by how they predict held-out people, then sample, check and describe them."""
    _check_keys(config)
    inputs, pairs = read(config)
    responses = inputs.responses
    statistics, checks = TableStatistics(responses, pairs), None
    if config.compare.checks and not statistics.labels.empty:
        check_draws(responses, config.exact_draws)
        checks = Checks(statistics, pairs, config.exact_draws, config.compare.replicates)

    keys: dict[str, Any] = {"slopes": config.slopes, "folds": config.compare.folds}
    keys["floor"] = "auto" if config.floor is None else config.floor
    keys["chance"] = known_chance(config, responses)
    comparison = compare_with_defaults(
        responses, config.mixture, config.classes, config.seed, context, checks, **keys
    )
    return Result.from_parts(
        report.parts(config, comparison, statistics, inputs),
        title=inputs.titled("Rasch and mixture models compared"),
        main_table="models",
        objective="elpd",
        headline=["more_than_one_ability", "classes_lead", "classes", "lead_over_one_ability"],
        series=trace_series(sigma_traces(comparison), "sigma"),
    )


def _check_keys(config: RaschCompareConfig) -> None:
    check_binomial(config, "rasch_compare")
    if config.mixture.model is not None:
        raise UserError(
            "mixture.model cannot be ranked, as the ranking fits simlab's own models. Fit yours "
            "with experiment=rasch_fit model=mixture."
        )
