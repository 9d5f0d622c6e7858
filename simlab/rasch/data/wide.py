"""Wide tables: a row per person, or per person and task or visit, and a column per item."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from statistics import median_low

import numpy as np
import pandas as pd

from simlab.errors import UserError, listing, suggestion
from simlab.questions import Option
from simlab.rasch.data.columns import COLUMNS, Scoring
from simlab.tables import Keys, Sheet, fold, match_key
from simlab.tables.columns import as_number, is_single_answer
from simlab.tables.conditions import PRACTICE
from simlab.tables.keys import alternatives, chosen_cells
from simlab.tables.matching import first_spellings
from simlab.tables.participants import DESCRIPTIONS, PERSON_HEADERS
from simlab.tables.summaries import suggests_summary
from simlab.tables.visits import VISIT_HEADER, named_for_visits

#: The documented columns that describe a person, and are no items.
DETAILS = ("group", "age", "sex", "education")
DETAIL = "a person's detail"
NOT_SCORES = "not scores on the items' scale"
_DOCUMENTED = {*PERSON_HEADERS, *(column.name for column in COLUMNS)}
OUT_OF = re.compile(r"([\d.,]+)\s*/\s*(\d+)")
#: What a spreadsheet makes of 8/10: in a workbook, and once saved as CSV.
_DATE = re.compile(r"\d{4}-\d\d-\d\d( 00:00:00)?|\d\d?-[A-Za-z]{3}|[A-Z][a-z]{2}-\d\d")


def item_keys(sheet: Sheet) -> list[str]:
    """The headers of `where` that select a wide table's columns, not its rows."""
    about_items = ("item", "sentence_type", "task")
    return [name for name in sheet.keys.where if fold(name) in about_items and not sheet.has(name)]


def source_name(sheet: Sheet) -> str:
    """How messages about its cells name a wide table."""
    return f"{sheet.source} (read as wide; items=FIRST:LAST names the columns that are items)"


def listed_columns(sheet: Sheet, items: Sequence[str]) -> list[str]:
    """The folded headers that the `items` key names: one by one, as a range, or by a pattern."""
    roles = {sheet.headers[role] for role in sheet.keys.named}
    names = [name for name in sheet.unused() if sheet.headers[name] not in roles]
    listed = set()
    for given in alternatives(items):
        sides = (
            (fold(given[:at]), fold(given[at + 1 :])) for at, c in enumerate(given) if c == ":"
        )
        ends = next(([*map(names.index, two)] for two in sides if {*two} <= {*names}), None)
        if fold(given) in names:
            found = [fold(given)]
        elif ends:
            found = names[min(ends) : max(ends) + 1]
        else:
            free = (name for name in names if name not in ("visit", "task", "trials"))
            found = [name for name in free if fnmatchcase(name, fold(given).replace("[", "[[]"))]
        if not found:
            known = suggestion(given, (sheet.headers[name] for name in names))
            raise UserError(
                f"items: {sheet.source} has no column {given}. {known} In a table with a column "
                "of items, select them with where.item."
            )
        listed.update(found)
    return [name for name in names if name in listed]


def find_items(
    sheet: Sheet, listed: list[str], scoring: Scoring, most: float | None
) -> pd.DataFrame:
    """The item, and any task, of each column of scores, by its folded header.

    Args:
        sheet: A wide table whose person, task, visit and trials have been selected.
        listed: The columns that `items` names.
        scoring: What the user said of the answers.
        most: The highest score that a cell can hold, if the table or the user says.
    """
    columns = _named(sheet, listed or [n for n in sheet.unused() if n not in sheet.keys.mentioned])
    for header in item_keys(sheet):
        role, given = "task" if fold(header) == "task" else "item", sheet.keys.where[header]
        chosen = chosen_cells(columns[role], header, given, sheet.source)
        for name in columns.index[~chosen]:
            sheet.note(name, f"left out by where.{header}")
        columns = columns[chosen]
        if role == "item" and not any("*" in each or "!" in each for each in alternatives(given)):
            listed = list(columns.index)
    items = columns if listed else _without_a_key(sheet, columns, scoring, most)
    for name in items.index:
        sheet.use(name, "items")
    tasks = "task" not in sheet.keys.named and (items["task"] != "").all()
    if tasks and (items["task"].nunique() > 1 or not sheet.bands):
        return items[["task", "item"]]
    return items[["item"]] if sheet.bands else pd.DataFrame({"item": items["header"]})


def _named(sheet: Sheet, names: list[str]) -> pd.DataFrame:
    """A header is an item, under a merged header that is its task; or it is `task:item`."""
    found = {}
    for name in names:
        header, task = sheet.headers[name], sheet.bands.get(name, "")
        item = header.removeprefix(f"{task}:") if task else header
        if ":" in item and not task:
            task, item = (part.strip() for part in item.split(":", 1))
        found[name] = (task, item, header)
    return pd.DataFrame.from_dict(found, orient="index", columns=["task", "item", "header"])


def _without_a_key(
    sheet: Sheet, columns: pd.DataFrame, scoring: Scoring, most: float | None
) -> pd.DataFrame:
    """The columns of scores, with a question unless they can only be the items."""
    columns = _measured(sheet, columns, scoring, most)
    scores = columns[columns["on_scale"]]
    known = scores["item"].map(match_key).isin(set(map(match_key, scoring.known_items)))
    if scores.empty or columns["out_of"].any():
        _refuse_dates(sheet, columns.index)
    if scores.empty:
        raise UserError(
            f"{sheet.source} has no column of scores, such as 1 and 0, or correct and incorrect. "
            "If it has a row for each answer, set columns.item=HEADER and columns.correct=HEADER."
        )
    for name in columns.index.difference(scores.index):
        sheet.note(name, DETAIL if name in DETAILS else NOT_SCORES)
    doubts = (
        [] if known.all() else [(why, odd) for why, odd in _doubts(sheet, columns) if odd.any()]
    )
    if not doubts:
        return scores
    evidence = [f"{why}: {listing(columns['header'][odd], 30)}" for why, odd in doubts]
    series = scores[scores["numbered"] & ~scores["suspect"]]
    likely = series if series["form"].nunique() == 1 and 2 * len(series) > len(scores) else scores
    headers = tuple(likely["header"])
    span = f"{headers[0]}:{headers[-1]}"
    whole = listed_columns(sheet, [span]) == list(likely.index)
    suggested = () if likely is scores else (span,) if whole else headers
    effect = "to name them, as a range FIRST:LAST, a list, or a pattern such as Q*"
    option = Option("items", effect, None, tuple(columns["header"]), True, suggested)
    text = f"Which columns are items? These could hold scores: {listing(scores['header'], 30)}."
    sheet.ask(text, option, evidence=evidence)
    plain = likely[~likely["suspect"]]
    return plain if len(plain) else likely


def _measured(
    sheet: Sheet, columns: pd.DataFrame, scoring: Scoring, most: float | None
) -> pd.DataFrame:
    """The filled columns, with what their headers and cells show."""
    values, out_of = {}, {}
    for name in columns.index:
        codes, cells = pd.factorize(sheet.cells[name].to_numpy()[~sheet.is_missing(name)])
        if not len(cells):
            sheet.note(name, "empty")
            continue
        fractions = [bool(OUT_OF.fullmatch(cell)) for cell in cells]
        numbers = [1 if cell == "+" else as_number(cell) for cell in cells]
        values[name], out_of[name] = np.where(fractions, 0, numbers)[codes], any(fractions)
    highest = [own.max() for own in values.values() if not (own % 1).any()]
    binary = sum(top <= 1 for top in highest) > 1 and not scoring.ordinal
    top = most or (1 if binary else max(median_low(highest or [1]), 1))

    def share(limit: float) -> pd.Series:
        fits = (np.mean((np.abs(own) <= limit) & (own % 1 == 0)) for own in values.values())
        return pd.Series(list(fits), list(values), dtype=float)

    columns = columns.loc[list(values)].assign(out_of=pd.Series(out_of, dtype=bool))
    titles = columns["item"].map(fold).astype(object)
    stems, forms = (titles.str.replace(digits, "#", regex=True) for digits in (r"\d.*", r"\d+"))
    # A few slips leave a column among the items, so that they are reported and not skipped.
    on_scale = (share(top) >= 0.5) & ~(titles.isin(DETAILS) & (share(top) < 1))
    on_scale &= ~(titles.isin(DETAILS) & columns["header"].isin(sheet.labels))
    on_scale |= forms.str.contains("#") & forms.isin(forms[on_scale][forms[on_scale].duplicated()])
    return columns.assign(
        on_scale=on_scale,
        higher=pd.Series({name: (own > top + 1).any() for name, own in values.items()})
        & (not most),
        near_scale=pd.Series({n: np.mean(own <= 3 * top + 2) >= 0.5 for n, own in values.items()}),
        binary=(share(1) >= 0.9) & ~pd.Series(out_of, dtype=bool),
        stem=stems,
        form=forms.where(forms.duplicated(keep=False), stems),
        numbered=stems.str.endswith("#") & (stems.map(stems[on_scale].value_counts()) > 1),
        suspect=columns["item"].map(_suggests_no_item).astype(bool)
        | columns.index.isin(sheet.faults),
    )


def _suggests_no_item(header: str) -> bool:
    title = fold(header)  # a database names a question's tick boxes race___1, race___2
    patterns = (DESCRIPTIONS.fullmatch, VISIT_HEADER.fullmatch, PRACTICE.search, suggests_summary)
    return title in _DOCUMENTED or "___" in header or any(test(title) for test in patterns)


def _doubts(sheet: Sheet, columns: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """Each reason to ask which columns are the items, with the columns that give it."""
    scores, numbered, details = (
        columns["on_scale"],
        columns["numbered"],
        columns.index.isin(DETAILS),
    )
    marked = numbered | (columns["task"] != "")
    loose, others = scores & ~marked, ~scores & ~details
    yield "Headers that suggest something else, or none", scores & columns["suspect"]
    visits = named_for_visits(columns["header"][scores])
    yield "Headers that suggest visits", columns["header"].isin(visits)
    if 2 * loose.sum() <= scores.sum():
        yield "Not numbered or headed as the others are", loose
    if loose.any():
        yield "Not scores on their scale", others
        yield "With higher scores than the others", loose & columns["higher"]
    if (details & ~scores).any() or DETAIL in sheet.account.preview.roles.values():
        yield "Of 0 and 1 beside a person's details, so any could be one", loose & columns["binary"]
    described = columns["task"].isin(columns["task"][(details | columns["suspect"]) & ~scores])
    yield "Under one heading with a person's details", scores & described & (columns["task"] != "")
    between = scores.cummax() & scores[::-1].cummax()[::-1]
    own_form = (columns["form"] == columns["stem"]) & numbered
    like_items = columns["stem"].str.endswith("#") | (columns["task"] != "")
    yield (
        "Headed as items are, on another scale",
        others & like_items & (columns["near_scale"] | own_form),
    )
    number = columns["header"].map(fold).str.extract(r"(^\D*\d+)")[0]
    yield (
        "Sharing a number",
        scores & numbered & number.where(scores).duplicated(keep=False) & (columns["task"] == ""),
    )
    if columns["stem"][scores & numbered].nunique() > 1:
        yield "Dividing two series of numbered columns", between & ~scores


def _refuse_dates(sheet: Sheet, names: pd.Index) -> None:
    dated = [
        sheet.headers[name]
        for name in names
        if not re.search("date|dob|birth|onset", name)
        and any(map(_DATE.fullmatch, sheet.cells[name].unique()))
    ]
    if dated:
        raise UserError(
            f"{sheet.source} has dates under {listing(dated)}: a spreadsheet turns a score such as "
            "8/10 into one. Enter the counts alone and set trials=N, or format the cells as text. "
            "If they are real dates, set ignore=HEADER."
        )


def stack(
    sheet: Sheet, labels: pd.DataFrame, items: pd.DataFrame, trials: int | None
) -> tuple[pd.DataFrame, Sheet]:
    """Give each cell a row: its labels with its item, and its correct and any trials as text.

    A cell is a score, or `correct/trials`. `labels` has each row's person, and any visit and task.
    """
    row, column = np.divmod(np.arange(len(labels) * len(items)), len(items))
    places = np.array([f" ({sheet.headers[name]})" for name in items.index], dtype=object)
    index = pd.Index(labels.index.astype(str).to_numpy(object)[row] + places[column], dtype=object)
    spelt = items.apply(lambda names: names.map(first_spellings(names))).astype("str")
    # Two columns of one task are two items, however alike their headers are.
    spelt["item"] = spelt["item"].mask(spelt.duplicated(keep=False), items["item"])
    named = pd.concat(
        [labels.iloc[row].set_axis(index), spelt.iloc[column].set_axis(index)], axis=1
    )

    codes, typed = pd.factorize(sheet.cells[items.index].to_numpy().ravel())
    marks = set(typed) - {"", "-", "–"}
    gaps = np.isin(typed, [""] if marks == {"+"} else ["", "-", "–"])[codes].mean()
    if (
        len(marks) == 1
        and is_single_answer(mark := marks.pop())
        and gaps >= 0.1
        and len(labels) > 2
    ):
        raise UserError(
            f"{sheet.source}: every answer is {mark} or an empty cell. Fill each gap with the "
            "other answer, or with NA if the item was not given."
        )
    split = [found.groups() if (found := OUT_OF.fullmatch(text)) else (text, "") for text in typed]
    correct, out_of = np.array(split, dtype=object)[codes].T
    answers = {"correct": correct}
    if "trials" in sheet.keys.named:
        answers["trials"] = np.where(out_of != "", out_of, sheet.cells["trials"].to_numpy()[row])
    elif trials is not None or any(total for _, total in split):
        answers["trials"] = np.where(out_of != "", out_of, str(trials or ""))
    roles = {role: role for role in answers}
    keys = Keys(roles, missing=sheet.keys.missing)
    cells = pd.DataFrame(answers, index, dtype=object)
    return named, Sheet(source_name(sheet), cells, roles, sheet.decimal, keys, sheet.account)
