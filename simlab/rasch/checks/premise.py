"""Whether one scale holds: a test of overall fit, and of local dependence between items.

Given ability, the model takes all answers to be independent. So two items' residuals should not
correlate (Yen's Q3), nor should any set of them (the first contrast), nor a run of neighbours (a
testlet). No residual should follow ability, and a cell's trials should vary as a binomial. Each
statistic is placed among those of tables drawn from the fitted model.

Those tables are not refitted. Instead, what a refit would absorb is projected out of every table
alike, the observed one included. That also keeps unequal slopes from passing for dependence.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from simlab.rasch.checks.cell_scores import CellScores
from simlab.rasch.estimation.fit import RaschFit
from simlab.rasch.estimation.margins import CHUNK
from simlab.rasch.estimation.population import Integrator, Population
from simlab.rasch.estimation.scales import ItemModel, count_answers
from simlab.rasch.inference.threads import one_thread
from simlab.seeds import numpy_stream

ALPHA = 0.05
MIN_PEOPLE, MIN_ITEMS = 10, 4
#: Tables drawn: as many as hold `CELLS` cells in all, within these limits.
REPLICATES, CELLS = (39, 199), 3_000_000
TESTS = ["first contrast", "testlet", "closest pair", "slopes", "trials"]
TESTLET_SIZES = range(3, 9)
MAX_PAIRS = 1000  # that are listed


@dataclass(frozen=True, eq=False)
class Premise:
    """The tests of one scale."""

    p: float  #: of overall fit: of the most extreme of the tests, allowing for their number
    tests: pd.DataFrame  #: each test's observed and expected statistic, and its own p
    dependence: pd.DataFrame  #: pairs of items, with q3, z, and a p that allows for their number
    sets: dict[str, list[str]]  #: the items of the first contrast, and of the likeliest testlet
    replicates: int  #: how many tables were drawn

    @property
    def failed(self) -> list[str]:
        """If the model is rejected, the tests that reject it."""
        return self.tests["test"][self.tests["p"] <= ALPHA].tolist() if self.p <= ALPHA else []

    @property
    def together(self) -> list[str]:
        """The items that go together: a set of them, or else the dependent pairs."""
        if failed := [test for test in self.failed if test in self.sets]:
            return self.sets[failed[0]]
        pairs = self.dependence[self.dependence["p"] <= ALPHA]
        return (pairs["item"] + " with " + pairs["other_item"]).tolist()


class _Block(NamedTuple):
    """One scale's items that have a difficulty, at each person's first visit."""

    labels: np.ndarray
    items: ItemModel
    population: Population
    answers: Tensor  # [people, items, categories]


@one_thread()
def check_premise(fit: RaschFit, seed: int = 0) -> Premise | None:
    """Test whether each block of a fit is one scale: its overall fit, and local dependence.

    The result is None if no block has 4 items, and 10 people who differ.
    """
    blocks = list(_blocks(fit))
    if not blocks:
        return None
    count = int(np.clip(CELLS // fit.responses.trials.numel(), *REPLICATES))
    rng = numpy_stream(seed, "premise")
    statistics, pairs, sets = zip(*(_tested(block, count, rng) for block in blocks), strict=True)
    by_block = np.array(statistics)  # [blocks, tables, tests]
    pooled = np.hstack([by_block[..., :3].max(0), by_block[..., 3:].mean(0)])
    repeated = any(block.answers.sum(-1).max() > 1 for block in blocks)
    table = pd.DataFrame(pooled, columns=TESTS).loc[:, [True, True, True, not fit.slopes, repeated]]
    tests = pd.DataFrame({"observed": table.iloc[0], "expected": table[1:].mean(), "p": _p(table)})
    dependence = pd.concat(pairs).nlargest(MAX_PAIRS, "z").reset_index(drop=True)
    closest = table["closest pair"].to_numpy()[1:, None]
    dependence["p"] = (1 + (closest >= dependence["z"].to_numpy()).sum(0)) / len(table)
    roots = table.clip(lower=0) ** (1 / 3)  # about normal, so that the tests share the 5% evenly
    p = float(_p(((roots - roots.mean()) / roots.std()).max(axis=1)))
    strongest = {TESTS[k]: sets[by_block[:, 0, k].argmax()][k] for k in (0, 1)}
    return Premise(p, tests.reset_index(names="test"), dependence, strongest, count)


def _tested(
    block: _Block, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, pd.DataFrame, list[list[str]]]:
    """The statistics ``[1 + count, tests]``, the observed first; its pairs; its two sets."""
    pairs = _Pairs(CellScores.of(block.items, block.answers, block.population))
    observed, z = _statistics(block, block.answers[None], pairs)
    drawn = [_statistics(block, tables, pairs)[0] for tables in _drawn(block, count, rng)]
    loading = _first_contrast(z)[1][0].cpu().numpy()
    heavier = loading * np.sign((loading**3).sum()) > 0.6 * loading.std()
    statistics = torch.cat([observed, *drawn]).cpu().numpy()
    sums, runs = _testlets(z)
    sets = [block.labels[items].tolist() for items in (heavier, runs[int(sums.argmax())])]
    return statistics, pairs.table(z[0], block.labels), sets


def _p(statistics: pd.Series | pd.DataFrame) -> float | pd.Series:
    """The share of the tables whose statistic is as high as that of the first, the observed."""
    return (statistics >= statistics.iloc[0]).mean()


def _blocks(fit: RaschFit) -> Iterator[_Block]:
    if (marginal := fit.marginal) is None:
        return
    calibration, responses = marginal.calibration, fit.responses
    for index, name in enumerate(calibration.blocks):
        items = (calibration.block == index) & calibration.estimable
        part = responses.select(responses.trials[:, items].any(1), items)
        # A person's visits share whatever they find hard about an item.
        part = part.select(people=~pd.Index(part.people).duplicated())
        enough = len(part.people) >= MIN_PEOPLE and len(part.items) >= MIN_ITEMS
        if enough and calibration.has_population(index) and name not in fit.unmeasured:
            model = calibration.item_model.take(items)
            population = Population(calibration.mean[[index]], calibration.sigma[[index]])
            labels = np.array(responses.labels, dtype=object)[items.cpu().numpy()]
            yield _Block(labels, model, population, model.answers(part.correct, part.trials))


def _drawn(block: _Block, count: int, rng: np.random.Generator) -> Iterator[Tensor]:
    """Batches of tables like the block's, at draws from each person's posterior of ability."""
    nodes, posterior = Integrator(block.answers)(block.items, block.population)
    chances = block.items.log_probabilities(nodes).exp().cpu().numpy()
    below, given = posterior.weights.cumsum(0).cpu().numpy()[:-1], block.answers.sum(-1)
    size = max(1, CHUNK // (given.numel() + 4 * len(given.T) ** 2))
    trials, limits = given.long().cpu().numpy(), np.moveaxis(chances.cumsum(-1), -1, 0)[:-1]
    for done in range(0, count, size):
        node = (rng.random((min(size, count - done), 1, len(given))) > below).sum(1)
        if trials.max() > 1:
            score = rng.binomial(trials, chances[node, :, 1].clip(max=1))
        else:
            uniform = rng.random((*node.shape, len(given.T)))
            score = np.sum([uniform > limit[node] for limit in limits], axis=0)
        scores = given.new_tensor(score * (trials > 0))
        yield count_answers(block.items.scale, scores, given, chances.shape[-1])


def _statistics(block: _Block, tables: Tensor, pairs: _Pairs) -> tuple[Tensor, Tensor]:
    """The statistics ``[tables, tests]``, and each pair's z ``[tables, items, items]``."""
    cells = CellScores.of(block.items, tables.flatten(0, 1), block.population)
    score, variance, ability, slope_score = (
        values.float().view(tables.shape[:3])
        for values in (cells.score, cells.variance.clamp(min=0), cells.by_slope, cells.slope_score)
    )

    def total(values: Tensor) -> Tensor:
        return values.sum(1, keepdim=True)

    weight = total(variance) + 1e-6
    centre = total(variance * ability) / weight
    slope_score, ability = total(slope_score - centre * score), ability - centre
    information = total(variance * ability.square()) + 1e-6
    # Take out what each item's difficulty and slope would absorb, and what the SD of ability would.
    absorbed = total(score) / weight + ability * total(score * ability) / information
    residual = score - variance * absorbed
    slope_score -= information * slope_score.sum(2, True) / information.sum(2, True)
    dispersion = (total(residual.square()) + 1) / (weight + 1)
    z = pairs.z(residual / dispersion.sqrt())
    statistics = [
        _first_contrast(z)[0] / len(z[0]) ** 0.5,
        _testlets(z)[0].amax(1),
        z.amax((1, 2)),
        (slope_score.square() / (information + 0.5)).mean((1, 2)),
        dispersion.mean((1, 2)),
    ]
    return torch.stack(statistics, 1), z


class _Pairs:
    """What the model expects of the covariance between each two items' residuals."""

    def __init__(self, cells: CellScores) -> None:
        self.variance, absorbed = cells.variance.clamp(min=0).float(), cells.absorbed.float()
        # The half keeps one person's two rare errors from making a dependent pair.
        self.error = (self.variance.T @ self.variance + 0.5).sqrt()
        self.shortfall = (absorbed.T @ absorbed / self.error).fill_diagonal_(0)
        self.squares = self.shortfall.square()

    def z(self, residual: Tensor) -> Tensor:
        """``[tables, items, items]``, from residuals ``[tables, people, items]``.

        Estimating each person's ability gives their residuals a negative covariance. Each item's
        part in that follows its slope, and so is fitted to each table by least squares.
        """
        z = (residual.mT @ residual).div_(self.error)
        z.diagonal(dim1=1, dim2=2).zero_()
        pull, weight = torch.einsum("tjk,jk->tj", z, self.shortfall), self.squares.sum(1) + 1e-12
        part = torch.zeros_like(pull)
        for _ in range(10):  # Jacobi's method, damped
            part += 2 / 3 * ((pull - part @ self.squares) / weight - part)
        return z.addcmul_(self.shortfall, part[:, None] + part[..., None], value=-1)

    def table(self, z: Tensor, labels: np.ndarray) -> pd.DataFrame:
        """The most dependent pairs that anyone answered, with z as a correlation too."""
        shared = self.variance.T @ (self.variance > 0).float()
        ranked = z.where((shared * shared.T).triu(1) > 0, -torch.inf).flatten()
        top, places = ranked.topk(min(MAX_PAIRS, int(ranked.isfinite().sum())))
        q3 = top * (self.error / (shared * shared.T).sqrt()).flatten()[places]
        first, second = labels[np.array(np.divmod(places.cpu().numpy(), len(z)))]
        columns = {"q3": q3.double().cpu().numpy(), "z": top.double().cpu().numpy()}
        return pd.DataFrame({"item": first, "other_item": second, **columns})


def _testlets(z: Tensor) -> tuple[Tensor, list[slice]]:
    """The z of all the pairs within each run of neighbouring items ``[tables, runs]``; the runs."""
    sums, runs = [], []
    for size in TESTLET_SIZES[: z.shape[1] - 3]:
        squares = z.unfold(1, size, 1).unfold(2, size, 1).diagonal(dim1=1, dim2=2)
        sums.append(squares.sum((1, 2)) / (2 * size * (size - 1)) ** 0.5)
        runs += [slice(first, first + size) for first in range(squares.shape[-1])]
    return torch.cat(sums, 1), runs


def _first_contrast(z: Tensor) -> tuple[Tensor, Tensor]:
    """Each matrix's largest eigenvalue and its vector, in a Krylov space, as `eigh` is cubic."""
    vectors = [z.take_along_dim(z.norm(dim=1, keepdim=True).argmax(2, keepdim=True), 2)]
    while len(vectors) < min(12, z.shape[1]):
        vectors.append(torch.nn.functional.normalize(z @ vectors[-1]))
    basis = torch.linalg.qr(torch.cat(vectors, 2).double()).Q.to(z)
    values, turns = torch.linalg.eigh(basis.mT @ z @ basis)
    return values[:, -1], (basis @ turns)[..., -1]
