"""Opens a speaker of format 2, whose impairment and recovery were constants of the read-out.

Each word's lesion, less what treatment had mended, becomes damage to the network. That damage is
then scaled until the speaker names as many words as they did. Where today's read-out names fewer
even with no such damage, each word's own connection is strengthened instead.
"""

from collections.abc import Mapping
from math import sqrt
from typing import Any

import numpy as np
import torch
from torch import Tensor

from simlab.dislex.assessment import forms
from simlab.dislex.assessment.activation import entrenchment, noise_of
from simlab.dislex.assessment.outcomes import same_answer
from simlab.dislex.assessment.spreading import TYPICAL, Spreading, lengths
from simlab.dislex.lesions.impairment import damage_words
from simlab.dislex.network.speaker import L1, L2, SEMANTIC, Speaker

OLD_DEFAULTS = {"spread": 0.72, "feedback": 0.85, "lexical_bias": 3.0}
BISECTIONS = 13
MOST_STRENGTH = 16.0  # the most by which a word's own connection is multiplied


def from_format_2(speaker: Speaker, old: Mapping[str, Any]) -> Speaker:
    """The speaker with today's read-out, given the constants of the one that was saved."""
    own = {name: old[name] for name, usual in OLD_DEFAULTS.items() if old[name] != usual}
    if "spread" in own:
        own["spread"] *= Spreading.spread / OLD_DEFAULTS["spread"]
    kept = {name: old[name] for name in ("threshold", "real_words", "switching")}
    noise = tuple(float(noise_of(speaker, layer).max()) for layer in range(len(speaker.maps)))
    patient = speaker.with_readout(Spreading(**own, **kept, tolerated=noise if any(noise) else ()))
    impaired = any(np.any(old[name]) for name in ("lexical", "phonological", "caution", "repair"))
    # Noise on a pathway, which is clipped, and lost connections both leave many weights at 0.
    cut = any((each.strengths == 0).float().mean() > 0.001 for each in speaker.pathways.values())
    if (
        impaired
        or cut
        or any(own.noise.any() or not own.alive.all() for own in speaker.maps.values())
    ):
        for layer in range(L1, L1 + len(speaker.lexicon.languages)):
            patient = _damaged_alike(patient, speaker, layer, old)
    return patient


def _damaged_alike(patient: Speaker, saved: Speaker, layer: int, old: Mapping[str, Any]) -> Speaker:
    left = torch.ones(len(saved.lexicon))
    if old["repair"]:
        left -= torch.tensor(old["repair"][layer - L1])
    lexical, phonological, caution = (
        left * (old[name][layer - L1] if isinstance(old[name], tuple) else old[name])
        for name in ("lexical", "phonological", "caution")
    )
    right, odds = _old_naming(saved, layer, old, lexical, phonological)
    attempts, readout, route = (odds - caution).sigmoid(), patient.model.readout, (SEMANTIC, layer)
    powers = TYPICAL / readout.task(patient, route).difficulty
    retrieval = 1 - (attempts / odds.sigmoid()).clamp(max=1) ** powers
    mild, severe = -1.0, 2.0  # 1 is the lesion as it was saved, and 2 a complete lexical one
    for _ in range(BISECTIONS):
        scale, trial = (mild + severe) / 2, patient.view()
        if scale < 0:
            weights = patient.pathways[route].copy_weights()
            weights[tuple(patient.maps[each].winners() for each in route)] *= MOST_STRENGTH**-scale
            trial.pathways[route] = patient.pathways[route].normalised(weights)
        less, more = min(max(scale, 0), 1), max(scale - 1, 0)
        levels = less * lexical + more * (1 - lexical), less * phonological, less * retrieval
        damage_words(trial, layer, *levels)
        too_mild = readout.accuracy(trial, route).mean() > (right * attempts).mean()
        mild, severe = (scale, severe) if too_mild else (mild, scale)
    return trial


def _old_naming(
    speaker: Speaker, layer: int, old: Mapping[str, Any], lexical: Tensor, phonological: Tensor
) -> tuple[Tensor, Tensor]:
    """By format 2's read-out, each word's chance if attempted, and the log odds of an attempt."""
    lexicon, learnt = speaker.lexicon, _old_connections(speaker, layer)
    if len(lexicon.languages) == 2:
        pair = forms.forms_of(lexicon, 0), forms.forms_of(lexicon, 1)
        likeness = forms.cognate_likeness(*pair, chance=0.1)
        learnt += likeness * _old_connections(speaker, L1 + L2 - layer)
    own = (learnt * entrenchment(lexicon, layer)).clamp(max=1) ** 0.25
    semantic = speaker.maps[SEMANTIC]
    units, places = semantic.winners().unique(return_inverse=True)
    ranks = semantic.distances[units].T.argsort(1).argsort(1)[:, places]
    active = (old["spread"] / ranks.sqrt()).where(ranks > 0, 1)
    sounds = old["feedback"] * (1 - active) * forms.overlap(forms.forms_of(lexicon, layer - L1))
    drive = active * (own[:, None] * own).sqrt() + sounds * own[:, None]
    odds = 40 ** (1 - lexical[:, None]) * (drive - old["threshold"]) - 30 * (own == 0)
    phonemes = lengths(lexicon, layer)
    hazard = (0.00002 + 0.4 * phonological**2) * phonemes**1.5 / own.square().clamp(min=0.01)
    return odds.softmax(1) * same_answer(lexicon, layer) @ (-hazard).exp(), odds.logsumexp(1)


def _old_connections(speaker: Speaker, layer: int) -> Tensor:
    pathway = speaker.pathways[SEMANTIC, layer]
    source, target = speaker.maps[SEMANTIC], speaker.maps[layer]
    rows, columns = source.winners(), target.winners()
    weights = pathway.strengths[rows, columns] / pathway.scales[rows]
    weights *= source.alive[rows] * target.alive[columns] * speaker.access(layer)
    return (weights - sqrt(3 / speaker.model.units)).clamp(min=0)
