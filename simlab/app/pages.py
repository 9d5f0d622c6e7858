"""The screens: the choice of a question, a run under way, and its report."""

from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from nicegui import ui

from simlab.app import commands
from simlab.app.analyses import SUBJECTS
from simlab.app.files import title_of
from simlab.app.form import Form
from simlab.app.work import EXPERIMENTS, HOME, Work, begin, every_work
from simlab.runs.console import shell_word

ui.button.default_props("outline no-caps")
for control in (ui.input, ui.select, ui.input_chips):
    control.default_props("dense options-dense outlined")


def home() -> None:
    _frame("What would you like to know?")
    with ui.element("div").classes("w-full grid md:grid-cols-3 gap-x-3 gap-y-2"):
        for name, experiment in EXPERIMENTS.items():
            if name in SUBJECTS:
                ui.html(SUBJECTS[name], tag="h2").classes("col-span-full")
            button = ui.button(experiment.question, on_click=lambda name=name: _go_to(begin(name)))
            button.props("align=left").classes("min-h-16")
    ui.label(f"Nothing leaves this computer. Your files are copied to {HOME.absolute()}.")
    if earlier := [work for work in every_work().values() if work.choices or work.log.exists()]:
        ui.html("Earlier work", tag="h2")
    for work in earlier:
        ui.link(f"{title_of(work)} ({commands.stage(work)})", f"/work/{work.name}")
        ui.label(work.experiment.question).classes("hint -mt-2")


def work_page(name: str, message: str = "") -> None:
    if (work := every_work().get(name)) is None:
        return ui.navigate.to("/")
    _frame(work.experiment.question)
    if message:
        ui.label(message).classes("fault").props("role=alert")
    stage = commands.stage(work)
    {"not run": Form, "running": _progress, "finished": _report}[stage](work)
    if stage != "running":
        _record(work)

    def follow() -> None:
        if commands.stage(work) != stage:
            watch.cancel()
            _go_to(work)

    watch = ui.timer(0.2, follow)


def _go_to(work: Work) -> None:
    ui.navigate.to(f"/work/{work.name}")


def _frame(title: str) -> None:
    ui.add_css(Path(__file__).with_name("page.css"))
    ui.colors(primary="#00639b")
    ui.link("simlab", "/").classes("text-lg font-bold no-underline")
    ui.html(title, tag="h1")


def _progress(work: Work) -> None:
    def look() -> None:
        so_far = commands.PROGRESS.findall(commands.log_of(work))
        task.text, percent = so_far[-1] if so_far else ("Starting", "")
        bar.value, bar.props["indeterminate"] = int(percent or 0) / 100, not percent

    task = ui.label().props("role=status")
    bar = ui.linear_progress(show_value=False, size="12px").props("aria-label=Progress")
    ui.label("You can close this tab. The run goes on, and is listed on the first page.")
    ui.button("Cancel", icon="stop", on_click=lambda: commands.processes[work.name].terminate())
    ui.timer(0.3, look)


def _report(work: Work) -> None:
    def download() -> None:
        content = BytesIO()
        with ZipFile(content, "w", ZIP_DEFLATED) as archive:
            for path in sorted(work.results.rglob("[!.]*")):
                archive.write(path, work.name / path.relative_to(work.results))
        ui.download.content(content.getvalue(), f"{work.experiment.name}_{work.name}.zip")

    with ui.row():
        ui.button("Download the results", icon="download", on_click=download)
        ui.button("Change the settings", on_click=lambda: _go_to(work.copy()))
        ui.button("Repeat on a new file", on_click=lambda: _go_to(work.copy(without=work.usual[0])))
    report = ui.element("iframe").classes("w-full h-[76vh] border").props("title=Report")
    sandbox = "allow-downloads allow-same-origin"
    report.props.update(src=f"{work.name}/results/report.html", sandbox=sandbox)


def _record(work: Work) -> None:
    """How to repeat the work from a terminal, where it is kept, and the way to delete it."""

    def delete() -> None:
        work.delete()
        ui.navigate.to("/")

    def save() -> None:
        ui.download.content(work.file.read_bytes(), work.file.name)

    with ui.expansion("The same from a terminal").classes("w-full"):
        ui.label(f"python -m simlab {shell_word(f'experiment={work.file}')}").classes("evidence")
        ui.button("Save the experiment file", icon="download", on_click=save)
    with ui.dialog() as dialog, ui.card():
        ui.label("Delete these copies of your files, and any results? Your own files stay.")
        ui.button("Keep them", on_click=dialog.close).props("autofocus")
        ui.button("Delete them", color="negative", on_click=delete)
    ui.label(f"Your files and results are kept in {work.folder}.").classes("hint")
    ui.button("Delete", icon="delete", on_click=dialog.open)
