"""Which words a speaker hears in each epoch, and in what order."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from simlab.dislex.engine.launch import launch
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.inputs import vectors_of
from simlab.dislex.network.layout import Layout, Situation
from simlab.dislex.network.model import EPOCHS_A_YEAR, Change, Life, Model
from simlab.dislex.network.scenarios import DELAYS, EXPOSURES
from simlab.seeds import derive

LATEST_START = max(DELAYS.values())
LEAST_EXPOSURES = np.min(EXPOSURES, 0).astype(np.float32)  # of the paper's, in L1 and in L2

Turns = Mapping[int, Tensor] | Sequence[Tensor] | Tensor
"""By map, a word or a winning unit for each turn, `[..., epochs, turns]`; -1 sits the turn out."""


def in_life(
    lexicon: Lexicon, model: Model, lives: Sequence[Life], epochs: range, device: torch.device
) -> dict[int, Tensor]:
    """Each map's turns in these epochs of each life. Each situation has a part of every epoch."""
    layout = model.architecture.layout(lexicon.languages)
    usage, drawn = _usage(lexicon, model.frequency_power, model.word_ages), []
    chances = np.stack([exposures(life, epochs, len(usage[0])) for life in lives])
    for place, situation in enumerate(layout.situations):
        own = torch.from_numpy(chances * _shares(layout, situation, epochs, len(usage[0])))
        purpose = f"hearing {situation.name}" if place else "hearing"
        words = _draw(lives, purpose, epochs.start, own.to(device), *usage)
        drawn.append(by_map(layout, words, situation.maps))
    if len(drawn) == 1:
        return drawn[0]
    return {layer: torch.cat([each[layer] for each in drawn], -1) for layer in layout.maps}


def by_map(layout: Layout, words: Tensor, active: Sequence[int]) -> dict[int, Tensor]:
    """Each map's turns, from `words[1 + languages, ...]`: those of any language, and of each."""
    turns = {}
    for layer, each in layout.maps.items():
        own = words[0 if each.language is None else 1 + each.language]
        turns[layer] = own if layer in active else torch.full_like(own, -1)
    return turns


def evenly(
    lexicon: Lexicon, lives: Sequence[Life], purpose: str, first: int, chances: Tensor
) -> Tensor:
    """Words for `by_map`, with `chances[speakers, epochs, languages]` for every word alike."""
    weights, onsets = _usage(lexicon, 0.0, False)
    chances = torch.nn.functional.pad(chances, (0, len(weights) - chances.shape[-1]))
    return _draw(lives, purpose, first, chances, weights, onsets)


def exposures(life: Life, epochs: range, languages: int = 2) -> np.ndarray:
    """The average word's chance of being heard in each language, `[epochs, languages]`."""
    periods, ages = np.array(life.periods()), np.array(epochs)
    chances = periods[np.searchsorted(periods[:, 0], ages, side="right") - 1, 1:]
    chances[ages[:, None] < life.delays] = 0
    columns = [n if n < len(life.delays) else 1 for n in range(languages)]  # the rest are as L2
    return np.ascontiguousarray(chances[:, columns], np.float32)


def own_course(life: Life) -> tuple[tuple[int, ...], tuple[Change, ...]] | None:
    """What sets a life's `clocks`, or None where they are the paper's."""
    if not life.changes and not life.further and life.delay <= LATEST_START:
        return None
    return life.delays, tuple(life.periods())


def clocks(layout: Layout, model: Model, life: Life, epochs: range) -> tuple[Sequence[float], ...]:
    """The age that sets each map's neighbourhood as it learns, in each of these epochs.

    In the paper it is the speaker's. But a map that starts with a narrow neighbourhood never
    unfolds: its first winner wins every word. So in a life unlike the paper's, a language's map
    ages beyond the paper's latest start only as it is heard: at full speed from the paper's least
    exposure. And any map waits for its first situation, at the width that it has at that start.
    """
    waiting = round(LATEST_START * model.half_life / Model.half_life)
    ages: list[Sequence[float]] = []
    for layer, each in layout.maps.items():
        speeds = np.ones(epochs.stop)
        if each.language is not None and own_course(life):
            heard = exposures(life, range(epochs.stop), 1 + each.language)[:, -1]
            speeds[:] = (heard / LEAST_EXPOSURES[min(each.language, 1)]).clip(max=1)
        speeds[:LATEST_START] = 1
        speeds[waiting : min(own.start for own in layout.situations if layer in own.maps)] = 0
        own = (speeds.cumsum() - speeds)[epochs.start :]
        ages.append(epochs if speeds.min() == 1 else tuple(own.tolist()))
    return tuple(ages)


def _shares(layout: Layout, situation: Situation, epochs: range, languages: int) -> np.ndarray:
    """What multiplies the exposures in a situation, `[epochs, languages]`."""
    used = {layout.maps[layer].language for layer in situation.maps} - {None}
    spoken = [not used or language in used for language in range(languages)]
    begun = np.array(epochs) >= situation.start
    return np.outer(begun, spoken).astype(np.float32) * np.float32(situation.share)


@lru_cache(maxsize=8)
def fingerprint(lexicon: Lexicon, layout: Layout, power: float, word_ages: bool) -> str:
    """A hash of all in a lexicon that bears on learning: the maps' vectors, and the words' use."""
    digest = hashlib.sha256()
    for each in (*vectors_of(lexicon, layout).values(), *_usage(lexicon, power, word_ages)):
        digest.update(repr(tuple(each.shape)).encode() + each.numpy().tobytes())
    return digest.hexdigest()


@lru_cache(maxsize=8)
def _usage(lexicon: Lexicon, power: float, word_ages: bool) -> tuple[Tensor, Tensor]:
    """Each word's multiple of the exposure, and its first epoch; both `[languages, words]`."""
    languages = max(len(lexicon.languages), 2)  # a monolingual's L1 is drawn as a bilingual's is
    weights, onsets = torch.zeros(2, languages, len(lexicon), dtype=torch.float64)
    for language, code in enumerate(lexicon.languages):
        weights[language] = 10 ** (power * lexicon.zipf[language].double()) if power else 1
        weights[language] /= weights[language].mean()
        if word_ages and code in lexicon.ages:
            onsets[language] = lexicon.ages[code] * EPOCHS_A_YEAR
    return weights.float(), onsets.round().int()


def _draw(
    lives: Sequence[Life],
    purpose: str,
    first: int,
    chances: Tensor,
    weights: Tensor,
    onsets: Tensor,
) -> Tensor:
    (count, epochs, languages), device = chances.shape, chances.device
    shape = 1 + languages, count, epochs, weights.shape[1]
    words = torch.full(shape, -1, dtype=torch.int32, device=device)
    keys = torch.tensor(
        [derive(life.seed, life.instance, purpose) for life in lives], device=device
    )
    launch("draw_words", keys, first, chances, weights.to(device), onsets.to(device), words)
    return words.squeeze(1)
