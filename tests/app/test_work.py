"""A work's folder, and the forms' ties to the experiments."""

from io import BytesIO

import pytest
from openpyxl import load_workbook

from simlab.app import commands
from simlab.app.analyses import TEMPLATES, USUAL, blank_workbook
from simlab.app.work import begin, every_work
from simlab.cli import main
from simlab.config.compose import compose
from simlab.config.experiments import load_experiment
from simlab.errors import UserError

FILLED = {
    "responses": [
        [f"00{p}", item, (p + len(item)) % 9 + 1, 10] for p in range(4) for item in ("a", "bb")
    ],
    "transcripts": [["007", "aphasia", "The boy is on the stool."]],
    "probes": [
        ["007", n, "baseline" if n < 4 else "treatment", "trained", n, 20] for n in range(1, 8)
    ],
    "profiles": [["007", "pre", 58, 12, 37, 10, 18, 8, 32]],
    "patients": [["007", 42, 0, 6, 0.55, 0.45, 0.15, 0.25]],
    "history": [[0, 25, 1, 0], [25, 55, 0.5, 0.5]],
}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("experiment", USUAL)
def test_the_example_and_the_filled_in_workbook_are_read_with_no_question(experiment):
    work = begin(experiment)
    assert set(work.usual) <= {*work.keys, *work.experiment.groups}
    reading = commands.read(work)
    assert not reading.questions and not reading.fault
    if experiment == "rasch_score":  # its items must be the calibration's
        return
    key = work.usual[0]
    book, saved = load_workbook(BytesIO(blank_workbook(work.keys, key))), BytesIO()
    for row in FILLED[key]:
        book.active.append(row)
    book.save(saved)
    work.add(key, [("mine.xlsx", BytesIO(saved.getvalue()))])
    reading = commands.read(work)
    assert not reading.questions and not reading.fault
    if key != "transcripts":
        assert TEMPLATES[key].split() in [preview.headers for preview in reading.previews]


def test_the_workbook_for_trials_of_naming_is_read_by_lesion_fit():
    work, saved = begin("lesion_fit"), BytesIO()
    book = load_workbook(BytesIO(blank_workbook(work.keys, "responses")))
    for item, response in [("dog", "correct"), ("cat", "semantic"), ("apple", "nonword")]:
        book.active.append(["007", "pre", item, response])
    book.save(saved)
    work.add("responses", [("mine.xlsx", BytesIO(saved.getvalue()))])
    reading = commands.read(work)
    assert not reading.questions and not reading.fault
    assert ["patient", "visit", "item", "response"] in [each.headers for each in reading.previews]


def test_typed_text_reaches_the_run_as_it_was_typed():
    work, texts = begin("rasch_fit"), ["007", "no", "1e3", "${oc.env:HOME}", "a,b", "'\"]\\"]
    choices = {"ignore": texts, "where.Größe (cm)": texts[3], "prior": "wide", "trials": 20}
    work.choose(choices)
    assert work.choices == choices
    config = compose(load_experiment(str(work.file)), []).config
    assert config.ignore == texts and config.where == {"Größe (cm)": texts[3]}
    assert config.mixture == compose(work.experiment, ["prior=wide"]).config.mixture


@pytest.mark.parametrize("experiment", USUAL)
def test_no_key_that_names_code_or_a_path_can_be_set(experiment):
    work = begin(experiment)
    closed = [name for name, key in work.keys.items() if key.takes_code or key.is_path]
    for name in [*closed, "study", "hydra.run.dir", "defaults"]:
        for value in ("mine.Code", ["mine.Code"], {"entry": "mine.Code"}):
            with pytest.raises(UserError):
                work.choose({name: value})
    assert work.choices == {}


def test_uploads_stay_in_their_folder_and_replace_nothing():
    work = begin("perplexity")
    names = ["../../a.txt", "/b.txt", "C:\\c.txt", "con.txt", "lab/José 1.txt"]
    work.add("transcripts", [(name, BytesIO(b"first")) for name in names])
    with pytest.raises(UserError, match=r"José 1\.txt was not added"):
        work.add("transcripts", [(names[-1], BytesIO(b"second"))])
    folder = work.inputs / "transcripts"
    stored = {
        path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*.txt")
    }
    safe = ["._/._/a.txt", "_/b.txt", "C__c.txt", "_con.txt", "lab/José 1.txt"]
    assert stored == dict.fromkeys(safe, "first")
    assert work.choices == {"transcripts": str(folder)}


def test_a_copy_outlasts_its_original_and_deleting_spares_the_users_own_file():
    work = begin("effect_sizes")
    assert main([f"experiment={work.file}", "figures=false", f"hydra.run.dir={work.results}"]) == 0
    work.add("probes", [("probes.csv", BytesIO(b"patient\n"))])
    (work.results / "notes.txt").write_text("mine")
    copy = work.copy()
    work.delete()
    assert [path.name for path in work.folder.rglob("*") if path.is_file()] == ["notes.txt"]
    assert list(every_work()) == [copy.name]
    assert copy.choices == {"probes": str(copy.inputs / "probes" / "probes.csv")}
    assert (copy.inputs / "probes" / "probes.csv").read_text() == "patient\n"


def test_without_the_extra_the_command_says_how_to_install_it(monkeypatch, capsys):
    monkeypatch.setattr("simlab.app.find_spec", lambda name: None)
    assert main(["app"]) == 2
    assert 'pip install ".[app]"' in capsys.readouterr().err
