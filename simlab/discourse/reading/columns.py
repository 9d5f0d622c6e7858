"""Typed text in columns, as in Word's tables and ELAN's exports, turned into labelled lines."""

import csv
from statistics import mode

import regex

from simlab.discourse.reading.lines import TIME, is_name, is_role, span_of
from simlab.discourse.reading.records import UNLABELLED, Turn
from simlab.errors import UserError

# Columns are set off by tabs, or by the mark that stands on both sides of a time.
_DELIMITED = regex.compile(r'(,(?! )|[;|]) ?"?\d+[.:][\d.:]+"? ?\1(?=.*\p{L})')
_NO_WORDS = regex.compile(rf"{TIME}|[\d.,/-]+ ?m?s?|-+>|.*\w\.(?:eaf|wav|mp[34]|TextGrid)|")
_SPEECH = r"(?i)(text|utterance|transcript|annotation|content|speech|dialog)[^\d?!.]*"
_NOTES = r"(?i)(note|comment|observation|gloss|translation|target|code)s?"
_TITLE = rf"{_SPEECH}|{_NOTES}|(begin|start|end|time|speaker|tier)[^\d?!]*|#|n[or]\.?|line|turn"


def join_columns(text: str) -> list[Turn]:
    """A turn for each line. A label that has a column is put before the speech, with a colon."""
    if "\t" not in text and not _DELIMITED.search(text):
        return [Turn(UNLABELLED, line) for line in text.splitlines()]
    rows = _under_titles([_cells(line) for line in text.splitlines()])
    worded = [[c for c in row if not (row[1:] and _NO_WORDS.fullmatch(c))] for row in rows]
    width = mode([len(cells) for cells in worded if cells[1:]] or [1])
    columns = [set(own) for own in zip(*(row for row in worded if len(row) == width), strict=True)]
    # Speech is the column that is least like names, or else the most varied. It is seldom first.
    sentences = [not all(map(_is_label, own)) for own in columns]
    variety = [len(set(" ".join(own).split())) / (1 if n else 2) for n, own in enumerate(columns)]
    speech = max(range(width), key=lambda n: (sentences[n], variety[n], n), default=0)
    label = max(range(width), key=lambda n: (n != speech, len(columns[n]) > 1), default=0)
    if sum(sentences) > 1 and not sentences[label]:
        raise UserError("several columns could be the speech. Title them: Speaker, Text, Notes")
    turns, names = [], set().union(*columns[:speech], *columns[speech + 1 :])
    for row, cells in zip(rows, worded, strict=True):
        text = " ".join(cells)
        if row[1:] and (own := names.intersection(cells, columns[label] if cells else ())):
            rest = [cells[speech]] if len(cells) == width else [c for c in cells if c not in names]
            text = f"{min(own).rstrip(':')}: {' '.join(rest)}" if _is_label(min(own)) else text
        turns.append(Turn(UNLABELLED, text, span_of(" ".join(c for c in row if c not in cells))))
    return turns


def _cells(line: str) -> list[str]:
    if "\t" not in line and (found := _DELIMITED.search(line)):
        line = "\t".join(next(csv.reader([line], delimiter=found[1])))
    return [cell.strip().strip('"') for cell in line.split("\t")] if "\t" in line else [line]


def _is_label(cell: str) -> bool:
    name = regex.sub(TIME, "", cell).strip("*[](): ")
    return is_name(name) and not regex.search(r"[?!]|: |\p{Ll}{3}\.$", name)


def _under_titles(rows: list[list[str]]) -> list[list[str]]:
    """Without a row of titles. Where each speaker has a column, its title becomes the label."""
    first = next((n for n, row in enumerate(rows) if row[1:]), 0)
    above, titles, below = rows[:first], rows[first], rows[first + 1 :]
    kept = [n for n, title in enumerate(titles) if not regex.fullmatch(_NOTES, title)]
    titled = sum(bool(regex.fullmatch(_TITLE, title)) for title in titles) > 1
    if titled and any(regex.fullmatch(_SPEECH, title) for title in titles):
        return above + [[row[n] for n in kept if n < len(row)] for row in below]
    # Under people's names, each row has speech in one column and nothing in the others.
    used = {tuple(map(bool, row)) for row in below if len(row) == len(titles)}
    by_turns = all(titles) and {sum(row) for row in used} == {1} and len(used) > 1
    if not (titled or sum(map(is_role, titles)) > 1 or (by_turns and titles[0][-1] != ":")):
        return rows
    for row in below:
        times = [cell for cell in row if _NO_WORDS.fullmatch(cell)]
        above += [[*times, titles[n], row[n]] for n in kept if n < len(row) and row[n] not in times]
    return above
