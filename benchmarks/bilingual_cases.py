"""Published cases of bilingual aphasia: naming in L2, from L1 and a lesion that harms both alike.

python benchmarks/bilingual_cases.py CASES.csv

The table has age, aoa_l2, used_more (L1, L2 or equal), and named_ and trials_ for l1 and l2.
Spanish and English stand for every pair of languages.
"""

import sys

import numpy as np
import pandas as pd

from simlab import dislex

L1_SHARES = {"L1": 0.75, "equal": 0.5, "L2": 0.25}

cases = pd.read_csv(sys.argv[1])
l1, l2 = (cases[f"named_{own}"] / cases[f"trials_{own}"] for own in ("l1", "l2"))
share, lexicon = cases.used_more.map(L1_SHARES), dislex.load_lexicon()
model, predicted = dislex.Model.spreading(), []
for n, case in cases.iterrows():
    rows = [(0, case.aoa_l2, 1, 0), (case.aoa_l2, case.age, share[n], 1 - share[n])]
    periods = pd.DataFrame(rows, columns=["from_age", "to_age", "use_es", "use_en"])
    history = dislex.read_histories(periods.query("to_age > 0"), model)[None]
    stroke = dislex.Stroke([dislex.train(lexicon, history.life(("es", "en"), seed=n), model)])
    predicted.append(stroke.naming(1, stroke.strength_for(0, l1[n])))

design = np.column_stack([np.ones(len(cases)), l1, cases.aoa_l2, share])
hat = design @ np.linalg.pinv(design)
errors = {
    "simlab": l2 - predicted,
    "L2 equals L1": l2 - l1,
    "A regression on L1, age of acquisition and use, each case left out": (l2 - hat @ l2)
    / (1 - hat.diagonal()),
}
for label, error in errors.items():
    print(f"{label}: off by {100 * error.abs().mean():.1f} points; bias {-100 * error.mean():+.1f}")
