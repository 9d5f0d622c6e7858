"""One set of answers, saved in model-written imitations of the files that labs keep.

Each lab is given a folder. It returns its source, and what its owner would say if asked.
"""

import numpy as np
import pandas as pd
import pyreadstat

WORDS = ["bed", "tree", "pencil", "house", "whistle", "comb", "saw", "broom"]
NUMBERED = [f"bnt_{n}" for n in range(1, 9)]
PEOPLE = [f"P{n:02}" for n in range(1, 17)]
FIRST, SECOND = (np.random.default_rng(0).random((2, 16, 8)) < 0.6).astype(int)
FIRST[:, -1] = 0  # an item that all fail
LABS = []
#: No key can settle these, so their owner is told what to mend.
TO_MEND = {
    "spss_errors_as_one": "'error' is not a number",
    "spss_errors_in_german": "'richtig' is not a number",
    "ticks_and_dashes_by_trial": "Fill each gap",
    "people_in_columns": "transpose",
}


def lab(function):
    LABS.append(function)
    return function


def wide(items=WORDS, answers=FIRST, person="id"):
    return pd.DataFrame(answers, pd.Index(PEOPLE, name=person), items).reset_index()


def long(answers=FIRST):
    rows = wide(answers=answers).melt("id", var_name="item", value_name="correct")
    return rows.sort_values("id", kind="stable", ignore_index=True)


def both(name, first, second, form=long):
    tables = (form(answers=FIRST), form(answers=SECOND))
    pair = (t.assign(**{name: mark}) for t, mark in zip(tables, (first, second), strict=True))
    return pd.concat(pair, ignore_index=True)


def saved(table, folder, name="t.csv", above="", below="", encoding="utf-8", **form):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(above + table.to_csv(index=False, **form) + below, encoding)
    return folder / name


def spss(table, folder, labels, **more):
    labelled = dict.fromkeys(NUMBERED, labels)
    table = table.astype({"id": object})
    pyreadstat.write_sav(table, str(folder / "t.sav"), variable_value_labels=labelled, **more)
    return folder / "t.sav"


@lab
def redcap_events(folder):
    events = ("redcap_event_name", "baseline_arm_1", "month_6_arm_1")
    scores = both(*events, lambda answers: wide(NUMBERED, answers, "record_id"))
    scores = scores.assign(bnt_total=scores[NUMBERED].sum(axis=1), bnt_complete=2)
    enrolled = pd.DataFrame({"record_id": PEOPLE, events[0]: "enrolment_arm_1", "age": 60})
    table = pd.concat([enrolled.assign(sex=[0, 1] * 8, race___1=1), scores]).convert_dtypes()
    known = {"items": "bnt_1:bnt_8", f"where.{events[0]}": events[1], "visits": events[1:]}
    return saved(table, folder), known


@lab
def redcap_repeats_with_labels(folder):
    items = [f"{n}. {word}" for n, word in enumerate(WORDS, 1)]
    table = both("Repeat Instance", 1, 2, lambda answers: wide(items, answers, "Record ID"))
    table[items] = table[items].replace({0: "Incorrect", 1: "Correct"})
    table = table.assign(**{"Repeat Instrument": "Naming", "Complete?": "Complete"})
    return saved(table, folder), {"items": items, "where.repeat_instance": "1"}


@lab
def redcap_with_a_questionnaire(folder):
    mood = {f"phq_{n}": np.arange(n, n + 16) % 4 for n in range(1, 10)}
    return saved(wide(NUMBERED).assign(**mood), folder), {"items": "bnt*"}


@lab
def qualtrics(folder):
    items = [f"Q{n}" for n in range(2, 10)]
    table = wide(items, person="Q1").assign(SC0=FIRST.sum(1), Finished="True", Status="IP Address")
    table = table.assign(**{"Q10_Click Count": [0, 1] * 8, "Q10_Page Submit": 3.25})
    table.insert(0, "ResponseId", [f"R_{n}x" for n in range(16)])
    labels = [[f"Text of {n}" for n in table], [f'{{"ImportId":"{n}"}}' for n in table]]
    table = pd.concat([pd.DataFrame(labels, columns=list(table)), table])
    return saved(table, folder), {"items": "Q2:Q9"}


@lab
def google_forms(folder):
    table = wide([f"{word} [Score]" for word in WORDS], person="Participant")
    table = table.replace({0: "0.00 / 1", 1: "1.00 / 1"})
    table.insert(0, "Total score", [f"{n}.00 / 8" for n in FIRST.sum(1)])
    table.insert(0, "Timestamp", "2024/03/01 10:15:00 AM GMT+1")
    return saved(table, folder), {"items": "*[Score]"}


@lab
def moodle(folder):
    items = [f"Q. {n} /1.00" for n in range(1, 9)]
    table = wide(items, FIRST * 1.0, "ID number").assign(**{"Grade/8.00": 1.0 * FIRST.sum(1)})
    table.loc[16] = ["Overall average", *FIRST.mean(0), 4.2]
    known = {"columns.person": "ID number", "summaries": "!Overall average", "items": "Q*"}
    return saved(table, folder, float_format="%.2f"), known


@lab
def eprime(folder):
    table = both("Session", 1, 2).rename(columns={"id": "Subject", "correct": "Pic.ACC"})
    table = table.rename(columns={"item": "Picture"}).assign(Running="TestList", **{"Prac.ACC": ""})
    practice = table[table.Picture == "bed"].assign(Running="PracList", Picture="cat")
    table = pd.concat([practice.assign(**{"Pic.ACC": "", "Prac.ACC": 1}), table])
    known = {"columns.item": "Picture", "columns.correct": "Pic.ACC", "where.session": "1"}
    return saved(table, folder, "t.txt", "C:\\x.emrg3\n", encoding="utf-16", sep="\t"), known


@lab
def psychopy_with_a_restart(folder):
    table = long().rename(columns={"id": "participant", "correct": "key_resp.corr"})
    for person, own in table.assign(session="001", **{"": ""}).groupby("participant"):
        own = own.assign(date="2024-03-01_10h15.22.123", **{"trials.thisN": range(8)})
        saved(own, folder, f"{person}_naming.csv")
    saved(own[:3].assign(date="2024-03-01_10h02.10.500"), folder, f"{person}_naming_1.csv")
    return folder, {"columns.correct": "key_resp.corr", "where.file": "!*_1.csv"}


@lab
def jspsych(folder):
    table = long().rename(columns={"id": "subject_id"}).assign(task="response", rt=range(128))
    table["correct"] = table.correct.map({0: "false", 1: "true"})
    crosses = table.assign(task="fixation", item="", correct="", rt="null")
    return saved(pd.concat([crosses, table]).sort_index(kind="stable"), folder), {}


@lab
def gorilla_with_second_attempts(folder):
    table = long().assign(Attempt=1)
    again = table[table.correct == 0].assign(Attempt=2, correct=1)
    return saved(pd.concat([table, again]), folder, below="END OF FILE\n"), {"where.attempt": "1"}


@lab
def online_with_epoch_times(folder):
    table = both("stamp", 1_709_290_000_000, 1_719_290_000_000)
    table["stamp"] += 4000 * table.index
    return saved(table, folder), {"where.stamp": "1709*"}


@lab
def spreadsheet_with_serial_times(folder):
    table = both("when", 45352.4, 45480.4)
    table["when"] += table.index / 10_000
    return saved(table, folder), {"where.when": "45352*"}


@lab
def correct_holds_the_answer_key(folder):
    table = long().rename(columns={"correct": "accuracy"})
    table["correct"] = np.where(table["item"].str.len() > 4, "yes", "no")
    return saved(table, folder), {"columns.correct": "accuracy"}


@lab
def two_scorings(folder):
    table = long().assign(correct_after_cue=long(FIRST | SECOND).correct)
    return saved(table, folder), {"columns.correct": "correct"}


@lab
def two_sites_with_the_same_ids(folder):
    return saved(both("site", "Leeds", "York"), folder), {"where.site": "Leeds"}


@lab
def spss_one_and_two(folder):
    return spss(wide(NUMBERED, 2.0 - FIRST), folder, {1: "Correct", 2: "Incorrect"}), {}


@lab
def spss_errors_as_one(folder):
    return spss(wide(NUMBERED, 1.0 - FIRST), folder, {0: "correct", 1: "error"}), {}


@lab
def spss_errors_in_german(folder):
    return spss(wide(NUMBERED, 1.0 - FIRST), folder, {0: "richtig", 1: "falsch"}), {}


@lab
def spss_with_a_labelled_code(folder):
    table = wide(NUMBERED, 1.0 - FIRST)
    table.loc[16] = ["P17", *[9.0] * 8]
    labels = {0: "correct", 1: "incorrect", 9: "not given"}
    return spss(table, folder, labels), {"missing": ["not given"]}


@lab
def spss_with_declared_codes(folder):
    table = wide(NUMBERED, 1.0 * FIRST)
    table.loc[16] = ["P17", *[-8.0, -9.0] * 4]
    ranges = {name: [{"lo": -9, "hi": -1}] for name in NUMBERED}
    return spss(table, folder, {0: "wrong", 1: "right", -9: "refused"}, missing_ranges=ranges), {}


@lab
def stata_with_tagged_missing(folder):
    table = wide(NUMBERED, 1.0 * FIRST).astype(object)
    table.loc[16] = ["P17", *["a"] * 8]
    tags = {name: ["a"] for name in NUMBERED}
    pyreadstat.write_dta(table, str(folder / "t.dta"), missing_user_values=tags)
    return folder / "t.dta", {}


def side_by_side(folder, first, second):
    names = [[form.format(w=w, n=n) for n, w in enumerate(WORDS, 1)] for form in (first, second)]
    return saved(wide(names[0]).merge(wide(names[1], SECOND)), folder), {"items": names[0]}


for name, forms in {
    "t1_t2": ("{w}_T1", "{w}_T2"),
    "r_reshape": ("{w}.1", "{w}.2"),
    "months": ("{w}_0m", "{w}_6m"),
    "prefixes": ("t1_q{n}", "t2_q{n}"),
    "fu": ("bl_q{n}", "fu_q{n}"),
    "one_suffix": ("{w}", "{w}_fu"),
    "cued": ("{w}", "{w} cued"),
    "pandas_merge": ("{w}_x", "{w}_y"),
}.items():
    lab(lambda folder, forms=forms: side_by_side(folder, *forms)).__name__ = f"wide_{name}"


def under_headings(folder, first, second):
    table = pd.concat([wide(), wide(answers=SECOND)[WORDS]], axis=1)
    above = f",{first}{',' * 8}{second}{',' * 7}\n"
    return saved(table, folder, above=above), {"items": f"{first}:*"}


for pair in (("Pre", "Post"), ("T1", "T2"), ("Week 0", "Week 6"), ("2024-03-01", "2024-09-01")):
    lab(lambda folder, pair=pair: under_headings(folder, *pair)).__name__ = f"under_{pair[0]}"


@lab
def plus_and_minus(folder):
    return saved(wide().replace({0: "-", 1: "+"}), folder), {}


@lab
def ticks_and_dashes_by_trial(folder):
    return saved(long().replace({"correct": {0: "-", 1: "✓"}}), folder), {}


@lab
def groups_under_subheadings(folder):
    table = wide().astype(object)
    table.loc[-0.5], table.loc[7.5] = ["Patients", *[""] * 8], ["Controls", *[""] * 8]
    return saved(table.sort_index(), folder), {}


@lab
def a_row_of_possible_scores(folder):
    table = wide()
    table.loc[-1] = ["Out of", *[1] * 8]
    return saved(table.sort_index(), folder), {"summaries": "!Out of"}


@lab
def a_row_of_item_numbers(folder):
    return saved(wide(), folder, above=",1,2,3,4,5,6,7,8\n"), {"header_row": 2}


@lab
def people_in_columns(folder):
    return saved(wide().set_index("id").T.rename_axis("item").reset_index(), folder), {}


@lab
def a_file_for_each_visit(folder):
    for (person, visit), own in both("v", "pre", "post").groupby(["id", "v"]):
        saved(own[["item", "correct"]], folder, f"{person}_{visit}.csv")
    return folder, {"where.file": "*_pre.csv"}


@lab
def a_file_for_each_day(folder):
    for (person, day), own in both("v", "2024-03-01", "2024-09-01").groupby(["id", "v"]):
        saved(own[["item", "correct"]], folder, f"{person}_{day}.csv")
    return folder, {"where.file": "*03-01.csv"}


@lab
def a_folder_for_each_person(folder):
    for person, own in long().groupby("id"):
        saved(own[["item", "correct"]], folder, f"{person}/naming.csv")
    return folder, {"columns.person": "folder"}


@lab
def a_sheet_for_each_visit(folder):
    with pd.ExcelWriter(folder / "t.xlsx") as book:
        wide().to_excel(book, sheet_name="March", index=False)
        wide(answers=SECOND).to_excel(book, sheet_name="Sept", index=False)
    return folder / "t.xlsx", {"sheet": ["March"]}


@lab
def a_pivot_table(folder):
    table = wide(person="Row Labels").assign(**{"Grand Total": FIRST.sum(1)})
    table.loc[16] = ["Grand Total", *FIRST.sum(0), FIRST.sum()]
    known = {"columns.person": "Row Labels", "summaries": "!Grand Total", "items": WORDS}
    return saved(table, folder, above="Sum of correct,Column Labels\n"), known
