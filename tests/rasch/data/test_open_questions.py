"""A table gives the clean result or a question, and the question's key gives the clean result."""

import numpy as np
import pandas as pd
import pytest

from simlab.errors import UserError
from simlab.questions import OpenQuestions, stopping_once
from simlab.rasch import read_responses
from simlab.tables import match_key
from tests.rasch.data import habits

DRAFT = habits.draft(1, "long")
TRIALS = DRAFT.table.assign(trial=DRAFT.table.groupby("person").cumcount() + 1)
COUNTS = TRIALS.groupby(["person", "item"]).correct.agg(correct="sum", trials="size").reset_index()
AGAIN = TRIALS.assign(correct=np.random.default_rng(0).permutation(TRIALS.correct.to_numpy()))
PEOPLE = TRIALS.person.unique().tolist()
REGIONS = {"person": "subj", "item": "condition", "correct": "acc"}
AWKWARD = "SE Max SD GB Min Mean Total N age score sex group note stroke time day range mask count"
AWKWARD += " sum patient subject status example week test item trials task visit correct"


def questions(source, **keys):
    with pytest.raises(OpenQuestions) as stop:
        read_responses(source, **keys)
    assert not stop.value.fault
    return stop.value.questions


def mended(table, known):
    reading, stops = habits.read_as_its_owner(table, {}, known)
    assert stops == 1
    return habits.cells(reading)


def scored(items, people=PEOPLE, trials=1, seed=0):
    rng = np.random.default_rng(seed)
    logits = rng.normal(0, 1, (len(people), 1)) - np.linspace(-1, 1, len(items))
    answers = rng.binomial(trials, 1 / (1 + np.exp(-logits)))
    return pd.DataFrame(answers, pd.Index(people, name="id"), items)


def awkward_table(seed):
    """Awkward ids and items, in any order, beside other columns. With its keys and its cells."""
    rng = np.random.default_rng(seed)

    def names(plain):
        odd = rng.choice(AWKWARD.split(), rng.integers(4), replace=False)
        return rng.permutation([*plain, *odd]).tolist()

    people = names(["Ann", "Bo", "Cy", "Di", "Ed", "Flo"] if seed % 2 else PEOPLE[:12])
    items = names(["dog", "cup", "bed", "sun"] if seed % 3 else [f"Q{n}" for n in range(6)])
    trials, layout = int(rng.choice([1, 5])), rng.choice(["wide", "counts", "trials"])
    wide = scored(items, people, trials, seed)
    table, keys = wide.reset_index(), {"trials": trials} if trials > 1 else {}
    truth = {(match_key(p), match_key(i)): (n, trials) for (p, i), n in wide.stack().items()}
    if layout != "wide":
        table = wide.stack().rename_axis(["id", "item"]).reset_index(name="correct")
    if layout == "trials":
        table, keys = table.merge(pd.DataFrame({"n": range(trials)}), how="cross"), {}
        table["correct"] = (table.pop("n") < table.correct).astype(int)
    # A further column may look like anything but an item: no reader could know that it is none.
    facts = {"age": range(40, 90), "sex": [0, 1], "site": ["a", "b"], "years": range(6)}
    facts |= {"handedness": [0, 1], "WAB": np.linspace(20.5, 95.5)}
    for name in rng.choice(list(facts), rng.integers(4), replace=False):
        if name not in table:
            table[name] = table["id"].map({p: rng.choice(list(facts[name])) for p in people})
    if layout == "trials" and rng.random() < 0.5:
        name = str(rng.choice(["region", "x", "Wort"]))
        table = table.merge(pd.DataFrame({name: range(3)}), how="cross")
        keys["owner"] = {f"where.{name.lower()}": "0"}
    if rng.random() < 0.3:
        label = str(rng.choice(["Average", "Gesamt", "Highest"]))
        extra = table[table["id"] == people[0]].assign(id=label)
        if layout == "wide":
            table, keys["summary"] = pd.concat([table, extra]), label
    header = str(rng.choice(["id", "Participant", "Pt"]))
    known = {"items": items, "columns.person": header, "where.item": "*", "where.person": "*"}
    known |= keys.pop("owner", {}) | {
        "summaries": ["*", *(f"!{s}" for s in [keys.pop("summary", 0)] if s)]
    }
    table = table.rename(columns={"id": header}).sample(frac=1, random_state=seed)
    return table.sample(frac=1, axis=1, random_state=seed), keys, known, truth


@pytest.mark.parametrize(
    "seeds", [range(40), pytest.param(range(40, 1000), marks=pytest.mark.slow)]
)
def test_awkward_tables_give_the_clean_result_or_a_question(seeds):
    for seed in seeds:
        table, keys, known, truth = awkward_table(seed)
        reading, stops = habits.read_as_its_owner(table, keys, known)
        assert habits.cells(reading) == truth and stops <= 2, seed


@pytest.mark.parametrize(
    ("name", "given", "key", "answer", "size"),
    [
        ("shuffled_regions.csv", {"columns": REGIONS}, "where.region", "1", (14, 2, 340, 560)),
        ("verbs.csv", {}, "items", "stroke:score", (30, 8, 147, 240)),
        ("binary_covariates.csv", {}, "items", "dog:apple", (30, 7, 122, 210)),
        ("one_person.csv", {}, "columns.item", "target", (1, 5, 3, 5)),
        ("scores_from_one.csv", {"scale": "graded"}, "lowest_score", 1, (80, 6, 732, 1440)),
        ("two_days", {}, "columns.visit", "file", (20, 8, 102, 160)),
    ],
)
def test_cases_need_one_answer(cases, name, given, key, answer, size):
    (question,) = questions(cases / "tables" / name, **given)
    assert question.options[0].key == key
    table = habits.read_as_its_owner(cases / "tables" / name, given, {key: answer})[0].responses
    assert (*table.correct.shape, table.correct.sum(), table.trials.sum()) == size


def test_the_case_of_a_relapse_is_put_in_order(cases):
    path = cases / "tables" / "visit_order_responses.csv"
    order = questions(path)[0].options[0].suggested
    assert read_responses(path, visits=order).responses.visits == order
    assert order == ("pre", "post", "3-month follow-up")


def test_stata_is_read_and_a_log_is_no_table(cases):
    assert read_responses(cases / "tables" / "answers.dta").responses.trials.sum() == 60
    with pytest.raises(UserError, match="is no table"):
        read_responses(cases / "tables" / "eprime_log.txt")


def test_all_that_is_open_comes_in_one_stop_with_evidence_and_a_preview():
    table = pd.concat(
        [TRIALS.assign(visit="home"), AGAIN.assign(visit="clinic")], ignore_index=True
    )
    table = table.assign(block=table.trial % 2).rename(columns={"item": "condition"})
    table.loc[0, "correct"] = "skipped"
    with pytest.raises(OpenQuestions) as stop:
        read_responses(table)
    asked = {question.options[0].key: question for question in stop.value.questions}
    assert asked.keys() == {"columns.item", "missing", "where.block", "visits"}
    share = table.correct[1:][table.block[1:] == 0].astype(int)
    assert f"0: {len(share)} rows, {share.mean():.0%} correct" in asked["where.block"].evidence
    assert not asked["where.block"].options[0].suggested
    (preview,) = stop.value.previews
    assert preview.roles["condition"] == "item" and preview.role_keys["item"] == "columns.item"


def test_a_table_that_needs_no_key_has_a_preview_with_its_items():
    with stopping_once() as gathered:
        read_responses(scored(["Q1", "Q2"]).assign(age=60))
    assert gathered.previews[0].roles == {"id": "person", "Q1": "items", "Q2": "items"}
    assert gathered.previews[0].rows["2"][::3] == ["P01", "60"]


@pytest.mark.parametrize(
    ("name", "usual", "other"),
    [
        ("block", 1, 0),
        ("fase", "real", "ensayo"),
        ("Sitzung", 1, 2),
        ("age", 61, 62),
        ("seen", "3 Jan 2022", "9 Jun 2022"),
        ("rater", "JB", "KL"),
        ("group", "aphasia", "control"),
    ],
)
@pytest.mark.parametrize("rows", [3, 1000])
def test_rows_are_pooled_over_a_column_only_by_a_key(name, usual, other, rows):
    extra = AGAIN.groupby("person").head(rows).assign(**{name: other})
    table = pd.concat([TRIALS.assign(**{name: usual}), extra])
    assert mended(table, {f"where.{name.lower()}": str(usual)}) == DRAFT.truth
    assert read_responses(table, ignore=[name]).responses.trials.sum() == len(table)


def test_columns_that_cannot_be_conditions_need_no_key():
    table = TRIALS.assign(rt=np.arange(len(TRIALS)) + 0.5, site=TRIALS.person.str[-1])
    table["clock"] = [f"2024-03-01 10:{n % 60:02}" for n in range(len(table))]
    assert habits.cells(read_responses(table.assign(length=table["item"].str.len()))) == DRAFT.truth


def test_the_items_own_column_can_name_the_trial():
    once = TRIALS.drop(columns="trial").drop_duplicates(["person", "item"])
    read = read_responses(pd.concat([once] * 5), columns={"trial": "item"})
    assert read.responses.trials.sum() == len(once)


def test_fixations_count_once_by_the_key_of_their_trial():
    rng = np.random.default_rng(0)
    fixations = TRIALS.loc[TRIALS.index.repeat(rng.integers(2, 8, len(TRIALS)))]
    fixations = fixations.assign(ms=rng.integers(80, 600, len(fixations)))
    assert mended(fixations, {"columns.trial": "trial"}) == DRAFT.truth
    assert read_responses(fixations, trials=1).responses.trials.sum() == len(fixations)
    with pytest.raises(UserError, match="one trial, but their answers differ"):
        read_responses(pd.concat([TRIALS, AGAIN]), columns={"trial": "trial"})


def test_time_bins_that_repeat_an_answer_are_asked_about_however_many():
    bins = DRAFT.table.merge(pd.DataFrame({"ms": range(0, 1500, 50)}), how="cross")
    assert mended(bins, {"where.ms": "0"}) == DRAFT.truth


@pytest.mark.parametrize(("role", "kept"), [("item", "person"), ("person", "item")])
def test_counts_that_are_the_sum_of_others_are_asked_about_in_any_language(role, kept):
    totals = COUNTS.groupby(kept)[["correct", "trials"]].sum().reset_index()
    table = pd.concat([COUNTS, totals.assign(**{role: "Razem"})]).sample(frac=1, random_state=0)
    assert mended(table, {f"where.{role}": "!Razem"}) == DRAFT.truth


@pytest.mark.parametrize("ordinal", [False, True])
def test_a_subtotal_of_some_items_is_asked_about(ordinal):
    scores = scored(
        [f"w{n}" for n in range(12)], [f"P{n}" for n in range(26)], 2 if ordinal else 10
    )
    scores["odd"] = scores.iloc[:, 1::3].sum(axis=1)
    table = scores.reset_index().melt("id", var_name="item", value_name="score")
    if not ordinal:
        table["trials"] = np.where(table["item"] == "odd", 40, 10)
    (question,) = questions(table, scale="graded" if ordinal else "binomial")
    assert question.options[0].suggested == ("!odd",)


@pytest.mark.parametrize(
    ("headers", "others"),
    [
        ("dog cup bed", {}),
        (
            "Q1 Q2 Q3",
            {"age": 61, "sex": "f", "notes": "tired", "Total": 17, "Q1_RT": 900, "Q2_RT": 800},
        ),
        ("A1 A2 B1 B2", {"site": "x"}),
        ("SPM:A SPM:P OM:A OM:P", {"site": "x"}),
    ],
)
def test_wide_tables_that_need_no_key(headers, others):
    table = scored(headers.split()).assign(**others)
    assert read_responses(table).responses.labels == headers.split()


@pytest.mark.parametrize(
    ("headers", "others"),
    [
        ("dog cup bed smoker", {"age": 61}),
        ("dog cup bed", {"site": "x"}),
        ("dog cup age bed", {}),
        ("dog cup bed sun BDAE", {}),
        ("Q1 Q2 Q3 sex", {}),
        ("Q1 Q2 Q3 APOE4", {}),
        ("Q1 Q2 Q3 Q1_cued Q2_cued Q3_cued", {}),
        ("practice1 practice2 Q1 Q2", {}),
        ("Q1 Q2 Q3 race___1 race___2", {}),
        ("Q1 Q2 Q3", {"S1": [2, 2, 0, 2] * 3, "S2": [2, 1, 2, 2] * 3}),
    ],
)
def test_wide_tables_whose_items_are_asked_for(headers, others):
    table = scored(headers.split(), PEOPLE[:12]).assign(**others)
    assert [question.options[0].key for question in questions(table)] == ["items"]
    first = headers.split()[:3]
    for items in (first, f"{first[0]}:{first[2]}"):
        assert read_responses(table, items=items).responses.labels == first


def test_a_column_of_words_beside_counts_needs_no_key():
    table = scored(["dog", "cup", "bed"], trials=10).assign(Remarks="tired")
    assert read_responses(table, trials=10).responses.labels == ["dog", "cup", "bed"]


def test_a_calibration_or_where_names_the_items_too():
    table = scored(["dog", "age", "note"]).assign(site="x")
    for keys in (
        {"known_items": ["Dog", "age", "note", "cup"]},
        {"where": {"item": "dog|age|note"}},
    ):
        assert read_responses(table, **keys).responses.labels == ["dog", "age", "note"]


def test_a_numbered_item_on_another_scale_is_reported_and_not_dropped():
    table = scored(["Q1", "Q2", "Q3"], PEOPLE[:4], 10).assign(Q4=[30, 90, 100, 70])
    with pytest.raises(UserError, match=r"\(Q4\).*above trials"):
        read_responses(table, trials=10)


def test_spellings_that_each_have_an_item_s_rows_are_not_merged():
    wide = scored(["sun", "a part", "apart", "cat"])
    assert read_responses(wide).responses.labels == list(wide)
    with pytest.raises(UserError, match="'a part' and 'apart' differ only in"):
        read_responses(wide.reset_index().melt("id", var_name="item", value_name="correct"))


def test_a_survey_s_previews_are_asked_about():
    table = scored(["Q1", "Q2", "Q3"], PEOPLE[:10]).assign(Channel=["preview"] + ["email"] * 9)
    assert questions(table)[0].options[0].suggested == ("!preview",)


def test_r_s_row_names_need_no_header(tmp_path):
    (tmp_path / "t.tsv").write_text('"id"\t"a"\t"b"\n"1"\t"P1"\t0\t1\n"2"\t"P2"\t1\t1\n')
    assert read_responses(tmp_path / "t.tsv").responses.correct.tolist() == [[0, 1], [1, 1]]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (scored(["a", "b", "c"]).replace(0, None), "every answer is 1 or an empty cell"),
        (TRIALS.assign(correct=2 - TRIALS.correct), "write them as 1 and 0"),
        (TRIALS.replace({"correct": {0: "nee", 1: "ja"}}), "nor is any other cell"),
        (pd.concat([COUNTS[:4], COUNTS[-4:].reset_index(drop=True)], axis=1), "side by side"),
    ],
)
def test_messages_give_the_true_cause(table, message):
    with pytest.raises(UserError, match=message):
        read_responses(table)


def test_a_sheet_whose_ids_have_another_header_does_not_vanish(tmp_path):
    wide = scored(["a", "b", "c"])
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        wide[:6].rename_axis("Patient").to_excel(book, sheet_name="PWA")
        wide[6:].rename_axis("Control").to_excel(book, sheet_name="NC")
    assert questions(tmp_path / "t.xlsx")[0].options[0].choices == ("PWA", "NC")


def test_people_of_unknown_group_or_misspelt_id_fall_into_no_group():
    people = pd.DataFrame({"id": PEOPLE[:4], "group": ["aphasia", "?", "Unknown", "control"]})
    keys = {"where": {"group": "!aphasia"}}
    assert read_responses(COUNTS, participants=people, **keys).responses.people == ("P04",)
    for spelling in ("P4", "P-04"):
        with pytest.raises(UserError, match=f"has the id {spelling} where the data have P04"):
            read_responses(COUNTS, participants=people.replace("P04", spelling), **keys)
