"""The words and sections of the virtual cohort's report."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from simlab.discourse.measures.scores import MAIN_MEASURES
from simlab.errors import listing
from simlab.studies.result import Plot, Result, Section, Series, Table
from simlab.studies.shared.comprehension.mixtures import sampling_method
from simlab.studies.shared.descriptions import Descriptions
from simlab.studies.virtual_cohort import plots
from simlab.studies.virtual_cohort.analyses import Analyses, classes_tried
from simlab.studies.virtual_cohort.battery import Battery
from simlab.studies.virtual_cohort.keys import FEWEST, WORLDS, PowerConfig, VirtualCohortConfig
from simlab.studies.virtual_cohort.measures import ABILITY
from simlab.studies.virtual_cohort.people import STEPS, Group

LEFT_OUT = (
    "Everyone here is simulated. The speakers know single words and nothing else: the simulation "
    "leaves out grammar, speech planning, articulation, memory, fatigue and guessing. Patients "
    "differ in more ways than these people do, so expect a real study to need more of them."
)
LEFT_OUT_OF_PILOT = (
    "The studies are simulated, and their people answer exactly as the calibration's model says. "
    "That leaves out misfit, dropout, and fatigue or learning over repeated trials."
)
FILES = {
    "responses": "Correct answers out of trials, for rasch_compare and rasch_fit.",
    "participants": "Each person's group, lesion strength and language history.",
    "transcripts": "Each person's description, and the healthy one that it was made from.",
    "reference": "The healthy descriptions that train the language model. None is a source.",
}


def recovery_finding(people: pd.DataFrame, analyses: Analyses, index: float, most: int) -> str:
    cohort = f"In {len(people):,} simulated people"
    groups = f"the {people['group'].nunique()} groups ({listing(people['group'].unique())})"
    if analyses.classes.empty:
        return f"{cohort} no mixture filled its classes, so none recovers {groups}."
    warning = "" if analyses.classes["converged"].all() else ", but their fit did NOT converge"
    return (
        f"{cohort}, {people['latent_class'].nunique()} latent classes (of at most {most} "
        f"tried) agree with {groups} at an adjusted Rand index of {index:.2f}, where 1 is perfect "
        f"and 0 is chance{warning}."
    )


def power_finding(needed: pd.DataFrame, config: PowerConfig, groups: str) -> str:
    """The sizes at the longest test, the smallest first."""
    least, most, longest = min(config.sizes), max(config.sizes), _longest(needed)

    def said(size: int) -> str:
        """Nothing is known beyond the sizes tried."""
        if pd.isna(size):
            return f"over {most}"
        return f"{size} or fewer" if size == least > FEWEST else str(size)

    # A size is ruled out only if the whole interval falls short.
    possible = longest.dropna(subset="low").sort_values("size_needed", kind="stable")
    phrases = []
    for measure, size, low, high in possible[["size_needed", "low", "high"]].itertuples():
        doubt = f" ({said(low)} to {said(high)})" if said(low) != said(high) else ""
        phrases.append(f"{said(size)}{doubt} by {plots.NAMES[measure]}")
    missed = ", ".join(plots.NAMES[measure] for measure in longest.index.drop(possible.index))
    missed = " or ".join(missed.rsplit(", ", 1))
    aim = f"To tell {groups} with {config.target:.0%} power and {needed['length'].max():,} trials"
    limit = f"{most} people a group, the most tried, are not enough by {missed}."
    if not phrases:
        return f"{aim}, {limit}"
    sizes = f"{aim}, the people needed in each group are {'; '.join(phrases)}."
    return f"{sizes} Even {limit}" if missed else sizes


def power_metrics(curves: pd.DataFrame, needed: pd.DataFrame) -> dict[str, float]:
    """At the longest test. Power is at the largest size, and a size not reached is NaN."""
    power, sizes = _longest(curves)["power"], _longest(needed)["size_needed"].astype(float)
    return power.add_prefix("power_").to_dict() | sizes.add_prefix("size_needed_").to_dict()


def power_series(curves: pd.DataFrame) -> list[Series]:
    names = curves["measure"] + ("/" + curves["length"].astype("string") + "_trials").fillna("")
    return [
        Series(f"power_by_size/{name}", curve["size"].tolist(), curve["power"].tolist())
        for name, curve in curves.groupby(names.to_numpy(), sort=False)
    ]


def power_section(
    curves: pd.DataFrame, needed: pd.DataFrame, config: PowerConfig, groups: str
) -> Section:
    figure = Plot(
        "power",
        partial(plots.plot_power, curves, config.target, config.alpha),
        f"The share of simulated studies that tell {groups}, with 95% intervals. The dashed line "
        f"is {config.target:.0%}, and the dotted one the level of the test.",
    )
    caption = (
        f"People in each group for {config.target:.0%} power, by the test's length in trials. The "
        "interval is where the power's own 95% interval reaches it; plan for its high end. Choose "
        "one measure before the study: nothing is adjusted for trying several. A contrast is the "
        "gap between a person's two tasks or languages. Ability and the descriptions' measures "
        "also tell apart groups that differ only in severity."
    )
    record = "Every point. False positives are the same studies with their groups shuffled."
    tables = Table("size_needed", needed, caption, 40), Table("power", curves, record, 0)
    return Section("Power", [figure, *tables])


def cohort_sections(
    groups: Sequence[Group], people: pd.DataFrame, analyses: Analyses, severity: pd.DataFrame
) -> list[Section]:
    measures = [name for name in (ABILITY, *MAIN_MEASURES) if name in people]
    means = people.groupby("group", sort=False)[["naming", "comprehension", *measures]].mean()
    design = " ".join(f"The group {g.name} has {g.size} people with {_lesion(g)}." for g in groups)
    recovery = Plot(
        "recovery",
        partial(plots.plot_recovery, people),
        "Each person's accuracy, and the classes that a mixture of Rasch "
        "models put them in without knowing their groups.",
    )
    following = Plot(
        "severity",
        partial(plots.plot_severity, people, measures),
        "Each person's measures against the true strength of their lesion.",
    )
    correlations = Table("severity", severity, "Spearman's ρ with strength, within each group.")
    return [
        Section(
            "Do the classes recover the groups?",
            [
                design,
                recovery,
                Table("groups", means.reset_index(), "Each group's means."),
                Table("people", people, "Each person's truth, class and measures.", 0),
            ],
        ),
        Section("Do the measures follow severity?", [following, correlations]),
    ]


def analysis_sections(analyses: Analyses) -> list[Section]:
    """Each study's own finding, notices and chief results."""
    rasch = _excerpt(analyses.rasch, "rasch", ("ranking", "profiles"), ("models", "convergence"))
    sections = [Section("What rasch_compare makes of the responses", rasch)]
    if analyses.discourse:
        shown = _excerpt(
            analyses.discourse, "perplexity", ("kruskal_wallis",), ("scores", "pairwise", "auc")
        )
        sections.append(Section("What perplexity makes of the transcripts", shown))
    return sections


def files_section(files: dict[str, pd.DataFrame], words: pd.DataFrame) -> Section:
    commands = "experiment=rasch_compare responses=responses.csv participants=participants.csv"
    if "transcripts" in files:
        commands += (
            ", or experiment=perplexity transcripts=transcripts.csv participants=participants.csv "
            "reference.path=reference.csv"
        )
    tables = [Table(name, table, FILES[name], 0) for name, table in files.items()]
    return Section(
        "The simulated files",
        [
            f"For the full reports, run simlab in this folder with {commands}.",
            *tables,
            Table("battery", words, "The words of each set, in the order given.", 0),
        ],
    )


def description_notices(descriptions: Descriptions | None, people: int) -> list[str]:
    if descriptions is None:
        return [
            "Nobody described the picture, as the embedded descriptions are in English. Give "
            "healthy ones in a language of the speakers with description.transcripts."
        ]
    lines = {
        "The healthy descriptions are model-written, and are not norms. Give your own with "
        "description.transcripts.": descriptions.config.transcripts is None,
        f"Only {len(descriptions.sources):,} of the {people:,} people describe the picture, as "
        "each retells a healthy description of their own. Give more with "
        "description.transcripts.": len(descriptions.sources) < people,
        f"Only {descriptions.coverage:.1%} of the descriptions' words are in the lexicon, so a "
        "lesion can change little in them.": descriptions.coverage < 0.05,
    }
    return [line for line, applies in lines.items() if applies]


def cohort_method(
    config: VirtualCohortConfig, battery: Battery, descriptions: Descriptions | None
) -> list[str]:
    ranges = "age {age} years, L2 from {aoa} years, and a word's chance per epoch {exposure_l1} in "
    ranges += "L1 and {exposure_l2} in L2"
    if len(battery.lexicon.languages) == 1:
        ranges = "age {age} years, and a word's chance per epoch {exposure_l1}"
    history = ranges.format(**{name: _span(ends) for name, ends in vars(config.history).items()})
    variation = f"Any trial has a {100 * config.battery.lapse:g}% chance of no response."
    if config.model.readout == "peak":
        variation += (
            f" On each, normal noise with an SD of {config.battery.noise:g} is added to each unit "
            "of the target map, where a learnt word's activation is 1."
        )
    paragraphs = [
        "Each person is a speaker of their own, with a history and a lesion strength drawn evenly "
        f"from the ranges: {history}.",
        f"The battery tests naming and word comprehension in each language on {len(battery.sets)} "
        f"sets ({listing(battery.sets, 20)}), with {config.battery.words} words in each; a set "
        "that runs out of words starts again. Comprehension is a choice among all the meanings. "
        + variation,
    ]
    if descriptions:
        paragraphs.append(
            f"Of the healthy descriptions, {len(descriptions.reference)} train the language model "
            f"and {len(descriptions.sources)} others are sources. Each lexicon word in a person's "
            f"source ({descriptions.coverage:.0%} of the words) is a naming trial. No response "
            f"becomes a word-finding filler, as do {config.description.withheld:.0%} of errors; "
            "the other errors are spoken."
        )
    most = max(classes_tried(config))
    return [
        *paragraphs,
        f"The files went through rasch_compare, with up to {most} classes, and perplexity. The "
        "adjusted Rand index is of each person's likeliest class in the best mixture over all "
        "items, whether or not another model ranks above it. Ability is the simple Rasch model's.",
        sampling_method(config.mixture),
    ]


def pool_method(config: VirtualCohortConfig) -> str:
    return (
        f"Studies draw their people, with replacement, from a pool of {config.instances} speakers "
        f"with {config.power.lesions} lesions in each group. A speaker's people share a history "
        "and a source description, so the studies are not independent cohorts. For the intervals, "
        f"as many studies again take turns among {WORLDS} bootstrap resamples of the speakers (for "
        "descriptions, of the sources). The intervals hold for this battery and this reference, "
        "and more instances narrow them."
    )


def tests_method(config: PowerConfig) -> str:
    return (
        f"A study finds the effect if a two-sided Mann–Whitney test gives p < {config.alpha:g}. A "
        "contrast is a person's log odds of success in one task, language or sentence group minus "
        "that in the other. For latent classes, each study fits its own mixture of two, blind to "
        "the groups, and tests the probability of the first class. A shorter test spreads its "
        "trials evenly over the items. Intervals are Wilson's, and sizes needed are interpolated."
    )


def _longest(table: pd.DataFrame) -> pd.DataFrame:
    """Each measure's last row."""
    return table.drop_duplicates("measure", keep="last").set_index("measure")


def _excerpt(
    result: Result, prefix: str, shown: Sequence[str], linked: Sequence[str]
) -> list[str | Table | Plot]:
    excerpt: list[str | Table | Plot] = [f"(Simulated data.) {result.finding}"]
    excerpt += [f"That study's note: {notice}" for notice in result.notices]
    for item in (item for section in result.sections for item in section.items):
        if isinstance(item, Plot) and item.name in shown:
            draw = partial(plots.labelled, item.draw)
            excerpt.append(replace(item, name=f"{prefix}_{item.name}", draw=draw))
        elif isinstance(item, Table) and item.name in (*shown, *linked):
            rows = item.rows if item.name in shown else 0
            excerpt.append(replace(item, name=f"{prefix}_{item.name}", rows=rows))
    return excerpt


def _lesion(group: Group) -> str:
    sites = " and ".join(site.replace("_", " ") for site in group.sites)
    damage = "" if set(group.sites) <= set(STEPS) else f"{group.damage}, "
    lesion = f"a lesion ({sites}; {damage}strength {_span(group.severity)})"
    return lesion if sites else "no lesion"


def _span(ends: Sequence[float]) -> str:
    return " to ".join(f"{end:g}" for end in dict.fromkeys(ends))
