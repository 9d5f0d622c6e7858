"""The two models against which a fitted lesion is judged. Both are granted a patient's failures.

Foygel and Dell's (2000) semantic–phonological model is the field's standard. It has no lexicon and
learns nothing, so its profiles are the same for every study, and are embedded as a table.
"""

from functools import cache

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from simlab.data import FOLDER
from simlab.dislex.lesions.coding import KINDS, Coding, floored, held_out_loss, posterior

TABLE = FOLDER / "naming" / "foygel_dell.csv"
WEIGHTS = np.linspace(0.0001**0.5, 0.1**0.5, 101) ** 2  # closest where they matter most
BATCH = 100  # profiles


@cache
def dell_profiles() -> Tensor:
    """The table, interpolated to each pair of `WEIGHTS`: `[s, p, KINDS]`."""
    table = torch.from_numpy(np.loadtxt(TABLE, delimiter=",", skiprows=1)[:, 2:])
    roots = table.T.reshape(1, len(KINDS), round(len(table) ** 0.5), -1).sqrt()
    finer = torch.nn.functional.interpolate(roots, len(WEIGHTS), mode="bicubic", align_corners=True)
    shares = finer[0].permute(1, 2, 0).square().float()
    return shares / shares.sum(2, keepdim=True)


def fit_foygel_dell(profiles: pd.DataFrame, coding: Coding) -> pd.DataFrame:
    """Foygel and Dell's likeliest weights `s` and `p`, their agreement, and the held-out loss."""
    attempts = dell_profiles().flatten(0, 1) @ coding.columns[:-1]
    chances, found = floored(attempts @ coding.classes), []
    for counts in coding.counts(profiles).split(BATCH):
        weights = posterior(counts @ chances.log().T)
        found.append((weights.argmax(1), held_out_loss(weights, chances, counts)))
    best, losses = map(torch.cat, zip(*found, strict=True))
    s, p = WEIGHTS[list(divmod(best.numpy(), len(WEIGHTS)))]
    agreement = coding.agreement(profiles, attempts[best], coding.failure_shares(profiles), 2)
    columns = {"s": s, "p": p, "held_out_loss": losses.double(), **agreement}
    return pd.DataFrame(columns, index=profiles.index)


def fit_trivial(profiles: pd.DataFrame, cohort: pd.DataFrame, coding: Coding) -> pd.DataFrame:
    """Each profile's own accuracy, with its errors shared out as the whole `cohort`'s are."""
    errors = torch.tensor(cohort[coding.attempts[1:]].sum().to_numpy(float))
    attempts = torch.tensor(profiles[coding.attempts].to_numpy(float))
    attempts[:, 1:] = attempts[:, 1:].sum(1, keepdim=True) * errors / errors.sum().clamp(min=1e-9)
    agreement = coding.agreement(profiles, attempts, coding.failure_shares(profiles), 1)
    return pd.DataFrame(agreement, index=profiles.index)
