"""Posterior predictive checks: the paper's Tables 4 and 6.

As in the paper, a replicate table is drawn at posterior draws of the same people's p_ij.
"""

from collections.abc import Sequence
from typing import Protocol

import pandas as pd
import torch
from torch import Tensor

from simlab.progress import Progress, silent
from simlab.rasch.checks.statistics import TableStatistics
from simlab.rasch.data.responses import Responses
from simlab.rasch.mixture.collapsed import CHUNK
from simlab.seeds import numpy_stream, torch_stream


class Sampled(Protocol):
    """A model's posterior given a table."""

    @property
    def responses(self) -> Responses: ...

    @property
    def converged(self) -> bool: ...

    def cell_probabilities(self, draws: int, generator: torch.Generator) -> Tensor:
        """Posterior draws of every p_ij, ``[draws, people, items]``."""


def predictive_checks(
    statistics: TableStatistics,
    parts: Sequence[Sampled],
    replicates: int = 2000,
    seed: int = 0,
    progress: Progress = silent,
) -> pd.DataFrame:
    """Place a table's statistics among those drawn from its posterior, or from each task's."""
    from simlab.rasch.checks.walk import binomial_tables

    responses = statistics.responses
    trials, columns = responses.trials, responses.columns
    generator = torch_stream(seed, "replicates", device=trials.device)
    rng, counts = numpy_stream(seed, "replicated answers"), trials.long().cpu().numpy()
    row_of = {person: row for row, person in enumerate(responses.people)}
    places = [
        (
            torch.tensor([[row_of[person]] for person in part.responses.people]),
            torch.tensor([columns[key] for key in part.responses.columns]),
        )
        for part in parts
    ]
    values, size = [], max(1, CHUNK // trials.numel())
    for done in range(0, replicates, size):
        progress("Drawing replicates", done, replicates)
        chances = trials.new_zeros(min(size, replicates - done), *trials.shape)
        for part, (people, items) in zip(parts, places, strict=True):
            chances[:, people, items] = part.cell_probabilities(len(chances), generator)
        tables = binomial_tables(counts, chances.cpu().numpy(), rng)
        values.append(statistics(torch.from_numpy(tables).to(trials)))
    converged = all(part.converged for part in parts)
    return statistics.compare(torch.cat(values)).assign(converged=converged)
