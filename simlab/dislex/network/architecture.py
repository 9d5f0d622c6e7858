"""An architecture: the declaration of a network's maps, pathways, learning and tasks."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from simlab.data import shipped
from simlab.dislex.network.layout import Layout, Map, Route, Situation, Size, Task
from simlab.errors import UserError, suggestion

MAX_UNITS = 16_000  # in one map
NUMBERED = ("semantic", "l1", "l2", "l3", "l4", "l5")  # the maps SEMANTIC, L1 and so on


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """A network, for any number of languages. The arguments are those of its YAML file.

    In a map's name, `L` stands for each language and `K` for each other language. So a bilingual
    speaker's `L_heard` is the two maps `l1_heard` and `l2_heard`. An entry of None is left out.

    Attributes:
        maps: What each map represents: `meaning`, `sounds`, `spellings`, or the name of some
            `vectors` of the lexicon.
        pathways: Each is written as `source -> target`. Its name is a site for lesions.
        learning: For each situation in which words come up, the maps that are active together.
        tasks: Each task's route, such as `L -> semantic -> K`, or a list of routes that are added.
        sizes: The rows and columns of any map that is not of the model's size.
        starts: The epoch at which a situation begins, if not at birth.
        shares: What multiplies a word's chance of coming up in a situation, if not 1.
    """

    maps: Mapping[str, Any]
    pathways: Mapping[str, Any]
    learning: Mapping[str, Any]
    tasks: Mapping[str, Any]
    sizes: Mapping[str, Any] = field(default_factory=dict)
    starts: Mapping[str, Any] = field(default_factory=dict)
    shares: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for part in (each.name for each in fields(self)):
            if not isinstance(given := getattr(self, part), Mapping):
                raise UserError(f"architecture.{part} needs a line `name: value` for each entry.")
            entries = {name: value for name, value in given.items() if value is not None}
            if part in ("pathways", "learning", "tasks", "sizes"):
                entries = {name: _as_tuple(value) for name, value in entries.items()}
            object.__setattr__(self, part, entries)

    def __hash__(self) -> int:
        return hash(frozenset(self.maps))

    @classmethod
    def load(cls, name: str | Path) -> "Architecture":
        """Read one of simlab's architectures, or your own.

        Args:
            name: `kiran2013`, `repetition`, `reading`, `lateral`, or the path of a YAML file.
        """
        own = {path.stem: path for path in sorted(shipped("conf").glob("architecture/*.yaml"))}
        if not (path := own.get(str(name), Path(name))).is_file():
            raise UserError(f"There is no architecture {name}. {suggestion(str(name), own)}")
        try:
            content = dict(yaml.safe_load(path.read_bytes()))
        except (yaml.YAMLError, TypeError, ValueError) as error:
            raise UserError(f"{path} cannot be read as an architecture: {error}") from None
        parts: dict[str, Any] = {each.name: {} for each in fields(cls)}
        _require_known(f"{path}: architecture", content, parts, "part")
        return cls(**parts | content)

    def layout(self, languages: tuple[str, ...]) -> Layout:
        """The network of a speaker of the languages with these codes, L1 first."""
        layouts: dict[tuple[str, ...], Layout] = vars(self).setdefault("_layouts", {})
        if languages not in layouts:
            layouts[languages] = _Builder(self, languages).layout()
        return layouts[languages]


@cache
def papers_architecture() -> Architecture:
    """That of Kiran et al."""
    return Architecture.load("kiran2013")


class _Builder:
    """Fills in an architecture's languages, and refuses a network that could not work."""

    def __init__(self, declared: Architecture, languages: tuple[str, ...]) -> None:
        self.declared, self.languages = declared, languages
        for part in ("maps", "pathways", "learning", "tasks"):
            if not getattr(declared, part):
                raise UserError(f"architecture.{part} is empty. Give it at least one entry.")
        self.maps = self._maps()
        self.numbers = {each.name: layer for layer, each in self.maps.items()}

    def layout(self) -> Layout:
        situations = self._situations()
        bundles = {name: self._bundle(name, situations) for name in self.declared.pathways}
        routes = {route for bundle in bundles.values() for route in bundle}
        tasks = [task for name in self.declared.tasks for task in self._tasks(name, routes)]
        if not tasks:
            raise UserError("Every task of architecture.tasks needs more lexicon.languages.")
        bundles = {name: bundle for name, bundle in bundles.items() if bundle}
        return Layout(self.languages, self.maps, bundles, situations, tuple(tasks))

    def _maps(self) -> dict[int, Map]:
        maps: dict[str, Map] = {}
        for declared, represents in self.declared.maps.items():
            for (name,) in self._expand([declared]):
                maps[name] = self._map(name, str(represents), f"architecture.maps.{declared}")
        for declared, size in self.declared.sizes.items():
            key = f"architecture.sizes.{declared}"
            for (name,) in self._expand([declared]):
                _require_known(key, [name], maps, "map")
                maps[name] = replace(maps[name], size=_size(key, size))
        order = [*NUMBERED, *(name for name in maps if name not in NUMBERED)]
        return {layer: maps[name] for layer, name in enumerate(order) if name in maps}

    def _map(self, name: str, represents: str, key: str) -> Map:
        if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or re.search("_to_|_attrition$", name):
            raise UserError(f"{key}: a map's name takes a-z, 0-9 and _, but not _to_. Rename it.")
        prefix = re.match(r"l([1-9])(_|$)", name)
        language = int(prefix[1]) - 1 if prefix else None
        if language is not None and language >= len(self.languages):
            raise UserError(f"{key}: the speaker has no L{language + 1}. Set lexicon.languages.")
        if language is None and represents in ("sounds", "spellings"):
            raise UserError(f"{key}: {represents} belong to a language. Call the map L_{name}.")
        if name in NUMBERED and represents != (fixed := "sounds" if prefix else "meaning"):
            raise UserError(f"{key}: the map {name} always represents {fixed}. Rename yours.")
        return Map(name, represents, language, None, key)

    def _situations(self) -> tuple[Situation, ...]:
        declared, situations = self.declared, []
        _require_known("architecture.starts", declared.starts, declared.learning, "situation")
        _require_known("architecture.shares", declared.shares, declared.learning, "situation")
        for name, maps in declared.learning.items():
            start, share = declared.starts.get(name, 0), declared.shares.get(name, 1)
            if not (isinstance(start, int) and start >= 0):
                raise UserError(f"architecture.starts.{name} is {start}; it must be an epoch.")
            if not (isinstance(share, int | float) and 0 <= share <= 1):
                raise UserError(f"architecture.shares.{name} is {share}; it must be 0 to 1.")
            groups = self._numbered(f"architecture.learning.{name}", maps)
            active = sorted({layer for group in groups for layer in group})
            situations.append(Situation(name, tuple(active), start, float(share)))
        for layer, each in self.maps.items():
            if not any(layer in situation.maps for situation in situations):
                raise UserError(f"{each.key} would never learn. List it in architecture.learning.")
        return tuple(situations)

    def _bundle(self, name: str, situations: Sequence[Situation]) -> tuple[Route, ...]:
        key, routes = f"architecture.pathways.{name}", []
        if not re.fullmatch(r"\w+(?<!_map)", str(name)):
            raise UserError(f"{key}: a pathway's name is one word, and does not end in _map.")
        for text in self.declared.pathways[name]:
            if len(ends := _steps(text)) != 2:
                raise UserError(f"{key} is {text}. Write it as source -> target.")
            routes += [(source, target) for source, target in self._numbered(key, ends)]
        for route in routes:
            if not any(set(route) <= set(situation.maps) for situation in situations):
                raise UserError(
                    f"{key}: {self._written(route)} would never learn, as its maps are never "
                    "active together. List both in one entry of architecture.learning."
                )
        return tuple(dict.fromkeys(routes))

    def _tasks(self, name: str, routes: set[Route]) -> list[Task]:
        key = f"architecture.tasks.{name}"
        written = [_steps(text) for text in self.declared.tasks[name]]
        if not written or min(map(len, written)) < 2:
            raise UserError(f"{key} has no route. Write one, as in semantic -> L.")
        if len({(steps[0], steps[-1]) for steps in written}) > 1:
            raise UserError(f"{key}: a task's routes must all start at one map and end at one map.")
        tasks = []
        for layers in map(iter, self._numbered(key, [n for steps in written for n in steps])):
            paths = tuple(tuple(next(layers) for _ in steps) for steps in written)
            for step in (step for path in paths for step in pairwise(path) if step not in routes):
                raise UserError(
                    f"{key} has no route: there is no pathway {self._written(step)}. "
                    "Add it to architecture.pathways."
                )
            backwards = [layer for path in paths for layer in reversed(path)]
            tasks.append(Task(name, self._language(backwards), paths))
        if len({task.language for task in tasks}) == len(tasks):
            return tasks
        # With three languages, there are two to translate from into each.
        tasks.sort(key=lambda task: task.route[0])
        return [replace(t, name=f"{name}_from_{self._language(t.paths[0])}") for t in tasks]

    def _language(self, layers: Iterable[int]) -> str:
        """The code of the first language that any of these maps has."""
        places = (self.maps[layer].language for layer in layers)
        return next((self.languages[place] for place in places if place is not None), "")

    def _expand(self, names: Sequence[str]) -> list[tuple[str, ...]]:
        """The names together, once for each language as `L` and each other language as `K`."""
        parts = [str(name).partition("_") for name in names]
        languages, uses_k = NUMBERED[1 : 1 + len(self.languages)], any(p[0] == "K" for p in parts)
        choices = [{"L": a, "K": b} for a in languages for b in languages if (a != b) == uses_k]
        filled = (tuple(c.get(p[0], p[0]) + p[1] + p[2] for p in parts) for c in choices)
        return list(dict.fromkeys(filled))

    def _numbered(self, key: str, names: Sequence[str]) -> list[tuple[int, ...]]:
        groups = self._expand(names)
        _require_known(key, (name for group in groups for name in group), self.numbers, "map")
        return [tuple(self.numbers[name] for name in group) for group in groups]

    def _written(self, route: Route) -> str:
        return " -> ".join(self.maps[layer].name for layer in route)


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list | tuple) else (value,)


def _steps(route: object) -> list[str]:
    return [name.strip() for name in str(route).split("->")]


def _size(key: str, size: tuple[Any, ...]) -> Size:
    if len(size) != 2 or not all(isinstance(side, int) and side > 0 for side in size):
        raise UserError(f"{key} is {list(size)}. Give the rows and the columns, as in [30,40].")
    if (units := size[0] * size[1]) > MAX_UNITS:
        raise UserError(f"{key} makes {units:,} units; a map has at most {MAX_UNITS:,}.")
    return size[0], size[1]


def _require_known(key: str, names: Iterable[str], known: Mapping[str, Any], kind: str) -> None:
    for name in names:
        if name not in known:
            raise UserError(f"{key}: there is no {kind} {name}. {suggestion(str(name), known)}")
