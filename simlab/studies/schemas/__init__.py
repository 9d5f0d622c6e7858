"""Finds each study's keys, and holds those that several share."""

from importlib import import_module
from pathlib import Path

from simlab import studies
from simlab.studies.schemas.common import StudyConfig


def schemas() -> dict[str, type[StudyConfig]]:
    """The schema of every study, by the name of the package in `simlab.studies` that runs it."""
    return {name: schema for name in _names() if (schema := schema_of(name))}


def schema_of(study: str) -> type[StudyConfig] | None:
    """One study's schema, if there is such a study. Its work is not imported."""
    if study not in _names():
        return None
    declared = vars(import_module(f"simlab.studies.{study}.keys")).values()
    return next(each for each in declared if _study_of(each) == study)


def _names() -> list[str]:
    files = (file for folder in studies.__path__ for file in Path(folder).glob("*/keys.py"))
    return sorted(file.parent.name for file in files)


def _study_of(declared: object) -> str | None:
    fields = getattr(declared, "__pydantic_fields__", {})
    return fields["study"].default if "study" in fields else None
