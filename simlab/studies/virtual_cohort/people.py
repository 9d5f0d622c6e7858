"""Who is in the cohort: each person's group, language history and lesion."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simlab.dislex.assessment.spreading import Impairment
from simlab.dislex.lesions.damage import SITES, Lesion, check_site, check_strength
from simlab.dislex.lesions.impairment import impair
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.model import Life
from simlab.dislex.network.scenarios import scenario
from simlab.dislex.network.speaker import Speaker
from simlab.errors import UserError, suggestion
from simlab.seeds import numpy_stream
from simlab.studies.shared.descriptions import REFERENCE
from simlab.studies.virtual_cohort.keys import HistoryConfig, VirtualCohortConfig
from simlab.tables import MISSING, fold

HEALTHY = "healthy"
STEPS = ("lexical", "phonological")  # of the spreading read-out, which can be lesioned too
MAX_POOL = 40_000  # people a group


@dataclass(frozen=True)
class Group:
    name: str
    size: int
    sites: tuple[str, ...]  # none if healthy
    damage: str
    severity: tuple[float, ...]  # the ends of the range

    @property
    def lesion(self) -> str:
        """As a phrase."""
        sites = " and ".join(site.replace("_", " ") for site in self.sites)
        damage = "" if set(self.sites) <= set(STEPS) else f"{self.damage}, "
        lesion = f"a lesion ({sites}; {damage}strength {span(self.severity)})"
        return lesion if sites else "no lesion"


@dataclass(frozen=True)
class Person:
    """`draw` numbers the independent lesions and test sessions of one speaker."""

    id: str
    group: Group
    speaker: int
    draw: int
    seed: int

    def stream(self, purpose: str) -> np.random.Generator:
        """It ignores the group, so one speaker and draw differ between groups by lesion alone."""
        return numpy_stream(self.seed, "person", self.speaker, self.draw, purpose)

    @property
    def severity(self) -> float:
        return _within(self.group.severity, self.stream("severity"))

    def lesioned(self, speaker: Speaker) -> Speaker:
        for site in self.group.sites:
            if site in SITES:
                speaker = Lesion(speaker, site, self.group.damage, self.draw).at(self.severity)
        steps = {site: self.severity for site in self.group.sites if site in STEPS}
        return impair(speaker, Impairment(**steps)) if steps else speaker


def groups_of(config: VirtualCohortConfig) -> list[Group]:
    names = config.groups
    if len({fold(name) for name in names}) < len(names):
        raise UserError(
            "groups has a name twice. For identical groups give two names one site, as in "
            "groups=[a,b] site_of.a=production site_of.b=production."
        )
    for key in ("site_of", "size_of", "damage_of", "severity_of"):
        for name in getattr(config, key):
            if name not in names:
                raise UserError(f"{key}.{name}: {name} is not in groups. {suggestion(name, names)}")
    return [_group(config, name) for name in names]


def check_sites(groups: Sequence[Group], lexicon: Lexicon) -> None:
    """Refuse, before anyone is trained, a site that these speakers lack."""
    for group in groups:
        for site in set(group.sites) - set(STEPS):
            check_site(lexicon, site)


def compared(config: VirtualCohortConfig, groups: Sequence[Group]) -> list[Group]:
    """The two groups of the power curves."""
    known = {group.name: group for group in groups}
    for name in config.power.groups or []:
        if name not in known:
            raise UserError(f"power.groups: {name} is not in groups. {suggestion(name, known)}")
    return [known[name] for name in config.power.groups or config.groups[-2:]]


def draw_cohort(groups: Sequence[Group], seed: int) -> list[Person]:
    """Everyone is a speaker of their own."""
    members = [group for group in groups for _ in range(group.size)]
    return [Person(f"sim{n + 1:03}", group, n, 0, seed) for n, group in enumerate(members)]


def draw_pool(pair: Sequence[Group], speakers: int, lesions: int, seed: int) -> list[Person]:
    """People for the power curves, in the order `[groups, speakers, lesions]`."""
    if speakers * lesions > MAX_POOL:
        raise UserError(
            f"instances × power.lesions is {speakers * lesions:,}; the limit is {MAX_POOL:,}. "
            "Lower either."
        )
    return [
        Person(f"pool{side}x{speaker}x{draw}", group, speaker, draw, seed)
        for side, group in enumerate(pair)
        for speaker in range(speakers)
        for draw in range(1, lesions + 1)
    ]


def draw_histories(ranges: HistoryConfig, speakers: int, seed: int, languages: int) -> pd.DataFrame:
    """A row per speaker. Nobody's L2 begins later than their age."""
    streams = (numpy_stream(seed, "history", speaker) for speaker in range(speakers))
    table = pd.DataFrame(
        {name: _within(ends, stream) for name, ends in vars(ranges).items()} for stream in streams
    )
    if languages == 1:
        return table[["age", "exposure_l1"]]
    return table.assign(aoa=table[["age", "aoa"]].min(axis=1))


def lives_of(histories: pd.DataFrame, seed: int) -> list[Life]:
    rows = histories.reindex(columns=["age", "aoa", "exposure_l1", "exposure_l2"], fill_value=0.0)
    return [
        scenario(age, aoa, (l1, l2), seed, speaker)
        for speaker, (age, aoa, l1, l2) in enumerate(rows.itertuples(index=False))
    ]


def _group(config: VirtualCohortConfig, name: str) -> Group:
    if fold(name) in (REFERENCE, "", *MISSING):
        raise UserError(f"groups: the name {name!r} has another meaning in the files. Change it.")
    if name not in (HEALTHY, *SITES, *STEPS, *config.site_of):
        raise UserError(
            f"groups: {name} is not a lesion site. {suggestion(name, [HEALTHY, *SITES, *STEPS])}"
            f" A name of your own needs a site, as in site_of.{name}=production."
        )
    sites = tuple(s for s in dict.fromkeys(config.site_of.get(name, [name])) if s != HEALTHY)
    damage = config.damage_of.get(name, config.damage)
    severity = tuple(config.severity_of.get(name, config.severity)) if sites else (0.0,)
    steps = [site for site in sites if site in STEPS]
    if steps and config.model.readout != "spreading":
        raise UserError(f"groups: a {steps[0]} lesion needs dislex=spreading. Add that key.")
    try:
        Impairment(**dict.fromkeys(steps, severity[-1]))
        check_strength(damage, severity[-1])
    except UserError as error:
        key = f"severity_of.{name}" if name in config.severity_of else "severity"
        raise UserError(f"{key}: {error}") from None
    return Group(name, config.size_of.get(name, config.size), sites, damage, severity)


def span(ends: Sequence[float]) -> str:
    return " to ".join(f"{end:g}" for end in dict.fromkeys(ends))


def _within(ends: Sequence[float], stream: np.random.Generator) -> float:
    return float(stream.uniform(ends[0], ends[-1]))
