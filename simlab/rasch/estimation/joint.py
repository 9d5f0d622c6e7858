"""Joint maximum likelihood: one ability per person and one difficulty per item, as in the paper."""

from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from simlab.rasch.estimation.abilities import solve_ability
from simlab.rasch.estimation.likelihood import Estimate, Margins, fit_centred
from simlab.rasch.estimation.newton import Evaluation


def fit_joint(margins: Margins) -> Estimate:
    """Maximise the joint likelihood, if finite. The errors allow for the estimated abilities."""
    return fit_centred(partial(_profile, margins), margins.item_logits())


def joint_kernel(margins: Margins, ability: Tensor, difficulty: Tensor) -> Tensor:
    """``Σ r·α − Σ c·β − Σ n·log(1 + exp(α − β))``: the paper's likelihood in its margins r, c."""
    failures = (margins.trials * logsigmoid(difficulty - ability[:, None])).sum(1)
    return margins.size @ (margins.score * ability + failures) - margins.item_score @ difficulty


def _profile(margins: Margins, difficulty: Tensor) -> Evaluation:
    """The likelihood with every ability at its best, so that the cost is linear in people."""
    ability = solve_ability(margins.score, margins.trials, difficulty)
    p = torch.sigmoid(ability[:, None] - difficulty)

    def information() -> Tensor:
        variance = margins.trials * p * (1 - p)
        absorbed = (variance.T * (margins.size / variance.sum(1))) @ variance
        return torch.diag(margins.size @ variance) - absorbed

    gradient = margins.size @ (margins.trials * p) - margins.item_score
    return Evaluation(joint_kernel(margins, ability, difficulty), gradient, information)
