"""What the page asks of simlab: to read a work's files, and to run its command."""

import os
import re
import subprocess
import sys
import threading
import traceback
from functools import cache
from importlib import import_module

from simlab.app.work import Work
from simlab.config.compose import compose
from simlab.config.experiments import load_experiment
from simlab.config.keys import Values
from simlab.config.manual import settings_of
from simlab.errors import UserError
from simlab.questions import OpenQuestions, stopping_once
from simlab.runs.folder import is_finished

PROGRESS = re.compile(r"^(.*) \.\.\. ?(\d*)%?\n", re.MULTILINE)  # a task, and its percentage

processes: dict[str, subprocess.Popen[bytes]] = {}
_hydra = threading.Lock()  # Hydra composes one config at a time


@cache
def defaults_of(experiment: str) -> tuple[Values, Values]:
    """An experiment's values, and its choice in each group."""
    with _hydra:
        return settings_of(load_experiment(experiment))


def read(work: Work) -> OpenQuestions:
    """Read the files as the run would: the previews, with any questions and any fault."""
    try:
        with stopping_once() as gathered:
            with _hydra:
                config = compose(load_experiment(str(work.file)), []).config
            import_module(f"simlab.studies.{config.study}.study").read(config)
        fault = ""
    except OpenQuestions as stop:
        return stop
    except UserError as error:
        fault = str(error).removeprefix(f"{work.file}: ")
    except Exception:  # a fault of simlab's own, which the user can then report
        fault = traceback.format_exc()
    return OpenQuestions([], previews=gathered.previews, fault=fault)


def stage(work: Work) -> str:
    if work.name in processes and processes[work.name].poll() is None:
        return "running"
    return "finished" if is_finished(work.results) else "not run"


def start(work: Work) -> None:
    """Run the command in a process of its own, which goes on whatever the browser does."""
    words = ["-m", "simlab", f"experiment={work.file}", f"hydra.run.dir={work.results}"]
    environment = os.environ | {"SIMLAB_PROGRESS": "1", "PYTHONIOENCODING": "utf-8"}
    if stage(work) == "not run":
        with work.log.open("wb") as log:
            processes[work.name] = subprocess.Popen(
                [sys.executable, *words], stdout=subprocess.DEVNULL, stderr=log, env=environment
            )


def cancel_all() -> None:
    for process in processes.values():
        process.terminate()


def log_of(work: Work) -> str:
    return work.log.read_text("utf-8", "replace") if work.log.is_file() else ""
