from functools import partial

import numpy as np
import pytest
from scipy.special import expit

from simlab import rasch
from tests.rasch.truths import counts, drawn, logits_of


def with_testlet(rng, people=300, items=20, sd=1.0, **fields):
    """The first five items share a second ability, with this SD."""
    logits = logits_of(rng, people, items)
    logits[:, :5] += rng.normal(0, sd, (people, 1))
    return drawn(rng, logits, **fields)


def graded(rng):
    logits = logits_of(rng, 200, 10)
    scores = (rng.random((200, 10, 1)) < expit(logits[..., None] - [-0.7, 0.7])).sum(-1)
    return counts(scores, 2, ordinal=True)


def sloped(people, items, rng):
    return drawn(rng, logits_of(rng, people, items, slope_sd=0.3))


def skewed(rng):
    return drawn(rng, 1.5 - 1.5 * rng.exponential(size=(300, 1)) - rng.normal(size=20))


SOUND = {
    "300×20": (lambda rng: drawn(rng, logits_of(rng, 300, 20)), {}),
    "30×12": (lambda rng: drawn(rng, logits_of(rng, 30, 12)), {}),
    "1000×5, slopes": (partial(sloped, 1000, 5), {"slopes": True}),
    "300×20, slopes": (partial(sloped, 300, 20), {"slopes": True}),
    "56×13×20, floor": (lambda rng: drawn(rng, logits_of(rng, 56, 13), 20, 0.5), {}),
    "100×40, missing": (lambda rng: drawn(rng, logits_of(rng, 100, 40), missing=0.4), {}),
    "200×10, graded": (graded, {"scale": "graded"}),
    "300×20, skewed": (skewed, {}),
}


def test_a_testlet_is_found_and_named():
    found = rasch.check_premise(
        rasch.fit_rasch(with_testlet(np.random.default_rng(0), sd=1.5, trials=3))
    )
    assert found.p < 0.01 and found.together == ["i0", "i1", "i2", "i3", "i4"]


def test_a_weak_testlet_is_found_among_neighbours():
    rng = np.random.default_rng(0)
    logits = logits_of(rng, 300, 60)
    logits[:, 30:35] += rng.normal(0, 1.2, (300, 1))
    found = rasch.check_premise(rasch.fit_rasch(drawn(rng, logits), floor="none"))
    assert "testlet" in found.failed and found.sets["testlet"] == [f"i{j}" for j in range(30, 35)]


def test_q3_is_the_correlation_of_the_residuals_less_its_mean():
    responses = with_testlet(np.random.default_rng(0), 300, 40, trials=3)
    fit = rasch.fit_rasch(responses, method="jml")
    q3 = np.corrcoef((responses.correct - 3 * fit.probabilities()).numpy().T)
    pairs = rasch.check_premise(fit).dependence
    first, second = (pairs[name].str[1:].astype(int) for name in ("item", "other_item"))
    assert np.abs(pairs["q3"] - (q3[first, second] + 1 / 39)).mean() < 0.015


def test_unequal_slopes_misfit_but_are_not_dependence():
    rng = np.random.default_rng(0)
    responses = drawn(rng, logits_of(rng, 200, 12, slope_sd=0.3), 3)
    found = rasch.check_premise(rasch.fit_rasch(responses, floor="none"))
    assert "slopes" in found.failed and not found.together


def test_too_little_is_not_tested():
    rng = np.random.default_rng(0)
    for people, items in ((9, 20), (200, 3)):
        assert (
            rasch.check_premise(rasch.fit_rasch(drawn(rng, logits_of(rng, people, items)))) is None
        )


def rejections(name, make, count, **keys):
    """For each table that can be tested: overall fit rejects, a pair does, items are named."""
    rng = np.random.default_rng([28, *name.encode()])
    found = [rasch.check_premise(rasch.fit_rasch(make(rng), **keys), seed) for seed in range(count)]
    rows = [
        (one.p <= 0.05, one.dependence["p"].min() <= 0.05, bool(one.failed and one.together))
        for one in found
        if one
    ]
    print(name, len(rows), "overall, a pair, items named:", np.sum(rows, 0))
    return np.array(rows)


@pytest.mark.slow
def test_about_one_sound_table_in_twenty_is_rejected():
    tables = [
        rejections(name, make, 25, floor="auto" if "floor" in name else "none", **keys)
        for name, (make, keys) in SOUND.items()
    ]
    overall, pair, _ = np.concatenate(tables).mean(0)
    assert 0.02 <= overall <= 0.08 and 0 < pair <= 0.08


def scattered(rng, sd):
    logits = logits_of(rng, 300, 20)
    logits[:, rng.choice(20, 5, replace=False)] += rng.normal(0, sd, (300, 1))
    return drawn(rng, logits)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "make", "sd", "count", "least"),
    [
        ("testlet1", with_testlet, 1, 50, 0.9),
        ("testlet1.5", with_testlet, 1.5, 20, 0.9),
        ("scatter1", scattered, 1, 20, 0.6),
        ("scatter1.5", scattered, 1.5, 20, 0.9),
    ],
)
def test_five_items_that_go_together_are_found(name, make, sd, count, least):
    assert rejections(name, partial(make, sd=sd), count, floor="none")[:, 2].mean() >= least
