"""Simulated answers, written down with the habits of experiment software and of people.

A habit changes a `Draft` without changing the answers that it records, and notes in `known` what
its owner would say if asked. The `FORMS` need no key.
"""

import csv
from dataclasses import dataclass, field

import numpy as np
import openpyxl
import pandas as pd

from simlab.questions import OpenQuestions
from simlab.rasch import read_responses
from simlab.tables import match_key
from simlab.tables.keys import where_key

ITEMS = ["active", "passive", "subject relative", "object relative", "cleft", "reflexive"]


@dataclass
class Draft:
    rng: np.random.Generator
    table: pd.DataFrame
    truth: dict
    keys: dict = field(default_factory=dict)
    known: dict = field(default_factory=dict)
    above: list = field(default_factory=list)
    under: list = field(default_factory=list)
    below: list = field(default_factory=list)
    renamed: dict = field(default_factory=dict)
    form: str = ","

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def column(self, name, values, place=None):
        place = len(self.table.columns) if place is None else place
        self.table.insert(place, name, pd.Series(values, self.table.index, dtype=object))

    def add_rows(self, rows):
        """Each goes before the row whose index it has."""
        both = pd.concat([rows, self.table]).sort_index(kind="stable")
        self.table = both[list(self.table)].fillna("").reset_index(drop=True)

    def trials(self):
        return self.table[self.table.correct != ""]

    def right(self):
        return self.table.correct.astype(str).isin(["1"]).to_numpy()


def draft(seed, layout):
    rng = np.random.default_rng(seed)
    people, items = int(rng.integers(10, 25)), ITEMS[: rng.integers(4, 7)]
    trials = {"long": int(rng.integers(3, 9)), "counts": 10, "binary": 1}[layout]
    if layout == "binary":
        items = [f"Q{n}" for n in range(1, 13)]
    logits = rng.normal(0.8, 1, (people, 1, 1)) - rng.normal(0, 0.8, (1, len(items), 1))
    answers = rng.random((people, len(items), trials)) < 1 / (1 + np.exp(-logits))
    ids = [f"P{n:02}" for n in range(1, people + 1)]
    truth = {
        (match_key(person), match_key(item)): (int(answers[p, i].sum()), trials)
        for p, person in enumerate(ids)
        for i, item in enumerate(items)
    }
    if layout != "long":
        table = pd.DataFrame(answers.sum(2), columns=items).astype(object)
        table.insert(0, "person", ids)
        keys = {"trials": 10} if layout == "counts" else {}
        return Draft(rng, table, truth, keys, {"items": items})
    rows = [
        (person, items[n // trials], int(answers[p].flat[n]))
        for p, person in enumerate(ids)
        for n in rng.permutation(len(items) * trials)
    ]
    return Draft(
        rng, pd.DataFrame(rows, columns=["person", "item", "correct"], dtype=object), truth
    )


# Any table


def title(d):
    d.above += d.pick([["Comprehension study"], []], [["C:\\data\\merged.emrg"]], [["Site:", "B"]])


def footnote(d):
    d.below += d.pick([[], ["Note: P03 was tested at home"]], [["END OF FILE"]], [[], ["Notes"]])


def file_form(d):
    d.form = d.pick(";", "\t", "xlsx")


def person_header(d):
    d.renamed["person"] = d.pick("Participant", "subject_nr", "Subject", "ID", "Patient ID")


def demographics(d):
    people = d.table.person.map(match_key)
    for name, values in (
        ("sex", [0, 1]),
        ("age", range(40, 85)),
        ("group", ["patient", "control"]),
    ):
        d.column(name, people.map({p: d.rng.choice(list(values)) for p in people.unique()}), 1)


def one_session(d):
    d.column("session", 1)
    d.column("date", d.table.person.map(lambda p: f"2024-03-{match_key(p)[1:]}_10h00"))


def comments(d):
    d.column("comments", d.rng.choice(["", "", "tired, slow", 'said "no"', "a\nb"], len(d.table)))


def repeated_unused_header(d):
    d.column("tester", "JB")
    d.column("tester 2", "KL")
    d.renamed["tester 2"] = "tester"


def row_names(d):
    d.column("row names", range(1, len(d.table) + 1), 0)
    d.renamed["row names"] = ""


def question_row(d):
    d.under.append(lambda name: f"Label of {name}")


# Single trials


def trial_numbers(d):
    d.column("trial", d.table.groupby("person").cumcount() + 1)
    d.column("repetition", d.table.groupby(["person", "item"]).cumcount() + 1)


def blocks(d):
    d.column("block", d.table.groupby("person").cumcount() // 8 + 1)


def reaction_times(d):
    d.column("rt", d.rng.integers(400, 4000, len(d.table)))


def time_outs(d):
    late = ~d.right() & (d.rng.random(len(d.table)) < 0.3)
    d.column("keys", np.where(late, "None", d.rng.choice(["left", "right"], len(d.table))))
    d.column("latency", np.where(late, "", d.rng.random(len(d.table)).round(4).astype(str)))


def chosen_picture(d):
    foils = d.rng.choice(["reversed", "lexical foil", "unrelated"], len(d.table))
    d.column("chosen", np.where(d.right(), "target", foils))
    d.column("feedback", np.where(d.right(), "well done", "sorry"))


def running_accuracy(d):
    right = pd.Series(d.right()).groupby(d.table.person)
    d.column("total_correct", right.cumsum())
    d.column("acc", (100 * right.cumsum() / (right.cumcount() + 1)).round())


def stimuli(d):
    number = d.table.groupby(["person", "item"]).cumcount()
    d.column("sentence", "The mean dog, " + d.table["item"] + " " + (number // 2).astype(str))


def instruction_screens(d):
    first = d.table.drop_duplicates("person")[["person"]]
    d.add_rows(first.assign(item=d.pick("", "NULL"), correct=""))


def scored_screens(d):
    d.known["where.item"] = "!"
    d.add_rows(d.table.drop_duplicates("person")[["person"]].assign(item="", correct=0))


def stray_spellings(d):
    for name in ("person", "item"):
        rows = d.rng.random(len(d.table)) < 0.05
        rows &= d.table[name].str.len().to_numpy() > 0
        rows &= d.table[name].to_numpy() != "NULL"
        d.table.loc[rows, name] = d.table[name][rows].map(d.pick(str.swapcase, "{}.".format))


def answers_in_words(d):
    words = d.pick(("false", "true"), ("Incorrect", "Correct"), ("-", "+"), ("0.0", "1.0"))
    real = ~d.table["item"].isin(["", "NULL"])
    d.table.loc[real, "correct"] = d.table.correct[real].replace(dict(enumerate(words)))


def practice(d):
    name, usual, mark = d.pick(
        ("practice", "no", "yes"),
        ("is_practice", 0, 1),
        ("Running[Block]", "TestList", "PracList"),
        ("phase", "main", "training"),
        ("display", "trial", "Warm-up"),
        ("practice_loop.thisN", "", 0),
    )
    d.column(name, usual)
    d.known[where_key(name)] = str(usual)
    d.add_rows(d.trials().groupby("person").head(2).assign(**{name: mark}, correct=1))


def event_rows(d):
    d.column("Zone Type", "response")
    d.known["where.zone_type"] = "!fixation"
    events = d.trials().sample(frac=d.pick(0.3, 1.0), random_state=d.rng)
    d.add_rows(events.assign(**{"Zone Type": "fixation"}, correct=0))


def regions(d):
    d.column("region", 1)
    d.known["where.region"] = "1"
    rows = d.trials()
    skipped = d.pick(0, 0.1) if "trial" in rows else 0
    copies = [rows.assign(region=n).sample(frac=1 - skipped, random_state=d.rng) for n in (2, 3, 4)]
    d.table = pd.concat([d.table, *copies]).sort_index(kind="stable").reset_index(drop=True)


def second_visit(d):
    name, first, second = d.pick(
        ("Session No", 1, 2),
        ("when", "pre", "post"),
        ("t", "T1", "T2"),
        ("tested", "2024-01-05", "2024-06-07"),
        ("redcap_event_name", "baseline_arm_1", "month_6_arm_1"),
    )
    d.column(name, first)
    d.known[where_key(name)] = str(first)
    d.known["visits"] = [str(first), str(second)]
    again = d.table[d.table.person.isin(d.table.person.unique()[:4])].assign(**{name: second})
    if "correct" in again:
        again = again[again.correct != ""]
        again["correct"] = d.rng.permutation(again.correct.to_numpy())
    d.table = pd.concat([d.table, again], ignore_index=True)


def missing_code(d):
    extra = d.trials().sample(5, random_state=d.rng)
    d.known["missing"] = [str(code := d.pick("undefined", -99, 9, "timeout"))]
    d.add_rows(extra.assign(correct=code))


# A column per item


def _scores(d):
    return d.table[[name for name in d.table if any(match_key(name) == i for _, i in d.truth)]]


def _summary(d, label, values):
    d.table.loc[len(d.table)] = pd.Series({"person": label, **values}).reindex(d.table.columns)
    d.table = d.table.fillna("")
    d.known["summaries"] = [*d.known.get("summaries", []), f"!{label}"]


def summary_rows(d):
    scores = _scores(d)
    labels = {"Group mean": "mean", "Median": "median", "Min": "min", "Max": "max", "SD": "std"}
    for label in d.rng.choice([*labels], 2, replace=False):
        _summary(d, label, scores.astype(float).agg(labels[label]).round(1))


def unusual_summary_row(d):
    _summary(d, d.pick("Highest", "Cut-off", "Gesamt"), _scores(d).max())


def total_column(d):
    d.column(d.pick("Total", "Total correct", "Score", "Sum"), _scores(d).sum(axis=1))


def survey_columns(d):
    for name, value in (("Finished", 1), ("Progress", 100), ("Status", 0)):
        d.column(name, value, 0)
    d.column("LocationLatitude", d.rng.normal(42, 1, len(d.table)).round(3), 0)


def database_columns(d):
    d.column("comprehension_complete", 2)
    d.column("filter_$", 1)


def clinical_columns(d):
    d.column("Lesion volume", d.rng.integers(20, 300, len(d.table)))
    d.column("Hemiparesis", d.rng.choice(["yes", "no"], len(d.table)))


def coded_column(d):
    d.column("bilingual", d.rng.permutation(np.arange(len(d.table)) % 2))


SHARED = [title, footnote, file_form, person_header, demographics, one_session, comments]
SHARED += [repeated_unused_header]
#: In the order in which they can be applied.
HABITS = {
    "long": [
        *[trial_numbers, blocks, reaction_times, time_outs, chosen_picture, running_accuracy],
        *[stimuli, *SHARED, second_visit, practice, missing_code, event_rows, regions],
        *[instruction_screens, scored_screens, stray_spellings, answers_in_words, row_names],
    ],
    "wide": [
        *[total_column, survey_columns, database_columns, clinical_columns, coded_column, *SHARED],
        *[second_visit, summary_rows, unusual_summary_row, question_row],
    ],
}
FORMS = {title, footnote, file_form, person_header, repeated_unused_header, row_names}
FORMS |= {question_row, reaction_times, instruction_screens, stray_spellings, answers_in_words}


def save(d, folder):
    header = [d.renamed.get(name, name) for name in d.table]
    under = [[label(name) for name in d.table] for label in d.under]
    rows = [*d.above, header, *under, *d.table.to_numpy().tolist(), *d.below]
    if d.form == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append([None if cell == "" else cell for cell in row])
        book.save(folder / "table.xlsx")
        return folder / "table.xlsx"
    with (folder / "table.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=d.form).writerows(rows)
    return folder / "table.csv"


def cells(reading):
    rows = reading.responses.to_frame().itertuples()
    return {(match_key(r.person), match_key(r.item)): (r.correct, r.trials) for r in rows}


def read_as_its_owner(source, keys, known):
    """Answer each question with what is `known`, or else by pooling. Count the stops too."""
    keys = dict(keys)
    for stops in range(4):
        try:
            return read_responses(source, **keys), stops
        except OpenQuestions as stop:
            for question in stop.questions:
                key, value = _answer(question, known)
                group, _, name = key.partition(".")
                if key == "ignore":
                    value = [*keys.get(key, []), value]
                keys[group] = keys.get(group, {}) | {name: value} if name else value
    raise AssertionError(f"The answers do not settle it: {keys}")


def _answer(question, known):
    if question.rows:
        return question.options[0].key, known.get("summaries", "*")
    for option in question.options:
        if option.key in known:
            return option.key, known[option.key]
    assert question.options[-1].key == "ignore", question
    return "ignore", question.options[-1].value
