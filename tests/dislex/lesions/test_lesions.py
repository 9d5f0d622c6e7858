import pytest
import torch
from scipy import integrate, stats

from simlab.dislex import Damage, lesion, naming, treat
from simlab.dislex.assessment.outcomes import CORRECT, NO_RESPONSE
from simlab.dislex.assessment.tasks import category_accuracy, score
from simlab.dislex.lesions.damage import DAMAGE, SITES, Lesion
from simlab.errors import UserError
from tests.dislex.reference import ROUTES, five_speakers, identical, small_speaker


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("site", SITES)
def test_a_lesion_harms_its_routes_alone_and_never_the_healthy_speaker(site, damage):
    speaker, before = small_speaker(), small_speaker().clone()
    healthy, patient = score(speaker), lesion(speaker, site, damage, 5 if damage == "noise" else 1)
    for route, was, now in zip(ROUTES, healthy, score(patient), strict=True):
        if route not in SITES[site] and SITES[site][0] not in route:
            assert torch.equal(was, now)
        elif damage == "noise":
            assert (now == CORRECT).double().mean() < 0.3 < (was == CORRECT).double().mean()
        else:
            assert (now == NO_RESPONSE).all()
    patient.live(170)
    assert identical(speaker, before) and identical(lesion(speaker, site, damage, 0), before)


def test_production_noise_follows_its_closed_form_to_the_floor():
    # A word is named when its one connection, 1 + σz, beats the noise on the 1,199 others.
    def survives(sigma):
        return integrate.quad(
            lambda z: stats.norm.pdf(z) * stats.norm.cdf(z + 1 / sigma) ** 1199, -8, 8
        )[0]

    lesions = [Lesion(speaker, "production", "noise") for speaker in five_speakers()]
    for sigma in (0.2, 0.3, 0.5, 2):
        named = torch.stack([naming(each.at(sigma))[0] for each in lesions]).double().mean()
        assert named == pytest.approx(survives(sigma), abs=0.04)
    assert named < 0.05


def test_focal_loss_is_category_specific():
    def spread(speaker, damage):
        lost = (
            naming(speaker).double()
            - naming(lesion(speaker, "semantic_map", damage, 0.25)).double()
        )
        return category_accuracy(speaker.lexicon, lost).std(1).mean()

    focal, diffuse = (
        sum(spread(s, kind) for s in five_speakers()) for kind in ("focal", "diffuse")
    )
    print(focal / 5, diffuse / 5)
    assert focal >= 2 * diffuse


def test_losses_are_exact_nested_and_round():
    speaker = five_speakers()[0]
    for damage in ("diffuse", "focal"):
        small, large = (~lesion(speaker, "l2_map", damage, f).maps[2].alive for f in (0.05, 0.25))
        assert (small.sum(), large.sum()) == (60, 300) and large[small].all()
        places = speaker.places(0)[small].double()
        # 60 units are a disc 9 across, or at most a quarter of one 18 across.
        assert (torch.cdist(places, places).max() < 14) == (damage == "focal")


def test_each_language_has_its_own_strength():
    speaker = small_speaker()
    patient = lesion(speaker, "production", "diffuse", 0.5, scale_l1=0, scale_l2=3)
    assert torch.equal(naming(patient)[0], naming(speaker)[0]) and not naming(patient)[1].any()
    patient = lesion(speaker, "translation", "diffuse", 1, scale_l2=0)
    assert not patient.pathways[2, 1].weights.any() and patient.pathways[1, 2].weights.any()


def test_noisy_weights_are_clipped_and_renormalised_and_lost_ones_stay_lost():
    weights = lesion(small_speaker(), "production", "noise", 1).pathways[0, 1].weights
    assert weights.min() == 0 and torch.allclose(weights.norm(dim=1), torch.tensor(1.0))
    patient = lesion(small_speaker(), "production", "diffuse", 0.5)
    lost = ~patient.pathways[0, 1].intact
    patient.live(200)
    assert not lesion(patient, strength=1).pathways[0, 1].weights[lost].any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("production", "noise", -0.1), "-0.1"),
        (("production", "focal", 1.5), "fraction from 0 to 1"),
        (("prodution", "noise", 0.1), "Did you mean production"),
    ],
)
def test_bad_lesions_are_named(arguments, message):
    with pytest.raises(UserError, match=message):
        lesion(small_speaker(), *arguments)


def test_lost_connections_never_grow_so_blocks_of_learning_make_no_difference():
    at_once = lesion(small_speaker().clone(), "production", "diffuse", 0.5)
    by_epoch = at_once.clone()
    at_once.live(250)
    for age in range(161, 251):
        by_epoch.live(age)
    assert identical(at_once, by_epoch)


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("site", SITES)
def test_no_lesion_collapses_under_treatment_or_further_life(site, damage):
    def accuracy(speaker):
        return (score(speaker) == CORRECT).double().mean(1)

    patient = lesion(five_speakers()[0], site, damage, 0.5)
    floor = accuracy(patient) - 0.04
    assert (accuracy(treat(patient, ["es"]).speaker) >= floor).all()
    for epochs in (2, 10, 100):
        patient.live(1100 + epochs)
        assert (accuracy(patient) >= floor).all()


def test_noise_added_again_and_again_does_not_collapse_a_map():
    patient = five_speakers()[0].clone()
    for draw in range(4):
        patient = Lesion(patient, "semantic_map", "noise", draw).at(0.3)
        before = naming(patient).double().mean()
        patient.live(patient.life.epochs + 3)
        assert naming(patient).double().mean() > before - 0.02 > 0.6


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaging_only_the_rows_that_are_read_gives_the_same_answers(damage):
    worn = lesion(small_speaker(), "production", "diffuse", 0.1)
    drawn, strengths = Lesion(worn, "production", damage, 1), (0.6, 0, 0.3)
    for strength, patient in zip(strengths, drawn.as_tested(strengths, 0, 1.5), strict=True):
        for route in ROUTES:
            assert torch.equal(patient(*route), drawn.at(strength, 0, 1.5)(*route))


def test_a_users_damage_applies_to_the_parts_that_it_defines():
    class Halving(Damage):
        def on_pathway(self, healthy, pattern, strength):
            return healthy.with_weights(healthy.weights * torch.where(pattern < strength, 0.5, 1))

    healthy = small_speaker()
    ratios = lesion(healthy, "production", Halving(), 0.25).pathways[0, 1].weights
    ratios = ratios / healthy.pathways[0, 1].weights
    assert (ratios == 0.5).sum() / ratios.isfinite().sum() == pytest.approx(0.25, abs=0.02)
    with pytest.raises(UserError, match="Halving cannot damage a map"):
        lesion(healthy, "l1_map", Halving())


@pytest.mark.parametrize("site", ["production", "l1_map"])
def test_a_users_damage_may_work_in_place(site):
    class Careless(Damage):
        def on_pathway(self, healthy, pattern, strength):
            healthy.weights += pattern.mul_(strength)
            return healthy

        on_map = on_pathway

    speaker = small_speaker().clone()
    drawn = Lesion(speaker, site, Careless())
    first = drawn.at(0.5)
    assert identical(first, drawn.at(0.5)) and not identical(first, speaker)
    assert identical(speaker, small_speaker())


class Sized(Damage):
    def __init__(self, size):
        self.size = size


def test_faults_in_a_users_damage_are_named():
    class Faulty(Damage):
        def on_pathway(self, healthy, pattern, strength):
            return healthy.copy_weights()

        def on_map(self, healthy, pattern, strength):
            return healthy.with_weights(healthy.weights / 0)

    for site, damage, message in (
        ("production", Faulty(), "Faulty.on_pathway must return a part"),
        ("l1_map", Faulty(), "Faulty.on_map made weights infinite"),
        ("l1_map", Faulty, "an instance of a Damage"),
        ("l1_map", f"{__name__}.Sized", "missing a required argument: 'size'. Give that a default"),
    ):
        with pytest.raises(UserError, match=message):
            lesion(small_speaker(), site, damage)
