import io

import pandas as pd
import pytest

from simlab.dislex.clinical.patients import PAPER_PATIENTS, probes_of, read_patients
from simlab.dislex.network.histories import read_histories
from simlab.dislex.network.scenarios import (
    AGES,
    AOAS,
    DELAYS,
    EPOCHS,
    EXPOSURES,
    delay_for,
    epochs_for,
)
from simlab.dislex.probes.reading import read_probes
from simlab.errors import UserError

ROW = {
    "patient": "007",
    "age": 50,
    "aoa_es": 0,
    "aoa_en": 12,
    "post_exposure_es": 0.7,
    "post_exposure_en": 0.3,
    "baseline_es": 0.27,
    "baseline_en": 0.1,
}


def cohort(*changes, **options):
    return read_patients(pd.DataFrame([ROW | change for change in changes]), **options)


def one(**change):
    (patient,) = cohort(change).patients
    return patient


def test_the_embedded_table_is_the_papers_but_for_one_misprint(answers):
    printed = pd.read_csv(answers / "kiran2013_patients.csv", index_col="patient")
    printed.loc["UTBA22", ["baseline_en", "baseline_es"]] = 0.0, 0.4
    pd.testing.assert_frame_equal(pd.read_csv(PAPER_PATIENTS, index_col="patient"), printed)


def test_scenarios_agree_with_the_levels_of_table_1():
    table, patients = pd.read_csv(PAPER_PATIENTS), read_patients().patients
    allowed = {
        ("low", "high"): EXPOSURES[:1],
        ("mod", "mod"): EXPOSURES[1:3],
        ("high", "high"): EXPOSURES[1:3],
        ("high", "mod"): EXPOSURES[3:],
        ("high", "low"): EXPOSURES[3:],
    }
    assert len(patients) == 17
    for row, patient in zip(table.itertuples(), patients, strict=True):
        assert patient.languages == ("es", "en") and not patient.flags
        assert patient.baselines == (row.baseline_es, row.baseline_en)
        assert patient.life.delay == DELAYS[row.aoa_en_level]
        levels = row.post_exposure_es_level, row.post_exposure_en_level
        assert (patient.life.exposure_l1, patient.life.exposure_l2) in allowed[levels]


def test_each_level_holds_the_years_that_stand_for_it():
    assert {level: epochs_for(age) for level, age in AGES.items()} == EPOCHS
    assert {level: delay_for(aoa) for level, aoa in AOAS.items()} == DELAYS


def test_the_order_of_columns_does_not_matter():
    backwards = pd.read_csv(PAPER_PATIENTS).iloc[:, ::-1]
    assert read_patients(backwards, proficiency=False) == read_patients()


def test_a_native_speaker_of_english_mirrors_one_of_spanish():
    mirror = one(aoa_es=12, aoa_en=0, post_exposure_es=0.3, post_exposure_en=0.7)
    assert mirror.languages == ("en", "es") and mirror.baselines == (0.1, 0.27)
    assert mirror.life == one().life and mirror.life.delay == 180


def test_both_or_neither_language_may_be_native():
    both, neither = one(aoa_en=0, aoa_es=0.5), one(aoa_es=20, aoa_en=15)
    assert (both.languages, both.life.delay, both.flags) == (("es", "en"), 0, ())
    assert (neither.languages, neither.life.delay) == (("en", "es"), 100)
    assert "Neither language is native" in neither.flags[0]


def test_a_tie_that_the_order_does_not_settle_is_flagged():
    table = pd.DataFrame([ROW | {"aoa_en": 0}]).rename(columns=lambda c: c.replace("_en", "_ca"))
    (patient,) = read_patients(table, known=["es", "ca"]).patients
    assert patient.languages == ("es", "ca") and "lexicon.languages=[ca,es]" in patient.flags[0]
    (patient,) = read_patients(table, known=["es", "ca"], order=["ca", "es"]).patients
    assert patient.languages == ("ca", "es") and not patient.flags


@pytest.mark.parametrize(
    "change",
    [
        {"baseline_es": "27%", "post_exposure_es": "70%"},
        {"post_exposure_es": "High", "post_exposure_en": "low"},
        {"post_exposure_es": None, "post_exposure_en": "ND", "post_exposure_es_level": "high"},
        {"post_exposure_es": None},
        {"aoa_es": "native", "aoa_en": "Late"},
        {"aoa_fr": None, "post_exposure_fr": 0, "baseline_fr": 0},
    ],
)
def test_other_ways_to_write_one_patient(change):
    assert repr(one(**change)) == repr(one())


def test_a_missing_baseline_comes_from_the_trained_words_probes():
    text = "patient,session,phase,language,set,correct,trials\n" + "\n".join(
        f"007,{row},20"
        for row in [
            "1,baseline,es,trained,2",
            "2,baseline,es,trained,4",
            "3,treatment,es,trained,15",
            "1,baseline,es,control,18",
            "1,baseline,en,trained,18",
        ]
    )
    probes = read_probes(pd.read_csv(io.StringIO(text), dtype=str))
    (patient,) = cohort({"baseline_es": None}, probes=probes).patients
    assert patient.baselines == pytest.approx((0.15, 0.1))


def baseline_probes(**correct):
    same = {"patient": "007", "session": 1, "phase": "baseline", "trials": 20}
    return read_probes(
        pd.DataFrame([same | {"language": k, "correct": n} for k, n in correct.items()])
    )


def test_a_baseline_far_from_its_probes_is_flagged():
    (patient,) = cohort({}, probes=baseline_probes(es=1, en=4)).patients
    (flag,) = patient.flags
    assert patient.baselines == (0.27, 0.1) and "baseline_es, 27%" in flag and "give 5%" in flag


def test_a_third_language_neither_displaces_the_pair_nor_lends_it_exposure():
    third = {
        "aoa_fr": 30,
        "post_exposure_fr": 0.5,
        "post_exposure_es": 0.35,
        "post_exposure_en": None,
    }
    (patient,) = cohort(third, probes=baseline_probes(fr=3)).patients
    assert patient.languages == ("es", "en") and patient.life == one().life  # 70% to 30%


def test_effect_sizes_without_a_treated_language_are_flagged():
    assert "not used" in one(effect_treated=4).flags[0]
    assert not one(effect_treated=4, treated="es").flags


def test_each_patient_has_their_own_pair_and_none_is_substituted():
    french = {"aoa_fr": 0, "post_exposure_fr": 0.5, "baseline_fr": 0.2}
    french |= dict.fromkeys(["aoa_es", "post_exposure_es", "baseline_es"]) | {"patient": "F"}
    read = cohort({}, french)
    assert [patient.name for patient in read.patients] == ["007"]
    assert "lacks fr (its codes are es, en)" in read.left_out["F"] and read.lacking == {"fr"}
    read = cohort({}, french, known=["es", "en", "fr"])
    assert [patient.languages for patient in read.patients] == [("es", "en"), ("fr", "en")]
    assert "leaves out fr" in one(aoa_fr=30).flags[0]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"age": None}, "age has no value"),
        ({"aoa_en": None}, "aoa_en has no value"),
        ({"baseline_en": None}, "baseline_en has no value"),
        ({"post_exposure_es": None, "post_exposure_en": None}, "no exposure"),
        ({"aoa_fr": 3, "baseline_fr": 0.3}, "exactly two"),
    ],
)
def test_an_incomplete_patient_does_not_stop_the_others(change, reason):
    read = cohort({}, change | {"patient": "B"})
    assert len(read.patients) == 1 and reason in read.left_out["B"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"baseline_es": "27"}, "write 27%"),
        ({"aoa_en": 60}, "above the age"),
        ({"treated": "French"}, "Give es or en"),
        ({"post_exposure_en": "hihg"}, "Did you mean high"),
        ({"sessions": 0}, "at least 1"),
        ({"patient": "007"}, "appears twice"),
    ],
)
def test_a_wrong_value_is_refused_with_its_row(change, message):
    with pytest.raises(UserError, match=f"3: .*{message}"):
        cohort({}, {"patient": "B"} | change)


def test_a_patient_with_values_for_one_language_is_monolingual():
    spanish = dict.fromkeys(["aoa_es", "post_exposure_es", "baseline_es"])
    alone = one(**spanish, aoa_en=0)
    assert (alone.languages, alone.baselines, alone.treated) == (("en",), (0.1,), "en")
    assert (alone.life.exposure_l1, alone.life.exposure_l2, alone.flags) == (0.45, 0, ())
    least = pd.DataFrame([{"participant": "007", "age": 50, "baseline": "10%"}])
    assert repr(read_patients(least, order=["en"]).patients) == repr([alone])
    with pytest.raises(UserError, match=r"lexicon\.languages=en"):
        read_patients(least)


def test_one_language_for_all_leaves_the_other_out_and_says_so():
    (patient,) = cohort({"treated": "es"}, order=["en"]).patients
    assert (patient.languages, patient.treated) == (("en",), None)
    assert "leaves out es" in patient.flags[0]


def test_probes_are_matched_by_any_spelling_of_the_id_and_by_the_languages_name():
    probes = baseline_probes(Spanish=5, en=2).assign(patient="p 1")
    empty = {"patient": "P1", "baseline_es": None, "baseline_en": None, "treated": "Spanish"}
    (patient,) = cohort(empty, probes=probes).patients
    assert (patient.baselines, patient.treated) == ((0.25, 0.1), "es")
    assert probes_of([patient], probes).language.tolist() == ["es", "en"]


def history(*periods):
    rows = [("007", start, end, 1 - english, english) for start, end, english in periods]
    columns = ["patient", "from_age", "to_age", "use_es", "use_en"]
    return read_histories(pd.DataFrame(rows, columns=columns))


def test_a_history_takes_the_place_of_the_bins_for_its_own_patient():
    histories = history((0, 10, 1), (10, 50, 0.2))
    own, binned = cohort({}, {"patient": "B"}, histories=histories).patients
    assert own.own_history and own.languages == ("en", "es") and own.baselines == (0.1, 0.27)
    assert (own.life.epochs, own.life.delay) == (1000, 200)
    assert not binned.own_history and binned.life == one().life


def test_a_history_must_fit_the_patient():
    with pytest.raises(UserError, match=r"row 3: the period ends at 60, past the person's age"):
        cohort({}, histories=history((0, 10, 0), (10, 60, 0.5)))
    assert "no use of en" in cohort({}, histories=history((0, 50, 0))).left_out["007"]
