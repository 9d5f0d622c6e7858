"""Paths as reports, a sweep's tables and TensorBoard show them: without the user's folders.

A folder is often named after a patient or a clinic, and these files are passed on.
"""

import os
import re
import shlex
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from simlab.config.compose import Command, absolute
from simlab.config.keys import map_texts

FOLDER = "[folder]"
FOLDER_KEY = r"hydra\.(searchpath|.*(dir|folder))"


@dataclass(frozen=True)
class Privacy:
    """Knows every path that a command was given, and takes their folders out of text."""

    typed: str
    inputs: dict[str, list[str]]  # by key, with every value of a sweep
    others: tuple[Path, ...]  # files and folders that are no key's

    @classmethod
    def of(cls, command: Command) -> "Privacy":
        places = [command.folder, *command.experiment.folders, Path.cwd(), Path("~")]
        return cls(command.typed, command.inputs, tuple(map(absolute, places)))

    def including(self, paths: Iterable[Path]) -> "Privacy":
        return replace(self, others=(*self.others, *paths))

    def hide(self, text: str) -> str:
        """The text with each path cut down to its file's name."""
        if os.sep not in text:
            return text
        return self._folders.sub(lambda found: "" if found["inside"] else FOLDER, text)

    def label(self, key: str, value: object) -> object:
        """A key's value. Paths of one name are numbered in the order of the command."""
        return map_texts(lambda text: self._labels.get((key, text)) or self.hide(text), value)

    @property
    def command(self) -> str:
        """The command as it was typed, apart from its paths."""
        words = shlex.split(self.typed)
        for place, word in enumerate(words):
            key, sign, value = word.partition("=")
            name = key.lstrip("+")
            if words[place - 1] in ("-cd", "--config-dir"):
                words[place] = FOLDER
            elif sign and re.fullmatch(f"-cd|--config-dir|{FOLDER_KEY}", name):
                words[place] = f"{key}={FOLDER}"
            elif name == "experiment":
                words[place] = f"{key}={Path(value).name}"
            elif paths := [path for (each, path) in self._labels if _is_under(each, name)]:
                names = dict.fromkeys(_name(absolute(path)) for path in paths)
                words[place] = f"{key}={','.join(names)}"
            else:
                words[place] = self.hide(word)
        return shlex.join(words)

    @cached_property
    def _labels(self) -> dict[tuple[str, str], str]:
        labels = {}
        for key, paths in self.inputs.items():
            names = {path: _name(absolute(path)) for path in paths}
            totals, seen = Counter(names.values()), Counter[str]()
            for path, name in names.items():
                seen[name] += 1
                label = f"{name} ({seen[name]})" if totals[name] > 1 else name
                labels[key, path] = labels[key, str(absolute(path))] = label
        return labels

    @cached_property
    def _folders(self) -> re.Pattern[str]:
        paths = [*(absolute(path) for each in self.inputs.values() for path in each), *self.others]
        paths += [path.resolve() for path in paths]
        folders = {path if _name(path) == FOLDER else path.parent for path in paths}
        names = sorted((str(folder) for folder in folders if folder.name), key=len, reverse=True)
        any_folder = "|".join(map(re.escape, names)) or "(?!)"
        return re.compile(rf"(?<![\w./])(?:{any_folder})(?:(?P<inside>[/\\])|(?![\w-]))")


def _name(path: Path) -> str:
    """A file's name. A path that leads nowhere is taken for a folder's, unless it has a suffix."""
    is_file = os.path.isfile(path) or (path.suffix and not os.path.isdir(path))
    return path.name if is_file else FOLDER


def _is_under(key: str, name: str) -> bool:
    return f"{key}.".startswith(f"{name}.")
