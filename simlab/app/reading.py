"""How the files are read, and the readers' questions as controls."""

import csv
from io import BytesIO, StringIO

from nicegui import ui

from simlab.app.settings import Choose, label_of
from simlab.app.work import Work, as_list
from simlab.config.keys import Values
from simlab.questions import OpenQuestions, Option, Preview

MOST_COLUMNS = 300  # that are drawn; a role can be given to any


def show_reading(work: Work, reading: OpenQuestions, choose: Choose) -> None:
    for question in reading.questions:
        with ui.element("div").classes("question").props("role=group aria-label=Question"):
            with ui.column().classes("gap-1"):
                ui.label(plain(work, question.source)).classes("hint")
                ui.label(plain(work, question.text)).classes("font-bold")
                ui.label(plain(work, "\n".join(question.evidence))).classes("evidence")
            with ui.column().classes("gap-2"):
                for option in question.options:
                    if option.value in reading.files:
                        _rows_to_tick(work, option, reading.files[option.value], choose)
                    else:
                        _option(work, option, choose)
    if reading.fault:
        ui.label(plain(work, reading.fault)).classes("fault").props("role=alert")
    for preview in (preview for preview in reading.previews if preview.headers):
        ui.label(plain(work, preview.source)).classes("font-bold")
        _table(preview, asked={question.header for question in reading.questions})
        if preview.role_keys:
            _role_changer(work, preview, choose)


def plain(work: Work, text: str) -> str:
    """Text in which uploads go by the names that the user knows."""
    for key in work.given:
        text = text.replace(str(work.inputs / key / "_")[:-1], "")
    return text


def _option(work: Work, option: Option, choose: Choose) -> None:
    """One way to settle a question. Nothing is set, even if suggested, until the user says."""
    label = label_of(option.key) + ("" if option.value is None else f" = {option.value}")
    label += f", {option.effect}".replace("`", "") if option.effect else ""
    if option.value is not None:
        earlier = as_list(work.choices.get(option.key))
        value = [*earlier, option.value] if option.many else option.value
        ui.button(label, on_click=lambda: choose({option.key: value}))
        return
    choices = list(dict.fromkeys([*option.choices, *option.suggested]))
    suggested = list(option.suggested) if option.many else next(iter(option.suggested), None)
    with ui.row(wrap=False).classes("w-full items-center"):
        answer: ui.select | ui.input
        if option.choices or option.many:
            answer = ui.select(choices, multiple=option.many, new_value_mode="add-unique")
        else:
            answer = ui.input()
        answer.label, answer.value = label, suggested
        answer.classes("grow min-w-0").props("use-chips" * option.many)
        ui.button("Use", on_click=lambda: choose({option.key: answer.value or None}))


def _rows_to_tick(work: Work, option: Option, text: str, choose: Choose) -> None:
    """A file whose last column is for the user to say yes in."""
    headers, *rows = csv.reader(StringIO(text))

    def answer() -> None:
        ticked, filled = {row["row"] for row in table.selected}, StringIO()
        for at, row in enumerate(rows):  # no tick is no answer, so a file with none stays open
            row[-1] = "yes" if at in ticked else row[-1].removeprefix("yes")
        csv.writer(filled).writerows([headers, *rows])
        work.remove(option.key)
        work.add(option.key, [(str(option.value), BytesIO(filled.getvalue().encode()))])
        choose({})

    table = _grid(headers[:-1], dict(enumerate(rows))).props("selection=multiple")
    table.selected = [row for row in table.rows if rows[row["row"]][-1] == "yes"]
    ui.button("Use the ticked rows", on_click=answer)


def _grid(headers: list[str], rows: dict) -> ui.table:
    names = [f"c{at}" for at in range(min(len(headers), MOST_COLUMNS))]
    columns = [
        {"name": name, "field": name, "label": header, "align": "left"}
        for name, header in zip(names, headers, strict=False)
    ]
    cells = [dict(zip(names, row, strict=False), row=number) for number, row in rows.items()]
    table = ui.table(columns=columns, rows=cells, row_key="row")
    return table.props("dense flat bordered hide-bottom wrap-cells").classes("w-full max-h-72")


def _table(preview: Preview, asked: set[str]) -> None:
    """The first rows, under each column's role. Items and scored speech are marked."""
    table = _grid(preview.headers, preview.rows)
    for column, header in zip(table.columns, preview.headers, strict=False):
        role = "open question" if header in asked else preview.roles.get(header, "")
        style = {"open question": "asked", "items": "marked"}.get(role, "")
        label = f"{header}\n{role or preview.uses.get(header, '')}"
        column |= {"label": label, "classes": style, "headerClasses": style}
    for row in table.rows:
        row["style"] = "marked" if row["row"] in preview.marked else ""
    table.props(':table-row-class-fn="row => row.style"')
    ui.label("The first rows. Items, and words that are scored, are green.").classes("hint")


def _role_changer(work: Work, preview: Preview, choose: Choose) -> None:
    def change() -> None:
        """Give the column its new role, and take away any other."""
        if not (header.value and role.value):
            return
        changes: Values = {}
        for other, key in preview.role_keys.items():
            holders = as_list(work.choices.get(key))
            if other == role.value == "items":  # those that needed no key now need one
                holders = [each for each, held in preview.roles.items() if held == other]
            holders = [each for each in holders if each != header.value]
            holders += [header.value] * (other == role.value)
            changes[key] = (holders if work.keys[key].is_list else holders[-1]) if holders else None
        choose(changes)

    with ui.row().classes("items-center"):
        header = ui.select(preview.headers, label="Read the column", with_input=True)
        role = ui.select(list(preview.role_keys), label="in the role").classes("w-48")
        ui.button("Change", on_click=change)
