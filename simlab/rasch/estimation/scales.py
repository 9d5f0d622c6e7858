"""How the chance of each kind of answer depends on ability θ, on each of the three scales.

With ``x_k = slope·θ − intercept_k`` for each step k from one category to the next:

    binomial         P(right) = floor + (1 − floor)·logistic(x_1)
    partial_credit   P(k) / P(k − 1) = exp(x_k)          (Masters 1982; Muraki 1992)
    graded           P(k or more) = logistic(x_k)        (Samejima 1969)
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, pad

from simlab.rasch.estimation.grid import Curves

SCALES = ("binomial", "partial_credit", "graded")
#: The places of an item's last two parameters; its intercepts come first.
SLOPE, FLOOR = -2, -1
#: A step that an item lacks has this intercept times its number, and so is never taken.
ABSENT = 1e4


@dataclass(frozen=True, eq=False)
class ItemModel:
    """Items on one scale, with ``parameters[items, steps + 2]``: intercepts, slope and floor.

    An ``ability`` is ``[nodes]``, common to the items, or ``[people, items]``. Either way the
    results begin ``[nodes or people, items]``, which is written ``[...]``.
    """

    scale: str
    parameters: Tensor

    @classmethod
    def of(cls, scale: str, intercepts: Tensor, slope: Tensor, floor: Tensor) -> ItemModel:
        """From intercepts ``[items, steps]``, NaN for an absent step, and the rest ``[items]``."""
        never = ABSENT * torch.arange(1, intercepts.shape[1] + 1).to(intercepts)
        columns = [intercepts.where(intercepts.isfinite(), never), slope[:, None], floor[:, None]]
        return cls(scale, torch.cat(columns, 1))

    @property
    def intercepts(self) -> Tensor:
        """``[items, steps]``, with NaN for the steps that an item lacks."""
        values = self.parameters[:, :SLOPE]
        return values.where(values < ABSENT / 2, torch.nan)

    @property
    def slope(self) -> Tensor:
        return self.parameters[:, SLOPE]

    @property
    def floor(self) -> Tensor:
        return self.parameters[:, FLOOR]

    @property
    def is_rasch(self) -> bool:
        """Whether this is the plain model: binomial, with no floor and slopes of 1."""
        return self.scale == "binomial" and bool(((self.slope == 1) & (self.floor == 0)).all())

    def take(self, items: Tensor) -> ItemModel:
        """Some of the items, by position or mask."""
        return replace(self, parameters=self.parameters[items])

    def to(self, device: torch.device) -> ItemModel:
        """On another device."""
        return replace(self, parameters=self.parameters.to(device))

    def answers(self, correct: Tensor, trials: Tensor) -> Tensor:
        """The count of answers in each category ``[people, items, categories]``."""
        return count_answers(self.scale, correct, trials, self.parameters.shape[1] - 1)

    def log_probabilities(self, ability: Tensor) -> Tensor:
        """``[..., categories]``."""
        x = self._logits(ability)
        if self.scale == "binomial":
            curves = Curves(x[..., 0], self.floor)
            return torch.stack([curves.log_wrong, curves.log_wrong + curves.log_odds], -1)
        if self.scale == "partial_credit":
            return pad(x.cumsum(-1), (1, 0)).log_softmax(-1)
        between = pad((-(-self._gaps()).expm1()).log(), (1, 1))
        return pad(logsigmoid(x), (1, 0)) + pad(logsigmoid(-x), (0, 1)) + between

    def gradients(self, ability: Tensor) -> Tensor:
        """∂ log-probability / ∂ parameters ``[..., categories, steps + 2]``."""
        x = self._logits(ability)
        steps = x.shape[-1]
        reached = torch.ones(steps + 1, steps).tril(-1).to(x)  # [categories, steps]
        by_floor = x.new_zeros(*x.shape[:-1], steps + 1, 1)
        if self.scale == "binomial":
            curves = Curves(x[..., None], self.floor[:, None, None])
            residual = reached - curves.probability
            by_step, by_floor = residual * curves.by_logit, residual * curves.by_floor
        elif self.scale == "partial_credit":
            by_step = reached - (self.log_probabilities(ability).exp() @ reached).unsqueeze(-2)
        else:
            passed, narrow = x.sigmoid(), 1 / self._gaps().expm1()
            into = torch.diag_embed(1 - passed + pad(narrow, (0, 1)))
            out_of = torch.diag_embed(passed + pad(narrow, (1, 0)))
            by_step = pad(into, (0, 0, 1, 0)) - pad(out_of, (0, 0, 0, 1))
        by_slope = _by_item(ability)[..., None, None] * short_sum(by_step)[..., None]
        return torch.cat([-by_step, by_slope, by_floor], -1)

    def scores(self, ability: Tensor) -> Tensor:
        """∂ log-probability / ∂x ``[..., categories]``, as all of an item's steps get easier."""
        return -short_sum(self.gradients(ability)[..., :SLOPE])

    def information(self, ability: Tensor) -> Tensor:
        """What one answer tells about ability ``[...]``: Fisher's information."""
        chances = self.log_probabilities(ability).exp()
        return short_sum(chances * self.scores(ability).square()) * self.slope.square()

    def moments(self, ability: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The mean, variance and fourth central moment ``[...]`` of one answer's score."""
        chances = self.log_probabilities(ability).exp()
        score = torch.arange(chances.shape[-1]).to(chances)
        mean = chances @ score
        squares = (score - mean[..., None]).square()
        return mean, (chances * squares).sum(-1), (chances * squares.square()).sum(-1)

    def _logits(self, ability: Tensor) -> Tensor:
        return (self.slope * _by_item(ability))[..., None] - self.parameters[:, :SLOPE]

    def _gaps(self) -> Tensor:
        return self.parameters[:, :SLOPE].diff().clamp(max=100)


def count_answers(scale: str, correct: Tensor, trials: Tensor, categories: int = 0) -> Tensor:
    """Answers by category ``[people, items, categories]``: wrong and right, or 1 at the score."""
    if scale == "binomial":
        return torch.stack([trials - correct, correct], -1)
    scores = torch.arange(categories or max(2, int(correct.max()) + 1)).to(correct)
    return (correct.where(trials > 0, -1)[..., None] == scores).to(trials)


def short_sum(values: Tensor) -> Tensor:
    """The sum over a last axis of a few categories, which a product gives nine times as quickly."""
    return values @ values.new_ones(values.shape[-1])


def _by_item(ability: Tensor) -> Tensor:
    return ability[:, None] if ability.dim() == 1 else ability
