"""Summaries of simulated recoveries: what each choice gains, and how that ranks real effects."""

from collections.abc import Sequence
from itertools import product
from math import isnan, nan

import pandas as pd

from simlab.dislex.clinical.patients import ROLES
from simlab.dislex.therapy.rehabilitation import Outcome
from simlab.dislex.therapy.sensitivity import MARGIN, turns_on
from simlab.phrases import joined
from simlab.stats.intervals import mean_interval, spearman_interval
from simlab.stats.rank_tests import spearman

CANNOT_TELL = "cannot tell"


def gains(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """A row for each patient, schedule, set of words and language, in points.

    `gain_sd` is over the instances. The set `all` is left out where it is the trained set.
    """
    rows = []
    for outcome in outcomes:
        sets = list(outcome.accuracy) if "untrained" in outcome.accuracy else ["trained"]
        for (place, schedule), words in product(enumerate(outcome.schedules), sets):
            for language, code in enumerate(outcome.patient.languages):
                start, end = 100 * outcome.accuracy[words][place, :, :, language].T[[0, -1]]
                figures = (
                    start.mean(),
                    end.mean(),
                    (end - start).mean(),
                    pd.Series(end - start).std(),
                )
                rows.append((outcome.patient.name, schedule, words, code, *figures))
    columns = ["patient", "treated", "set", "language", "before", "after", "gain", "gain_sd"]
    return pd.DataFrame(rows, columns=columns)


def choices(outcomes: Sequence[Outcome], checks: Sequence[pd.DataFrame] = ()) -> pd.DataFrame:
    """Which language's treatment gains more, in points over both languages.

    Args:
        outcomes: From `rehabilitate`. Monolingual patients have no choice, and are left out.
        checks: Each patient's `sensitivity`. No language is chosen for a patient who has none.

    Returns:
        A row for each patient, from their paired instances. Where the model cannot tell, `doubt`
        says why. `ahead_other_model` is empty where that model finds under a point between them.
    """
    checked = {table.patient.iloc[0]: table for table in checks}
    bilinguals = (each for each in outcomes if len(each.patient.languages) == 2)
    rows = [_choice(each, checked.get(each.patient.name)) for each in bilinguals]
    columns = ["patient", "gains_more", "ahead", "gain_ahead", "behind", "gain_behind", "advantage"]
    columns += ["low", "high", "really_treated", "doubt", "ahead_other_model"]
    return pd.DataFrame(rows, columns=columns)


def _choice(outcome: Outcome, check: pd.DataFrame | None) -> tuple[object, ...]:
    patient, totals = outcome.patient, 100 * outcome.gains[:2].mean(2)
    codes, means, ahead = patient.languages, totals.mean(1), int(totals.mean(1).argmax())
    advantage, low, high = mean_interval(totals[ahead] - totals[1 - ahead])
    unknowns, by_other = [], None
    if check is not None:
        unknowns, other = turns_on(check, ahead), check[check.model != check.model.iloc[0]].iloc[0]
        if abs(other.gain_l2 - other.gain_l1) >= MARGIN:
            by_other = codes[int(other.gain_l2 > other.gain_l1)]
    doubts = {
        "a baseline was not met": bool(outcome.misses),
        "one speaker gives no interval": isnan(low),
        "the interval holds zero": low <= 0,
        "the difference is under one point": advantage < MARGIN,
        f"the answer turns on {joined(unknowns)}": bool(unknowns),
        "no other model or values were tried": check is None,
    }
    doubt = next((reason for reason, holds in doubts.items() if holds), "")
    both = codes[ahead], means[ahead], codes[1 - ahead], means[1 - ahead]
    verdict = CANNOT_TELL if doubt else codes[ahead]
    return patient.name, verdict, *both, advantage, low, high, patient.treated, doubt, by_other


def schedule_advantages(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """Each schedule's gain over both languages, against the better language alone, in points."""
    rows = []
    for outcome in outcomes:
        totals = 100 * outcome.gains.mean(2)
        better = totals[totals[: len(outcome.patient.languages)].mean(1).argmax()]
        who = outcome.patient.name, " and ".join(sorted(outcome.patient.languages))
        for name, given, total in zip(outcome.schedules, outcome.given, totals, strict=True):
            rows.append((*who, name, given.mean(), total.mean(), *mean_interval(total - better)))
    figures = ["sessions_given", "gain", "advantage", "low", "high"]
    return pd.DataFrame(rows, columns=["patient", "languages", "treated", *figures])


def by_role(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """A row for each patient, language treated and role (the treated language, or the other).

    It has the trained words' gain, its share that came in the first session, and for the real
    treatment the patient's effect size.
    """
    rows = []
    for outcome in outcomes:
        patient = outcome.patient
        for treated, (place, code) in product(patient.languages, enumerate(patient.languages)):
            curve, real = outcome.curve(treated, code), treated == patient.treated
            gain, other = curve[-1] - curve[0], int(code != treated)
            first = (curve[1] - curve[0]) / gain if gain > 0 else nan
            figures = patient.baselines[place], gain, first, patient.effects[other] if real else nan
            rows.append((patient.name, real, ROLES[other], *figures))
    columns = ["patient", "real", "role", "baseline", "gain", "first_share", "effect"]
    return pd.DataFrame(rows, columns=columns)


def rank_agreement(roles: pd.DataFrame) -> pd.DataFrame:
    """Spearman's ρ of real effect sizes with the simulated gain, and with the baseline alone."""
    rows = []
    for role in ROLES:
        known = roles[(roles.role == role) & roles.effect.notna()]
        for predictor, column in (("simulated gain", "gain"), ("baseline alone", "baseline")):
            rows.append((role, predictor, *rank_correlation(known[column], known.effect)))
    return pd.DataFrame(rows, columns=["language", "predictor", "patients", "rho", "low", "high"])


def rank_correlation(simulated: pd.Series, real: pd.Series) -> tuple[int, float, float, float]:
    """The number of pairs, and for four or more their Spearman's ρ with its 95% interval."""
    # Rounded, so that equal gains tie however they were summed.
    rho = spearman(simulated.round(12), real, exact=False).statistic if len(real) > 3 else nan
    return len(real), rho, *spearman_interval(rho, len(real))
