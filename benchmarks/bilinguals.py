"""Healthy speakers against real bilinguals' naming: the mean error in points, Spanish then English.

python benchmarks/bilinguals.py FOLDER fit|spreading|kiran2013

The folder has words.csv (whose column tested marks the pictures), features.csv and people.csv: age,
and for es and en aoa_, use_, self_rating_ and named_. With `fit`, each person's speakers have the
constants that were fitted to the other people. With a model, simlab's own constants are scored.
"""

import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax

from simlab import dislex
from simlab.dislex.clinical.proficiency import LOWEST_RATING, with_exposures
from simlab.dislex.network.histories import FITTED, Uptake

# The least and the sole exposure, the power and the head start.
USE = list(product(np.arange(5, 16) / 100, (0.2, 0.25, 0.3, 0.45), (1, 2, 3, 4, 6), (1, 1.5, 2)))
RATING = list(
    product((0.7, 0.8, 0.9, 1), (0.25, 0.5, 0.75, 1, 1.5))
)  # the usual one, and the power
LADDER = {"es": (0.02, 0.04, 0.07, 0.12, 0.25), "en": (0.05, 0.09, 0.15, 0.3, 0.8)}  # exposures
SPREADING = dislex.Model.spreading()

folder, mode = Path(sys.argv[1]), sys.argv[2]
table = pd.read_csv(folder / "people.csv").rename(
    columns=lambda c: c.replace("use_", "post_exposure_")
)
table = table.assign(baseline_es=0, baseline_en=0)
table[["post_exposure_es", "post_exposure_en"]] /= 100
people = dislex.read_patients(table).patients
tested = pd.read_csv(folder / "words.csv").tested.to_numpy() == 1
lexicons = {
    codes: dislex.load_lexicon(folder / "words.csv", folder / "features.csv", languages=codes)
    for codes in {person.languages for person in people}
}
real = 100 * table[["named_es", "named_en"]].to_numpy() / tested.sum()
shares = np.array([[each.history.periods[-1].use[code] for code in LADDER] for each in people])
early = np.array([[each.history.childhood(code) for code in LADDER] for each in people])
ratings = np.array(
    [[each.self_ratings[code] / each.top_rating for code in LADDER] for each in people]
)
everyone = range(len(people))


def named(n: int, life: dislex.Life, model: dislex.Model, instances: tuple[int, ...]) -> np.ndarray:
    """Person n's naming of the tested words. Each person has speakers of their own."""
    codes = people[n].languages
    lives = [replace(life, seed=n, instance=instance) for instance in instances]
    chances = [dislex.naming_chance(dislex.train(lexicons[codes], each, model)) for each in lives]
    means = 100 * np.mean(chances, 0)[:, tested].mean(1)
    return means[[codes.index(code) for code in LADDER]]


def report(label: str, predicted: object) -> None:
    print(f"{label}: {np.abs(predicted - real).mean(0).round(1)}", flush=True)


def regression(n: int, language: int) -> float:
    """Person n's naming from their self-rating, by the others' line."""
    given = table[f"self_rating_{list(LADDER)[language]}"].to_numpy()
    line = np.polyfit(np.delete(given, n), np.delete(real[:, language], n), 1)
    return np.polyval(line, given[n])


def ladder(n: int) -> np.ndarray:
    """Person n's naming at each exposure since their second language began, `[rungs, 2]`."""
    life = people[n].history.under(SPREADING).life(people[n].languages)
    rungs = zip(*(LADDER[code] for code in people[n].languages), strict=True)
    lives = [replace(life, exposure_l2=l2, changes=((life.delay, l1, l2),)) for l1, l2 in rungs]
    return np.array([named(n, each, SPREADING, (9,)) for each in lives])


def factors(rating: tuple[float, float] | None) -> np.ndarray:
    usual, power = rating or (1, 0)
    return (ratings.clip(LOWEST_RATING) / usual) ** power


def errors(curves: np.ndarray, use: tuple, rating: tuple | None = None) -> np.ndarray:
    """Each person's error under these constants, read off the mean `ladder` to save training."""
    logs = np.log(np.vectorize(Uptake(*use).exposure)(shares, early) * factors(rating))
    read = [np.interp(logs[:, k], np.log(LADDER[c]), curves[:, k]) for k, c in enumerate(LADDER)]
    # In SDs, so that neither language drowns the other.
    return (np.abs(np.transpose(read) - real) / real.std(0)).sum(1)


def posterior_mean(grid: list[tuple], summed_errors: np.ndarray) -> tuple:
    """Under Laplace errors with those SDs. With so few people, it is steadier than the best one."""
    return tuple(np.exp(softmax(-np.sqrt(2) * summed_errors) @ np.log(grid)).round(3).tolist())


def fit(curves: np.ndarray) -> list[tuple]:
    """The constants that are fitted without each person in turn, and last with everyone."""
    by_use, chosen = np.array([errors(curves, use) for use in USE]), []
    for others in [*(np.delete(everyone, n) for n in everyone), everyone]:
        use = posterior_mean(USE, by_use[:, others].sum(1))
        by_rating = np.array([errors(curves, use, rating) for rating in RATING])
        chosen.append((use, posterior_mean(RATING, by_rating[:, others].sum(1))))
    return chosen


def fitted_life(n: int, use: tuple, rating: tuple | None) -> dislex.Life:
    history = replace(people[n].history, uptake=Uptake(*use, FITTED.young_year))
    own = dict(zip(LADDER, factors(rating)[n], strict=True))
    return with_exposures(history.life(people[n].languages), [own[c] for c in people[n].languages])


report("The others' mean", (real.sum(0) - real) / (len(real) - 1))
report("A regression on the rating", [[regression(n, k) for k in (0, 1)] for n in everyone])
if mode == "fit":
    *folds, overall = fit(np.mean([ladder(n) for n in everyone[::3]], axis=0))
    print("Fitted to everyone:", overall, flush=True)
    for label, rated in (("History, left out", False), ("With ratings, left out", True)):
        lives = [fitted_life(n, use, own if rated else None) for n, (use, own) in enumerate(folds)]
        report(label, [named(n, lives[n], SPREADING, (0, 1, 2)) for n in everyone])
else:
    model = SPREADING if mode == "spreading" else dislex.Model()
    for label, shaped in (("History", False), ("With ratings", True)):
        each = [replace(person, shaped=shaped) for person in people]
        lives = [dislex.life_for(person, lexicons[person.languages], model) for person in each]
        report(label, [named(n, lives[n], model, (0, 1, 2)) for n in everyone])
