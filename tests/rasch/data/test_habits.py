"""Exports and workbooks give the answers that they record, or a stop whose remedy does."""

import numpy as np
import pandas as pd
import pytest

from simlab.errors import UserError
from simlab.rasch import read_responses
from tests.rasch.data import habits

GORILLA = {"columns": {"person": "Participant Private ID"}}


def decorated(seed, folder):
    """A table with habits drawn at random, and whether they are all matters of form."""
    layout = ["long", "long", "counts", "binary"][seed % 4]
    draft = habits.draft(seed, layout)
    possible = habits.HABITS["long" if layout == "long" else "wide"]
    if only_forms := seed % 3 == 0 and layout != "counts":
        possible = [habit for habit in possible if habit in habits.FORMS]
    for habit in possible:
        if draft.rng.random() < (0.4 if only_forms else 0.2):
            habit(draft)
    return draft, habits.save(draft, folder), only_forms


@pytest.mark.parametrize(
    "seeds", [range(48), pytest.param(range(1000, 1600), marks=pytest.mark.slow)]
)
def test_random_habits_give_the_clean_result_after_one_stop_at_most(tmp_path, seeds):
    for seed in seeds:
        draft, path, only_forms = decorated(seed, tmp_path)
        reading, stops = habits.read_as_its_owner(path, draft.keys, draft.known)
        assert habits.cells(reading) == draft.truth, seed
        assert stops <= (not only_forms), seed
        if not reading.wide:
            assert reading.sheet.account.rows_used == reading.responses.trials.sum()


@pytest.mark.parametrize(
    ("name", "keys", "size"),
    [
        ("mean_then_note.xlsx", {"trials": 10, "where": {"person": "P*"}}, (14, 4, 313, 560)),
        ("min_max.xlsx", {"trials": 10, "where": {"person": "P*"}}, (14, 4, 313, 560)),
        ("redcap_counts.csv", {"trials": 10, "items": "A:OS"}, (14, 4, 313, 560)),
        ("spss.csv", {"trials": 10, "items": "A:OS"}, (14, 4, 305, 550)),
        ("spss_null.xlsx", {"trials": 10}, (14, 4, 305, 550)),
        ("qualtrics.csv", {"items": "Q*"}, (14, 6, 46, 84)),
        ("escaped_quotes.csv", {}, (12, 3, 82, 144)),
        ("unused_duplicate_header.csv", {}, (12, 3, 82, 144)),
        ("two_sheets.xlsx", {"sheet": ["all"], "ignore": ["task"]}, (14, 4, 313, 560)),
        ("practice_flag_column.csv", {"where": {"practice": "no"}}, (12, 3, 82, 144)),
        ("missing_code.csv", {"missing": ["undefined"]}, (12, 3, 82, 144)),
        (
            "event_rows_as_errors.csv",
            GORILLA | {"where": {"zone_type": "!content_audio"}, "ignore": ["response"]},
            (12, 3, 82, 144),
        ),
    ],
)
def test_cases_that_are_read(cases, name, keys, size):
    table = read_responses(cases / "tables" / name, **keys).responses
    assert (*table.correct.shape, table.correct.sum(), table.trials.sum()) == size


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        ("two_sheets.xlsx", {}, "Patients, Controls .* sheet=all"),
        ("merged4.xlsx", {"trials": 10}, "or none: column C"),
        ("blank_header.csv", {"trials": 10}, "or none: column C"),
        ("practice_flag_column.csv", {}, "mark practice .*where.practice=no"),
        ("event_rows_as_errors.csv", GORILLA, "content_audio: 48 rows, 0%.*where.zone_type"),
        ("missing_code.csv", {}, "'undefined' is not a number.*missing=undefined"),
        ("raw_export.csv", {}, "has no header"),
        ("../conclusions/five_visits.csv", {}, "columns.visit=session"),
    ],
)
def test_cases_that_stop(cases, name, keys, message):
    with pytest.raises(UserError, match=f"(?s){message}"):
        read_responses(cases / "tables" / name, **keys)


def test_merged_headers_give_tasks(cases, tmp_path):
    merged = read_responses(cases / "tables" / "merged3.xlsx", trials=10).responses
    assert merged.labels == ["SPM:A", "SPM:P", "OM:SO", "OM:OS"]
    for header in ("Patient,SPM,,OM,\n,A,P,A,P", ",SPM,SPM,OM,OM\nPatient,A,P,A,P"):
        (tmp_path / "t.csv").write_text(f"{header}\nP01,8,9,4,4\nP02,9,7,8,2\n")
        table = read_responses(tmp_path / "t.csv", trials=10).responses
        assert table.labels == ["SPM:A", "SPM:P", "OM:A", "OM:P"]
        assert table.correct.tolist() == [[8, 9, 4, 4], [9, 7, 8, 2]]


@pytest.fixture
def trials():
    draft = habits.draft(1, "long")
    draft.column("trial", draft.table.groupby("person").cumcount() + 1)
    habits.reaction_times(draft)
    return draft.table


def test_an_answer_that_stands_once_for_each_region_counts_once(trials):
    regions = trials.merge(pd.DataFrame({"region": range(1, 6)}), how="cross").assign(sex="f")
    bare = regions[["person", "item", "correct", "region"]]
    for table in (regions, bare, bare.sample(frac=0.9, random_state=0).sort_index()):
        with pytest.raises(UserError, match=r"(?s)region .* where.region="):
            read_responses(table)
    once = read_responses(regions, where={"region": "1"}).responses.trials.sum()
    assert (
        once == len(trials) == read_responses(regions, ignore=["region"]).responses.trials.sum() / 5
    )


def test_rows_that_were_pasted_twice_are_refused(trials):
    with pytest.raises(UserError, match="Every row of P02 stands twice"):
        read_responses(pd.concat([trials, trials[trials.person == "P02"]]))
    for table in (trials, trials[["person", "item", "correct"]]):
        with pytest.raises(UserError, match="copies"):
            read_responses(pd.concat([table, table]))


@pytest.mark.parametrize("logit_sd", [0.5, 3])
@pytest.mark.parametrize("people", [1, 40])
def test_true_repeated_trials_are_not_doubted_however_consistent(people, logit_sd):
    rng = np.random.default_rng(people)
    for repeats in (2, 3, 10):
        rows = pd.MultiIndex.from_product(
            [range(people), range(repeats), range(20)], names=["person", "block", "item"]
        ).to_frame(index=False)
        logits = rng.normal(1, logit_sd, (people, 20))[rows.person, rows["item"]]
        rows["correct"] = rng.random(len(rows)) < 1 / (1 + np.exp(-logits))
        assert read_responses(rows, ignore=["block"]).responses.trials.sum() == len(rows)


def test_visits_are_kept_apart_in_time_order_or_pooled_on_request():
    table = pd.DataFrame(
        {"id": ["a", "a", "b"], "when": ["post", "pre", "pre"], "A": [9, 4, 5], "P": [7, 2, 3]}
    )
    with pytest.raises(UserError, match=r"columns.visit=when"):
        read_responses(table, trials=10)
    apart = read_responses(table, trials=10, columns={"visit": "when"}).responses
    assert (apart.people, apart.visits) == (("a", "a", "b"), ("pre", "post", "pre"))
    assert apart.correct.tolist() == [[4, 2], [9, 7], [5, 3]]
    pooled = read_responses(table, trials=10, ignore=["when"]).responses
    assert (pooled.correct.tolist(), pooled.trials[0, 0]) == ([[13, 9], [5, 3]], 20)


def test_visits_in_a_wide_table_s_headers_are_not_pooled_either():
    table = pd.DataFrame({"id": ["a"], "A_pre": 4, "P_pre": 2, "A_post": 9, "P_post": 7})
    with pytest.raises(UserError, match=r"several visits.*: A_pre"):
        read_responses(table, trials=10)
    assert read_responses(table, trials=10, where={"item": "*pre*"}).responses.correct.sum() == 6


def test_ordered_scores_are_never_taken_for_trials():
    wide = pd.DataFrame({"id": ["a", "b", "c"], "x": [0, 1, 2], "y": [1, None, 0]})
    long = wide.melt("id", var_name="item", value_name="score")
    for table in (wide, long):
        with pytest.raises(UserError, match=r"(?s)trials=.*scale=partial_credit"):
            read_responses(table)
        scores = read_responses(table, scale="graded").responses
        assert scores.ordinal and scores.correct.tolist() == [[0, 1], [1, 0], [2, 0]]
        assert scores.trials.tolist() == [[2, 1], [2, 0], [2, 1]]
    with pytest.raises(UserError, match="these are counts"):
        read_responses(wide, scale="graded", trials=2)


def test_time_outs_count_as_wrong_even_where_trials_were_trimmed():
    draft = habits.draft(0, "long")
    habits.time_outs(draft)
    trimmed = draft.table.sample(frac=0.9, random_state=0)
    assert read_responses(trimmed, ignore=["keys"]).responses.trials.sum() == len(trimmed)


def test_a_sheet_for_each_person(trials, tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        for person, own in trials.groupby("person"):
            own.drop(columns="person").to_excel(book, sheet_name=person, index=False)
    by_sheet = read_responses(tmp_path / "t.xlsx", sheet=["all"])
    assert habits.cells(by_sheet) == habits.cells(read_responses(trials))
