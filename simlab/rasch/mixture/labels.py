"""One labelling for each set of classes, since all K! orders of them have the same density."""

from functools import cache
from itertools import permutations

import numpy as np
import torch
from torch import Tensor

from simlab.rasch.inference.laplace import Laplace
from simlab.rasch.mixture.collapsed import CHUNK
from simlab.rasch.mixture.parameters import Coordinates

LISTED = 4  # up to so many classes, every order is simply tried


def best_order(agreement: Tensor) -> Tensor:
    """The class to put under each label ``[..., labels]``, given ``[..., labels, classes]``."""
    classes = agreement.shape[-1]
    if classes <= LISTED:
        orders, cells = _orders(classes, agreement.device)
        return orders[(agreement.flatten(-2) @ cells).argmax(-1)]
    from scipy.optimize import linear_sum_assignment  # slow to import

    order = agreement.argmax(-1)
    # Usually each label prefers a class of its own, and there is no assignment to solve.
    contested = (order.sort(-1).values.diff(dim=-1) == 0).any(-1)
    solved = [linear_sum_assignment(one, True)[1] for one in agreement[contested].cpu().numpy()]
    order[contested] = torch.from_numpy(np.reshape(solved, (-1, classes))).to(order)
    return order


@cache
def _orders(classes: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Every order ``[orders, labels]``, and the cells it takes ``[labels·classes, orders]``."""
    orders = torch.tensor(list(permutations(range(classes))), device=device)
    return orders, torch.nn.functional.one_hot(orders).flatten(1).T.double()


class Labelling:
    """Puts the classes of a position in the order that brings it nearest to some known mode."""

    def __init__(self, modes: Laplace, people: int, coordinates: Coordinates) -> None:
        self.coordinates = coordinates
        centre, weights, *_ = coordinates.parameters(modes.centre)  # [modes, labels, items]
        variance = modes.root.square().sum(-1)[:, : centre[0].numel()].view_as(centre)
        self.centre, self.precision = centre[:, :, None], 1 / variance[:, :, None]
        self.labels = torch.arange(weights.shape[-1], device=weights.device)
        self.sizes = (people + weights.shape[-1]) * weights[..., None]
        self.constant = -variance.log().sum(-1, keepdim=True) / 2
        self.constant -= self.sizes * weights.log()[..., None]

    def __call__(self, position: Tensor) -> Tensor:
        """Positions ``[batch, dimensions]`` with their classes in order."""
        parts = position.split(max(1, CHUNK // (self.centre.numel() * self.sizes.shape[1])))
        return torch.cat([self.reorder(part, self.order(part)) for part in parts])

    def order(self, position: Tensor) -> Tensor:
        """The class ``[batch, labels]`` that belongs under each label."""
        logits, weights, *_ = self.coordinates.parameters(position[:, None, None])
        # Up to a constant, each class's log density under normal logits and Dirichlet weights.
        nearness = self.constant + self.sizes * weights.log()
        nearness -= ((logits - self.centre).square() * self.precision).sum(-1) / 2
        nearness = nearness.nan_to_num(0, 0, 0)  # [batch, modes, labels, classes]
        # Only a mode that could beat the given order at the nearest mode needs its own order.
        given = nearness.diagonal(dim1=-2, dim2=-1).sum(-1).amax(-1, keepdim=True)
        hopeful = nearness.amax(-1).sum(-1) > given + 1e-9
        order = self.labels.repeat(*hopeful.shape, 1)
        if not hopeful.any():
            return order[:, 0]
        order[hopeful] = best_order(nearness[hopeful])
        nearest = nearness.take_along_dim(order[..., None], -1).sum((2, 3)).argmax(1)
        return order.take_along_dim(nearest[:, None, None], 1)[:, 0]

    def reorder(self, position: Tensor, order: Tensor) -> Tensor:
        """Positions ``[batch, dimensions]`` with their classes in that order."""
        if (order == self.labels).all():
            return position
        return self.coordinates.position(self.coordinates.parameters(position).relabelled(order))
