"""The parts of the report on fitted rates and forecasts."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from math import isnan

import pandas as pd

from simlab.dislex.therapy.doses import DoseResponse
from simlab.dislex.therapy.fitting import Fit
from simlab.dislex.therapy.plots import plot_forecasts
from simlab.dislex.therapy.pooling import RATES, TRANSFERS
from simlab.dislex.therapy.rehabilitation import points_off
from simlab.dislex.therapy.treatment import Treatment
from simlab.errors import listing
from simlab.phrases import count, interval
from simlab.studies.result import Part, Plot, Section, Table
from simlab.studies.shared.treatment.inputs import Caseload

CURVE_TOLERANCE = 2  # points


def estimates(fit: Fit, known: Mapping[str, Sequence[float]]) -> Part:
    """The cohort's values, beside any that are `known`, and each patient's own."""
    rate, transfer, spread = (row for _, row in fit.estimates.iterrows())
    source = "the probes"
    if "truth" in known:
        source = "probes simulated with rate {:g} and transfer {:g}".format(*known["truth"])
    finding = (
        f"In {source}, from {count(len(fit.rates), 'patient')}, the median rate is "
        f"{rate.estimate:.2g} (95% interval {rate.low:.2g} to {rate.high:.2g})"
    )
    if isnan(transfer.estimate):
        finding += "; the transfer is undefined, as no untreated language was probed."
    else:
        finding += f" and the transfer {transfer.estimate:.2f} ({interval(*transfer[2:])})."
    if not isnan(spread.estimate):
        finding += f" The SD of their log rates is {spread.estimate:.2f} ({interval(*spread[2:])})."
    caption = (
        "Each patient's own rate, and the share that they can regain of what the model would, "
        "with 95% intervals."
    )
    items = [
        Table("estimates", fit.estimates.assign(**known), "Medians, with 95% intervals."),
        Table("rates", fit.rates, caption),
    ]
    method = (
        "The trained words' treatment probes are aligned by the sessions completed. Each patient "
        "has a rate of their own, which is log-normal over the cohort, and can regain a share of "
        "what the model would; the transfer is the cohort's. Posteriors are worked out on a grid. "
        f"The probes' variance about each patient's best curve is {fit.dispersion:.1f} times the "
        "binomial one, and the intervals allow for that."
    )
    cut_off = rate.low < RATES[1] or rate.high > RATES[-2] or transfer.high > TRANSFERS[-3]
    notice = "An interval is cut off at the end of the range searched." if cut_off else ""
    values = dict(zip(fit.estimates.parameter, fit.estimates.estimate, strict=True))
    metrics = {"patients": len(fit.rates), **values, "dispersion": fit.dispersion}
    return Part(Section("The fit", items), finding, method, notice, metrics)


def held_out(fit: Fit, reference: Treatment, drawn: pd.DataFrame | None) -> Part:
    """Each patient predicted from the others alone, with any probes `drawn` from the model."""
    # Over the series that every predictor reaches: the others may not show the transfer.
    errors = fit.folds.filter(like="error").dropna().groupby(fit.folds.patient).mean().mean()
    caption = "The mean absolute errors on each patient's probes, in points."
    items = [
        Table("folds", fit.folds, caption),
        Table("predictions", fit.predictions, "Each probe's predictions.", rows=0),
    ]
    if drawn is not None:
        items.append(Table("simulated_probes", drawn, "The probes that were drawn.", rows=0))
    finding = (
        f"Predicting each patient from the others misses by {errors.error_held_out:.1f} points, "
        f"against {errors.error_reference:.1f} with rate {reference.rate:g} and transfer "
        f"{reference.transfer:g}, and {errors.error_no_change:.1f} with no change."
    )
    return Part(
        Section("Leave one patient out", items),
        "" if isnan(errors.error_held_out) else finding,
        metrics={str(name): error for name, error in errors.items()},
    )


def forecasts(fit: Fit, first: int) -> Part:
    """The sessions still to come, and how forecasts from the `first` probes fared."""
    tested, finding = fit.backtests, ""
    observed = tested.observed.to_numpy()
    metrics = {
        "error_forecast": points_off(observed, tested.forecast.to_numpy()),
        "error_last_probe": points_off(observed, tested.last_probe.to_numpy()),
        "forecast_coverage": tested.observed.between(tested.low, tested.high).mean(),
    }
    if len(tested):
        finding = (
            f"Forecasts from a patient's first {count(first, 'treatment probe')} miss the later "
            f"ones by {metrics['error_forecast']:.1f} points, and carrying the last forward by "
            f"{metrics['error_last_probe']:.1f}; {metrics['forecast_coverage']:.0%} of them lie in "
            "their 95% intervals."
        )
    caption = (
        f"The treated language of the first patients. Grey: the forecast from the first {first} "
        "probes, to compare with the later ones. Blue: that from all probes, of sessions to come."
    )
    ahead = "The score to expect after each session to come, with a 95% interval for one probe."
    items: list[str | Plot | Table] = [
        Plot("forecasts", partial(plot_forecasts, fit), caption),
        Table("forecasts", fit.forecasts, ahead),
        Table("backtests", tested, "Each later probe, beside its forecast.", rows=0),
    ]
    if fit.forecasts.empty:
        items[1] = "No sessions are still to come. Set sessions to the length of the whole course."
    method = (
        "A forecast rests on the other patients' whole courses and on the patient's own probes so "
        "far. Its interval allows for the unknown values and for the noise of one probe."
    )
    return Part(Section("Forecasts", items), finding, method, metrics=metrics)


def dose_curves(responses: Sequence[DoseResponse]) -> Part:
    """How far the curves behind the fit lie from sessions that were simulated in full."""
    error = sum(each.error for each in responses) / len(responses)
    method = (
        "Recovery under any values is read off one simulated dose-response curve for each patient. "
        f"These lie {error:.1f} points from real sessions on average."
    )
    notice = (
        "Under this model, recovery is not a matter of rate × sessions alone: the fit's curves "
        f"miss real sessions by {error:.1f} points. Search treatment.rate with "
        "experiment=rehabilitation instead, whose objective is the error on the probes."
    )
    notices = notice if error > CURVE_TOLERANCE else ""
    return Part(method=method, notices=notices, metrics={"curve_error": error})


def notices(caseload: Caseload, fitted: Collection[str]) -> list[str]:
    """The caseload's notices, and who and what is not in the fit."""
    said = list(caseload.notices)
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
    return said
