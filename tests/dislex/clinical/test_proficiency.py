"""A history, a rating and a score become a life, by each model's own rule."""

import numpy as np
import pandas as pd
import pytest

from simlab import dislex
from simlab.dislex.network.histories import FITTED, Uptake
from tests.dislex.small_speakers import lexicon

ROW = {"patient": "A", "age": 30, "aoa_es": 0, "aoa_en": 6, "post_exposure_es": 0.5}
ROW |= {"baseline_es": 0.1, "baseline_en": 0.1, "self_rating_es": 10, "self_rating_en": 10}


def test_each_model_lives_a_rebuilt_history_by_its_own_rule():
    (patient,) = dislex.read_patients(pd.DataFrame([ROW]), top_rating=10 / 0.85).patients
    paper, spreading = (
        dislex.life_for(patient, lexicon(), model)
        for model in (dislex.Model(), dislex.Model.spreading())
    )
    assert (paper.epochs, spreading.epochs) == (600, 24 * 20 + 6 * 100)
    assert paper.periods()[-1] == pytest.approx((120, 0.225, 0.225))
    even = (FITTED.least + FITTED.sole) / 2
    expected = (120, even, even / FITTED.head_start)  # childhood had no English
    assert spreading.periods()[-1] == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize("uptake", [Uptake(), FITTED])
def test_more_use_never_teaches_less(uptake):
    exposures = [uptake.exposure(share, share) for share in np.linspace(0, 1, 101)]
    assert exposures[0] == 0 and exposures[-1] == pytest.approx(uptake.sole)
    assert np.diff(exposures).min() > 0


@pytest.mark.slow
def test_rated_speakers_name_as_real_bilinguals_do(outside):
    folder, model = outside / "bilinguals", dislex.Model.spreading()
    people = pd.read_csv(folder / "people.csv").assign(baseline_es=0, baseline_en=0)
    people["post_exposure_es"] = people.use_es / (people.use_es + people.use_en)
    words = dislex.load_lexicon(folder / "words.csv", folder / "features.csv")
    tested, named = pd.read_csv(folder / "words.csv").tested.to_numpy() == 1, []
    for seed, person in enumerate(dislex.read_patients(people).patients):
        speaker = dislex.train(words, dislex.life_for(person, words, model, seed), model)
        named.append(dislex.naming_chance(speaker).numpy()[:, tested].mean(1))
    errors = np.abs(people[["named_es", "named_en"]] / tested.sum() - np.array(named)).mean()
    assert errors.named_es < 0.133 and errors.named_en < 0.06
