"""The cache of trained speakers. It only saves time, so no fault in it ever fails a run."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from simlab import storage
from simlab.errors import UserError
from simlab.phrases import count
from simlab.runs.locks import locked

KIND, VERSION = "cache entry", 1
ENTRY = f"{64 * '[0-9a-f]'}.entry"  # the folder may hold a user's files too
DEFAULT_GIGABYTES = 4
MOST_LOCKS = 100  # each is an open file, and macOS allows 256
ABANDONED_SECONDS = 3600  # a partial file this old has lost its writer


@dataclass(frozen=True)
class DiskCache:
    """A `storage.Cache` with a file for each entry. The least recently used go first."""

    folder: Path
    limit: int = DEFAULT_GIGABYTES * 10**9  # bytes

    @classmethod
    def for_user(cls) -> "DiskCache":
        """The user's cache, as `SIMLAB_CACHE` and `SIMLAB_CACHE_GB` place and bound it."""
        folder = os.environ.get("SIMLAB_CACHE") or platformdirs.user_cache_dir("simlab", False)
        size = os.environ.get("SIMLAB_CACHE_GB") or DEFAULT_GIGABYTES
        try:
            return cls(Path(folder).expanduser(), int(float(size) * 1e9))
        except (ValueError, OverflowError):
            raise UserError(f"SIMLAB_CACHE_GB={size}: give gigabytes, such as 20.") from None

    def get(self, key: str) -> storage.Content | None:
        path = self._path(key)
        try:
            content = storage.load(path, KIND, VERSION)
        except UserError:
            return None
        with suppress(OSError):
            os.utime(path)
        return content

    def put(self, key: str, content: storage.Content) -> None:
        with suppress(OSError):
            storage.save(self._path(key), KIND, VERSION, content)
        self._trim(self.limit)

    @contextmanager
    def lock(self, keys: Iterable[str]) -> Iterator[None]:
        with ExitStack() as held:
            for key in sorted(set(keys))[:MOST_LOCKS]:  # in one order, so none waits in a circle
                held.enter_context(locked(self._lock_path(key)))
            yield

    def clear(self) -> None:
        self._trim(-1)

    def describe(self) -> str:
        sizes = [status.st_size for _, status in self._files(ENTRY)]
        return (
            f"{self.folder}: {count(len(sizes), 'entry', 'entries')}, "
            f"{sum(sizes) / 1e9:.2f} GB of at most {self.limit / 1e9:g} GB."
        )

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.entry"

    def _lock_path(self, key: str) -> Path:
        return self.folder / "locks" / f"{key}.lock"

    def _files(self, pattern: str) -> Iterator[tuple[Path, os.stat_result]]:
        for path in self.folder.glob(pattern):
            with suppress(OSError):  # another process may remove it first
                yield path, path.stat()

    def _trim(self, limit: int) -> None:
        unwanted = [
            path
            for path, status in self._files(storage.SCRATCH)
            if status.st_mtime < time.time() - ABANDONED_SECONDS
        ]
        total = 0
        for path, status in sorted(self._files(ENTRY), key=lambda file: -file[1].st_mtime_ns):
            total += status.st_size
            if total > limit:
                unwanted += [path, self._lock_path(path.stem)]
        for path in unwanted:
            with suppress(OSError):
                path.unlink()
