"""An `Impairment` as damage to the network: noise in the maps, and weakened pathways.

The model's own rules act on both. Kohonen's wears away the noise in a unit that learns, and Hebb's
lengthens a weakened row again.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from simlab.dislex.assessment.spreading import (
    HEALTHY_GAIN,
    PHONETIC_NOISE,
    Impairment,
    Spreading,
    comprehension_route,
)
from simlab.dislex.network.pathways import Pathway
from simlab.dislex.network.speaker import L1, SEMANTIC, Route, Speaker
from simlab.errors import UserError
from simlab.seeds import torch_stream

WEAKEST = 1e-6  # a row of length 0 would have no direction left
UNDERSHOOT = 0.999  # noise a little below its expectation leaves each word on its own unit


def impair(speaker: Speaker, impairments: Impairment | Sequence[Impairment]) -> Speaker:
    """The speaker after a lesion, which adds to any damage that they have.

    Args:
        speaker: One whose read-out is `Spreading`. They stay as they are.
        impairments: One for each language, L1 first, or one for all. The languages share the
            semantic map, which takes the mean of their semantic lesions.

    Returns:
        A speaker who shares what is spared with this one. Clone them before they learn.
    """
    readout, languages = speaker.model.readout, len(speaker.lexicon.languages)
    if not isinstance(readout, Spreading):
        raise UserError("An impairment needs the spreading read-out. Set dislex=spreading.")
    each = [impairments] * languages if isinstance(impairments, Impairment) else impairments
    if len(each) != languages:
        raise UserError(f"Give an impairment for each of the speaker's {languages} languages.")
    cautions, switchings = zip(*((float(e.caution), float(e.switching)) for e in each), strict=True)
    patient = speaker.with_readout(replace(readout, caution=cautions, switching=switchings))
    every_word = torch.ones(len(speaker.lexicon))
    _add_noise(patient, SEMANTIC, every_word * sum(own.semantic for own in each) / languages)
    for layer, own in enumerate(each, L1):
        levels = (own.lexical, own.phonological, own.retrieval)
        damage_words(patient, layer, *(every_word * level for level in levels))
    return patient


def damage_words(
    patient: Speaker, layer: int, lexical: Tensor, phonological: Tensor, retrieval: Tensor
) -> None:
    """Replace one language's parts by damaged ones. Each lesion is given by word, `[words]`."""
    left = HEALTHY_GAIN**-lexical
    _weaken(patient, (SEMANTIC, layer), left * (1 - retrieval).clamp(min=WEAKEST))
    _weaken(patient, comprehension_route(patient, layer), left)
    _add_noise(patient, layer, PHONETIC_NOISE * phonological)


def _weaken(patient: Speaker, route: Route, left: Tensor) -> None:
    """Multiply each word's row by `left[words]`, and the rows of all other units by its mean."""
    if (left == 1).all():
        return
    pathway, left = patient.pathways[route], left.to(patient.device)
    factors = left.mean().repeat(len(pathway.scales))
    factors[patient.maps[route[0]].winners()] = left
    patient.pathways[route] = Pathway(pathway.state_dict() | {"scales": pathway.scales / factors})


def _add_noise(patient: Speaker, layer: int, deviations: Tensor) -> None:
    """Add noise with the standard `deviations[words]` to the weights of the words' own units."""
    if not deviations.any():
        return
    healthy, life = patient.maps[layer], patient.life
    weights = healthy.copy_weights()
    lengths = torch.zeros_like(healthy.scales)
    lengths[healthy.winners()] = deviations.to(patient.device) * weights.shape[1] ** 0.5
    earlier = str(float(healthy.noise.sum()))  # so that a second lesion draws other noise
    stream = torch_stream(life.seed, life.instance, "impairment", layer, earlier)
    directions = torch.nn.functional.normalize(torch.randn(weights.shape, generator=stream), dim=1)
    weights += UNDERSHOOT * lengths[:, None] * directions.to(patient.device)
    patient.maps[layer] = healthy.with_weights(weights, noise=lengths.square())
