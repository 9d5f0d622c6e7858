"""What the names of files and folders say about people, visits and groups.

A name is taken apart only by a layout or pattern that the user gave, or where it says in words that
it is a visit. Any other reading is kept as an alternative, for the participants table to settle.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath

import regex

from simlab.discourse.reading.files import RECORDINGS, SUFFIXES
from simlab.errors import UserError, listing
from simlab.tables import match_key, visit_key
from simlab.tables.dates import ISO_DATE
from simlab.tables.visits import VISIT_MARK

LAYOUTS = {
    "person": r"(?P<person>[^/]+)",
    "person_visit": rf"(?P<person>[^/]+?)[ _.-]+(?P<visit>{ISO_DATE}|[^/ _.-]+)",
    "person_letter": r"(?P<person>[^/]*\d)[ _.-]?(?P<visit>[a-z])",
    "person/visit": r"(?P<person>[^/]+)/(?:\g<person>[ _.-]+)?(?P<visit>[^/]+)",
    "visit/person": r"(?P<visit>[^/]+)/(?P<person>[^/]+)",
}
"""Each matches the end of a file's path, without its extension."""

# In pre_1 the number may be the person's.
_MARK = rf"(?!(?:pre|post|baseline|retest)[ _-]?\d)(?P<visit>{VISIT_MARK})"
_VISIT = regex.compile(rf"(?i){_MARK}|(?P<visit>t\d|{ISO_DATE})")
MARKED = regex.compile(
    rf"(?i)(?:(?P<person>[^/]+?)[ _.-]+|(?P<person>[^/]+)/)(?:{_MARK})"
    r"|(?P<person>sub-[^_/]+)_ses-(?P<visit>[^_/]+)_[^/]+"
)
_NUMBERED = regex.compile(
    rf"(?i)(?P<person>.+?)[ _.-]+(?P<visit>{ISO_DATE})"
    r"|(?P<person>.*\d)(?:(?P<visit>[a-z])|[ _.-]+(?P<visit>t?\d+|\p{L}[\p{L} _-]*))"
    r"|(?P<person>\D+?)[ _.-]+(?P<visit>\d)"
)
_EXTENSION = regex.compile("(?i)(?:" + "|".join(map(regex.escape, SUFFIXES + RECORDINGS)) + ")$")


@dataclass
class Identity:
    """Who a transcript is: the fields of `Transcript` that its name and folders give."""

    id: str
    group: str
    person: str
    visit: str = ""
    alternative: tuple[str, str] | None = None


def without_extension(name: str) -> str:
    """A `name` without the extension of a transcript or a recording."""
    return _EXTENSION.sub("", name)


@cache
def name_pattern(names: str) -> regex.Pattern[str]:
    """Compile the key `names`: a layout, a template such as `{person}-*`, or an expression."""
    source = LAYOUTS.get(names, names)
    if "(?P<" not in source:
        source = regex.escape(without_extension(names)).replace(r"\*", "[^/]*")
        source = regex.sub(r"\\\{(person|visit|group)\\\}", r"(?P<\1>[^/]+?)", source)
    try:
        pattern = regex.compile(rf"(?i)(?:.*/)?(?:{source})")
    except regex.error as error:
        raise UserError(f"names={names} is not a regular expression: {error}.") from None
    if "person" not in pattern.groupindex:
        remedy = f"Give one of {listing(LAYOUTS)}, or a pattern such as '{{person}}-{{visit}}'."
        raise UserError(f"names={names} does not say where the person is. {remedy}")
    return pattern


def identify_files(files: Collection[str], names: str | None) -> list[Identity]:
    """Say who each file is. Its id is as short as it can be, and its group is its first folder."""
    paths = [PurePosixPath(file).with_suffix("") for file in files]
    uses = Counter(name for path in paths for name in {path.name, str(path)})
    beside = Counter(path.parent for path in paths)
    nested = Counter((path.parts[0], path.name) for path in set(paths) if path.parts[2:])
    repeating = {top for (top, _), count in nested.items() if count > 1}
    found, homes = [], []
    for file, path in zip(files, paths, strict=True):
        folders = [folder for folder in path.parts[:-1] if not _VISIT.fullmatch(folder)]
        marks = [match["visit"] for match in map(_VISIT.fullmatch, path.parts[:-1]) if match]
        shortest = next((name for name in (path.name, str(path)) if uses[name] == 1), file)
        who = _identify(shortest, str(path), [*folders, *path.parts[:-1], ""][0], names)
        homes.append("/".join(f for f in folders if f not in (who.person, who.visit)))
        who.visit = who.visit or _visit("".join(marks[:1]))
        # Where a group's sub-folders hold files of one name, the folders may be its people.
        if who.group in repeating and "/" in homes[-1] and not (who.visit or names):
            if beside[path.parent] == 1 and not regex.search(r"\d", path.name):
                who.person = folders[-1]  # as in ann/cookie.txt and bob/cookie.txt
            else:
                who.alternative = (folders[-1], path.name)
        found.append(who)
    return _with_namesakes_apart(found, homes)


def identify_rows(groups: dict[str, str], names: str | None) -> list[Identity]:
    """Say who each transcript of a table is, given its group by its id."""
    found = [_identify(id, without_extension(id), group, names) for id, group in groups.items()]
    return _with_namesakes_apart(found, [id.rpartition("/")[0] or groups[id] for id in groups])


def _identify(id: str, path: str, group: str, names: str | None) -> Identity:
    *folders, stem = path.split("/")
    if names and (match := name_pattern(names).fullmatch(path)):
        parts = match.groupdict("")
        return Identity(id, parts.get("group") or group, parts["person"], parts.get("visit", ""))
    if match := MARKED.fullmatch(stem) or MARKED.fullmatch("/".join([*folders[-1:], stem])):
        visit = match["visit"] if stem.startswith("sub-") else _visit(match["visit"])
        return Identity(id, group, match["person"], visit)
    match = _NUMBERED.fullmatch(stem)
    return Identity(id, group, stem, alternative=match and (match["person"], match["visit"]))


def _visit(mark: str) -> str:
    """`visit 2` is 2, and `post` is itself."""
    return key if (key := visit_key(mark)).isdigit() else mark


def _with_namesakes_apart(found: list[Identity], homes: Sequence[str]) -> list[Identity]:
    """Groups are often each numbered from 1, so namesakes get their folder's name. But numbered
    visits that carry on in another folder are one person's, whose diagnosis changed."""
    namesakes: dict[str, list[tuple[Identity, str]]] = defaultdict(list)
    first: dict[tuple[str, str, str], str] = {}
    for who, home in zip(found, homes, strict=True):
        namesakes[match_key(who.person)].append((who, home))
        other = first.setdefault((who.group, who.person, who.visit), home)
        if who.visit and "/" in home and other != home:  # as DementiaBank has a folder for a task
            raise UserError(
                f"{other} and {home} both hold visit {who.visit} of {who.person}, so they may be "
                "different tasks. Give one task's folders, or rename the files of two people."
            )
    shared = {key: own for key, own in namesakes.items() if len({home for _, home in own}) > 1}
    apart = any(
        len({visit_key(w.visit) for w, _ in own} - {""}) < len(own) for own in shared.values()
    )
    for key, own in namesakes.items():
        name = own[0][0].person
        for who, home in own:
            who.person = f"{home}/{name}" if apart and home and key in shared else name
    return found
