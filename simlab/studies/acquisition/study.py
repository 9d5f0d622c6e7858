"""The work of `acquisition`."""

import numpy as np
import pandas as pd
import torch

from simlab.dislex.assessment.outcomes import membership
from simlab.dislex.assessment.readouts import readout_of
from simlab.dislex.assessment.tasks import assess, category_accuracy, describe
from simlab.dislex.lesions.sweep import MEASURE
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.model import EPOCHS_A_YEAR, Life
from simlab.dislex.network.organisation import QUALITIES, map_names
from simlab.dislex.network.speaker import MAPS, Speaker
from simlab.dislex.training.resources import check_memory
from simlab.errors import UserError
from simlab.studies.acquisition import report
from simlab.studies.acquisition.keys import AcquisitionConfig
from simlab.studies.acquisition.report import Learning
from simlab.studies.result import Context, Embedding, Result, Series
from simlab.studies.shared.speakers import inputs, method

MAX_TESTS = 2_000  # of one speaker


def run(config: AcquisitionConfig, context: Context) -> Result:
    """Train speakers, testing them as they learn."""
    lexicon, history = inputs.lexicon_of(config), inputs.history_of(config)
    lives = inputs.lives_of(config, config.speaker, history)
    learning = _follow(config, context, lexicon, lives)
    if history:
        for table in (learning.performance, learning.quality):
            table["age"] = table.epoch / EPOCHS_A_YEAR
    final = learning.final().mean()
    quality = learning.quality[learning.quality.epoch == lives[0].epochs].groupby("map", sort=False)
    return Result(
        title=report.title(lexicon),
        finding=report.finding(learning, history),
        sections=report.sections(learning, history),
        main_table="performance",
        metrics={
            "mean_naming": float(final["naming"].mean()),
            **inputs.accuracy_metrics(lexicon, final),
            **{
                f"{measure}_{name}": float(rows[measure].mean())
                for name, (_, rows) in zip(MAPS, quality, strict=False)
                for measure in QUALITIES
            },
        },
        objective="mean_naming",
        method=[*method.speaker_method(config, lexicon, lives[0], history), report.METHOD],
        notices=method.speaker_notices(config, lexicon, lives[0], history),
        series=_series(learning),
        embeddings=_embeddings(learning.speakers[0]),
        files={
            f"speakers/speaker_{speaker.life.instance}.pt": speaker.save
            for speaker in learning.speakers[: config.save_speakers]
        },
    )


def _follow(
    config: AcquisitionConfig, context: Context, lexicon: Lexicon, lives: list[Life]
) -> Learning:
    """Train the speakers, and test them at each age."""
    ages = [*range(0, lives[0].epochs, config.assess_every), lives[0].epochs]
    tests, maps, groups = _labels(lexicon, ages, len(lives))
    retained = max(config.save_speakers, 1)
    check_memory(lexicon, inputs.model_of(config), min(retained + 1, len(lives)))
    from simlab.dislex.training.callbacks import Assessment, LiveView  # after the quick refusals

    assessment, speakers, words = Assessment(), [], []
    categories: list[np.ndarray] = []
    watchers = [LiveView(assessment, context.monitor)] if context.monitor.watching else []
    callbacks, every = [assessment, *watchers], config.assess_every
    for batch in inputs.trained(config, context, lexicon, lives, callbacks=callbacks, every=every):
        speakers += [each for each in batch if each.life.instance < retained]
        categories += map(_by_category, batch)
        words += [
            inputs.of_instance(each.life.instance, assess(each))
            for each in batch
            if each.life.instance < config.detail
        ]
    results = np.array([[assessment.results[life.at(age)] for age in ages] for life in lives])
    accuracy, qualities = np.split(results, [len(speakers[0].routes)], axis=2)
    by_quality = zip(QUALITIES, np.split(qualities, len(QUALITIES), axis=2), strict=True)
    return Learning(
        performance=inputs.by_instance(tests, accuracy=accuracy),
        quality=inputs.by_instance(maps, **dict(by_quality)),
        categories=inputs.by_instance(groups, accuracy=np.array(categories)),
        words=pd.concat(words),
        speakers=speakers,
    )


def _labels(lexicon: Lexicon, ages: list[int], instances: int) -> list[pd.DataFrame]:
    """One instance's rows in the tables of performance, of the maps and of categories."""
    if len(ages) > MAX_TESTS:
        raise UserError(
            f"That is {len(ages):,} tests; the limit is {MAX_TESTS:,}. Raise assess_every."
        )
    epochs, measures = pd.DataFrame({"epoch": ages}), describe(lexicon)
    labels = [
        epochs.merge(measures, how="cross"),
        epochs.merge(pd.DataFrame({"map": map_names(lexicon)}), how="cross"),
        measures.merge(pd.DataFrame({"category": membership(lexicon)[0]}), how="cross"),
    ]
    inputs.check_rows(instances * sum(map(len, labels)), "Lower instances, or raise assess_every.")
    return labels


def _by_category(speaker: Speaker) -> np.ndarray:
    chances = [readout_of(speaker).accuracy(speaker, route) for route in speaker.routes]
    return category_accuracy(speaker.lexicon, torch.stack(chances)).numpy()


def _series(learning: Learning) -> list[Series]:
    accuracy = learning.performance.pivot_table("accuracy", "epoch", MEASURE)
    measures = learning.quality.pivot_table(list(QUALITIES), "epoch", "map")
    return [
        Series("/".join(name), curve.index.tolist(), curve.tolist())
        for curves in (accuracy, measures)
        for name, curve in curves.items()
    ]


def _embeddings(speaker: Speaker) -> list[Embedding]:
    """Each word as the weights of its winning unit."""
    lexicon = speaker.lexicon
    spellings = dict(zip(MAPS[1:], lexicon.words, strict=False))
    categories = list(map("|".join, lexicon.categories))
    labels = pd.DataFrame({"concept": lexicon.concepts, **spellings, "category": categories})
    return [
        Embedding(f"{MAPS[layer]}_map", each.copy_weights()[each.winners()].cpu(), labels)
        for layer, each in speaker.maps.items()
    ]
