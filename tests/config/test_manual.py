import subprocess
import sys
from pathlib import Path

from simlab.cli import main
from simlab.config.experiments import experiment_files
from simlab.config.manual import reference

ROOT = Path(__file__).parents[2]


def test_with_no_experiment_they_are_listed(capsys):
    assert main([]) == 0
    listed = capsys.readouterr().out
    assert all(f"\n  {name} " in listed for name in experiment_files())


def test_help_gives_each_key_with_its_default_and_meaning(toy, capsys):
    assert toy("--help") == 0
    text = " ".join(capsys.readouterr().out.split())
    assert text.startswith("toy: Does it rise?")
    assert "curve.slope=1.0 How fast it rises. (number, at least 0)" in text
    assert "curve.shapes=[line] Its forms. (list: line, square)" in text


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "simlab", "experiment=perplexity", "-h"]
    run = subprocess.run(command, capture_output=True, text=True, check=True, cwd=ROOT)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "pydantic" in imported
    assert not imported & {"torch", "numpy", "pandas", "matplotlib"}


def test_the_reference_is_current():
    assert (ROOT / "docs/reference.md").read_text("utf-8") == reference(), "run `make reference`"
