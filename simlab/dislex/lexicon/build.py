"""From spellings to the two tables of a lexicon, with the source of each value."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from simlab.dislex.lexicon import embeddings, espeak
from simlab.dislex.lexicon.languages import base_code
from simlab.dislex.lexicon.meanings import folded, read_features, refuse_duplicates, without_sense
from simlab.dislex.lexicon.phonology import pronounce
from simlab.dislex.lexicon.usage import RAREST, corpus_zipf, has_other_uses, read_zipf
from simlab.dislex.lexicon.words import FEATURES, WORDS, lexicon_template, refuse_too_many
from simlab.errors import UserError, listing
from simlab.tables import Account, Column, Keys, Sheet, Source, fold, read_sheet
from simlab.tables.sheet import NO_KEYS

GIVEN, EMBEDDED = "given", "embedded"
MAX_LETTERS = 60

_CODE = re.compile(r"[a-z]{2,3}([_-]([a-z]{2}|\d{3}))?")
_HETERONYM = re.compile(
    "bass|bow|buffet|close|console|desert|dove|lead|live|minute|mobile|object|polish|present|"
    "produce|read|record|refuse|resume|row|sewer|sow|tear|wind|wound"
)


class Doubt(NamedTuple):
    row: int | str  # in the user's file
    language: str
    reason: str
    must_correct: bool = False  # before the lexicon can be used

    def blocks(self, language: str) -> bool:
        return self.must_correct and self.language == language


@dataclass
class DraftLexicon:
    """A lexicon's tables as they were built, for a person to check.

    Attributes:
        words: The words table, indexed by the row numbers of the user's file.
        languages: The codes of its languages.
        account: What became of the file's rows and columns.
        features: A wide features table, with a column `source`.
        doubts: The values to check.
        notices: What could not be supplied, or only poorly.
    """

    words: pd.DataFrame
    languages: list[str]
    account: Account
    features: pd.DataFrame = field(default_factory=pd.DataFrame)
    doubts: list[Doubt] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def to_check(self) -> pd.DataFrame:
        """The doubts beside their words, with those that must be corrected first."""
        rows = [
            (row, code, *self.words.loc[row, ["concept", code, f"{code}_ipa"]], reason, must)
            for row, code, reason, must in sorted(self.doubts, key=lambda d: not d.must_correct)
        ]
        columns = ["row", "language", "concept", "word", "ipa", "reason", "must_correct"]
        return pd.DataFrame(rows, columns=columns).astype({"must_correct": bool})


def build_lexicon(
    words: Source | None = None,
    languages: Sequence[str] = (),
    features: Source | None = None,
    embedding: str | None = None,
    voices: Mapping[str, str] | None = None,
    keys: Keys = NO_KEYS,
) -> DraftLexicon:
    """Supply the pronunciations, frequencies and meanings that a list of words lacks.

    Args:
        words: A table of `concept` and a column of spellings for each language, headed by its code.
            Values under `<code>_ipa` and `<code>_zipf` are kept. By default, the embedded words.
        languages: The codes of those columns, if other headers look like codes too.
        features: A features table of your own.
        embedding: A sentence-embedding model, by its name on the Hugging Face hub or its folder. By
            default one is used only if the embedded features lack some concept.
        voices: An espeak-ng voice for a language, as in `{"en": "en-gb"}`.
        keys: How to read the table.

    Returns:
        The tables, which `load_lexicon` reads, and what to check in them.
    """
    codes = [fold(code) for code in (*languages, *keys.named) if code != "concept"]
    expected = [Column(name, required=False) for name in ("concept", "category", "en", *codes)]
    sheet = read_sheet(WORDS if words is None else words, expected, keys).where()
    refuse_too_many(sheet)
    codes = list(dict.fromkeys(codes if languages else [*codes, *_language_columns(sheet)]))
    draft = DraftLexicon(_spellings(sheet, codes), codes, sheet.account)
    chosen = {fold(code): voice for code, voice in (voices or {}).items()}
    if unknown := chosen.keys() - set(codes):
        raise UserError(f"voices.{min(unknown)}: the table's languages are {listing(codes)}.")
    for code in codes:
        _add_pronunciations(draft, sheet, code, chosen.get(code))
        _add_frequencies(draft, sheet, code)
    _add_meanings(draft, features, embedding)
    for name in sheet.remaining():
        if name not in draft.words:  # so that the user's table can be replaced by this one
            draft.words[name] = sheet.select([Column(name, blank=True)])[name]
    return draft


def _language_columns(sheet: Sheet) -> list[str]:
    """Those headed by a code, and filled with words rather than with numbers or ids."""
    return [
        name
        for name in filter(_CODE.fullmatch, sheet.unused())
        if sheet.cells[name].str.contains(r"\d").mean() < 0.5
    ]


def _spellings(sheet: Sheet, codes: list[str]) -> pd.DataFrame:
    if not codes:
        raise UserError(
            f"{sheet.source} has no column headed by a language's code, such as en or fr. Its "
            f"columns are {listing(sheet.headers.values(), 15)}. Rename the one that has the "
            "spellings, or name it, as in columns.en=HEADER."
        )
    optional = [Column("concept", required=False), Column("category", required=False, blank=True)]
    table = sheet.select([*optional, *map(Column, codes)])
    if "concept" not in table:
        table.insert(0, "concept", table[_english(codes) or codes[0]])
    refuse_duplicates(sheet, table.concept)
    if len(table) < 2:
        raise UserError(f"{sheet.source} has one word. A lexicon needs at least two.")
    for code in codes:
        if (long := table[code].str.len() > MAX_LETTERS).any():
            message = f"{code} has over {MAX_LETTERS} letters. Give one word or a short name."
            raise sheet.error(table.index[long], message)
    return table


def _english(codes: Sequence[str]) -> str | None:
    return next((code for code in codes if base_code(code) == "en"), None)


def _given(sheet: Sheet, column: Column) -> tuple[pd.Series, pd.Series]:
    """A column's values, NaN where it has none; and their sources, as an earlier build wrote."""
    source = Column(f"{column.name}_source", required=False, blank=True)
    table = sheet.select([column, source]).reindex(columns=[column.name, source.name])
    return table[column.name].astype(object), table[source.name].astype(object).fillna(GIVEN)


def _add_pronunciations(draft: DraftLexicon, sheet: Sheet, code: str, voice: str | None) -> None:
    ipa, sources = _given(sheet, Column(f"{code}_ipa", required=False, blank=True))
    spellings = draft.words[code][ipa.isna()]
    drafts = []
    if len(spellings):
        voice = voice or espeak.voice_for(code)
        if voice is None:
            raise sheet.error(
                spellings.index,
                f"espeak-ng has no language {code}, so it cannot pronounce {spellings.iloc[0]}. "
                f"Give the IPA in a column {code}_ipa, or borrow a like language's voice with "
                f"voices.{code}=VOICE. If {code} is no language, set ignore={code}.",
            )
        drafts = espeak.transcribe(spellings.map(without_sense).tolist(), voice)
        ipa[spellings.index] = [each.ipa for each in drafts]
        sources[spellings.index] = f"espeak-ng {voice}"
    draft.words[f"{code}_ipa"], draft.words[f"{code}_ipa_source"] = ipa, sources
    reasons = {
        row: each.doubt or _doubt_of_spelling(spelling, code)
        for (row, spelling), each in zip(spellings.items(), drafts, strict=True)
    }
    for row, written in ipa.items():
        reason = reasons.get(row, "")
        try:
            pronounce(written, code)
        except UserError as error:
            draft.doubts.append(Doubt(row, code, str(error) if written else reason, True))
        else:
            if reason:
                draft.doubts.append(Doubt(row, code, reason))


def _doubt_of_spelling(spelling: str, code: str) -> str:
    word = without_sense(spelling)
    if re.search("[/,;|]", word):
        return "it may be two names, which were read as one"
    if re.search(r"[\d.&]", word) or (word.isupper() and len(word) <= 3):
        return "it has a number or an abbreviation"
    if base_code(code) == "en" and _HETERONYM.fullmatch(word.casefold()):
        return "this spelling has two pronunciations"
    return ""


def _add_frequencies(draft: DraftLexicon, sheet: Sheet, code: str) -> None:
    name = f"{code}_zipf"
    if not sheet.has(name):
        _, header = read_zipf(sheet, code)
        if header is not None:  # in the user's unit, which wordfreq's values could not join
            draft.words[header] = sheet.select([Column(header, "number")])[header]
            return
    zipf, sources = _given(sheet, Column(name, "number", required=False, blank=True, minimum=0))
    spellings = draft.words[code][zipf.isna()].map(without_sense)
    if len(spellings):
        try:
            found = corpus_zipf(spellings.tolist(), code).double().numpy().round(2)
        except UserError as error:
            if sheet.has(name):
                raise sheet.error(spellings.index, f"{name} is empty. {error}") from None
            draft.notices.append(f"Only `dislex=spreading` needs word frequencies. {error}")
            return
        zipf[spellings.index], sources[spellings.index] = found, "wordfreq"
        for (row, word), value in zip(spellings.items(), found, strict=True):
            # A sense in brackets says that this spelling has others.
            names = draft.words.loc[row, ["concept", code]]
            told_apart = any(fold(without_sense(n)) == fold(word) != fold(n) for n in names)
            if value <= RAREST:
                draft.doubts.append(Doubt(row, code, "it is very rare, or misspelt"))
            elif told_apart or has_other_uses(word, code, value):
                reason = f"its frequency counts all its senses; correct {name} if others are common"
                draft.doubts.append(Doubt(row, code, reason))
    draft.words[name], draft.words[f"{name}_source"] = zipf.astype(float), sources


def _add_meanings(draft: DraftLexicon, features: Source | None, embedding: str | None) -> None:
    concepts = draft.words.concept
    if features is not None and embedding is not None:
        raise UserError("features and embedding both give the meanings. Set one of them.")
    values = read_features(FEATURES if features is None else features, concepts.tolist())
    lacking = concepts[~values.any(axis=1).to_numpy()]
    source = EMBEDDED if features is None else GIVEN
    if features is not None and len(lacking):
        raise UserError(f"features has nothing for {listing(lacking)}. Add a row for each.")
    if embedding is not None or len(lacking):
        values, source = _embedded_texts(draft, embedding)
    elif features is None and "category" not in draft.words:
        template = lexicon_template()
        categories = template.category.set_axis(folded(template.concept))
        draft.words.insert(1, "category", folded(concepts).map(categories))
        draft.words.insert(2, "category_source", EMBEDDED)
    labels = pd.DataFrame({"concept": concepts.to_numpy(), "source": source})
    draft.features = pd.concat([labels, values.reset_index(drop=True)], axis=1)


def _embedded_texts(draft: DraftLexicon, model: str | None) -> tuple[pd.DataFrame, str]:
    column, english = _meaning_column(draft)
    texts = draft.words[column].str.replace("_", " ").tolist()
    if english:
        texts = list(map(embeddings.QUESTION.format, texts))
    elif model is None:
        draft.notices.append(
            "The words have no English names, so their meanings come from a multilingual model, "
            "whose neighbours are of the same kind far less often. Name each concept in English, "
            "and build again."
        )
    model = model or (embeddings.ENGLISH_MODEL if english else embeddings.MULTILINGUAL_MODEL)
    values = embeddings.as_features(embeddings.embed(texts, model))
    names = [f"dimension_{number:04}" for number in range(1, values.shape[1] + 1)]
    short = re.split(r"[\\/]", model.rstrip("\\/"))[-1]  # a folder's path is no part of the result
    return pd.DataFrame(values, columns=names), f"{short}, from the column {column}"


def _meaning_column(draft: DraftLexicon) -> tuple[str, bool]:
    """The column that says best what each word means, and whether it is in English."""
    concepts = draft.words.concept.map(without_sense).str.replace("_", " ")
    english = _english(draft.languages)
    for code in sorted(draft.languages, key=lambda code: code != english):
        if np.mean(folded(concepts) == folded(draft.words[code].map(without_sense))) > 0.5:
            # Such concepts are the spellings, with the senses of those that have two.
            return ("concept", code == english) if english in (None, code) else (english, True)
    if english:
        return english, True
    named = (corpus_zipf(concepts.tolist(), "en") > RAREST).numpy() & ~concepts.str.contains(r"\d")
    return ("concept", True) if named.mean() > 0.5 else (draft.languages[0], False)
