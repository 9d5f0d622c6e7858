"""Config groups: each folder of conf/ offers ready-made choices for one part of a config."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import yaml

from simlab.config.keys import Values, flatten, keys_of
from simlab.data import shipped
from simlab.errors import UserError, suggestion


@dataclass(frozen=True)
class Group:
    name: str
    options: dict[str, Path]

    @cached_property
    def package(self) -> str:
        """The part of a config that it sets, as its files' first line says."""
        text = next(iter(self.options.values())).read_text("utf-8")
        header = re.match(r"# @package (\S+)", text)
        return header[1] if header else self.name

    def values(self, option: str) -> Values:
        """What an option's own file sets, by dotted name."""
        if option not in self.options:
            advice = suggestion(str(option), self.options)
            raise UserError(f"{self.name} has no choice {option}. {advice}")
        try:
            content = dict(yaml.safe_load(self.options[option].read_bytes()) or {})
        except (yaml.YAMLError, TypeError, ValueError):
            raise UserError(
                f"{self.options[option]}: write a line `key: value` for each."
            ) from None
        return flatten(content, f"{self.package}.")


def groups(*own: Path) -> dict[str, Group]:
    """Every group by its name, but Hydra's; with any options in the user's `own` folders."""
    found: dict[str, Group] = {}
    for folder in (shipped("conf"), *own):
        for path in sorted(folder.glob("*/*.yaml")):
            name = path.parent.name
            if found.setdefault(name, Group(name, {})).options.setdefault(path.stem, path) != path:
                raise UserError(f"{path}: simlab has its own {name}={path.stem}. Rename the file.")
    return found


def groups_of(schema: type, *own: Path) -> dict[str, Group]:
    """The groups whose keys a study has."""
    return {
        name: group
        for name, group in groups(*own).items()
        if any(key.startswith(f"{group.package}.") for key in keys_of(schema))
    }
