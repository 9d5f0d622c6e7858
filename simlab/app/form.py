"""The screen before a run: the files, how they are read, the settings, and the button."""

from nicegui import background_tasks, run, ui

from simlab.app import commands
from simlab.app.files import file_box
from simlab.app.reading import plain, show_reading
from simlab.app.settings import controls
from simlab.app.work import Work
from simlab.config.keys import Values, find_key
from simlab.errors import UserError
from simlab.phrases import count


class Form:
    """Draws itself. Every change is saved in the work's experiment file, which is then read."""

    def __init__(self, work: Work) -> None:
        self.work = work
        if said := commands.PROGRESS.sub("", commands.log_of(work)):
            ui.label(f"The last run stopped.\n{said}").classes("fault").props("role=alert")
        self.files = _step("1. Your files")
        self.reading = _step("2. How they are read")
        self.settings = _step("3. Settings")
        with ui.footer().classes("bg-grey-2 text-black items-center justify-center py-2"):
            ui.button("Run", icon="play_arrow", on_click=self.start).props(remove="outline")
            self.status = ui.label().props("role=status").classes("w-2/3 line-clamp-2")
        self.redraw()
        ui.timer(1, self.follow_other_tabs)

    def follow_other_tabs(self) -> None:
        if not self.work.file.exists():
            ui.navigate.to("/")
        elif self.work.choices != self.seen:
            self.redraw()

    def redraw(self) -> None:
        """The usual keys and those that are set come first, and the others fold away."""
        work, groups = self.work, self.work.experiment.groups
        keys = {name: key for name, key in work.keys.items() if key.choices or not key.takes_code}
        paths = [name for name, key in keys.items() if key.is_path]
        chosen = [find_key(work.experiment.schema, n).name for n in work.choices if n not in groups]
        first = list(dict.fromkeys([*work.usual, *chosen]))
        others = [name for name in (*groups, *keys) if name not in (*first, "study")]
        with self.files.clear():
            for name in (name for name in first if name in paths):
                file_box(work, name, self.redraw)
        with self.settings.clear():
            controls(work, [name for name in first if name not in paths], self.choose)
            with ui.expansion("All the other settings").classes("w-full"):
                controls(work, [name for name in others if name not in paths], self.choose)
                for name in (name for name in others if name in paths):
                    if not keys[name].is_mapping:
                        file_box(work, name, self.redraw)
        self.read_again()

    def choose(self, changes: Values, redraw: bool = False) -> None:
        """Set keys. Controls lose the focus when they are redrawn, so only what must be is."""
        try:
            self.work.choose(changes)
        except UserError as error:
            ui.notify(str(error), type="negative")
        if redraw or changes.keys() & self.work.experiment.groups.keys():
            self.redraw()
        else:
            self.read_again()

    def read_again(self) -> None:
        self.seen, self.status.text = self.work.choices, "Reading the files ..."
        self.is_settled = background_tasks.create(self.read(self.seen), context=self.status)

    async def read(self, choices: Values) -> bool:
        reading = await run.io_bound(commands.read, self.work)
        if reading is None or choices is not self.seen:  # the page is closing, or has read again
            return False
        with self.reading.clear():
            show_reading(self.work, reading, lambda changes: self.choose(changes, redraw=True))
        ready = "Ready." if self.work.given else "Ready. With no files, this runs the example."
        self.status.text = plain(self.work, reading.fault) or ready
        if reading.questions:
            self.status.text = f"Answer {count(len(reading.questions), 'open question')} first."
        return not (reading.questions or reading.fault)

    async def start(self) -> None:
        if await self.is_settled:
            commands.start(self.work)
        else:
            ui.notify(self.status.text, type="warning")


def _step(title: str) -> ui.column:
    ui.html(title, tag="h2")
    return ui.column().classes("w-full gap-2")
