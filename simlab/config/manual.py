"""What the schemas and experiment files say of themselves: `--help`, and docs/reference.md.

`python -m simlab.config.manual` prints the reference.
"""

import inspect
import shutil
import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from simlab.config.compose import study_defaults
from simlab.config.experiments import (
    MISSING,
    Experiment,
    experiment_files,
    load_experiment,
    question,
)
from simlab.config.groups import groups
from simlab.config.keys import Key, Values, flatten, keys_of, shown
from simlab.studies.schemas.common import StudyConfig

USAGE = """\
simlab: bilingual DISLEX, Rasch models and discourse perplexity for aphasia research.

  python -m simlab experiment=NAME [key=value ...]     run an experiment, or your own FILE.yaml
  python -m simlab experiment=NAME --help              list its keys
  python -m simlab experiment=NAME --cfg job           print its config as an experiment file
  python -m simlab -m experiment=NAME key=a,b,c        run a job for each value
  python -m simlab app [--no-browser]                  run analyses from a page in your browser
  python -m simlab cache [clear]                       see or empty the cache of trained speakers

Results land in a new folder under outputs/, or in hydra.run.dir=FOLDER.

Experiments:
"""
KINDS = {Path: "path", str: "text", bool: "true or false", int: "whole number", float: "number"}
BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


def overview() -> str:
    files = experiment_files().items()
    return USAGE + _columns((name, question(path.read_text("utf-8"))) for name, path in files)


def experiment_help(experiment: Experiment) -> str:
    keys, choices = _defaults(experiment)
    rows = [
        (f"{key.name}={default}", f"{key.field.description or ''} ({_allowed(key)})".strip())
        for key, default in keys
    ]
    heading = f"{experiment.name}: {experiment.question or _summary(experiment)}"
    parts = [textwrap.fill(heading, _width())]
    if choices:
        parts.append(f"Groups, each of which sets several keys at once:\n{_columns(choices)}")
    return "\n\n".join([*parts, f"Keys, with their defaults:\n{_columns(rows)}"])


def reference() -> str:
    """Every experiment and key, in Markdown."""
    experiments = [load_experiment(name) for name in experiment_files()]
    shared = keys_of(StudyConfig)
    lines = [
        "# Reference",
        "",
        "`make reference` writes this page from the schemas and the experiment files.",
        "[Running](running.md) says how to set keys, and [Tables](tables.md) what files may be.",
        "",
        "| Experiment | Question |",
        "|---|---|",
        *(f"| [`{each.name}`](#{each.name}) | {each.question} |" for each in experiments),
        "",
        "## Keys of every experiment",
        *_table((key, shown(key.default)) for key in shared.values() if key.name != "study"),
    ]
    lines += ["", "## Groups", "", "| Choice | Meaning |", "|---|---|"]
    for group in groups().values():
        for option, path in group.options.items():
            lines.append(f"| `{group.name}={option}` | {question(path.read_text('utf-8'))} |")
    for each in experiments:
        lines += ["", f"## {each.name}", "", _summary(each)]
        keys, choices = _defaults(each)
        if choices:
            lines[-1] += f" Its groups: {', '.join(f'`{choice}`' for choice, _ in choices)}."
        lines += _table(row for row in keys if row[0].name not in shared)
    return "\n".join(lines) + "\n"


def _summary(experiment: Experiment) -> str:
    return " ".join((inspect.getdoc(experiment.schema) or "").split())


def _defaults(experiment: Experiment) -> tuple[list[tuple[Key, str]], list[tuple[str, str]]]:
    """Each key with its value, and each group's choice with its options."""
    values, chosen = settings_of(experiment)
    schema: type = experiment.schema
    keys = [key for key in keys_of(schema).values() if key.name != "study"]
    choices = [
        (f"{name}={chosen.get(name) or 'NAME'}", ", ".join(group.options))
        for name, group in experiment.groups.items()
    ]
    return [(key, shown(values.get(key.name, key.default))) for key in keys], choices


def settings_of(experiment: Experiment) -> tuple[Values, Values]:
    """The values that an experiment sets, by dotted name, and its option in each group."""
    composed: Any = OmegaConf.to_container(study_defaults(experiment))
    values = flatten(composed) | dict.fromkeys(experiment.left_open, MISSING)
    return values, composed["hydra"]["runtime"]["choices"]


def _allowed(key: Key) -> str:
    kinds = [*map(str, key.choices), *(name for kind, name in KINDS.items() if kind in key.parts)]
    bounds = [
        f"{words} {bound:,}".removesuffix(".0")
        for name, words in BOUNDS.items()
        for part in key.parts
        if (bound := getattr(part, name, None)) is not None
    ]
    if key.takes_code:
        kinds[kinds.index("text")] = "your own module.Name"
    allowed = ", ".join(kinds + bounds)
    if key.is_list:
        allowed = f"list: {allowed}"
    return f"{key.name}.NAME: {allowed}" if key.is_mapping else allowed


def _table(rows: Iterable[tuple[Key, str]]) -> list[str]:
    lines = ["", "| Key | Default | Values | Meaning |", "|---|---|---|---|"]
    for key, default in rows:
        cells = [f"`{key.name}`", f"`{default}`", _allowed(key), key.field.description or ""]
        lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return lines


def _width() -> int:
    return min(max(shutil.get_terminal_size((100, 24)).columns, 60), 120)


def _columns(rows: Iterable[tuple[str, str]], indent: int = 32) -> str:
    lines = []
    for left, right in rows:
        wrapped = textwrap.wrap(right, _width() - indent)
        beside = wrapped.pop(0) if wrapped and len(left) < indent - 3 else ""
        lines.append(f"  {left:<{indent - 2}}{beside}".rstrip())
        lines += [" " * indent + line for line in wrapped]
    return "\n".join(lines)


if __name__ == "__main__":
    sys.stdout.buffer.write(reference().encode())
