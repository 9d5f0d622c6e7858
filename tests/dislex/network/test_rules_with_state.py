"""Rules that see where they are, keep tensors, and bias the choice of a winner."""

from dataclasses import dataclass, replace
from pathlib import Path

import pytest
import torch

from simlab.dislex import Hebb, Kohonen, Speaker, assess, lesion, train, train_many
from simlab.errors import UserError
from simlab.runs.cache import DiskCache
from tests.dislex.reference import SMALL, few_words, identical, short_life


@dataclass(frozen=True)
class Counting:
    """The paper's rules, which note each unit's wins, or its last epoch of learning."""

    def start(self, weights):
        return {"wins": torch.zeros(len(weights)), "last": torch.full([len(weights)], -1)}

    def move(self, weights, word, activation, rate, step):
        assert step.route == ("l2",) and step.units[activation.argmax()] == step.winner
        step.state["wins"][step.winner] += 1
        return Kohonen().move(weights, word, activation, rate)

    def connect(self, weights, source, target, rate, step):
        assert step.route == ("semantic", "l1")
        step.state["last"] = step.state["last"].index_fill(0, step.units, step.epoch)
        return Hebb().connect(weights, source, target, rate)


MODEL = replace(SMALL, rules={"l2_map": Counting(), "semantic_to_l1": Counting()})


def test_a_rule_sees_its_units_and_the_epoch_at_its_own_site_alone():
    ours, papers = (Speaker.newborn(few_words(), m, [short_life()]) for m in (MODEL, SMALL))
    ours.live(25)
    winners = papers.live(25)
    wins = winners[2][winners[2] >= 0].bincount(minlength=SMALL.units)
    assert ours.l2.rule_wins.tolist() == wins.tolist()
    in_last_epoch = winners[0][-1][winners[1][-1] >= 0].long()
    assert (ours.semantic_to_l1.rule_last[in_last_epoch] == 24).all()
    assert {key.split(".")[0] for key in ours.state_dict() if ".rule_" in key} == {
        "l2",
        "semantic_to_l1",
    }
    assert (ours.semantic_to_l1.weights - papers.semantic_to_l1.weights).abs().max() < 1e-5


def test_state_goes_on_through_the_cache_cloning_lesions_and_saving(tmp_path):
    whole, cache = train(few_words(), short_life(epochs=24), MODEL), DiskCache(tmp_path / "cache")
    _, young = (train(few_words(), short_life(epochs=16), MODEL, cache=cache) for _ in range(2))
    young.save(tmp_path / "young.pt")
    for each in (young.clone(), Speaker.load(tmp_path / "young.pt", parts=[Counting])):
        each.live(24)
        assert identical(each, whole)
    for site, part in (("l2_map", "l2"), ("production", "semantic_to_l1")):
        for damage in ("noise", "diffuse"):
            patient = lesion(young, site, damage)
            for name in (f"{part}.rule_wins", f"{part}.rule_last"):
                assert patient.get_buffer(name).equal(young.get_buffer(name))
    assert young.l2.rule_wins.sum() < whole.l2.rule_wins.sum()
    assert young.to("meta").l2.rule_wins.is_meta


def test_a_speaker_saved_in_format_3_opens_with_their_architecture_and_state():
    speaker = Speaker.load(Path(__file__).with_name("speaker_v3.pt"), parts=[Counting])
    assert speaker.lexicon.languages == ("es", "en", "fr") and speaker.life.further == ((20, 0.4),)
    assert speaker.shape(speaker.layout.number("l3_spelling")) == (3, 5)
    again = train(speaker.lexicon, speaker.life.at(80), speaker.model)
    speaker.live(80)
    assert speaker.l2.rule_wins.equal(again.l2.rule_wins) and speaker.l2.rule_wins.sum() > 100
    assert assess(speaker).equals(assess(again)) and "spelling" in set(assess(again).task)


def test_a_fifth_argument_of_any_name_is_the_step_unless_it_has_a_default():
    class Named:
        def move(self, weights, word, activation, rate, context):
            assert context.route[0] in ("semantic", "l1", "l2")
            return Kohonen().move(weights, word, activation, rate)

        def connect(self, weights, source, target, rate, floor=0.0):
            assert floor == 0.0
            return Hebb().connect(weights, source, target, rate)

    life, model = short_life(epochs=3), replace(SMALL, map_rule=Named(), pathway_rule=Named())
    assert assess(train(few_words(), life, model)).equals(assess(train(few_words(), life, SMALL)))


def test_each_member_of_a_population_has_its_own_state():
    lives = [short_life(epochs=14, instance=n) for n in range(2)]
    population = Speaker.newborn(few_words(), MODEL, lives)
    population.live(12)
    population.live(14)
    (apart,) = train_many(few_words(), lives, MODEL, device="cpu")
    assert all(map(identical, population.members(), apart))


def test_a_bias_chooses_the_winner_as_a_full_search_would():
    handicaps = 30 * torch.rand(SMALL.units, generator=torch.Generator().manual_seed(0))

    class Biased:
        def start(self, weights):
            return {"copy": weights}

        def bias(self, step):
            return handicaps.roll(step.epoch)

        def move(self, weights, word, activation, rate, step):
            distances = (step.state["copy"] - word).square().sum(1)
            assert step.winner == (distances + self.bias(step)).argmin()
            step.state["copy"][step.units] = moved = weights.lerp(word, rate * activation)
            return moved

    life = short_life(epochs=30)
    biased = train(few_words(), life, replace(SMALL, map_rule=Biased()))
    assert not biased.semantic.winners().equal(train(few_words(), life, SMALL).semantic.winners())


def test_a_rule_may_return_the_buffer_of_its_targets():
    class InPlace:
        def connect(self, weights, source, target, rate):
            grown = target.mul_(source.mul_(rate)).add_(weights)
            return grown.div_(grown.norm(dim=1, keepdim=True))

    ours, papers = (
        train(few_words(), short_life(epochs=15), replace(SMALL, pathway_rule=rule))
        for rule in (InPlace(), Hebb())
    )
    assert (ours.l1_to_l2.weights - papers.l1_to_l2.weights).abs().max() < 1e-5


@pytest.mark.parametrize("role", ["map_rule", "pathway_rule"])
def test_an_undefined_weight_is_never_taken_for_a_trace(role):
    class Undefined:
        def move(self, weights, *others):
            return weights * torch.nan

        connect = move

    with pytest.raises(UserError, match="Undefined made weights infinite or undefined"):
        train(few_words(), short_life(epochs=2), replace(SMALL, **{role: Undefined()}))


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"l2_mpa": Kohonen()}, "model.rules.l2_mpa: .* Did you mean l2_map"),
        ({"production": Kohonen()}, "model.rules.production must be .* a method connect"),
        ({"l1_map": type("Odd", (Kohonen,), {"start": lambda *_: 0})()}, "Odd.start must return"),
        ({"l1_map": type("Odd", (Kohonen,), {"bias": lambda *_: 0})()}, "Odd.bias must return"),
    ],
)
def test_a_rule_that_cannot_work_is_named(rules, message):
    with pytest.raises(UserError, match=message):
        train(few_words(), short_life(), replace(SMALL, rules=rules))
