"""The work of `virtual_cohort`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil
from pathlib import Path

import pandas as pd

from simlab.errors import UserError
from simlab.studies.result import Context, Result
from simlab.studies.shared.descriptions import Descriptions
from simlab.studies.shared.speakers import inputs as speakers
from simlab.studies.shared.speakers.method import lexicon_notices, model_method
from simlab.studies.shared.speakers.readout import readout_method
from simlab.studies.virtual_cohort import pool, power, report
from simlab.studies.virtual_cohort.analyses import Analyses, analyse, classes_tried
from simlab.studies.virtual_cohort.battery import Battery
from simlab.studies.virtual_cohort.keys import PilotConfig, VirtualCohortConfig
from simlab.studies.virtual_cohort.measures import abilities, adjusted_rand_index, against_severity
from simlab.studies.virtual_cohort.people import (
    check_sites,
    compared,
    draw_cohort,
    draw_pool,
    groups_of,
)
from simlab.studies.virtual_cohort.pilot import load_pilot
from simlab.studies.virtual_cohort.simulation import SIMULATED, simulate


def run(config: VirtualCohortConfig, context: Context) -> Result:
    if config.calibration is not None:
        return _from_pilot(config, context, config.calibration)
    if config.pilot != PilotConfig():
        raise UserError("The pilot keys need calibration=FOLDER, a run of rasch_fit. Give it.")
    power.check_work(config.power)
    seed, groups, lexicon = config.seed, groups_of(config), speakers.lexicon_of(config)
    check_sites(groups, lexicon)

    # The people: one cohort to analyse, and a pool from which many studies recruit.
    cohort, pair = draw_cohort(groups, seed), compared(config, groups)
    lesions = config.power.lesions if config.power.replicates else 0
    pooled = draw_pool(pair, config.instances, lesions, seed)

    # Everyone takes the battery and describes the picture.
    battery = Battery.draw(lexicon, config.battery, seed)
    items, words = len(battery.items), config.battery.words
    trials = max(words, ceil(power.lengths_of(config, items)[-1] / items))
    healthy = Descriptions.deal(lexicon, config.description, seed)
    group_of = {person.id: person.group.name for person in cohort}
    sources = healthy.sources_of(group_of) | pool.sources_of(pooled, healthy) if healthy else {}
    sessions = simulate(config, context, cohort + pooled, battery, trials, healthy, sources)

    # The cohort's files are analysed as a user's would be.
    responses = sessions.responses(cohort, items * words)
    files = {
        "responses": responses.to_frame().assign(origin=SIMULATED),
        "participants": sessions.participants(cohort),
    }
    if healthy:
        files["transcripts"] = sessions.transcripts(cohort)
        files["reference"] = healthy.reference_table()
    controls = [group.name for group in groups if not group.sites]
    analyses = analyse(config, context, files, controls, healthy.language if healthy else None)

    people = analyses.joined_to(files["participants"]).join(abilities(responses))
    for task in responses.tasks:
        people[task] = responses.task(task).correct.mean(1).numpy() / words
    result = _against_truth(config, people, analyses, battery, healthy)
    if pooled:
        recruits = pool.recruits(config, pooled, sessions, healthy)
        result = replace(result, method=[*result.method, report.pool_method(config)])
        result = _with_power(result, recruits, " from ".join(g.name for g in pair), config, context)
    records = [
        *report.analysis_sections(analyses),
        report.files_section(files, battery.table(words)),
    ]
    return replace(result, sections=[*result.sections, *records])


def _against_truth(
    config: VirtualCohortConfig,
    people: pd.DataFrame,
    analyses: Analyses,
    battery: Battery,
    healthy: Descriptions | None,
) -> Result:
    """How far the classes recover the groups, and the measures follow severity."""
    groups = groups_of(config)
    index = adjusted_rand_index(people["group"], people["latent_class"])
    severity = against_severity(people, [group.name for group in groups if group.sites])
    following = severity.groupby("measure", sort=False)["rho"].mean().add_prefix("severity_rho_")
    return Result(
        title="Virtual cohort (simulated data)",
        finding=report.recovery_finding(people, analyses, index, max(classes_tried(config))),
        sections=report.cohort_sections(groups, people, analyses, severity),
        main_table="people",
        metrics={
            "adjusted_rand_index": index,
            "people": len(people),
            "classes": people["latent_class"].nunique(),
            **following.to_dict(),
        },
        objective="adjusted_rand_index",
        method=[
            model_method(config, battery.lexicon),
            readout_method(speakers.model_of(config).readout),
            *report.cohort_method(config, battery, healthy),
        ],
        notices=[
            report.LEFT_OUT,
            *report.description_notices(healthy, len(people)),
            *lexicon_notices(config, battery.lexicon),
        ],
    )


def _from_pilot(config: VirtualCohortConfig, context: Context, path: Path) -> Result:
    if not config.power.replicates:
        raise UserError("power.replicates is 0, and a calibration gives only power. Raise it.")
    pilot = load_pilot(path, config.pilot)
    result = Result(
        title="Power from a pilot's calibration (simulated studies)",
        finding="(Simulated studies.)",
        sections=[],
        main_table="power",
        metrics={},
        objective="size_needed_ability",
        method=[pilot.method],
        notices=[report.LEFT_OUT_OF_PILOT, *pilot.length_notices(config), *pilot.notices],
    )
    return _with_power(result, pilot.recruits(config), pilot.groups, config, context)


def _with_power(
    result: Result,
    recruits: Sequence[Callable[[], power.Recruits]],
    groups: str,
    config: VirtualCohortConfig,
    context: Context,
) -> Result:
    curves = power.power_curves(recruits, config.power, config.seed, context.progress)
    needed = power.sizes_needed(curves, config.power.target)
    return replace(
        result,
        finding=f"{result.finding}\n{report.power_finding(needed, config.power, groups)}",
        sections=[*result.sections, report.power_section(curves, needed, config.power, groups)],
        main_table="power",
        metrics=result.metrics | report.power_metrics(curves, needed),
        method=[*result.method, report.tests_method(config.power)],
        series=report.power_series(curves),
    )
