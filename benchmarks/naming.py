"""The figures of docs/validation/naming.md, on other people's patients in ../shared/outside.

python benchmarks/naming.py profiles   # each set, under the constants that the other two choose
python benchmarks/naming.py known      # simulated sittings of known lesions; needs no data
python benchmarks/naming.py words      # words left out of the fit; needs the extra `embeddings`
"""

import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
import torch
from scipy.special import xlogy

from simlab import dislex
from simlab.dislex.assessment import activation, tasks
from simlab.dislex.assessment.outcomes import OUTCOMES
from simlab.dislex.assessment.spreading import LESIONS, lengths
from simlab.dislex.lesions.coding import KINDS, TESTS, Coding, Trials
from simlab.dislex.lesions.fitting import fit_lesions
from simlab.dislex.lesions.grid import LesionGrid
from simlab.dislex.lesions.peers import fit_foygel_dell
from simlab.dislex.lesions.profiles import read_profiles
from simlab.stats.intervals import mean_interval
from simlab.stats.rank_tests import spearman
from simlab.studies.lesion_fit.keys import LesionFitConfig
from simlab.studies.lesion_fit.patients import speaking
from simlab.studies.shared.speakers.inputs import lives_of

DATA = Path(__file__).parents[2] / "shared" / "outside" / "naming"
SETS = ("profiles", "omissions", "battery")
CANDIDATES = {
    "lexical_bias": (1, 2, 4),
    "feedback": (0.6, 0.75, 0.9),
    "spread": (0.3, 0.4, 0.5),
    "likeness": (0, 10),
}
SETTINGS = [dict(zip(CANDIDATES, each, strict=True)) for each in product(*CANDIDATES.values())]
FOLDS, LIKENESS = 5, activation.LIKENESS


def speakers_of(lexicon):
    """Those who stand for a monolingual patient in `lesion_fit`."""
    config = speaking(LesionFitConfig(), ["en"])
    lives = lives_of(config, config.speaker)
    return [dislex.train(lexicon, life, dislex.Model.spreading()) for life in lives]


def grid_of(speakers, likeness=LIKENESS, **constants):
    activation.LIKENESS = likeness
    readout = replace(speakers[0].model.readout, **constants)
    return LesionGrid([each.with_readout(readout) for each in speakers], "en")


def profiles():
    """The constants with the least held-out loss on two sets are scored on the third."""
    lexicon = dislex.load_lexicon(languages="en")
    given = {name: read_profiles(DATA / f"{name}.csv", ["en"])[0] for name in SETS}
    naming = {name: own.drop(columns=list(TESTS), errors="ignore") for name, own in given.items()}
    speakers, fits = speakers_of(lexicon), []
    for constants in SETTINGS:
        grid = grid_of(speakers, **constants)
        fits.append({name: fit_lesions(own, grid) for name, own in naming.items()})
    losses = pd.DataFrame([{n: f.table.held_out_loss.mean() for n, f in e.items()} for e in fits])
    print(
        f"Of {len(SETTINGS)} settings, all three sets choose", SETTINGS[losses.sum(axis=1).argmin()]
    )
    chosen = {name: losses.drop(columns=name).sum(axis=1).argmin() for name in SETS}
    scores = {name: beside_dell(naming[name], fits[n][name].table) for name, n in chosen.items()}
    for name, own in [*scores.items(), ("all", pd.concat(scores.values()))]:
        print(f"\n{name}: {len(own)} profiles", SETTINGS[chosen[name]] if name in SETS else "")
        summarise(own)
    worst = {name: max(each[name].table.rmsd.mean() for each in fits) for name in SETS}
    print("\nRMSD under the worst setting:", pd.Series(worst).round(4).to_dict())
    print("\nThe shipped constants, which all three sets helped to choose:")
    shipped = {name: getattr(dislex.Spreading, name, LIKENESS) for name in CANDIDATES}
    number = SETTINGS.index(shipped)
    summarise(pd.concat(beside_dell(naming[name], fits[number][name].table) for name in SETS))
    excess = losses.mean(axis=1) - losses.mean(axis=1).min()
    print(f"  Their loss is {excess[number]:.4f} above the best setting's\n")
    other_tests(given["battery"], fits[chosen["battery"]]["battery"].table)
    items = pd.read_csv(DATA / "pnt_items.csv", index_col="item").difficulty
    words = pd.Series(fits[chosen["profiles"]]["profiles"].words.mean(0), lexicon.concepts)
    words = words.reindex(items.index).dropna()
    print(f"Difficulty of {len(words)} words: rho {spearman(items[words.index], -words)[0]:.2f}")


def beside_dell(profiles, fits):
    coding = Coding.of(profiles, knows_real_words=True)
    too_few = fits.fitted_semantic < coding.shares(profiles)[:, 1]
    both = fits.join(fit_foygel_dell(profiles, coding).add_suffix("_dell"))
    return both.assign(patient=profiles.patient, too_few=too_few)


def summarise(fits):
    for end, model in (("", "simlab"), ("_dell", "Foygel and Dell")):
        loss, rmsd = fits[f"held_out_loss{end}"].mean(), fits[f"rmsd{end}"].mean()
        misfits = (fits[f"p_fit{end}"] < 0.01).sum()
        print(f"  {model:16} held-out loss {loss:.3f}, RMSD {rmsd:.4f}, misfits {misfits}")
    excess = (fits.held_out_loss_dell - fits.held_out_loss).groupby(fits.patient).mean()
    print(
        "  Their excess loss, by patient: {:.3f} ({:.3f} to {:.3f})".format(*mean_interval(excess))
    )
    print(f"  Semantic errors are too few in {fits.too_few.sum()}")


def other_tests(battery, fits):
    """Scores predicted from naming alone, beside two predictions from the others' scores."""
    rates = Coding.of(battery, knows_real_words=True).shares(battery)  # they sum to an intercept
    for test in TESTS:
        known = battery[test].notna()
        scores = battery[test][known]
        predictions = {"simlab": fits[f"predicted_{test}"][known]}
        for name, design in (("regression", rates[known]), ("mean", np.ones(len(scores)))):
            predictions[name] = scores - sm.OLS(scores, design).fit().get_influence().resid_press
        errors = {name: (own - scores).abs().mean() for name, own in predictions.items()}
        print(f"Mean error in {test}:", pd.Series(errors).round(3).to_dict())


def known(lesions=60, sittings=30):
    """Random lesions of a speaker whom the fit has not seen, each tested on 175 trials."""
    lexicon, stream = dislex.load_lexicon(languages="en"), np.random.default_rng(0)
    speakers, counts = speakers_of(lexicon), []
    unseen = dislex.train(lexicon, replace(speakers[0].life, instance=9), speakers[0].model)
    truths = pd.DataFrame(stream.uniform(0, 0.6, (lesions, 4)), columns=LESIONS)
    for truth in truths.to_dict("records"):
        patient = dislex.impair(unseen, dislex.Impairment(**truth))
        shares = tasks.expected(patient, [(0, 1)])[0].double().mean(0).numpy()
        counts.extend(stream.multinomial(175, shares / shares.sum(), sittings))
    profiles = pd.DataFrame(counts, columns=OUTCOMES).rename(columns={"phonological": "formal"})
    fits = fit_lesions(profiles, grid_of(speakers)).table
    for name in LESIONS:
        true = truths[name].repeat(sittings).to_numpy()
        covered = ((fits[f"{name}_low"] <= true) & (true <= fits[f"{name}_high"])).mean()
        print(f"{name}: median error {(fits[name] - true).abs().median():.3f}, cover {covered:.3f}")
    print(f"Rejected at p < .01: {(fits.p_fit < 0.01).mean():.3f}")
    print(f"Healthy naming: {dislex.naming_chance(unseen).mean():.3f}")


def words():
    """Each fifth of 175 words is predicted from each patient's answers to the others."""
    table = pd.read_csv(DATA / "trials.csv").pivot(index="patient", columns="item").correct
    draft = dislex.build_lexicon(pd.DataFrame({"en": table.columns}))
    lexicon, right = dislex.load_lexicon(draft.words, draft.features, "en"), table.to_numpy()
    grid, traits = grid_of(speakers_of(lexicon)), np.c_[lexicon.zipf[0], lengths(lexicon, 1)]
    models = {
        "simlab": lambda seen: from_lesions(right, seen, grid, ["other_error"]),
        "errors as omissions": lambda seen: from_lesions(
            right, seen, grid, [*KINDS[1:], "no_response"]
        ),
        "ability, frequency and length": lambda seen: from_regression(right, seen, traits),
        "ability": lambda seen: from_regression(right, seen, traits[:, :0]),
    }
    folds = np.arange(len(lexicon)) % FOLDS
    for name, predict in models.items():
        chances = sum(predict(np.flatnonzero(folds != n)) * (folds == n) for n in range(FOLDS))
        loss = -(xlogy(right, chances) + xlogy(1 - right, 1 - chances)).mean()
        print(f"{name}: log loss {loss:.4f}")


def from_lesions(right, seen, grid, kinds):
    """With every error entered under the last of these kinds."""
    named = right[:, seen].sum(1)
    counts = {"correct": named, **dict.fromkeys(kinds, 0), kinds[-1]: len(seen) - named}
    columns = torch.tensor((1 - right[:, seen]) * len(kinds))
    trials = {n: Trials(torch.tensor(seen), own) for n, own in enumerate(columns)}
    return fit_lesions(pd.DataFrame(counts), grid, trials).words


def from_regression(right, seen, traits):
    """A logistic regression on each person's ability and the words' traits."""
    people, size = right.shape
    design = np.c_[np.eye(people).repeat(size, 0), np.tile(traits, (people, 1))]
    rows = np.isin(np.tile(np.arange(size), people), seen)
    model = sm.Logit(right.ravel()[rows], design[rows]).fit(disp=False)
    return model.predict(design).reshape(right.shape)


if __name__ == "__main__":
    {"profiles": profiles, "known": known, "words": words}[sys.argv[1]]()
