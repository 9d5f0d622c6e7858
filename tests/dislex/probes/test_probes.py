import numpy as np
import pandas as pd
import pytest

from simlab.dislex.probes.reading import MAX_PROBES, read_probes, read_probes_with
from simlab.errors import UserError
from simlab.tables import Keys


@pytest.fixture
def table():
    return pd.DataFrame(
        {
            "patient": "007",
            "session": [1, 2, 3, 4, 10, 11],
            "phase": ["baseline"] * 2 + ["treatment"] * 3 + ["post"],
            "language": "es",
            "correct": [1, 2, 4, 5, 7, 8],
            "trials": 10,
        }
    )


def test_a_series_is_put_in_order_and_counted_in_therapy_sessions(table):
    probes = read_probes(table[::-1].assign(language=" ES."), sessions_per_probe=3)
    assert probes.iloc[2].tolist() == ["007", 3, "treatment", "es", "all", 4, 10, 0.4, 3]
    assert probes.treatments.tolist() == [0, 0, 3, 6, 9, 9]


def test_the_treatments_column_comes_before_the_key(table):
    probes = read_probes(table.assign(treatments=[None, 0, 1, 4, 5, None]))
    assert probes.treatments.tolist() == [0, 0, 1, 4, 5, 5]


def test_the_length_of_an_unprobed_treatment_is_unknown(table):
    probes = read_probes(table[table.phase != "treatment"])
    np.testing.assert_array_equal(probes.treatments, [0, 0, np.nan])


def test_a_missed_probe_is_left_out_but_therapy_went_on(table):
    probes = read_probes(table.assign(correct=[1, 2, 4, "ND", 7, 8]))
    assert probes.treatments.tolist() == [0, 0, 2, 6, 6]


def test_a_language_probed_less_often_keeps_in_step(table):
    probes = read_probes(pd.concat([table, table.iloc[[0, 4]].assign(language="en")]))
    assert probes[probes.language == "en"].treatments.tolist() == [0, 6]


def test_languages_probed_on_different_days_are_not_counted_twice(table):
    other = table.assign(language="en", session=table.session * 2 + 1)
    probes = read_probes(pd.concat([table.assign(session=table.session * 2), other]))
    assert probes.treatments.tolist() == [0, 0, 2, 4, 6, 6] * 2


@pytest.mark.parametrize(
    "column, values, message",
    [
        ("correct", [1, 2, 40, 5, 7, 8], "row 4: correct is above trials"),
        ("correct", [0.1, 2, 4, 5, 7, 8], "row 2: correct is not a whole or half"),
        ("correct", ["52%", 0, 0, 0, 0, 0], "row 2: the share correct is no whole or half"),
        ("correct", "NA", "has no scores"),
        ("trials", [10, 0, 10, 10, 10, None], "rows 3, 7: there is a score but no trials"),
        ("session", [1, 2, 1, 2, 3, 4], "rows 2, 3, 4, 5: .* appear twice"),
        ("session", [1, 9, 3, 4, 5, 10], "row 3: the phase goes backwards"),
        ("phase", "basline", r"'basline' is not known(.|\n)*phases.baseline"),
        ("treatments", [0, 0, 2, None, 6, 6], "row 5: treatments has no value"),
        ("treatments", [0, 0, 2, 4, 3, 6], "row 6: treatments goes down"),
    ],
)
def test_faults_are_named(table, column, values, message):
    with pytest.raises(UserError, match=message):
        read_probes(table.assign(**{column: values}))


def test_an_endless_series_is_refused(table):
    endless = table.iloc[[0] * (MAX_PROBES + 1)].assign(session=range(MAX_PROBES + 1))
    with pytest.raises(UserError, match="limit of 2,000"):
        read_probes(endless)


def test_a_language_probed_less_often_follows_the_other_ones_count():
    rows = {"language": ["es"] * 4 + ["en"] * 2, "session": [4, 6, 8, 10, 5, 11]}
    table = pd.DataFrame({"patient": "a", "phase": "treatment", "correct": 1, "trials": 9, **rows})
    assert read_probes(table).treatments.tolist() == [2, 4, 6, 8, 2, 8]


@pytest.mark.parametrize(
    "labels",
    [
        ["A", "A", "B", "B", "A", "Maintenance"],
        ["A1", "A1", "B1", "B1", "A2", "1-month follow-up"],
        ["Baseline 1", "Baseline 2", "Tx", "Tx", "Post-treatment", "FU"],
        ["pre-test", "BL", "Intervention phase", "therapy", "withdrawal", "follow up"],
    ],
)
def test_the_usual_names_of_phases(table, labels):
    phases = read_probes(table.assign(phase=labels)).phase.tolist()
    assert phases == ["baseline"] * 2 + ["treatment"] * 2 + ["post", "follow_up"]


def test_other_names_of_phases_are_declared_and_never_guessed(table):
    coded = table.assign(phase=["no treatment"] * 2 + ["SFA"] * 3 + ["post"])
    with pytest.raises(UserError, match=r"(?s)2 questions.*'no treatment' is not known.*'SFA'"):
        read_probes(coded)
    labels = {"baseline": ["No treatment"], "treatment": ["sfa"]}
    pd.testing.assert_frame_equal(read_probes_with(coded, Keys(), labels)[0], read_probes(table))


@pytest.mark.parametrize("pause", ["A", "baseline", "Washout", "withdrawal"])
def test_treatment_may_be_withdrawn_and_resumed(table, pause):
    probes = read_probes(table.assign(phase=["A", "B", pause, pause, "B", "follow-up"]))
    assert list(probes.phase) == ["baseline", "treatment", "post", "post", "treatment", "follow_up"]
    assert probes.treatments.tolist() == [0, 2, 2, 2, 4, 4]


def test_a_condition_may_be_left_empty_at_baseline_but_never_cuts_it_off(table):
    probes = read_probes(table.assign(condition=["", "", "SFA", "SFA", "SFA", "SFA"]))
    assert set(probes.condition) == {"SFA"}
    with pytest.raises(UserError, match=r"(?s)has no baseline.*ignore=condition"):
        read_probes(table.assign(condition=table.phase))


def test_a_study_of_one_treatment_asks_which_condition(table):
    both = pd.concat([table.assign(condition="x"), table.assign(condition="y")])
    with pytest.raises(UserError, match=r"where\.condition"):
        read_probes_with(both, Keys())
    chosen = read_probes_with(both, Keys(where={"condition": "y"}))[0]
    pd.testing.assert_frame_equal(chosen, read_probes(table))


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%Y%m%d", "%B %d, %Y"]
)
def test_dates_count_in_days(table, form):
    dates = pd.Timestamp("2024-01-25") + pd.to_timedelta(table.session, "D")
    dated = table.drop(columns="session").assign(Date=dates.dt.strftime(form))
    pd.testing.assert_frame_equal(read_probes(dated).drop(columns="date"), read_probes(table))


def test_dates_that_could_be_read_two_ways_stop_the_run(table):
    with pytest.raises(UserError, match="the day or the month first"):
        read_probes(table.assign(session=[f"{n}/2/2024" for n in table.session]))


@pytest.fixture
def by_item(table):
    items = table.merge(pd.DataFrame({"n": range(10)}), how="cross")
    items = items.assign(word="w" + items.n.astype(str), correct=(items.n < items.correct) * 1)
    return items.drop(columns=["n", "trials"]).rename(columns={"patient": "Participant"})


def test_a_row_for_each_item_gives_the_same_probes(table, by_item):
    shuffled = by_item.sample(frac=1, random_state=0).assign(rt=range(60))
    pd.testing.assert_frame_equal(read_probes(shuffled), read_probes(table))


def test_items_are_never_counted_twice_or_pooled_over_sets_unasked(by_item):
    with pytest.raises(UserError, match=r"where.rater"):
        read_probes(pd.concat([by_item.assign(rater="x"), by_item.assign(rater="y")]))
    sorted_items = by_item.assign(kind=np.where(by_item.word < "w5", "tx", "gx"))
    with pytest.raises(UserError, match=r"(?s)columns.set=kind.*ignore=kind"):
        read_probes(sorted_items)
    assert set(read_probes_with(sorted_items, Keys({"set": "kind"}))[0].trials) == {5}
    assert set(read_probes_with(sorted_items, Keys(ignore=["kind"]))[0].trials) == {10}


def test_the_least_table_needs_only_the_number_of_trials(table):
    least = table[["session", "phase", "correct"]].assign(correct=[1, 2, 4, None, 7, 8])
    with pytest.raises(UserError, match="trials=20"):
        read_probes(least)
    probes, account = read_probes_with(least, Keys(), trials=10)
    assert probes.accuracy.tolist() == [0.1, 0.2, 0.4, 0.7, 0.8]
    assert account.rows_set_aside["no score"] == 1


def test_a_spreadsheets_count_of_days_is_a_date(table):
    probes = read_probes(table.assign(session=45291 + table.session))
    assert probes.date[0] == pd.Timestamp("2024-01-01")
    assert probes.session.tolist() == table.session.tolist()


def test_sessions_may_share_one_word_before_their_numbers(table):
    named = table.assign(session=[f"Week {n}" for n in table.session])
    pd.testing.assert_frame_equal(read_probes(named), read_probes(table))
    with pytest.raises(UserError, match="not a number"):
        read_probes(table.assign(session=["Day 1", "Day 2", *named.session[2:]]))


@pytest.mark.parametrize(
    "header, values",
    [
        ("correct", ["0%", "3%", "7%", "10%", "13%", "17%"]),
        ("% correct", [0, 3.3, 6.7, 10, 13.3, 16.7]),
        ("Percent", [0, 3, 7, 10, 13, 17]),
        ("accuracy", [0, 0.03, 0.07, 0.1, 0.13, 0.17]),
    ],
)
def test_shares_become_the_number_named(table, header, values):
    shares = table.drop(columns="correct").assign(trials=30, **{header: values})
    assert read_probes(shares).correct.tolist() == [0, 1, 2, 3, 4, 5]


def test_a_row_for_each_item_is_out_of_one_and_its_errors_are_written(by_item):
    with pytest.raises(UserError, match="Leave out the key trials"):
        read_probes_with(by_item, Keys(), trials=10)
    with pytest.raises(UserError, match="Write 0"):
        read_probes(by_item.assign(correct=by_item.correct.replace(0, np.nan)))


def test_sets_under_a_header_for_items_are_not_summed(table):
    both = pd.concat([table.assign(target="treated"), table.assign(target="untreated")])
    with pytest.raises(UserError, match=r"columns\.set=target"):
        read_probes(both)
    assert len(read_probes_with(both, Keys({"set": "target"}))[0]) == 12


def test_with_no_column_of_patients_each_sheet_is_one(table, tmp_path):
    with pd.ExcelWriter(tmp_path / "probes.xlsx") as book:
        for name in ("AB", "CD"):
            table.drop(columns="patient").to_excel(book, sheet_name=name, index=False)
    probes, account = read_probes_with(tmp_path / "probes.xlsx", Keys(sheet=["all"]))
    assert probes.patient.unique().tolist() == ["AB", "CD"]
    assert "each sheet as a patient" in account.notices()[0]
