"""Treatment is learning and nothing else, by any method and under both models."""

from dataclasses import replace

import pytest
import torch

from simlab.dislex import L1, L2, SEMANTIC, Impairment, impair, lesion, naming_chance
from simlab.dislex.assessment.activation import strength
from simlab.dislex.network.architecture import Architecture
from simlab.dislex.network.model import Life, Model
from simlab.dislex.therapy.schedules import word_sets
from simlab.dislex.therapy.treatment import Treatment, treat
from simlab.errors import UserError
from tests.dislex.small_speakers import MODEL, grown

SPREADING = Model.spreading(rows=15, columns=16)
FADED = Life(changes=((700, 0.01, 0.4),))  # so that a change of anything but weights would show


@pytest.fixture(scope="module")
def healthy():
    return grown(Life(), SPREADING)


@pytest.fixture(scope="module", params=["kiran2013", "spreading"])
def patient(request):
    if request.param == "kiran2013":
        return lesion(grown(FADED), strength=0.6)
    lesions = Impairment(lexical=0.4, phonological=0.2, semantic=0.2, retrieval=0.3)
    return impair(grown(FADED, SPREADING), lesions)


def gain(patient, method="kiran2013", sessions=10, trained=None):
    named = treat(patient, ["en"] * sessions, Treatment(method=method), trained).named[:, 1]
    return named[-1] - named[0]


def test_a_users_own_loop_equals_treat(patient):
    own, around, rate = patient.clone(), patient.present(), 0.02
    for session in range(4):
        words = own.draw_words("treatment", session, torch.tensor([[[1.0, 0.0]]]))
        translated = own(L1, L2)
        units = (own(SEMANTIC, L2) + translated).argmax(1)
        drive = translated[range(len(units)), units]
        if own.model.readout:
            units, drive = own.maps[L2].winners(), strength(own, (L1, L2))
        drive = drive[words[SEMANTIC]] / 2
        winners = own.hear(words, around, rate)
        winners[L2] = units[words[SEMANTIC]].where(drive >= 1e-3, -1)
        own.associate(winners, around, {r: rate * drive if L2 in r else rate for r in own.routes})
    treated = treat(patient, ["es"] * 4, Treatment(rate=rate)).speaker
    torch.testing.assert_close(treated.state_dict(), own.state_dict())


def test_putting_the_old_weights_back_restores_the_baseline(patient):
    recovery = treat(patient, ["es", "en"] * 5)
    treated = recovery.speaker
    assert recovery.named[-1].mean() > recovery.named[0].mean() + 0.1
    assert treated.model == patient.model and treated.life == patient.life
    treated.maps.update(patient.maps)
    treated.pathways.update(patient.pathways)
    assert torch.equal(naming_chance(treated), recovery.named[0])


def test_naming_needs_no_other_pathway_to_learn(patient):
    quick, full = (treat(patient, ["en"] * 4, naming_only=only).named for only in (True, False))
    assert torch.equal(quick, full)


@pytest.mark.parametrize("model", [MODEL, SPREADING])
def test_what_is_lost_is_not_relearnt(model):
    speaker = grown(Life(), model)
    lost = lesion(speaker, "production", "diffuse", 0.7)
    assert (
        treat(lost, ["en"] * 30)
        .speaker.pathways[SEMANTIC, L2]
        .weights[~lost.pathways[SEMANTIC, L2].intact]
        .eq(0)
        .all()
    )
    weak = impair(speaker, Impairment(0.6)) if model.readout else lesion(speaker, strength=0.6)
    ends = [treat(each, ["en"] * 30).named[-1, 1].mean() for each in (lost, weak)]
    assert ends[0] < 0.6 < 0.85 < ends[1]


def test_each_method_suits_the_lesion_of_the_map_that_it_works_on(healthy):
    meaning, sounds = (
        [
            gain(impair(healthy, own), m, 3).mean()
            for m in ("semantic_features", "phonological_cues")
        ]
        for own in (Impairment(semantic=0.8), Impairment(phonological=0.5))
    )
    assert meaning[0] > meaning[1] + 0.05 and sounds[1] > sounds[0] + 0.05


def test_only_semantic_features_reach_related_words_and_less_than_trained_ones(healthy):
    patient, sets = impair(healthy, Impairment(0.6)), word_sets(healthy.lexicon, size=5)
    plain, features = (
        {
            name: gain(patient, method, trained=sets["trained"])[own].mean()
            for name, own in sets.items()
        }
        for method in ("kiran2013", "semantic_features")
    )
    assert features["trained"] > features["related"] > 0.1 > features["control"]
    assert plain["related"] < 0.05


class Pictures:
    """Shows the pictures, and never their names."""

    def steps(self, speaker, treated, trained):
        return [{"semantic": trained}]


def test_a_users_method_teaches_only_the_maps_that_it_names(patient):
    before = patient.state_dict()
    after = treat(patient, ["en"], Treatment(method=f"{__name__}.Pictures")).speaker.state_dict()
    changed = {name.split(".")[0] for name in before if not torch.equal(before[name], after[name])}
    assert changed == {"semantic"}


@pytest.mark.parametrize(
    "step", [{}, {9: torch.ones(60)}, {L1: torch.ones(3)}, {L1: torch.full((60,), 2.0)}]
)
def test_a_faulty_step_is_refused(healthy, step):
    method = type("Faulty", (), {"steps": lambda *_: [step]})
    with pytest.raises(UserError, match=r"treatment\.method: each step"):
        treat(healthy, ["en"], Treatment(method=method))


@pytest.mark.parametrize("name", ["repetition", "reading", "lateral"])
def test_other_architectures_are_treated_too(name):
    speaker = grown(Life(), replace(MODEL, architecture=Architecture.load(name)))
    named = treat(lesion(speaker, strength=0.5), ["es"] * 15, naming_only=True).named.mean(2)
    treated, untreated = named[-1] - named[0]
    assert treated > 0.2 and untreated > 0.02
