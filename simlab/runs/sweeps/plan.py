"""What a sweep will vary, and how its jobs share the cores."""

import math
from dataclasses import dataclass
from itertools import islice
from typing import Any

from hydra.core.override_parser.types import Override

from simlab.config.compose import Command
from simlab.config.keys import BadValue, find_key
from simlab.errors import UserError

MAX_JOBS = 10_000


@dataclass(frozen=True)
class Plan:
    keys: list[str]  # those that vary, groups included
    jobs: int
    direction: str | None = None  # of a search: "minimize" or "maximize"
    overrides: tuple[str, ...] = ()  # to follow the command's own


def plan_sweep(command: Command) -> Plan:
    """What the sweeper will vary. A fault that every job would share is refused here, once."""
    sweeper = command.composed.hydra.sweeper
    swept = command.swept
    _check_shared_values(command, list(swept))
    if "direction" in sweeper:
        direction = getattr(sweeper.direction, "name", sweeper.direction)
        grid = "Grid" in sweeper.sampler._target_
        ranges = [_without_end(each, grid) for each in swept.values() if each.is_range_sweep()]
        plan = Plan(list(swept), sweeper.n_trials, direction, tuple(ranges))
    elif continuous := [name for name, each in swept.items() if not each.is_discrete_sweep()]:
        raise UserError(f"{continuous[0]}: an interval needs a search. Add hydra/sweeper=search.")
    else:
        values = (islice(each.sweep_iterator(), MAX_JOBS + 1) for each in swept.values())
        plan = Plan(list(swept), math.prod(len(list(some)) for some in values))
    if not 0 < plan.jobs <= MAX_JOBS:
        raise UserError(
            f"A sweep has 1 to {MAX_JOBS:,} jobs. Change the values of {', '.join(swept)}."
        )
    return plan


def _check_shared_values(command: Command, swept: list[str]) -> None:
    schema, groups = command.experiment.schema, command.experiment.groups
    varied = [find_key(schema, name).name for name in swept if name not in groups]
    try:
        command.config  # noqa: B018
    except BadValue as error:
        if error.key and error.key not in varied:
            raise


def _without_end(override: Override, grid: bool) -> str:
    """A range for Optuna, which would try its end too, unlike Hydra's own sweeper and Python."""
    name = override.key_or_group
    span: Any = override.value()
    whole = all(isinstance(number, int) for number in (span.start, span.stop, span.step))
    values = span.range() if whole else list(islice(span.range(), MAX_JOBS + 1))
    if not values or (len(values) > MAX_JOBS and (grid or not whole)):
        raise UserError(f"{override.input_line}: give a range of 1 to {MAX_JOBS:,} values.")
    if grid or len(values) == 1:  # a grid drops the last value of a range that it is given
        return f"{name}=choice({','.join(map(str, values))})"
    low, high = sorted((values[0], values[-1]))
    return f"{name}=range({low},{high},{abs(span.step)})"


def share_cores(command: Command, jobs: int) -> tuple[list[str], int | None]:
    """Overrides that run no more jobs at once than there are cores, and the threads of each job."""
    launcher, sweeper = command.composed.hydra.launcher, command.composed.hydra.sweeper
    kind = launcher._target_.rpartition(".")[2]
    if kind == "SlurmLauncher":
        return [], launcher.cpus_per_task or 1
    if kind not in ("JoblibLauncher", "LocalLauncher"):
        return [], None
    import joblib

    cores = joblib.cpu_count()
    jobs = min(jobs, sweeper.get("n_jobs") or sweeper.get("max_batch_size") or jobs)
    if kind == "JoblibLauncher":
        workers = min(joblib.effective_n_jobs(launcher.n_jobs), jobs)
        if workers > 1:  # joblib runs a lone worker's jobs in this process
            return [f"hydra.launcher.n_jobs={workers}"], max(cores // workers, 1)
        return ["hydra.launcher.n_jobs=1"], None
    threads = launcher.cpus_per_task or max(cores // jobs, 1)
    if "max_batch_size" not in sweeper:
        return [], threads
    # submitit starts a whole batch at once.
    return [f"hydra.sweeper.max_batch_size={min(max(cores // threads, 1), jobs)}"], threads
