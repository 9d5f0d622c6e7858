"""What reading IPA needs to know about a language. One that is not listed gets neutral habits."""

import re
from dataclasses import dataclass, replace

from simlab.errors import UserError, suggestion

# The stressed syllable's place, counted from the end if negative.
STRESS_RULES = {"initial": 0, "second": 1, "antepenultimate": -3, "penultimate": -2, "final": -1}


@dataclass(frozen=True)
class Habits:
    stress: str | None = None  # the usual place, for a word without a stress mark
    weak_endings: str | None = None  # if given, a word that ends in another consonant is "final"
    reduced: str = ""  # vowels that the usual stress passes over
    affricates: tuple[str, ...] = ()  # one sound without a tie bar, as tʃ and dʒ always are
    diphthongs: tuple[str, ...] = ()  # besides those that close towards i, u or y
    germanic: bool = False  # st may start a syllable inside a word; ŋ, lj and nw may not
    stresses_last_part: bool = False  # of a compound that has a stress mark on each
    pitch: bool = True  # it may tell words apart; if not, marks of tone are passed over
    tonal: bool = False  # every syllable has a tone, and adjacent vowels share a syllable
    tones: str = ""  # its own tone numbers and accents, each as mark=levels


_TS = ("ts", "dz")
_CENTRING = ("ɪə", "ʊə", "eə", "ɛə")
_DE = ("ɔø", "ae", "ao")  # for ɔʏ, aɪ and aʊ
# The pitch levels of Pinyin's numbers and accents, of Jyutping's numbers, and of espeak-ng's.
MANDARIN_TONES = "1=55 2=35 3=214 4=51 5=3 0=3 \u0304=55 \u0301=35 \u030c=214 \u0300=51"
_CANTONESE_TONES = "1=55 2=35 3=33 4=21 5=13 6=22 7=5 8=3 9=2"
_VIETNAMESE_TONES = "1=33 2=21 3=35 4=313 5=325 6=211 7=33"
_PITCH_ACCENT = {"sv", "no", "nb", "nn", "hr", "sr", "bs", "lv", "ja"}
_KNOWN = {
    "en": Habits("initial", reduced="ə", diphthongs=_CENTRING, germanic=True),
    "de": Habits("initial", reduced="əɐ", affricates=("ts", "pf"), diphthongs=_DE, germanic=True),
    "nl af sv da no nb nn is": Habits("initial", reduced="ə", germanic=True),
    "es gl": Habits("penultimate", weak_endings="nŋs"),
    "pt": Habits("penultimate", weak_endings="sʃ"),
    "ca": Habits("penultimate", weak_endings="s", reduced="ə", affricates=_TS),
    "fr": Habits("final", reduced="ə"),
    "it pl ro ru uk be bg el sq": Habits("penultimate", affricates=_TS),
    "cy sw tl fil id ms hi ur ar qu": Habits("penultimate"),
    "cs sk hu lv hr sr bs ja": Habits("initial", affricates=_TS),
    "fi et": Habits("initial", diphthongs=("ie", "uo", "yø")),
    "ga gd bn ta ko": Habits("initial"),
    "tr az kk uz fa ht": Habits("final"),
    "he hy": Habits("final", affricates=_TS),
    "mk": Habits("antepenultimate", affricates=_TS),
    "eu": Habits("second", affricates=_TS),
    "zh zho cmn": Habits("initial", affricates=_TS, tonal=True, tones=MANDARIN_TONES),
    "yue": Habits("initial", affricates=_TS, tonal=True, tones=_CANTONESE_TONES),
    "hak nan": Habits("initial", affricates=_TS, tonal=True),
    "vi": Habits("final", tonal=True, tones=_VIETNAMESE_TONES),
    "th lo my shn": Habits("final", tonal=True),
}
_LAST_PART = {"fr", "es", "gl", "pt", "ca", "it", "ro", "ht", "el", "pl", "he", "fa"}
HABITS = {
    code: replace(
        habits, pitch=habits.tonal or code in _PITCH_ACCENT, stresses_last_part=code in _LAST_PART
    )
    for codes, habits in _KNOWN.items()
    for code in codes.split()
}


def base_code(language: str) -> str:
    """`es` for `es-419`."""
    return re.split("[-_]", language.casefold())[0]


def habits_of(language: str, stress: str | None = None) -> Habits:
    """The habits of a code such as `es` or `es-419`; `stress` replaces its usual stress."""
    habits = HABITS.get(base_code(language), Habits())
    if stress is None:
        return habits
    if stress not in STRESS_RULES:
        raise UserError(
            f"The stress rule {stress!r} for {language} is not known. "
            + suggestion(str(stress), STRESS_RULES)
        )
    return replace(habits, stress=stress, weak_endings=None, reduced="")
