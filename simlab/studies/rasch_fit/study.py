"""The work of `rasch_fit`."""

from dataclasses import replace
from functools import partial

from simlab.errors import UserError
from simlab.questions import stopping_once
from simlab.rasch.data.responses import Responses
from simlab.rasch.estimation.blocks import METHODS
from simlab.rasch.estimation.fit import RaschFit, fit_rasch
from simlab.rasch.estimation.spread import answered_alike
from simlab.rasch.scoring.saved import Calibration, save_calibration
from simlab.studies.rasch_fit import checks, report
from simlab.studies.rasch_fit.keys import RaschFitConfig
from simlab.studies.result import Context, Part, Result
from simlab.studies.shared.comprehension.inputs import CALIBRATION_FILE, ResponseData, load_inputs


@stopping_once()
def read(config: RaschFitConfig) -> ResponseData:
    """Read the study's files."""
    return load_inputs(config)


def run(config: RaschFitConfig, context: Context) -> Result:
    """Fit the model that the keys name. The calibration is among the result's files."""
    _check_keys(config)
    inputs = read(config)
    if answered_alike(inputs.responses):
        raise UserError(
            "Everyone answered alike: on each item, all people have the same score. Such data say "
            "nothing about abilities or items. Check that the right columns were read."
        )
    groups = checks.dif_groups(config, inputs)
    fit = _fit(config, inputs)
    checked = [
        checks.dif(config, fit, groups, inputs),
        checks.split_halves(inputs),
        checks.chance(config, fit),
    ]
    calibration: Calibration
    if config.model == "mixture":
        from simlab.studies.rasch_fit.mixture import fit_classes  # Pyro is slow to import

        classes, calibration, series = fit_classes(config, inputs, context)
        title, parts = f"Mixture of Rasch models, K = {config.classes}", [classes]
    else:
        calibration, series, title = fit.calibration, [], report.title(fit)
        parts = [checks.premise(fit, config.seed), *report.parts(config, fit, inputs)]
    calibration = replace(calibration, simulated=inputs.simulated)
    return Result.from_parts(
        [Part(inputs.section, notices=inputs.notices), *parts, *checked],
        title=inputs.titled(title),
        main_table="items",
        objective="bic",
        headline=["log_likelihood", "person_reliability", "misfitting_items", "fit_p"],
        series=series,
        files={CALIBRATION_FILE: partial(save_calibration, calibration)},
    )


def _fit(config: RaschFitConfig, inputs: ResponseData) -> RaschFit:
    """The model that was asked for. Beside a mixture, the one ability on which DIF is tested."""
    floor, chance, task_chance = config.floor, config.chance, config.task_chance
    fit = partial(fit_rasch, floor=floor, chance=chance, task_chance=task_chance)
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
