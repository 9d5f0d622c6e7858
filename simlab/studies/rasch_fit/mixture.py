"""The work and the report of `rasch_fit model=mixture`."""

import math
from functools import partial

from torch import Tensor

from simlab import user_code
from simlab.errors import UserError
from simlab.rasch.data.tidy import ALL
from simlab.rasch.estimation.spread import people_differ
from simlab.rasch.inference.convergence import Chains
from simlab.rasch.inference.threads import one_thread
from simlab.rasch.mixture import plots
from simlab.rasch.mixture.calibration import MixtureCalibration
from simlab.rasch.mixture.modes import FLOOR_EVIDENCE
from simlab.rasch.mixture.posterior import MixtureFit, fit_mixture
from simlab.rasch.mixture.profiles import class_profiles, class_table, floor_table, site_table
from simlab.rasch.mixture.sensitivity import MIN_EFFECTIVE, sensitivity_table
from simlab.rasch.mixture_model import mixture_model
from simlab.studies.rasch_fit.keys import RaschFitConfig
from simlab.studies.result import Context, Part, Plot, Section, Series, Table
from simlab.studies.schemas.mixture import MixtureSettings
from simlab.studies.shared.comprehension.inputs import ResponseData
from simlab.studies.shared.comprehension.mixtures import (
    MIXTURE_METHOD,
    PROFILE_CAPTION,
    TRACES_CAPTION,
    check_binomial,
    clinical_section,
    convergence_row,
    figure_title,
    known_chance,
    persons_table,
    priors_of,
    priors_sentence,
    sampling_method,
    sampling_of,
    simulated_prefix,
    trace_series,
)

RIVAL_SHARE = 0.05  # a second mode with this much of the posterior is pointed out
SAMPLERS = {
    "independent": "chains of independent proposals",
    "hmc": "Hamiltonian chains",
    "nuts": "chains of NUTS",
}


@one_thread()
def fit_classes(
    config: RaschFitConfig, inputs: ResponseData, context: Context
) -> tuple[Part, MixtureCalibration, list[Series]]:
    """The mixture's report, its calibration, and its curves for TensorBoard."""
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
    finding = _finding(fit)
    richer = fit.estimate.log_likelihood, fit.estimate.parameter_count
    if not people_differ(inputs.responses, richer):
        finding = "The data cannot show classes: these people differ no more than by chance."
    part = Part(
        _sections(fit, config, inputs),
        simulated_prefix(inputs) + finding,
        _method(fit, settings, floor),
        _notices(fit),
        _metrics(fit),
    )
    logits, weights, sigma, levels = fit.thinned()
    items = inputs.responses.items
    calibration = MixtureCalibration(items, weights, logits, sigma, fit.converged, floor=levels)
    return part, calibration, _series(fit)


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
        **(convergence_row(fit.chains) if fit.chains else sampled),
        "converged": int(fit.converged),
        "empty_classes": fit.sizes.count(0),
    }


def _sections(fit: MixtureFit, config: RaschFitConfig, inputs: ResponseData) -> list[Section]:
    title = figure_title(inputs.simulated, fit.converged)
    sections = [
        _classes(fit, title),
        _people(fit, title),
        clinical_section({ALL: fit}, inputs, config.seed),
        _convergence(fit, title),
    ]
    if not fit.is_standard:
        caption = "Each latent site of the Pyro model, with classes in the model's own order."
        table = site_table(fit).assign(converged=fit.converged)
        sections.append(Section("The model's own parameters", [Table("sites", table, caption)]))
    elif config.mixture.sensitivity:
        sections.append(_sensitivity(fit))
    return sections


def _method(fit: MixtureFit, settings: MixtureSettings, floor: str | float) -> list[str]:
    """The paragraphs of its method, given the `floor` that was asked for."""
    inference = sampling_method(settings)
    if not fit.chains:
        inference = (
            f"{priors_sentence(settings)} Variational inference fits one normal with full "
            "covariance, from the mode with the most mass, until the ELBO levels off. It leaves "
            "rival modes out, so its intervals can be too narrow."
        )
    guessing = "There is no guessing floor."
    if fit.draws.floor is not None:
        guessing = "Above a task's guessing floor c, the chance of a right answer is c + (1 − c)·p."
    if floor == "auto":
        guessing += (
            " Where no chance level is given, floors are estimated if the data favour them by a "
            f"Bayes factor of {FLOOR_EVIDENCE:g}."
        )
    paragraphs = [f"{MIXTURE_METHOD} {guessing}", inference]
    if not fit.is_standard:
        paragraphs.append(
            f"The Pyro model {settings.model or 'mixture_model'} departs from that account, and is "
            "what was fitted. AIC, BIC, modes and sensitivity are given for the standard one only."
        )
    return paragraphs


def _finding(fit: MixtureFit) -> str:
    classes = class_table(fit).query("people > 0")
    sizes = ", ".join(map(str, classes["people"]))
    percents = ", ".join(f"{percent:.0f}%" for percent in classes["expected_percent"])
    unsure = int((fit.persons.filter(like="p_class_").max(axis=1) < 0.9).sum())
    empty = fit.classes - len(classes)
    ending = f", and {empty} more came out empty" if empty else ""
    sentences = [
        f"The classes hold {sizes} people, with {percents} expected correct{ending}.",
        f"Within a class abilities have an SD of {float(fit.draws.sigma.mean()):.2f} logits.",
        f"The class of {unsure} of {len(fit.persons):,} people is under 90% certain.",
    ]
    if fit.draws.floor is not None:
        levels = floor_table(fit)[["task", "floor"]].itertuples(index=False)
        floors = (f"{level:.0%} in {task}".removesuffix(f" in {ALL}") for task, level in levels)
        sentences.append(f"The guessing floor is {', '.join(floors)}.")
    if not fit.converged:
        sentences.insert(0, "NOT CONVERGED, so these figures must not be reported.")
    return " ".join(sentences)


def _notices(fit: MixtureFit) -> list[str]:
    lines = []
    if not fit.converged:
        budget = "max_draws" if fit.chains else "svi_steps"
        lines.append(f"The fit did not converge. Raise mixture.{budget}, or fit fewer classes.")
    if 0 in fit.sizes:
        lines.append("An empty class only repeats its prior: the data support fewer classes.")
    if rivals := int((fit.target.modes.log_mass.softmax(0)[1:] >= RIVAL_SHARE).sum()):
        handling = "The results average over them" if fit.chains else "SVI describes only the first"
        lines.append(f"{rivals + 1} rival ways to divide the people fit about as well. {handling}.")
    if fit.classes > 1:
        lines.append(
            "A mixture divides people whether or not there are classes. experiment=rasch_compare "
            "tests them against one ability."
        )
    return lines


def _series(fit: MixtureFit) -> list[Series]:
    """The chains, or the ELBO, for TensorBoard."""
    if fit.chains:
        return trace_series(_traces(fit, fit.chains))
    return [Series("elbo", range(len(fit.elbo or [])), fit.elbo or [])]


def _classes(fit: MixtureFit, title: str) -> Section:
    profiles = class_profiles(fit)
    caption = (
        "A row per class and item. Difficulties sum to zero within a class. Percent is the mean of "
        "the class's people (the paper's Table 8); expected is the model's, with a 90% interval."
    )
    items: list[Table | Plot] = [
        Plot("profiles", partial(plots.plot_profiles, profiles, title), PROFILE_CAPTION),
        Table("classes", class_table(fit), "Posterior means, with 90% intervals for weights."),
        Table("items", profiles, caption),
    ]
    if fit.draws.floor is not None:
        caption = "Each task's guessing floor, with a 90% interval if it was estimated."
        items.append(Table("floors", floor_table(fit), caption))
    return Section("Classes", items)


def _people(fit: MixtureFit, title: str) -> Section:
    draw = partial(plots.plot_membership, fit.persons, title)
    caption = "Ability is the class's mean plus the person's ε; se is its posterior SD."
    if fit.draws.floor is not None:
        caption += " Answers at chance give only an upper limit (at_most)."
    figure = Plot("membership", draw, "Each person's probability of belonging to each class.")
    return Section("People", [figure, Table("persons", persons_table(fit), caption)])


def _convergence(fit: MixtureFit, title: str) -> Section:
    items: list[str | Table | Plot]
    if fit.chains:
        items = _sampled(fit, fit.chains, title)
    else:
        draw = partial(plots.plot_elbo, fit.elbo or [], title)
        items = [Plot("elbo", draw, "The evidence lower bound.")]
    if fit.is_standard:
        caption = (
            "The posterior's modes, with each one's share of it by Laplace's approximation, and "
            "how many people it classes differently from the first."
        )
        items.append(Table("modes", fit.modes_table(), caption))
    return Section("Convergence", items)


def _traces(fit: MixtureFit, chains: Chains) -> dict[str, Tensor]:
    shape = chains.positions.shape[:2]
    traces = {"sigma": fit.draws.sigma.reshape(shape), "slowest": chains.slowest}
    if fit.classes > 1:
        weights = fit.draws.weights.reshape(*shape, -1)
        traces |= {f"weight_{k + 1}": weights[..., k] for k in range(fit.classes)}
    return traces


def _sampled(fit: MixtureFit, chains: Chains, title: str) -> list[str | Table | Plot]:
    count, draws = chains.positions.shape[:2]
    table = chains.diagnostics.sort_values("ess", na_position="first")
    names = ["σ", "The slowest quantity (a cell's probability is in logits)"]
    names += [f"Weight of class {k + 1}" for k in range(fit.classes)]
    traces = dict(zip(names, _traces(fit, chains).values(), strict=False))
    summary = (
        f"{'Converged' if fit.converged else 'NOT converged'} after {draws:,} draws in each of "
        f"{count} {SAMPLERS[chains.sampler]}. Over the {len(table):,} monitored quantities the "
        f"largest R-hat is {chains.max_rhat:.3f} and the smallest bulk ESS {chains.min_ess:,.0f}. "
        f"Divergent transitions: {chains.divergences}."
    )
    if chains.jump_rate:
        summary += f" Chains jumped between modes at {chains.jump_rate:.1%} of their draws."
    return [
        summary,
        Plot("traces", partial(plots.plot_traces, traces, title), TRACES_CAPTION),
        Table("diagnostics", table.assign(converged=fit.converged), "The slowest first.", 5),
    ]


def _sensitivity(fit: MixtureFit) -> Section:
    caption = (
        "The first row is this fit; the others reweight its draws to each prior that the paper "
        "tried. Changes are the largest in any class's proportion correct, and in any person's "
        f"class probability. A row with under {MIN_EFFECTIVE} effective draws is blank: rerun with "
        "that prior under mixture.prior."
    )
    table = sensitivity_table(fit).assign(converged=fit.converged)
    return Section("Sensitivity to the priors", [Table("sensitivity", table, caption)])
