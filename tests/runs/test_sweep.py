import re
from dataclasses import replace
from pathlib import Path

import joblib
import pandas as pd
import pytest
from filelock import FileLock
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from tensorboard.backend.event_processing.data_provider import MultiplexerDataProvider
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
from tensorboard.context import RequestContext
from tensorboard.plugins.base_plugin import TBContext
from tensorboard.plugins.hparams.backend_context import Context
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

from simlab.config.compose import compose
from simlab.config.experiments import load_experiment
from simlab.config.overrides import parse
from simlab.runs.sweeps.plan import plan_sweep, share_cores
from simlab.studies.result import Section, Table
from tests import toy as study

SWEEP = Path("sweep")
HERE = ("-m", "hydra.sweep.dir=sweep", "figures=false")


def table(name, folder=SWEEP):
    return pd.read_csv(folder / name, dtype=str, keep_default_na=False)


def hparams(folder, tag):
    content = EventAccumulator(str(folder)).Reload().PluginTagToContent("hparams")[tag]
    return HParamsPluginData.FromString(content)


def test_a_sweep_merges_its_jobs(toy, capsys):
    assert toy("-m", "label=007,=é", "curve.slope=0,3") == 0
    (folder,) = Path("outputs/toy").iterdir()
    assert "from 1 (label=007 curve.slope=3) to 4 (label=007" in capsys.readouterr().out
    summary = table("summary.csv", folder)
    assert summary[["label", "curve.slope", "status", "miss"]].to_numpy().tolist() == [
        [label, slope, "done", miss]
        for label in ("007", "'=é")
        for slope, miss in (("0", "4"), ("3", "1"))
    ]
    joined = table("curve.csv", folder)
    assert list(joined) == ["job", "label_swept", "curve.slope", "label", "x", "y"]
    own = pd.concat(table("curve.csv", folder / job) for job in summary.folder)
    assert joined[list(own)].to_numpy().tolist() == own.to_numpy().tolist()
    assert joined.label_swept.equals(joined.label)
    report = (folder / "report.html").read_text("utf-8")
    assert report.count("<img") == 2 and report.count('/report.html"') == 4
    assert not list(folder.glob("*/figures"))
    assert summary.folder[1].startswith("label-007,curve.slope-3_")
    job = hparams(folder / summary.folder[1], "_hparams_/session_start_info").session_start_info
    assert job.hparams["label"].string_value == "007"
    assert job.hparams["curve.slope"].number_value == 3


def test_failed_jobs_are_reported_and_the_others_finish(toy, capsys):
    assert toy(*HERE, "fault=input,bug,typo,none") == 1
    assert "[1/4] FAILED: fault=input  no good" in capsys.readouterr().err
    summary = table("summary.csv")
    assert list(summary.status) == ["failed"] * 3 + ["done"]
    assert list(summary.n) == ["", "", "", "4"] and "must be one of" in summary.error[2]
    assert "KeyError" in (SWEEP / "errors/job_1.txt").read_text()
    assert set(table("curve.csv").fault) == {"none"}


def test_bad_input_that_fails_every_job_is_bad_input_and_still_has_a_summary(toy, capsys):
    assert toy("-m", "hydra.run.dir=sweep", "fault=input", "seed=0,1") == 2
    assert capsys.readouterr().err.endswith("simlab: no good\n")
    assert list(table("summary.csv").error) == ["no good"] * 2
    assert "(seed=0) and 1 more failed: no good" in (SWEEP / "report.html").read_text("utf-8")


def test_a_metric_keeps_its_values_when_a_column_of_the_summary_has_its_name(toy, monkeypatch):
    run, metrics = study.run, {"error": 1, "job": 2, "seed": 3}
    monkeypatch.setattr(study, "run", lambda *call: replace(run(*call), metrics=metrics))
    assert toy(*HERE, "seed=0,1") == 0
    assert table("summary.csv").filter(like="_metric").to_numpy().tolist() == [["1", "2", "3"]] * 2


def test_main_tables_with_different_columns_are_joined_by_name(toy, monkeypatch):
    def run(config, context, whole=study.run):
        frame = pd.DataFrame({f"own_{config.seed}": ["é"], "x": [config.seed]})
        return replace(whole(config, context), sections=[Section("", [Table("curve", frame, "")])])

    monkeypatch.setattr(study, "run", run)
    assert toy(*HERE, "seed=0,1") == 0
    joined = "job,seed,own_0,x,own_1\n0,0,é,0,\n1,1,,1,é\n"
    assert (SWEEP / "curve.csv").read_text("utf-8-sig") == joined


def test_several_experiments_each_get_a_sweep(toy):
    Path("steep.yaml").write_text("study: toy\ncurve.slope: 5")
    assert toy(*HERE, "experiment=toy.yaml,steep.yaml", "seed=0,1") == 0
    assert list(table("summary.csv", SWEEP / "toy").miss) == ["1", "1"]
    assert list(table("summary.csv", SWEEP / "steep").miss) == ["9", "9"]


@pytest.mark.parametrize("words", [(), (*HERE, "seed=0,1")])
def test_ctrl_c_stops_the_run_even_if_cleaning_up_after_it_fails(toy, words):
    assert toy(*words, "fault=untidy") == 130
    assert len(toy.calls) == 1


def test_running_again_does_only_what_is_missing(toy):
    assert toy(*HERE, "seed=0,1,2") == 0
    whole = [table(name) for name in ("summary.csv", "curve.csv")]
    cut = SWEEP / whole[0].folder[1]
    (cut / "provenance.json").unlink()  # as a kill in the middle of writing leaves it
    assert toy(*HERE, "seed=0,1,2") == 0
    assert [config.seed for config in toy.calls] == [0, 1, 2, 1]
    assert table("summary.csv").equals(whole[0]) and table("curve.csv").equals(whole[1])
    assert toy(*HERE, "seed=3,2") == 0
    assert len(toy.calls) == 5 and list(table("summary.csv").seed) == ["3", "2"]


def test_ctrl_c_leaves_no_summary_and_says_how_to_go_on(toy, capsys):
    assert toy(*HERE, "fault=none,input") == 1
    capsys.readouterr()
    assert toy(*HERE, "fault=none,interrupt") == 130
    assert "hydra.sweep.dir=sweep" in capsys.readouterr().err
    assert not {"summary.csv", "curve.csv", "provenance.json"} & {p.name for p in SWEEP.iterdir()}


def test_a_changed_config_or_input_is_run_again_and_the_old_results_stay(toy):
    Path("texts").mkdir()
    for text, slope, runs in [("a", 1, 1), ("a", 1, 1), ("b", 1, 2), ("b", 5, 3)]:
        Path("texts/one.txt").write_text(text)
        assert toy(*HERE, "seed=range(1)", "data=texts", f"curve.slope={slope}") == 0
        assert len(toy.calls) == len(list(SWEEP.glob("*/provenance.json"))) == runs
    assert table("summary.csv").miss[0] == "9"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["seed=0,1", "curve.slope=-1"], "curve.slope=-1: it must be"),
        (["sead=0,1"], "Did you mean seed?"),
        (["seed=range(1000000000)"], "1 to 10,000 jobs"),
        (["hydra/launcher=slrum"], "hydra/launcher has no choice slrum. Did you mean slurm?"),
        (["curve.slope=interval(0,1)"], "hydra/sweeper=search"),
        (["seed=0,1", "hydra.sweep.dir=."], "holds other files"),
    ],
)
def test_a_fault_of_the_whole_sweep_is_refused_before_any_job(toy, capsys, words, message):
    assert toy(*HERE, *words) == 2
    assert message in capsys.readouterr().err and not toy.calls


def test_two_sweeps_cannot_share_a_folder_at_once(toy, capsys):
    with FileLock(SWEEP / ".lock"):
        assert toy(*HERE, "seed=0,1") == 2
    assert "Another sweep is running" in capsys.readouterr().err


def test_a_search_in_an_experiment_file_nears_the_optimum_and_resumes(toy, capsys):
    pytest.importorskip("optuna", reason="the search extra is not installed")
    Path("toy.yaml").write_text(
        "study: toy\ndefaults: [{override /hydra/sweeper: search}]\n"
        "hydra: {mode: MULTIRUN, sweeper: {n_trials: 8, params: {curve.slope: 'interval(-1,4)'}}}"
    )
    Path("é, b.csv").touch()
    toy("hydra.sweep.dir=sweep", "label=007", "data=é, b.csv", "languages=[no,1_2]")
    best = pd.read_csv(SWEEP / "summary.csv").miss.min()
    assert best < 0.1 and "The best miss is" in capsys.readouterr().out
    assert f"best_value: {best}"[:20] in (SWEEP / "optimization_results.yaml").read_text()
    assert (SWEEP / "figures/search.png").exists()
    runs = len(toy.calls)
    toy(*HERE, "label=007", "data=é, b.csv", "languages=[no,1_2]")
    assert len(toy.calls) == runs and toy.calls[0].languages == ["no", "1_2"]


@pytest.mark.parametrize(("direction", "best"), [("minimize", "1"), ("maximize", "4")])
def test_a_search_goes_on_after_a_failed_trial(toy, capsys, direction, best):
    pytest.importorskip("optuna", reason="the search extra is not installed")
    search = ["hydra/sweeper=search", "hydra.sweeper.n_trials=9", "curve.slope=-1,0,1"]
    assert toy(*HERE, *search, f"hydra.sweeper.direction={direction}") == 1
    status = table("summary.csv").status
    assert len(status) == 9 and set(status) == {"done", "failed"}
    assert re.search(rf"best miss is {best} \(.*\)\. The curve of", capsys.readouterr().out)
    assert f"best_value: {best}.0" in (SWEEP / "optimization_results.yaml").read_text()


def test_the_objective_can_be_any_metric(toy, capsys):
    assert toy(*HERE, "seed=0,1", "objective=end") == 0
    assert "The objective, end, ranges" in capsys.readouterr().out
    assert toy(*HERE, "seed=0,1", "objective=ned") == 2
    assert "Did you mean end?" in capsys.readouterr().err and len(toy.calls) == 2


@pytest.mark.parametrize(
    ("launcher", "jobs", "overrides", "threads"),
    [
        ("basic", 20, [], None),
        ("local", 20, ["hydra.launcher.n_jobs=8"], 1),
        ("joblib", 3, ["hydra.launcher.n_jobs=3"], 2),
        ("submitit_local", 20, ["hydra.sweeper.max_batch_size=8"], 1),
        ("slurm", 20, [], 2),
    ],
)
def test_jobs_share_eight_cores_without_overlap(
    toy, monkeypatch, launcher, jobs, overrides, threads
):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    monkeypatch.setattr(joblib, "effective_n_jobs", lambda wanted: 8)
    command = compose(load_experiment("toy.yaml"), [f"hydra/launcher={launcher}"], multirun=True)
    assert share_cores(command, jobs) == (overrides, threads)


def test_a_long_sweep_starts_without_composing_every_job_first(toy, monkeypatch):
    composed, compose_job = [], ConfigLoaderImpl.load_sweep_config
    monkeypatch.setattr(
        ConfigLoaderImpl,
        "load_sweep_config",
        lambda *call: composed.append(1) or compose_job(*call),
    )
    assert toy(*HERE, "seed=range(1000)", "fault=interrupt") == 130
    assert len(composed) == len(toy.calls) == 1


@pytest.mark.parametrize(
    ("words", "tried"),
    [
        (["seed=range(1,3)"], {1, 2}),
        (["seed=range(9,2,-3)"], {9, 6, 3}),
        (["seed=range(4,5)"], {4}),
        (["curve.slope=range(0,0.3,0.1)"], {0, 0.1, 0.2}),
    ],
)
def test_a_range_leaves_out_its_end_in_a_search_too(toy, words, tried):
    plugin = pytest.importorskip("hydra_plugins.hydra_optuna_sweeper._impl", reason="no search")
    command = compose(load_experiment("toy.yaml"), ["hydra/sweeper=search", *words], multirun=True)
    (override,) = plan_sweep(command).overrides
    space = plugin.create_optuna_distribution_from_override(parse(override))
    candidates = [*range(11), 0.1, 0.2, 0.3]
    inside = getattr(space, "choices", None) or [c for c in candidates if space._contains(c)]
    assert set(inside) - ({0.1, 0.2, 0.3} if "seed" in override else set()) == tried


def test_two_sweeps_in_one_folder_share_the_hparams_tab(toy):
    assert toy("-m", "figures=false", "hydra.sweep.dir=both/seeds", "seed=0,1") == 0
    assert toy("-m", "figures=false", "hydra.sweep.dir=both/slopes", "curve.slope=0,1") == 0
    runs = EventMultiplexer().AddRunsFromDirectory("both")
    runs.Reload()
    context = Context(TBContext(data_provider=MultiplexerDataProvider(runs, "both")))
    found = context.hparams_metadata(RequestContext(), "")
    columns = context.experiment_from_metadata(RequestContext(), "", True, found, [])
    assert {each.name for each in columns.hparam_infos} == {"study", "seed", "curve.slope"}
    tags = [each.name.tag for each in columns.metric_infos]
    assert tags[:2] == ["Headline/1_miss", "Headline/2_end"] and "metrics/miss" in tags


def test_a_jobs_paths_leave_windows_room_for_the_working_folder(toy):
    long = "x" * 200
    assert toy("-m", f"label=choice({long})", "curve.slope=range(1)", "figures=true") == 0
    files = [path for path in Path("outputs").rglob("*") if "saved" not in path.parts]
    assert max(len(str(path)) for path in files) < 170
