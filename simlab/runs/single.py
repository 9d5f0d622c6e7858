"""One run: the study, its folder, and the closing words."""

import sys
import textwrap
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path

from simlab import ledger, user_code
from simlab.config.compose import Command
from simlab.errors import UserError, suggestion
from simlab.progress import Progress
from simlab.questions import OpenQuestions
from simlab.runs.cache import DiskCache
from simlab.runs.console import progress_display, say, shell_word
from simlab.runs.events import LiveBoard
from simlab.runs.folder import LOCK, check_writable, clear, is_finished, new_folder, table_file
from simlab.runs.locks import locked
from simlab.runs.names import safe_path
from simlab.runs.privacy import Privacy
from simlab.runs.provenance import Provenance
from simlab.runs.questions import stop_with
from simlab.runs.saving import Saved, save_run
from simlab.studies.result import Context, Result
from simlab.studies.schemas.common import StudyConfig


def run_single(command: Command) -> int:
    """Run the command's study, and return the exit status."""
    config, wanted = command.config, command.folder
    config.figures = config.figures is not False
    check_writable(wanted)
    provenance = Provenance.start(command.typed, config)
    if command.folder_is_chosen and wanted.exists():
        _take_over(wanted, command.input_paths)

    @cache
    def make_folder() -> Path:
        return wanted if command.folder_is_chosen else new_folder(wanted)

    def start_curves() -> Path:
        say(f"Follow it with: {board_command(make_folder())}")
        return make_folder()

    try:
        with progress_display() as progress:
            result = run_study(config, progress, start_curves)
            saved = save_run(make_folder, result, provenance, Privacy.of(command), {}, progress)
    except OpenQuestions as stop:
        raise stop_with(stop, command, make_folder()) from None
    except KeyboardInterrupt:
        say("To resume, run the same command again. Speakers that are in the cache are reused.")
        raise
    announce(result, saved)
    return 1 if saved.faults else 0


def _take_over(folder: Path, inputs: list[Path]) -> None:
    """Clear away what a run that never finished left in the folder."""
    with locked(folder / LOCK):
        if is_finished(folder):
            raise UserError(
                f"{folder} holds the results of another run. Choose a new hydra.run.dir, or "
                "delete it."
            )
        if ledger.MARKER not in ledger.entries(folder):  # else it finished, and its marker has gone
            clear(folder, inputs)


def run_study(config: StudyConfig, progress: Progress, folder: Callable[[], Path]) -> Result:
    """Run a study, with its live curves going to `folder`, which is called if there are any."""
    run = _import_study(config)
    with closing(LiveBoard(folder)) as board:
        result = run(
            config, Context(progress, DiskCache.for_user() if config.cache else None, board)
        )
    if user_code.is_reference(str(config.study)):
        _check_result(result, f"study={config.study}")
    unwritten = [series for series in result.series if safe_path(series.name) not in board.tags]
    return replace(result, series=unwritten)


def _check_result(result: object, study: str) -> None:
    """Refuse what would give a user's own study a broken report."""
    if not isinstance(result, Result):
        raise UserError(f"{study}: its run must return a simlab.studies.result.Result.")
    if result.main_table not in result.tables:
        advice = suggestion(result.main_table, result.tables)
        raise UserError(f"{study}: main_table names no Table of its sections. {advice}")
    texts = (result.method, result.notices, *(section.items for section in result.sections))
    if any(isinstance(each, str) for each in texts):
        raise UserError(f"{study}: method, notices and a Section's items are lists, not one text.")


def _import_study(config: StudyConfig) -> Callable[[StudyConfig, Context], Result]:
    study = str(config.study)
    if user_code.is_reference(study):
        return user_code.resolve(f"{study.rpartition('.')[0]}.run", "study")
    return import_module(f"simlab.studies.{study}").run


def board_command(folder: Path) -> str:
    """What to type to see this folder in TensorBoard."""
    return f"tensorboard --logdir {shell_word(str(folder))}"


def announce(result: Result, saved: Saved) -> None:
    """Print the finding and where things are."""
    notices = [*result.notices, *saved.faults]
    text = "\n\n".join([result.finding, *(f"Note: {notice}" for notice in notices)])
    if sys.stdout.isatty():
        text = "\n".join(textwrap.fill(line, 100) for line in text.splitlines())
    print(text)
    print(
        f"\nReport:       {saved.folder / ledger.REPORT}"
        f"\nMain table:   {saved.folder / table_file(result.main_table)}"
        f"\nTensorBoard:  {board_command(saved.folder)}"
    )
