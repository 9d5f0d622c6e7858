"""Histories, fitted lesions, monolinguals and other models, through the treatment studies."""

from dataclasses import replace

import pandas as pd
import pytest

from simlab.dislex.lesions.stroke import Stroke
from simlab.errors import UserError
from simlab.runs.cache import DiskCache
from simlab.studies import lesion_fit, rehabilitation, rehabilitation_fit, scenario_grid
from simlab.studies.lesion_fit.keys import LesionFitConfig
from simlab.studies.rehabilitation.keys import RehabilitationConfig
from simlab.studies.rehabilitation_fit.keys import RehabilitationFitConfig
from simlab.studies.result import Context
from simlab.studies.scenario_grid.keys import ScenarioGridConfig
from simlab.studies.schemas.dislex import spreading_model
from simlab.tables import write_table
from tests.dislex.small_speakers import words

SPREADING = replace(spreading_model(), rows=15, columns=16)
PAPER = {"rows": 15, "columns": 16}
HISTORIES = """\
patient,from_age,to_age,use_es,use_en
little,0,20,1,0
little,20,60,0.98,0.02
Worked,0,20,1,0
Worked,20,50,0.5,0.5
Worked,50,60,0.98,0.02
much,0,20,1,0
much,20,60,0.3,0.7
"""
BILINGUALS = """\
patient,age,baseline_es,baseline_en,pre_exposure_en,self_rating_en,pre_score_en
little,60,20%,2%,0.02,1,10%
worked,60,20%,2%,0.4,4,
much,60,20%,2%,0.7,7,90%
"""
MONOLINGUALS = "patient,age,baseline_en,sessions\nA,55,20%,8\nB,58,35%,8\nC,50,10%,8\n"


@pytest.fixture
def file(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.fixture
def keys(file):
    lexicon = {"words": file("words.csv", words().to_csv(index=False))}
    return {"lexicon": lexicon, "model": SPREADING, "instances": 1, "device": "cpu"}


def run(context=None, **keys):
    return rehabilitation.run(
        RehabilitationConfig(**{"sensitivity": False} | keys), context or Context()
    )


@pytest.mark.parametrize("model", [PAPER, SPREADING])
def test_patients_of_one_bin_differ_in_the_order_of_their_english(keys, file, model):
    tables = {"patients": file("p.csv", BILINGUALS), "history": file("h.csv", HISTORIES)}
    result = run(**keys | {"model": model, "instances": 2}, **tables, sessions=1, proficiency=False)
    english = result.tables["before_stroke"].query("language == 'en'")
    little, worked, much = english.healthy
    assert little < worked < much and english.self_rating.tolist() == [1, 4, 7]
    assert any("not used: pre_exposure_en" in notice for notice in result.notices)


@pytest.mark.parametrize("model", [PAPER, SPREADING])
def test_monolinguals_are_treated_and_fitted(keys, file, model):
    keys |= {"model": model, "patients": file("p.csv", MONOLINGUALS)}
    result = run(
        **keys, treatment={"schedules": "alternating", "size": 30}, where={"patient": "!C"}
    )
    assert set(result.tables["recovery"].treated) == {"en"} and "choices" not in result.tables
    assert result.metrics["patients"] == 2 and result.metrics["gain_treated"] > 0.1
    assert len(result.plots[-1].draw().axes) == 1
    truth = {"rate": 0.025, "trials": 500}
    fit = rehabilitation_fit.run(RehabilitationFitConfig(**keys, truth=truth), Context())
    assert fit.metrics["rate"] == pytest.approx(0.025, rel=0.1)
    assert "the transfer is undefined" in fit.finding and fit.plots[0].draw()


def test_probes_with_no_language_meet_a_monolingual_in_a_mixed_cohort(keys, file):
    patients = "id,age,aoa_es,aoa_en,post_exposure_es,baseline_es,baseline_en\n"
    patients += "P1,50,,0,,,\nP2,50,0,5,0.5,10%,20%\n"
    probes = "participant,session,phase,correct\np1,1,A,3\np1,2,A,5\np1,3,B,8\np1,4,B,10\n"
    tables = {"patients": file("p.csv", patients), "probes": file("q.csv", probes)}
    result = run(**keys, **tables, trials=20)
    assert result.tables["scenarios"].baseline.tolist() == pytest.approx([0.2, 0.1, 0.2])
    assert result.tables["choices"].patient.tolist() == ["P2"]
    assert result.tables["agreement"][["patient", "language"]].to_numpy().tolist() == [["P1", "en"]]


def test_the_lesions_of_lesion_fit_are_treated_as_they_were_fitted(keys, file):
    profiles = "patient,visit,correct,semantic,formal,mixed,unrelated,nonword\n"
    profiles += "sounds,1,60,3,25,2,5,80\nsounds,2,90,3,20,2,5,55\nwords,1,70,40,15,15,30,5\n"
    config = LesionFitConfig(**keys, profiles=file("profiles.csv", profiles))
    fits = lesion_fit.run(config, Context()).tables["fits"]
    lesions = file("fits.csv", fits.assign(misfit=fits.patient == "words").to_csv(index=False))
    with pytest.raises(UserError, match=r"visits 1, 2.*\n.*visit=\.\.\."):
        run(**keys, lesions=lesions)
    with pytest.raises(UserError, match="dislex=spreading"):
        run(**keys | {"model": PAPER}, lesions=lesions, visit=1)
    result = run(**keys, lesions=lesions, visit=1, treatment={"size": 8})
    treated, notices = result.tables["scenarios"], " ".join(result.notices)
    assert "words: The lesion does not fit" in notices and "Built in by assumption" in notices
    assert "is a prediction of the model, and no finding" in notices
    first = fits[fits.visit == "1"].reset_index(drop=True)
    pd.testing.assert_frame_equal(*(t[["lexical", "phonological"]] for t in (treated, first)))
    assert treated.lesioned.tolist() == pytest.approx(first.fitted_correct.tolist(), abs=0.01)


def test_lesions_that_were_fitted_with_a_history_are_treated_with_it_or_not_at_all(keys, file):
    # Without no_response, fitted_correct is a share of the attempts, and the lesion is rescaled.
    profiles = "patient,correct,semantic,formal,mixed,unrelated,nonword,no_response\n"
    profiles += "A,60,3,25,2,5,80,15\n"
    history = file("h.csv", "patient,from_age,to_age,use_en\nA,0,15,1\n")
    config = LesionFitConfig(**keys, profiles=file("profiles.csv", profiles), history=history)
    fits = lesion_fit.run(config, Context()).tables["fits"]
    write_table(fits, lesions := file("fits.csv", ""))
    for more in ({}, {"patients": file("p.csv", "patient,age,baseline_en\nA,60,30%\n")}):
        with pytest.raises(UserError, match=r"lesion of A: It was fitted with .* history=FILE"):
            run(**keys, **more, lesions=lesions)
    other = file("other.csv", "patient,from_age,to_age,use_en,use_es\nA,0,15,0.5,0.5\n")
    with pytest.raises(UserError, match="history=FILE"):
        run(**keys, lesions=lesions, history=other)
    with pytest.raises(UserError, match=r"another lexicon.*lexicon\.words"):
        run(**keys | {"lexicon": {}}, lesions=lesions, history=history)
    treated = run(**keys, lesions=lesions, history=history, sessions=1).tables["scenarios"]
    assert treated.phonological[0] == fits.phonological[0]


def test_the_lesions_of_release_0_2_are_scaled_to_their_baselines(keys, file):
    rows = "patient,language,lexical,phonological,caution,switching,fitted_correct\n"
    rows += "SE,en,0.5,0.1,1.5,0.25,0.3\nMax,en,0.1,0.4,0,0.25,0.2\n"
    result = run(**keys, lesions=file("fits.csv", rows), sessions=2)
    assert result.tables["scenarios"].lesioned.tolist() == pytest.approx([0.3, 0.2], abs=0.01)
    assert any("does not record its lexicon" in notice for notice in result.notices)


@pytest.mark.parametrize("model", [PAPER, SPREADING])
def test_an_earlier_score_or_else_a_rating_shapes_the_speakers(keys, file, model):
    rows = "patient,age,aoa_es,aoa_en,post_exposure_es,baseline_es,baseline_en,"
    rows += "self_rating_es,self_rating_en,pre_score_en\n"
    own = {"plain": ",,", "poor": "7,2,", "good": "7,7,", "scored": "7,7,50%", "lone": ",3,"}
    rows += "".join(f"{name},30,0,3,0.7,0.1,0.1,{cells}\n" for name, cells in own.items())
    keys |= {"model": model, "instances": 2, "patients": file("p.csv", rows), "sessions": 1}
    result = run(**keys)
    table = result.tables["scenarios"].query("language == 'en'").set_index("patient")
    assert table.healthy.scored == pytest.approx(0.5, abs=0.05)
    assert table.healthy.poor + 0.05 < table.healthy.good
    assert table.life.tolist() == ["bin", *["rebuilt"] * 3, "bin"]
    assert "Set top_rating" in result.tables["flags"].query("patient == 'lone'").flag.iloc[0]
    with pytest.raises(UserError, match="row 3: a self-rating is 7, above top_rating=5"):
        run(**keys, top_rating=5)


def test_a_choice_is_checked_under_the_other_model_even_without_frequencies(keys, file):
    table = words().rename(columns={"es": "gl", "es_ipa": "gl_ipa"})
    keys["lexicon"]["words"].write_text(table.to_csv(index=False))
    rows = (
        "patient,age,aoa_gl,aoa_en,post_exposure_gl,baseline_gl,baseline_en\nA,40,0,3,0.5,0.3,0.3\n"
    )
    result = run(**keys | {"model": PAPER}, patients=file("p.csv", rows), sensitivity=True)
    assert set(result.tables["sensitivity"].model) == {"kiran2013", "spreading"}
    assert "cannot tell" in result.finding


def test_many_instances_go_five_at_a_time_and_through_the_cache(keys, file, tmp_path, monkeypatch):
    sizes, start = [], Stroke.__init__
    monkeypatch.setattr(Stroke, "__init__", lambda s, own: sizes.append(len(own)) or start(s, own))
    keys |= {"model": PAPER, "patients": file("p.csv", "patient,age,baseline_en\nA,40,30%\n")}
    context = Context(cache=DiskCache(tmp_path / "cache"))
    many = run(context, **keys | {"instances": 7}, sessions=2).tables["recovery"]
    assert sizes == [5, 2] and context.cache.describe().count("7 entries")
    assert many.query("session == 0").accuracy.mean() == pytest.approx(0.3, abs=0.01)
    five = run(context, **keys | {"instances": 5}, sessions=2).tables["recovery"]
    assert five.equals(many[many.instance < 5])


def test_a_users_rule_teaches_in_treatment_too(keys, file, tmp_path, monkeypatch):
    rule = "from simlab.dislex.network.rules import Hebb\n\n\nclass Same(Hebb):\n    pass\n"
    file("therapy_rules.py", rule)
    monkeypatch.chdir(tmp_path)
    history = file("h.csv", "from_age,to_age,use_en\n0,3,1\n")
    keys |= {"patients": file("p.csv", "patient,baseline_en\nA,10%\n"), "history": history}
    own, usual = (
        run(**keys | {"model": PAPER | rules}, sessions=3).tables["recovery"].accuracy
        for rules in ({"pathway_rule": "therapy_rules.Same"}, {})
    )
    assert own.tolist() == pytest.approx(usual.tolist(), abs=0.02) and own[3] > own[0]


def test_the_grid_of_monolinguals_crosses_age_and_exposure(keys):
    keys["lexicon"] |= {"languages": "en"}
    result = scenario_grid.run(ScenarioGridConfig(**keys), Context())
    assert len(result.tables["scenarios"]) == 16 and result.metrics["exposure_effect"] > 0
    assert [len(plot.draw().axes) for plot in result.plots] == [1]


@pytest.mark.slow
def test_the_papers_patients_under_spreading():
    metrics = run(model=spreading_model(), instances=2).metrics
    assert metrics["baselines_missed"] == 0 and metrics["first_session_share"] < 0.25
    assert 0.1 < metrics["transfer_ratio"] < 0.45


def test_patients_and_probes_may_share_a_workbook_and_a_header(keys, tmp_path):
    patients = pd.DataFrame({"patient": ["A"], "age": 40, "baseline_en": 0.2})
    probes = pd.DataFrame({"patient": "A", "session": range(4), "phase": list("AABB")})
    probes = probes.assign(correct=[4, 4, 8, 9], trials=20)
    with pd.ExcelWriter(book := tmp_path / "study.xlsx") as writer:
        patients.to_excel(writer, sheet_name="People", index=False)
        probes.to_excel(writer, sheet_name="Probes", index=False)
    together = run(**keys, patients=book, probes=book).metrics["probe_error"]
    for name, table in (("patients", patients), ("probes", probes)):
        keys[name] = tmp_path / f"{name}.csv"
        table.rename(columns={"patient": "code"}).to_csv(keys[name], index=False)
    assert run(**keys, columns={"patient": "code"}).metrics["probe_error"] == together > 0
