"""The words, tables and figure of the report on a fitted rate and transfer."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import isnan

import pandas as pd

from simlab.dislex.therapy.fitting import RATES, TRANSFERS, DoseResponse, Fit
from simlab.dislex.therapy.gains import ROLES
from simlab.dislex.therapy.plots import plot_fit
from simlab.errors import listing
from simlab.studies.result import Plot, Section, Table
from simlab.studies.shared.treatment.inputs import Caseload, by_reason
from simlab.studies.shared.treatment.method import start_notices

Marks = Mapping[str, tuple[float, float]]  # the rate and transfer of the reference, and any truth

CURVE_TOLERANCE = 2  # points


def finding(fit: Fit, marks: Marks, errors: pd.Series, patients: int) -> str:
    """The estimates, and how well they predict a patient who was left out."""
    rate, transfer = fit.estimates.iloc[0], fit.estimates.iloc[1]
    values = f"the rate is {rate.estimate:.2g} (95% interval {rate.low:.2g} to {rate.high:.2g})"
    if isnan(transfer.estimate):
        values += "; the transfer is undefined, as no untreated language was probed"
    else:
        values += (
            f" and the transfer {transfer.estimate:.2f} ({transfer.low:.2f} to {transfer.high:.2f})"
        )
    named = {name: "rate {:g} and transfer {:g}".format(*each) for name, each in marks.items()}
    source = f"probes simulated with {named['truth']}" if "truth" in marks else "the probes"
    return (
        f"In {source}, from {patients} patients, {values}. Predicting each patient from the others "
        f"misses by {errors.error_held_out:.1f} points, against {errors.error_reference:.1f} with "
        f"{named['reference']}, and {errors.error_no_change:.1f} with no change."
    )


def sections(fit: Fit, marks: Marks, drawn: pd.DataFrame | None) -> list[Section]:
    """The fit and its folds, with any probes that were `drawn` from the model."""
    caption = (
        "Left: how well each rate and transfer fit, with contours 3, 10, 30, 100 and 300 below the "
        "best log likelihood. Right: each probe against its prediction from the other patients."
    )
    fitted = "The fitted values with 95% intervals, beside the reference values of the treatment."
    estimates = Table("estimates", fit.estimates.assign(**marks), fitted)
    folds = [
        Table(
            "folds",
            fit.folds,
            "The values fitted without each patient, and the mean absolute errors on that "
            "patient's probes, in points.",
        ),
        Table("predictions", fit.predictions, "Each probe's predictions.", rows=0),
    ]
    if drawn is not None:
        folds.append(Table("simulated_probes", drawn, "The probes that were drawn.", rows=0))
    return [
        Section("The fit", [Plot("fit", partial(plot_fit, fit, marks), caption), estimates]),
        Section("Leave one patient out", folds),
    ]


def method(curve_error: float) -> str:
    """The paragraph on the fit, with how far its curves lay from real sessions."""
    return (
        "The rate and the transfer maximise the binomial likelihood of the trained words' probes "
        "in treatment, aligned by the sessions completed. Recovery under each pair of values is "
        "read off one simulated dose-response curve for each patient; at the reference values "
        f"above, these lie {curve_error:.1f} points from real sessions on average. Each interval "
        "is the wider of the profile likelihood's and of resampling the patients. Each patient is "
        "then predicted from values fitted to the others."
    )


def notices(
    caseload: Caseload, responses: Sequence[DoseResponse], fit: Fit, curve_error: float
) -> list[str]:
    """Who and what is not in the fit, and any reason to doubt it."""
    said, fitted = [], {each.patient.name for each in responses}
    if caseload.probes is None:
        said.append(
            "These probes are drawn from the model, and are of no real patient. Give yours as "
            "patients=FILE probes=FILE."
        )
    else:
        known = {(each.name, code) for each in caseload.patients for code in each.languages}
        probed = set(zip(caseload.probes.patient, caseload.probes.language, strict=True))
        if strays := [f"{who} in {code or 'no language'}" for who, code in sorted(probed - known)]:
            said.append(f"No simulated patient goes with the probes of {listing(strays)}.")
    if unused := [each.name for each in caseload.patients if each.name not in fitted]:
        said.append(
            "Not in the fit, for want of a treated language or of treatment probes of trained "
            f"words: {listing(unused)}."
        )
    flags = [(r.patient.name, flag) for r in responses for flag in (*r.patient.flags, *r.misses)]
    if flags:
        said.append(f"Flagged. {by_reason(flags)}")
    gaps = [
        each.curves[ROLES[code != each.patient.treated]][0] - baseline
        for each in responses
        for code, baseline in zip(each.patient.languages, each.patient.baselines, strict=True)
        if not each.misses
    ]
    return said + start_notices(caseload, gaps) + _doubts(fit, curve_error)


def _doubts(fit: Fit, curve_error: float) -> list[str]:
    doubts, rate, transfer = [], fit.estimates.iloc[0], fit.estimates.iloc[1]
    if curve_error > CURVE_TOLERANCE:
        doubts.append(
            "Under this model, recovery is not a matter of rate × sessions alone: the fit's "
            f"curves miss real sessions by {curve_error:.1f} points. Search treatment.rate with "
            "experiment=rehabilitation instead, whose objective is the error on the probes."
        )
    if rate.estimate in RATES[[0, -1]] or transfer.estimate == TRANSFERS[-1]:
        doubts.append("An estimate lies at the end of the range searched: the model fits poorly.")
    elif rate.low == RATES[0] or rate.high == RATES[-1] or transfer.high == TRANSFERS[-1]:
        doubts.append("An interval is cut off at the end of the range searched.")
    return doubts
