from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from simlab.dislex.assessment.spreading import Impairment
from simlab.dislex.assessment.tasks import naming_chance
from simlab.dislex.clinical.patients import Patient
from simlab.dislex.lesions.impairment import impair
from simlab.dislex.lesions.stroke import Stroke
from simlab.dislex.network.model import Life, Model
from simlab.dislex.network.speaker import Speaker
from simlab.dislex.therapy.doses import dose_response
from simlab.dislex.therapy.rehabilitation import rehabilitate
from simlab.dislex.therapy.treatment import Treatment, treat
from simlab.errors import UserError
from tests.dislex.small_speakers import grown

MODEL = Model.spreading(rows=15, columns=16)
PATIENT = Patient(name="A", languages=("es", "en"), life=Life(), baselines=(0.2, 0.0), treated="es")


@pytest.fixture(scope="module")
def stroke():
    return Stroke([grown(Life(), MODEL)])


@pytest.fixture(scope="module")
def patient(stroke):
    return impair(stroke.speakers[0], Impairment(0.4, 0.3))


def test_baselines_are_met_and_recovery_is_gradual(stroke):
    outcome = rehabilitate(PATIENT, stroke)
    assert outcome.lesioned == pytest.approx(PATIENT.baselines, abs=0.006)
    steps = np.diff(outcome.curve("es", "es"))
    assert steps.min() > 0 and steps.max() < 0.25 * steps.sum() and steps.sum() > 0.3


def test_without_learning_nothing_is_mended(patient):
    named = treat(patient, ["es"] * 3, Treatment(rate=0)).named
    assert torch.allclose(named[0], named[-1], atol=1e-5)


def test_transfer_is_a_fraction_of_the_treated_gain(patient):
    on, off = (treat(patient, ["es"] * 10, Treatment(transfer=t)).named.mean(2) for t in (1, 0))
    treated, untreated = (on[-1] - on[0]).tolist()
    assert 0.1 < untreated / treated < 0.45
    assert abs(off[-1, 1] - off[0, 1]) < 0.01


def test_two_patients_with_one_baseline_and_different_lesions_end_differently(stroke):
    lesions = Impairment(lexical=0.6), Impairment(phonological=0.5)
    patients = (replace(PATIENT, baselines=(0.2, 0.2), lesions=(each, each)) for each in lesions)
    words, sounds = (rehabilitate(each, stroke).curve("es", "es") for each in patients)
    assert words[0] == pytest.approx(sounds[0], abs=0.01) and words[-1] > sounds[-1] + 0.2


@pytest.mark.parametrize("baselines", [(0.5, 0.1), (0.1, 0.6), (0.9, 0.9)])
def test_both_baselines_are_met_though_the_languages_share_a_semantic_lesion(stroke, baselines):
    fitted = Impairment(lexical=0.2, semantic=0.6, retrieval=0.3)
    patient = replace(PATIENT, baselines=baselines, lesions=(fitted, fitted), sessions=1)
    outcome = rehabilitate(patient, stroke)
    assert outcome.lesioned == pytest.approx(baselines, abs=0.01)
    assert outcome.lesion["semantic"][0] == outcome.lesion["semantic"][1] > 0


def test_a_treated_speaker_keeps_their_recovery_when_saved(patient, tmp_path):
    recovery = treat(patient, ["es"] * 3)
    recovery.speaker.save(tmp_path / "treated.speaker")
    assert torch.equal(
        naming_chance(Speaker.load(tmp_path / "treated.speaker")), recovery.named[-1]
    )
    assert torch.equal(naming_chance(patient), recovery.named[0])


def test_a_fitted_lesion_is_kept_if_it_meets_the_baseline_and_else_scaled(stroke):
    fitted = Impairment(lexical=0.1, phonological=0.4)
    named = naming_chance(impair(stroke.speakers[0], fitted)).mean(1).tolist()
    patient = replace(PATIENT, baselines=(named[0], named[1] + 0.1), lesions=(fitted, fitted))
    outcome = rehabilitate(replace(patient, sessions=1), stroke)
    lexical, phonological = outcome.lesion["lexical"], outcome.lesion["phonological"]
    assert (lexical[0], phonological[0]) == (0.1, 0.4) and not outcome.misses
    assert phonological[1] < 0.4 and phonological[1] == pytest.approx(4 * lexical[1])
    with pytest.raises(UserError, match="dislex=spreading"):
        rehabilitate(patient, Stroke([grown(Life(epochs=50))]))


def test_the_dose_response_curve_holds_for_a_faded_language_too():
    life = Life(changes=((500, 0.45, 0.0),))
    patient = replace(PATIENT, life=life, baselines=(0.3, 0.1), treated="en")
    reference = Treatment(rate=0.03, transfer=0.5)
    response = dose_response(patient, Stroke([grown(life, MODEL)]), reference=reference)
    assert response.outcome.sessions == 10 and 0 < response.error < 1


def test_a_speaker_of_format_2_with_a_noisy_pathway_names_as_they_did():
    opened = Speaker.load(Path(__file__).with_name("noisy_v2.pt"))
    assert naming_chance(opened).mean() == pytest.approx(0.7935, abs=0.01)  # by release 0.2.0


def test_a_speaker_of_format_2_with_noisy_maps_names_as_they_did(tmp_path):
    Speaker.load(Path(__file__).with_name("noisy_maps_v2.pt")).save(tmp_path / "again.pt")
    opened = Speaker.load(tmp_path / "again.pt")
    assert naming_chance(opened).mean() == pytest.approx(0.7962, abs=0.01)  # by release 0.2.0
