"""The report's words on people's scores, their change between visits, and short forms."""

import math
import re
from collections.abc import Callable, Iterable, Sequence

import pandas as pd

from simlab import rasch
from simlab.errors import UserError, listing
from simlab.rasch.data.tidy import ALL, item_names
from simlab.rasch.estimation.calibration import Calibration, MixtureCalibration, RaschCalibration
from simlab.rasch.scoring.information import information_table, short_form
from simlab.stats.p_values import state_p
from simlab.studies.result import Plot, Result, Section, Table
from simlab.studies.schemas.rasch import ShortFormKeys

Titled = Callable[[str], str]
FLAGS = {
    "misfit": "Misfitting people, whose pattern of answers does not follow the items' order",
    "at_chance": "Not reliably above both chance and the model's floor, so that the answers give "
    "only an upper limit of ability (at_most)",
    "outside_population": "Far outside the calibration's population, so scored without it",
}


def named(names: Iterable[object]) -> str:
    """Up to 40 names, or "none"."""
    return listing(names, 40) or "none"


def with_minus(text: str) -> str:
    """The `text` with a true minus sign before each negative decimal."""
    return re.sub(r"(?<=[ (])-(?=\d+\.\d)", "−", text)


def people_in(rows: pd.DataFrame) -> str:
    """The people of a table's rows, each with any visit and block."""
    names = []
    for row in rows.to_dict("records"):
        visit = [f"visit {row['visit']}"] if "visit" in row else []
        block = [row["block"]] if row.get("block", ALL) != ALL else []
        names.append(
            f"{row['person']} ({', '.join(visit + block)})" if visit or block else row["person"]
        )
    return named(names)


def unusual_scores(persons: pd.DataFrame) -> list[str]:
    """Sentences that list whose ability is to be read with care, and why."""
    tested = persons["trials"] > 0
    bound = (persons["correct"] == 0) | (persons["correct"] == persons["trials"])
    extreme = tested & persons.get("extreme", bound)
    high = 2 * persons["correct"] > persons["trials"]
    kinds = {kind: persons[flag] for flag, kind in FLAGS.items() if flag in persons} | {
        "Perfect scores, which may hide any higher ability": extreme & high,
        "Zero scores, which may hide any lower ability": extreme & ~high,
        "No responses, and so no ability": ~tested,
    }
    return [f"{kind}: {people_in(persons[rows])}." for kind, rows in kinds.items() if rows.any()]


def scores(persons: pd.DataFrame, titled: Titled) -> Section:
    """The table of new people's abilities, and a figure of their latest."""
    latest = persons[persons["trials"] > 0].drop_duplicates(["person", "block"], keep="last")
    figure = Plot(
        "abilities",
        lambda: rasch.plot_scores(latest, titled("Abilities")),
        f"Abilities{' at the last visit' if 'visit' in persons else ''} with 95% intervals, for "
        f"up to 60 people.{_arrows(latest)}",
    )
    table = Table("persons", persons, "Abilities in logits, on the calibration's scale.")
    return Section("Scores", [*unusual_scores(persons), figure, table])


def _at_chance(persons: pd.DataFrame) -> pd.Series:
    return persons.get("at_chance", pd.Series(False, persons.index))


def _arrows(persons: pd.DataFrame) -> str:
    at_chance = _at_chance(persons).any()
    return " An arrow starts at the upper limit of someone at chance." if at_chance else ""


def visits(persons: pd.DataFrame, change: pd.DataFrame, titled: Titled) -> list[Section]:
    """The section on change, if anyone has several visits."""
    if change.empty:
        return []
    overall = _first_to_last(change)
    rose, fell = (overall[overall["direction"] == way] for way in ("rise", "fall"))
    spans = listing((overall["from_visit"] + " to " + overall["to_visit"]).unique())
    line = (
        f"From the first visit to the last ({spans}), a reliable rise: "
        f"{people_in(rose)}. A reliable fall: {people_in(fell)}. A change is reliable if the "
        "test's own error does not explain it (p < 0.05), as happens by chance in one comparison "
        "in twenty. It may still come from practice or a good day."
    )
    figure = Plot(
        "visits",
        lambda: rasch.plot_visits(persons, titled("Ability at each visit")),
        f"Abilities with 95% intervals, for up to 12 people.{_arrows(persons)}",
    )
    caption = "Each visit against the one before, and the last against the first, in logits."
    if change["at_chance"].any():
        caption += " Where a visit was at chance, p holds, but the change's size is not known."
    return [Section("Change between visits", [line, figure, Table("change", change, caption)])]


def information(
    calibration: RaschCalibration, keys: ShortFormKeys, titled: Titled, misfit: Sequence[int] = ()
) -> list[Section]:
    """The section on test information, with any short form, which avoids the ``misfit`` items."""
    if keys.short_form_range and not keys.short_form:
        raise UserError("short_form_range needs the form's length too. Give short_form=N.")
    form = None
    if keys.short_form:
        form = short_form(calibration, keys.short_form, keys.short_form_range, misfit)
    table = information_table(calibration, form)
    if table.empty:
        return []
    parts: list[str | Table | Plot] = [
        Plot(
            "information",
            lambda: rasch.plot_information(table, titled("Test information")),
            "The test measures best where its information is high. At 4 an ability's error is 0.5 "
            "logits, and at 16 it is 0.25.",
        ),
        Table("information", table, "Information and error at each ability.", 0),
    ]
    if form is not None:
        caption = "The items with the least mean error variance over the interval of ability."
        if misfit:
            caption += " Misfitting items were not considered."
        parts += [_form_sentence(form), Table("short_form", form.reset_index(drop=True), caption)]
    return [Section("Precision", parts)]


def form_alone(
    calibration: RaschCalibration, keys: ShortFormKeys, account: list[Section]
) -> Result:
    """The report of a short form, where there is no one to score."""
    section = information(calibration, keys, str)[0]
    table = information_table(calibration)
    return Result(
        title="A short form",
        finding=next(item for item in section.items if isinstance(item, str)),
        sections=[section, *account],
        main_table="short_form",
        metrics={"least_se": float(table["se"].min())},
        objective="least_se",
        method=["The items' parameters are taken as known."],
        notices=notices(calibration, simulated=False),
    )


def _form_sentence(form: pd.DataFrame) -> str:
    return " ".join(
        f"The best {len(own)} items{'' if block == ALL else f' of {block}'} for abilities from "
        f"{own['low'].iloc[0]:.1f} to {own['high'].iloc[0]:.1f} are {listing(item_names(own), 60)}."
        for block, own in form.groupby("block", sort=False)
    )


def finding(scored: pd.DataFrame, change: pd.DataFrame, simulated: bool) -> str:
    """What the scores come to, in a sentence or two."""
    text = _one_score(scored.iloc[0]) if len(scored) == 1 else _several_scores(scored)
    text += " (simulated data)." if simulated else "."
    return with_minus(
        text if change.empty else f"{text} {_change_sentence(_first_to_last(change))}"
    )


def _one_score(row: pd.Series) -> str:
    block = "" if row["block"] == ALL else f" in {row['block']}"
    if row.get("at_chance"):
        limit = f"at most {row['at_most']:.1f} logits" if row["at_most"] < math.inf else "unknown"
        return f"{row['person']} is not reliably above chance{block}, so the ability is {limit}"
    text = (
        f"{row['person']} has an ability of {row['ability']:.2f} logits (SE {row['se']:.2f}){block}"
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


def _several_scores(scored: pd.DataFrame) -> str:
    measured, clauses = scored[~_at_chance(scored)], []
    if people := measured["person"].nunique():
        ends = dict.fromkeys(f"{end:.2f}" for end in measured["ability"].agg(["min", "max"]))
        clauses.append(
            f"{people:,} {'person has' if people == 1 else 'people have'} "
            f"{'abilities from' if len(ends) > 1 else 'an ability of'} {' to '.join(ends)} logits, "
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


def _first_to_last(change: pd.DataFrame) -> pd.DataFrame:
    return change.drop_duplicates(["person", "block"], keep="last")


def _change_sentence(overall: pd.DataFrame) -> str:
    if len(overall) == 1:
        row = overall.iloc[0]
        span = f"From visit {row['from_visit']} to visit {row['to_visit']}, {row['person']}"
        if not row["at_chance"]:
            verdict = f"{'' if row['reliable'] else 'not '}reliable ({state_p(row['p'])})"
            return f"{span} changed by {row['change']:+.2f} logits, which is {verdict}."
        if not row["reliable"]:
            return f"{span} did not change reliably."
        return (
            f"{span} {'rose' if row['direction'] == 'rise' else 'fell'} reliably "
            f"({state_p(row['p'])}); as one visit was at chance, by how much is not known."
        )
    rises, falls = ((overall["direction"] == way).sum() for way in ("rise", "fall"))
    return (
        f"From the first visit to the last, ability rose reliably in {rises:,} of "
        f"{len(overall):,} comparisons, and fell in {falls:,}."
    )


def notices(calibration: Calibration, simulated: bool) -> list[str]:
    """What a reader must know about the calibration, given whether the responses are simulated."""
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


def method(calibration: Calibration) -> list[str]:
    """How the people were scored."""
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
