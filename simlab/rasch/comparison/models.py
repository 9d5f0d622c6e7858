"""The ranked models on one table: their posteriors, their checks and their information criteria."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pandas as pd

from simlab.errors import UserError
from simlab.progress import UNWATCHED, Monitor, Progress, silent
from simlab.rasch.checks.exact import exact_tests
from simlab.rasch.checks.predictive import Sampled, predictive_checks
from simlab.rasch.checks.statistics import TableStatistics
from simlab.rasch.comparison.candidates import Candidate, Ranking
from simlab.rasch.comparison.extension import ExtensionFit, sample_extension
from simlab.rasch.data.responses import MODELS, Responses
from simlab.rasch.estimation.fit import fit_rasch
from simlab.rasch.inference.convergence import DEFAULT_SAMPLING, Sampling, Watch
from simlab.rasch.inference.threads import side_by_side
from simlab.rasch.mixture.modes import MixtureEstimate
from simlab.rasch.mixture.posterior import MixtureFit, sample_mixture

COLUMNS = ["model", "classes", "log_likelihood", "parameters", "aic", "bic"]

Fit = MixtureFit | ExtensionFit
Jobs = dict[str, Callable[[Progress], Any]]


@dataclass(frozen=True)
class Checks:
    """The statistics that models are checked on, and how many tables are drawn for each."""

    statistics: TableStatistics
    pairs: pd.DataFrame | None
    exact_draws: int
    replicates: int


@dataclass(eq=False)
class Comparison:
    """Samples and checks the paper's models, and the chosen one.

    A mixture whose sampling fails to converge is taken out of the ranking.
    """

    responses: Responses
    ranking: Ranking
    sampling: Sampling = DEFAULT_SAMPLING
    checks: Checks | None = None
    seed: int = 0
    progress: Progress = silent
    monitor: Monitor = UNWATCHED
    sampled: dict[str, Fit] = field(default_factory=dict)  # the posteriors, by the report's names
    exact: dict[str, pd.DataFrame] = field(default_factory=dict)  # tests, by a model's label
    predictive: dict[str, pd.DataFrame] = field(default_factory=dict)  # checks, likewise
    omitted: list[str] = field(default_factory=list)  # what could not be computed, and why

    def __post_init__(self) -> None:
        self._scored = self.ranking
        exact = self._exact_jobs()
        # If the chosen mixture does not converge, the next choice may not have been sampled yet.
        while (jobs := self._sampling_jobs()) or exact:
            results = side_by_side([*jobs.values(), *exact.values()], self.progress, "Sampling")
            self.sampled.update(zip(jobs, results, strict=False))
            self.exact.update(zip(exact, results[len(jobs) :], strict=True))
            fits = (fit for fit in self.sampled.values() if isinstance(fit, MixtureFit))
            self.ranking = self._scored.without([fit.estimate for fit in fits if not fit.converged])
            exact = {}
        self.sampled = dict(sorted(self.sampled.items(), key=lambda pair: _place(pair[1])))
        checked = self.checked if self.checks else []
        predicting = [partial(self._predictive, one) for one in checked]
        tables = side_by_side(predicting, self.progress, "Checking the models")
        self.predictive.update(zip((one.label for one in checked), tables, strict=True))

    @property
    def checked(self) -> list[Candidate]:
        """The paper's models that fill their classes, and the chosen one."""
        chosen = self.ranking.chosen
        wanted = (one for one in self.ranking.candidates if one.is_the_papers or one is chosen)
        return [one for one in wanted if not one.has_empty_class]

    @property
    def joint(self) -> MixtureFit | None:
        """The mixture over all items to describe: the chosen one, or else the paper's best."""
        estimate = self._joint()
        return None if estimate is None else self._fit_of(estimate, "")

    @property
    def by_task(self) -> dict[str, MixtureFit]:
        """Each task's mixture to describe."""
        return {task: self._fit_of(estimate, task) for task, estimate in self._by_task().items()}

    def models_table(self) -> pd.DataFrame:
        """The ranking beside the paper's Table 2, whose Rasch rows are joint ML fits."""
        return self._table(self.ranking, self.responses, joint_ml=True)

    def task_table(self, task: str) -> pd.DataFrame:
        """The same for the mixtures of one task, from one class on."""
        return self._table(self.ranking.within_tasks[task], self.responses.task(task).answered())

    def _joint(self) -> MixtureEstimate | None:
        best, mixtures = self.ranking.chosen, self.ranking.papers.only(_is_mixture)
        if not _is_mixture(best):
            if not mixtures.candidates:
                return None
            best = mixtures.chosen
        return None if best.has_empty_class else best.estimate

    def _by_task(self) -> dict[str, MixtureEstimate]:
        chosen, found = self.ranking.chosen, {}
        for task, within in self._scored.within_tasks.items():
            own = chosen.estimates.get(task)
            # Where a task chose one class, its smallest mixture still shows who is high or low.
            options = [
                one for one in (within.papers.chosen, *within.papers.candidates) if _is_mixture(one)
            ]
            if own is not None and own.classes > 1:
                found[task] = own
            elif options and options[0].ranked:
                found[task] = options[0].estimate
        return found

    def _fit_of(self, estimate: MixtureEstimate, task: str) -> MixtureFit:
        fit = self.sampled[_name(estimate, task)]
        assert isinstance(fit, MixtureFit)
        return fit

    def _sampling_jobs(self) -> Jobs:
        """For each posterior that is needed and not yet sampled; the slowest come first."""
        needed = [one for one in self.checked if self.checks or one.classes != 1]
        mixtures = [pair for one in needed for pair in one.estimates.items()]
        mixtures += self._by_task().items()
        mixtures.sort(key=lambda pair: -pair[1].classes)
        jobs: Jobs = {_name(one, task): partial(self._mixture, one, task) for task, one in mixtures}
        extended = (one for one in needed if one.extension and not one.two_abilities)
        jobs |= {one.label: partial(self._extension, one) for one in extended}
        return {name: job for name, job in jobs.items() if name not in self.sampled}

    def _mixture(self, estimate: MixtureEstimate, task: str, progress: Progress) -> MixtureFit:
        sampling = self.sampling
        if self._is_outdone(estimate) or self.sampled:  # the latter stands in for a failed one
            most = min(sampling.max_draws, max(sampling.max_draws // 4, sampling.draws))
            sampling = replace(sampling, max_draws=most)
        watch = Watch(_name(estimate, task), progress, self.monitor)
        return sample_mixture(estimate, sampling, self.seed, watch)

    def _is_outdone(self, estimate: MixtureEstimate) -> bool:
        """A simpler model of the paper's predicts better. Such a mixture mixes slowly."""
        papers = self._scored.papers.candidates
        return any(
            other.dimensions < one.dimensions and other.elpd > one.elpd
            for one in papers
            if _is_mixture(one) and one.estimate is estimate
            for other in papers
        )

    def _extension(self, candidate: Candidate, progress: Progress) -> ExtensionFit:
        assert candidate.extension is not None
        watch = Watch(candidate.label, progress, self.monitor)
        return sample_extension(*candidate.extension, self.sampling, self.seed, watch)

    def _exact_jobs(self) -> Jobs:
        """A floor or slopes leave no sufficient statistic, so only the paper's have exact tests."""
        if (checks := self.checks) is None:
            return {}
        test = partial(exact_tests, self.responses)
        return {
            one.label: partial(test, one.model, checks.pairs, checks.exact_draws, self.seed)
            for one in self.ranking.papers.candidates
            if one.model in MODELS
        }

    def _predictive(self, candidate: Candidate, progress: Progress) -> pd.DataFrame:
        assert self.checks is not None
        names = [_name(one, task) for task, one in candidate.estimates.items()]
        at_mode = candidate.two_abilities  # rotations of its loadings would keep chains from mixing
        parts: list[Sampled] = [
            at_mode or self.sampled[name] for name in names or [candidate.label]
        ]
        statistics, replicates = self.checks.statistics, self.checks.replicates
        return predictive_checks(statistics, parts, replicates, self.seed, progress)

    def _table(
        self, ranking: Ranking, responses: Responses, joint_ml: bool = False
    ) -> pd.DataFrame:
        fits = side_by_side([partial(self._maximum, one, joint_ml) for one in ranking.candidates])
        maxima = pd.DataFrame(fits, columns=["log_likelihood", "parameters", "omitted"])
        self.omitted += maxima.pop("omitted").dropna().tolist()
        table = ranking.table().join(maxima)
        deviance, count = -2 * table["log_likelihood"], table["parameters"]
        table["aic"] = deviance + 2 * count
        table["bic"] = deviance + math.log(responses.cells) * count
        marginal = ~table["model"].isin(MODELS if joint_ml else [])
        table["bic_people"] = (deviance + math.log(len(responses.people)) * count).where(marginal)
        return table[list(dict.fromkeys([*COLUMNS, *table]))].astype({"parameters": "Int64"})

    def _maximum(
        self, candidate: Candidate, joint_ml: bool, progress: Progress
    ) -> tuple[float, float, str | None]:
        """The highest log-likelihood, the parameters as the paper counts them, or why neither."""
        if two := candidate.two_abilities:
            return two.log_likelihood, two.parameter_count, None
        if candidate.model not in MODELS or not joint_ml:
            parts = candidate.estimates.values()
            count = sum(one.parameter_count for one in parts)
            return sum(one.log_likelihood for one in parts), count, None
        if candidate.additions:  # joint ML fits no floor, slope or shape
            return math.nan, math.nan, None
        try:
            fit = fit_rasch(self.responses, candidate.model, "jml")
        except UserError as error:  # the whole design is connected, but a block of it may not be
            reason = f"{candidate.label} has no joint ML fit, so no AIC or BIC. {error}"
            return math.nan, math.nan, reason
        return fit.log_likelihood, fit.parameters, None


def _is_mixture(candidate: Candidate) -> bool:
    return candidate.model == "mixture"


def _place(fit: Fit) -> tuple[bool, int, int]:
    """Mixtures of all items by their classes, then each task's, then the other models."""
    if not isinstance(fit, MixtureFit):
        return True, 0, 0
    return False, -len(fit.responses.tasks), fit.classes


def _name(estimate: MixtureEstimate, task: str) -> str:
    name = f"{estimate.classes} classes" if estimate.classes > 1 else "One ability"
    if estimate.coordinates.given is not None:
        name += " + floor"
    return f"{name} in {task}" if task else name
