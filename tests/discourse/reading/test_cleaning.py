import contextlib
import re
import unicodedata

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from simlab.discourse import FILLERS, clean_text
from simlab.errors import UserError
from tests.discourse.writers import read

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)


def chat(*lines, people="PAR Participant, INV Investigator"):
    return "\n".join(["@UTF8", "@Begin", f"@Participants:\t{people}", *lines, "@End", ""])


def textgrid(**tiers):
    """Praat's short text form, from each tier's (start, end, label)."""
    lines = ['File type = "ooTextFile short"', '"TextGrid"', "", 0, 9, "<exists>", len(tiers)]
    for name, intervals in tiers.items():
        lines += ['"IntervalTier"', f'"{name}"', 0, 9, len(intervals)]
        lines += [part for start, end, label in intervals for part in (start, end, f'"{label}"')]
    return "\n".join(map(str, [*lines, ""]))


def read_chat(text, speakers=(), gem=None, **keys):
    return read(text, speakers=speakers, gem=gem, **keys)


def read_textgrid(text, tier=None, pause=0.5):
    return read(text, tier=tier, pause=pause)


def test_the_papers_notation():
    speech = clean_text(
        "E_go E_ahead there’s a mother T_NOISE FILLEDPAUSE_ah there’s a boy T_BREATH and there’s "
        "g- FILLEDPAUSE_ah j- jub a little girl"
    )
    assert speech.text == "there's a mother there's a boy and there's jub a little girl"
    assert speech.removed["filler", "filledpause_ah"] == 2
    kinds = sorted(kind for kind, _ in speech.removed)
    assert kinds == ["event"] * 2 + ["false_start"] * 2 + ["filler"] + ["other_speaker"] * 2


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ('He said, "Go." Then left!Why?', "he said go\nthen left\nwhy"),
        ("Mrs. Lee left at 2:30 p.m. with 1.5 cups", "mrs lee left at 2:30 pm with 1.5 cups"),
        ("the [Side Conversation] boy (laughs) {NS} <cough> xxx fell", "the boy fell"),
        ("the... boy… fell -- down – there—now", "the boy fell down there now"),
        ("a b-b-boy re-read the three-legged sto-, stool", "a boy re-read the three-legged stool"),
        ("the 'kids' jar", "the kids jar"),
        ("¿Qué pasó? ¡El NIÑO!", "qué pasó\nel niño"),
        ("लड़का गिर रहा है। माँ", "लड़का गिर रहा है\nमाँ"),
        ("ΤΗΣ μαμάς", "της μαμάς"),
        ("Examiner: go on.\nall of it\nPatient: a boy\nand a girl", "a boy\nand a girl"),
        ("E: Go on. PAR: A boy. E: More? PAR: No.", "a boy\nno"),
        ("[00:01] Interviewer: go\n[00:04] Participant: a boy", "a boy"),
        ("0m3s INV: go on\n0m9s PAR: a boy\nEND OF RECORDING", "a boy"),
        (
            "INV\ngo on\nPAR\nBoy\nINV\nso\nPAR\nCookie\nfall down",
            "boy\ncookie\nfall down",
        ),
        ("PAR\tSpeech is hard.\nINV\tgo on\nPAR\tNo.", "speech is hard\nno"),
        ("Patient: a boy\nshe says: stop\nI - I think so", "a boy\nshe says stop\ni i think so"),
        ("1. The boy.\n2) Two cups at 2:30\n3 plates", "the boy\ntwo cups at 2:30\n3 plates"),
        ("0:03\nthe 00:00:09 boy [a long\nnote] falls", "the boy falls"),
        ("Participant ID: 7\nSubject: P07\nDiagnosis: svPPA\na boy", "a boy"),
        ("the &+fr boy &=laughs. a &uh girl & boy", "the boy\na girl boy"),
    ],
)
def test_plain_text(typed, words):
    assert clean_text(typed).text == words


@pytest.mark.parametrize(
    "turn",
    [
        "{}: {}",
        "{} (JS): {}",
        "{} - {}",
        "{}\t{}",
        "[{}] {}",
        "{} 0:03\n{}\n",
        "0:03\t{}: {}",
        "{}\n{}",
        "{} {}",
        "**{}:** {}",
        "{} > {}",
        "[0.00s -> 3.10s] {}: {}",
        "({}) {}",
        "[00:03] {}\t{}",
        "{} (00:03):\t{}",
        "3.1 | 8.5 | {} | {}",
    ],
)
def test_ways_to_label_a_turn(turn):
    speech = clean_text(turn.format("Examiner", "go on") + "\n" + turn.format("Patient", "a boy"))
    assert speech.text == "a boy"
    assert speech.removed["other_speaker", "go"] == 1


@pytest.mark.parametrize("examiner", ["RA", "Speech Therapist", "Dr. Smith", "Sue Jones"])
def test_an_examiner_who_speaks_once(examiner):
    assert clean_text(f"{examiner}: go on\nPatient: a boy").text == "a boy"


@pytest.mark.parametrize(
    ("text", "own"),
    [
        ("Q: go on\nA: a boy", "a"),
        ("Dr. Smith: go on\nMrs Jones: a boy", "Mrs Jones"),
        ("Sue Lee  0:01\ngo on\n\nBob  0:03\na boy\n\nSue Lee  0:09\nso\nBob  1:10", "Bob"),
    ],
)
def test_named_speakers_need_a_choice(text, own):
    with pytest.raises(UserError, match="Whose words are scored"):
        clean_text(text)
    assert clean_text(text, [own]).text == "a boy"


@pytest.mark.parametrize(
    "text",
    [
        "Boy\nCookie\nBoy\nCookie\nMother\nWater\nMother",
        "I see a boy\nA girl too\nI see a stool\nA mother",
        "E o menino caiu\nE a mãe viu\nE pronto",
        "the boy  falls down\nthe girl  laughs at him",
        "The boy falls.  The girl laughs.\nThe sink is full.  It runs over.",
        "Boy - falling\nthe girl is laughing\nwater - everywhere\nand that is all",
        "Der Junge fällt\nDie Mutter spült\nDer Hocker kippt\nDie Tür ist offen",
        "Well, a boy\nOkay, a girl\nWell, a cup\nOkay, a plate",
        "Okay\nthe boy falls\nOkay\nthe girl laughs",
        "He woke at 2:30\nand he left\n2 cups\n3 plates\nand so on\nthe end",
        "Mother - dishes\nBoy - fall\nMother - water\nBoy - cookie",
        "Boy\ncookie jar\nBoy\nfall down\nGirl\nlaugh\nGirl\nhand up",
        "THE BOY IS ON A STOOL\nTHE GIRL LAUGHS\nAND WATER\nAND MOM",
        "Junge Keks\nMutter Wasser\nJunge Hocker\nMutter Teller",
        "I got up\n7:30 it was\nthen I fell",
        "2 kids in the kitchen\n1 boy\n3 cups on the side",
    ],
)
def test_speech_that_only_looks_like_labels(text):
    assert clean_text(text).text.split() == re.findall(r"\w[\w:]*", text.lower())


@pytest.mark.parametrize("visitor", ["Mary Smith", "Mary"])
def test_someone_who_speaks_once_under_their_name(visitor):
    turns = [
        "Amy\nGo on.",
        "John\nA boy.",
        f"{visitor}\nHe means a girl.",
        "John\nA cup.",
        "Amy\nSo.",
    ]
    with pytest.raises(UserError, match=f"{visitor} may or may not be another speaker"):
        clean_text("\n\n".join(turns), ["John"])
    found = read("\n\n".join(turns), speakers=["John"], labels=["Amy", visitor])
    assert found.text == "a boy\na cup"


def test_notes_at_the_start_of_lines_are_no_speakers():
    assert (
        clean_text("[Pause] a boy\n[laughs] a girl\n[Pause] a cup").text == "a boy\na girl\na cup"
    )


def test_changes_of_speaker_with_no_names_are_refused():
    with pytest.raises(UserError, match="turn 2, 2 words: A boy"):
        read(">> Go on.\n>> A boy.")


def test_a_title_is_not_the_patients():
    assert clean_text("Cookie Theft, second sitting\n\nINV: go on\nPAR: a boy").text == "a boy"


def test_unnamed_speakers_need_a_choice():
    text = "Speaker 1: go on\nSpeaker 2: a boy"
    with pytest.raises(UserError, match="Speaker 1, Speaker 2"):
        clean_text(text)
    assert clean_text(text, ["Speaker 2"]).text == "a boy"


def test_fillers_are_whole_words_or_phrases():
    speech = clean_text("Ummm, her umbrella, uh-huh, you know. Yeah. You knowing")
    speech.remove_fillers([*FILLERS["en"], "You know"])
    assert speech.text == "her umbrella\nyou knowing"
    assert speech.removed.total() == 4


@seeded
@given(st.lists(st.sampled_from(["it's", "niño", "été", "мама", "E_go", "g-", "jar.", "straße"])))
def test_case_apostrophes_and_unicode_forms_make_no_difference(words):
    text = " ".join(words)
    retyped = unicodedata.normalize("NFD", text.upper()).replace("'", "’").replace(" ", "\u00a0")
    assert clean_text(retyped) == clean_text(text)


@seeded
@given(st.text(st.sampled_from("ae_ .-'[]()<>\n:é1") | st.characters(), max_size=40))
def test_any_text_cleans_to_spaced_words(text):
    with contextlib.suppress(UserError):
        cleaned = clean_text(text).text
        words = [word for line in cleaned.splitlines() for word in line.split(" ")]
        assert words == cleaned.split()
        assert not set(cleaned) & set("<>[]()_")


@pytest.mark.parametrize(
    ("tier", "words"),
    [
        ("the tool [: stool] [* p:w] is tipping . [+ gram]", "the tool is tipping"),
        ("<the boy> [//] the girl [/] girl isn’t .", "the boy the girl girl isn't"),
        ("&-um &+fr &=laughs xxx a (.) sɪŋk@u [: sink] 0is &*INV:mhm full +...", "a sɪŋk full"),
        ("(be)cause no:: ice+cream\n\tin_it . \x1510_20\x15", "because no ice cream in it"),
        ("no [x 3] <go on> [x 2] .", "no no no go on go on"),
        ("⌈2 lauἩgh ⌉2 ↫s-s↫so °soft° .", "laugh so soft"),
    ],
)  # fmt: skip
def test_chat_keeps_what_was_said(tier, words):
    speech = read_chat(chat("*INV:\tgo on .", f"*PAR:\t{tier}", "%com:\tnot speech"))
    assert speech.text == words
    assert speech.removed["other_speaker", "go"] == 1


def test_chat_tasks():
    text = chat(
        "@G:\tCookie Theft",
        "*PAR:\tone .",
        "@Bg:\tCat",
        "*PAR:\ttwo .",
        "@Eg:\tCat",
        "*PAR:\tbye .",
    )
    with pytest.raises(UserError, match=r"chat.gem=.*Cookie Theft, Cat"):
        read_chat(text)
    assert read_chat(text, gem="cookie_theft").text == "one"
    assert read_chat(text, gem="Cat").text == "two"
    with pytest.raises(UserError, match=r"chat.gem=Dog selects nothing.*Cookie Theft, Cat"):
        read_chat(text, gem="Dog")


def test_speech_outside_the_only_task_needs_a_choice():
    text = chat("*INV:\thello .", "@Bg:\tCookie", "*PAR:\tone .", "@Eg:\tCookie", "*PAR:\tbye .")
    with pytest.raises(UserError, match="Cookie, and speech outside it"):
        read_chat(text)
    assert read_chat(text, gem="all").text == "one\nbye"
    assert read_chat(text.replace("*PAR:\tbye", "*INV:\tbye")).text == "one"


def test_chat_speakers():
    text = chat(
        "*ANN:\tone .",
        "*BOB:\ttwo .",
        "*SUE:\tgo .",
        people="ANN Adult, BOB Adult, SUE Investigator",
    )
    with pytest.raises(UserError, match="from: ANN, BOB"):
        read_chat(text)
    assert read_chat(text, ["PAR", "bob"]).text == "two"
    assert read_chat(text.replace("BOB Adult", "BOB Participant")).text == "two"
    with pytest.raises(UserError, match=r"selects nothing.*ANN, BOB, SUE"):
        read_chat(text, ["PAR"])


def test_what_chat_marks_for_exclusion():
    text = chat("*PAR:\t<a <b c> [/] d> [e] one well [e] two .", "*PAR:\tyes . [+ bch] [+ gram]")
    assert read_chat(text).text == "one two\nyes"
    assert read_chat(text, postcodes=["bch"]).text == "one two"
    assert read_chat(text).removed["excluded", "well"] == 1


def test_the_age_in_a_chat_header():
    person = "@ID:\teng|x|CHI|4;06.|female|||Target_Child|||"
    text = chat(person, "*MOT:\tgo .", "*CHI:\tno .", people="CHI Target_Child, MOT Mother")
    assert (read_chat(text).text, read_chat(text).covariates) == ("no", {"age": 4.5})


def test_a_chat_line_is_never_lost_in_silence():
    with pytest.raises(UserError, match="line 5"):
        read_chat(chat("*PAR:\tthe boy", "is falling ."))


@pytest.mark.parametrize("tier", ["]", "][e]", "a [: b\n\tc"])
def test_a_bracket_with_no_partner_is_named(tier):
    with pytest.raises(UserError, match="line 4: a square bracket has no partner"):
        read_chat(chat(f"*PAR:\t{tier}"))


@seeded
@example("<2[: a](2:2)  @ <.")  # which crashes the parser
@example("&2:22.2:22:b2:2@↫")
@given(st.text("ab &+-=*[]:<>/@()x2.\t\n↫", max_size=30))
def test_no_chat_code_reaches_the_words(tier):
    with contextlib.suppress(UserError):
        assert not set(read_chat(chat(f"*PAR:\t{tier}")).text) & set("&+=*[]:<>/@()↫")


def test_textgrid_words_are_cut_at_pauses():
    words = [
        (0, 1, "THE"),
        (1, 1.2, "sp"),
        (1.2, 2, "BOY"),
        (2, 3, "sp"),
        (3, 4, "FELL"),
        (4, 5, "{LG}"),
    ]
    text = textgrid(phone=[(0, 1, "DH")], word=words)
    assert read_textgrid(text).text == "the boy\nfell"
    assert read_textgrid(text.replace("\n", "\r\n"), pause=2).text == "the boy fell"


def test_textgrid_tiers():
    text = textgrid(Ann=[(0, 1, "a boy"), (1, 2, "a girl")], Examiner=[(2, 3, "go on")])
    assert read_textgrid(text.replace("Ann", "PAR - words")).text == "a boy\na girl"
    with pytest.raises(UserError, match=r"textgrid.tier=.*Ann, Bob"):
        read_textgrid(text.replace("Examiner", "Bob"))
    assert read_textgrid(text.replace("Examiner", "Bob"), "bob").text == "go on"


@seeded
@given(st.integers(0, 130), st.integers(1, 30))
def test_a_damaged_textgrid_is_refused_or_read(start, cut):
    text = textgrid(word=[(0, 1, "the"), (1, 2, "boy")])
    with contextlib.suppress(UserError):
        assert isinstance(read_textgrid(text[:start] + text[start + cut :]).text, str)
