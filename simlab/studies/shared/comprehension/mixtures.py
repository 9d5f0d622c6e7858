"""What the studies that fit mixtures share: their keys in the library's form, and their words."""

from collections.abc import Mapping
from dataclasses import asdict, fields

import pandas as pd
from torch import Tensor

from simlab.errors import UserError
from simlab.rasch.data.responses import Responses
from simlab.rasch.data.tidy import ALL
from simlab.rasch.estimation.floors import given_floors
from simlab.rasch.inference.convergence import Chains, Sampling
from simlab.rasch.mixture.calibration import mark_guessers
from simlab.rasch.mixture.posterior import MixtureFit
from simlab.rasch.mixture.priors import Priors
from simlab.rasch.mixture.profiles import clinical_comparison
from simlab.studies.result import Section, Series, Table
from simlab.studies.schemas.mixture import MixtureSettings
from simlab.studies.schemas.rasch import ItemModelConfig
from simlab.studies.shared.comprehension.inputs import ResponseData

MIXTURE_METHOD = (
    "In the mixture each person belongs to one class k, and answers item j correctly with "
    "logit p = ability of k − difficulty of j in k + ε, where ε ~ N(0, σ²) is the person's own. "
    "Classes and ε are integrated out. Class 1 is the most accurate. The log-likelihood is the "
    "highest found without priors; AIC and BIC count K·(J + 2) parameters, as the paper does."
)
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
        f"{priors_sentence(settings)} {settings.chains} {sampler}. They run until "
        f"rank-normalised R-hat ≤ {settings.rhat:g} and bulk ESS ≥ {settings.ess:,.0f} for σ and "
        f"the cell probabilities, or for {settings.max_draws:,} draws each. Over 1% of divergent "
        "transitions also counts as not converged."
    )


def priors_sentence(settings: MixtureSettings) -> str:
    """The priors, for a report's method."""
    return f"Priors: {priors_of(settings)}, Dirichlet(1) weights, Beta(1, 2) for a floor."


def figure_title(simulated: bool, converged: bool = True) -> str:
    """The warnings that a figure must carry wherever it is pasted."""
    warnings = {"Simulated data": simulated, "NOT CONVERGED": not converged}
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
    described = Table("clinical", stacked(summaries, "block"), "Each measure in each class.")
    return Section(title, [Table("clinical_tests", stacked(tests, "block"), caption), described])


def trace_series(traces: Mapping[str, Tensor], prefix: str = "traces") -> list[Series]:
    """For TensorBoard: a few hundred draws of each chain."""
    series = []
    for name, trace in traces.items():
        steps = range(0, trace.shape[1], -(-trace.shape[1] // 250))
        for number, chain in enumerate(trace[:, :: steps.step].tolist(), 1):
            series.append(Series(f"{prefix}/{name}/chain_{number}", steps, chain))
    return series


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
