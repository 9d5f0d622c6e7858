import numpy as np
import pandas as pd
import pytest
import torch

from simlab import rasch
from simlab.errors import UserError
from tests.rasch.truths import FIXTURES, counts, drawn, stored


def two_groups(rng, sizes, items, trials, floor=0.0, gap=1.5, shift=0.0, missing=0.0, slope_sd=0.0):
    """Patients, and abler and more alike controls, for whom item i3 is harder by the shift."""
    group = np.repeat([0, 1], sizes)
    logits = rng.normal(gap * group, 1.5 - 0.7 * group)[:, None] - np.linspace(-1.3, 1.3, items)
    logits *= rng.lognormal(0, slope_sd, items)
    logits[:, 3] -= shift * group
    responses = drawn(rng, logits, trials, floor, missing)
    return responses, pd.Series(group, responses.people)


def differing(dif):
    return dif.tests.query("p_holm < 0.05")["item"].tolist()


def test_the_likelihood_ratio_above_a_floor_matches_mirt():
    responses, groups = stored("g")
    dif = rasch.compare_groups(rasch.fit_rasch(responses, floor=0.25), groups)
    row = dif.tests.set_index("item").loc["g3"]
    expected = pd.read_csv(FIXTURES / "mirt_fits.csv")["dif_of_g3"][0]
    assert row["chi_square"] == pytest.approx(expected, abs=5e-3)
    assert differing(dif) == ["g3"] and not row["anchor"] and 1 < row["contrast"] < 2


def test_the_test_of_all_items_is_near_andersen_s_in_erm():
    responses = rasch.read_responses(FIXTURES / "binary.csv").responses
    groups = pd.read_csv(FIXTURES / "binary.csv", index_col="person")["group"]
    dif = rasch.compare_groups(rasch.fit_rasch(responses, method="cml"), groups)
    expected = pd.read_csv(FIXTURES / "erm_model.csv").iloc[0]
    assert dif.df == expected["df"] and differing(dif) == ["q3"]
    assert dif.chi_square == pytest.approx(expected["likelihood_ratio"], rel=0.05)


def test_a_floor_does_not_pass_for_dif(cases):
    rows = pd.read_csv(cases / "conclusions" / "guessing_two_groups.csv")
    responses, groups = rasch.Responses.from_frame(rows), rows.set_index("person")["group"]
    dif = rasch.compare_groups(responses, groups)
    assert dif.p > 0.2 and not differing(dif)


@pytest.mark.parametrize("keys", [{}, {"slopes": True}])
def test_a_shifted_item_implicates_no_other_however_many_the_people(keys):
    responses, groups = two_groups(np.random.default_rng(0), (500, 500), 10, 10, shift=2)
    fit = rasch.fit_rasch(responses, **keys)
    dif = rasch.compare_groups(fit, groups)
    assert differing(dif) == ["i3"]
    assert dif.tests["contrast"].tolist() == pytest.approx(np.eye(10)[3] * 2, abs=0.25)


def test_unequal_slopes_do_not_pass_for_dif():
    table = two_groups(np.random.default_rng(0), (200, 200), 10, 10, shift=1, slope_sd=0.4)
    dif = rasch.compare_groups(*table)
    assert dif.slopes and differing(dif) == ["i3"]


def test_a_difference_in_slope_alone_is_found(cases):
    wide = pd.read_csv(cases / "conclusions" / "slope_dif.csv", index_col="id")
    responses = counts(wide.filter(like="pic").to_numpy(), 1, people=tuple(wide.index))
    dif = rasch.compare_groups(rasch.fit_rasch(responses, slopes=True, floor="none"), wide["group"])
    assert differing(dif) == ["i6"] and dif.tests["anchor"].sum() == 11
    slopes = dif.difficulties.query("item == 'i6'")["slope"]
    assert sorted(slopes) == pytest.approx([0.3, 2.2], abs=0.5)


def test_a_long_test_frees_several_items_at_once_with_the_same_result(monkeypatch):
    rng, group = np.random.default_rng(0), np.repeat([0, 1], 30)
    logits = rng.normal(size=(60, 1)) - rng.normal(0, 0.5, 320)
    logits[30:, :4] -= 2
    fit = rasch.fit_rasch(drawn(rng, logits, 4), floor="none")
    groups = pd.Series(group, fit.responses.people)
    together = rasch.compare_groups(fit, groups)
    monkeypatch.setattr("simlab.rasch.checks.anchoring.ITEMS_A_STEP", 1000)
    singly = rasch.compare_groups(fit, groups)
    assert differing(together) == differing(singly) == ["i0", "i1", "i2", "i3"]
    assert together.tests["chi_square"][:4].tolist() == pytest.approx(
        singly.tests["chi_square"][:4].tolist(), rel=0.04
    )


def test_ordered_scores_in_three_groups():
    responses, _ = stored("s")
    groups = pd.Series(np.arange(400) % 4 % 3, responses.people)
    first = torch.tensor(groups.tolist()) == 0
    responses.correct[first, 1] = (responses.correct[first, 1] - 1).clamp(min=0)
    dif = rasch.compare_groups(rasch.fit_rasch(responses, scale="graded"), groups)
    assert differing(dif) == ["s2"] and dif.slopes and dif.df == 20
    assert dif.difficulties.query("item == 's2'")["difficulty"].argmax() == 0


def test_an_item_that_one_group_always_passes_is_found_and_one_that_it_lacks_is_not_tested():
    responses = drawn(np.random.default_rng(0), np.zeros((22, 6)), 10)
    responses.correct[:10, 2] = 10
    responses.correct[:10, 4] = responses.trials[:10, 4] = 0
    groups = pd.Series(["control"] * 10 + ["aphasia"] * 10 + ["other"] * 2, responses.people)
    dif = rasch.compare_groups(rasch.fit_rasch(responses, method="jml"), groups)
    assert (dif.untested, dif.small_groups, differing(dif)) == (["i4"], ["other"], ["i2"])
    assert dif.tests["contrast"][2] == np.inf
    with pytest.raises(UserError, match=r"at least 5 people.*control \(10\)"):
        rasch.compare_groups(responses, groups[:10])


@pytest.mark.slow
@pytest.mark.parametrize(
    "design",
    [
        {"sizes": (56, 46), "items": 13, "trials": 20, "floor": 0.5},
        {"sizes": (100, 100), "items": 20, "trials": 1, "floor": 0.5},
        {"sizes": (56, 46), "items": 13, "trials": 20, "slope_sd": 0.3},
        {"sizes": (8, 12), "items": 10, "trials": 5, "missing": 0.2},
        {"sizes": (50, 50), "items": 10, "trials": 10, "shift": 2},
        {"sizes": (150, 150), "items": 10, "trials": 1, "shift": 2},
    ],
)
def test_innocent_items_are_flagged_in_about_one_data_set_in_twenty(design):
    rng, shifted = np.random.default_rng(0), {"i3"} if "shift" in design else set()
    found = [rasch.compare_groups(*two_groups(rng, **design)) for _ in range(100)]
    innocent = np.mean([bool(set(differing(dif)) - shifted) for dif in found])
    guilty, overall = np.mean([("i3" in differing(d), d.p < 0.05) for d in found], axis=0)
    print(design, "innocent:", innocent, "i3:", guilty, "all items:", overall)
    assert innocent <= 0.1 and (guilty >= 0.95 if shifted else overall <= 0.1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sizes", "trials", "slopes"),
    [
        ((400, 400), 1, (2.2, 0.3)),
        ((400, 400), 1, (1, 1)),
        ((60, 60), 1, (1, 1)),
        ((56, 46), 20, (1, 1)),
    ],
)
def test_dif_in_slope_is_found_and_seldom_imagined(sizes, trials, slopes):
    rng, group, found = np.random.default_rng(1), np.repeat([0, 1], sizes), []
    for _ in range(100):
        slope = np.tile(1.2 * rng.lognormal(0, 0.25, 12), (2, 1))
        slope[:, 6] = slopes
        ability = rng.normal(-0.5 * group, 1)[:, None]
        responses = drawn(rng, slope[group] * (ability - np.linspace(-1.5, 1.5, 12)), trials)
        fit = rasch.fit_rasch(responses, slopes=True, floor="none")
        found.append(rasch.compare_groups(fit, pd.Series(group, responses.people)))
    guilty = {"i6"} if slopes[0] != slopes[1] else set()
    innocent = np.mean([bool(set(differing(dif)) - guilty) for dif in found])
    hit, overall = np.mean([("i6" in differing(d), d.p < 0.05) for d in found], axis=0)
    print(sizes, trials, slopes, "innocent:", innocent, "i6:", hit, "all items:", overall)
    assert innocent <= 0.1 and (hit >= 0.8 if guilty else overall <= 0.1)


@pytest.mark.slow
def test_a_few_uneven_patients_do_not_show_dif_against_many_controls():
    rng, group, flagged = np.random.default_rng(0), np.repeat([0, 1], [12, 50]), []
    for _ in range(150):
        logits = rng.normal(1.5 * group, 1)[:, None] - rng.normal(0, 0.8, 12)
        logits[:12] += rng.normal(0, 1, (12, 12))
        fit = rasch.fit_rasch(drawn(rng, logits, 20), floor="none")
        flagged.append(
            bool(differing(rasch.compare_groups(fit, pd.Series(group, fit.responses.people))))
        )
    print("any item:", np.mean(flagged))
    assert np.mean(flagged) <= 0.06


@pytest.mark.slow
def test_random_groups_of_unlike_patients_show_dif_one_time_in_twenty():
    fit, rng = rasch.fit_rasch(rasch.simulated_responses()), np.random.default_rng(0)
    people = fit.responses.people
    found = [
        rasch.compare_groups(fit, pd.Series(rng.permutation(42) % 2, people)) for _ in range(200)
    ]
    tests = pd.concat(dif.tests for dif in found)
    plain, items = (tests["chi_square"] > 3.84).mean(), (tests["p"] < 0.05).mean()
    overall, any_item = np.mean([(dif.p < 0.05, bool(differing(dif))) for dif in found], axis=0)
    print("items:", items, "plain:", plain, "all items:", overall, "any item:", any_item)
    assert plain > 0.1 and 0.025 < items < 0.07 and overall < 0.085 and any_item < 0.085
