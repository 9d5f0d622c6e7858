"""Models with one ability in each block of items: the Rasch model, and its relatives."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from simlab.errors import UserError, listing, suggestion
from simlab.rasch.data.design import require_connected
from simlab.rasch.data.responses import Responses
from simlab.rasch.estimation.blocks import METHODS, BlockFit, fit_marginal_block, fit_rasch_block
from simlab.rasch.estimation.calibration import Abilities, RaschCalibration
from simlab.rasch.estimation.floors import Floor, find_floors, fixed_floor, given_floors
from simlab.rasch.estimation.irt.predictors import Regression, regress
from simlab.rasch.estimation.irt.structure import Specification
from simlab.rasch.estimation.scales import SCALES, count_answers
from simlab.rasch.estimation.spread import people_differ

MAX_SCORE = 20


@dataclass(frozen=True, eq=False)
class RaschFit:
    """A fitted model.

    Without slopes, the difficulties ``[items]`` sum to zero over each block's estimable items.
    With slopes, each block's abilities have mean 0 and SD 1. Predictors leave the items and the
    abilities as they are; they give the ``regressions``, the log-likelihood and its parameters.
    """

    responses: Responses
    calibration: RaschCalibration
    columns: dict[str, Tensor] = field(repr=False)  # each [items], as in `items_table`
    sigma_se: Tensor  # [blocks]
    log_likelihood: float  # with binomial coefficients; comparable only within one method
    parameters: int
    floors: list[Floor]
    slopes: bool
    regressions: dict[str, Regression] = field(default_factory=dict)  # by block

    @cached_property
    def abilities(self) -> Abilities:
        """Everyone's standing: posterior means after marginal ML."""
        return self.calibration.abilities(self.responses)

    @cached_property
    def own_abilities(self) -> Abilities:
        """From each person's answers alone, which no population has shrunk."""
        if self.calibration.method != "mml":
            return self.abilities
        return self.calibration.abilities(self.responses, prior=False)

    @cached_property
    def marginal(self) -> RaschFit | None:
        """The same model by marginal ML, on which checks rest; None if its spread is infinite."""
        if self.calibration.method == "mml":
            return self
        try:
            return fit_rasch(self.responses, self.calibration.model, "mml")
        except UserError:
            return None

    @cached_property
    def unmeasured(self) -> list[str]:
        """The blocks in which people differ no more than by chance."""
        # Items of opposite slope hide people's differences from their totals.
        alone = self.slopes and len(self.calibration.blocks) == 1
        richer = (self.log_likelihood, self.parameters) if alone else (-math.inf, 0)
        return [name for name, _, part, _ in self.by_block() if not people_differ(part, richer)]

    @property
    def difficulty(self) -> Tensor:
        """``[items]``; NaN for an item without trials."""
        return self.calibration.difficulty

    @property
    def difficulty_se(self) -> Tensor:
        """``[items]``."""
        return self.columns["se"]

    @property
    def ability(self) -> Tensor:
        """``[people, blocks]``; NaN where a person has no trials."""
        return self.abilities.estimate

    @property
    def ability_se(self) -> Tensor:
        """``[people, blocks]``."""
        return self.abilities.se

    @property
    def mean(self) -> Tensor:
        """The population's mean ability ``[blocks]``, by marginal ML; otherwise NaN."""
        return self.calibration.mean

    @property
    def sigma(self) -> Tensor:
        """The population's SD of ability ``[blocks]``, by marginal ML; otherwise NaN."""
        return self.calibration.sigma

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return 2 * self.parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        """With N the number of cells, as in the paper's Table 2."""
        return self.parameters * math.log(self.responses.cells) - 2 * self.log_likelihood

    def probabilities(self) -> Tensor:
        """The chance of a correct answer ``[people, items]``, or the share of the top score."""
        calibration = self.calibration
        mean = calibration.item_model.moments(self.ability[:, calibration.block])[0]
        highest = calibration.steps.isfinite().sum(1)
        return (mean / highest).where(self.difficulty.isfinite(), np.nan)

    def items_table(self) -> pd.DataFrame:
        """A row per item: its difficulty, slope, floor and any thresholds, with their errors."""
        items, calibration = self.responses.items, self.calibration
        columns = {name: values.cpu().numpy() for name, values in self.columns.items()}
        return items[["task", "item"]].assign(
            **{name: columns.pop(name) for name in ("difficulty", "se")},
            sentence_group=items["sentence_group"],
            block=np.array(calibration.blocks, dtype=object)[calibration.block.cpu().numpy()],
            correct=self.responses.correct.sum(0).long().cpu().numpy(),
            trials=self.responses.trials.sum(0).long().cpu().numpy(),
            extreme=columns.pop("extreme") != 0,
            **columns,
        )

    def persons_table(self) -> pd.DataFrame:
        """A row per person, visit and block, with the ability and its error."""
        return self.abilities.table()

    def effects_table(self) -> pd.DataFrame:
        """A row per block and term of the predictors: its effect on the log-odds of success."""
        parts = [each.effects.assign(block=block) for block, each in self.regressions.items()]
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()

    def by_block(self) -> Iterator[tuple[str, Tensor, Responses, Specification]]:
        """Each block's name, its mask ``[items]``, its responses and the model fitted to them."""
        scale = self.calibration.scale
        return _blocks(self.responses, self.calibration.model, self.floors, self.slopes, scale)


def fit_rasch(
    responses: Responses,
    model: str = "simple",
    method: str | None = None,
    *,
    floor: str | float | None = None,
    chance: float | None = None,
    task_chance: Mapping[str, float] | None = None,
    slopes: bool = False,
    scale: str = "binomial",
    person_predictors: Sequence[str] = (),
    item_predictors: Sequence[str] = (),
) -> RaschFit:
    """Fit one independent model to each block of items.

    With I people, J items and G blocks, the Rasch model has I·G + J − G parameters by joint ML,
    J − G by conditional ML and J + G by marginal ML. Perfect and zero scores count among these.

    Args:
        model: The blocks: simple, task, sentence_group or task_sentence_group.
        method: jml, cml or mml. The default is mml, which alone fits what follows.
        floor: The chance of a correct guess: a number, ``none``, ``estimate`` or ``auto``. The
            default is ``auto``, or ``none`` once a method is named.
        chance: The chance level, which ``auto`` takes as the floor.
        task_chance: Chance levels by task.
        slopes: Whether each item has its own slope.
        scale: binomial, or for ordered scores partial_credit or graded.
        person_predictors: Columns of ``responses.covariates``.
        item_predictors: Columns of ``responses.items``.
    """
    if floor is None:
        floor = "auto" if method is None else "none"
    extras = {"floor": floor not in ("none", 0), "slopes": slopes, "scale": scale != "binomial"}
    extras["predictors"] = bool(person_predictors or item_predictors)
    _check_method(method := method or "mml", [key for key, asked in extras.items() if asked])
    levels = given_floors(responses.tasks, floor, chance, task_chance)
    _check_scale(responses, scale, guessing=floor == "estimate" or any(levels))
    if scale != "binomial":
        levels = [0.0] * len(levels)
    floors = _settle_floors(responses, model, levels, slopes, selective=floor != "estimate")
    fit = _fit_blocks(responses, model, method, floors, slopes, scale)
    if extras["predictors"]:
        return _with_predictors(fit, person_predictors, item_predictors)
    return fit


def _check_method(method: str, extras: list[str]) -> None:
    if method not in METHODS:
        raise UserError(f"method={method} fits no Rasch model. {suggestion(method, METHODS)}")
    if method != "mml" and extras:
        raise UserError(
            f"method={method} cannot fit {listing(extras)}: it has only the plain Rasch model, in "
            "which the total score says everything about a person. Leave method out."
        )


def _check_scale(responses: Responses, scale: str, guessing: bool) -> None:
    if scale not in SCALES:
        raise UserError(f"There is no scale {scale!r}. {suggestion(scale, SCALES)}")
    ordered = scale != "binomial"
    if ordered != responses.ordinal and responses.trials.max() > 1:
        raise UserError(
            f"scale={scale} needs one score for each person and item, in a column score."
            if ordered
            else "Ordered scores are not counts of trials. Set scale=partial_credit or graded."
        )
    if not ordered:
        return
    if guessing:
        raise UserError(f"scale={scale} cannot fit a floor. Leave out floor and chance.")
    if (highest := int(responses.correct.max())) > MAX_SCORE:
        raise UserError(
            f"scale={scale} takes scores up to {MAX_SCORE}, and there is one of {highest}. If it "
            f"marks a missing answer, set missing={highest}; if the cells are counts, give trials."
        )
    given = responses.trials.clamp(max=1)
    totals = given.new_zeros(highest + 2, len(given.T))
    totals = totals.scatter_add_(0, responses.correct.long(), given).T
    top, labels = responses.trials.amax(0)[:, None], responses.labels
    empty = (totals == 0) & (torch.arange(totals.shape[1]).to(top) <= top) & (top > 0)
    if gaps := [f"{k} on {labels[j]}" for j, k in empty.nonzero().tolist()]:
        raise UserError(
            f"A score category is empty, so its threshold cannot be estimated: no one scored "
            f"{listing(gaps)}. Renumber each such item's scores from 0 without a gap, or leave "
            "the item out with where.item='!NAME'."
        )


def _settle_floors(
    responses: Responses, model: str, levels: list[float | None], slopes: bool, selective: bool
) -> list[Floor]:
    """A floor belongs to a task, so a model of several abilities takes it from the task alone."""
    given = dict(zip(responses.tasks, levels, strict=True))
    floors = {task: fixed_floor(task, level or 0) for task, level in given.items()}
    if None in levels:
        answered = responses.select(items=responses.trials.any(0))
        for part in [answered] if model == "simple" else map(answered.task, answered.tasks):
            open_floors = [given[task] for task in part.tasks]
            own = Specification("binomial", part.blocks("task"), open_floors, slopes)
            if None in own.floors and selective and not people_differ(part):
                # A floor and a few able people would fit pure chance a little better.
                unsettled = (task for task in part.tasks if given[task] is None)
                floors |= {task: Floor(task, 0.0, "undecided") for task in unsettled}
            elif None in own.floors:
                answers = count_answers("binomial", part.correct, part.trials)
                found = find_floors(answers, own, part.tasks, selective=selective)
                floors |= {floor.task: floor for floor in found}
    return list(floors.values())


def _blocks(
    responses: Responses, model: str, floors: list[Floor], slopes: bool, scale: str
) -> Iterator[tuple[str, Tensor, Responses, Specification]]:
    """A floor is a parameter of a block that holds its whole task, and is otherwise held fixed."""
    block, task = responses.blocks(model), responses.blocks("task")
    given = responses.trials.sum(0) > 0
    for index, name in enumerate(responses.block_names(model)):
        items = (block == index) & given
        if items.any():
            part = responses if items.all() else responses.select(items=items)
            elsewhere = task[given & ~items].tolist()
            levels = [
                None if floors[k].basis == "estimated" and k not in elsewhere else floors[k].level
                for k in dict.fromkeys(task[items].tolist())
            ]
            yield name, items, part, Specification(scale, part.blocks("task"), levels, slopes)


def _fit_blocks(
    responses: Responses, model: str, method: str, floors: list[Floor], slopes: bool, scale: str
) -> RaschFit:
    names, zero = responses.block_names(model), torch.zeros_like(responses.trials[0])
    columns = {"difficulty": zero + np.nan, "se": zero + np.nan, "extreme": zero + 1}
    columns |= {"slope": zero + 1, "floor": zero.clone()}
    population = zero.new_full((len(names), 3), torch.nan)
    fits: list[BlockFit] = []
    held = sum(floor.basis == "estimated" for floor in floors)
    for name, items, part, own in _blocks(responses, model, floors, slopes, scale):
        require_connected(part, name)
        fit = fit_rasch_block(part, method) if own.is_rasch else fit_marginal_block(part, own)
        for column, values in fit.columns.items():
            columns.setdefault(column, zero + np.nan)[items] = values.to(zero)
        population[names.index(name)] = zero.new_tensor([fit.mean, fit.sigma, fit.sigma_se])
        fits.append(fit)
        held -= own.floors.count(None)
    thresholds = [columns[n] for k in range(MAX_SCORE) if (n := f"threshold_{k + 1}") in columns]
    steps = [threshold - columns["difficulty"] for threshold in thresholds] or [zero]
    mean, sigma, sigma_se = population.T
    calibration = RaschCalibration(
        responses.items,
        model,
        method,
        names,
        responses.blocks(model),
        columns["difficulty"],
        columns["extreme"] == 0,
        mean,
        sigma,
        columns["slope"],
        columns["floor"],
        torch.stack(steps, 1),
        _usual_trials(responses),
        scale,
        chance=zero.new_tensor([floor.chance for floor in floors])[responses.blocks("task")],
    )
    log_likelihood = float(responses.log_binomial.sum()) + sum(f.log_likelihood for f in fits)
    parameters = held + sum(fit.parameters for fit in fits)
    counts = log_likelihood, parameters
    return RaschFit(responses, calibration, columns, sigma_se, *counts, floors, slopes)


def _usual_trials(responses: Responses) -> Tensor:
    """The mean number of answers to each item ``[items]``, from those who were given it."""
    trials = responses.trials
    if responses.ordinal or trials.max() <= 1:
        return torch.ones_like(trials[0])
    return (trials.sum(0) / (trials > 0).sum(0)).nan_to_num(1).round()


def _with_predictors(fit: RaschFit, of_people: Sequence[str], of_items: Sequence[str]) -> RaschFit:
    regressions, held = {}, sum(floor.basis == "estimated" for floor in fit.floors)
    for name, _, part, model in fit.by_block():
        regressions[name] = regress(part, model, of_people, of_items)
        held -= model.floors.count(None)
    return replace(
        fit,
        regressions=regressions,
        log_likelihood=sum(each.log_likelihood for each in regressions.values()),
        parameters=held + sum(each.parameters for each in regressions.values()),
    )
