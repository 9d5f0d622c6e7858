"""Jobs through submitit. Hydra's plugin runs each one; this submits them and waits for them all.

The plugin alone gives up at the first task that is killed, while the others are still queued.
"""

import os
import pickle
import re
import shutil
import subprocess
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import cloudpickle
from hydra.core.singleton import Singleton
from hydra.core.utils import JobReturn, JobStatus
from hydra_plugins.hydra_submitit_launcher.config import BaseQueueConf
from hydra_plugins.hydra_submitit_launcher.submitit_launcher import SlurmLauncher

from simlab.runs.console import say
from simlab.runs.sweeps.jobs import Job, JobRunner, read_post
from simlab.runs.workers import end_with
from simlab.storage import atomic

NAME_FILE = ".slurm"  # in a sweep's folder: the name that Slurm knows its jobs by
USUAL_ARRAY_LIMIT = 1001
LONGEST_PAUSE = 30  # seconds between questions to Slurm, which others share


@dataclass(frozen=True)
class SavedLauncher:
    """What each task calls. The launcher is pickled once, and not again for every task."""

    path: Path
    command_id: int | None  # the process to end with; on Slurm, tasks outlive their command

    def __call__(self, overrides: list[str], number: int) -> None:
        if self.command_id:
            end_with(self.command_id)
        launcher, singletons = pickle.loads(self.path.read_bytes())
        launcher(overrides, "hydra.sweep.dir", number, f"job_{number}", singletons)

    def checkpoint(self, *arguments: object) -> Any:
        """What submitit requeues after a pre-emption: the same job, from its start."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, *arguments)


class ArrayLauncher:
    """Stands in for the plugin's launcher, whose settings it takes."""

    def __init__(self, plugin: Any, runner: JobRunner) -> None:
        self.plugin, self.runner = plugin, runner
        self.on_slurm = isinstance(plugin, SlurmLauncher)
        self.resuming = any(runner.folder.glob("*/provenance.json"))
        self.name = f"{plugin.params['name']}-{uuid.uuid4().hex[:6]}"
        path = runner.folder / ".submitit" / f"{uuid.uuid4().hex}.pickle"
        self.saved = SavedLauncher(path, None if self.on_slurm else os.getpid())
        with atomic(self.saved.path) as scratch:
            scratch.write_bytes(cloudpickle.dumps((plugin, Singleton.get_state())))

    def launch(self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> list[Any]:
        """Run the jobs that are not done, an array at a time. Returns every job's objective."""
        jobs = {number: list(words) for number, words in enumerate(job_overrides, initial_job_idx)}
        missing = [n for n in jobs if not (self.resuming and self._is_done(n, jobs[n]))]
        size = _array_limit() if self.on_slurm else len(jobs)
        for start in range(0, len(missing), size):
            self._run({number: jobs[number] for number in missing[start : start + size]})
        ended = (read_post(self.runner.post_of(number, "ended")) for number in jobs)
        return [
            JobReturn(status=JobStatus.COMPLETED, _return_value=self.runner.score(e)) for e in ended
        ]

    def _compose(self, words: list[str]) -> Any:
        return self.plugin.hydra_context.config_loader.load_sweep_config(self.plugin.config, words)

    def _is_done(self, number: int, words: list[str]) -> bool:
        return self.runner.reuse(number, self._compose(words))

    def _run(self, jobs: dict[int, list[str]]) -> None:
        if self.on_slurm:
            (self.runner.folder / NAME_FILE).write_text(self.name, "utf-8")
        tasks = self._executor().map_array(self.saved, list(jobs.values()), list(jobs))
        if self.on_slurm:
            say(f"Submitted {len(jobs):,} to Slurm. To cancel them: scancel --name={self.name}")
            posts = [self.runner.post_of(number, "ended") for number in jobs]
            _wait_for_slurm(self.name, lambda: all(post.exists() for post in posts))
        for (number, words), task in zip(jobs.items(), tasks, strict=True):
            if not self.on_slurm:
                task.wait()
            if not self.runner.post_of(number, "ended").exists():
                self._post_killed(self.runner.job(number, self._compose(words)), task.paths.stdout)

    def _post_killed(self, job: Job, log: Path) -> None:
        place = log.as_posix().removeprefix(f"{self.runner.folder.as_posix()}/")
        cause = f"It was cancelled, or killed for its memory or time. Its log is {place}."
        self.runner.post(replace(job, error=cause), "ended")

    def _executor(self) -> Any:
        import submitit

        settings = self.plugin.params | {"name": self.name}
        folder, kind = settings.pop("submitit_folder"), "slurm" if self.on_slurm else "local"
        # Hydra's folder is the sweep's stage, which the logs must outlast.
        folder = folder.replace(self.plugin.config.hydra.sweep.dir, str(self.runner.folder))
        requeues = {f"{kind}_max_num_timeout": settings.pop("max_num_timeout", 0)}
        executor = submitit.AutoExecutor(folder, kind, **(requeues if self.on_slurm else {}))
        general = {field.name for field in fields(BaseQueueConf)}
        executor.update_parameters(
            **{key if key in general else f"{kind}_{key}": settings[key] for key in settings}
        )
        return executor


def wait_for_earlier_jobs(folder: Path) -> None:
    """Let the jobs that an earlier command left with Slurm end, so that none is run twice."""
    if (folder / NAME_FILE).exists() and shutil.which("squeue"):
        name = (folder / NAME_FILE).read_text("utf-8")
        if _is_queued(name):
            say(f"Waiting for this sweep's earlier jobs. To cancel them: scancel --name={name}")
            _wait_for_slurm(name, lambda: False)


def _wait_for_slurm(name: str, all_ended: Callable[[], bool]) -> None:
    """Wait until the jobs have said that they ended, or else have left the queue."""
    started = asked = time.monotonic()
    while not all_ended():
        time.sleep(0.5)
        now = time.monotonic()
        if now - asked > min(1 + (now - started) / 10, LONGEST_PAUSE):
            asked = now
            if not _is_queued(name):
                return


def _is_queued(name: str) -> bool:
    """Ask squeue, since sacct needs a database. A Slurm that does not answer still has them."""
    command = ["squeue", "--noheader", "--all", f"--name={name}", "--format=%i"]
    answer = subprocess.run(command, capture_output=True, text=True)
    if answer.returncode:
        say(f"Slurm does not answer: {answer.stderr.strip()}")
    return bool(answer.returncode or answer.stdout.strip())


def _array_limit() -> int:
    """The most tasks that this cluster takes as one array."""
    if not shutil.which("scontrol"):
        return USUAL_ARRAY_LIMIT
    settings = subprocess.run(["scontrol", "show", "config"], capture_output=True, text=True).stdout
    limits = re.findall(r"(?:MaxArraySize\s*= |max_array_tasks=)(\d+)", settings)
    return max(min(map(int, limits), default=USUAL_ARRAY_LIMIT), 1)
