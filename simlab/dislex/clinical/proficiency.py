"""How a self-rating, or a naming score from before the stroke, shapes a patient's life."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import nan

import numpy as np
import torch

from simlab.dislex.assessment.tasks import naming_chance
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.model import Life, Model
from simlab.dislex.training.batches import train_many
from simlab.errors import UserError

# Fitted to healthy bilinguals by benchmarks/bilinguals.py: a rating, as a share of the top one,
# multiplies the exposure by (share / USUAL_RATING) ** RATING_POWER.
USUAL_RATING = 0.85
RATING_POWER = 2.0
LOWEST_RATING = 0.2  # below those that were fitted; no rating wipes a language out
DOUBLINGS = (-8.0, 4.0)  # of an exposure: the range in which a score is sought
BISECTIONS = 7
SPEAKERS = 2  # in each step of that search


def with_exposures(life: Life, factors: Sequence[float]) -> Life:
    """The life with L1's and L2's exposure multiplied throughout, up to a chance of 1."""
    if set(factors) <= {1}:
        return life
    first, second = (*factors, 1)[:2]
    periods = [
        (epoch, min(float(l1 * first), 1), min(float(l2 * second), 1))
        for epoch, l1, l2 in life.periods()
    ]
    # A life with changes lets a little-used language's map unfold; see `hearing.clocks`.
    changes = tuple(periods[1:] or periods)
    return replace(life, exposure_l1=periods[0][1], exposure_l2=periods[0][2], changes=changes)


def rating_factors(ratings: Mapping[str, float], top: float | None) -> dict[str, float]:
    """What multiplies each rated language's exposure.

    Without the `top` of the scale, a patient's higher rating stands for it, so that a single
    rating says nothing.
    """
    if top and (highest := max(ratings.values(), default=0)) > top:
        raise UserError(f"a self-rating is {highest:g}, above top_rating={top:g}. Mend one.")
    top = top or (max(ratings.values()) if len(ratings) > 1 else 0)
    return {
        code: (max(rating / top, LOWEST_RATING) / USUAL_RATING) ** RATING_POWER
        for code, rating in ratings.items()
        if top > 0
    }


def match_scores(life: Life, scores: Mapping[str, float], lexicon: Lexicon, model: Model) -> Life:
    """Scale each language's exposure until healthy speakers name as a patient once did.

    Args:
        life: The patient's, with the seed of their speakers.
        scores: The share that they named before the stroke, for any of their languages.
        lexicon: The words, in their languages.
        model: That of their speakers.

    Returns:
        The life whose speakers came nearest to the scores.
    """
    aims = np.array([scores.get(code, nan) for code in lexicon.languages])
    if np.isnan(aims).all():
        return life
    low, high = (np.where(np.isnan(aims), 0, end) for end in DOUBLINGS)
    tried, errors = [], []
    for step in range(1 + BISECTIONS):
        doublings = (low + high) / 2 if step else 0 * low  # the life as it is comes first
        lives = [replace(with_exposures(life, 2**doublings), instance=n) for n in range(SPEAKERS)]
        batches = train_many(lexicon, lives, model, device="cpu")
        named = torch.stack([naming_chance(each) for batch in batches for each in batch])
        excess = np.nan_to_num(named.mean((0, 2)).numpy() - aims)
        low, high = np.where(excess > 0, low, doublings), np.where(excess > 0, doublings, high)
        tried.append(doublings)
        errors.append(np.abs(excess))
    return with_exposures(life, 2 ** np.choose(np.argmin(errors, axis=0), tried))
