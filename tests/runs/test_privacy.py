"""No folder of the user's is named in a report, a sweep's tables or TensorBoard's files."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from simlab.errors import UserError
from tests import toy as study

PRIVATE = ("Clinic", "Smith", "Jones", "Ward")
WITH_PATHS = ("config.yaml", "provenance.json", "multirun.yaml")


@pytest.fixture
def telling(toy, tmp_path, monkeypatch):
    """The toy study, which now repeats its input's path, or refuses it."""

    def run(config, context, whole=study.run):
        text = f"{config.data}: read /ka/, and {config.data.resolve() / 'a.cha'}."
        if not config.data.exists():
            raise UserError(f"{config.data} is missing.")
        return replace(whole(config, context), finding=text, notices=[text], method=[text])

    monkeypatch.setattr(study, "run", run)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("Smith, J", "Smith_J", "Jones_A"):
        (tmp_path / "Clinic" / name).mkdir(parents=True)
        (tmp_path / "Clinic" / name / "probes.csv").write_text(name)
    Path("Clinic/own.yaml").write_text("study: toy")
    return toy


def leaks(tmp_path):
    files = [path for path in Path("Ward").rglob("[!.]*") if path.is_file()]
    assert any(path.name == "report.html" for path in files)
    return [
        (str(path), word)
        for path in files
        for word in (*PRIVATE, tmp_path.name)
        if path.name not in WITH_PATHS
        and word.encode() in path.read_bytes() + bytes(path.relative_to("Ward"))
    ]


@pytest.mark.parametrize(
    "data",
    [
        "Clinic/Smith, J/probes.csv",
        "~/Clinic/Smith_J/probes.csv",
        "{here}/Clinic/Jones_A/../Smith_J/probes.csv",
        "Clinic/Smith_J/",
    ],
)
def test_a_run_names_no_folder(telling, tmp_path, data):
    words = ["experiment=Clinic/own.yaml", f"data={data.format(here=tmp_path)}", "-cd", "Clinic"]
    assert telling(*words, "hydra.run.dir=Ward", "figures=false") == 0
    assert not leaks(tmp_path)
    shown = "probes.csv" if data.endswith("csv") else "[folder]"
    report = Path("Ward/report.html").read_text("utf-8")
    assert f"{shown}: read /ka/" in report and f"data={shown}" in report


@pytest.mark.parametrize(("end", "name"), [("/probes.csv", "probes.csv"), ("", "[folder]")])
def test_a_sweep_numbers_its_inputs_in_place_of_their_folders(telling, tmp_path, end, name):
    paths = [f"{folder}{end}" for folder in ("Clinic/Smith_J", "~/Clinic/Jones_A", "Clinic/Smith")]
    sweep = ["-m", "hydra.sweep.dir=Ward", "figures=false"]
    assert telling(*sweep, f"data=choice('{paths[0]}')") == 0
    assert telling(*sweep, f"data={','.join(paths)}") == 1
    assert not leaks(tmp_path) and len(telling.calls) == 2
    summary = pd.read_csv("Ward/summary.csv")
    assert list(summary.data) == [f"{name} ({number})" for number in (1, 2, 3)]
    assert summary.error[2] == f"{name} is missing."


def test_a_sweep_whose_jobs_all_fail_names_no_folder(telling, tmp_path):
    assert telling("-m", "seed=0,1", "data=Clinic/Smith/none.csv", "hydra.sweep.dir=Ward") == 2
    assert not leaks(tmp_path)
