"""Forecasts of real treatment series from their first three probes, beside two simple ones.

python benchmarks/forecasts.py ITEM_PROBES.csv [kiran2013|spreading]

The table is Wambaugh et al.'s (2017), of apraxia of speech: patient, session, condition, set,
phase, item and correct. Each condition is fitted apart, so that nobody is their own cohort.
"""

import sys

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from simlab import dislex

path, kind = [*sys.argv[1:], "kiran2013"][:2]
items = pd.read_csv(path).query("set == 'trained' and phase in ['baseline', 'treatment']")
keys = ["condition", "patient", "session", "phase"]
counts = items.groupby(keys).correct.agg(correct="sum", trials="size").reset_index()
model = dislex.Model.spreading() if kind == "spreading" else dislex.Model()
life, lexicon = dislex.scenario(55, 0, (0.45, 0.0)), dislex.load_lexicon(languages="en")
patient = dislex.Patient(name="", languages=("en",), life=life, baselines=(0,))
stroke = dislex.Stroke([dislex.train(lexicon, each, model) for each in patient.lives(2)])


def logistic(series: pd.DataFrame, sessions: pd.Series) -> pd.Series:
    """The binomial regression on the sessions completed, through the baseline and three probes."""
    known = series[series.treatments <= 6]

    def loss(line: np.ndarray) -> float:
        odds, wrong = line[0] + line[1] * known.treatments, known.trials - known.correct
        return -(known.correct * log_expit(odds) + wrong * log_expit(-odds)).sum()

    start, slope = minimize(loss, [0, 0]).x
    return expit(start + slope * sessions)


tables = []
for _, own in counts.groupby("condition"):
    probes = dislex.read_probes(own.drop(columns="condition").assign(language="en"))
    baselines = probes.query("phase == 'baseline'").groupby("patient").accuracy.mean()
    patients = [
        dislex.Patient(name=name, languages=("en",), life=life, baselines=(score,), treated="en")
        for name, score in baselines.items()
    ]
    fit = dislex.fit_treatment([dislex.dose_response(each, stroke) for each in patients], probes)
    for name, later in fit.backtests.groupby("patient"):
        curve = logistic(probes[probes.patient == name], later.treatments)
        tables.append(later.assign(logistic=curve))
tested = pd.concat(tables, ignore_index=True)
errors = 100 * tested[["forecast", "last_probe", "logistic"]].sub(tested.observed, axis=0).abs()
errors["covered"] = 100 * tested.observed.between(tested.low, tested.high)
errors["width"] = 100 * (tested.high - tested.low)
print(len(tested), "probes:", errors.mean().round(1).to_dict())
