import json

import pandas as pd
import pytest
import torch

from simlab.cli import main
from simlab.studies.result import Context
from simlab.studies.virtual_cohort.keys import VirtualCohortConfig
from simlab.studies.virtual_cohort.people import draw_cohort, groups_of
from simlab.studies.virtual_cohort.study import run
from tests.studies.cohort import small

BRIEF = "mixture.chains=2 mixture.warmup=20 mixture.draws=20 mixture.max_draws=20 mixture.starts=4"
SMALL = (
    "groups=[production,semantic_map] size=6 model.rows=15 model.columns=16 history.age=40 "
    "battery.sets=2 instances=5 power.sizes=[4,8] power.lengths=[4,80] power.replicates=50 "
    "power.class_replicates=0"
)


def simlab(experiment, line, folder):
    assert main([f"experiment={experiment}", *line.split(), f"hydra.run.dir={folder}"]) == 0


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home := tmp_path_factory.mktemp("cohort"))
        small.words().to_csv("words.csv", index=False)
        simlab("virtual_cohort", f"{SMALL} {BRIEF} lexicon.words=words.csv", "run")
    return home / "run"


def test_the_report_holds_the_truth_and_says_what_is_left_out(folder):
    assert json.loads((folder / "metrics.json").read_text())["adjusted_rand_index"] > 0.8
    page = (folder / "report.html").read_text("utf-8")
    for phrase in ("simulated data", "grammar, speech planning", "noise with an SD of 0.15"):
        assert phrase in page
    for name in ("responses", "participants", "transcripts"):
        assert set(pd.read_csv(folder / f"{name}.csv")["origin"]) == {"simulated"}
    means = pd.read_csv(folder / "groups.csv", index_col="group")
    assert (means["comprehension"] > means["naming"]).tolist() == [True, False]


def test_the_transcripts_give_the_same_scores_on_the_command_line(folder, monkeypatch):
    monkeypatch.chdir(folder)
    line = "transcripts=transcripts.csv participants=participants.csv reference.path=reference.csv"
    simlab("perplexity", f"{line} figures=false resamples=100", "again")
    columns = ["id", "perplexity", "oov_rate"]
    scores = pd.read_csv("again/scores.csv")[columns]
    assert scores.notna().all(axis=None)
    pd.testing.assert_frame_equal(scores, pd.read_csv("people.csv")[columns])
    assert not {*pd.read_csv("transcripts.csv")["source"]} & {*pd.read_csv("reference.csv")["id"]}


def test_monolinguals_with_spreading_lesions_differ_as_their_lesions_do(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    keys = "dislex=spreading lexicon.languages=en groups=[lexical,phonological] severity=[0.6,0.8]"
    line = f"{SMALL.split(' ', 1)[1]} {BRIEF} {keys} lexicon.words=words.csv figures=false"
    simlab("virtual_cohort", line, "spreading")
    means = pd.read_csv("spreading/groups.csv", index_col="group")
    assert means.comprehension.phonological > 0.9 > 0.5 > means.naming.phonological
    assert means.comprehension.lexical < means.comprehension.phonological - 0.1
    assert means.oov_rate.phonological > means.oov_rate.lexical  # nonwords
    assert "aoa" not in pd.read_csv("spreading/participants.csv")


@pytest.mark.parametrize(
    "keys, message",
    [
        ("groups=[healthy,lexical]", "needs dislex=spreading"),
        ("groups=[healthy,l2_map] lexicon.languages=en", "monolingual speaker has no"),
    ],
)
def test_a_lesion_that_the_speakers_cannot_have_is_refused(keys, message, capsys, tmp_path):
    assert main(["experiment=virtual_cohort", *keys.split(), f"hydra.run.dir={tmp_path}"]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.slow
def test_the_responses_give_the_same_ranking_on_the_command_line(folder, monkeypatch):
    monkeypatch.chdir(folder)
    line = f"responses=responses.csv participants=participants.csv classes=2 {BRIEF}"
    simlab("rasch_compare", f"{line} figures=false", "ranked")
    assert pd.read_csv("ranked/models.csv")["elpd"].equals(pd.read_csv("rasch_models.csv")["elpd"])


@pytest.mark.slow
def test_the_classes_recover_production_and_semantic_lesions_in_sixty_people():
    config = VirtualCohortConfig(
        groups=["production", "semantic_map"], size=30, power={"replicates": 0}
    )
    metrics = run(config, Context()).metrics
    assert metrics["adjusted_rand_index"] > 0.8
    assert metrics["severity_rho_ability"] < -0.6


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
def test_speakers_on_a_gpu_answer_like_those_on_the_cpu():
    def accuracy(device):
        settings = small.config(size=10)
        settings.device, cohort = device, draw_cohort(groups_of(settings), 0)
        sessions, _ = small.examined(settings, cohort)
        assert len(sessions.texts) == 20
        return sessions.responses(cohort, 160).correct.view(2, 10, 2, -1).mean((1, 3)) / 10

    torch.testing.assert_close(accuracy("cuda"), accuracy("cpu"), atol=0.05, rtol=0)
