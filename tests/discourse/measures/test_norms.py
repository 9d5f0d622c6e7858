from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats

from simlab import discourse
from simlab.discourse import Estimator, Norms, Scoring, Transcript, read_transcripts
from tests.discourse.writers import retellings


@pytest.fixture(scope="module")
def examples():
    return read_transcripts(discourse.EXAMPLE_TRANSCRIPTS)


@pytest.fixture(scope="module")
def controls(examples):
    """Each says one word of their own, which only a model that saw them can know."""
    return [replace(t, text=f"{t.text}\nsecret{t.id}") for t in examples[:14]]


def held_out(norms, transcript, source):
    return f"secret{source.id}" in norms.score([transcript]).oov_words(0)


def test_members_meet_one_model_and_others_the_mean_of_all(examples, controls):
    norms, patient = Norms.build(controls), examples[-1]
    table = norms.score([*controls, patient]).table.set_index("id")
    assert sorted(np.bincount(norms.folds)) == [1] * 6 + [2] * 4
    models = [
        Estimator().fit(
            [t.text for t, f in zip(norms.reference, norms.folds, strict=True) if f != k]
        )
        for k in range(10)
    ]
    for member, fold in zip(norms.reference, norms.folds, strict=True):
        expected = models[fold].score([member.text]).table().perplexity[0]
        assert table.perplexity[member.id] == pytest.approx(expected)
    mean = pd.concat([model.score([patient.text]).table() for model in models]).mean()
    for column in ("perplexity", "oov", "oov_rate"):
        assert table[column][patient.id] == pytest.approx(mean[column])
    own, value = table.perplexity[:-1], table.perplexity[patient.id]
    own, value = -(own**-0.5), -(value**-0.5)
    below = stats.t.cdf((value - own.mean()) / own.std() / np.sqrt(1 + 2 / 14), 13)
    assert table.perplexity_z[patient.id] == pytest.approx(stats.norm.ppf(below))
    assert table.perplexity_percentile[patient.id] == pytest.approx(100 * below)


DISGUISES = {
    "copy": lambda t: Transcript("other", t.text),
    "excerpt": lambda t: Transcript("other", t.text[-250:]),
    "retyped": lambda t: Transcript("other", t.text.replace("\n", " ").replace("stool", "chair")),
    "second visit": lambda t: Transcript("other", f"a boy\nsecret{t.id}", person=t.id.upper()),
    "another task": lambda t: Transcript(f"{t.id}_cat", f"a boy\nsecret{t.id}"),
    "a date": lambda t: Transcript(f"{t.id} 2024-05-06", f"a boy\nsecret{t.id}"),
    "a visit elsewhere": lambda t: Transcript("x", f"a boy\nsecret{t.id}", person=f"hc/{t.id}"),
    "another folder": lambda t: Transcript(f"post/{t.id}", f"a boy\nsecret{t.id}"),
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_nobody_is_scored_by_a_model_that_saw_them(controls, disguise):
    source, other = controls[3], DISGUISES[disguise](controls[3])
    assert held_out(Norms.build(controls), other, source)
    with_both = Norms.build([*controls, other])
    assert held_out(with_both, other, source)
    assert held_out(with_both, source, source)
    assert not held_out(with_both, Transcript("stranger", f"the secret{source.id}"), source)


def test_a_later_visit_is_known_by_its_file_though_a_table_named_the_person(controls):
    norms = Norms.build([replace(t, id=f"{t.id}_v1", person=t.id[::-1]) for t in controls])
    later = Transcript("control_04_v2", "a boy\nsecretcontrol_04", person="control_04")
    assert held_out(norms, later, controls[3])
    assert not held_out(norms, replace(later, person="someone else"), controls[3])


@pytest.mark.parametrize("name", ["site{}_{}", "hc{}_v{}"])
def test_a_sites_number_does_not_join_its_people(controls, name):
    people = [Transcript(name.format(n % 2, n), t.text) for n, t in enumerate(controls)]
    assert Norms.build(people).models == 10


def test_neither_order_nor_a_copy_changes_any_score(examples, controls):
    expected = Norms.build(controls).score(examples).table
    again = [replace(controls[0], id="control_01 (copy)", person=""), *reversed(controls)]
    pd.testing.assert_frame_equal(Norms.build(again).score(examples).table, expected)
    assert not Norms.build(controls, seed=1).score(examples).table.equals(expected)


def test_different_people_are_not_taken_for_copies(examples):
    short = [Transcript(name, "i don't know") for name in "ab"]
    assert discourse.find_copies([*examples, *short]) == {}


def test_the_papers_fixed_split(examples, controls):
    norms = Norms.build(controls, train=9)
    table = norms.score([*controls, examples[-1]]).table.set_index("id")
    trained = {t.id for t in norms.training(0)}
    assert len(trained) == 9
    assert set(table.index[table.reason == "every model was trained on this speaker"]) == trained
    assert table.perplexity.count() == 6
    expected = norms.pooled_model().score([examples[-1].text]).table().perplexity[0]
    assert table.perplexity.iloc[-1] == pytest.approx(expected)


def test_a_ready_made_model_does_not_score_its_training_text(examples):
    model = Estimator(3).fit([t.text for t in examples[:5]])
    table = discourse.score_with_model(model, examples[:8]).table
    assert table.perplexity.isna().tolist() == [True] * 5 + [False] * 3


def test_transcripts_without_a_score_say_why(controls):
    texts = {"empty": "", "unknown": "zz qq", "no pair": "zz boy qq", "fine": "the boy"}
    table = Norms.build(controls).score([Transcript(*item) for item in texts.items()]).table
    reasons = [
        "it is empty",
        "every word is out of vocabulary",
        "every n-gram holds an OOV word",
        "",
    ]
    assert table.reason.tolist() == reasons
    assert table.perplexity.isna().tolist() == [True, True, True, False]
    np.testing.assert_allclose(table.oov_rate, [np.nan, 1, 2 / 3, 0])


def test_surprisal_is_in_bits():
    norms = Norms.build([Transcript("corpus", "a b\na c b")])
    [[a, b, unknown, after]] = norms.score([Transcript("new", "a b z a")]).utterances(0)
    assert (a.text, b.surprisal) == ("a", pytest.approx(-np.log2(2 / 7)))
    assert (unknown.oov, after.oov, np.isnan(after.surprisal)) == (True, False, True)


def test_saved_norms_score_the_same_and_still_hold_out(tmp_path, examples, controls):
    norms = Norms.build(controls, Estimator(3, "kneser_ney", "skip"), seed=4)
    norms.save(tmp_path / "norms.pt")
    loaded = Norms.load(tmp_path / "norms.pt")
    pd.testing.assert_frame_equal(loaded.score(examples).table, norms.score(examples).table)
    assert held_out(loaded, DISGUISES["copy"](controls[0]), controls[0])


def test_version_1_norms_still_open():
    norms = Norms.load(Path(__file__).with_name("norms_v1.pt"))
    # It holds two speakers, and each trains the model that scores the other.
    row = norms.score([Transcript("new", "a b")]).table.iloc[0]
    by_model = [
        Estimator().fit([text]).score(["a b"]).table().perplexity[0]
        for text in ("a b\na c b", "b\nb\na")
    ]
    assert (row.perplexity, row.models) == (pytest.approx(np.mean(by_model)), 2)
    assert norms.reading.fillers == ["um"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")
@pytest.mark.parametrize("estimator", [Estimator(), Estimator(4, "kneser_ney", "unk")])
def test_a_gpu_gives_the_same_scores(examples, estimator):
    norms = Norms.build(examples[:30], estimator)
    pd.testing.assert_frame_equal(norms.score(examples, "cuda").table, norms.score(examples).table)


STRAYS = {
    "five words": "the boy is falling down",
    "a note": "recorded in the clinic on tuesday with the new microphone\nconsent forms are in the "
    "second drawer of the cabinet\nplease ask the coordinator before you rename or delete any of "
    "these recordings because the spreadsheet refers to them",
    "codes": " ".join(f"x{n}" for n in range(60)),
    "another language": "der junge ist auf dem stuhl und die mutter ist in der küche\nsie sieht "
    "nicht dass das wasser auf den boden läuft und die kinder sind an der dose mit den keksen",
}


@pytest.mark.parametrize("stray", STRAYS)
def test_a_stray_file_in_the_reference_moves_no_score(examples, stray):
    stray, reference = Transcript("notes", STRAYS[stray]), examples[:8]
    expected = Norms.build(reference).score(examples).table
    table = Norms.build([stray, *reference]).score([*examples, stray]).table
    pd.testing.assert_frame_equal(table[:-1], expected)
    assert table.flag.iloc[-1]


def test_another_story_is_not_ranked_but_empty_speech_is(examples):
    norms = Norms.build(examples[:30])
    others = [Transcript(name, STRAYS[name]) for name in ("a note", "another language")]
    table = norms.score([*others, *examples[30:]]).table
    assert table.flag[:2].tolist() == ["another story", "another language"]
    assert table[:2].filter(regex="_z|_percentile").isna().all(axis=None)
    assert set(table.flag[2:]) == {"", "short"}
    assert norms.score(others, scoring=Scoring(check_topic=False)).table.oov_rate_z.min() > 2


@pytest.mark.parametrize("kind", ["neologisms", "substitutions", "syllables", "one word"])
def test_jargon_is_ranked_as_an_impairment(examples, kind):
    import wordfreq

    random, words = np.random.default_rng(0), wordfreq.top_n_list("en", 9000)
    syllables = [first + vowel for first in "bdfgklmnprst" for vowel in "aeiou"]
    substitute = {
        "neologisms": lambda: "".join(random.choice(syllables, random.integers(1, 4))),
        "substitutions": lambda: words[random.integers(1200, 9000)],
        "syllables": lambda: random.choice(["de", "la", "ta", "na", "se"]),
        "one word": lambda: "tan",
    }[kind]
    spared = words[:120] if kind in ("neologisms", "substitutions") else []
    patients = [
        Transcript(f"p{n}", " ".join(w if w in spared else substitute() for w in t.text.split()))
        for n, t in enumerate(examples[20:30])
    ]
    table = Norms.build(examples[:20]).score(patients).table
    assert set(table.flag) == {""}
    assert table.oov_rate_z.min() > 1.645


def test_real_stories_are_told_apart(outside):
    pieman, baseball = (retellings(outside, s) for s in ("pieman", "baseball"))
    for own, other in ((pieman, baseball), (baseball, pieman)):
        flags = Norms.build(own[:20]).score([*own, *other]).table.flag
        assert flags.tolist() == [""] * len(own) + ["another story"] * len(other)


def test_version_2_norms_still_open():
    norms = Norms.load(Path(__file__).with_name("norms_v2.pt"))
    assert [(t.covariates, t.timing) for t in norms.reference] == [
        ({"age": 70.0}, {"speech_rate": 120.0}),
        ({"age": 60.0}, {}),
    ]
    before = Norms.load(Path(__file__).with_name("norms_v1.pt"))
    new = [Transcript("new", "a b")]
    assert norms.score(new).table.perplexity[0] == before.score(new).table.perplexity[0]


@pytest.mark.slow
@pytest.mark.parametrize("size", [5, 10, 20])
def test_few_new_healthy_speakers_pass_the_limit_of_small_norms(outside, size):
    people, stream = retellings(outside), np.random.default_rng(size)
    tables = []
    for seed in range(max(100, 1500 // size)):
        dealt = [people[n] for n in stream.permutation(len(people))]
        norms = Norms.build(dealt[:size], seed=seed, reading=discourse.Reading(language="en"))
        tables.append(norms.score(dealt[size : size + 50]).table.filter(regex="_z"))
    z = pd.concat(tables)
    signs = [-1 if name.startswith(("core_lexicon", "mlu")) else 1 for name in z]
    rates = (z * signs > 1.645).mean()
    print(size, rates.round(3).to_dict())
    assert rates.between(0.01, 0.06).all()


@pytest.mark.slow
def test_random_halves_of_real_speakers_differ_at_the_nominal_rate(outside):
    people, stream = retellings(outside), np.random.default_rng(0)
    tests = []
    for split in range(300):
        dealt = [people[n] for n in stream.permutation(len(people))]
        norms = Norms.build(dealt[:58], seed=split, reading=discourse.Reading(language="en"))
        table = norms.score(dealt).table.assign(group=np.repeat(["a", "b"], 58))
        tests.append(discourse.pairwise_tests(table, discourse.MAIN_MEASURES, ["words"]))
    rates = (
        (pd.concat(tests).set_index("measure")[["p", "p_adjusted"]] < 0.05)
        .groupby("measure")
        .mean()
    )
    print(rates)
    assert ((rates >= 0.02) & (rates <= 0.09)).all(axis=None)


@pytest.mark.parametrize("shorter", ["by nature", "by cutting"])
def test_a_difference_made_by_length_alone_vanishes_in_real_speakers(outside, shorter):
    people = retellings(outside)
    if shorter == "by nature":
        people = sorted(people, key=lambda t: -t.words)
    else:
        people[58:] = [Transcript(t.id, " ".join(t.text.split(" ")[:200])) for t in people[58:]]
    table = Norms.build(people[:58]).score(people).table.assign(group=np.repeat(["a", "b"], 58))
    [test] = discourse.pairwise_tests(table, ["core_lexicon"], ["words"]).itertuples()
    assert (test.p < 1e-6, test.p_adjusted > 0.05) == (True, True), test
