"""Ten times the items: 200 against 2,000, with 300 people.

    python benchmarks/rasch_long.py [KIND ...] [--study]

Each time is in CPU seconds, for data already in memory. With --study it is of all that
`rasch_fit` computes, from a CSV file. The memory is the process's peak so far.
"""

import resource
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from rasch_mml import table, timed
from scipy.special import expit

from simlab.rasch import compare_groups, fit_rasch
from simlab.studies import rasch_fit
from simlab.studies.rasch_fit.keys import RaschFitConfig
from simlab.studies.result import Context

KINDS = {
    "plain": {},
    "slopes": {"slopes": True},
    "graded": {"scale": "graded"},
    "graded_slopes": {"scale": "graded", "slopes": True},
    "predictors": {"person_predictors": ["age"], "item_predictors": ["length"]},
    "dif": {},
    "dif_slopes": {"slopes": True},
    "dif_in_5_percent": {},
}


def simulate(kind, items):
    rng, keys = np.random.default_rng(items), KINDS[kind]
    people = pd.DataFrame({"age": rng.normal(60, 10, 300), "group": np.arange(300) % 2})
    slope = rng.lognormal(0, 0.3 * keys.get("slopes", 0), items)
    logits = rng.normal(size=(300, 1)) * slope - rng.normal(0, 0.8, items)
    if kind == "dif_in_5_percent":
        logits[::2, ::20] -= 1.5
    thresholds = [-0.7, 0.7] if "scale" in keys else [0]
    scores = (rng.random((*logits.shape, 1)) < expit(logits[..., None] - thresholds)).sum(-1)
    responses = table(scores, np.full_like(scores, len(thresholds)))
    names = responses.items.assign(task="all", item=range(items), length=rng.integers(3, 9, items))
    names["item"] = "w" + names["item"].astype(str)
    return replace(responses, items=names, covariates=people, ordinal="scale" in keys)


def in_memory(kind, responses):
    fit = fit_rasch(responses, **KINDS[kind])
    if kind.startswith("dif"):
        compare_groups(fit, responses.covariates["group"].set_axis(responses.people))


def seconds(kind, items, study):
    responses, repeats = simulate(kind, items), 3 if items < 1000 else 1
    if not study:
        return timed(lambda: in_memory(kind, responses), repeats)[1]
    with tempfile.TemporaryDirectory() as folder:
        files = {name: Path(folder, f"{name}.csv") for name in ("responses", "participants")}
        rows = responses.to_frame().drop(columns=["task", "sentence_group"])
        rows.drop(columns=[] if kind == "predictors" else "length").to_csv(
            files["responses"], index=False
        )
        people = responses.covariates[["age", "group"] if kind.startswith("dif") else ["age"]]
        people.to_csv(files["participants"], index_label="id")
        config = RaschFitConfig(**files, **KINDS[kind])
        return timed(lambda: rasch_fit.run(config, Context()), 1)[1]


if __name__ == "__main__":
    for kind in [word for word in sys.argv[1:] if word in KINDS] or KINDS:
        short, long = (seconds(kind, items, "--study" in sys.argv) for items in (200, 2000))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"{kind:17} {short:6.2f} s {long:6.2f} s {long / short:5.1f}× {peak:5.0f} MB",
            flush=True,
        )
