"""What `lesion_fit`'s report says of its speakers and its data. Each analysis has its own part."""

from collections.abc import Sequence

import pandas as pd

from simlab.dislex.lesions.coding import KINDS, OTHER
from simlab.errors import listing
from simlab.phrases import count, joined
from simlab.studies.lesion_fit.keys import LesionFitConfig
from simlab.studies.lesion_fit.patients import Clinic, CohortFit
from simlab.studies.result import Part, Section
from simlab.studies.shared.speakers.inputs import model_of
from simlab.studies.shared.speakers.method import HISTORY_METHOD, lexicon_notices
from simlab.studies.shared.speakers.readout import readout_method
from simlab.style import language_name
from simlab.tables import Account


def speakers(config: LesionFitConfig, clinic: Clinic, cohort: CohortFit, simulated: bool) -> Part:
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


def data(accounts: Sequence[Account]) -> Part:
    """What was read."""
    section = Section("Data", [text for own in accounts for text in own.paragraphs()])
    return Part(section, notices=[text for own in accounts for text in own.notices()])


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
