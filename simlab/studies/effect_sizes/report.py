"""The words, tables and figures of the report on effect sizes."""

from collections.abc import Mapping
from functools import partial
from math import isnan
from typing import Any

import pandas as pd

from simlab.dislex.probes.plots import (
    MAX_GROUPS,
    group_label,
    plot_effect_sizes,
    plot_forest,
    plot_probes,
)
from simlab.dislex.probes.reading import TRAINED_SETS
from simlab.dislex.probes.timeline import SERIES
from simlab.dislex.probes.trend_model import STEEPEST
from simlab.studies.effect_sizes.keys import EffectSizesConfig
from simlab.studies.result import Plot, Section, Table
from simlab.tables import Account

PANELS = 12  # in one figure
HEADLINES = 4  # groups that the finding tells of
NO_CHANGE = "no gain is shown. Naming changed by"


def headline_groups(pooled: pd.DataFrame) -> pd.DataFrame:
    """The rows of `pool_gains` on trained words, or all of them if no set is called that."""
    trained = pooled[pooled["set"].isin(TRAINED_SETS)]
    return trained if len(trained) else pooled


def finding(pooled: pd.DataFrame, simulated: bool) -> str:
    """The pooled gain of each headline group, which rests on every one of its patients."""
    if pooled.empty:
        return "No series has both a baseline and a later probe, so no gain can be measured."
    groups = headline_groups(pooled)[:HEADLINES].to_dict("records")
    sentences = ["These probes are simulated."] if simulated else []
    sentences += [_verdict(group) for group in groups]
    if len(groups) < len(pooled):
        sentences.append("The table of pooled gains has the other sets.")
    return " ".join(sentences)


def _verdict(group: Mapping[Any, Any]) -> str:
    count, label = group["patients"], group_label(group["set"], group["language"])
    subject = f"{label[0].upper()}{label[1:]} ({count:,} patient{'s' if count > 1 else ''})"
    verdict = f"{subject}: {_conclusion(group)}"
    if count == 1 or isnan(group["gain"]):
        return verdict
    return f"{verdict} On their own probes, {group['clear_gains']:,} of the {count:,} gain clearly."


def _conclusion(group: Mapping[Any, Any]) -> str:
    """Treatment is credited only with naming above both the baseline's level and its trend."""
    gain, step = _amount(group, "gain"), _amount(group, "step")
    rise = f"{_amount(group, 'rise')} from the baseline's level"
    if isnan(group["gain"]):
        return (
            f"naming changed by {rise}. One baseline probe shows no trend, so this cannot be "
            "credited to treatment."
        )
    if group["rise_low"] <= 0:
        change = "naming fell, with a change of" if group["rise_high"] < 0 else NO_CHANGE
        if group["gain_low"] > 0:
            return f"{change} {rise}. It ended {gain} above a falling baseline's trend."
        return f"{change} {rise}."
    if group["gain_low"] > 0:
        return f"naming gained beyond the baseline's trend, by {gain}. It rose by {rise}."
    if group["step_low"] > 0:
        return (
            f"naming stepped up when treatment began, by {step} beyond the baseline's trend, and "
            f"in all it rose by {rise}. The gain beyond that trend at the end is uncertain: {gain}."
        )
    if group["trend_low"] > 0:
        return (
            f"no gain is shown beyond the baseline's trend. The estimate is {gain}. Naming rose by "
            f"{rise}, but it was rising before treatment began."
        )
    return (
        f"naming rose by {rise}, but the baseline is too short or uneven to tell treatment from a "
        f"trend that was already there. The gain beyond its trend is uncertain: {gain}."
    )


def _amount(group: Mapping[Any, Any], name: str) -> str:
    items = group["unit"] == "items"
    estimate, low, high = (
        f"{group[name + end]:z.{1 if items else 0}f}".replace("-", "−")
        for end in ("", "_low", "_high")
    )
    unit = f"of {group['out_of']:,} items" if items else "percentage points"
    return f"{estimate} {unit} (95% interval {low} to {high})"


def notices(sizes: pd.DataFrame, config: EffectSizesConfig) -> list[str]:
    """What a reader must know first: simulated data, and who is missing from a measure."""
    said, patients = [], sizes.patient.nunique()
    if config.probes is None:
        said.append("These probes are simulated, of no real patient. Give yours as probes=FILE.")
    if patients > config.plots:
        said.append(f"The first {config.plots} of {patients:,} patients are drawn; see plots.")
    if unpooled := sizes["items"].isna().sum():
        said.append(
            f"{unpooled:,} of {len(sizes):,} series lack a baseline or a later probe, and are in "
            "no pooled gain."
        )
    if undefined := sizes.d.isna().sum():
        said.append(
            f"d is undefined for {undefined:,} of {len(sizes):,} series, so its median does not "
            "describe the cohort; the table says why."
        )
        if ((sizes.d_phase == "") & (sizes.treatment_probes > 0)).any():
            said[-1] += " For d from the last treatment probes, set d.phases=treatment d.last=2."
    return said


def gains_section(models: pd.DataFrame, pooled: pd.DataFrame, config: EffectSizesConfig) -> Section:
    """The forest plot, the pooled gains and each series' model."""
    title = "Simulated probes" if config.probes is None else ""
    forest = Plot(
        "forest",
        partial(plot_forest, models, pooled, title, config.show_ids),
        "A square is one patient and a diamond their group, with 95% intervals. The right panel "
        "assumes that naming would have stayed at the baseline's level; the left does not. On the "
        "left a square rests on the patient's own trend, and the diamond on the cohort's."
        + _cut(len(pooled)),
    )
    tables = [
        Table(
            "pooled",
            pooled,
            "The cohort's mean gain beyond the trend, its rise over the baseline's level, its step "
            "when treatment began, and its baseline trend in log odds. A patient's gain or loss is "
            "clear if the intervals of both gain and rise exclude zero.",
        ),
        Table(
            "trend_models",
            models.loc[:, :"dispersion"],
            "Each series. Gain, rise and step are in items; the trend and the changes in level and "
            "slope are in log odds. A dispersion of 1 is binomial.",
        ),
    ]
    return Section("Gains beyond the trend", [forest, *tables] if len(models) else tables)


def sizes_section(sizes: pd.DataFrame, medians: pd.DataFrame, config: EffectSizesConfig) -> Section:
    """d, PMG, NAP and Tau-U."""
    return Section(
        "Effect sizes",
        [
            "d, PMG and NAP take no account of a trend, and Tau-U takes little: a steady rise that "
            "began before treatment makes them all large. Read them beside the gain.",
            Plot(
                "effect_sizes",
                partial(plot_effect_sizes, sizes, "" if config.probes else "Simulated probes"),
                "A point is one patient's series, and a bar the median. S, M and L are the small, "
                "medium and large benchmarks for trained words." + _cut(len(medians)),
            ),
            Table("effect_sizes", sizes, "Each series. The note says why a measure is undefined."),
            Table("medians", medians, "Medians over the patients for whom a measure is defined."),
        ],
    )


def _cut(groups: int) -> str:
    return f" The first {MAX_GROUPS} groups are shown." if groups > MAX_GROUPS else ""


def patient_plots(probes: pd.DataFrame, sizes: pd.DataFrame, models: pd.DataFrame) -> list[Plot]:
    """A figure for each patient, or several if they have many series."""
    page = probes.groupby(SERIES, sort=False).ngroup()
    page = (page - page.groupby(probes.patient).transform("min")) // PANELS
    return [
        Plot(
            f"probes_{patient}_{number + 1}" if number else f"probes_{patient}",
            partial(plot_probes, part, sizes=sizes, models=models),
            f"Naming probes of {patient}. Dashed lines part the phases, and the dotted line "
            "carries the baseline's trend forward.",
        )
        for (patient, number), part in probes.groupby([probes.patient, page], sort=False)
    ]


def data_section(probes: pd.DataFrame, account: Account) -> Section:
    """What became of the file."""
    read = Table("probes", probes.drop(columns="treatments"), "The probes as read.", rows=0)
    return Section("Data", [*account.paragraphs(), read])


def method(config: EffectSizesConfig) -> list[str]:
    """The paragraphs of the method."""
    phases = " and ".join(config.d.phases) or "post-treatment (failing those, follow-up)"
    after = f"the last {config.d.last} " if config.d.last else "the "
    before = f"its last {config.d.last_baseline} probes" if config.d.last_baseline else "all of it"
    return [
        "A series is one patient's probes in one language on one set of words. Each is fitted by a "
        "quasi-binomial logistic regression with a baseline trend and changes in level and slope, "
        "under Firth's (1993) penalty. The gain is the fitted score at the last treatment probe "
        "less the baseline's trend carried forward to it; without treatment probes, it is read at "
        "the next phase's mean. The step is the same difference at the first treatment probe. A "
        "baseline of three probes or more that stays at the floor or the ceiling is held level, "
        "but the interval reaches zero if the later line, carried back at no more than "
        f"{STEEPEST:g} log odds a probe, gives that baseline over a 2.5% chance. "
        "Intervals use Student's t and the series' own dispersion.",
        "The pooled gain is the mean over patients, with each baseline carried forward at the "
        "cohort's mean trend. Its interval joins the t intervals of that mean and of that trend, "
        "and spans a trend that is straight in log odds and one that is straight in items. A "
        "baseline at the floor or ceiling takes the mean of all the trends, its own counted as 0.",
        f"d is the mean of {after}{phases.replace('_', '-')} probes less the mean of the baseline "
        f"({before}), over the baseline's sample standard deviation (Beeson and Robey 2006). Its "
        "benchmarks, 4.0, 7.0 and 10.1, describe trained words. PMG is the same gain over the room "
        "that the baseline left.",
        "NAP is the share of pairs of a baseline probe and one of the next phase in which the "
        "later is higher, a tie counting half, with Newcombe's (2006) score interval. Tau-U is A "
        "versus B less the trend in A, over the number of such pairs (Parker, Vannest, Davis and "
        "Sauber 2011), and can pass ±1. Its interval joins NAP's with the sampling error of that "
        "trend.",
    ]
