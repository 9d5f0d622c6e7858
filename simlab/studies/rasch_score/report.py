"""The report of `rasch_score`."""

import math

import pandas as pd

from simlab import rasch
from simlab.errors import listing
from simlab.phrases import count
from simlab.rasch.data.tidy import item_names
from simlab.rasch.mixture.calibration import MixtureCalibration
from simlab.rasch.scoring.saved import Calibration
from simlab.studies.result import Part, Plot, Section, Table
from simlab.studies.shared.comprehension.inputs import ResponseData
from simlab.studies.shared.comprehension.scores import arrows, unusual_scores, within


def misfit(persons: pd.DataFrame, is_reversed: bool) -> Part:
    """Why no score is to be trusted, if the answers as a whole go against the calibration."""
    if is_reversed:
        return Part(
            finding="Do not use these abilities: the answers misfit the calibration, and fit it "
            "far better when reversed. Check that 1 means correct, and that a higher difficulty "
            "means a harder item."
        )
    if "misfit" not in persons:
        return Part()
    judged, misfitting = persons["infit"].count(), persons["misfit"].sum()
    if misfitting < 2 or 2 * misfitting <= judged:
        return Part()
    return Part(
        finding=f"Do not use these abilities: most people misfit the calibration ({misfitting:,} "
        f"of {judged:,} scores). Check that it is for this test, that its slopes are given, and "
        "that 1 means correct."
    )


def scores(persons: pd.DataFrame, unit: str, inputs: ResponseData) -> Part:
    """The table of new people's abilities, and a figure of their latest."""
    scored = persons[persons["trials"] > 0]
    latest = scored.drop_duplicates(["person", "block"], keep="last")
    figure = Plot(
        "abilities",
        lambda: rasch.plot_scores(latest, inputs.titled("Abilities"), unit),
        f"Abilities{' at the last visit' if 'visit' in persons else ''} with 95% intervals, for "
        f"up to 60 people.{arrows(latest)}",
    )
    table = Table("persons", persons, f"Abilities in {unit}, on the calibration's scale.")
    text = _one_score(scored.iloc[0], unit) if len(scored) == 1 else _several_scores(scored, unit)
    return Part(
        Section("Scores", [*unusual_scores(persons), figure, table]),
        text + (" (simulated data)." if inputs.simulated else "."),
        metrics={
            "people": scored["person"].nunique(),
            # A mean that left out those with no ability would leave out the weakest.
            "mean_ability": float(scored["ability"].mean(skipna=False)),
            "mean_se": float(scored["se"].mean()),
        },
    )


def _one_score(row: pd.Series, unit: str) -> str:
    block = within(row["block"])
    if row.get("at_chance"):
        limit = f"at most {row['at_most']:.1f} {unit}" if row["at_most"] < math.inf else "unknown"
        return f"{row['person']} is not reliably above chance{block}, so the ability is {limit}"
    text = (
        f"{row['person']} has an ability of {row['ability']:.2f} {unit} (SE {row['se']:.2f}){block}"
    )
    if pd.notna(number := row["latent_class"]):
        text += f", and is in class {number} with probability {row[f'p_class_{number}']:.2f}"
    if row["correct"] == row["trials"]:
        text += "; the score is perfect, which may hide any higher ability"
    elif row["correct"] == 0:
        text += "; the score is zero, which may hide any lower ability"
    if row.get("misfit"):
        text += "; the pattern of answers misfits"
    return text


def _several_scores(scored: pd.DataFrame, unit: str) -> str:
    measured, clauses = scored[~scored["at_chance"]] if "at_chance" in scored else scored, []
    if people := measured["person"].nunique():
        ends = dict.fromkeys(f"{end:.2f}" for end in measured["ability"].agg(["min", "max"]))
        clauses.append(
            f"{count(people, 'person has', 'people have')} "
            f"{'abilities from' if len(ends) > 1 else 'an ability of'} {' to '.join(ends)} {unit}, "
            f"with a median error of {measured['se'].median():.2f}"
        )
    if guessed := len(scored) - len(measured):
        clauses.append(
            f"{guessed:,} of the {len(scored):,} scores {'is' if guessed == 1 else 'are'} not "
            "reliably above chance, which gives only an upper limit"
        )
    latest = scored.drop_duplicates("person", keep="last")
    sizes = latest["latent_class"].value_counts().sort_index()
    return "; ".join([*clauses, *(f"{size} in class {number}" for number, size in sizes.items())])


def calibration_used(calibration: Calibration, simulated: bool) -> Part:
    """How people are scored, given whether their responses are simulated."""
    return Part(method=_method(calibration), notices=_notices(calibration, simulated))


def _notices(calibration: Calibration, simulated: bool) -> list[str]:
    lines = []
    if calibration.simulated and not simulated:
        lines.append("The calibration comes from simulated data: the scores are on no real scale.")
    if isinstance(calibration, MixtureCalibration):
        if not calibration.converged:
            lines.append(
                "The calibration's fit did NOT converge. Refit it before using the scores."
            )
    elif not calibration.estimable.all():
        items = calibration.items[~calibration.estimable.cpu().numpy()]
        lines.append(
            f"The calibration has only stand-in difficulties for {listing(item_names(items), 24)}, "
            "which everyone in it passed or failed. They count only for someone who did otherwise."
        )
    return lines


def _method(calibration: Calibration) -> list[str]:
    items = (
        "Only the items that a person answered count, so fewer items give a larger error on the "
        "same scale. No one's score depends on who else is scored."
    )
    if isinstance(calibration, MixtureCalibration):
        draws, classes = calibration.weights.shape
        mixture = (
            f"The calibration is a mixture of {classes} classes. Ability is the class's mean logit "
            f"plus the person's own deviation. It and the class probabilities are averaged over "
            f"{draws} posterior draws, so they carry the calibration's own uncertainty."
        )
        return [mixture, items]
    source = f"the {calibration.model} model, with method={calibration.method}"
    if calibration.method == "table":
        source = "a table, for p = floor + (1 − floor) · logistic(slope · (ability − difficulty))"
    estimate = "maximum likelihood estimates, or Warm's for an extreme score and above a floor"
    if calibration.has_population(0):
        estimate = "posterior means and SDs under its normal population"
    taken = "The items' parameters are taken as known."
    return [f"The calibration is {source}. Abilities are {estimate}. {taken}", items]
