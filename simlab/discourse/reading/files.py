"""Which files are transcripts, and which reader each needs."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import regex

from simlab.discourse.reading import captions, chat, salt
from simlab.discourse.reading.plain import read_plain
from simlab.discourse.reading.records import Format, Reading
from simlab.discourse.reading.tiers import read_elan, read_textgrid
from simlab.discourse.reading.turns import Dialogue
from simlab.discourse.reading.whisper import read_whisper
from simlab.discourse.reading.word import word_text
from simlab.errors import UserError
from simlab.ledger import results_in

MAX_FILES = 100_000
MAX_BYTES = 200_000_000  # about 35 million words


def _starts(pattern: str) -> Callable[[str], object]:
    return re.compile(rf"\s*{pattern}", re.DOTALL).match


PLAIN = Format("plain text", (".txt", ".text"), read_plain)
FORMATS = (
    PLAIN,
    Format("Word", (".docx",), read_plain, load=word_text),
    Format("TextGrid", (".textgrid",), read_textgrid, _starts('File type = "ooTextFile')),
    Format("ELAN", (".eaf",), read_elan, _starts("<.{0,999}ANNOTATION_DOCUMENT")),
    Format("CHAT", (".cha", ".cex"), chat.read_chat, chat.SIGNS.search),
    Format("SALT", (".slt",), salt.read_salt, salt.SPEAKERS.match),
    Format("WebVTT", (".vtt",), captions.read_captions, _starts("WEBVTT")),
    Format("SRT", (".srt",), captions.read_captions, captions.SRT.match),
    Format("Whisper JSON", (".json",), read_whisper),
)
SUFFIXES = tuple(suffix for format in FORMATS for suffix in format.suffixes)
RECORDINGS = (".wav", ".mp3", ".m4a", ".flac", ".ogg", ".opus", ".aac", ".wma", ".aif", ".aiff",
              ".mp4", ".mov", ".avi", ".mkv", ".webm")  # fmt: skip
TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".sav", ".dta")
OTHER_DOCUMENTS = (".doc", ".rtf", ".odt", ".pdf", ".pages", ".trs", ".exb", ".xml", ".md")
NAMES = "plain text, Word (.docx), CHAT, SALT, TextGrid, ELAN, SRT, WebVTT or Whisper's JSON"
ON_RECORDINGS = (
    "simlab does not score recordings. Transcribe them, or correct a recogniser's draft first: "
    "a recogniser drops the fillers and repetitions, and mends the errors, that are measured"
)

_ONLY_HEADERS = regex.compile(r"(?:@(?!Begin|Participants)\w.*\s*)++")  # TalkBank's notes
_REFUSED = {
    re.compile(r"(?m)^\\data\\\s+ngram "): "an ARPA model. Give the file itself as reference.path",
    re.compile(r"\A\{\\rtf"): "rich text (RTF). Save it as plain text",
    re.compile(r'\A\s*[\[{][\s\[{]*"\w+":'): "JSON. If it is Whisper's, name it .json",
}
# What accented letters and apostrophes turn into when Mac Roman or UTF-8 is read as Windows-1252.
_GARBLED = regex.compile(r"\p{Ll}[‡ˆ‰‹ŽŠŸÕÃ]|Ã[¡-¿]|â€")


def walk(root: Path) -> list[Path]:
    """The files under `root`, but not read-mes, simlab's results, or editors' litter."""
    litter = regex.compile(r"(?i)\.|~\$|__macosx|(readme|licen[cs]e)\b")
    paths: list[Path] = []
    for folder, folders, files in os.walk(root, followlinks=True):
        folders[:] = [name for name in folders if not litter.match(name)]
        paths += [Path(folder, name) for name in files if not litter.match(name)]
        if len(paths) > MAX_FILES:
            raise UserError(f"{root} has over {MAX_FILES:,} files, the limit. Give a sub-folder.")
    return sorted(set(paths) - results_in(root), key=lambda path: path.parts)


def format_of(path: Path, reading: Reading) -> Format | None:
    """The format that a file's extension names. The user's own come first."""
    suffix = path.suffix.lower()
    return next(
        (f for f in (*reading.formats, *FORMATS) if suffix in map(str.lower, f.suffixes)), None
    )


def read_dialogue(text: str, format: Format, reading: Reading, source: object) -> Dialogue | None:
    """Read a file's text or a cell's, whose content may show another format than plain text."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if _ONLY_HEADERS.fullmatch(text):
        return None
    if not text.strip():
        return Dialogue([], format=format.name)
    refuse_garbled(text, source)
    if format.read is read_plain:
        known = (f for f in (*reading.formats, *FORMATS) if f.recognises and f.recognises(text))
        format = next(known, format)
    for pattern, cause in _REFUSED.items() if format.read is read_plain else ():
        if pattern.search(text[:2000]):
            raise UserError(f"{source} is {cause}.")
    try:
        dialogue = format.read(text, reading)
    except UserError as error:
        raise UserError(f"{source}: {str(error).rstrip('.')}.") from None
    return dialogue and replace(dialogue, format=dialogue.format or format.name)


def refuse_garbled(text: str, source: object) -> None:
    """Stop at letters that were saved in one encoding and read in another."""
    if not text.isascii() and (garbled := _GARBLED.search(text)):
        around = text[max(0, garbled.start() - 12) : garbled.end() + 12]
        raise UserError(
            f"{source} has garbled letters ({around!r}): its encoding is an old one, such as Mac "
            "Roman, or two are mixed. Mend it in an editor, and save it as UTF-8."
        )
