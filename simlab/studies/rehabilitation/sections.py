"""The parts of the rehabilitation report that depend on what the user gave or asked for."""

from collections.abc import Sequence
from functools import partial
from math import isnan

import pandas as pd

from simlab.dislex.clinical.patients import ROLES
from simlab.dislex.therapy import agreement
from simlab.dislex.therapy.gains import gains, rank_correlation, schedule_advantages
from simlab.dislex.therapy.plots import plot_gains_and_effects, schedule_name
from simlab.dislex.therapy.rehabilitation import Outcome
from simlab.phrases import decimal, interval, joined
from simlab.studies.result import Part, Plot, Section, Table
from simlab.studies.shared.treatment.inputs import Caseload, by_reason
from simlab.style import language_name

EARLIER = ("pre_score", "self_rating")


def before_the_stroke(outcomes: Sequence[Outcome]) -> Part:
    """The model's healthy naming beside earlier scores or self-ratings, if there are any."""
    rows = [
        (each.name, code, healthy, each.pre_scores.get(code), each.self_ratings.get(code))
        for each, named in ((outcome.patient, outcome.healthy) for outcome in outcomes)
        for code, healthy in zip(each.languages, named, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["patient", "language", "healthy", *EARLIER])
    table = table.dropna(axis=1, how="all")
    if not (measures := [name for name in EARLIER if name in table]):
        return Part()
    ranks = pd.DataFrame(
        [
            (measure, code, *rank_correlation(own.healthy, own[measure]))
            for measure in measures
            for code, own in table.dropna(subset=measure).groupby("language", sort=False)
        ],
        columns=["measure", "language", "patients", "rho", "low", "high"],
    )
    shaped = any(outcome.patient.shaped for outcome in outcomes)
    role = "shaped the speakers, so this is no test" if shaped else "played no part in the model"
    items = [
        Table("before_stroke", table, "The model's healthy naming, beside the patient's own."),
        Table("before_stroke_agreement", ranks, f"Spearman's ρ of the two. The latter {role}."),
    ]
    return Part(Section("Before the stroke", items))


def effects(roles: pd.DataFrame, ranks: pd.DataFrame, in_sample: bool) -> Part:
    """How the simulated gains rank the real effect sizes, if there are any."""
    rho = ranks.set_index(["language", "predictor"])
    metrics, clauses = dict[str, float](), []
    for role in ROLES:
        model, alone = rho.loc[role, "simulated gain"], rho.loc[role, "baseline alone"].rho
        metrics |= {f"rho_{role}": model.rho, f"rho_{role}_baseline": alone}
        metrics |= {f"rho_{role}_low": model.low, f"rho_{role}_high": model.high}
        if not isnan(model.rho):
            ends = "" if isnan(model.low) else f"95% interval {interval(model.low, model.high)}; "
            clauses.append(
                f"{model.rho:.2f} in the {role} language ({model.patients:,.0f} patients; {ends}"
                f"baseline alone {'undefined' if isnan(alone) else decimal(alone)})"
            )
    if not clauses:
        return Part(metrics=metrics)
    plot = partial(plot_gains_and_effects, roles, ranks)
    items: list[Plot | Table] = [
        Plot("effects", plot, "A point is one patient, under the treatment that they really had."),
        Table("rank_agreement", ranks, "Spearman's ρ with the real effect sizes; 95% intervals."),
    ]
    return Part(
        Section("Against the real effect sizes", items),
        f"Spearman's ρ with the real effect sizes is {' and '.join(clauses)}"
        + (". These figures are in-sample: these patients shaped the model." if in_sample else "."),
        "Effect sizes are those of the patients' table, or else Beeson and Robey's d of the "
        "trained words' probes; ρ leaves out patients who have none, as after a flat baseline. Its "
        "interval is Fisher's, with Bonett and Wright's variance.",
        metrics=metrics,
    )


def probes(aligned: pd.DataFrame | None) -> Part:
    """The model against the probes, if there are any."""
    if aligned is None:
        return Part()
    unused = aligned[aligned.simulated.isna()].drop_duplicates(["patient", "note"])
    reasons = by_reason(zip(unused.patient, unused.note + ".", strict=True))
    notice = f"Some probes are not compared with the model. {reasons}" if reasons else ""
    compared = agreement.compare(aligned)
    means = agreement.cohort_means(compared)
    metrics = {f"probe_{name}": float(value) for name, value in means.items()}
    caption = "Each series: r beside a rising line's, and the error in points beside no change's."
    groups = f"The paper's groups, on the trained words: a match is r ≥ {agreement.MATCH}."
    items = [
        Table("agreement", compared, caption),
        Table("match_groups", agreement.match_groups(compared), groups),
        Table("cross_correlation", agreement.cross_correlations(aligned), "r by lag.", rows=0),
        Table("aligned_probes", aligned, "Each probe beside the model's naming.", rows=0),
    ]
    finding = (
        f"The model misses the trained words' probes by {means.error:.1f} points on average; "
        f"predicting no change misses by {means.error_no_change:.1f}."
    )
    return Part(
        Section("Against the probes", items if len(compared) else items[-1:]),
        "" if isnan(means.error) else finding,
        "Each series of probes is its baseline mean and its treatment probes, as in the paper. "
        "It is set against the model's naming of the matching words after as many sessions. "
        "Any rising curve correlates well with a rising series, so read r with the errors. "
        "A flat series, or one of under three points, has no r. The mean errors are over the "
        "series that have baseline probes.",
        notice,
        metrics,
    )


def schedules(outcomes: Sequence[Outcome], criterion: float | None) -> Part:
    """The schedules side by side, if there are more than each language alone."""
    if all(len(each.schedules) <= 2 for each in outcomes) and criterion is None:
        return Part()
    table = schedule_advantages(outcomes)
    # By pair of languages, so that the means that stand together are of the same patients.
    means = table.groupby(["languages", "treated"], sort=False).agg(
        patients=("gain", "size"),
        sessions_given=("sessions_given", "mean"),
        gain=("gain", "mean"),
        advantage=("advantage", "mean"),
    )
    caption = "in points over both languages; the advantage is over the better language alone."
    means = means.loc[table.languages.unique()]
    items = [
        Table("schedule_means", means.reset_index(), f"The cohort's means, {caption}"),
        Table("schedules", table, f"Each patient, {caption}"),
    ]
    findings = []
    for pair, own in means.reset_index().groupby("languages", sort=False):
        names = joined(map(language_name, str(pair).split(" and ")))
        gained = "; ".join(
            f"{schedule_name(name)} {gain:z.0f} (in {sessions:.0f} sessions)"
            for name, gain, sessions in own[["treated", "gain", "sessions_given"]].to_numpy()
        )
        findings.append(f"For speakers of {names}, the mean gains in points are: {gained}.")
    method = "A sequential schedule changes language halfway, and an alternating one every session."
    if criterion:
        method += (
            f" A language stops once {criterion:.0%} of its trained words are named after two "
            "sessions running, and hands its sessions to the schedule's other language."
        )
    return Part(Section("Schedules", items), " ".join(findings), method)


def word_sets(outcomes: Sequence[Outcome], caseload: Caseload) -> Part:
    """The gains of each set of words, if only some are trained."""
    pair, sets = next(iter(caseload.sets.items()))
    if "untrained" not in sets:
        return Part()
    words = pd.DataFrame({"concept": caseload.lexicons[pair].concepts})
    apart = [name for name in ("trained", "related", "control") if name in sets]
    for name in apart:
        words.loc[sets[name].numpy(), "set"] = name
    table = gains(outcomes)
    table["role"] = (table.language == table.treated).map({True: "treated", False: "untreated"})
    single = table[table.treated.isin(table.language)]
    means = single.groupby(["set", "role"], sort=False)[["before", "after", "gain"]].mean()
    by_set = [o.table(name).assign(set=name) for o in outcomes for name in [*apart, "untrained"]]
    gained = means.gain.xs("treated", level="role")
    others = " and ".join(f"{name} words gain {gained[name]:z.1f}" for name in apart[1:])
    items = [
        Table("set_means", means.reset_index(), "Means over both choices, in points."),
        Table("recovery_by_set", pd.concat(by_set), "Naming of each set.", rows=0),
        Table("word_sets", words, "The set of each word.", rows=0),
    ]
    return Part(
        Section("Trained and untrained words", items),
        f"Gains are on the {int(sets['trained'].sum())} trained words; in the treated language, "
        f"{others} points.",
        "Related words are each trained word's nearest untrained neighbour in meaning, and control "
        "words are the other untrained ones. Baselines are met on the whole lexicon.",
        metrics={f"gain_{name}_words": gained[name] / 100 for name in ("untrained", *apart[1:])},
    )
