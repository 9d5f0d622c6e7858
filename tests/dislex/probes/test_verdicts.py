import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from simlab.dislex.probes.contrasts import contrasts
from simlab.dislex.probes.item_model import equated
from simlab.dislex.probes.pooling import pool_verdicts
from simlab.dislex.probes.reading import read_probe_table, read_probes
from simlab.dislex.probes.roles import roles_of
from simlab.dislex.probes.verdicts import CaseSeries, verdicts
from simlab.errors import UserError
from simlab.tables import Keys
from tests.dislex.probes.designs import DESIGNS, studies
from tests.dislex.probes.simulation import NO_EFFECT, PLANS, simulate, true_gains

PHASES = {"A": "baseline", "B": "treatment", "P": "post", "F": "follow-up"}
CLIMB, LEVEL = [2, 1, 2, 6, 10, 14, 16, 17, 18], [2, 1, 2, 2, 1, 2, 3, 2, 1]


def series(phases, scores, sessions=None, **labels):
    sessions = sessions or range(1, len(scores) + 1)
    table = pd.DataFrame(
        {"session": sessions, "phase": [PHASES[p] for p in phases], "correct": scores}
    )
    return table.assign(**{"patient": "a", "set": "trained", "trials": 20} | labels)


def cases_of(*tables):
    probes = read_probes(pd.concat(tables, ignore_index=True))
    return CaseSeries(probes.assign(role=roles_of(probes)))


@pytest.mark.parametrize("truth", NO_EFFECT)
@pytest.mark.parametrize(
    "plan",
    [plan if plan == "seldom" else pytest.param(plan, marks=pytest.mark.slow) for plan in PLANS],
)
def test_what_is_no_effect_is_seldom_credited(truth, plan):
    found = verdicts(simulate(200, plan=plan, **NO_EFFECT[truth])[0])
    # The bounds are 6% and 92%, and a standard error more for so few patients.
    assert found.credited.mean() <= 0.075
    assert ((found.gain_low <= 0) & (found.gain_high >= 0)).mean() >= 0.90


@pytest.mark.slow
@pytest.mark.parametrize("design", [name for name in DESIGNS if "lone" not in name])
@pytest.mark.parametrize("truth", [{"recovery": "trend"}, {"recovery": "jump"}, {"days": 0.4}])
def test_other_designs_seldom_credit_what_is_no_effect(design, truth):
    assert verdicts(pd.concat(studies(DESIGNS[design], 150, **truth))).credited.mean() <= 0.06


def test_too_many_conditions_are_asked_about():
    with pytest.raises(UserError, match="over 24 conditions"):
        cases_of(*(series("AB", [1, 9], patient=n, condition=f"c{n}") for n in range(25)))


@pytest.mark.parametrize("plan", ["same", "seldom"])
def test_a_climb_from_zero_is_credited_and_its_gain_covered(plan):
    probes, truths = simulate(200, effect=0.8, levels=(1e-4, 1e-4), plan=plan)
    found = verdicts(probes)
    gains = true_gains(found, truths)
    assert found.credited.mean() >= 0.85
    assert ((found.gain_low <= gains) & (gains <= found.gain_high)).mean() >= 0.92


def test_a_lone_set_of_failed_words_is_not_credited_for_regressing():
    probes, _ = simulate(200, choice="trained", levels=(0.4, 0.4), baseline=3, plan="none")
    assert (
        verdicts(probes).credited.mean()
        <= 0.06
        < verdicts(probes, regression=False).credited.mean()
    )


def test_a_cohorts_interval_covers_its_gain():
    probes, truths = simulate(200, effect=0.4, curve="step", course="trend", days=0.5)
    cases, truth = CaseSeries(probes.assign(role=probes["set"])), truths[:, -3].mean()
    each = list(cases.comparisons.values())
    pooled = pd.DataFrame([cases.differences.pool(each[n : n + 5]) for n in range(0, 200, 5)])
    assert ((pooled.gain_low < truth) & (truth < pooled.gain_high)).mean() >= 0.92
    assert (pooled.gain_low > 0).mean() > 0.6


def test_the_gain_is_the_difference_in_differences():
    phases = "AAABBBBBB"
    found = cases_of(series(phases, CLIMB), series(phases, LEVEL, set="control")).verdicts
    assert found.gain.tolist() == pytest.approx([17 - 2]) and found.basis[0] == "control set"


def test_a_straight_trend_cancels_whatever_the_controls_days():
    trained = series("AAAABBBBBB", range(2, 22, 2), range(2, 22, 2))
    control = series("AABB", [1, 3, 15, 19], [1, 3, 15, 19], set="control")
    assert cases_of(trained, control).verdicts.gain[0] == pytest.approx(0, abs=1e-6)


def test_a_control_that_is_probed_only_before_and_after_is_met_there():
    trained = series("AAABBBBBBP", [*CLIMB, 15], [*range(1, 10), 14])
    found = cases_of(trained, series("AP", [2, 3], [3, 14], set="control")).verdicts.iloc[0]
    assert (found.session, found.basis) == (14, "control set")
    assert found.gain == pytest.approx(15 - 5 / 3 - 1)


def test_a_control_that_stops_at_baseline_is_named_and_not_used():
    found = cases_of(series("AAABBBBBB", CLIMB), series("AAA", [1, 2, 1], set="control")).verdicts
    assert found.basis[0] == "baseline trend" and "probed only before treatment" in found.note[0]


@pytest.mark.parametrize("late, basis", [(19, "control set"), (1, "baseline trend")])
def test_a_control_that_is_probed_only_much_later_counts_unless_it_declined(late, basis):
    control = series("AP", [6, late], [1, 20], set="control")
    found = cases_of(series("AAABBBBBB", CLIMB), control).verdicts.iloc[0]
    assert found.basis == basis and found.credited == (basis == "baseline trend")


def test_conditions_that_part_a_set_from_its_baseline_are_asked_about():
    table = series("AAABBPPBB", CLIMB, condition=["", "", "", "x", "x", "", "", "y", "y"])
    with pytest.raises(UserError, match="has no baseline, though its set has one"):
        cases_of(table)


def test_a_patient_whose_other_set_is_being_treated_is_no_control():
    first = series("AAABBBBBB", CLIMB)
    other = [first.assign(condition="x"), series("A" * 9, LEVEL, condition="y")]
    tables = [table.assign(patient="b") for table in other]
    assert cases_of(first.assign(condition="x"), *tables).verdicts.basis[0] == "baseline trend"


def test_related_words_are_outcomes_and_never_controls():
    trained, related = series("AAABBBBBB", CLIMB), series("A" * 9, CLIMB, set="related")
    assert cases_of(trained, related).verdicts.basis.tolist() == ["baseline trend"] * 2
    found = cases_of(trained, related, series("A" * 9, LEVEL, set="control")).verdicts
    assert found.credited.tolist() == [True, True]


def test_the_untreated_language_is_an_outcome():
    tables = [
        series("AAABBBBBB", scores, set=words, language=language, treated_language="ES")
        for language, words, scores in [
            ("es", "trained", CLIMB),
            ("es", "control", LEVEL),
            ("en", "trained", LEVEL),
            ("en", "control", LEVEL),
        ]
    ]
    found = cases_of(*tables).verdicts
    assert found.role.tolist() == ["trained", "translation"] and found.credited.tolist() == [
        True,
        False,
    ]
    with pytest.raises(UserError, match="no probe is in the treated language, spanish"):
        cases_of(*(table.assign(treated_language="Spanish") for table in tables))


def test_a_set_is_a_control_only_until_its_own_treatment():
    first = series("AAABBBBBB", CLIMB, condition="x")
    second = series("AAAAAABBB", [2, 1, 2, 1, 2, 2, 12, 15, 18], condition="y")
    found = cases_of(first, second).verdicts
    assert found.basis.tolist() == ["set not yet treated", "baseline trend"]
    assert found.session[0] == 5 and found.gain[0] == pytest.approx(10 - 5 / 3)


def test_a_condition_that_sounds_untreated_is_asked_about():
    tables = (
        series("AAABBBBBB", CLIMB, condition="SFA"),
        series("AAABBBBBB", CLIMB, condition="no therapy"),
    )
    with pytest.raises(UserError, match=r"sets\.control"):
        cases_of(*tables)
    found = verdicts(read_probes(pd.concat(tables)), {"control": ["no therapy"]})
    assert found.credited.tolist() == [False] and found.basis[0] == "control set"


@pytest.mark.parametrize("jump, credited", [(None, True), (3, False)])
def test_staggered_starts_tell_treatment_from_a_jump_in_everyone(jump, credited):
    tables = []
    for start in (3, 6, 9):
        scores = [(2, 3)[t % 2] + 13 * (t >= (jump or start)) for t in range(start + 5)]
        tables.append(series("A" * start + "B" * 5, scores, patient=f"p{start}"))
    cases = cases_of(*tables)
    assert cases.verdicts.basis.tolist() == ["patients not yet treated"] * 2 + ["baseline trend"]
    assert cases.verdicts.credited.tolist() == [credited] * 3
    assert pool_verdicts(cases).credited[0] == credited


def test_a_gain_that_is_lost_by_follow_up_is_told_from_one_that_lasts():
    phases = "AAABBBBBBFF"
    tables = [
        series(phases, scores, patient=patient, set=words)
        for patient, end in (("keeps", [17, 18]), ("loses", [3, 2]))
        for words, scores in (("trained", CLIMB + end), ("control", [*LEVEL, 2, 2]))
    ]
    found = contrasts(cases_of(*tables)).set_index(["patient", "question"])
    assert found.clear["keeps"].tolist() == [True, False] == found.clear["loses"].tolist()[::-1]
    assert found.estimate["loses", "change since treatment"] == pytest.approx(2.5 - 17)


def test_a_withdrawal_design_is_judged_on_its_first_course():
    cases = cases_of(series("AAABBBAAABBB", [2, 1, 2, 15, 16, 17, 6, 5, 4, 16, 18, 17]))
    assert cases.verdicts.session[0] == 6 and cases.verdicts.credited[0]
    found = contrasts(cases)
    assert found.question.tolist() == ["withdrawal 1", "resumption 1"] and found.clear.all()
    assert found.estimate.tolist() == pytest.approx([-11, 12])


def test_conditions_given_together_are_compared_within_the_patient():
    phases = "AAABBBBBB"
    found = contrasts(
        cases_of(series(phases, CLIMB, condition="x"), series(phases, LEVEL, condition="y"))
    )
    assert found[["condition", "basis", "clear"]].values.tolist() == [
        ["x − y", "treated together", True]
    ]


@pytest.mark.parametrize("orders", ["xxxxxx", "xxxxyy"])
def test_coming_first_is_not_taken_for_being_better(orders):
    tables = []
    for patient, first in enumerate(orders):
        second = "y" if first == "x" else "x"
        tables.append(series("AAABBBBBB", CLIMB, patient=patient, condition=first))
        tables.append(series("A" * 9 + "BBB", [*LEVEL, 5, 6, 7], patient=patient, condition=second))
    found = contrasts(cases_of(*tables)).query("question == 'condition'")
    assert not found.clear.any()
    assert "order" in found.note[0] if "y" not in orders else found.estimate[0] == pytest.approx(0)


def test_a_condition_that_one_patient_had_is_not_ranked():
    tables = [series("AAABBBBBB", CLIMB, patient=p, condition="x") for p in "abc"]
    others = [series("AAABBBBBB", LEVEL, patient=p, condition="y") for p in "de"]
    found = contrasts(cases_of(*tables, others[0])).iloc[0]
    assert not found.clear and "only one patient had y" in found.note
    assert contrasts(cases_of(*tables, *others)).clear[0]


def test_dropping_the_hard_words_is_no_gain():
    random, ease = np.random.default_rng(0), np.linspace(-4, 4, 40)
    table = pd.MultiIndex.from_product(
        [["trained", "control"], range(1, 13), range(40)], names=["set", "session", "item"]
    ).to_frame(index=False)
    table["correct"] = 1 * (random.random(len(table)) < expit(ease[table["item"]]))
    table["phase"] = np.where(table.session > 6, "B", "A")
    table = table.query("not (set == 'trained' and phase == 'B' and item < 20)")
    probes, answers, _ = read_probe_table(
        table.assign(item=table["set"] + table["item"].astype(str)), Keys()
    )
    assert verdicts(probes).credited[0] and not verdicts(equated(probes, answers)).credited[0]


@pytest.mark.slow
def test_placebo_splits_of_real_baselines_are_seldom_credited(outside):
    table = pd.read_csv(outside / "treatment" / "item_probes.csv").query("set == 'trained'")
    start = table.session.where(table.phase != "baseline").groupby(table.patient).transform("min")
    credited = []
    for _, own in table[table.session < start].groupby("patient"):
        for condition in own.condition.unique():
            for cut in sorted(own.session.unique())[1:]:
                phase = own.phase.mask((own.condition == condition) & (own.session >= cut), "B")
                probes, answers, _ = read_probe_table(own.assign(phase=phase), Keys())
                credited.append(verdicts(equated(probes, answers)).credited.any())
    assert len(credited) == 118 and np.mean(credited) <= 0.05
