"""The lesions themselves: their sizes, their change over visits, and the other tests."""

from functools import partial

import numpy as np
import pandas as pd

from simlab.dislex.assessment.spreading import LESIONS
from simlab.dislex.lesions.coding import FAILURES, KINDS, TEST_TRIALS, TESTS
from simlab.dislex.lesions.fitting import change_interval
from simlab.dislex.lesions.grid import LEVELS, OPTIONS
from simlab.dislex.lesions.profiles import PROFILE
from simlab.errors import listing
from simlab.phrases import interval, joined
from simlab.stats.intervals import wilson_interval
from simlab.studies.lesion_fit import plots
from simlab.studies.lesion_fit.keys import LesionFitConfig
from simlab.studies.lesion_fit.patients import CohortFit
from simlab.studies.result import Part, Plot, Section, Table

SERIES = ["patient", "language"]
MEANING = (
    "A lesion is four numbers from 0 (healthy) to 1. The semantic one makes a meaning settle on "
    "its neighbour, and gives semantic errors. The lexical one blurs the choice of a word, and "
    "gives formal and unrelated words. The phonological one makes sounds slip, and gives nonwords "
    "and formal errors. The retrieval one keeps a word from coming, and gives omissions. They are "
    "damage to the model's network, not to a place in the brain."
)
OTHER_TESTS = (
    f"The shares correct that each lesion gives in word–picture matching, among {OPTIONS} related "
    "pictures, and in the repetition of words. A score that was given has helped to fit the "
    f"lesion, as {TEST_TRIALS} trials would; the others are predictions from naming."
)
METHOD = (
    f"The expected responses were computed exactly at {len(LEVELS)} levels of each lesion. The "
    "semantic, lexical and phonological lesions are those under which the attempts are likeliest, "
    "trial by trial where the items are known. Any failures then give the retrieval lesion, and "
    "any intrusions the switching. With right and wrong alone, all four lesions are fitted "
    "together to the share correct. The languages of one visit share their semantic lesion. "
    "Intervals are from the profile likelihood, and reflect the number of trials alone."
)


def part(cohort: CohortFit, config: LesionFitConfig) -> Part:
    """The map of the cohort, the lesions, and their change over visits."""
    fits, changes = cohort.fits, _changes(cohort.fits, cohort.deviances)
    items: list[str | Table | Plot] = [
        MEANING,
        Plot(
            "lesion_map",
            partial(plots.plot_cohort, fits, config.show_ids),
            "The cohort in the space of lesions. Faint bars are 95% intervals, and a line joins a "
            f"patient's visits; both are left out with over {plots.CROWD} profiles.",
        ),
        Table(
            "fits",
            fits,
            "Each profile's lesions, with 95% intervals, and its fit. The parameter switching "
            "matches the words of the other language. Columns with Dell are of Foygel and Dell's "
            "model. The columns lexicon and history record what the lesions were fitted to.",
        ),
        *(_change_items(changes) if len(changes) else []),
        "To simulate treatment of these lesions, run experiment=rehabilitation dislex=spreading "
        "with lesions= set to this run's fits.csv, and with the same lexicon and history.",
    ]
    notice = ""
    if fits.lexical.isna().any():
        names = listing(fits.patient[fits.lexical.isna()].unique(), 12)
        notice = (
            "A profile with no attempt at a word shows only that retrieval fails, and is left out "
            f"of the comparison of models: {names}."
        )
    columns = [name for test in TESTS for name in (f"predicted_{test}", test) if name in fits]
    tests = Table("other_tests", fits[[*PROFILE, *columns]].round(3), OTHER_TESTS)
    sections = [Section("The lesions", items), Section("Matching and repetition", [tests])]
    return Part(sections, _finding(fits[~fits.misfit]), METHOD, notice)


def _finding(fits: pd.DataFrame) -> str:
    known = [name for name in LESIONS if fits[name].notna().any()]
    if not known:
        return ""
    if {*TESTS, *(f"observed_{kind}" for kind in (*KINDS[1:], *FAILURES))}.isdisjoint(fits):
        return "Right and wrong show how severe each lesion may be, but not which a patient has."
    if len(fits) == 1:
        row = fits.iloc[0]
        sizes = (
            f"{name} {row[name]:.2f} ({interval(row[f'{name}_low'], row[f'{name}_high'])})"
            for name in known
        )
        return f"From 0 to 1, with 95% intervals, {row.patient}'s lesions are {joined(sizes)}."
    spans = (f"{interval(fits[name].min(), fits[name].max())} ({name})" for name in known)
    return f"Where the model fits, the lesions run from {joined(spans)}, on a scale from 0 to 1."


def _changes(fits: pd.DataFrame, deviances: np.ndarray) -> pd.DataFrame:
    """From each patient's first visit to the last, the change in each lesion and in naming."""
    series = fits.groupby(SERIES, sort=False).indices.values()
    pairs = np.array([rows[[0, -1]] for rows in series if len(rows) > 1], int).reshape(-1, 2)
    first, last = (fits.iloc[rows].reset_index(drop=True) for rows in pairs.T)
    table = first[SERIES].assign(from_visit=first.visit, to_visit=last.visit)
    for number, name in enumerate(LESIONS):
        ends = [change_interval(*deviances[pair, number]) for pair in pairs]
        table[f"{name}_change"] = last[name] - first[name]
        table[[f"{name}_low", f"{name}_high"]] = np.reshape(ends, (-1, 2))
    table["correct_change"] = gain = last.observed_correct - first.observed_correct
    # Newcombe's (1998) interval for a difference of proportions.
    (below_first, above_first), (below_last, above_last) = _margins(first), _margins(last)
    table["correct_low"] = gain - np.hypot(below_last, above_first)
    table["correct_high"] = gain + np.hypot(above_last, below_first)
    return table.round(3).assign(misfit=first.misfit | last.misfit)


def _margins(fits: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """How far Wilson's interval reaches below and above each share correct."""
    share, trials = fits.observed_correct.to_numpy(), fits.trials.to_numpy()
    low, high = wilson_interval(share * trials, trials)
    return share - low, high - share


def _change_items(changes: pd.DataFrame) -> list[str | Table]:
    def clear(rows: pd.DataFrame, name: str, down: str, up: str) -> str:
        falls, rises = (rows[f"{name}_high"] < 0).sum(), (rows[f"{name}_low"] > 0).sum()
        moves = [f"{move} in {count:,}" for move, count in ((up, rises), (down, falls)) if count]
        return f"clearly {' and '.join(moves)}" if moves else "clearly changed in none"

    fitted = changes[~changes.misfit]
    text = (
        f"Over {len(changes):,} series of visits, from the first to the last, the share correct "
        f"{clear(changes, 'correct', 'fell', 'rose')}. "
    )
    if known := [name for name in LESIONS if fitted[f"{name}_change"].notna().any()]:
        moves = (f"the {name} lesion {clear(fitted, name, 'shrank', 'grew')}" for name in known)
        text += f"Of the {len(fitted):,} that the model fits at both visits, {'; '.join(moves)}. "
    text += (
        "A change is clear if its 95% interval leaves out 0, as 1 in 20 would by chance. That "
        "allows for the number of trials, but not for good and bad days, and shows no cause."
    )
    caption = "The change from the first visit to the last, and whether either is a misfit."
    return [text, Table("changes", changes, caption)]
