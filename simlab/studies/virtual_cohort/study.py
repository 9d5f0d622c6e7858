"""The work of `virtual_cohort`."""

from math import ceil
from pathlib import Path

from simlab.errors import UserError
from simlab.studies.result import Context, Part, Result
from simlab.studies.shared.descriptions import Descriptions
from simlab.studies.shared.speakers import inputs as speakers
from simlab.studies.shared.speakers.method import lexicon_notices, model_method
from simlab.studies.shared.speakers.readout import readout_method
from simlab.studies.virtual_cohort import people, pool, power, report
from simlab.studies.virtual_cohort.analyses import analyse
from simlab.studies.virtual_cohort.battery import Battery
from simlab.studies.virtual_cohort.keys import PilotConfig, VirtualCohortConfig
from simlab.studies.virtual_cohort.pilot import load_pilot
from simlab.studies.virtual_cohort.simulation import SIMULATED, simulate


def run(config: VirtualCohortConfig, context: Context) -> Result:
    if config.calibration is not None:
        return _from_pilot(config, context, config.calibration)
    _check_keys(config)
    seed, groups, lexicon = config.seed, people.groups_of(config), speakers.lexicon_of(config)
    people.check_sites(groups, lexicon)

    # The people: one cohort to analyse, and a pool from which many studies recruit.
    cohort, pair = people.draw_cohort(groups, seed), people.compared(config, groups)
    lesions = config.power.lesions if config.power.replicates else 0
    pooled = people.draw_pool(pair, config.instances, lesions, seed)

    # Everyone takes the battery and describes the picture.
    battery = Battery.draw(lexicon, config.battery, seed)
    items, words = len(battery.items), config.battery.words
    trials = max(words, ceil(power.lengths_of(config, items)[-1] / items))
    healthy = Descriptions.deal(lexicon, config.description, seed)
    group_of = {person.id: person.group.name for person in cohort}
    sources = healthy.sources_of(group_of) | pool.sources_of(pooled, healthy) if healthy else {}
    sessions = simulate(config, context, cohort + pooled, battery, trials, healthy, sources)

    responses = sessions.responses(cohort, items * words)
    files = {"responses": responses.to_frame().assign(origin=SIMULATED)}
    files["participants"] = sessions.participants(cohort)
    if healthy:
        files["transcripts"] = sessions.transcripts(cohort)
        files["reference"] = healthy.reference_table()
    language = healthy.language if healthy else None
    truth, found = analyse(config, context, groups, responses, files, language)
    model = [model_method(config, lexicon), readout_method(speakers.model_of(config).readout)]
    parts = [Part(method=model), report.battery(config, battery)]
    parts += [report.descriptions(healthy, len(cohort)), *truth]
    parts.append(Part(notices=lexicon_notices(config, lexicon)))
    if pooled:
        recruits = pool.recruits(config, pooled, sessions, healthy)
        curves = power.power_curves(recruits, config.power, seed, context.progress)
        compared = " from ".join(group.name for group in pair)
        parts += [report.pool(config), report.power(curves, config.power, compared)]
    return Result.from_parts(
        [*parts, *found, report.files(files, battery.table(words))],
        title="Virtual cohort (simulated data)",
        main_table="power" if pooled else "people",
        objective="adjusted_rand_index",
        series=report.power_series(curves) if pooled else (),
    )


def _check_keys(config: VirtualCohortConfig) -> None:
    power.check_work(config.power)
    if config.pilot != PilotConfig():
        raise UserError("The pilot keys need calibration=FOLDER, a run of rasch_fit. Give it.")
    if config.mixture.model is not None:
        raise UserError("mixture.model cannot be ranked. Fit yours to responses.csv by rasch_fit.")


def _from_pilot(config: VirtualCohortConfig, context: Context, path: Path) -> Result:
    if not config.power.replicates:
        raise UserError("power.replicates is 0, and a calibration gives only power. Raise it.")
    pilot = load_pilot(path, config.pilot)
    curves = power.power_curves(pilot.recruits(config), config.power, config.seed, context.progress)
    return Result.from_parts(
        [pilot.part(config), report.power(curves, config.power, pilot.groups)],
        title="Power from a pilot's calibration (simulated studies)",
        main_table="power",
        objective="size_needed_ability",
        series=report.power_series(curves),
    )
