"""Figures as files, on every core. Each is laid out once, and its PNG serves the report too."""

import io
import multiprocessing
import os
import signal
import struct
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.pool import AsyncResult
from pathlib import Path

from simlab.errors import pass_on_interrupt
from simlab.progress import Progress, silent
from simlab.runs import names
from simlab.runs.console import say
from simlab.storage import atomic
from simlab.studies.result import Plot

DOTS_PER_INCH = 200
MOST_PROCESSES = 8
TIMEOUT = 60  # seconds that a worker may take over a figure, as one that was killed never answers

_inherited: list[Plot] = []  # in a worker, the plots


@dataclass(frozen=True)
class Drawing:
    stem: str  # of the files in figures/
    png: bytes

    @property
    def size(self) -> tuple[int, int]:
        """The width and height in pixels, from the PNG's header."""
        return struct.unpack(">II", self.png[16:24])


Drawn = tuple[dict[int, Drawing], list[str]]
"""The drawings by the `id` of their plots, and a sentence on each plot that failed."""


def render(plot: Plot) -> dict[str, bytes]:
    """The plot's files, by their suffix."""
    import matplotlib
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    from simlab.runs.pdf_fonts import choose_fonts
    from simlab.style import SETTINGS

    with matplotlib.rc_context(SETTINGS), warnings.catch_warnings():
        # A word in a script that no font has is drawn as boxes, with a warning for each letter.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = plot.draw()
        figure.set_dpi(DOTS_PER_INCH)
        FigureCanvasAgg(figure)
        if engine := figure.get_layout_engine():
            engine.execute(figure)
            figure.set_layout_engine(None)  # or else each format lays it out and draws it twice
        png, pdf = io.BytesIO(), io.BytesIO()
        figure.savefig(png, format="png", dpi=DOTS_PER_INCH, pil_kwargs={"compress_level": 3})
        matplotlib.rcParams["pdf.fonttype"] = choose_fonts(figure)
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return {"png": png.getvalue(), "pdf": pdf.getvalue()}


def draw_all(plots: list[Plot], folder: Path, progress: Progress = silent) -> Drawn:
    """Save each plot in the folder. One that fails costs only its own figure."""
    paths = [folder / stem for stem in names.stems(plot.name for plot in plots)]
    drawings, faults = {}, []
    with _workers(plots, paths) as started:
        for place, (plot, path) in enumerate(zip(plots, paths, strict=True)):
            progress("Drawing figures", place, len(plots))
            if started:
                started[place].wait(TIMEOUT)
            try:
                if not (started and started[place].ready() and started[place].successful()):
                    _save(plot, path)
            except OSError:  # a full disk, for the caller to get round
                raise
            except Exception as error:
                pass_on_interrupt(error)
                say(traceback.format_exc())
                faults.append(f"The figure {plot.name} could not be drawn ({error!r}).")
            else:
                drawings[id(plot)] = Drawing(path.name, Path(f"{path}.png").read_bytes())
    return drawings, faults


def _save(plot: Plot, path: Path) -> None:
    for suffix, content in render(plot).items():
        with atomic(Path(f"{path}.{suffix}")) as scratch:
            scratch.write_bytes(content)


@contextmanager
def _workers(plots: list[Plot], paths: list[Path]) -> Iterator[list[AsyncResult[None]]]:
    """Start the plots on all the cores, and yield their tasks; or none, where that cannot be done.

    Drawing takes 1.5 to 2.6 s in the default `effect_sizes`, `lesion_sweep` and `acquisition`, and
    two cores halve that. The workers are forked, which only Linux does safely, because a fresh one
    would spend the gain on its imports.
    """
    with ExitStack() as stack:
        tasks = []
        if sys.platform == "linux" and (processes := min(_cores(), len(plots), MOST_PROCESSES)) > 1:
            with warnings.catch_warnings(), suppress(OSError):  # no memory for another process
                warnings.filterwarnings("ignore", ".*multi-threaded.*fork", DeprecationWarning)
                pool = multiprocessing.get_context("fork").Pool(processes, _start_worker, [plots])
                stack.enter_context(pool)
                tasks = [pool.apply_async(_save_inherited, each) for each in enumerate(paths)]
        yield tasks


def _start_worker(plots: list[Plot]) -> None:
    _inherited[:] = plots
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C, and ends the workers
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # ends it quietly if the parent was killed
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # OpenMP's threads do not survive a fork


def _save_inherited(place: int, path: Path) -> None:
    _save(_inherited[place], path)


def _cores() -> int:
    """Those that this process may use: a sweep's jobs are each given a share."""
    share, cores = os.environ.get("OMP_NUM_THREADS", ""), len(os.sched_getaffinity(0))
    return min(int(share), cores) if share.isdigit() else cores
