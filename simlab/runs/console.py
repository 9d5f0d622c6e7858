"""Progress on the terminal. It goes to standard error, so standard output holds the finding."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from simlab.progress import Progress

WINDOWS = os.name == "nt"


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def shell_word(text: str) -> str:
    """Text as one word of a command. cmd.exe has no single quotes, and PowerShell takes both."""
    if not WINDOWS:
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w.:=\\/-]+", text) else f'"{text}"'


@contextmanager
def progress_display() -> Iterator[Progress]:
    """Bars on a terminal; in a log, a line as each task starts.

    With `SIMLAB_PROGRESS=1`, a log has a line for each percent, for another program to follow.
    """
    if not sys.stderr.isatty():
        followed, said = os.environ.get("SIMLAB_PROGRESS") == "1", dict[str, str]()

        def announce(task: str, done: int, total: int) -> None:
            line = f"{task} ... {100 * done // max(total, 1)}%" if followed else f"{task} ..."
            if said.get(task) != line:
                said[task] = line
                say(line)

        yield announce
        return

    from rich import progress as rich
    from rich.console import Console

    columns = [rich.TextColumn("{task.description}", markup=False), rich.BarColumn()]
    columns += [rich.TaskProgressColumn(), rich.TimeRemainingColumn(elapsed_when_finished=True)]
    tasks: dict[str, rich.TaskID] = {}
    with rich.Progress(*columns, console=Console(stderr=True), transient=True) as bars:

        def advance(task: str, done: int, total: int) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(task)
            bars.update(tasks[task], completed=done, total=total)

        yield advance
