"""Signals, full disks, missing locks and files that are open elsewhere."""

import errno
import os
import re
import signal
import tempfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.summary.writer.record_writer import RecordWriter

from simlab import storage
from simlab.cli import main
from simlab.runs import console
from simlab.runs.events import LiveBoard

ERRAND = "experiment=errand.ErrandConfig"
SWEEP = ("-m", "hydra.sweep.dir=sweep", "figures=false")
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def curve(folder, tag):
    board = EventAccumulator(str(folder)).Reload()
    return [event.value for event in board.Scalars(tag)] if tag in board.Tags()["scalars"] else []


@posix
def test_sigterm_during_training_exits_143_and_says_how_to_resume(tmp_path, monkeypatch, capsys):
    """In this process, where Lightning is already imported. The next test has one of its own."""
    monkeypatch.setattr(LiveBoard, "scalar", lambda *point: signal.raise_signal(signal.SIGTERM))
    small = "experiment=acquisition instances=1 model.rows=8 model.columns=10 speaker.epochs=20"
    assert main([*small.split(), f"hydra.run.dir={tmp_path}"]) == 143
    said = capsys.readouterr().err
    assert "run the same command again" in said and "Traceback" not in said
    assert not (tmp_path / "provenance.json").exists()


@posix
@pytest.mark.parametrize("launcher", ["basic", pytest.param("local", marks=pytest.mark.slow)])
def test_sigterm_stops_a_sweep_and_the_jobs_that_ended_are_in_tensorboard(shell, launcher):
    sweep = [ERRAND, *SWEEP, "seed=0,1", "mishap=wait", "unlucky=1", f"hydra/launcher={launcher}"]
    process = shell.start(*sweep)
    shell.until(lambda: "[1/2] done" in shell.said and 1 in shell.starts)
    assert curve(next(Path("sweep").glob("seed-0_*")), "metrics/twice") == [0]
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == 143 and "add hydra.sweep.dir=sweep" in shell.said


@posix
def test_a_killed_run_keeps_its_curves_until_the_next_takes_its_folder(shell, toy):
    process = shell.start(ERRAND, "mishap=curve", "hydra.run.dir=run")
    shell.until(lambda: shell.starts and curve("run", "steps") == [0, 1, 4])
    process.kill()
    assert process.wait() == -signal.SIGKILL and curve("run", "steps") == [0, 1, 4]
    assert toy("hydra.run.dir=run", "figures=false") == 0
    assert curve("run", "steps") == [] and len(curve("run", "curve/toy")) == 4


@posix
@pytest.mark.slow
def test_a_killed_task_of_submitit_costs_only_that_job(shell):
    assert shell.run(ERRAND, *SWEEP, "seed=0,1", "mishap=die", "hydra/launcher=submitit_local") == 1
    assert list(pd.read_csv("sweep/summary.csv").status) == ["unfinished", "done"]
    assert "KILLED: seed=0" in shell.said and "No job started" not in shell.said


def failing(monkeypatch, module, name, code, when):
    """Make a function of the system fail as it does on that fault, for some paths."""
    usual = getattr(module, name)

    def fail(*arguments, **options):
        if when(str(arguments[-1])):
            raise OSError(code, os.strerror(code), str(arguments[-1]))
        return usual(*arguments, **options)

    monkeypatch.setattr(module, name, fail)


@pytest.mark.parametrize("lost", ["curve.csv", "toy.pdf", "provenance.json"])
def test_results_that_meet_a_full_disk_are_saved_elsewhere(
    toy, tmp_path, monkeypatch, capsys, lost
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    failing(monkeypatch, os, "replace", errno.ENOSPC, lambda p: p[:3] == "run" and lost in p)
    assert toy("hydra.run.dir=run", f"figures={lost == 'toy.pdf'}") == 1
    said = capsys.readouterr().out
    folder = Path(re.search(r"No space left on device\)\. They are in (.*): move", said)[1])
    assert len(pd.read_csv(folder / "curve.csv")) == 4 and (folder / lost).parent.exists()
    assert (folder / "provenance.json").exists() and len(toy.calls) == 1


def test_with_no_room_anywhere_the_finding_is_still_given(toy, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    failing(monkeypatch, os, "replace", errno.ENOSPC, lambda path: True)
    assert toy("figures=false") == 2
    assert "Make room and run again. The finding was: The curve" in capsys.readouterr().err
    assert not list(tmp_path.glob("simlab-results-*"))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_torch_does_not_hide_a_full_disk(tmp_path, monkeypatch):
    import torch

    monkeypatch.setattr(Path, "open", lambda path, mode: open("/dev/full", mode))  # noqa: SIM115
    with pytest.raises(OSError, match="No space left"):
        storage.save(tmp_path / "a.pt", "speaker", 1, {"weights": torch.zeros(100_000)})


@posix
def test_a_file_system_without_locks_simply_works(toy, monkeypatch):
    import fcntl

    failing(monkeypatch, fcntl, "flock", errno.ENOLCK, lambda operation: True)
    assert toy("figures=false") == toy(*SWEEP, "seed=0,1") == 0
    assert len(pd.read_csv("sweep/curve.csv")) == 8


def test_a_summary_that_is_open_in_excel_is_named_before_any_job_runs(toy, monkeypatch, capsys):
    assert toy(*SWEEP, "seed=range(1)") == 0
    with monkeypatch.context() as windows:
        failing(windows, os, "unlink", errno.EACCES, lambda path: path.endswith("summary.csv"))
        assert toy(*SWEEP, "seed=0,1") == 1
    assert re.search("summary.csv: .* Excel has it open, close it", capsys.readouterr().err)
    assert len(toy.calls) == 1
    assert toy(*SWEEP, "seed=0,1") == 0


def test_the_tensorboard_command_is_quoted_for_the_systems_shell(monkeypatch):
    monkeypatch.setattr(console, "WINDOWS", False)
    assert console.shell_word("my runs/a") == "'my runs/a'"
    monkeypatch.setattr(console, "WINDOWS", True)
    assert console.shell_word(r"outputs\rasch_fit\2027-01-02") == r"outputs\rasch_fit\2027-01-02"
    assert console.shell_word(r"C:\My runs\a,b") == r'"C:\My runs\a,b"'


def test_a_disk_that_fills_ends_the_live_curves_and_not_the_study(tmp_path, monkeypatch):
    def write(records, data):
        raise OSError(errno.ENOSPC, "No space left on device")

    with closing(LiveBoard(lambda: tmp_path)) as board:
        board.scalar("steps", 1, 0)
        monkeypatch.setattr(RecordWriter, "write", write)
        board.scalar("steps", 1, 1)
        assert not board.watching
