"""Which kinds of response a table of profiles tells apart, and how well a model fits them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from scipy.special import chdtrc, xlogy
from torch import Tensor

KINDS = ("correct", "semantic", "formal", "mixed", "unrelated", "nonword")
OTHER = "other_error"  # errors of the kinds that a table does not code
FAILURES = ("no_response", "wrong_language")  # trials with no attempt in the language asked for
TESTS = ("matching", "repetition")
TEST_TRIALS = 30  # what a score on one counts for, as clinics' tests differ from the model's
FLOOR = 1e-4  # added to every expected share, so that one stray response rules out no lesion


class Trials(NamedTuple):
    """One sitting's responses. Both are `[trials]`."""

    words: Tensor  # places in the lexicon
    columns: Tensor  # places among the `Coding`'s attempts, followed by its failures


@dataclass(frozen=True)
class Coding:
    """How a model's six kinds of attempt, and its failures to make one, meet a table's columns.

    A kind with no column is not coded. It belongs to `OTHER` if the table has that, and otherwise
    the shares are taken among the rest.
    """

    attempts: list[str]  # the table's columns of attempts
    failures: list[str]
    columns: Tensor  # [KINDS and no attempt, attempts]
    classes: Tensor  # [attempts, classes]: the columns that the fit tells apart

    @classmethod
    def of(cls, profiles: pd.DataFrame, knows_real_words: bool) -> "Coding":
        """With no list of real words, formal errors and nonwords are one class."""
        attempts = [kind for kind in (*KINDS, OTHER) if kind in profiles]
        homes = [kind if kind in profiles else OTHER for kind in (*KINDS, "no_response")]
        columns = torch.tensor([[home == kind for kind in attempts] for home in homes]).float()
        merged = {} if knows_real_words else {"nonword": "formal"}
        names = [merged.get(kind, kind) for kind in attempts]
        classes = torch.tensor([[name == each for each in dict.fromkeys(names)] for name in names])
        failures = [kind for kind in FAILURES if kind in profiles]
        return cls(attempts, failures, columns, classes.float())

    @property
    def pool(self) -> Tensor:
        """`[KINDS and no attempt, classes]`."""
        return self.columns @ self.classes

    def counts(self, profiles: pd.DataFrame) -> Tensor:
        """The attempts of each class, `[profiles, classes]`."""
        return torch.tensor(profiles[self.attempts].to_numpy(), dtype=torch.float32) @ self.classes

    def shares(self, profiles: pd.DataFrame) -> np.ndarray:
        """Each column's share of the trials, `[profiles, attempts and failures]`."""
        counts = profiles[[*self.attempts, *self.failures]].to_numpy(float)
        return np.asarray(counts / counts.sum(1, keepdims=True))

    def failure_shares(self, profiles: pd.DataFrame) -> Tensor:
        """The last columns of `shares`, `[profiles, failures]`."""
        return torch.tensor(self.shares(profiles)[:, len(self.attempts) :], dtype=torch.float32)

    def agreement(
        self,
        profiles: pd.DataFrame,
        attempts: Tensor,
        failures: Tensor,
        parameters: int,
        tests: Tensor | None = None,
    ) -> dict[str, np.ndarray]:
        """The RMSD, the deviance with its p, and the fitted shares.

        `attempts` has the model's chances of those columns in any unit, and `failures` its shares
        of all trials. `tests` has its shares for `TESTS`, if it was fitted to them too.
        A profile with no attempt has no RMSD and no test, as every model would fit it perfectly.
        """
        among = (attempts / attempts.sum(1, keepdim=True).clamp(min=1e-30)).double().numpy()
        failed = failures.double().numpy()
        fitted = np.hstack([among * (1 - failed.sum(1, keepdims=True)).clip(min=0), failed])
        compared = torch.block_diag(self.classes, torch.eye(len(self.failures))).numpy()
        gaps = (self.shares(profiles) - fitted) @ compared
        counts = self.counts(profiles).double().numpy()
        made = np.where(counts.any(1), counts.sum(1), np.nan)[:, None]
        expected = made * floored(torch.from_numpy(among) @ self.classes.double()).numpy()
        deviance = 2 * xlogy(counts, counts / expected).sum(1).clip(min=0)  # NaN with no attempt
        freedom = np.full(len(counts), counts.shape[1] - 1 - parameters)
        if tests is not None:
            scores = score_counts(profiles).double().numpy()
            ratios = scores / (TEST_TRIALS * score_chances(tests).numpy()[:, : scores.shape[1]])
            deviance += 2 * xlogy(scores, ratios).sum(1)
            freedom += (scores.sum(1) / TEST_TRIALS).round().astype(int)
        names = [*self.attempts, *self.failures]
        return {
            "rmsd": np.where(counts.any(1), np.sqrt(np.square(gaps).mean(1)), np.nan),
            "deviance": deviance,
            "p_fit": chdtrc(freedom.clip(min=1), deviance),
            **{f"fitted_{name}": shares for name, shares in zip(names, fitted.T, strict=True)},
        }


def score_counts(profiles: pd.DataFrame) -> Tensor:
    """The trials of `TESTS` that were passed, and then failed; no columns if none is given."""
    shares = torch.tensor(profiles.reindex(columns=TESTS).to_numpy(float), dtype=torch.float32)
    counts = TEST_TRIALS * torch.cat([shares, 1 - shares], 1).nan_to_num()
    return counts if counts.any() else counts[:, :0]


def score_chances(shares: Tensor) -> Tensor:
    """From a model's `shares[..., TESTS]`, the chances that go with `score_counts`."""
    passed = shares.clamp(0.01, 0.99)  # anyone may have a lapse
    return torch.cat([passed, 1 - passed], -1)


def floored(shares: Tensor) -> Tensor:
    """`shares[..., classes]` with `FLOOR` added, scaled to sum to 1."""
    raised = shares / shares.sum(-1, keepdim=True).clamp(min=1e-30) + FLOOR
    return raised / raised.sum(-1, keepdim=True)


def held_out_loss(weights: Tensor, chances: Tensor, counts: Tensor) -> Tensor:
    """The mean loss in nats on a trial that is left out of the fit, `[profiles]`.

    The chance of a response, averaged over the posterior given all the *other* trials, is the
    harmonic mean of its chances over the posterior given all of them. So no fit is repeated.
    `weights[profiles, lesions]` is that posterior in any unit, beside `chances[lesions, classes]`.
    """
    losses = (weights @ chances.reciprocal() / weights.sum(1, keepdim=True)).log()
    return (counts * losses).sum(1) / counts.sum(1)


def posterior(likelihoods: Tensor) -> Tensor:
    """From log likelihoods `[profiles, lesions]`, in place, weights of which the greatest is 1."""
    return likelihoods.sub_(likelihoods.amax(1, keepdim=True)).clamp_(min=-50).exp_()
