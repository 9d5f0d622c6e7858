"""What a fit keeps in order to score new people."""

import math
from dataclasses import dataclass, replace

import pandas as pd
import torch
from torch import Tensor

from simlab.errors import UserError, listing
from simlab.rasch.data.responses import Responses
from simlab.rasch.data.tidy import ALL, item_names
from simlab.rasch.estimation.abilities import (
    limit_at_chance,
    own_ability,
    posterior_ability,
    took_another_form,
)
from simlab.rasch.estimation.scales import ItemModel
from simlab.tables import fold

#: A population with a smaller SD would give everyone its mean, with no error.
MIN_SIGMA = 0.1


@dataclass(frozen=True, eq=False)
class Abilities:
    """Each person's standing in each block ``[people, blocks]``; NaN where there are no trials."""

    responses: Responses
    blocks: list[str]
    estimate: Tensor
    se: Tensor
    at_most: Tensor  # the upper limit of someone not reliably above chance; otherwise NaN
    correct: Tensor
    trials: Tensor
    extreme: Tensor  # a perfect or zero score on the estimable items
    outside: Tensor  # too far from the population to be taken as one of it
    unplaced: Tensor  # at chance on only some of the items, which alone decide the estimate

    def table(self) -> pd.DataFrame:
        """A row per person, visit and block. Those who are `unplaced` have only their limit."""
        columns = {
            "ability": self.estimate.masked_fill(self.unplaced, torch.nan),
            "se": self.se.masked_fill(self.unplaced, torch.nan),
            "correct": self.correct.long(),
            "trials": self.trials.long(),
            "extreme": self.extreme,
            "at_chance": ~self.at_most.isnan(),
            "at_most": self.at_most,
        }
        who = self.responses.who
        table = who.loc[who.index.repeat(len(self.blocks))].reset_index(drop=True)
        table = table.assign(
            block=self.blocks * len(who),
            **{name: values.flatten().cpu().numpy() for name, values in columns.items()},
        )
        no_class = pd.Series(index=table.index, dtype="Int64")
        table.insert(list(table).index("correct"), "latent_class", no_class)
        return table


@dataclass(frozen=True, eq=False)
class RaschCalibration:
    """The items of a model with one ability in each block. It holds nothing about any one person.

    On the binomial scale, p = floor + (1 − floor)·logistic(slope·(ability − difficulty)).
    """

    items: pd.DataFrame
    model: str
    method: str  # jml, cml, mml, or table for published parameters
    blocks: list[str]
    block: Tensor  # [items]
    difficulty: Tensor  # [items]
    estimable: Tensor  # [items]; if not, the difficulty is a finite stand-in
    mean: Tensor  # [blocks] of the population; NaN if none is assumed
    sigma: Tensor  # [blocks]
    slope: Tensor  # [items]
    floor: Tensor  # [items]
    steps: Tensor  # [items, steps]: thresholds less the difficulty; NaN past the highest score
    trials: Tensor  # [items]: how many answers an item usually has from one person
    scale: str = "binomial"
    outlier_limit: float = 3.0  # in SDs: a new person further out is not shrunk to the population
    simulated: bool = False
    chance: Tensor | None = None  # [items]: what guessing gives, which an estimated floor may miss

    @property
    def item_model(self) -> ItemModel:
        """The items' curves."""
        intercepts = self.slope[:, None] * (self.difficulty[:, None] + self.steps)
        return ItemModel.of(self.scale, intercepts, self.slope, self.floor)

    @property
    def unit(self) -> str:
        """What abilities are counted in. A published table's slopes set a unit of their own."""
        if self.method != "table":
            return "logits"
        if (self.mean == 50).all() and (self.sigma == 10).all():
            return "T-score points"
        return "logits" if (self.slope == 1).all() else "points"

    def has_population(self, block: int) -> bool:
        """Whether the abilities of a block are posterior means under a normal population."""
        least = MIN_SIGMA if math.isfinite(self.outlier_limit) else 0  # format 1 always uses it
        return bool(self.sigma[block] >= least)

    def score(self, responses: Responses) -> pd.DataFrame:
        """The ability of each person, visit and block, from whichever items they answered."""
        return self.abilities(self.align(responses), new=True).table()

    def align(self, responses: Responses) -> Responses:
        """The responses in the calibration's columns, with ordered scores out of its own maxima."""
        ordered = self.scale != "binomial"
        if ordered != responses.ordinal and responses.trials.max() > 1:
            raise UserError(
                f"The calibration is of {'ordered scores' if ordered else 'correct answers'}, and "
                f"the responses are {'counts of trials' if ordered else 'ordered scores'}. Give "
                f"{'a column score, with one row per item' if ordered else 'a column correct'}."
            )
        aligned = align(responses, self.items)
        if not ordered:
            return aligned
        highest = self.steps.isfinite().sum(1).to(aligned.trials)
        if (above := (aligned.correct > highest).any(0).cpu().numpy()).any():
            raise UserError(
                f"Some scores on {listing(item_names(self.items[above]))} are above the highest "
                "that the calibration has for the item. Check them, or refit with these people."
            )
        return replace(aligned, trials=highest * (aligned.trials > 0), ordinal=True)

    def abilities(
        self, responses: Responses, *, prior: bool = True, new: bool = False
    ) -> Abilities:
        """Abilities from a table laid out by `align`: posterior means, if there is a population.

        Without the ``prior``, they rest on each person's own answers alone. ``new`` people were not
        in the fit. An item with a stand-in difficulty then counts for someone who did what no one
        in the fit had, and someone far outside the population is not drawn towards it.
        """
        shape = (len(responses.people), len(self.blocks))
        results = responses.trials.new_zeros(8, *shape)
        results[:3] = torch.nan
        for index in range(len(self.blocks)):
            items = (self.block == index) & self.difficulty.isfinite()
            people = responses.trials @ items.to(responses.trials) > 0
            if people.any():
                correct, trials = responses.correct, responses.trials
                if not (people.all() and items.all()):
                    correct, trials = correct[people][:, items], trials[people][:, items]
                found = self._in_block(index, items, correct, trials, prior, new)
                results[:, people, index] = found
        return Abilities(responses, self.blocks, *results[:5], *results[5:].bool())

    def _in_block(
        self, index: int, items: Tensor, correct: Tensor, trials: Tensor, prior: bool, new: bool
    ) -> Tensor:
        """The tensors of `Abilities` ``[8, people]``, from the cells of one block's items."""
        totals = correct.sum(1), trials.sum(1)
        model = self.item_model.take(items).to(trials.device)
        difficulty = self.difficulty[items].to(trials.device)
        estimable = self.estimable[items].to(trials.device)
        counted = estimable
        if new and not estimable.all():
            counted = estimable | _surprises(correct, trials, difficulty, estimable)
        correct, trials = counted_cells(correct, trials, counted)
        extreme = (correct.sum(1) == 0) | (correct.sum(1) == trials.sum(1))
        outside = torch.zeros_like(extreme)
        mean, sigma = float(self.mean[index]), float(self.sigma[index])
        if prior and self.has_population(index):
            estimate, se = posterior_ability(model, correct, trials, mean, sigma)
            # Posterior means have the variance σ² − SD² in the population.
            if new and self.method != "table":  # a published method makes no exception
                outside = (estimate - mean).abs() > self.outlier_limit * (sigma**2 - se**2).sqrt()
            if outside.any():
                alone = own_ability(model, correct[outside], trials[outside])
                estimate[outside], se[outside] = alone
        else:
            estimate, se = own_ability(model, correct, trials)
        chance = self.floor if self.chance is None else self.chance.maximum(self.floor)
        at_most = limit_at_chance(model, correct, trials, chance[items].to(trials))
        logits = difficulty * model.slope.median()
        unplaced = ~at_most.isnan() & took_another_form(trials[:, estimable], logits[estimable])
        return torch.stack([estimate, se, at_most, *totals, extreme, outside, unplaced])


def counted_cells(correct: Tensor, trials: Tensor, estimable: Tensor) -> tuple[Tensor, Tensor]:
    """The cells of the estimable items; of all items for someone who answered none of those."""
    if estimable.all():
        return correct, trials
    counted = estimable | ((trials * estimable).sum(1, keepdim=True) == 0)
    return correct * counted, trials * counted


def _surprises(correct: Tensor, trials: Tensor, difficulty: Tensor, estimable: Tensor) -> Tensor:
    """Cells with an error on an easy item from someone who passes others, or the reverse."""
    right, wrong = correct > 0, correct < trials
    passes, fails = ((answers & estimable).any(1, keepdim=True) for answers in (right, wrong))
    return torch.where(difficulty < 0, wrong & passes, right & fails)


def align(responses: Responses, items: pd.DataFrame) -> Responses:
    """Lay responses out in a calibration's columns, matching names in any letter case."""
    tasks, new_tasks = list(items["task"].unique()), responses.tasks
    if new_tasks == [ALL] and len(tasks) > 1:
        raise UserError(
            f"The calibration has the tasks {listing(tasks)}, and the responses name none. "
            "Add a task column, or name it with columns.task=HEADER."
        )
    unnamed = len(tasks) == len(new_tasks) == 1 and ALL in (*tasks, *new_tasks)
    place = {
        (fold(task), fold(item)): column
        for column, (task, item) in enumerate(zip(items["task"], items["item"], strict=True))
    }
    keys = {key: (fold(tasks[0] if unnamed else key[0]), fold(key[1])) for key in responses.columns}
    unknown = [":".join(key).removeprefix(f"{ALL}:") for key in keys if keys[key] not in place]
    if unknown:
        known = item_names(items)
        raise UserError(
            f"The calibration has no item {listing(unknown)}. Its items are {listing(known, 24)}. "
            "Correct the names, or leave those rows out with where.item='!NAME'."
        )
    columns = torch.tensor([place[key] for key in keys.values()], device=responses.trials.device)
    empty = responses.trials.new_zeros(len(responses.people), len(items))
    correct = empty.index_add(1, columns, responses.correct)
    trials = empty.index_add(1, columns, responses.trials)
    return replace(responses, correct=correct, trials=trials, items=items)
