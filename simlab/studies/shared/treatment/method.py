"""What every report on simulated patients says of its method, its patients and its data."""

from collections.abc import Sequence

import pandas as pd

from simlab.dislex.therapy.rehabilitation import Outcome
from simlab.dislex.therapy.treatment import Treatment
from simlab.studies.result import Part, Section, Table
from simlab.studies.schemas.rehabilitation import CohortConfig
from simlab.studies.shared.speakers.inputs import model_of
from simlab.studies.shared.speakers.method import HISTORY_METHOD, model_method
from simlab.studies.shared.speakers.readout import readout_method
from simlab.studies.shared.treatment.inputs import Caseload, by_reason

BINS = (
    "A patient with no history is matched to one of the paper's scenarios by age and, if "
    "bilingual, by age of acquisition of L2 and current exposure."
)
SHAPED = (
    "A language's exposure is scaled until speakers name as the patient did before the stroke, or "
    "else by the patient's self-rating. Such a bilingual with no history is taken to have used "
    "their languages as they do now ever since the second began."
)
NOISE = "Gaussian noise on the pathway from meaning to sound is raised in each language"
IMPAIRMENT = (
    "Each language's pathways are weakened and its map is made noisy, in equal measure unless a "
    "lesion was fitted to the patient's errors. That damage is scaled"
)
STEPS = {
    "kiran2013": "",
    "semantic_features": "Before that, its meaning is presented alone five times. The two words "
    "nearest in meaning come to mind as it is named, so related words gain by assumption.",
    "phonological_cues": "Before that, its sounds are presented alone five times.",
}
PREDICTION = (
    "Which treatment suits which lesion is a prediction of the model, and no finding: it has not "
    "been tested on patients. Semantic features and phonological cues add steps to the paper's "
    "session, so compare them with each other."
)


def method(config: CohortConfig, caseload: Caseload, treatment: Treatment) -> Part:
    """The notices on the tables, and the paragraphs on the speakers, lesions and sessions."""
    (codes, lexicon), model = next(iter(caseload.lexicons.items())), model_of(config)
    lives = [
        f"Each patient is simulated by speakers of their own (n = {config.instances}), in their "
        "own languages.",
        *{HISTORY_METHOD if each.history else BINS: None for each in caseload.patients},
        SHAPED * any(patient.shaped for patient in caseload.patients),
        IMPAIRMENT if model.is_spreading else NOISE,
        "until the mean naming of up to five speakers is within a point of the baseline.",
    ]
    session = [
        f"A session presents each of {int(caseload.sets[codes]['trained'].sum()):,} trained words "
        f"once in the treated language, at the rate {treatment.rate_for(model):g}, and changes "
        "only the weights, by the model's rules.",
        STEPS.get(str(treatment.method), f"Its steps are those of {treatment.method}."),
    ]
    if any(len(own) == 2 for own in caseload.lexicons):
        session.append(
            "The other language's pathways learn from half of what the treated map sends its map, "
            f"times a transfer of {treatment.transfer:g}. This mechanism was chosen with the "
            "paper's 17 patients in view, so agreement with them is in-sample."
        )
    if config.probes:
        session.append(
            "Unless the probes' column treatments counts the sessions, a treatment probe is taken "
            f"to come after every {config.sessions_per_probe} (sessions_per_probe)."
        )
    paragraphs = [model_method(config, lexicon), readout_method(model.readout)]
    paragraphs += [" ".join(filter(None, sentences)) for sentences in (lives, session)]
    compares = bool(config.lesions) or treatment.method != "kiran2013"
    return Part(method=paragraphs, notices=[*caseload.notices, PREDICTION * compares])


def patients(caseload: Caseload, outcomes: Sequence[Outcome]) -> Part:
    """Each patient's life and lesion, every flag, and what became of the tables' rows."""
    table = pd.concat(map(_scenario, outcomes), ignore_index=True)
    caption = (
        "Each patient's life in epochs, the last exposure, the share named when healthy, at their "
        "baseline and after the lesion, and the lesion's strength."
    )
    items = [Table("scenarios", table, caption, rows=400)]
    flags = [(outcome.patient.name, flag) for outcome in outcomes for flag in outcome.flags]
    if listed := flags + [(who, f"Not simulated: {why}") for who, why in caseload.left_out.items()]:
        frame = pd.DataFrame(listed, columns=["patient", "flag"])
        items.append(Table("flags", frame, "Patients who are flagged or left out.", rows=400))
    sections = [Section("Scenarios and lesions", items)]
    if data := [text for account in caseload.accounts for text in account.paragraphs()]:
        sections.append(Section("Data", data))
    notices = [f"Flagged, here and in flags.csv. {by_reason(flags)}"] if flags else []
    if any("untrained" in sets for sets in caseload.sets.values()):
        met = (each for each in outcomes if not each.misses)
        gaps = [abs(o.accuracy["trained"][0, :, 0].mean(0) - o.patient.baselines) for o in met]
        notices.append(
            "Baselines are met on the whole lexicon. The trained words are a sample of it, and "
            f"start up to {100 * max(map(max, gaps), default=0):.0f} points from them, which "
            "counts in any error against probes. More trained words or instances narrow that gap."
        )
    metrics = {
        "baselines_missed": sum(len(outcome.misses) for outcome in outcomes),
        "largest_baseline_error": (table.lesioned - table.baseline).abs().max(),
    }
    return Part(sections, notices=notices, metrics=metrics)


def _scenario(outcome: Outcome) -> pd.DataFrame:
    patient, life, count = outcome.patient, outcome.patient.life, len(outcome.healthy)
    columns = {
        "patient": patient.name,
        "language": patient.languages,
        "order": ["L1", "L2"][:count],
        "life": "history" if patient.own_history else "rebuilt" if patient.history else "bin",
        "epochs": life.epochs,
        "delay": life.delays[:count],
        "exposure": life.periods()[-1][1 : 1 + count],
        "healthy": outcome.healthy,
        "baseline": patient.baselines,
        "lesioned": outcome.lesioned,
    }
    return pd.DataFrame(columns).assign(**outcome.lesion, sessions=outcome.sessions)
