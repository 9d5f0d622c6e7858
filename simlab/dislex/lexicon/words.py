"""The words that a speaker learns: their meanings, and their sounds in up to five languages."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd
import torch

from simlab.data import FOLDER
from simlab.dislex.lexicon.languages import habits_of
from simlab.dislex.lexicon.meanings import CONCEPT, read_features, refuse_duplicates
from simlab.dislex.lexicon.phonology import encode, pronounce
from simlab.dislex.lexicon.syllables import Pronunciation
from simlab.dislex.lexicon.usage import corpus_zipf, read_ages, read_zipf
from simlab.errors import UserError, listing
from simlab.tables import Column, Sheet, Source, fold, read_sheet

MAX_WORDS = 10_000
MAX_LANGUAGES = 5

WORDS = FOLDER / "lexicon" / "words.csv"
FEATURES = FOLDER / "lexicon" / "features.csv"
_CATEGORY = Column("category", "label", required=False, blank=True, aliases=("categories",))


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Each word is a concept with a name in each language. Vectors are float32, from 0 to 1."""

    concepts: tuple[str, ...]
    categories: tuple[tuple[str, ...], ...]  # of each word; may be empty
    languages: tuple[str, ...]  # the codes, L1 first
    words: tuple[tuple[str, ...], ...]  # the spellings in each language
    meanings: torch.Tensor  # [words, features]
    sounds: tuple[torch.Tensor, ...]  # [words, 24 * syllables] in each language
    ipa: tuple[tuple[str, ...], ...] = ()  # the transcriptions in each language, as written
    stress: dict[str, str] = field(default_factory=dict)  # the rules that they were read with
    # `[words]`, for each language that the table gives them in: on the Zipf scale, and in years.
    frequencies: dict[str, torch.Tensor] = field(default_factory=dict)
    ages: dict[str, torch.Tensor] = field(default_factory=dict)
    unused: tuple[str, ...] = ()  # the table's columns that were not read
    vectors: dict[str, torch.Tensor] = field(default_factory=dict)  # a user's, `[words, features]`

    def __len__(self) -> int:
        return len(self.concepts)

    def digest(self) -> str:
        """A hash of the vectors."""
        return self._digest

    @cached_property
    def zipf(self) -> tuple[torch.Tensor, ...]:
        """Frequencies on the Zipf scale, `[words]` in each language: its own, or wordfreq's."""
        return tuple(
            self.frequencies[code] if code in self.frequencies else corpus_zipf(words, code)
            for code, words in zip(self.languages, self.words, strict=True)
        )

    @cached_property
    def pronunciations(self) -> tuple[tuple[Pronunciation, ...], ...]:
        """Each word's syllables, phonemes and stress, in each language."""
        if not self.ipa:
            raise UserError(
                "This lexicon has no transcriptions, as that of a speaker saved in format 1 has "
                "none. Load it from its tables, and train the speaker again."
            )
        return tuple(
            tuple(pronounce(word, code, self.stress.get(code)) for word in words)
            for code, words in zip(self.languages, self.ipa, strict=True)
        )

    @cached_property
    def _digest(self) -> str:
        digest = hashlib.sha256()
        for vectors in (self.meanings, *self.sounds):
            digest.update(repr(tuple(vectors.shape)).encode())
            digest.update(vectors.numpy(force=True).tobytes())
        return digest.hexdigest()

    def alike(self) -> pd.DataFrame:
        """A row for each group of words with one vector, which no speaker can tell apart."""
        both = tuple(map(" / ".join, zip(*self.words, strict=True)))
        maps = zip(
            ("semantic", *self.languages),
            (self.meanings, *self.sounds),
            (both, *self.words),
            strict=True,
        )
        rows = []
        for name, vectors, spellings in maps:
            words = pd.DataFrame({"concepts": self.concepts, "words": spellings})
            keys = pd.Series([vector.tobytes() for vector in vectors.numpy(force=True)])
            groups = words[keys.duplicated(keep=False)].groupby(keys, sort=False)
            rows += [[name, *group.agg(", ".join)] for _, group in groups]
        return pd.DataFrame(rows, columns=["map", "concepts", "words"], dtype="str")


def load_lexicon(
    words: Source | None = None,
    features: Source | None = None,
    languages: Sequence[str] | str = ("es", "en"),
    stress: Mapping[str, str] | None = None,
    *,
    vectors: Mapping[str, Source] | None = None,
    frequencies: bool = True,
    ages: bool = True,
) -> Lexicon:
    """Read and encode a lexicon.

    Args:
        words: The words table; the embedded one if not given.
        features: The features table, likewise.
        languages: The codes of one to five languages, L1 first.
        stress: A language's rule for words without a stress mark, as in `{"xh": "penultimate"}`.
        vectors: Further tables like that of the features, by name, for maps of your own.
        frequencies: Whether to read any column `<code>_zipf`, `_per_million` or `_frequency`.
        ages: Whether to read any column `<code>_aoa`.

    Returns:
        The words in the table's order.
    """
    sheet = _read_words(words)
    rules = {fold(code): rule for code, rule in (stress or {}).items()}
    codes = _codes(sheet, languages, rules, embedded=words is None)
    table = sheet.select(
        [CONCEPT, _CATEGORY, *(Column(c + s) for c in codes for s in ("", "_ipa"))]
    )
    refuse_duplicates(sheet, table.concept)
    for name in {"meaning", "sounds", "spellings"}.intersection(vectors or ()):
        raise UserError(f"lexicon.vectors.{name}: the lexicon has its own {name}. Rename yours.")
    zipf = {code: read_zipf(sheet, code) for code in codes if frequencies}
    learnt = {code: read_ages(sheet, code) for code in codes if ages}
    read = {*table, *_CATEGORY.aliases, *(name for _, name in (*zipf.values(), *learnt.values()))}
    return Lexicon(
        concepts=tuple(table.concept),
        categories=_categories(table),
        languages=codes,
        words=tuple(tuple(table[code]) for code in codes),
        meanings=_vectors(sheet, table.concept, features, "the features table"),
        sounds=tuple(_sounds(sheet, table, code, rules) for code in codes),
        ipa=tuple(tuple(table[f"{code}_ipa"]) for code in codes),
        stress=rules,
        frequencies={code: values for code, (values, _) in zipf.items() if values is not None},
        ages={code: values for code, (values, _) in learnt.items() if values is not None},
        unused=_unused(sheet, read, codes),
        vectors={
            name: _vectors(sheet, table.concept, own, f"lexicon.vectors.{name}")
            for name, own in (vectors or {}).items()
        },
    )


def lexicon_languages(words: Source | None = None) -> tuple[str, ...]:
    """The codes of a words table's languages: those with a column `<code>_ipa`.

    `words` is a file or a data frame; by default, the embedded words.
    """
    return _languages(_read_words(words))


def lexicon_template() -> pd.DataFrame:
    """The embedded words. Add the columns `<code>` and `<code>_ipa` to add a language."""
    return _read_words(None).cells.astype("str").reset_index(drop=True)


def _read_words(words: Source | None) -> Sheet:
    sheet = read_sheet(WORDS if words is None else words, ["concept", "category"])
    refuse_too_many(sheet)
    return sheet


def refuse_too_many(sheet: Sheet) -> None:
    """Refuse a words table that is past the limit."""
    if len(sheet.cells) > MAX_WORDS:
        raise UserError(
            f"{sheet.source} has {len(sheet.cells):,} words; the limit is {MAX_WORDS:,}. Use fewer."
        )


def _unused(sheet: Sheet, read: set[str | None], codes: Sequence[str]) -> tuple[str, ...]:
    """The columns that were not read, apart from other languages' and notes of sources."""
    others = tuple(f"{code}_" for code in _languages(sheet) if code not in codes)
    return tuple(
        typed
        for name, typed in sheet.headers.items()
        if name not in read and not name.endswith("_source") and not f"{name}_".startswith(others)
    )


def _codes(
    sheet: Sheet, languages: Sequence[str] | str, rules: dict[str, str], embedded: bool
) -> tuple[str, ...]:
    codes = tuple(map(fold, [languages] if isinstance(languages, str) else languages))
    if not 1 <= len(codes) <= MAX_LANGUAGES or len(set(codes)) < len(codes):
        raise UserError(
            f"The languages are {languages!r}. Give lexicon.languages one to five different codes, "
            "L1 first, as in [es,en]."
        )
    known = _languages(sheet)
    for code in (*codes, *rules):
        if code not in known:
            raise UserError(
                f"{'The embedded lexicon' if embedded else sheet.source} has no language "
                f"{code}; it has {listing(known) or 'none'}. Choose among them with "
                f"lexicon.languages, or give a words table with the columns {code} and {code}_ipa."
            )
        habits_of(code, rules.get(code))  # a mistyped rule is no fault of any row
    if unwritten := [code for code in codes if code not in sheet.headers]:
        raise UserError(
            f"{sheet.source} has no column {unwritten[0]}, so that language has no spellings. Add "
            "the column to lexicon.words, or leave the language out of lexicon.languages."
        )
    return codes


def _languages(sheet: Sheet) -> tuple[str, ...]:
    return tuple(name.removesuffix("_ipa") for name in sheet.headers if name.endswith("_ipa"))


def _categories(table: pd.DataFrame) -> tuple[tuple[str, ...], ...]:
    """Each word's categories, every one in the spelling that it first had."""
    spellings: dict[str, str] = {}
    cells = table.category.fillna("") if "category" in table else [""] * len(table)
    split = [[name.strip() for name in cell.split("|") if name.strip()] for cell in cells]
    return tuple(
        tuple(dict.fromkeys(spellings.setdefault(fold(name), name) for name in names))
        for names in split
    )


def _vectors(sheet: Sheet, concepts: pd.Series, source: Source | None, key: str) -> torch.Tensor:
    """The features of each concept, `[words, features]`, from the table that `key` names."""
    values = read_features(FEATURES if source is None else source, concepts.tolist())
    if len(bare := concepts[~values.to_numpy().any(axis=1)]):
        remedy = (
            "The embedded features cover the embedded concepts only: keep their names, or give a "
            "features table too."
            if source is None
            else f"Each concept needs a value above 0 in {key}, under the same name."
        )
        raise sheet.error(bare.index, f"no features for {listing(bare)}. {remedy}")
    return torch.from_numpy(values.to_numpy("float32").copy(order="C"))


def _sounds(sheet: Sheet, table: pd.DataFrame, code: str, rules: dict[str, str]) -> torch.Tensor:
    spoken, faults = [], {}
    for row, concept, ipa in zip(table.index, table.concept, table[f"{code}_ipa"], strict=True):
        try:
            spoken.append(pronounce(ipa, code, rules.get(code)))
        except UserError as error:
            faults[row] = f"{code}_ipa of {concept}: {error}"
    if faults:
        first, *others = faults
        more = f" Other rows with a fault in {code}_ipa: {listing(others)}." if others else ""
        raise sheet.error([first], faults[first] + more)
    return torch.from_numpy(encode(spoken))
