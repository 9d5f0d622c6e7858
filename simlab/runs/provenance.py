"""What a result came from: the config, the inputs' hashes, the versions and the machine."""

import hashlib
import json
import platform
import uuid
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from importlib import metadata
from itertools import islice
from pathlib import Path
from typing import Any

from simlab import __version__, ledger, user_code
from simlab.config.keys import Values, find_key, flatten, plain
from simlab.errors import UserError
from simlab.studies.schemas.common import StudyConfig

LIBRARIES = ("torch", "numpy", "scipy", "pandas", "numba", "lightning", "pyro-ppl")
MAX_FILES = 100_000
MAX_HASHED_BYTES = 200_000_000  # no reader takes more: such a file is a recording beside the data


class Clock:
    """When a run or a sweep started."""

    def __init__(self) -> None:
        self.started = datetime.now().astimezone()

    def record(self, command: str) -> Values:
        return {
            "command": command,
            "started": self.started.isoformat(" ", "seconds"),
            "seconds": round((datetime.now().astimezone() - self.started).total_seconds(), 2),
            "versions": _versions(),
            "platform": platform.platform(),
        }


@dataclass(frozen=True)
class Provenance:
    command: str
    config: StudyConfig
    inputs: dict[str, dict[str, str]]  # by key: the path and its SHA-256
    clock: Clock

    @classmethod
    def start(cls, command: str, config: StudyConfig) -> "Provenance":
        """Note the inputs as they are before the study reads them."""
        inputs = {}
        for name, value in flatten(plain(config)).items():
            key = find_key(type(config), name)
            items = value if isinstance(value, list) else [value]
            for place, item in enumerate(items):
                label = f"{name}[{place}]" if len(items) > 1 else name
                if item and key.is_path:
                    inputs[label] = {"path": item, "sha256": _digest(Path(item))}
                elif key.takes_code and user_code.is_reference(str(item)):
                    source = user_code.digest(user_code.resolve(item, name))
                    unknown = f"not read: {uuid.uuid4()}"  # so that no sweep reuses the job
                    inputs[label] = {"path": item, "sha256": source or unknown}
        return cls(command, config, inputs, Clock())

    @property
    def paths(self) -> list[Path]:
        """Of the inputs."""
        return [Path(file["path"]) for file in self.inputs.values()]

    @property
    def fingerprint(self) -> str:
        """A digest of all that determines the run's files."""
        values = plain(self.config) | {"cache": None, "objective": None}
        text = json.dumps([__version__, values, self.inputs], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()

    def record(self) -> Values:
        known = {"seed": self.config.seed, "inputs": self.inputs, "config": plain(self.config)}
        return self.clock.record(self.command) | known


@cache
def _versions() -> dict[str, Any]:
    versions = {"simlab": __version__, "python": platform.python_version()}
    return versions | {name: metadata.version(name) for name in LIBRARIES}


def _digest(path: Path) -> str:
    """A file's hash; or for a folder, the hash of its data files' names and hashes."""
    if not path.is_dir():
        return _file_digest(path)
    files = list(islice(path.rglob("*"), MAX_FILES + 1))
    if len(files) > MAX_FILES:
        raise UserError(f"{path} has over {MAX_FILES:,} files. Give the folder of the data alone.")
    digest, results = hashlib.sha256(), ledger.results_in(path)
    for file in sorted(files):
        name = file.relative_to(path)
        hidden = any(part.startswith(".") for part in name.parts)
        if file.is_file() and not (hidden or file in results):
            digest.update(f"{name.as_posix()!a} {_file_digest(file)}\n".encode())
    return digest.hexdigest()


def _file_digest(path: Path) -> str:
    with suppress(OSError):  # the study's reader says what is wrong with the path
        status = path.stat()
        if status.st_size > MAX_HASHED_BYTES:
            return f"not hashed: {status.st_size} bytes, changed at {status.st_mtime_ns}"
        if path.is_file():
            return ledger.digest(path)
    return "not read"
