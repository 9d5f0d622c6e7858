"""What the spreading read-out takes from the network: the drive of each word, and the damage.

A row of a pathway is read in two parts. Its direction says which words a unit activates, and its
length, which is 1 until a lesion weakens it, says how strongly.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from math import sqrt

import torch
from torch import Tensor

from simlab.dislex.assessment.forms import cognate_likeness, forms_of, overlap
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.maps import squared_distances
from simlab.dislex.network.speaker import L1, SEMANTIC, Route, Speaker

COMPRESSION = 0.25  # a word's strength is this power of its connection
UNDERSTOOD = 0.015  # a map on the way passes on in full a word that reaches it so strongly
NEIGHBOURS = 8  # the most words on whose units a meaning may settle in place of its own
LIKENESS = 10.0  # how much those units are favoured whose meanings are like the picture's
TINY = 1e-12


@dataclass(frozen=True)
class WordDamage:
    """The state of each word's units and connections. Every tensor is `[words]`."""

    gain: Tensor  # the share of the healthy gain that is left
    retrieval: Tensor  # its connections from meaning to sound, as a share of those back
    semantic_noise: Tensor  # the variance of the noise in each weight of its semantic unit
    phonetic_noise: Tensor  # likewise, of its phonetic unit


def language_of(speaker: Speaker, route: Route) -> int:
    """The map of the language that is produced, or in comprehension received."""
    return max(speaker.layout.standard(route))


def drive(
    speaker: Speaker, route: Route, spread: float, feedback: float
) -> tuple[Tensor, Tensor, WordDamage]:
    """How strongly each word is driven when each is presented, by every path of a route's task.

    With the drive, `[targets, words]`, come the strength of the word that leads, `[targets]`, and
    the damage, in which each path counts by its share of that strength.
    """
    lexicon, layer, paths = speaker.lexicon, language_of(speaker, route), _paths(speaker, route)
    active = semantic_activation(speaker, spread)
    by_path, spreading = map(
        torch.stack, zip(*(_along(speaker, p, active) for p in paths), strict=True)
    )
    learnt, arriving, ages = by_path.sum(0), spreading.sum(0), entrenchment(lexicon, layer)
    sent, received = ((learnt.amax(side) * ages).clamp(max=1) ** COMPRESSION for side in (1, 0))
    # What reaches a word counts as a share of the most that anything sends it.
    shares = arriving / arriving.amax(0).clamp(min=TINY)
    meant = (shares * (received / sent[:, None].clamp(min=TINY)).sqrt()).clamp(max=1)
    sounds = _overlap(lexicon, layer)[learnt.argmax(1)]
    driven = sent[:, None] * (meant + feedback * sounds * (1 - meant)) * (received > 0)
    parts = by_path.amax(2)[:, None] + TINY
    damage = torch.stack([_damage(speaker, path) for path in paths]) * parts / parts.sum(0)
    return driven, sent, WordDamage(*damage.sum(0))


def _paths(speaker: Speaker, route: Route) -> list[tuple[int, ...]]:
    """A word is translated through its meaning as well as directly."""
    task, round_about = speaker.task_on(route), (route[0], SEMANTIC, route[1])
    if task.name == "translation" and set(pairwise(round_about)) <= set(speaker.routes):
        return list(dict.fromkeys([*task.paths, round_about]))
    return list(task.paths)


def _along(speaker: Speaker, path: tuple[int, ...], active: Tensor) -> tuple[Tensor, Tensor]:
    """What each word sends each other along a path: without spreading, and with it."""
    *before, source, target = path
    learnt = arriving = connections(speaker, (source, target))
    arriving = active @ arriving if source == SEMANTIC else arriving
    arriving = arriving @ active if target == SEMANTIC else arriving
    if (target, target) in speaker.routes:
        arriving = arriving + arriving @ connections(speaker, (target, target)).fill_diagonal_(0)
    if not before:
        return learnt, arriving
    reached, words = _along(speaker, path[:-1], active)[0].max(1)
    understood = (reached[:, None] / UNDERSTOOD).clamp(max=1)
    return understood * learnt[words], understood * arriving[words]


def _damage(speaker: Speaker, path: tuple[int, ...]) -> Tensor:
    """The fields of `WordDamage` for one path, `[4, words]`, as the weights now show them.

    Connections between a word and its meaning that are weak both ways blur the choice of a word.
    A word that is understood better than it is reached stays on the tip of the tongue.
    """
    last = path[-2], path[-1]
    gain = forward = _rows(speaker, last)[1]
    step = speaker.layout.task(last)
    for task in speaker.layout.tasks if step.name == "naming" else ():
        if (task.name, task.language) == ("comprehension", step.language):
            gain = torch.maximum(forward, _rows(speaker, task.route)[1])
    semantic = noise_of(speaker, SEMANTIC) * (SEMANTIC in path)
    return torch.stack([gain, forward / gain, semantic, noise_of(speaker, last[1])])


def strength(speaker: Speaker, route: Route) -> Tensor:
    """How well each word has been learnt on a pathway, `[words]`, from 0 to about 1."""
    return connections(speaker, route).diagonal().clamp(max=1) ** COMPRESSION


def semantic_activation(speaker: Speaker, spread: float) -> Tensor:
    """The activation of each word's semantic unit by each picture, `[targets, words]`."""
    distances = grid_distances(speaker)
    return (spread / (1 + distances).sqrt()).masked_fill_(distances == 0, 1)


def neighbours(speaker: Speaker) -> tuple[Tensor, Tensor]:
    """Where a meaning settles if it misses its unit: words and their chances, `[targets, few]`.

    It stays near on the grid, and seldom crosses a border of the map, where meanings change fast.
    """
    squared = grid_distances(speaker).square().fill_diagonal_(torch.inf)
    nearest = squared.topk(min(NEIGHBOURS, len(squared) - 1), largest=False)
    unlike = _unlikeness(speaker.lexicon).gather(1, nearest.indices)
    return nearest.indices, (-nearest.values - LIKENESS * unlike).softmax(1)


def grid_distances(speaker: Speaker) -> Tensor:
    """How far apart the words' units lie on the semantic map, `[words, words]`."""
    places = speaker.places(SEMANTIC)[speaker.maps[SEMANTIC].winners()].cpu().float()
    return torch.cdist(places, places, compute_mode="donot_use_mm_for_euclid_dist")


def connections(speaker: Speaker, route: Route) -> Tensor:
    """What has been learnt and not forgotten between the words' units, `[sources, targets]`.

    Each use of a cognate practises its translation too, as far as the speaker has taken up that
    language: by the share of its words of which anything has been learnt.
    """
    learnt, own = _learnt(speaker, route), speaker.layout.task(route)
    taken_up = (learnt.diagonal() > 0).float().mean()
    for twin in speaker.layout.tasks if own.name in ("naming", "comprehension") else ():
        if twin.name == own.name and twin.route != route:
            pair = sorted(language_of(speaker, each) for each in (route, twin.route))
            helping = _cognates(speaker.lexicon, *pair) * _learnt(speaker, twin.route).diagonal()
            learnt.diagonal().add_(taken_up * helping)
    return learnt


def _learnt(speaker: Speaker, route: Route) -> Tensor:
    """The directions of the words' rows, less the largest that a weight can be at birth."""
    (rows, lengths), target = _rows(speaker, route), speaker.maps[route[1]]
    columns, units = target.winners(), rows.shape[1]
    weights = (rows[:, columns] * target.alive[columns]).cpu() / lengths[:, None]
    access = speaker.access(route[0] if route[1] == SEMANTIC else route[1]).cpu()
    weights *= access[:, None] if route[1] == SEMANTIC else access
    # A unit of a word's form that stands for several words keeps each one's connection apart.
    for layer in set(route) - {SEMANTIC}:
        own = speaker.maps[layer].winners().cpu()
        weights.masked_fill_((own[:, None] == own).fill_diagonal_(False), 0)
    at_birth = sqrt(3 / units) * (1 + 2 / sqrt(units))  # with room for a row that began short
    return weights.sub_(at_birth).clamp_(min=0)


def _rows(speaker: Speaker, route: Route) -> tuple[Tensor, Tensor]:
    """The weights that leave each word's unit, `[words, units]`, and their lengths, on the CPU."""
    source, pathway = speaker.maps[route[0]], speaker.pathways[route]
    units = source.winners()
    rows = pathway.strengths.index_select(0, units)
    rows *= (source.alive[units] / pathway.scales[units])[:, None]
    return rows, torch.linalg.vector_norm(rows, dim=1).clamp(min=TINY).cpu()


def noise_of(speaker: Speaker, layer: int) -> Tensor:
    """The variance of the noise in each weight of each word's own unit, `[words]`."""
    own = speaker.maps[layer]
    return own.noise_left()[own.winners()].cpu() / own.vectors.shape[1]


@lru_cache(maxsize=8)
def entrenchment(lexicon: Lexicon, layer: int) -> Tensor:
    """The root of the median age of acquisition over each word's; 1 for a word that has none.

    An adult's total of learning would vary about so if plasticity fell as 1 / age.
    """
    ages = lexicon.ages.get(lexicon.languages[layer - L1], torch.zeros(len(lexicon)))
    return (ages[ages > 0].median() / ages.clamp(min=1)).sqrt().where(ages > 0, 1)


@lru_cache(maxsize=2)
def _unlikeness(lexicon: Lexicon) -> Tensor:
    distances = squared_distances(lexicon.meanings, lexicon.meanings)
    return distances / distances.mean().clamp(min=TINY)


@lru_cache(maxsize=8)
def _overlap(lexicon: Lexicon, layer: int) -> Tensor:
    return overlap(forms_of(lexicon, layer - L1))


@lru_cache(maxsize=10)
def _cognates(lexicon: Lexicon, first: int, second: int) -> Tensor:
    return cognate_likeness(forms_of(lexicon, first - L1), forms_of(lexicon, second - L1))
