"""The maps, pathways and tasks that an architecture gives a speaker of certain languages."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from simlab.errors import UserError, suggestion

# Maps are numbered. These always hold the meanings and each language's spoken words.
SEMANTIC, L1, L2, L3, L4, L5 = range(6)

Route = tuple[int, int]  # a source map and a target map
Place = int | Route  # a map or a pathway
Size = tuple[int, int]  # rows and columns


@dataclass(frozen=True)
class Map:
    """One map of a speaker."""

    name: str
    represents: str  # meaning, sounds, spellings, or the name of some of the lexicon's `vectors`
    language: int | None  # 0 is L1
    size: Size | None  # None is the model's
    key: str  # the config key that declared it, for messages


@dataclass(frozen=True)
class Situation:
    """Maps that are active together in learning, from the epoch `start`."""

    name: str
    maps: tuple[int, ...]
    start: int
    share: float  # multiplies a word's chance of coming up


@dataclass(frozen=True)
class Task:
    """A test in one language. Each of its `paths` leads from the same map to the same map."""

    name: str
    language: str  # its code; empty for a task that uses no language
    paths: tuple[tuple[int, ...], ...]

    @property
    def route(self) -> Route:
        """The map that is given the word, and the map that responds."""
        return self.paths[0][0], self.paths[0][-1]

    def uses(self, place: Place) -> bool:
        """Whether a path goes through this map or pathway, or through these lateral connections."""
        if isinstance(place, tuple) and place[0] != place[1]:
            return any(place in pairwise(path) for path in self.paths)
        layer = place if isinstance(place, int) else place[0]
        return any(layer in path for path in self.paths)


@dataclass(frozen=True, eq=False)
class Layout:
    """An `Architecture` with each language filled in, and its maps numbered."""

    languages: tuple[str, ...]
    maps: Mapping[int, Map]
    bundles: Mapping[str, tuple[Route, ...]]  # the pathways, under their declared names
    situations: tuple[Situation, ...]
    tasks: tuple[Task, ...]

    @cached_property
    def routes(self) -> tuple[Route, ...]:
        """The source and target of each pathway."""
        return tuple(dict.fromkeys(route for own in self.bundles.values() for route in own))

    @cached_property
    def names(self) -> dict[Place, str]:
        """Each map's and pathway's name as a submodule, such as `l1` and `semantic_to_l1`."""
        maps = {layer: each.name for layer, each in self.maps.items()}
        pathways = {route: f"{maps[route[0]]}_to_{maps[route[1]]}" for route in self.routes}
        return dict([*maps.items(), *pathways.items()])

    @cached_property
    def sites(self) -> dict[str, tuple[Place, ...]]:
        """The sites that a sweep damages: each bundle of pathways, and each map."""
        return {**self.bundles, **{f"{self.names[layer]}_map": (layer,) for layer in self.maps}}

    def site(self, name: str, key: str = "lesion.sites") -> tuple[Place, ...]:
        """What one of `sites` covers; or one pathway alone, such as `semantic_to_l1`."""
        known = {self.names[route]: (route,) for route in self.routes} | self.sites
        if name not in known:
            who = "A monolingual speaker" if len(self.languages) == 1 else "This speaker"
            raise UserError(f"{key}: {who} has no lesion site {name!r}. {suggestion(name, known)}")
        return known[name]

    def number(self, name: int | str) -> int:
        """A map's number, from its name or its number."""
        if not isinstance(name, str):
            return name
        numbers = {each.name: layer for layer, each in self.maps.items()}
        if name not in numbers:
            raise UserError(f"The speaker has no map {name}. {suggestion(name, numbers)}")
        return numbers[name]

    def label(self, layer: int) -> str:
        """What tables call a map: its name, with its language's code in place of `l1`."""
        name, language = self.maps[layer].name, self.maps[layer].language
        return name if language is None else self.languages[language] + name[2:]

    def language(self, place: Place) -> int | None:
        """A map's language, where 0 is L1. A pathway has its target's, or else its source's."""
        layers = [place] if isinstance(place, int) else place[::-1]
        languages = (self.maps[layer].language for layer in layers)
        return next((each for each in languages if each is not None), None)

    def standard(self, route: Route) -> Route:
        """The route of the paper's network whose responses are coded as this route's are."""
        spoken, target = L1 + (self.language(route) or 0), self.maps[route[1]]
        is_a_form = target.language is not None and target.represents != "meaning"
        return (SEMANTIC, spoken) if is_a_form else (spoken, SEMANTIC)

    def task(self, route: Route | Task) -> Task:
        """The first task that runs between these two maps, or else the pathway itself as a task."""
        if isinstance(route, Task):
            return route
        declared = (task for task in self.tasks if task.route == route)
        return next(declared, None) or Task(self.names[route], "", (route,))

    def route_of(self, name: str, language: str) -> Route:
        """The two ends of a task, such as comprehension, in the language with this code."""
        for task in self.tasks:
            if (task.name, task.language) == (name, language):
                return task.route
        raise UserError(f"This needs the task {name} in {language}. Add it to architecture.tasks.")
