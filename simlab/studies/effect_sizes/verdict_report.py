"""The report's verdicts on treatment, and its answers on conditions and maintenance."""

from collections.abc import Iterator
from functools import partial
from math import isnan
from typing import Any

import pandas as pd

from simlab.dislex.probes.contrasts import CONDITIONS, KEPT, SINCE
from simlab.dislex.probes.design import NAMES
from simlab.dislex.probes.differences import INTERVAL
from simlab.dislex.probes.plots import group_label, plot_forest
from simlab.dislex.probes.pooling import in_pools, pool_verdicts
from simlab.dislex.probes.roles import TRANSLATION
from simlab.dislex.probes.trend_model import STEEPEST
from simlab.dislex.probes.verdicts import (
    BASES,
    EARLY,
    NO_BASIS,
    STAGGERED,
    TREND,
    WAITING,
    CaseSeries,
)
from simlab.errors import listing
from simlab.phrases import count, decimal, interval, joined
from simlab.studies.effect_sizes.keys import EffectSizesConfig
from simlab.studies.effect_sizes.report import groups_shown
from simlab.studies.result import Part, Plot, Section, Table
from simlab.style import language_name

HEADLINES = 2  # groups whose gain the finding gives
CONTROLS = {WAITING: "the words not yet treated", STAGGERED: "the patients not yet treated"}
CONTROL_METHOD = (
    "A series is one patient's probes of one set of words in one language. It is compared with the "
    "patient's control set or sets not yet treated, or failing those, with patients still at "
    "baseline. The gain is its change from baseline to its last three treatment probes, less the "
    "controls' change over the same period; probes of different days are brought to one day by "
    "straight lines. The 95% interval uses Student's t, the patient's dispersion and the "
    "covariance of sets probed on one day. It spans a general change that is equal in items, and "
    "one that is equal in log odds. Treatment is credited if the interval is above zero. Where "
    "the controls stop short of the end of treatment and rose by under 10 points, a gain beyond "
    "the series' own trend counts too. A cohort's gain is the mean over patients, with Student's "
    "interval."
)
TREND_METHOD = (
    "A series with no control is fitted by a quasi-binomial logistic regression with a baseline "
    "trend and changes in level and slope, under Firth's (1993) penalty. Its gain is the fitted "
    "score at the last treatment probe less the trend carried forward, and its step is the same at "
    "the first. It is credited if the intervals of its rise, and of its gain or step, are above "
    "zero. Three or more baseline probes at the floor or ceiling are held level, but the interval "
    f"reaches zero if the later line, carried back at no more than {STEEPEST:g} log odds a probe, "
    "gives them over a 2.5% chance. A cohort's baselines are carried forward at their mean trend."
)
REGRESSION_METHOD = (
    "As words may have been chosen for failure at baseline, the intervals also allow for "
    "regression to the mean, by one less the reliability of the baseline."
)


def verdicts_part(cases: CaseSeries, config: EffectSizesConfig) -> Part:
    """Which gains are credited to treatment, and on what basis."""
    verdicts, pooled = cases.verdicts.drop(columns="allowance"), pool_verdicts(cases)
    verdicts = verdicts.sort_values("role", key=lambda role: role != "trained", kind="stable")
    items: list[Table | Plot] = [
        Table(
            "verdicts",
            verdicts,
            "Each trained or related series, with its gain in items and the 95% interval. The "
            "basis is what it was compared with, and the session is when.",
        ),
        Table(
            "pooled",
            pooled.drop(columns="regresses"),
            "The mean over the patients who share a basis. Clear gains are the patients who are "
            "credited on their own probes. A trend is in log odds.",
        ),
        Table("trend_models", cases.models.loc[:, :"dispersion"], "Each series alone.", rows=0),
    ]
    if len(pooled):
        title = "" if config.probes else "Simulated probes"
        draw = partial(plot_forest, in_pools(verdicts), pooled, title, config.show_ids)
        caption = (
            "A square is one patient and a diamond the mean of several, with 95% intervals. On the "
            "right, a ring is the rise of that patient's controls."
        )
        items.insert(1, Plot("forest", draw, caption + groups_shown(len(pooled))))
    methods = [CONTROL_METHOD if any(pooled.basis != TREND) else "", TREND_METHOD]
    metrics = pooled[INTERVAL].add_prefix("pooled_").reindex([0]).iloc[0].astype(float).to_dict()
    return Part(
        Section("Verdicts", items),
        finding=_finding(verdicts[verdicts.basis != NO_BASIS], pooled),
        method=[*methods, REGRESSION_METHOD if config.regression else ""],
        notices=_notices(verdicts),
        metrics={"clear_gains": int(verdicts.credited.sum()), **metrics},
    )


def contrasts_part(contrasts: pd.DataFrame, verdicts: pd.DataFrame) -> Part:
    """Whether one condition beat another, and whether the gains lasted."""
    caption = (
        "A row with no patient is the cohort's. The gain at follow-up is measured from baseline, "
        "less the change in any controls that were probed then. A withdrawal or resumption is the "
        "change from the phase before. Intervals are 95%, with no correction for their number."
    )
    table = Table("contrasts", contrasts, caption, rows=30 if len(contrasts) else 0)
    method = (
        "A phase's final level is the mean of its last three probes. Conditions are compared by "
        "their rises from the end of baseline to the end of treatment: within patients, with the "
        "two orders weighted equally, or else between them, by Welch's interval."
    )
    finding = " ".join(_answers(contrasts, verdicts[verdicts.role == "trained"]))
    return Part(Section("Conditions and later phases", [table]), finding, method)


def _answers(contrasts: pd.DataFrame, trained: pd.DataFrame) -> Iterator[str]:
    """A sentence on each question that the design asks of the trained words."""
    asked = contrasts[contrasts["set"].isin(["trained", *trained["set"]])]
    pairs = asked[asked.question == CONDITIONS].drop_duplicates(["condition", "language", "set"])
    yield from map(_conditions, pairs[:1].itertuples())
    if len(pairs) > 1:
        yield "The table of contrasts has the other comparisons."
    own = contrasts.merge(trained[[*NAMES, "credited"]])
    fell = own[own.high < 0]
    if len(kept := own[own.credited & (own.question == KEPT)]):
        lost = (fell.credited & (fell.question == SINCE)).sum()
        yield (
            f"At follow-up, a gain is still clear in {(kept.low > 0).sum():,} of "
            f"{count(len(kept), 'credited set')}; {lost or 'none'} had clearly slipped back."
        )
    if len(resumed := own[own.question == "resumption 1"]):
        both = resumed[resumed.low > 0].merge(fell[fell.question == "withdrawal 1"], on=NAMES)
        yield (
            "Naming clearly fell when treatment was withdrawn, and rose when it resumed, in "
            f"{len(both):,} of {count(len(resumed), 'set')}."
        )


def _finding(verdicts: pd.DataFrame, pooled: pd.DataFrame) -> str:
    if pooled.empty:
        return "No series has both a baseline and a later probe, so no gain can be measured."
    role, basis = pooled.role[0], pooled.basis[0]
    groups = pooled[pooled.role == role]
    # A few patients with better controls than the rest must not go unmentioned.
    better = groups[groups.basis.isin(BASES[: BASES.index(basis)])][:1]
    main, sentences = verdicts[verdicts.role == role], []
    if len(main) > 1:
        tallies = (
            f"{own.credited.sum():,} of the {count(len(own), f'{role} set')}"
            + (f" in {language_name(str(language))}" if main.language.nunique() > 1 else "")
            for language, own in main.groupby("language", sort=False)
        )
        sentences.append(f"Treatment is credited for {joined(tallies)}.")
    for group in pd.concat([better, groups[groups.basis == basis][:HEADLINES]]).itertuples():
        label = group_label(group.set, group.language, group.condition)
        patients = f" ({count(group.patients, 'patient')})" if main.patient.nunique() > 1 else ""
        conclusion = _by_trend(group) if group.basis == TREND else _by_controls(group)
        if group.clear_gains and group.patients > 1 and not group.credited:
            conclusion = f"their mean gain is uncertain, at {_amount(group, 'gain')}."
        sentences.append(f"{label[0].upper()}{label[1:]}{patients}: {conclusion}")
    if unjudged := (main.note.str.contains(EARLY) & ~main.credited).sum():
        sentences.append(f"For {count(unjudged, 'set')} {EARLY}, so a later gain may be missed.")
    for other, own in verdicts.drop(main.index).groupby("role"):
        target = "the untreated language" if other == TRANSLATION else f"{other} words"
        shown = f"{own.credited.sum():,} of {count(len(own), 'set')}"
        found = f"A gain in {target} is shown for {shown}."
        sentences.append(found if own.credited.any() else f"No gain in {target} is shown.")
    return " ".join(sentences)


def _by_controls(group: Any) -> str:
    controls, gain = CONTROLS.get(group.basis, "the control set"), _amount(group, "gain")
    changes = (
        f"Over the period compared, naming changed by {decimal(group.rise, 1)}, and that of "
        f"{controls} by {decimal(group.control_rise, 1)}, a difference of {gain}."
    )
    if group.credited and group.rise < group.gain / 2:
        return f"naming held up better than {controls}. {changes}"
    if group.credited:
        return f"naming gained {gain} beyond {controls}."
    if group.clear_gains:
        return f"naming left its baseline's trend, and {controls} stayed level while probed."
    if group.gain_high < 0:
        return f"naming did worse than {controls}, with a difference of {gain}."
    return f"no gain is shown beyond {controls}. {changes}"


def _by_trend(group: Any) -> str:
    gain, rise = _amount(group, "gain"), _amount(group, "rise")
    if isnan(group.gain):
        return (
            f"naming changed by {rise}. One baseline probe shows no trend, so this cannot be "
            "credited to treatment."
        )
    if group.rise_low <= 0:
        change = (
            "naming fell, with a change of"
            if group.rise_high < 0
            else "no gain is shown. Naming changed by"
        )
        return f"{change} {rise}."
    if group.credited and group.gain_low > 0:
        return f"naming gained beyond the baseline's trend, by {gain}."
    if group.credited:
        return (
            f"naming stepped up when treatment began, by {_amount(group, 'step')} beyond the "
            "baseline's trend."
        )
    if group.trend_low > 0:
        return (
            f"no gain is shown beyond the baseline's trend. Naming rose by {rise}, but it was "
            "rising before treatment began."
        )
    if group.regresses:
        return (
            f"naming rose by {rise}, but words chosen for failure could do so by regression to the "
            "mean."
        )
    return (
        f"naming rose by {rise}, but the baseline is too short or uneven to tell treatment from a "
        "trend that was already there."
    )


def _conditions(row: Any) -> str:
    if row.note:
        return f"The conditions ({row.condition}) cannot be ranked: {row.note}."
    first, _, second = row.condition.partition(" − ")
    if not row.clear:
        return f"No difference is shown between {first} and {second}."
    better, worse = (first, second) if row.estimate > 0 else (second, first)
    return f"The condition {better} beat {worse}, by {decimal(abs(row.estimate), 1)} {row.unit}."


def _amount(group: Any, name: str) -> str:
    places, unit = (
        (1, f"of {group.out_of:,} items") if group.unit == "items" else (0, "percentage points")
    )
    estimate, low, high = (getattr(group, name + end) for end in ("", "_low", "_high"))
    return f"{decimal(estimate, places)} {unit} (95% interval {interval(low, high, places)})"


def _notices(verdicts: pd.DataFrame) -> list[str]:
    """Who has no verdict, whose control set was of no use, and who has no control."""
    notes = verdicts.note.str.split("; ").explode()
    notes = notes[notes.str.startswith(("the control set", "a series"))]
    patients = verdicts.patient[notes.index].groupby(notes.to_numpy(), sort=False).unique()
    said = [f"For {listing(own)}, {note}." for note, own in patients.items()]
    if (verdicts[verdicts.role == "trained"].groupby("patient").language.nunique() > 1).any():
        said.append(
            "Trained words count as treated in every language. To ask whether a gain crossed to "
            "the other language, give treated_language, as a column or a key."
        )
    if lone := (verdicts.basis == TREND).sum():
        said.append(
            f"With no control, the verdict on {count(lone, 'set')} rests on the baseline's trend, "
            "which cannot tell treatment from something else that began with it."
        )
    return said
