"""A DISLEX speaker: the maps and pathways of an architecture, and the life that shaped them."""

from collections.abc import Iterable, Iterator, Mapping, MutableMapping, Sequence
from copy import deepcopy
from dataclasses import asdict, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from simlab import storage
from simlab.dislex.engine.launch import side_by_side, uniform
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network import hearing, saved
from simlab.dislex.network.architecture import papers_architecture
from simlab.dislex.network.attrition import Attrition
from simlab.dislex.network.grid import Activity, Neighbourhood, neighbourhood
from simlab.dislex.network.hearing import Turns
from simlab.dislex.network.inputs import vectors_of
from simlab.dislex.network.layout import L1, L2, SEMANTIC, Layout, Place, Route, Size, Task
from simlab.dislex.network.maps import SelfOrganisingMap
from simlab.dislex.network.model import Life, Model
from simlab.dislex.network.own_rules import Learner
from simlab.dislex.network.pathways import Pathway
from simlab.dislex.network.rules import Hebb, Kohonen
from simlab.errors import UserError, listing
from simlab.seeds import derive

__all__ = ["L1", "L2", "SEMANTIC", "Route", "Speaker", "routes_of"]

FORMAT = 3
RELAY = 0.5  # a map passes on this share of what it receives, so a direct route is the stronger
LATERAL_UNITS = 32  # the most active units of a map, which alone send along lateral connections

Key = TypeVar("Key")
Part = TypeVar("Part", bound=nn.Module)


def routes_of(lexicon: Lexicon) -> tuple[Route, ...]:
    """The pathways of the paper's network, for the languages of this lexicon."""
    return papers_architecture().layout(lexicon.languages).routes


class Speaker(nn.Module):
    """A speaker and the life that they have lived so far.

    With several `lives` of one age it is a population, which learns in one launch on a GPU. Its
    buffers then have the speakers as their first axis, and `members` takes it apart.
    """

    def __init__(
        self, lexicon: Lexicon, model: Model, lives: Sequence[Life], parts: Mapping[str, Any]
    ) -> None:
        super().__init__()
        self.lexicon, self.model, self.lives = lexicon, model, tuple(lives)
        self._modules.update(parts)  # `add_module` would refuse a map that is called `life`
        self._task: Task | None = None

    @classmethod
    def newborn(
        cls,
        lexicon: Lexicon,
        model: Model,
        lives: Sequence[Life],
        device: torch.device | str = "cpu",
    ) -> "Speaker":
        """The speaker, or population, at epoch 0, with all weights uniform on [0, 1]."""
        speaker = cls(lexicon, model, [life.at(0) for life in lives], {})
        layout, parts, place = speaker.layout, speaker._modules, torch.device(device)

        def weights(name: str, *shape: int) -> Tensor:
            keys = [derive(life.seed, life.instance, "start", name) for life in lives]
            return uniform(keys, shape, place).squeeze(0)

        units = model.units_in(layout)
        for layer, vectors in vectors_of(lexicon, layout, place).items():
            start = weights(layout.names[layer], units[layer], vectors.shape[1])
            parts[layout.names[layer]] = SelfOrganisingMap.from_weights(vectors, start)
        for route in layout.routes:
            start = weights(layout.names[route], units[route[0]], units[route[1]])
            parts[layout.names[route]] = Pathway.from_weights(start)
        for each in layout.maps.values():
            if model.retention is not None and each.language is not None:
                ones = torch.ones(len(lives), len(lexicon), device=place).squeeze(0)
                parts[f"{each.name}_attrition"] = Attrition({"hearings": 0 * ones, "access": ones})
        return speaker

    @classmethod
    def from_state(
        cls, lexicon: Lexicon, model: Model, lives: Sequence[Life], state: Mapping[str, Tensor]
    ) -> "Speaker":
        """A speaker on the tensors of a `state_dict`, which are not copied."""
        speaker, states = cls(lexicon, model, lives, {}), dict[str, dict[str, Tensor]]()
        for key, tensor in state.items():
            name, _, buffer = key.rpartition(".")
            states.setdefault(name, {})[buffer] = tensor
        speaker._buffers.update(states.pop("", {}))
        layout = speaker.layout
        vectors = vectors_of(lexicon, layout, next(iter(state.values())).device)
        maps = {layout.names[layer]: each for layer, each in vectors.items()}
        speaker._require_declared(states)
        for name, own in states.items():
            if name in maps:
                speaker._modules[name] = SelfOrganisingMap(maps[name], own)
            else:
                speaker._modules[name] = Attrition(own) if "access" in own else Pathway(own)
        return speaker

    @property
    def layout(self) -> Layout:
        """The maps, pathways, sites and tasks that the architecture gives these languages."""
        return self.model.architecture.layout(self.lexicon.languages)

    @property
    def maps(self) -> MutableMapping[int, SelfOrganisingMap]:
        """The maps, by a number such as `SEMANTIC` or by name. Assign to one to replace it."""
        return _Parts(self, tuple(self.layout.maps))

    @property
    def pathways(self) -> MutableMapping[Route, Pathway]:
        """The pathways, by source and target map. Assign to one to replace it."""
        return _Parts(self, self.routes)

    @property
    def routes(self) -> tuple[Route, ...]:
        """The source and target map of each pathway."""
        return self.layout.routes

    @property
    def life(self) -> Life:
        """The life so far; of a population, its first member's."""
        return self.lives[0]

    @property
    def device(self) -> torch.device:
        """Where the buffers are."""
        return next(iter(self.maps.values())).scales.device

    def shape(self, layer: int) -> Size:
        """A map's rows and columns."""
        return self.layout.maps[layer].size or self.model.size

    def places(self, layer: int) -> Tensor:
        """The row and column of each unit of a map, `[units, 2]`."""
        return torch.cartesian_prod(*map(torch.arange, self.shape(layer))).to(self.device)

    def present(self) -> Neighbourhood:
        """The neighbourhood at the speaker's age."""
        return neighbourhood(self.model, (self.life.epochs,), self.device)

    def activity(self, layer: int) -> Activity:
        """The activation of one map by each word."""
        activity: Activity = self.maps[layer](self._around(layer, (self.life.epochs,)))
        if (layer, layer) not in self.routes:
            return activity
        spread = self.pathways[layer, layer](activity).mul_(self.maps[layer].alive)
        levels = spread.scatter_add_(1, activity.units, activity.levels).div_(2)
        return Activity.strongest(levels, LATERAL_UNITS)

    def forward(self, source: int | str, target: int | str) -> Tensor:
        """What reaches the target map from each word on the source map, `[words, units]`.

        It comes by every route of the task that joins the two, or else by their own pathway.
        """
        route = self.layout.number(source), self.layout.number(target)
        first, *others = map(self._along, self.task_on(route).paths)
        return sum(others, first)

    def task_on(self, route: Route) -> Task:
        """The task that the speaker is `doing` between two maps, or else the layout's first."""
        return self._task if self._task and self._task.route == route else self.layout.task(route)

    def propagate(self, activity: Activity, source: int, target: int) -> Tensor:
        """What one pathway brings its target from any activity of its source, `[rows, units]`."""
        arriving: Tensor = self.pathways[source, target](activity)
        alive = self.maps[target].alive
        arriving = arriving if alive.all() else arriving.mul_(alive)
        if source == target or (target, target) not in self.routes:
            return arriving
        spread = self.propagate(Activity.strongest(arriving, LATERAL_UNITS), target, target)
        return arriving.add_(spread).div_(2)

    def _along(self, path: Sequence[int]) -> Tensor:
        """What one path brings. Each map on the way settles on a word, and passes that word on."""
        arriving = self.propagate(self.activity(path[0]), path[0], path[1])
        for source, target in pairwise(path[1:]):
            peaks, units = arriving.max(1)
            words, activity = self.maps[source].labels(units), self.activity(source)
            levels = activity.levels[words] * RELAY * peaks.clamp(max=1)[:, None]
            arriving = self.propagate(Activity(activity.units[words], levels), source, target)
        return arriving

    def access(self, layer: int) -> Tensor:
        """How much of each word's strength disuse has left on a map, `[words]`, from 0 to 1."""
        attrition: Attrition | None = self._attrition(layer)
        return attrition.access if attrition else torch.ones(len(self.lexicon), device=self.device)

    def live(self, until: int) -> dict[int, Tensor]:
        """Go on learning, in place, up to the age of `until` epochs; return each map's winners."""
        epochs, model = range(self.life.epochs, until), self.model
        if not epochs:
            return {}
        clocks = {hearing.clocks(self.layout, model, life, epochs) for life in self.lives}
        if len(clocks) > 1:
            raise ValueError("The maps of a population must narrow together.")
        ages = dict(zip(self.maps, clocks.pop(), strict=True))
        words = hearing.in_life(self.lexicon, model, self.lives, epochs, self.device)
        winners = self._hear(words, epochs, ages, model.map_rate)
        for layer in self.maps:
            if model.retention and (attrition := self._attrition(layer)):
                attrition.update(words[layer], model.retention, model.relearning)
        self.associate(winners, neighbourhood(model, epochs, self.device))
        self.lives = tuple(life.at(until) for life in self.lives)
        return winners

    def draw_words(self, purpose: str, first: int, exposures: Tensor) -> Tensor:
        """Turns of all words alike, as in treatment, by `exposures[speakers, epochs, languages]`.

        They are those of `SEMANTIC`, `L1` and so on, `[1 + languages, ..., epochs, turns]`, with -1
        for no word. `purpose` names the random stream, and `first` is the first epoch in it.
        """
        return hearing.evenly(self.lexicon, self.lives, purpose, first, exposures.to(self.device))

    def hear(self, words: Turns, around: Neighbourhood, rate: float) -> dict[int, Tensor]:
        """Let maps learn their turns, and return each map's winners. Only their weights change.

        `words` are those of `draw_words`, or a dict of the turns of only the maps that are active.
        """
        if isinstance(words, Tensor):
            words = hearing.by_map(self.layout, words, list(self.maps))
        elif isinstance(words, Mapping):
            idle = torch.full_like(next(iter(words.values())), -1)
            words = {layer: words.get(layer, idle) for layer in self.maps}
        return self._hear(words, around.ages, dict.fromkeys(self.maps, around.ages), rate)

    def _hear(
        self,
        words: Turns,
        epochs: Sequence[float],
        clocks: Mapping[int, Sequence[float]],
        rate: float,
    ) -> dict[int, Tensor]:
        learners = self._learners(epochs)

        def update(layer: int) -> Tensor:
            around = self._around(layer, clocks[layer])
            return self.maps[layer].update(words[layer], around, rate, learners.get(layer))

        return dict(zip(self.maps, side_by_side(update, self.maps, self.device), strict=True))

    def associate(
        self,
        winners: Turns,
        around: Neighbourhood,
        rates: Mapping[Route, float | Tensor] | None = None,
    ) -> None:
        """Let each pathway learn, at the model's rate, in the turns when both its maps are active.

        With `rates`, only its routes learn, each at one rate or at one for each turn.
        """
        maps, learners = self.maps, self._learners(around.ages)

        def update(route: Route) -> None:
            source, target = route
            rate = self.model.pathway_rate if rates is None else rates[route]
            arounds = self._around(source, around.ages), self._around(target, around.ages)
            alive = (maps[source].alive, maps[target].alive)
            turns = winners[source], winners[target]
            self.pathways[route].update(*turns, arounds, rate, alive, learners.get(route))

        side_by_side(update, self.routes if rates is None else rates, self.device)

    def _around(self, layer: int, ages: Sequence[float]) -> Neighbourhood:
        return neighbourhood(self.model, ages, self.device, self.shape(layer))

    def _learners(self, epochs: Sequence[float]) -> dict[Place, Learner]:
        """The parts whose rules are not the paper's, which has kernels."""
        names, learners = self.layout.names, {}
        for place, rule in self.model.rules_in(self.layout).items():
            if type(rule) not in (Kohonen, Hebb):
                route = tuple(names[place].split("_to_"))
                learners[place] = Learner(rule, route, [int(epoch) for epoch in epochs])
        return learners

    def view(self) -> "Speaker":
        """A speaker with these very parts, any of which can be replaced without changing this."""
        other = Speaker(self.lexicon, self.model, self.lives, self._modules)
        other._buffers.update(self._buffers)
        return other

    def doing(self, task: Task) -> "Speaker":
        """The speaker, who takes this task's routes where other tasks join the same two maps."""
        if self._task is None and self.layout.task(task.route) == task:
            return self
        other = self.view()
        other._task = task
        return other

    def with_readout(self, readout: Any) -> "Speaker":
        """A `view` of the speaker, who responds through another read-out."""
        other = self.view()
        other.model = replace(self.model, readout=readout)
        return other

    def clone(self) -> "Speaker":
        """A copy that shares no weights with this speaker."""
        declared, added = self.view(), self._undeclared(self._modules)
        copies = {name: deepcopy(declared._modules.pop(name)) for name in added}
        state = {key: buffer.clone() for key, buffer in declared.state_dict().items()}
        other = Speaker.from_state(self.lexicon, self.model, self.lives, state)
        other._modules.update(copies)
        return other

    def members(self) -> list["Speaker"]:
        """The speakers of a population, as views of its buffers."""
        if len(self.lives) == 1:
            return [self]
        state = self.state_dict()
        rows = zip(*(buffer.unbind() for buffer in state.values()), strict=True)
        return [
            Speaker.from_state(self.lexicon, self.model, [life], dict(zip(state, row, strict=True)))
            for life, row in zip(self.lives, rows, strict=True)
        ]

    @classmethod
    def population(cls, speakers: Sequence["Speaker"]) -> "Speaker":
        """Speakers of one age as a population."""
        first, states = speakers[0], [speaker.state_dict() for speaker in speakers]
        if len(speakers) == 1:
            return first
        state = {key: torch.stack([each[key] for each in states]) for key in states[0]}
        return cls.from_state(first.lexicon, first.model, [s.life for s in speakers], state)

    def stored_state(self) -> storage.Content:
        """The buffers on the CPU, as they are saved and cached."""
        return {key: buffer.cpu() for key, buffer in self.state_dict().items()}

    def save(self, path: str | Path) -> None:
        """Write the speaker, with their lexicon, to one file."""
        self._require_declared(self._modules)
        content = {
            "lexicon": asdict(self.lexicon),
            "model": saved.describe(self.model),
            "life": saved.describe_life(self.life),
            "state": self.stored_state(),
        }
        storage.save(path, "speaker", FORMAT, content)

    @classmethod
    def load(cls, path: str | Path, parts: Iterable[type] = ()) -> "Speaker":
        """Open a saved speaker, without importing or running any code that the file names.

        Args:
            path: The file that `save` wrote.
            parts: The classes of any rules or read-out of your own that the speaker has. Without
                its rule a speaker can be tested and lesioned, but cannot learn.
        """
        content = storage.load(path, "speaker", FORMAT, saved.MIGRATIONS)
        lexicon, model = Lexicon(**content["lexicon"]), saved.restore(content["model"], parts)
        speaker = cls.from_state(lexicon, model, [Life(**content["life"])], content["state"])
        return saved.with_old_readout(speaker, content)

    def _attrition(self, layer: int) -> Any:
        return self._modules.get(f"{self.layout.names[layer]}_attrition")

    def _undeclared(self, modules: Iterable[str]) -> list[str]:
        declared = set(self.layout.names.values())
        return [name for name in modules if name.removesuffix("_attrition") not in declared]

    def _require_declared(self, modules: Iterable[str]) -> None:
        if added := self._undeclared(modules):
            raise UserError(
                f"The speaker's {listing(added)} is not in its architecture, so it could not be "
                "rebuilt. Declare a map or pathway there, and keep tensors with register_buffer."
            )


class _Parts(MutableMapping[Key, Part]):
    """A speaker's maps or pathways by number, so that the speaker alone holds them."""

    def __init__(self, speaker: Speaker, places: Sequence[Key]) -> None:
        self.modules: dict[str, Any] = speaker._modules
        self.layout, self.places = speaker.layout, places

    def _name(self, key: Any) -> str:
        number = self.layout.number
        place: Any = tuple(map(number, key)) if isinstance(key, tuple) else number(key)
        if place not in self.places:
            raise KeyError(key)
        return self.layout.names[place]

    def __getitem__(self, key: Key) -> Part:
        part: Part = self.modules[self._name(key)]
        return part

    def __setitem__(self, key: Key, part: Part) -> None:
        kind = type(self[key])
        if type(part) is not kind:  # a subclass would not survive cloning and saving
            raise TypeError(f"Expected a {kind.__name__}. To change how it learns, give a rule.")
        self.modules[self._name(key)] = part

    def __delitem__(self, key: Key) -> None:
        raise TypeError("A speaker's parts can be replaced or lesioned, but not removed.")

    def __iter__(self) -> Iterator[Key]:
        return iter(self.places)

    def __len__(self) -> int:
        return len(self.places)
