"""TensorBoard while a study runs."""

from __future__ import annotations

import threading
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simlab import ledger
from simlab.progress import Monitor
from simlab.runs.names import safe_path

if TYPE_CHECKING:
    import numpy as np

FLUSH_SECONDS = 1


class LiveBoard(Monitor):
    """Writes each value to the run's folder as it comes, so that a killed run keeps its curves.

    Nothing is imported or made until the first value, and a full disk only ends the curves.
    """

    watching = True

    def __init__(self, make_folder: Callable[[], Path]) -> None:
        self.tags: set[str] = set()  # of the curves so far
        self._make_folder = make_folder
        self._writer: Any = None
        self._lock = threading.Lock()
        self._usual_hook = threading.excepthook

    def scalar(self, name: str, value: float, step: int) -> None:
        tag = safe_path(name)
        self.tags.add(tag)
        self._write(lambda writer: writer.add_scalar(tag, float(value), step))

    def image(self, name: str, pixels: np.ndarray, step: int) -> None:
        tag = safe_path(name)
        self._write(lambda writer: writer.add_image(tag, pixels, step, dataformats="HWC"))

    def close(self) -> None:
        """Write what is still queued, and take no more."""
        if self._writer:
            self._write(lambda writer: writer.close())
        self.watching = False
        threading.excepthook = self._usual_hook

    def _write(self, action: Callable[[Any], None]) -> None:
        with self._lock:
            if not self.watching:
                return
            try:
                self._writer = self._writer or self._open()
                action(self._writer)
            except OSError:
                self.watching = False

    def _open(self) -> Any:
        from torch.utils.tensorboard import SummaryWriter

        def report(fault: threading.ExceptHookArgs) -> None:
            """The writer's thread would print a traceback for what `_write` takes in its stride."""
            if not type(fault.thread).__module__.startswith("tensorboard."):
                self._usual_hook(fault)

        threading.excepthook = report
        folder, suffix = self._make_folder(), f".{uuid.uuid4().hex[:8]}"
        writer = SummaryWriter(
            folder, max_queue=1000, flush_secs=FLUSH_SECONDS, filename_suffix=suffix
        )
        ledger.record(folder, {file.name: ledger.GROWING for file in folder.glob(f"*{suffix}")})
        return writer
