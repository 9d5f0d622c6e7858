"""Typed text in columns, as in Word's tables and ELAN's exports, turned into labelled lines."""

import csv
from collections import defaultdict

import regex

from simlab.discourse.reading.lines import TIME, is_name, span_of
from simlab.discourse.reading.turns import ROLE, UNLABELLED, Turn
from simlab.errors import UserError

_DELIMITED = regex.compile(r'([,;|]) ?"?\d+[.:][\d.:]+"? ?\1(?=.*\p{L})')
_NO_WORDS = regex.compile(rf"{TIME}|[\d.,/-]+ ?m?s?|-+>|.*\w\.(?:eaf|wav|mp[34]|TextGrid)|")
_SPEECH = regex.compile(
    r"(?i)(text|utterance|transcript|annotation|content|speech|dialog)[^\d?!.]*"
)
_NOTES = regex.compile(r"(?i)(note|comment|observation|gloss|translation|target|code)s?")
_OTHER = regex.compile(r"(?i)(begin|start|end|time|speaker)[^\d?!]*|#|n[or]\.?|number|line|turn")


def join_columns(text: str) -> list[Turn]:
    """A turn for each line. A label that has a column is put before the speech, with a colon."""
    if "\t" not in text and not _DELIMITED.search(text):
        return [Turn(UNLABELLED, line) for line in text.splitlines()]
    rows = _under_titles([_cells(line) for line in text.splitlines()])
    worded = [[c for c in row if not (row[1:] and _NO_WORDS.fullmatch(c))] for row in rows]
    alike: dict[int, list[list[str]]] = defaultdict(list)
    for cells in worded:
        alike[len(cells)].append(cells)
    columns = {width: _label_and_speech(own) for width, own in alike.items() if width > 1}
    widest = max(columns, default=0)
    labels = {c for row in alike[widest] for n, c in enumerate(row) if n != columns[widest][1]}
    turns = []
    for row, cells in zip(rows, worded, strict=True):
        text = " ".join(cells)
        if row[1:] and cells and labels.issuperset(cells) and len(cells) < widest and row[0]:
            text = f"{cells[0].rstrip(':')}:"  # an empty annotation
        elif cells[1:]:
            label, speech = (cells[place] for place in columns[len(cells)])
            if _is_label(label):
                text = f"{label.rstrip(':')}: {speech}"
        times = span_of(" ".join(cell for cell in row if cell not in cells))
        turns.append(Turn(UNLABELLED, text, times))
    return turns


def _cells(text: str) -> list[str]:
    """Columns are set off by tabs, or by the mark that stands on both sides of a time."""
    if "\t" not in text and (found := _DELIMITED.search(text)) and ", " not in found[0]:
        text = "\t".join(next(csv.reader([text], delimiter=found[1]))).replace("\t ", "\t")
    return [cell.strip().strip('"') for cell in text.split("\t")] if "\t" in text else [text]


def _is_label(cell: str) -> bool:
    name = regex.sub(TIME, "", cell).strip("*[](): ")
    return bool(name) and is_name(name) and not regex.search(r"[?!]|: |\p{Ll}{3}\.$", name)


def _label_and_speech(rows: list[list[str]]) -> tuple[int, int]:
    """Among rows as wide as each other, speech is the column least like names, or most varied."""
    columns = [set(column) for column in zip(*rows, strict=True)]
    variety = [len({word for cell in own for word in cell.split()}) for own in columns]
    variety[0] //= 2  # speech seldom comes first
    sentences = [not all(map(_is_label, own)) for own in columns]
    speech = max(range(len(columns)), key=lambda n: (sentences[n], variety[n], n))
    others = [n for n in range(len(columns)) if n != speech]
    label = min(others, key=lambda n: (len(columns[n]) == 1, len(columns[n])))
    if sum(sentences) > 1 and not sentences[label]:
        raise UserError(
            "more than one column could be the speech. Title them: Speaker, Text, Notes"
        )
    return label, speech


def _under_titles(rows: list[list[str]]) -> list[list[str]]:
    """Without a row of titles. Where each speaker has a column, its title becomes the label."""
    first = next((n for n, row in enumerate(rows) if row[1:]), 0)
    above, titles, below = rows[:first], rows[first], rows[first + 1 :]
    kept = [n for n, title in enumerate(titles) if not _NOTES.fullmatch(title)]
    known = [
        t for t in titles if _SPEECH.fullmatch(t) or _OTHER.fullmatch(t) or _NOTES.fullmatch(t)
    ]
    if known[1:] and any(map(_SPEECH.fullmatch, titles)):
        return above + [[row[n] for n in kept if n < len(row)] for row in below]
    # Under people's names, each row has speech in one column and nothing in the others.
    used = {tuple(map(bool, row)) for row in below if len(row) == len(titles)}
    by_turns = all(titles) and {sum(row) for row in used} == {1} and len(used) > 1
    by_roles = sum(ROLE.fullmatch(title) is not None for title in titles) > 1
    if not (known[1:] or by_roles or (by_turns and not titles[0].endswith(":"))):
        return rows
    for row in below:
        times = [cell for cell in row if _NO_WORDS.fullmatch(cell)]
        above += [[*times, titles[n], row[n]] for n in kept if n < len(row) and row[n] not in times]
    return above
