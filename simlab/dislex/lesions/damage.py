"""Lesions: a kind of damage, at a site of one speaker."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import partial
from inspect import signature
from typing import Any

from torch import Tensor

from simlab import user_code
from simlab.dislex.engine.launch import uniform
from simlab.dislex.lesions.kinds import Chance, Damage, Diffuse, Focal, MapOrPathway, Noise
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.architecture import papers_architecture
from simlab.dislex.network.layout import Place
from simlab.dislex.network.speaker import Speaker
from simlab.errors import UserError, suggestion
from simlab.seeds import derive

SITES = papers_architecture().layout(("l1", "l2")).sites  # those of the paper's speaker
DAMAGE: dict[str, Damage] = {"noise": Noise(), "diffuse": Diffuse(), "focal": Focal()}


def lesion(
    speaker: Speaker,
    site: str = "production",
    damage: str | Damage = "noise",
    strength: float = 0.3,
    *,
    scale_l1: float = 1.0,
    scale_l2: float = 1.0,
) -> Speaker:
    """Damage a copy of the speaker.

    Args:
        speaker: Who stays as they are.
        site: A map, such as `semantic_map`; pathways by their declared name, such as `production`;
            or one pathway, such as `semantic_to_l1`.
        damage: `noise`, `diffuse`, `focal`, or a `Damage` of your own.
        strength: σ for noise, and the fraction lost for the other two.
        scale_l1: Multiplies the strength in L1's parts.
        scale_l2: The same for L2's.

    Returns:
        The damaged copy.
    """
    return Lesion(speaker, site, damage).at(strength, scale_l1, scale_l2).clone()


def damage_of(damage: str | Damage) -> Damage:
    """The kind of damage that a config names: one of `DAMAGE`, or a user's `module.Name`."""
    if isinstance(damage, Damage):
        return damage
    if not isinstance(damage, str):
        raise UserError(f"The damage is {damage!r}. Give a name, or an instance of a Damage.")
    if damage in DAMAGE:
        return DAMAGE[damage]
    if not user_code.is_reference(damage):
        raise UserError(f"There is no lesion damage {damage!r}. {suggestion(damage, DAMAGE)}")
    kind = user_code.resolve(damage, "lesion.damage")
    if not (isinstance(kind, type) and issubclass(kind, Damage)):
        raise UserError(f"lesion.damage={damage} must be a subclass of simlab.dislex.Damage.")
    try:
        signature(kind).bind()
    except TypeError as error:
        raise UserError(f"lesion.damage={damage} is {error}. Give that a default.") from None
    return kind()


def check_site(lexicon: Lexicon, site: str) -> None:
    """Refuse a site that the paper's network lacks, with the languages of this lexicon."""
    papers_architecture().layout(lexicon.languages).site(site)


def check_scale(lexicon: Lexicon, scale_l2: float) -> None:
    """Refuse a scale for a second language that speakers of this lexicon lack."""
    if scale_l2 != 1 and len(lexicon.languages) == 1:
        raise UserError("A monolingual speaker has no L2 for scale_l2 to scale. Use scale_l1.")


def check_strength(damage: str | Damage, strength: float) -> None:
    """Refuse a strength that means nothing for this kind of damage."""
    kind = damage_of(damage)
    if not 0 <= strength <= kind.strongest:
        raise UserError(
            f"A strength of {strength:g} is no {_name(kind)} lesion: it must be a {kind.measure} "
            f"from 0 to {kind.strongest:,}."
        )


class Lesion:
    """One draw of damage, to be scaled: a stronger lesion contains every weaker one.

    The arguments are those of `lesion`; `draw` numbers the independent lesions of one speaker.
    """

    def __init__(self, speaker: Speaker, site: str, damage: str | Damage, draw: int = 0) -> None:
        self.speaker, self.site, self.damage, self.draw = speaker, site, damage_of(damage), draw
        # simlab's own kinds leave their arguments alone, and treat each row of a pathway apart.
        self._built_in = type(self.damage) in map(type, DAMAGE.values())
        self.patterns = {part: self._pattern(part) for part in speaker.layout.site(site)}

    def at(self, strength: float, scale_l1: float = 1.0, scale_l2: float = 1.0) -> Speaker:
        """The damaged speaker, for testing: they share whatever is spared with the healthy one.

        The parts of L1 and L2 take the strength times their scale; others take it as it is.
        """
        patient = self.speaker.view()
        for part, level in self._levels(strength, scale_l1, scale_l2).items():
            parts: Any = patient.maps if isinstance(part, int) else patient.pathways
            parts[part] = self._damaged(part, level)
        return patient

    def as_tested(self, strengths: Sequence[float], *scales: float) -> Iterator[Speaker]:
        """For each strength, a speaker in whom every word sends what it sends in `at`'s.

        Only source units that some word activates are damaged, which is several times as quick.
        Each speaker is valid until the next is asked for.
        """
        routes = [part for part in self.patterns if not isinstance(part, int)]
        lateral = any(source == target for source, target in self.speaker.routes)
        if not routes or lateral or not self._built_in:
            yield from (self.at(strength, *scales) for strength in strengths)
            return
        rows = {route: self.speaker.activity(route[0]).units.unique() for route in routes}
        healthy = {route: self.speaker.pathways[route].rows(rows[route]) for route in routes}
        patterns = {route: self.patterns[route][rows[route]] for route in routes}
        scratch = {route: self.speaker.pathways[route].rows(slice(None)) for route in routes}
        for strength in strengths:
            patient, levels = self.speaker.view(), self._levels(strength, *scales)
            for route in filter(levels.get, routes):
                damaged = self.damage.on_pathway(healthy[route], patterns[route], levels[route])
                scratch[route].strengths.index_copy_(0, rows[route], damaged.strengths)
                scratch[route].scales.index_copy_(0, rows[route], damaged.scales)
                patient.pathways[route] = scratch[route]
            yield patient

    def _damaged(self, part: Place, level: float) -> MapOrPathway:
        harm: Any = self.damage.on_map if isinstance(part, int) else self.damage.on_pathway
        healthy, pattern = self._healthy(part), self.patterns[part]
        damaged: MapOrPathway = harm(
            healthy, pattern if self._built_in else deepcopy(pattern), level
        )
        name = f"{type(self.damage).__name__}.{harm.__name__}"
        if type(damaged) is not type(healthy):
            raise UserError(f"{name} must return a part, such as healthy.with_weights(weights).")
        if not (self._built_in or damaged.copy_weights().isfinite().all()):
            raise UserError(
                f"{name} made weights infinite or undefined at a strength of {level:g}."
            )
        return damaged

    def _levels(
        self, strength: float, scale_l1: float = 1.0, scale_l2: float = 1.0
    ) -> dict[Place, float]:
        """The strength in each part that is harmed at all."""
        for value in (scale_l1, scale_l2):
            check_strength("noise", value)
        check_strength(self.damage, strength)
        check_scale(self.speaker.lexicon, scale_l2)
        scales: dict[int | None, float] = {0: scale_l1, 1: scale_l2}
        language = self.speaker.layout.language
        levels = {part: strength * scales.get(language(part), 1) for part in self.patterns}
        return {part: min(level, self.damage.strongest) for part, level in levels.items() if level}

    def _pattern(self, part: Place) -> Tensor:
        source = part if isinstance(part, int) else part[0]
        chance = Chance(
            own=partial(self._numbers, part),
            shared=partial(self._numbers, source),
            places=self.speaker.places(source),
        )
        return self.damage.pattern(self._healthy(part), chance)

    def _healthy(self, part: Place) -> MapOrPathway:
        healthy = self.speaker.maps[part] if isinstance(part, int) else self.speaker.pathways[part]
        return healthy if self._built_in else deepcopy(healthy)

    def _numbers(self, owner: Place, *shape: int) -> Tensor:
        life, purpose = self.speaker.life, (self.site, _name(self.damage), self.draw, str(owner))
        key = derive(life.seed, life.instance, "lesion", *purpose)
        return uniform([key], shape, self.speaker.device)[0]


def _name(damage: Damage) -> str:
    return type(damage).__name__.lower()
