"""Each task's guessing floor: the level that the user gives, or the one that the data call for."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from torch import Tensor

from simlab.errors import UserError, suggestion
from simlab.rasch.estimation.irt.likelihood import Solution, fit_marginal
from simlab.rasch.estimation.irt.structure import Specification
from simlab.tables import fold

#: A forced choice among six has 0.17. Skewed abilities imitate a floor of up to about this.
MIN_FLOOR = 0.14
#: The likelihood-ratio χ² that a floor must reach: p = 0.025, as a floor cannot be negative.
EVIDENCE = 3.84
TWO_CHOICES = 0.5


class Floor(NamedTuple):
    """One task's floor, and the basis for it.

    ``not found`` and ``undecided`` both mean that the data called for none. If ``undecided``, they
    do not rule out the floor of a two-choice test either.
    """

    task: str
    level: float
    basis: Literal["none", "given", "estimated", "not found", "undecided"]
    se: float = math.nan

    @property
    def chance(self) -> float:
        """The chance level: for an estimated floor, that of a forced choice, 1/2, 1/3, …

        It is the lowest within the floor's 95% interval, so that nobody is put at chance by a
        level that is too high. If there is none, it is the nearest: people who answer below
        chance pull the estimate under the level that guessing gives.
        """
        if self.basis != "estimated":
            return self.level
        if self.level < MIN_FLOOR:
            return 0.0
        possible = (1 / k for k in range(2, 7) if abs(1 / k - self.level) <= 1.96 * self.se)
        return min(possible, default=1 / max(2, round(1 / self.level)))

    @property
    def is_open(self) -> bool:
        """Whether the level was left to the data."""
        return self.basis not in ("none", "given")


def given_floors(
    tasks: Sequence[str],
    floor: str | float | None = None,
    chance: float | None = None,
    task_chance: Mapping[str, float] | None = None,
) -> list[float | None]:
    """Each task's floor, as far as the keys fix it.

    ``task_chance`` comes before a number in ``floor``, and that before ``chance``. A floor that is
    left to the data is None.
    """
    own = {fold(task): level for task, level in (task_chance or {}).items()}
    for task in own.keys() - map(fold, tasks):
        raise UserError(f"task_chance: there is no task {task}. {suggestion(task, tasks)}")
    if floor == "estimate":
        return [None] * len(tasks)
    if floor == "none":
        return [0.0] * len(tasks)
    common = chance if floor is None or isinstance(floor, str) else float(floor)
    return [own.get(fold(task), common) for task in tasks]


def fixed_floor(task: str, level: float) -> Floor:
    """A floor that the keys fix."""
    return Floor(task, level, "given" if level else "none")


def find_floors(
    answers: Tensor, model: Specification, tasks: Sequence[str], *, selective: bool
) -> list[Floor]:
    """Estimate the floors that a model leaves open.

    If ``selective``, a floor is kept only if it is as high as a forced choice gives, improves the
    fit beyond chance, and is not better explained by unequal slopes.
    """
    best = fit_marginal(answers, model)
    if selective:
        best = _pruned(best)
        if not model.slopes and _estimated(best):
            best = _against_slopes(best)
    errors = best.covariance.diagonal()[best.parts["floor"]].sqrt().tolist()
    se, levels = dict(zip(_estimated(best), errors, strict=True)), _levels(best)
    floors = []
    for index, (task, given) in enumerate(zip(tasks, model.floors, strict=True)):
        if given is not None:
            floors.append(fixed_floor(task, given))
        elif index in se:
            floors.append(Floor(task, levels[index], "estimated", se[index] or math.nan))
        else:
            floors.append(Floor(task, 0.0, "undecided" if _may_guess(best, index) else "not found"))
    return floors


def _pruned(solution: Solution) -> Solution:
    """Without the estimated floors that are too low, or that add too little, the weakest first."""
    while tasks := _estimated(solution):
        levels = _levels(solution)
        if low := [task for task in tasks if levels[task] < MIN_FLOOR]:
            solution = _refit(solution, dict.fromkeys(low, 0.0))
            continue
        rivals = (_refit(solution, {task: 0.0}) for task in tasks)
        rival = max(rivals, key=lambda each: each.log_likelihood)
        if 2 * (solution.log_likelihood - rival.log_likelihood) > EVIDENCE:
            break
        solution = rival
    return solution


def _against_slopes(floored: Solution) -> Solution:
    """Flat items imitate a floor. If slopes fit better (by BIC), a floor must hold beside them."""
    answers, tasks = floored.answers, _estimated(floored)
    sloped = replace(floored.model, slopes=True)
    rival = fit_marginal(answers, _with_floors(sloped, dict.fromkeys(tasks, 0.0)))
    cost = (len(rival.point) - len(floored.point)) * math.log(len(answers))
    if 2 * (rival.log_likelihood - floored.log_likelihood) <= cost:
        return floored
    surviving = _estimated(_pruned(fit_marginal(answers, sloped)))
    lost = [task for task in tasks if task not in surviving]
    return _refit(floored, dict.fromkeys(lost, 0.0)) if lost else floored


def _may_guess(solution: Solution, task: int) -> bool:
    """Whether the floor of a two-choice test would fit a task about as well as none."""
    wrong, right = solution.answers.sum(0)[solution.model.task == task].T
    if (wrong - right > 4 * (wrong + right).sqrt()).any():
        return False  # an item is far below it
    guessing = _refit(solution, {task: TWO_CHOICES})
    return 2 * (solution.log_likelihood - guessing.log_likelihood) < EVIDENCE


def _estimated(solution: Solution) -> list[int]:
    return [task for task, floor in enumerate(solution.model.floors) if floor is None]


def _levels(solution: Solution) -> list[float]:
    floor, model = solution.items.floor, solution.model
    return [float(floor[model.task == task][0]) for task in range(len(model.floors))]


def _with_floors(model: Specification, levels: Mapping[int, float]) -> Specification:
    return replace(model, floors=[levels.get(task, old) for task, old in enumerate(model.floors)])


def _refit(solution: Solution, levels: Mapping[int, float]) -> Solution:
    return fit_marginal(solution.answers, _with_floors(solution.model, levels))
