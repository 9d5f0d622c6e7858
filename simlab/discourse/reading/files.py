"""Which files are transcripts, and which reader each needs."""

import os
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import regex

from simlab.discourse.reading.captions import is_captions, read_captions, read_whisper
from simlab.discourse.reading.chat import is_chat, read_chat
from simlab.discourse.reading.plain import read_plain
from simlab.discourse.reading.records import Reading
from simlab.discourse.reading.salt import is_salt, read_salt
from simlab.discourse.reading.tiers import read_elan, read_textgrid
from simlab.discourse.reading.turns import EVERYONE, UNLABELLED, Dialogue, Turn
from simlab.errors import UserError
from simlab.ledger import results_in
from simlab.tables import read_text

MAX_FILES = 100_000
MAX_BYTES = 200_000_000  # about 35 million words

SUFFIXES = (".txt", ".text", ".cha", ".cex", ".textgrid", ".docx", ".srt", ".vtt", ".json", ".eaf",
            ".slt")  # fmt: skip
RECORDINGS = (".wav", ".mp3", ".m4a", ".flac", ".ogg", ".opus", ".aac", ".wma", ".aif", ".aiff",
              ".mp4", ".mov", ".avi", ".mkv", ".webm")  # fmt: skip
TABLES = (".csv", ".tsv", ".xlsx")
OTHER_DOCUMENTS = (".doc", ".rtf", ".odt", ".pdf", ".pages", ".trs", ".exb", ".xml", ".md")
FORMATS = "plain text, Word (.docx), CHAT, SALT, TextGrid, ELAN, SRT, WebVTT or Whisper's JSON"
ON_RECORDINGS = (
    "simlab does not score recordings. Transcribe them, or correct a recogniser's draft first: "
    "a recogniser drops the fillers and repetitions, and mends the errors, that are measured"
)

_ONLY_HEADERS = regex.compile(r"(?:@(?!Begin|Participants)\w.*\s*)++")
_REFUSED = {
    re.compile(r"(?m)^\\data\\\s+ngram "): "an ARPA model. Give the file itself as reference.path",
    re.compile(r"\A\{\\rtf"): "rich text (RTF). Save it as plain text",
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


def read_file(path: Path, reading: Reading) -> Dialogue | None:
    """Read one file in any format.

    Args:
        path: The file.
        reading: The user's choices.

    Returns:
        Its turns, or None if it is no transcript: other JSON, or TalkBank's notes on a folder.
    """
    suffix = path.suffix.lower()
    if suffix == ".docx":
        dialogue = read_dialogue(_word_text(path), "", reading, str(path))
        return replace(dialogue, format="Word") if dialogue.format == "plain text" else dialogue
    text = read_text(path).replace("\r\n", "\n").replace("\r", "\n")
    if suffix == ".json":
        return read_whisper(text, reading.speakers, str(path))
    if _ONLY_HEADERS.fullmatch(text):
        return None
    return read_dialogue(text, suffix, reading, str(path))


def read_dialogue(text: str, suffix: str, reading: Reading, source: str) -> Dialogue:
    """Read text in the format that its suffix, or else its content, shows.

    Args:
        text: A file's text, or a cell's.
        suffix: The file's, in lower case.
        reading: The user's choices.
        source: Where it is from, for messages.

    Returns:
        Its turns.
    """
    start = text[:2000].lstrip()
    if not text.strip():
        return Dialogue([])
    refuse_unreadable(text, source)
    if suffix == ".textgrid" or start.startswith('File type = "ooTextFile'):
        return read_textgrid(text, reading.tiers, source)
    if suffix == ".eaf" or "<ANNOTATION_DOCUMENT" in start:
        return read_elan(text, reading.tiers, source)
    if suffix in (".cha", ".cex") or is_chat(text):
        return read_chat(text, reading.gem, reading.postcodes, source)
    if suffix == ".slt" or is_salt(start):
        return read_salt(text, source)
    if suffix in (".srt", ".vtt") or is_captions(start):
        dialogue = read_captions(text, reading.speakers, source)
    elif reading.clean:
        dialogue = read_plain(text, reading.speakers)
    else:
        return Dialogue([Turn(UNLABELLED, text)], "tokenised text")
    changes = sum(turn.text.startswith(">>") for turn in dialogue.turns)
    if changes > 1 and not dialogue.labelled and EVERYONE not in reading.speakers:
        raise UserError(
            f"{source} marks changes of speaker (>>), and does not say who. Label the turns, "
            f"as in `>> Patient:`, or keep every word with chat.speaker={EVERYONE}."
        )
    return dialogue


def refuse_unreadable(text: str, source: str) -> None:
    """Stop if the `text` of a `source` is in another format, or has garbled letters."""
    for pattern, cause in _REFUSED.items():
        if pattern.search(text[:2000]):
            raise UserError(f"{source} is {cause}.")
    if not text.isascii() and (garbled := _GARBLED.search(text)):
        around = text[max(0, garbled.start() - 12) : garbled.end() + 12]
        raise UserError(
            f"{source} has garbled letters ({around!r}): its encoding is an old one, such as Mac "
            "Roman, or two are mixed. Mend it in an editor, and save it as UTF-8."
        )


def _row_lines(cells: list[str]) -> Iterator[str]:
    """A table's row as lines. A cell's further paragraphs stay in its column."""
    paragraphs = (filter(str.strip, cell.splitlines()) for cell in cells)
    return map("\t".join, zip_longest(*paragraphs, fillvalue=""))


def _word_text(path: Path) -> str:
    """A Word document with its tracked changes accepted: a paragraph or a table's row a line."""
    import docx
    from docx.opc.exceptions import OpcError

    def text_of(element: Any) -> str:
        parts = element.xpath(
            "./descendant::w:r[not(ancestor::w:moveFrom or ancestor::w:del or w:rPr/w:strike)]"
        )
        return "".join(run.text for run in parts)

    def lines(body: Any) -> Iterator[str]:
        blocks = body.xpath(".//w:p[not(ancestor::w:tr or ancestor::w:p)] | .//w:tr")
        styles = [getattr(block, "style", None) or "" for block in blocks]
        # A style of heading that recurs may set off the speakers' names.
        titles = {"Title", "Subtitle"}
        titles |= {s for s in set(styles) if s.startswith("Heading") and styles.count(s) == 1}
        for block, style in zip(blocks, styles, strict=True):
            if block.tag.endswith("}tr"):
                yield from _row_lines(["\n".join(map(text_of, c.p_lst)) for c in block.tc_lst])
            elif style not in titles:
                yield text_of(block)

    try:
        with zipfile.ZipFile(path) as archive:
            if (size := sum(part.file_size for part in archive.infolist())) > MAX_BYTES:
                raise UserError(f"{path} unpacks to {size:,} bytes; the limit is {MAX_BYTES:,}.")
        return "\n".join(lines(docx.Document(str(path)).element.body))
    except (zipfile.BadZipFile, OpcError, KeyError, SyntaxError, OSError):  # XML: SyntaxError
        raise UserError(
            f"{path} is not a readable Word document. Save it as .docx with no password."
        ) from None
