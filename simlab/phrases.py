"""Numbers, counts and lists as the reports and figures word them."""

import re
from collections.abc import Iterable


def with_minus(text: str) -> str:
    """The text with a true minus sign on each negative number.

    Only a hyphen that starts a word is changed, so `P-1` and `population=[-1,2]` stay as typed.
    """
    return re.sub(r"(?<![^\s(])-(?=\.?\d)", "−", text)


def decimal(value: float, places: int = 2) -> str:
    """A rounded number such as "−0.25". One that rounds to zero has no sign."""
    return with_minus(f"{value:z.{places}f}")


def interval(low: float, high: float, places: int = 2) -> str:
    """The ends of an interval or a range: "−0.25 to 1.50"."""
    return f"{decimal(low, places)} to {decimal(high, places)}"


def count(number: int, noun: str, plural: str = "") -> str:
    """A number with its noun: "1 item", "1,200 items", or with `plural` "2 people"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def joined(things: Iterable[object], word: str = "and") -> str:
    """Every one of the things: "a, b and c". `errors.listing` names only the first few."""
    names = [str(thing) for thing in things]
    return f" {word} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
