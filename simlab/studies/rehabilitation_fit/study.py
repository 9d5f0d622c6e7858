"""The work of `rehabilitation_fit`."""

from dataclasses import replace

from simlab.dislex.clinical.patients import SIMULATED_PATIENTS, Patient
from simlab.dislex.lesions.stroke import Stroke
from simlab.dislex.probes.reading import read_probes
from simlab.dislex.therapy.fitting import (
    DoseResponse,
    dose_response,
    fit_treatment,
    fitted_points,
    require_two,
    simulate_probes,
)
from simlab.dislex.therapy.rehabilitation import Outcome, rehabilitate
from simlab.dislex.therapy.treatment import Treatment, usual_rate
from simlab.errors import UserError
from simlab.studies.rehabilitation_fit import report
from simlab.studies.rehabilitation_fit.keys import RehabilitationFitConfig
from simlab.studies.result import Context, Result
from simlab.studies.shared.speakers.inputs import model_of
from simlab.studies.shared.treatment.inputs import Caseload, read_caseload
from simlab.studies.shared.treatment.method import cohort_method, data_sections
from simlab.studies.shared.treatment.simulation import each_patient

TRUE_SHARE = 0.6  # of the usual rate, behind simulated probes


def run(config: RehabilitationFitConfig, context: Context) -> Result:
    """Fit the user's probes, or else probes drawn from the model at known values."""
    if config.probes and not (config.patients or config.lesions):
        raise UserError("The probes need their patients' histories. Give those as patients=FILE.")
    everyone = read_caseload(config, config.treatment, SIMULATED_PATIENTS)
    caseload, keys, usual = _usable(everyone), config.treatment, usual_rate(model_of(config))
    marks = {"reference": (usual if keys.rate is None else keys.rate, keys.transfer)}
    if caseload.probes is None:
        rate = TRUE_SHARE * usual if config.truth.rate is None else config.truth.rate
        marks["truth"] = (rate, config.truth.transfer)
    known = {name: Treatment(rate=each[0], transfer=each[1]) for name, each in marks.items()}
    responses, outcomes = _simulate(config, context, caseload, known)
    probes, drawn = caseload.probes, None
    if probes is None:
        drawn = simulate_probes(
            outcomes, config.truth.trials, config.sessions_per_probe, config.seed
        )
        probes = read_probes(drawn)
    fit = fit_treatment(responses, probes, known["reference"], config.seed)
    # Over the series that every predictor reaches: the others may not show the transfer.
    errors = fit.folds.filter(like="error").dropna().groupby(fit.folds.patient).mean().mean()
    shortcut = sum(each.error(*marks["reference"]) for each in responses) / len(responses)
    return Result(
        title="Treatment rate and transfer, fitted" + (" to simulated probes" if outcomes else ""),
        finding=report.finding(fit, marks, errors, len(responses)),
        sections=[*report.sections(fit, marks, drawn), *data_sections(caseload)],
        main_table="estimates",
        metrics={
            "patients": len(responses),
            **dict(zip(fit.estimates.parameter, fit.estimates.estimate, strict=True)),
            **{str(name): error for name, error in errors.items()},
            "curve_error": shortcut,
        },
        objective="error_held_out",
        method=[*cohort_method(config, caseload, known["reference"]), report.method(shortcut)],
        notices=[*caseload.notices, *report.notices(everyone, responses, fit, shortcut)],
        files=caseload.files,
    )


def _usable(caseload: Caseload) -> Caseload:
    """The patients with a treated language and, if there are probes, with some to fit."""
    names = {patient.name for patient in caseload.patients if patient.treated}
    if caseload.probes is not None:
        names = set(fitted_points(caseload.patients, caseload.probes).patient)
    require_two(len(names))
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
        truth = known.get("truth")
        return response, [rehabilitate(patient, stroke, truth, sets=sets)] if truth else []

    responses, outcomes = [], []
    for groups in each_patient(config, context, caseload, simulate):
        responses.append(DoseResponse.join([response for response, _ in groups]))
        if courses := [outcome for _, own in groups for outcome in own]:
            outcomes.append(Outcome.join(courses))
    return responses, outcomes
