"""Spoken words as strings of phonemes, and how alike two of them sound."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from simlab.data import FOLDER
from simlab.dislex.lexicon.ipa import CONSONANTS, DIACRITICS, VOWELS, Phoneme
from simlab.dislex.lexicon.phonology import pronounce
from simlab.dislex.lexicon.transcription import BREAK, PRIMARY, TIE
from simlab.dislex.lexicon.words import Lexicon
from simlab.errors import UserError
from simlab.tables import Column, Sheet, read_sheet

ONSET, NUCLEUS, CODA = range(3)
MAX_REAL_WORDS = 200_000
CHANCE, CHANCE_PAIRS = 0.001, 3_000  # a cognate is nearer than all but this share of so many pairs

_V, _C, _D = ("".join(symbols) for symbols in (VOWELS, CONSONANTS, DIACRITICS))
_CONSONANT = re.compile(rf"[{_C}](?:{TIE}[{_C}])?[{_D}]*")
_SYLLABLE = re.compile(rf"{PRIMARY}?([^{_V}]*)([{_V}{_D}]+)([{_C}{_D}{TIE}]*)(.*)")


@dataclass(frozen=True)
class Form:
    """A spoken word. A diphthong is one phoneme, and a vowel carries its syllable's tone."""

    phonemes: tuple[str, ...]
    slots: tuple[tuple[int, int], ...]  # each phoneme's syllable, and ONSET, NUCLEUS or CODA
    stressed: int  # the syllable with the primary stress

    @classmethod
    def parse(cls, text: str) -> "Form":
        """The form of a word as `pronounce` prints it, such as `ˈkʊ.ki`."""
        phonemes: list[str] = []
        slots: list[tuple[int, int]] = []
        for number, syllable in enumerate(text.split(BREAK)):
            for phoneme, part in _split(syllable):
                phonemes.append(phoneme)
                slots.append((number, part))
        return cls(tuple(phonemes), tuple(slots), text.partition(PRIMARY)[0].count(BREAK))

    def __str__(self) -> str:
        syllables = [""] * (self.slots[-1][0] + 1)
        syllables[self.stressed] = PRIMARY
        for phoneme, (syllable, _) in zip(self.phonemes, self.slots, strict=True):
            syllables[syllable] += phoneme
        return BREAK.join(syllables)

    def salient(self) -> list[tuple[str, tuple[int, int]]]:
        """The consonants and the stressed vowel, each with its slot."""
        return [
            (phoneme, slot)
            for phoneme, slot in zip(self.phonemes, self.slots, strict=True)
            if slot[1] != NUCLEUS or slot[0] == self.stressed
        ]

    def landmarks(self) -> list[Hashable]:
        """The first and last phonemes and the stressed vowel."""
        vowel = self.phonemes[self.slots.index((self.stressed, NUCLEUS))]
        return [("first", self.phonemes[0]), ("last", self.phonemes[-1]), ("stressed", vowel)]


@lru_cache(maxsize=8)
def forms_of(lexicon: Lexicon, language: int) -> list[Form]:
    """The lexicon's words in L1 (0) or L2 (1)."""
    return [Form.parse(str(word)) for word in lexicon.pronunciations[language]]


@cache
def _split(syllable: str) -> list[tuple[str, int]]:
    onset, nucleus, coda, tone = _SYLLABLE.findall(syllable)[0]
    return [
        *((phoneme, ONSET) for phoneme in _CONSONANT.findall(onset)),
        (nucleus + tone, NUCLEUS),
        *((phoneme, CODA) for phoneme in _CONSONANT.findall(coda)),
    ]


@cache
def features(phoneme: str) -> np.ndarray:
    """A phoneme's four features and whether it is a vowel; for a diphthong, their mean."""
    sounds = re.findall(rf"([{_V}]|[{_C}](?:{TIE}[{_C}])?)([{_D}]*)", phoneme)
    parts = [Phoneme(letters.replace(TIE, ""), marks) for letters, marks in sounds]
    return np.mean([(*part.features, part.is_vowel) for part in parts], axis=0)


def related_in_sound(first: Sequence[Form], second: Sequence[Form]) -> Tensor:
    """The Philadelphia Naming Test's criterion of phonological similarity, `[first, second]`.

    Two words share the first phoneme, the last or the stressed vowel; or one phoneme in the same
    syllable and place; or any two phonemes. Unstressed vowels count only at either end.
    """
    both = (first, second)
    placed = _shared(*([[*form.landmarks(), *form.salient()] for form in each] for each in both))
    bags = ([_bag(phoneme for phoneme, _ in form.salient()) for form in each] for each in both)
    return (placed >= 1) | (_shared(*bags) >= 2)


def overlap(forms: Sequence[Form]) -> Tensor:
    """How much sound each two words share, from 0 to 1, `[words, words]`.

    It is the mean of the Dice coefficient of their phonemes and their share of `landmarks`.
    """
    bags, landmarks = [_bag(form.phonemes) for form in forms], [form.landmarks() for form in forms]
    lengths = torch.tensor([len(form.phonemes) for form in forms])
    return _shared(bags, bags) / (lengths + lengths[:, None]) + _shared(landmarks, landmarks) / 6


def cognate_likeness(
    first: Sequence[Form], second: Sequence[Form], chance: float = CHANCE
) -> Tensor:
    """How alike each word and its translation sound, `[words]`.

    It is 1 for the same phonemes, and 0 at the edit distance of the nearest pairs that are not
    translations, so that a likeness which chance could give counts for nothing.
    """
    own = np.array([_edit_distance(a, b) for a, b in zip(first, second, strict=True)])
    shifts = range(1, min(len(first), 2 + CHANCE_PAIRS // len(first)))
    others = [_edit_distance(first[n - k], form) for k in shifts for n, form in enumerate(second)]
    nearest = max(np.quantile(others or [1], chance), 1e-6)
    return torch.from_numpy(1 - own / nearest).clamp(min=0).float()


def _edit_distance(first: Form, second: Form) -> float:
    """Per phoneme of the longer word. A gap costs 1, and a change the distance of its features."""
    ours, theirs = (np.array([features(each) for each in f.phonemes]) for f in (first, second))
    changes = np.abs(ours[:, None] - theirs).sum(2).clip(max=1).tolist()
    row = [float(place) for place in range(len(theirs) + 1)]
    for costs in changes:
        above, row = row, [row[0] + 1]
        for place, cost in enumerate(costs):
            row.append(min(above[place] + cost, above[place + 1] + 1, row[-1] + 1))
    return row[-1] / max(len(ours), len(theirs))


def _bag(phonemes: Iterable[str]) -> list[Hashable]:
    """Repeated phonemes are numbered, so that two bags share the lower count of each."""
    return [(each, turn) for each, count in Counter(phonemes).items() for turn in range(count)]


def _shared(first: Sequence[Sequence[Hashable]], second: Sequence[Sequence[Hashable]]) -> Tensor:
    """The number of marks that each pair has in common, `[first, second]`."""
    columns = {mark: n for n, mark in enumerate({mark for marks in second for mark in marks})}

    def marked(words: Sequence[Sequence[Hashable]]) -> Tensor:
        table = np.zeros((len(words), len(columns)), dtype=np.float32)
        for row, marks in zip(table, words, strict=True):
            row[[columns[mark] for mark in marks if mark in columns]] = 1
        return torch.from_numpy(table)

    return marked(first) @ marked(second).T


@lru_cache(maxsize=4)
def read_real_words(language: str, table: Path | str | None = None) -> tuple[Form, ...]:
    """The real words of a language, which tell a formal error from a nonword; there may be none.

    They come from the column `<code>_ipa` of a user's `table`, or else from the embedded lists of
    English and Spanish.
    """
    column = Column(f"{language}_ipa", blank=True)
    embedded = FOLDER / "naming" / f"real_words_{re.split('[-_]', language)[0]}.csv"
    if table is not None:
        sheet = read_sheet(table, [column.name])
        if sheet.has(column.name):
            return _pronounced(sheet, column, language)
        if not any(name.endswith("_ipa") for name in sheet.headers):
            raise sheet.lacks(column)
    lines = embedded.read_text("utf-8").split()[1:] if embedded.is_file() else []
    return tuple(map(Form.parse, lines))


def _pronounced(sheet: Sheet, column: Column, language: str) -> tuple[Form, ...]:
    words, forms = sheet.select([column])[column.name].dropna(), []
    if len(words) > MAX_REAL_WORDS:
        raise UserError(f"{sheet.source} has over {MAX_REAL_WORDS:,} words. Keep the commonest.")
    for row, ipa in words.items():
        try:
            forms.append(Form.parse(str(pronounce(ipa, language))))
        except UserError as error:
            raise sheet.error([row], f"{column.name}: {error}") from None
    return tuple(forms)
