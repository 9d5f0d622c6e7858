from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch

from simlab.dislex.assessment import tasks
from simlab.dislex.assessment.forced_choice import matching
from simlab.dislex.assessment.outcomes import OUTCOMES
from simlab.dislex.assessment.spreading import LESIONS, Impairment
from simlab.dislex.lesions.coding import KINDS, Coding, Trials, held_out_loss
from simlab.dislex.lesions.fitting import change_interval, fit_lesions
from simlab.dislex.lesions.grid import LesionGrid
from simlab.dislex.lesions.impairment import impair
from simlab.dislex.lesions.peers import WEIGHTS, dell_profiles, fit_foygel_dell, fit_trivial
from tests.dislex.assessment.speakers import english_dominant, monolingual
from tests.dislex.lesions import foygel_dell

NAMES = [name.replace("phonological", "formal") for name in OUTCOMES]
TRUTHS = [
    Impairment(lexical, phonological, semantic=semantic, retrieval=retrieval)
    for semantic, lexical, phonological in [
        (0.2, 0.15, 0.05),
        (0.31, 0.3, 0.2),
        (0.0, 0.25, 0.45),
        (0.45, 0.45, 0.1),
        (0.25, 0.55, 0.3),
        (0.55, 0.333, 0.0),
    ]
    for retrieval in (0, 0.35)
]


@cache
def grid():
    return LesionGrid([monolingual()], "en")


def chances(impairment, speaker=None):
    """Of a speaker whom the grid has not seen."""
    return tasks.expected(impair(speaker or monolingual(1), impairment), [(0, 1)])[0].double()


def sittings(impairment, count, seed=0):
    shares = chances(impairment).mean(0).numpy()
    counts = np.random.default_rng(seed).multinomial(175, shares / shares.sum(), count)
    return pd.DataFrame(counts, columns=NAMES)


def test_dells_model_gives_its_published_profiles(monkeypatch):
    # The healthy profile was published with the mixed neighbourhood on a tenth of trials.
    tenth = dict(zip(foygel_dell.NEIGHBOURHOODS, (0.9, 0.1), strict=True))
    monkeypatch.setattr(foygel_dell, "NEIGHBOURHOODS", tenth)
    healthy = foygel_dell.simulate(0.1, 0.1, 20_000, decay=0.5)
    assert healthy.tolist() == pytest.approx([0.966, 0.021, 0, 0.012, 0, 0.001], abs=0.004)
    # With no weights, each of a neighbourhood's 24 syllables is as likely as the next.
    random = torch.tensor([1, 1, 1.8, 0.2, 2, 18]) / 24
    assert dell_profiles()[0, 0] == pytest.approx(random, abs=0.01)


@pytest.mark.parametrize(("s", "p"), [(31, 47), (56, 35), (44, 90)])
def test_dells_table_agrees_with_fresh_trials_between_its_points(s, p):
    fresh = foygel_dell.simulate(WEIGHTS[s], WEIGHTS[p], 10_000, seed=1)
    assert dell_profiles()[s, p] == pytest.approx(fresh, abs=0.02)


def test_an_exact_profile_gives_back_its_lesion_and_its_words():
    speaker = english_dominant()
    truth = Impairment(0.31, 0.2, switching=0.6, semantic=0.3, retrieval=0.25)
    exact = chances(truth, speaker)
    profile = pd.DataFrame([10_000 * exact.mean(0).numpy()], columns=NAMES)
    fitted = fit_lesions(profile, LesionGrid([speaker], "es"))
    fit = fitted.table.iloc[0]
    for name in (*LESIONS, "switching"):
        assert fit[name] == pytest.approx(getattr(truth, name), abs=0.021)
    assert fit.rmsd < 0.002 and np.abs(fitted.words[0] - exact[:, 0].numpy()).mean() < 0.01
    matched = [matching(impair(speaker, truth), trial=n)[0].float().mean() for n in range(8)]
    assert fit.predicted_matching == pytest.approx(np.mean(matched), abs=0.025)


@pytest.mark.parametrize("count", [60, pytest.param(600, marks=pytest.mark.slow)])
def test_intervals_cover_and_true_models_are_seldom_rejected(count):
    profiles = pd.concat([sittings(each, count, n) for n, each in enumerate(TRUTHS)])
    fits = fit_lesions(profiles.reset_index(drop=True), grid()).table
    for name in LESIONS:
        true = np.repeat([getattr(each, name) for each in TRUTHS], count)
        covered = ((fits[f"{name}_low"] <= true) & (true <= fits[f"{name}_high"])).to_numpy()
        assert 0.92 < covered.mean() < 0.995 and covered.reshape(-1, count).mean(1).min() > 0.8
        assert (fits[name] - true).abs().median() <= 0.06
    assert (fits.p_fit < 0.01).mean() < 0.025


def test_no_change_is_seldom_called_one_and_a_real_one_is_found():
    def clear(before, after):
        both = pd.concat([sittings(before, 150, 1), sittings(after, 150, 2)], ignore_index=True)
        first, last = np.split(fit_lesions(both, grid()).deviances, 2)
        pairs = zip(first.reshape(-1, 51), last.reshape(-1, 51), strict=True)
        ends = np.array([change_interval(*pair) for pair in pairs]).reshape(150, 4, 2)
        return dict(zip(LESIONS, ((ends[..., 0] > 0) | (ends[..., 1] < 0)).mean(0), strict=True))

    before = Impairment(0.35, 0.35, semantic=0.3, retrieval=0.1)
    found = clear(before, Impairment(0.35, 0.15, semantic=0.3, retrieval=0.1))
    assert found.pop("phonological") > 0.9 and max(found.values()) < 0.08


def test_a_profile_that_no_lesion_gives_is_rejected():
    mixed_only = pd.DataFrame([[90, 0, 0, 85, 0, 0]], columns=KINDS)
    assert fit_lesions(mixed_only, grid()).table.p_fit[0] < 1e-6


def test_a_kind_that_is_not_coded_is_not_taken_for_absent():
    exact = pd.DataFrame([10_000 * chances(TRUTHS[6]).mean(0).numpy()], columns=NAMES)
    lacking = exact.drop(columns="unrelated")
    for profile in lacking, lacking.assign(other_error=exact.unrelated):
        fit = fit_lesions(profile, grid()).table.iloc[0]
        assert [fit.semantic, fit.lexical] == pytest.approx([0.45, 0.45], abs=0.04)


def test_matching_and_repetition_constrain_a_share_correct():
    scores = {"matching": [0.6, 1.0], "repetition": [1.0, 0.7]}
    profiles = pd.DataFrame({"correct": 80, "other_error": 95, **scores})
    meanings, sounds = fit_lesions(profiles, grid()).table.itertuples()
    assert meanings.semantic_low > sounds.semantic_high
    assert meanings.phonological_high < sounds.phonological_low + 0.05


def test_trials_on_hard_words_show_a_milder_lesion_than_their_counts_do():
    truth = Impairment(0.25, 0.25, semantic=0.3, retrieval=0.2)
    exact = chances(truth, monolingual())[:, :7]
    words = exact[:, 0].argsort()[:60].repeat(20)
    outcomes = torch.multinomial(exact[words], 1, generator=torch.Generator().manual_seed(0))[:, 0]
    columns = torch.tensor([0, 1, 2, 3, 4, 6, 5])[outcomes]
    profile = pd.DataFrame([columns.bincount().tolist()], columns=[*KINDS, "no_response"])
    fit = fit_lesions(profile, grid(), {0: Trials(words, columns)}).table.iloc[0]
    for name in LESIONS:
        assert fit[f"{name}_low"] <= getattr(truth, name) <= fit[f"{name}_high"]
    assert fit_lesions(profile, grid()).table.phonological_low[0] > 0.28


def test_the_held_out_loss_is_that_of_laplaces_rule_of_succession():
    share = torch.linspace(0.0005, 0.9995, 1000)
    chances, counts = torch.stack([share, 1 - share], 1), torch.tensor([[7.0, 3.0]])
    loss = held_out_loss((counts @ chances.log().T).exp(), chances, counts)
    assert loss.item() == pytest.approx(-(7 * np.log(7 / 11) + 3 * np.log(3 / 11)) / 10, abs=1e-4)


def test_the_held_out_loss_favours_whichever_model_made_the_data():
    stream, shares = np.random.default_rng(0), dell_profiles()[40, 50].double().numpy()
    theirs = pd.DataFrame(stream.multinomial(175, shares / shares.sum(), 40), columns=KINDS)
    for profiles, sign in (theirs, -1), (sittings(TRUTHS[10], 40)[list(KINDS)], 1):
        dell = fit_foygel_dell(profiles, Coding.of(profiles, True)).held_out_loss
        assert sign * (dell - fit_lesions(profiles, grid()).table.held_out_loss).mean() > 0


def test_the_other_models_fit_what_is_their_own():
    theirs = pd.DataFrame([175 * dell_profiles()[40, 50].numpy()], columns=KINDS)
    fit = fit_foygel_dell(theirs, coding := Coding.of(theirs, True)).iloc[0]
    assert [fit.s, fit.p] == WEIGHTS[[40, 50]].tolist() and fit.rmsd < 1e-6
    cohort = pd.DataFrame([[50, 50, 0, 0, 0, 0], [50, 0, 0, 0, 0, 50]], columns=KINDS)
    rmsd = fit_trivial(cohort, cohort, coding).rmsd
    assert rmsd.tolist() == pytest.approx([(0.125 / 6) ** 0.5] * 2)


def test_right_and_wrong_allow_for_omissions():
    anomic = pd.DataFrame({"correct": [18], "other_error": 42, "matching": 1, "repetition": 1})
    fit = fit_lesions(anomic, grid()).table.iloc[0]
    assert fit.p_fit > 0.05 and fit.retrieval > 0.3 > fit.semantic
    assert fit.fitted_correct == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize("name", LESIONS)
def test_intervals_from_right_and_wrong_cover_any_one_lesion(name):
    truth, stream = Impairment(**{name: 0.42}), torch.Generator().manual_seed(0)
    wrong = (torch.rand(40, 175, generator=stream) > chances(truth)[:175, 0]).long()
    profiles = pd.DataFrame({"correct": 175 - wrong.sum(1), "other_error": wrong.sum(1)})
    trials = {row: Trials(torch.arange(175), own) for row, own in enumerate(wrong)}
    fits = fit_lesions(profiles, grid(), trials).table
    for each in LESIONS:
        true = getattr(truth, each)
        assert ((fits[f"{each}_low"] <= true) & (true <= fits[f"{each}_high"])).mean() >= 0.9
