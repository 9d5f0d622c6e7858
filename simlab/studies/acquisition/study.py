"""The work of `acquisition`."""

import numpy as np
import pandas as pd

from simlab.dislex.assessment.outcomes import membership
from simlab.dislex.assessment.tasks import MEASURE, accuracy, assess, category_accuracy, describe
from simlab.dislex.network.organisation import QUALITIES
from simlab.dislex.network.speaker import Speaker
from simlab.dislex.training.resources import check_memory
from simlab.errors import UserError
from simlab.studies.acquisition import report
from simlab.studies.acquisition.keys import AcquisitionConfig
from simlab.studies.acquisition.report import Learning
from simlab.studies.result import Context, Embedding, Result, Series
from simlab.studies.shared.speakers import inputs, method
from simlab.studies.shared.speakers.inputs import Design

MAX_TESTS = 2_000  # of one speaker

read = inputs.design_of


def run(config: AcquisitionConfig, context: Context) -> Result:
    """Train speakers, testing them as they learn."""
    design = read(config)
    learning = _follow(config, context, design)
    if design.history:
        for table in (learning.performance, learning.quality):
            table["age"] = design.history.ages_at(table.epoch)
    learnt, speakers = report.learning_part(learning, design), method.speakers_part(config, design)
    objective, *accuracies = learnt.metrics
    return Result.from_parts(
        [speakers, learnt, report.maps_part(learning)],
        title=report.title(design),
        main_table="performance",
        objective=objective,
        headline=accuracies[:4],
        series=_series(learning),
        embeddings=_embeddings(learning.speakers[0]),
        files={
            f"speakers/speaker_{speaker.life.instance}.pt": speaker.save
            for speaker in learning.speakers[: config.save_speakers]
        },
    )


def _follow(config: AcquisitionConfig, context: Context, design: Design) -> Learning:
    """Train the speakers, and test them at each age."""
    lexicon, lives = design.lexicon, design.lives
    ages = [*range(0, lives[0].epochs, config.assess_every), lives[0].epochs]
    tests, maps, groups = _labels(design, ages)
    retained = max(config.save_speakers, 1)
    check_memory(lexicon, design.model, min(retained + 1, len(lives)))
    from simlab.dislex.training.callbacks import Assessment, LiveView  # after the quick refusals

    assessment, speakers, words = Assessment(), [], []
    categories: list[np.ndarray] = []
    watchers = [LiveView(assessment, context.monitor)] if context.monitor.watching else []
    callbacks, every = [assessment, *watchers], config.assess_every
    for batch in inputs.trained(config, context, lexicon, lives, callbacks=callbacks, every=every):
        speakers += [each for each in batch if each.life.instance < retained]
        categories += [category_accuracy(lexicon, accuracy(each)).numpy() for each in batch]
        words += [
            inputs.of_instance(each.life.instance, assess(each))
            for each in batch
            if each.life.instance < config.detail
        ]
    results = np.array([[assessment.results[life.at(age)] for age in ages] for life in lives])
    accuracies, qualities = np.split(results, [len(design.layout.tasks)], axis=2)
    by_quality = zip(QUALITIES, np.split(qualities, len(QUALITIES), axis=2), strict=True)
    return Learning(
        performance=inputs.by_instance(tests, accuracy=accuracies),
        quality=inputs.by_instance(maps, **dict(by_quality)),
        categories=inputs.by_instance(groups, accuracy=np.array(categories)),
        words=pd.concat(words),
        speakers=speakers,
    )


def _labels(design: Design, ages: list[int]) -> list[pd.DataFrame]:
    """One instance's rows in the tables of performance, of the maps and of categories."""
    if len(ages) > MAX_TESTS:
        raise UserError(
            f"That is {len(ages):,} tests; the limit is {MAX_TESTS:,}. Raise assess_every."
        )
    lexicon, layout, instances = design.lexicon, design.layout, len(design.lives)
    epochs, measures = pd.DataFrame({"epoch": ages}), describe(lexicon, layout.tasks)
    labels = [
        epochs.merge(measures, how="cross"),
        epochs.merge(pd.DataFrame({"map": map(layout.label, layout.maps)}), how="cross"),
        measures.merge(pd.DataFrame({"category": membership(lexicon)[0]}), how="cross"),
    ]
    inputs.check_rows(instances * sum(map(len, labels)), "Lower instances, or raise assess_every.")
    return labels


def _series(learning: Learning) -> list[Series]:
    tasks = learning.performance.pivot_table("accuracy", "epoch", MEASURE)
    measures = learning.quality.pivot_table(list(QUALITIES), "epoch", "map")
    return [
        Series("/".join(name).rstrip("/"), curve.index.tolist(), curve.tolist())
        for curves in (tasks, measures)
        for name, curve in curves.items()
    ]


def _embeddings(speaker: Speaker) -> list[Embedding]:
    """Each word as the weights of its winning unit."""
    lexicon = speaker.lexicon
    spellings = {f"l{n}": words for n, words in enumerate(lexicon.words, 1)}
    categories = list(map("|".join, lexicon.categories))
    labels = pd.DataFrame({"concept": lexicon.concepts, **spellings, "category": categories})
    return [
        Embedding(
            f"{speaker.layout.names[layer]}_map", each.copy_weights(each.winners()).cpu(), labels
        )
        for layer, each in speaker.maps.items()
    ]
