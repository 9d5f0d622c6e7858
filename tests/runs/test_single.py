import hashlib
import json
import os
import socket
from dataclasses import replace
from functools import partial
from html.parser import HTMLParser
from pathlib import Path

import markdown
import numpy as np
import pandas as pd
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from simlab.cli import main
from simlab.runs import figures
from simlab.runs.folder import new_folder
from simlab.studies.result import Histogram, Plot
from tests import toy as study

RUN = Path("run")
HERE = ("hydra.run.dir=run", "figures=false")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_run_leaves_its_whole_record_and_opens_no_connection(toy, capsys, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a connection"))
    Path("input.csv").write_text("x")
    assert toy("data=input.csv", "seed=4") == 0
    (folder,) = Path("outputs/toy").iterdir()
    said = capsys.readouterr().out
    assert said.startswith("The curve of toy ends at") and str(folder / "report.html") in said
    y = pd.read_csv(folder / "curve.csv").y.tolist()
    metrics = json.loads((folder / "metrics.json").read_text())
    assert metrics == {"end": pytest.approx(y[-1]), "miss": 1, "n": 4, "none": None}
    record = json.loads((folder / "provenance.json").read_text())
    assert record["inputs"]["data"]["sha256"] == hashlib.sha256(b"x").hexdigest()
    assert record["seed"] == 4 and record["versions"]["pandas"] == pd.__version__
    assert (folder / "figures/toy.pdf").read_bytes().startswith(b"%PDF")
    assert (folder / "saved/toy.txt").read_text() == "saved"
    board = EventAccumulator(str(folder)).Reload()
    assert [event.value for event in board.Scalars("curve/toy")] == pytest.approx(y)
    assert board.Scalars("metrics/n")[0].value == 4
    png = (folder / "figures/toy.png").read_bytes()
    assert board.Images("figures/toy")[0].encoded_image_string == png


def test_a_runs_config_repeats_it(toy):
    assert toy(*HERE, "label=007", "where.x=no", "curve.slope=3", "seed=2") == 0
    assert main(["experiment=run/config.yaml", "hydra.run.dir=again é,[1]"]) == 0
    assert toy.calls[0] == toy.calls[1]
    assert (RUN / "curve.csv").read_text() == Path("again é,[1]/curve.csv").read_text()


def test_a_finished_run_is_never_overwritten(toy, capsys):
    assert toy(*HERE) == 0
    before = contents(RUN)
    assert toy(*HERE, "seed=1") == 2
    assert "holds the results of another run" in capsys.readouterr().err
    assert contents(RUN) == before and len(toy.calls) == 1


def test_runs_that_start_in_the_same_second_get_their_own_folders(tmp_path):
    assert [new_folder(tmp_path / "now").name for _ in range(3)] == ["now", "now_2", "now_3"]


def test_an_input_in_the_run_folder_is_never_overwritten(toy):
    RUN.mkdir()
    (RUN / "curve.csv").write_text("mine")
    assert toy(*HERE, "data=run/curve.csv") == 0
    assert (RUN / "curve.csv").read_text() == "mine"
    assert (RUN / "results/provenance.json").exists()


def test_a_folder_that_cannot_be_made_is_refused_before_the_work(toy, capsys):
    assert toy("hydra.run.dir=toy.yaml/run") == 2
    assert "cannot be written in" in capsys.readouterr().err and not toy.calls


@pytest.mark.parametrize(("fault", "status"), [("input", 2), ("interrupt", 130)])
def test_a_study_that_stops_leaves_nothing(toy, fault, status):
    assert toy(f"fault={fault}") == status
    assert not Path("outputs").exists()


def test_an_interrupted_folder_has_no_marker_and_the_next_run_clears_it(toy):
    assert toy("hydra.run.dir=run", "fault=late", "label=old") == 130
    assert (RUN / "curve.csv").exists() and not (RUN / "provenance.json").exists()
    (RUN / "notes.txt").write_text("mine")
    assert toy(*HERE) == 0
    assert (RUN / "provenance.json").exists() and (RUN / "notes.txt").exists()
    assert not (RUN / "saved/old.txt").exists()


def test_a_plotting_fault_costs_only_that_figure(toy):
    assert toy("hydra.run.dir=run", "fault=plot") == 1
    assert len(pd.read_csv(RUN / "curve.csv")) == 4
    assert "The figure toy could not be drawn" in (RUN / "report.html").read_text("utf-8")


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_users_text_stays_text_everywhere(toy):
    label = '=../../<script>"$x_$"</script>\t![i](a.png) 漢'
    assert toy("hydra.run.dir=deep/run", f"label={label}") == 0
    folder = Path("deep/run")
    assert set(contents(Path())) - set(contents(folder)) == {Path("toy.yaml")}
    page = Page((folder / "report.html").read_text("utf-8"))
    assert "script" not in page.tags and page.text.count(label) > 8
    for address in page.addresses:
        assert address.startswith(("data:", "#", "figures/", "curve.csv"))
    assert set(pd.read_csv(folder / "curve.csv").label) == {f"'{label}"}
    (event,) = EventAccumulator(str(folder)).Reload().Tensors("finding")
    shown = Page(markdown.markdown(event.tensor_proto.string_val[0].decode()))
    assert shown.tags == {"p"} and label.split() == shown.text.split()[-3:]
    (labels,) = folder.glob("projector/*.labels.tsv")
    assert [line.count("\t") for line in labels.read_text("utf-8").splitlines()] == [1] * 5


def test_a_users_dollar_braces_stay_text_when_the_config_is_replayed(toy, monkeypatch):
    Path("${HOME}").mkdir()
    monkeypatch.chdir("${HOME}")
    words = ["experiment=../toy.yaml", r"label=\${seed} \\\${x}", "data=a.csv"]
    assert toy(*words, *HERE) == toy(*words, "-m", "seed=range(1)", "figures=false") == 0
    assert main(["experiment=run/config.yaml", "hydra.run.dir=again"]) == 0
    assert toy.calls[0].label == r"${seed} \${x}" and toy.calls[0].data.parent.name == "${HOME}"
    assert toy.calls[0] == toy.calls[1] == toy.calls[2]


def test_live_curves_and_pictures_are_written_once(toy, monkeypatch, capsys):
    def run(config, context, whole=study.run):
        for step in range(4):
            context.monitor.scalar("curve/toy", step, step)
        context.monitor.image("map", np.zeros((2, 3, 3), np.uint8), 7)
        return whole(config, context)

    monkeypatch.setattr(study, "run", run)
    assert toy(*HERE) == 0
    assert "tensorboard --logdir run" in capsys.readouterr().err
    board = EventAccumulator(str(RUN)).Reload()
    assert [event.value for event in board.Scalars("curve/toy")] == [0, 1, 2, 3]
    assert [(each.step, each.width) for each in board.Images("map")] == [(7, 3)]
    assert board.Scalars("metrics/n")[0].value == 4


def test_weights_arrive_as_histograms_while_a_study_runs_and_at_its_end(toy, monkeypatch):
    weights = torch.tensor([[0.0, 0.0, 0.0], [0.51, 1.0, torch.nan]])

    def run(config, context, whole=study.run):
        context.monitor.histogram("weights/live", weights, 3)
        return replace(whole(config, context), histograms=[Histogram("weights/last", weights, 9)])

    monkeypatch.setattr(study, "run", run)
    assert toy(*HERE) == 0
    board = EventAccumulator(str(RUN)).Reload()
    for tag, step in (("weights/live", 3), ("weights/last", 9)):
        (event,) = board.Histograms(tag)
        found = event.histogram_value
        assert (event.step, found.min, found.max, found.num) == (step, 0, 1, 5)
        assert {at: n for at, n in enumerate(found.bucket) if n} == {0: 3, 30: 1, 59: 1}


def test_figures_are_the_same_on_one_core_and_on_two_even_if_a_worker_dies(tmp_path, monkeypatch):
    def plot(number, parent=os.getpid()):  # noqa: B008
        if number == 0 and os.getpid() != parent:
            os._exit(1)
        return study.plot_curve(pd.DataFrame({"x": [0, 1], "y": [0, number]}), study.ToyConfig())

    plots = [Plot(f"p{number}", partial(plot, number), "") for number in range(3)]
    monkeypatch.setattr(figures, "TIMEOUT", 0.5)
    for cores in (1, 3):
        monkeypatch.setattr(figures, "_cores", lambda cores=cores: cores)
        drawings, faults = figures.draw_all(plots, tmp_path / str(cores))
        assert len(drawings) == 3 and not faults
    one, three = ({p.name: p.read_bytes() for p in (tmp_path / n).glob("p*")} for n in "13")
    assert one == three and b"/FontFile2" in one["p0.pdf"]
