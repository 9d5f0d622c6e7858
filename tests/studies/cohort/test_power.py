from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import proportion_confint

from simlab.errors import UserError
from simlab.studies.virtual_cohort.keys import POPULATIONS, PowerConfig
from simlab.studies.virtual_cohort.measures import adjusted_rand_index, against_severity
from simlab.studies.virtual_cohort.people import draw_cohort, draw_pool, groups_of
from simlab.studies.virtual_cohort.pool import recruits
from simlab.studies.virtual_cohort.power import (
    check_work,
    power_curves,
    recruit,
    share,
    sizes_needed,
)
from simlab.studies.virtual_cohort.report import power_finding
from tests.studies.cohort import small

IDENTICAL = {"groups": ["a", "b"], "site_of": {"a": "production", "b": "production"}}
MILD = {
    "groups": ["a", "b"],
    "site_of": {"a": "production", "b": "semantic_map"},
    "severity_of": {"a": [0, 0.3], "b": [0, 0.1]},
}


def curves(settings, tested=None):
    return power_curves(tested or small.pooled(settings), settings.power, settings.seed)


def test_the_adjusted_rand_index_agrees_with_counting_pairs():
    first, second = np.random.default_rng(0).integers(3, size=(2, 30))
    second[:15] = first[:15]
    pairs = [(first[i] == first[j], second[i] == second[j]) for i, j in combinations(range(30), 2)]
    a, b, c, d = (pairs.count((x, y)) for x in (True, False) for y in (True, False))
    expected = 2 * (a * d - b * c) / ((a + b) * (b + d) + (a + c) * (c + d))
    assert adjusted_rand_index(first, second) == pytest.approx(expected)
    assert adjusted_rand_index(list("aabb"), [2, 2, 1, 1]) == 1
    assert adjusted_rand_index(list("aabb"), [1, 1, 1, 1]) == 0


def test_independent_studies_get_wilsons_interval_and_worlds_that_disagree_a_wider_one():
    found = np.arange(1000) % POPULATIONS < 10
    plain, clustered = share(found, 1), share(found, POPULATIONS)
    assert (plain["low"], plain["high"]) == pytest.approx(
        proportion_confint(400, 1000, method="wilson")
    )
    assert clustered["power"] == 0.4 and clustered["low"] < 0.1 and clustered["high"] > 0.8


def test_five_speakers_give_an_interval_with_four_degrees_of_freedom():
    found = np.random.default_rng(0).random(50_000) < np.resize(np.linspace(0.48, 0.52, 25), 50_000)
    few, many = (share(found, POPULATIONS, clusters) for clusters in (5, 60))
    ratio = (few["high"] - few["low"]) / (many["high"] - many["low"])
    assert ratio == pytest.approx(2.776 / 2.064, abs=0.01)


@pytest.mark.slow
def test_intervals_cover_the_truth_when_people_come_in_clusters():
    """Normal scores half an SD apart, where a cluster's own effect is most of the variance."""
    config, stream = PowerConfig(sizes=30, replicates=2000), np.random.default_rng(0)
    clusters, covered = np.arange(240) // 4, []
    for seed in range(400):
        scores = 0.9 * stream.normal(size=(2, 60))[:, clusters] + 0.436 * stream.normal(
            size=(2, 240)
        )
        people = pd.DataFrame({"ability": (scores + np.array([[0.5], [0]])).ravel()})
        tested = recruit(1, people, clusters, config, seed)
        row = power_curves([lambda tested=tested: tested], config, seed).iloc[0]
        covered.append(row["low"] < 0.46 < row["high"])  # a t test's power, at an efficiency of 3/π
    print(np.mean(covered))
    assert np.mean(covered) >= 0.92


def test_the_size_needed_is_interpolated_and_not_made_up():
    power = {"ability": [0.5, 0.7, 0.9], "classes": [0.9, 0.95, 1], "oov_rate": [0.1, 0.85, 0.6]}
    rows = [
        (measure, 10, size, p, p - 0.15, p + 0.1)
        for measure, own in power.items()
        for size, p in zip((4, 16, 36), own, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["measure", "length", "size", "power", "low", "high"])
    needed = sizes_needed(table, 0.8).set_index("measure")
    assert needed["size_needed"].tolist() == [24, 4, pd.NA]
    assert needed["note"].tolist()[::2] == [
        "may be over 36",
        "not reached by 36, where power is 60%",
    ]


@pytest.mark.parametrize(
    ("sizes", "powers", "phrase"),
    [
        ((16, 36), (0.4, 0.75), "are over 36 (32 to over 36) by ability."),
        ((16, 36), (0.3, 0.6), "36 people a group, the most tried, are not enough by ability."),
        ((16, 36), (0.75, 0.95), "are 19 (16 or fewer to 30) by ability."),
        ((16, 36), (0.95, 0.99), "are 16 or fewer by ability."),
        ((4, 9), (0.95, 0.99), "are 4 by ability."),
    ],
)
def test_the_finding_claims_no_more_than_the_intervals_and_the_sizes_tried(sizes, powers, phrase):
    table = pd.DataFrame({"measure": "ability", "length": 10, "size": sizes, "power": powers})
    needed = sizes_needed(table.eval("low = power - 0.1\nhigh = power + 0.1"), 0.8)
    assert power_finding(needed, PowerConfig(sizes=list(sizes)), "a from b").endswith(phrase)


@pytest.mark.slow
def test_the_range_of_the_size_needed_holds_the_truth():
    """As above, 0.6 SD apart. The t test needs 44.6 a group, and the rank test π/3 of that."""
    config = PowerConfig(sizes=[10, 25, 40, 64, 100], replicates=1000)
    stream, clusters, needed = np.random.default_rng(0), np.arange(240) // 4, []
    for seed in range(200):
        shared, own = stream.normal(size=(2, 60))[:, clusters], stream.normal(size=(2, 240))
        people = pd.DataFrame({"ability": (0.9 * shared + 0.436 * own + [[0.6], [0]]).ravel()})
        tested = recruit(1, people, clusters, config, seed)
        needed.append(sizes_needed(power_curves([lambda t=tested: t], config, seed), 0.8))
    size, low, high = pd.concat(needed)[["size_needed", "low", "high"]].fillna(1000).to_numpy().T
    print(
        f"median {np.median(size)}, low over {np.mean(low > 47)}, high under {np.mean(high < 47)}"
    )
    assert np.mean(low > 47) < 0.08 and np.mean(high < 47) < 0.05
    assert np.median(size) == pytest.approx(47, abs=5)


def test_too_many_studies_are_refused():
    with pytest.raises(UserError, match=r"Lower power\.replicates"):
        check_work(PowerConfig(replicates=100_000, sizes=1000))


def test_identical_groups_that_share_five_speakers_differ_at_the_nominal_rate():
    power = {"sizes": 25, "lengths": 160, "class_replicates": 0}
    table = curves(small.config(**IDENTICAL, instances=5, power=power))
    assert len(table) >= 5
    assert table["power"].between(0.035, 0.065).all()


def test_power_rises_with_size_and_length():
    power = {"sizes": [5, 10], "lengths": [16, 48], "replicates": 500, "class_replicates": 0}
    table = curves(small.config(**MILD, instances=10, power=power))
    contrast = table.query("measure == 'task_contrast'")["power"].to_numpy().reshape(2, 2)
    assert (np.diff(contrast, axis=0) > 0).all() and (np.diff(contrast, axis=1) > 0.1).all()


def test_rounding_errors_do_not_tell_equal_people_apart():
    config = PowerConfig(sizes=8, replicates=50)
    people = pd.DataFrame({"ability": [0.3] * 10 + [0.1 + 0.2] * 10})
    equal = recruit(1, people, np.arange(10), config, 0)
    assert power_curves([lambda: equal], config, 0)["power"].item() == 0


def test_ability_falls_with_severity_and_the_description_scores_rise():
    settings = small.config(severity=[0, 1], power={"lengths": 160, "replicates": 50})
    pool = draw_pool(groups_of(settings), 3, 12, seed=0)
    sessions, healthy = small.examined(settings, pool)
    measures = [make().measures for make in recruits(settings, pool, sessions, healthy)]
    people = sessions.participants(pool).join(measures)
    # Sources differ more than lesions do, so each speaker is held against their own source.
    people["group"] += [str(person.speaker) for person in pool]
    table = against_severity(people, people["group"].unique().tolist())
    rho = table.groupby("measure")["rho"].mean()
    print(rho.round(2).to_dict())
    # By chance, a mean of six ρ in 12 people has an SD of 1/√66; three of those are 0.37.
    assert rho["ability"] < -0.9 and rho["perplexity"] > 0.37 and rho["oov_rate"] > 0.37


def strangers(settings, people):
    """Recruits who are each a speaker of their own, with no speaker in both groups."""
    groups = [replace(group, size=people) for group in groups_of(settings)]
    cohort = draw_cohort(groups, settings.seed)
    return recruits(settings, cohort, *small.examined(settings, cohort))


def each_once(settings, tested):
    """The same recruits in studies that take nobody twice, and resample nothing."""
    people, largest = len(tested[0]().measures) // 2, max(settings.power.sizes)
    everyone = np.broadcast_to(np.arange(people), (settings.power.replicates, 2, people))
    studies = np.random.default_rng(0).permuted(everyone, axis=2)[..., :largest] + [[0], [people]]
    plain = {"studies": studies, "populations": 1, "resampled": None}
    return [lambda make=make: replace(make(), **plain) for make in tested]


@pytest.mark.slow
@pytest.mark.parametrize("instances", [5, 60, None], ids=["5 speakers", "60 speakers", "own"])
def test_every_test_has_its_level(instances):
    power = {"sizes": [10, 25], "lengths": [16, 160], "class_replicates": 400}
    settings = small.config(**IDENTICAL, instances=instances or 5, power=power)
    table = curves(settings, None if instances else each_once(settings, strangers(settings, 600)))
    rates = table.groupby("measure")["power"].mean()
    print(rates.round(3).to_dict())
    assert len(rates) == 7 and rates.between(0.025, 0.07).all()


@pytest.mark.slow
def test_a_pool_has_the_power_of_independent_people():
    """Those people are a sample too, so a difference is held against both intervals."""
    power = {"sizes": [6, 16, 40], "lengths": [16, 160], "class_replicates": 100}
    settings = small.config(**MILD, power=power)
    people = strangers(settings, 1200)
    target, own = curves(settings, each_once(settings, people))["power"], curves(settings, people)
    pools = [curves(small.config(**MILD, power=power, seed=seed)) for seed in range(1, 11)]
    table = pd.concat(
        pool.assign(target=target, up=own.eval("high - power"), down=own.eval("power - low"))
        for pool in pools
    )
    error = table["power"] - table["target"]
    over = np.hypot(table.eval("power - low"), table["up"])
    under = np.hypot(table.eval("high - power"), table["down"])
    agree = error.between(-under, over).mean()
    print(f"agree {agree:.3f}, mean error {error.mean():.3f}, mean size {error.abs().mean():.3f}")
    assert agree > 0.9 and abs(error.mean()) < 0.02
