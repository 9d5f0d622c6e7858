"""The work of `lesion_fit`, and what its report says of the speakers and the data."""

from collections.abc import Sequence

import pandas as pd

from simlab.data import FOLDER
from simlab.dislex.lesions.coding import KINDS, OTHER
from simlab.dislex.lesions.profiles import read_profiles, read_tests
from simlab.dislex.lesions.trials import read_responses
from simlab.dislex.lexicon.words import lexicon_languages
from simlab.errors import UserError, listing
from simlab.phrases import count, joined
from simlab.questions import stopping_once
from simlab.studies.lesion_fit import comparison, lesions, words
from simlab.studies.lesion_fit.keys import LesionFitConfig
from simlab.studies.lesion_fit.patients import Clinic, CohortFit, backgrounds, fit_cohort, speaking
from simlab.studies.result import Context, Part, Result, Section
from simlab.studies.shared.speakers.inputs import lexicon_of, model_of
from simlab.studies.shared.speakers.method import HISTORY_METHOD, lexicon_notices
from simlab.studies.shared.speakers.readout import readout_method
from simlab.style import language_name
from simlab.tables import Keys, fold

SIMULATED_PROFILES = FOLDER / "naming" / "simulated_profiles.csv"
TEST_LANGUAGE = "en"  # of the Philadelphia Naming Test


@stopping_once()
def read(config: LesionFitConfig) -> Clinic:
    """Read the profiles or the trials, and the patients' histories."""
    if config.model.readout != "spreading":
        raise UserError("Lesions are fitted with the spreading read-out. Set dislex=spreading.")
    chosen = [fold(code) for code in config.lexicon.languages]
    offered, keys = chosen or list(lexicon_languages(config.lexicon.words)), Keys.of(config)
    trials = {}
    if config.responses:
        table = read_responses(config.responses, offered, keys, config.omissions, config.uncoded)
        profiles, accounts = table.profiles, [table.sheet.account]
        if config.profiles:
            accounts.append(read_tests(config.profiles, offered, profiles))
    else:
        source = config.profiles or SIMULATED_PROFILES
        profiles, *accounts = read_profiles(source, offered, config.trials, keys, config.omissions)
    if not profiles.language.any():
        profiles["language"] = _language_tested(offered, bool(chosen))
    if config.responses:
        tested = profiles.language.unique()
        trials = table.trials({code: lexicon_of(speaking(config, [code])) for code in tested})
    return Clinic(profiles, trials, backgrounds(config, profiles, offered), accounts)


def run(config: LesionFitConfig, context: Context) -> Result:
    """Fit every profile, and set Foygel and Dell's model and the trivial one beside the fits."""
    clinic = read(config)
    cohort = fit_cohort(config, context, clinic)
    simulated = not (config.profiles or config.responses)
    parts = [
        _speakers(config, clinic, cohort, simulated),
        comparison.part(cohort, clinic, config, simulated),
        lesions.part(cohort, config),
        words.part(cohort, clinic, config),
        Part(
            Section("Data", [text for own in clinic.accounts for text in own.paragraphs()]),
            notices=[text for own in clinic.accounts for text in own.notices()],
        ),
    ]
    return Result.from_parts(
        parts,
        title="Lesions fitted to naming errors" + (" (simulated)" if simulated else ""),
        main_table="fits",
        objective="mean_rmsd",
        headline=["held_out_loss", "held_out_loss_dell", "misfits"],
    )


def _language_tested(offered: Sequence[str], chosen: bool) -> str:
    """The language of a table that names none: the only one, or English unless two were chosen."""
    if len(offered) == 1:
        return offered[0]
    if TEST_LANGUAGE in offered and not chosen:
        return TEST_LANGUAGE
    raise UserError(
        f"The profiles do not say which of {listing(offered)} was tested. Add a column language, "
        f"or for monolingual patients set lexicon.languages={offered[0]}."
    )


def _speakers(config: LesionFitConfig, clinic: Clinic, cohort: CohortFit, simulated: bool) -> Part:
    """Who stands for the patients, and what the table lets the fit tell apart."""
    model, groups = config.model, pd.Series([own.languages for own in clinic.patients.values()])
    spoken = "; ".join(
        f"{joined(map(language_name, codes))} for {count(number, 'patient')}"
        for codes, number in groups.value_counts(sort=False).items()
    )
    method = [
        f"Each patient was modelled by {count(config.instances, 'DISLEX speaker')} of "
        f"{cohort.chances.shape[1]:,} words ({spoken}), with maps of {model.rows} × "
        f"{model.columns} units, who heard words by their frequency to the power "
        f"{model.frequency_power:g}. Their lives followed the patient's history, or else the "
        "speaker keys.",
        HISTORY_METHOD if config.history else "",
        readout_method(model_of(config).readout),
    ]
    notices = [
        "These profiles are simulated from the model. Give yours as profiles=FILE." * simulated,
        *_coding_notices(clinic.profiles, cohort.pooled),
        *_life_notices(config, clinic, cohort.fits),
        *(text for own in cohort.lexicons.values() for text in lexicon_notices(config, own)),
    ]
    return Part(method=method, notices=notices)


def _coding_notices(profiles: pd.DataFrame, pooled: list[str]) -> list[str]:
    found, uncoded = [], [kind for kind in KINDS if kind not in profiles]
    if len(uncoded) == len(KINDS) - 1:
        found.append(
            "The errors are not coded by kind, so they say little of which lesion a patient has: "
            "code them, or add scores of matching and repetition. The words' chances still hold."
        )
    elif uncoded:
        how = "the rest of the trials" if OTHER in profiles else "not coded, rather than as absent"
        found.append(f"The table has no {joined(uncoded, 'or')} errors. They were taken as {how}.")
    if pooled:
        found.append(
            f"In {listing(map(language_name, pooled))}, all three models are fitted to "
            "formal errors and nonwords together, and the RMSD counts them as one kind."
        )
    return found


def _life_notices(config: LesionFitConfig, clinic: Clinic, fits: pd.DataFrame) -> list[str]:
    found, patients = [], clinic.patients
    bare = [name for name, own in patients.items() if own.history is None]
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
    return found + [text for own in patients.values() for text in own.notices]
