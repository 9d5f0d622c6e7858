"""Slopes, the graded model and two abilities against R's mirt, on 10,000 people × 50 items.

    python benchmarks/rasch_mirt.py [RSCRIPT [MODEL ...]]

RSCRIPT is the Rscript of an R that has mirt. Both fit data that are already in memory, mirt with
its defaults. With one ability simlab also gives standard errors, and mirt does not. simlab's time
is the best of three calls, and mirt's the best of two.
"""

import resource
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from rasch_mml import table, timed
from scipy.special import expit

from simlab.rasch import fit_rasch, fit_two_abilities

MIRT = """
suppressMessages(library(mirt))
arguments <- commandArgs(TRUE)
scores <- as.matrix(read.csv(arguments[1], header = FALSE))
factors <- as.integer(arguments[3])
times <- matrix(0, 2, 2)
for (k in 1:2) {
  times[k, ] <- system.time(fit <- mirt(scores, factors, arguments[2], verbose = FALSE))[c(3, 1)]
}
cat(apply(times, 2, min), sprintf("%.3f", logLik(fit)))
"""
MODELS = {
    "slopes": ("binomial", "2PL", [0], 1),
    "graded": ("graded", "graded", [-1, 0, 1], 1),
    "two_abilities": ("binomial", "2PL", [0], 2),
}


def simulate(thresholds: list[int], factors: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    ability = rng.normal(size=(10_000, 1))
    if factors == 2:  # one for each half of the items; they correlate by 0.5
        ability = (ability + rng.normal(size=(10_000, 2)).repeat(25, 1)) / 2**0.5
    logits = ability * rng.lognormal(0, 0.3, 50) - rng.normal(size=50)
    return (rng.random((*logits.shape, 1)) < expit(logits[..., None] - thresholds)).sum(-1)


def in_simlab(responses, scale: str, factors: int) -> float:
    if factors == 2:
        return fit_two_abilities(responses).log_likelihood
    return fit_rasch(responses, method="mml", slopes=True, scale=scale).log_likelihood


def in_mirt(rscript: str, scores: np.ndarray, kind: str, factors: int) -> list[float]:
    """Wall and CPU seconds, and the log-likelihood."""
    with tempfile.TemporaryDirectory() as folder:
        script, data = Path(folder, "fit.R"), Path(folder, "scores.csv")
        script.write_text(MIRT)
        np.savetxt(data, scores, "%d", ",")
        printed = subprocess.check_output([rscript, script, data, kind, str(factors)], text=True)
    return [float(number) for number in printed.split()]


if __name__ == "__main__":
    rows = {}
    for name in sys.argv[2:] or MODELS:
        scale, kind, thresholds, factors = MODELS[name]
        scores = simulate(thresholds, factors)
        responses = table(scores, np.full_like(scores, len(thresholds)))
        responses = replace(responses, ordinal=scale != "binomial")
        wall, cpu, log_likelihood = timed(partial(in_simlab, responses, scale, factors), 3)
        theirs = in_mirt(sys.argv[1] if len(sys.argv) > 1 else "Rscript", scores, kind, factors)
        rows[name] = {
            "seconds": wall,
            "mirt_seconds": theirs[0],
            "ratio": theirs[0] / wall,
            "cpu_ratio": theirs[1] / cpu,
            "log_likelihood_above_mirt": log_likelihood - theirs[2],
        }
    print(pd.DataFrame(rows).T.to_string(float_format="{:.3g}".format))
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
