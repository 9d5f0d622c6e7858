"""Whether a person's ability changed between visits by more than the test's own error."""

from itertools import pairwise

import numpy as np
import pandas as pd
import torch
from scipy import special
from torch import Tensor

from simlab.rasch.data.responses import Responses
from simlab.rasch.estimation.abilities import ability_on_grid
from simlab.rasch.estimation.calibration import RaschCalibration
from simlab.rasch.estimation.scales import ItemModel
from simlab.rasch.scoring.saved import Calibration

ALPHA = 0.05


def reliable_change(
    calibration: Calibration, responses: Responses, persons: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Compare each visit with the one before, and the last with the first.

    Abilities that are drawn towards a population differ by less than their errors suggest. So p is
    from the score test of one ability at both visits, which rests on the answers alone. For a
    mixture it is from change / se. The visits may have different items. Guessing explains two
    visits that are both at chance, so their p is 1.

    ``responses`` has each person's visits in time order, and ``persons`` their scores if those are
    at hand. Where either visit was at chance, change and se are NaN, and only the direction is
    known.
    """
    persons = calibration.score(responses) if persons is None else persons
    if "visit" not in persons:
        persons = persons.assign(visit="")
    if "at_chance" not in persons:
        persons = persons.assign(at_chance=False)
    blocks = list(persons["block"].unique())
    tables = []
    for index, block in enumerate(blocks):
        own = persons[persons["block"] == block].reset_index(drop=True)
        earlier, later = _pairs(own[own["ability"].notna() | own["at_chance"]])
        before, after = (own.iloc[rows].reset_index(drop=True) for rows in (earlier, later))
        change, se = after["ability"] - before["ability"], np.hypot(after["se"], before["se"])
        z = _difference(before, after)
        if isinstance(calibration, RaschCalibration) and len(earlier):
            z = _score_test(*_answers(calibration, responses, index), earlier, later)
        p = np.where(before["at_chance"] & after["at_chance"], 1, 2 * special.ndtr(-np.abs(z)))
        at_chance = before["at_chance"] | after["at_chance"]
        visits = {"from_visit": before["visit"], "to_visit": after["visit"]}
        size = {"change": change.mask(at_chance), "se": se.mask(at_chance)}
        table = before[["person"]].assign(**visits, **size, p=p, reliable=p < ALPHA, block=block)
        direction = np.where(p < ALPHA, np.where(z > 0, "rise", "fall"), "")
        tables.append(table.assign(at_chance=at_chance, direction=direction))
    return pd.concat(tables, ignore_index=True)


def _difference(before: pd.DataFrame, after: pd.DataFrame) -> np.ndarray:
    """z of the later ability less the earlier. A visit at chance is only surpassed at its limit."""
    first, second = (
        visit["ability"].mask(visit["at_chance"], visit.get("at_most")) for visit in (before, after)
    )
    errors = (visit["se"].mask(visit["at_chance"], 0) for visit in (before, after))
    z = ((second - first) / np.hypot(*errors)).to_numpy(float)
    low, high = np.where(before["at_chance"], 0, -np.inf), np.where(after["at_chance"], 0, np.inf)
    return np.clip(z, low, high)


def _pairs(visits: pd.DataFrame) -> np.ndarray:
    """The rows of the earlier and the later visits ``[2, pairs]``."""
    pairs: list[tuple[int, int]] = []
    for rows in visits.groupby("person", sort=False).groups.values():
        pairs += pairwise(rows)
        if len(rows) > 2:
            pairs.append((rows[0], rows[-1]))
    return np.array(pairs, dtype=int).reshape(-1, 2).T


def _answers(
    calibration: RaschCalibration, responses: Responses, block: int
) -> tuple[ItemModel, Tensor]:
    items = (calibration.block == block) & calibration.difficulty.isfinite()
    aligned = calibration.align(responses)
    model = calibration.item_model.take(items).to(aligned.trials.device)
    return model, model.answers(aligned.correct[:, items], aligned.trials[:, items])


def _score_test(
    items: ItemModel, answers: Tensor, earlier: np.ndarray, later: np.ndarray
) -> np.ndarray:
    """z: how far apart the two visits pull from their common ability, in units of its error."""
    visits = torch.stack([answers[earlier], answers[later]])  # [2, pairs, items, categories]
    common = ability_on_grid(items, visits.sum(0))[0]
    score = (visits * items.scores(common)).sum(-1) @ items.slope
    information = (visits.sum(-1) * items.information(common)).sum(-1)
    pull = score / information
    return ((pull[1] - pull[0]) / information.reciprocal().sum(0).sqrt()).cpu().numpy()
