"""One piece of the user's work: a folder with their uploads, an experiment file and its results.

All that the page knows is in that folder, so a reload loses nothing and two tabs share nothing.
"""

import re
import secrets
import shutil
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO

import yaml
from omegaconf import OmegaConf

from simlab import ledger
from simlab.app.analyses import USUAL
from simlab.config.compose import escaped
from simlab.config.experiments import load_experiment
from simlab.config.keys import Values, find_key, keys_of
from simlab.errors import UserError, listing
from simlab.runs.names import WINDOWS_DEVICES
from simlab.storage import atomic

HOME = Path("outputs", "app")
EXPERIMENTS = {name: load_experiment(name) for name in USUAL}


class Work:
    def __init__(self, experiment_file: Path) -> None:
        self.file, self.folder = experiment_file.absolute(), experiment_file.absolute().parent
        self.name, self.experiment = self.folder.name, EXPERIMENTS[self.file.stem]
        self.inputs, self.results = self.folder / "inputs", self.folder / "results"
        self.log, self.usual = self.folder / "log.txt", USUAL[self.file.stem].split()
        schema: type = self.experiment.schema
        self.keys = keys_of(schema)

    @property
    def choices(self) -> Values:
        """The keys and groups that the user has set, by their dotted names."""
        content = yaml.safe_load(self.file.read_bytes())
        groups = [entry for entry in content.pop("defaults") if isinstance(entry, dict)]
        values: Any = OmegaConf.to_container(OmegaConf.create(content), resolve=True)
        return {name.split()[-1]: entry[name] for entry in groups for name in entry} | values

    def choose(self, changes: Values) -> None:
        """Set keys and groups; None restores a default. No path is typed here, and no code."""
        for name in changes.keys() - self.experiment.groups.keys():
            key = find_key(self.experiment.schema, name)
            own = [value for value in as_list(changes[name]) if value not in key.choices]
            if own and (key.takes_code or key.is_path or name == "study"):
                raise UserError(f"{name}={own[0]} can be set only from a terminal.")
        self.write(self.choices | changes)

    def write(self, choices: Values) -> None:
        values = {name: value for name, value in choices.items() if value is not None}
        groups = [{f"override {n}": values.pop(n)} for n in self.experiment.groups if n in values]
        content = {"defaults": [self.experiment.name, *groups, "_self_"]} | escaped(values)
        with atomic(self.file) as scratch:
            scratch.write_bytes(yaml.safe_dump(content, encoding="utf-8", allow_unicode=True))

    @property
    def given(self) -> list[str]:
        """The keys that have files."""
        return [key for key in self.keys if (self.inputs / key).is_dir()]

    def uploads(self, *keys: str) -> str:
        """The names of the files and folders that were given for these keys."""
        return listing([path.name for key in keys for path in (self.inputs / key).glob("*")], 4)

    def add(self, key: str, files: Iterable[tuple[str, BinaryIO]]) -> None:
        """Store files for a key, each under the relative path that the browser gave."""
        if key not in self.keys or not self.keys[key].is_path:
            raise UserError(f"{key} takes no file.")
        folder = self.inputs / key
        try:
            for name, content in files:
                path = folder.joinpath(*map(_safe_part, name.split("/")))
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("xb") as file:
                    shutil.copyfileobj(content, file)
        except OSError as error:
            raise UserError(f"{name} was not added, nor any after it: {error.strerror}.") from None
        finally:
            if inside := list(folder.glob("*")):
                self.write(self.choices | {key: str(folder if inside[1:] else inside[0])})

    def remove(self, key: str) -> None:
        """Delete the copies of the files that were given for a key."""
        if key in self.given:
            shutil.rmtree(self.inputs / key)
        self.write(self.choices | {key: None})

    def copy(self, without: str = "") -> "Work":
        """A new work with the same choices and files, but for those of one key."""
        copy, choices = begin(self.experiment.name), self.choices
        for key in self.given:
            within = Path(choices.pop(key)).relative_to(self.folder)
            if key != without:
                shutil.copytree(self.inputs / key, copy.inputs / key)
                choices[key] = str(copy.folder / within)
        copy.write(choices)
        return copy

    def delete(self) -> None:
        """Delete the uploads and results. Whatever the user has put in the folder stays."""
        for key in self.given:
            self.remove(key)
        ledger.withdraw(self.results, inputs=())
        for file in (self.results / ledger.LEDGER, self.results / ".lock", self.log, self.file):
            file.unlink(missing_ok=True)
        for folder in (self.results, self.inputs, self.folder):
            with suppress(OSError):
                folder.rmdir()


def begin(experiment: str) -> Work:
    name = f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{secrets.token_hex(2)}"
    work = Work(HOME / name / f"{experiment}.yaml")
    work.folder.mkdir(parents=True, mode=0o700)
    work.write({})
    return work


def every_work() -> dict[str, Work]:
    """By name, the newest first."""
    files = sorted(HOME.glob("*/*.yaml"), reverse=True)
    return {file.parent.name: Work(file) for file in files if file.stem in USUAL}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _safe_part(name: str) -> str:
    """A name that any system accepts, changed as little as may be, as it can be a person's id."""
    name = re.sub(r'[\x00-\x1f<>:"\\|?*]|[. ]$', "_", name)
    return f"_{name}" if not name or re.match(WINDOWS_DEVICES, name) else name
