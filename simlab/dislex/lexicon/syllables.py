"""Splits a transcription into syllables and finds the stressed one.

Written breaks are kept. Elsewhere a syllable takes the longest onset that the language allows.
"""

from dataclasses import dataclass, field
from itertools import pairwise

from simlab.dislex.lexicon import ipa
from simlab.dislex.lexicon.ipa import Phoneme
from simlab.dislex.lexicon.languages import STRESS_RULES, Habits
from simlab.dislex.lexicon.tones import LETTERS, Tone
from simlab.dislex.lexicon.transcription import BREAK, PRIMARY, SECONDARY, SPACE, Token, read_ipa
from simlab.errors import UserError

MAX_SYLLABLES = 12

# A syllabic consonant closes a syllable whose vowel is the shortest schwa.
_MURMUR = Phoneme("ə", "\u0306")
_GLIDES, _LIQUIDS = set("jwɥ"), set("lɭʎrɾɹɻɽʀʁ")
_SIBILANTS = set("szʃʒʂʐɕʑ")
_TONE_LETTERS = {ord(level): letter for letter, level in LETTERS.items()}


@dataclass
class Syllable:
    onset: list[Phoneme] = field(default_factory=list)
    nucleus: list[Phoneme] = field(default_factory=list)
    coda: list[Phoneme] = field(default_factory=list)
    tone: str = ""  # Chao's pitch levels, such as "214"

    def __str__(self) -> str:
        sounds = "".join(map(str, self.onset + self.nucleus + self.coda))
        return sounds + self.tone.translate(_TONE_LETTERS)


@dataclass(frozen=True)
class Pronunciation:
    syllables: list[Syllable]
    stressed: int  # the syllable with the primary stress

    def __str__(self) -> str:
        return BREAK.join(
            f"{PRIMARY}{syllable}" if place == self.stressed else str(syllable)
            for place, syllable in enumerate(self.syllables)
        )


def syllabify(text: str, habits: Habits) -> Pronunciation:
    """Parse one word. A `UserError` holds the rest of a sentence whose subject is the word."""
    tokens = _with_vowels(read_ipa(text, habits))
    dotted = BREAK in tokens
    syllables: list[Syllable] = []
    stressed: list[int] = []
    between: list[Token] = []  # the consonants and marks since the last vowel
    for token in tokens:
        if not (isinstance(token, Phoneme) and token.is_vowel):
            between.append(token)
            continue
        if syllables and _joins(syllables[-1].nucleus, between, token, dotted, habits):
            syllables[-1].nucleus.append(token)
            syllables[-1].tone += _tone(between)
        else:
            cut = _cut(between, habits) if syllables else 0
            if syllables:
                syllables[-1].coda = _sounds(between[:cut])
                syllables[-1].tone += _tone(between[:cut])
            syllables.append(Syllable(_sounds(between[cut:]), [token], tone=_tone(between[cut:])))
        if PRIMARY in between:
            stressed.append(len(syllables) - 1)
        between = []
    if not syllables:
        raise UserError("has no vowel. Add it, or mark a consonant as syllabic (n̩).")
    if PRIMARY in between and not stressed:
        raise UserError("has a stress mark with no vowel after it. Put it before its syllable.")
    if len(syllables) > MAX_SYLLABLES:
        raise UserError(f"has {len(syllables)} syllables; the limit is {MAX_SYLLABLES}.")
    syllables[-1].coda = _sounds(between)
    syllables[-1].tone += _tone(between)
    stressed = stressed or [_usual_stress(syllables, habits)]
    return Pronunciation(syllables, stressed[-1 if habits.stresses_last_part else 0])


def _sounds(tokens: list[Token]) -> list[Phoneme]:
    return [token for token in tokens if isinstance(token, Phoneme)]


def _tone(tokens: list[Token]) -> str:
    return "".join(token.levels for token in tokens if isinstance(token, Tone))


def _with_vowels(tokens: list[Token]) -> list[Token]:
    """Give each syllabic consonant a vowel. In a word with neither, a liquid is one: Czech vlk."""
    sounds = [(place, token) for place, token in enumerate(tokens) if isinstance(token, Phoneme)]
    places = [p for p, sound in sounds if ipa.SYLLABIC in sound.diacritics and not sound.is_vowel]
    if not places and not any(sound.is_vowel for _, sound in sounds):
        places = [place for place, sound in sounds if sound.letters in _LIQUIDS][:1]
    for place in reversed(places):
        tokens.insert(place, _MURMUR)
    return tokens


def _joins(
    nucleus: list[Phoneme],
    between: list[Token],
    vowel: Phoneme,
    dotted: bool,
    habits: Habits,
) -> bool:
    """Whether a vowel continues the nucleus before it."""
    between = [token for token in between if not isinstance(token, Tone) or token.ends_vowel]
    if vowel is _MURMUR or any(token not in (PRIMARY, SECONDARY) for token in between):
        return False
    if all(ipa.NON_SYLLABIC in earlier.diacritics for earlier in nucleus):
        return True
    if between:
        return False
    if dotted or habits.tonal or ipa.NON_SYLLABIC in vowel.diacritics:
        return True
    last = nucleus[-1]
    closing = vowel.letters in "iɪuʊyʏɯɨʉ" and last.plain[0] > ipa.VOWELS["ɪ"][0]
    usual = closing or last == vowel or last.letters + vowel.letters in habits.diphthongs
    # One length mark may serve a whole diphthong (ouː), but Hindi aːiː and əiː are two syllables.
    apart = ipa.LONG in vowel.diacritics and (ipa.LONG in last.diacritics or last.letters == "ə")
    return usual and not apart and "˞" not in last.diacritics and len(nucleus) == 1


def _cut(between: list[Token], habits: Habits) -> int:
    """How many of the tokens between two vowels belong to the first syllable."""
    # Tools put the stress mark straight before the vowel, where it says nothing of the break.
    for mark, tokens in ((BREAK, between), (SPACE, between), (PRIMARY, between[:-1]),
                         (SECONDARY, between[:-1])):  # fmt: skip
        if mark in tokens:
            return tokens.index(mark)
    first = 0
    for place, token in enumerate(between):
        if isinstance(token, Tone) or (place == 0 and _is_syllabic(token)):
            first = place + 1
    cuts = range(first, len(between) + 1)
    return next(cut for cut in cuts if _is_onset(_sounds(between[cut:]), habits))


def _is_syllabic(token: Token) -> bool:
    return isinstance(token, Phoneme) and ipa.SYLLABIC in token.diacritics


def _is_onset(cluster: list[Phoneme], habits: Habits) -> bool:
    if habits.germanic and cluster:
        if cluster[0].letters == "ŋ":
            return False
        if cluster[0].letters == "s" and len(cluster) > 1 and cluster[1].letters in set("ptkmnl"):
            cluster = cluster[1:]
    return len(cluster) <= 3 and all(_rises(a, b, habits) for a, b in pairwise(cluster))


def _rises(first: Phoneme, second: Phoneme, habits: Habits) -> bool:
    """Whether two consonants may follow each other in an onset."""
    manner = first.plain[1]
    if second.letters in _GLIDES:
        return manner <= ipa.FRICATIVE if habits.germanic else first.letters not in _GLIDES
    return (
        second.letters in _LIQUIDS
        and manner in (ipa.PLOSIVE, ipa.FRICATIVE)
        and first.letters not in _SIBILANTS | _LIQUIDS | {"h", "ʔ"}
        and not (first.letters in "tdθð" and second.plain[3] == ipa.LATERAL)
    )


def _usual_stress(syllables: list[Syllable], habits: Habits) -> int:
    if len(syllables) == 1:
        return 0
    if habits.stress is None:
        raise UserError(
            "has no stress mark, and simlab does not know this language's usual stress. "
            f"Mark it with ˈ, or give the language a stress rule: {', '.join(STRESS_RULES)}."
        )
    place, ending = STRESS_RULES[habits.stress], syllables[-1]
    if habits.weak_endings is not None and (
        ending.coda[-1].letters not in habits.weak_endings
        if ending.coda
        else len(ending.nucleus) > 1
    ):
        place = -1
    full = [
        index
        for index, syllable in enumerate(syllables)
        if len(syllable.nucleus) > 1 or syllable.nucleus[0].letters not in habits.reduced
    ] or list(range(len(syllables)))
    return full[max(-len(full), min(place, len(full) - 1))]
