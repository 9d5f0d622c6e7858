"""The work of `rehabilitation`."""

from collections.abc import Sequence
from dataclasses import replace
from math import nan

import pandas as pd

from simlab.dislex.clinical.patients import PAPER_PATIENTS, Patient
from simlab.dislex.lesions.stroke import TOLERANCE, Stroke
from simlab.dislex.therapy.agreement import align
from simlab.dislex.therapy.gains import CANNOT_TELL, by_role, choices, rank_agreement
from simlab.dislex.therapy.rehabilitation import ROLES, Outcome, rehabilitate
from simlab.dislex.therapy.schedules import schedules_for
from simlab.dislex.therapy.sensitivity import sensitivity
from simlab.dislex.therapy.treatment import Treatment, usual_rate
from simlab.questions import stopping_once
from simlab.studies.rehabilitation import report, sections
from simlab.studies.rehabilitation.keys import RehabilitationConfig
from simlab.studies.result import Context, Part, Result, Series
from simlab.studies.schemas.dislex import spreading_model
from simlab.studies.shared.speakers.inputs import check_rows, model_of
from simlab.studies.shared.treatment import method
from simlab.studies.shared.treatment.inputs import Caseload, lexicon_in, read_caseload
from simlab.studies.shared.treatment.simulation import each_patient


@stopping_once()
def read(config: RehabilitationConfig) -> Caseload:
    """Read every table, and train no speaker."""
    return read_caseload(config, config.treatment, PAPER_PATIENTS)


def run(config: RehabilitationConfig, context: Context) -> Result:
    """Treat every patient under every schedule, and compare with whatever is known of them."""
    keys, caseload = config.treatment, read(config)
    rate = usual_rate(model_of(config)) if keys.rate is None else keys.rate
    treatment = Treatment(
        method=keys.method, rate=rate, transfer=keys.transfer, criterion=keys.criterion
    )
    _check_size(config, caseload)
    outcomes, checks = _simulate(config, context, caseload, treatment)
    chosen, roles = choices(outcomes, checks), by_role(outcomes)
    aligned = None if caseload.probes is None else align(outcomes, caseload.probes)
    embedded, drawn = config.patients is None and config.lesions is None, outcomes[: config.plots]
    parts = [
        method.cohort(config, caseload, treatment),
        report.cohort(outcomes, chosen, checks, _metrics(caseload, chosen, roles), config.show_ids),
        sections.effects(roles, rank_agreement(roles), embedded),
        sections.probes(aligned),
        sections.schedules(outcomes, keys.criterion),
        sections.word_sets(outcomes, caseload),
        sections.before_the_stroke(outcomes),
        sections.scenarios(outcomes, caseload.left_out),
        method.data(caseload),
        Part(notices=method.assumptions_notice(caseload, treatment)),
        Part(notices=report.notices(caseload, outcomes, len(drawn), embedded)),
        report.pages(drawn, chosen, aligned),
    ]
    return Result.from_parts(
        parts,
        title="Simulated treatment of " + ("bilingual aphasia" if len(chosen) else "aphasia"),
        main_table="recovery",
        objective="probe_error" if aligned is not None else "rho_treated",
        headline=["gain_treated", "gain_untreated", "cannot_tell", "baselines_missed"],
        series=_series(drawn),
        files=caseload.files,
    )


def _simulate(
    config: RehabilitationConfig, context: Context, caseload: Caseload, treatment: Treatment
) -> tuple[list[Outcome], list[pd.DataFrame]]:
    """Each patient's courses, and the `sensitivity` of each bilingual's choice of language."""
    checks: dict[str, pd.DataFrame] = {}
    cache = context.cache if config.cache else None
    # The paper's model reads no frequencies from the lexicon, and the other one needs them.
    lexicons = {
        codes: lexicon_in(replace(config, model=spreading_model()), codes)
        for codes in caseload.lexicons
        if config.sensitivity and len(codes) == 2
    }

    def simulate(patient: Patient, stroke: Stroke) -> Outcome:
        sets, lexicon = caseload.sets[patient.languages], lexicons.get(patient.languages)
        if lexicon is not None and patient.name not in checks:
            checks[patient.name] = sensitivity(
                patient, stroke, treatment, sets["trained"], lexicon, cache
            )
        return rehabilitate(patient, stroke, treatment, config.treatment.schedules, sets)

    outcomes = list(map(Outcome.join, each_patient(config, context, caseload, simulate)))
    return outcomes, [checks[each.name] for each in caseload.patients if each.name in checks]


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
    other = chosen.ahead_other_model.where(chosen.advantage >= 100 * TOLERANCE)
    return {
        "patients": len(caseload.patients),
        "left_out": len(caseload.left_out),
        "cannot_tell": (chosen.gains_more == CANNOT_TELL).sum(),
        "models_disagree": (other.notna() & (other != chosen.ahead)).sum(),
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
