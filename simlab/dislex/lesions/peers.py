"""The two models against which a fitted lesion is judged. Both are granted a patient's failures."""

import pandas as pd
import torch

from simlab.dislex.lesions import foygel_dell
from simlab.dislex.lesions.coding import Coding, floored, held_out_loss, posterior

POINTS = 101  # of each of Foygel and Dell's weights
BATCH = 100  # profiles


def fit_foygel_dell(profiles: pd.DataFrame, coding: Coding) -> pd.DataFrame:
    """Foygel and Dell's likeliest weights `s` and `p`, their agreement, and the held-out loss."""
    attempts = foygel_dell.profiles(POINTS).flatten(0, 1) @ coding.columns[:-1]
    chances, found = floored(attempts @ coding.classes), []
    for counts in coding.counts(profiles).split(BATCH):
        weights = posterior(counts @ chances.log().T)
        found.append((weights.argmax(1), held_out_loss(weights, chances, counts)))
    best, losses = map(torch.cat, zip(*found, strict=True))
    s, p = foygel_dell.weights(POINTS)[list(divmod(best.numpy(), POINTS))]
    agreement = coding.agreement(profiles, attempts[best], coding.failure_shares(profiles), 2)
    columns = {"s": s, "p": p, "held_out_loss": losses.double(), **agreement}
    return pd.DataFrame(columns, index=profiles.index)


def fit_trivial(profiles: pd.DataFrame, cohort: pd.DataFrame, coding: Coding) -> pd.DataFrame:
    """Each profile's own accuracy, with its errors shared out as the whole `cohort`'s are."""
    errors = cohort[coding.attempts[1:]].sum().to_numpy()
    attempts = torch.tensor(profiles[coding.attempts].to_numpy(float))
    attempts[:, 1:] = attempts[:, 1:].sum(1, keepdim=True) * torch.tensor(
        errors / max(errors.sum(), 1e-9)
    )
    agreement = coding.agreement(profiles, attempts, coding.failure_shares(profiles), 1)
    return pd.DataFrame(agreement, index=profiles.index)
