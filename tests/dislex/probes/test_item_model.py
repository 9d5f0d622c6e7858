import numpy as np
import pandas as pd
import pytest

from simlab.dislex.probes.item_model import fit_items, model_rows
from simlab.dislex.probes.reading import read_probe_table
from simlab.dislex.probes.verdicts import CaseSeries
from simlab.tables import Keys
from tests.dislex.probes.simulation import NO_EFFECT, simulate, true_gains


def fitted(source):
    probes, answers, _ = read_probe_table(source, Keys())
    cases = CaseSeries(probes.assign(role=probes["set"]))
    return fit_items(model_rows(cases.series, answers)), cases.verdicts


def test_the_cohorts_model_is_glmers(answers):
    model, _ = fitted(answers / "item_probes.csv")
    ours = model.coefficients().set_index("term")
    theirs = pd.read_csv(answers / "item_probes.glmer.csv", index_col="term")
    assert model.fit.log_likelihood == pytest.approx(theirs.estimate["log likelihood"], abs=0.01)
    assert len(ours) == len(theirs) - 1
    np.testing.assert_allclose(ours, theirs.loc[ours.index], atol=0.015)


@pytest.mark.parametrize("studies", [10, pytest.param(100, marks=pytest.mark.slow)])
@pytest.mark.parametrize("patients", [1, 4])
@pytest.mark.parametrize(
    "truth",
    [
        NO_EFFECT["trained words chosen for failure"],
        {"effect": 0.5, "curve": "plateau", "days": 0.4},
    ],
)
def test_the_gains_in_items_cover_the_truth(truth, patients, studies):
    covered = []
    for seed in range(studies):
        table, truths = simulate(patients, by_item=True, seed=seed, **truth)
        model, verdicts = fitted(table.drop(columns="language"))
        found = model.gains(verdicts).iloc[0]
        covered.append(found.gain_low <= true_gains(verdicts, truths).mean() <= found.gain_high)
    assert np.mean(covered) >= 0.9
