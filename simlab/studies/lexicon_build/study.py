"""The work and the report of `lexicon_build`."""

import math

import numpy as np
import pandas as pd
import torch

from simlab.dislex.lexicon.build import EMBEDDED, GIVEN, DraftLexicon, build_lexicon
from simlab.dislex.lexicon.neighbours import meaning_neighbours, sound_alikes
from simlab.dislex.lexicon.phonology import encode, pronounce
from simlab.dislex.network.model import MAX_UNITS, Model
from simlab.errors import listing
from simlab.phrases import joined
from simlab.studies.lexicon_build.keys import LexiconBuildConfig
from simlab.studies.result import Context, Embedding, Part, Result, Section, Table
from simlab.style import language_name
from simlab.tables import Keys

UNITS_PER_WORD = 4


def run(config: LexiconBuildConfig, context: Context) -> Result:
    """Build the lexicon, and list what a person should check in it."""
    keys = Keys(
        config.columns, config.where, config.ignore, config.missing, config.sheet, config.header_row
    )
    context.progress("Building the lexicon", 0, 1)
    draft = build_lexicon(
        config.words, config.languages, config.features, config.embedding, config.voices, keys
    )
    context.progress("Building the lexicon", 1, 1)
    meanings = draft.features.drop(columns=["concept", "source"]).to_numpy(np.float32)
    doubts, alike = draft.to_check(), _alike(draft)
    neighbours = meaning_neighbours(draft.words, meanings)
    part = Part(
        finding=_finding(draft, doubts, alike),
        sections=_sections(draft, doubts, alike, neighbours),
        metrics={
            "words": len(draft.words),
            "to_check": len(doubts),
            "to_correct": int(doubts.must_correct.sum()),
            "homophones": int((alike.distance == 0).sum()),
            "same_category": neighbours.get("same_category", pd.Series(np.nan)).mean(),
        },
        method=_method(draft),
        notices=[*_notices(config, draft), *draft.notices, *draft.account.notices()],
    )
    return Result.from_parts(
        [part],
        title="A lexicon from spellings",
        main_table="words",
        objective="to_check",
        headline=["to_correct", "homophones"],
        embeddings=[Embedding("meanings", torch.tensor(meanings), draft.words[["concept"]])],
    )


def _alike(draft: DraftLexicon) -> pd.DataFrame:
    rows = []
    for code in draft.languages:
        unread = [doubt.row for doubt in draft.doubts if doubt.blocks(code)]
        words = draft.words.drop(index=unread)
        if len(words) > 1:
            sounds = encode([pronounce(ipa, code) for ipa in words[f"{code}_ipa"]])
            rows += [(code, *pair) for pair in sound_alikes(words[code].tolist(), sounds)]
    return pd.DataFrame(rows, columns=["language", "word", "other", "distance"])


def _finding(draft: DraftLexicon, doubts: pd.DataFrame, alike: pd.DataFrame) -> str:
    languages = joined(map(language_name, draft.languages))
    lexicon = f"The lexicon of {len(draft.words):,} words in {languages}"
    blocking = doubts[doubts.must_correct]
    if len(blocking):
        return (
            f"{lexicon} is not ready. Correct or fill in the pronunciation of "
            f"{listing(blocking.word.unique())} in words.csv, and build again from that file."
        )
    counts = {"doubtful values": len(doubts), "pairs of homophones": (alike.distance == 0).sum()}
    to_check = joined(f"{what} ({count:,})" for what, count in counts.items() if count)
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


def _sections(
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


def _method(draft: DraftLexicon) -> list[str]:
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


def _notices(config: LexiconBuildConfig, draft: DraftLexicon) -> list[str]:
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
