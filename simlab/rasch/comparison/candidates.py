"""Models with their held-out scores, and the rule that chooses among them."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd
from torch import Tensor

from simlab.rasch.comparison.extension import Extension
from simlab.rasch.comparison.two_abilities import TwoAbilities, TwoAbilityFit
from simlab.rasch.data.responses import MODELS
from simlab.rasch.mixture.modes import MixtureEstimate
from simlab.rasch.mixture.parameters import MixtureParameters

CLEAR_LEAD = 4  # in elpd: the standard error of a smaller lead is unreliable


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model and its score."""

    model: str  # one of the Rasch models, two_abilities, mixture or mixture_per_task
    name: str  # for the report, before its floor, slopes and shape
    pointwise: Tensor  # [people]: the log probability of each one's answers when held out
    dimensions: int  # the parameters that remain once people are integrated out
    converged: bool  # in every fold
    estimates: dict[str, MixtureEstimate] = field(default_factory=dict)  # by task, or under ""
    extension: tuple[Extension, Tensor] | None = None  # if no mixture: the model, and its mode
    floor: bool = False
    slopes: bool = False
    free_shape: bool = False  # whether abilities need not be normal

    @property
    def additions(self) -> list[str]:
        """What it has that the paper's models have not."""
        return [name for name in ("floor", "slopes", "free_shape") if getattr(self, name)]

    @property
    def label(self) -> str:
        return " + ".join([self.name, *self.additions]).replace("free_shape", "free shape")

    @property
    def is_one_ability(self) -> bool:
        return self.model == "simple"

    @property
    def has_classes(self) -> bool:
        return self.model in ("mixture", "mixture_per_task")

    @property
    def is_the_papers(self) -> bool:
        return not self.additions and self.model != "two_abilities"

    @cached_property
    def two_abilities(self) -> TwoAbilityFit | None:
        """Its fit to everyone, if it is the model of two abilities."""
        if self.extension and isinstance(self.extension[0], TwoAbilities):
            return TwoAbilityFit(self.extension[0], self.extension[1], self.converged)
        return None

    @property
    def has_empty_class(self) -> bool:
        return any(one.classes > 1 and one.has_empty_class for one in self.estimates.values())

    @property
    def ranked(self) -> bool:
        """A mixture with an empty class is the smaller mixture under another name."""
        return self.converged and not self.has_empty_class

    @property
    def elpd(self) -> float:
        return float(self.pointwise.sum())

    @property
    def classes(self) -> int | None:
        """None for a mixture per task, which has a number for each."""
        if len(self.estimates) > 1:
            return None
        return self.estimate.classes if self.estimates else 1

    @property
    def kind(self) -> tuple[str, int | None]:
        """What it says about people, whatever its floor, slopes and shape."""
        return self.model, self.classes

    @property
    def estimate(self) -> MixtureEstimate:
        return next(iter(self.estimates.values()))

    @property
    def floors(self) -> dict[str, float]:
        """Each task's floor at the mode given everyone; empty without one."""
        fits: list[tuple[MixtureEstimate, MixtureParameters]]
        fits = [(one, one.parameters) for one in self.estimates.values()]
        if self.extension:
            model, mode = self.extension
            fits = [(model.base, model.parameters(mode))]
        return {
            task: level
            for estimate, (*_, floor) in fits
            if floor is not None
            for task, level in zip(estimate.responses.items["task"], floor.tolist(), strict=True)
        }

    def lead(self, other: Candidate) -> tuple[float, float]:
        """The difference in elpd, and its standard error, paired by person."""
        return self.elpd - other.elpd, _standard_error(self.pointwise - other.pointwise)

    def beats(self, other: Candidate) -> bool:
        """Whether it leads by more than one standard error."""
        lead, error = self.lead(other)
        return lead > error

    def clearly_beats(self, other: Candidate) -> bool:
        """By two standard errors, and by over ``CLEAR_LEAD``."""
        lead, error = self.lead(other)
        return lead > max(2 * error, CLEAR_LEAD)


@dataclass(frozen=True)
class Ranking:
    """Scored models, of which the first is the simple Rasch model."""

    candidates: Sequence[Candidate]
    within_tasks: dict[str, Ranking] = field(default_factory=dict)  # each task's own mixtures
    people_differ: bool = True  # whether people's totals vary more than by chance

    @property
    def best(self) -> Candidate:
        """The ranked model with the highest elpd, or the first if none is ranked."""
        ranked = (one for one in self.candidates if one.ranked)
        return max(ranked, key=lambda one: one.elpd, default=self.candidates[0])

    @property
    def chosen(self) -> Candidate:
        """The simplest ranked model within one standard error of the best.

        It keeps a floor, slopes or a free shape only if that gains over ``CLEAR_LEAD``.
        """
        best, ranked = self.best, [one for one in self.candidates if one.ranked]
        close = min((one for one in ranked if not best.beats(one)), key=_simplicity, default=best)
        alike = (one for one in ranked if one.kind == close.kind)
        as_good = (one for one in alike if close.elpd - one.elpd <= CLEAR_LEAD)
        plainer = [one for one in as_good if set(one.additions) < set(close.additions)]
        return min(plainer, key=lambda one: (len(one.additions), -one.elpd), default=close)

    @property
    def one_ability(self) -> Ranking:
        """The models of one ability."""
        return self.only(lambda one: one.is_one_ability)

    @property
    def papers(self) -> Ranking:
        """The paper's models, which have no floor, no slopes and normal abilities."""
        return self.only(lambda one: one.is_the_papers)

    @property
    def two_abilities(self) -> TwoAbilityFit | None:
        """The fit of two abilities, if it is ranked; with a floor if the rule chooses one."""
        both = self.only(lambda one: one.ranked and one.model == "two_abilities")
        return both.chosen.two_abilities if both.candidates else None

    def only(self, wanted: Callable[[Candidate], bool]) -> Ranking:
        """Some of the models."""
        return Ranking([one for one in self.candidates if wanted(one)])

    def without(self, unconverged: Collection[MixtureEstimate]) -> Ranking:
        """With every model that holds one of these mixtures marked unconverged."""
        marked = [
            replace(one, converged=False) if {*one.estimates.values()} & {*unconverged} else one
            for one in self.candidates
        ]
        within = {task: inner.without(unconverged) for task, inner in self.within_tasks.items()}
        return Ranking(marked, within, self.people_differ)

    def table(self) -> pd.DataFrame:
        """A row per model. Rank 1 is the chosen one, and the other ranked ones follow by elpd."""
        best, chosen = self.best, self.chosen
        ranked = [one for one in self.candidates if one.ranked]
        ranked.sort(key=lambda one: (one is not chosen, -one.elpd))
        rows = [
            {
                "model": one.model,
                "classes": one.classes,
                "elpd": one.elpd,
                "elpd_se": _standard_error(one.pointwise),
                "rank": ranked.index(one) + 1 if one.ranked else None,
                **dict(zip(("difference", "difference_se"), one.lead(best), strict=True)),
                "converged": one.converged,
                "empty_class": one.has_empty_class,
                "label": one.label,
                "floor": one.floor,
                "slopes": one.slopes,
                "free_shape": one.free_shape,
            }
            for one in self.candidates
        ]
        return pd.DataFrame(rows).astype({"classes": "Int64", "rank": "Int64"})


def _simplicity(one: Candidate) -> tuple[bool, int, int, float]:
    """One ability in any form; then fewer parameters, fewer factors, and the better score."""
    return not one.is_one_ability, one.dimensions, len(MODELS.get(one.model, ())), -one.elpd


def _standard_error(pointwise: Tensor) -> float:
    return math.sqrt(len(pointwise)) * float(pointwise.std())
