"""A simulation of Foygel and Dell's (2000) model, from which the embedded table is made.

python -m tests.dislex.lesions.foygel_dell
"""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from simlab.dislex.lesions.coding import KINDS
from simlab.dislex.lesions.peers import TABLE, WEIGHTS
from simlab.seeds import torch_stream

FEATURES, SHARED = 10, 3  # of a word's meaning, and of those, with a semantic neighbour
STEPS, JOLT = 8, 100.0
INTRINSIC_NOISE, ACTIVATION_NOISE = 0.01, 0.16
# The two neighbourhoods of "cat", and how often each is drawn. With the second on a fifth of
# trials, mixed errors equal those of the published profiles; with a tenth they are too few.
NEIGHBOURHOODS = {
    ("kat", "dog", "hat", "mat", "fog", "log"): 0.8,
    ("kat", "dog", "rat", "mat", "fog", "log"): 0.2,
}
ANIMALS = ("dog", "rat")
WORD_KINDS = {
    "kat": "correct",
    "dog": "semantic",
    "hat": "formal",
    "mat": "formal",
    "rat": "mixed",
    "fog": "unrelated",
    "log": "unrelated",
}


def simulate(
    semantic: float, phonological: float, trials: int, decay: float = 0.6, seed: int = 0
) -> Tensor:
    """The share of each kind of response, `[KINDS]`.

    Args:
        semantic: The weight s, between features and words.
        phonological: The weight p, between words and phonemes.
        trials: How many to simulate.
        decay: The share of its activation that a unit loses at each step.
        seed: With one seed, all weights meet the same noise, so profiles change smoothly.
    """
    shares = torch.zeros(len(KINDS))
    for words, chance in NEIGHBOURHOODS.items():
        noise = _noise(round(chance * trials), _weights(words, 0, 0).shape[0], seed)
        step = _weights(words, semantic, phonological)
        active = torch.zeros_like(noise[0])
        active[:, -FEATURES:] = JOLT / FEATURES
        active = _spread(active, step, decay, noise[:STEPS])
        active.scatter_(1, active[:, : len(words)].argmax(1, keepdim=True), JOLT)
        active = _spread(active, step, decay, noise[STEPS:])
        sizes = [len(part) for part in _phonemes(words)]
        parts = active[:, len(words) : len(words) + sum(sizes)].split(sizes, 1)
        kinds = _kinds(words)[tuple(part.argmax(1) for part in parts)]
        shares += chance * kinds.bincount(minlength=len(KINDS)) / len(kinds)
    return shares


def tabulate(points: int = 25, trials: int = 20_000) -> pd.DataFrame:
    """The embedded table: the profile at each pair of so many weights."""
    pairs = product(np.linspace(*WEIGHTS[[0, -1]] ** 0.5, points) ** 2, repeat=2)
    rows = [(s, p, *simulate(s, p, trials).tolist()) for s, p in pairs]
    return pd.DataFrame(rows, columns=["s", "p", *KINDS]).round(6)


def _spread(active: Tensor, weights: Tensor, decay: float, noises: Tensor) -> Tensor:
    for noise in noises:
        active = torch.addmm(active, active.relu(), weights, beta=1 - decay)
        spread = (active * ACTIVATION_NOISE).square_().add_(INTRINSIC_NOISE**2).sqrt_()
        active.addcmul_(spread, noise)
    return active


@cache
def _noise(trials: int, units: int, seed: int) -> Tensor:
    return torch.randn(2 * STEPS, trials, units, generator=torch_stream(seed, "dell", trials))


def _weights(words: tuple[str, ...], semantic: float, phonological: float) -> Tensor:
    """`[units, units]`: the words, the phonemes, and the features, with the target's last."""
    phonemes = "".join(_phonemes(words))
    own = [FEATURES - SHARED if word in ANIMALS else FEATURES for word in words]
    first = len(words) + len(phonemes)
    weights = torch.zeros(first + sum(own), first + sum(own))
    for place, word in reversed(list(enumerate(words))):
        weights[place, [len(words) + phonemes.index(sound) for sound in word]] = phonological
        weights[place, first : first + own[place]] = semantic
        first += own[place]
        if word in ANIMALS:
            weights[place, -SHARED:] = semantic
    return weights + weights.T


def _phonemes(words: tuple[str, ...]) -> list[str]:
    """The onsets, the vowels and the codas."""
    return ["".join(dict.fromkeys(sounds)) for sounds in zip(*words, strict=True)]


def _kinds(words: tuple[str, ...]) -> Tensor:
    """The kind of every syllable, `[onsets, vowels, codas]`."""
    parts = _phonemes(words)
    syllables = map("".join, product(*parts))
    kinds = [KINDS.index(WORD_KINDS[each] if each in words else "nonword") for each in syllables]
    return torch.tensor(kinds).view([len(part) for part in parts])


if __name__ == "__main__":
    tabulate().to_csv(TABLE, index=False)
