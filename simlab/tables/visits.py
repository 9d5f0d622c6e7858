"""The words for visits, and the order of visits in time, for every method."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from simlab.errors import listing
from simlab.questions import Option, Question, ask
from simlab.tables.dates import date_question, date_readings, day_of
from simlab.tables.keys import NO_KEYS, Keys, alternatives
from simlab.tables.matching import fold, match_key

_OCCASION = (
    r"visit[ae]?|ses|session|time_?point|time|wave|occasion|sitting|assessment|event_name"
    r"|sesi[oó]n|sess(?:ão|ione|ie)|s[ée]ance|sitzung|(?:mess|test)?zeitpunkt|meting"
)
#: Folded headers that suggest a column of visits. They raise a question, and settle none.
VISIT_HEADER = re.compile(
    rf"(?!\w+_time$)(\w+_)?({_OCCASION})(_?(id|no|nr|num|number|name|label|#))?"
    r"|(test_)?(day|week|month|time)"
)
_THERAPY = "(?:[ _-]?(?:test|tx|treatment|therapy))?"
#: The documented words. Each course has its stages in order, and no two courses compare.
_COURSES = (
    (
        "screening",
        f"baseline|before|pre{_THERAPY}",
        f"during|mid{_THERAPY}",
        f"after|post{_THERAPY}",
        "follow[ _-]?up|maintenance",
    ),
    ("test", "retest"),
    ("admission", "discharge", "follow[ _-]?up"),
    ("acute", "subacute", "chronic"),
    ("first", "second", "third", "fourth"),
)
#: A pattern, to be matched in any case, for a name that says it is a visit: `visit 2`, `post`.
VISIT_MARK = (
    rf"(?:{_OCCASION}|v)[ _-]?\d+"
    rf"|(?:baseline|(?:pre|post){_THERAPY}|retest|follow[ _-]?up)(?:[ _-]?\d)?"
)
#: Names that suggest a visit. They raise a question, and settle none.
VISIT_NAME = re.compile(rf"(?i){VISIT_MARK}|(t|day|week|month)[ _-]?\d+")
_NUMBERED = re.compile(rf"(?:(?:{_OCCASION}|v|t)[_-]?)?0*(\d+)(?:[.,]0)?")
_SERIES = re.compile(r"(\D*?)((?<!\w)-)?(\d{1,5}(?:[.,]\d+)?)(\D*)")
_EXPONENT = re.compile(r"\d(\.\d+)?[eE][+-]\d+")
_BACKWARDS = re.compile(r"(?<![a-z])(pre|before|prior|ago|minus)")
#: Numbers that could as well be dates, which their size would not order: 15.01, or 0324.
_SHORT_DATE = re.compile(r"[0-3]?\d\.(0[1-9]|1[0-2])\.?|(?!00)[0-3]\d{3}")
_CLOCK = re.compile(r"(\d\d?)[:h](\d\d)\S*?\s*([ap]m)?$", re.IGNORECASE)


def visit_key(visit: str) -> str:
    """The form in which visits of two files are compared: `V1`, `visit 01` and `1.0` are one."""
    return found[1] if (found := _NUMBERED.fullmatch(fold(visit))) else match_key(visit)


def named_for_visits(names: Iterable[str]) -> list[str]:
    """Those of some items' names that differ only in a word for a visit, as A_pre and A_post do."""
    mark = re.compile(rf"(?<![a-z])(?!v[ _-]?\d)({VISIT_MARK})(?![a-z\d])")
    stems = pd.Series({name: mark.sub("*", fold(name)) for name in names}, dtype="str")
    return list(stems.index[stems.duplicated(keep=False) & stems.str.contains("*", regex=False)])


def in_time_order(
    visits: Iterable[str], keys: Keys = NO_KEYS, source: str = "", header: str = ""
) -> list[str]:
    """Sort the names of visits, and ask for their order if the names do not settle it.

    Args:
        visits: All the visits of a file. Numbers, dates, one numbered series such as `T1`, and
            documented words such as `pre` and `post` need no key.
        keys: The user's `visits` and `date_order`.
        source: The file, for a question.
        header: The column, likewise.

    Returns:
        Each name once, earliest first.
    """
    names = list(dict.fromkeys(visits))
    if len(names) < 2:
        return names
    text = f"In what order are the visits {listing(sorted(names), 12)}? Their names do not say."
    if given := [match_key(name) for name in alternatives(keys.visits)]:
        if not (unlisted := [name for name in names if match_key(name) not in given]):
            return sorted(names, key=lambda name: given.index(match_key(name)))
        text = f"visits leaves out {listing(unlisted)}. In what order are all the visits?"
    elif all(map(day_of, names)):
        readings = date_readings(names, keys.date_order)
        orders = [
            _sorted({name: day and (day, _minutes(name)) for name, day in dates.items()})
            for dates in readings.values()
        ]
        if all(orders):
            if any(order != orders[0] for order in orders):
                differing = (n for n in names if len({own[n] for own in readings.values()}) > 1)
                ask(date_question(readings, next(differing), source, header))
            return orders[0]
    elif order := _as_series(names) or _by_stages(names, r"({})\.?"):
        return order
    mention = r"(.*[\W_\d])?({})([\W_\d].*)?"  # enough for a suggestion alone
    likely = tuple(_by_stages(names, mention))
    option = Option("visits", "earliest first", None, tuple(sorted(names)), True, likely)
    ask(Question(source, text, (option,), header=header))
    return names


def _sorted(times: Mapping[str, Any]) -> list[str]:
    """The names by their times, or none if a time is unknown or two are the same."""
    known = {time for time in times.values() if time is not None}
    return sorted(times, key=times.__getitem__) if len(known) == len(times) else []


def _minutes(name: str) -> int:
    if (clock := _CLOCK.search(name)) is None:
        return 0
    hour = int(clock[1]) % 12 + 12 * (clock[3].lower() == "pm") if clock[3] else int(clock[1])
    return 60 * hour + int(clock[2])


def _as_series(names: list[str]) -> list[str]:
    """Numbers, alone or all within the same words. `2 weeks before` would count backwards."""
    if all(_NUMBERED.fullmatch(name) and name[:2] in ("19", "20") for name in names):
        return sorted(names, key=float)  # years, or dates such as 20240131
    backwards = (_BACKWARDS.search(fold(n)) and not VISIT_NAME.fullmatch(n) for n in names)
    if any(backwards) or all(map(_SHORT_DATE.fullmatch, names)):
        return []
    plain = (f"{float(name):g}" if _EXPONENT.fullmatch(name) else name.lower() for name in names)
    found = [each for name in plain if (each := _SERIES.fullmatch(name.replace("−", "-")))]
    words = {(match_key(each[1]), re.sub(r"s\b", "", match_key(each[4]))) for each in found}
    signed = any(each[1].endswith("-") for each in found)  # T-1 may come before T-2, or after
    if len(found) < len(names) or len(words) > 1:
        return []
    if signed and any(int(re.split("[.,]", each[3])[0]) == 0 for each in found):
        return []
    numbers = (float((each[2] or "") + each[3].replace(",", ".")) for each in found)
    return _sorted(dict(zip(names, numbers, strict=True)))


def _by_stages(names: list[str], form: str) -> list[str]:
    """The names in order, if each is a stage of one course when put in a pattern's `form`."""
    for course in _COURSES:
        stages: dict[str, int | None] = dict.fromkeys(names)
        for at, words in enumerate(course):
            stages |= {name: at for name in names if re.fullmatch(form.format(words), fold(name))}
        if order := _sorted(stages):
            return order
    return []
