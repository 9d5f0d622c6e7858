"""Embedded defaults. Each folder's README says where its files come from."""

from pathlib import Path

FOLDER = Path(__file__).parent


def shipped(name: str) -> Path:
    """`conf` or `experiments`: inside the package once installed, and beside it in a checkout."""
    package = FOLDER.parent
    return package / name if (package / name).is_dir() else package.parent / name
