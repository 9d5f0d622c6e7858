"""The work of `rehabilitation`."""

from collections.abc import Sequence
from itertools import product
from math import nan

import pandas as pd

from simlab.dislex.clinical.patients import PAPER_PATIENTS, ROLES, Patient
from simlab.dislex.lesions.stroke import Stroke
from simlab.dislex.therapy.agreement import align
from simlab.dislex.therapy.gains import CANNOT_TELL, by_role, choices, rank_agreement
from simlab.dislex.therapy.rehabilitation import Outcome, rehabilitate
from simlab.dislex.therapy.schedules import schedules_for
from simlab.dislex.therapy.sensitivity import MARGIN, sensitivity
from simlab.dislex.therapy.treatment import Treatment
from simlab.questions import stopping_once
from simlab.studies.rehabilitation import report, sections
from simlab.studies.rehabilitation.keys import RehabilitationConfig
from simlab.studies.result import Context, Result, Series
from simlab.studies.shared.speakers.inputs import check_rows
from simlab.studies.shared.treatment import method
from simlab.studies.shared.treatment.inputs import Caseload, read_caseload
from simlab.studies.shared.treatment.simulation import each_patient


@stopping_once()
def read(config: RehabilitationConfig) -> Caseload:
    """Read every table, and train no speaker."""
    keys, rows = config.treatment, 0
    caseload = read_caseload(config, keys, PAPER_PATIENTS)
    for patient in caseload.patients:
        plans = schedules_for(patient.languages, 1, keys.schedules)
        rows += len(plans) * len(patient.languages) * (1 + (patient.sessions or 0))
    tables = 5 if keys.size or keys.words else 1  # all words, and four sets of them
    check_rows(rows * config.instances * tables, "Split the patients, or lower instances.")
    return caseload


def run(config: RehabilitationConfig, context: Context) -> Result:
    """Treat every patient under every schedule, and compare with whatever is known of them."""
    keys, caseload = config.treatment, read(config)
    treatment = Treatment(
        method=keys.method, rate=keys.rate, transfer=keys.transfer, criterion=keys.criterion
    )
    checks: dict[str, pd.DataFrame] = {}
    cache = context.cache if config.cache else None

    def simulate(patient: Patient, stroke: Stroke) -> Outcome:
        sets = caseload.sets[patient.languages]
        if config.sensitivity and len(patient.languages) == 2 and patient.name not in checks:
            checks[patient.name] = sensitivity(patient, stroke, treatment, sets["trained"], cache)
        return rehabilitate(patient, stroke, treatment, keys.schedules, sets)

    outcomes = list(map(Outcome.join, each_patient(config, context, caseload, simulate)))
    checked = [checks[each.name] for each in caseload.patients if each.name in checks]
    chosen, roles = choices(outcomes, checked), by_role(outcomes)
    aligned = None if caseload.probes is None else align(outcomes, caseload.probes)
    embedded = config.patients is None and config.lesions is None
    metrics = _metrics(caseload, chosen, roles)
    metrics["models_disagree"] = _opposed(chosen) if checked else nan
    parts = [
        method.method(config, caseload, treatment),
        report.cohort(outcomes, chosen, checked, metrics, config.show_ids),
        sections.effects(roles, rank_agreement(roles), embedded),
        sections.probes(aligned),
        sections.schedules(outcomes, keys.criterion),
        sections.word_sets(outcomes, caseload),
        sections.before_the_stroke(outcomes),
        method.patients(caseload, outcomes),
        report.pages(outcomes, chosen, aligned, config.plots, embedded),
    ]
    return Result.from_parts(
        parts,
        title="Simulated treatment of " + ("bilingual aphasia" if len(chosen) else "aphasia"),
        main_table="recovery",
        objective="probe_error" if aligned is not None else "rho_treated",
        headline=["gain_treated", "gain_untreated", "cannot_tell", "baselines_missed"],
        series=_series(outcomes[: config.plots]),
        files=caseload.files,
    )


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


def _opposed(chosen: pd.DataFrame) -> int:
    """The patients for whom the two models put opposite languages at least a point ahead."""
    other = chosen.ahead_other_model.where(chosen.advantage >= MARGIN)
    return int((other.notna() & (other != chosen.ahead)).sum())


def _series(outcomes: Sequence[Outcome]) -> list[Series]:
    return [
        Series(f"recovery/{each.patient.name}/treated_{schedule}/{code}", range(len(curve)), curve)
        for each in outcomes
        for schedule, code in product(each.schedules, each.patient.languages)
        for curve in [each.curve(schedule, code).tolist()]
    ]
