"""Marginal ML against the package girth, and how each method grows with people.

    python benchmarks/rasch_mml.py

Each time is the best of five calls on data already in the package's own layout. simlab gives
standard errors, girth does not, and neither scores people. The gap is the largest difference from
simlab's centred difficulties; the peer marked "σ fixed" fits a smaller model, which agrees only as
far as the sample's σ is 1.
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import torch
from scipy.special import expit

from simlab.rasch import Responses, exact_tests, fit_rasch


def simulate(people: int, items: int, trials: int, missing: float = 0) -> tuple[np.ndarray, ...]:
    rng = np.random.default_rng(0)
    p = expit(rng.normal(size=(people, 1)) - rng.normal(size=items))
    given = trials * (rng.random(p.shape) >= missing)
    return rng.binomial(given, p), given


def table(correct: np.ndarray, trials: np.ndarray) -> Responses:
    people, items = correct.shape
    names = pd.DataFrame(
        {
            "task": [str(j % 2) for j in range(items)],
            "item": [str(j // 2) for j in range(items)],
            "sentence_group": "all",
        }
    )
    counts = (torch.from_numpy(part).double() for part in (correct, trials))
    return Responses(*counts, tuple(map(str, range(people))), names)


def timed(call: Callable[[], object], repeats: int = 5) -> tuple[float, float, object]:
    """The best wall and CPU seconds, and the result."""
    walls, cpus = [], []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        result = call()
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    return min(walls), min(cpus), result


def against_peers(missing: float) -> pd.DataFrame:
    import girth  # here, as the other benchmarks import this file

    correct, trials = simulate(10_000, 50, 1, missing)
    responses = table(correct, trials)
    for_girth = np.where(trials > 0, correct, girth.INVALID_RESPONSE).T

    def girth_one_slope() -> np.ndarray:
        fit = girth.onepl_mml(for_girth)
        return fit["Difficulty"] * fit["Discrimination"]

    calls = {
        "simlab": lambda: fit_rasch(responses, method="mml").difficulty.numpy(),
        "simlab, with the search for a floor": lambda: fit_rasch(responses).difficulty.numpy(),
        "girth onepl_mml": girth_one_slope,
        "girth rasch_mml (σ fixed)": lambda: girth.rasch_mml(for_girth)["Difficulty"],
    }
    rows = {name: timed(call) for name, call in calls.items()}
    ours, _, reference = rows["simlab"]
    return pd.DataFrame(
        [
            (name, wall, cpu, wall / ours, np.abs(found - np.mean(found) - reference).max())
            for name, (wall, cpu, found) in rows.items()
        ],
        columns=["package", "seconds", "cpu_seconds", "times_simlab", "gap"],
    )


def growth() -> pd.DataFrame:
    seconds = {}
    for people in (42, 420, 4200):
        responses = table(*simulate(people, 22, 10, missing=0.1))
        calls = {m: partial(fit_rasch, responses, method=m) for m in ("jml", "cml", "mml")}
        calls["exact tests, 200 draws"] = partial(exact_tests, responses, draws=200)
        seconds[f"{people} people"] = {name: timed(call, 3)[0] for name, call in calls.items()}
    return pd.DataFrame(seconds)


if __name__ == "__main__":
    digits = "{:.3g}".format
    for share in (0, 0.1):
        print(f"\nMarginal ML, 10,000 people × 50 binary items, {share:.0%} missing")
        print(against_peers(share).to_string(index=False, float_format=digits))
    print("\nSeconds for 22 items × 10 trials, 10% missing")
    print(growth().to_string(float_format=digits))
