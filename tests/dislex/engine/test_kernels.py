import numba
import numpy as np
import pytest
import torch
from scipy import stats

from simlab.dislex import Life, Model, Speaker, lesion, train
from simlab.dislex.engine import kernels
from simlab.dislex.engine.launch import uniform
from simlab.dislex.network.grid import neighbourhood
from simlab.dislex.network.maps import nearest, squared_distances
from tests.dislex.dense import DenseSpeaker
from tests.dislex.reference import SMALL, embedded, few_words, small_speaker

CPU = torch.device("cpu")


def gaps_to_the_dense_equations(speaker, epochs, exposure):
    first, dense = speaker.life.epochs, DenseSpeaker(speaker)
    before = [weights.clone() for weights in dense.pathways.values()]
    words = speaker.draw_words("test", first, torch.full((1, epochs, 2), exposure))
    around = neighbourhood(speaker.model, range(first, first + epochs), CPU)
    winners = speaker.hear(words, around, speaker.model.map_rate)
    speaker.associate(winners, around)
    assert torch.equal(torch.stack([*winners.values()]), dense.learn(words, first))
    after = dense.pathways.values()
    assert all((a - b).abs().max() > 0.01 for a, b in zip(before, after, strict=True))
    pairs = [(speaker.maps[layer], dense.maps[layer]) for layer in range(3)]
    pairs += [(speaker.pathways[route], weights) for route, weights in dense.pathways.items()]
    return max(float((ours.weights - theirs).abs().max()) for ours, theirs in pairs)


@pytest.mark.parametrize("age", [0, 500], ids=["wide", "narrow"])
def test_the_fast_path_is_the_papers_equations_at_full_size(age):
    speaker = Speaker.newborn(embedded(), Model(cutoff=5), [Life(delay=0)])
    speaker.live(age)
    gap = gaps_to_the_dense_equations(speaker, 2, 0.1)
    print(f"largest gap {gap:.1e}")
    assert gap < 1e-4


def test_they_agree_over_a_whole_small_life_in_which_scales_are_folded():
    model = Model(rows=5, columns=7, half_life=20, cutoff=8, map_rate=0.6, pathway_rate=0.9)
    speaker = Speaker.newborn(few_words(30), model, [Life()])
    assert gaps_to_the_dense_equations(speaker, 150, 0.7) < 1e-4
    # Unfolded, 0.6 a step over this many steps would have overflowed.
    assert speaker.maps[0].scales.isfinite().all() and torch.finfo().max < 2.5**135


def test_kept_distances_do_not_drift_over_the_longest_life():
    speaker = train(embedded(), Life(epochs=1700))
    for each in speaker.maps.values():
        recomputed = torch.cdist(each.weights.double(), each.vectors.double()).square()
        assert (each.distances - recomputed).abs().max() < 1e-3
    for pathway in speaker.pathways.values():
        assert pathway.weights.min() >= 0
        assert (pathway.weights.norm(dim=1) - 1).abs().max() < 1e-4


@pytest.mark.parametrize("units", [5, 32, 35])
def test_of_equally_near_units_the_first_wins(units):
    distances = torch.randint(9, (units, 200), generator=torch.Generator().manual_seed(0)).float()
    assert nearest(distances).tolist() == distances.numpy().argmin(0).tolist()


def test_a_map_learns_the_same_whether_or_not_it_was_just_read():
    read, unread = small_speaker().clone().maps[0], small_speaker().clone().maps[0]
    around, words = neighbourhood(SMALL, (0,), CPU), torch.arange(30)[None]
    for _ in range(3):
        read.winners()
        assert torch.equal(read.update(words, around, 0.5), unread.update(words, around, 0.5))


def test_forward_is_the_dense_product():
    speaker = Speaker.newborn(few_words(), Model(rows=6, columns=9, cutoff=8), [Life(delay=0)])
    speaker.live(20)
    dense = DenseSpeaker(speaker)
    expected = torch.stack([dense.arriving(1, 2, word, 20) for word in range(30)])
    assert torch.allclose(speaker(1, 2).double(), expected, atol=1e-5)


def test_lost_units_neither_win_nor_learn():
    speaker = lesion(small_speaker(), "semantic_map", "diffuse", 0.5)
    semantic, before = speaker.maps[0], speaker.maps[0].weights
    around = neighbourhood(SMALL, (0,), CPU)
    winners = semantic.update(torch.arange(30)[None], around, 0.25)
    assert semantic.alive[winners].all()
    moved = (semantic.weights != before).any(1)
    assert moved.any() and not moved[~semantic.alive].any()
    exact = squared_distances(semantic.weights, semantic.vectors)
    assert torch.allclose(semantic.distances[semantic.alive], exact[semantic.alive], atol=1e-3)


def test_update_refuses_what_would_leave_its_arrays():
    speaker, around = small_speaker().clone(), neighbourhood(SMALL, (0,), CPU)
    for words in (torch.tensor([[30]]), torch.zeros(2, 3, dtype=torch.long)):
        with pytest.raises(ValueError, match="Expected indices below 30"):
            speaker.maps[0].update(words, around, 0.25)


def test_uniform_numbers_are_splitmix64():
    # The generator's first output from the state 0 is 0xE220A8397B1DCDAF.
    numbers = uniform([0, 1], (100_000,), CPU).numpy()
    assert numbers[0, 1] == (0xE220A8 | 1) / 2**24
    assert stats.kstest(numbers[0], "uniform").pvalue > 0.01
    assert abs(np.corrcoef(numbers)[0, 1]) < 0.01


def test_words_are_drawn_independently_at_their_exposure_in_a_fresh_order():
    speaker = Speaker.newborn(few_words(), SMALL, [Life()])
    words = speaker.draw_words("test", 0, torch.tensor([0.2, 0.5]).repeat(1, 4000, 1))
    heard = words >= 0
    assert heard.double().mean((1, 2)).tolist() == pytest.approx([0.6, 0.2, 0.5], abs=0.006)
    assert torch.equal(heard[0], heard[1] | heard[2])
    assert torch.equal(words[1][heard[1]], words[0][heard[1]])
    assert all(len(set(row[row >= 0].tolist())) == (row >= 0).sum() for row in words[0, :50])
    assert stats.chisquare(words[0, :, 0].bincount()).pvalue > 0.01


def test_kernels_compile_where_numba_has_nowhere_to_write(monkeypatch):
    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])
    with pytest.raises(RuntimeError, match="no locator"):
        numba.njit(cache=True)(kernels.fill_uniform.py_func)
    numbers = np.empty((1, 5), np.float32)
    kernels.kernel(kernels.fill_uniform.py_func)(np.array([7]), numbers)
    assert np.array_equal(numbers, uniform([7], (5,), CPU))
