"""Tables with a known truth, simulated without any of the code under test."""

import numpy as np
import pandas as pd
import torch
from scipy.special import expit, logit

from simlab.rasch.comparison.candidates import Candidate
from simlab.rasch.data.responses import Responses

TYPES = ["A", "PF", "PT", "CS", "CO", "SS", "SO", "RG", "RGB", "RP", "RPB"]
GROUPS = ["passive"] * 3 + ["relative"] * 4 + ["reflexive"] * 4
ITEMS = pd.DataFrame(
    {"task": ["SPM"] * 11 + ["OM"] * 11, "item": TYPES * 2, "sentence_group": GROUPS * 2}
)

# The paper's Table 8: the percent correct of each class.
TABLE_8 = [
    [97.4, 98.3, 97, 96.2, 91.5, 90, 80.4, 92.7, 86.9, 94.2, 95],
    [77.1, 63.2, 64.6, 81.3, 54.4, 73.8, 51.3, 61.3, 58.8, 74.4, 64.4],
    [96.5, 91.9, 90.6, 98.1, 87.4, 77.7, 45.8, 80.3, 82.9, 84.8, 86.5],
    [85, 45, 95, 87.5, 57.5, 0, 12.8, 52.5, 15.3, 87.5, 37.5],
    [98.6, 90, 30, 91.4, 85.7, 28.9, 11.8, 81.4, 85.7, 82.9, 87.1],
]
SPM, OM = np.split(logit(np.clip(TABLE_8, 2, 98) / 100), [2])
JOINT = np.hstack([SPM[[0, 1, 1]], OM])
SPM_CLASS, OM_CLASS = np.repeat([0, 1], [26, 16]), np.repeat([0, 1, 2], [31, 4, 7])


def table(logits, rng, trials=10, items=None, floor=0.0):
    """Responses drawn at these logits [people, items]."""
    people, columns = logits.shape
    if items is None:
        names = [f"i{j}" for j in range(columns)]
        items = pd.DataFrame({"task": "all", "item": names, "sentence_group": "all"})
    trials = np.broadcast_to(trials, logits.shape).copy()
    correct = rng.binomial(trials, floor + (1 - floor) * expit(logits))
    counts = (torch.tensor(part).double() for part in (correct, trials))
    return Responses(*counts, tuple(f"p{i}" for i in range(people)), items)


def two_classes(seed=0, people=24, trials=10, floor=0.0):
    """A small table: the first two thirds find the last items hard, and the others the first."""
    rng = np.random.default_rng(seed)
    profiles = np.array([[2.0, 1.5, 0.5, -0.5], [-1.5, -0.5, 1.0, 0.5]])
    member = (np.arange(people) >= 2 * people // 3).astype(int)
    return table(profiles[member] + rng.normal(0, 0.6, (people, 1)), rng, trials, floor=floor)


def paper_sized(model, seed, deviation=0.5):
    """42 people × 22 items × 10 trials from one of the models that are ranked."""
    rng = np.random.default_rng([seed, *model.encode()])
    if model == "mixture":
        logits = JOINT[OM_CLASS] + rng.normal(0, 0.8, (42, 1))
    elif model == "mixture_per_task":
        logits = np.hstack([SPM[rng.permutation(SPM_CLASS)], OM[OM_CLASS]])
        logits += rng.normal(0, 0.8, (42, 2)).repeat(11, axis=1)
    else:
        logits = np.hstack([SPM[SPM_CLASS], OM[OM_CLASS]]).mean(0) + rng.normal(0, 1, (42, 1))
        if model != "simple":
            block = pd.factorize(ITEMS[model])[0]
            logits += rng.normal(0, deviation, (42, block.max() + 1))[:, block]
    return table(logits, rng, items=ITEMS)


def classes_above_a_floor(seed, sizes=(31, 4, 7)):
    """The three classes of `paper_sized`, with a floor of a half in SPM and a fifth in OM."""
    rng = np.random.default_rng([seed, 3])
    logits = JOINT.repeat(sizes, 0) + rng.normal(0, 0.8, (42, 1))
    return table(logits, rng, items=ITEMS, floor=np.repeat([0.5, 0.2], 11))


def one_ability(truth, size, seed):
    """People × items × trials of one ability, in three sentence groups; 22 items are 2 tasks."""
    (people, count, trials), rng = size, np.random.default_rng([seed, *size, *truth.encode()])
    first = np.arange(count) < count / 2
    items = pd.DataFrame(
        {
            "task": np.where(first, "SPM", "OM") if count == 22 or "one task" in truth else "all",
            "item": [f"i{j}" for j in range(count)],
            "sentence_group": [f"g{j % 3}" for j in range(count)],
        }
    )
    ability = rng.normal(size=people)
    if truth == "skewed":  # an exponential tail of severe patients: a skewness of −2
        ability = 1 - rng.exponential(size=people)
    floor = {"floor": 0.5, "both": 0.5, "floor in one task": 0.5 * first}.get(truth, 0.0)
    slopes = np.exp(rng.normal(0, 0.3 if truth in ("slopes", "both") else 0, count))
    logits = slopes * (0.8 + 1.6 * ability[:, None] - rng.normal(0, 1, count))
    return table(logits, rng, trials, items, floor)


def caplan(outside, name="counts"):
    frame = pd.read_csv(outside / "rasch" / f"caplan2015_aphasia_{name}.csv")
    return Responses.from_frame(frame.rename(columns={"half": "task"}))


def candidate(model, dimensions, gain, noise=0.0, converged=True, **additions):
    """Sixteen people whose scores sum to ``gain``, with a standard error of about ``noise``."""
    pointwise = gain / 16 + noise / 4 * torch.tensor([1.0, -1.0] * 8, dtype=torch.float64)
    return Candidate(model, model, pointwise, dimensions, converged, **additions)


def two_abilities(correlation, people, floor, seed, items=14, trials=1, slope_sd=0.0):
    """Two normal abilities, of which each half of the items measures one; no classes."""
    rng = np.random.default_rng(
        [seed, people, items, trials, round(10 * correlation + 100 * floor)]
    )
    ability = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], people)
    half = (np.arange(items) >= items / 2).astype(int)
    logits = 1.6 * rng.lognormal(0, slope_sd, items) * ability[:, half] + rng.normal(
        0.3, 0.8, items
    )
    return table(logits, rng, trials, floor=floor)


def three_classes(people, seed):
    """The three classes of `paper_sized`, in the same shares, with any number of people."""
    rng = np.random.default_rng([seed, people])
    logits = JOINT[OM_CLASS[np.arange(people) * 42 // people]] + rng.normal(0, 0.8, (people, 1))
    return table(logits, rng, items=ITEMS)
