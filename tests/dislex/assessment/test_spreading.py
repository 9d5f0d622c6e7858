from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch

from simlab.dislex import Life, Speaker, assess, lesion, lexicon_template, load_lexicon
from simlab.dislex.assessment import tasks
from simlab.dislex.assessment.contract import ReadOut
from simlab.dislex.assessment.forced_choice import (
    association,
    association_pages,
    matching,
    matching_pages,
)
from simlab.dislex.assessment.forms import cognate_likeness, forms_of
from simlab.dislex.assessment.outcomes import OUTCOMES, SILENCE, related_in_meaning
from simlab.dislex.assessment.readouts import Peak
from simlab.dislex.assessment.spreading import LESIONS, Impairment, Spreading, lengths
from simlab.dislex.lesions.impairment import impair
from simlab.dislex.network.architecture import Architecture
from simlab.errors import UserError
from tests.dislex.assessment.speakers import (
    english,
    english_dominant,
    grown,
    monolingual,
    papers_speaker,
)
from tests.dislex.reference import embedded, small_speaker

MODERATE = Impairment(lexical=0.3, phonological=0.2)
NAMED_IN_FORMAT_2 = [0.416, 0.628]  # as release 0.2.0 scored the stored speaker


def profile(speaker, layer=1):
    shares = tasks.expected(speaker, [(0, layer)])[0].mean(0)
    return dict(zip(OUTCOMES, shares.tolist(), strict=True))


def share_of_errors(shares, *kinds):
    return sum(shares[kind] for kind in kinds) / (1 - shares["correct"])


def test_healthy_speakers_name_nearly_all_and_translate_as_well():
    assert profile(monolingual())["correct"] >= 0.97
    named, _, translated = tasks.accuracy(english_dominant()).mean(1).view(3, 2)
    assert named[1] >= 0.97 and (named - translated).abs().max() < 0.04


def test_semantic_errors_come_from_the_order_of_the_map():
    speaker = monolingual().view()
    order = torch.randperm(1200, generator=torch.Generator().manual_seed(0))
    speaker.maps[0] = speaker.maps[0].with_weights(speaker.maps[0].copy_weights()[order])
    speaker.pathways[0, 1] = speaker.pathways[0, 1].rows(order)
    ordered, shuffled = (
        profile(impair(s, Impairment(semantic=0.5))) for s in (monolingual(), speaker)
    )
    assert share_of_errors(ordered, "semantic", "mixed") > 0.8
    assert share_of_errors(shuffled, "semantic", "mixed") < 0.3


def test_words_go_where_the_pathway_sends_them():
    speaker, units = monolingual().view(), monolingual().maps[1].winners()
    weights = speaker.pathways[0, 1].copy_weights()
    weights[:, units[[0, 100]]] = weights[:, units[[100, 0]]]
    speaker.pathways[0, 1] = speaker.pathways[0, 1].with_weights(weights)
    choices = speaker.model.readout.task(speaker, (0, 1)).choices()
    assert choices[[0, 100]].argmax(1).tolist() == [100, 0]
    noisy = profile(lesion(monolingual(), "production", "noise", 0.3))
    assert noisy["correct"] < 0.5 and share_of_errors(noisy, "no_response", "nonword") < 0.1


@pytest.mark.parametrize("name", LESIONS)
def test_a_lesion_is_in_the_weights_and_learning_wears_it_away(name):
    impairment, healthy = Impairment(**{name: 0.4}), monolingual()
    patient = impair(healthy, impairment).clone().with_readout(healthy.model.readout)
    before = tasks.naming_chance(patient).mean()
    foreseen = healthy.model.readout.task(healthy, (0, 1)).under(impairment).accuracy().mean()
    assert before == pytest.approx(foreseen.item(), abs=0.01) and before < 0.85
    around = patient.present()
    for session in range(10):
        winners = patient.hear(
            patient.draw_words("test", session, torch.ones(1, 1, 1)), around, 0.02
        )
        patient.associate(winners, around, dict.fromkeys(patient.routes, 0.02))
    assert before + 0.03 < tasks.naming_chance(patient).mean() < 0.97


def test_sampled_trials_follow_the_exact_chances_on_every_route():
    patient = impair(english_dominant(), Impairment(0.3, 0.15, 3, 1, semantic=0.3, retrieval=0.1))
    exact = tasks.expected(patient)
    assert exact.sum(2).flatten().tolist() == pytest.approx([1] * 1800, abs=1e-4)
    scores = torch.stack([tasks.score(patient, trial=trial) for trial in range(8)])
    sampled = torch.nn.functional.one_hot(scores, len(OUTCOMES)).float().mean((0, 2))
    assert (sampled - exact.mean(1)).abs().max() < 0.03 and exact[:2].mean(1).min() > 0.005
    assert (tasks.naming_chance(patient) - exact[:2, :, 0]).abs().mean() < 1e-3


def test_a_sitting_repeats_and_another_differs():
    patient = impair(monolingual(), MODERATE)
    first = assess(patient)
    assert first.equals(assess(patient)) and not first.equals(assess(patient, trial=1))
    named = first[first.task == "naming"]
    assert named[named.outcome == "nonword"].response.str.fullmatch("/.+/").all()
    assert (named.correct == (named.response == named.target)).mean() > 0.99


def test_an_intrusion_is_the_translation_and_goes_to_the_weaker_language():
    speaker = english_dominant()
    table = assess(impair(speaker, Impairment(0.2, caution=6, switching=1)))
    intrusions = table[table.outcome == "wrong_language"]
    spanish = intrusions[intrusions.language == "es"]
    assert (spanish.response == spanish.concept).all() and len(spanish) > len(intrusions) / 2
    assert profile(impair(monolingual(), Impairment(caution=30)))["wrong_language"] == 0


def test_each_lesion_gives_its_own_errors():
    semantic, lexical, phonological, retrieval = (
        profile(impair(monolingual(), Impairment(**{name: 0.4}))) for name in LESIONS
    )
    assert share_of_errors(semantic, "semantic", "mixed") > 0.65
    assert share_of_errors(lexical, "phonological", "unrelated") > 0.8 > lexical["nonword"] * 100
    assert share_of_errors(phonological, "nonword", "phonological") > 0.9
    assert share_of_errors(retrieval, "no_response") > 0.95


def test_rare_and_long_words_fail_first_and_about_equally():
    odds = tasks.naming_chance(impair(monolingual(), MODERATE))[0].logit().numpy()
    predictors = np.c_[english().zipf[0].numpy(), lengths(english(), 1).log().numpy()]
    scaled = np.c_[(predictors - predictors.mean(0)) / predictors.std(0), np.ones(300)]
    frequency, length, _ = np.linalg.lstsq(scaled, odds)[0]
    assert 0.2 < frequency < 0.5 and 0.5 < -length / frequency < 2


def test_one_lesion_harms_the_weaker_language_more():
    speaker = english_dominant()
    for impairment in (Impairment(lexical=0.3), Impairment(phonological=0.2)):
        left = tasks.naming_chance(impair(speaker, impairment)).mean(1)
        spanish, dominant = left / tasks.naming_chance(speaker).mean(1)
        assert spanish < dominant - 0.1


def test_cognates_are_spared():
    words = lexicon_template().iloc[::3].assign(es_zipf=4, en_zipf=4)
    borrowed = np.arange(len(words)) % 2 == 0
    # The English words are the same in both lexicons; half of one's Spanish is borrowed from them.
    mixed = words.assign(es_ipa=words.en_ipa.where(borrowed, words.es_ipa))
    life = Life(exposure_l1=0.35, exposure_l2=0.1, delay=0)
    plain, helped = (
        tasks.naming_chance(impair(grown(load_lexicon(each), life, rows=20, columns=30), MODERATE))[
            1
        ]
        for each in (words, mixed)
    )
    gains = helped - plain
    assert gains[borrowed].mean() > 0.2 and gains[~borrowed].mean() < 0.02


@pytest.mark.parametrize(("damage", "strength"), [("diffuse", 0.6), ("focal", 0.5), ("noise", 0.5)])
def test_semantic_damage_harms_naming_more_than_matching(damage, strength):
    patient = lesion(monolingual(), "semantic_map", damage, strength)
    shares = profile(patient)
    assert shares["correct"] < matching(patient).float().mean() - 0.03 < 0.95
    assert share_of_errors(shares, "semantic", "mixed", "no_response") > 0.35


def test_a_phonological_lesion_spares_matching_and_association():
    patient = impair(monolingual(), Impairment(phonological=0.6))
    assert profile(patient)["correct"] < 0.3
    assert matching(patient).float().mean() > 0.97 and association(patient).float().mean() > 0.97


@pytest.mark.parametrize("speaker", [monolingual, papers_speaker])
def test_with_no_meanings_left_a_forced_choice_is_a_guess(speaker):
    assert matching(speaker()).float().mean() > 0.9
    patient = lesion(speaker(), "semantic_map", "diffuse", 1.0)
    for options in (2, 4):
        assert matching(patient, options).float().mean() == pytest.approx(1 / options, abs=0.08)
        assert association(patient, options).float().mean() == pytest.approx(1 / options, abs=0.08)


def test_the_foils_are_related():
    related, words = related_in_meaning(embedded()), torch.arange(300)[:, None]
    pages = matching_pages(embedded(), 2, 4)
    assert (pages[:, :1] == words).all() and related[words, pages[:, 1:]].float().mean() > 0.8
    pages = association_pages(embedded(), 4)
    assert not related[words, pages[:, :1]].any() and (pages != words).all()
    assert related[pages[:, :1], pages[:, 1:]].float().mean() > 0.6


def test_a_language_never_heard_is_never_spoken():
    words = lexicon_template().iloc[::10]
    speaker = grown(load_lexicon(words.assign(en_ipa=words.es_ipa)), Life(exposure_l2=0), rows=12)
    assert profile(speaker, 2)["correct"] < 1e-6 and profile(speaker, 1)["correct"] > 0.9


def test_a_chance_likeness_makes_no_cognate():
    lexicon = english_dominant().lexicon
    likeness = dict(
        zip(
            lexicon.concepts,
            cognate_likeness(forms_of(lexicon, 0), forms_of(lexicon, 1)),
            strict=True,
        )
    )
    assert (
        likeness["train"] > 0.5 and likeness["cheese"] == likeness["house"] == likeness["tent"] == 0
    )


def test_repetition_and_reading_go_round_the_damage():
    lexicon = load_lexicon(lexicon_template().iloc[::6], languages="en")
    for name in ("repetition", "reading"):
        speaker = grown(lexicon, Life(), rows=12, columns=16, architecture=Architecture.load(name))
        patient = impair(speaker, Impairment(lexical=0.5, retrieval=0.3))
        scores = assess(patient).groupby("task").correct.mean()
        assert scores.naming < 0.4 and scores[name] > scores.naming + 0.3


def test_a_speaker_impaired_and_treated_in_format_2_names_as_they_did():
    opened = Speaker.load(Path(__file__).with_name("treated_v2.pt"))
    assert tasks.naming_chance(opened).mean(1).tolist() == pytest.approx(
        NAMED_IN_FORMAT_2, abs=0.01
    )
    trained, untrained = tasks.naming_chance(opened)[1].view(-1, 2).mean(0)
    assert trained > untrained + 0.1


def test_a_lesion_survives_cloning_damage_and_saving(tmp_path):
    lesions = [MODERATE, Impairment(caution=2)]
    patient = lesion(impair(english_dominant(), lesions), "l1_map", "diffuse", 0.1).clone()
    patient.save(tmp_path / "patient.pt")
    opened = Speaker.load(tmp_path / "patient.pt")
    assert assess(opened).equals(assess(patient))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Impairment(lexical=1.2), "lexical is 1.2"),
        (lambda: Spreading(spread=2), "spread is 2"),
        (lambda: impair(small_speaker(), MODERATE), "dislex=spreading"),
        (lambda: impair(monolingual(), [MODERATE] * 2), "each of the speaker's 1"),
        (lambda: matching(small_speaker(), 30), "2 to 29"),
    ],
)
def test_bad_settings_are_refused(make, message):
    with pytest.raises(UserError, match=message):
        make()


def test_a_unit_that_stands_for_no_word_gives_a_nonword():
    patient = lesion(papers_speaker())

    def errors(speaker):
        return assess(speaker).query("task == 'naming' and language == 'en' and correct == 0")

    nearest, ours = errors(patient.with_readout(Peak(nonwords=False))), errors(patient)
    assert (nearest.response == "watermelon").mean() > 0.2 and "nonword" not in set(nearest.outcome)
    words = ours[ours.outcome != "nonword"]
    assert len(words) < 0.7 * len(ours) and words.response.value_counts().max() < 0.05 * len(ours)
    assert abs(len(ours) - len(nearest)) <= 1


@dataclass(frozen=True)
class Hesitant(ReadOut):
    silence: float = 0.3

    def choose(self, speaker, route, words, stream):
        return words.masked_fill(
            torch.from_numpy(stream.random(len(words)) < self.silence), SILENCE
        )


def test_a_users_read_out_needs_only_to_choose():
    speaker = small_speaker().with_readout(Hesitant())
    assert set(assess(speaker).outcome) == {"correct", "no_response"}
    assert tasks.naming_chance(speaker).mean() == pytest.approx(0.7, abs=0.04)
    pointed = torch.stack([matching(speaker, trial=trial) for trial in range(10)])
    assert pointed.float().mean() == pytest.approx(0.7 + 0.3 / 4, abs=0.06)
