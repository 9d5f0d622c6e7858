"""The words and layout of the report on a lexicon that was built from spellings."""

import math

import pandas as pd

from simlab.dislex.lexicon.build import EMBEDDED, GIVEN, DraftLexicon
from simlab.dislex.network.model import MAX_UNITS, Model
from simlab.errors import listing
from simlab.studies.lexicon_build.keys import LexiconBuildConfig
from simlab.studies.result import Section, Table
from simlab.style import language_name

UNITS_PER_WORD = 4


def finding(draft: DraftLexicon, doubts: pd.DataFrame, alike: pd.DataFrame) -> str:
    languages = " and ".join(map(language_name, draft.languages))
    lexicon = f"The lexicon of {len(draft.words):,} words in {languages}"
    blocking = doubts[doubts.must_correct]
    if len(blocking):
        return (
            f"{lexicon} is not ready. Correct or fill in the pronunciation of "
            f"{listing(blocking.word.unique())} in words.csv, and build again from that file."
        )
    counts = {"doubtful values": len(doubts), "pairs of homophones": (alike.distance == 0).sum()}
    to_check = " and ".join(f"{what} ({count:,})" for what, count in counts.items() if count)
    advice = f" Check its {to_check} first." if to_check else ""
    return (
        f"{lexicon} is ready.{advice} To use it, add these keys to a DISLEX experiment, with this "
        f"run's folder for FOLDER:\n{_keys(draft)}"
    )


def _keys(draft: DraftLexicon) -> str:
    keys = "lexicon.words=FOLDER/words.csv lexicon.features=FOLDER/features.csv"
    keys += f' "lexicon.languages=[{",".join(draft.languages[:2])}]"'
    units = min(UNITS_PER_WORD * len(draft.words), MAX_UNITS)
    if units > Model().units:
        rows = math.ceil(math.sqrt(units * Model.rows / Model.columns))
        keys += f" model.rows={rows} model.columns={units // rows}"
    return keys


def sections(
    draft: DraftLexicon, doubts: pd.DataFrame, alike: pd.DataFrame, neighbours: pd.DataFrame
) -> list[Section]:
    to_check = [
        Table("to_check", doubts, "Doubtful values, with their rows in your file.", len(doubts)),
        Table(
            "sound_alike",
            alike,
            "Words that sound nearly the same. At distance 0, no speaker can tell them apart.",
            100,
        ),
        Table(
            "neighbours",
            neighbours,
            "The concepts nearest in meaning, which are a word's likely semantic errors. If they "
            "fit another sense, say which you mean in the concept, as in bat (animal). The "
            "distance is to the first of them, and same category is 1 if that one shares one.",
        ),
    ]
    tables = [
        Table("words", draft.words, "Zipf is the log frequency; a source is a value's origin."),
        Table("features", draft.features, "The meaning of each concept.", 0),
    ]
    return [
        Section("What to check", to_check),
        Section("The lexicon", tables),
        Section("Data", draft.account.paragraphs()),
    ]


def method(draft: DraftLexicon) -> list[str]:
    paragraphs = []
    for code in draft.languages:
        sentences = [
            f"{language_name(code)} {what}: "
            + ", ".join(f"{count:,} {_origin(source)}" for source, count in counts.items())
            + "."
            for what, column in (("pronunciations", "ipa"), ("frequencies", "zipf"))
            if len(counts := draft.words.get(f"{code}_{column}_source", pd.Series()).value_counts())
        ]
        paragraphs.append(" ".join(sentences))
    source = draft.features.source.iloc[0]
    if source in (GIVEN, EMBEDDED):
        return [*paragraphs, f"The meanings are the {source} features."]
    return [
        *paragraphs,
        f"The meanings are sentence embeddings by {source}. They are centred, given one length, "
        "and scaled to lie as far apart as the embedded features do.",
    ]


def _origin(source: str) -> str:
    return "as given" if source == GIVEN else f"from {source}"


def notices(config: LexiconBuildConfig, draft: DraftLexicon) -> list[str]:
    found = []
    if config.words is None:
        found.append("These are the embedded words. Give your own with words=FILE.")
    if draft.features.source.iloc[0] != GIVEN:
        found.append("The meanings are model-labelled, and are not norms from people.")
    if any(draft.words[f"{c}_ipa_source"].str.startswith("espeak").any() for c in draft.languages):
        found.append(
            "espeak-ng pronounces by rule, and can be wrong where nothing is flagged. Have a "
            "speaker of the language read words.csv before you publish."
        )
    if draft.words.filter(like="_zipf_source").eq("wordfreq").any(axis=None):
        found.append(
            "A frequency counts every sense of a spelling. Only the plainest cases are flagged, so "
            "lower it yourself for a word that is mostly used in another sense."
        )
    return found
