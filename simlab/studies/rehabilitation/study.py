"""The work of `rehabilitation`."""

from collections.abc import Sequence
from math import nan

import pandas as pd

from simlab.dislex.clinical.patients import PAPER_PATIENTS, Patient
from simlab.dislex.lesions.stroke import Stroke
from simlab.dislex.therapy.agreement import align
from simlab.dislex.therapy.gains import CANNOT_TELL, ROLES, by_role, choices, rank_agreement
from simlab.dislex.therapy.rehabilitation import Outcome, rehabilitate
from simlab.dislex.therapy.schedules import schedules_for
from simlab.dislex.therapy.treatment import Treatment, usual_rate
from simlab.studies.rehabilitation import report, sections
from simlab.studies.rehabilitation.keys import RehabilitationConfig
from simlab.studies.result import Context, Result, Series
from simlab.studies.shared.speakers.inputs import check_rows, model_of
from simlab.studies.shared.treatment.inputs import Caseload, read_caseload
from simlab.studies.shared.treatment.method import assumptions_notice, cohort_method, data_sections
from simlab.studies.shared.treatment.simulation import each_patient


def run(config: RehabilitationConfig, context: Context) -> Result:
    """Treat every patient under every schedule, and compare with whatever is known of them."""
    keys, caseload = config.treatment, read_caseload(config, config.treatment, PAPER_PATIENTS)
    rate = usual_rate(model_of(config)) if keys.rate is None else keys.rate
    treatment = Treatment(rate=rate, transfer=keys.transfer, criterion=keys.criterion)
    _check_size(config, caseload)

    def simulate(patient: Patient, stroke: Stroke) -> Outcome:
        sets = caseload.sets[patient.languages]
        return rehabilitate(patient, stroke, treatment, keys.schedules, sets)

    outcomes = list(map(Outcome.join, each_patient(config, context, caseload, simulate)))
    chosen, roles = choices(outcomes), by_role(outcomes)
    aligned = None if caseload.probes is None else align(outcomes, caseload.probes)
    embedded = config.patients is None and config.lesions is None
    spreading = config.model.readout == "spreading"
    parts = [
        report.cohort(outcomes, chosen, _metrics(caseload, chosen, roles), config.show_ids),
        sections.effects(roles, rank_agreement(roles), embedded),
        sections.probes(aligned),
        sections.schedules(outcomes, keys.criterion),
        sections.word_sets(outcomes, caseload, spreading),
        sections.before_the_stroke(outcomes),
        sections.scenarios(outcomes, caseload.left_out),
    ]
    drawn = outcomes[: config.plots]
    return Result(
        title="Simulated treatment of " + ("bilingual aphasia" if len(chosen) else "aphasia"),
        finding=" ".join(part.finding for part in parts if part.finding),
        sections=[
            *(part.section for part in parts if part.section),
            *data_sections(caseload),
            *report.pages(drawn, chosen, aligned),
        ],
        main_table="recovery",
        metrics={name: value for part in parts for name, value in part.metrics.items()},
        objective="probe_error" if aligned is not None else "rho_treated",
        method=[
            *cohort_method(config, caseload, treatment),
            *(part.method for part in parts if part.method),
        ],
        notices=[
            *caseload.notices,
            *(part.notice for part in reversed(parts) if part.notice),
            assumptions_notice(caseload, treatment, spreading),
            *report.notices(caseload, outcomes, len(drawn), embedded),
        ],
        series=_series(drawn),
        files=caseload.files,
    )


def _check_size(config: RehabilitationConfig, caseload: Caseload) -> None:
    keys, rows = config.treatment, 0
    for patient in caseload.patients:
        plans = schedules_for(patient.languages, 1, keys.schedules)
        rows += len(plans) * len(patient.languages) * (1 + (patient.sessions or 0))
    tables = 5 if keys.size or keys.words else 1  # all words, and four sets of them
    check_rows(rows * config.instances * tables, "Split the patients, or lower instances.")


def _metrics(caseload: Caseload, chosen: pd.DataFrame, roles: pd.DataFrame) -> dict[str, float]:
    """Gains are over each patient's real treatment, or where that is unknown over both choices."""
    used = roles[roles.real | ~roles.groupby("patient").real.transform("any")]
    each = used.groupby(["patient", "role"])[["gain", "first_share"]].mean()
    gains = each.gain.unstack().reindex(columns=ROLES)
    bilinguals = gains.dropna().mean()
    return {
        "patients": len(caseload.patients),
        "left_out": len(caseload.left_out),
        "cannot_tell": (chosen.gains_more == CANNOT_TELL).sum(),
        "gain_treated": gains.treated.mean(),
        "gain_untreated": bilinguals.untreated,
        "transfer_ratio": bilinguals.untreated / bilinguals.treated if bilinguals.treated else nan,
        "first_session_share": each.first_share.xs("treated", level="role").mean(),
    }


def _series(outcomes: Sequence[Outcome]) -> list[Series]:
    return [
        Series(
            f"recovery/{outcome.patient.name}/treated_{schedule}/{code}",
            range(outcome.sessions + 1),
            outcome.curve(schedule, code).tolist(),
        )
        for outcome in outcomes
        for schedule in outcome.schedules
        for code in outcome.patient.languages
    ]
