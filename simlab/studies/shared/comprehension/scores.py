"""What `rasch_fit` and `rasch_score` both report: unusual scores, change, and precision."""

from collections.abc import Callable, Iterable, Sequence

import pandas as pd

from simlab import rasch
from simlab.errors import UserError, listing
from simlab.rasch.data.tidy import ALL, item_names
from simlab.rasch.estimation.calibration import RaschCalibration
from simlab.rasch.scoring.information import information_table, short_form
from simlab.stats.p_values import state_p
from simlab.studies.result import Part, Plot, Section, Table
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


def within(block: str) -> str:
    """The words that name a task or block in a sentence, or nothing for the only one."""
    return "" if block == ALL else f" in {block}"


def people_in(rows: pd.DataFrame) -> str:
    """The people of a table's rows, each with any visit and block."""
    names = []
    for row in rows.to_dict("records"):
        where = [f"visit {row['visit']}"] if "visit" in row else []
        where += [row["block"]] if row.get("block", ALL) != ALL else []
        names.append(f"{row['person']} ({', '.join(where)})" if where else row["person"])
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


def arrows(persons: pd.DataFrame) -> str:
    """What a figure's caption says of people at chance, if there are any."""
    at_chance = "at_chance" in persons and persons["at_chance"].any()
    return " An arrow starts at the upper limit of someone at chance." if at_chance else ""


def visits(persons: pd.DataFrame, change: pd.DataFrame, titled: Titled, unit: str) -> Part:
    """The report on change, if anyone has several visits."""
    if change.empty:
        return Part()
    overall = change.drop_duplicates(["person", "block"], keep="last")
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
        lambda: rasch.plot_visits(persons, titled("Ability at each visit"), unit),
        f"Abilities with 95% intervals, for up to 12 people.{arrows(persons)}",
    )
    caption = f"Each visit against the one before, and the last against the first, in {unit}."
    if change["at_chance"].any():
        caption += " Where a visit was at chance, p holds, but the change's size is not known."
    section = Section("Change between visits", [line, figure, Table("change", change, caption)])
    return Part(section, _change_sentence(overall, unit))


def information(
    calibration: RaschCalibration, keys: ShortFormKeys, titled: Titled, misfit: Sequence[int] = ()
) -> Part:
    """The report on test information, with any short form, which avoids the ``misfit`` items."""
    if keys.short_form_range and not keys.short_form:
        raise UserError("short_form_range needs the form's length too. Give short_form=N.")
    form = None
    if keys.short_form:
        form = short_form(calibration, keys.short_form, keys.short_form_range, misfit)
    table = information_table(calibration, form)
    if table.empty:
        return Part()
    parts: list[str | Table | Plot] = [
        Plot(
            "information",
            lambda: rasch.plot_information(table, titled("Test information"), calibration.unit),
            "The test measures best where its information is high. An ability's error is 1 / "
            "√information.",
        ),
        Table("information", table, "Information and error at each ability.", 0),
    ]
    if form is not None:
        caption = "The items with the least mean error variance over the interval of ability."
        if misfit:
            caption += " Misfitting items were not considered."
        parts += [form_sentence(form), Table("short_form", form.reset_index(drop=True), caption)]
    return Part(Section("Precision", parts))


def form_sentence(form: pd.DataFrame) -> str:
    """The items of a short form, by block."""
    return " ".join(
        f"The best {len(own)} items{'' if block == ALL else f' of {block}'} for abilities from "
        f"{own['low'].iloc[0]:.1f} to {own['high'].iloc[0]:.1f} are {listing(item_names(own), 60)}."
        for block, own in form.groupby("block", sort=False)
    )


def _change_sentence(overall: pd.DataFrame, unit: str) -> str:
    if len(overall) == 1:
        row = overall.iloc[0]
        span = f"From visit {row['from_visit']} to visit {row['to_visit']}, {row['person']}"
        if not row["at_chance"]:
            verdict = f"{'' if row['reliable'] else 'not '}reliable ({state_p(row['p'])})"
            return f"{span} changed by {row['change']:+.2f} {unit}, which is {verdict}."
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
