"""The work of `rehabilitation_fit`."""

from dataclasses import replace

from simlab.dislex.clinical.patients import SIMULATED_PATIENTS, Patient
from simlab.dislex.lesions.stroke import Stroke
from simlab.dislex.probes.reading import read_probes
from simlab.dislex.therapy.doses import DoseResponse, dose_response
from simlab.dislex.therapy.fitting import (
    fit_treatment,
    fitted_points,
    require_probes,
    simulate_probes,
)
from simlab.dislex.therapy.pooling import RATES
from simlab.dislex.therapy.rehabilitation import Outcome, rehabilitate
from simlab.dislex.therapy.treatment import Treatment, usual_rate
from simlab.errors import UserError
from simlab.questions import stopping_once
from simlab.seeds import numpy_stream
from simlab.studies.rehabilitation_fit import report
from simlab.studies.rehabilitation_fit.keys import RehabilitationFitConfig
from simlab.studies.result import Context, Result
from simlab.studies.shared.speakers.inputs import model_of
from simlab.studies.shared.treatment import method
from simlab.studies.shared.treatment.inputs import Caseload, read_caseload
from simlab.studies.shared.treatment.simulation import each_patient

TRUE_SHARE = 0.6  # of the usual rate, behind simulated probes


@stopping_once()
def read(config: RehabilitationFitConfig) -> Caseload:
    """Read every table, and train no speaker."""
    if config.probes and not (config.patients or config.lesions):
        raise UserError("The probes need their patients' histories. Give those as patients=FILE.")
    return read_caseload(config, config.treatment, SIMULATED_PATIENTS)


def run(config: RehabilitationFitConfig, context: Context) -> Result:
    """Fit the user's probes, or else probes drawn from the model at known values."""
    everyone = read(config)
    caseload, keys, usual = _usable(everyone), config.treatment, usual_rate(model_of(config))
    marks = {"reference": (usual if keys.rate is None else keys.rate, keys.transfer)}
    if caseload.probes is None:
        rate = TRUE_SHARE * usual if config.truth.rate is None else config.truth.rate
        marks["truth"] = (rate, config.truth.transfer)
    known = {
        name: Treatment(method=keys.method, rate=rate, transfer=transfer)
        for name, (rate, transfer) in marks.items()
    }
    responses, outcomes = _simulate(config, context, caseload, known)
    probes, drawn = caseload.probes, None
    if probes is None:
        drawn = simulate_probes(
            outcomes, config.truth.trials, config.sessions_per_probe, config.seed
        )
        probes = read_probes(drawn)
    fit = fit_treatment(responses, probes, known["reference"], config.seed, config.forecast_from)
    return Result.from_parts(
        [
            method.cohort(config, caseload, known["reference"]),
            report.inputs(everyone, responses),
            report.estimates(fit, marks, config.truth.rate_spread),
            report.held_out(fit, marks, drawn),
            report.forecasts(fit, config.forecast_from),
            report.dose_curves(responses, marks["reference"]),
            method.data(caseload),
        ],
        title="Treatment rate and transfer, fitted" + (" to simulated probes" if outcomes else ""),
        main_table="estimates",
        objective="error_held_out",
        headline=["rate", "transfer", "rate_spread", "error_forecast"],
        files=caseload.files,
    )


def _usable(caseload: Caseload) -> Caseload:
    """The patients with a treated language and, if there are probes, with some to fit."""
    names = {patient.name for patient in caseload.patients if patient.treated}
    if caseload.probes is not None:
        names = set(fitted_points(caseload.patients, caseload.probes).patient)
    require_probes(len(names))
    return replace(caseload, patients=[each for each in caseload.patients if each.name in names])


def _simulate(
    config: RehabilitationFitConfig,
    context: Context,
    caseload: Caseload,
    known: dict[str, Treatment],
) -> tuple[list[DoseResponse], list[Outcome]]:
    """Each patient's dose-response curve and, if a truth is known, their real sessions of it."""

    def simulate(patient: Patient, stroke: Stroke) -> tuple[DoseResponse, list[Outcome]]:
        sets = caseload.sets[patient.languages]
        response = dose_response(patient, stroke, sets["trained"], known["reference"])
        if (truth := known.get("truth")) is None:
            return response, []
        stream = numpy_stream(config.seed, "true rate", patient.name)
        rate = truth.rate_for(stroke.model) * stream.lognormal(0, config.truth.rate_spread)
        own = replace(truth, rate=min(rate, RATES[-1]))
        return response, [rehabilitate(patient, stroke, own, sets=sets)]

    responses, outcomes = [], []
    for groups in each_patient(config, context, caseload, simulate):
        responses.append(DoseResponse.join([response for response, _ in groups]))
        if courses := [outcome for _, own in groups for outcome in own]:
            outcomes.append(Outcome.join(courses))
    return responses, outcomes
