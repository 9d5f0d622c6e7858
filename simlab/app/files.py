"""The controls by which files are given and taken away."""

from collections.abc import Callable

from nicegui import ui

from simlab.app.analyses import TEMPLATES, WRITTEN, blank_workbook
from simlab.app.settings import label_of
from simlab.app.work import Work, every_work

MAX_BYTES, MAX_FILES = 200_000_000, 100_000
MAX_FORM = MAX_BYTES + 500 * MAX_FILES  # a form adds some lines to each file
TOO_LARGE = f"The limit is {MAX_BYTES // 10**6} MB and {MAX_FILES:,} files at a time."
# The browser knows the size before it sends anything. What is too large goes to Python's handler.
SEND = f"""(event) => {{
  const files = [...event.target.files], bytes = files.reduce((sum, file) => sum + file.size, 0);
  if (bytes > {MAX_BYTES} || files.length > {MAX_FILES}) emit(); else event.target.form.submit();
}}"""


def file_box(work: Work, key: str, changed: Callable[[], object]) -> None:
    """What has been given for a key, and the ways to give it."""

    def replace_by(earlier: Work | None) -> None:
        work.remove(key)
        if earlier:
            with (earlier.results / WRITTEN[key]).open("rb") as content:
                work.add(key, [(WRITTEN[key], content)])
        changed()

    def download_template() -> None:
        ui.download.content(blank_workbook(work.keys, key), f"{key}.xlsx")

    with ui.column().classes("file-box").props(f"role=group aria-label='{label_of(key)}'"):
        ui.label(label_of(key)).classes("font-bold")
        ui.label((work.keys[key].field.description or "").replace("`", "")).classes("hint")
        with ui.row().classes("items-center gap-y-1"):
            if key in work.given:
                ui.label(work.uploads(key)).classes("marked px-2 break-all")
                ui.button("Remove", on_click=lambda: replace_by(None)).props("flat")
            _drop_zone(work, key, "Drop files here", "multiple")
            _drop_zone(work, key, "or a folder", "webkitdirectory")
            runs = every_work() if key in WRITTEN else {}
            if names := [n for n, run in runs.items() if (run.results / WRITTEN[key]).is_file()]:
                choice = ui.select({n: title_of(runs[n]) for n in names}, label="or an earlier run")
                choice.classes("w-64").on_value_change(lambda event: replace_by(runs[event.value]))
            if key in TEMPLATES:
                ui.button("Blank workbook", icon="download", on_click=download_template)


def _drop_zone(work: Work, key: str, text: str, kind: str) -> None:
    """A plain form, since only that keeps the names of a folder's sub-folders."""
    form = ui.element("form").props("method=post enctype=multipart/form-data")
    form.props["action"] = f"{work.name}/{key}"
    with form, ui.element("label").classes("drop-zone"):
        ui.label(text)
        chooser = ui.element("input").props(f"type=file name=files {kind}")
        chooser.on("change", lambda: ui.notify(TOO_LARGE, type="negative"), js_handler=SEND)


def title_of(work: Work) -> str:
    """Its time and its files, by which the user knows one work from another."""
    day, _, time = work.name.partition("_")
    return f"{day} {time[:5].replace('-', ':')}, {work.uploads(*work.given) or 'the example'}"
