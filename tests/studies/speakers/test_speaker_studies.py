import io
from dataclasses import asdict, dataclass, replace

import pandas as pd
import pytest

from simlab.dislex import (
    Architecture,
    Life,
    Model,
    Speaker,
    assess,
    lesion,
    lexicon_template,
    load_lexicon,
    naming,
    plot_map,
    train,
)
from simlab.dislex.lesions import sweep
from simlab.errors import UserError
from simlab.progress import Monitor
from simlab.studies import acquisition, lesion_sweep, lexicon_calibration
from simlab.studies.acquisition.keys import AcquisitionConfig
from simlab.studies.lesion_sweep.keys import LesionSweepConfig
from simlab.studies.lexicon_calibration.keys import LexiconCalibrationConfig
from simlab.studies.result import Context
from simlab.studies.schemas.dislex import spreading_model
from simlab.studies.shared.speakers.inputs import lexicon_of, model_of
from simlab.studies.shared.speakers.method import lexicon_notices

LIFE = Life(epochs=150, delay=10, exposure_l1=0.5, exposure_l2=0.5)


@pytest.fixture
def small(tmp_path):
    lexicon_template()[::10].to_csv(tmp_path / "words.csv", index=False)
    return {
        "device": "cpu",
        "instances": 2,
        "lexicon": {"words": tmp_path / "words.csv"},
        "model": {"rows": 10, "columns": 12, "half_life": 20},
        "speaker": {"epochs": 150, "delay": 10, "exposure_l1": 0.5, "exposure_l2": 0.5},
    }


def second_instance(config):
    return train(lexicon_of(config), replace(LIFE, instance=1), model_of(config))


def draw_all(result):
    for plot in result.plots:
        plot.draw().savefig(io.BytesIO(), format="png", dpi=30)


def test_the_sweep_holds_what_lesioning_one_speaker_gives(small):
    config = LesionSweepConfig(**small, lesion={"scale_l2": 0.5}, per_word=True)
    result = lesion_sweep.run(config, Context())
    table = result.tables["sweep"]
    assert ",".join(table).startswith("instance,site,damage,strength,task,language,accuracy")
    assert table.groupby(["site", "damage"]).strength.nunique().min() >= 10
    assert table[["accuracy", *sweep.ERRORS]].sum(axis=1).tolist() == pytest.approx(
        [1] * len(table)
    )
    speaker = second_instance(config)
    for kind in (
        ("production", "noise", 0.5),
        ("l2_map", "focal", 0.8),
        ("translation", "diffuse", 0.4),
    ):
        words = assess(lesion(speaker, *kind, scale_l2=0.5))
        where = "instance == 1 and site == @kind[0] and damage == @kind[1] and strength == @kind[2]"
        expected = words.groupby(["task", "language"], sort=False).correct.mean()
        assert table.query(where).accuracy.tolist() == pytest.approx(expected.tolist())
        assert result.tables["words"].query(where).outcome.tolist() == words.outcome.tolist()
    assert result.metrics["mean_accuracy"] == pytest.approx(table.accuracy.mean())
    groups = table.groupby(["site", "damage", "strength", "task", "language"], sort=False)
    assert result.tables["means"].sd.tolist() == pytest.approx(groups.accuracy.std().tolist())
    assert "by 1 in L1's parts and by 0.5 in L2's" in " ".join(result.method)
    draw_all(result)


def test_a_sweep_with_a_route_cut_reports_on_the_task_that_has_lost_it(small):
    reading = asdict(Architecture.load("reading")) | {"starts": {}}
    keys = {"sites": "semantic_map", "damage": "focal", "strengths": [0, 1]}

    def sweep(**cut):
        config = LesionSweepConfig(**small, architecture=reading, lesion=keys | cut)
        result = lesion_sweep.run(config, Context())
        means = result.tables["means"].query("task == 'reading'")
        return result.finding, means.groupby("strength").accuracy.mean()

    (_, whole), (finding, cut) = sweep(), sweep(cut="spelling_to_sound")
    assert min(*whole, cut[0]) > 0.8 and cut[1] == 0 and "cut, halves reading" in finding


def test_one_condition_without_categories_or_a_second_language_still_reports(small):
    words = small["lexicon"]["words"]
    pd.read_csv(words).drop(columns="category").to_csv(words, index=False)
    small["speaker"]["delay"], small["instances"] = 150, 1
    keys = {"sites": "semantic_map", "damage": "focal", "strengths": 0.1}
    result = lesion_sweep.run(LesionSweepConfig(**small, lesion=keys), Context())
    assert len(result.tables["sweep"]) == 6 and "at a strength of 0.1 leaves" in result.finding
    assert "L2 was never heard" in result.notices[-2]
    assert "little there to spare or to harm: naming in English, comp" in result.notices[-1]
    draw_all(result)


def test_a_fraction_above_one_is_refused_before_training():
    with pytest.raises(UserError, match=r"lesion\.strengths.* 2 .*diffuse"):
        lesion_sweep.run(LesionSweepConfig(lesion={"strengths": [0, 2]}), Context())


def test_half_loss_is_interpolated():
    key = {"site": "s", "damage": "d", "task": "t", "language": "l"}
    summary = pd.DataFrame({**key, "strength": [0.2, 0.4, 0.6], "accuracy": [0.7, 0.3, 0.5]})
    assert sweep.half_loss(summary, pd.Series({("t", "l"): 0.8})).half_loss[0] == pytest.approx(
        0.35
    )
    for never_or_already_halved in (0.5, 1.4):
        assert sweep.half_loss(summary, pd.Series({("t", "l"): never_or_already_halved})).empty


def test_one_strong_lesion_gives_no_half_loss_and_two_name_their_span(small):
    def run(*strengths):
        keys = {"sites": "production", "damage": "noise", "strengths": strengths}
        return lesion_sweep.run(LesionSweepConfig(**small, lesion=keys), Context())

    assert "halves" not in run(9).finding and run(9).tables["half_loss"].empty
    assert run(0, 9).finding.endswith("interpolated between 0 and 9.")


def test_tables_too_long_for_memory_are_refused_before_training():
    strengths = {"strengths": [step / 1000 for step in range(1000)]}
    for study, config in (
        (lesion_sweep, LesionSweepConfig(instances=10_000, lesion=strengths)),
        (lesion_sweep, LesionSweepConfig(instances=100, detail=100, per_word=True)),
        (acquisition, AcquisitionConfig(instances=10_000, assess_every=1)),
    ):
        with pytest.raises(UserError, match="the limit of one run is 5,000,000"):
            study.run(config, Context())


def test_acquisition_follows_learning_and_saves_speakers(small, tmp_path):
    config = AcquisitionConfig(**small, assess_every=40, save_speakers=2)
    result = acquisition.run(config, Context())
    table = result.tables["performance"]
    assert list(table) == ["instance", "epoch", "task", "language", "accuracy"]
    curve = table.query("instance == 1 and task == 'naming'").groupby("epoch").accuracy.mean()
    expected = naming(second_instance(config))
    assert curve.index.tolist() == [0, 40, 80, 120, 150]
    assert curve[0] < 0.2 < 0.8 < curve[150] == pytest.approx(expected.double().mean())
    words = result.tables["words"].groupby(["instance", "task", "language", "category"]).correct
    categories = result.tables["categories"].set_index(list(words.mean().index.names)).accuracy
    assert categories.to_dict() == pytest.approx(words.mean().to_dict())
    result.files["speakers/speaker_1.pt"](tmp_path / "saved.pt")
    assert naming(Speaker.load(tmp_path / "saved.pt")).equal(expected)
    assert [each.vectors.shape[0] for each in result.embeddings] == [30] * 3
    draw_all(result)


def test_the_calibration_error_is_the_distance_to_the_targets(small):
    def metrics(l1, l2):
        config = LexiconCalibrationConfig(**small, target={"l1": l1, "l2": l2})
        return lexicon_calibration.run(config, Context()).metrics

    found = metrics(0, 0)
    assert metrics(found["naming_l1"] - 0.1, found["naming_l2"] - 0.1)["rmse"] == pytest.approx(0.1)


def test_a_maps_legend_has_every_category_whatever_its_name():
    words = lexicon_template()[:3].assign(category=["other", "_tools", ""])
    speaker = train(load_lexicon(words), Life(epochs=5), Model(rows=3, columns=3))
    labels = [text.get_text().strip() for text in plot_map(speaker).legends[0].texts]
    assert labels == ["_tools", "other", "none of these"]


def test_a_category_written_once_for_several_rows_is_pointed_out():
    words = lexicon_template()[:3].assign(category=["animal", "", ""])
    notices = lexicon_notices(AcquisitionConfig(), load_lexicon(words))
    assert "no category: cat, horse." in notices[1]


@pytest.fixture
def history(tmp_path):
    rows = ["patient,from_age,to_age,use_es,use_en,use_fr", "P1,0,2,1,0,0", "P1,2,9,.4,.5,.1"]
    (tmp_path / "history.csv").write_text("\n".join([*rows, "P2,0,8,0,1,0"]), "utf-8")
    return tmp_path / "history.csv"


def test_a_history_is_followed_in_years(small, history):
    del small["speaker"]
    result = acquisition.run(AcquisitionConfig(**small, history=history, patient="p1"), Context())
    curve = result.tables["performance"].query("task == 'naming' and language == 'en'")
    assert curve.age.unique().tolist() == [0, 2.5, 5, 7.5, 9]
    assert result.finding.startswith("At the age of 9 speakers name")
    assert "French, which the speaker lacks" in " ".join(result.notices)
    assert result.tables["history"].to_epoch.tolist() == [40, 180]
    assert result.plots[0].draw().axes[0].get_xlabel() == "Age in years"
    config = LesionSweepConfig(**small, history=history, patient="P1", lesion={"sites": "l2_map"})
    healthy = lesion_sweep.run(config, Context()).metrics["healthy_naming_l2"]
    assert healthy == pytest.approx(result.metrics["naming_l2"])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "histories of P1, P2. Choose one with patient="),
        ({"patient": "P1", "speaker": {"age": 5}}, "row 3: the period ends at 9, past"),
        ({"patient": "P1", "speaker": {"delay": 5}}, "takes the place of speaker.delay"),
        ({"patient": "P1", "speaker": {"aoa": 18}}, "takes the place of speaker.aoa"),
        ({"patient": "P2", "lexicon": {"languages": "es"}}, "row 4: this person never used es"),
        ({"patient": "P1", "model": {"constants": {"decay": 1}}}, "have a constant decay"),
        ({"patient": "P1", "model": {"map_rule": "os.getcwd"}}, "a class with a method move"),
    ],
)
def test_keys_that_do_not_fit_together_are_named(history, keys, message):
    with pytest.raises(UserError, match=message):
        acquisition.run(AcquisitionConfig(history=history, **keys), Context())


def test_every_study_takes_a_monolingual_spreading_speaker(small):
    small["lexicon"]["languages"] = "en"
    small["model"] = asdict(spreading_model()) | small["model"] | {"pathway_rate": 0.01}
    learnt = acquisition.run(AcquisitionConfig(**small), Context())
    swept = lesion_sweep.run(LesionSweepConfig(**small), Context())
    fitted = lexicon_calibration.run(LexiconCalibrationConfig(**small), Context())
    assert fitted.metrics["naming_l1"] == pytest.approx(learnt.metrics["naming_l1"], abs=1e-6)
    assert learnt.metrics["naming_l1"] > 0.9 and "naming_l2" not in learnt.metrics
    means = swept.tables["means"]
    assert set(means.site) == {"production", "comprehension", "semantic_map", "l1_map"}
    assert means[["accuracy", *sweep.ERRORS]].sum(axis=1).tolist() == pytest.approx(
        [1] * len(means)
    )
    for result in (learnt, swept):
        assert "no effect: speaker.delay, speaker.exposure_l2" in " ".join(result.notices)
        assert "Spanish" not in result.finding + result.method[0] + result.method[1]
        draw_all(result)


def test_a_monitor_sees_learning_before_the_run_ends(small):
    class Recording(Monitor):
        watching = True

        def scalar(self, name, value, step):
            seen.append((name, step, value))

        def image(self, name, pixels, step):
            seen.append((name, step, pixels.shape))

    seen = []
    context = Context(progress=lambda *_: seen.append(("progress", 0, 0)), monitor=Recording())
    table = acquisition.run(AcquisitionConfig(**small), context).tables["performance"]
    expected = table.query("instance == 0 and task == 'naming' and language == 'en'")
    curve = [(step, value) for name, step, value in seen if name == "first_speaker/naming/en"]
    assert curve == list(zip(expected.epoch, expected.accuracy, strict=True))
    names = [name for name, _, _ in seen]
    assert "progress" in names[names.index("first_speaker/map_semantic") :]
    assert names.count("each_speaker/naming/es") == 2
    assert ("first_speaker/map_en", 150, (140, 168, 3)) in seen


def test_an_open_history_ends_at_the_speakers_age_and_its_first_language_is_pointed_out(small):
    history = small["lexicon"]["words"].with_name("history.csv")
    history.write_text("from_age,to_age,use_en,use_es\n0,2,100,0\n2,,60,40\n", "utf-8")
    config = LesionSweepConfig(
        **small | {"speaker": {"age": 4}}, history=history, lesion={"sites": "l1_map"}
    )
    result = lesion_sweep.run(config, Context())
    assert result.tables["history"].to_age.tolist() == [2, 4]
    assert "set lexicon.languages=[en,es]" in " ".join(result.notices)


@pytest.mark.parametrize("readout", ["peak", "spreading"])
def test_the_report_says_why_translation_can_survive_its_lesion(small, readout):
    small["model"]["readout"] = readout
    cut = {"sites": "translation", "damage": "diffuse", "strengths": [0, 1]}
    result = lesion_sweep.run(LesionSweepConfig(**small, lesion=cut), Context())
    translated = result.tables["means"].query("task == 'translation'").accuracy.tolist()
    survives = min(translated) > 0.8
    if survives:
        assert "at a strength of 1 leaves translation" in result.finding
        assert "({:.0%} and {:.0%} when healthy)".format(*translated) in result.finding
    assert survives == ("through its meaning" in " ".join(result.notices)) == (readout != "peak")


@dataclass(frozen=True)
class Sparse:
    winners: int
    threshold: float = 0.1

    def connect(self, weights, source, target, rate):
        return weights


def test_a_users_constants_keep_their_types_and_go_to_one_part():
    def rule(readout="peak", **constants):
        keys = {"pathway_rule": f"{__name__}.Sparse", "readout": readout, "constants": constants}
        return model_of(AcquisitionConfig(model=keys)).pathway_rule

    assert repr(rule(winners=3, threshold=0)) == "Sparse(winners=3, threshold=0.0)"
    for keys, message in (
        ({}, "Sparse needs model.constants.winners"),
        ({"winners": 2.5}, "whole number"),
        ({"winners": 3, "threshold": 0.2, "readout": "spreading"}, "of Sparse and Spreading"),
    ):
        with pytest.raises(UserError, match=message):
            rule(**keys)
