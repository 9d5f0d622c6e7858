"""Two matched sets of words for a patient's treatment: one to train, and one as a control."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from simlab.dislex.assessment.outcomes import related_in_meaning
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.maps import squared_distances

LIKELY = 0.5  # a word with a lower chance of being named will probably fail
FEWEST, MOST = 3, 5  # the candidates, in multiples of a set's size


class WordChooser:
    """Chooses sets matched in difficulty and in `traits[words, traits]`, such as length."""

    def __init__(self, lexicon: Lexicon, traits: np.ndarray) -> None:
        self.traits = traits / traits.std(0).clip(min=1e-9)
        self.distances = squared_distances(lexicon.meanings, lexicon.meanings).numpy()
        related = related_in_meaning(lexicon)
        self.related = (related | related.T).numpy()

    def choose(self, chances: np.ndarray, seen: np.ndarray, size: int) -> np.ndarray:
        """Pairs of words, `[2, size]`, or fewer from a small lexicon. Either row may be trained.

        The hardest words are split in two along the main axis of their meanings. Pairs are then
        matched across that split, and those taken that keep the sets' means closest.
        `chances[words]` are of naming each; `seen` is 1 if it was named, −1 if failed, or else 0.
        """
        unlikely = (seen > 0) | ((seen == 0) & (chances >= LIKELY))
        count = np.clip((~unlikely).sum(), FEWEST * size, MOST * size)
        first, second = self._halves(np.lexsort((chances, seen))[:count], seen)
        # Words that were seen to fail regress to the mean, so each set needs as many.
        traits = np.c_[chances / max(chances.std(), 1e-9), self.traits, 2 * seen]
        gaps = traits[first, None] - traits[second]
        related = self.related[np.ix_(first, second)]
        # A word costs more if it has relatives on the other side, and most if it may be named.
        own = [related.sum(1) + 10 * unlikely[first], related.sum(0) + 10 * unlikely[second]]
        costs = np.square(gaps).sum(2) + own[0][:, None] + own[1]
        rows, columns = linear_sum_assignment(costs)
        gaps, costs = gaps[rows, columns], costs[rows, columns]
        taken, imbalance = [], np.zeros(traits.shape[1])
        for _ in range(min(size, len(rows))):
            taken.append(pair := int((costs + np.square(imbalance + gaps).sum(1)).argmin()))
            imbalance, costs[pair] = imbalance + gaps[pair], np.inf
        return np.stack([first[rows[taken]], second[columns[taken]]])

    def _halves(self, words: np.ndarray, seen: np.ndarray) -> list[np.ndarray]:
        """By classical scaling, whose first axis a few steps of power iteration find."""
        distances = self.distances[np.ix_(words, words)]
        axis = distances[distances.sum(1).argmax()]
        for _ in range(10):
            axis = distances @ (axis.mean() - axis)
            axis /= np.abs(axis).max() or 1
        ordered = words[axis.argsort(kind="stable")]
        alike = (np.array_split(ordered[seen[ordered] == kind], 2) for kind in (-1, 0, 1))
        return [np.concatenate(half) for half in zip(*alike, strict=True)]
