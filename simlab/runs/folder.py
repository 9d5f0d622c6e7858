"""The run folder: its files' names, and how they come into it without overwriting anything.

Files are written in a hidden folder, the stage. They are then entered in the ledger, and moved to
where none of them meets a file that is there already.
"""

import json
import os
import shutil
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from simlab import ledger
from simlab.config.keys import Values
from simlab.errors import UserError
from simlab.ledger import MARKER
from simlab.runs.console import say
from simlab.runs.names import safe_name
from simlab.storage import SCRATCH

METRICS, FIGURES, LOCK = "metrics.json", "figures", ".lock"


def is_finished(folder: Path) -> bool:
    return (folder / MARKER).exists()


def check_writable(folder: Path) -> None:
    """Refuse a folder that cannot be made, before the work is done."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.exists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise UserError(
            f"Results cannot be written in {nearest}. Choose a folder with hydra.run.dir=FOLDER."
        )


def new_folder(wanted: Path) -> Path:
    """Make the folder, or a numbered one where another run has taken the name."""
    for number in count(1):
        folder = wanted if number == 1 else wanted.with_name(f"{wanted.name}_{number}")
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    return folder


def clear(folder: Path, inputs: Collection[Path]) -> None:
    """Remove what an earlier run left here, as far as it is simlab's own and no input."""
    ledger.withdraw(folder, inputs)
    for stage in folder.glob(SCRATCH):
        shutil.rmtree(stage, ignore_errors=True)


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A stage inside the folder. Whatever has not been published goes with it."""
    stage = folder / f".{uuid.uuid4().hex[:12]}.partial"
    stage.mkdir(parents=True)
    try:
        yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def staged(stage: Path) -> list[str]:
    """The relative paths of the files to publish, with the marker of a finished run last."""
    files = [path.relative_to(stage).as_posix() for path in stage.rglob("*") if path.is_file()]
    visible = (name for name in files if "/." not in f"/{name}")
    return sorted(visible, key=lambda name: name == MARKER)


def room_for(names: Iterable[str], folder: Path) -> Path:
    """The folder to publish in: this one, or a new one inside it if a file is in the way."""
    for name in names:
        parents = (folder / parent for parent in Path(name).parents)
        taken = [path for path in parents if os.path.lexists(path) and not path.is_dir()]
        taken += filter(os.path.lexists, [folder / name])
        if taken:
            say(f"{taken[0]} is there already, so the results go in a new folder.")
            return new_folder(folder / "results")
    return folder


def publish(stage: Path, folder: Path) -> Path:
    """Move the stage's files to the folder, or to where there is room, and return that folder."""
    names = staged(stage)
    folder = room_for(names, folder)
    ledger.record(folder, {name: ledger.digest(stage / name) for name in names})
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        os.replace(stage / name, folder / name)
    return folder


def table_file(name: str) -> str:
    return f"{safe_name(name)}.csv"


def write_json(path: Path, content: Values) -> None:
    path.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n")
