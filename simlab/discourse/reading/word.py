"""Word documents, as the text that they show with their tracked changes accepted."""

import zipfile
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

import regex

from simlab.errors import UserError

MAX_UNPACKED = 200_000_000  # bytes

_OFF = "@w:val='0' or @w:val='false' or @w:val='off'"  # Google Docs writes strike="0" on any run
_MARKS = "w:rPr/*[self::w:strike or self::w:dstrike or self::w:vanish]"
_BOX = "ancestor::w:txbxContent"
_COPY = "ancestor::*[local-name()='Fallback']"  # each text box is there twice, for older programs
# What Word's own Transcribe puts above the speech.
_DICTATION = regex.compile(r"\A\s*\[Audio file\]:\n.*\n\s*\[Transcript\]:\n")


def word_text(path: Path) -> str:
    """A line for each paragraph or row of a table, with tabs between its cells."""
    import docx
    from docx.opc.exceptions import OpcError

    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(part.file_size for part in archive.infolist())
        document = docx.Document(str(path)) if size <= MAX_UNPACKED else None
    except (zipfile.BadZipFile, OpcError, KeyError, SyntaxError, OSError, ValueError):
        remedy = "Save it as .docx with no password."
        raise UserError(f"{path} is not a readable Word document. {remedy}") from None
    if document is None:
        raise UserError(f"{path} unpacks to {size:,} bytes; the limit is {MAX_UNPACKED:,}.")
    hidden = set(document.styles.element.xpath(f"w:style[{_MARKS}[not({_OFF})]]/@w:styleId"))
    return _DICTATION.sub("", "\n".join(_lines(document.element.body, hidden)))


def _lines(body: Any, hidden_styles: set[str]) -> Iterator[str]:
    def text_of(paragraph: Any) -> str:
        gone = f"ancestor::w:moveFrom or ancestor::w:del or {_BOX} or {_MARKS}[not({_OFF})]"
        runs = paragraph.xpath(f".//w:r[not({gone})]")
        return "".join(r.text for r in runs if hidden_styles.isdisjoint([r.style, paragraph.style]))

    blocks = body.xpath(f"(.//w:p | .//w:tr)[not(ancestor::w:tr or {_BOX})]")
    styles = [getattr(block, "style", None) or "" for block in blocks]
    headings = sum(style.startswith("Heading") for style in styles)
    for block, style in zip(blocks, styles, strict=True):
        if block.tag.endswith("}tr"):
            cells = block.xpath("./w:tc | ./w:sdt/w:sdtContent/w:tc")
            texts = ("\n".join(map(text_of, cell.xpath(f".//w:p[not({_BOX})]"))) for cell in cells)
            paragraphs = (filter(str.strip, text.splitlines()) for text in texts)
            yield from map("\t".join, zip_longest(*paragraphs, fillvalue=""))
        elif not style.startswith(("Title", "Subtitle", "Heading")):
            yield text_of(block)
        elif style.startswith("Heading") and headings > 1:  # they may name the speakers
            title = text_of(block).strip()
            yield f"[{title[:40]}]:" if title and ":" not in title else title
    if boxes := " ".join(body.xpath(f".//w:t[{_BOX} and not({_COPY})]/text()")):
        yield "Note: " + " ".join(boxes.split())
