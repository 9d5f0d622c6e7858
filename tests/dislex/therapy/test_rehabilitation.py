from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from statsmodels.tsa.stattools import ccf

from simlab.dislex.assessment.tasks import naming
from simlab.dislex.clinical.patients import PAPER_PATIENTS, Patient
from simlab.dislex.lesions.stroke import Stroke
from simlab.dislex.network.model import Life
from simlab.dislex.probes.reading import read_probes
from simlab.dislex.therapy import agreement
from simlab.dislex.therapy.gains import CANNOT_TELL, choices, rank_correlation
from simlab.dislex.therapy.rehabilitation import Outcome, rehabilitate
from simlab.dislex.therapy.schedules import word_sets
from simlab.dislex.therapy.sensitivity import PROFICIENCIES, RATES, TRANSFERS, sensitivity
from simlab.dislex.therapy.treatment import Treatment, treat
from simlab.errors import UserError
from tests.dislex.small_speakers import grown, stroke_of

PATIENT = Patient(
    name="A", languages=("es", "en"), life=Life(epochs=800), baselines=(0.2, 0.3), treated="es"
)
TRUTH = Treatment(rate=0.02, transfer=0.6)


@pytest.fixture(scope="module")
def stroke():
    return stroke_of(PATIENT)


@pytest.mark.parametrize("baselines", [(0.02, 0.6), (0.05, 0.33), (0.8, 0.1)])
def test_the_lesioned_speakers_name_within_a_point_of_the_baseline(stroke, baselines):
    named = torch.stack(stroke.follow(stroke.strengths_for(baselines), naming))
    assert named.double().mean((0, 2)).tolist() == pytest.approx(baselines, abs=0.01)


def test_a_baseline_out_of_reach_is_flagged_and_decides_nothing():
    life = Life(epochs=800, delay=700, exposure_l2=0.05)
    patient = replace(PATIENT, life=life, baselines=(0.2, 1.0))
    outcome = rehabilitate(patient, stroke_of(patient))
    (miss,) = outcome.misses
    assert "in English, 100%, is above" in miss
    assert outcome.lesion["noise"][1] == 0 < outcome.lesion["noise"][0]
    choice = choices([outcome]).iloc[0]
    assert (choice.gains_more, choice.doubt) == (CANNOT_TELL, "a baseline was not met")


def test_every_schedule_starts_from_the_same_lesion(stroke):
    outcome = rehabilitate(replace(PATIENT, sessions=4), stroke, TRUTH, ["alternating"])
    table = outcome.table().query("treated == 'alternating' and instance == 3 and language == 'en'")
    alone = treat(stroke.lesioned(3, outcome.lesion["noise"]), ["es", "en"] * 2, TRUTH)
    assert table.accuracy.tolist() == alone.named[:, 1].double().mean(1).tolist()


def test_speakers_of_other_languages_are_refused(stroke):
    with pytest.raises(UserError, match=r"languages=patient\.languages"):
        rehabilitate(replace(PATIENT, languages=("en", "es")), stroke)


def outcome_with(gains):
    """`gains[schedule][instance]`, in both languages."""
    accuracy = np.full((2, len(gains[0]), 2, 2), 0.25)
    accuracy[:, :, 1] += np.array(gains)[..., None]
    return Outcome(
        patient=replace(PATIENT, baselines=(0.25, 0.25)),
        healthy=[1, 1],
        lesion={"noise": [1, 1]},
        schedules=["es", "en"],
        accuracy={"all": accuracy, "trained": accuracy},
        given=np.ones((2, len(gains[0]))),
    )


def check_with(**turning):
    """A `sensitivity` in which L2 is 5 points ahead, except at these values, where L1 is."""
    levels = {"model": ["kiran2013", "spreading"], "proficiency": PROFICIENCIES}
    levels |= {"rate": RATES, "transfer": TRANSFERS}
    table = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    turned = (table[list(turning)] == pd.Series(turning)).all(axis=1) & bool(turning)
    return table.assign(patient="A", gain_l1=20 + 10 * turned, gain_l2=25)


@pytest.mark.parametrize(
    ("checks", "doubt"),
    [
        ([], "no other model or values were tried"),
        ([check_with(model="spreading")], "the answer turns on the model"),
        ([check_with(proficiency="L1 stronger")], "the answer turns on earlier proficiency"),
        (
            [check_with(rate=2, transfer=0)],
            "a combination of the rate of learning and the transfer",
        ),
    ],
)
def test_a_clear_difference_that_may_turn_is_no_choice(checks, doubt):
    (choice,) = choices([outcome_with([[0.2, 0.3], [0.3, 0.4]])], checks).itertuples()
    assert (choice.gains_more, choice.ahead) == (CANNOT_TELL, "en") and doubt in choice.doubt
    assert (choice.ahead_other_model == "es") == doubt.endswith("the model")


def test_the_sensitivity_has_the_gains_of_real_sessions(stroke):
    table = sensitivity(PATIENT, stroke).query("proficiency == 'as given'")
    assert table.groupby("model").size().to_dict() == {"kiran2013": 9, "spreading": 9}
    for row in table.query("model == 'kiran2013'").iloc[[0, 4, 8]].itertuples():
        real = rehabilitate(PATIENT, stroke, Treatment(rate=row.rate / 100, transfer=row.transfer))
        assert [row.gain_l1, row.gain_l2] == pytest.approx(100 * real.gains.mean((1, 2)), abs=1.5)


def test_a_language_is_chosen_where_only_one_has_anything_to_regain(stroke):
    patient = replace(PATIENT, baselines=(0.9, 0.15))
    check = sensitivity(patient, stroke)
    assert set(check.proficiency) == set(PROFICIENCIES)
    assert choices([rehabilitate(patient, stroke)], [check]).gains_more[0] == "en"


@pytest.mark.slow
def test_no_language_is_chosen_for_patients_whose_languages_are_alike():
    life, chosen = Life(epochs=800, delay=0, exposure_l1=0.22, exposure_l2=0.22), []
    for seed, baseline in enumerate(np.linspace(0.05, 0.6, 20)):
        patient = replace(PATIENT, life=life, baselines=(baseline, baseline))
        stroke = Stroke([grown(each) for each in patient.lives(seed=seed)])
        table = choices([rehabilitate(patient, stroke)], [sensitivity(patient, stroke)])
        chosen.append(table.gains_more[0])
    assert chosen == [CANNOT_TELL] * 20


def test_the_choice_is_a_paired_t_interval():
    es, en = np.array([0.2, 0.3, 0.4]), np.array([0.25, 0.36, 0.44])
    unclear = [(es, en[::-1]), (es, es + 0.005), (es[:1], en[:1]), (es, es)]
    table = choices([outcome_with(gains) for gains in [(es, en), *unclear]], [check_with()])
    assert table.gains_more.tolist() == ["en"] + [CANNOT_TELL] * 4
    assert [doubt.split()[-1] for doubt in table.doubt[1:]] == ["zero", "point", "interval", "zero"]
    interval = stats.ttest_rel(100 * en, 100 * es).confidence_interval()
    assert table.loc[0, ["advantage", "low", "high"]].tolist() == pytest.approx([5, *interval])


def test_rho_is_scipys_and_equal_gains_tie_however_they_were_summed():
    x, y = map(pd.Series, np.random.default_rng(0).integers(5, size=(2, 17)))
    rho = stats.spearmanr(x, y).statistic
    assert rank_correlation(x + 1e-15 * x.index, y)[:2] == (17, pytest.approx(rho))
    assert np.isnan(rank_correlation(x, 0 * y)[1:]).all()


def test_cross_correlation_matches_statsmodels():
    x, y = np.random.default_rng(1).random((2, 9)).cumsum(1)
    for lag in range(4):
        ours = agreement.cross_correlation(x, y, lag), agreement.cross_correlation(x, y, -lag)
        assert ours == pytest.approx([ccf(x, y, False)[lag], ccf(y, x, False)[lag]])
    assert np.isnan(agreement.cross_correlation([0.1] * 9, y))


def test_the_papers_correlations_give_its_groups():
    table = pd.read_csv(PAPER_PATIENTS, index_col="patient")
    groups = table.r_model_treated.combine(table.r_model_untreated, agreement.match_group)
    members = {group: set(part.index) for group, part in groups.groupby(groups)}
    assert len(members.pop("treated only")) == 9
    assert members == {
        "both": {"UTBA07", "UTBA09", "UTBA16", "BUBA07"},
        "untreated only": {"UTBA02", "UTBA18"},
        "undefined": {"UTBA20", "UTBA21"},
    }


def test_probes_meet_their_own_set_after_as_many_sessions(stroke):
    outcome = rehabilitate(PATIENT, stroke, TRUTH, sets=word_sets(stroke.lexicon, size=20))
    rows = [
        ("A", 10 * place, phase, code, words, done, 300, round(300 * accuracy + 15 * (done > 0)))
        for code in PATIENT.languages
        for words in ("trained", "related", "control", "all")
        for place, (phase, done) in enumerate(
            [("baseline", 0), *(("treatment", n) for n in (1, 2, 9, 12)), ("post", 12)]
        )
        for accuracy in [outcome.curve("es", code, words)[min(done, 10)]]
    ]
    columns = ["patient", "session", "phase", "language", "set", "treatments", "trials", "correct"]
    aligned = agreement.align([outcome], read_probes(pd.DataFrame(rows, columns=columns)))
    left_out = (aligned["set"] == "all") | (aligned.treatments == 12)
    assert len(aligned) == 40 and aligned.simulated.isna().equals(left_out)
    assert (aligned.note != "").equals(left_out)
    compared = agreement.compare(aligned).set_index(["role", "set"])
    assert compared.error.tolist() == pytest.approx([5] * 6, abs=0.17)
    observed = aligned.query("language == 'es' and set == 'trained'").observed.to_numpy()[:4]
    row = compared.loc["treated", "trained"]
    assert row.r_line == pytest.approx(stats.pearsonr([0, 1, 2, 9], observed).statistic)
    assert row.error_no_change == pytest.approx(100 * (observed[1:].mean() - observed[0]))


def test_the_model_and_the_trivial_predictors_are_averaged_over_the_same_series():
    figures = {"r": [0.8, 0.6, np.nan], "r_line": [0.9, 0.5, -1]}
    figures |= {"error": [10, 90, 20], "error_no_change": [20, np.nan, 30]}
    compared = pd.DataFrame({"patient": list("ABC"), "language": "es", "set": "trained", **figures})
    assert agreement.cohort_means(compared).tolist() == pytest.approx([0.7, 0.7, 15, 25])
