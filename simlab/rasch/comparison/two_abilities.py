"""Two correlated abilities, with each item's loadings estimated: the last rival to classes.

    p_ij = c_j + (1 − c_j)·logistic(b_j + a_j1·z_i1 + a_j2·z_i2)

The z are independent standard normals. The first is what all items share, and has the slopes of
`Rival`: a_j1 = σ·exp(u_j). The second sets some items against others: a_j2 = σ·v_j. Any two
correlated abilities are a rotation of these, and `TwoAbilityFit.loadings` rotates them back.
"""

from __future__ import annotations

import math
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
import torch
from torch import Tensor

from simlab.errors import UserError
from simlab.rasch.comparison.extension import Extension
from simlab.rasch.comparison.rivals import Rival
from simlab.rasch.data.responses import Responses
from simlab.rasch.estimation.grid import integrate
from simlab.rasch.inference.optimiser import Optimum
from simlab.rasch.inference.threads import one_thread
from simlab.rasch.mixture.collapsed import CHUNK, LEAST, draw_index
from simlab.rasch.mixture.density import MixtureGeometry
from simlab.rasch.mixture.modes import MixtureEstimate, check_classes, one_class, task_floors
from simlab.rasch.mixture.priors import DEFAULT_PRIORS
from simlab.rasch.mixture.search import tolerance_for

#: The prior SD of v. Two equal sets of items whose abilities correlate by 0.6 have v = ±0.5.
CONTRAST_SD = 0.5
#: With fewer items, single answers cannot identify the loadings.
MIN_ITEMS = 5
#: The grid's spacing in posterior SDs, and its radius in the population's: for fits, and scores.
ROUGH, FINE, EXACT = (2.2, 4.5), (1.6, 5.5), (1.3, 7.0)


class TwoAbilities(Rival):
    """Two abilities above the floors of ``base``. Its own coordinates are u, and then v."""

    def __init__(self, base: MixtureEstimate) -> None:
        super().__init__(base, slopes=True, shape=False)
        self.rows = self.for_sampling().rows  # a grid of two abilities is too large for float64
        self.own_start = self.own_start.repeat(2)
        self.own_sd = torch.cat([self.own_sd, torch.full_like(self.own_sd, CONTRAST_SD)])

    def loadings(self, position: Tensor) -> tuple[Tensor, Tensor]:
        u, v = position[:, None, self.shared :].chunk(2, -1)
        sigma = position[:, self.shared - 1, None, None].exp()
        return sigma * torch.cat([u.exp(), v], 1), sigma * torch.cat([u.exp(), v**0], 1)

    def suited_to(self, position: Tensor, step: float, radius: float) -> TwoAbilities:
        """The model on a round grid that resolves everyone's posterior at these positions."""
        floor = self.parameters(position).floor
        usual = 0.2 if floor is None else 0.2 * ((1 - floor) / (1 + floor))[:, None]  # of a trial
        by_item = usual * self.loadings(position)[0].square()
        information = (by_item @ self.responses.trials.T).amax((0, 2)).tolist()
        halves = (math.ceil(radius * math.sqrt(each + 3) / step) for each in information)
        nodes = torch.cartesian_prod(*(torch.linspace(-1, 1, 2 * half + 1) for half in halves))
        suited = copy(self)
        suited.nodes = radius * nodes[nodes.norm(dim=1) <= 1].to(self.rows.design)
        suited.batch = max(1, CHUNK // (len(suited.nodes) * max(self.responses.trials.shape)))
        return suited

    def fit(self, start: Tensor, counted: Tensor) -> Optimum:
        contrasts = torch.stack([*map(self._first_contrast, start, counted)])
        position = torch.cat([start, torch.zeros_like(contrasts), contrasts], 1)
        tolerance = 10 * tolerance_for(counted.shape[1])  # about the error of single precision
        for grid in (ROUGH, FINE):
            found = self.suited_to(position, *grid).maximise(position, counted, tolerance)
            position = found.position
        return found

    def pointwise(self, position: Tensor) -> Tensor:
        return Extension.pointwise(self.suited_to(position, *EXACT), position)

    def cell_probabilities(self, position: Tensor, generator: torch.Generator) -> Tensor:
        """At one position, repeated ``[batch, dimensions]``."""
        curves, terms = self._terms(position[:1])
        masses = (integrate(terms, part, least=LEAST).mass.mT for part in self._designs())
        nodes = [draw_index(mass.expand(len(position), -1, -1), generator) for mass in masses]
        return curves.probability[0, 0, torch.cat(nodes, 1)]

    def _first_contrast(self, start: Tensor, counted: Tensor) -> Tensor:
        """A start for v ``[items]``: the first principal component of one ability's residuals."""
        correct, trials = self.responses.correct, self.responses.trials
        fitted = self.base.search.likelihood(self.parameters(start)).fitted()
        residuals = counted[:, None] * (correct - trials * fitted)
        residuals = (residuals / residuals.norm(dim=0)).nan_to_num()
        component = torch.linalg.eigh(residuals.T @ residuals).eigenvectors[:, -1]
        return CONTRAST_SD * math.sqrt(len(component)) * component


class _WithoutPriors(TwoAbilities):
    """For maximum likelihood: the own coordinates are a / σ, which may be negative."""

    def __init__(self, base: MixtureEstimate) -> None:
        super().__init__(base)
        self.geometry = MixtureGeometry(base.coordinates, None)

    def loadings(self, position: Tensor) -> tuple[Tensor, Tensor]:
        own = position[:, self.shared :].unflatten(1, (2, -1))
        sigma = position[:, self.shared - 1, None, None].exp()
        return sigma * own, sigma.expand_as(own)

    def own_prior(self, own: Tensor) -> tuple[Tensor, Tensor]:
        return torch.zeros_like(own[:, 0]), torch.zeros_like(own)


@dataclass(frozen=True, eq=False)
class TwoAbilityFit:
    """Two abilities at their posterior mode ``[dimensions]``."""

    model: TwoAbilities
    mode: Tensor
    converged: bool

    @property
    def responses(self) -> Responses:
        return self.model.responses

    @property
    def parameter_count(self) -> int:
        """Three for each item, and any floors that are estimated, less one for the rotation."""
        return len(self.mode) - 2

    @cached_property
    def _maximum(self) -> tuple[Tensor, float]:
        """The slopes ``[2, items]`` and the log-likelihood, maximised without the priors."""
        model, position = _WithoutPriors(self.model.base), self.mode[None].clone()
        position[0, model.shared : model.shared + model.slopes].exp_()
        everyone = torch.ones_like(model.log_binomial)[None]
        for _ in range(2):  # the loadings grow, and then need a finer grid
            suited = model.suited_to(position, EXACT[0], FINE[1])
            position = suited.maximise(position, everyone, tolerance=1e-3, steps=60).position
        return model.loadings(position)[0][0], float(model.pointwise(position).sum())

    @property
    def log_likelihood(self) -> float:
        """At its maximum."""
        return self._maximum[1]

    @cached_property
    def _rotated(self) -> tuple[Tensor, Tensor, float]:
        """Each item's set ``[items]``, its loadings ``[2, items]``, and the abilities' correlation.

        An item's two slopes make an arrow. The arrows are cut into the two fans that are tightest,
        and each ability runs through the middle of one: an oblique rotation to two clusters. The
        slopes are those of maximum likelihood, as the priors would draw the fans together.
        """
        slopes = self._maximum[0]
        arrows = slopes / (slopes.square().sum(0) + 1.7**2).sqrt()  # as factor loadings, under 1
        order = torch.atan2(arrows[1], arrows[0]).argsort()
        below = arrows[:, order].cumsum(1)[:, :-1]
        fans = torch.stack([below, arrows.sum(1, keepdim=True) - below])  # [2, 2, cuts]
        cut = int(fans.norm(dim=1).sum(0).argmax())
        axes, second = torch.nn.functional.normalize(fans[..., cut]), order.argsort() > cut
        if second[0]:  # the first item's set comes first
            axes, second = axes.flip(0), ~second
        return second.long(), torch.linalg.pinv(axes.T) @ slopes, float(axes[0] @ axes[1])

    @property
    def correlation(self) -> float:
        """Between the two abilities."""
        return self._rotated[2]

    def loadings(self) -> pd.DataFrame:
        """A row per item: the ability that it goes with (1 or 2), and its slope on each."""
        ability, slopes = (part.cpu().numpy() for part in self._rotated[:2])
        items = self.responses.items[["task", "item"]]
        return items.assign(ability=ability + 1, loading_1=slopes[0], loading_2=slopes[1])

    def cell_probabilities(self, draws: int, generator: torch.Generator) -> Tensor:
        """Every p_ij ``[draws, people, items]``, at draws of each person's abilities."""
        model = self.model.suited_to(self.mode[None], *FINE)
        return model.cell_probabilities(self.mode.expand(draws, -1), generator).double()


@one_thread()
def fit_two_abilities(responses: Responses, *, floor: str | float = "none") -> TwoAbilityFit:
    """Fit two correlated abilities, with no assumption about which items go together.

    ``floor`` is the chance of a correct guess: a number, ``none``, or ``estimate`` for each task.
    """
    responses = responses.answered()
    check_classes(responses, 1)
    if len(responses.items) < MIN_ITEMS:
        raise UserError(
            f"Two abilities need at least {MIN_ITEMS} items, and the responses have "
            f"{len(responses.items)}. Fit one ability instead."
        )
    base = one_class(responses, task_floors(responses, floor, None), DEFAULT_PRIORS, seed=0)
    model = TwoAbilities(base)
    found = model.fit(base.coordinates.position(base.parameters)[None], base.search.counted)
    return TwoAbilityFit(model, found.position[0], bool(found.converged[0]))
