from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from statsmodels.stats.power import TTestIndPower

from simlab.errors import UserError
from simlab.rasch import (
    MixtureCalibration,
    fit_rasch,
    reliability,
    save_calibration,
    simulated_responses,
)
from simlab.studies.result import Context
from simlab.studies.virtual_cohort.keys import PilotConfig, VirtualCohortConfig
from simlab.studies.virtual_cohort.pilot import load_pilot
from simlab.studies.virtual_cohort.study import run
from simlab.tables import write_table
from tests.rasch.truths import stored

ITEMS = pd.DataFrame({"task": list("aaabbb"), "item": list("xyzxyz"), "sentence_group": "all"})


@pytest.fixture
def saved(tmp_path):
    def save(calibration):
        save_calibration(calibration, tmp_path / "calibration.pt")
        return tmp_path / "calibration.pt"

    return save


def simple(method="mml", model="simple"):
    return fit_rasch(simulated_responses(), model, method)


def mixture(gaps):
    """Two classes of one mean ability, each better at one task by a posterior draw's gap."""
    profile = torch.tensor([[1.0] * 3 + [-1.0] * 3, [-1.0] * 3 + [1.0] * 3], dtype=torch.double)
    logits = torch.tensor(gaps)[:, None, None] * profile
    return MixtureCalibration(ITEMS, torch.full((len(gaps), 2), 0.5), logits, torch.ones(len(gaps)))


def powered(path, pilot=None, **power):
    return run(VirtualCohortConfig(calibration=path, pilot=pilot or {}, power=power), Context())


def test_a_long_test_needs_the_people_that_the_textbook_says(saved):
    result = powered(
        saved(simple().calibration), {"effect": 0.8}, sizes=[20, 35], lengths=[11, 2200]
    )
    # The rank test is worth 3/π of the t test's people.
    expected = [TTestIndPower().power(0.8, size * 3 / np.pi, 0.05) for size in (20, 35)]
    short, long = result.tables["power"]["power"].to_numpy().reshape(2, 2)
    assert long == pytest.approx(expected, abs=0.03)
    assert (short < long - 0.05).all()
    assert result.metrics["size_needed_ability"] == pytest.approx(25.5 * np.pi / 3, abs=2)


def test_sizes_far_apart_give_the_same_size_needed(saved):
    keys = {"sizes": [10, 150], "lengths": 2200, "replicates": 500}
    needed = powered(saved(simple().calibration), {"effect": 0.8}, **keys).tables["size_needed"]
    assert needed["low"].item() <= 27 <= needed["high"].item() < 35


def test_a_length_that_the_user_did_not_choose_is_pointed_out(saved):
    path, keys = saved(simple().calibration), {"sizes": 10, "replicates": 50}
    assert "22 if it gives each item once" in " ".join(powered(path, **keys).notices)
    assert "each item once" not in " ".join(powered(path, lengths=220, **keys).notices)


def test_pilot_keys_that_would_do_nothing_are_refused(saved):
    with pytest.raises(UserError, match="need calibration="):
        powered(None, {"effect": 0.8})
    with pytest.raises(UserError, match=r"Leave out pilot\.effect"):
        powered(saved(mixture([1.0])), {"effect": 0.8})


def test_no_effect_is_found_at_the_nominal_rate_and_never_reaches_the_target(saved):
    result = powered(saved(simple().calibration), {"effect": 0}, sizes=20, lengths=[22, 220])
    assert result.tables["power"]["power"].between(0.035, 0.065).all()
    assert "20 people a group, the most tried, are not enough by ability" in result.finding
    assert np.isnan(result.metrics["size_needed_ability"])


def test_classes_of_one_ability_differ_by_their_profile_alone(saved):
    keys = {"sizes": 12, "lengths": 60, "replicates": 1000, "class_replicates": 50}
    found = powered(saved(mixture([0.5] * 25)), **keys).metrics
    assert found["power_ability"] == pytest.approx(0.05, abs=0.02)
    assert found["power_task_contrast"] > 0.95 and found["power_classes"] > 0.9


def test_an_uncertain_pilot_widens_the_interval(saved):
    def width(gaps):
        table = powered(saved(mixture(gaps)), sizes=12, lengths=60, class_replicates=0).tables[
            "power"
        ]
        return table.eval("high - low").iloc[-1]

    assert width(np.linspace(0, 0.3, 25)) > 5 * width([0.15] * 25)


def test_a_joint_fit_takes_its_population_from_its_runs_table(saved):
    fit = simple("jml")
    path = saved(fit.calibration)
    with pytest.raises(UserError, match="refit with method=mml"):
        load_pilot(path, PilotConfig())
    assert load_pilot(path, PilotConfig(mean=0, sd=2)).sigma == 2
    write_table(fit.persons_table(), path.with_name("persons.csv"))
    assert load_pilot(path.parent, PilotConfig()).sigma == pytest.approx(simple().sigma, rel=0.1)


def test_what_cannot_be_simulated_is_explained(saved):
    with pytest.raises(UserError, match="Fit model=simple or model=mixture"):
        load_pilot(saved(simple(model="task").calibration), PilotConfig())
    with pytest.raises(UserError, match="classes go up to 2"):
        load_pilot(saved(mixture([1.0])), PilotConfig(classes=[1, 3]))
    failed = load_pilot(saved(replace(mixture([1.0]), converged=False)), PilotConfig())
    assert "NOT converge" in failed.notices[0]


@pytest.mark.slow
def test_one_class_against_itself_differs_at_the_nominal_rate(saved):
    keys = {"sizes": [10, 25], "lengths": [12, 60], "class_replicates": 400}
    table = powered(saved(mixture([0.5] * 25)), {"classes": [1, 1]}, **keys).tables["power"]
    rates = table.groupby("measure")["power"].mean()
    print(rates.round(3).to_dict())
    assert len(rates) == 3 and rates.between(0.03, 0.065).all()


def test_power_follows_the_floor_and_ordered_scores(saved):
    def power(calibration):
        keys = {"sizes": 30, "lengths": len(calibration.items), "replicates": 600}
        return powered(saved(calibration), {"effect": 0.8}, **keys).metrics["power_ability"]

    guessed = fit_rasch(stored("g")[0], floor=0.25).calibration
    assert power(replace(guessed, floor=guessed.floor * 3)) < power(guessed) - 0.2
    graded = fit_rasch(stored("s")[0], scale="graded")
    # An effect shrinks by the root of the reliability; the rank test is worth 3/π of the t test.
    effect = 0.8 * reliability(graded)["person_reliability"].item() ** 0.5
    expected = TTestIndPower().power(effect, 30 * 3 / np.pi, 0.05)
    assert power(graded.calibration) == pytest.approx(expected, abs=0.07)
