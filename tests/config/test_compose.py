from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from simlab.config.compose import compose
from simlab.config.experiments import experiment_files, load_experiment
from simlab.config.groups import groups
from simlab.config.keys import defaults_of, find_key, flatten, plain
from simlab.config.manual import settings_of
from simlab.config.overrides import parse
from simlab.config.quoting import as_typed
from simlab.studies.schemas import schemas
from tests.toy import ToyConfig

AWKWARD = ["my data.csv", "niño (1).csv", "[a],b.csv", "a=b&c~.csv", "Bob's.csv", "1_2", "a\\"]


def config(*words):
    return compose(load_experiment("toy.yaml"), words).config


@pytest.mark.parametrize("name", experiment_files())
def test_every_experiment_asks_a_question_and_is_what_help_shows_and_python_gets(name):
    experiment = load_experiment(name)
    command, (values, chosen) = compose(experiment, []), settings_of(experiment)
    assert experiment.question
    composed, shown = flatten(command.values), flatten(defaults_of(experiment.schema)) | values
    assert composed == {key: shown[key] for key in composed}
    for group in experiment.groups:
        assert chosen.get(group) == command.composed.hydra.runtime.choices.get(group)
    if name in schemas():
        found, own = command.config, experiment.content.keys() - {"hydra", "defaults"}
        assert found == experiment.schema(**{key: getattr(found, key) for key in own})


def test_every_study_has_an_experiment_file():
    studies = {load_experiment(name).content["study"] for name in experiment_files()}
    assert studies == set(schemas()) - {"toy"}


def test_typed_text_stays_as_typed(toy):
    found = config("label=1_2", "languages=[no, 007,'a,b']", "where.id=1e3", "+where.año x=true")
    assert (found.label, found.languages) == ("1_2", ["no", "007", "a,b"])
    assert found.where == {"id": ["1e3"], "año x": ["true"]}
    assert config("where={id: 007, x:[a,b]}").where == {"id": ["007"], "x": ["a", "b"]}


@pytest.mark.parametrize("name", AWKWARD)
def test_a_path_needs_no_quoting(toy, name):
    assert config(f"data={name}").data == Path.cwd() / name


def test_a_tilde_is_the_home_folder_and_null_is_no_file(toy):
    assert config("data=~/a.csv").data == Path.home() / "a.csv"
    assert config("data=null").data is None


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("a1é ,=[](){}'\"\\:~&#$_.", min_size=1))
def test_any_text_survives_hydras_grammar(text):
    text = f"x{text}"
    assert parse(f"label={as_typed(find_key(ToyConfig, 'label'), text, False)}").value() == text


def test_in_a_sweep_commas_part_values_unless_the_whole_is_a_path(toy):
    Path("a,b.csv").touch()

    def values(name, text):
        override = parse(f"{name}={as_typed(find_key(ToyConfig, name), text, True)}")
        swept = override.is_sweep_override()
        return list(override.sweep_string_iterator()) if swept else [override.value()]

    assert values("data", "a,b.csv") == ["a,b.csv"]
    assert values("data", "é (1).csv,'c,d.csv'") == ["'é (1).csv'", "'c,d.csv'"]
    assert values("languages", "[no,en],[es,en]") == ["['no','en']", "['es','en']"]


def test_an_experiment_file_keeps_text_and_yields_to_the_command_line(toy):
    Path("toy.yaml").write_text(
        "study: toy\nlabel: 007\nlanguages: [no, en]\nseed: 3\ncurve.slope: 1e-3\n"
        "curve:\n  shapes: square\nwhere:\n  día: 010\n",
        "utf-16",
    )
    found = config("seed=0")
    assert (found.label, found.languages, found.seed) == ("007", ["no", "en"], 0)
    assert (found.curve.slope, found.curve.shapes) == (0.001, ["square"])
    assert found.where == {"día": ["010"]}


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("curve.slop=2", "no key curve.slop. Did you mean curve.slope?"),
        ("+sead=2", "no key sead. Did you mean seed?"),
        ("slope=2", "Did you mean curve.slope?"),
        ("were.id=2", "Did you mean where.id?"),
        ("curve=2", "curve is a group of keys. Set one of them: curve.slope, curve.shapes."),
        ("curve.slope=-1", "curve.slope=-1: it must be greater than or equal to 0."),
        ("curve.slope=nan", "curve.slope=nan: it must be a finite number."),
        ("curve.shapes=[line,sqare]", "sqare: it must be one of line, square. Did you mean square"),
        ("seed=1,2", "Add -m"),
        ("seed=[1", "seed=[1 cannot be read"),
        ("seed=${nothing}", "'nothing' not found"),
        ("data=", "data is empty"),
        ("where=a", "where.NAME=VALUE"),
        ("hydra.run.dri=x", "hydra.run.dri"),
        ("hydra.run.dir=", "hydra.run.dir is empty"),
        ("hydra/launcher=slurm", "hydra/launcher is for a sweep. Add -m"),
        ("hydra.sweep.dir=x", "hydra.sweep.dir is for a sweep. Add -m"),
        ("experiment=acquisition,lesion_sweep", "several experiments, add -m"),
        ("experiment=perplexty", "no experiment perplexty. Did you mean perplexity?"),
        ("experiment=absent.yaml", "absent.yaml: No such file"),
        ("perplexity", "Write experiment=perplexity."),
        ("--seed=1", "no option --seed=1"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(toy, capsys, word, message):
    assert toy(word) == 2
    said = capsys.readouterr().err
    assert message in said and said.count("\n") == 1
    assert not toy.calls and not Path("outputs").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "toy.yaml: it needs a line `study: NAME`"),
        ("study: tyo", "toy.yaml: there is no study tyo. Did you mean toy?"),
        ("study: toy\ncurve: {slop: 1}", "toy.yaml: This experiment has no key curve.slop"),
        ("study: toy\nseed: 1\nseed: 2", "seed is set twice"),
        ("study: toy\ndata: ???", "toy.yaml leaves data as ???. Add data=VALUE."),
        ("defaults: [acquisition]\nspeaker: late", "`defaults:`, as `- override speaker: late`"),
        ("defaults: [acquisition, override speakr: late]", "In 'toy.yaml': Could not override"),
        ("study: toy\n\tseed: 1", "toy.yaml, line 2"),
        ("study: toy\nseed: !!python/name:os.getcwd ''", "toy.yaml, line 2"),
    ],
)
def test_a_fault_in_an_experiment_file_is_named(toy, capsys, text, message):
    Path("toy.yaml").write_text(text)
    assert toy() == 2
    assert message in capsys.readouterr().err


def shipped_config(name, *words):
    return compose(load_experiment(name), words).config


@pytest.mark.parametrize(
    ("name", "group"),
    [("lesion_sweep", group) for group in ("dislex", "speaker", "lesion")]
    + [("rehabilitation", "treatment"), ("rasch_compare", "prior"), ("perplexity", "lm")],
)
def test_every_option_of_a_group_sets_its_keys(name, group):
    for option in groups()[group].options:
        command = compose(load_experiment(name), [f"{group}={option}"])
        assert command.config
        assert groups()[group].values(option).items() <= flatten(command.values).items()


def test_a_users_file_builds_on_ours_and_on_their_own_and_yields_to_a_typed_group(toy):
    Path("base.yaml").write_text(
        "defaults:\n  - lesion_sweep\n  - override speaker: late\n"
        "lexicon:\n  languages: [no, en]\nlesion:\n  damage: noise\n"
    )
    Path("mine.yaml").write_text("defaults: [base]\ninstances: 2\n")
    found = shipped_config("mine.yaml")
    assert found.speaker == shipped_config("lesion_sweep", "speaker=late").speaker
    assert found.speaker != shipped_config("lesion_sweep").speaker
    assert (found.lexicon.languages, found.instances) == (["no", "en"], 2)
    assert found.lesion.damage == ["noise"]
    assert shipped_config("mine.yaml", "lesion=focal").lesion.damage == ["focal"]
    Path("plain.yaml").write_text("study: lesion_sweep\nlesion.damage: noise\n")
    assert shipped_config("plain.yaml", "lesion=focal").lesion.damage == ["focal"]
    typed = shipped_config("plain.yaml", "lesion.damage=diffuse", "lesion=focal")
    assert typed.lesion.damage == ["diffuse"]


def test_help_on_a_users_file_gives_what_hydra_composes(toy, capsys):
    Path("lesion_sweep.yaml").write_text(
        "defaults: [lesion_sweep, _self_, override /speaker: late]\ninstances: 2\n"
    )
    assert toy("experiment=lesion_sweep.yaml", "--help") == 0
    assert {"speaker=late", "speaker.aoa=18", "instances=2"} <= set(capsys.readouterr().out.split())


def test_help_does_not_need_the_launcher_that_a_file_sets_up(toy, capsys):
    Path("toy.yaml").write_text("study: toy\nseed: 4\nhydra: {launcher: {partition: cpu}}")
    assert toy("--help") == 0
    assert "seed=4" in capsys.readouterr().out.split()


def test_what_a_file_leaves_open_is_typed_or_set_by_a_file_that_builds_on_it(toy, capsys):
    Path("toy.yaml").write_text("study: acquisition\ndefaults:\n  - speaker: ???\nseed: ???")
    assert toy("seed=1") == 2
    assert "Add speaker=NAME, one of early, late" in capsys.readouterr().err
    assert toy("--help") == 0
    assert {"speaker=NAME", "seed=???"} <= set(capsys.readouterr().out.split())
    assert config("seed=1", "speaker=late").speaker.aoa == 18
    assert toy("-m", "seed=1", "speaker=early,late", "--cfg", "job") == 0
    Path("mine.yaml").write_text("defaults: [toy, override speaker: late]\nseed: 1")
    assert shipped_config("mine.yaml").speaker.aoa == 18


def test_a_file_that_builds_on_a_search_is_one_and_its_swept_group_beats_its_values(toy):
    pytest.importorskip("optuna", reason="the search extra is not installed")
    Path("mine.yaml").write_text(
        "defaults: [lexicon_calibration]\nspeaker.aoa: 1\n"
        "hydra: {sweeper: {params: {speaker: 'early,late'}}}"
    )
    command = compose(load_experiment("mine.yaml"), [])
    assert command.multirun and command.config.speaker.aoa == 5


def test_cfg_prints_the_checked_config(toy, capsys):
    def printed(*words):
        assert toy("label=007", *words) == 0
        return yaml.safe_load(capsys.readouterr().out)

    assert (
        printed("--cfg", "job")
        == printed("--cfg", "job", "--resolve")
        == plain(config("label=007"))
    )
    assert printed("--cfg", "hydra")["hydra"]["job"]["name"] == "toy"
    assert not toy.calls


def test_a_users_own_option_joins_a_group_and_a_wrong_one_is_named(toy, capsys):
    Path("lab/lm").mkdir(parents=True)
    Path("lab/lm/long.yaml").write_text("order: 5")
    assert toy("experiment=perplexity", "--config-dir", "lab", "lm=long", "--cfg", "job") == 0
    assert yaml.safe_load(capsys.readouterr().out)["lm"]["order"] == 5
    Path("lab/lm/long.yaml").write_text("order: [")
    Path("mine.yaml").write_text("defaults: [perplexity, override lm: long]")
    assert toy("experiment=mine.yaml", "--config-dir", "lab") == 2
    assert 'long.yaml", line 1' in capsys.readouterr().err
    assert toy("-m", "experiment=lesion_sweep", "speaker=early,laet") == 2
    assert "speaker has no choice laet. Did you mean late?" in capsys.readouterr().err
