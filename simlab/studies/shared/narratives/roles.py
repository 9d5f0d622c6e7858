"""Which groups are healthy. A name decides only where it says nothing else."""

from collections.abc import Sequence

import regex

from simlab.errors import UserError, listing, suggestion
from simlab.questions import Option, Question, ask
from simlab.tables import fold, match_key

NONE = "none"

_HEALTHY = (
    r"controls?|controles|controlli|contrôles?|kontrollen?|ctrl|ctl|hc|nc|cn|healthy|neurotypicals?"
    r"|normals?|sanos|td|typical(ly.?developing)?"
)
_PEOPLE = r"adults|speakers|participants|subjects|volunteers|group|grupo"
_ONLY_HEALTHY = regex.compile(rf"((?:{_PEOPLE})[\W_]*)?((?:{_HEALTHY})[\W_]*)+(?:{_PEOPLE})?")
_PARTLY_HEALTHY = regex.compile(rf"(?<!\p{{L}})(?:{_HEALTHY})(?!\p{{L}})")


def choose_groups(present: Sequence[str], chosen: Sequence[str], key: str) -> list[str]:
    """The `chosen` groups as the data spell them, or else those whose whole name means healthy."""
    spellings = {match_key(group): group for group in present if group}
    for group in chosen:
        if match_key(group) not in (*spellings, NONE):
            raise UserError(
                f"{key}: there is no group {group}. {suggestion(group, spellings.values())}"
            )
    if chosen:
        return [spellings[name] for name in map(match_key, chosen) if name in spellings]
    return [group for group in spellings.values() if _ONLY_HEALTHY.fullmatch(fold(group))]


def refuse_doubtful_groups(groups: Sequence[str], key: str) -> None:
    """Ask about a name that could be healthy people's or patients', as `stroke controls` could."""
    if doubtful := [group for group in groups if _PARTLY_HEALTHY.search(fold(group))]:
        text = f"Is {listing(doubtful)} a group of healthy speakers, or of patients?"
        options = [Option(key, "to name the healthy groups", choices=tuple(groups), many=True)]
        if key == "controls":
            options.append(Option(key, "if these are all patients", NONE))
        ask(Question("", text, tuple(options)))
