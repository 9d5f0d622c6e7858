"""The examples, run as a user would run them: from a folder of their own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from simlab.cli import main
from simlab.dislex import Life, Model, Speaker, lexicon_template, naming, train
from tests.dislex.reference import embedded

ROOT = Path(__file__).parents[2]
SMALL = (
    "experiment=lesion_sweep instances=1 figures=false lexicon.words=words.csv model.rows=10 "
    "model.columns=12 model.half_life=20 speaker.epochs=150 speaker.delay=10"
)


@pytest.fixture(autouse=True)
def few_words(tmp_path):
    lexicon_template()[::10].to_csv(tmp_path / "words.csv", index=False)


def in_parallel(words):
    words = f"-m hydra/launcher=local hydra.launcher.n_jobs=2 hydra.sweep.dir=out {words} {SMALL}"
    environment = os.environ | {"PYTHONPATH": str(ROOT), "SIMLAB_CACHE": "cache"}
    subprocess.run([sys.executable, "-m", "simlab", *words.split()], env=environment, check=True)


def test_an_architecture_of_ones_own_and_ojas_rule_run_in_a_parallel_multirun(example):
    example("oja.py")
    shutil.copytree(ROOT / "examples/architecture", "architecture")
    assert len(Path("architecture/mediated.yaml").read_text("utf-8").splitlines()) < 50
    in_parallel(
        "--config-dir . architecture=mediated architecture.sizes.semantic=[11,13] lesion=kiran2013 "
        "model.pathway_rule=oja.Oja model.constants.decay=1,4 lesion.strengths=[0,0.2]"
    )
    tasks = (
        pd.read_csv(max(Path("out").glob("*/means.csv")))
        .groupby(["strength", "task"])
        .accuracy.mean()
    )
    assert tasks[0].min() > 0.75 and tasks[0.2].translation == tasks[0].translation
    assert tasks[0.2].mediated_translation < 0.3
    sweeps = map(pd.read_csv, sorted(Path("out").glob("*/means.csv")))
    # A connection settles at 1 / decay, so the same noise does more harm where decay is greater.
    slow, quick = (
        each.query("task == 'naming'").groupby("strength").accuracy.mean() for each in sweeps
    )
    assert min(slow[0], quick[0]) > 0.8 and quick[0.2] < 0.3 < 0.7 < slow[0.2]
    assert len(list(Path("cache").glob("*.entry"))) == 2


def test_a_conscience_gives_a_late_language_more_units(example):
    example("conscience.py")
    from conscience import Conscience

    models = Model(), Model(rules={"l2_map": Conscience()})
    kohonen, conscience = (train(embedded(), Life(delay=300, epochs=600), each) for each in models)
    units = [len(each.l2.winners().unique()) for each in (kohonen, conscience)]
    assert units[1] > 1.2 * units[0] and naming(conscience)[0].equal(naming(kohonen)[0])


def test_bcm_learns_to_name_and_its_thresholds_follow_their_units(example):
    example("bcm.py")
    words = SMALL.replace("lesion_sweep", "acquisition").split()
    assert (
        main([*words, "hydra.run.dir=out", "model.rules.production=bcm.BCM", "save_speakers=1"])
        == 0
    )
    speaker = Speaker.load("out/speakers/speaker_0.pt")
    assert naming(speaker).float().mean() > 0.8
    # Late in life a word activates its winner alone, so the thresholds sum to 1 / set_point.
    thresholds = speaker.semantic_to_l1.rule_threshold
    assert thresholds[speaker.l1.winners().unique()].sum() == pytest.approx(10, abs=0.5)


def test_crosstalk_is_a_kind_of_damage(example):
    example("crosstalk.py")
    assert main([*SMALL.split(), "hydra.run.dir=out", "lesion.damage=crosstalk.Crosstalk"]) == 0
    sweep = pd.read_csv("out/means.csv")
    named = sweep.query("site == 'production' and task == 'naming'").groupby("strength").accuracy
    # A word's own connection wins until its partner's has the greater share.
    assert named.mean()[0.4] == named.mean()[0] > 0.8 and named.mean()[1] < 0.2
    assert sweep.site.nunique() == 6
