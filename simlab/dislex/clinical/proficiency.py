"""A patient's life before the stroke, as their history, self-ratings and scores shape it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import nan

import numpy as np
import torch

from simlab.dislex.assessment.tasks import naming_chance
from simlab.dislex.clinical.patients import Patient
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.model import Life, Model
from simlab.dislex.training.batches import train_many

# Fitted to healthy bilinguals by benchmarks/bilinguals.py: a rating, as a share of the top one,
# multiplies the exposure by (share / USUAL_RATING) ** RATING_POWER.
USUAL_RATING = 0.85
RATING_POWER = 0.55
LOWEST_RATING = 0.2  # below those that were fitted; no rating wipes a language out
DOUBLINGS = (-8.0, 4.0)  # of an exposure: the range in which a score is sought
BISECTIONS = 7
SPEAKERS = 2  # in each step of that search


def life_for(patient: Patient, lexicon: Lexicon, model: Model, seed: int = 0) -> Life:
    """The life of a patient's speakers under this model, given all that is known of the patient.

    A score from before the stroke is matched by training speakers, which takes some seconds.
    """
    history, top = patient.history, patient.top_rating
    life = history.under(model).life(patient.languages) if history else patient.life
    life = replace(life, seed=seed)
    if not patient.shaped:
        return life
    factors = {code: rating_factor(own / top) for code, own in patient.self_ratings.items() if top}
    life = with_exposures(life, [factors.get(code, 1) for code in patient.languages])
    return _match_scores(life, patient.pre_scores, lexicon, model)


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


def rating_factor(share: float) -> float:
    """What multiplies the exposure to a language that is rated at this share of the top."""
    return float((max(share, LOWEST_RATING) / USUAL_RATING) ** RATING_POWER)


def _match_scores(life: Life, scores: Mapping[str, float], lexicon: Lexicon, model: Model) -> Life:
    """Scale each language's exposure until healthy speakers name as the patient once did."""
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
