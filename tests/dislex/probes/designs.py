"""Multiple baselines and other designs, on a scale and with noise unlike `simulation.py`'s."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri


class Words(NamedTuple):
    """A set of words, the days on which it is probed, and the day after which it is treated."""

    name: str
    days: tuple[int, ...]
    start: float
    patient: int = 0
    items: int = 15
    level: float = 0.15
    failed: int = 0  # its words are those that were failed on so many first probes


def daily(last, every=1, first=1):
    return tuple(range(first, last + 1, every))


def with_control(days=(1, 3, 8, 14), **both):
    return [Words("trained", daily(14), 4, **both), Words("control", days, 4, **both)]


DESIGNS = {
    "control set": with_control(daily(14)),
    "control, four probes": with_control(),
    "control, before and after": with_control((2, 15)),
    "100 words, five probes": [
        Words(n, (1, 2, 6, 10, 14), 4, items=100) for n in ("trained", "control")
    ],
    "one probe before, one after": [Words(n, (1, 14), 4, items=40) for n in ("trained", "control")],
    "three sets in turn": [Words(f"set {n}", daily(22), 4 + 4 * n) for n in range(3)],
    "four patients in turn": [Words("trained", daily(14 + 3 * n), 4 + 3 * n, n) for n in range(4)],
    "from zero": with_control(level=0.002, items=10),
    "both sets failed twice": with_control(level=0.45, failed=2),
    "trained words failed thrice": [
        Words("trained", daily(13), 3, level=0.6, failed=3),
        Words("control", daily(13, 2), 3, level=0.6),
    ],
    "lone set": [Words("trained", daily(14), 4)],
    "lone set, failed thrice": [Words("trained", daily(13), 3, level=0.45, failed=3)],
}
RECOVERIES = {  # in probits, by day
    "none": lambda day: 0 * day,
    "trend": lambda day: 0.07 * day,
    "S-curve": lambda day: 1.3 * ndtr((day - 7) / 2),
    "jump": lambda day: 1.0 * (day > 4),
}


def studies(design, count, recovery="none", days=0.0, effect=0.0, spread=0.6, seed=0):
    """Yield tables of probes with each one's true gain, each study in a language of its own.

    A patient's days follow a heavy-tailed autoregression with the deviation `days`, and patients
    recover at their own rates. Treatment teaches the share `effect` of the words in ten days.
    """
    random, calendar = np.random.default_rng(seed), np.arange(40)
    for study in range(count):
        form, tables = {}, []
        for patient in {words.patient for words in design}:
            shocks = random.standard_t(5, 60) * np.sqrt(0.6)
            noise = np.convolve(shocks, 0.8 * 0.6 ** np.arange(21), "valid")
            form[patient] = days * noise + RECOVERIES[recovery](calendar) * random.uniform(0.7, 1.3)
        for words in design:
            when = np.array(words.days)
            ease = random.normal(
                ndtri(words.level) * np.hypot(1, spread),
                spread,
                3000 if words.failed else words.items,
            )
            chance = ndtr(ease + form[words.patient][when, None])
            draws = random.random(chance.shape)
            kept = np.argsort((draws < chance)[: words.failed].sum(axis=0), kind="stable")[
                : words.items
            ]
            chance, draws = chance[:, kept], draws[:, kept]
            taught = effect * (words.name != "control") * np.clip((when - words.start) / 10, 0, 1)
            gain = taught[:, None] * (1 - chance)
            columns = {
                "patient": f"{study}-{words.patient}",
                "set": words.name,
                "session": when,
                "phase": np.where(when > words.start, "treatment", "baseline"),
                "correct": (draws < chance + gain).sum(axis=1),
                "trials": words.items,
                "true_gain": gain.mean(axis=1),
            }
            tables.append(pd.DataFrame(columns))
        table = pd.concat(tables, ignore_index=True)
        role = np.where(table["set"] == "control", "control", "trained")
        yield table.assign(
            language=f"study {study}", role=role, accuracy=table.correct / table.trials
        )
