"""The time to read a million answers, in each form of table.

    python benchmarks/reading.py

It uses only the manual's functions, so it also runs against an earlier release.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from simlab.rasch import read_responses

ANSWERS = 1_000_000


def forms() -> dict[str, pd.DataFrame]:
    rng, row = np.random.default_rng(0), np.arange(ANSWERS)
    correct = (rng.random(ANSWERS) < 0.7).astype(int)
    trials = pd.DataFrame({"person": row // 200, "item": row % 20, "correct": correct})
    export = trials.assign(
        trial=row % 200,
        block=row % 200 // 50,
        key=rng.choice(["left", "right"], ANSWERS),
        rt=rng.gamma(4, 0.3, ANSWERS).round(6),
    )
    wide = pd.DataFrame(correct.reshape(-1, 50)).add_prefix("Q").rename_axis("person").reset_index()
    return {"single trials": trials, "with 4 more columns": export, "wide, 20,000 × 50": wide}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "responses.csv")
        for name, table in forms().items():
            table.to_csv(path, index=False)
            before = time.process_time()
            read_responses(path, ignore=table.columns.intersection(["block", "key"]).tolist())
            print(f"{name:<24}{time.process_time() - before:6.2f} s")
