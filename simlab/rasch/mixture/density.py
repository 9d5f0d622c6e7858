"""The Pyro model's log density with a closed-form gradient: the fast path of fits and samplers."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from simlab.rasch.inference.optimiser import Evaluation
from simlab.rasch.mixture.collapsed import Likelihood
from simlab.rasch.mixture.evidence import Derivatives, PatternDerivatives
from simlab.rasch.mixture.parameters import Coordinates
from simlab.rasch.mixture.priors import LogPrior, Priors


class MixtureGeometry:
    """What a position's gradient and curvature need besides the likelihood's `Derivatives`.

    The models of one ability and of block deviations use it too, as a mixture of one class. With no
    priors, it is that of the likelihood alone.
    """

    def __init__(self, coordinates: Coordinates, priors: Priors | None) -> None:
        self.coordinates, self.priors = coordinates, priors
        like = coordinates.estimated
        self.log_prior = None if priors is None else LogPrior(priors, coordinates.items, like)

    def prior(self, position: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        """The log prior ``[batch]`` at positions with these weights, and its gradient."""
        if self.log_prior is None:
            return torch.zeros_like(position[:, 0]), torch.zeros_like(position)
        logits, _, floors, log_sigma = self.coordinates.split(position)
        of_logits, gradient = self.log_prior.of_logits(logits.view(*weights.shape, -1))
        parts = [(of_logits.sum(1), gradient.flatten(1)), self.log_prior.of_log_ratios(weights)]
        if floors.numel():
            parts.append(self.log_prior.of_floor_logits(floors))
        log_densities, gradients = zip(*parts, self.log_prior.of_log_scales(log_sigma), strict=True)
        return torch.stack(log_densities).sum(0), torch.cat(gradients, 1)

    def gradient(
        self, position: Tensor, weights: Tensor, derivatives: Derivatives, by_log_sigma: Tensor
    ) -> Tensor:
        """The likelihood's gradient ``[batch, dimensions]``."""
        sizes = derivatives.people.sum(-1)
        by_log_ratio = sizes - sizes.sum(1, keepdim=True) * weights
        parts = [derivatives.by_item.flatten(1), by_log_ratio[:, :-1]]
        if isinstance(derivatives, PatternDerivatives):
            by_floor = derivatives.by_floor.to(position) @ self.coordinates.estimated.T
            parts.append(by_floor * self._floor_rate(position))
        return torch.cat([*parts, by_log_sigma[:, None]], 1).to(position)

    def variances(self, position: Tensor, derivatives: Derivatives) -> tuple[Tensor, Tensor]:
        """Rough posterior variances along the coordinates, and along the `ridges`."""
        items, priors = self.coordinates.items, self.priors
        sizes, variance = derivatives.people.sum(-1).to(position), (2 * position[:, -1:]).exp()
        least = 1e-4 if priors is None else 1 / priors.difficulty_variance
        information = derivatives.information.to(position)
        precisions = [information.flatten(1) + least, sizes[:, :-1] + 1]
        if isinstance(derivatives, PatternDerivatives):
            of_floors = derivatives.floor_information.to(position).nan_to_num(0, 0)
            of_floors = of_floors @ self.coordinates.estimated.T * self._floor_rate(position) ** 2
            precisions.append(of_floors / 4 + 0.5)  # the logits can make up for most of a change
        precisions.append(sizes.sum(1, keepdim=True) + 2)
        # ε absorbs a shift of all a class's logits, so its people know that only to within σ.
        of_levels = variance / (sizes + variance * least / items + 0.1)
        return 1 / torch.cat(precisions, 1), torch.cat([of_levels, 1 / (sizes[:, -1:] + 1)], 1)

    def ridges(self, classes: int) -> Tensor:
        """Directions ``[classes + 1, dimensions]``: each class's level, and the last's weight."""
        like, items = self.coordinates.estimated, self.coordinates.items
        ridges = like.new_zeros(classes + 1, self.coordinates.dimensions(classes))
        logits, log_ratios, *_ = self.coordinates.split(ridges)
        logits[:-1] = torch.eye(classes).to(like).repeat_interleave(items, 1)
        log_ratios[-1] = 1
        return ridges

    def _floor_rate(self, position: Tensor) -> Tensor:
        floors = self.coordinates.split(position)[2].sigmoid()
        return floors * (1 - floors)


@dataclass(frozen=True, eq=False)
class LogPosterior:
    """The log joint density ``[batch]`` at positions ``[batch, dimensions]``, with its gradient."""

    likelihood: Likelihood
    priors: Priors | None  # None for the likelihood alone
    occupied: Tensor | None = None  # [classes]: the joint density with nobody in the others

    @cached_property
    def geometry(self) -> MixtureGeometry:
        return MixtureGeometry(self.likelihood.coordinates, self.priors)

    def __call__(self, position: Tensor) -> tuple[Tensor, Tensor]:
        size = self.likelihood.batch(self.likelihood.coordinates.classes(position))
        if len(position) > size:
            log_densities, gradients = zip(*map(self, position.split(size)), strict=True)
            return torch.cat(log_densities), torch.cat(gradients)
        return self._at(position, self.likelihood, None)[:2]

    def log_density(self, position: Tensor) -> Tensor:
        """The log density alone."""
        parameters = self.likelihood.coordinates.parameters(position)
        fits = [latent.log_likelihood.sum(-1) for latent in self.likelihood.each(parameters)]
        return torch.cat(fits) + self.geometry.prior(position, parameters.weights)[0]

    def evaluate(self, position: Tensor, counted: Tensor, tables: Tensor) -> Evaluation:
        """For the optimiser, given the people counted ``[batch, people]`` in these tables."""
        likelihood = self.likelihood.of_tables(tables)
        log_density, gradient, derivatives = self._at(position, likelihood, counted)
        variances = self.geometry.variances(position, derivatives)
        return Evaluation(log_density, gradient, torch.cat(variances, 1))

    def _at(
        self, position: Tensor, likelihood: Likelihood, counted: Tensor | None
    ) -> tuple[Tensor, Tensor, Derivatives]:
        parameters = likelihood.coordinates.parameters(position)
        weights = parameters.weights
        if self.occupied is not None:
            parameters = parameters._replace(weights=weights * self.occupied)
        latent = likelihood(parameters)
        fits = latent.log_likelihood if counted is None else latent.log_likelihood * counted
        derivatives = latent.derivatives(counted)
        by_log_sigma = (derivatives.by_node * latent.epsilon).sum((1, 2))
        log_density, gradient = self.geometry.prior(position, weights)
        gradient += self.geometry.gradient(position, weights, derivatives, by_log_sigma)
        return log_density + fits.sum(-1), gradient, derivatives
