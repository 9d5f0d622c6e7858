"""The report's verdicts on treatment, and its answers on conditions and maintenance."""

from functools import partial
from math import isnan
from typing import Any

import pandas as pd

from simlab.dislex.probes.contrasts import CONDITIONS, KEPT, SINCE
from simlab.dislex.probes.design import NAMES, TRANSLATION
from simlab.dislex.probes.plots import group_label, plot_forest
from simlab.dislex.probes.pooling import MIXED, group_columns
from simlab.dislex.probes.trend_model import STEEPEST
from simlab.dislex.probes.verdicts import INTERVAL, NO_BASIS, STAGGERED, TREND, WAITING, CaseSeries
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


def verdicts_part(cases: CaseSeries, pooled: pd.DataFrame, config: EffectSizesConfig) -> Part:
    """Which gains are credited to treatment, and on what basis."""
    verdicts, names = cases.verdicts.drop(columns="allowance"), group_columns(pooled)
    verdicts = verdicts.sort_values("role", key=lambda role: role != "trained", kind="stable")
    judged = verdicts[verdicts.basis != NO_BASIS]
    main = judged[judged.role == "trained"] if (judged.role == "trained").any() else judged
    groups = pooled[pooled.role.isin(main.role)]
    overall = (groups[names] == MIXED).any(axis=1)
    groups = pd.concat([groups[overall], groups[~groups.basis.isin(groups.basis[overall])]])
    groups = groups.drop_duplicates(names)
    first = groups.reset_index().reindex([0]).iloc[0]
    items: list[Table | Plot] = [
        Table(
            "verdicts",
            verdicts,
            "Each trained or related series, with its gain in items and the 95% interval. The "
            "basis is what it was compared with, and the session is when.",
        ),
        Table(
            "pooled",
            pooled,
            "The mean over the patients who share a basis. clear_gains counts those who are "
            "credited on their own probes. A trend is in log odds.",
        ),
        Table(
            "trend_models",
            cases.models.loc[:, :"dispersion"],
            "Each series against its own baseline alone. Gain, rise and step are in items, and "
            "the rest in log odds.",
            rows=0,
        ),
    ]
    if len(judged):
        shown = pooled.merge(judged[[*names, "role", "basis"]].drop_duplicates())
        title = "" if config.probes else "Simulated probes"
        caption = (
            "A square is one patient and a diamond the mean of several, with 95% intervals. On the "
            "right, a ring is the rise of that patient's controls."
        )
        draw = partial(plot_forest, judged, shown, title, config.show_ids)
        items.insert(1, Plot("forest", draw, caption + groups_shown(len(shown))))
    bases = set(judged.basis)
    return Part(
        Section("Verdicts", items),
        finding=_finding(main, groups, judged.drop(main.index)),
        method=[
            CONTROL_METHOD if bases - {TREND} else "",
            TREND_METHOD if bases - {"control set"} else "",
            REGRESSION_METHOD if config.regression else "",
        ],
        notices=_notices(verdicts),
        metrics={
            "clear_gains": int(verdicts.credited.sum()),
            **{f"pooled_{name}": float(first[name]) for name in INTERVAL},
        },
    )


def contrasts_part(contrasts: pd.DataFrame, verdicts: pd.DataFrame) -> Part:
    """Whether one condition beat another, and whether the gains lasted."""
    caption = (
        "A row with no patient is the cohort's. The gain at follow-up is measured from baseline, "
        "less the change in any controls that were probed then. A withdrawal or resumption is the "
        "change from the phase before. Intervals are 95%, with no correction for their number."
    )
    if contrasts.empty:
        return Part(
            Section(
                "Conditions and later phases",
                ["The design has neither.", Table("contrasts", contrasts, caption, rows=0)],
            )
        )
    compared = contrasts[contrasts.question == CONDITIONS]
    trained = compared[
        compared["set"].isin(["trained", *verdicts["set"][verdicts.role == "trained"]])
    ]
    leading = trained.drop_duplicates(["condition", "language", "set"])
    sentences = [_conditions(row) for row in leading[:1].itertuples()]
    if len(leading) > 1:
        sentences.append("The table of contrasts has the other comparisons.")
    later = contrasts.merge(verdicts.loc[verdicts.credited & (verdicts.role == "trained"), NAMES])
    if len(kept := later[later.question == KEPT]):
        fell = later[(later.question == SINCE) & (later.high < 0)]
        sentences.append(
            f"At follow-up, a gain is still clear in {(kept.low > 0).sum():,} of "
            f"{count(len(kept), 'credited set')}; {len(fell):,} had clearly fallen since treatment."
        )
    method = (
        "Conditions given together are compared as a set is with its control. Those given in turn "
        "are compared by their rises, from the last three baseline probes to the last three of "
        "treatment, with the two orders weighted equally; those of different patients, by Welch's "
        "interval. Later phases are measured on their last three probes."
    )
    section = Section("Conditions and later phases", [Table("contrasts", contrasts, caption)])
    return Part(section, " ".join(sentences), method)


def _finding(main: pd.DataFrame, groups: pd.DataFrame, others: pd.DataFrame) -> str:
    if main.empty:
        return (
            "No series has both a baseline and a later probe, apart from any controls, so no gain "
            "can be measured."
        )
    sentences = []
    if len(main) > 1:
        sentences.append(f"Treatment is credited for {_tally(main)}.")
    for group in groups[:HEADLINES].itertuples():
        names = group.set, group.language, getattr(group, "condition", "")
        label = group_label(*("" if name == MIXED else name for name in names))
        patients = f" ({count(group.patients, 'patient')})" if len(main) > 1 else ""
        conclusion = _by_trend(group) if group.basis == TREND else _by_controls(group)
        sentences.append(f"{label[0].upper()}{label[1:]}{patients}: {conclusion}")
    for role, own in others.groupby("role"):
        target = "the untreated language" if role == TRANSLATION else "related words"
        shown = f"in {own.credited.sum():,} of {count(len(own), 'set')}"
        sentences.append(
            f"It generalised to {target} {shown}."
            if own.credited.any()
            else f"No generalisation to {target} is shown."
        )
    return " ".join(sentences)


def _tally(verdicts: pd.DataFrame) -> str:
    """How many series are credited, in each language: "3 of the 4 trained sets in Spanish"."""
    return joined(
        f"{own.credited.sum():,} of the {count(len(own), f'{own.role.iloc[0]} set')}"
        + (f" in {language_name(str(language))}" if verdicts.language.nunique() > 1 else "")
        for language, own in verdicts.groupby("language", sort=False)
    )


def _by_controls(group: Any) -> str:
    controls, gain = CONTROLS.get(group.basis, "the control set"), _amount(group, "gain")
    if group.gain_low > 0:
        return f"naming gained {gain} beyond {controls}."
    if group.credited:
        return (
            f"naming gained beyond the baseline's trend, and {controls} stayed level while probed."
        )
    if group.clear_gains:
        return f"the mean gain beyond {controls} is uncertain, at {gain}."
    return (
        f"no gain is shown beyond {controls}. Naming changed by {decimal(group.rise, 1)}, and that "
        f"of {controls} by {decimal(group.control_rise, 1)}, a difference of {gain}."
    )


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
    if group.rise <= group.regression or group.step_low > 0:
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
    notes = notes[notes.str.startswith(("the control set", "no "))]
    said = [
        f"For {listing(verdicts.patient[own.index].unique())}, "
        + (
            f"a series has {note}, and so no verdict."
            if str(note).startswith("no ")
            else f"{note}, so it was not used."
        )
        for note, own in notes.groupby(notes, sort=False)
    ]
    if (verdicts[verdicts.role == "trained"].groupby("patient").language.nunique() > 1).any():
        said.append(
            "Trained words count as treated in every language. To ask whether a gain crossed to "
            "the other language, give treated_language, as a column or a key."
        )
    if lone := (verdicts.basis == TREND).sum():
        said.append(
            f"{lone:,} of {len(verdicts):,} verdicts have no control, and rest on the baseline's "
            "trend. They cannot tell treatment from something else that began with it."
        )
    return said
