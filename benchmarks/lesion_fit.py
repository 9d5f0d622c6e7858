"""Whole runs of lesion_fit from an empty cache, on 60 and on 3,000 simulated profiles.

python benchmarks/lesion_fit.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from simlab.studies.lesion_fit.study import SIMULATED_PROFILES

KINDS = ["correct", "semantic", "formal", "mixed", "unrelated", "nonword"]


def profiles(count: int, kinds: list[str]) -> pd.DataFrame:
    """Five visits for each patient, drawn around the embedded profiles."""
    stream, known = np.random.default_rng(0), pd.read_csv(SIMULATED_PROFILES)[kinds].to_numpy()
    shares = [stream.dirichlet(row + 0.2) for row in stream.choice(known, count)]
    table = pd.DataFrame([stream.multinomial(175, row) for row in shares], columns=kinds)
    return table.assign(patient=np.arange(count) // 5, visit=np.arange(count) % 5)


print(f"{'profiles':>8}{'omissions':>11}{'wall s':>8}{'CPU s':>7}{'peak MB':>9}")
for count, kinds in ((60, KINDS), (3000, KINDS), (3000, [*KINDS, "no_response"])):
    with tempfile.TemporaryDirectory() as folder:
        profiles(count, kinds).to_csv(path := Path(folder, "profiles.csv"), index=False)
        keys = ["experiment=lesion_fit", f"profiles={path}", f"hydra.run.dir={folder}/run"]
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-m", "simlab", *keys],
            env=os.environ | {"SIMLAB_CACHE": f"{folder}/cache"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"The run failed: {keys}")
        print(
            f"{count:>8,}{'yes' if kinds != KINDS else 'no':>11}{time.perf_counter() - start:>8.1f}"
            f"{usage.ru_utime + usage.ru_stime:>7.1f}{usage.ru_maxrss / 1024:>9.0f}"
        )
