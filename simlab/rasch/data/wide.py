"""Wide tables: a row per person, or per person and task or visit, and a column per item."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from simlab.errors import UserError, listing, suggestion
from simlab.questions import Option
from simlab.rasch.data.columns import COLUMNS, Scoring
from simlab.tables import Keys, Sheet, fold, is_date, match_key
from simlab.tables.columns import as_number, is_missing
from simlab.tables.conditions import PRACTICE
from simlab.tables.keys import alternatives, chosen_cells
from simlab.tables.matching import first_spellings
from simlab.tables.participants import DESCRIPTIONS, PERSON_HEADERS
from simlab.tables.summaries import suggests_summary
from simlab.tables.visits import VISIT_HEADER, VISIT_NAME, named_for_visits

#: The documented columns that describe a person, and are no items.
DETAILS = ("group", "age", "sex", "education")
DETAIL = "a person's detail"
NOT_SCORES = "not scores on the items' scale"
_DOCUMENTED = {*PERSON_HEADERS, *(column.name for column in COLUMNS)}
OUT_OF = re.compile(r"([\d.,]+)\s*/\s*(\d+)")
#: What a spreadsheet makes of 8/10: in a workbook, and once saved as CSV.
_DATE = re.compile(r"\d{4}-\d\d-\d\d( 00:00:00)?|\d\d?-[A-Za-z]{3}|[A-Z][a-z]{2}-\d\d")
_DATED = re.compile("date|dob|birth|onset")
#: As clinicians score. With no plus sign anywhere, a dash is a missing answer.
SIGNS = {"+": "1", "-": "0", "−": "0", "–": "0"}


def item_keys(sheet: Sheet) -> list[str]:
    """The headers of `where` that select a wide table's columns, not its rows."""
    about_items = ("item", "sentence_type", "task")
    return [name for name in sheet.keys.where if fold(name) in about_items and not sheet.has(name)]


def source_name(sheet: Sheet) -> str:
    """How messages about its cells name a wide table."""
    return f"{sheet.source} (read as wide; items=FIRST:LAST names the columns that are items)"


def listed_columns(sheet: Sheet, items: Sequence[str]) -> list[str]:
    """The folded headers that the `items` key names: one by one, as a range, or by a pattern."""
    names, listed = sheet.unused(), set()
    for given in alternatives(items):
        sides = (
            (fold(given[: c.start()]), fold(given[c.end() :])) for c in re.finditer(":", given)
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
    """The item, and any task, of each column of scores, by its folded header."""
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
    if scores.empty or columns["out_of"].any():
        for header in columns["header"][columns["dated"]]:
            raise UserError(
                f"{sheet.source} has dates under {header}: a spreadsheet turns a score such as "
                "8/10 into one. Enter the counts alone and set trials=N, or format the cells as "
                "text. If they are real dates, name the items with items=FIRST:LAST."
            )
    if scores.empty:
        raise UserError(
            f"{sheet.source} has no column of scores, such as 1 and 0, or correct and incorrect. "
            "If it has a row for each answer, set columns.item=HEADER and columns.correct=HEADER."
        )
    for name in columns.index.difference(scores.index):
        sheet.note(name, DETAIL if name in DETAILS else NOT_SCORES)
    doubts = {why: columns["header"][odd] for why, odd in _doubts(sheet, columns) if odd.any()}
    if not doubts or {*map(match_key, scores["item"])} <= {*map(match_key, scoring.known_items)}:
        return scores
    # Only one series of numbered columns is safe to suggest: any word could be an item.
    likely = scores[scores["numbered"] & ~scores["suspect"]]
    suggested = tuple(likely["header"])
    if likely["form"].nunique() != 1 or 2 * len(likely) <= len(scores):
        likely, suggested = scores.drop(sheet.faults, errors="ignore"), ()
    elif listed_columns(sheet, span := f"{suggested[0]}:{suggested[-1]}") == list(likely.index):
        suggested = (span,)
    effect = "to name them, as a range FIRST:LAST, a list, or a pattern such as Q*"
    sheet.ask(
        f"Which columns are items? These could hold scores: {listing(scores['header'], 30)}.",
        Option("items", effect, None, tuple(columns["header"]), True, suggested),
        evidence=(f"{why}: {listing(headers, 30)}" for why, headers in doubts.items()),
    )
    odd = likely["suspect"] | likely["higher"]
    return likely if odd.all() else likely[~odd]


def _measured(
    sheet: Sheet, columns: pd.DataFrame, scoring: Scoring, most: float | None
) -> pd.DataFrame:
    """The filled columns, with what their cells and their headers show."""
    uses = {name: sheet.cells[name].value_counts() for name in columns.index}
    out_of = [any(map(OUT_OF.fullmatch, own.index)) for own in uses.values()]
    signs = any("+" in own for own in uses.values())  # then a dash may be a wrong answer
    values = {}
    for name, own in uses.items():
        if not (signs and {*own.index} <= {*SIGNS}):
            own = own[~np.array(is_missing(own.index, sheet.keys.missing))]
        distinct = [abs(as_number(SIGNS.get(cell, OUT_OF.sub("0", cell)))) for cell in own.index]
        values[name] = pd.Series(np.repeat(distinct, own))
        if own.empty:
            sheet.note(name, "empty")
    filled = pd.Series({name: len(own) for name, own in values.items()})
    numbers = pd.DataFrame(values, dtype=float)
    whole = numbers.where(numbers == numbers.round())
    highest = whole.max()[whole.count() == filled].dropna()
    binary = (whole.max() <= 1).sum() > 1 and not scoring.ordinal
    top = most or (1 if binary or highest.empty else max(highest.quantile(0.5, "lower"), 1))
    share = (whole <= top).sum() / filled

    titles = columns["item"].map(fold).astype(object)
    stems, forms = (titles.str.replace(digits, "#", regex=True) for digits in (r"\d.*", r"\d+"))
    # Slips leave a column among the items, so that they are reported and not skipped.
    on_scale = (share >= 0.5).where(~titles.isin(DETAILS), share == 1)
    on_scale &= ~(titles.isin(DETAILS) & columns["header"].isin(sheet.labels))
    on_scale |= forms.str.contains("#") & forms.isin(forms[on_scale][forms[on_scale].duplicated()])
    return columns.assign(
        on_scale=on_scale,
        out_of=out_of,
        words=numbers.count() == 0,
        dated=[any(map(_DATE.fullmatch, uses[n].index)) and not _DATED.search(n) for n in uses],
        binary=(whole.max() <= 1) & ~np.array(out_of, dtype=bool),
        higher=(whole.max() > top + 1) & (not most),
        near_scale=2 * (numbers <= 3 * top + 2).sum() >= filled,
        stem=stems,
        form=forms.where(forms.duplicated(keep=False), stems),
        numbered=stems.str.endswith("#") & (stems.map(stems[on_scale].value_counts()) > 1),
        suspect=columns["item"].map(_suggests_no_item) | columns.index.isin(sheet.faults),
    )[filled > 0]


def _suggests_no_item(header: str) -> bool:
    title = fold(header)  # a database names a question's tick boxes race___1, race___2
    patterns = (DESCRIPTIONS.fullmatch, VISIT_HEADER.fullmatch, PRACTICE.search, suggests_summary)
    return title in _DOCUMENTED or "___" in header or any(test(title) for test in patterns)


def _doubts(sheet: Sheet, columns: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """Each reason to ask which columns are the items, with the columns that give it."""
    scores, headers, headed = columns["on_scale"], columns["header"], columns["task"] != ""
    details, series = ~scores & columns.index.isin(DETAILS), scores & columns["numbered"] & ~headed
    loose, others = scores & ~series & ~headed, ~scores & ~details
    yield "Headers that suggest something else, or none", scores & columns["suspect"]
    visits = headers.isin(named_for_visits(headers[scores])) | _crossed(columns[scores & ~headed])
    visits |= columns["task"].map(lambda task: bool(VISIT_NAME.fullmatch(task)) or is_date(task))
    yield "Perhaps one item at several visits, which each need a row of their own", scores & visits
    # Whatever is written unlike most of the others may be of another kind.
    style = headers.str[0].str.isupper().where(loose, "marked")[scores]
    usual = style.map(style.value_counts(normalize=True)).reindex(columns.index)
    unusual = (usual <= 0.25) | (2 * loose.sum() <= scores.sum())
    yield "Not headed as the others are", loose & unusual
    several = columns["stem"][series].nunique() > 1
    yield "With higher scores than the others", (loose | (series & several)) & columns["higher"]
    yield "Not scores on their scale", others & ~columns["words"] & loose.any()
    described = (~scores).any() or DETAIL in sheet.account.preview.roles.values()
    yield "Of 0 and 1, as a person's details may be too", loose & columns["binary"] & described
    beside = headed & columns["task"].isin(columns["task"][details])
    yield "Under one heading with details", scores & beside
    marked = others & (headed | columns["stem"].str.endswith("#"))
    lone = columns["numbered"] & (columns["form"] == columns["stem"])
    yield "Headed as items are, on another scale", marked & (columns["near_scale"] | lone)
    numbers = headers.map(fold).str.extract(r"(^\D*\d+)")[0].where(series)
    yield "Sharing a number", series & numbers.duplicated(keep=False)
    between = scores.cummax() & scores[::-1].cummax()[::-1] & ~scores
    yield "Between two numbered series", between & several


def _crossed(columns: pd.DataFrame) -> bool:
    """Whether most headers are one of many names with one of a few marks, as dog_T1 and fu_Q3."""
    for mark in (r"(?<=[^\W\d_])\d+$|[\W_]+[^\W_]+$", r"^[^\W_]+[\W_]+(?=.*[^\W\d_])"):
        uses = columns["header"].map(fold).replace(mark, "", regex=True).value_counts()
        if (shared := uses[uses > 1]).sum() > len(columns) / 2 and len(shared) > shared.mean():
            return True
    return False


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
    named = labels.iloc[row].set_axis(index).join(spelt.iloc[column].set_axis(index))
    codes, typed = pd.factorize(sheet.cells[items.index].to_numpy().ravel())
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
