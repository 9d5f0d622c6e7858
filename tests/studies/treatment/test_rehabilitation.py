import json

import pandas as pd
import pytest
import torch

from simlab.cli import main
from simlab.dislex.assessment.tasks import naming
from simlab.dislex.clinical.patients import PAPER_PATIENTS
from simlab.dislex.lexicon.words import lexicon_template, load_lexicon
from simlab.dislex.network.scenarios import EXPOSURES, scenario
from simlab.dislex.network.speaker import Speaker
from simlab.dislex.training.batches import train
from simlab.errors import UserError
from simlab.studies import rehabilitation, rehabilitation_fit, scenario_grid
from simlab.studies.rehabilitation.keys import RehabilitationConfig
from simlab.studies.rehabilitation_fit.keys import RehabilitationFitConfig
from simlab.studies.result import Context
from simlab.studies.scenario_grid.keys import ScenarioGridConfig
from simlab.studies.scenario_grid.study import SCENARIO
from tests.dislex.small_speakers import words

PATIENTS = """\
patient,age,aoa_en,aoa_es,aoa_fr,post_exposure_en,post_exposure_es,post_exposure_fr,\
baseline_en,baseline_es,baseline_fr,treated,sessions
../$a$,40,5,0,,0.5,0.5,,20%,10%,,es,6
English,41,0,12,,high,low,,30%,15%,,EN,
older,50,7,0,,mod,mod,,10%,30%,,en,
French,40,5,,0,0.5,,0.5,20%,,20%,fr,
"""


@pytest.fixture
def keys(tmp_path):
    words().to_csv(tmp_path / "words.csv", index=False)
    (tmp_path / "patients.csv").write_text(PATIENTS)
    return {
        "lexicon": {"words": tmp_path / "words.csv"},
        "model": {"rows": 15, "columns": 16},
        "patients": tmp_path / "patients.csv",
        "instances": 3,
        "device": "cpu",
    }


def run(**keys):
    return rehabilitation.run(RehabilitationConfig(**{"sensitivity": False} | keys), Context())


def test_a_mixed_cohort(keys, monkeypatch):
    born, newborn = [], Speaker.newborn
    monkeypatch.setattr(Speaker, "newborn", lambda *a: born.append(a) or newborn(*a))
    result = run(**keys, sessions=4)
    recovery = result.tables["recovery"]
    assert pd.isna(result.metrics["models_disagree"])  # as the other model was not tried
    assert len(born) == 6  # the first and the third patient share one life
    assert list(recovery) == ["patient", "treated", "instance", "session", "language", "accuracy"]
    sessions = recovery.groupby("patient").session.max().to_dict()
    assert sessions == {"../$a$": 6, "English": 4, "older": 4}
    start = recovery.query("session == 0").groupby(["patient", "language"]).accuracy.mean()
    assert start.tolist() == pytest.approx([0.2, 0.1, 0.3, 0.15, 0.1, 0.3], abs=0.01)
    assert "no clinical advice" in result.notices[0]
    assert "French: The lexicon lacks fr" in result.notices[1]
    assert [section.title for section in result.sections][-1] == "Patient older"

    header, *rows = PATIENTS.splitlines()
    keys["patients"].write_text(f"{header}\n{rows[2]}\n")
    alone = run(**keys, sessions=4).tables["recovery"]
    assert alone.equals(recovery.query("patient == 'older'").reset_index(drop=True))


def test_a_missing_language_comes_with_the_template(keys, tmp_path):
    header, *rows = PATIENTS.splitlines()
    keys["patients"].write_text("\n".join([header, rows[0], rows[3]]))
    result = run(**keys | {"lexicon": {}, "instances": 1})
    result.files["words_template.csv"](tmp_path / "template.csv")
    assert pd.read_csv(tmp_path / "template.csv").concept.equals(lexicon_template().concept)
    assert "cannot tell" in result.finding
    keys["patients"].write_text(f"{header}\n{rows[3]}\n")
    with pytest.raises(UserError, match=r"no patient can be simulated.*lacks fr.*lexicon\.words"):
        run(**keys)


def test_from_a_fit_to_a_report_with_probes_and_schedules(keys, tmp_path):
    known = {"truth": {"rate": 0.02, "trials": 200}, "treatment": {"size": 30}}
    fit = rehabilitation_fit.run(RehabilitationFitConfig(**keys, **known), Context())
    assert [fit.metrics["rate"], fit.metrics["transfer"]] == pytest.approx([0.02, 0.7], rel=0.2)
    assert "simulated" in fit.title and [len(plot.draw().axes) for plot in fit.plots] == [3]
    fit.tables["simulated_probes"].to_csv(tmp_path / "probes.csv", index=False)
    typed = [f"{name}={tmp_path / name}.csv" for name in ("patients", "probes")]
    typed += [f"lexicon.words={tmp_path / 'words.csv'}", "model.rows=15", "model.columns=16"]
    typed += ["instances=3", "treatment.rate=0.02", "treatment.transfer=0.7", "plots=1"]
    out = tmp_path / "out"
    assert main(["experiment=rehabilitation_schedules", *typed, f"hydra.run.dir={out}"]) == 0
    metrics = json.loads((out / "metrics.json").read_text())
    assert metrics["probe_error"] < 4 < 10 < metrics["probe_error_no_change"]
    assert metrics["gain_untrained_words"] < 0.05 < metrics["gain_untreated"]
    assert pd.read_csv(out / "match_groups.csv").matched.tolist() == ["both"] * 3
    assert pd.read_csv(out / "schedules.csv").groupby("patient").size().tolist() == [5] * 3
    assert len(list((out / "figures").glob("patient*.png"))) == 1


def write_probes(path, patients, words="trained"):
    phases = ["baseline"] * 2 + ["treatment"] * 2
    rows = [
        (name, session, phase, code, words, 3 + session, 20)
        for name in patients
        for code in ("es", "en")
        for session, phase in enumerate(phases)
    ]
    columns = ["patient", "session", "phase", "language", "set", "correct", "trials"]
    pd.DataFrame(rows, columns=columns).to_csv(path, index=False)
    return path


def test_probes_with_unknown_sets_or_another_count_of_sessions_are_named(keys, tmp_path):
    probes = write_probes(tmp_path / "probes.csv", ["../$a$", "older"], words="set A")
    result = run(**keys, probes=probes)
    assert any("the set is not called trained" in notice for notice in result.notices)
    flags = result.tables["flags"]
    assert flags.patient.tolist() == ["../$a$", "French"]
    assert "gives 6 sessions, but the probes count as 4" in flags.flag[0]
    assert run(**keys, probes=probes, sessions_per_probe=3).tables["flags"].patient.tolist() == [
        "French"
    ]


def test_a_fit_names_the_probes_of_a_language_that_it_does_not_know(keys, tmp_path):
    probes = write_probes(tmp_path / "probes.csv", ["../$a$", "older"])
    table = pd.read_csv(probes)
    table.loc[(table.patient == "older") & (table.language == "es"), "language"] = "esp"
    table.to_csv(probes, index=False)
    config = RehabilitationFitConfig(**keys | {"instances": 1}, probes=probes)
    result = rehabilitation_fit.run(config, Context())
    assert any("older in esp" in notice for notice in result.notices)
    assert result.metrics["error_no_change"] == pytest.approx(17.5)  # without the lone transfer


def test_schedules_are_compared_within_each_pair_of_languages(keys):
    table = words()
    table.assign(fr=table.es, fr_ipa=table.es_ipa).to_csv(keys["lexicon"]["words"], index=False)
    result = run(**keys, sessions=2, treatment={"schedules": "alternating", "size": 20})
    means = result.tables["schedule_means"]
    assert means.groupby("languages").patients.agg(list).to_dict() == {
        "en and es": [3] * 3,
        "en and fr": [1] * 3,
    }
    start = result.tables["gains"].query("set == 'trained'").merge(result.tables["scenarios"])
    gap = (start.before - 100 * start.baseline).abs().max()
    assert any(f"start up to {gap:.0f} points" in notice for notice in result.notices)


def test_a_table_too_large_is_refused_before_any_training(keys):
    header, row, *_ = PATIENTS.splitlines()
    keys["patients"].write_text("\n".join([header, *(f"{k}{row[:-1]}500" for k in range(30))]))
    with pytest.raises(UserError, match="the limit of one run"):
        run(**keys | {"instances": 100})


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")
def test_a_gpu_gives_what_the_cpu_does(keys):
    keys["treatment"] = {"size": 30}
    cpu, gpu = (run(**keys | {"device": name}).tables["recovery"] for name in ("cpu", "cuda"))
    assert (cpu.accuracy - gpu.accuracy).abs().mean() < 0.03
    fit = rehabilitation_fit.run(RehabilitationFitConfig(**keys | {"device": "cuda"}), Context())
    assert fit.metrics["error_held_out"] < fit.metrics["error_no_change"]


def test_the_grid_has_every_scenario(keys):
    del keys["patients"]
    config = ScenarioGridConfig(**keys | {"instances": 1}, delays=[0, 700])
    result = scenario_grid.run(config, Context())
    table = result.tables["scenarios"]
    assert list(table)[:7] == [*SCENARIO, "instance", "language", "accuracy"]
    assert table.groupby(SCENARIO).size().tolist() == [2] * 64
    early, late = result.tables["aoa_curve"].query("language == 'en'").accuracy
    assert early > late + 0.2 and result.metrics["exposure_effect"] > 0
    assert [len(plot.draw().axes) for plot in result.plots] == [2, 1]


@pytest.mark.slow
def test_the_64_scenarios_lie_near_the_papers_ranges():
    result = scenario_grid.run(ScenarioGridConfig(delays=[0]), Context())
    ends = [result.metrics[name] for name in ("lowest_l1", "highest_l1", "highest_l2")]
    assert ends == pytest.approx([0.70, 0.97, 0.98], abs=0.1)
    table = result.tables["scenarios"]
    assert table.query("language == 'en'").groupby("aoa").accuracy.mean().is_monotonic_decreasing
    spanish = table.query("language == 'es'").groupby("exposure_l1").accuracy.mean()
    assert spanish.diff().min() > -0.005 and spanish.iloc[-1] > spanish.iloc[0] + 0.1


@pytest.mark.slow
@pytest.mark.xfail(strict=True, reason="a late L2 wins too few units from the maps' random start")
def test_very_late_english_is_within_ten_points_of_the_papers_lowest():
    lives = [scenario(40, 30, EXPOSURES[-1], instance=n) for n in range(5)]
    named = [naming(train(load_lexicon(), life))[1].double().mean() for life in lives]
    assert sum(named) / 5 == pytest.approx(0.75, abs=0.1)


@pytest.mark.slow
def test_the_papers_patients():
    result = run(sensitivity=True)
    metrics, table = result.metrics, pd.read_csv(PAPER_PATIENTS, index_col="patient")
    start = result.tables["recovery"].query("session == 0")
    errors = start.pivot_table("accuracy", "patient", "language").add_prefix("baseline_") - table
    assert (errors.abs() < 0.01).sum().sum() == 34
    assert metrics["first_session_share"] < 0.25 and 0.1 < metrics["transfer_ratio"] < 0.45
    baselines = [metrics["rho_treated_baseline"], metrics["rho_untreated_baseline"]]
    assert baselines == pytest.approx([0.40, 0.50], abs=0.005)
    utba09 = result.tables["choices"].set_index("patient").loc["UTBA09"]
    assert utba09.gains_more == "cannot tell" and "rate of learning" in utba09.doubt
    assert metrics["rho_treated"] > baselines[0] and "in-sample" in result.finding
    assert run(treatment={"transfer": 0}).metrics["gain_untreated"] == pytest.approx(0, abs=1e-3)
