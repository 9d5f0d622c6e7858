"""What the classes of a mixture are like: the paper's Tables 7 and 8, and clinical measures."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import betainc
from torch import Tensor

from simlab.rasch.data.responses import Responses
from simlab.rasch.mixture.posterior import MixtureFit
from simlab.seeds import numpy_stream
from simlab.stats.multiplicity import holm
from simlab.stats.rank_tests import kruskal

PATTERNS = ("high", "changed", "low")
MAX_LABELS = 12  # a column with more, such as names or notes, is not compared


def class_table(fit: MixtureFit) -> pd.DataFrame:
    """A row per class: its size, weight η, mean ability and expected percent correct."""
    draws = fit.thinned()
    ability = draws.logits.mean(-1)
    return pd.DataFrame(
        {
            "latent_class": range(1, fit.classes + 1),
            "people": fit.sizes,
            **_interval("weight", draws.weights),
            "ability": ability.mean(0).tolist(),
            "ability_se": ability.std(0).tolist(),
            "expected_percent": (100 * draws.accuracy().mean((0, 2))).tolist(),
            "converged": fit.converged,
        }
    )


def class_profiles(fit: MixtureFit) -> pd.DataFrame:
    """The paper's Table 8: each class's difficulties, and percents correct seen and expected."""
    responses, draws = fit.responses, fit.thinned()
    difficulty = (draws.logits.mean(-1, keepdim=True) - draws.logits).flatten(1)
    labels = range(1, fit.classes + 1)
    members = (100 * _proportions(responses)).groupby(fit.persons["latent_class"])
    seen = {
        name: members.agg(how).reindex(labels).to_numpy().ravel()
        for name, how in (("people", "count"), ("percent", "mean"), ("percent_sd", "std"))
    }
    return pd.concat([responses.items[["task", "item"]]] * fit.classes, ignore_index=True).assign(
        difficulty=difficulty.mean(0).tolist(),
        se=difficulty.std(0).tolist(),
        latent_class=np.repeat(labels, len(responses.items)),
        **seen | {"people": np.nan_to_num(seen["people"]).astype(int)},
        **_interval("expected", 100 * draws.accuracy().flatten(1)),
        slope=1.0,
        floor=0.0 if draws.floor is None else draws.floor.mean(0).repeat(fit.classes).tolist(),
        class_size=np.repeat(fit.sizes, len(responses.items)),
        converged=fit.converged,
    )


def floor_table(fit: MixtureFit) -> pd.DataFrame:
    """Each task's floor, of a mixture that has one: its posterior mean and 90% interval."""
    assert fit.draws.floor is not None
    table = fit.responses.items[["task"]].assign(**_interval("floor", fit.draws.floor))
    return table.drop_duplicates("task", ignore_index=True).assign(converged=fit.converged)


def site_table(fit: MixtureFit) -> pd.DataFrame:
    """Each element of each latent site of the Pyro model: its posterior mean and 90% interval."""
    tables = []
    for name, draws in fit.sites.items():
        index = [", ".join(str(k + 1) for k in place) for place in np.ndindex(draws.shape[1:])]
        columns = _interval("mean", draws.reshape(len(draws), -1))
        tables.append(pd.DataFrame({"site": name, "index": index, **columns}))
    table = pd.concat(tables, ignore_index=True)
    return table.rename(columns={"mean_low": "low", "mean_high": "high"})


def class_changes(persons: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Each person's class in each task, given each task's table of persons, and their pattern.

    Classes of different tasks are alike only in their order. So, after the paper, a person is high
    if always in class 1, low if never in it, and otherwise changed; with one task done, neither.
    """
    classes = pd.DataFrame(
        {f"class_{task}": one.set_index("person")["latent_class"] for task, one in persons.items()}
    )
    done, top = classes.count(axis=1), (classes == 1).sum(axis=1)
    pattern = pd.Series("changed", classes.index).mask(top == done, "high").mask(top == 0, "low")
    return classes.assign(pattern=pattern.where(done > 1)).reset_index()


def pattern_correlations(responses: Responses, changes: pd.DataFrame) -> pd.DataFrame:
    """Each sentence type's Pearson r across two tasks, among the people of each pattern."""
    pattern = changes.set_index("person")["pattern"].reindex(responses.people).to_numpy()
    scores, column = _proportions(responses), responses.columns
    rows = []
    for first, second in combinations(responses.tasks, 2):
        for item in (item for task, item in column if task == first and (second, item) in column):
            for name in PATTERNS:
                both = scores.loc[pattern == name, [column[first, item], column[second, item]]]
                both = both.dropna()
                defined = len(both) > 2 and both.nunique().min() > 1
                r, p = _correlation(both) if defined else (np.nan, np.nan)
                rows.append((f"{first} × {second}", item, name, len(both), r, p))
    return pd.DataFrame(rows, columns=["tasks", "item", "pattern", "people", "r", "p"])


def clinical_comparison(
    classes: pd.Series, participants: pd.DataFrame, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each column of ``participants`` described by class, and a test of each; both by person.

    Numbers get the Kruskal–Wallis test and labels Fisher's exact test, by simulation beyond 2 × 2.
    Holm's adjustment is over the columns.
    """
    described, tests = [], []
    for measure, values in participants.items():
        known = pd.DataFrame({"value": values, "latent_class": classes}).dropna()
        groups, p = known.groupby("latent_class")["value"], np.nan
        numeric = pd.api.types.is_numeric_dtype(values)
        if groups.ngroups < 2 or known["value"].nunique() < 2:
            test = "none: one class or one value"
        elif numeric:
            test, p = "Kruskal–Wallis", kruskal([group.to_numpy() for _, group in groups]).p
            described.append(groups.agg(people="count", mean="mean", sd="std").reset_index())
            described[-1]["measure"] = measure
        elif known["value"].nunique() > MAX_LABELS:
            test = f"none: over {MAX_LABELS} labels"
        else:
            counts = pd.crosstab(known["value"].rename("label"), known["latent_class"])
            from scipy import stats  # slow to import, and only labels need it

            rng = numpy_stream(seed, "clinical", str(measure))
            method = None if counts.size == 4 else stats.MonteCarloMethod(rng=rng, batch=1000)
            test, p = "Fisher", stats.fisher_exact(counts.to_numpy(), method=method).pvalue
            described.append(counts.stack().reset_index(name="people").assign(measure=measure))
        tests.append((measure, len(known), test, float(p)))
    table = pd.DataFrame(tests, columns=["measure", "people", "test", "p"])
    table["p_holm"] = holm(table["p"])
    summary = pd.concat(described, ignore_index=True) if described else pd.DataFrame()
    columns = ["measure", "label", "latent_class", "people", "mean", "sd"]
    return summary.reindex(columns=columns), table


def _correlation(both: pd.DataFrame) -> tuple[float, float]:
    """Pearson's r of two columns, and its two-sided p."""
    r = float(np.corrcoef(both.to_numpy().T)[0, 1])
    return r, float(betainc(len(both) / 2 - 1, 0.5, 1 - r**2))


def _proportions(responses: Responses) -> pd.DataFrame:
    return pd.DataFrame((responses.correct / responses.trials).cpu().numpy())


def _interval(name: str, draws: Tensor) -> dict[str, np.ndarray]:
    """The posterior mean and central 90% interval of each column."""
    values = draws.cpu().numpy()
    low, high = np.quantile(values, [0.05, 0.95], axis=0)
    return {name: values.mean(0), f"{name}_low": low, f"{name}_high": high}
