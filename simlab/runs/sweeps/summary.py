"""A sweep's jobs merged: `summary.csv`, their main tables joined, and one report."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from simlab.config.compose import Command
from simlab.config.keys import Values, flatten, shown
from simlab.ledger import MARKER, REPORT
from simlab.phrases import count
from simlab.runs.events import write_events
from simlab.runs.figures import draw_all
from simlab.runs.folder import FIGURES, publish, room_for, staged, table_file, write_json
from simlab.runs.formatting import number
from simlab.runs.privacy import Privacy
from simlab.runs.provenance import Clock
from simlab.runs.report import write_report
from simlab.runs.saving import Saved, write_tables
from simlab.runs.sweeps.jobs import Job, read_job
from simlab.runs.sweeps.plan import Plan
from simlab.runs.sweeps.plots import lines_for, plot_metrics, plot_search
from simlab.studies.result import Plot, Result, Section, Table
from simlab.tables import read_written, write_parts

MOST_PANELS = 12
MOST_NOTICES = 5


@dataclass(frozen=True)
class Finished:
    job: Job
    about: Values  # its provenance
    metrics: dict[str, float]


class Summary:
    def __init__(self, stage: Path, command: Command, plan: Plan, clock: Clock) -> None:
        self.stage, self.folder, self.command, self.clock = stage, stage.parent, command, clock
        self.keys, self.direction, self.planned = plan.keys, plan.direction, plan.jobs

    def write(self, jobs: list[Job], trouble: str) -> tuple[Result, Saved]:
        """Write the sweep's files, and return its result. `trouble` stopped the launcher."""
        done = [Finished(j, *read_job(self.folder / j.folder)) for j in jobs if j.status == "done"]
        inputs = [file["path"] for each in done for file in each.about["inputs"].values()]
        privacy = Privacy.of(self.command).including(map(Path, set(inputs)))
        jobs = [replace(job, error=privacy.hide(job.error)) for job in jobs]
        notices = [f"The launcher stopped: {privacy.hide(trouble)}"] if trouble else []
        if trouble and len(jobs) < self.planned:
            notices.append(f"{self.planned - len(jobs):,} of {self.planned:,} jobs did not start.")
        result = self._result(jobs, done, notices)
        plots = result.plots if self.command.composed.figures is not False else []
        write_tables(self.stage, result)
        result = replace(result, sections=[*result.sections, *self._join(jobs, done)])
        drawings, faults = draw_all(plots, self.stage / FIGURES)
        write_events(self.stage, result, drawings.values(), {})
        record = self._record(jobs, done)
        write_json(self.stage / MARKER, record)
        folder = room_for([*staged(self.stage), REPORT], self.folder)
        way_out = "." if folder == self.folder else ".."
        links = {each.job.folder: f"{way_out}/{each.job.folder}" for each in done}
        noted = replace(result, notices=[*result.notices, *faults])
        write_report(self.stage / REPORT, noted, drawings, record, privacy, links)
        return result, Saved(publish(self.stage, folder), faults)

    def _swept(self, jobs: list[Job]) -> pd.DataFrame:
        return pd.DataFrame(
            {key: _column([job.values[key] for job in jobs]) for key in self.keys},
            index=[job.number for job in jobs],
        )

    def _result(self, jobs: list[Job], done: list[Finished], notices: list[str]) -> Result:
        swept = self._swept(jobs)
        metrics = pd.DataFrame(
            [e.metrics for e in done], [e.job.number for e in done], dtype=object
        )
        objective = self.command.composed.objective or (done[0].about["objective"] if done else "")
        summary = swept.assign(status=[job.status for job in jobs])
        taken = {name: f"{name}_metric" for name in ("job", *summary, "folder", "error")}
        summary = summary.join(metrics.convert_dtypes().rename(columns=taken))
        summary = summary.assign(folder=[j.folder for j in jobs], error=[j.error for j in jobs])
        summary = summary.reset_index(names="job")
        findings = swept.loc[metrics.index].assign(finding=[e.about["finding"] for e in done])
        tables = [
            Table("summary", summary, "Each job's values, status and metrics."),
            Table("findings", findings.reset_index(names="job"), "What each job found."),
        ]
        metrics = metrics.astype(float)
        headline = [name for each in done for name in each.about["headline"]]
        plots = self._plots(swept.loc[metrics.index], metrics, objective, headline)
        return Result(
            title=f"{'Search' if self.direction else 'Sweep'} of {self.command.experiment.name}",
            finding=self._finding(jobs, done, metrics, objective),
            sections=[Section("Metrics", plots), Section("Jobs", tables)],
            main_table="summary",
            metrics={},
            objective=objective,
            method=[
                f"Each job ran the experiment {self.command.experiment.name} with its own values "
                f"of {', '.join(self.keys) or 'no key'}. The report in a job's folder gives the "
                "method, and figures=true adds the job's own figures."
            ],
            notices=[*notices, *_failures(jobs), *_shared_notices(done)],
        )

    def _join(self, jobs: list[Job], done: list[Finished]) -> list[Section]:
        """Write the jobs' main tables as one. It may outgrow memory, so only its length is kept."""
        paths: dict[str, dict[int, Path]] = {}
        for each in done:
            name = each.about["main_table"]
            path = self.folder / each.job.folder / table_file(name)
            paths.setdefault(name, {})[each.job.number] = path
        tables = []
        for name, files in paths.items():
            name = f"{name}_joined" if name in ("summary", "findings") else name
            rows = write_parts(_labelled(self._swept(jobs), files), self.stage / table_file(name))
            caption = "The jobs' main tables, joined."
            tables.append(Table(name, pd.DataFrame(index=pd.RangeIndex(rows)), caption, rows=0))
        return [Section("Records", tables)] if tables else []

    def _plots(
        self, swept: pd.DataFrame, metrics: pd.DataFrame, objective: str, headline: list[str]
    ) -> list[Plot]:
        metrics = metrics.dropna(axis="columns", how="all")
        if metrics.empty:
            return []
        plots = []
        if self.direction and objective in metrics:
            draw = partial(plot_search, metrics[objective], self.direction)
            plots.append(Plot("search", draw, f"Each trial's {objective}, and the best so far."))
        for key in [key for key in self.keys if key != "seed"] or self.keys:
            moved = metrics.columns[metrics.groupby(swept[key]).mean().round(12).nunique() > 1]
            names = [
                name for name in dict.fromkeys([objective, *headline, *moved]) if name in metrics
            ]
            chosen = metrics[(names or list(metrics))[:MOST_PANELS]]
            by = None if self.direction else lines_for(swept, key)
            caption = (
                f"The main metrics, and any others that change with {key}. Each point is a job"
            )
            caption += "." if self.direction else ", and the larger marks are means."
            if len(names) > MOST_PANELS:
                caption += f" These are the first {MOST_PANELS} of {len(names)}."
            draw = partial(plot_metrics, swept, chosen, key, by, not self.direction)
            plots.append(Plot(f"metrics_by_{key}", draw, caption))
        return plots

    def _finding(
        self, jobs: list[Job], done: list[Finished], metrics: pd.DataFrame, objective: str
    ) -> str:
        finding = f"{len(metrics):,} of {count(len(jobs), 'job')} finished."
        values = metrics.get(objective, pd.Series()).dropna()
        if values.empty:
            return finding
        labels = {job.number: job.label for job in jobs}
        low, high = (
            f"{number(values[at])} ({labels[at]})" for at in (values.idxmin(), values.idxmax())
        )
        if self.direction:
            lowest = self.direction == "minimize"
            best = values.idxmin() if lowest else values.idxmax()
            found = next(each.about["finding"] for each in done if each.job.number == best)
            return f"{finding} The best {objective} is {low if lowest else high}. {found}"
        if values.nunique() == 1:
            return f"{finding} The objective, {objective}, is {number(values.min())} throughout."
        return f"{finding} The objective, {objective}, ranges from {low} to {high}."

    def _record(self, jobs: list[Job], done: list[Finished]) -> Values:
        swept = {key: list(dict.fromkeys(job.brief[key] for job in jobs)) for key in self.keys}
        settings: Values = flatten(self.command.values)  # a swept group changes several of them
        configs = [flatten(each.about["config"]) for each in done]
        for key in dict.fromkeys(key for config in configs for key in config):
            values = list(dict.fromkeys(shown(config.get(key)) for config in configs))
            settings[key] = values[0] if len(values) == 1 else values
        inputs = {
            (name, file["path"]): file
            for each in done
            for name, file in each.about["inputs"].items()
        }
        return self.clock.record(self.command.typed) | {
            "inputs": {
                f"{name} ({place})" if name in swept else name: file
                for place, ((name, _), file) in enumerate(inputs.items(), 1)
            },
            "config": settings | swept,
        }


def _column(values: Sequence[object]) -> list[object]:
    numbers = all(type(value) in (int, float) for value in values)
    return list(values) if numbers else [shown(value) for value in values]


def _labelled(swept: pd.DataFrame, files: dict[int, Path]) -> Iterator[pd.DataFrame]:
    """Each job's table after its number and values, with every column that any job has."""
    columns = dict.fromkeys(name for path in files.values() for name in read_written(path, 0))
    for job, path in files.items():
        rows = read_written(path).reindex(columns=list(columns))
        labels = swept.loc[[job] * len(rows)].reset_index(names="job")
        yield labels.join(rows, suffixes=("_swept", ""))


def _failures(jobs: list[Job]) -> list[str]:
    """A sentence on each cause."""
    causes: dict[str, list[Job]] = {}
    for job in (job for job in jobs if job.status != "done"):
        ending = "failed:" if job.status == "failed" else "did not end."
        causes.setdefault(f"{ending} {job.error}".rstrip(), []).append(job)
    notices = []
    for cause, (first, *rest) in causes.items():
        others = f" and {len(rest):,} more" if rest else ""
        notices.append(f"Job {first.number} ({first.label}){others} {cause}")
    if len(notices) > MOST_NOTICES:
        notices[MOST_NOTICES:] = ["More jobs did not finish: see summary.csv."]
    return notices


def _shared_notices(done: list[Finished]) -> list[str]:
    counts = Counter(notice for each in done for notice in dict.fromkeys(each.about["notices"]))
    notices = [
        notice if jobs == len(done) else f"In {jobs:,} of {len(done):,} jobs: {notice}"
        for notice, jobs in counts.most_common()
    ]
    if len(notices) > MOST_NOTICES:
        notices[MOST_NOTICES:] = ["The jobs' own reports have more notices."]
    return notices
