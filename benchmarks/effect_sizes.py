"""The time for 1,000 series of counts, and the verdicts' error rates and power in simulation.

python -m benchmarks.effect_sizes [rates]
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
    print("Percent credited / covered, of 1,000 patients, by the control's plan:", *PLANS, "none")
    for name, truth in (NO_EFFECT | EFFECTS).items():
        cells = []
        for plan in (*PLANS, "none"):
            probes, truths = simulate(1000, plan=plan, seed=SEED, **truth)
            found = verdicts(probes)
            gains = true_gains(found, truths)
            covered = np.mean((found.gain_low <= gains) & (gains <= found.gain_high))
            cells.append(f"{100 * found.credited.mean():5.1f} / {100 * covered:5.1f}")
        print(f"{name:<38}", *cells, sep="  ")


rates() if sys.argv[1:] == ["rates"] else times()
