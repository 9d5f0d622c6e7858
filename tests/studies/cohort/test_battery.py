import pytest
import torch

from simlab.dislex.assessment.outcomes import CORRECT
from simlab.dislex.assessment.tasks import score
from simlab.dislex.lesions.damage import lesion
from simlab.dislex.lexicon.words import load_lexicon
from simlab.errors import UserError
from simlab.seeds import numpy_stream
from simlab.studies.virtual_cohort.battery import Battery, scored, spread
from simlab.studies.virtual_cohort.keys import BatteryConfig
from tests.studies.cohort import small


def battery(**keys):
    return Battery.draw(small.lexicon(), BatteryConfig(**keys), seed=0)


def test_without_variation_it_is_the_speakers_assessment():
    patient, test = (
        lesion(small.speaker(), "semantic_map", "diffuse", 0.5),
        battery(noise=0, lapse=0),
    )
    expected = (score(patient, test.routes) == CORRECT)[:, test.words(10)].flatten(0, 1)
    assert 0.2 < expected.double().mean() < 0.8
    assert torch.equal(test.give(patient, 10, numpy_stream(0)), expected)
    assert test.items.iloc[[0, -1]].to_numpy().tolist() == [
        ["naming", "furnishing (es)", "es"],
        ["comprehension", "person (en)", "en"],
    ]


def test_lapses_come_at_their_rate_and_noise_costs_more_as_it_grows():
    def accuracy(**keys):
        return float(battery(**keys).give(small.speaker(), 150, numpy_stream(0)).double().mean())

    steady = accuracy(noise=0, lapse=0)
    assert accuracy(noise=0, lapse=0.3) / steady == pytest.approx(0.7, abs=0.03)
    assert steady - 0.1 > accuracy(noise=0.35, lapse=0) > accuracy(noise=1, lapse=0) + 0.1


def test_noise_makes_no_response_where_nothing_arrives():
    mute, test = lesion(small.speaker(), "production", "focal", 1), battery(noise=1)
    given = test.variation.respond(mute, test.routes[0], torch.arange(50), numpy_stream(0)).words
    assert (given == -1).all()


def test_a_longer_test_begins_with_the_shorter_one():
    short, long = (battery(noise=0.3).give(small.speaker(), n, numpy_stream(0)) for n in (5, 40))
    assert torch.equal(short, long[:, :5]) and not short.all()


@pytest.mark.parametrize("length", [4, 8, 16, 36, 160])
def test_trials_are_spread_evenly_over_tasks_and_languages(length):
    items = battery().items
    trials = spread(items, length)
    assert trials.view(4, -1).sum(1).tolist() == [length // 4] * 4
    assert trials.max() - trials.min() <= 1
    responses = scored(torch.ones(1, 16, 10, dtype=torch.bool), items, length, ["a"])
    assert responses.correct.sum() == responses.trials.sum() == length


def test_sets_are_the_named_categories_or_else_random_words():
    table = battery(categories=["Person"], words=15).table(15)
    assert set(table["concept"]) == set(small.words().query("category == 'person'")["concept"])
    with pytest.raises(UserError, match="Did you mean person"):
        battery(categories=["persons"])
    plain = load_lexicon(small.words().drop(columns="category"))
    table = Battery.draw(plain, BatteryConfig(), seed=0).table(10)
    assert table["set"].nunique() == 6 and table["concept"].is_unique
