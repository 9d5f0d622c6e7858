"""TensorBoard's files: one that grows while a study runs, and one for its finished result.

They are written with TensorBoard's own `RecordWriter`. torch's `SummaryWriter` would cost a study
that needs no torch, such as `effect_sizes`, 0.7 s of imports.
"""

from __future__ import annotations

import html
import io
import math
import re
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins import projector
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from simlab import ledger
from simlab.config.keys import Values, shown
from simlab.progress import Monitor
from simlab.runs.figures import Drawing
from simlab.runs.names import distinct, safe_name, safe_path, stems
from simlab.studies.result import Embedding, Result

if TYPE_CHECKING:
    from torch import Tensor

EVENTS = "events.out.tfevents.simlab"  # sorts after the live file, so TensorBoard moves on to it
PROJECTOR = "projector"
BINS = 60


class EventFile:
    """A new file of summaries."""

    def __init__(self, path: Path) -> None:
        self._records = RecordWriter(path.open("xb"))
        self._write(Event(wall_time=time.time(), file_version="brain.Event:2"))

    def add(self, summary: Summary, step: int) -> None:
        self._write(Event(wall_time=time.time(), step=int(step), summary=summary))

    def close(self) -> None:
        self._records.close()

    def _write(self, event: Event) -> None:
        self._records.write(event.SerializeToString())
        self._records.flush()


class LiveBoard(Monitor):
    """Writes each value to the run's folder as it comes, so that a killed run keeps its curves.

    No folder is made until the first value, and a full disk only ends the curves.
    """

    watching = True

    def __init__(self, make_folder: Callable[[], Path]) -> None:
        self.tags: set[str] = set()  # of the curves so far
        self._make_folder = make_folder
        self._file: EventFile | None = None
        self._lock = threading.Lock()

    def scalar(self, name: str, value: float, step: int) -> None:
        self.tags.add(safe_path(name))
        self._add(_scalar(safe_path(name), value), step)

    def image(self, name: str, pixels: np.ndarray, step: int) -> None:
        from matplotlib.image import imsave

        imsave(png := io.BytesIO(), pixels, format="png")
        self._add(_image(Drawing(name, png.getvalue()), safe_path(name)), step)

    def histogram(self, name: str, values: Tensor, step: int) -> None:
        self._add(_histogram(safe_path(name), values), step)

    def close(self) -> None:
        """Take no more."""
        with self._lock, suppress(OSError):
            self.watching = False
            if self._file:
                self._file.close()

    def _add(self, summary: Summary, step: int) -> None:
        with self._lock:
            try:
                if self.watching:
                    self._file = self._file or self._open()
                    self._file.add(summary, step)
            except OSError:
                self.watching = False

    def _open(self) -> EventFile:
        folder = self._make_folder()
        name = f"events.out.tfevents.{time.time():.0f}.{uuid.uuid4().hex[:8]}"
        folder.mkdir(parents=True, exist_ok=True)
        ledger.record(folder, {name: ledger.GROWING})
        return EventFile(folder / name)


def write_events(folder: Path, result: Result, drawings: Iterable[Drawing], swept: Values) -> None:
    """All that TensorBoard shows of a finished result, with the values that a sweep set."""
    with closing(EventFile(folder / EVENTS)) as file:
        for summary in _trial(result, swept) if swept else ():
            file.add(summary, 0)
        for summary, step in _summaries(result, drawings):
            file.add(summary, step)
    if result.embeddings:
        _write_embeddings(folder, result.embeddings)


def _trial(result: Result, swept: Values) -> Iterator[Summary]:
    """A job's row in the HParams tab.

    No file declares the tab's columns, as TensorBoard would take one sweep's for all. It sorts the
    scalars by their tags and shows the first five, so a capital and a number put these in front.
    """
    values = {k: v if isinstance(v, int | float) else shown(v) for k, v in swept.items()}
    yield hparams_pb(values, trial_id="")  # the row then takes the name of the job's folder
    for place, name in enumerate(result.leading_metrics, 1):
        yield _scalar(f"Headline/{place}_{safe_name(name)}", result.metrics[name])


def _summaries(result: Result, drawings: Iterable[Drawing]) -> Iterator[tuple[Summary, int]]:
    text = "\n\n".join([*result.finding.splitlines(), *result.notices])
    yield text_pb("finding", _literal(text)), 0
    for name, value in result.metrics.items():
        if math.isfinite(value):
            yield _scalar(f"metrics/{safe_name(name)}", value), 0
    for drawing in drawings:
        yield _image(drawing, f"figures/{drawing.stem}"), 0
    tags = distinct(safe_path(series.name) for series in result.series)
    for tag, series in zip(tags, result.series, strict=True):
        for step, value in zip(series.steps, series.values, strict=True):
            yield _scalar(tag, value), step
    for each in result.histograms:
        yield _histogram(safe_path(each.name), each.values), each.step


def _scalar(tag: str, value: float) -> Summary:
    return Summary(value=[{"tag": tag, "simple_value": float(value)}])


def _image(drawing: Drawing, tag: str) -> Summary:
    width, height = drawing.size
    image = {"height": height, "width": width, "encoded_image_string": drawing.png}
    return Summary(value=[{"tag": tag, "image": image}])


def _histogram(tag: str, values: Tensor) -> Summary:
    numbers = values.float().numpy(force=True)
    counts, edges = np.histogram(numbers[np.isfinite(numbers)], BINS)
    bins = {"bucket_limit": edges[1:].tolist(), "bucket": counts.tolist()}
    ends = {"min": float(edges[0]), "max": float(edges[-1]), "num": int(counts.sum())}
    return Summary(value=[{"tag": tag, "histo": ends | bins}])


def _literal(text: str) -> str:
    """TensorBoard reads text as Markdown, in which an id could be a link or a remote image."""
    return re.sub(r"[\\`*_{}\[\]()#+\-.!|]", r"\\\g<0>", html.escape(text, quote=False))


def _write_embeddings(folder: Path, embeddings: Sequence[Embedding]) -> None:
    (folder / PROJECTOR).mkdir(exist_ok=True)
    config = projector.ProjectorConfig()
    for name, each in zip(stems(e.name for e in embeddings), embeddings, strict=True):
        vectors, labels = f"{PROJECTOR}/{name}.tsv", f"{PROJECTOR}/{name}.labels.tsv"
        np.savetxt(folder / vectors, each.vectors.numpy(force=True), "%.5g", delimiter="\t")
        header = [each.labels.columns] if each.labels.shape[1] > 1 else []  # as the projector asks
        rows = [*header, *each.labels.astype(object).fillna("").to_numpy()]
        lines = ["\t".join(" ".join(str(cell).split()) or "-" for cell in row) for row in rows]
        (folder / labels).write_text("\n".join(lines) + "\n", "utf-8")
        config.embeddings.add(tensor_name=name, tensor_path=vectors, metadata_path=labels)
    projector.visualize_embeddings(str(folder), config)
