from .assessment.contract import ReadOut
from .assessment.forced_choice import association, matching
from .assessment.readouts import Peak
from .assessment.spreading import Impairment, Spreading
from .assessment.tasks import assess, naming, naming_chance
from .clinical.patients import Patient, read_patients
from .clinical.proficiency import life_for
from .lesions.damage import lesion
from .lesions.impairment import impair
from .lesions.kinds import Chance, Damage
from .lesions.stroke import Stroke
from .lexicon.build import DraftLexicon, build_lexicon
from .lexicon.phonology import pronounce
from .lexicon.words import Lexicon, lexicon_languages, lexicon_template, load_lexicon
from .network.architecture import Architecture
from .network.histories import History, read_histories
from .network.maps import SelfOrganisingMap
from .network.model import Life, Model
from .network.pathways import Pathway
from .network.plots import plot_map
from .network.rules import Hebb, Kohonen, MapRule, PathwayRule, Step
from .network.scenarios import delay_for, epochs_for, exposures_for, scenario
from .network.speaker import L1, L2, SEMANTIC, Speaker
from .probes.plots import plot_effect_sizes, plot_forest, plot_probes
from .probes.pooling import pool_gains
from .probes.reading import read_probes
from .probes.trend_model import trend_models
from .probes.verdicts import verdicts
from .therapy.agreement import align, compare, cross_correlation
from .therapy.doses import dose_response
from .therapy.fitting import fit_treatment
from .therapy.gains import choices
from .therapy.methods import Method, PhonologicalCues, SemanticFeatures
from .therapy.plots import plot_recovery
from .therapy.rehabilitation import Outcome, rehabilitate
from .therapy.schedules import word_sets
from .therapy.sensitivity import sensitivity
from .therapy.treatment import Recovery, Treatment, treat
from .training.batches import train, train_many
from .training.callbacks import Assessment

__all__ = [
    "L1",
    "L2",
    "SEMANTIC",
    "Architecture",
    "Assessment",
    "Chance",
    "Damage",
    "DraftLexicon",
    "Hebb",
    "History",
    "Impairment",
    "Kohonen",
    "Lexicon",
    "Life",
    "MapRule",
    "Method",
    "Model",
    "Outcome",
    "Pathway",
    "PathwayRule",
    "Patient",
    "Peak",
    "PhonologicalCues",
    "ReadOut",
    "Recovery",
    "SelfOrganisingMap",
    "SemanticFeatures",
    "Speaker",
    "Spreading",
    "Step",
    "Stroke",
    "Treatment",
    "align",
    "assess",
    "association",
    "build_lexicon",
    "choices",
    "compare",
    "cross_correlation",
    "delay_for",
    "dose_response",
    "epochs_for",
    "exposures_for",
    "fit_treatment",
    "impair",
    "lesion",
    "lexicon_languages",
    "lexicon_template",
    "life_for",
    "load_lexicon",
    "matching",
    "naming",
    "naming_chance",
    "plot_effect_sizes",
    "plot_forest",
    "plot_map",
    "plot_probes",
    "plot_recovery",
    "pool_gains",
    "pronounce",
    "read_histories",
    "read_patients",
    "read_probes",
    "rehabilitate",
    "scenario",
    "sensitivity",
    "train",
    "train_many",
    "treat",
    "trend_models",
    "verdicts",
    "word_sets",
]
