"""Time and memory of a cohort whose every patient has a history of their own.

python benchmarks/rehabilitation.py [PATIENTS [INSTANCES [kiran2013|spreading]]]
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from simlab.studies.rehabilitation.keys import RehabilitationConfig
from simlab.studies.rehabilitation.study import run
from simlab.studies.result import Context
from simlab.studies.schemas.dislex import ModelConfig, spreading_model

count, instances, kind = [*sys.argv[1:], *["17", "5", "kiran2013"][len(sys.argv) - 1 :]]
random, patients, periods = np.random.default_rng(0), [], []
for name in range(int(count)):
    age, aoa, english = random.integers(40, 80), random.integers(1, 15), random.uniform(0.2, 0.8)
    patients.append((name, age, *random.uniform(0, 0.4, 2).round(2)))
    periods += [(name, 0, aoa, 1, 0), (name, aoa, age, 1 - english, english)]

with tempfile.TemporaryDirectory() as folder:
    paths = {"patients": Path(folder, "patients.csv"), "history": Path(folder, "history.csv")}
    columns = ["patient", "age", "baseline_es", "baseline_en"]
    pd.DataFrame(patients, columns=columns).to_csv(paths["patients"], index=False)
    columns = ["patient", "from_age", "to_age", "use_es", "use_en"]
    pd.DataFrame(periods, columns=columns).to_csv(paths["history"], index=False)
    model = spreading_model() if kind == "spreading" else ModelConfig()
    config = RehabilitationConfig(**paths, instances=instances, model=model, device="cpu")
    wall, cpu = time.perf_counter(), time.process_time()
    run(config, Context())
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
    1e9 if sys.platform == "darwin" else 1e6
)
print(f"{count} patients × {instances} speakers: {wall:.1f} s, {cpu:.1f} CPU s, {peak:.2f} GB")
print(f"{cpu / int(count) / int(instances):.2f} CPU s a speaker")
