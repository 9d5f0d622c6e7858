"""What simlab wrote in a folder of results, so that it can tell its own files from a user's.

The ledger is a hidden file with a line for each file: its relative path and its SHA-256. simlab
removes only what the ledger proves to be its own, and reads none of that as data.
"""

import hashlib
import json
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from simlab.storage import atomic

LEDGER = ".simlab"
MARKER = "provenance.json"  # the last file of a finished run
REPORT = "report.html"
# The files of a run that its report does not link:
UNLINKED = [MARKER, REPORT, "metrics.json", "*.yaml", "model.arpa", "lexicon_template.csv"]
UNLINKED += ["**/*.pt", "events.out.tfevents.*", "projector*/*", "*.pbtxt", "errors/job_*.txt"]
# In place of a digest:
GROWING = "growing"  # TensorBoard's live file, which its unique name shows to be simlab's
TO_FILL_IN = "to fill in"  # a file of questions, which is no data and is never removed


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def record(folder: Path, digests: dict[str, str]) -> None:
    """Add files by their relative paths. Appending lets several jobs share one ledger."""
    with (folder / LEDGER).open("a", encoding="utf-8") as ledger:
        ledger.write(_lines(digests))


def _lines(digests: dict[str, str]) -> str:
    return "".join(f"\n{json.dumps(entry)}" for entry in digests.items())


def entries(folder: Path) -> dict[str, str]:
    """Each file's digest, by its relative path. A damaged line proves nothing."""
    found = {}
    with suppress(OSError):
        for line in (folder / LEDGER).read_bytes().splitlines():
            with suppress(ValueError, TypeError):
                name, sha256 = json.loads(line)
                if not (Path(name).anchor or ".." in Path(name).parts):
                    found[name] = sha256
    return found


def is_unchanged(path: Path, sha256: str) -> bool:
    """Whether the file is there as it was written."""
    try:
        return not path.is_symlink() and sha256 in (digest(path), GROWING)
    except OSError:
        return False


def withdraw(folder: Path, inputs: Collection[Path]) -> None:
    """Remove simlab's own files, apart from any that has been changed or is among the inputs."""
    listed, kept = entries(folder), {}
    spared = {path.resolve() for path in inputs}
    for name, sha256 in reversed(listed.items()):  # the marker of a finished run goes first
        path = folder / name
        if not path.is_file():
            continue
        # An input may be a folder of these results, such as that of the saved speakers.
        own_places = [path, *path.parents[: len(Path(name).parts) - 1]]
        is_input = any(place.resolve() in spared for place in own_places)
        emptied = not path.stat().st_size and not path.is_symlink()  # as a crash leaves a file
        if is_input or not (emptied or is_unchanged(path, sha256)):
            kept[name] = sha256
            continue
        path.unlink()
        with suppress(OSError):  # until one holds something else
            for place in own_places[1:]:
                place.rmdir()
    if listed:
        with atomic(folder / LEDGER) as scratch:
            scratch.write_text(_lines(kept), "utf-8")


def results_in(root: Path) -> set[Path]:
    """The files under a folder of inputs that are simlab's results, and so are no data."""
    # Beside the data, a changed file may be the user's own under the same name.
    results = {
        root / name
        for name, sha256 in entries(root).items()
        if sha256 == TO_FILL_IN or is_unchanged(root / name, sha256)
    }
    for ledger in root.glob(f"*/**/{LEDGER}"):
        results |= {ledger.parent / name for name in entries(ledger.parent)}
    for marker in root.rglob(MARKER):
        if marker not in results:
            results |= _without_ledger(marker.parent)
    return results


def _without_ledger(folder: Path) -> set[Path]:
    """The results of an earlier release, or of a copy that has lost its hidden files."""
    try:
        json.loads((folder / MARKER).read_bytes())["versions"]["simlab"]
    except (OSError, ValueError, KeyError, TypeError):
        return set()
    try:  # the report links each table and figure
        links = re.findall('class="file" href="(.*?)"', (folder / REPORT).read_text("utf-8"))
        files = {folder / unquote(link) for link in links}
    except (OSError, ValueError):
        files = set(folder.glob("*.csv"))
    return files.union(*map(folder.glob, UNLINKED))
