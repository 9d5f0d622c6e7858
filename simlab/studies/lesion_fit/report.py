"""The prose of `lesion_fit`'s report."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from simlab.dislex.lesions.fitting import PARAMETERS
from simlab.dislex.lesions.grid import LEVELS
from simlab.dislex.lesions.profiles import PROFILE
from simlab.errors import listing
from simlab.studies.lesion_fit import plots
from simlab.studies.lesion_fit.keys import LesionFitConfig
from simlab.studies.lesion_fit.patients import Background, CohortFit
from simlab.studies.result import Plot, Section, Table
from simlab.studies.shared.speakers.inputs import model_of
from simlab.studies.shared.speakers.method import HISTORY_METHOD, lexicon_notices
from simlab.studies.shared.speakers.readout import readout_method
from simlab.style import language_name
from simlab.tables import Account

MODELS = {"Fitted lesion": "rmsd", "Foygel and Dell": "rmsd_dell", "Trivial": "rmsd_trivial"}
MISFIT = 0.01  # the p below which a profile is not fitted
HARDEST = 10
BARS = 30  # profiles in one figure


def finding(fits: pd.DataFrame, models: pd.DataFrame, simulated: bool) -> str:
    """How well the lesions fit, beside the other models, and what they are."""
    return f"{_goodness(fits, models, simulated)} {_lesions(fits.dropna(subset='lexical'))}".strip()


def _lesions(fits: pd.DataFrame) -> str:
    fitted = fits[~fits.misfit]
    if len(fitted) == 1:
        row = fitted.iloc[0]
        lexical, phonological = (
            f"{row[name]:.2f} (95% interval {row[f'{name}_low']:.2f} to {row[f'{name}_high']:.2f})"
            for name in PARAMETERS
        )
        whose = f"On a scale from 0 to 1, {row.patient}'s"
        return f"{whose} lexical lesion is {lexical}, and the phonological one {phonological}."
    lexical, phonological = (f"{fitted[n].min():.2f} to {fitted[n].max():.2f}" for n in PARAMETERS)
    spans = f"lexical lesions run from {lexical}, and phonological ones from {phonological}"
    return f"Where the model fits, {spans}, on a scale from 0 to 1." if len(fitted) else ""


def _goodness(fits: pd.DataFrame, models: pd.DataFrame, simulated: bool) -> str:
    ours, dell, *trivial = models.itertuples()
    patients = _count(fits.patient.nunique(), "simulated patient" if simulated else "patient")
    text = (
        f"Over {_count(len(fits), 'profile')} of {patients}, the fitted lesions miss the observed "
        f"shares by {ours.mean_rmsd:.3f} (mean RMSD), against {dell.mean_rmsd:.3f} for Foygel and "
        "Dell's model"
    )
    text += f" and {trivial[0].mean_rmsd:.3f} for the trivial one. " if trivial else ". "
    if simulated:
        text += "They were simulated from this model, so the comparison is no evidence for it. "
    elif dell.excess_low > 0:
        text += "They fit better than Foygel and Dell's model. "
    elif dell.excess_high < 0:
        text += "Foygel and Dell's model fits better. "
    else:
        text += "These data do not show which of the two models fits better. "
    if not fits.misfit.any():
        return text + f"No profile departs from its fit at p < {MISFIT:g}."
    return text + f"The model does not fit {_count(fits.misfit.sum(), 'profile')} (p < {MISFIT:g})."


def fit_section(
    fits: pd.DataFrame, models: pd.DataFrame, cohort: CohortFit, config: LesionFitConfig
) -> Section:
    """The three models' fits, the profiles that are not fitted, and each patient's errors."""
    items: list[str | Table | Plot] = [
        Table(
            "models",
            models.round(4),
            "RMSD is the root mean square gap between fitted and observed shares. The excess over "
            "the fitted lesion's is a mean over patients, with its 95% interval. The trivial model "
            "gives each profile its own accuracy and the whole cohort's mix of errors. Misfits are "
            f"profiles that depart from their fit at p < {MISFIT:g}.",
        ),
        Plot(
            "observed_and_fitted",
            partial(plots.plot_agreement, fits, cohort.dell),
            "Each point is a profile. A perfect fit lies on the line. Any omissions and intrusions "
            "have parameters of their own, so they test nothing.",
        ),
    ]
    if fits.misfit.any():
        caption = (
            f"Profiles that the model does not fit (p < {MISFIT:g}, as 1 or 2% would be by "
            "chance), with the kind of response that it misses most. Their lesions are only "
            "the nearest that the model comes, and so are their words' chances."
        )
        items.append(Table("misfits", _misfits(fits[fits.misfit], cohort.pooled), caption))
    drawn = fits[fits.patient.isin(fits.patient.unique()[: config.plots])].head(5 * config.plots)
    pages = np.array_split(np.arange(len(drawn)), -(-len(drawn) // BARS)) if len(drawn) else []
    caption = "Each profile's errors; the rest of its responses are correct. × marks a misfit."
    if len(drawn) < len(fits):
        caption += f" The first {len(drawn)} profiles are drawn; raise plots for more."
    for number, rows in enumerate(pages, 1):
        draw = partial(plots.plot_profiles, drawn.iloc[rows])
        items.append(Plot(f"profiles_{number}", draw, caption))
    return Section("How well the lesions fit", items)


def lesion_section(fits: pd.DataFrame, changes: pd.DataFrame, config: LesionFitConfig) -> Section:
    """The map of the cohort, the lesions, and their change over visits."""
    items: list[str | Table | Plot] = [
        "A lesion is two numbers from 0 (healthy) to 1. The lexical one blurs the choice of a "
        "word, and gives semantic, formal and unrelated words. The phonological one makes sounds "
        "slip, and gives nonwords and formal errors. They describe a pattern of errors, not a "
        "place in the brain.",
        Plot(
            "lesion_map",
            partial(plots.plot_cohort, fits, config.show_ids),
            "The cohort in the space of lesions. Faint bars are 95% intervals, and a line joins a "
            f"patient's visits; both are left out with over {plots.CROWD} profiles.",
        ),
        Table(
            "fits",
            fits,
            "Each profile's lesion, with 95% intervals, and its fit. The parameter caution matches "
            "the omissions, and switching the words of the other language. Columns with Dell are "
            "of Foygel and Dell's model.",
        ),
    ]
    if len(changes):
        items += _change_items(changes)
    history = " Give it the same history." if config.history else ""
    items.append(
        "To simulate treatment of these lesions, run experiment=rehabilitation dislex=spreading "
        f"with lesions= set to this run's fits.csv.{history}"
    )
    return Section("The lesions", items)


def _change_items(changes: pd.DataFrame) -> list[str | Table]:
    def clear(rows: pd.DataFrame, name: str, down: str, up: str) -> str:
        falls, rises = (rows[f"{name}_high"] < 0).sum(), (rows[f"{name}_low"] > 0).sum()
        moves = [f"{move} in {count:,}" for move, count in ((up, rises), (down, falls)) if count]
        return f"clearly {' and '.join(moves)}" if moves else "clearly changed in none"

    fitted = changes[~changes.misfit].dropna(subset="lexical_change")
    text = (
        f"Over {len(changes):,} series of visits, from the first to the last, the share correct "
        f"{clear(changes, 'correct', 'fell', 'rose')}. "
    )
    if len(fitted):
        moves = (f"the {n} lesion {clear(fitted, n, 'shrank', 'grew')}" for n in PARAMETERS)
        text += f"Of the {len(fitted):,} that the model fits at both visits, {'; '.join(moves)}. "
    text += (
        "A change is clear if its 95% interval leaves out 0, as 1 in 20 would by chance. That "
        "allows for the number of trials, but not for good and bad days, and shows no cause. Fewer "
        "omissions raise the share correct, and need not change either lesion."
    )
    caption = "The change from the first visit to the last, and whether either is a misfit."
    return [text, Table("changes", changes, caption)]


def words_section(cohort: CohortFit) -> Section:
    """Each word's chance of being named, and each profile's hardest words."""
    words = cohort.predicted_words()
    chances = np.stack(cohort.chances)
    order = chances.argsort(1, kind="stable")[:, :HARDEST]
    spellings = np.take_along_axis(words.word.to_numpy().reshape(chances.shape), order, 1)
    hardest = cohort.fits[PROFILE].assign(
        all_words=chances.mean(1).astype(float).round(3),
        these_words=np.take_along_axis(chances, order, 1).mean(1).astype(float).round(3),
        hardest=[", ".join(row) for row in spellings],
    )
    return Section(
        "Which words will fail",
        [
            "The ranking comes from each word's frequency, length, neighbours and any age of "
            "acquisition, weighed by the lesion. It knows nothing of the words that this patient "
            "has failed. For other words, give a lexicon of your own; lexicon_build makes one "
            "from spellings.",
            Table(
                "hardest_words",
                hardest.reset_index(drop=True),
                "Each profile's hardest words, with the mean chance of naming all words and these.",
            ),
            Table("predicted_words", words, "Each word's chance of being named.", rows=0),
        ],
    )


def data_section(account: Account) -> Section:
    """What was read."""
    return Section("Data", account.paragraphs())


def notices(
    config: LesionFitConfig,
    fits: pd.DataFrame,
    cohort: CohortFit,
    patients: Mapping[str, Background],
) -> list[str]:
    """What a reader must know first."""
    found = []
    if config.profiles is None:
        found.append("These profiles are simulated from the model. Give yours as profiles=FILE.")
    if fits.misfit.any():
        names = listing(fits.patient[fits.misfit].unique(), 12)
        found.append(f"The model does not fit some profiles of {names}: see the table of misfits.")
    if fits.lexical.isna().any():
        names = listing(fits.patient[fits.lexical.isna()].unique(), 12)
        found.append(f"A profile with no attempt at a word says nothing of the lesion: {names}.")
    bare = [name for name, own in patients.items() if not own.from_history]
    bilingual = [name for name in bare if len(patients[name].languages) == 2]
    if unknown := bare if config.history else bilingual:
        found.append(
            f"With no history, one speaker's life (the speaker keys) stands for the lives of "
            f"{listing(unknown, 12)}. Their lesions so include any weakness that a language had "
            "before the illness. To tell the two apart, give history=FILE."
        )
    if fits.switching.isna().any():
        names = listing(fits.patient[fits.switching.isna()].unique(), 12)
        found.append(
            f"Monolingual speakers stand for {names}, whose words of another language count only "
            "as failures to name. For bilingual speakers, give history= or lexicon.languages."
        )
    if cohort.pooled:
        found.append(
            f"In {listing(map(language_name, cohort.pooled))}, all three models are fitted to "
            "formal errors and nonwords together, and the RMSD counts them as one kind."
        )
    for own in dict.fromkeys(patients.values()):
        found += own.notices
    for lexicon in cohort.lexicons:
        found += lexicon_notices(config, lexicon)
    return list(dict.fromkeys(found))


def method(
    config: LesionFitConfig, cohort: CohortFit, patients: Mapping[str, Background]
) -> list[str]:
    """The paragraphs of the Method section."""
    model, groups = config.model, pd.Series([own.languages for own in patients.values()])
    spoken = "; ".join(
        f"{' and '.join(map(language_name, codes))} for {_count(count, 'patient')}"
        for codes, count in groups.value_counts(sort=False).items()
    )
    return [
        f"Each patient was modelled by {_count(config.instances, 'DISLEX speaker')} of "
        f"{len(cohort.lexicons[0]):,} words ({spoken}), with maps of {model.rows} × "
        f"{model.columns} units, who heard words by their frequency to the power "
        f"{model.frequency_power:g}. Their lives followed the patient's history, or else the "
        "speaker keys.",
        *([HISTORY_METHOD] if config.history else []),
        readout_method(model_of(config).readout),
        f"The expected profile was computed exactly for {len(LEVELS)} × {len(LEVELS)} pairs of "
        "lexical and phonological lesions, and the pair with the highest multinomial likelihood "
        "over the six kinds of attempt was taken. Intervals are from the profile likelihood, and "
        "reflect the number of trials alone. The test of fit refers the deviance to χ² with three "
        "degrees of freedom (two where formal errors and nonwords are pooled). Omissions and "
        "intrusions, where given, each set one more parameter (caution and switching).",
        "Foygel and Dell's (2000) semantic–phonological model was fitted in the same way, over as "
        "many pairs of weights. It and the trivial model were granted each patient's own omissions "
        "and intrusions, so those kinds lower every model's RMSD alike. The read-out's default "
        "constants were chosen, from 77 settings, on the 60 profiles of gazer's NamingRecovery; "
        "Foygel and Dell's were not, so on those profiles the comparison favours the read-out.",
    ]


def _misfits(fits: pd.DataFrame, pooled: list[str]) -> pd.DataFrame:
    kinds = [*plots.kinds_in(fits), "formal or nonword"]
    apart = ~fits.language.isin(pooled)

    def shares(prefix: str) -> np.ndarray:
        own = fits.filter(like=prefix).rename(columns=lambda name: name.removeprefix(prefix))
        own[kinds[-1]] = (own.formal + own.nonword).mask(apart, 0)
        own.loc[~apart, ["formal", "nonword"]] = 0
        return own[kinds].to_numpy()

    observed, fitted = shares("observed_"), shares("fitted_")
    # Square roots put rare and common kinds on one scale of sampling error.
    worst, rows = np.abs(np.sqrt(observed) - np.sqrt(fitted)).argmax(1), np.arange(len(fits))
    return fits[[*PROFILE, "rmsd", "p_fit", "p_fit_dell"]].assign(
        kind=np.array(kinds)[worst], observed=observed[rows, worst], fitted=fitted[rows, worst]
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
