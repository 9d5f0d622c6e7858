"""The analysis of Pakhomov et al. (2010, §2.8).

Each function takes `people`, a table with one row per person and a `group` column, and the names of
its columns. Missing values are left out. With `covariates`, a test is also made of the residuals of
ranks, and gives the columns that end in `_adjusted`.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy import special

from simlab.discourse.measures.covariates import design, regress
from simlab.stats.multiplicity import holm
from simlab.stats.rank_tests import RankTest, kruskal, mann_whitney, spearman

_NO_TEST = RankTest(np.nan, np.nan)


def describe_groups(people: pd.DataFrame, measures: Sequence[str]) -> pd.DataFrame:
    """The n, mean, SD and median of each measure in each group."""
    rows = [
        (measure, group, len(v), v.mean(), v.std(ddof=1) if v[1:].size else np.nan, np.median(v))
        for measure in measures
        for group, v in samples(people, measure).items()
    ]
    return pd.DataFrame(rows, columns=["measure", "group", "n", "mean", "sd", "median"])


def kruskal_wallis(
    people: pd.DataFrame, measures: Sequence[str], covariates: Sequence[str] = ()
) -> pd.DataFrame:
    """Test each measure across the groups: H, p and the paper's effect size, H / (N − 1)."""
    rows, adjusted = [], _adjusted_test(people, covariates, kruskal)
    for measure in measures:
        if len(groups := samples(people, measure)) > 1:
            n, (h, p, _) = sum(map(len, groups.values())), kruskal(list(groups.values()))
            given = adjusted(measure, list(groups))
            rows.append((measure, n, h, len(groups) - 1, p, h / (n - 1), given.statistic, given.p))
    columns = ["measure", "n", "h", "df", "p", "effect_size", "h_adjusted", "p_adjusted"]
    return pd.DataFrame(rows, columns=columns)[columns if covariates else columns[:-2]]


def pairwise_tests(
    people: pd.DataFrame, measures: Sequence[str], covariates: Sequence[str] = ()
) -> pd.DataFrame:
    """Mann–Whitney for each pair of groups: R's W, `p`, and `p_holm` within each measure."""
    rows, adjusted = (
        [],
        _adjusted_test(people, covariates, lambda two: mann_whitney(two[0], two[1])),
    )
    for measure in measures:
        groups = samples(people, measure)
        pairs = list(combinations(groups, 2))
        tests = [mann_whitney(groups[a], groups[b]) for a, b in pairs]
        given = [adjusted(measure, pair).p for pair in pairs]
        results = zip(pairs, tests, holm([t.p for t in tests]), given, holm(given), strict=True)
        for (a, b), (w, p, exact), p_holm, *rest in results:
            rows.append((measure, a, b, len(groups[a]), len(groups[b]), w, p, p_holm, exact, *rest))
    columns = ["measure", "group_a", "group_b", "n_a", "n_b", "w", "p", "p_holm", "exact"]
    table = pd.DataFrame(rows, columns=[*columns, "p_adjusted", "p_holm_adjusted"])
    return table if covariates else table[columns]


def correlations(
    people: pd.DataFrame, measures: Sequence[str], against: Sequence[str]
) -> pd.DataFrame:
    """Spearman's ρ (the paper's Table 2). `p_holm` corrects over the columns `against`."""
    rows = []
    for measure in measures:
        pairs = [_complete(people, measure, other) for other in against]
        tests = [spearman(*pair) for pair in pairs]
        adjusted = holm([test.p for test in tests])
        rows += [
            (measure, other, len(pair[0]), test.statistic, test.p, p)
            for other, pair, test, p in zip(against, pairs, tests, adjusted, strict=True)
        ]
    return pd.DataFrame(rows, columns=["measure", "against", "n", "rho", "p", "p_holm"])


def regressions(
    people: pd.DataFrame, measures: Sequence[str], against: Sequence[str]
) -> pd.DataFrame:
    """Least squares of each measure on each column `against`, with R² and the slope's p."""
    rows = []
    for measure, other in product(measures, against):
        y, x = _complete(people, measure, other)
        if len(x) > 2 and np.ptp(x) and np.ptp(y):
            rows.append((measure, other, len(x), *_line(x, y)))
    columns = ["measure", "against", "n", "intercept", "slope", "slope_se", "r_squared", "p"]
    return pd.DataFrame(rows, columns=columns)


def rating_splits(
    people: pd.DataFrame, measures: Sequence[str], cutoffs: Mapping[str, float]
) -> pd.DataFrame:
    """Mild against severe (the paper's Table 3): the means, one-way F and Spearman's ρ.

    `cutoffs` has the least value that is severe, for each column of ratings.
    """
    rows = []
    for measure, (rating, cutoff) in product(measures, cutoffs.items()):
        values, rated = _complete(people, measure, rating)
        sides = [values[rated < cutoff], values[rated >= cutoff]]
        f = p = np.nan
        if min(map(len, sides)) > 1 and any(map(np.ptp, sides)):
            _, difference, se, _, p = _line((rated >= cutoff).astype(float), values)
            f = (difference / se) ** 2
        summary = [x for side in sides for x in (len(side), side.mean() if len(side) else np.nan)]
        rows.append((measure, rating, cutoff, *summary, f, p, *spearman(values, rated)[:2]))
    columns = ["measure", "rating", "cutoff", "n_mild", "mean_mild", "n_severe", "mean_severe"]
    return pd.DataFrame(rows, columns=[*columns, "f", "p", "rho", "rho_p"])


def find_outliers(people: pd.DataFrame, measures: Sequence[str], sds: float = 2) -> pd.DataFrame:
    """Each `id` that is over `sds` standard deviations from its group's mean (the paper's §4.1)."""
    rows = []
    for measure in measures:
        groups = people[measure].groupby(people["group"])
        z = (people[measure] - groups.transform("mean")) / groups.transform("std")
        far = people[["id", "group", measure]].assign(z=z)[z.abs() > sds]
        rows += [(measure, *found) for found in far.itertuples(index=False)]
    return pd.DataFrame(rows, columns=["measure", "id", "group", "value", "sds_from_group_mean"])


def samples(people: pd.DataFrame, measure: str) -> dict[str, np.ndarray]:
    """Each group's values of a `measure`, in the order in which the groups appear in `people`."""
    values, groups = people[measure].to_numpy(dtype=float), people["group"].to_numpy()
    present = ~np.isnan(values)
    return {group: values[present & (groups == group)] for group in pd.unique(groups[present])}


def _adjusted_test(
    people: pd.DataFrame, covariates: Sequence[str], test: Callable[[list[np.ndarray]], RankTest]
) -> Callable[[str, Sequence[str]], RankTest]:
    """The `test` of what the covariates leave of a measure, in some of the groups."""
    predictors, group_of = design(people, covariates), people["group"].to_numpy()

    def adjusted(measure: str, groups: Sequence[str]) -> RankTest:
        if not covariates or measure in covariates:
            return _NO_TEST
        values = np.where(np.isin(group_of, groups), people[measure].to_numpy(float), np.nan)
        residuals, _ = regress(values, predictors)
        known = [residuals[np.isfinite(residuals) & (group_of == group)] for group in groups]
        known = [own for own in known if len(own)]
        return test(known) if len(known) > 1 else _NO_TEST

    return adjusted


def _complete(people: pd.DataFrame, first: str, second: str) -> tuple[np.ndarray, np.ndarray]:
    a, b = people[first].to_numpy(dtype=float), people[second].to_numpy(dtype=float)
    both = ~np.isnan(a + b)
    return a[both], b[both]


def _line(x: np.ndarray, y: np.ndarray) -> tuple[float, float, float, float, float]:
    """Intercept, slope, the slope's standard error, R² and p. `scipy.stats` is slow to import."""
    (xx, xy), (_, yy) = np.cov(x, y)
    slope, unexplained, freedom = xy / xx, max(0.0, 1 - xy**2 / (xx * yy)), len(x) - 2
    se = np.sqrt(unexplained * yy / xx / freedom)
    p = special.betainc(freedom / 2, 0.5, unexplained)
    return y.mean() - slope * x.mean(), slope, se, 1 - unexplained, p
