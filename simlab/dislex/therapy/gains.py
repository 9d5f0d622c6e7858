"""Summaries of simulated recoveries: what each choice gains, and how that ranks real effects."""

from collections.abc import Sequence
from math import isnan, nan

import pandas as pd

from simlab.dislex.lesions.stroke import TOLERANCE
from simlab.dislex.therapy.rehabilitation import ROLES, Floats, Outcome
from simlab.dislex.therapy.sensitivity import turns_on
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
        for place, schedule in enumerate(outcome.schedules):
            for words in sets:
                for language, code in enumerate(outcome.patient.languages):
                    start, end = 100 * outcome.accuracy[words][place, :, :, language].T[[0, -1]]
                    figures = start.mean(), end.mean(), (end - start).mean(), _sd(end - start)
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
    rows = []
    for outcome in (each for each in outcomes if len(each.patient.languages) == 2):
        totals = 100 * outcome.gains[:2].mean(2)
        ahead = int(totals[1].mean() > totals[0].mean())
        advantage, low, high = mean_interval(totals[ahead] - totals[1 - ahead])
        codes = outcome.patient.languages
        check = checked.get(outcome.patient.name)
        unknowns = [] if check is None else turns_on(check, ahead)
        doubts = {
            "a baseline was not met": bool(outcome.misses),
            "one speaker gives no interval": isnan(low),
            "the interval holds zero": low <= 0,
            "the difference is under one point": advantage < 100 * TOLERANCE,
            f"the answer turns on {joined(unknowns)}": bool(unknowns),
            "no other model or values were tried": check is None,
        }
        doubt = next((reason for reason, holds in doubts.items() if holds), "")
        rows.append(
            {
                "patient": outcome.patient.name,
                "gains_more": CANNOT_TELL if doubt else codes[ahead],
                "ahead": codes[ahead],
                "gain_ahead": totals[ahead].mean(),
                "behind": codes[1 - ahead],
                "gain_behind": totals[1 - ahead].mean(),
                "advantage": advantage,
                "low": low,
                "high": high,
                "really_treated": outcome.patient.treated,
                "doubt": doubt,
                "ahead_other_model": None if check is None else _other_models(check, codes),
            }
        )
    columns = ["patient", "gains_more", "ahead", "advantage", "ahead_other_model"]
    return pd.DataFrame(rows, columns=None if rows else columns)


def _other_models(check: pd.DataFrame, codes: Sequence[str]) -> str | None:
    """The language that the other model puts ahead at the run's own values, if by a point."""
    other = check[check.model != check.model.iloc[0]].iloc[0]
    advantage = other.gain_l2 - other.gain_l1
    return codes[int(advantage > 0)] if abs(advantage) >= 100 * TOLERANCE else None


def schedule_advantages(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """Each schedule's gain over both languages, against the better language alone, in points."""
    rows = []
    for outcome in outcomes:
        totals = 100 * outcome.gains.mean(2)
        better = totals[totals[: len(outcome.patient.languages)].mean(1).argmax()]
        rows += [
            (
                outcome.patient.name,
                " and ".join(sorted(outcome.patient.languages)),
                name,
                given.mean(),
                total.mean(),
                *mean_interval(total - better),
            )
            for name, given, total in zip(outcome.schedules, outcome.given, totals, strict=True)
        ]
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
        for treated, code in enumerate(patient.languages):
            real = code == patient.treated
            for role, language in enumerate((treated, 1 - treated)[: len(patient.languages)]):
                curve = outcome.curve(code, patient.languages[language])
                gain = curve[-1] - curve[0]
                rows.append(
                    {
                        "patient": patient.name,
                        "treated": code,
                        "real": real,
                        "role": ROLES[role],
                        "baseline": patient.baselines[language],
                        "gain": gain,
                        "first_share": (curve[1] - curve[0]) / gain if gain > 0 else nan,
                        "effect": patient.effects[role] if real else nan,
                    }
                )
    return pd.DataFrame(rows)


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


def _sd(values: Floats) -> float:
    return float(values.std(ddof=1)) if len(values) > 1 else nan
