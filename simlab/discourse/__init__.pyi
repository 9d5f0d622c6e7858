from .language import FILLERS, detect_language, language_code
from .measures.core_lexicon import read_core_list
from .measures.groups import (
    correlations,
    describe_groups,
    find_outliers,
    kruskal_wallis,
    pairwise_tests,
    rating_splits,
    regressions,
)
from .measures.held_out import speaker_key
from .measures.norms import Norms
from .measures.overlap import find_copies
from .measures.published import PublishedNorms
from .measures.registry import MAIN_MEASURES, MEASURES, Measure, Scoring
from .measures.scores import Scores, score_with_model
from .measures.severity import THRESHOLDS, degrade, fit_quadratic
from .ngram.arpa import is_arpa, read_arpa, write_arpa
from .ngram.corpus import Corpus
from .ngram.model import Estimator, NgramModel
from .reading.cleaning import REMOVALS
from .reading.participants import Cohort, by_person, join_participants, refuse_doubtful_names
from .reading.records import (
    EXAMPLE_PARTICIPANTS,
    EXAMPLE_TRANSCRIPTS,
    Dialogue,
    Format,
    Reading,
    Transcript,
    Turn,
)
from .reading.transcripts import Samples, clean_text, read_samples, read_transcripts

__all__ = [
    "EXAMPLE_PARTICIPANTS",
    "EXAMPLE_TRANSCRIPTS",
    "FILLERS",
    "MAIN_MEASURES",
    "MEASURES",
    "REMOVALS",
    "THRESHOLDS",
    "Cohort",
    "Corpus",
    "Dialogue",
    "Estimator",
    "Format",
    "Measure",
    "NgramModel",
    "Norms",
    "PublishedNorms",
    "Reading",
    "Samples",
    "Scores",
    "Scoring",
    "Transcript",
    "Turn",
    "by_person",
    "clean_text",
    "correlations",
    "degrade",
    "describe_groups",
    "detect_language",
    "find_copies",
    "find_outliers",
    "fit_quadratic",
    "is_arpa",
    "join_participants",
    "kruskal_wallis",
    "language_code",
    "pairwise_tests",
    "rating_splits",
    "read_arpa",
    "read_core_list",
    "read_samples",
    "read_transcripts",
    "refuse_doubtful_names",
    "regressions",
    "score_with_model",
    "speaker_key",
    "write_arpa",
]
