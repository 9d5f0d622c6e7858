"""From the keys to a fitted mixture: `rasch_fit model=mixture`, and what the comparison shares."""

import math
from dataclasses import fields

from simlab import user_code
from simlab.errors import UserError
from simlab.rasch.data.responses import Responses
from simlab.rasch.estimation.calibration import MixtureCalibration
from simlab.rasch.estimation.floors import given_floors
from simlab.rasch.inference.convergence import Sampling
from simlab.rasch.inference.threads import one_thread
from simlab.rasch.mixture.posterior import MixtureFit, fit_mixture
from simlab.rasch.mixture_model import mixture_model
from simlab.studies.rasch_fit.keys import RaschFitConfig
from simlab.studies.result import Context, Result
from simlab.studies.schemas.mixture import MixtureSettings
from simlab.studies.schemas.rasch import ItemModelConfig
from simlab.studies.shared.comprehension import mixture_sections as sections
from simlab.studies.shared.comprehension.inputs import ResponseData
from simlab.studies.shared.comprehension.mixture_sections import priors_of


@one_thread()
def mixture_result(
    config: RaschFitConfig, inputs: ResponseData, context: Context
) -> tuple[Result, MixtureCalibration]:
    """Fit `model=mixture`; the caller adds the account of the data and saves the calibration."""
    check_binomial(config, "model=mixture")
    if config.slopes:
        raise UserError("model=mixture has no slopes. Leave out slopes, or use model=simple.")
    settings, floor = config.mixture, config.floor
    if floor is None:
        floor = "none" if config.method else "auto"
    own = settings.model and user_code.resolve(settings.model, "mixture.model")
    fit = fit_mixture(
        inputs.responses,
        config.classes,
        method=config.method or "mcmc",
        floor=floor,
        chance=known_chance(config, inputs.responses),
        priors=priors_of(settings),
        model=own or mixture_model,
        sampling=sampling_of(settings),
        starts=settings.starts,
        svi_steps=settings.svi_steps,
        seed=config.seed,
        progress=context.progress,
        monitor=context.monitor,
    )
    result = Result(
        title=inputs.titled(f"Mixture of Rasch models, K = {fit.classes}"),
        finding=sections.simulated_prefix(inputs) + sections.finding(fit),
        sections=sections.report(fit, config, inputs),
        main_table="items",
        metrics=_metrics(fit),
        objective="bic",
        method=sections.method(fit, settings, floor),
        notices=sections.notices(fit),
        series=sections.series(fit),
    )
    logits, weights, sigma, levels = fit.thinned()
    items = inputs.responses.items
    return result, MixtureCalibration(items, weights, logits, sigma, fit.converged, floor=levels)


def sampling_of(settings: MixtureSettings) -> Sampling:
    """The library's form of the keys."""
    return Sampling(**{key.name: getattr(settings, key.name) for key in fields(Sampling)})


def known_chance(config: ItemModelConfig, responses: Responses) -> dict[str, float]:
    """The tasks whose floor the keys give, with its level."""
    levels = given_floors(responses.tasks, config.floor, config.chance, config.task_chance)
    return {t: level for t, level in zip(responses.tasks, levels, strict=True) if level is not None}


def check_binomial(config: ItemModelConfig, what: str) -> None:
    """Refuse the keys of models that the mixture and its rivals are not."""
    unsupported = {
        f"scale={config.scale}": config.scale != "binomial",
        "person_predictors": config.person_predictors,
        "item_predictors": config.item_predictors,
    }
    for key, given in unsupported.items():
        if given:
            raise UserError(
                f"{what} cannot take {key}: it models correct answers out of trials, without "
                "predictors. Use experiment=rasch_fit model=simple for that."
            )


def _metrics(fit: MixtureFit) -> dict[str, float]:
    estimate = fit.estimate
    maxima = dict.fromkeys(("log_likelihood", "parameters", "aic", "bic"), math.nan)
    if fit.is_standard:
        values = estimate.log_likelihood, estimate.parameter_count, estimate.aic, estimate.bic
        maxima = dict(zip(maxima, values, strict=True))
    sampled = dict.fromkeys(("draws_per_chain", "max_rhat", "min_ess", "divergences"), math.nan)
    return {
        **maxima,
        "sigma": float(fit.draws.sigma.mean()),
        "sigma_se": float(fit.draws.sigma.std()),
        **(sections.convergence_row(fit.chains) if fit.chains else sampled),
        "converged": int(fit.converged),
        "empty_classes": fit.sizes.count(0),
    }
