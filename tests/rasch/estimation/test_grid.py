"""The shared quadrature, against SciPy's integrals and autograd."""

import numpy as np
import pytest
import torch
from scipy import integrate, stats

from simlab.rasch.estimation.grid import Grid
from simlab.rasch.mixture.evidence import Patterns

SLOPE = torch.tensor([0.6, 1.0, 2.0], dtype=torch.float64)
DIFFICULTY = torch.tensor([-1.0, 0.2, 0.9], dtype=torch.float64)
FLOOR = torch.tensor([0.0, 0.5, 0.25], dtype=torch.float64)
CORRECT = torch.tensor([[3.0, 5, 0], [0, 2, 4], [6, 6, 0]], dtype=torch.float64)
TRIALS = [torch.full_like(CORRECT, 6), CORRECT + torch.tensor([2.0, 1, 0])]


@pytest.mark.parametrize("trials", TRIALS)
def test_the_grid_gives_the_integral(trials):
    grid = Grid.normal(trials, 8.0, reach=8, step=1)
    logits = SLOPE * (grid.nodes[:, None] - DIFFICULTY)
    found = Patterns(CORRECT, trials)(logits, FLOOR, grid.log_weights, -60).posterior.log_likelihood

    def density(z, y, n):
        p = (FLOOR + (1 - FLOOR) * (SLOPE * (z - DIFFICULTY)).sigmoid()).numpy()
        return np.prod(p**y * (1 - p) ** (n - y)) * stats.norm.pdf(z)

    rows = zip(CORRECT.numpy(), trials.numpy(), strict=True)
    exact = [integrate.quad(density, -9, 9, row, epsabs=0)[0] for row in rows]
    assert found.numpy() == pytest.approx(np.log(exact), abs=1e-6)


@pytest.mark.parametrize("trials", TRIALS)
def test_residuals_give_the_gradient_of_each_weighted_batch(trials):
    grid, rows = Grid.normal(trials, 8.0, reach=6), Patterns(CORRECT, trials)
    logits = torch.stack([k * (grid.nodes[:, None] - DIFFICULTY) for k in (1, 2)]).requires_grad_()
    floor = FLOOR.expand(2, 1, 3).clone().requires_grad_()
    counted = torch.tensor([[1.0, 0, 2], [0.5, 1, 1]], dtype=torch.float64)
    p = (floor + (1 - floor) * logits.sigmoid()).unsqueeze(-2)
    cells = CORRECT * p.log() + (trials - CORRECT) * (1 - p).log()
    people = (cells.sum(-1) + grid.log_weights[:, None]).logsumexp(-2)
    by_logit, by_floor = torch.autograd.grad((people * counted).sum(), [logits, floor])

    found = rows(logits.detach(), floor.detach(), grid.log_weights, -60).derivatives(counted)
    assert torch.allclose(found.by_logit, by_logit)
    assert torch.allclose(found.by_floor, by_floor.sum((0, 1)))
