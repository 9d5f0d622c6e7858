"""How ten sessions on 30 words end for real patients' lesions, under each method of treatment.

python benchmarks/treated_profiles.py FITS.csv [FITS.csv ...]

Each table is from `experiment=lesion_fit lexicon.languages=en`; the first visit is treated.
"""

import sys

import pandas as pd

from simlab import dislex
from simlab.dislex.assessment.spreading import LESIONS
from simlab.dislex.therapy.methods import METHODS

fits = pd.concat(pd.read_csv(path).drop_duplicates("patient") for path in sys.argv[1:])
lexicon, life = dislex.load_lexicon(languages="en"), dislex.scenario(50, 0, (0.45, 0.0))
speaker, sets = (
    dislex.train(lexicon, life, dislex.Model.spreading()),
    dislex.word_sets(lexicon, size=30),
)
rows = []
for levels in fits[list(LESIONS)].fillna(0).to_dict("records"):
    patient = dislex.impair(speaker, dislex.Impairment(**levels))
    for method in METHODS:
        course = dislex.treat(
            patient, ["en"] * 10, dislex.Treatment(method=method), sets["trained"]
        )
        start, end = 100 * course.named[[0, -1], 0].double()
        gains = {name: float((end - start)[words].mean()) for name, words in sets.items()}
        ends = {
            "start": float(start[sets["trained"]].mean()),
            "end": float(end[sets["trained"]].mean()),
        }
        rows.append({"method": method, **ends, **gains})
for method, own in pd.DataFrame(rows).groupby("method", sort=False):
    beaten = (own[["related", "control"]].max(axis=1) >= own.trained).sum()
    print(f"{method}: {len(own)} patients, whose untrained words gain as much in {beaten}.")
    print(f"r of gain with baseline: {own.start.corr(own.trained):.2f}")
    print(own[["start", "end", "trained", "related", "control"]].quantile([0, 0.5, 1]).round(1))
