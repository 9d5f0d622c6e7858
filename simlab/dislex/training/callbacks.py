"""Lightning callbacks that test speakers as they learn, and show them live."""

from typing import Any

import numpy as np
import pandas as pd
from lightning.pytorch import Callback, Trainer

from simlab.dislex.assessment.tasks import accuracy
from simlab.dislex.engine.launch import in_parallel
from simlab.dislex.network.model import Life
from simlab.dislex.network.organisation import QUALITIES, map_picture, map_quality, weights_in_use
from simlab.dislex.network.speaker import Speaker
from simlab.progress import Monitor


class Assessment(Callback):
    """Tests every speaker before training and at each stop, and logs the batch's means.

    The names are such as `naming/es` and `quantisation_error/semantic`, and later callbacks find
    them in `trainer.callback_metrics`.

    Attributes:
        names: Of the measures: each task's accuracy, then each quality of each map.
        results: Their values for each speaker at each age, under that life.
    """

    def __init__(self) -> None:
        self.names: list[str] = []
        self.results: dict[Life, np.ndarray] = {}

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        layout = module.speakers[0].layout
        self.names = [
            *(f"{task.name}/{task.language}".rstrip("/") for task in layout.tasks),
            *(f"{quality}/{layout.label(layer)}" for quality in QUALITIES for layer in layout.maps),
        ]
        means = self._test(module.speakers)
        for logger in trainer.loggers:
            logger.log_metrics(means, step=module.age)

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        module.log_dict(self._test(module.speakers))

    def table(self) -> pd.DataFrame:
        """A row for each test so far: the instance, the epoch, and a column for each measure."""
        labels = [(life.instance, life.epochs) for life in self.results]
        index = pd.MultiIndex.from_tuples(labels, names=["instance", "epoch"])
        return pd.DataFrame(np.stack([*self.results.values()]), index, self.names).reset_index()

    def _test(self, speakers: list[Speaker]) -> dict[str, float]:
        results = in_parallel(_measures, speakers, speakers[0].device)
        self.results |= {each.life: row for each, row in zip(speakers, results, strict=True)}
        return dict(zip(self.names, np.mean(results, 0).tolist(), strict=True))


class LiveView(Callback):
    """Shows a monitor the first speaker's learning, and then each speaker's final accuracy."""

    def __init__(self, assessment: Assessment, monitor: Monitor) -> None:
        self.assessment, self.monitor = assessment, monitor
        self.tests = self.finished = 0

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self.on_train_epoch_end(trainer, module)

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        if self.finished:
            return
        speaker, age = module.speakers[0], module.age
        self._show("first_speaker", speaker, age, "quantisation_error")
        # Weights change ever more slowly: show them at tests 0, 1, 2, 4, 8 and so on, and the last.
        if self.tests.bit_count() <= 1 or age == module.ages[-1]:
            for layer in speaker.maps:
                name = f"first_speaker/map_{speaker.layout.label(layer)}"
                self.monitor.image(name, map_picture(speaker, layer), age)
            for name, weights in weights_in_use(speaker).items():
                self.monitor.histogram(f"weights/{name}", weights, age)
        self.tests += 1

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        for speaker in module.speakers:
            self._show("each_speaker", speaker, self.finished)
            self.finished += 1

    def _show(self, group: str, speaker: Speaker, step: int, *qualities: str) -> None:
        """Show the accuracy in every task, and these qualities of the maps."""
        hidden, values = set(QUALITIES) - set(qualities), self.assessment.results[speaker.life]
        for name, value in zip(self.assessment.names, values.tolist(), strict=True):
            if name.partition("/")[0] not in hidden:
                self.monitor.scalar(f"{group}/{name}", value, step)


def _measures(speaker: Speaker) -> np.ndarray:
    accuracies = [float(each.double().mean()) for each in accuracy(speaker)]
    qualities = [map_quality(speaker, layer) for layer in speaker.maps]
    return np.array([*accuracies, *(each[name] for name in QUALITIES for each in qualities)])
