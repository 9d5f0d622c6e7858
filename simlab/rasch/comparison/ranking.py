"""All models on one footing: how well each predicts whole people whom it has not seen.

Every model has the same folds and priors. Its parameters are the posterior mode given the other
folds, and the held-out person's ability, block deviations and class are integrated out.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from simlab.errors import UserError
from simlab.progress import Progress, silent
from simlab.rasch.comparison.candidates import Candidate, Ranking
from simlab.rasch.comparison.extension import Extension
from simlab.rasch.comparison.hierarchical import Hierarchical
from simlab.rasch.comparison.rivals import Rival
from simlab.rasch.comparison.two_abilities import MIN_ITEMS, TwoAbilities
from simlab.rasch.data.responses import MODELS, Responses
from simlab.rasch.estimation.spread import people_differ
from simlab.rasch.inference.optimiser import Optimum
from simlab.rasch.inference.threads import one_thread, side_by_side
from simlab.rasch.mixture.collapsed import FAR
from simlab.rasch.mixture.modes import (
    MixtureEstimate,
    check_classes,
    most_classes,
    one_class,
    task_floors,
)
from simlab.rasch.mixture.parameters import Floors
from simlab.rasch.mixture.priors import DEFAULT_PRIORS, Priors
from simlab.seeds import torch_stream

MIN_PEOPLE = 6
POLISHED = 4  # of a fold's starts, those that climb to the top
ORDER = [*MODELS, "two_abilities", "mixture", "mixture_per_task"]

Job = Callable[[Progress], list[Candidate]]


def rank_models(
    responses: Responses,
    *,
    classes: Sequence[int] = range(2, 8),
    floor: str | float = "auto",
    chance: Mapping[str, float] | None = None,
    slopes: bool = True,
    folds: int = 7,
    priors: Priors = DEFAULT_PRIORS,
    starts: int = 24,
    seed: int = 0,
    progress: Progress = silent,
) -> Ranking:
    """Score every model that the design supports, without a guessing floor and with one.

    Args:
        classes: The numbers of classes to try, until one comes out empty. Then the largest that
            was passed over and fills its classes is ranked too.
        floor: The floor of the models that have one: a number, or ``auto`` or ``estimate`` to
            estimate each task's. ``none`` leaves those models out.
        chance: Tasks' known floors, which come before ``auto`` and before a number.
        slopes: Whether to rank the models that give items their own slopes, with one ability and
            with two.
        folds: Groups of people held out in turn.
        starts: Runs of the optimiser for each further class, in each fold.
    """
    responses = responses.answered()
    held_out = _folds(responses, folds, seed)
    floors = task_floors(responses, floor, chance)
    both: list[Floors] = [floors, {}] if any(level != 0 for level in floors.values()) else [{}]
    tables = {"": responses} | {task: responses.task(task) for task in _tasks(responses, held_out)}
    with one_thread():
        families = [
            (task, _Family(table, each, held_out, priors, seed))
            for task, table in tables.items()
            for each in both
            if not each or any(each[own] != 0 for own in table.tasks)
        ]
    jobs = _jobs(families, sorted(set(classes)), starts, slopes)
    scored: dict[str, list[Candidate]] = {task: [] for task in tables}
    results = side_by_side([job for _, job in jobs], progress, "Holding out people")
    for (task, _), candidates in zip(jobs, results, strict=True):
        scored[task] += candidates
    return replace(_assembled(scored), people_differ=people_differ(responses))


def _jobs(
    families: list[tuple[str, _Family]], classes: list[int], starts: int, slopes: bool
) -> list[tuple[str, Job]]:
    """Each family's fits with the name of its task, the slowest first."""
    jobs: list[tuple[str, Job]] = [
        (task, partial(family.mixtures, classes, starts)) for task, family in families
    ]
    for family in (family for task, family in families if not task):
        extended = [m for m in MODELS if m != "simple" and family.base.responses.supports(m)]
        jobs += [("", partial(family.hierarchical, model)) for model in reversed(extended)]
        if slopes and len(family.base.responses.items) >= MIN_ITEMS:
            jobs.append(("", family.two_abilities))
        jobs.append(("", partial(family.rivals, slopes)))
    return jobs


def _folds(responses: Responses, folds: int, seed: int) -> Tensor:
    """Who is held out in each fold ``[folds, people]``."""
    people = len(responses.people)
    if people < MIN_PEOPLE or len(responses.items) < 2:
        raise UserError(
            f"Ranking models by held-out people needs at least {MIN_PEOPLE} people and 2 items, "
            f"and the responses have {people} and {len(responses.items)}. Use rasch_fit instead."
        )
    check_classes(responses, 1)
    order = torch.randperm(people, generator=torch_stream(seed, "folds"))
    return torch.nn.functional.one_hot(order % folds).T.to(responses.trials)


def _tasks(responses: Responses, held_out: Tensor) -> list[str]:
    """The tasks, if there are several and every fold leaves enough people to fit each alone."""
    tasks = responses.tasks if responses.supports("task") else []
    trained = ((1 - held_out) @ responses.task(task).trials.any(1).double() for task in tasks)
    return [] if any(counts.min() < MIN_PEOPLE // 2 for counts in trained) else tasks


class _Family:
    """The models of one table that share their floors, and all start from one normal ability.

    The fits to everyone only describe, and decide when to stop: no fold starts from them, which
    would leak.
    """

    def __init__(
        self, responses: Responses, floors: Floors, held_out: Tensor, priors: Priors, seed: int
    ) -> None:
        self.present = responses.trials.sum(1) > 0
        self.held_out = held_out[:, self.present]
        self.base = one_class(responses.answered(), floors, priors, seed)
        self.search = replace(self.base.search, counted=1 - self.held_out)
        self.folds = self.search.one_class()
        self.floor = self.base.coordinates.given is not None

    def mixtures(self, classes: Sequence[int], starts: int, progress: Progress) -> list[Candidate]:
        """One class, which is the simple model, and then more."""
        estimate, found = self.base, self.folds
        scored, passed = [self._mixture(estimate, found)], []
        most = min(max(classes, default=1), most_classes(estimate.responses))
        while not scored[-1].has_empty_class and estimate.classes < most:
            progress("Adding classes", estimate.classes, most)
            estimate = estimate.grown(2 * starts)
            found = self.search.another_class(found.position[:, 0], starts, POLISHED)
            if estimate.classes in classes:
                scored.append(self._mixture(estimate, found))
            else:
                passed.append((estimate, found))
        if scored[-1].has_empty_class:  # it is a smaller mixture, which must not go unranked
            filled = [fit for fit in passed if not fit[0].has_empty_class]
            scored += [self._mixture(*fit) for fit in filled[-1:]]
        return scored

    def hierarchical(self, model: str, progress: Progress) -> list[Candidate]:
        """An ability per block of a Rasch model."""
        name = "Ability per " + " × ".join(MODELS[model]).replace("_", " ")
        return [self._extended(model, name, Hierarchical(self.base, model))]

    def two_abilities(self, progress: Progress) -> list[Candidate]:
        """Two abilities, with the items' loadings estimated."""
        return [self._extended("two_abilities", "Two abilities", TwoAbilities(self.base))]

    def rivals(self, slopes: bool, progress: Progress) -> list[Candidate]:
        """One ability with slopes, a free shape, or both."""
        forms = [(True, False), (False, True), (True, True)] if slopes else [(False, True)]
        scored = {k: self._extended("simple", "One ability", Rival(self.base, *k)) for k in forms}
        return [replace(one, slopes=k[0], free_shape=k[1]) for k, one in scored.items()]

    def _mixture(self, estimate: MixtureEstimate, found: Optimum) -> Candidate:
        size = estimate.classes
        parameters = estimate.coordinates.parameters(found.position[:, 0])
        likelihood = self.search.likelihood.suited_to(parameters, reach=FAR)
        fits = torch.cat([latent.log_likelihood for latent in likelihood.each(parameters)])
        pointwise = fits.new_zeros(len(self.present))
        pointwise[self.present] = (fits * self.held_out).sum(0)
        names = ("mixture", f"{size} classes") if size > 1 else ("simple", "One ability")
        converged = estimate.converged and bool(found.converged[:, 0].all())
        dimensions = estimate.coordinates.dimensions(size)
        return Candidate(*names, pointwise, dimensions, converged, {"": estimate}, floor=self.floor)

    def _extended(self, model: str, name: str, extension: Extension) -> Candidate:
        everyone = self.base.coordinates.position(self.base.parameters)[None]
        found = extension.fit(
            torch.cat([self.folds.position[:, 0], everyone]),
            torch.cat([self.search.counted, self.base.search.counted]),
        )
        pointwise = (extension.pointwise(found.position[:-1]) * self.held_out).sum(0)
        mode, converged = found.position[-1], bool(found.converged.all())
        fit = extension, mode
        return Candidate(model, name, pointwise, len(mode), converged, {}, fit, self.floor)


def _assembled(scored: dict[str, list[Candidate]]) -> Ranking:
    """The candidates in order, with the mixtures per task, and one model of a free shape."""

    def place(one: Candidate) -> tuple[int, bool, bool, bool, int]:
        return ORDER.index(one.model), one.free_shape, one.slopes, one.floor, one.dimensions

    within = {task: Ranking(sorted(own, key=place)) for task, own in scored.items() if task}
    candidates = [one for one in scored[""] if not one.free_shape]
    candidates.append(Ranking([one for one in scored[""] if one.free_shape]).chosen)
    if within:
        candidates += _per_task({task: ranking.papers for task, ranking in within.items()})
    # A task that is given no floor has the same mixtures in both.
    above = {task: ranking.only(lambda one: one.floor) for task, ranking in within.items()}
    if any(ranking.candidates for ranking in above.values()):
        candidates += _per_task({t: r if r.candidates else within[t] for t, r in above.items()})
    return Ranking(sorted(candidates, key=place), within)


def _per_task(within: dict[str, Ranking]) -> list[Candidate]:
    """The paper's winner: independent mixtures, each with the number of classes its task chose."""
    parts = {task: ranking.chosen for task, ranking in within.items()}
    if all(part.classes == 1 for part in parts.values()):
        # Without classes anywhere it is not a mixture, so give them to the task that minds least.
        options = {task: r.candidates[1] for task, r in within.items() if len(r.candidates) > 1}
        if not options:
            return []
        task = max(options, key=lambda name: options[name].elpd - parts[name].elpd)
        parts[task] = options[task]
    sizes = ", ".join(f"{task} {part.classes}" for task, part in parts.items())
    return [
        Candidate(
            "mixture_per_task",
            f"Classes per task ({sizes})",
            torch.stack([part.pointwise for part in parts.values()]).sum(0),
            sum(part.dimensions for part in parts.values()),
            all(part.converged for part in parts.values()),
            {task: part.estimate for task, part in parts.items()},
            floor=any(part.floor for part in parts.values()),
        )
    ]
