"""People's classes and abilities under a fitted mixture, whether or not they were in the fit."""

import numpy as np
import pandas as pd
import torch

from simlab.rasch.data.responses import Responses
from simlab.rasch.inference.threads import one_thread
from simlab.rasch.mixture.collapsed import FAR, Likelihood
from simlab.rasch.mixture.parameters import MixtureParameters


@one_thread()
def classify(draws: MixtureParameters, responses: Responses) -> pd.DataFrame:
    """Each person's ability, se, latent_class (from 1), and p_class_1 and so on.

    ``draws`` are a batch such as ``fit.thinned()``, and ``responses`` has the items of that fit.
    Ability is the mean logit of the person's class plus their ε. Everything is averaged over the
    draws, so the error includes that of the class profiles.
    """
    likelihood = Likelihood(responses, float(draws.sigma.quantile(0.99)), reach=FAR)
    moments = responses.trials.new_zeros(likelihood.people, 2)
    membership = responses.trials.new_zeros(draws.weights.shape[-1], likelihood.people)
    for latent in likelihood.each(draws):
        ability = latent.parameters.logits.mean(-1, keepdim=True) + latent.epsilon
        moments += latent.mean(torch.stack([ability, ability.square()], -1)).sum(0)
        membership += latent.membership.sum(0)
    mean, square = (moments.T / len(draws.sigma)).cpu().numpy()
    chances = (membership / len(draws.sigma)).cpu().numpy()
    table = pd.DataFrame(
        {
            "ability": mean,
            "se": np.sqrt((square - mean**2).clip(min=0)),
            "latent_class": pd.array(chances.argmax(0) + 1, dtype="Int64"),
            **{f"p_class_{k}": row for k, row in enumerate(chances, 1)},
        }
    )
    table.loc[(responses.trials.sum(1) == 0).cpu().numpy()] = None
    table.insert(0, "person", responses.people)
    return table
