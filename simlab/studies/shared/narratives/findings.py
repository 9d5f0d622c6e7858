"""The finding of an analysis of transcripts, which is read from its tables."""

import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

from simlab.discourse import MAIN_MEASURES, Measure
from simlab.discourse.measures.registry import BUILT_IN
from simlab.discourse.measures.scores import SHORT
from simlab.phrases import decimal, joined
from simlab.stats.multiplicity import holm
from simlab.stats.p_values import state_p
from simlab.studies.shared.narratives.analysis import Analysis

ALPHA = 0.05
LIMIT = 1.645  # z of a one-sided 5% limit
Measures = dict[str, Measure]


def name_of(name: str, measures: Measures = BUILT_IN) -> str:
    """A measure or a covariate, as a sentence has it."""
    return (measures[name].phrase if name in measures else "") or name.replace("_", " ")


def finding(analysis: Analysis) -> str:
    """The answer that an `analysis` supports, with a line for each group of patients."""
    scores, tables = analysis.tables["scores"], analysis.tables
    measures, tests = analysis.narratives.scoring.measures, tables["kruskal_wallis"]
    if len(scores) == 1:
        return " ".join(_one_person(scores.iloc[0], measures))
    sentences = _coverage(analysis)
    if "comparisons" in tables:
        covariates = analysis.narratives.scoring.covariates
        opening, *lines = _comparisons(tables["comparisons"], covariates)
        others = {name: m for name, m in measures.items() if name not in MAIN_MEASURES}
        lines += _across_groups(tests, others, planned=False)
        return "\n".join([" ".join([*sentences, opening]), *lines, *_with_short(tables)])
    if len(tests):
        planned = MAIN_MEASURES if "perplexity" in set(tests["measure"]) else measures
        sentences += _across_groups(tests, {m: measures[m] for m in planned}, planned=True)
    else:
        sentences += _described(scores, measures)
    return " ".join(sentences + _with_short(tables))


def _described(scores: pd.DataFrame, measures: Measures) -> list[str]:
    """Where no groups can be compared: the one patient, or each group's medians."""
    if len(patients := scores[scores["role"] == "patient"]) == 1:
        return _one_person(patients.iloc[0], measures)
    sentences = []
    for group, rows in scores[(scores["flag"] == "") & (scores["words"] > 0)].groupby("group"):
        medians = rows[[*MAIN_MEASURES, "mlu", "repetition"]].median().dropna()
        values = (f"{name_of(str(m))} {_value(measures[str(m)], x)}" for m, x in medians.items())
        whose = f" of {group} (n = {len(rows):,})" if group else ""
        sentences.append(f"The medians{whose} are: {joined(values)}.")
    return sentences


def _with_short(tables: dict[str, pd.DataFrame]) -> list[str]:
    """The differences that are shown only once the patients' short transcripts are counted."""
    if not len(again := tables["comparisons_with_short"]):
        return []
    again = again[again["p_holm"] < ALPHA].set_index(["patients", "measure"], drop=False)
    if "comparisons" in tables:
        shown = tables["comparisons"].query("p_holm < @ALPHA").set_index(["patients", "measure"])
        again = again[~again.index.isin(shown.index)]
    return [
        f"With the short transcripts counted, {group} (n = {rows['n_patients'].max():,}) has "
        f"{joined(_difference(row, '') for row in rows.to_dict('records'))}."
        for group, rows in again.reset_index(drop=True).groupby("patients", sort=False)
    ]


def _coverage(analysis: Analysis) -> list[str]:
    scores = analysis.tables["scores"]
    sentences = [
        f"There is no language model, so the {len(scores):,} transcripts have no perplexity."
        if not analysis.narratives.has_model
        else f"Scored {scores['perplexity'].count():,} of {len(scores):,} transcripts."
    ]
    sizes = scores["group"].value_counts()
    for flag, groups in scores[scores["flag"] != ""].groupby("flag")["group"]:
        what = "too short" if flag == SHORT else f"apparently of {flag} than the reference's"
        tally = groups.value_counts().items()
        counts = (f"{n:,} of {sizes[group]:,} in {group or 'no group'}" for group, n in tally)
        sentences.append(f"Left out of the tests as {what}: {joined(counts)}.")
    return sentences


def _comparisons(comparisons: pd.DataFrame, covariates: Iterable[str]) -> list[str]:
    sentences = [
        f"Each patient group is set against the {comparisons['n_controls'].max():,} controls, with "
        f"p corrected for {len(comparisons)} tests."
    ]
    for group, table in comparisons.groupby("patients", sort=False):
        rows = table.to_dict("records")
        shown = [_difference(row, "") for row in rows if row["p_holm"] < ALPHA]
        rest = (row for row in rows if row["p_holm"] >= ALPHA)
        unshown = [f"{name_of(row['measure'])} {_evidence(row, '')}" for row in rest]
        clauses = [joined(shown)] if shown else []
        if unshown:
            clauses.append(f"no difference is shown in {joined(unshown, 'or')}")
        sentences.append(f"{group} (n = {table['n_patients'].max():,}): {'; '.join(clauses)}.")
    if "p_holm_adjusted" in comparisons and len(tested := comparisons.dropna(subset="p_adjusted")):
        changed = tested[(tested["p_holm"] < ALPHA) != (tested["p_holm_adjusted"] < ALPHA)]
        reversed_ = tested[(tested["auc"] - 0.5) * (tested["auc_adjusted"] - 0.5) < 0]
        reversed_ = reversed_[reversed_[["p_holm", "p_holm_adjusted"]].max(axis=1) < ALPHA]
        changes = list(map(_when_adjusted, pd.concat([changed, reversed_]).to_dict("records")))
        outcome = "; ".join(changes) or "the same differences are shown"
        if not changes and not (tested["p_holm"] < ALPHA).any():
            outcome = "none is shown either"
        sentences.append(f"Adjusted for {joined(map(name_of, covariates))}, {outcome}.")
    return sentences


def _when_adjusted(row: dict[Any, Any]) -> str:
    if row["p_holm_adjusted"] < ALPHA:
        return f"{row['patients']} has {_difference(row, '_adjusted')}"
    name, evidence = name_of(row["measure"]), _evidence(row, "_adjusted")
    return f"the difference in {name} is not shown for {row['patients']} {evidence}"


def _difference(row: dict[Any, Any], suffix: str) -> str:
    higher = (row[f"auc{suffix}"] > 0.5) == (BUILT_IN[row["measure"]].direction > 0)
    return f"{'higher' if higher else 'lower'} {name_of(row['measure'])} {_evidence(row, suffix)}"


def _evidence(row: dict[Any, Any], suffix: str) -> str:
    p, corrected = row[f"p{suffix}"], row[f"p_holm{suffix}"]
    alone = f", though uncorrected {state_p(p)}" if p < ALPHA <= corrected else ""
    return f"(AUC {row[f'auc{suffix}']:.2f}, {state_p(corrected)}{alone})"


def _across_groups(tests: pd.DataFrame, measures: Measures, *, planned: bool) -> list[str]:
    """What the Kruskal–Wallis tests of some measures show, corrected together."""
    tests = tests[tests["measure"].isin(list(measures))]
    names = (name_of(name, measures) for name in tests["measure"])
    results = list(zip(names, holm(tests["p"]), strict=True))
    shown = [f"{name} ({state_p(p)})" for name, p in results if p < ALPHA]
    unshown = [f"{name} ({state_p(p)})" for name, p in results if p >= ALPHA]
    if not planned:
        opening = f"Of {len(results)} other measures, corrected together, the groups differ in"
        return [f"{opening} {joined(n for n, p in results if p < ALPHA)}."] if shown else []
    clauses = [f"the groups differ in {joined(shown)}"] if shown else []
    if unshown:
        clauses.append(f"no difference between groups is shown in {joined(unshown, 'or')}")
    return [f"With p corrected for {len(results)} tests, {'; '.join(clauses)}."] if results else []


def _one_person(row: pd.Series, measures: Measures) -> list[str]:
    z = {name: row.get(f"{name}_z", math.nan) for name in measures}

    def placed(name: str) -> str:
        article = {"oov_rate": "an ", "repetition": ""}.get(name, "a " if name in BUILT_IN else "")
        value = f"{article}{name_of(name, measures)} of {_value(measures[name], row[name])}"
        return value if math.isnan(z[name]) else f"{value} (z = {decimal(z[name], 1)})"

    if not row["words"]:
        return [f"{row['id']} has no words, as {row['reason']}."]
    if row["flag"] not in ("", SHORT):
        return [
            f"{row['id']} seems to be of {row['flag']} than the reference's, and is not ranked.",
            "If it is jargon, set check_topic=false.",
        ]
    beyond = [name for name, measure in measures.items() if measure.direction * z[name] > LIMIT]
    present = [name for name in measures if not math.isnan(row.get(name, math.nan))]
    given = [name for name in present if name in MAIN_MEASURES or name in beyond]
    if "perplexity" not in given:
        given = [name for name in present if name in given or f"{name}_z" in row]
    sentences = [f"{row['id']} has {joined(map(placed, given))}, in {row['words']:,} words."]
    if row["reason"]:
        sentences.append(f"It has no perplexity, as {row['reason']}.")
    if row["flag"] == SHORT:
        sentences.append("That is too few words to rely on.")
    elif beyond:
        names = joined(name_of(name, measures) for name in beyond)
        sentences.append(f"Beyond the healthy speakers' one-sided 5% limit: {names}.")
    return sentences


def _value(measure: Measure, value: float) -> str:
    if measure.share:
        return format(value, ".1%" if value < 0.1 or measure.name == "oov_rate" else ".0%")
    return format(value, ".2g" if abs(value) < 1 else ".0f" if value == round(value) else ".1f")
