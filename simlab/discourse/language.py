"""What depends on the language: letter case, default fillers, and word frequencies."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import islice

import regex

from simlab.errors import UserError, listing

FILLERS = {
    "en": ("ah", "eh", "er", "erm", "hm", "huh", "mm", "uh", "uhm", "um",
           "mhm", "mm-hm", "uh-huh", "uhhuh", "uh huh", "um-hm", "yeah", "yep", "yup"),
    "es": ("ah", "eh", "ehm", "em", "hm", "mm", "uh", "um", "ajá", "mhm", "ujú"),
    "pt": ("ah", "ahm", "ahn", "ã", "ãh", "eh", "éh", "hã", "hm", "hum", "mm", "uh",
           "aham", "ahã", "mhm", "uhum"),
    "fr": ("ah", "bah", "eh", "euh", "heu", "hm", "hum", "mm", "mhm", "mh", "ouais"),
    "de": ("ah", "äh", "ähm", "eh", "ehm", "hm", "mh", "mm", "öh", "öhm", "aha", "mhm"),
    "it": ("ah", "eh", "ehm", "em", "hm", "mh", "mm", "uh", "uhm", "mhm"),
}  # fmt: skip
"""Filled pauses, then backchannels. Words with another use (well, este, né) are not among them."""

DOTLESS_I = ("tr", "az")

_TYPOGRAPHY = str.maketrans(
    {**dict.fromkeys("’‘‛ʼʹ′´`＇", "'"), **dict.fromkeys("‐‑", "-"), "\u200b": " "}
)
_INVISIBLE = regex.compile(r"\p{Cf}")
_FINAL_SIGMA = regex.compile(r"(?<=\p{L})σ\b")
_LISTED_AS = {"hr": "sh", "sr": "sh", "bs": "sh", "cnr": "sh", "no": "nb", "nn": "nb", "tl": "fil"}
_NEED_TOKENISERS = {"zh", "ja", "ko"}  # wordfreq needs further packages for these


def plain_characters(text: str) -> str:
    """The `text` without the differences of apostrophes, spaces and Unicode form."""
    if text.isascii():
        return text.replace("`", "'")
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text.translate(_TYPOGRAPHY)))


def normalise(text: str, language: str | None = None) -> str:
    """The `text` in plain characters and the lower case of its `language`: Turkish I is ı."""
    text = plain_characters(text)
    if language in DOTLESS_I:
        text = text.replace("I", "ı")
    if text.isascii():
        return text.lower()
    text = text.casefold().replace("i\u0307", "i")
    return unicodedata.normalize("NFC", _FINAL_SIGMA.sub("ς", text))


@cache
def language_code(name: str) -> str:
    """The two-letter form of a code such as `spa` or `en-GB`, where it has one."""
    import langcodes

    return (langcodes.Language.get(name).language or name) if langcodes.tag_is_valid(name) else name


def check_language(name: str) -> None:
    """Raise a `UserError` unless `name` is a language's code."""
    import langcodes

    if not langcodes.tag_is_valid(name):
        raise UserError(f"language={name} is not a code. Give one such as {listing(FILLERS)}.")


def detect_language(texts: Iterable[str], likely: str = "en") -> str | None:
    """Find the language of some texts.

    Args:
        texts: Cleaned texts, of which a sample is taken.
        likely: The `frequency_list` to try first.

    Returns:
        The code of the language whose 100 commonest words cover most of them, if that is a fifth.
    """
    import wordfreq

    sample = Counter(islice((w for text in texts for w in text.split(None, 200)[:200]), 20_000))
    for filler in FILLERS["en"]:  # or halting English (er, um) is taken for Danish or Portuguese
        del sample[filler]

    def coverage(language: str) -> float:
        return sum(sample[word] for word in _commonest(language)) / max(1, sample.total())

    # A likelier language needs no comparison with the rest, if it covers enough.
    stages = (
        ([likely], 0.45),
        ({likely, *FILLERS}, 0.38),
        (wordfreq.available_languages("small"), 0.2),
    )
    for languages, enough in stages:
        if coverage(best := max(sorted(languages), key=coverage)) >= enough:
            return best
    return None


def frequency_list(language: str | None) -> str | None:
    """The code under which wordfreq lists `language`, or None if it has no list to use."""
    import wordfreq

    code = language and language_code(language)
    code = _LISTED_AS.get(code or "", code)
    return code if code in wordfreq.available_languages().keys() - _NEED_TOKENISERS else None


@lru_cache(maxsize=2**17)
def per_million(word: str, language: str) -> float:
    """How often `word` occurs in a million words of a `frequency_list`; 0 if it is not listed."""
    import wordfreq

    if language == "sh":  # its list is in the Latin alphabet
        word = " ".join(wordfreq.tokenize(word, "sr"))
    return 1e6 * wordfreq.word_frequency(word, language)


def is_function_word(word: str) -> bool:
    """Whether `word` is among the 100 commonest of a language that has default fillers."""
    return any(word.casefold() in _commonest(language) for language in FILLERS)


@cache
def _commonest(language: str) -> list[str]:
    import wordfreq

    return wordfreq.top_n_list(language, 100, "small")
