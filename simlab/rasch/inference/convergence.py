"""Sampling until R-hat and the effective sample size meet their targets."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import pandas as pd
import torch
from torch import Tensor

from simlab.errors import UserError
from simlab.progress import UNWATCHED, Monitor, Progress, silent
from simlab.rasch.inference.diagnostics import diagnose
from simlab.rasch.inference.threads import one_thread

MAX_MONITORED = 1500  # cells: a larger table has those of its least certain people monitored
MAX_STORED = 200_000_000  # numbers in all the draws and traces
MAX_DIVERGENT = 0.01  # the share of transitions
STRIDE = 250  # draws between reports of progress

Traces = Callable[[Tensor], dict[str, Tensor]]
"""From positions ``[chains, draws, dimensions]``, named quantities ``[chains, draws]``."""


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """How a posterior is sampled.

    The ``sampler`` ``hmc`` is the batched Hamiltonian one, and ``nuts`` Pyro's own. ``auto`` first
    tries independent proposals, which suit a posterior with one plain mode.
    """

    sampler: str = "auto"
    chains: int = 8
    warmup: int = 150  #: draws per chain spent on tuning
    draws: int = 500  #: per chain, before convergence is first checked
    max_draws: int = 8000  #: per chain, at which sampling ends, converged or not
    rhat: float = 1.01  #: the largest R-hat that counts as converged
    ess: float = 1000  #: the smallest bulk ESS that does


DEFAULT_SAMPLING = Sampling()


@dataclass(frozen=True)
class Watch:
    """Who is told how a fit is going, and what it is called."""

    name: str = "the mixture"
    progress: Progress = silent
    monitor: Monitor = UNWATCHED

    def diagnosed(self, table: pd.DataFrame, drawn: int) -> None:
        """Report the worst R-hat and ESS after so many draws per chain."""
        self.monitor.scalar(f"max_rhat/{self.name}", float(table["rhat"].max()), drawn)
        self.monitor.scalar(f"min_ess/{self.name}", float(table["ess"].min()), drawn)


NO_WATCH = Watch()


class Sampler(Protocol):
    """Markov chains that can be continued. The counts are over all chains, after warm-up."""

    name: str
    transitions: int
    divergences: int
    jumps: int  # between modes

    def run(self, draws: int, warmup: int = 0) -> Tensor:
        """The next positions ``[chains, draws, dimensions]``."""

    def learn(self, positions: Tensor) -> None:
        """Adapt to the draws so far, as they mix badly. A warm-up follows."""


@dataclass(frozen=True, eq=False)
class Chains:
    """What was drawn, and whether it can be trusted."""

    sampler: str
    positions: Tensor  # [chains, draws, dimensions]
    diagnostics: pd.DataFrame  # quantity, rhat, ess
    slowest: Tensor  # [chains, draws]: the monitored trace with the least ESS
    divergences: int
    jump_rate: float
    converged: bool

    @property
    def max_rhat(self) -> float:
        return float(self.diagnostics["rhat"].max(skipna=False))

    @property
    def min_ess(self) -> float:
        return float(self.diagnostics["ess"].min(skipna=False))


@one_thread()
def sample_until_converged(
    sampler: Sampler,
    traces_at: Traces,
    sampling: Sampling,
    watch: Watch = NO_WATCH,
    abandon: Callable[[Tensor], bool] = lambda positions: False,
) -> Chains:
    """Lengthen the chains until every trace meets the targets or the budget is spent.

    ``abandon`` is asked, with the draws so far, whether to stop when they mix badly.
    """
    parts: list[Tensor] = []
    pieces: list[dict[str, Tensor]] = []  # each part's traces
    worst: list[str] = []
    drawn, goal, warmup = 0, min(sampling.draws, sampling.max_draws), sampling.warmup
    while True:
        while drawn < goal:
            watch.progress(f"Sampling {watch.name}", drawn, goal)
            parts.append(sampler.run(min(STRIDE, goal - drawn), warmup))
            pieces.append(traces_at(parts[-1]))
            drawn, warmup = drawn + parts[-1].shape[1], 0
        spent = drawn >= sampling.max_draws
        # While the traces that failed last time still fail, the others need not be looked at.
        table = _diagnose(pieces, worst) if worst and not spent else None
        if table is None or _shortfall(table, sampling).max() <= 1:
            table = _diagnose(pieces, list(pieces[0]))
        watch.diagnosed(table, drawn)
        shortfall = _shortfall(table, sampling)
        diverging = is_diverging(sampler)
        converged = bool(shortfall.max() <= 1) and not diverging
        stalled = diverging or shortfall.max() > 1.5
        if converged or spent or (stalled and abandon(torch.cat(parts, 1))):
            break
        worst = table["quantity"][shortfall.nlargest(30).index].tolist()
        if stalled:
            sampler.learn(torch.cat(parts, 1))
            warmup = sampling.warmup // 3
        growth = min(max(1.15 * shortfall.max(), 1.3), 2)
        goal = min(50 * math.ceil(drawn * growth / 50), sampling.max_draws)
    watch.progress(f"Sampling {watch.name}", drawn, drawn)
    name = table["quantity"][table["ess"].fillna(0).idxmin()]
    slowest = torch.cat([piece[name] for piece in pieces], 1)
    counts = sampler.divergences, sampler.jumps / sampler.transitions
    return Chains(sampler.name, torch.cat(parts, 1), table, slowest, *counts, converged)


def is_diverging(sampler: Sampler) -> bool:
    """Whether too many transitions have diverged for the draws to be trusted."""
    return sampler.divergences > MAX_DIVERGENT * sampler.transitions


def check_storage(sampling: Sampling, dimensions: int) -> None:
    """Refuse a budget of draws that would not fit in memory."""
    most = MAX_STORED // (sampling.chains * (dimensions + MAX_MONITORED))
    if sampling.max_draws > most:
        raise UserError(
            f"{sampling.chains} chains of {sampling.max_draws:,} draws of this model would hold "
            f"over {MAX_STORED:,} numbers. Set mixture.max_draws to {most:,} or less."
        )


def _diagnose(pieces: list[dict[str, Tensor]], names: list[str]) -> pd.DataFrame:
    """A hundred traces at a time, as a second copy of them all could take a gigabyte."""
    tables = (
        diagnose({name: torch.cat([piece[name] for piece in pieces], 1) for name in some})
        for some in (names[first : first + 100] for first in range(0, len(names), 100))
    )
    return pd.concat(tables, ignore_index=True)


def _shortfall(table: pd.DataFrame, sampling: Sampling) -> pd.Series:
    """About how many times longer the chains must be: R-hat − 1 and 1 / ESS fall as 1 / draws."""
    of_rhat = (table["rhat"] - 1) / (sampling.rhat - 1)
    return of_rhat.clip(lower=sampling.ess / table["ess"]).fillna(math.inf)
