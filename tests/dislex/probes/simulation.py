"""Single-case studies with a known truth, most of them unlike what the analysis assumes."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

COURSES = {  # the general recovery in log odds, with treatment from time 0 to time 1
    "none": lambda t: 0 * t,
    "trend": lambda t: 1.6 * t,
    "decline": lambda t: -1.2 * t,
    "slowing": lambda t: 2.5 * (1 - np.exp(-1.5 * (t + 0.5))) - 1,
    "jump": lambda t: 2.0 * (t > 0),
    "late jump": lambda t: 2.0 * (t > 0.5),
}
CURVES = {  # the share of the final effect
    "step": lambda t: 1.0 * (t > 0),
    "climb": lambda t: t.clip(0, 1),
    "plateau": lambda t: 1 - np.exp(-4 * t.clip(0)),
}
PLANS = ("same", "alternate", "seldom", "twice")  # of the control's probes
NO_EFFECT = {
    "shared trend": {"course": "trend"},
    "slowing recovery": {"course": "slowing"},
    "shared decline": {"course": "decline", "levels": (0.5, 0.5)},
    "shared jump": {"course": "jump"},
    "late jump": {"course": "late jump"},
    "good and bad days": {"days": 0.7},
    "correlated days": {"days": 0.7, "memory": 0.8},
    "each set drifts": {"own_days": 0.4, "memory": 0.8},
    "jump, harder controls": {"course": "jump", "levels": (0.3, 0.04)},
    "jump, controls at floor": {"course": "jump", "levels": (0.2, 0.005)},
    "jump, controls at ceiling": {"course": "jump", "levels": (0.2, 0.98)},
    "jump in items": {"course": "jump", "scale": "items", "levels": (0.03, 0.4)},
    "all words chosen for failure": {"choice": "both", "levels": (0.4, 0.4), "baseline": 3},
    "trained words chosen for failure": {
        "choice": "trained",
        "levels": (0.5, 0.5),
        "baseline": 2,
        "spread": 0.7,
    },
    "few probes, unequal sets": {
        "course": "trend",
        "items": (20, 6),
        "baseline": 2,
        "treatment": 3,
        "days": 0.5,
    },
}


def control_days(plan, baseline, last):
    """The trained words are probed in the even sessions 2, 4, ..., `last`."""
    return {
        "same": np.arange(2, last + 1, 2),
        "alternate": np.arange(1, last + 2, 2),
        "seldom": np.array([1, 3, 2 * baseline + 5, last - 3, last + 1]),
        "twice": np.array([2, last]),
        "none": np.array([], int),
    }[plan]


def chosen_words(random, choice, chances, items):
    """The places of the trained and control words in a pool, given its baseline answers."""
    order = np.argsort(chances.sum(axis=0) + random.random(chances.shape[1]) / 2)
    if choice == "both":
        order = random.permutation(order[: sum(items)])
    elif choice == "trained":  # the controls are any of the others
        order[items[0] :] = random.permutation(order[items[0] :])
    return order[: items[0]], order[items[0] : sum(items)]


def simulate(
    patients,
    *,
    course="none",
    scale="log odds",
    effect=0.0,
    curve="climb",
    levels=(0.2, 0.2),
    items=(20, 20),
    baseline=5,
    treatment=8,
    plan="same",
    days=0.0,
    memory=0.0,
    own_days=0.0,
    spread=1.0,
    choice=None,
    seed=0,
    by_item=False,
):
    """A table of probes, and each patient's true gain in shares at each session.

    `effect` is the share of the unnamed words that treatment teaches. `days` and `own_days` are the
    deviations in log odds of days for both sets and for one, and `memory` their autocorrelation.
    """
    random, last = np.random.default_rng(seed), 2 * (baseline + treatment)
    sessions = np.arange(last + 2)
    time = (sessions - 2 * baseline) / (2 * treatment)
    probed = sessions[2::2], control_days(plan, baseline, last)
    tables, truths = [], []
    for patient in range(patients):
        noise = random.normal(size=(3, len(sessions)))
        for day in sessions[1:]:
            noise[:, day] = memory * noise[:, day - 1] + np.sqrt(1 - memory**2) * noise[:, day]
        pool = 3 * sum(items) if choice else sum(items)
        second = np.arange(pool) >= (pool if choice else items[0])
        odds = logit(np.array(levels))[1 * second] + random.normal(0, spread, pool)
        odds = odds + (days * noise[2] + own_days * noise[1 * second]).T
        recovery = COURSES[course](time)[:, None]
        if scale == "log odds":
            chance = expit(odds + recovery)
        else:
            chance = (expit(odds) + 0.15 * (recovery - recovery.min())).clip(0, 1)
        draws = random.random(chance.shape)
        words = np.flatnonzero(~second), np.flatnonzero(second)
        if choice:
            words = chosen_words(random, choice, (draws < chance)[probed[0][:baseline]], items)
        taught = effect * CURVES[curve](time)[:, None] * (1 - chance[:, words[0]])
        chance[:, words[0]] += taught
        truths.append(taught.mean(axis=1))
        for name, own, when in zip(("trained", "control"), words, probed, strict=True):
            named = 1 * (draws < chance)[np.ix_(when, own)]
            columns = {"session": when, "correct": named.sum(axis=1), "trials": len(own)}
            if by_item:
                columns = {"session": when.repeat(len(own)), "correct": named.ravel()}
                columns["item"] = np.tile(own, len(when))
            tables.append(pd.DataFrame({"patient": f"p{patient}", "set": name, **columns}))
    table = pd.concat(tables, ignore_index=True).assign(language="")
    table["phase"] = np.where(table.session > 2 * baseline, "treatment", "baseline")
    if not by_item:
        table["accuracy"] = table.correct / table.trials
    return table, np.array(truths)


def true_gains(found, truths):
    """The true gain in items at the session for which each verdict gives it."""
    sessions = np.arange(truths.shape[1])
    shares = [np.interp(at, sessions, own) for at, own in zip(found.session, truths, strict=True)]
    return found["items"].to_numpy() * shares
