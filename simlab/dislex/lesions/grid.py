"""What speakers would say in one language under every `Impairment`. Nothing is sampled."""

from collections.abc import Sequence

import torch
from torch import Tensor

from simlab.dislex.assessment.forced_choice import matching_pages
from simlab.dislex.assessment.speech import Speech
from simlab.dislex.assessment.spreading import (
    HEALTHY_GAIN,
    PHONETIC_NOISE,
    Selection,
    Spreading,
    comprehension_route,
    translation_strength,
)
from simlab.dislex.network.speaker import L1, SEMANTIC, Speaker
from simlab.errors import UserError

STEP = 0.02
LEVELS = torch.arange(51) / 50  # of each lesion
GAINS = HEALTHY_GAIN ** -LEVELS[:, None, None]
NOISES = (PHONETIC_NOISE * LEVELS[:, None]).square()
MAX_WORDS = 2_000  # memory grows with the square of the lexicon
OPTIONS = 4  # the pictures on a page of word–picture matching
BLOCK = 10_000  # pairs of a target and a word that are tabulated at once


class LesionGrid:
    """The mean responses of some healthy speakers, after each lesion.

    A semantic lesion only mixes two cases: the meaning settles on its own unit, or on a
    neighbour's. So a *table* has the axes `[2, lexical, phonological, ...]`, and `at` reads it.
    A retrieval lesion only decides whether a word comes at all, and stands apart.
    """

    def __init__(self, speakers: Sequence[Speaker], language: str) -> None:
        lexicon, readout = speakers[0].lexicon, speakers[0].model.readout
        if not isinstance(readout, Spreading):
            raise UserError("Lesions are fitted with the spreading read-out. Set dislex=spreading.")
        if len(lexicon) > MAX_WORDS:
            raise UserError(f"Lesions are fitted on at most {MAX_WORDS:,} words. Use fewer.")
        layer = L1 + lexicon.languages.index(language)
        route, speech = (SEMANTIC, layer), readout.speech(lexicon, layer)
        self.knows_real_words = len(speech.real) > len(lexicon)
        self.tasks = [readout.task(each, route) for each in speakers]
        # A table of [words, kinds]: the six kinds of attempt, and then no attempt.
        self.naming = torch.zeros(2, len(LEVELS), len(LEVELS), len(lexicon), 7)
        for task in self.tasks:
            _add_naming(self.naming[..., :-1], task, speech, 1 / len(speakers))
        self.naming[..., -1] = (1 - self.naming.sum(-1)).clamp(min=0)
        self.translations = _mean([translation_strength(each, route) for each in speakers])
        pages = matching_pages(lexicon, layer, min(OPTIONS, len(lexicon) - 1))
        back = comprehension_route(speakers[0], layer)
        heard = [_matching(readout.task(each, back), pages) for each in speakers]
        repeated = _mean([task.repetition(NOISES).mean(1) for task in self.tasks])
        # A table of the shares matched and repeated.
        self.tests = torch.stack(torch.broadcast_tensors(_mean(heard)[..., None], repeated), -1)

    def retrieved(self, retrieval: Tensor) -> Tensor:
        """The chance that each word comes under each of these lesions, `[lesions, words]`."""
        return _mean([task.retrieved(1 - retrieval[:, None]) for task in self.tasks])

    def profiles(self, failures: float) -> Tensor:
        """A table of each kind's share of the trials in which a word comes.

        The share of `failures` matters here because the words that still come are the easier ones.
        """
        retrieved, ready = self.retrieved(LEVELS[:-1]), 1 - self.naming[0, 0, 0, :, -1]
        weights = retrieved[(retrieved @ ready / len(ready) - (1 - failures)).abs().argmin()]
        return weights / weights.sum() @ self.naming


def at(table: Tensor, lesions: Tensor) -> Tensor:
    """A `table[2, lexical, phonological, values]` at any lesions, as `[lesions, values]`.

    Each row of `lesions` begins with a semantic, a lexical and a phonological one.
    """
    if not table.numel():  # as when no word was attempted
        return lesions[:, :0]
    places = (2 * lesions[:, [2, 1]] - 1).expand(2, 1, -1, 2)
    own, astray = torch.nn.functional.grid_sample(
        table.permute(0, 3, 1, 2), places, padding_mode="border", align_corners=True
    )[:, :, 0]
    return own.lerp(astray, lesions[:, 0].square()).T


def _add_naming(table: Tensor, task: Selection, speech: Speech, share: float) -> None:
    """Add a `share` of one speaker's attempts to a table of `[words, kinds]`."""
    (others, chances), size = task.neighbours, len(task.drive)
    settling = torch.zeros(size, size).scatter_(1, others, chances)
    slips, step = speech.weights(task.slips(NOISES)), max(1, BLOCK // size)
    for first in range(0, size, step):
        targets = slice(first, first + step)
        meanings = settling[targets].any(0).nonzero()[:, 0]
        astray = settling[targets, meanings] @ task.select(GAINS, meanings)
        chosen = torch.cat([task.select(GAINS, targets), astray]).transpose(0, 1)
        said = torch.bmm(chosen, speech.said(*slips, targets).flatten(2))
        kinds = said.view(len(said), 2, len(LEVELS), len(LEVELS), -1).permute(1, 2, 3, 0, 4)
        table[:, :, :, targets].add_(kinds, alpha=share)


def _matching(task: Selection, pages: Tensor) -> Tensor:
    """The share of words matched, `[2, lexical]`, from the task of comprehension."""
    right = (HEALTHY_GAIN * GAINS * task.drive.gather(1, pages)).softmax(2)[..., 0].mean(1)
    return torch.stack([right, torch.full_like(right, 1 / pages.shape[1])])


def _mean(values: Sequence[Tensor]) -> Tensor:
    return torch.stack(list(values)).mean(0)
