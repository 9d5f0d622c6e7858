"""The mixture as a Pyro model. Whatever it says is what MCMC and SVI fit.

To change it, copy `mixture_model` into a file of your own and name that in ``mixture.model``. A
model takes the same arguments, may have any continuous sites, and ends by observing a
`CollapsedMixture`.
"""

from dataclasses import replace
from typing import Any, ClassVar

import pyro
import pyro.distributions as dist
import torch
from torch import Tensor

from simlab.rasch.mixture.collapsed import Likelihood
from simlab.rasch.mixture.evidence import PatternDerivatives
from simlab.rasch.mixture.parameters import MixtureParameters
from simlab.rasch.mixture.priors import Priors


def mixture_model(likelihood: Likelihood, classes: int, priors: Priors) -> None:
    """The paper's mixture GLMM, with the sites logits, weights, floor (if any), sigma and correct.

    Args:
        likelihood: Holds the table ``correct`` ``[people, items]``, and which tasks have a floor.
        classes: How many.
        priors: The priors.
    """
    correct = likelihood.correct
    of_logits = priors.logits(likelihood.items, correct).expand([classes]).to_event(1)
    logits = pyro.sample("logits", of_logits)
    weights = pyro.sample("weights", priors.weights(classes, correct))
    floor = sample_floor(likelihood, priors)
    sigma = pyro.sample("sigma", priors.spread(correct))
    parameters = MixtureParameters(logits, weights, sigma, floor)
    pyro.sample("correct", CollapsedMixture(parameters, likelihood), obs=correct)


def sample_floor(likelihood: Likelihood, priors: Priors) -> Tensor | None:
    """Each item's floor ``[items]`` or None, with a site for the tasks whose floor is estimated."""
    coordinates = likelihood.coordinates
    if not (count := len(coordinates.estimated)):
        return coordinates.given
    of_floors = priors.floor(likelihood.correct).expand([count]).to_event(1)
    return coordinates.floor(pyro.sample("floor", of_floors))


class CollapsedMixture(dist.TorchDistribution):
    """Correct answers ``[people, items]``, with every person's class and ε integrated out.

    Args:
        parameters: One set, or a batch.
        likelihood: Gives the trials, and the grid of ε.
    """

    arg_constraints: ClassVar[dict[str, Any]] = {}
    support = dist.constraints.independent(dist.constraints.nonnegative_integer, 2)

    def __init__(self, parameters: MixtureParameters, likelihood: Likelihood) -> None:
        self.parameters, self.likelihood = parameters, likelihood
        super().__init__(parameters.sigma.shape, likelihood.correct.shape, validate_args=False)

    def log_prob(self, value: Tensor) -> Tensor:
        """The log-likelihood of a table. Autograd gets its first derivatives, and no others."""
        likelihood, (logits, weights, sigma, floor) = self.likelihood, self.parameters
        if value is not likelihood.correct:
            likelihood = replace(likelihood, responses=replace(likelihood.responses, correct=value))
        latent = likelihood(self.parameters.apply(torch.detach))
        derivatives = latent.derivatives()

        def linear(parameter: Tensor, gradient: Tensor) -> Tensor:
            """Zero, but with that gradient: the closed form is far quicker than autograd's."""
            return (parameter - parameter.detach()) * gradient

        total = latent.log_likelihood.sum(-1) + linear(logits, derivatives.by_item).sum((-2, -1))
        total = total + linear(weights.log(), derivatives.people.sum(-1)).sum(-1)
        total = total + linear(sigma, derivatives.by_node.sum(-2) @ likelihood.nodes)
        if floor is not None and isinstance(derivatives, PatternDerivatives):
            total = total + linear(floor, derivatives.by_floor).sum(-1)
        return total

    def sample(self, sample_shape: Any = ()) -> Tensor:
        """Tables ``[..., people, items]`` of new people with the same trials."""
        logits, weights, sigma, _ = self.parameters
        shape = torch.Size((*sample_shape, *self.batch_shape, self.likelihood.people))
        classes = dist.Categorical(weights.unsqueeze(-2)).expand(shape).sample()
        own = torch.nn.functional.one_hot(classes, weights.shape[-1]).to(logits) @ logits
        epsilon = sigma[..., None] * logits.new_empty(shape).normal_()
        chances = self.parameters.chances(own + epsilon[..., None])
        return dist.Binomial(self.likelihood.trials, chances).sample()
