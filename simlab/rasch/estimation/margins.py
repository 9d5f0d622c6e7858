"""The Rasch model's sufficient statistics: each person's score and each item's."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

#: Elements of the largest temporary tensor; small enough to stay in the processor's cache.
CHUNK = 2**19


@dataclass(frozen=True)
class Margins:
    """A table's sufficient statistics, with people of the same trials and score in one group."""

    trials: Tensor  # [groups, items]
    score: Tensor  # [groups]
    size: Tensor  # [groups]
    group: Tensor  # [people]
    item_score: Tensor  # [items]

    @classmethod
    def of(cls, correct: Tensor, trials: Tensor) -> Margins:
        """Group the people of a table of ``correct`` out of ``trials``, ``[people, items]``."""
        score = correct.sum(1)
        key = score.long().cpu().numpy()
        if not torch.equal(trials[1:], trials[:-1]):
            key = key + _fingerprints(trials)
        codes, keys = pd.factorize(key)
        if len(keys) > 0.9 * len(key) > 100:  # too few are alike to be worth gathering
            everyone = torch.arange(len(key), device=trials.device)
            return cls(trials, score, torch.ones_like(score), everyone, correct.sum(0))
        member = np.empty(len(keys), dtype=np.int64)
        member[codes] = np.arange(len(codes))
        group = torch.as_tensor(codes, device=trials.device)
        return cls(trials[member], score[member], group.bincount().double(), group, correct.sum(0))

    def item_logits(self) -> Tensor:
        """Centred log-odds of failure ``[items]``: a start for the difficulties."""
        logits = torch.logit(1 - self.item_score / (self.size @ self.trials))
        return logits - logits.mean()


def _fingerprints(trials: Tensor) -> np.ndarray:
    """A 64-bit hash of each row, from two weighted sums that are exact in floating point."""
    weights = np.random.default_rng(0).integers(2**28, size=(2, trials.shape[1]))
    first, second = (trials.new_tensor(weights) @ trials.T).long().cpu().numpy()
    return first * 0x5851F42D4C957F2D + second * 0x14057B7EF767814F
