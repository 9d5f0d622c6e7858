"""Tables with a row for each turn or utterance."""

import pandas as pd
import pytest

from simlab.discourse import Reading, read_transcripts
from simlab.errors import UserError
from simlab.tables import Keys

SAID = ["Tell me what you see.", "The boy is um falling", "Go on", "water runs. She dries"]
TURNS = pd.DataFrame({"id": [*"aaaabbbb"], "speaker": ["INV", "PAR"] * 4, "text": SAID * 2})
OWN = "the boy is falling\nwater runs\nshe dries"
UTTERANCES = TURNS[TURNS.speaker == "PAR"].drop(columns="speaker")
TWICE = pd.concat([TURNS.assign(part="Cookie"), TURNS.assign(part="Cat", text="a cat")])


def texts(table, **keys):
    return {t.id: t.text for t in read_transcripts(table, Reading(**keys))}


@pytest.mark.parametrize(
    ("table", "keys"),
    [
        (TURNS, {}),
        (TURNS.iloc[[0, 4, 1, 5, 2, 6, 3, 7]], {}),
        (TURNS.assign(speaker=["*INV:", "*PAR:"] * 4, start=range(8), turn=[1, 2, 3, 4] * 2), {}),
        (TURNS.assign(speaker=["Sue", "Ann"] * 4), {"speakers": ["Ann"]}),
        (TURNS.assign(group=["x", "", "", ""] * 2, visit=[1, None, None, None] * 2), {}),
        (
            TURNS.set_axis(["file", "participant", "text"], axis=1),
            {"columns": {"speaker": "participant"}},
        ),
        (TURNS[["id"]].assign(text=TURNS.speaker + ": " + TURNS.text), {"speakers": ["PAR"]}),
        (UTTERANCES.rename(columns={"text": "Utterance"}), {}),
        (UTTERANCES.assign(line=[1, 2] * 2), {}),
        (UTTERANCES, {"speakers": ["all"]}),
        (TWICE.rename(columns={"part": "task"}), {"gem": "cookie"}),
        (TWICE, {"keys": Keys(where={"part": "Cookie"})}),
    ],
)
def test_turns_give_the_participant_s_words(table, keys):
    assert texts(table, **keys) == {"a": OWN, "b": OWN}


def test_a_row_with_no_speaker_is_asked_about_and_a_file_with_no_ids_is_one_transcript(tmp_path):
    (tmp_path / "ann.csv").write_text("Speaker;Text\nE;Well?\nP;a boy\n;he falls\nE;Yes\n;go on\n")
    with pytest.raises(UserError, match="speech has no label"):
        texts(tmp_path / "ann.csv", speakers=["P"])
    found = texts(tmp_path / "ann.csv", speakers=["P"], unlabelled="previous")
    assert found == {"ann": "a boy\nhe falls"}


def test_a_folder_may_hold_a_table_for_each_transcript(tmp_path):
    for name, group in (("a", "aphasia"), ("b", "control")):
        (tmp_path / group).mkdir()
        TURNS[TURNS.id == name].drop(columns="id").to_csv(tmp_path / group / f"{name}.csv")
    found = [(t.id, t.group, t.text) for t in read_transcripts(tmp_path)]
    assert found == [("a", "aphasia", OWN), ("b", "control", OWN)]


def test_partners_who_each_tell_the_story_are_not_taking_turns():
    story = " ".join(["the boy is falling"] * 10)
    table = pd.DataFrame({"id": [*"abcd"], "speaker": ["patient", "partner"] * 2, "text": story})
    assert texts(table) == dict.fromkeys("abcd", story)


def test_visits_are_transcripts_of_one_person():
    found = read_transcripts(TWICE.rename(columns={"part": "visit"}))
    assert [(t.person, t.visit, t.words) for t in found] == [
        (person, *rest) for rest in (("Cookie", 8), ("Cat", 4)) for person in "ab"
    ]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (UTTERANCES, "chat.speaker=all"),
        (TURNS.assign(speaker=["Sue", "Ann"] * 4), "from: Sue, Ann"),
        (TURNS.assign(id=range(8)), "each row has its own id"),
        (TURNS.set_axis(["id", "Sprecher", "utterance"], axis=1), "columns.speaker=Sprecher"),
        (TURNS.drop(columns="id").set_axis(["participant", "utterance"], axis=1), "who speaks"),
        (TURNS.assign(id=1, group=[*"xxxxyyyy"]), "more than one group"),
        (pd.DataFrame({"speaker": ["P1", "C1", "C2"], "text": "a boy"}), "columns.id=HEADER"),
        (TWICE, "where.part=.*Cookie, Cat"),
        (pd.concat([TURNS.assign(turn=[1, 2, 3, 4] * 2)] * 2), "is repeated(?s:.*)chat.gem=all"),
        (TWICE.rename(columns={"part": "task"}), "chat.gem=.*Cookie, Cat"),
        (TWICE.assign(task="story"), "more than one part"),
        (UTTERANCES.assign(role="patient"), "the id a is repeated"),
        (pd.concat([TURNS] * 10).assign(text="boy"), "one word a row"),
    ],
)
def test_what_would_need_a_guess_stops(table, message):
    with pytest.raises(UserError, match=message):
        texts(table)
