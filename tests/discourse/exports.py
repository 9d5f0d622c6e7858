"""One dialogue as transcription tools export it. The files are model-written imitations.

    python -m tests.discourse.exports

prints what each of `SET_ASIDE` gives with no key, and with the patient's label.
"""

import json
import re
import tempfile
from collections import Counter
from pathlib import Path

import docx

from simlab.discourse import Reading, read_transcripts
from simlab.errors import UserError
from tests.discourse.writers import lines

SAID = [
    (0, "Tell me what is happening here."),
    (1, "A man is up a tree."),
    (1, "The cat is on the branch."),
    (0, "What else do you see?"),
    (1, "Dog dog barking."),
    (0, "Thank you."),
    (1, "The ladder fell down."),
]
WORDS = re.findall(r"\w+", " ".join(said for who, said in SAID if who).lower())
NAMES, ROLES, VOICES = ("Sue Park", "Ann Lee"), ("Examiner", "Patient"), ("Speaker 1", "Speaker 2")
VTT = "WEBVTT\n\n"


def segments(key, wrap=lambda found: {"segments": found}):
    def write(turns):
        return json.dumps(wrap([{"start": a, "end": b, "text": s, key: w} for w, a, b, s in turns]))

    return write


def ending(write, end):
    return lambda turns: write(turns) + end


def once(template, between):
    """The label stands only where the speaker changes."""

    def write(turns):
        runs = zip([("",), *turns], turns, strict=False)
        own = [(f"{t[0]}: " * (before[0] != t[0]), *t[1:]) for before, t in runs]
        return lines(template, between=between)(own)

    return write


def word_speakers(turns):
    words = [{"word": x, "speaker": w} for w, _, _, said in turns for x in said.split()]
    text = " ".join(turn[3] for turn in turns)
    return json.dumps({"segments": [{"start": 0, "end": 30, "text": text, "words": words}]})


def highlighted(turns):
    cues = []
    for who, start, _, said in turns:
        for n in range(len(words := said.split())):
            shown = " ".join([*words[:n], f"<u>{words[n]}</u>", *words[n + 1 :]])
            cues.append((who, start + n / 4, start + n / 4 + 0.25, shown))
    return lines("{n}\n{srt}\n[{who}]: {said}\n")(cues)


def growing(turns):
    cues = [
        (who, start + n / 4, start + n / 4 + 0.25, " ".join(said.split()[: n + 1]))
        for who, start, _, said in turns
        for n in range(len(said.split()))
    ]
    return lines("{n}\n{srt}\n{said}\n")(cues)


def rolling(turns):
    shown = ["", *(f"{who}: {said}\n" for who, _, _, said in turns)]
    cues = [(*turn[:3], shown[n] + shown[n + 1]) for n, turn in enumerate(turns)]
    return lines("{n}\n{srt}\n{said}")(cues)


MEET = (
    "\nTranscription ended after 00:00:31\n\nThis editable transcript was computer generated and "
    "might contain errors. People can also change the text after it was created."
)
#: Each file's writer and labels. With no labels, only the patient speaks.
EXPORTS = {
    "meet.docx": (ending(lines("{who}: {said}", "Visit - Transcript\n00:00:00\n"), MEET), NAMES),
    "meet_roles.txt": (
        ending(lines("{who}: {said}", "Attendees\nExaminer, Patient\n"), MEET),
        ROLES,
    ),
    "meet.vtt": (lines("{start} --> {end}\n({who})\n{said}\n-\n", VTT), NAMES),
    "teams.docx": (
        lines("{who}   {short}\n{said}", "Call-Meeting Recording\nMay 2, 2025, 9:00AM\n31s\n"),
        NAMES,
    ),
    "teams_old.docx": (lines("0:0:{a} --> 0:0:{b}\n{who}\n{said}"), NAMES),
    "teams.vtt": (lines("7f3e-4c/{n}-0\n{start} --> {end}\n<v {who}>{said}</v>\n", VTT), NAMES),
    "webex.vtt": (lines('{n} "{who}" (40213)\n{start} --> {end}\n{said}\n', VTT), NAMES),
    "zoom_pronouns.vtt": (lines("{n}\n{start} --> {end}\n{who} (she/her): {said}\n", VTT), NAMES),
    "zoom_phone.vtt": (
        lines("{n}\n{start} --> {end}\n{who}: {said}\n", VTT),
        ("Sue Park | Speech Clinic", "Ann’s iPad"),
    ),
    "rev.txt": (lines("{who} ({short}):\n{said}\n"), VOICES),
    "sonix.txt": (lines("{who}: [{start:.8}] {said}\n", "visit.mp3\n\n"), ("Speaker1", "Speaker2")),
    "happy_scribe.txt": (lines("[{start}] - {who}\n{said}\n"), VOICES),
    "atrain.txt": (
        lines("{who}\n[{start:.8}] - {said}\n", "Transcription for visit\n\n"),
        ("SPEAKER_00", "SPEAKER_01"),
    ),
    "noscribe.txt": (
        lines("{who}: [{start:.8}] (..) {said}", "visit\n\nTranscribed with noScribe\n\n", "\n\n"),
        ("S00", "S01"),
    ),
    "macwhisper.txt": (lines("{who}\n{short}-{end:.8}\n{said}\n"), VOICES),
    "premiere.txt": (lines("{start:.8}:00 - {end:.8}:00\n{who}\n{said}\n"), VOICES),
    "premiere_unknown.txt": (lines("{start:.8}:00 - {end:.8}:00\nUnknown\n{said}\n"), None),
    "premiere.csv": (
        lines('"{who}","{start}","{end}","{said}"', "Speaker Name,Start Time,End Time,Text\n"),
        VOICES,
    ),
    "nvivo.txt": (
        lines("{n}\t{short} - {end}\t{said}\t{who}", "\tTimespan\tContent\tSpeaker\n"),
        ROLES,
    ),
    "f4.txt": (lines("{who}: {said} #{start:.8}-3#\n"), ("I", "B")),
    "jefferson.txt": (lines("0{n}  {who}:  {said} (0.5)"), ("THE", "PAT")),
    "cpp_diarize.txt": (lines("[{start} --> {end}]  ({who}) {said}"), ("speaker 0", "speaker 1")),
    "speechmatics.txt": (lines("SPEAKER: {who}\n{said}"), ("S1", "S2")),
    "otter.srt": (once("{n}\n{srt}\n{who}{said}\n", "\n"), VOICES),
    "colours.srt": (lines('{n}\n{srt}\n<font color="{who}">{said}</font>\n'), ("white", "yellow")),
    "dashes.srt": (lambda turns: lines("{n}\n{srt}\n- {said}\n")(turns), NAMES),
    "speaker_id.json": (segments("speaker_id"), ("speaker_0", "speaker_1")),
    "speaker_name.json": (segments("speakerName", list), NAMES),
    "assembly.json": (segments("speaker", lambda found: {"utterances": found}), ("A", "B")),
    "word_speakers.json": (word_speakers, ("SPEAKER_00", "SPEAKER_01")),
    "whisperx.srt": (highlighted, ("SPEAKER_00", "SPEAKER_01")),
    "rolling.srt": (rolling, ROLES),
    "growing.srt": (growing, None),
    "paragraphs.docx": (once("{who}{said}", "\n"), ROLES),
    "comment_below.txt": (ending(lines("{who}: {said}"), "\n\nShe seemed tired today."), ROLES),
    "prompts_unlabelled.txt": (
        lambda turns: lines("{who}: {said}")(turns[1:]).replace("Examiner: ", ""),
        ROLES,
    ),
    "youtube_copy.txt": (lines("{short}\n{said}"), None),
    "youtube_sbv.txt": (lines("{start},{end}\n{said}\n"), None),
    "lyrics.txt": (lines("[{short}.00]{said}", "[by:whisper.cpp]\n"), None),
    "audacity.txt": (lines("{a:f}\t{b:f}\t{said}"), None),
    "turboscribe.txt": (ending(lines("({short}) {said}", between=" "), "\n\n(Ends)"), None),
    "praat_table.txt": (lines("{a}\t{who}\t{said}\t{b}", "tmin\ttier\ttext\ttmax\n"), ROLES),
}


def rows(template, titles=""):
    return lines(template.replace("|", "\t"), titles.replace("|", "\t"))


EXPORTS |= {
    "descript.txt": (lines("**{who}:** [{start:.8}] {said}\n", "# Visit one\n\n"), NAMES),
    "trint.docx": (lines("{who} [{start:.8}] {said}", "visit.mp4\n"), NAMES),
    "temi.txt": (lines("{who}: ({short})\n{said}\n"), VOICES),
    "notta.txt": (lines("{start:.8} {who}\n{said}\n"), VOICES),
    "fireflies.txt": (lines("{who} - {short}\n{said}\n"), NAMES),
    "fathom.txt": (lines("{short} - {who} (Clinic)\n  {said}\n", "VIEW RECORDING\n---\n"), NAMES),
    "zoom_chat.txt": (lines("{start:.8} From {who} to Everyone:\n\t{said}"), NAMES),
    "zoom_local.txt": (lines("{start:.8} --> {end:.8}\n{who}: {said}\n"), NAMES),
    "word_transcribe.docx": (
        lines("{start:.8} {who}\n{said}", "Audio file\nvisit.m4a\nTranscript\n"),
        VOICES,
    ),
    "pixel_recorder.txt": (lines("[{who}]\n{said}\n"), VOICES),
    "aws_console.txt": (lines("{who}: {said}\n"), ("spk_0", "spk_1")),
    "deepgram.vtt": (lines("{start} --> {end}\n<v {who}>{said}\n", VTT + "NOTE\nBy x\n\n"), VOICES),
    "deepgram.srt": (lines("{n}\n{srt}\n[{who}]\n{said}\n"), ("speaker 0", "speaker 1")),
    "chevrons.srt": (lines("{n}\n{srt}\n>> {who}: {said}\n"), ("SUE", "ANN")),
    "classes.vtt": (lines("{start} --> {end}\n<c.{who}>{said}</c>\n", VTT), ("cyan", "lime")),
    "positioned.srt": (lines("{n}\n{srt} X1:40 X2:600 Y1:20 Y2:50\n{{\\an8}}{said}\n"), None),
    "inqscribe.txt": (lines("[{start:.11}] {who}: {said}"), ROLES),
    "transana.txt": (lines("{who}:\t({start:.10}){said}"), ROLES),
    "maxqda.docx": (lines("{n}\t{who}: {said} [{start:.10}]"), ROLES),
    "exmaralda.txt": (lines("{who} [v]\t{said}"), ("INT", "PAR")),
    "elan_participant.txt": (rows("tx@{who}|{who}|{start}|{end}|{said}"), ("Sue", "Ann")),
    "audacity_roles.txt": (rows("{a:f}|{b:f}|{who}: {said}"), ROLES),
    "notes_column.txt": (rows("{who}|{said}|points", "Speaker|Utterance|Comments\n"), ROLES),
    "whisperx.tsv": (
        rows("{a:.0f}000|{b:.0f}000|{who}|{said}", "start|end|speaker|text\n"),
        VOICES,
    ),
    "role_column.csv": (lines('{who},"{said}"', "Role,Transcript\n"), ROLES),
    "diarized.json": (segments("speaker_label", lambda found: {"segments": found}), ("A", "B")),
    "chat_roles.json": (segments("role", list), ("clinician", "patient")),
    "channels.json": (segments("channel"), ("left", "right")),
    "numbered_qa.txt": (lines("{who}{n}. {said}"), ("Q", "A")),
    "spanish.txt": (lines("{who}.- {said}"), ("Entrevistador", "Paciente")),
    "tilde.txt": (lines("{who} ~ {said}"), NAMES),
    "comma.txt": (lines("{who}, {said}"), ROLES),
    "hyphen.txt": (lines("{who}-{said}"), ("I", "P")),
    "quotation.txt": (lines('{who} "{said}"'), NAMES),
    "name_last.txt": (lines("{said} ({who})"), NAMES),
    "role_last.txt": (lines("{said} - {who}"), ROLES),
    "markdown.txt": (lines("| {who} | {said} |", "| Speaker | Text |\n|---|---|\n"), NAMES),
    "identifiers.vtt": (lines("{who}-{n}\n{start} --> {end}\n{said}\n", VTT), NAMES),
    "numbers.json": (lambda turns: segments("spk")([(int(w), *t) for w, *t in turns]), ("0", "1")),
}

#: The validation page gives the first run on these, which were written after the reader.
SET_ASIDE = {
    "equals.txt": (lines("{who}={said}"), ("S1", "S2")),
    "guillemets.txt": (lines("{who} «{said}»"), NAMES),
    "ellipsis.txt": (lines("{who}... {said}"), NAMES),
    "titles.txt": (lines("{who} * {said}"), ("Dr Park", "Mrs Lee")),
    "banner.txt": (lines("=== {who} ===\n{said}\n"), NAMES),
    "underlined.txt": (lines("{who}\n--------\n{said}\n"), NAMES),
    "signed.txt": (lines("{said}\n  -- {who}\n"), NAMES),
    "screenplay.txt": (lines("          {who}\n    {said}\n"), ("SUE", "ANN")),
    "fields.txt": (lines("Speaker: {who}\nTime: {short}\nText: {said}\n"), NAMES),
    "pairs.txt": (lines("start={a:.1f} speaker={who} {said}"), ("0", "1")),
    "stm.txt": (lines("visit 1 {who} {a:.2f} {b:.2f} {said}"), ("sue", "ann")),
    "kaldi.txt": (lines("{who}_visit_{n:03} {said}"), ("sue", "ann")),
    "switchboard.txt": (lines("{who}.{n} utt1: {said} /"), ("A", "B")),
    "santa_barbara.txt": (rows("{a:.2f} {b:.2f}|{who}:|{said}"), ("SUE", "ANN")),
    "gat.txt": (lines("{n:02}   {who}:   {said}"), ("IN", "PA")),
    "irc.txt": (lines("{short} <{who}> {said}"), ("sue", "ann")),
    "slack.txt": (lines("{who}  10:{n:02} AM\n{said}\n"), NAMES),
    "speaker_last.txt": (rows("{said}|{who}"), ROLES),
    "lower_case.txt": (lines("{who} {said}"), ("therapist", "client")),
    "numbered.docx": (lines("({n}) {who} – {said}"), NAMES),
    "italics.srt": (lines("{n}\n{srt}\n<i>{who}:</i> {said}\n"), NAMES),
    "name_below.srt": (lines("{n}\n{srt}\n{said}\n[{who}]\n"), NAMES),
    "notes.vtt": (lines("NOTE {who}\n\n{start} --> {end}\n{said}\n", VTT), NAMES),
    "participant.json": (segments("participant"), NAMES),
    "semicolons.csv": (lines("{n};{who};{said}", "Nr;Sprecher;Text\n"), ROLES),
}


def export(folder, name):
    """The file, and the patient's label."""
    write, labels = (EXPORTS | SET_ASIDE)[name]
    turns = [((labels or NAMES)[w], 4.0 * n, 4.0 * n + 3, s) for n, (w, s) in enumerate(SAID)]
    text = write(turns if labels else [turn for turn in turns if turn[0] == NAMES[1]])
    if name.endswith(".docx"):
        document = docx.Document()
        for line in text.split("\n"):
            document.add_paragraph(line)
        document.save(folder / name)
    else:
        (folder / name).write_text(text, encoding="utf-8")
    return folder / name, labels[1:] if labels else ()


def outcome(path, **keys):
    try:
        [found] = read_transcripts(path, Reading(language="en", **keys))
    except UserError:
        return "stop"
    return "right" if found.text.split() == WORDS else "wrong"


if __name__ == "__main__":
    totals = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for name in SET_ASIDE:
            path, label = export(Path(folder), name)
            results = outcome(path), outcome(path, speakers=label)
            totals.update([*enumerate(results)])
            print(f"{name:24}", *results)
    print(sorted(totals.items()))
