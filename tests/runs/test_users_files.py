"""simlab removes only what it wrote, unchanged since, and never an input."""

import json
import os
import shutil
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

from simlab import ledger

RUN, SWEEP = Path("run"), Path("sweep")
HERE = ("hydra.run.dir=run", "figures=false")
MANY = ("-m", "hydra.sweep.dir=sweep", "figures=false")


def put(*paths):
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    return paths


def are_kept(paths):
    return all(path.read_text() == "mine" for path in paths)


def test_files_put_in_an_interrupted_runs_folder_are_kept(toy):
    assert toy("hydra.run.dir=run", "fault=late") == 130
    mine = put(RUN / "curve.csv", RUN / "figures/mine.png", RUN / "saved/mine.txt")
    assert toy(*HERE, "data=run/curve.csv") == 0
    assert are_kept(mine) and len(pd.read_csv(RUN / "results/curve.csv")) == 4
    assert not (RUN / "saved/toy.txt").exists()


@pytest.mark.parametrize(
    ("word", "kept"),
    [
        ("data=run/curve.csv", "curve.csv"),
        ("data=link.csv", "curve.csv"),
        ("data=run/saved", "saved/toy.txt"),
        ("experiment=run/config.yaml", "config.yaml"),
    ],
)
def test_an_input_is_kept_even_if_simlab_wrote_it(toy, word, kept):
    assert toy("hydra.run.dir=run", "fault=late") == 130
    if "link" in word:
        Path("link.csv").symlink_to(RUN / kept)
    before = (RUN / kept).stat().st_ino, (RUN / kept).read_bytes()
    assert toy(*HERE, word, "fault=none", "seed=1") == 0
    assert before == ((RUN / kept).stat().st_ino, (RUN / kept).read_bytes())
    assert (RUN / "results/report.html").exists()


def test_finished_results_stay_when_their_marker_is_deleted(toy):
    assert toy(*HERE) == 0
    before = (RUN / "curve.csv").read_bytes()
    (RUN / "provenance.json").unlink()
    assert toy(*HERE, "seed=1") == 0
    assert (RUN / "curve.csv").read_bytes() == before != (RUN / "results/curve.csv").read_bytes()


def test_extending_a_sweep_keeps_what_the_user_added_or_edited(toy):
    assert toy(*MANY, "fault=none,bug") == 1
    mine = put(SWEEP / "figures/mine.png", SWEEP / "errors/notes.txt")
    assert toy(*MANY, "seed=0,1") == 0
    assert are_kept(mine) and not (SWEEP / "errors/job_1.txt").exists()
    assert len(pd.read_csv(SWEEP / "curve.csv")) == 8
    mine += put(SWEEP / "summary.csv", SWEEP / "multirun.yaml")
    assert toy(*MANY, "seed=0,1,2") == 0
    assert are_kept(mine) and len(pd.read_csv(SWEEP / "results/summary.csv")) == 3
    job = next(SWEEP.glob("seed-2_*")).name
    assert f'href="../{job}/report.html"' in (SWEEP / "results/report.html").read_text("utf-8")


def test_a_sweeps_own_table_is_kept_while_any_job_reads_it(toy):
    assert toy(*MANY, "seed=0,1") == 0
    before = (SWEEP / "curve.csv").read_bytes()
    assert toy(*MANY, "data=toy.yaml,sweep/curve.csv") == 0
    assert (SWEEP / "curve.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("name", "harm"),
    [
        ("curve.csv", ""),
        ("curve.csv", None),
        ("curve.csv", "label,x,y\ntoy,0,99\n"),
        ("metrics.json", ""),
        ("provenance.json", "{"),
        ("saved/toy.txt", ""),
        (ledger.LEDGER, "\0"),
    ],
)
def test_a_job_with_a_damaged_file_is_done_again_once(toy, name, harm):
    assert toy(*MANY, "seed=0,1") == 0
    whole, file = (SWEEP / "curve.csv").read_bytes(), next(SWEEP.glob("seed-1_*")) / name
    file.unlink() if harm is None else file.write_text(harm)
    (SWEEP / "provenance.json").write_text("")
    assert toy(*MANY, "seed=0,1") == toy(*MANY, "seed=0,1") == 0
    assert [config.seed for config in toy.calls] == [0, 1, 1]
    assert (SWEEP / "curve.csv").read_bytes() == whole
    if harm and name != ledger.LEDGER:
        assert file.read_text() == harm


def test_a_ledger_cannot_name_a_file_outside_its_folder(tmp_path):
    mine = put(tmp_path / "mine.txt", tmp_path / "run/other.txt")
    sha256 = ledger.digest(mine[0])
    ledger.record(tmp_path / "run", {"../mine.txt": sha256, str(mine[0]): sha256})
    ledger.withdraw(tmp_path / "run", [])
    assert are_kept(mine)


def test_results_among_the_inputs_are_told_from_the_data(toy):
    data = Path("data")
    mine = put(data / "a.csv", data / "first/b.csv", data / "other/provenance.json")
    for folder in ("data", "data/first", "second"):
        assert toy("data=data", f"hydra.run.dir={folder}", "figures=false") == 0
    assert toy("-m", "data=data", "seed=0,1", "hydra.sweep.dir=data/sweep", "figures=false") == 0
    shutil.copytree("second", data / "copy", ignore=shutil.ignore_patterns(".*", "saved"))
    mine += put(data / "copy/patient.txt", data / "copy/probes.csv")
    put(data / "first/curve.csv")  # as when it is saved again from Excel
    files = {path for path in data.rglob("*") if path.is_file() and f"{os.sep}." not in str(path)}
    assert files - ledger.results_in(data) == set(mine)
    records = [json.loads(path.read_text()) for path in data.glob("[fs]*/**/provenance.json")]
    assert len({record["inputs"]["data"]["sha256"] for record in records}) == 1


@pytest.mark.skipif(os.name != "posix", reason="submitit needs POSIX signals")
@pytest.mark.parametrize(
    "launcher", ["local", pytest.param("submitit_local", marks=pytest.mark.slow)]
)
def test_workers_end_when_their_command_is_killed(shell, launcher):
    words = ["experiment=errand.ErrandConfig", *MANY, "seed=0,1", "mishap=wait"]
    if launcher == "local":
        words.append("hydra.launcher.n_jobs=2")
    process = shell.start(*words, f"hydra/launcher={launcher}")
    shell.until(lambda: 0 in shell.starts)
    workers = psutil.Process(process.pid).children(recursive=True)
    process.kill()

    def is_alive(worker):
        try:
            return worker.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 60
    while any(map(is_alive, workers)) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert workers and not any(map(is_alive, workers))
