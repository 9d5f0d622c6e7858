"""The report's mixed models, classical effect sizes, plots and data."""

from functools import partial

import pandas as pd

from simlab.dislex.effect_sizes import MEASURES
from simlab.dislex.probes.item_model import MAX_EFFECTS, fit_items, is_too_large, model_rows
from simlab.dislex.probes.plots import plot_effect_sizes, plot_probes
from simlab.dislex.probes.pooling import MAX_GROUPS, group_columns
from simlab.dislex.probes.reading import WHOLE_SET
from simlab.dislex.probes.timeline import series_columns
from simlab.dislex.probes.verdicts import TREND, CaseSeries
from simlab.studies.effect_sizes.keys import EffectSizesConfig
from simlab.studies.result import Part, Plot, Section, Table
from simlab.tables import Account

PANELS = 12  # in one figure
USUAL_SETS = (WHOLE_SET, "trained", "related", "control")


def simulated_part(config: EffectSizesConfig) -> Part:
    """Say so first, if the probes are the embedded ones."""
    if config.probes:
        return Part()
    notice = "These probes are simulated, of no real patient. Give yours as probes=FILE."
    return Part(finding="These probes are simulated.", notices=notice)


def items_part(cases: CaseSeries, answers: pd.DataFrame | None) -> Part:
    """The mixed model, where the table has a row for each item."""
    if answers is None or not any(each.measurable for each in cases.outcomes):
        return Part()
    if is_too_large(rows := model_rows(cases.series, answers)):
        limits = f"{MAX_EFFECTS:,} words and probes a patient, and {MAX_GROUPS} kinds of set"
        return Part(notices=f"There is no mixed model, as it is limited to {limits}.")
    if not (model := fit_items(rows)).fit.converged:
        return Part(notices="There is no mixed model, as its fit did not converge.")
    caption = (
        "The gain on the last three treatment probes, with its 95% interval. The model takes a "
        "general recovery to be straight in log odds, so the verdicts do not rest on it."
    )
    tables = [
        Table("mixed_gains", model.gains(cases.verdicts), caption),
        Table("mixed_model", model.coefficients(), "Its coefficients, in log odds.", rows=0),
    ]
    method = (
        "Each word's answers are fitted by a logistic mixed model (Laplace's approximation), with "
        "random effects of item, session and probe, and over a cohort of patient and series. The "
        "fixed effects are each set's baseline and course under treatment, and a shared trend. "
        "Gains have the delta method's interval, with the verdicts' allowance at the lower end."
    )
    return Part(Section("Mixed model of the items", tables), method=method)


def sizes_part(sizes: pd.DataFrame, config: EffectSizesConfig) -> Part:
    """d, PMG, NAP and Tau-U."""
    columns = {f"median_{measure}": (measure, "median") for measure in MEASURES}
    groups = sizes.groupby(group_columns(sizes), sort=False)
    medians = groups.agg(series=("d", "size"), with_d=("d", "count"), **columns).reset_index()
    items: list[str | Table | Plot] = [
        "d, PMG and NAP take no account of controls or of a trend, and Tau-U takes little: a "
        "general recovery makes them all large. Read them beside the verdicts.",
        Plot(
            "effect_sizes",
            partial(plot_effect_sizes, sizes, "" if config.probes else "Simulated probes"),
            "A point is one patient's series, and a bar the median. S, M and L are the small, "
            "medium and large benchmarks for trained words." + groups_shown(len(medians)),
        ),
        Table("effect_sizes", sizes, "Each series. The note says why a measure is undefined."),
        Table("medians", medians, "Medians over the patients for whom a measure is defined."),
    ]
    notice = ""
    if undefined := int(sizes.d.isna().sum()):
        notice = (
            f"d is undefined for {undefined:,} of {len(sizes):,} series, so its median does not "
            "describe the cohort; the table says why."
        )
        if ((sizes.d_phase == "") & (sizes.treatment_probes > 0)).any():
            notice += " For d from the last treatment probes, set d.phases=treatment d.last=2."
    by_set = sizes.groupby("set")[list(MEASURES)].median().reindex(USUAL_SETS).stack()
    metrics = {
        "patients": sizes.patient.nunique(),
        "series": len(sizes),
        "d_undefined": undefined,
        **{f"median_{measure}_{name}": float(value) for (name, measure), value in by_set.items()},
    }
    return Part(Section("Effect sizes", items), "", _sizes_method(config), notice, metrics)


def patients_part(drawn: pd.DataFrame, sizes: pd.DataFrame, cases: CaseSeries) -> Part:
    """A figure for each patient, or several if they have many series."""
    names, lone = series_columns(drawn), cases.verdicts[cases.verdicts.basis == TREND]
    page = drawn.groupby(names, sort=False).ngroup()
    page = (page - page.groupby(drawn.patient).transform("min")) // PANELS
    models = lone[names].merge(cases.models)
    plots = [
        Plot(
            f"probes_{patient}_{number + 1}" if number else f"probes_{patient}",
            partial(plot_probes, part, sizes=sizes, models=models),
            f"Naming probes of {patient}. Dashed lines part the phases. Where a series has no "
            "control, a dotted line carries its baseline's trend forward.",
        )
        for (patient, number), part in drawn.groupby([drawn.patient, page], sort=False)
    ]
    shown, patients = drawn.patient.nunique(), sizes.patient.nunique()
    notice = f"The first {shown} of {patients:,} patients are drawn; see plots."
    return Part(Section("Each patient", plots), notices=notice if shown < patients else "")


def data_part(probes: pd.DataFrame, account: Account) -> Part:
    """What became of the file."""
    read = Table(
        "probes", probes.drop(columns=["treatments", "role"]), "The probes as read.", rows=0
    )
    return Part(Section("Data", [*account.paragraphs(), read]), notices=account.notices())


def groups_shown(groups: int) -> str:
    """The end of a caption, if a figure leaves some groups out."""
    return f" The first {MAX_GROUPS} groups are shown." if groups > MAX_GROUPS else ""


def _sizes_method(config: EffectSizesConfig) -> list[str]:
    phases = " and ".join(config.d.phases) or "post-treatment (failing those, follow-up)"
    after = f"the last {config.d.last} " if config.d.last else "the "
    before = f"its last {config.d.last_baseline} probes" if config.d.last_baseline else "all of it"
    return [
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
