"""A finished result for TensorBoard, in its own protocol buffers: not every study loads torch."""

import html
import math
import re
import struct
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import google_crc32c
import numpy as np
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.compat.proto.tensor_pb2 import TensorProto
from tensorboard.plugins.text.metadata import create_summary_metadata

from simlab.config.keys import Values, shown
from simlab.runs.figures import Drawing
from simlab.runs.names import distinct, safe_name, safe_path, stems
from simlab.storage import atomic
from simlab.studies.result import Embedding, Result

EVENTS = "events.out.tfevents.simlab"  # sorts after the live file, so TensorBoard moves on to it
PROJECTOR, PROJECTOR_CONFIG = "projector", "projector_config.pbtxt"


def write_events(folder: Path, result: Result, drawings: Iterable[Drawing], swept: Values) -> None:
    """A run's metrics, series, figures, text and embeddings, and the values that a sweep set."""
    trial = [(0, _trial(swept))] if swept else []
    _write(folder, [*trial, *_summaries(result, drawings)])
    if result.embeddings:
        _write_embeddings(folder, result.embeddings)


def _trial(swept: Values) -> Summary:
    from tensorboard.plugins.hparams import summary_v2 as hparams  # slow to import

    values = {k: v if isinstance(v, int | float) else shown(v) for k, v in swept.items()}
    # No file declares the HParams tab's columns, as TensorBoard would take one sweep's for all.
    return hparams.hparams_pb(values, trial_id="")  # TensorBoard then shows the run's own name


def _summaries(result: Result, drawings: Iterable[Drawing]) -> Iterator[tuple[int, Summary]]:
    text = "\n\n".join([*result.finding.splitlines(), *result.notices])
    tensor = TensorProto(dtype="DT_STRING", tensor_shape={}, string_val=[_literal(text).encode()])
    as_text = create_summary_metadata(display_name=None, description=None)
    yield 0, Summary(value=[Summary.Value(tag="finding", metadata=as_text, tensor=tensor)])
    metrics = [
        Summary.Value(tag=f"metrics/{safe_name(name)}", simple_value=value)
        for name, value in result.metrics.items()
        if math.isfinite(value)
    ]
    yield 0, Summary(value=metrics)
    steps: dict[int, list[Summary.Value]] = {}  # one record for each step: records are costly
    tags = distinct(safe_path(series.name) for series in result.series)
    for tag, series in zip(tags, result.series, strict=True):
        for step, value in zip(series.steps, series.values, strict=True):
            steps.setdefault(int(step), []).append(Summary.Value(tag=tag, simple_value=value))
    yield from ((step, Summary(value=steps[step])) for step in sorted(steps))
    for each in drawings:
        width, height = each.size
        image = Summary.Image(height=height, width=width, encoded_image_string=each.png)
        yield 0, Summary(value=[Summary.Value(tag=f"figures/{each.stem}", image=image)])


def _literal(text: str) -> str:
    """TensorBoard reads text as Markdown, in which an id could be a link or a remote image."""
    return re.sub(r"[\\`*_{}\[\]()#+\-.!|]", r"\\\g<0>", html.escape(text, quote=False))


def _write(folder: Path, summaries: Iterable[tuple[int, Summary]]) -> None:
    with atomic(folder / EVENTS) as scratch, scratch.open("wb") as file:
        now = time.time()
        file.write(_record(Event(wall_time=now, file_version="brain.Event:2")))
        for step, summary in summaries:
            file.write(_record(Event(wall_time=now, step=step, summary=summary)))


def _record(event: Event) -> bytes:
    """An event as a TFRecord. TensorBoard's own writer would checksum each figure in Python."""

    def checked(data: bytes) -> bytes:
        crc = google_crc32c.value(data)
        return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)

    content = event.SerializeToString()
    return checked(struct.pack("<Q", len(content))) + checked(content)


def _write_embeddings(folder: Path, embeddings: Sequence[Embedding]) -> None:
    (folder / PROJECTOR).mkdir(exist_ok=True)
    config = ""
    for name, each in zip(stems(e.name for e in embeddings), embeddings, strict=True):
        vectors, labels = f"{PROJECTOR}/{name}.tsv", f"{PROJECTOR}/{name}.labels.tsv"
        np.savetxt(folder / vectors, each.vectors.numpy(force=True), "%.5g", delimiter="\t")
        header = [each.labels.columns] if each.labels.shape[1] > 1 else []  # as the projector asks
        rows = [*header, *each.labels.astype(object).fillna("").to_numpy()]
        lines = ["\t".join(" ".join(str(cell).split()) or "-" for cell in row) for row in rows]
        (folder / labels).write_text("\n".join(lines) + "\n", "utf-8")
        config += (
            f'embeddings {{\n  tensor_name: "{name}"\n  tensor_path: "{vectors}"\n'
            f'  metadata_path: "{labels}"\n}}\n'
        )
    (folder / PROJECTOR_CONFIG).write_text(config, "utf-8")
