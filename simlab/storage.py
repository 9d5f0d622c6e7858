"""Saved files: written whole or not at all, versioned, and opened without running code."""

import os
import pickle
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Protocol

from simlab.errors import UserError

DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    pickle.UnpicklingError,
    EOFError,
    RuntimeError,
    OSError,
    ValueError,
)
DOS_FOLDER = 0x10  # a flag outside the checksums, under which torch leaves a tensor unfilled

SCRATCH = f".{12 * '[0-9a-f]'}.partial"  # matches the names of files that are being written

Content = dict[str, Any]
"""Tensors, numbers, strings, and lists and dicts of them: what `weights_only` can load."""

Migration = Callable[[Content], Content]


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` once the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:12]}.partial")
    try:
        yield scratch
        os.replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def save(path: str | Path, kind: str, version: int, content: Content) -> None:
    """Write a file of some kind, such as "speaker", in that version of its format."""
    import torch

    with atomic(Path(path)) as scratch, scratch.open("wb") as file:
        try:
            torch.save({"simlab": kind, "version": version, "content": content}, file)
        except RuntimeError as error:  # torch hides a full disk, or Ctrl-C, behind its clean-up
            raise error.__context__ or error from None


def load(
    path: str | Path, kind: str, version: int, migrations: Sequence[Migration] = ()
) -> Content:
    """Read what `save` wrote, onto the CPU and in the present `version` of its format.

    `migrations` has a step for each older version: the first from 1 to 2, the next from 2 to 3.
    """
    assert len(migrations) == version - 1, f"each older {kind} format needs a migration"
    import torch

    try:
        # torch ignores the archive's checksums, and would return damaged numbers.
        with zipfile.ZipFile(path) as archive:
            folders = any(part.external_attr & DOS_FOLDER for part in archive.infolist())
            if folders or archive.testzip() is not None:
                raise zipfile.BadZipFile
        saved = torch.load(path, map_location="cpu", weights_only=True)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise UserError(f"{path}: {error.strerror}. Give the path of a {kind} file.") from None
    except DAMAGE:
        raise UserError(
            f"{path} is damaged, or is not a {kind} file that simlab saved. Save it again."
        ) from None
    if not isinstance(saved, dict) or saved.get("simlab") != kind:
        raise UserError(f"{path} is not a {kind} file that simlab saved. Give the path of one.")
    if saved["version"] > version:
        raise UserError(
            f"{path} has {kind} format {saved['version']}, and this simlab reads formats up to "
            f"{version}. Upgrade simlab."
        )
    content: Content = saved["content"]
    for migrate in migrations[saved["version"] - 1 :]:
        content = migrate(content)
    return content


class Cache(Protocol):
    """Keeps costly results between runs, under a hex digest of all that determines them."""

    def get(self, key: str) -> Content | None:
        """The entry, or None where it is absent or damaged."""

    def put(self, key: str, content: Content) -> None: ...

    def lock(self, keys: Iterable[str]) -> AbstractContextManager[object]:
        """Keep other processes waiting while this one computes these entries."""
