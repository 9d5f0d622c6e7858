"""How far a mixture's conclusions depend on its priors."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
import torch
from torch import Tensor

from simlab.rasch.mixture.posterior import MixtureFit
from simlab.rasch.mixture.priors import Priors

MAX_STORED = 30_000_000  # class probabilities, over all the draws
MIN_EFFECTIVE = 100  # draws: with fewer, reweighting says too little and the row is left blank


def papers_priors(used: Priors) -> list[Priors]:
    """Each prior that the paper tried, as one change to the priors in use."""
    variances = [5, *(6 + step / 2 for step in range(9))]
    tried = [
        *(replace(used, ability_variance=v, difficulty_variance=v) for v in variances),
        replace(used, sigma="gamma", gamma_shape=0.01),
        replace(used, sigma="gamma", gamma_shape=0.001),
        replace(used, sigma="uniform", uniform_limit=100),
        replace(used, sigma="half_cauchy"),
    ]
    return [priors for priors in tried if priors != used]


def sensitivity_table(fit: MixtureFit, others: Sequence[Priors] | None = None) -> pd.DataFrame:
    """σ under other priors, and the largest changes in the profiles and the class probabilities.

    The first row is the fit's own priors; ``others`` are by default the paper's. Each is an
    importance weighting of the same draws, so differences between rows hold little Monte Carlo
    noise.
    """
    used, likelihood = fit.estimate.priors, fit.estimate.log_posterior.likelihood
    choices = [used, *(papers_priors(used) if others is None else others)]
    draws = fit.thinned(min(2000, MAX_STORED // (likelihood.people * fit.classes)))
    membership = likelihood.membership(draws)
    # An empty class just follows its prior, whichever that is, and would only add noise.
    occupied = membership.sum(-1) > 0.05

    def log_prior(priors: Priors) -> Tensor:
        of_logits = priors.logits(likelihood.items, draws.logits).log_prob(draws.logits) * occupied
        return of_logits.sum(-1) + priors.spread(draws.sigma).log_prob(draws.sigma)

    weights = torch.stack([log_prior(priors) - log_prior(used) for priors in choices]).softmax(1)
    sigma = weights @ draws.sigma
    membership = torch.tensordot(weights, membership, 1)
    accuracy = torch.tensordot(weights, draws.accuracy(), 1)[:, occupied.double().mean(0) > 0.5]
    figures = pd.DataFrame(
        {
            "sigma": sigma.tolist(),
            "sigma_sd": (weights @ draws.sigma**2 - sigma**2).clamp(min=0).sqrt().tolist(),
            "profile_change": (accuracy - accuracy[0]).abs().amax((1, 2)).tolist(),
            "membership_change": (membership - membership[0]).abs().amax((1, 2)).tolist(),
            "people_moved": (membership.argmax(1) != membership[0].argmax(0)).sum(1).tolist(),
        }
    ).astype({"people_moved": "Int64"})
    effective = pd.Series((1 / weights.square().sum(1)).round().long().tolist())
    figures.loc[effective < MIN_EFFECTIVE] = None
    figures.insert(0, "priors", [str(priors) for priors in choices])
    return figures.assign(effective_draws=effective)
