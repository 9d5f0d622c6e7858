"""The share of simulated studies that tell two groups apart, by size and test length.

For the intervals, studies take turns among several plausible populations: bootstrap resamples of
the trained speakers, or draws from a pilot's posterior. How far these disagree widens them. The
mean over resamples would flatten a curve, so the speakers' power is that of the pool as it stands.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
import torch
from scipy.special import ndtri

from simlab.errors import UserError
from simlab.progress import Progress, silent
from simlab.rasch.data.responses import Responses
from simlab.rasch.inference.threads import side_by_side
from simlab.rasch.mixture.batch import two_class_chances
from simlab.rasch.mixture.modes import MAX_LOGITS
from simlab.seeds import numpy_stream, torch_stream
from simlab.stats.intervals import critical_value, wilson_interval
from simlab.stats.rank_tests import mann_whitney_rows
from simlab.studies.virtual_cohort.keys import FEWEST, POPULATIONS, PowerConfig, VirtualCohortConfig
from simlab.studies.virtual_cohort.measures import CLASSES, adjusted_rand_index

STARTS = 8  # of the search for a two-class mixture
MAX_STEP = 3  # the ratio of two neighbouring sizes
MAX_NUMBERS = 50_000_000  # in one table of all the studies


@dataclass(frozen=True, eq=False)
class Recruits:
    """People who took one test, and who of them is in each study."""

    length: int | None  # None for the description, which has one
    measures: pd.DataFrame  # a row per person
    studies: np.ndarray  # rows `[studies, 2, largest size]`; a smaller study takes the first
    responses: Responses | None = None  # given, their classes are tested too
    populations: int = POPULATIONS
    clusters: int = POPULATIONS  # how many the populations are resamples of
    resampled: np.ndarray | None = None  # the populations' studies, if `studies` do not take turns


def lengths_of(config: VirtualCohortConfig, items: int) -> list[int]:
    """The tests' lengths in trials: those asked for, or 1, 3 and all words for each item."""
    words = config.battery.words
    return sorted(set(config.power.lengths or [items * min(n, words) for n in (1, 3, words)]))


def sizes_of(config: PowerConfig) -> list[int]:
    """Those asked for, and more in a wide gap: a power of 100% does not say where 80% was."""
    sizes = set(config.sizes)
    for small, large in pairwise(sorted(sizes)):
        steps = math.ceil(math.log(large / small, MAX_STEP) - 1e-9)
        sizes |= {round(size) for size in np.geomspace(small, large, steps + 1).tolist()}
    return sorted(sizes)


def check_work(config: PowerConfig, numbers: int = 4) -> None:
    """Refuse what would not fit in memory, with so many numbers for each person of a study."""
    needed = config.replicates * 2 * max(config.sizes) * numbers
    if needed > MAX_NUMBERS:
        raise UserError(
            f"The studies of the power curves would hold {needed:,} scores; the limit is "
            f"{MAX_NUMBERS:,}. Lower power.replicates, or the largest of power.sizes."
        )


def recruit(
    length: int | None,
    measures: pd.DataFrame,
    clusters: np.ndarray,
    config: PowerConfig,
    seed: int,
    responses: Responses | None = None,
) -> Recruits:
    """Studies from a pool of two groups, whose people both have these `clusters[people]`.

    Each population resamples whole clusters. A study then draws its people independently.
    """
    stream, people, count = numpy_stream(seed, "recruiting"), len(clusters), int(clusters.max()) + 1
    resampled = np.empty((config.replicates, 2, max(config.sizes)), dtype=np.int64)
    for population in range(POPULATIONS):
        weights = np.bincount(stream.integers(count, size=count), minlength=count)[clusters]
        own = resampled[population::POPULATIONS]
        own[:] = stream.choice(people, own.shape, p=weights / weights.sum())
    first_rows = people * np.arange(2)[:, None]
    studies = stream.integers(people, size=resampled.shape) + first_rows
    return Recruits(
        length, measures, studies, responses, POPULATIONS, count, resampled + first_rows
    )


def power_curves(
    tested: Sequence[Callable[[], Recruits]],
    config: PowerConfig,
    seed: int,
    progress: Progress = silent,
) -> pd.DataFrame:
    """A row per measure, length and size. Each set of recruits is made only when its turn comes."""
    rows, sizes = [], sizes_of(config)
    for done, make in enumerate(tested):
        recruits = make()
        jobs = [partial(_points, recruits, size, config, seed) for size in reversed(sizes)]
        task = f"Simulating studies ({done + 1} of {len(tested)})"
        for points in reversed(side_by_side(jobs, progress, task)):
            rows += points
    table = pd.DataFrame(rows).astype({"length": "Int64"})
    order = list(table["measure"].unique())
    return table.sort_values("measure", key=lambda names: names.map(order.index), kind="stable")


def share(
    found: np.ndarray, populations: int, clusters: int = POPULATIONS, power: float | None = None
) -> dict[str, float]:
    """The power, and Wilson's 95% interval for as many independent studies as these are worth.

    Its variance is that between populations, by a one-way analysis, plus that of the simulation.
    The power is the share `found`, unless other studies have given it.
    """
    mean, worth = float(found.mean()), float(len(found))
    power = mean if power is None else power
    if populations > 1 and 0 < mean < 1:
        blocks = [found[population::populations] for population in range(populations)]
        spread = np.var([block.mean() for block in blocks], ddof=1)
        chance = np.mean([block.var(ddof=1) / len(block) for block in blocks])
        variance = max(spread - chance, 0) + spread / populations
        freedom = min(populations, clusters) - 1  # resamples know no more than the clusters do
        variance *= (critical_value(freedom) / critical_value()) ** 2
        worth = mean * (1 - mean) / max(variance, mean * (1 - mean) / len(found))
    low, high = wilson_interval(mean * worth, worth)
    return {"power": power, "low": min(float(low), power), "high": max(float(high), power)}


def sizes_needed(curves: pd.DataFrame, target: float) -> pd.DataFrame:
    """The people a group for the target power, and the range that the intervals allow."""
    rows = []
    for _, curve in curves.groupby(["measure", "length"], sort=False, dropna=False):
        sizes = curve["size"].to_numpy()
        needed, low, high = (_crossing(sizes, curve[c], target) for c in ("power", "high", "low"))
        last = f"{sizes[-1]}, where power is {curve['power'].iloc[-1]:.0%}"
        notes = {
            f"may be under {sizes[0]}": low == sizes[0] > FEWEST,
            f"may be over {sizes[-1]}": needed is not None and high is None,
            f"not reached by {last}": needed is None,
        }
        note = "; ".join(line for line, applies in notes.items() if applies)
        rows.append((*curve.iloc[0][["measure", "length"]], needed, low, high, note))
    numbers = ["length", "size_needed", "low", "high"]
    table = pd.DataFrame(rows, columns=["measure", *numbers, "note"])
    return table.astype(dict.fromkeys(numbers, "Int64"))


def _crossing(sizes: np.ndarray, power: pd.Series, target: float) -> int | None:
    """Where a curve reaches the target for good. Between sizes, its probit is linear in √size."""
    short = np.flatnonzero(power < target)
    if not len(short):
        return int(sizes[0])
    if short[-1] == len(sizes) - 1:
        return None
    around = slice(short[-1], short[-1] + 2)
    probits = ndtri(power.iloc[around].clip(0.001, 0.999))
    root = np.interp(ndtri(target), probits, np.sqrt(sizes[around]))
    return math.ceil(root**2 - 1e-9)


def _points(
    recruits: Recruits, size: int, config: PowerConfig, seed: int, progress: Progress
) -> list[dict[str, object]]:
    """Each measure's power with so many people a group, and its false positives."""
    points: list[dict[str, object]] = []
    for measure in _measures(recruits, config):
        measured = partial(_measured, recruits, measure, size, config, seed)
        values = measured(recruits.studies)
        shuffled = numpy_stream(seed, "shuffling").permuted(values, axis=1)
        found, false = (_p_values(each) < config.alpha for each in (values, shuffled))
        by_population = found
        # A resample holds the same people, so where all their studies agree it has little to add.
        if recruits.resampled is not None and found.any() and not found.all():
            by_population = _p_values(measured(recruits.resampled)) < config.alpha
        point: dict[str, object] = {"measure": measure, "length": recruits.length, "size": size}
        point |= share(by_population, recruits.populations, recruits.clusters, float(found.mean()))
        point |= {"studies": len(found), "false_positives": false.mean()}
        if measure == CLASSES:
            truth = np.arange(2 * size) < size
            agreements = [adjusted_rand_index(truth, chances > 0.5) for chances in values]
            point["adjusted_rand_index"] = float(np.mean(agreements))
        points.append(point)
    return points


def _measures(recruits: Recruits, config: PowerConfig) -> list[str]:
    names, responses = list(recruits.measures), recruits.responses
    if responses and config.class_replicates and 2 * len(responses.items) <= MAX_LOGITS:
        names.append(CLASSES)
    return names


def _measured(
    recruits: Recruits, measure: str, size: int, config: PowerConfig, seed: int, studies: np.ndarray
) -> np.ndarray:
    """A measure in each study, `[studies, 2 × size]` with the first group first."""
    studies = studies[..., :size].reshape(-1, 2 * size)
    if measure != CLASSES:
        return recruits.measures[measure].to_numpy()[studies]
    assert recruits.responses is not None
    samples = torch.from_numpy(studies[: config.class_replicates])
    generator = torch_stream(seed, "class starts", size)
    return two_class_chances(recruits.responses, samples, STARTS, generator).numpy()


def _p_values(values: np.ndarray) -> np.ndarray:
    """Mann–Whitney tests of each row's halves. People without a score are left out."""
    # Equal scores must tie: their rounding errors vary with a person's place, and so their group.
    first, second = np.split(values.round(9), 2, axis=1)
    return mann_whitney_rows(first, second)
