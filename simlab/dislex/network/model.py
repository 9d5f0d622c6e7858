"""What describes a speaker: the model's parameters, and a life of hearing some languages."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any

from simlab.dislex.network.architecture import MAX_UNITS, Architecture, papers_architecture
from simlab.dislex.network.layout import Layout, Place, Size
from simlab.dislex.network.rules import Hebb, Kohonen, MapRule, PathwayRule
from simlab.errors import UserError

MAX_RATE = 0.99
MAX_EPOCHS = 100_000
EPOCHS_A_YEAR = 20  # the paper trains for 800 to 1,700 epochs, for people of about 40 to 85

# The parts of a model that a user can replace, and simlab's own by the names that a config uses.
OWN_PARTS = {
    "map_rule": {"kohonen": "simlab.dislex.network.rules.Kohonen"},
    "pathway_rule": {"hebb": "simlab.dislex.network.rules.Hebb"},
    "readout": {
        "peak": "simlab.dislex.assessment.readouts.Peak",
        "spreading": "simlab.dislex.assessment.spreading.Spreading",
    },
}
# How the spreading model learns. Slow pathways keep a record of how often each word was used.
SPREADING: dict[str, Any] = {
    "pathway_rate": 0.002,
    "frequency_power": 0.3,
    "retention": 4.0,
}

Change = tuple[float, ...]  # an epoch, and the exposure in each language from then on


def require(holds: bool, name: str, value: float, allowed: str) -> None:
    """Raise a `UserError` that says what `name` must be, unless the condition `holds`."""
    if not holds:
        raise UserError(f"{name} is {value:,}; it must be {allowed}.")


@dataclass(frozen=True, kw_only=True)
class Model:
    """The parameters that a speaker's maps and pathways share. The defaults are the paper's.

    Attributes:
        architecture: The maps, pathways and tasks.
        rows: Rows of units in each map that the architecture gives no size.
        columns: Columns of units in each such map.
        map_rate: The maps' learning rate.
        pathway_rate: The pathways' learning rate.
        variance: That of the Gaussian neighbourhood at birth, in units squared.
        half_life: That of the variance, in epochs.
        cutoff: The neighbourhood ends at this many standard deviations.
        frequency_power: A word is heard in proportion to its frequency to this power.
        word_ages: Whether a word waits for its own age of acquisition, if the lexicon gives one.
        retention: An unused word fades over this many epochs for each time that it was heard.
            With None, nothing fades.
        relearning: The share of what has faded that one hearing restores.
        map_rule: How the maps learn.
        pathway_rule: How the pathways learn.
        rules: Rules that take their place at some lesion sites, as in `{"l2_map": Conscience()}`.
        readout: How activity becomes a response; None is the paper's. It has no part in learning.
    """

    architecture: Architecture = field(default_factory=papers_architecture)
    rows: int = 30
    columns: int = 40
    map_rate: float = 0.25
    pathway_rate: float = 0.25
    variance: float = 3.0
    half_life: float = 155.0
    cutoff: float = 3.0
    frequency_power: float = 0.0
    word_ages: bool = False
    retention: float | None = None
    relearning: float = 0.25
    map_rule: MapRule = Kohonen()  # noqa: RUF009
    pathway_rule: PathwayRule = Hebb()  # noqa: RUF009
    rules: Mapping[str, Any] = field(default_factory=dict, hash=False)
    readout: Any = None

    def __post_init__(self) -> None:
        for name in ("rows", "columns", "variance", "half_life", "cutoff"):
            require(getattr(self, name) > 0, f"model.{name}", getattr(self, name), "above 0")
        for name, most in (
            ("map_rate", MAX_RATE),
            ("pathway_rate", MAX_RATE),
            ("frequency_power", 1),
            ("relearning", 1),
        ):
            value = getattr(self, name)
            require(0 <= value <= most, f"model.{name}", value, f"0 to {most}")
        if self.retention is not None:
            require(self.retention > 0, "model.retention", self.retention, "above 0")
        parts = {name: getattr(self, name) for name in OWN_PARTS}
        for name, part in (*parts.items(), *self.rules.items()):
            if isinstance(part, type | str):
                raise UserError(f"{name} is {part!r}. Give an instance of a class, as in Hebb().")
        if not isinstance(self.architecture, Architecture):
            raise UserError('Give the architecture as in Architecture.load("repetition").')
        units = self.units
        require(units <= MAX_UNITS, "model.rows × model.columns", units, f"at most {MAX_UNITS:,}")

    @classmethod
    def spreading(cls, **changes: Any) -> "Model":
        """The model of `dislex=spreading`, with any of its attributes changed."""
        readout = pkgutil.resolve_name(OWN_PARTS["readout"]["spreading"])()
        return cls(**{"readout": readout} | SPREADING | changes)

    @property
    def is_spreading(self) -> bool:
        """Whether the read-out is that of `dislex=spreading`, or derives from it."""
        return isinstance(self.readout, pkgutil.resolve_name(OWN_PARTS["readout"]["spreading"]))

    @property
    def size(self) -> Size:
        """The rows and columns of each map that has no size of its own."""
        return self.rows, self.columns

    @property
    def units(self) -> int:
        """The units in each such map."""
        return self.rows * self.columns

    def units_in(self, layout: Layout) -> dict[int, int]:
        """The units in each map."""
        return {layer: prod(each.size or self.size) for layer, each in layout.maps.items()}

    @property
    def every_rule(self) -> tuple[Any, ...]:
        """The maps' rule, the pathways' rule, and those of single sites."""
        return self.map_rule, self.pathway_rule, *self.rules.values()

    @property
    def has_papers_rules(self) -> bool:
        """Whether all learning runs as kernels."""
        return all(type(rule) in (Kohonen, Hebb) for rule in self.every_rule)

    def rules_in(self, layout: Layout) -> dict[Place, Any]:
        """The rule of each map and pathway. That of a single pathway overrides its bundle's."""
        rules: dict[Place, Any] = dict.fromkeys(layout.maps, self.map_rule)
        rules.update(dict.fromkeys(layout.routes, self.pathway_rule))
        for site in sorted(self.rules, key=lambda name: name not in layout.sites):
            for place in layout.site(site, f"model.rules.{site}"):
                method = "move" if isinstance(place, int) else "connect"
                if not hasattr(self.rules[site], method):
                    raise UserError(f"model.rules.{site} must be a class with a method {method}.")
                rules[place] = self.rules[site]
        return rules


@dataclass(frozen=True, kw_only=True, order=True)
class Life:
    """What one speaker hears, and for how long. The defaults are the reference speaker.

    Attributes:
        delay: Epochs before L2 begins.
        exposure_l1: A word's chance per epoch in L1.
        exposure_l2: The same in L2, which a monolingual speaker never hears.
        further: The delay and the exposure of L3, L4 and L5. One with none is heard as L2 is.
        changes: Later exposures, each as (epoch, in L1, in L2, and so on), in order.
        seed: With `instance`, it fixes the random start and the order of the words.
        instance: Tells apart the speakers of one seed.
        epochs: The length of the life.
    """

    delay: int = 100
    exposure_l1: float = 0.2
    exposure_l2: float = 0.25
    further: tuple[tuple[int, float], ...] = ()
    changes: tuple[Change, ...] = ()
    seed: int = 0
    instance: int = 0
    epochs: int = 1100

    def __post_init__(self) -> None:
        lengths = [("epochs", self.epochs), ("delay", self.delay)]
        for name, length in (*lengths, *(("further", delay) for delay, _ in self.further)):
            require(0 <= length <= MAX_EPOCHS, f"speaker.{name}", length, f"0 to {MAX_EPOCHS:,}")
        for _, *exposures in self.periods():
            for language, exposure in enumerate(exposures, 1):
                require(0 <= exposure <= 1, f"speaker.exposure_l{language}", exposure, "0 to 1")
        if any(len(change) != len(self.periods()[0]) for change in self.changes):
            raise UserError("Each of a life's changes needs an epoch and each language's exposure.")
        epochs = [change[0] for change in self.changes]
        if epochs != sorted(set(epochs)):
            raise UserError(f"A life's changes are at epochs {epochs}. Put them in order.")

    def at(self, epochs: int) -> "Life":
        """The same life at another age."""
        return replace(self, epochs=epochs)

    def periods(self) -> list[Change]:
        """The exposures from birth and after each change, before the delays hold any back."""
        further = (exposure for _, exposure in self.further)
        return [(0, self.exposure_l1, self.exposure_l2, *further), *self.changes]

    @property
    def delays(self) -> tuple[int, ...]:
        """The epoch at which each language begins."""
        return 0, self.delay, *(delay for delay, _ in self.further)
