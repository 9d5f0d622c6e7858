"""What every report on simulated patients says of its data and its method."""

from collections.abc import Iterable

from simlab.dislex.therapy.treatment import Treatment
from simlab.studies.result import Part, Section
from simlab.studies.schemas.rehabilitation import CohortConfig
from simlab.studies.shared.speakers.inputs import model_of
from simlab.studies.shared.speakers.method import HISTORY_METHOD, model_method
from simlab.studies.shared.speakers.readout import readout_method
from simlab.studies.shared.treatment.inputs import Caseload
from simlab.studies.shared.treatment.simulation import GROUP

METHODS = {
    "kiran2013": "",
    "semantic_features": " Before that, its meaning is presented alone five times; and the two "
    "words nearest in meaning come to mind as it is named, so related words gain by assumption.",
    "phonological_cues": " Before that, its sounds are presented alone five times.",
}
PREDICTION = (
    "Which treatment suits which lesion is a prediction of the model, and no finding: it has not "
    "been tested on patients. Semantic features and phonological cues add steps to the paper's "
    "session, so compare them with each other."
)


def cohort(config: CohortConfig, caseload: Caseload, treatment: Treatment) -> Part:
    """The notices on the tables, and the paragraphs on the speakers, lesions and sessions."""
    speakers = model_method(config, next(iter(caseload.lexicons.values())))
    if len(caseload.lexicons) > 1:
        speakers += " Other patients have their own languages."
    method = [
        speakers,
        readout_method(model_of(config).readout),
        f"{_lives(config, caseload)} {_lesion(config)}",
        _session(config, caseload, treatment),
    ]
    untested = PREDICTION if config.lesions or treatment.method != "kiran2013" else ""
    return Part(method=method, notices=[*caseload.notices, untested])


def _lives(config: CohortConfig, caseload: Caseload) -> str:
    sentences = [f"Each patient is simulated by speakers of their own (n = {config.instances})."]
    own = [patient.own_history or patient.shaped for patient in caseload.patients]
    if any(own):
        sentences.append(HISTORY_METHOD)
    if any(patient.shaped for patient in caseload.patients):
        sentences.append(
            "A language's exposure is then scaled until speakers name as the patient did before "
            "the stroke; or else by the patient's self-rating, as a share of "
            f"{config.top_rating or 'their higher one'}. Such a bilingual with no history is taken "
            "to have used their languages as they do now ever since the second began."
        )
    if not all(own):
        sentences.append(
            "A patient with no history is matched to one of the paper's scenarios by age and, if "
            "bilingual, by age of acquisition of L2 and current exposure."
        )
    return " ".join(sentences)


def _lesion(config: CohortConfig) -> str:
    whose = "their mean naming"
    if config.instances > GROUP:
        whose = f"the mean naming of each group of {GROUP}"
    if config.model.readout != "spreading":
        return (
            "Gaussian noise on the pathway from meaning to sound is raised in each language until "
            f"{whose} is within one point of the patient's baseline."
        )
    shape = "in equal measure"
    if config.lesions:
        shape = "as was fitted to the patient's errors, and scaled if need be"
    return (
        f"Each language's pathways are weakened and its map made noisy, {shape}, until {whose} "
        "meets the patient's baseline. Naming is each word's exact chance of being named."
    )


def _session(config: CohortConfig, caseload: Caseload, treatment: Treatment) -> str:
    words = int(next(iter(caseload.sets.values()))["trained"].sum())
    sentences = [
        f"A session presents each of {words:,} trained words once in the treated language, at the "
        f"rate {treatment.rate:g}, and changes only the weights, by the model's rules."
        + METHODS.get(str(treatment.method), f" Its steps are those of {treatment.method}.")
    ]
    if any(len(codes) == 2 for codes in caseload.lexicons):
        sentences.append(
            "The other language's pathways learn from half of what the treated map sends its map, "
            f"times a transfer of {treatment.transfer:g}. This mechanism was chosen with the "
            "paper's 17 patients in view, so agreement with them is in-sample."
        )
    if config.probes:
        sentences.append(
            "Unless the probes' column treatments counts the sessions, a treatment probe is taken "
            f"to come after every {config.sessions_per_probe} (sessions_per_probe)."
        )
    return " ".join(sentences)


def assumptions_notice(caseload: Caseload, treatment: Treatment) -> str:
    """Which results follow from the settings, and so are no findings."""
    built_in = [f"the size of the gains follows from treatment.rate ({treatment.rate:g})"]
    if any(len(codes) == 2 for codes in caseload.lexicons):
        built_in.append(
            f"the untreated language gains through treatment.transfer ({treatment.transfer:g})"
        )
    built_in.append("the lesion destroys no unit, so all that it harms can be relearnt in time")
    return (
        f"Built in by assumption, and so no evidence about treatment: {'; '.join(built_in)}. "
        "Naming starts at the baseline because the lesion is set to meet it."
    )


def start_notices(caseload: Caseload, gaps: Iterable[float]) -> list[str]:
    """`gaps` are between the trained words' naming after the lesion and a baseline that it met."""
    if all("untrained" not in sets for sets in caseload.sets.values()):
        return []
    return [
        "Baselines are met on the whole lexicon. The trained words are a sample of it, and start "
        f"up to {100 * max(map(abs, gaps), default=0):.0f} points from them, which counts in any "
        "error against probes. More trained words or instances narrow that gap."
    ]


def data(caseload: Caseload) -> Part:
    """What became of the rows and columns of the patients and the probes."""
    paragraphs = [text for account in caseload.accounts for text in account.paragraphs()]
    return Part(Section("Data", paragraphs)) if paragraphs else Part()
