"""Two-class mixtures of many small tables, fitted as one batch."""

import torch
from torch import Tensor

from simlab.rasch.data.responses import Responses
from simlab.rasch.inference.threads import one_thread
from simlab.rasch.mixture.collapsed import Likelihood, ability_spread
from simlab.rasch.mixture.priors import DEFAULT_PRIORS
from simlab.rasch.mixture.search import Search

MAX_CELLS = 1_000_000  # of the tables in one batch


@one_thread()
def two_class_chances(
    responses: Responses, samples: Tensor, starts: int, generator: torch.Generator
) -> Tensor:
    """Fit each sample of people its own mixture, by the search of `estimate_mixture`.

    ``samples`` are the rows ``[tables, people]`` of each table. The result has that shape too: the
    probability of the more accurate class, at the highest mode.
    """
    chances = []
    for part in samples.split(max(1, MAX_CELLS // (samples.shape[1] * len(responses.items)))):
        people, rows = part.unique(return_inverse=True)
        used = responses.select(people=people)
        likelihood = Likelihood(used, ability_spread(used), samples=rows)
        search = Search(likelihood, DEFAULT_PRIORS, used.trials.new_ones(rows.shape), generator)
        found = search.another_class(search.one_class().position[:, 0], starts, -(-starts // 2))
        modes = likelihood.coordinates.parameters(found.position[:, 0])
        modes = modes.relabelled(modes.accuracy().mean(-1).argsort(-1, descending=True))
        chances.append(likelihood(modes).membership[:, 0])
    return torch.cat(chances)
