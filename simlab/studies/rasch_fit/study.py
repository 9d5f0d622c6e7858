"""The work of `rasch_fit`."""

from dataclasses import replace
from functools import partial

import pandas as pd

from simlab.errors import UserError
from simlab.rasch.checks.classical import against_chance, split_half
from simlab.rasch.checks.diagnostics import item_fit, person_fit, reliability
from simlab.rasch.checks.dif import Dif, compare_groups
from simlab.rasch.data.responses import Responses
from simlab.rasch.data.tidy import item_names
from simlab.rasch.estimation.blocks import METHODS
from simlab.rasch.estimation.calibration import Calibration
from simlab.rasch.estimation.fit import RaschFit, fit_rasch
from simlab.rasch.estimation.floors import given_floors
from simlab.rasch.estimation.saved import save_calibration
from simlab.rasch.scoring.change import reliable_change
from simlab.studies.rasch_fit import check_sections
from simlab.studies.rasch_fit import report as fit_sections
from simlab.studies.rasch_fit.keys import RaschFitConfig
from simlab.studies.result import Context, Result, Section
from simlab.studies.shared.comprehension import score_sections
from simlab.studies.shared.comprehension.inputs import CALIBRATION_FILE, ResponseData, load_inputs
from simlab.tables import fold
from simlab.tables.keys import setting

Measured = tuple[Section, dict[str, float]]


def run(config: RaschFitConfig, context: Context) -> Result:
    """Fit the model that the keys name.

    Args:
        config: The study's keys.
        context: The run's context.

    Returns:
        The report, with the calibration among its files.
    """
    _check_keys(config)
    inputs = load_inputs(config, context)
    groups = _groups(config, inputs)
    fit = _fit(config, inputs)
    compared = _compare(config, fit, groups)
    checks = [_dif(config, compared, inputs), _split_halves(inputs), _chance(config, fit)]

    calibration: Calibration
    if config.model == "mixture":
        from simlab.studies.shared.comprehension.mixture_study import mixture_result

        result, calibration = mixture_result(config, inputs, context)
    else:
        result, calibration = _describe(config, fit, inputs), fit.calibration

    calibration = replace(calibration, simulated=inputs.simulated)
    return replace(
        result,
        finding=result.finding + _dif_finding(config, compared),
        sections=[inputs.section, *result.sections, *(section for section, _ in checks)],
        metrics=result.metrics | {k: v for _, metrics in checks for k, v in metrics.items()},
        notices=[*inputs.notices, *result.notices, *_untested_groups(config, inputs)],
        files={CALIBRATION_FILE: partial(save_calibration, calibration)},
    )


def _fit(config: RaschFitConfig, inputs: ResponseData) -> RaschFit:
    """The model that was asked for. Beside a mixture, the one ability on which DIF is tested."""
    fit = partial(
        fit_rasch, floor=config.floor, chance=config.chance, task_chance=config.task_chance
    )
    if config.model == "mixture":
        return fit(inputs.responses, "simple", "mml" if config.method else None)
    if not inputs.responses.supports(config.model):
        raise _unsupported(config.model, inputs.responses)
    items = inputs.responses.items.assign(**inputs.item_values(config.item_predictors))
    covariates = inputs.person_values(config.person_predictors)
    return fit(
        replace(inputs.responses, items=items, covariates=covariates),
        config.model,
        config.method,
        slopes=config.slopes,
        scale=config.scale,
        person_predictors=config.person_predictors,
        item_predictors=config.item_predictors,
    )


def _describe(config: RaschFitConfig, fit: RaschFit, inputs: ResponseData) -> Result:
    items = _with_fit(fit.items_table(), item_fit(fit), after="se")
    persons = _with_fit(fit.persons_table(), person_fit(fit), after="latent_class")
    blocks = reliability(fit)
    metrics = {
        "log_likelihood": fit.log_likelihood,
        "parameters": fit.parameters,
        "aic": fit.aic,
        "bic": fit.bic,
        "person_reliability": float(blocks["person_reliability"].mean()),
        "misfitting_items": int(items["misfit"].sum()),
        "floor": float(items["floor"].mean()),
    }
    if fit.calibration.method == "mml":
        spread = {"mean": fit.mean, "sigma": fit.sigma, "sigma_se": fit.sigma_se}
        blocks = blocks.assign(**{name: values.cpu().numpy() for name, values in spread.items()})
        residual = [regression.sigma for regression in fit.regressions.values()]
        metrics["sigma"] = float(pd.Series(residual or blocks["sigma"]).mean())
    misfit = items.index[items["misfit"]].tolist()
    sections = [
        fit_sections.scale(fit, blocks, inputs),
        *fit_sections.predictors(fit),
        fit_sections.item_section(fit, items, persons, inputs),
        fit_sections.person_section(persons),
        *score_sections.information(fit.calibration, config, inputs.titled, misfit),
    ]
    if fit.responses.visits is not None:
        change = reliable_change(fit.calibration, fit.responses, persons)
        sections += score_sections.visits(persons, change, inputs.titled)
    return Result(
        title=inputs.titled(fit_sections.title(fit)),
        finding=fit_sections.finding(fit, blocks, items, inputs.simulated),
        sections=sections,
        main_table="items",
        metrics=metrics,
        objective="bic",
        notices=fit_sections.notices(fit),
        method=fit_sections.method(fit),
    )


def _with_fit(table: pd.DataFrame, fit: pd.DataFrame, after: str) -> pd.DataFrame:
    """The mean squares and their t values go after a column, and the other checks at the end."""
    first, squares = table.loc[:, :after], fit.loc[:, :"outfit_t"]
    rest = (whole.drop(columns=part.columns) for whole, part in ((table, first), (fit, squares)))
    return pd.concat([first, squares, *rest], axis=1)


def _groups(config: RaschFitConfig, inputs: ResponseData) -> pd.Series | None:
    """Each row's group for DIF. Only a column that was asked for by name must exist."""
    if config.dif is None and (inputs.participants is None or "group" not in inputs.participants):
        return None
    try:
        values = inputs.person_values([config.dif or "group"]).iloc[:, 0]
    except UserError as error:
        raise UserError(f"dif={config.dif or 'group'}: {error}") from None
    labels = values.map(lambda v: v if isinstance(v, str) else f"{v:g}", na_action="ignore")
    return labels.set_axis(inputs.responses.people)


def _untested_groups(config: RaschFitConfig, inputs: ResponseData) -> list[str]:
    """A predictor's groups are compared on the whole test, whatever single items do."""
    labels = inputs.person_values(config.person_predictors).select_dtypes(exclude="number")
    return [
        f"Whether some items are harder for one {name} than another was not tested. Set "
        f"{setting('dif', name)} to test it."
        for name in labels
        if fold(name) != fold(config.dif or "group")
    ]


def _compare(config: RaschFitConfig, fit: RaschFit, groups: pd.Series | None) -> Dif | str:
    """The groups' DIF, or why there is none. Groups asked for by name must be comparable."""
    if groups is None:
        return "There is no column group. Give participants=FILE, or dif=HEADER."
    try:
        return compare_groups(fit, groups)
    except UserError as error:
        if config.dif is not None:
            raise UserError(f"dif={config.dif}: {error} Name another column.") from None
        return str(error)


def _dif(config: RaschFitConfig, found: Dif | str, inputs: ResponseData) -> Measured:
    metrics = {}
    if isinstance(found, Dif):
        metrics = {"dif_p": found.p, "dif_items": int((found.tests["p_holm"] < 0.05).sum())}
    return check_sections.dif(found, config.dif or "group", inputs), metrics


def _dif_finding(config: RaschFitConfig, found: Dif | str) -> str:
    if isinstance(found, str):
        return ""
    items = score_sections.named(item_names(found.tests[found.tests["p_holm"] < 0.05]))
    return f" Items shown to differ by {config.dif or 'group'} at equal ability: {items}."


def _split_halves(inputs: ResponseData) -> Measured:
    rows, responses = inputs.reading.rows, inputs.responses
    counted = "trials" in rows and rows["trials"].max() > 1
    if counted or responses.ordinal or responses.trials.max() < 2:
        return check_sections.split_halves(None), {}
    table = split_half(rows)
    metrics = {f"{k}_r": float(table[k].mean()) for k in ("split_half", "cross_sentence")}
    return check_sections.split_halves(table), metrics


def _chance(config: RaschFitConfig, fit: RaschFit) -> Measured:
    """A task's chance level is the one that was given, or else that of the model's floor."""
    given = given_floors(fit.responses.tasks, None, config.chance, config.task_chance)
    levels = {}
    for floor, level in zip(fit.floors, given, strict=True):
        levels[floor.task] = floor.chance if level is None else level
    table = against_chance(fit.responses, 0, levels)
    at_chance = table["person"][table["at_or_below"]].nunique()
    return check_sections.chance(table, fit), {"people_at_chance": at_chance}


def _check_keys(config: RaschFitConfig) -> None:
    methods = ("mcmc", "svi") if config.model == "mixture" else tuple(METHODS)
    if config.method not in (None, *methods):
        raise UserError(
            f"method={config.method} does not fit model={config.model}. "
            f"Choose from: {', '.join(methods)}."
        )
    if config.model == "mixture" and (config.short_form or config.scale != "binomial"):
        raise UserError("short_form and scale need one order of the items. Use model=simple.")


def _unsupported(model: str, responses: Responses) -> UserError:
    tasks, groups = (len(responses.block_names(m)) for m in ("task", "sentence_group"))
    return UserError(
        f"model={model} would be the same as a simpler model (tasks: {tasks}, sentence groups: "
        f"{groups}). Name the columns with columns.task=HEADER or columns.sentence_group=HEADER, "
        "or choose another model."
    )
