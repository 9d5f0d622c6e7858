"""Fit the constants that turn a history and a self-rating into learning, leaving each person out.

python benchmarks/bilinguals.py FOLDER [fit]

The folder has words.csv (whose column tested marks the pictures), features.csv and people.csv: age,
and for es and en aoa_, use_, self_rating_ and named_. Without `fit`, today's constants are scored.
"""

import sys
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from simlab import dislex
from simlab.dislex.clinical import proficiency
from simlab.dislex.network import histories

USE = {
    "LEAST_EXPOSURE": (0.06, 0.08, 0.1, 0.13),
    "SOLE_EXPOSURE": (0.45, 0.6, 0.8),
    "USE_POWER": (2, 3),
}
RATING = {"USUAL_RATING": (0.7, 0.85, 1.0), "RATING_POWER": (0.5, 1.0, 1.5, 2.0)}
CODES = ["es", "en"]

folder, fitting = Path(sys.argv[1]), "fit" in sys.argv[2:]
people = pd.read_csv(folder / "people.csv")
tested = pd.read_csv(folder / "words.csv").tested.to_numpy() == 1
lexicon = dislex.load_lexicon(folder / "words.csv", folder / "features.csv")
real = 100 * people[[f"named_{code}" for code in CODES]].to_numpy() / tested.sum()
everyone = np.arange(len(people))


def life_of(person: pd.Series, rated: bool) -> dislex.Life:
    """Spanish alone until English began, if that was later, and from then on the present use."""
    start, share = person.aoa_en * (person.aoa_en > person.aoa_es), person.use_es
    share /= person.use_es + person.use_en
    periods = (
        histories.Period(0, start, {"es": 1, "en": 0}),
        histories.Period(start, person.age, {"es": share, "en": 1 - share}),
    )
    life, ratings = dislex.History(periods).life(CODES), person.filter(like="self_rating")
    factors = proficiency.rating_factors(ratings.to_dict(), None).values()
    return proficiency.with_exposures(life, list(factors)) if rated else life


@cache
def named(life: dislex.Life) -> np.ndarray:
    speaker = dislex.train(lexicon, life, dislex.Model.spreading())
    return 100 * dislex.naming_chance(speaker).numpy()[:, tested].mean(1)


def errors(use: dict, rating: dict | None, instances: range) -> np.ndarray:
    """`[people, languages]`. Each person has speakers of their own."""
    with patch.dict(vars(histories), use), patch.dict(vars(proficiency), rating or {}):
        lives = [life_of(person, rating is not None) for _, person in people.iterrows()]
    scores = [
        [named(replace(life, seed=seed, instance=n)) for n in instances]
        for seed, life in enumerate(lives)
    ]
    return np.abs(np.mean(scores, axis=1) - real)


def settings(grid: dict) -> list[dict]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def best_for_the_others(each: list[np.ndarray], left_out: int) -> int:
    return int(np.argmin([np.delete(one, left_out, 0).sum() for one in each]))


others = (real.sum(0) - real) / (len(real) - 1)
print("The others' mean:", np.abs(others - real).mean(0).round(1))
if not fitting:
    for label, rating in (("History", None), ("With self-ratings", {})):
        print(f"{label}:", errors({}, rating, range(5)).mean(0).round(1), flush=True)
    sys.exit()

uses, ratings = settings(USE), settings(RATING)
by_use = [errors(use, None, range(1)) for use in uses]
chosen = [best_for_the_others(by_use, person) for person in everyone]
print("History, left out:", np.mean([by_use[n][p] for p, n in enumerate(chosen)], 0).round(1))
best = int(np.argmin([each.sum() for each in by_use]))
print("Best on all:", uses[best], "chosen in", chosen.count(best), "folds", flush=True)
by_rating = {n: [errors(uses[n], each, range(1)) for each in ratings] for n in {*chosen, best}}
own = [by_rating[n][best_for_the_others(by_rating[n], p)][p] for p, n in enumerate(chosen)]
print("With self-ratings, left out:", np.mean(own, 0).round(1))
print("Best on all:", ratings[np.argmin([each.sum() for each in by_rating[best]])])
