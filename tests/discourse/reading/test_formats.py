import json

import docx
import pytest
from docx.oxml import OxmlElement

from simlab.discourse import Dialogue, Format, Reading, Turn, read_samples, read_transcripts
from simlab.errors import UserError
from simlab.questions import OpenQuestions
from tests.discourse import writers
from tests.discourse.writers import read

DESCRIPTION = (
    "the boy is standing on a stool\nhe is taking cookies from the jar\nthe mother is drying a "
    "plate\nthe water is running over the sink and onto the floor"
)
STOOL = "the boy is on the stool"
CAT = "a man is up a tree and a cat is on the branch\na dog barks and the ladder fell down"
PICNIC = (
    "a family is having a picnic by the lake\nthe father reads a book under a tree\n"
    "a boy flies a kite with his dog\nthe girl is building a castle in the sand"
)
LONGER = (
    "the boy is on the stool and he is taking cookies from the jar\nhis sister is reaching up for "
    "a cookie\nthe stool is falling over\nthe mother is drying the dishes and the water is running "
    "over the sink onto the floor"
)


@pytest.mark.parametrize(
    ("name", "keys", "words"),
    [
        ("bracketed_speakers.txt", {"speakers": ["SPEAKER_01"]}, DESCRIPTION),
        (
            "captions.txt",
            {"speakers": ["Home tablet"]},
            "the boy is taking a cookie\nthe water runs",
        ),
        ("voice_tags.txt", {}, LONGER),
        ("label_without_colon.txt", {}, DESCRIPTION),
        ("time_columns_as_words.txt", {}, DESCRIPTION),
        ("bare_time_marks.cha", {}, DESCRIPTION),
        ("tier_columns.txt", {}, LONGER),
        ("examiner_pat.txt", {"speakers": ["Omar"]}, CAT),
        ("patient_ra.txt", {"speakers": ["RA"]}, CAT),
        ("one_word_tier.eaf", {"tier": "Felix"}, PICNIC),
        ("speakers_list.json", {"speakers": ["SPEAKER_01"]}, "the boy falls"),
        (
            "segment_without_speaker.json",
            {"speakers": ["SPEAKER_01"], "unlabelled": "nobody"},
            PICNIC,
        ),
        ("roll_up.srt", {}, PICNIC),
        ("word_highlight.srt", {}, PICNIC),
        ("auto_captions.vtt", {}, PICNIC),
        ("unknown_speaker.txt", {"speakers": ["Unknown Speaker"]}, PICNIC),
        ("dictation_heading.docx", {}, PICNIC),
        ("timed_lines.tsv", {}, PICNIC),
        ("strike_off.docx", {}, f"{STOOL}\nthe mother is drying the dishes\nthe water runs over"),
        ("text_box.docx", {}, STOOL),
        ("hidden_text.docx", {}, STOOL),
        ("control_in_cell.docx", {}, f"{STOOL}\nthe water runs over"),
        ("unaligned_words.eaf", {}, "the boy falls\nwater runs over"),
        ("symbolic_words.eaf", {}, "the boy falls\nwater runs over"),
        ("word_pieces.json", {}, "the cookie jar's open"),
        ("tab.vtt", {}, "the boy falls"),
        ("salt_wrap.slt", {}, "the boy is climbing on the stool and the girl is laughing"),
        ("salt_wrap_silent.slt", {}, f"{STOOL} and a girl is laughing and i think he will fall"),
        ("small_x.slt", {}, "a boy a kite\nthe dog runs"),
        (
            "star_codes.txt",
            {},
            "de jongen pakt een cookie uit de pot\nde kruk valt bijna om\n"
            "moeder zegt sorry en droogt een bord af",
        ),
        (
            "quoted_speech.txt",
            {"labels": ["none"]},
            f"{STOOL} and he is falling\nmother oh dear the water\nthe girl wants a cookie\n"
            "sister give me one\nthe window is open",
        ),
        ("silent_participant.cha", {"gem": "Cookie"}, ""),
        ("excluded.cha", {}, "the boy is falling"),
        ("exponent_time.TextGrid", {}, "the boy is on a stool\nthe sink is full"),
    ],
)
def test_the_cases(cases, name, keys, words):
    [found] = read_transcripts(cases / "transcripts" / name, Reading(**keys))
    assert found.text == words
    assert found.problem == ("" if words else "PAR says nothing (only INV, REL)")


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        ("bracketed_speakers.txt", {}, "from: SPEAKER_00, SPEAKER_01"),
        ("captions.txt", {}, "from: Clinic laptop, Home tablet"),
        ("examiner_pat.txt", {}, "from: Pat, Omar"),
        ("patient_ra.txt", {}, "from: KM, RA"),
        ("one_word_tier.eaf", {}, r"from: Nora, Felix\)"),
        ("turn_marks.txt", {}, "turn 2, 17 words"),
        ("speakers_list.json", {}, "from: SPEAKER_00, SPEAKER_01"),
        ("segment_without_speaker.json", {"speakers": ["SPEAKER_01"]}, "speech has no label"),
        ("quoted_speech.txt", {}, "labels=.*Mother, Sister, none"),
        ("turns_by_recording.csv", {}, "columns.id=source"),
        ("captions.txt", {"speakers": ["Home"]}, "chat.speaker=Home selects nothing"),
        ("perseveration.txt", {"speakers": ["PAR"]}, "selects nothing.*no labels"),
        ("perseveration.txt", {"gem": "Cookie"}, "selects nothing.*no gems"),
        ("excluded.cha", {"tier": "words"}, "selects nothing.*no tiers"),
        ("stub.eaf", {}, "ELAN"),
        ("mac_roman.txt", {}, "garbled letters"),
        ("mixed_encoding.txt", {}, "garbled letters"),
    ],
)
def test_the_cases_that_stop(cases, name, keys, message):
    with pytest.raises(UserError, match=message):
        read_transcripts(cases / "transcripts" / name, Reading(**keys))


def test_a_key_must_select_in_every_file_that_has_labels(tmp_path):
    for name, text in {"a": "Sue: so\nAnn: a boy", "b": "a girl", "c": "Sue: so\nBob: no"}.items():
        (tmp_path / f"{name}.txt").write_text(text)
    with pytest.raises(UserError, match=r"c.txt: it has no speaker Ann"):
        read_transcripts(tmp_path, Reading(speakers=["Ann"]))
    found = read_transcripts(tmp_path, Reading(speakers=["Ann", "Bob"]))
    assert [(t.text, *t.ignored_keys) for t in found] == [
        ("a boy",),
        ("a girl", "chat.speaker"),
        ("no",),
    ]
    assert read_transcripts(tmp_path, Reading(speakers=["all"]))[0].text == "so\na boy"


def test_a_textgrid_label_may_look_like_the_files_own_syntax():
    said = 'item [2] says ""xmin = 3""\nagain'
    assert read(writers.textgrid([("PAR", 0, 1, said)])).text == "item says xmin 3 again"


def test_a_column_for_each_speaker():
    text = "Begin Time\tEnd Time\tINV\tPAR\n0.5\t1.5\tgo on\t\n2.0\t4.0\t\tthe boy falls"
    assert (read(text).text, read(text).timing["speech_rate"]) == ("the boy falls", 90)


def test_an_empty_annotation_leaves_no_field_as_speech():
    rows = [("PAR", "the boy falls"), ("PAR", ""), ("INV", "go on"), ("PAR", "a girl")]
    text = "\r".join(f"{w}\t{n}.0\t{n}.5\t{s}\tfirst.eaf" for n, (w, s) in enumerate(rows))
    assert read(text).text == "the boy falls\na girl"


def test_salts_codes():
    text = (
        "$ Child, Examiner\n+ CA: 5;6\n- 0:00\nE Tell me.\n"
        "C (Um the* the) the boy/z dog/s are run/ing and hope/ing [EU].\n= a comment\n: :03\n"
        "C He dry/3s the dish/s *and it/'s drop/ed {laughs} :02 falled|fall[EO:fell] XX\n"
        "  <on the> Mr_Frog %woof he can/n't jump/*ed>"
    )
    assert read(text).text == (
        "um the the boy's dogs are running and hoping\n"
        "he dries the dishes it's dropped falled on the mr frog he can't jump"
    )
    assert read(text).covariates == {"age": 5.5}
    with pytest.raises(UserError, match="is not SALT"):
        read(text + "\nand so on")
    with pytest.raises(UserError, match="no closing punctuation"):
        read("$ Adult, Interviewer\nA the boy falls\nI what else")


def test_captions_break_utterances_where_sentences_end():
    cues = (
        "1\n00:00:01,000 --> 00:00:02,000\nThe boy is\non a\n\n2\n00:00:02,000 --> 00:00:03,000\n"
    )
    assert read(cues + "stool. He falls.").text == "the boy is on a stool\nhe falls"
    assert read(cues + "stool he falls").text == "the boy is on a\nstool he falls"
    with pytest.raises(UserError, match="'falls' is not one cue"):
        read(cues + "stool he\n\nfalls")


def test_whispers_corrected_text_and_its_words_times(tmp_path):
    times = [(0, 1), (1.1, 2), (3, 4), (4.5, 6)]
    words = [{"word": "x", "start": start, "end": end} for start, end in times]
    segment = {"start": 0, "end": 6, "text": " The, um, tool is falling.", "words": words}
    (tmp_path / "a.json").write_text(json.dumps({"segments": [segment]}))
    [found] = read_transcripts(tmp_path, Reading(language="en"))
    assert found.text == "the tool is falling"
    assert found.timing == {"speech_rate": 40, "pause_rate": 20, "mean_pause": 0.75}


@pytest.mark.parametrize(
    "rows",
    [
        [("Examiner", "Patient"), ("Go on.\nSo?", "A boy."), ("More?", "A cup.\nNo.")],
        [("Ann", "PAR"), ("Go on.", ""), ("", "A boy.\nA cup."), ("", "No.")],
        [("No.", "Utterance"), ("1", "A boy."), ("2", "A cup."), ("3", "No.")],
        [
            ("Speaker", "Text", "Notes"),
            ("PAR", "A boy. A cup. No.", "looks at the door and then away"),
        ],
        [("INV", "Go on.\nSo?", "0:01"), ("PAR", "A boy.\nA cup.\nNo.", "0:04")],
    ],
)
def test_a_word_table_under_a_heading(tmp_path, rows):
    document = docx.Document()
    document.add_heading("Cookie Theft transcript")
    table = document.add_table(len(rows), len(rows[0]))
    for row, texts in zip(table.rows, rows, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    document.save(tmp_path / "a.docx")
    assert read_transcripts(tmp_path, Reading(language="en"))[0].text == "a boy\na cup\nno"


def test_words_tracked_changes_are_accepted(tmp_path):
    document = docx.Document()
    paragraph = document.add_paragraph("the ")
    for kind, text in (("w:del", "stool "), ("w:ins", "tool ")):
        run, change = paragraph.add_run(text).element, OxmlElement(kind)
        run.addprevious(change)
        change.append(run)
    paragraph.add_run("falls")
    document.save(tmp_path / "a.docx")
    assert read_transcripts(tmp_path)[0].text == "the tool falls"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.wav", "correct a recogniser's draft first"),
        ("a.docx", "not a readable Word document"),
        ("a.doc", "Word \\(.docx\\)"),
        ("a.json", "not Whisper's JSON"),
        ("a.eaf", "ELAN"),
        ("a.srt", "not one cue of SRT"),
    ],
)
def test_files_that_are_refused(tmp_path, name, message):
    (tmp_path / name).write_text("<the boy")
    for source in (tmp_path, tmp_path / name):
        with pytest.raises(UserError, match=message):
            read_transcripts(source)


def test_files_that_are_no_transcripts_are_passed_over(tmp_path):
    files = {"0types.txt": "@Types:\tcross, narrative, TD\n", "set.json": '{"Name": "x"}'}
    for name, text in (files | {"a.txt": "a boy", "a.wav": "", "b.mp3": ""}).items():
        (tmp_path / name).write_text(text)
    samples = read_samples(tmp_path, Reading())
    assert [t.id for t in samples.transcripts] == ["a"]
    assert list(samples.unread) == ["0types.txt", "b.mp3", "set.json"]


def test_a_recording_column_gives_three_people(cases):
    reading = Reading(columns={"id": "source"}, speakers=["B"])
    found = read_transcripts(cases / "transcripts/turns_by_recording.csv", reading)
    assert [(t.person, t.words) for t in found] == [("rec1", 38), ("rec2", 38), ("rec3", 38)]


def test_a_numeral_with_no_times_leaves_the_other_words_pauses(cases):
    [found] = read_transcripts(cases / "transcripts/untimed_numeral.json")
    assert found.timing == pytest.approx({"speech_rate": 40, "pause_rate": 20, "mean_pause": 2.2})


def srt(cues):
    times = (f"00:00:{n:02},000 --> 00:00:{n + 1:02},000" for n in range(59))
    return "\n".join(f"1\n{at}\n{cue}\n" for at, cue in zip(times, cues, strict=False))


@pytest.mark.parametrize(
    "said",
    [
        ["the boy", "the boy", "the boy", "he falls", "no no", "no no", "oh dear"],
        ["a boy", "the", "the stool", "water", "water", "water on floor", "sink", "mother"],
    ],
)
def test_true_repetitions_stay_however_the_captions_are_shown(said):
    def highlighted(words, at):
        return " ".join(f"<u>{word}</u>" if n == at else word for n, word in enumerate(words))

    styles = {
        "one line": said,
        "two lines": ["\n".join(said[n : n + 2]) for n in range(0, len(said), 2)],
        "rolling": ["\n".join(said[max(0, n - 1) : n + 1]) for n in range(len(said))],
        "rolling in three": ["\n".join(said[max(0, n - 2) : n + 1]) for n in range(len(said))],
        "highlighted": [highlighted(w, n) for w in map(str.split, said) for n in range(len(w))],
    }
    for style, cues in styles.items():
        assert read(srt(cues)).text.split() == " ".join(said).split(), style


@pytest.mark.parametrize("step", [1, 2, 4])
def test_captions_that_scroll_by_words_count_each_once(step):
    words = ["the", "the", "boy", "takes", "a", "cookie", "from", "the", "jar", "and", "falls"] * 2
    ends = [*range(step, len(words), step), len(words)]
    assert read(srt(" ".join(words[max(0, n - 7) : n]) for n in ends)).text.split() == words


def test_restarts_after_silences_are_asked_about(tmp_path):
    said = ["the", "the boy", "the boy is falling", "cookie", "cookie jar", "water"]
    cues = (f"1\n00:00:{2 * n:02},000 --> 00:00:{2 * n + 1:02},000\n" for n in range(6))
    (path := tmp_path / "ann.srt").write_text("\n\n".join(map(str.__add__, cues, said)))
    with pytest.raises(OpenQuestions, match="rolling=false"):
        read_transcripts(path)
    words = [read_transcripts(path, Reading(rolling=given))[0].words for given in (False, True)]
    assert words == [11, 7]


@pytest.mark.parametrize("said", ["boy cookie fall", "the boy cookie jar and the stool he fall"])
def test_a_prompt_with_no_label_does_not_continue_an_unfinished_turn(tmp_path, said):
    text = f"Examiner: Tell me.\nPatient: {said}\nWhat else do you see?\nPatient: water running"
    (path := tmp_path / "ann.txt").write_text(text)
    with pytest.raises(OpenQuestions, match="has no label"):
        read_transcripts(path)
    assert read_transcripts(path, Reading(unlabelled="nobody"))[0].words == len(said.split()) + 2


def test_captions_of_one_phrase_said_throughout_do_not_roll():
    assert read(srt(["tan tan\ntan tan"] * 5)).words == 20


@pytest.mark.parametrize(
    "text",
    [
        "[" * 100_000 + "]" * 100_000,
        '{"segments": [{"text": "a", "start": "soon", "end": 2}]}',
        '{"segments": [{"text": "a", "start": 1e999, "end": 2}]}',
        '{"segments": [{"text": "a"}, 3]}',
        '{"segments": [{"text": null}]}',
        '{"chunks": [{"text": "a", "timestamp": [1]}]}',
        '[{"text": "\\ud800"}]',
    ],
    ids=range(7),
)
def test_a_malformed_recognisers_file_is_named(tmp_path, text):
    (tmp_path / "ann.json").write_text(text)
    with pytest.raises(UserError, match=r"ann\.json: it is not Whisper's JSON"):
        read_transcripts(tmp_path)


def test_a_recognisers_speaker_is_not_its_confidence_in_that_speaker(tmp_path):
    said = [("A", "Go on."), ("B", "A boy falls.")]
    segments = [{"speaker_confidence": 0.9, "speaker": who, "text": text} for who, text in said]
    (tmp_path / "a.json").write_text(json.dumps(segments))
    [found] = read_transcripts(tmp_path, Reading(language="en", speakers=["B"]))
    assert found.text == "a boy falls"


def test_a_format_of_the_users_own(tmp_path):
    def read_pairs(text, reading):
        return Dialogue([Turn(*pair.split("=")) for pair in text.split(";")])

    (tmp_path / "a.pairs").write_text("INV=Go on;PAR=A boy, um, falls")
    reading = Reading(language="en", formats=[Format("pairs", [".pairs"], read_pairs)])
    [found] = read_transcripts(tmp_path, reading)
    assert (found.text, found.speaker, found.format) == ("a boy falls", "PAR", "pairs")


def test_the_targets_of_paraphasias(cases):
    [found] = read_transcripts(cases / "transcripts/paraphasia.cha")
    assert (found.text, found.intended) == ("the boy tick the gall", "the boy kick the ball")
    tier = (
        "*PAR:\tchair [: stool] [* s:r] sɪn@u [: sink] cap [:: cup] [* p:w] he [:: she] [* s:r] ."
    )
    assert read(tier).intended == "chair sink cup he"
