import numpy as np
import pandas as pd
import pytest
import torch

from simlab.dislex import pronounce
from simlab.dislex.assessment.forms import Form, cognate_likeness, read_real_words, related_in_sound
from simlab.dislex.assessment.outcomes import CORRECT, FORMAL, NONWORD, OUTCOMES
from simlab.dislex.assessment.speech import Speech
from simlab.errors import UserError


def form(ipa, language="en"):
    return Form.parse(str(pronounce(ipa, language)))


def speech(words, others=(), bias=1.0):
    same = torch.eye(len(words), dtype=torch.bool)
    return Speech([*map(form, words)], [*map(form, others)], same, same, bias)


def test_a_diphthong_and_an_affricate_are_one_phoneme_and_a_tone_belongs_to_its_vowel():
    assert form("ɹɪˈdʒɔɪs").phonemes == ("ɹ", "ɪ", "d͡ʒ", "ɔɪ", "s")
    assert str(form("ɹɪˈdʒɔɪs")) == "ɹɪ.ˈd͡ʒɔɪs"
    assert form("man55", "zh").phonemes == ("m", "a˥˥", "n") != form("man214", "zh").phonemes


@pytest.mark.parametrize(
    ("target", "response", "related"),
    [
        ("kæt", "kul", True),  # the first phoneme
        ("kæt", "fʊt", True),  # the last
        ("kæt", "bəˈnænə", True),  # the stressed vowel
        ("fɪʃ", "ʃɛlf", True),  # two phonemes anywhere
        ("ˈteɪ.bəl", "ˈɹɑ.bɪn", True),  # one in the same syllable and place
        ("ˈteɪ.bəl", "bɔɪ", False),  # one elsewhere
        ("ˈteɪ.bəl", "ˈwæ.ɡən", False),  # an unstressed vowel
        ("kæt", "dɔɡ", False),
    ],
)
def test_the_philadelphia_criterion(target, response, related):
    assert bool(related_in_sound([form(target)], [form(response)])) == related


@pytest.mark.parametrize("bias", [1, 3])
def test_outcomes_match_a_count_by_hand(bias):
    # Only the onset can become another sound of its place: ka is pa, and ki is pi, a nonword.
    # Only the vowel, likewise: ka is ki. Both: pi.
    talk, q = speech(["ka"], ["pa", "ki"], bias), 0.2
    shares = talk.by_target(torch.ones(1, 1), torch.tensor([q]))[0]
    real, nonword = bias * 2 * q * (1 - q), q * q
    slipped = 1 - (1 - q) ** 2
    assert shares[CORRECT] == pytest.approx((1 - q) ** 2)
    assert shares[FORMAL] == pytest.approx(slipped * real / (real + nonword))
    assert shares[NONWORD] == pytest.approx(slipped * nonword / (real + nonword))


def test_sampled_slips_follow_the_exact_chances():
    words, q, trials = ["kæt", "ˈɹæ.bət"], 0.3, 3000
    same = torch.eye(2, dtype=torch.bool)
    talk = Speech([*map(form, words)], read_real_words("en"), same, same, 3.0)
    exact, stream = talk.by_target(torch.eye(2), torch.full((2,), q)), np.random.default_rng(0)
    for word in range(2):
        said = [talk.slip(word, q, stream) for _ in range(trials)]
        assert all(each.phonemes != talk.forms[word].phonemes for each, _ in said)
        codes = talk.code(torch.full((trials,), word), torch.tensor([real for _, real in said]))
        sampled = codes.bincount(minlength=len(OUTCOMES))[1:] / trials
        assert sampled == pytest.approx(exact[word, 1:] / exact[word, 1:].sum(), abs=0.03)


def test_cognates_sound_alike_and_other_translations_do_not():
    pairs = [("ˈpja.no", "pi.ˈæ.noʊ"), ("tɾen", "tɹeɪn"), ("ˈpe.ro", "dɔɡ"), ("ˈme.sa", "ˈteɪ.bəl")]
    pairs += [("man.ˈsa.na", "ˈæ.pəl"), ("ˈsi.ʝa", "tʃɛɹ"), ("ˈka.ma", "bɛd")]
    likeness = cognate_likeness([form(a, "es") for a, _ in pairs], [form(b) for _, b in pairs])
    assert likeness[:2].min() > 0.15 and likeness[2:].max() == 0


def test_the_embedded_lists_are_written_as_the_lexicon_is():
    for code, ipa in (("en", "ˈtʃɝtʃ"), ("es", "ˈle.tʃe")):
        words = read_real_words(code)
        assert form(ipa, code) in words and 10_000 < len(words) < 15_000
        assert all(form(str(word), code) == word for word in words[::40])
    assert read_real_words("en-gb") == read_real_words("en") and read_real_words("fr") == ()


def test_a_users_list_replaces_the_embedded_one_of_its_language(tmp_path):
    path = tmp_path / "words.csv"
    pd.DataFrame({"fr_ipa": ["ʃa", "ʃjɛ̃"], "en_ipa": ["kæt", ""]}).to_csv(path, index=False)
    assert read_real_words("fr", path) == (form("ʃa", "fr"), form("ʃjɛ̃", "fr"))
    assert len(read_real_words("en", path)) == 1 and len(read_real_words("es", path)) > 10_000


@pytest.mark.parametrize(
    ("text", "message"),
    [("fr_ipa\nʃa\nch@t\n", "row 3: fr_ipa"), ("word,ipa\nchat,ʃa\n", "no column fr_ipa")],
)
def test_a_bad_list_is_refused(tmp_path, text, message):
    (tmp_path / "words.csv").write_text(text, "utf-8")
    with pytest.raises(UserError, match=message):
        read_real_words("fr", tmp_path / "words.csv")
