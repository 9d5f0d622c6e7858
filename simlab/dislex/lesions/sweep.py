"""Dose and response: test a speaker over a range of strengths of a lesion, and sum that up."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from torch import Tensor

from simlab.dislex.assessment.outcomes import CORRECT, OUTCOMES, membership
from simlab.dislex.assessment.readouts import Peak, readout_of
from simlab.dislex.assessment.spreading import Spreading
from simlab.dislex.assessment.tasks import MEASURE, category_accuracy, score
from simlab.dislex.lesions.damage import Lesion
from simlab.dislex.lesions.kinds import Damage, Noise
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.layout import Layout, Task

KIND = ["site", "damage"]
ERRORS = list(OUTCOMES[1:])

SLOW_RATE = 0.02  # pathways that learn more slowly stay weak, and yield to far less noise
FAINT_NOISE = (0.02, 0.04, 0.06, 0.08)

Kinds = dict[tuple[str, str], Sequence[float]]
"""The strengths to try, for each site and name of a kind of damage."""


def default_strengths(site: str, damage: Damage, pathway_rate: float) -> Sequence[float]:
    """Strengths that take a speaker of the paper's size from healthy to floor."""
    if type(damage) is Noise and pathway_rate < SLOW_RATE and not site.endswith("_map"):
        return sorted({*FAINT_NOISE, *damage.strengths})
    return damage.strengths


def outcomes_at(
    lesion: Lesion, strengths: Sequence[float], scales: tuple[float, float], healthy: Tensor
) -> Tensor:
    """Each word's outcome at each strength, `[strengths, tasks, words]`.

    `scales` multiply the strengths in L1 and L2, and `healthy[tasks, words]` are the outcomes
    before the lesion.
    """
    layout, readout = lesion.speaker.layout, type(readout_of(lesion.speaker))
    # The paper's read-out uses a task's own routes alone, and neither of simlab's reads the row of
    # an idle unit.
    tasks = tasks_through(layout, lesion.site) if readout is Peak else layout.tasks
    if readout in (Peak, Spreading):
        patients = lesion.as_tested(strengths, *scales)
    else:
        patients = (lesion.at(strength, *scales) for strength in strengths)
    outcomes = healthy.byte().repeat(len(strengths), 1, 1)
    for row, strength, patient in zip(outcomes, strengths, patients, strict=True):
        if strength and tasks:
            row[list(map(layout.tasks.index, tasks))] = score(patient, tasks).byte()
    return outcomes


def outcome_rates(lexicon: Lexicon, outcomes: Tensor, healthy: Tensor) -> dict[str, np.ndarray]:
    """The accuracy, each error's share of all words, and the SD over categories of the loss."""
    rates = [(outcomes == code).numpy().mean(-1) for code in range(len(OUTCOMES))]
    columns = dict(zip(["accuracy", *ERRORS], rates, strict=True))
    if len(membership(lexicon)[0]) > 1:
        lost = (healthy == CORRECT).char() - (outcomes == CORRECT).char()
        columns["category_spread"] = category_accuracy(lexicon, lost).numpy().std(-1, ddof=1)
    return {name: values.ravel() for name, values in columns.items()}


def conditions(measures: pd.DataFrame, kinds: Kinds) -> pd.DataFrame:
    """The site, damage, strength, task and language of outcomes that were joined in this order."""
    rows = [(*kind, float(value)) for kind, strengths in kinds.items() for value in strengths]
    return pd.DataFrame(rows, columns=[*KIND, "strength"]).merge(measures, how="cross")


def half_loss(summary: pd.DataFrame, healthy: pd.Series) -> pd.DataFrame:
    """The strength at which each measure first falls to half its healthy level.

    It is interpolated between a `weaker` and a `stronger` one that were tried. A measure that is
    already halved at the weakest, or is not at the strongest, has no row.
    """
    rows = []
    for key, curve in summary.groupby(KIND + MEASURE, sort=False):
        half = healthy[key[2:]] / 2
        strengths, accuracy = curve.strength.to_numpy(), curve.accuracy.to_numpy()
        if half > 0 and (first := int(np.argmax(accuracy <= half))):
            span = [first, first - 1]
            found = np.interp(half, accuracy[span], strengths[span])
            rows.append((*key, found, strengths[first - 1], strengths[first]))
    return pd.DataFrame(rows, columns=[*KIND, *MEASURE, "half_loss", "weaker", "stronger"])


def moderate(
    layout: Layout, summary: pd.DataFrame, healthy: pd.Series, cut: Sequence[str] = ()
) -> pd.DataFrame:
    """Each lesion at the strength that leaves its main task nearest to half of healthy.

    Of strengths that do alike, as where a lesion does nothing, it is the greatest.
    """
    retained = summary.accuracy / summary.join(healthy.rename("healthy"), on=MEASURE).healthy
    main = [(s, *each) for s in summary.site.unique() for each in _main_measures(layout, s, cut)]
    rows = summary.assign(
        retained=retained.where(np.isfinite(retained)),
        main=summary.set_index(["site", *MEASURE]).index.isin(main),
    )
    worst = rows[rows.main].groupby([*KIND, "strength"], sort=False).retained.min().fillna(1)
    chosen = (worst - 0.5).abs().iloc[::-1].groupby(KIND, sort=False).idxmin()
    return rows[rows.set_index([*KIND, "strength"]).index.isin(chosen)]


def tasks_through(layout: Layout, site: str) -> Sequence[Task]:
    """The tasks whose routes pass through a site."""
    return [task for task in layout.tasks if any(map(task.uses, layout.site(site)))]


def _main_measures(layout: Layout, site: str, cut: Sequence[str]) -> list[tuple[str, str]]:
    """The first task that uses a site, in each language; one that has a route `cut` comes first."""
    tasks = tasks_through(layout, site) or layout.tasks
    tasks = [t for other in cut for t in tasks_through(layout, other) if t in tasks] or tasks
    return [(task.name, task.language) for task in tasks if task.name == tasks[0].name]
