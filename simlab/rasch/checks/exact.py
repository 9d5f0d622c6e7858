"""Exact tests of a Rasch model, conditional on its sufficient statistics."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from simlab.errors import UserError
from simlab.progress import Progress, silent
from simlab.rasch.checks.statistics import TableStatistics
from simlab.rasch.data.design import estimable_parts
from simlab.rasch.data.responses import Responses
from simlab.rasch.estimation.margins import CHUNK
from simlab.rasch.inference.diagnostics import effective_size, split_chains
from simlab.seeds import numpy_stream

#: Proposals per free cell between two draws.
THINNING = 4
MAX_PROPOSALS = 20_000_000_000


def exact_tests(
    responses: Responses,
    model: str = "simple",
    pairs: pd.DataFrame | None = None,
    draws: int = 2000,
    seed: int = 0,
    progress: Progress = silent,
) -> pd.DataFrame:
    """Two-tailed p-values of reversals and cross-task correlations (the paper's Tables 3 and 5).

    So many ``draws`` are made of tables with the observed margins in each block of the ``model``.
    ``pairs`` are the experimental and baseline sentence types, for reversals.

    The observed table is put at a random place in the chain, which is run from there both ways
    (Besag and Clifford's serial test). So p is valid however slowly the walk mixes, and needs no
    burn-in; ``ess`` says how many independent draws it rests on.
    """
    statistics = TableStatistics(responses, pairs)
    if statistics.labels.empty:
        return statistics.compare(responses.trials.new_zeros(1, 0)).assign(ess=np.nan)
    check_draws(responses, draws)
    before = int(numpy_stream(seed, "exact", model).integers(draws + 1))

    def run(length: int, direction: str) -> Tensor:
        rng = numpy_stream(seed, "exact", model, direction)
        values = [responses.trials.new_zeros(0, len(statistics.labels))]
        for tables in conditional_tables(responses, model, length, rng):
            progress(f"Walking {direction}", (len(values) - 1) * len(tables), length)
            values.append(statistics(tables))
        return torch.cat(values)

    values = torch.cat([run(before, "backward").flip(0), run(draws - before, "forward")])
    chains = (column[np.isfinite(column)] for column in values.T.cpu().numpy())
    ess = [
        effective_size(split_chains(chain[None, None]))[0]
        if len(chain) > 3 and np.ptp(chain) > 0
        else np.nan
        for chain in chains
    ]
    return statistics.compare(values).assign(ess=np.round(ess))


def check_draws(responses: Responses, draws: int) -> None:
    """Refuse so many draws that the walk would run for hours."""
    most = MAX_PROPOSALS // THINNING
    if responses.cells * draws > most:
        raise UserError(
            f"{draws:,} draws of {responses.cells:,} cells is past the exact tests' limit of "
            f"{most:,} cells in all. Set exact_draws to {most // responses.cells:,} or less."
        )


def conditional_tables(
    responses: Responses, model: str, draws: int, rng: np.random.Generator
) -> Iterator[Tensor]:
    """Batches ``[draws, people, items]`` of tables with the observed margins in every block."""
    from simlab.rasch.checks.walk import walk, walk_without_gaps

    correct = responses.correct.cpu().numpy().astype(np.int32)
    trials = responses.trials.cpu().numpy().astype(np.int32)
    block = responses.blocks(model).cpu().numpy()
    parts = []
    for index in np.unique(block):
        columns = np.flatnonzero(block == index)
        for people, items in estimable_parts(responses.select(items=columns)):
            cells = _on_cycles(trials, np.flatnonzero(people), columns[items])
            if trials[cells].size:
                parts.append((cells, correct[cells].copy(), trials[cells].copy()))

    batch = max(1, CHUNK // correct.size)
    for done in range(0, draws, batch):
        tables = np.repeat(correct[None], min(batch, draws - done), axis=0)
        for cells, table, bounds in parts:
            steps = THINNING * int(np.count_nonzero(bounds))
            advance = walk_without_gaps if bounds.all() else walk
            tables[:, cells[0], cells[1]] = advance(table, bounds, len(tables), steps, rng)
        yield torch.from_numpy(tables).to(responses.trials)


def _on_cycles(trials: np.ndarray, people: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, ...]:
    """Drop rows and columns with a single cell, which their margin fixes, until none is left."""
    while True:
        seen = trials[np.ix_(people, items)] > 0
        rows, columns = seen.sum(1) > 1, seen.sum(0) > 1
        if rows.all() and columns.all():
            return np.ix_(people, items)
        people, items = people[rows], items[columns]
