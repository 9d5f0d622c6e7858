"""The paper's read-out, and the choice of a speaker's read-out."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from simlab.dislex.assessment.contract import ReadOut, outcomes_of
from simlab.dislex.assessment.outcomes import CORRECT, JARGON, SILENCE
from simlab.dislex.network.maps import squared_distances
from simlab.dislex.network.speaker import Route, Speaker

# A learnt connection is near 1. What is left of unlearnt ones must not count as activation.
THRESHOLD = 1e-3


@dataclass(frozen=True)
class Peak(ReadOut):
    """Kiran et al.'s read-out: the word nearest to the most active unit, alike on every trial.

    Attributes:
        nonwords: Whether a unit that stands for no word gives a nonword, or in comprehension no
            response. Such a unit is no word's winner, and is farther from every word than half of
            all pairs of words are from each other. Otherwise it gives its nearest word.
    """

    nonwords: bool = True
    repeats = 1

    def choose(
        self, speaker: Speaker, route: Route, words: Tensor, stream: np.random.Generator
    ) -> Tensor:
        return read_out(speaker, route[1], speaker(*route)).cpu()[words]

    def accuracy(self, speaker: Speaker, route: Route) -> Tensor:
        return named(speaker, route, speaker(*route)).float()


def readout_of(speaker: Speaker) -> ReadOut:
    """The speaker's read-out, which is the paper's unless their model names another."""
    readout: ReadOut | None = speaker.model.readout
    return Peak() if readout is None else readout


def read_out(speaker: Speaker, layer: int, arriving: Tensor) -> Tensor:
    """The paper's choice of a word, `[trials]`, from what reaches a map, `arriving[trials, units]`.

    It is the word nearest to the most active unit. No activation is `SILENCE`. A unit that stands
    for no word gives `JARGON`, or on a map of no language `SILENCE`.
    """
    peaks, units = greatest(arriving)
    target = speaker.maps[layer]
    nearness, words = greatest(target.distances.index_select(0, units).neg_())
    far = -nearness > _usual_distance(target.vectors)
    if getattr(speaker.model.readout, "nonwords", True) and far.any():
        unused = far & ~torch.isin(units, target.winners())
        spoken = speaker.layout.maps[layer].language is not None
        words.masked_fill_(unused, JARGON if spoken else SILENCE)
    return words.masked_fill_(peaks < THRESHOLD, SILENCE)


def named(speaker: Speaker, route: Route, arriving: Tensor) -> Tensor:
    """Whether `read_out` is right for each word, from what each sends: `arriving[words, units]`."""
    chosen = read_out(speaker, route[1], arriving).cpu()
    return outcomes_of(speaker, route)[torch.arange(len(chosen)), chosen] == CORRECT


def greatest(values: Tensor) -> tuple[Tensor, Tensor]:
    """`values.max(1)`, which NumPy finds several times faster on the CPU."""
    on_cpu = values.device.type == "cpu"
    places = torch.from_numpy(values.numpy().argmax(1)) if on_cpu else values.argmax(1)
    return values.gather(1, places[:, None])[:, 0], places


@lru_cache(maxsize=24)
def _usual_distance(vectors: Tensor) -> float:
    vectors = vectors.cpu()
    return float(squared_distances(vectors, vectors).fill_diagonal_(torch.nan).nanmedian())
