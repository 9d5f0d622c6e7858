"""Test a speaker on every word: in each task of their architecture, and each language.

Every test goes through the speaker's own read-out. Where that varies from trial to trial, `trial`
numbers the sitting: one speaker gives the same answers at the same sitting. A test is given
as a `Task`, or as the route between its two ends.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from simlab.dislex.assessment.contract import Responses
from simlab.dislex.assessment.outcomes import CORRECT, OUTCOMES, membership
from simlab.dislex.assessment.readouts import readout_of
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.architecture import papers_architecture
from simlab.dislex.network.layout import L1, SEMANTIC, Route, Task
from simlab.dislex.network.speaker import Speaker
from simlab.seeds import numpy_stream

MEASURE = ["task", "language"]  # the columns that name a test

Tests = Sequence[Route | Task]


def describe(lexicon: Lexicon, tests: Tests | None = None) -> pd.DataFrame:
    """Each test's task and language; by default, of those of the paper's network."""
    layout = papers_architecture().layout(lexicon.languages)
    tasks = map(layout.task, layout.tasks if tests is None else tests)
    return pd.DataFrame([(task.name, task.language) for task in tasks], columns=MEASURE)


def attempt(
    speaker: Speaker, test: Route | Task, words: Tensor, stream: np.random.Generator
) -> Responses:
    """Give the speaker a trial of each of `words[trials]`, in which a word may come again."""
    task = speaker.layout.task(test)
    return readout_of(speaker).respond(speaker.doing(task), task.route, words, stream)


def score(speaker: Speaker, tests: Tests | None = None, trial: int = 0) -> Tensor:
    """The outcome for each word, `[tests, words]`, as a place in `OUTCOMES`."""
    return torch.stack([each.outcomes for each in _sitting(speaker, tests, trial)])


def expected(speaker: Speaker, tests: Tests | None = None) -> Tensor:
    """Each word's chance of each outcome, `[tests, words, outcomes]`."""
    readout, tasks = readout_of(speaker), _tasks(speaker, tests)
    return torch.stack([readout.expected(speaker.doing(task), task.route) for task in tasks])


def accuracy(speaker: Speaker, tests: Tests | None = None) -> Tensor:
    """Each word's chance of a correct response, `[tests, words]`."""
    readout, tasks = readout_of(speaker), _tasks(speaker, tests)
    return torch.stack([readout.accuracy(speaker.doing(task), task.route) for task in tasks])


def naming_routes(speaker: Speaker) -> list[Route]:
    """The route of naming in each language, L1 first."""
    return [speaker.layout.route_of("naming", code) for code in speaker.lexicon.languages]


def naming(speaker: Speaker, trial: int = 0) -> Tensor:
    """Test naming alone.

    Args:
        speaker: Who is tested.
        trial: The sitting's number.

    Returns:
        Whether each word is named, `[languages, words]`, L1 first.
    """
    return score(speaker, naming_routes(speaker), trial) == CORRECT


def naming_chance(speaker: Speaker) -> Tensor:
    """What `naming` gives on average over sittings.

    Args:
        speaker: Who is tested.

    Returns:
        Each word's chance of being named, `[languages, words]`; by the paper's read-out, 0 or 1.
    """
    return accuracy(speaker, naming_routes(speaker))


def assess(speaker: Speaker, trial: int = 0) -> pd.DataFrame:
    """Test every word in every task and language.

    Args:
        speaker: Who is tested.
        trial: The sitting's number.

    Returns:
        A row for each: its category, the outcome, the target and the response. A word whose sounds
        slipped is given in IPA, between slashes.
    """
    lexicon, sitting = speaker.lexicon, _sitting(speaker, None, trial)
    names, words = (lexicon.concepts, *lexicon.words), torch.arange(len(lexicon))
    tasks = speaker.layout.tasks
    languages = [speaker.layout.language(task.route[1]) for task in tasks]
    layers = [SEMANTIC if language is None else L1 + language for language in languages]
    answers = [each.spelt(lexicon, n, words) for each, n in zip(sitting, layers, strict=True)]
    outcomes = torch.stack([each.outcomes for each in sitting])
    return by_word(lexicon, describe(lexicon, tasks), outcomes).assign(
        target=[name for layer in layers for name in names[layer]],
        response=[answer for own in answers for answer in own],
    )


def by_word(lexicon: Lexicon, labels: pd.DataFrame, outcomes: Tensor) -> pd.DataFrame:
    """`outcomes[..., words]` as a table; `labels` has a row for each of its leading entries."""
    categories = ["|".join(names) for names in lexicon.categories]
    words = pd.DataFrame({"concept": lexicon.concepts, "category": categories})
    codes = outcomes.flatten().numpy()
    table = labels.merge(words, how="cross")
    return table.assign(outcome=np.array(OUTCOMES)[codes], correct=(codes == CORRECT).astype(int))


def by_category(
    lexicon: Lexicon, labels: pd.DataFrame, outcomes: Tensor, healthy: Tensor | None = None
) -> pd.DataFrame:
    """Accuracy in each category, labelled as for `by_word`; and the loss from `healthy`."""
    after = category_accuracy(lexicon, outcomes == CORRECT)
    table = labels.merge(pd.DataFrame({"category": membership(lexicon)[0]}), how="cross")
    table["accuracy"] = after.flatten().numpy()
    if healthy is not None:
        table["loss"] = (category_accuracy(lexicon, healthy == CORRECT) - after).flatten().numpy()
    return table


def category_accuracy(lexicon: Lexicon, correct: Tensor) -> Tensor:
    """`correct[..., words]` as `[..., categories]`; a word counts in each of its categories."""
    held = membership(lexicon)[1]
    blocks = correct.reshape(-1, len(lexicon)).split(1000)  # doubles take eight times the memory
    counts = torch.cat([block.double() @ held.T for block in blocks])
    return counts.view(*correct.shape[:-1], len(held)) / held.sum(1)


def _tasks(speaker: Speaker, tests: Tests | None) -> Sequence[Task]:
    return speaker.layout.tasks if tests is None else list(map(speaker.layout.task, tests))


def _sitting(speaker: Speaker, tests: Tests | None, trial: int) -> list[Responses]:
    life, words = speaker.life, torch.arange(len(speaker.lexicon))
    sitting = life.seed, life.instance, "test", trial
    return [
        attempt(speaker, task, words, numpy_stream(*sitting, *task.route))
        for task in _tasks(speaker, tests)
    ]
