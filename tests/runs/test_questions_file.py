"""`questions.yaml` runs once it is filled in, and keeps what the user gave."""

import pytest

from simlab.config.compose import compose
from simlab.config.experiments import load_experiment
from simlab.errors import UserError
from simlab.questions import OpenQuestions, Option, Question
from simlab.runs.questions import write_questions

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
