"""The report of `acquisition`."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from simlab.dislex.assessment.tasks import MEASURE
from simlab.dislex.network import plots
from simlab.dislex.network.organisation import QUALITIES, u_matrix
from simlab.dislex.network.speaker import Speaker
from simlab.phrases import count
from simlab.studies.result import Part, Plot, Section, Table
from simlab.studies.shared.speakers.inputs import Design, accuracy_metrics
from simlab.studies.shared.speakers.method import accuracy_sentence, leading_task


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


def title(design: Design) -> str:
    """The report's title."""
    number = len(design.lexicon.languages)
    languages = {1: "a language", 2: "two languages"}.get(number, count(number, "language"))
    return f"Acquisition of {languages}"


def learning_part(learning: Learning, design: Design) -> Part:
    """The learning curves, and the accuracy at the end."""
    lexicon, life, history = design.lexicon, design.lives[0], design.history
    if history:
        marks = {"A new period": [period.from_age for period in history.periods[1:]]}
    else:
        delays = enumerate(life.delays, 1)
        marks = {f"L{n} begins": [delay] for n, delay in delays if 0 < delay < life.epochs}
    curves = partial(plots.plot_learning, learning.performance, marks)
    caption = "Means over instances, in bands of one standard deviation."
    if len(lexicon.languages) > 1:
        caption += " Translation is into the language shown."
    final = learning.final().agg(accuracy="mean", sd="std")
    items: list[Plot | Table] = [
        Plot("learning_curves", curves, caption),
        Table(
            "final", final.reset_index(), "Accuracy at the last test, with its SD over instances."
        ),
        Table("performance", learning.performance, "Every test of every instance.", 0),
        Table("categories", learning.categories, "Final accuracy by category.", 0),
        Table("words", learning.words, "The first instances' final responses.", 0),
        Table("alike", lexicon.alike(), "Pairs of words that no speaker can tell apart.", 0),
    ]
    when = f"At the age of {history.age:g}" if history else f"After {life.epochs:,} epochs"
    task = leading_task(final.accuracy)
    return Part(
        sections=Section("Learning", items),
        finding=f"{when} speakers {accuracy_sentence(final.accuracy)}.",
        method="Accuracy is the mean over words of the chance of a correct response.",
        metrics={
            f"mean_{task}": float(final.accuracy[task].mean()),
            **accuracy_metrics(lexicon, final.accuracy),
        },
    )


def maps_part(learning: Learning) -> Part:
    """The first instance's maps, and how well all the maps are organised."""
    speaker, quality = learning.speakers[0], learning.quality
    layout = speaker.layout
    titles = {layer: plots.map_title(layout, layer) for layer in layout.maps}
    ridges = {title: u_matrix(speaker, layer).numpy() for layer, title in titles.items()}
    items: list[Plot | Table] = [
        *(
            Plot(
                f"map_{each.name}",
                partial(plots.plot_map, speaker, layer),
                f"The first instance's {titles[layer]} map, with each word at its winning unit. "
                f"Neighbours are alike in their {each.represents}, and marks show categories of "
                "meaning. Rows and columns beyond the words are left out.",
            )
            for layer, each in layout.maps.items()
        ),
        Plot(
            "u_matrices",
            partial(plots.plot_u_matrices, ridges),
            "The same maps as U-matrices. Bright ridges part unlike words, and bright plains are "
            "units that no word has drawn from their random start.",
        ),
        Plot(
            "map_quality",
            partial(plots.plot_quality, quality, layout),
            "How the maps organise as the speakers learn; the Method defines the two errors.",
        ),
        Table("maps", quality, "These measures for every instance.", 0),
    ]
    last = quality[quality.epoch == speaker.life.epochs].groupby("map", sort=False)
    return Part(
        sections=Section("The maps", items),
        method="The quantisation error is a word's mean distance to its winning unit. The "
        "topographic error is the share of words whose two nearest units do not touch.",
        metrics={
            f"{measure}_{each.name}": float(rows[measure].mean())
            for each, (_, rows) in zip(layout.maps.values(), last, strict=True)
            for measure in QUALITIES
        },
    )
