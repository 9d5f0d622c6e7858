import pandas as pd
import pytest

from simlab.errors import UserError
from simlab.rasch import (
    Responses,
    read_pairs,
    read_participants,
    read_responses,
    simulated_responses,
)

COUNTS = "person,item,correct,trials\n007,A,2,2\n007,P,1,2\nNA,A,0,2\nNA,P,1,1\n"
CELLS = {("007", "A"): (2, 2), ("007", "P"): (1, 2), ("NA", "A"): (0, 2), ("NA", "P"): (1, 1)}
TRIALS = """Subject,Phase,Sentence Type,ACC,RT
007,instructions,,,
007,practice,A,0,900
007,test,A,1,812
007,test,P,0,1500
007,Test,a ,1,700
007,test,P,1,1320
NA,test,A,0,990
NA,test,P,TRUE,1010
NA,test,A,FALSE,870
NA,test,P,NA,
"""
NUMBERED = "person,item,trials,correct\n" + "".join(f"a,{n},{n + 1},{n % 2}\n" for n in range(20))


@pytest.fixture
def write(tmp_path):
    def write(text, name="responses.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def cells(reading):
    rows = reading.responses.to_frame().itertuples()
    return {(row.person, row.item): (row.correct, row.trials) for row in rows}


def test_counts(write):
    assert cells(read_responses(write(COUNTS))) == CELLS


@pytest.mark.parametrize("phase", ["test", ["TEST"], "!practice", "test|instructions"])
def test_single_trials_are_selected_and_summed(write, phase):
    reading = read_responses(write(TRIALS), columns={"correct": "acc"}, where={"phase": phase})
    assert cells(reading) == CELLS
    assert (reading.sheet.account.rows_used, reading.sheet.account.rows) == (7, 11)


def test_single_trials_may_say_that_they_are_one_trial_each(write):
    text = "person,item,correct,trials\na,A,1,1\na,A,0,1\nb,A,1,1\nb,A,1,1\n"
    assert cells(read_responses(write(text))) == {("a", "A"): (1, 2), ("b", "A"): (2, 2)}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id,Group,age,A,P\n007,x,61,2/2,1 / 2\nNA,y,70,0/2,1/1\n", {}),
        ("person,mpo,A,P\n007,12,2,1\nNA,3,0,1/1\n", {"trials": 2, "ignore": ["MPO"]}),
        (
            "id,Years post,Mean,test date,A,P\n007,2,1,3-May,2/2,1/2\nNA,1,1,4-May,0/2,1/1\n",
            {"items": "A:P"},
        ),
        ("person,trials,A,P,Q\n007,2,2,1,ND\nNA,2,0,1/1,\n", {}),
        (
            "code,A,P,Q\n007,2,1,2\nNA,0,1/1,2\n",
            {"trials": 2, "columns": {"person": "code"}, "where": {"item": "!Q"}},
        ),
    ],
)
def test_wide_tables(write, text, options):
    assert cells(read_responses(write(text), **options)) == CELLS


def test_wide_tables_name_tasks_in_headers_or_in_a_column(write):
    headers = read_responses(write("person,SPM:A,OM:A\na,1,0\nb,0,1\n")).responses
    column = read_responses(write("person,task,A\na,SPM,1\na,OM,0\nb,SPM,0\nb,OM,1\n")).responses
    assert headers.labels == column.labels == ["SPM:A", "OM:A"]
    assert headers.correct.tolist() == column.correct.tolist() == [[1, 0], [0, 1]]


def test_a_folder_names_people_by_file_and_skips_clutter(write, tmp_path):
    write("item,correct\nA,1\nA,1\nP,0\nP,1\n", "007.csv")
    write("correct\titem\trt\n0\tA\t\n0\ta\t\n1\tP\t3\n", "NA.tsv")
    for clutter in ("007.log", "._007.csv", "~$007.xlsx"):
        write("x", clutter)
    assert cells(read_responses(tmp_path)) == CELLS


def test_a_trial_s_id_is_not_taken_for_the_person(write, tmp_path):
    write("ID,item,correct\n1,A,1\n2,A,1\n3,P,0\n4,P,1\n", "007.csv")
    write("ID,item,correct\n1,A,0\n2,P,1\n3,A,0\n", "NA.csv")
    with pytest.raises(UserError, match=r"(?s)columns.person=ID.*ignore=ID"):
        read_responses(tmp_path)
    assert cells(read_responses(tmp_path, ignore=["ID"])) == CELLS
    by_id = read_responses(tmp_path, columns={"person": "ID"}, ignore=["file"])
    assert len(by_id.responses.people) == 4


def test_ignoring_a_doubtful_column_settles_it(write):
    practised = read_responses(write(TRIALS), columns={"correct": "acc"}, ignore=["phase"])
    assert cells(practised)["007", "A"] == (2, 3)
    assert read_responses(write(NUMBERED), ignore=["trials"]).responses.trials.sum() == 20


def test_sub_folders_can_be_tasks(write, tmp_path):
    for task in ("OM", "SPM"):
        write("item,correct\nA,1\n", f"{task}/p1.csv")
    assert read_responses(tmp_path, columns={"task": "folder"}).responses.labels == [
        "OM:A",
        "SPM:A",
    ]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("person,item,correct\na,A,1\n", "file .1.csv, 2.csv. differs"),
        ("person,item,score\nb,A,1\n", "2.csv has no column correct"),
        ("person,item,correct\nb,A,1\nb,P,0.5\n", "row 3 of 2.csv"),
    ],
)
def test_a_folder_s_faults_name_the_file(write, tmp_path, second, message):
    write("person,item,correct\na,A,1\n", "1.csv")
    write(second, "2.csv")
    with pytest.raises(UserError, match=message):
        read_responses(tmp_path)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (COUNTS + "x,A,3,2\n", {}, "row 6, correct is above trials"),
        (COUNTS + "x,A,-1,2\n", {}, "row 6: correct '-1'"),
        (COUNTS + "x,A,1.5,2\n", {}, "row 6: correct '1.5' is not a whole"),
        (COUNTS + "x,A,1,\n", {}, "row 6: trials is empty"),
        (COUNTS + "x,,1,2\n", {}, "row 6: item has no value"),
        (COUNTS + "007,a,1,2\n", {}, "rows 2, 6: more than one count for person '007'"),
        (COUNTS + "x,A,1,99999999\n", {}, "row 6.*at most 10000"),
        (COUNTS, {"trials": 2}, "has a trials column"),
        (COUNTS, {"where": {"phase": "test"}}, "where.phase: .* no column phase"),
        (COUNTS, {"where": {"person": "7"}}, "no row .* has the value '7'"),
        (COUNTS, {"columns": {"task": "half"}}, "columns.task: .* no column half"),
        (TRIALS, {}, "columns.correct=ACC"),
        ("person,item,correct\na,A,7\n", {}, "to 7. Out of how many.*row 2.*trials="),
        ("person,item,correct\na,A,\n", {}, "no row has a response"),
        ("person,item,sentence_type,correct\na,1,A,1\n", {}, "both item and sentence_type"),
        ("person,condition,acc\na,A,1\na,P,0\n", {}, "columns.correct=acc.*columns.item=condition"),
        (
            "person,A,P\na,1,0\nb,x,1\nc,l,1\n",
            {"items": "A:P"},
            r"items=.*row 3 .A.: correct 'x' is not a",
        ),
        ("ID,patient,item,correct\na,dog,A,1\na,cat,A,0\n", {}, "any of the columns patient, ID"),
        (TRIALS, {"columns": {"correct": "acc"}}, "Phase .* practice.*where.phase='!practice'"),
        ("person,proc,item,correct\na,PracProc,A,1\na,Main,A,0\n", {}, "where.proc='!PracProc'"),
        (
            "person,task,item,correct\na,practice,A,1\na,OM,A,0\n",
            {},
            "task practice seems.*='!practice'",
        ),
        (NUMBERED, {}, "seems to number the trials"),
        ("person,A,P\na,8/10,10-Aug\nb,0/10,10-Jul\n", {}, "dates under P"),
        ("person,A\na,2026-08-10 00:00:00\n", {}, "dates under A"),
        (
            "person,item,sentence_group,correct\na,A,x,1\nb,A,y,1\n",
            {},
            "rows 2, 3: sentence_group has",
        ),
    ],
)
def test_bad_input_names_the_rows_and_the_cause(write, text, options, message):
    with pytest.raises(UserError, match=f"(?s){message}"):
        read_responses(write(text), **options)


@pytest.mark.parametrize("value", [-1, 0.5, "x", float("inf")])
def test_frames_in_memory_are_checked_too(value):
    frame = pd.DataFrame({"person": ["a", "b"], "item": "A", "correct": [1, value], "trials": 2})
    with pytest.raises(UserError, match="row 1: correct is not a whole number from 0"):
        Responses.from_frame(frame)


def test_too_many_items_are_refused():
    with pytest.raises(UserError, match="limit of 2,000 items"):
        Responses.from_frame(pd.DataFrame({"person": "a", "item": range(2001), "correct": 1}))


def test_the_user_chooses_between_item_and_sentence_type(write):
    path = write("person,item,sentence_type,group,correct\na,1,A,x,1\na,2,A,x,0\n")
    assert cells(read_responses(path, columns={"item": "sentence_type"})) == {("a", "A"): (1, 2)}
    by_item = read_responses(path, columns={"item": "item", "sentence_group": "sentence_type"})
    assert by_item.responses.items.to_numpy().tolist() == [["all", "1", "A"], ["all", "2", "A"]]


def test_participants_select_rows_and_a_table_gives_sentence_groups(write):
    people = read_participants(write("ID,Group,Visit\n007,aphasia,1\nx,control,ND\n", "people.csv"))
    groups = write("item,sentence_group\na,active\nP,passive\n", "groups.csv")
    where = {"visit": "1", "group": "Aphasia"}
    reading = read_responses(
        write(COUNTS), where=where, participants=people, sentence_groups=groups
    )
    assert reading.responses.people == ("007",)
    assert reading.responses.block_names("sentence_group") == ["active", "passive"]


def test_pairs_take_the_responses_spelling_and_name_a_slip(write):
    responses = simulated_responses()
    pairs = read_pairs(write("Experimental,Baseline\npf,a\n"), responses)
    assert pairs.to_numpy().tolist() == [["PF", "A"]]
    with pytest.raises(UserError, match="row 3: the responses have no item RPX"):
        read_pairs(write("experimental,baseline\nPF,A\nRP,RPX\n"), responses)


def test_real_single_trials_sum_to_their_counts(outside):
    folder = outside / "rasch"
    trials = read_responses(folder / "caplan2015_trials.csv", where={"population": "aphasia"})
    assert cells(trials) == cells(read_responses(folder / "caplan2015_aphasia_counts.csv"))
