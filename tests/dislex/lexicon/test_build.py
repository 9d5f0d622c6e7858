import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from simlab.cli import main
from simlab.dislex import Life, build_lexicon, load_lexicon, naming, pronounce, train
from simlab.dislex.lexicon import embeddings, espeak
from simlab.dislex.lexicon.neighbours import meaning_neighbours
from simlab.dislex.lexicon.phonology import encode
from simlab.errors import UserError
from simlab.tables import Keys

CASES = Path(__file__).parents[2] / "cases" / "lexicon"
FRENCH = Path(__file__).with_name("model_written_french.csv")
needs_espeak = pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is missing")


def table(**columns):
    return pd.DataFrame({name: cells.split(",") for name, cells in columns.items()})


@pytest.fixture
def asked(monkeypatch):
    """Stands in for the embedding model, and lists what it was asked."""
    calls = []

    def embed(texts, model):
        calls.append((model, list(texts)))
        return np.random.default_rng(0).normal(size=(len(texts), 384))

    monkeypatch.setattr(embeddings, "embed", embed)
    return calls


def test_the_embedded_words_need_no_program_and_no_model(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    assert main(["experiment=lexicon_build", f"hydra.run.dir={tmp_path}"]) == 0
    built, embedded = (
        load_lexicon(tmp_path / "words.csv", tmp_path / "features.csv"),
        load_lexicon(),
    )
    assert built.digest() == embedded.digest() and built.unused == ()
    torch.testing.assert_close(built.zipf, embedded.zipf)


@needs_espeak
def test_french_spellings_become_a_lexicon_that_is_learnt():
    draft = build_lexicon(FRENCH)
    assert draft.languages == ["fr", "en"] and not draft.to_check().must_correct.any()
    assert draft.words.set_index("concept").fr_ipa["dog"] == "ʃjˈɛ̃"
    speaker = train(load_lexicon(draft.words, draft.features, draft.languages), life=Life())
    assert naming(speaker).float().mean(1).min() >= 0.85


@needs_espeak
@pytest.mark.parametrize("code, least", [("es", 0.93), ("en", 0.75)])
def test_drafts_have_the_sounds_of_the_embedded_transcriptions(code, least):
    embedded = build_lexicon().words
    drafts = build_lexicon(embedded[["concept", code]]).words

    def sounds(words):
        return words[f"{code}_ipa"].map(lambda ipa: str(pronounce(ipa, code)).replace(".", ""))

    same = sounds(drafts).str.replace("ˈ", "").to_numpy() == sounds(embedded).str.replace("ˈ", "")
    assert same.mean() >= least


@needs_espeak
def test_mandarin_keeps_its_tones_and_retroflexes(asked):
    words = table(concept="mother,hemp,horse,scold,book,car,pencil", zh="妈,麻,马,骂,书,车,铅笔")
    read = [str(pronounce(ipa, "zh")) for ipa in build_lexicon(words).words.zh_ipa]
    assert read == ["ˈmɑ˥˥", "ˈmɑ˧˥", "ˈmɑ˨˩˦", "ˈmɑ˥˩", "ˈʂu˥˥", "ˈʈ͡ʂʰɤ˥˥", "ˈt͡ɕʰiɛn˥˥.pi˨˩˦"]


@needs_espeak
@pytest.mark.parametrize(
    "code, word, read",
    [("fr", "nuit", "ˈnɥi"), ("zh", "龙", "ˈloŋ˧˥"), ("da", "kamp", "ˈkʔɑmp")],
)
def test_espeaks_own_spellings_become_the_languages_sounds(code, word, read):
    (draft,) = espeak.transcribe([word], espeak.voice_for(code))
    assert str(pronounce(draft.ipa, code)) == read


@needs_espeak
def test_russian_and_castilian_are_read_and_thai_is_doubted():
    words = table(concept="door,iron", ru="дверь,утюг", es_es="cerradura,plancha", th="มา,ขาว")
    draft = build_lexicon(words)
    assert [str(pronounce(ipa, "ru")) for ipa in draft.words.ru_ipa] == ["ˈdvʲerʲ", "u.ˈtʲuk"]
    assert draft.words.es_es_ipa.iloc[0].startswith("θ")
    assert draft.to_check().language.tolist() == ["th", "th"]


@needs_espeak
def test_given_values_stay_and_a_second_build_changes_nothing():
    words = table(concept="dog,cat", fr="chien,chat", fr_ipa=",ʃa", fr_zipf="3.5,", set_1="a,b")
    first = build_lexicon(words).words
    assert first.fr_ipa_source.tolist() == ["espeak-ng fr-fr", "given"]
    assert first.fr_zipf_source.tolist() == ["given", "wordfreq"]
    assert first.fr_zipf.tolist() == [3.5, pytest.approx(4.7, abs=0.3)]
    assert first.set_1.tolist() == ["a", "b"]
    pd.testing.assert_frame_equal(build_lexicon(first).words, first, check_like=True)


@needs_espeak
def test_doubtful_words_are_listed_with_the_reason(asked):
    words = table(
        en="bow,TV,sofa/couch,elefunt,dog,Mr. Potato",
        ja="ゆみ,テレビ,ソファ,ぞう,犬,いも",
    )
    doubts = build_lexicon(words).to_check()
    reasons = doubts.groupby("word").reason.agg(" ".join)
    assert "two pronunciations" in reasons["bow"] and "abbreviation" in reasons["TV"]
    assert "two names" in reasons["sofa/couch"] and "misspelt" in reasons["elefunt"]
    assert doubts[doubts.must_correct].word.tolist() == ["犬"] and "dog" not in reasons


@needs_espeak
def test_the_report_lists_homophones_and_says_when_it_is_not_ready(tmp_path, capsys):
    words = table(concept="worm,cup,dog", fr="ver,verre,chien", fr_ipa=",,ʃ§")
    words.to_csv(tmp_path / "list.csv", index=False)
    command = [f"words={tmp_path / 'list.csv'}", f"hydra.run.dir={tmp_path}"]
    assert main(["experiment=lexicon_build", *command]) == 0
    assert "is not ready" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "sound_alike.csv").values.tolist() == [["fr", "ver", "verre", 0]]


@pytest.mark.parametrize(
    "words, model, text",
    [
        (table(concept="bat (animal),yak", en="bat,yak"), "ENGLISH", "bat (animal)"),
        (table(concept="c1,c2", fr="yack,gnou", en="yak,gnu"), "ENGLISH", "yak"),
        (table(concept="yack,gnou", fr="yack,gnou", en="yak,gnu"), "ENGLISH", "yak"),
        (table(concept="zebra,camel", fr="zèbre,chameau"), "ENGLISH", "zebra"),
        (table(concept="pain,coin", fr="pain,coin"), "MULTILINGUAL", "pain"),
        (table(concept="c1,c2", fr="zèbre,chameau"), "MULTILINGUAL", "zèbre"),
    ],
)
def test_meanings_come_from_english_names_where_there_are_any(asked, words, model, text):
    ipa = {f"{code}_ipa": "ta" for code in words.columns[1:]}
    draft = build_lexicon(words.assign(**ipa))
    ((name, texts),) = asked
    assert name == getattr(embeddings, f"{model}_MODEL")
    assert texts[0] == (embeddings.QUESTION.format(text) if model == "ENGLISH" else text)
    assert bool(draft.notices) == (model == "MULTILINGUAL")


def test_embeddings_lie_as_far_apart_as_the_embedded_features():
    vectors = 3 + np.random.default_rng(0).normal(size=(200, 768))
    ours = torch.pdist(torch.from_numpy(embeddings.as_features(vectors))).square().mean().item()
    assert ours == pytest.approx(
        torch.pdist(load_lexicon().meanings).square().mean().item(), rel=0.05
    )


@pytest.mark.parametrize(
    "words, message",
    [
        pytest.param(
            table(concept="dog,cat", xh="inja,ikati", xh_ipa="ˈiɲa,"),
            "row 3: espeak-ng has no language xh",
            marks=needs_espeak,
        ),
        (table(concept="dog,cat", word="dog,cat"), "columns.en=HEADER"),
        (table(concept="dog,Dog", en="dog,hound"), "rows 2, 3: duplicate"),
        (table(concept="dog,cat", en="dog,"), "row 3: en"),
        (table(concept="dog,cat", en="dog," + "a" * 61), "row 3: en has over 60"),
    ],
)
def test_faults_are_named(words, message):
    with pytest.raises(UserError, match=message):
        build_lexicon(words)


def test_what_is_missing_comes_with_the_command_that_installs_it(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    espeak._voices.cache_clear()
    with pytest.raises(UserError, match=r"install .*(?i:espeak-ng)"):
        build_lexicon(table(en="dog,cat"))
    with pytest.raises(UserError, match="pip install"):
        build_lexicon(table(en="dog,yak", en_ipa="dɔɡ,jæk"))


@pytest.mark.slow
@needs_espeak
def test_the_naming_tests_words_are_learnt_from_their_spellings(outside):
    pytest.importorskip("sentence_transformers")
    draft = build_lexicon(outside / "naming/pnt_items.csv", keys=Keys({"en": "item"}))
    speaker = train(load_lexicon(draft.words, draft.features, "en"), life=Life())
    assert naming(speaker).float().mean() >= 0.85


@pytest.mark.slow
@needs_espeak
def test_neighbours_share_a_category_that_people_gave(outside):
    pytest.importorskip("sentence_transformers")
    words = pd.read_csv(outside / "lexicon/words.csv")[["concept", "en"]]
    norms = pd.read_csv(outside / "lexicon/features.csv", index_col="concept").filter(like="cat:")
    norms = norms.loc[words.concept]
    words["category"] = [
        "|".join(norms.columns[row > 0]) for row in norms.loc[words.concept].values
    ]
    meanings = build_lexicon(words).features.iloc[:, 2:].to_numpy()
    shared = meaning_neighbours(words, meanings).same_category[words.category != ""]
    assert shared.fillna(0).mean() >= 0.7


@needs_espeak
def test_a_french_compound_is_stressed_on_its_last_syllable():
    words = build_lexicon(CASES / "compounds.csv", features=CASES / "compounds_features.csv").words
    read = [pronounce(ipa, "fr") for ipa in words.fr_ipa]
    assert [len(word.syllables) - word.stressed for word in read] == [1] * 5
    assert str(pronounce("ˈaɪs ˈkɹim", "en")) == "ˈaɪs.kɹim"


@needs_espeak
def test_korean_keeps_its_three_series_and_brazilian_its_final_vowel(asked):
    words = build_lexicon(CASES / "espeak_words.csv").words
    assert [str(pronounce(ipa, "ko"))[1:-3] for ipa in words.ko_ipa] == ["p", "p\u0348", "pʰ"]
    assert words["pt-br_ipa"].str.endswith("i").all()
    for series in ("달 딸 탈", "자다 짜다 차다", "개 깨 캐", "살 쌀"):
        read = [pronounce(each.ipa, "ko") for each in espeak.transcribe(series.split(), "ko")]
        assert len(np.unique(encode(read), axis=0)) == len(read)


@needs_espeak
def test_a_frequency_that_other_senses_swell_is_flagged(asked):
    words = table(
        concept="can,well,saw,rose,bat (animal),dog,skis", en="can,well,saw,rose,bat,dog,skis"
    )
    assert build_lexicon(words).to_check().word.tolist() == ["can", "well", "saw", "rose", "bat"]
