"""The shipped constants on other people's patients. benchmarks/naming.py holds each set out."""

import pytest

from simlab.studies import lesion_fit
from simlab.studies.lesion_fit.keys import LesionFitConfig
from simlab.studies.result import Context


@pytest.mark.slow
@pytest.mark.parametrize("name", ["profiles", "omissions", "battery"])
def test_real_patients_are_fitted_better_than_by_foygel_and_dell(outside, name):
    config = LesionFitConfig(profiles=outside / "naming" / f"{name}.csv")
    found = lesion_fit.run(config, Context()).metrics
    assert found["mean_rmsd"] < 0.7 * found["mean_rmsd_dell"]
    assert found["held_out_loss"] < found["held_out_loss_dell"]
    assert found["misfits"] <= 0.1 * found["profiles"]
