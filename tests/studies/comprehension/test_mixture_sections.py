import math

import pandas as pd
import pytest

from simlab.errors import UserError
from simlab.rasch.inference.convergence import Sampling
from simlab.rasch.mixture.priors import Priors
from simlab.rasch.scoring.saved import load_calibration, save_calibration
from simlab.studies.rasch_fit.keys import RaschFitConfig
from simlab.studies.rasch_fit.mixture import fit_classes
from simlab.studies.result import Context, Result
from simlab.studies.schemas.mixture import MixtureSettings
from simlab.studies.shared.comprehension.inputs import load_inputs
from simlab.studies.shared.comprehension.mixtures import priors_of, sampling_of


def mixture_result(config, inputs, context):
    part, calibration, series = fit_classes(config, inputs, context)
    names = dict.fromkeys(["title", "main_table", "objective"], "")
    return Result.from_parts([part], series=series, **names), calibration


def fit(**keys):
    config = RaschFitConfig(model="mixture", classes=3, where={"task": "OM"}, **keys)
    inputs = load_inputs(config)
    return *mixture_result(config, inputs, Context()), inputs.responses


def test_the_keys_default_to_what_the_library_does():
    assert (priors_of(MixtureSettings()), sampling_of(MixtureSettings())) == (Priors(), Sampling())


def test_an_unconverged_fit_is_marked_in_every_table_and_figure():
    result, calibration, _ = fit(floor="none", mixture={"warmup": 20, "max_draws": 20})
    assert "NOT CONVERGED" in result.finding and not calibration.converged
    assert result.metrics["min_ess"] < 1000 and result.metrics["converged"] == 0
    assert len(result.tables) == 6 and len(result.plots) == 3
    assert not any(table["converged"].any() for table in result.tables.values())
    assert {plot.draw().get_suptitle() for plot in result.plots} == {
        "Simulated data, NOT CONVERGED"
    }


def test_svi_reports_one_task_and_its_calibration_scores_the_same_people_alike():
    result, calibration, responses = fit(method="svi")
    assert "31, 7, 4 people" in result.finding and math.isnan(result.metrics["max_rhat"])
    assert list(result.tables["items"])[:4] == ["task", "item", "difficulty", "se"]
    persons = result.tables["persons"]
    assert list(persons)[:5] == ["person", "block", "ability", "se", "latent_class"]
    pd.testing.assert_frame_equal(calibration.score(responses)[list(persons)], persons)
    assert result.tables["sensitivity"]["sigma"].tolist() == pytest.approx([0.88] * 13, abs=0.06)
    elbo = next(plot for plot in result.plots if plot.name == "elbo").draw().axes[0].lines[0]
    assert list(elbo.get_ydata()) == result.series[0].values


def test_by_default_a_floor_is_found_drawn_and_kept_in_the_calibration(cases, tmp_path):
    keys = {"starts": 8, "warmup": 20, "max_draws": 60, "chains": 4, "sensitivity": False}
    config = RaschFitConfig(
        model="mixture", responses=cases / "conclusions/guessing.csv", mixture=keys
    )
    inputs = load_inputs(config)
    result, calibration = mixture_result(config, inputs, Context())
    assert result.tables["items"]["floor"].tolist() == pytest.approx([0.5] * 26, abs=0.05)
    assert "The guessing floor is 4" in result.finding
    assert "Floor" in [line.get_label() for line in result.plots[0].draw().axes[0].lines]
    save_calibration(calibration, tmp_path / "calibration.pt")
    scored, persons = (
        load_calibration(tmp_path / "calibration.pt").score(inputs.responses),
        result.tables["persons"],
    )
    pd.testing.assert_frame_equal(scored[list(persons)], persons)
    assert persons["at_chance"].any() and persons["at_most"].count() == persons["at_chance"].sum()


@pytest.mark.parametrize("keys", [{"slopes": True}, {"item_predictors": "sentence_group"}])
def test_keys_that_a_mixture_cannot_fit_are_refused(keys):
    with pytest.raises(UserError, match=next(iter(keys))):
        fit(**keys)
