"""What the names of files and folders say about people, visits and groups.

A name is taken apart only by a layout or pattern that the user gave, or where it says in words that
it is a visit. Any other reading is kept as an alternative, for the participants table to settle.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import regex

from simlab.discourse.reading.files import RECORDINGS, SUFFIXES
from simlab.errors import UserError, listing
from simlab.tables import fold, match_key, visit_key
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
)
_NAMED = regex.compile(r"(?P<person>\D+?)[ _.-]+(?P<visit>\d)")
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


def name_key(name: str) -> str:
    """The form in which a `name` is compared as an id."""
    return match_key(without_extension(name.replace("\\", "/")))


def name_pattern(names: str) -> regex.Pattern[str]:
    """Compile the key `names`: a layout, a template such as `{person}-*`, or an expression."""
    if names in LAYOUTS or "(?P<" in names:
        source = LAYOUTS.get(names, names)
    else:
        pieces = {f"{{{part}}}": f"(?P<{part}>[^/]+?)" for part in ("person", "visit", "group")}
        pieces["*"] = "[^/]*"
        parts = regex.split(r"(\{\w+\}|\*)", without_extension(names))
        source = "".join(pieces.get(part) or regex.escape(part) for part in parts)
    try:
        pattern = regex.compile(rf"(?i)(?:.*/)?(?:{source})")
    except regex.error as error:
        raise UserError(f"names={names} is not a regular expression: {error}.") from None
    if "person" not in pattern.groupindex:
        raise UserError(
            f"names={names} does not say where the person is. Give one of {listing(LAYOUTS)}, or "
            "a pattern such as names='{person}-{visit}'."
        )
    return pattern


def identify_files(places: Sequence[PurePosixPath], names: str | None) -> list[Identity]:
    """Say who each file is. Its id is as short as it can be, and its group is its first folder."""
    bare = [place.with_suffix("") for place in places]
    uses = Counter(name for path in bare for name in {path.name, str(path)})
    pattern = name_pattern(names) if names else None
    found, homes = [], []
    for place, path in zip(places, bare, strict=True):
        folders = [folder for folder in path.parts[:-1] if not _VISIT.fullmatch(folder)]
        marks = [match["visit"] for match in map(_VISIT.fullmatch, path.parts[:-1]) if match]
        shortest = next((n for n in (path.name, str(path)) if uses[n] == 1), str(place))
        who = _identify(shortest, str(path), "".join([*folders, *path.parts[:-1]][:1]), pattern)
        homes.append("/".join(f for f in folders if f not in (who.person, who.visit)))
        who.visit = who.visit or _visit("".join(marks[:1]))
        found.append(who)
    _people_in_folders(found, homes, bare, pattern)
    _refuse_tasks(found, homes)
    return _among_others(found, homes, pattern)


def identify_rows(ids: Sequence[str], groups: Sequence[str], names: str | None) -> list[Identity]:
    """Say who each row of a table is, from its `ids` and `groups` and the user's `names`."""
    pattern = name_pattern(names) if names else None
    found = [
        _identify(name, without_extension(name), group, pattern)
        for name, group in zip(ids, groups, strict=True)
    ]
    homes = [name.rpartition("/")[0] or group for name, group in zip(ids, groups, strict=True)]
    return _among_others(found, homes, pattern)


def _identify(name: str, path: str, group: str, pattern: regex.Pattern[str] | None) -> Identity:
    *folders, stem = path.split("/")
    marked = MARKED.fullmatch(stem) or MARKED.fullmatch("/".join([*folders[-1:], stem]))
    if match := (pattern and pattern.fullmatch(path)) or marked:
        parts = match.groupdict()
        visit = parts.get("visit") or ""
        visit = _visit(visit) if match is marked and not stem.startswith("sub-") else visit
        return Identity(name, parts.get("group") or group, parts["person"] or stem, visit)
    match = _NUMBERED.fullmatch(stem)
    return Identity(name, group, stem, alternative=match and (match["person"], match["visit"]))


def _visit(mark: str) -> str:
    """`visit 2` is 2, and `post` is itself."""
    return key if (key := visit_key(mark)).isdigit() else mark


def _people_in_folders(
    found: list[Identity],
    homes: list[str],
    paths: Sequence[PurePosixPath],
    pattern: regex.Pattern[str] | None,
) -> None:
    """Where a group's sub-folders hold files of one name, the folders may be its people."""
    nested = [
        (who, home, path)
        for who, home, path in zip(found, homes, paths, strict=True)
        if "/" in home and not who.visit and not (pattern and pattern.fullmatch(str(path)))
    ]
    files = {(who.group, path.name, home) for who, home, path in nested}
    folders = Counter((group, name) for group, name, _ in files)
    repeating = {group for (group, _), count in folders.items() if count > 1}
    alone = len({home for _, home, _ in nested}) == len(nested)
    for who, home, path in nested:
        if who.group in repeating and alone and not regex.search(r"\d", path.name):
            who.person = home.rpartition("/")[2]  # as in ann/cookie.txt and bob/cookie.txt
        elif who.group in repeating:
            who.alternative = (home.rpartition("/")[2], path.name)


def _among_others(
    found: list[Identity], homes: Sequence[str], pattern: regex.Pattern[str] | None
) -> list[Identity]:
    """Finish each identity in the light of the others."""
    # Unlike control_1 and control_2, ann_1 and ann_2 stand among many such names.
    named = [(who, _NAMED.fullmatch(who.person)) for who in found if not who.visit and not pattern]
    kinds = Counter(group for group, _ in {(who.group, fold(m["person"])) for who, m in named if m})
    for who, match in named:
        if match and kinds[who.group] >= 3:
            who.alternative = who.alternative or (match["person"], match["visit"])
    # Groups are often each numbered from 1, so namesakes get their folder's name. But numbered
    # visits that carry on in another folder are one person's, whose diagnosis changed.
    namesakes: dict[str, list[tuple[Identity, str]]] = defaultdict(list)
    for who, home in zip(found, homes, strict=True):
        namesakes[match_key(who.person)].append((who, home))
    shared = [own for own in namesakes.values() if len({home for _, home in own}) > 1]
    renumbered = any(
        len({visit_key(who.visit) for who, _ in own if who.visit}) < len(own) for own in shared
    )
    for own in namesakes.values():
        name, apart = own[0][0].person, renumbered and len({home for _, home in own}) > 1
        for who, home in own:
            who.person = f"{home}/{name}" if apart and home else name
    return found


def _refuse_tasks(found: Sequence[Identity], homes: Sequence[str]) -> None:
    """DementiaBank has a folder for each task, and one visit's name in each."""
    first: dict[tuple[str, str, str], str] = {}
    for who, home in zip(found, homes, strict=True):
        if who.visit and "/" in home:
            other = first.setdefault((who.group, who.person, who.visit), home)
            if other != home:
                raise UserError(
                    f"{other} and {home} both hold visit {who.visit} of {who.person}, so they may "
                    "be different tasks. Give one task's folders, as transcripts and "
                    "reference.path, or rename the files if they are two people."
                )
