"""The report's words on a fitted model. Figures import matplotlib only when they are drawn."""

import numpy as np
import pandas as pd

from simlab import rasch
from simlab.errors import listing
from simlab.phrases import count
from simlab.rasch.checks.diagnostics import FIT_RANGE, item_fit, person_fit, reliability
from simlab.rasch.estimation.fit import RaschFit
from simlab.rasch.estimation.floors import Floor
from simlab.rasch.scoring.change import reliable_change
from simlab.stats.p_values import state_p
from simlab.studies.rasch_fit.keys import RaschFitConfig
from simlab.studies.result import Part, Plot, Section, Table
from simlab.studies.shared.comprehension import scores
from simlab.studies.shared.comprehension.inputs import ResponseData
from simlab.studies.shared.comprehension.scores import named, unusual_scores, within

FEW_PEOPLE = 10
SHORT_BLOCK = 9  # items: mean squares of J items average (J − 1) / J
ABILITIES = {
    "simple": "one ability per person",
    "task": "an ability per task",
    "sentence_group": "an ability per sentence group",
    "task_sentence_group": "an ability per task and sentence group",
}
KINDS = {"jml": "joint", "cml": "conditional", "mml": "marginal"}
ESTIMATION = {
    "jml": "Abilities and difficulties were estimated together by joint maximum likelihood. Every "
    "ability counts as a parameter. With few trials per person this method stretches the "
    "difficulties; the default method does not.",
    "cml": "Difficulties were estimated by maximum likelihood conditional on each person's score, "
    "which assumes nothing about the distribution of ability. Abilities are maximum likelihood "
    "estimates given those difficulties.",
    "mml": "The items were estimated by marginal maximum likelihood, with abilities normal in each "
    "block. Abilities are posterior means, and their errors posterior SDs.",
}
SCALES = {
    "binomial": "The correct answers of a person on an item are binomial, with p = floor + (1 − "
    "floor) · logistic(slope · (ability − difficulty)).",
    "partial_credit": "Scores follow the partial-credit model: the log-odds of score k against k − "
    "1 is slope · (ability − threshold k). An item's difficulty is the mean of its thresholds.",
    "graded": "Scores follow the graded response model: the log-odds of k or more is slope · "
    "(ability − threshold k). An item's difficulty is the mean of its thresholds.",
}


def title(fit: RaschFit) -> str:
    """The model's name."""
    names = {"partial_credit": "Partial-credit", "graded": "Graded response"}
    name = names.get(fit.calibration.scale, "Two-parameter" if fit.slopes else "Rasch")
    return f"{name} model with {ABILITIES[fit.calibration.model]}"


def parts(config: RaschFitConfig, fit: RaschFit, inputs: ResponseData) -> list[Part]:
    """The scale, the predictors, the items, the people, the precision and any change."""
    items = _with_fit(fit.items_table(), item_fit(fit), after="se")
    persons = _with_fit(fit.persons_table(), person_fit(fit), after="latent_class")
    misfit = items.index[items["misfit"]].tolist()
    abilities = Table("persons", persons, "Abilities in logits.")
    people = Section("People", [*unusual_scores(persons), abilities])
    described = [
        _scale(fit, items, inputs),
        _predictors(fit),
        Part([_items(fit, items, persons, inputs), people]),
        scores.information(fit.calibration, config, inputs.titled, misfit),
    ]
    if fit.responses.visits is not None:
        change = reliable_change(fit.calibration, fit.responses, persons)
        visits = scores.visits(persons, change, inputs.titled, fit.calibration.unit)
        described.append(Part(visits.sections))
    return described


def _with_fit(table: pd.DataFrame, fit: pd.DataFrame, after: str) -> pd.DataFrame:
    """The mean squares and their t values go after a column, and the other checks at the end."""
    first, squares = table.loc[:, :after], fit.loc[:, :"outfit_t"]
    rest = (whole.drop(columns=part.columns) for whole, part in ((table, first), (fit, squares)))
    return pd.concat([first, squares, *rest], axis=1)


def _scale(fit: RaschFit, items: pd.DataFrame, inputs: ResponseData) -> Part:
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
    finding = _finding(fit, blocks, items, inputs.simulated)
    return Part(_scale_section(fit, blocks, inputs), finding, _method(fit), _notices(fit), metrics)


def _finding(fit: RaschFit, blocks: pd.DataFrame, items: pd.DataFrame, simulated: bool) -> str:
    known = blocks["person_reliability"].dropna().sort_values().tolist()
    reliable = " to ".join(dict.fromkeys(f"{r:.2f}" for r in known[:1] + known[-1:]))
    people, judged = len(set(fit.responses.people)), items["infit"].count()
    misfit = f"{items['misfit'].sum()} of {len(items)} items misfit"
    features = [ABILITIES[fit.calibration.model]]
    if floors := [f"{floor.level:.2f}{within(floor.task)}" for floor in fit.floors if floor.level]:
        features.append(f"a guessing floor of {listing(floors)}")
    if fit.slopes:
        features.append("a slope for each item")
    text = (
        f"With {' and '.join(features)}, the {'simulated ' if simulated else ''}responses of "
        f"{count(people, 'person', 'people')} have a person reliability "
        f"{f'of {reliable}' if reliable else 'that cannot be estimated'}, and "
        f"{misfit if judged else 'the fit of no item can be judged'} "
        f"({KINDS[fit.calibration.method]} log-likelihood {fit.log_likelihood:.2f}, "
        f"{fit.parameters:,} parameters)."
    )
    if people == 1 or not fit.unmeasured:
        return text
    doubt = (
        f"The data cannot say how these {people:,} people differ{within(listing(fit.unmeasured))}: "
        "their scores vary no more than by chance."
    )
    return doubt if fit.unmeasured == fit.calibration.blocks else f"{doubt} {text}"


def _effect_sentences(effects: pd.DataFrame) -> list[str]:
    """Every term is named: an effect that is not clear has not been shown to be absent."""
    terms, p = effects["term"] + effects["block"].map(within), effects["p"]
    clear = [
        f"{term} ({row.estimate:+.3g}, {state_p(row.p)})"
        for term, row in zip(terms, effects.itertuples(), strict=True)
        if row.p < 0.05
    ]
    endless = terms[effects["estimate"].isna()]
    kinds = {
        "Predictors with an effect on the log-odds of success": clear,
        "No clear effect": terms[p >= 0.05],
        "Too few items to test": terms[p.isna() & effects["estimate"].notna()],
        "No finite estimate, as when a group gets every answer right or only guesses": endless,
    }
    return [f"{kind}: {listing(found)}." for kind, found in kinds.items() if len(found)]


def _notices(fit: RaschFit) -> list[str]:
    lines, calibration = [], fit.calibration
    if len(set(fit.responses.people)) < FEW_PEOPLE:
        lines.append(
            f"With under {FEW_PEOPLE} people, difficulties, fit and reliability describe these "
            "people only. To place them on a known scale, use experiment=rasch_score."
        )
    if undecided := [floor.task for floor in fit.floors if floor.basis == "undecided"]:
        lines.append(
            f"These answers{within(listing(undecided))} neither show a guessing floor nor rule one "
            "out, so none was fitted. For a forced choice, give its level with chance=P (0.5 for "
            "two pictures); otherwise floor=none settles it."
        )
    if stand_ins := int((~calibration.estimable).sum()):
        lines.append(
            f"No finite difficulty exists for {stand_ins} of {len(calibration.items)} items, so "
            "theirs are stand-ins. They are listed under Items."
        )
    alike = [name for k, name in enumerate(calibration.blocks) if not calibration.has_population(k)]
    if calibration.method == "mml" and alike:
        lines.append(
            f"People differ no more than by chance{within(listing(alike))}, so those abilities "
            "rest on each person's own answers, with no population."
        )
    top = fit.responses.trials.amax(0).cpu().numpy()
    if fit.responses.ordinal and len(shorter := np.array(fit.responses.labels)[top < top.max()]):
        lines.append(
            f"No one scored {top.max():.0f} on {named(shorter)}. Each of these is fitted as an "
            "item whose top score is the highest that was seen."
        )
    if left_out := {person for each in fit.regressions.values() for person in each.left_out}:
        lines.append(
            f"Left out of the effects, as they lack a predictor: {named(sorted(left_out))}."
        )
    return lines


def _method(fit: RaschFit) -> list[str]:
    origin = "Every slope is 1, and the difficulties of a block sum to zero."
    if fit.slopes:
        origin = "In each block, abilities have a mean of 0 and an SD of 1."
    lines = [
        f"{SCALES[fit.calibration.scale]} {origin} Each block of items is its own model, so "
        "abilities in different blocks are not on one scale.",
        ESTIMATION[fit.calibration.method],
        "A perfect or zero score has no finite maximum likelihood estimate. It is marked extreme "
        "and left out of the mean squares; where no population is assumed it gets Warm's estimate, "
        "as does an item that all pass or all fail.",
        "Log-likelihoods include the binomial coefficients, and BIC takes N as the number of "
        "cells. Compare them only within one method, and conditional ones only within one model; "
        "experiment=rasch_compare ranks the models on one footing.",
    ]
    if fit.responses.visits is not None:
        lines.append("Each visit has its own ability, and the items are the same at every visit.")
    return lines


def _scale_section(fit: RaschFit, blocks: pd.DataFrame, inputs: ResponseData) -> Section:
    """The floors, the Wright map and the reliability."""
    floored = fit.calibration.floor.any()
    level = "halfway between the floor and always" if floored else "half the time"
    meaning = f"A person level with an item answers it correctly {level}; people"
    wright_map = Plot(
        "wright_map",
        lambda: rasch.plot_wright_map(fit, inputs.titled("Wright map")),
        "People (left) and items (diamonds) on one scale; +3 stands for three more items, whose "
        "names there was no room for. "
        f"{'People' if fit.responses.ordinal else meaning} far from all items are measured poorly.",
    )
    caption = (
        "Reliability is the share of the variance that is not error. Separation is the true SD in "
        "units of error; 2 or more (reliability 0.8) tells high from low."
    )
    floors = [_floor_sentence(floor) for floor in fit.floors if floor.basis != "none"]
    return Section("The scale", [*floors, wright_map, Table("reliability", blocks, caption)])


def _floor_sentence(floor: Floor) -> str:
    if floor.basis == "given":
        return f"The guessing floor{within(floor.task)} is {floor.level:.2f}, as given."
    if floor.basis == "estimated":
        error = f" (SE {floor.se:.2f})" if np.isfinite(floor.se) else ""
        return f"The guessing floor{within(floor.task)} is estimated at {floor.level:.2f}{error}."
    return f"The answers{within(floor.task)} call for no guessing floor."


def _predictors(fit: RaschFit) -> Part:
    if not fit.regressions:
        return Part()
    lines = []
    for block, each in fit.regressions.items():
        line = f"Beyond the predictors, abilities{within(block)} have an SD of {each.sigma:.2f}"
        if fit.slopes:
            line += ", which sets their unit"
        if np.isfinite(each.item_sd):
            line += f", and the items' log-odds one of {each.item_sd:.2f}"
        lines.append(f"{line}.")
    lines.append(
        "The log-likelihood is that of the model with these predictors. The tables of items and "
        "people do not use them: each item keeps its own difficulty, and an ability rests on the "
        "answers alone."
    )
    unit = "the log-odds of success"
    if fit.slopes:
        unit = f"ability (for people) or {unit} (for items)"
    caption = (
        f"The change in {unit} for one unit of each term, or against a label's commonest level: an "
        "effect that makes items harder is negative. SE is the model's own error. The sampled SE "
        "also allows for items that differ beyond their predictors, and for repeated visits; the "
        "95% interval and p use it."
    )
    effects = fit.effects_table()
    section = Section("Predictors", [Table("effects", effects, caption), *lines])
    return Part(section, " ".join(_effect_sentences(effects)))


def _items(
    fit: RaschFit, items: pd.DataFrame, persons: pd.DataFrame, inputs: ResponseData
) -> Section:
    """The table of items, with their fit and their curves."""
    labels = pd.Series(fit.responses.labels)
    lines = [
        f"An item misfits if, beyond chance, its infit or outfit is above {FIT_RANGE[1]} (noisy "
        "answers), its discrimination is under half the other items', or it is passed no more "
        f"often than by guessing. Misfitting items: {named(labels[items['misfit']])}."
    ]
    sizes = items[~items["extreme"]].groupby("block", sort=False).size()
    if len(short := sizes[sizes.between(2, SHORT_BLOCK)]):
        expected = listing((f"{1 - 1 / n:.2f}{within(str(k))}" for k, n in short.items()), 12)
        lines.append(
            "With few items, each person's ability absorbs much of their residuals, so a true "
            f"model gives only about {expected} for infit and outfit. That is no sign of overfit."
        )
    if items["extreme"].any():
        lines.append(
            "Items with no finite difficulty, as everyone passed them or none did better than the "
            "floor (or everyone who could be compared on the others): "
            f"{named(labels[items['extreme']])}. Their difficulties are stand-ins, and they do not "
            "count towards abilities."
        )
    misfitting = np.flatnonzero(items["misfit"]).tolist()
    curves = Plot(
        "item_curves",
        lambda: rasch.plot_item_curves(fit, inputs.titled("Item curves"), misfitting),
        "The model's curve for each item, and the answers of each fifth of the people, by ability. "
        "Of a long test, the misfitting items and the first others are shown, 36 in all.",
    )
    mean_squares = Plot(
        "fit",
        lambda: rasch.plot_fit(items, persons, inputs.titled("Infit and outfit")),
        f"The band is the usual range, {FIT_RANGE[0]} to {FIT_RANGE[1]}.",
    )
    caption = "Higher difficulties are harder. Discrimination is 1 for an item of the usual slope."
    table = Table("items", items, caption, len(items))
    return Section("Items", [*lines, table, curves, mean_squares])
