"""The work of `rasch_score`."""

from dataclasses import replace
from typing import cast

import pandas as pd

from simlab.errors import UserError
from simlab.questions import stopping_once
from simlab.rasch.checks.diagnostics import person_fit
from simlab.rasch.data.example import simulated_responses
from simlab.rasch.data.reading import Scale
from simlab.rasch.data.responses import Responses
from simlab.rasch.estimation.calibration import RaschCalibration
from simlab.rasch.estimation.fit import fit_rasch
from simlab.rasch.scoring.change import reliable_change
from simlab.rasch.scoring.direction import looks_reversed
from simlab.rasch.scoring.information import information_table, short_form
from simlab.rasch.scoring.published import read_calibration
from simlab.rasch.scoring.saved import Calibration, load_calibration
from simlab.studies.rasch_score import report
from simlab.studies.rasch_score.keys import RaschScoreConfig
from simlab.studies.result import Context, Part, Result, Section
from simlab.studies.shared.comprehension import scores
from simlab.studies.shared.comprehension.inputs import CALIBRATION_FILE, ResponseData, load_inputs
from simlab.tables.reading import SUFFIXES


@stopping_once()
def read(config: RaschScoreConfig) -> tuple[Calibration, list[Section], ResponseData | None]:
    """Read the calibration, with its account, and the responses unless a short form is all."""
    calibration, account = _calibration(config)
    if config.short_form and not isinstance(calibration, RaschCalibration):
        raise UserError("short_form needs one order of the items, which a mixture lacks.")
    if config.short_form and config.responses is None:
        return calibration, account, None
    scale = cast(Scale, getattr(calibration, "scale", "binomial"))
    known = calibration.items["item"].tolist()
    inputs = load_inputs(config, connected=False, scale=scale, known_items=known)
    return calibration, account, inputs


def run(config: RaschScoreConfig, context: Context) -> Result:
    """Score everyone at each of their visits; or with no responses, choose a short form."""
    calibration, account, inputs = read(config)
    if inputs is None:
        return _form_alone(cast(RaschCalibration, calibration), config, account)
    used = report.calibration_used(calibration, inputs.simulated)
    inputs = replace(inputs, simulated=inputs.simulated or calibration.simulated)
    # Everyone in the file gets a row, even with no responses; an item without any is no obstacle.
    everyone = inputs.reading.responses.to(inputs.responses.trials.device)
    everyone = everyone.select(items=everyone.trials.any(0))
    persons = _scores(calibration, everyone)
    if inputs.participants is not None and "group" in inputs.participants:
        persons["group"] = persons["person"].map(inputs.participants["group"])
    change = reliable_change(calibration, everyone, persons)

    doubt = report.misfit(persons, looks_reversed(calibration, everyone))
    parts = [
        report.scores(persons, calibration.unit, inputs),
        scores.visits(persons, change, inputs.titled, calibration.unit),
    ]
    if doubt.finding:
        parts = [doubt, *(replace(part, finding="") for part in parts)]
    if isinstance(calibration, RaschCalibration) and (config.short_form or config.short_form_range):
        parts.append(scores.information(calibration, config, inputs.titled))
    return Result.from_parts(
        [*parts, Part([inputs.section, *account], notices=inputs.notices), used],
        title=inputs.titled("Scores from a calibration"),
        main_table="persons",
        objective="mean_se",
        headline=["people", "mean_ability"],
    )


def _form_alone(
    calibration: RaschCalibration, config: RaschScoreConfig, account: list[Section]
) -> Result:
    precision = scores.information(calibration, config, str)
    form = short_form(calibration, config.short_form or 0, config.short_form_range)
    chosen = Part(
        account,
        scores.form_sentence(form),
        "The items' parameters are taken as known.",
        report.calibration_used(calibration, simulated=False).notices,
        {"least_se": float(information_table(calibration)["se"].min())},
    )
    return Result.from_parts(
        [precision, chosen], title="A short form", main_table="short_form", objective="least_se"
    )


def _scores(calibration: Calibration, responses: Responses) -> pd.DataFrame:
    """The table of persons, with their fit and what else qualifies their abilities."""
    if not isinstance(calibration, RaschCalibration):
        return calibration.score(responses)
    abilities = calibration.abilities(calibration.align(responses), new=True)
    persons = abilities.table().join(person_fit(calibration, responses))
    return persons.assign(outside_population=abilities.outside.flatten().cpu().numpy())


def _calibration(config: RaschScoreConfig) -> tuple[Calibration, list[Section]]:
    """The calibration, and for a table the section that accounts for it."""
    path = config.calibration
    if path is not None and path.suffix.lower() in SUFFIXES:
        columns = vars(config.calibration_columns)
        calibration, account = read_calibration(path, config.population, columns)
        return calibration, [Section("The calibration's table", account)]
    if config.population is not None:
        raise UserError("population goes with a calibration that is a table. Leave it out.")
    if path is not None:
        return load_calibration(path / CALIBRATION_FILE if path.is_dir() else path), []
    if config.responses is not None:
        raise UserError(
            f"calibration is not set. Give the {CALIBRATION_FILE} that experiment=rasch_fit saved "
            "for your reference sample, or a table of published difficulties: calibration=FILE."
        )
    return replace(fit_rasch(simulated_responses(), method="cml").calibration, simulated=True), []
