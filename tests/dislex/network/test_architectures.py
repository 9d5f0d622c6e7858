"""Declared networks: the classic dissociations, a third language, and what is refused."""

from dataclasses import replace
from functools import cache
from math import prod

import pandas as pd
import pytest
import torch
from scipy import stats

from simlab.dislex import (
    L1,
    L2,
    Architecture,
    Life,
    Model,
    Speaker,
    Spreading,
    assess,
    lesion,
    load_lexicon,
    matching,
    naming,
    read_histories,
    train,
)
from simlab.dislex.assessment.outcomes import related_in_meaning
from simlab.dislex.lexicon.spelling import encode_spellings
from simlab.dislex.network import hearing
from simlab.dislex.network.maps import squared_distances
from simlab.dislex.training import resources
from simlab.errors import UserError
from simlab.runs.cache import DiskCache
from tests.dislex.reference import (
    SMALL,
    embedded,
    few_words,
    identical,
    many_languages,
    short_life,
    small_speaker,
)
from tests.dislex.small_speakers import words

PAPER, CPU = Architecture.load("kiran2013"), torch.device("cpu")


def extended(base=PAPER, **entries):
    return replace(base, **{part: getattr(base, part) | own for part, own in entries.items()})


def small(architecture, lexicon=None, cache=None, **life):
    model = replace(SMALL, architecture=architecture)
    return train(lexicon or few_words(), short_life(**life), model, cache=cache)


@cache
def reference(name):
    return train(embedded(), model=Model(architecture=Architecture.load(name)))


def accuracy(speaker):
    return assess(speaker).groupby("task").correct.mean()


def test_repetition_and_naming_dissociate_doubly():
    speaker = reference("repetition")
    healthy = accuracy(speaker)
    conduction = accuracy(lesion(speaker, "heard_to_spoken", "diffuse", 1))
    semantic = accuracy(lesion(speaker, "semantic_map", "noise", 0.7))
    assert healthy.min() > 0.85 and conduction.repetition == 0
    assert conduction.drop("repetition").equals(healthy.drop("repetition"))
    assert semantic.naming < 0.5 and semantic.repetition == healthy.repetition
    assert matching(speaker).float().mean() > 0.9


def test_reading_through_damaged_meanings_gives_semantic_errors():
    def errors(speaker):
        return assess(speaker).query("task == 'reading' and correct == 0").outcome

    speaker = reference("reading")
    cut = lesion(speaker, "spelling_to_sound", "diffuse", 1)
    deep = errors(lesion(cut, "semantic_map", "noise", 0.4))
    # Neither lesion does this alone.
    assert max(len(errors(cut)), len(errors(lesion(speaker, "semantic_map", "noise", 0.4)))) < 30
    chance = float((related_in_meaning(embedded()).sum() - 300) / (300 * 299))
    semantic = int(deep.isin(["semantic", "mixed"]).sum())
    assert len(deep) > 60 and semantic / len(deep) > 0.5 > 10 * chance
    assert stats.binomtest(semantic, len(deep), chance).pvalue < 1e-9


def test_lateral_connections_change_nothing_in_health_and_help_against_noise():
    ours, papers = reference("lateral"), reference("kiran2013")
    assert assess(ours).equals(assess(papers))
    named = [naming(lesion(each, strength=0.3)).float().mean() for each in (ours, papers)]
    assert named[0] > named[1] + 0.04
    cut = lesion(ours, "sound_lateral", "diffuse", 1)
    assert torch.equal(naming(lesion(cut, strength=0.3)), naming(lesion(papers, strength=0.3)))


@pytest.mark.slow
def test_the_dissociations_hold_on_a_lexicon_from_elsewhere(outside):
    lexicon = load_lexicon(outside / "lexicon/words.csv", outside / "lexicon/features.csv")
    repeater, reader, lateral, papers = (
        train(lexicon, Life(seed=1), Model(architecture=Architecture.load(name)))
        for name in ("repetition", "reading", "lateral", "kiran2013")
    )
    conduction = accuracy(lesion(repeater, "heard_to_spoken", "diffuse", 1))
    semantic = accuracy(lesion(repeater, "semantic_map", "noise", 0.7))
    assert max(conduction.repetition, semantic.naming) < 0.1
    assert min(conduction.naming, conduction.comprehension, semantic.repetition) > 0.85
    deep = lesion(lesion(reader, "spelling_to_sound", "diffuse", 1), "semantic_map", "noise", 0.4)
    errors = assess(deep).query("task == 'reading' and correct == 0").outcome
    by_chance = related_in_meaning(lexicon).float().mean()
    assert errors.isin(["semantic", "mixed"]).mean() > 4 * by_chance
    named = [naming(lesion(each, strength=0.3)).float().mean() for each in (lateral, papers)]
    assert named[0] > named[1] + 0.04


def test_a_third_language_that_is_learnt_late_and_used_little_is_the_weakest():
    lexicon = many_languages(3, step=1)
    named = naming(train(lexicon, Life(further=((300, 0.03),)))).float().mean(1)
    assert named[2] < named[:2].min() - 0.1
    alike = naming(train(lexicon, Life(delay=0, further=((0, 0.25),)))).float().mean(1)
    assert alike.min() > 0.9


def test_five_languages_are_heard_as_their_history_says():
    lexicon = many_languages(5)
    shares = {"es": [1, 0.1], "en": [0, 0.2], "fr": [0, 0.3], "de": [0, 0.4], "it": [0, 0]}
    periods = {"from_age": [0, 10], "to_age": [10, 60]} | {f"use_{c}": shares[c] for c in shares}
    life = read_histories(pd.DataFrame(periods))[None].life(lexicon.languages)
    turns = hearing.in_life(lexicon, SMALL, [life], range(life.epochs), CPU)
    heard = torch.stack([turns[L1 + n] >= 0 for n in range(5)]).double()
    assert not heard[1:, :200].any() and not heard[4].any()
    later = heard[:4, 200:].mean((1, 2))
    assert (later / later.sum()).tolist() == pytest.approx([0.1, 0.2, 0.3, 0.4], abs=0.04)
    table = assess(train(lexicon, life, replace(SMALL, half_life=155)))
    named = table[table.task == "naming"].groupby("language").correct.mean()
    assert named["it"] < 0.1 < 0.6 < named.drop("it").min()
    assert len(table.groupby(["task", "language"])) == 5 + 5 + 20
    assert list(table.task.unique()[2:]) == [f"translation_from_{c}" for c in lexicon.languages]


def test_further_maps_leave_the_papers_own_as_they_were():
    ours, papers = small(Architecture.load("repetition")), small_speaker().state_dict()
    shared = papers.keys() & ours.state_dict().keys()
    assert len(shared) == 22 and all(ours.state_dict()[k].equal(papers[k]) for k in shared)
    assert (
        ours.maps["l1"] is ours.maps[L1] and ours.pathways["l1_heard", "l1"] is ours.l1_heard_to_l1
    )
    assert L2 not in small(Architecture.load("reading"), load_lexicon(words(), languages="en")).maps


def test_a_pathway_between_maps_of_two_sizes_follows_equation_3():
    sizes = {"semantic": (4, 7), "l1": (6, 3)}
    model = Model(architecture=extended(sizes=sizes), rows=3, columns=3, cutoff=8)
    speaker = Speaker.newborn(few_words(), model, [short_life()])
    expected = speaker.pathways[0, 1].copy_weights().double()
    winners = speaker.live(3)

    def activation(layer, epoch, turn):
        places = speaker.places(layer)
        squared = (places - places[winners[layer][epoch, turn]]).square().sum(1).double()
        return torch.exp(-squared / (2 * 3 * 0.5 ** (epoch / 155)))

    for turn in (winners[1] >= 0).nonzero().tolist():
        expected.addr_(activation(0, *turn), activation(1, *turn), alpha=0.25)
        expected /= expected.norm(dim=1, keepdim=True)
    assert expected.shape == tuple(map(prod, sizes.values()))
    assert (speaker.pathways[0, 1].weights - expected).abs().max() < 1e-5


def test_maps_are_active_only_in_their_situation_from_its_start_and_at_its_share():
    declared = extended(Architecture.load("reading"), shares={"print": 0.5}, starts={"print": 400})
    model, life = replace(SMALL, architecture=declared, half_life=155), short_life(epochs=1100)
    layout = declared.layout(("es", "en"))
    turns = hearing.in_life(few_words(), model, [life], range(1100), CPU)
    spelt, spoken = turns[layout.number("l1_spelling")], turns[L1]
    assert (spelt[:400] == -1).all() and spoken[spelt >= 0].equal(spelt[spelt >= 0])
    counts = [float((each[400:] >= 0).sum()) / (700 * 30) for each in (spelt, spoken)]
    assert counts == pytest.approx([0.25, 0.75], abs=0.02)
    # A map that began with the neighbourhood of that age would give all words to a few units.
    late = train(
        few_words(), life, replace(model, architecture=extended(declared, starts={"print": 800}))
    )
    assert len(late.maps["l1_spelling"].winners().unique()) > 20


def test_reading_is_learnt_however_soon_the_neighbourhood_narrows():
    assert accuracy(small(Architecture.load("reading"), epochs=260)).reading > 0.5


def test_the_spreading_read_out_names_through_a_map_on_the_way():
    declared = extended(
        maps={"L_lemma": "meaning"},
        pathways={"production": ["semantic -> L_lemma", "L_lemma -> L"]},
        learning={"speech": ["semantic", "L", "L_lemma"]},
        tasks={"naming": "semantic -> L_lemma -> L"},
    )
    speaker = small(declared).with_readout(Spreading())
    assert accuracy(speaker).naming > 0.8
    assert not naming(lesion(speaker, "semantic_to_l1_lemma", "diffuse", 1))[0].any()


def test_two_tasks_with_the_same_ends_take_their_own_routes():
    speaker = small(extended(tasks={"mediated": "K -> semantic -> L"}))
    direct_cut = accuracy(lesion(speaker, "translation", "diffuse", 1))
    assert direct_cut.translation == 0 and direct_cut.mediated > 0.8
    one_way = assess(lesion(speaker, "semantic_to_l1", "diffuse", 1))
    by_task = one_way.groupby(["task", "language"]).correct.mean()
    assert sorted(by_task[by_task < 0.8].index) == [("mediated", "es"), ("naming", "es")]


def test_a_map_of_a_users_own_vectors_is_tested_cached_and_saved(tmp_path):
    def lexicon(seed):
        table = pd.DataFrame(torch.rand(30, 9, generator=torch.manual_seed(seed)).tolist())
        table = table.add_prefix("f").assign(concept=few_words().concepts)
        return load_lexicon(words()[::2], vectors={"pictures": table})

    declared = extended(
        maps={"visual": "pictures"},
        sizes={"visual": [12, 14]},
        pathways={"seeing": "visual -> semantic"},
        learning={"looking": ["visual", "semantic"]},
        tasks={"recognition": "visual -> semantic", "naming": "visual -> semantic -> L"},
    )
    store = DiskCache(tmp_path / "cache")
    speaker, again, other = (small(declared, lexicon(seed), store) for seed in (0, 0, 1))
    assert identical(speaker, again) and not identical(speaker, other)
    agnosia = lesion(speaker, "visual_map", "focal", 1)
    assert accuracy(speaker).min() > 0.75 and not naming(agnosia).any()
    assert accuracy(agnosia).comprehension == accuracy(speaker).comprehension
    speaker.save(tmp_path / "speaker.pt")
    opened = Speaker.load(tmp_path / "speaker.pt")
    assert opened.model == speaker.model and assess(opened).equals(assess(speaker))


def test_spellings_are_alike_by_their_letters_in_any_script():
    spelt = [
        "Horse",
        "house",
        "zebra",
        "horse",
        "año",
        "ano",
        "a\u0303no",
        "猫",
        "狗",
        "tac",
        "cat",
    ]
    vectors = torch.from_numpy(encode_spellings(spelt))
    apart = squared_distances(vectors, vectors).round(decimals=4)
    assert 0 == apart[0, 3] < apart[0, 1] < apart[0, 2]
    assert min(apart[4, 5], apart[7, 8], apart[9, 10]) > 0.5
    assert 0 <= vectors.min() <= vectors.max() <= 1


def test_a_homophone_is_right_in_speech_and_wrong_in_writing():
    table = words()[::2].copy()
    table.iloc[1, table.columns.get_loc("en_ipa")] = table.en_ipa.iloc[0]
    speaker = small(
        extended(Architecture.load("reading"), starts={"print": 0}), load_lexicon(table)
    )
    rows = assess(speaker).query("language == 'en' and concept in @table.concept[:2].tolist()")
    assert rows[rows.task == "reading"].correct.all()
    assert sorted(rows[rows.task == "spelling"].outcome) == ["correct", "phonological"]


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"pathways": {"x": "semantc -> L"}}, "pathways.x: there is no map semantc. Did you mean"),
        ({"pathways": {"x": "semantic"}}, "pathways.x is semantic. Write it as source -> target"),
        ({"tasks": {"x": []}}, "tasks.x has no route"),
        ({"tasks": {"x": "L -> L"}}, "tasks.x has no route: there is no pathway l1 -> l1"),
        ({"pathways": {"production": None}}, "tasks.naming has no route"),
        ({"tasks": {"x": ["semantic -> L", "L -> semantic"]}}, "tasks.x: a task's routes must"),
        ({"maps": {"L_x": "sounds"}}, "maps.L_x would never learn"),
        ({"maps": {"x": "sounds"}}, "maps.x: sounds belong to a language"),
        ({"maps": {"l3_x": "sounds"}}, "maps.l3_x: the speaker has no L3"),
        ({"maps": {"L": "spellings"}}, "maps.L: the map l1 always represents sounds"),
        ({"maps": {"a.b": "meaning"}}, "maps.a.b: a map's name"),
        ({"maps": {"x": "y"}, "learning": {"z": "x"}}, "maps.x is y, .* lexicon.vectors.y=FILE"),
        ({"learning": {"speech": "L", "x": "semantic"}}, "pathways.production: .* never learn"),
        ({"sizes": {"L": [200, 200]}}, "sizes.L makes 40,000 units"),
        ({"sizes": {"L": 5}}, r"sizes.L is \[5\]"),
        ({"starts": {"speach": 5}}, "starts: there is no situation speach"),
        ({"shares": {"speech": 2}}, "shares.speech is 2"),
    ],
)
def test_a_network_that_cannot_work_is_refused_by_its_key(entries, message):
    with pytest.raises(UserError, match=f"architecture.{message}"):
        small(extended(**entries))


def test_a_language_with_no_spellings_is_refused_by_its_key():
    with pytest.raises(UserError, match=r"no column en.*no spellings.*lexicon\.words"):
        load_lexicon(words().drop(columns="en"))
    unwritten = replace(few_words(), words=(few_words().words[0], ("?",) * 30))
    with pytest.raises(UserError, match=r"architecture\.maps\.L_spelling: .* en has no spellings"):
        small(Architecture.load("reading"), unwritten)


def test_memory_is_counted_for_every_map_and_pathway(monkeypatch):
    speaker = reference("reading")
    size = sum(each.nbytes for each in speaker.state_dict().values())
    assert resources.speaker_bytes(embedded(), speaker.model) == pytest.approx(size, rel=0.01)
    monkeypatch.setattr(resources, "memory_limit", lambda: 2e9)
    with pytest.raises(UserError, match=r"3 maps and 6 pathways.*architecture\.sizes\.L"):
        small(extended(sizes={"L": [120, 120]}))


def test_a_module_that_a_user_adds_is_cloned_and_never_lost_in_saving(tmp_path):
    speaker = small_speaker().clone()
    speaker.register_buffer("notes", torch.ones(3))
    speaker.save(tmp_path / "speaker.pt")
    assert Speaker.load(tmp_path / "speaker.pt").notes.tolist() == [1, 1, 1]
    speaker.add_module("probe", torch.nn.Linear(2, 2))
    other = lesion(speaker)
    assert other.probe is not speaker.probe and other.probe.weight.equal(speaker.probe.weight)
    with pytest.raises(UserError, match="probe is not in its architecture"):
        speaker.save(tmp_path / "speaker.pt")
