"""The patient's words come out exactly, or a question does, and its answer then gives them."""

import io
import re

import numpy as np
import pandas as pd
import pytest

from simlab.discourse import Reading, read_samples, read_transcripts
from simlab.errors import UserError
from simlab.questions import OpenQuestions, stopping_once
from tests.discourse import exports, writers

# Either may be anyone: an examiner called Pat, or a patient whose initials are RA.
NAMES = ["Pat", "RA", "Chi", "E", "KM", "Ira", "Omar", "Mary Jones", "José", "Dr. Wu", "PT", "Q"]
NAMES += ["Home tablet", "SPEAKER_01", "P07", "Sue Lee", "Mark"]
PATIENTS, EXAMINERS = ["Patient", "PAR", "Participant"], ["Examiner", "INV", "Interviewer 2"]
SAID = ["The boy is on a stool.", "I think she's got two cookies.", "A niño falls.", "Boy", "Water"]
SAID += ["Mother: oh dear", "Cookie jar", "Girl - hand up", "She says: stop it.", "No. No.", "Boy"]
ASKED = ["Tell me what you notice.", "What else?", "Good.", "Anything more?", "Thank you."]


def dialogue(seed):
    stream = np.random.default_rng(seed)
    patient, examiner = map(str, stream.choice(NAMES, 2, replace=False))
    patient = str(stream.choice([patient, *PATIENTS], p=[0.55, 0.15, 0.15, 0.15]))
    examiner = str(stream.choice([examiner, *EXAMINERS], p=[0.7, 0.1, 0.1, 0.1]))
    speakers = [examiner, patient, *stream.choice([patient, patient, examiner], 1 + seed % 8)]
    turns, now = [], float(stream.choice([0, 57.5, 3590]))
    for who in map(str, speakers):
        start = now + stream.integers(0, 9) / 8
        now = start + stream.integers(4, 40) / 8
        turns.append((who, start, now, str(stream.choice(SAID if who == patient else ASKED))))
    return patient, turns


def pace(patient, turns, words):
    seconds, before = 0, ("", 0, 0)
    for turn in turns:
        if turn[0] == patient:
            seconds += turn[2] - (before[2] if before[0] == patient else turn[1])
        before = turn
    return 60 * words / seconds


def sheet_of(stop):
    return pd.read_csv(io.StringIO(stop.files["speakers.csv"]), dtype=str, keep_default_na=False)


def check(path, patient, turns):
    """Read with no key, with the label, and with the labels listed. Gives the stops."""
    said = " ".join(turn[3] for turn in turns if turn[0] == patient)
    expected, stops = re.findall(r"[\w']+", said.lower()), 0
    answered = {"speakers": [patient], "labels": writers.labels_of(turns)}
    answered |= {"unlabelled": "previous"} if path.name == "runs_on.txt" else {}
    for keys in ({}, {"speakers": [patient]}, answered):
        try:
            [found] = read_transcripts(path, Reading(language="en", **keys))
        except OpenQuestions:
            assert keys is not answered, turns
            stops += 1
        else:
            assert found.text.split() == expected, (keys, turns)
    if path.name in writers.TIMED:
        assert found.timing["speech_rate"] == pytest.approx(pace(patient, turns, len(expected)))
    return stops


@pytest.mark.parametrize("name", writers.TIMED | writers.UNTIMED)
@pytest.mark.parametrize("seeds", [range(8), pytest.param(range(8, 200), marks=pytest.mark.slow)])
def test_one_dialogue_gives_the_same_words_in_every_format(tmp_path, name, seeds):
    for seed in seeds[:: 4 if name.endswith("docx") else 1]:
        patient, turns = dialogue(seed)
        path = writers.write(tmp_path, name, turns)
        if name.endswith("slt") and patient[0] == turns[0][0][0]:
            with pytest.raises(UserError, match="have one initial"):
                read_transcripts(path)
        else:
            check(path, patient, turns)


@pytest.mark.parametrize("name", writers.TIMED | writers.UNTIMED)
def test_a_dialogue_labelled_in_full_needs_no_key(tmp_path, name):
    turns = [("Sue", 0, 1, ASKED[0]), ("Patient", 2, 3, SAID[0]), ("Sue", 4, 5, ASKED[1])]
    assert check(writers.write(tmp_path, name, turns), "Patient", turns) == 0


def test_an_article_among_punctuated_labels_is_not_taken_for_a_speaker(tmp_path):
    said = [("Sue Lee", "What else?"), *(("Mary Jones", x) for x in ("Boy", "A cup falls.", "Boy"))]
    turns = [(who, n, n + 1, text) for n, (who, text) in enumerate([*said, said[0]])]
    assert check(writers.write(tmp_path, "runs_on.txt", turns), "Mary Jones", turns) == 2


@pytest.mark.parametrize("name", exports.EXPORTS | exports.SET_ASIDE)
def test_no_tools_export_gives_wrong_words(tmp_path, name):
    path, label = exports.export(tmp_path, name)
    assert "wrong" not in (exports.outcome(path), exports.outcome(path, speakers=label))


@pytest.mark.parametrize(
    "text",
    [
        "Well, I see a boy.\nWell, I think he falls.\nOkay, I am done.\nThe sink runs over.",
        "I met Tom, Sue\nWe went to Paris, Texas\nThen we came home\nIt was late",
    ],
)
def test_words_that_are_set_off_on_some_lines_are_speech(text):
    assert writers.read(text).text.split() == re.findall(r"\w+", text.lower())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "INV: Go on.\nPAR: A boy is standing up on top of\na stool.\nINV: So?\nPAR: No.",
            "a boy is standing up on top of a stool no",
        ),
        ("INV: Go on.\nPAR: A boy.\nHe falls.", "a boy he falls"),
        ("INV: Go on.\nPAR: A boy.\n\nShe seemed tired.", None),
        ("Sue: Go on.\nPAR:\nSue: So?\nPAR: A boy.", "a boy"),
        ("PAR: A boy.\nINV: So?\nA girl.", None),
        ("PAR: A boy.\nWhat else?\nPAR: A girl.", None),
        ("INV: Go on.\nPAR: A boy.\nINV: So?\nA girl.", None),
    ],
)
def test_a_line_with_no_label_runs_on_only_where_the_layout_shows_it(text, words):
    if words:
        assert writers.read(text).text.split() == words.split()
    else:
        with pytest.raises(OpenQuestions, match="some of its speech has no label"):
            writers.read(text)


@pytest.fixture
def folder(tmp_path):
    texts = {
        "a": "Pat: Go on.\nOmar: A boy.\n\nHe falls.",
        "b": "Examiner: Go on.\nPatient: A girl.\nMother: oh dear\nWater.",
        "c": "Examiner: Go on.\nA cup.\nExaminer: More?\nA plate.",
        "d": "Examiner: Go on.\nPatient: A sink.",
    }
    for name, text in texts.items():
        (tmp_path / f"{name}.txt").write_text(text)
    return tmp_path


def test_one_stop_gives_a_table_whose_answers_settle_every_file(folder):
    with pytest.raises(OpenQuestions) as stop:
        read_transcripts(folder)
    table = sheet_of(stop.value)
    assert len(stop.value.questions) == 1
    assert table.iloc[:3].to_numpy().tolist() == [
        ["a.txt", "Pat", "2", "Go on.", ""],
        ["a.txt", "Omar", "2", "A boy.", ""],
        ["a.txt", "(after Omar)", "2", "He falls.", ""],
    ]
    with pytest.raises(OpenQuestions, match="open in 3 transcripts"):
        read_transcripts(folder, Reading(speaker_table=table))
    answers = {"Omar": "yes", "Mother": "speech", "(after Examiner)": "yes"}
    table["scored"] = table.speaker.map(answers).fillna("")
    found = read_transcripts(folder, Reading(speaker_table=table))
    assert [(t.speaker, t.text) for t in found] == [
        ("Omar, (after Omar)", "a boy\nhe falls"),
        ("Patient", "a girl\nmother oh dear\nwater"),
        ("(after Examiner)", "a cup\na plate"),
        ("Patient", "a sink"),
    ]
    # A second stop keeps the answers that were given.
    (folder / "e.txt").write_text("KM: Go on.\nRA: A jar.")
    with pytest.raises(OpenQuestions, match="open in 1 transcript") as stop:
        read_transcripts(folder, Reading(speaker_table=table))
    table = sheet_of(stop.value)
    table.loc[table.speaker == "RA", "scored"] = "Yes"
    assert read_transcripts(folder, Reading(speaker_table=table))[:4] == found


@pytest.mark.parametrize("extra", [{}, {"scored": ""}])
def test_a_table_may_just_name_each_files_speaker(folder, extra):
    table = pd.DataFrame({"file": ["A"], "speaker": ["omar"], **extra})
    assert read_transcripts(folder / "a.txt", Reading(speaker_table=table))[0].words == 4
    with pytest.raises(OpenQuestions, match="none of the labels"):
        read_transcripts(folder / "a.txt", Reading(speaker_table=table.assign(speaker="Omer")))


def test_a_layout_holds_for_the_whole_corpus(tmp_path):
    (tmp_path / "a.txt").write_text("Ann - a boy falls off the stool")
    assert read_transcripts(tmp_path)[0].text.startswith("ann a boy")
    (tmp_path / "b.txt").write_text("Examiner - go on\nPatient - a girl")
    with pytest.raises(OpenQuestions, match="Ann, 6 words"):
        read_transcripts(tmp_path)


def test_the_turns_are_offered_while_questions_are_open(folder):
    with pytest.raises(OpenQuestions) as stop, stopping_once():
        read_samples(folder, Reading())
    [shown] = stop.value.previews
    assert shown.rows["1"] == ["a.txt", "Pat", "Go on."]
    scored = [shown.rows[row][2] for row in shown.rows if row in shown.marked]
    assert scored == ["A girl.", "A sink."]


def test_a_real_file_that_mixes_labelled_and_unlabelled_speech(outside):
    with pytest.raises(OpenQuestions) as stop:
        read_transcripts(outside / "transcripts/pieman")
    assert sheet_of(stop.value).speaker.tolist() == ["(no label)", "Female", "(after Female)"]
