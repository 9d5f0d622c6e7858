"""The cohort analysed as real people would be, and the results set against the truth."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from simlab.discourse import MAIN_MEASURES
from simlab.errors import listing
from simlab.rasch.comparison.models import Comparison
from simlab.rasch.data.responses import Responses
from simlab.studies.result import Context, Part, Plot, Result, Section, Table
from simlab.studies.schemas.discourse import GroupStudyConfig, ReferenceConfig
from simlab.studies.shared.comprehension import ranking
from simlab.studies.shared.comprehension.mixtures import sampling_method
from simlab.studies.shared.narratives import analysis, findings
from simlab.studies.virtual_cohort import plots
from simlab.studies.virtual_cohort.keys import VirtualCohortConfig
from simlab.studies.virtual_cohort.measures import (
    ABILITY,
    abilities,
    adjusted_rand_index,
    against_severity,
)
from simlab.studies.virtual_cohort.people import Group

RASCH_ITEMS = ("ranking", "profiles", "models", "convergence")
DISCOURSE_TABLES = {
    "kruskal_wallis": "Kruskal–Wallis tests across the groups, each uncorrected.",
    "scores": "Each transcript's measures.",
    "pairwise": "Mann–Whitney tests of each pair of groups.",
    "auc": "How well each measure tells the lesioned from the healthy.",
}


def analyse(
    config: VirtualCohortConfig,
    context: Context,
    groups: Sequence[Group],
    responses: Responses,
    files: dict[str, pd.DataFrame],
    language: str | None,
) -> tuple[list[Part], list[Part]]:
    """The parts on recovering the truth, and those on what the two analyses found."""
    tried = config.classes or range(2, len(groups) + 1)
    comparison = ranking.compare_with_defaults(
        responses, config.mixture, tried, config.seed, context
    )
    mixture, found = comparison.joint, [_rasch(comparison)]
    classes = mixture.persons["latent_class"].to_numpy() if mixture else 1
    people = files["participants"].assign(latent_class=classes)
    if language:
        controls = [group.name for group in groups if not group.sites]
        keys = GroupStudyConfig(
            reference=ReferenceConfig(path=Path("reference.csv")),  # its frame stands in for it
            controls=controls,
            language=language,
            lm=config.lm,
            seed=config.seed,
        )
        scored = analysis.analyse(analysis.read(keys, files), keys, context.progress)
        people = people.merge(scored.tables["scores"][["id", *MAIN_MEASURES]], "left", "id")
        found.append(_discourse(scored))
    people = people.join(abilities(responses))
    for task in responses.tasks:
        people[task] = responses.task(task).correct.mean(1).numpy() / config.battery.words
    measures = [name for name in (ABILITY, *MAIN_MEASURES) if name in people]
    converged = mixture.converged if mixture else None
    recovery = _recovery(people, groups, measures, converged, max(tried))
    sampling = Part(method=sampling_method(config.mixture))
    return [recovery, sampling, _severity(people, groups, measures)], found


def _recovery(
    people: pd.DataFrame,
    groups: Sequence[Group],
    measures: list[str],
    converged: bool | None,
    most: int,
) -> Part:
    """How far the classes recover the groups. `converged` is None if there is no mixture."""
    index = adjusted_rand_index(people["group"], people["latent_class"])
    cohort, classes = f"In {len(people):,} simulated people", people["latent_class"].nunique()
    truth = f"the {len(groups)} groups ({listing(group.name for group in groups)})"
    finding = (
        f"{cohort}, {classes} latent classes (of at most {most} tried) agree with {truth} at an "
        f"adjusted Rand index of {index:.2f}, where 1 is perfect and 0 is chance"
        + ("." if converged else ", but their fit did NOT converge.")
    )
    if converged is None:
        finding = f"{cohort} no mixture filled its classes, so none recovers {truth}."
    means = people.groupby("group", sort=False)[["naming", "comprehension", *measures]].mean()
    items: list[str | Plot | Table] = [
        " ".join(f"The group {g.name} has {g.size} people with {g.lesion}." for g in groups),
        Plot(
            "recovery",
            partial(plots.plot_recovery, people),
            "Each person's accuracy, and the classes that a mixture of Rasch models put them in "
            "without knowing their groups.",
        ),
        Table("groups", means.reset_index(), "Each group's means."),
        Table("people", people, "Each person's truth, class and measures.", 0),
    ]
    return Part(
        Section("Do the classes recover the groups?", items),
        finding,
        f"The cohort was analysed as by rasch_compare, with up to {most} classes, and perplexity. "
        "The adjusted Rand index is of each person's likeliest class in the best mixture over all "
        "items, whether or not another model ranks above it. Ability is the simple Rasch model's.",
        metrics={"adjusted_rand_index": index, "people": len(people), "classes": classes},
    )


def _severity(people: pd.DataFrame, groups: Sequence[Group], measures: list[str]) -> Part:
    table = against_severity(people, [group.name for group in groups if group.sites])
    caption = "Each person's measures against the true strength of their lesion."
    figure = Plot("severity", partial(plots.plot_severity, people, measures), caption)
    listed = Table("severity", table, "Spearman's ρ with strength, within each group.")
    means = table.groupby("measure", sort=False)["rho"].mean().add_prefix("severity_rho_")
    section = Section("Do the measures follow severity?", [figure, listed])
    return Part(section, metrics=means.to_dict())


def _rasch(comparison: Comparison) -> Part:
    """The verdict, and the chief figures and tables of a ranking's own report."""
    makers = (ranking.which_model, ranking.classes, ranking.convergence)
    parts = [make(comparison, True) for make in makers]
    whole = Result.from_parts(parts, title="", main_table="", objective="")
    items: list[str | Plot | Table] = [f"(Simulated data.) {whole.finding}", *whole.notices]
    for item in (item for section in whole.sections for item in section.items):
        if isinstance(item, Plot | Table) and item.name in RASCH_ITEMS:
            items.append(replace(item, name=f"rasch_{item.name}"))
    return Part(Section("What rasch_compare makes of the responses", items))


def _discourse(scored: analysis.Analysis) -> Part:
    items: list[str | Table] = [f"(Simulated data.) {findings.finding(scored)}"]
    for name, caption in DISCOURSE_TABLES.items():
        if len(table := scored.tables.get(name, pd.DataFrame())):
            rows = 200 if name == "kruskal_wallis" else 0
            items.append(Table(f"perplexity_{name}", table, caption, rows))
    return Part(Section("What perplexity makes of the transcripts", items))
