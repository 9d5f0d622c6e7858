"""The `perplexity` study's finding, which is read from its tables."""

import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

from simlab.discourse import MAIN_MEASURES
from simlab.discourse.measures.covariates import LENGTH
from simlab.discourse.measures.scores import SHORT
from simlab.stats.multiplicity import holm
from simlab.stats.p_values import state_p
from simlab.studies.perplexity.analysis import Analysis
from simlab.studies.perplexity.contrasts import DIRECTIONS

ALPHA = 0.05
LIMIT = 1.645  # z of a one-sided 5% limit
SYNTHETIC = "Synthetic demonstration, not a finding."
NAMES = {
    "oov_rate": "OOV rate",
    "core_lexicon": "core lexicon",
    LENGTH: "length",
    "mlu": "mean length of utterance",
    "mattr": "type–token ratio",
}


def name_of(measure: str) -> str:
    """A `measure` or a covariate, as a sentence has it."""
    return NAMES.get(measure, measure.replace("_", " "))


def joined(parts: Iterable[str], word: str = "and") -> str:
    """The `parts` as "a, b and c", with another last `word` if given."""
    *others, last = parts
    return f"{', '.join(others)} {word} {last}" if others else last


def finding(analysis: Analysis) -> str:
    """The answer that an `analysis` supports, with a line for each group of patients."""
    scores, tables = analysis.tables["scores"], analysis.tables
    sentences = [SYNTHETIC] if analysis.narratives.synthetic else []
    if len(scores) == 1:
        return " ".join([*sentences, *_one_person(scores.iloc[0])])
    sentences += _coverage(analysis)
    if "comparisons" in tables:
        opening, *lines = _comparisons(
            tables["comparisons"], analysis.narratives.scoring.covariates
        )
        others = [m for m in DIRECTIONS if m not in MAIN_MEASURES]
        lines += _across_groups(tables["kruskal_wallis"], others, planned=False)
        return "\n".join([" ".join([*sentences, opening]), *lines, *_with_short(tables)])
    if len(tables["kruskal_wallis"]):
        scored = set(MAIN_MEASURES) & set(tables["kruskal_wallis"]["measure"])
        measures = MAIN_MEASURES if "perplexity" in scored else list(DIRECTIONS)
        sentences += _across_groups(tables["kruskal_wallis"], measures, planned=True)
    else:
        sentences += _described(scores)
    return " ".join(sentences + _with_short(tables))


def _described(scores: pd.DataFrame) -> list[str]:
    """Where no groups can be compared: the one patient, or each group's medians."""
    if len(patients := scores[scores["role"] == "patient"]) == 1:
        return _one_person(patients.iloc[0])
    sentences = []
    for group, rows in scores[(scores["flag"] == "") & (scores["words"] > 0)].groupby("group"):
        medians = rows[[*MAIN_MEASURES, "mlu", "repetition"]].median().dropna()
        values = (f"{name_of(str(m))} {_value(str(m), x)}" for m, x in medians.items())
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
        f"There is no reference, so the {len(scores):,} transcripts have no perplexity."
        if analysis.narratives.reference is None
        else f"Scored {scores['perplexity'].count():,} of {len(scores):,} transcripts."
    ]
    sizes = scores["group"].value_counts()
    for flag, groups in scores[scores["flag"] != ""].groupby("flag")["group"]:
        what = "too short" if flag == SHORT else f"apparently of {flag} than the reference's"
        counts = (
            f"{n:,} of {sizes[group]:,} in {group or 'no group'}"
            for group, n in groups.value_counts().items()
        )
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
        unshown = [
            f"{name_of(row['measure'])} {_evidence(row, '')}"
            for row in rows
            if row["p_holm"] >= ALPHA
        ]
        clauses = [joined(shown)] if shown else []
        if unshown:
            clauses.append(f"no difference is shown in {joined(unshown, 'or')}")
        sentences.append(f"{group} (n = {table['n_patients'].max():,}): {'; '.join(clauses)}.")
    if "p_holm_adjusted" in comparisons and len(tested := comparisons.dropna(subset="p_adjusted")):
        changed = tested[(tested["p_holm"] < ALPHA) != (tested["p_holm_adjusted"] < ALPHA)]
        reversed_ = tested[(tested["auc"] - 0.5) * (tested["auc_adjusted"] - 0.5) < 0]
        reversed_ = reversed_[reversed_[["p_holm", "p_holm_adjusted"]].max(axis=1) < ALPHA]
        changes = [
            _when_adjusted(row) for row in pd.concat([changed, reversed_]).to_dict("records")
        ]
        outcome = "; ".join(changes) or "the same differences are shown"
        if not changes and not (tested["p_holm"] < ALPHA).any():
            outcome = "none is shown either"
        sentences.append(f"Adjusted for {joined(map(name_of, covariates))}, {outcome}.")
    return sentences


def _when_adjusted(row: dict[Any, Any]) -> str:
    if row["p_holm_adjusted"] < ALPHA:
        return f"{row['patients']} has {_difference(row, '_adjusted')}"
    evidence = _evidence(row, "_adjusted")
    return (
        f"the difference in {name_of(row['measure'])} is not shown for {row['patients']} {evidence}"
    )


def _difference(row: dict[Any, Any], suffix: str) -> str:
    higher = (row[f"auc{suffix}"] > 0.5) == (DIRECTIONS[row["measure"]] > 0)
    return f"{'higher' if higher else 'lower'} {name_of(row['measure'])} {_evidence(row, suffix)}"


def _evidence(row: dict[Any, Any], suffix: str) -> str:
    p, corrected = row[f"p{suffix}"], row[f"p_holm{suffix}"]
    alone = f", though uncorrected {state_p(p)}" if p < ALPHA <= corrected else ""
    return f"(AUC {row[f'auc{suffix}']:.2f}, {state_p(corrected)}{alone})"


def _across_groups(tests: pd.DataFrame, measures: Iterable[str], *, planned: bool) -> list[str]:
    """What the Kruskal–Wallis tests of some measures show, corrected together."""
    tests = tests[tests["measure"].isin(list(measures))]
    results = list(zip(map(name_of, tests["measure"]), holm(tests["p"]), strict=True))
    shown = [f"{name} ({state_p(p)})" for name, p in results if p < ALPHA]
    unshown = [f"{name} ({state_p(p)})" for name, p in results if p >= ALPHA]
    if not planned:
        opening = f"Of {len(results)} other measures, corrected together, the groups differ in"
        return [f"{opening} {joined(n for n, p in results if p < ALPHA)}."] if shown else []
    clauses = [f"the groups differ in {joined(shown)}"] if shown else []
    if unshown:
        clauses.append(f"no difference between groups is shown in {joined(unshown, 'or')}")
    return [f"With p corrected for {len(results)} tests, {'; '.join(clauses)}."] if results else []


def _one_person(row: pd.Series) -> list[str]:
    def placed(measure: str) -> str:
        z = row.get(f"{measure}_z", math.nan)
        article = {"oov_rate": "an ", "repetition": ""}.get(measure, "a ")
        value = f"{article}{name_of(measure)} of {_value(measure, row[measure])}"
        return value if math.isnan(z) else f"{value} (z = {z:z.1f})".replace("= -", "= −")

    if not row["words"]:
        return [f"{row['id']} has no words, as {row['reason']}."]
    if row["flag"] not in ("", SHORT):
        return [
            f"{row['id']} seems to be of {row['flag']} than the reference's, and is not ranked.",
            "If it is jargon, set check_topic=false.",
        ]
    others = [m for m in ("mlu", "repetition", "speech_rate") if m in row]
    beyond = [m for m in (*MAIN_MEASURES, *others) if DIRECTIONS[m] * row[f"{m}_z"] > LIMIT]
    given = [m for m in MAIN_MEASURES if not math.isnan(row[m])]
    given += [m for m in others if m in beyond or "perplexity" not in given]
    sentences = [f"{row['id']} has {joined(map(placed, given))}, in {row['words']:,} words."]
    if row["reason"]:
        sentences.append(f"It has no perplexity, as {row['reason']}.")
    if row["flag"] == SHORT:
        sentences.append("That is too few words to rely on.")
    elif beyond:
        sentences.append(
            f"Beyond the healthy speakers' one-sided 5% limit: {joined(map(name_of, beyond))}."
        )
    return sentences


def _value(measure: str, value: float) -> str:
    shares = {"oov_rate": ".1%", "core_lexicon": ".0%", "repetition": ".0%", "speech_rate": ".0f"}
    return format(value, shares.get(measure, ".1f"))
