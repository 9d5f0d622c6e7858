import io
import subprocess
import sys

import pandas as pd
import pytest

from simlab.errors import UserError
from simlab.studies.effect_sizes.keys import EffectSizesConfig
from simlab.studies.effect_sizes.study import run
from simlab.studies.result import Context


def run_on(tmp_path, rows, **keys):
    columns = ["patient", "session", "phase", "language", "set", "correct", "trials"]
    pd.DataFrame(rows, columns=columns).to_csv(tmp_path / "probes.csv", index=False)
    return run(EffectSizesConfig(probes=tmp_path / "probes.csv", **keys), Context())


def test_the_default_says_that_it_is_simulated():
    result = run(EffectSizesConfig(), Context())
    table = result.tables[result.main_table]
    assert list(table)[:7] == ["patient", "language", "set", "d", "pmg", "nap", "tau_u"]
    assert len(table) == 24 and table.patient.str.startswith("simulated").all()
    assert all("simulated" in text for text in (result.title, result.finding, result.notices[0]))
    assert result.metrics[result.objective] > result.metrics["median_pmg_control"]
    forest, overview, patient = (plot.draw() for plot in result.plots[:3])
    assert forest.get_suptitle() == overview.get_suptitle() == "Simulated probes"
    assert all(label.get_text().startswith("Pooled") for label in forest.axes[0].get_yticklabels())
    assert len(patient.axes) == 6
    dashed = [line.get_xdata()[0] for line in patient.axes[0].lines if line.get_ls() == "--"]
    assert dashed == [4.5, 12.5]


def test_a_lone_probe_still_gives_a_report(tmp_path):
    result = run_on(tmp_path, [["$a_{$", 1, "baseline", "en", "mine", 1, 10]])
    assert result.finding.startswith("No series has both")
    assert result.metrics[result.objective] == pytest.approx(float("nan"), nan_ok=True)
    for plot in result.plots:
        plot.draw().savefig(io.BytesIO(), format="svg")


def test_figures_are_bounded_and_the_table_is_not(tmp_path):
    rows = [[who, 1, "baseline", "en", f"s{n}", 1, 10] for who in "ab" for n in range(13)]
    result = run_on(tmp_path, rows, plots=1, sets={"trained": [f"s{n}" for n in range(13)]})
    assert [plot.name for plot in result.plots] == ["effect_sizes", "probes_a", "probes_a_2"]
    assert len(result.tables["effect_sizes"]) == 26 and "first 1 of 2" in str(result.notices)


def test_the_study_starts_without_torch():
    code = "import sys, simlab.studies.effect_sizes; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_headline_counts_the_patients_who_have_no_d(cases):
    result = run(EffectSizesConfig(probes=cases / "conclusions" / "flat_baselines.csv"), Context())
    assert "naming gained beyond" in result.finding and "7 of the 10" in result.finding
    assert result.metrics["pooled_gain"] == pytest.approx((7 * 18.5 + 3 * 2.2) / 10, abs=1)
    assert result.metrics["d_undefined"] == 7


def test_the_headline_gives_treatment_no_credit_for_a_trend(cases):
    result = run(EffectSizesConfig(probes=cases / "conclusions" / "trend_only.csv"), Context())
    assert "no gain is shown" in result.finding and result.metrics["clear_gains"] <= 1
    assert result.metrics["pooled_gain_low"] < 0 < result.metrics["pooled_gain_high"]


def test_one_probe_before_and_one_after_is_a_rise_and_no_gain(tmp_path):
    rows = [[p, 1, "pre", "en", "trained", 2, 20] for p in "abc"]
    rows += [[p, 2, "post", "en", "trained", 14, 20] for p in "abc"]
    result = run_on(tmp_path, rows)
    assert "cannot be credited" in result.finding
    assert result.tables["pooled"].rise[0] == pytest.approx(20 * (14.5 - 2.5) / 21)


@pytest.mark.parametrize(
    "name, keys, d",
    [
        ("probes_case.csv", {}, [24.5]),
        ("probes_dates.xlsx", {}, [24.5]),
        ("probes_no_language.csv", {}, [24.5]),
        ("probes_stacked.csv", {}, [24.5, 24.5]),
        ("probes_two_sheets.xlsx", {"sheet": "all", "ignore": "set"}, [24.5, 24.5]),
        ("probes_followup.csv", {}, [23.7]),
        ("probes_followup.csv", {"d": {"phases": ["post", "follow_up"]}}, [24.5]),
        ("probes_followup.csv", {"where": {"phase": "!post"}}, [25.4]),
    ],
)
def test_tables_as_researchers_keep_them(cases, name, keys, d):
    result = run(EffectSizesConfig(probes=cases / "tables" / name, **keys), Context())
    assert result.tables["effect_sizes"].d.round(1).tolist() == d


@pytest.mark.parametrize(
    "name, credited, words",
    [
        ("control_stays", [True], "gained 17.2 of 20 items"),
        ("control_rises", [False], "that of the control set by 14.4"),
        ("three_alike", [True] * 3, "3 of the 3"),
        ("ceiling", [False], "changed by 0.0 of"),
    ],
)
def test_the_design_decides_the_headline(cases, name, credited, words):
    result = run(EffectSizesConfig(probes=cases / "conclusions" / f"{name}.csv"), Context())
    assert result.tables["verdicts"].credited.tolist() == credited and words in result.finding
    assert result.metrics["clear_gains"] == sum(credited)
    diamonds = result.plots[0].draw().axes[0].patches
    assert len(diamonds) == (len(credited) > 1)


def test_the_headline_tells_of_a_reversal_and_of_a_loss(tmp_path):
    scores = zip("AAABBBAAABBB", [2, 1, 2, 12, 15, 17, 6, 5, 4, 16, 18, 17], strict=True)
    rows = [["a", t, phase, "en", "trained", n, 20] for t, (phase, n) in enumerate(scores)]
    assert "rose when it resumed, in 1 of 1" in run_on(tmp_path, rows).finding
    sets = {"trained": [15, 16, 15, 8, 6, 4], "control": [15, 16, 15, 16, 15, 16]}
    rows = [["a", t, "AB"[t > 2], "en", s, sets[s][t], 20] for s in sets for t in range(6)]
    assert "did worse than the control set" in run_on(tmp_path, rows).finding


def test_a_cohort_at_ceiling_changes_by_nothing(tmp_path):
    rows = [[p, t, "AB"[t > 2], "en", "all", 20, 20] for p in "abc" for t in range(7)]
    assert (run_on(tmp_path, rows).tables["pooled"][["gain", "rise", "step"]] == 0).all(axis=None)


def test_sets_with_names_of_their_own_are_asked_about_once(cases, tmp_path):
    table = pd.read_csv(cases / "conclusions" / "control_rises.csv")
    table = table.replace({"trained": "List 1", "control": "untreated", "treatment": "SFA"})
    table.to_csv(path := tmp_path / "own.csv", index=False)
    with pytest.raises(UserError, match=r"(?s)2 questions.*phases.treatment.*sets.control"):
        run(EffectSizesConfig(probes=path), Context())
    keys = {"probes": path, "phases": {"treatment": "SFA"}}
    result = run(
        EffectSizesConfig(sets={"trained": "list 1", "control": "Untreated"}, **keys), Context()
    )
    assert "no gain is shown beyond the control set" in result.finding
    with pytest.raises(UserError, match=r"both sets.trained and sets.control"):
        run(EffectSizesConfig(sets={"trained": "list 1", "control": "List 1"}, **keys), Context())


def test_a_word_is_not_both_trained_and_a_control(answers, tmp_path):
    table = pd.read_csv(answers / "item_probes.csv").query("patient == 'p0'")
    table.replace({"item": {10: 0}}).to_csv(tmp_path / "words.csv", index=False)
    with pytest.raises(UserError, match="0 of p0 are in both a trained set and a control set"):
        run(EffectSizesConfig(probes=tmp_path / "words.csv"), Context())


def test_sets_may_number_their_pictures_alike(answers, tmp_path):
    table = pd.read_csv(answers / "item_probes.csv").query("patient == 'p0'")
    table.assign(item=table["item"] % 10).to_csv(tmp_path / "words.csv", index=False)
    result = run(EffectSizesConfig(probes=tmp_path / "words.csv"), Context())
    assert result.tables["verdicts"].basis[0] == "control set"
    assert "have the same numbers" in str(result.notices)


def test_real_item_probes_credit_the_sets_that_were_treated_first(outside):
    result = run(EffectSizesConfig(probes=outside / "treatment" / "item_probes.csv"), Context())
    first = result.tables["verdicts"].query("set == 'trained' and basis == 'set not yet treated'")
    assert len(first) == 10 and first.credited.sum() >= 8
    assert len(result.finding.split()) < 110 and result.tables["mixed_gains"].gain.notna().all()


def test_a_second_sheet_of_probes_does_not_vanish(cases):
    with pytest.raises(UserError, match="sheet=all"):
        run(EffectSizesConfig(probes=cases / "tables" / "probes_two_sheets.xlsx"), Context())


@pytest.mark.parametrize(
    "baseline, treatment, conclusion, clear",
    [
        ([0, 0, 0], [5, 14, 18, 19, 20, 19, 20, 20, 20, 19], "gained beyond", 1),
        ([2, 1, 3], [16, 15, 17, 16, 14, 17, 16, 16], "stepped up when treatment began", 1),
        ([0, 0, 1], [9, 13, 15, 17, 18, 18], "too short or uneven to tell", 0),
        ([0, 0, 0], [1, 2, 3, 5, 7, 10, 12, 14], "too short or uneven to tell", 0),
        ([2, 3, 4, 5], range(6, 16), "rising before treatment began", 0),
        ([12, 8, 4], [4, 4, 5, 4, 4, 4], "naming fell", 0),
        ([12, 8, 4], [8, 8, 9, 8, 8, 8], "no gain is shown", 0),
        ([15, 16, 15, 16], [12, 9, 7, 5, 4], "naming fell", 0),
        ([20, 20, 20], [20, 19, 20, 20], "no gain is shown", 0),
    ],
)
def test_the_headline_of_one_patient(tmp_path, baseline, treatment, conclusion, clear):
    scores = [("A", n) for n in baseline] + [("B", n) for n in treatment]
    rows = [["a", t, phase, "en", "trained", n, 20] for t, (phase, n) in enumerate(scores)]
    result = run_on(tmp_path, rows)
    assert conclusion in result.finding and result.metrics["clear_gains"] == clear


def probed(patient, name, scores):
    """Five baseline probes, and then those of treatment. None is a probe that was not given."""
    phases = ["baseline"] * 5 + ["treatment"] * (len(scores) - 5)
    rows = zip(range(1, len(scores) + 1), phases, scores, strict=True)
    return [[patient, n, phase, "en", name, x, 20] for n, phase, x in rows if x is not None]


LOW, CLIMB = [2, 3, 2, 1, 2] * 2 + [3, 2], [2, 3, 2, 1, 2, 6, 9, 12, 15, 17, 18, 18]


def test_a_difference_from_falling_controls_is_not_called_a_gain(tmp_path):
    falling = [20, 19, 20, 20, 19, 17, 14, 11, 9, 6, 4, 3]
    finding = run_on(tmp_path, probed("a", "trained", [20] * 12) + probed("a", "control", falling))
    assert "held up better" in finding.finding and "naming changed by 0.0" in finding.finding


def test_the_few_patients_with_controls_are_in_the_finding(tmp_path):
    rows = [row for who in "ab" for row in probed(who, "trained", CLIMB)]
    rows += [row for who in "ab" for row in probed(who, "control", LOW)]
    rows += [row for who in "cdefg" for row in probed(who, "trained", LOW)]
    finding = run_on(tmp_path, rows).finding
    assert "(2 patients)" in finding and "(5 patients)" in finding


def test_the_finding_says_that_the_controls_stop_early(tmp_path):
    trained, control = [2, 3, 4, 5, 6, 7, 9, 11, 13, 15, 17, 19], [2, 3, 4, 5, 6, 7] + [None] * 6
    rows = probed("a", "trained", trained) + probed("a", "control", control)
    assert "a later gain may be missed" in run_on(tmp_path, rows).finding
