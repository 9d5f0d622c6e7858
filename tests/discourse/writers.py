"""Writes a dialogue in each format that is read. A turn is (label, start, end, words)."""

import json
from itertools import groupby

import docx
import pandas as pd

from simlab.discourse import Reading, read_transcripts


def read(text, **keys):
    """One text in any format, with no fillers removed unless a language is given."""
    keys = keys if "language" in keys else {"language": "en", "fillers": [], **keys}
    return read_transcripts(pd.DataFrame({"id": ["a"], "text": [text]}), Reading(**keys))[0]


def clock(seconds, mark="."):
    minutes, seconds = divmod(seconds, 60)
    return f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".replace(".", mark)


def lines(template, start="", between="\n"):
    def write(turns):
        return start + between.join(
            template.format(
                n=n,
                who=who,
                said=said,
                a=a,
                b=b,
                short=clock(a)[3:8],
                start=clock(a),
                end=clock(b),
                srt=f"{clock(a, ',')} --> {clock(b, ',')}",
            )
            for n, (who, a, b, said) in enumerate(turns, 1)
        )

    return write


def labels_of(turns):
    return list(dict.fromkeys(who for who, *_ in turns))


def chat(turns):
    codes = {who: f"S{n}X" for n, who in enumerate(labels_of(turns))}
    people = ", ".join(f"{code} {who.replace(' ', '_')} Adult" for who, code in codes.items())
    said = [
        f"*{codes[w]}:\t{s.rstrip('.?')} . \x15{a * 1000:.0f}_{b * 1000:.0f}\x15"
        for w, a, b, s in turns
    ]
    return "\n".join(["@UTF8", "@Begin", f"@Participants:\t{people}", *said, "@End"])


def salt(turns):
    said = [f"- {clock(a)[3:8]}\n{who[0]} {words.rstrip('.?')}." for who, a, _, words in turns]
    return "\n".join([f"$ {', '.join(labels_of(turns))}", "+ Context: Nar", *said])


def textgrid(turns):
    text = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "xmin = 0", "xmax = 9999"]
    text += ["tiers? <exists>", f"size = {len(labels_of(turns))}", "item []:"]
    for n, label in enumerate(labels_of(turns), 1):
        own = [turn[1:] for turn in turns if turn[0] == label]
        text += [f"item [{n}]:", 'class = "IntervalTier"', f'name = "{label}"', "xmin = 0"]
        text += ["xmax = 9999", f"intervals: size = {len(own)}"]
        for k, (a, b, said) in enumerate(own, 1):
            text += [f"intervals [{k}]:", f"xmin = {a:e}", f"xmax = {b}", f'text = "{said}"']
    return "\n".join(text)


def elan(turns):
    slots = "".join(
        f'<TIME_SLOT TIME_SLOT_ID="{side}{n}" TIME_VALUE="{1000 * time:.0f}"/>'
        for n, (_, a, b, _) in enumerate(turns)
        for side, time in (("a", a), ("b", b))
    )
    tiers = "".join(
        f'<TIER LINGUISTIC_TYPE_REF="default-lt" TIER_ID="{label}">'
        + "".join(
            f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="n{n}" TIME_SLOT_REF1="a{n}" '
            f'TIME_SLOT_REF2="b{n}"><ANNOTATION_VALUE>{said}</ANNOTATION_VALUE>'
            "</ALIGNABLE_ANNOTATION></ANNOTATION>"
            for n, (who, _, _, said) in enumerate(turns)
            if who == label
        )
        + "</TIER>"
        for label in labels_of(turns)
    )
    return (
        '<?xml version="1.0" encoding="UTF-8"?><ANNOTATION_DOCUMENT FORMAT="3.0">'
        f'<HEADER TIME_UNITS="milliseconds"/><TIME_ORDER>{slots}</TIME_ORDER>{tiers}'
        "</ANNOTATION_DOCUMENT>"
    )


def continued(template):
    """A speaker's further utterances stand on lines of their own, with no label."""

    def write(turns):
        runs = groupby(turns, lambda turn: turn[0])
        return "\n".join(template.format(w, "\n".join(t[3] for t in own)) for w, own in runs)

    return write


def whisper(turns):
    segments = [{"start": a, "end": b, "text": f" {s}", "speaker": w} for w, a, b, s in turns]
    return json.dumps({"text": "", "segments": segments, "language": "en"})


def word_paragraphs(turns):
    document = docx.Document()
    document.add_heading("Picture description", 0)
    for who, a, _, said in turns:
        paragraph = document.add_paragraph()
        paragraph.add_run(f"{who}   {clock(a)[3:8]}").bold = True
        paragraph.add_run(f"\n{said}")
    return document


def word_table(turns):
    document = docx.Document()
    table = document.add_table(0, 3)
    for row in [("Time", "Speaker", "Text"), *((clock(a), w, s) for w, a, _, s in turns)]:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    return document


TIMED = {
    "chat.cha": chat,
    "praat.TextGrid": textgrid,
    "elan.eaf": elan,
    "whisper.json": whisper,
    "colon.srt": lines("{n}\n{srt}\n{who}: {said}\n"),
    "bracket.srt": lines("{n}\n{srt}\n[{who}] <i>{said}</i>\n"),
    "voice.vtt": lines(
        "cue-{n}/x\n{start} --> {end} align:start\n<v {who}>{said}</v>\n", "WEBVTT\n\n"
    ),
    "zoom.vtt": lines("{n}\n{start} --> {end}\n{who}: {said}\n", "WEBVTT\n\nNOTE by a call\n\n"),
    "elan_export.txt": lines("{who}\t\t{start}\t{a}\t{end}\t{b}\t{said}\tsession.eaf"),
    "titled.txt": lines("{a:.3f}\t{b:.3f}\t{who}\t{said}", "start\tend\tspeaker\ttext\n"),
    "times_below.txt": lines("{who}    {said}\nTC    {start} - {end}\n"),
    "times_above.txt": lines("{start} --> {end}\n{who}\n{said}\n"),
    "range.txt": lines("[{start} --> {end}]  [{who}]: {said}"),
    "seconds.txt": lines("[{a:.3f}s - {b:.3f}s] {who}: {said}"),
}
UNTIMED = {
    "salt.slt": salt,
    "paragraphs.docx": word_paragraphs,
    "table.docx": word_table,
    "colon.txt": lines("{who}: {said}"),
    "one_paragraph.txt": lines("{who}: {said}", between=" "),
    "numbered.txt": lines("{n}. {who}: {said} #{start:.8}-4#"),
    "stamp_first.txt": lines("({short}) {who} - {said}"),
    "stamp_inside.txt": lines("{who} [{start:.8}]: {said}"),
    "stamp_between.txt": lines("{who} {short} {said}"),
    "stamp_last.txt": lines("{who}: {said} {short}"),
    "heading.txt": lines("{who}  {short}\n{said}\n"),
    "time_then_name.txt": lines("{start:.8} {who}\n{said}"),
    "bracket.txt": lines("[{who}] {start:.8}\n{said}\n"),
    "alone.txt": lines("{who}\n{said}\n"),
    "own_stamp.txt": lines("start={a:.2f}s stop={b:.2f}s {who}: {said}"),
    "commas.txt": lines('{who},{a:.2f},{b:.2f},"{said}"'),
    "slash.txt": lines("{who}/ {said}"),
    "label_last.txt": lines("{n}\t{start} - {end}\t{said}\t{who}"),
    "runs_on.txt": continued("{}: {}"),
    "blocks.txt": continued("{}\n{}\n"),
    "turns.csv": lines('"{who}","{said}"', "speaker,text\n"),
    "tab.txt": lines("{n}\t{who}\t{said}"),
}


def write(folder, name, turns):
    path, content = folder / name, (TIMED | UNTIMED)[name](turns)
    if isinstance(content, str):
        path.write_text(content, encoding="utf-8")
    else:
        content.save(path)
    return path


def retellings(outside, story="pieman"):
    """The real retellings. One has a label, and a few unlabelled words about the recorder."""
    table = pd.DataFrame({"file": ["P84_pieman"], "speaker": ["Female"]})
    return read_transcripts(outside / "transcripts" / story, Reading(speaker_table=table))
