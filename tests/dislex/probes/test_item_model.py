import numpy as np
import pandas as pd
import pytest

from simlab.dislex.probes.item_model import fit_items
from simlab.dislex.probes.pooling import mixed_gains
from simlab.dislex.probes.reading import read_probe_table
from simlab.dislex.probes.verdicts import CaseSeries
from simlab.tables import Keys
from tests.dislex.probes.simulation import NO_EFFECT, simulate, true_gains


def cases_of(source):
    probes, answers, _ = read_probe_table(source, Keys())
    return CaseSeries(probes, answers=answers)


def test_the_cohorts_model_is_glmers(answers):
    models = cases_of(answers / "item_probes.csv").item_models.values()
    model = fit_items(pd.concat([each.rows for each in models], ignore_index=True))
    ours = model.coefficients().set_index("term")
    theirs = pd.read_csv(answers / "item_probes.glmer.csv", index_col="term")
    assert model.fit.log_likelihood == pytest.approx(theirs.estimate["log likelihood"], abs=0.01)
    assert len(ours) == len(theirs) - 1
    np.testing.assert_allclose(ours, theirs.loc[ours.index], atol=0.015)


@pytest.mark.parametrize("patients", [20, pytest.param(200, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "truth",
    [
        NO_EFFECT["trained words chosen for failure"],
        {"effect": 0.5, "curve": "plateau", "days": 0.4},
    ],
)
def test_the_gains_in_items_cover_the_truth(truth, patients):
    table, truths = simulate(patients, by_item=True, **truth)
    cases = cases_of(table.drop(columns="language"))
    gains, found = true_gains(cases.verdicts, truths), mixed_gains(cases)[0]
    assert found.gain_low[0] <= gains.mean() <= found.gain_high[0]
    for own in (cases.verdicts, found[1:]):
        assert ((own.gain_low <= gains) & (gains <= own.gain_high)).mean() >= 0.9
