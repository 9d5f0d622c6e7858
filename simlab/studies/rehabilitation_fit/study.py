"""The work of `rehabilitation_fit`."""

from dataclasses import replace
from math import nan

from simlab.dislex.clinical.patients import SIMULATED_PATIENTS, Patient
from simlab.dislex.lesions.stroke import Stroke
from simlab.dislex.probes.reading import read_probes
from simlab.dislex.therapy.doses import DoseResponse, dose_response
from simlab.dislex.therapy.fitting import fit_treatment, fitted_points, simulate_probes
from simlab.dislex.therapy.pooling import RATES
from simlab.dislex.therapy.treatment import Treatment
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
    """Read every table, and train no speaker. Patients who cannot be fitted are left out."""
    if config.probes and not (config.patients or config.lesions):
        raise UserError("The probes need their patients' histories. Give those as patients=FILE.")
    everyone = read_caseload(config, config.treatment, SIMULATED_PATIENTS)
    names = {patient.name for patient in everyone.patients if patient.treated}
    if not names:
        raise UserError(
            "A fit needs a patient with a treated language. Fill in the column treated."
        )
    if everyone.probes is not None:
        names = set(fitted_points(everyone.patients, everyone.probes).patient)
    patients = [patient for patient in everyone.patients if patient.name in names]
    return replace(everyone, patients=patients, notices=report.notices(everyone, names))


def run(config: RehabilitationFitConfig, context: Context) -> Result:
    """Fit the user's probes, or else probes drawn from the model at known values."""
    caseload, keys, truth, model = read(config), config.treatment, config.truth, model_of(config)
    reference = Treatment(method=keys.method, rate=keys.rate, transfer=keys.transfer)
    reference = replace(reference, rate=reference.rate_for(model))
    true_rate = TRUE_SHARE * Treatment().rate_for(model) if truth.rate is None else truth.rate

    def simulate(patient: Patient, stroke: Stroke) -> DoseResponse:
        real = reference
        if caseload.probes is None:
            stream = numpy_stream(config.seed, "true rate", patient.name)
            rate = min(true_rate * stream.lognormal(0, truth.rate_spread), RATES[-1])
            real = replace(reference, rate=rate, transfer=truth.transfer)
        return dose_response(patient, stroke, caseload.sets[patient.languages]["trained"], real)

    responses = list(map(DoseResponse.join, each_patient(config, context, caseload, simulate)))
    outcomes, probes, drawn = [each.outcome for each in responses], caseload.probes, None
    known = {"reference": [reference.rate_for(model), keys.transfer, nan]}
    if probes is None:
        drawn = simulate_probes(outcomes, truth.trials, config.sessions_per_probe, config.seed)
        probes, known["truth"] = read_probes(drawn), [true_rate, truth.transfer, truth.rate_spread]
    fit = fit_treatment(responses, probes, reference, config.seed, config.forecast_from)
    return Result.from_parts(
        [
            method.method(config, caseload, reference),
            report.estimates(fit, known),
            report.held_out(fit, reference, drawn),
            report.forecasts(fit, config.forecast_from),
            report.dose_curves(responses),
            method.patients(caseload, outcomes),
        ],
        title="Treatment rate and transfer, fitted" + " to simulated probes" * ("truth" in known),
        main_table="estimates",
        objective="error_held_out",
        headline=["rate", "transfer", "rate_spread", "error_forecast"],
        files=caseload.files,
    )
