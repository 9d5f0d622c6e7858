"""The report of one mixture, and the parts of it that the comparison of models shares."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import partial

import pandas as pd
from torch import Tensor

from simlab.rasch.data.tidy import ALL
from simlab.rasch.estimation.calibration import mark_guessers
from simlab.rasch.inference.convergence import Chains
from simlab.rasch.mixture import plots
from simlab.rasch.mixture.modes import FLOOR_EVIDENCE
from simlab.rasch.mixture.posterior import MixtureFit
from simlab.rasch.mixture.priors import Priors
from simlab.rasch.mixture.profiles import (
    class_profiles,
    class_table,
    clinical_comparison,
    floor_table,
    site_table,
)
from simlab.rasch.mixture.sensitivity import MIN_EFFECTIVE, sensitivity_table
from simlab.studies.rasch_fit.keys import RaschFitConfig
from simlab.studies.result import Plot, Section, Series, Table
from simlab.studies.schemas.mixture import MixtureSettings
from simlab.studies.shared.comprehension.inputs import ResponseData

RIVAL_SHARE = 0.05  # a second mode with this much of the posterior is pointed out

MIXTURE_METHOD = (
    "In the mixture each person belongs to one class k, and answers item j correctly with "
    "logit p = ability of k − difficulty of j in k + ε, where ε ~ N(0, σ²) is the person's own. "
    "Classes and ε are integrated out. Class 1 is the most accurate. The log-likelihood is the "
    "highest found without priors; AIC and BIC count K·(J + 2) parameters, as the paper does."
)
SAMPLERS = {
    "independent": "chains of independent proposals",
    "hmc": "Hamiltonian chains",
    "nuts": "chains of NUTS",
}
TRACES_CAPTION = "A colour per chain. Converged chains overlap, and do not drift."
PROFILE_CAPTION = (
    "Lines are each class's expected percent correct, with 90% intervals. Points are the means of "
    "the people whose likeliest class it is. A dashed line is the guessing floor, if there is one."
)


def priors_of(settings: MixtureSettings) -> Priors:
    """The library's form of the keys."""
    return Priors(**asdict(settings.prior))


def sampling_method(settings: MixtureSettings) -> str:
    """How posteriors were sampled, for a report's method."""
    hamiltonian = "start in the modes that an optimiser found, and jump between them"
    sampler = {
        "auto": "chains take independent proposals shaped like the posterior, where it has one "
        "mode and the proposals pass their checks. Otherwise they are Hamiltonian, "
        f"{hamiltonian}",
        "hmc": f"Hamiltonian chains {hamiltonian}",
        "nuts": "chains of Pyro's NUTS start in the modes that an optimiser found",
    }[settings.sampler]
    return (
        f"{_priors(settings)} {settings.chains} {sampler}. They run until rank-normalised R-hat ≤ "
        f"{settings.rhat:g} and bulk ESS ≥ {settings.ess:,.0f} for σ and the cell probabilities, "
        f"or for {settings.max_draws:,} draws each. Over 1% of divergent transitions also counts "
        "as not converged."
    )


def _priors(settings: MixtureSettings) -> str:
    return f"Priors: {priors_of(settings)}, Dirichlet(1) weights, Beta(1, 2) for a floor."


def figure_title(inputs: ResponseData, converged: bool = True) -> str:
    """The warnings that a figure must carry wherever it is pasted."""
    warnings = {"Simulated data": inputs.simulated, "NOT CONVERGED": not converged}
    return ", ".join(warning for warning, applies in warnings.items() if applies)


def simulated_prefix(inputs: ResponseData) -> str:
    """What a finding starts with."""
    return "(Simulated data.) " if inputs.simulated else ""


def stacked(frames: Mapping[str, pd.DataFrame], key: str) -> pd.DataFrame:
    """The tables one under another, with their names in a first column."""
    return pd.concat(frames, names=[key]).reset_index(0).reset_index(drop=True)


def persons_table(fit: MixtureFit, block: str = ALL) -> pd.DataFrame:
    """Each person's ability and classes, under the name of the items that were fitted."""
    draws = fit.thinned()
    table = fit.persons.assign(converged=fit.converged)
    table = mark_guessers(table, fit.responses, draws.logits, draws.floor)
    table.insert(1, "block", block)
    return table


def convergence_row(chains: Chains) -> dict[str, float]:
    """How long the chains ran, and their worst diagnostics."""
    return {
        "draws_per_chain": chains.positions.shape[1],
        "max_rhat": chains.max_rhat,
        "min_ess": chains.min_ess,
        "divergences": chains.divergences,
    }


def clinical_section(fits: Mapping[str, MixtureFit], inputs: ResponseData, seed: int) -> Section:
    """Each fit's classes against the participants' columns; the keys name the fits' items."""
    title, participants = "Classes and clinical measures", inputs.participants
    if participants is None or participants.columns.empty:
        return Section(title, ["Left out: give clinical columns with participants=FILE."])
    summaries, tests = {}, {}
    for block, fit in fits.items():
        classes = fit.persons.set_index("person")["latent_class"]
        both = clinical_comparison(classes, participants, seed)
        summaries[block], tests[block] = (table.assign(converged=fit.converged) for table in both)
    caption = (
        "Does a measure differ between the classes? People are put in their likeliest class, which "
        "weakens any difference when classes overlap. Holm's adjustment is within a block."
    )
    return Section(
        title,
        [
            Table("clinical_tests", stacked(tests, "block"), caption),
            Table("clinical", stacked(summaries, "block"), "Each measure in each class."),
        ],
    )


def trace_series(traces: Mapping[str, Tensor], prefix: str = "traces") -> list[Series]:
    """For TensorBoard: a few hundred draws of each chain."""
    series = []
    for name, trace in traces.items():
        steps = range(0, trace.shape[1], -(-trace.shape[1] // 250))
        for number, chain in enumerate(trace[:, :: steps.step].tolist(), 1):
            series.append(Series(f"{prefix}/{name}/chain_{number}", steps, chain))
    return series


def report(fit: MixtureFit, config: RaschFitConfig, inputs: ResponseData) -> list[Section]:
    """The sections of `rasch_fit model=mixture`."""
    title = figure_title(inputs, fit.converged)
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


def method(fit: MixtureFit, settings: MixtureSettings, floor: str | float) -> list[str]:
    """The paragraphs of its method, given the `floor` that was asked for."""
    inference = sampling_method(settings)
    if not fit.chains:
        inference = (
            f"{_priors(settings)} Variational inference fits one normal with full covariance, from "
            "the mode with the most mass, until the ELBO levels off. It leaves rival modes out, so "
            "its intervals can be too narrow."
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


def finding(fit: MixtureFit) -> str:
    """The classes in a few sentences."""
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


def notices(fit: MixtureFit) -> list[str]:
    """What a reader must know before the classes."""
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


def series(fit: MixtureFit) -> list[Series]:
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
    return Section(
        "People",
        [
            Plot("membership", draw, "Each person's probability of belonging to each class."),
            Table("persons", persons_table(fit), caption),
        ],
    )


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
        modes = fit.modes_table()
        items.append(Table("modes", modes, caption))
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
