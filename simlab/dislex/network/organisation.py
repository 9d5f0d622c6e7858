"""How well a map is organised."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from simlab.dislex.network.maps import nearest
from simlab.dislex.network.speaker import Speaker

QUALITIES = ("quantisation_error", "topographic_error", "own_unit")
SAMPLED_WORDS = 50
PICTURE_WIDTH = 160  # pixels, at least


def map_quality(speaker: Speaker, layer: int) -> dict[str, float]:
    """Three measures of one map.

    The quantisation error is a word's mean distance to its winner. The topographic error is the
    share of words whose two nearest units do not touch, even at a corner. `own_unit` is the share
    of words that no other word shares a winner with.
    """
    distances, winners = speaker.maps[layer].distances, speaker.maps[layer].winners()
    second = nearest(distances.scatter(0, winners[None], torch.inf))
    places = speaker.places(layer)
    apart = (places[winners] - places[second]).abs().amax(1) > 1
    squared = distances.amin(0) + speaker.maps[layer].noise_left()[winners]
    by_word = (squared.clamp(min=0).sqrt(), apart, winners.bincount()[winners] == 1)
    return {
        name: float(each.double().mean()) for name, each in zip(QUALITIES, by_word, strict=True)
    }


def weights_in_use(speaker: Speaker) -> dict[str, Tensor]:
    """A sample of each map's and pathway's weights, by name: the rows of some words' winners."""
    sample, names = {}, speaker.layout.names
    for place, name in names.items():
        source = speaker.maps[place if isinstance(place, int) else place[0]]
        units = source.winners()[:: -(-len(speaker.lexicon) // SAMPLED_WORDS)]
        if isinstance(place, int):
            sample[name] = source.copy_weights(units).cpu()
        else:
            sample[name] = speaker.pathways[place].rows(units).copy_weights().cpu()
    return sample


def u_matrix(speaker: Speaker, layer: int) -> Tensor:
    """Each unit's mean distance to the units that share a side with it, `[rows, columns]`."""
    weights = speaker.maps[layer].copy_weights().cpu().view(*speaker.shape(layer), -1)
    total, sides = torch.zeros(2, *speaker.shape(layer))
    for axis in (0, 1):
        steps = weights.diff(dim=axis).norm(dim=2)
        for first in (0, 1):
            total.narrow(axis, first, steps.shape[axis]).add_(steps)
            sides.narrow(axis, first, steps.shape[axis]).add_(1)
    return total / sides.clamp(min=1)


def map_picture(speaker: Speaker, layer: int) -> np.ndarray:
    """A map as bytes `[height, width, 3]`: each unit in its nearest word's colour, dim if far."""
    (rows, columns), each = speaker.shape(layer), speaker.maps[layer]
    colours, spread = _word_colours(each.vectors)
    distances, words = each.distances.min(1)
    nearness = 1 / (1 + distances.clamp(min=0).cpu() / spread)
    pixels = (255 * colours[words.cpu()] * nearness[:, None]).byte().numpy()
    zoom = -(-PICTURE_WIDTH // columns)
    return pixels.reshape(rows, columns, 3).repeat(zoom, 0).repeat(zoom, 1)


@lru_cache(maxsize=16)
def _word_colours(vectors: Tensor) -> tuple[Tensor, float]:
    """Alike words get alike colours, from three principal components; and the words' variance."""
    centred = vectors.cpu() - vectors.cpu().mean(0)
    components = torch.linalg.svd(centred, full_matrices=False).U
    leading = components[:, torch.arange(3) % components.shape[1]]
    ranks = leading.argsort(0).argsort(0) / len(vectors)
    return 0.2 + 0.8 * ranks, float(centred.square().sum(1).mean()) + 1e-9
