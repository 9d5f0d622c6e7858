"""People's classes and abilities under a mixture, and what it keeps to classify new people."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from simlab.rasch.data.responses import Responses
from simlab.rasch.data.tidy import ALL
from simlab.rasch.estimation.abilities import is_at_chance, took_another_form
from simlab.rasch.estimation.calibration import align
from simlab.rasch.estimation.floors import MIN_FLOOR
from simlab.rasch.inference.threads import one_thread
from simlab.rasch.mixture.collapsed import FAR, Likelihood
from simlab.rasch.mixture.parameters import MixtureParameters


@dataclass(frozen=True, eq=False)
class MixtureCalibration:
    """Posterior draws of a mixture, with its classes in one order."""

    items: pd.DataFrame
    weights: Tensor  # [draws, classes]
    logits: Tensor  # [draws, classes, items]: the class's mean ability minus its difficulty
    sigma: Tensor  # [draws]
    converged: bool = True
    simulated: bool = False
    floor: Tensor | None = None  # [draws, items]
    unit: ClassVar[str] = "logits"

    @property
    def draws(self) -> tuple[Tensor, ...]:
        """The fields of ``MixtureParameters``."""
        floor = () if self.floor is None else (self.floor,)
        return self.logits, self.weights, self.sigma, *floor

    def score(self, responses: Responses) -> pd.DataFrame:
        """The ability and class probabilities of each person and visit, from any of the items."""
        aligned = align(responses, self.items)
        draws = (t.to(aligned.trials) for t in self.draws)
        persons = classify(MixtureParameters(*draws), aligned).assign(
            block=ALL,
            correct=aligned.correct.sum(1).long().cpu().numpy(),
            trials=aligned.trials.sum(1).long().cpu().numpy(),
            converged=self.converged,
        )
        persons = mark_guessers(persons.assign(**aligned.who), aligned, self.logits, self.floor)
        return persons[list(dict.fromkeys([*aligned.who, "block", *persons]))]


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


def mark_guessers(
    persons: pd.DataFrame, responses: Responses, logits: Tensor, floor: Tensor | None
) -> pd.DataFrame:
    """Add at_chance and at_most to what `classify` gave, if there is a ``floor[draws, items]``."""
    if floor is None:
        return persons
    level = floor.mean(0).to(responses.trials)
    chance, difficulty = level.where(level >= MIN_FLOOR, 0), -logits.mean((0, 1)).to(level)
    at_chance = is_at_chance(responses.correct, responses.trials, chance).cpu().numpy()
    limit = (persons["ability"] + 1.96 * persons["se"]).where(at_chance)
    persons = persons.assign(at_chance=at_chance, at_most=limit)
    other_form = took_another_form(responses.trials, difficulty).cpu().numpy()
    persons.loc[at_chance & other_form, ["ability", "se"]] = math.nan
    return persons
