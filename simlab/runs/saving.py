"""A result as files. `provenance.json` comes last: it marks the end."""

import math
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from simlab.config.compose import config_yaml
from simlab.config.keys import Values
from simlab.errors import UserError
from simlab.ledger import MARKER, REPORT
from simlab.progress import Progress, silent
from simlab.runs.events import write_events
from simlab.runs.figures import draw_all
from simlab.runs.folder import FIGURES, LOCK, METRICS, publish, staging, table_file, write_json
from simlab.runs.locks import locked
from simlab.runs.names import safe_path
from simlab.runs.privacy import Privacy
from simlab.runs.provenance import Provenance
from simlab.runs.report import write_report
from simlab.studies.result import Result
from simlab.tables import write_table


@dataclass(frozen=True)
class Saved:
    folder: Path
    faults: list[str]  # a sentence on each figure that failed, and on a change of folder


def save_run(
    make_folder: Callable[[], Path],
    result: Result,
    provenance: Provenance,
    privacy: Privacy,
    swept: Values,
    progress: Progress = silent,
) -> Saved:
    """Write all of a run's files; if its disk is full or gone, wherever else there is room."""

    def save(folder: Path) -> Saved:
        with locked(folder / LOCK), staging(folder) as stage:
            try:
                faults = _write(stage, result, provenance, privacy, swept, progress)
            except KeyboardInterrupt:  # the tables may have taken hours, and the figures are slow
                publish(stage, folder)
                raise
            return Saved(publish(stage, folder), faults)

    try:
        return save(make_folder())
    except OSError as error:
        trouble = f"The results could not be written in their folder ({error.strerror or error})."
    for parent in (None, os.path.expanduser("~")):  # None is the system's temporary folder
        with suppress(OSError), ExitStack() as undo:
            folder = tempfile.mkdtemp(prefix="simlab-results-", dir=parent)
            undo.callback(shutil.rmtree, folder, ignore_errors=True)
            saved = save(Path(folder))
            undo.pop_all()
            note = f"{trouble} They are in {folder}: move them somewhere lasting."
            return replace(saved, faults=[*saved.faults, note])
    raise UserError(f"{trouble} Make room and run again. The finding was: {result.finding}")


def _write(
    folder: Path,
    result: Result,
    provenance: Provenance,
    privacy: Privacy,
    swept: Values,
    progress: Progress,
) -> list[str]:
    plots = result.plots if provenance.config.figures else []
    metrics = {name: float(value) for name, value in result.metrics.items()}
    write_tables(folder, result)
    write_json(folder / METRICS, {name: _json_number(metrics[name]) for name in metrics})
    (folder / "config.yaml").write_text(config_yaml(provenance.config), "utf-8")
    for name, write in result.files.items():
        (folder / safe_path(name)).parent.mkdir(parents=True, exist_ok=True)
        write(folder / safe_path(name))
    drawings, faults = draw_all(plots, folder / FIGURES, progress)
    privacy = privacy.including(provenance.paths)
    finding, *notices = map(privacy.hide, [result.finding, *result.notices, *faults])
    result = replace(result, metrics=metrics, finding=finding, notices=notices)
    record = provenance.record()
    write_report(folder / REPORT, result, drawings, record, privacy)
    write_events(folder, result, drawings.values(), swept)  # late, or TensorBoard finds the stage
    about = {"title": result.title, "finding": result.finding, "notices": list(result.notices)}
    about |= {"main_table": result.main_table, "objective": result.objective}
    about["headline"] = result.leading_metrics
    write_json(folder / MARKER, record | about)
    return faults


def write_tables(folder: Path, result: Result) -> None:
    for name, frame in result.tables.items():
        write_table(frame, folder / table_file(name))


def _json_number(value: float) -> float | None:
    if not math.isfinite(value):
        return None
    return int(value) if value.is_integer() and abs(value) < 2**53 else value
