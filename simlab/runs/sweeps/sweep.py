"""A multirun: Hydra's sweeper and launcher run the jobs, and this watches and merges them."""

import math
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.core.utils import env_override
from hydra.types import HydraContext, RunMode
from omegaconf import OmegaConf

from simlab.config.compose import PRIMARY, Command, running_hydra
from simlab.config.quoting import literal, quote
from simlab.errors import UserError, pass_on_interrupt
from simlab.phrases import count
from simlab.runs.console import say, shell_word
from simlab.runs.folder import LOCK, check_writable, clear, new_folder, staging
from simlab.runs.locks import locked
from simlab.runs.privacy import Privacy
from simlab.runs.provenance import Clock
from simlab.runs.questions import stop_with
from simlab.runs.single import announce, board_command
from simlab.runs.sweeps import cluster
from simlab.runs.sweeps.jobs import Job, JobRunner, read_post, read_questions
from simlab.runs.sweeps.plan import Plan, plan_sweep, share_cores
from simlab.runs.sweeps.summary import Summary
from simlab.storage import atomic

THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
MAILBOX = ".mailbox"


def run_sweep(command: Command) -> int:
    """Run the command's jobs, merge their results, and return the exit status."""
    plan, clock = plan_sweep(command), Clock()
    check_writable(command.folder)
    folder = command.folder if command.folder_is_chosen else new_folder(command.folder)
    setting = shell_word(f"hydra.sweep.dir={folder}")
    again = f"To do what is missing, add {setting} and run again."
    with _own(folder, command.composed.study):
        try:
            cluster.wait_for_earlier_jobs(folder)
            clear(folder, command.input_paths)  # the jobs' folders can always give it again
            say(f"{count(plan.jobs, 'job')} in {folder}")
            say(f"Follow them with: {board_command(folder)}")
            with staging(folder) as stage:
                jobs, trouble = _launch(command, plan, stage.absolute())
                result, saved = Summary(stage, command, plan, clock).write(jobs, trouble)
                stop = read_questions(stage / MAILBOX)
        except (KeyboardInterrupt, OSError):
            say(again)
            raise
    if stop:
        if any(job.status == "done" for job in jobs):
            announce(result, saved)
        raise stop_with(stop, command, folder)
    if all(job.bad_input for job in jobs) and len({job.error for job in jobs}) == 1:
        raise UserError(jobs[0].error)
    announce(result, saved)
    if incomplete := bool(trouble) or any(job.status != "done" for job in jobs):
        say(again)
    return int(incomplete or bool(saved.faults) or any(job.error for job in jobs))


def _launch(command: Command, plan: Plan, stage: Path) -> tuple[list[Job], str]:
    """The jobs that started, and what stopped the launcher, if anything did."""
    folder, mailbox = stage.parent, stage / MAILBOX
    sharing, threads = share_cores(command, plan.jobs)
    overrides = [*command.overrides, *plan.overrides, *sharing]
    # Hydra writes its own files without asking what is there, so it is given the stage.
    overrides.append(f"hydra.sweep.dir={quote(literal(str(stage)))}")
    if command.composed.hydra.launcher._target_.endswith("JoblibLauncher"):
        watch = f"_target_:simlab.runs.workers.end_with,command_id:{os.getpid()}"
        overrides.append(f"+hydra.launcher.initializer={{_partial_:true,{watch}}}")
    worst = -math.inf if plan.direction == "maximize" else math.inf
    schema, privacy, inputs = command.experiment.schema, Privacy.of(command), command.input_paths
    runner = JobRunner(schema, folder, mailbox, plan.keys, privacy, inputs, not threads, worst)
    limits = dict.fromkeys(THREAD_VARIABLES, str(threads)) if threads else {}
    trouble = ""
    if plan.direction:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        with (
            _watching(mailbox, plan.jobs) as ended,
            env_override(limits),
            running_hydra(command.stored) as app,
        ):
            _multirun(app, overrides, runner)
    except Exception as error:  # as when Slurm refuses the jobs, or a local one is killed
        pass_on_interrupt(error)
        trouble = " ".join(str(error).split())[:500] or repr(error)
    started = map(read_post, mailbox.glob("*.started"))
    jobs = {job.number: job for job in (*started, *ended.values())}
    if not jobs:
        raise UserError(f"No job started. {trouble}")
    return [jobs[number] for number in sorted(jobs)], trouble


def _multirun(app: Any, overrides: list[str], runner: JobRunner) -> None:
    """The steps of Hydra's own multirun, with two changes for which it has no setting."""
    config = app.compose_config(PRIMARY, overrides, RunMode.MULTIRUN)
    context = HydraContext(app.config_loader, Callbacks(config))
    context.callbacks.on_multirun_start(config=config, config_name=PRIMARY)
    plugin: Any = Plugins.instance().instantiate_sweeper(
        config=config, hydra_context=context, task_function=runner
    )
    sweeper = getattr(plugin, "sweeper", plugin)  # Optuna's wraps the real one
    # This would compose every job's config before the first starts, at 5 s for 100 jobs. The
    # plan has checked the keys already.
    sweeper.validate_batch_is_legal = lambda batch: None
    if "submitit_folder" in config.hydra.launcher:
        sweeper.launcher = cluster.ArrayLauncher(sweeper.launcher, runner)
    plugin.sweep(arguments=OmegaConf.to_container(config.hydra.overrides.task))
    context.callbacks.on_multirun_end(config=config, config_name=PRIMARY)


@contextmanager
def _watching(mailbox: Path, total: int) -> Iterator[dict[str, Job]]:
    """Say how each job ended as soon as it has, wherever it ran. Yields the jobs that have."""
    ended: dict[str, Job] = {}
    over = threading.Event()

    def look() -> None:
        names = {name for name in os.listdir(mailbox) if name.endswith(".ended")} - set(ended)
        for name in sorted(names, key=lambda name: (len(name), name)):
            job = ended[name] = read_post(mailbox / name)
            say(f"[{len(ended)}/{total}] {job.state}: {job.label}  {job.error}".rstrip())

    def watch() -> None:
        while not over.wait(0.25):
            look()

    mailbox.mkdir()
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield ended
    finally:
        over.set()
        watcher.join()
        look()


@contextmanager
def _own(folder: Path, study: str) -> Iterator[None]:
    """Hold a folder that is new, or that an earlier sweep of this study made."""
    sign = folder / ".sweep"
    if sign.exists():
        foreign = sign.read_text("utf-8") != study
    else:
        foreign = any(not path.name.startswith(".") for path in folder.glob("*"))
    if foreign:
        raise UserError(
            f"{folder} holds other files than a sweep of {study}. Choose a new hydra.sweep.dir."
        )
    with ExitStack() as held:
        try:
            held.enter_context(locked(folder / LOCK, wait=False))
        except TimeoutError:
            raise UserError(f"Another sweep is running in {folder}. Wait for it to end.") from None
        with atomic(sign) as scratch:
            scratch.write_text(study, "utf-8")
        yield
