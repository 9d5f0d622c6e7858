import numpy as np
import pandas as pd
import pytest
import torch

from simlab.dislex.lexicon.words import MAX_WORDS, lexicon_languages, lexicon_template, load_lexicon
from simlab.errors import UserError


@pytest.fixture
def words():
    return pd.DataFrame(
        [
            ["dog", "animal | Pet", "perro", "ˈpe.ro", "dog", "ˈdɔɡ"],
            ["flour", "", "harina", "a.ˈɾi.na", "flour", "ˈflaʊ.ɚ"],
            ["flower", "pet", "flor", "ˈfloɾ", "flower", "flˈaʊɚ"],
        ],
        columns=["concept", "category", "es", "es_ipa", "en", "en_ipa"],
    )


@pytest.fixture
def wide():
    return pd.DataFrame(
        {
            "concept": ["flower", "dog", "flour", "unused"],
            "white": [0.5, 0, 1, 0],
            "alive": [1, 1, None, 0],
            "purrs": [0, 0, 0, 1],
        }
    )


@pytest.fixture
def long(wide):
    return wide.melt("concept", var_name="feature")


def test_a_small_lexicon(words, wide):
    lexicon = load_lexicon(words, wide, ["EN", "es"])
    assert len(lexicon) == 3 and lexicon.languages == ("en", "es")
    assert lexicon.words == (("dog", "flour", "flower"), ("perro", "harina", "flor"))
    assert lexicon.categories == (("animal", "Pet"), (), ("Pet",))
    assert lexicon.meanings.tolist() == [[1, 0], [0, 1], [1, 0.5]]
    assert [tuple(sounds.shape) for sounds in lexicon.sounds] == [(3, 48), (3, 72)]
    assert {v.dtype for v in (lexicon.meanings, *lexicon.sounds)} == {torch.float32}


def test_words_that_encode_alike_are_listed(words, wide):
    wide.loc[0, "white"] = 0
    assert load_lexicon(words, wide).alike().to_numpy().tolist() == [
        ["semantic", "dog, flower", "perro / dog, flor / flower"],
        ["en", "flour, flower", "flour, flower"],
    ]


def test_the_form_and_order_of_the_features_make_no_difference(words, wide, long, tmp_path):
    wide.to_csv(tmp_path / "wide.csv", sep=";", decimal=",", index=False, encoding="utf-16")
    shouted = long.assign(concept=long.concept.str.upper(), feature=long.feature.str.title())
    forms = [
        wide.iloc[::-1, ::-1].assign(Notes="checked"),
        tmp_path / "wide.csv",
        long[long.value > 0][::-1],
        shouted,
    ]
    assert {load_lexicon(words, form).digest() for form in forms} == {
        load_lexicon(words, wide).digest()
    }


def test_listed_features_are_true_without_a_value_column(words, long):
    lexicon = load_lexicon(words, long[long.value > 0].drop(columns="value"))
    assert lexicon.meanings.tolist() == [[1, 0], [0, 1], [1, 1]]


def test_the_digest_follows_the_vectors_alone(words, wide):
    digest = load_lexicon(words, wide).digest()
    assert load_lexicon(words.assign(category="x", es="y"), wide).digest() == digest
    changed = [
        load_lexicon(words, wide, ("en", "es")),
        load_lexicon(words[::-1], wide),
        load_lexicon(words.replace("ˈpe.ro", "ˈpe.ɾo"), wide),
        load_lexicon(words, wide.replace(0.5, 0.6)),
    ]
    assert len({digest, *(lexicon.digest() for lexicon in changed)}) == 5


def test_the_embedded_lexicon_has_the_vector_lengths_of_the_paper():
    lexicon = load_lexicon()
    assert [tuple(sounds.shape) for sounds in lexicon.sounds] == [(300, 168), (300, 120)]
    assert lexicon.alike().empty


def test_a_language_is_added_to_the_template():
    words = lexicon_template().head(2).assign(xh=["inja", "ikati"], xh_ipa=["indʒa", "ikati"])
    assert lexicon_languages() == ("es", "en") and lexicon_languages(words) == ("es", "en", "xh")
    lexicon = load_lexicon(words, languages=("xh", "en"), stress={"xh": "penultimate"})
    embedded = load_lexicon().meanings[:2]
    assert torch.equal(lexicon.meanings, embedded[:, embedded.any(dim=0)])
    with pytest.raises(UserError, match=r"row 2: xh_ipa of dog.*usual stress.*xh_ipa: 3"):
        load_lexicon(words, languages=("xh", "en"))


def test_the_outside_lexicon_loads_unchanged(outside):
    folder = outside / "lexicon"
    lexicon = load_lexicon(folder / "words.csv", folder / "features.csv")
    table = pd.read_csv(folder / "features.csv", index_col="concept").loc[list(lexicon.concepts)]
    values = table.to_numpy()
    np.testing.assert_allclose(lexicon.meanings @ lexicon.meanings.T, values @ values.T, rtol=1e-5)
    assert len(lexicon) == 300 and lexicon.alike().empty


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("flour", "Dog", "rows 2, 3: duplicate concepts: dog, Dog"),
        ("flour", "meal", "row 3: no features for meal"),
        ("ˈpe.ro", "ˈpe.Ro", r"row 2: es_ipa of dog: 'ˈpe.Ro' has the symbol 'R' \(U\+0052"),
        ("ˈfloɾ", "", "row 4: es_ipa has no value"),
    ],
)
def test_faults_in_the_words_are_named(words, wide, old, new, message):
    with pytest.raises(UserError, match=message):
        load_lexicon(words.replace(old, new), wide)


def test_faults_in_the_features_are_named(words, wide, long):
    faults = {
        r"row 2 \(column white\): value '7' is out of range": wide.replace(0.5, 7),
        "duplicate concepts: dog": wide.replace("unused", "dog"),
        "no features for flour": wide.assign(white=0),
        "no features for dog, flour, flower": wide[["concept"]],
        "different values for flower / white": pd.concat([long, long.head(1).assign(value=1)]),
        "numbers under weight": long.rename(columns={"value": "weight"}),
    }
    for message, features in faults.items():
        with pytest.raises(UserError, match=message):
            load_lexicon(words, features)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"languages": ("es", "fr")}, "no language fr; it has es, en.*fr_ipa"),
        ({"languages": ("es", "ES")}, "five different codes"),
        ({"languages": ()}, "five different codes"),
        ({"stress": {"es": "finale"}}, "Did you mean final"),
        ({"stress": {"fr": "final"}}, "no language fr"),
    ],
)
def test_faults_in_the_options_are_named(options, message):
    with pytest.raises(UserError, match=message):
        load_lexicon(**options)


def test_a_new_concept_needs_its_own_features(words):
    with pytest.raises(UserError, match=r"no features for .*quark.*features table"):
        load_lexicon(words.replace("flour", "quark"))


def test_too_many_words_are_refused(words):
    with pytest.raises(UserError, match="10,001 words; the limit is 10,000"):
        load_lexicon(words.iloc[[0] * (MAX_WORDS + 1)])
