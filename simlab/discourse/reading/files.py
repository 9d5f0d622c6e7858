"""Which files are transcripts, and which reader each needs."""

import os
from dataclasses import replace
from pathlib import Path

import regex

from simlab.discourse.reading import captions, chat, salt, tiers
from simlab.discourse.reading.plain import read_plain
from simlab.discourse.reading.records import Dialogue, Format, Reading
from simlab.discourse.reading.whisper import read_whisper
from simlab.discourse.reading.word import word_text
from simlab.errors import UserError
from simlab.ledger import results_in

MAX_FILES = 100_000
MAX_BYTES = 200_000_000  # about 35 million words

PLAIN = Format("plain text", (".txt", ".text"), read_plain)
FORMATS = (
    PLAIN,
    Format("Word", (".docx",), read_plain, load=word_text),
    Format("TextGrid", (".textgrid",), tiers.read_textgrid, tiers.TEXTGRID.match),
    Format("ELAN", (".eaf",), tiers.read_elan, tiers.ELAN.match),
    Format("CHAT", (".cha", ".cex"), chat.read_chat, chat.SIGNS.search),
    Format("SALT", (".slt",), salt.read_salt, salt.SPEAKERS.match),
    Format("WebVTT", (".vtt",), captions.read_captions, captions.WEBVTT.match),
    Format("SRT", (".srt",), captions.read_captions, captions.SRT.match),
    Format("Whisper JSON", (".json",), read_whisper),
)
SUFFIXES = tuple(suffix for format in FORMATS for suffix in format.suffixes)
RECORDINGS = (".wav", ".mp3", ".m4a", ".flac", ".ogg", ".wma", ".aiff", ".mp4", ".mov", ".webm")
TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".sav", ".dta")
OTHER_DOCUMENTS = (".doc", ".rtf", ".odt", ".pdf", ".pages", ".trs", ".exb", ".xml", ".md")
NAMES = "plain text, Word (.docx), CHAT, SALT, TextGrid, ELAN, SRT, WebVTT or Whisper's JSON"
ON_RECORDINGS = (
    "simlab does not score recordings. Transcribe them, or correct a recogniser's draft first: "
    "a recogniser drops the fillers and repetitions, and mends the errors, that are measured"
)

_ONLY_HEADERS = regex.compile(r"(?:@(?!Begin|Participants)\w.*\s*)++")  # TalkBank's notes
_REFUSED = {
    r"(?m)^\\data\\\s+ngram ": "an ARPA model. Give the file itself as reference.path",
    r"\A\{\\rtf": "rich text (RTF). Save it as plain text",
    r'\A\s*[\[{][\s\[{]*"\w+":': "JSON. If it is Whisper's, name it .json",
}
# What accented letters and apostrophes turn into when Mac Roman or UTF-8 is read as Windows-1252.
_GARBLED = regex.compile(r"(?:\p{Ll}[‡ˆ‰‹ŽŠŸÕÃ]|Ã[¡-¿]|â€).{0,24}")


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


def read_files(root: Path, reading: Reading) -> tuple[dict[str, Dialogue], dict[str, str]]:
    """By their paths within `root`: the transcripts, and why any other document is not read."""
    if reading.keys.where:
        raise UserError(f"where selects rows of a table of transcripts, and {root} is not one.")
    paths, top = ([root], root.parent) if root.is_file() else (walk(root), root)
    places = {path: "/".join(path.parts[len(top.parts) :]) for path in paths}
    formats = {path: format for path in paths if (format := format_of(path, reading))}
    if (size := sum(path.stat().st_size for path in formats if path.exists())) > MAX_BYTES:
        raise UserError(f"{root} has {size:,} bytes; the limit is {MAX_BYTES:,}. Split it.")
    read = {p: d for p, f in formats.items() if (d := read_dialogue(f.load(p), f, reading, p))}
    stems, unread = {path.stem for path in read}, {}
    for path in (path for path in paths if path.stem not in stems):
        if (suffix := path.suffix.lower()) in RECORDINGS:
            unread[places[path]] = ON_RECORDINGS
        elif path in formats or suffix in (*OTHER_DOCUMENTS, *TABLES, ""):
            unread[places[path]] = f"they are not transcripts in {NAMES}"
    if not read:
        remedy = ON_RECORDINGS if ON_RECORDINGS in unread.values() else f"Give {NAMES}, or a table"
        raise UserError(f"{root} holds no transcript. {remedy}.")
    return {places[path]: dialogue for path, dialogue in read.items()}, unread


def format_of(path: Path, reading: Reading) -> Format | None:
    """The format that a file's extension names. The user's own come first."""
    formats = (*reading.formats, *FORMATS)
    return next((f for f in formats if path.suffix.lower() in map(str.lower, f.suffixes)), None)


def read_dialogue(text: str, format: Format, reading: Reading, source: object) -> Dialogue | None:
    """Read a file's text or a cell's, whose content may show another format than plain text."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if _ONLY_HEADERS.fullmatch(text):
        return None
    if not text.strip():
        return Dialogue([], format=format.name)
    if not text.isascii() and (garbled := _GARBLED.search(text)):
        raise UserError(
            f"{source} has garbled letters ({garbled[0]!r}): its encoding is an old one, such as "
            "Mac Roman, or two are mixed. Mend it in an editor, and save it as UTF-8."
        )
    if format.read is read_plain:
        for cause in (_REFUSED[start] for start in _REFUSED if regex.search(start, text[:2000])):
            raise UserError(f"{source} is {cause}.")
        known = (f for f in (*reading.formats, *FORMATS) if f.recognises and f.recognises(text))
        format = next(known, format)
    try:
        dialogue = format.read(text, reading)
    except UserError as error:
        raise UserError(f"{source}: {str(error).rstrip('.')}.") from None
    return dialogue and replace(dialogue, format=dialogue.format or format.name)
