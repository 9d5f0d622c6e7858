"""When two headers, ids or labels are the same."""

import re
import unicodedata
from collections.abc import Iterable

_SEPARATORS = re.compile(r"[\s_]+")
_NOT_BETWEEN_DIGITS = re.compile(r"(?<!\d)_|_(?!\d)")
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0")


def fold(name: str) -> str:
    """The form in which headers are compared: `Sentence Type` is `sentence_type`."""
    return _SEPARATORS.sub("_", unicodedata.normalize("NFKC", name).strip().casefold())


def match_key(text: str) -> str:
    """The form in which ids and labels are compared.

    Letter case, spacing and a final full stop do not count, so `p01`, `P 01` and `P01.` are one.
    Digits do: `01` is not `1`, and `1_2` is not `12`. But `1.0` is `1`, as a spreadsheet shows it.
    """
    if text.isascii() and text.isalnum():  # most ids, of which there may be many thousands
        return text.lower()
    key = _NOT_BETWEEN_DIGITS.sub("", fold(text))
    key = key.removesuffix(".") or key
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(key)) else key


def first_spellings(texts: Iterable[str]) -> dict[str, str]:
    """For each id or label, the first of these that matches it."""
    first: dict[str, str] = {}
    return {text: first.setdefault(match_key(text), text) for text in texts}
