"""Which transcripts may be one person's, and so are held out together."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache

import numpy as np
from scipy import sparse

from simlab.discourse.reading.names import MARKED, without_extension
from simlab.discourse.reading.records import Transcript
from simlab.tables import fold, match_key
from simlab.tables.dates import ISO_DATE

Pairs = Sequence[tuple[int, int]]  # the places of two transcripts that hold the same speech

_STEM = re.compile(rf".+?(?=[ _.-]+{ISO_DATE})|\D*\d+|.*")


def speaker_key(reference: Collection[str]) -> Callable[[str], str]:
    """Make a key that people share if they might be one. Holding two out together does no harm.

    Folders count for nothing (`2019/07`, `2021/07`). Nor does what follows a number (`p07_cookie`,
    `p07_again`), unless the reference shows that number to be a site's (`site1_07`).
    """

    def shortened(person: str) -> str:
        name = _bare(person)
        for shorten, sites in steps:
            name = name if (short := shorten(name)) in sites else short
        return name

    steps: list[tuple[Callable[[str], str], set[str]]] = []
    for step in (_without_visit, _stem):
        steps.append((step, _sites(map(step, set(map(shortened, reference))))))
    return lambda person: match_key(shortened(person))


def number_speakers(reference: Sequence[Transcript], same_speech: Pairs) -> list[int]:
    """A number for each transcript, shared by all that a name or the same speech links."""
    leaders = list(range(len(reference)))

    def leader(place: int) -> int:
        while leaders[place] != place:
            place = leaders[place]
        return place

    first: dict[str, int] = {}
    key = speaker_key([t.person for t in reference])
    named = [(n, first.setdefault(key(t.person), n)) for n, t in enumerate(reference)]
    for one, other in (*named, *same_speech):
        low, high = sorted((leader(one), leader(other)))
        leaders[high] = low
    return [leader(place) for place in range(len(reference))]


def possible_speakers(
    everyone: Sequence[Transcript], speakers: Sequence[int], same_speech: Pairs
) -> sparse.csr_array:
    """`[everyone, reference]`: 1 under the number of each speaker whom a transcript may be by.

    `everyone` starts with the reference, whose `speakers` are from `number_speakers`.
    """
    reference = everyone[: len(speakers)]

    def by_name(names: Iterable[str]) -> dict[str, set[int]]:
        found: dict[str, set[int]] = defaultdict(set)
        for name, speaker in zip(names, speakers, strict=False):
            found[name].add(speaker)
        return found

    person_key = speaker_key([t.person for t in reference])
    names = [person_key(t.person) for t in everyone]
    possible = by_name(names)
    for place, member in same_speech:
        if place >= len(reference):  # the reference's own overlaps are in its numbers
            possible[names[place]].add(speakers[member])
    # The participants table that named the reference's people may not list a later file.
    id_key, people = speaker_key([t.id for t in reference]), {t.person for t in reference}
    by_id = by_name(id_key(t.id) for t in reference)
    for name, transcript in zip(names, everyone, strict=True):
        if transcript.person not in people:
            possible[name] |= by_id[id_key(transcript.person)]
    cells = [(row, speaker) for row, name in enumerate(names) for speaker in possible[name]]
    ones = np.ones(len(cells), dtype=np.int32)
    return sparse.csr_array((ones, tuple(np.array(cells).T)), shape=(len(names), len(speakers)))


@lru_cache(maxsize=2**17)
def _bare(person: str) -> str:
    return fold(without_extension(person.rpartition("/")[2]))


@lru_cache(maxsize=2**17)
def _without_visit(name: str) -> str:
    return match["person"] if (match := MARKED.fullmatch(name)) else name


@lru_cache(maxsize=2**17)
def _stem(name: str) -> str:
    return _STEM.findall(name)[0]


def _sites(names: Iterable[str]) -> set[str]:
    """The names that are no people, as one would have more visits than there are names of its kind
    (`p01` and `p02` are of a kind, and so are `ann` and `bob`)."""
    kinds: dict[str, Counter[str]] = defaultdict(Counter)
    for name in names:
        kind, numbers = re.subn(r"\d+", "0", name)
        kinds[kind if numbers else ""][name] += 1
    return {name for own in kinds.values() if max(own.values()) > max(2, len(own)) for name in own}
