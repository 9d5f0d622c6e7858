"""`questions.yaml` runs once it is filled in, and keeps what the user gave."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from simlab import ledger
from simlab.cli import main
from simlab.config.compose import compose
from simlab.config.experiments import load_experiment
from simlab.data import shipped
from simlab.errors import UserError
from simlab.questions import OpenQuestions, Option, Question
from simlab.runs.provenance import Provenance
from simlab.runs.questions import write_questions
from tests import toy as study

AWKWARD = ("no", "007", "a: b # c", "${oc.env:HOME}", "two\nlines", "é\u2028seed: 5", "!x", "'")
ORDER = Question(
    "a\nseed: 5.csv",
    "In what order?\x07",
    (Option("visits", choices=AWKWARD, many=True, suggested=AWKWARD), Option("no_such_key")),
    AWKWARD,
)
BLOCK = Question("a.csv", "What is it?", (Option("where.block"), Option("ignore", value="block")))


def written(folder, questions, *words, files=None, multirun=False):
    command = compose(load_experiment("rasch_fit"), words, multirun)
    return write_questions(OpenQuestions(questions, files), command, folder)


def test_it_runs_only_once_filled_in_and_keeps_the_keys_and_the_users_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = ["responses=my file.csv", "where.id=007", "where.block=!0", "missing=[no,-9]"]
    path = written(tmp_path / "run", [ORDER, BLOCK], *words)
    with pytest.raises(UserError, match=r"leaves (visits|where.block) as \?\?\?"):
        compose(load_experiment(str(path)), [])
    text = path.read_text()
    assert "no_such_key" not in text and "You gave '!0'" in text
    text = text.replace("???  # perhaps ", "").replace("where.block: ???\n", "")
    path.write_text(text.replace("# ignore:", "ignore:"))
    monkeypatch.chdir(tmp_path / "run")
    config = compose(load_experiment(str(path)), []).config
    assert (config.visits, config.ignore, config.seed) == (list(AWKWARD), ["block"], 0)
    assert (config.where, config.missing) == ({"id": "007"}, ["no", "-9"])
    assert config.responses == tmp_path / "my file.csv"


def test_a_file_that_was_filled_in_is_never_overwritten(tmp_path):
    question = Question("a", "Who?", (Option("participants", value="people.csv"),))
    first = written(tmp_path, [question], files={"people.csv": "id\n"})
    assert written(tmp_path, [question], files={"people.csv": "id\n"}) == first
    (tmp_path / "people.csv").write_text("id\nP1\n")
    second = written(tmp_path, [question], files={"people.csv": "id\n"})
    assert (second.name, (tmp_path / "people.csv").read_text()) == ("questions_2.yaml", "id\nP1\n")
    config = compose(load_experiment(str(second)), []).config
    assert config.participants == tmp_path / "people_2.csv"


def test_a_sweep_stays_a_sweep(tmp_path):
    path = written(tmp_path, [BLOCK], "seed=1,2", multirun=True)
    command = compose(load_experiment(str(path)), ["where.block=1"])
    assert command.multirun and dict(command.composed.hydra.sweeper.params) == {"seed": "1,2"}


@pytest.fixture
def asking(toy, monkeypatch):
    """The toy study, which now asks for its label and a table, unless its seed is 9."""

    def run(config, context, whole=study.run):
        if config.label == "toy" and config.seed != 9:
            name = Question("", "Which label?", (Option("label"),))
            table = Question("", "Who?", (Option("data", value="people.csv"),))
            raise OpenQuestions([name, table], {"people.csv": "id\n"})
        return whole(config, context)

    def fill_in(folder):
        file = Path(folder, "questions.yaml")
        file.write_text(file.read_text().replace("label: ???", "label: mine"))
        Path(folder, "people.csv").write_text("id\nP1\n")
        return main([f"experiment={file}"])

    monkeypatch.setattr(study, "run", run)
    toy.fill_in = fill_in
    return toy


def test_a_run_stops_with_its_questions_and_the_filled_in_file_runs(asking, capsys):
    assert asking("figures=false", "seed=3") == 2
    (folder,) = Path("outputs/toy").iterdir()
    said = capsys.readouterr().err
    assert "2 questions are open" in said and f"experiment={folder.absolute()}/quest" in said
    assert asking.fill_in(folder) == 0
    (config,) = asking.calls
    assert (config.seed, config.label, config.data.read_text()) == (3, "mine", "id\nP1\n")
    assert len(list(Path("outputs/toy").glob("*/report.html"))) == 1
    assert ledger.results_in(folder) == set(folder.glob("[!.]*"))


@pytest.mark.parametrize("more", [(), ("-m", "seed=0,1"), ("-m", "seed=0,9")])
def test_the_answers_stay_beside_the_results_in_a_chosen_folder(asking, capsys, more):
    assert asking("figures=false", "hydra.run.dir=run", *more) == 2
    assert capsys.readouterr().err.count("Which label?") == 1
    assert asking.fill_in("run") == 0
    assert list(pd.read_csv("run/curve.csv").label) == ["mine"] * (8 if more else 4)
    assert "label: mine" in Path("run/questions.yaml").read_text()
    assert Path("run/people.csv").read_text() == "id\nP1\n"


def test_a_search_keeps_its_sweeper_and_launcher(tmp_path):
    pytest.importorskip("optuna", reason="the search extra is not installed")
    words = ["hydra/sweeper=search", "hydra.sweeper.n_trials=7", "seed=range(0,9)"]
    words += ["hydra/launcher=slurm", "hydra.launcher.partition=cpu"]
    path = written(tmp_path, [BLOCK], *words, multirun=True)
    again = compose(load_experiment(str(path)), ["where.block=1"])
    launcher = again.composed.hydra.launcher
    assert (launcher.partition, launcher.mem_gb, list(again.swept)) == ("cpu", 4, ["seed"])
    assert again.composed.hydra.sweeper.n_trials == 7


def test_a_network_of_the_users_own_does_not_regain_what_it_left_out(tmp_path):
    own = tmp_path / "architecture/mine.yaml"
    own.parent.mkdir()
    paper = (shipped("conf") / "architecture/kiran2013.yaml").read_text()
    own.write_text(paper.replace("  translation: K -> L\n", ""))
    experiment = replace(load_experiment("acquisition"), folders=(tmp_path,))
    command = compose(experiment, ["architecture=mine"])
    path = write_questions(OpenQuestions([]), command, tmp_path / "run")
    config = compose(load_experiment(str(path)), []).config
    assert config == command.config and "translation" not in config.architecture.pathways


def test_the_files_of_a_mapping_are_inputs(tmp_path):
    (file := tmp_path / "a.csv").write_text("x")
    command = compose(load_experiment("acquisition"), [f"lexicon.vectors.own={file}"])
    assert file in command.input_paths
    inputs = Provenance.start("", command.config).inputs
    assert inputs["lexicon.vectors.own"]["sha256"] == ledger.digest(file)
