"""The time for 1,000 series of counts, and the verdicts' error rates and power in simulation.

python -m benchmarks.effect_sizes [rates | designs]
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from simlab.dislex.probes.verdicts import verdicts
from simlab.studies.effect_sizes.keys import EffectSizesConfig
from simlab.studies.effect_sizes.study import run
from simlab.studies.result import Context
from tests.dislex.probes.designs import DESIGNS, RECOVERIES, studies
from tests.dislex.probes.simulation import NO_EFFECT, PLANS, simulate, true_gains

SEED = 100  # of no simulation on which a rule was chosen
EFFECTS = {
    "climb from 0 to 80%": {"effect": 0.8, "levels": (1e-4, 1e-4)},
    "the same, 10 words, 3 baseline probes": {
        "effect": 0.8,
        "levels": (1e-4, 1e-4),
        "items": (10, 10),
        "baseline": 3,
    },
    "plateau, 7 of 20 words": {"effect": 0.5, "curve": "plateau", "days": 0.4},
    "step, 5 of 20 words": {"effect": 0.3, "curve": "step"},
}


def times():
    controlled, lone = simulate(500)[0], simulate(1000, plan="none")[0]
    # Baselines of two to five probes, so that patients are controls of each other.
    late = 2 * (pd.factorize(lone.patient)[0] % 4)
    staggered = lone.assign(session=lone.session - late).query("session > 0")
    with tempfile.TemporaryDirectory() as folder:
        for name, table in (("controls", controlled), ("lone", lone), ("staggered", staggered)):
            table.drop(columns=["language", "accuracy"]).to_csv(Path(folder, "p.csv"), index=False)
            start = time.process_time()
            run(EffectSizesConfig(probes=Path(folder, "p.csv"), plots=0), Context())
            print(f"1,000 series, {name}: {time.process_time() - start:.2f} CPU seconds")
    print(f"Peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB")


def rates():
    print("Percent credited / covered, of 500 patients, by the control's plan:", *PLANS, "none")
    for name, truth in (NO_EFFECT | EFFECTS).items():
        cells = []
        for plan in (*PLANS, "none"):
            probes, truths = simulate(500, plan=plan, seed=SEED, **truth)
            found = verdicts(probes)
            gains = true_gains(found, truths)
            covered = np.mean((found.gain_low <= gains) & (gains <= found.gain_high))
            cells.append(f"{100 * found.credited.mean():5.1f} / {100 * covered:5.1f}")
        print(f"{name:<38}", *cells, sep="  ")


def designs():
    truths = {name: {"recovery": name} for name in RECOVERIES}
    truths |= {"days": {"days": 0.4}, "effect": {"effect": 0.8}}
    print("Percent credited / covered, of 200 studies:", *truths)
    for name, design in DESIGNS.items():
        cells = {}
        for truth in truths.values():
            probes = pd.concat(studies(design, 200, seed=SEED, **truth))
            found, series = verdicts(probes), dict(iter(probes.groupby(["patient", "set"])))
            gains = found["items"] * [
                np.interp(v.session, *series[v.patient, v.set][["session", "true_gain"]].T.values)
                for v in found.itertuples()
            ]
            found["covered"] = (found.gain_low <= gains) & (gains <= found.gain_high)
            for basis, own in found.groupby("basis"):
                cell = f"{100 * own.credited.mean():5.1f} / {100 * own.covered.mean():5.1f}"
                cells.setdefault(basis, []).append(cell)
        for basis, row in cells.items():
            print(f"{name + ': ' + basis:<52}", *row, sep="  ")


{"times": times, "rates": rates, "designs": designs}[sys.argv[1] if sys.argv[1:] else "times"]()
