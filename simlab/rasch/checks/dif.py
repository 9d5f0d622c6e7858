"""Differential item functioning: do groups of people, at equal ability, find an item as hard?"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from simlab.errors import UserError, listing
from simlab.rasch.checks.anchoring import Anchored, anchor
from simlab.rasch.checks.group_fit import upper_tail
from simlab.rasch.data.responses import Responses
from simlab.rasch.estimation.fit import RaschFit, fit_rasch
from simlab.rasch.estimation.scales import count_answers
from simlab.stats.multiplicity import holm

MIN_GROUP = 5
MAX_GROUPS = 10


@dataclass(frozen=True, eq=False)
class Dif:
    """Each group's difficulties on the anchor items' scale, and tests of their differences."""

    difficulties: pd.DataFrame  # task, item, group, difficulty, se, and any slope
    tests: pd.DataFrame  # task, item, contrast, chi_square, dispersion, p, p_holm, anchor
    sizes: dict[str, int]
    small_groups: list[str]  # left out
    untested: list[str]  # items on which the groups cannot be compared
    slopes: bool  # whether the items had their own slopes, as asked or as the data called for
    chi_square: float  # the score test of all items at once
    df: int
    dispersion: float
    p: float


def compare_groups(
    responses: Responses | RaschFit, groups: pd.Series, model: str = "simple"
) -> Dif:
    """Test each item, and all at once, for a difference between groups at equal ability.

    Each group has its own mean and SD of ability. The items follow the fitted model, and a floor
    that was left to the data is estimated again with the groups, even if none was found: a weaker
    group lies nearer to any floor, which would pass for DIF. Where items have their own slopes,
    each item's one test is of its difficulty and its slope together.

    ``responses`` is a fit, or a table to which the default ``model`` is then fitted. ``groups`` has
    each person's group, indexed by id, or each row's in the table's order.
    """
    fit = responses if isinstance(responses, RaschFit) else fit_rasch(responses, model)
    people = list(fit.responses.people)
    if list(groups.index) != people:
        groups = groups[~groups.index.duplicated()].reindex(people)
    sizes = pd.Series(people).groupby(groups.to_numpy(), sort=False).nunique()
    names = _large_groups(sizes)
    blocks, places = _by_block(fit, pd.Index(names).get_indexer(pd.Index(groups)))
    if not len(places) or (tests := pd.concat(b.tests for b in blocks))["p"].isna().all():
        raise UserError(
            "DIF needs two items that some pass and some fail within each of two groups. A group "
            "at ceiling says nothing about the order of the items."
        )
    tested = np.argsort(places)[tests["p"].notna().to_numpy()[np.argsort(places)]]
    items = fit.responses.items[["task", "item"]].iloc[places[tested]].reset_index(drop=True)
    tests = items.join(tests.iloc[tested].reset_index(drop=True))
    tests.insert(list(tests).index("anchor"), "p_holm", holm(tests["p"]))
    difficulty = np.concatenate([block.difficulty for block in blocks])[tested]
    se = np.concatenate([block.se for block in blocks])[tested]
    columns = {"difficulty": difficulty, "se": se}
    if sloped := any(block.slopes is not None for block in blocks):
        slopes = [np.ones_like(b.se) if b.slopes is None else b.slopes for b in blocks]
        columns["slope"] = np.concatenate(slopes)[tested]
    by_group = pd.concat(
        items.assign(group=name, **{key: values[:, k] for key, values in columns.items()})
        for k, name in enumerate(names)
    )
    return Dif(
        by_group.reset_index(drop=True),
        tests,
        {name: int(sizes[name]) for name in names},
        [name for name in sizes.index if name not in names],
        np.delete(np.array(fit.responses.labels, dtype=object), places[tested]).tolist(),
        sloped,
        *_all_items(blocks),
    )


def _large_groups(sizes: pd.Series) -> list[str]:
    names = [name for name in sizes.index if sizes[name] >= MIN_GROUP]
    if not 2 <= len(names) <= MAX_GROUPS:
        raise UserError(
            f"DIF compares 2 to {MAX_GROUPS} groups of at least {MIN_GROUP} people, and the groups "
            f"are {listing(f'{name} ({size})' for name, size in sizes.items()) or 'empty'}."
        )
    return names


def _by_block(fit: RaschFit, group: np.ndarray) -> tuple[list[Anchored], np.ndarray]:
    """The tests of each block that two groups took, and the places of their items in the table."""
    blocks, places = [], [np.zeros(0, dtype=int)]
    is_open = {floor.task: floor.is_open for floor in fit.floors}
    for _, items, part, model in fit.by_block():
        taken = (group >= 0) & part.trials.any(1).cpu().numpy()
        given = part.trials[taken].any(0)
        if len(np.unique(group[taken])) < 2 or given.sum() < 2:
            continue
        part = part.select(people=taken)
        floors = [None if is_open[t] else f for t, f in zip(part.tasks, model.floors, strict=True)]
        answers = count_answers(model.scale, part.correct, part.trials)
        person = model.task.new_tensor(pd.factorize(np.array(part.people))[0])
        member = answers.new_tensor(np.eye(group.max() + 1)[group[taken]])
        blocks.append(anchor(answers, member, person, replace(model, floors=floors), len(items)))
        places.append(np.flatnonzero(items.cpu().numpy()))
    return blocks, np.concatenate(places)


def _all_items(blocks: list[Anchored]) -> tuple[float, int, float, float]:
    """The blocks' score tests summed: χ², df, the dispersion and p."""
    chi_square, df, mean, variance, residual_df = np.sum([b.overall for b in blocks], axis=0)
    if not df:
        return np.nan, 0, np.nan, np.nan
    effective = 2 * mean**2 / variance  # Satterthwaite's df
    p = upper_tail(chi_square / mean * effective, effective, residual_df)
    return float(chi_square), int(df), float(mean / df), float(p)
