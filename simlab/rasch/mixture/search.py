"""The search for a mixture's modes, from many starts and in every fold at once."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from simlab.rasch.inference.optimiser import Evaluation, Optimum, maximise_many
from simlab.rasch.mixture.collapsed import Likelihood
from simlab.rasch.mixture.density import LogPosterior
from simlab.rasch.mixture.parameters import MixtureParameters
from simlab.rasch.mixture.priors import Priors

SCREENING = 6  # steps after which the promising starts are told from the others
FLOOR_STARTS = (0.1, 0.45)


def tolerance_for(people: int) -> float:
    """The gain at which a climb ends. It is per person, so more people need no more steps."""
    return 2e-6 * max(people, 50)


@dataclass(frozen=True)
class Search:
    """Posterior modes in each fold."""

    likelihood: Likelihood  # of the table, or of a table for each fold
    priors: Priors | None  # None maximises the likelihood alone
    counted: Tensor  # [folds, people]: 1 for the people whom each fold fits, else 0
    generator: torch.Generator  # for the starts

    def climb(self, starts: Tensor, *, steps: int = 300, slack: float = 1) -> Optimum:
        """From starts ``[folds, runs, dimensions]`` to optima of that shape, the best first.

        ``slack`` multiplies the tolerance.
        """
        folds, runs, _ = starts.shape
        density = LogPosterior(self.likelihood, self.priors)
        classes = self.likelihood.coordinates.classes(starts)

        def objective(position: Tensor, run: Tensor) -> Evaluation:
            return density.evaluate(position, self.counted[run // runs], run // runs)

        ridges, batch = density.geometry.ridges(classes), self.likelihood.batch(classes)
        tolerance = slack * tolerance_for(self.likelihood.people)
        found = maximise_many(objective, starts.flatten(0, 1), ridges, batch, tolerance, steps)
        order = found.objective.view(folds, runs).argsort(dim=1, descending=True, stable=True)
        order = order + runs * torch.arange(folds, device=order.device)[:, None]
        return Optimum(*(part[order] for part in found))

    def one_class(self) -> Optimum:
        """The mode of one normal ability, from a low and a high floor if that is estimated."""
        coordinates, everyone = self.likelihood.coordinates, self.counted[:, None, None]
        ones = everyone.new_ones(len(everyone), len(coordinates.estimated))
        starts = [
            self._from_members(everyone, ones.new_ones(len(ones)), coordinates.floor(level * ones))
            for level in (FLOOR_STARTS if ones.numel() else [0])
        ]
        return self.climb(torch.cat(starts, 1))

    def another_class(self, fewer: Tensor, starts: int, keep: int) -> Optimum:
        """The ``keep`` best modes with one class more than ``fewer`` ``[folds, dimensions]``."""
        smaller = self.likelihood.coordinates.parameters(fewer)

        def on(margin: float, **changes: Any) -> Search:
            return replace(self, likelihood=self.likelihood.suited_to(smaller, margin, **changes))

        # Rough nodes tell the promising starts from the others, and only the best needs float64.
        rough = on(0.55, reach=4, single=True)
        screened = rough.climb(rough._starts(smaller, starts), steps=SCREENING)
        found = on(1, single=True).climb(screened.position[:, :keep], slack=10)
        best = on(1.15).climb(found.position[:, :1])
        return Optimum(*(torch.cat([b, f[:, 1:]], 1) for b, f in zip(best, found, strict=True)))

    def _starts(self, parameters: MixtureParameters, starts: int) -> Tensor:
        """Partitions of the people around seed people, by how they depart from the smaller model.

        Half keep the smaller model's classes and split a new one off; the others start afresh.
        """
        latent = self.likelihood(parameters)
        classes = parameters.weights.shape[-1] + 1
        correct, trials = self.likelihood.correct, self.likelihood.trials
        fitted = latent.fitted()
        residuals = (correct - trials * fitted) / (trials * fitted * (1 - fitted) + 1).sqrt()
        split = starts // 2
        seeds = self._draw(self.counted * (residuals.square().sum(-1) + 1e-6), split)
        likeness = residuals.take_along_dim(seeds[..., None], 1) @ residuals.mT
        own = likeness.take_along_dim(seeds[..., None], 2)
        leaves = likeness >= own * torch.empty_like(own).uniform_(0, 0.6, generator=self.generator)
        split_off = torch.where(leaves, classes - 1, latent.membership.argmax(-2)[:, None])

        counted = self.counted[:, None]
        pooled = (counted @ correct + 0.5) / (counted @ trials + 1)
        profiles = ((correct + 2 * pooled) / (trials + 2)).logit()
        seeds = self._draw(self.counted, (starts - split) * classes)
        distances = torch.cdist(profiles.take_along_dim(seeds[..., None], 1), profiles)
        assigned = torch.cat([split_off, distances.unflatten(1, (-1, classes)).argmin(2)], 1)
        labels = torch.arange(classes, device=assigned.device)[:, None]
        members = (assigned[:, :, None] == labels) * counted[:, None]
        return self._from_members(members, parameters.sigma, parameters.floor)

    def _from_members(self, members: Tensor, sigma: Tensor, floor: Tensor | None) -> Tensor:
        """Positions from the pooled answers of members ``[folds, runs, classes, people]``."""
        right, total = (
            (members.flatten(1, 2) @ table).unflatten(1, members.shape[1:3])
            for table in (self.likelihood.correct, self.likelihood.trials)
        )
        known = (right + 0.5) / (total + 1)
        if floor is not None:
            floor = floor[:, None].expand(-1, members.shape[1], -1)
            known = ((known - floor[:, :, None]) / (1 - floor[:, :, None])).clamp(min=0.05)
        sigma = sigma[:, None].expand(members.shape[:2])
        start = MixtureParameters(known.logit(), members.sum(-1) + 1, sigma, floor)
        return self.likelihood.coordinates.position(start)

    def _draw(self, chances: Tensor, count: int) -> Tensor:
        return torch.multinomial(chances, count, replacement=True, generator=self.generator)
