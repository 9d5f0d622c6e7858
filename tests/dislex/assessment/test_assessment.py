from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from simlab.dislex import Model, Speaker, assess, lesion, load_lexicon, train
from simlab.dislex.assessment.outcomes import OUTCOMES, SILENCE, outcome_table
from simlab.dislex.assessment.readouts import read_out
from simlab.dislex.assessment.tasks import by_category, describe, score
from simlab.dislex.network.organisation import map_quality, u_matrix
from tests.dislex.dense import DenseSpeaker
from tests.dislex.reference import ROUTES, embedded, few_words, short_life, small_speaker


def outcome(lexicon, target, response, route=(0, 2)):
    given = lexicon.concepts.index(response) if response else SILENCE
    return OUTCOMES[outcome_table(lexicon, route)[lexicon.concepts.index(target), given]]


def test_responses_are_those_of_the_dense_equations():
    healthy = train(
        few_words(), short_life(epochs=60), Model(rows=8, columns=9, half_life=20, cutoff=8)
    )
    speaker = lesion(healthy, "production", "noise", 0.3)
    dense = DenseSpeaker(speaker)
    expected = [[dense.respond(*route, word, 60) for word in range(30)] for route in ROUTES]
    chosen = [read_out(speaker, route[1], speaker(*route)).tolist() for route in ROUTES]
    assert chosen == expected
    assert expected[0] != list(range(30))


@pytest.mark.parametrize(
    ("response", "kind"),
    [
        ("cat", "correct"),
        ("donkey", "semantic"),
        ("hat", "phonological"),
        ("bat", "mixed"),
        ("umbrella", "unrelated"),
        (None, "no_response"),
    ],
)
def test_errors_for_cat(response, kind):
    assert outcome(embedded(), "cat", response) == kind


def test_sound_is_judged_in_the_language_of_the_task():
    assert outcome(embedded(), "cat", "hat", (2, 0)) == "phonological"
    assert outcome(embedded(), "cat", "hat", (0, 1)) == "unrelated"  # gato, sombrero


def test_without_categories_meaning_comes_from_the_features():
    lexicon = replace(embedded(), categories=((),) * 300)
    assert outcome(lexicon, "horse", "donkey") == "semantic"
    assert outcome(lexicon, "horse", "umbrella") == "unrelated"


def test_a_homophone_is_the_right_sound_but_the_wrong_meaning():
    words = pd.DataFrame(
        {"concept": ["sea", "see"], "es": ["mar", "ver"], "es_ipa": ["mar", "ber"]}
    ).assign(en=["sea", "see"], en_ipa="si")
    lexicon = load_lexicon(
        words, pd.DataFrame({"concept": words.concept, "a": [1, 0], "b": [0, 1]})
    )
    assert outcome(lexicon, "sea", "see") == "correct"
    assert outcome(lexicon, "sea", "see", (2, 0)) != "correct"


def test_the_tables_by_word_and_by_category_agree():
    speaker = lesion(small_speaker(), "production", "diffuse", 0.5)
    words = assess(speaker)
    assert len(words) == 180 and (words.correct == (words.target == words.response)).all()
    assert ((words.response == "") == (words.outcome == "no_response")).all()
    assert set(words.query("task == 'translation' and language == 'es'").target) == set(
        speaker.lexicon.words[0]
    )
    table = by_category(speaker.lexicon, describe(speaker.lexicon), score(speaker))
    expected = words.groupby(["task", "language", "category"]).correct.mean()
    assert np.allclose(table.set_index(expected.index.names).accuracy[expected.index], expected)


def test_map_measures_match_minisom():
    minisom = pytest.importorskip("minisom")
    speaker = Speaker.newborn(few_words(), Model(rows=6, columns=9, half_life=10), [short_life()])
    speaker.live(30)
    data, peer = speaker.lexicon.meanings.numpy(), minisom.MiniSom(6, 9, 266)
    peer.get_weights()[:] = speaker.maps[0].weights.view(6, 9, -1).numpy()
    ours = map_quality(speaker, 0)
    assert ours["quantisation_error"] == pytest.approx(peer.quantization_error(data), rel=1e-4)
    assert ours["topographic_error"] == pytest.approx(peer.topographic_error(data))


def test_the_u_matrix_of_a_ramp():
    speaker = Speaker.newborn(few_words(), Model(rows=3, columns=4), [short_life()])
    speaker.maps[0].start.zero_()[:, 0] = torch.arange(12) % 4  # 1 across, 0 down
    assert u_matrix(speaker, 0)[1].tolist() == pytest.approx([1 / 3, 1 / 2, 1 / 2, 1 / 3])
    assert u_matrix(speaker, 0)[0].tolist() == pytest.approx([1 / 2, 2 / 3, 2 / 3, 1 / 2])
