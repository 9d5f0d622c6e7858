"""The report of `acquisition`."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from simlab.dislex.lesions.sweep import MEASURE
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network import plots
from simlab.dislex.network.histories import History, epoch_at
from simlab.dislex.network.model import EPOCHS_A_YEAR
from simlab.dislex.network.organisation import u_matrix
from simlab.dislex.network.speaker import MAPS, Speaker
from simlab.studies.result import Plot, Section, Table
from simlab.studies.shared.speakers.method import naming_sentence

METHOD = (
    "Accuracy is the mean over words of the chance of a correct response. The quantisation error "
    "is a word's mean distance to its winning unit. The topographic error is the share of words "
    "whose two nearest units do not touch."
)


@dataclass(frozen=True)
class Learning:
    """What was measured as speakers learnt."""

    performance: pd.DataFrame  # by instance, epoch, task and language
    quality: pd.DataFrame  # by instance, epoch and map
    categories: pd.DataFrame
    words: pd.DataFrame
    speakers: list[Speaker]  # the first instances

    def final(self) -> Any:
        """The last test's accuracies, grouped by task and language."""
        last = self.performance[self.performance.epoch == self.speakers[0].life.epochs]
        return last.groupby(MEASURE, sort=False).accuracy


def title(lexicon: Lexicon) -> str:
    """The report's title."""
    return f"Acquisition of {'two languages' if len(lexicon.languages) == 2 else 'a language'}"


def finding(learning: Learning, history: History | None) -> str:
    """The speakers' naming at the end."""
    epochs = learning.speakers[0].life.epochs
    when = f"At the age of {history.age:g}" if history else f"After {epochs:,} epochs"
    return f"{when} speakers {naming_sentence(learning.final().mean()['naming'])}."


def sections(learning: Learning, history: History | None) -> list[Section]:
    """The learning curves, the maps, and any history."""
    lexicon, life = learning.speakers[0].lexicon, learning.speakers[0].life
    if history:
        marks = {"A new period": [period.from_age for period in history.periods[1:]]}
    else:
        marks = {"L2 begins": [life.delay] if 0 < life.delay < life.epochs else []}
    curves = partial(plots.plot_learning, learning.performance, marks)
    caption = "Means over instances, in bands of one standard deviation."
    if len(lexicon.languages) == 2:
        caption += " Translation is into the language shown."
    final = learning.final().agg(accuracy="mean", sd="std").reset_index()
    items: list[Plot | Table] = [
        Plot("learning_curves", curves, caption),
        Table("final", final, "Accuracy at the last test, with its SD over instances."),
        Table("performance", learning.performance, "Every test of every instance.", 0),
        Table("categories", learning.categories, "Final accuracy by category.", 0),
        Table("words", learning.words, "The first instances' final responses.", 0),
        Table("alike", lexicon.alike(), "Pairs of words that no speaker can tell apart.", 0),
    ]
    parts = [Section("Learning", items), Section("The maps", _maps(learning))]
    return [*parts, history_section(history)] if history else parts


def history_section(history: History) -> Section:
    """The history as it was read, with its years as epochs."""
    rows = [
        {
            "from_age": period.from_age,
            "to_age": period.to_age,
            **{f"use_{code}": share for code, share in period.use.items()},
            "exposure": period.exposure,
            "from_epoch": epoch_at(period.from_age),
            "to_epoch": epoch_at(period.to_age),
        }
        for period in history.periods
    ]
    caption = f"Each language's share of use. A year is {EPOCHS_A_YEAR} epochs."
    return Section("The history", [Table("history", pd.DataFrame(rows), caption)])


def _maps(learning: Learning) -> list[Plot | Table]:
    speaker = learning.speakers[0]
    names = [plots.map_title(speaker.lexicon, layer) for layer in speaker.maps]
    ridges = {name: u_matrix(speaker, layer).numpy() for layer, name in enumerate(names)}
    return [
        *(
            Plot(
                f"map_{MAPS[layer]}",
                partial(plots.plot_map, speaker, layer),
                f"The first instance's {name} map, with each word at its winning unit. Neighbours "
                f"are alike in {'sound' if layer else 'meaning'}, and marks show categories of "
                "meaning. Rows and columns beyond the words are left out.",
            )
            for layer, name in enumerate(names)
        ),
        Plot(
            "u_matrices",
            partial(plots.plot_u_matrices, ridges),
            "The same maps as U-matrices. Bright ridges part unlike words, and bright plains are "
            "units that no word has drawn from their random start.",
        ),
        Plot(
            "map_quality",
            partial(plots.plot_quality, learning.quality),
            "How the maps organise as the speakers learn; the Method defines the two errors.",
        ),
        Table("maps", learning.quality, "These measures for every instance.", 0),
    ]
