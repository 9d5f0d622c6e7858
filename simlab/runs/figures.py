"""Figures as files, on every core. Each is laid out once, and its PNG serves the report too."""

import io
import os
import struct
import sys
import traceback
import warnings
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

from simlab.errors import pass_on_interrupt
from simlab.progress import Progress, silent
from simlab.runs import names
from simlab.runs.console import say
from simlab.runs.workers import end_with
from simlab.storage import atomic
from simlab.studies.result import Plot

DOTS_PER_INCH = 200
MOST_PROCESSES = 8
TIMEOUT = 60  # seconds that a worker may take over a figure, in case the fork left it stuck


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
    if plots:
        progress("Drawing figures", 0, len(plots))
    _draw_side_by_side(plots, paths)
    for place, (plot, path) in enumerate(zip(plots, paths, strict=True), 1):
        try:
            if not Path(f"{path}.pdf").exists():
                _save(plot, path)
        except OSError:  # a full disk, for the caller to get round
            raise
        except Exception as error:
            pass_on_interrupt(error)
            say(traceback.format_exc())
            faults.append(f"The figure {plot.name} could not be drawn ({error!r}).")
        else:
            drawings[id(plot)] = Drawing(path.name, Path(f"{path}.png").read_bytes())
        progress("Drawing figures", place, len(plots))
    return drawings, faults


def _save(plot: Plot, path: Path) -> None:
    for suffix, content in render(plot).items():
        with atomic(Path(f"{path}.{suffix}")) as scratch:
            scratch.write_bytes(content)


def _draw_side_by_side(plots: list[Plot], paths: list[Path]) -> None:
    """Save what other processes can. Whatever they leave, the caller draws or reports.

    Drawing takes 1.5 to 2.6 s in the default `effect_sizes`, `lesion_sweep` and `acquisition`, and
    two cores halve that. The workers are forked, which only Linux does safely, because a fresh one
    would spend the gain on its imports.
    """
    if sys.platform != "linux" or (count := min(_cores(), len(plots), MOST_PROCESSES)) < 2:
        return

    def work(first: int) -> None:
        end_with(os.getppid())
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)  # OpenMP's threads do not survive a fork
        with suppress(BaseException):
            for plot, path in zip(plots[first::count], paths[first::count], strict=True):
                _save(plot, path)

    workers = [get_context("fork").Process(target=work, args=[first]) for first in range(count)]
    with ExitStack() as stack, warnings.catch_warnings(), suppress(OSError):  # no memory for one
        warnings.filterwarnings("ignore", ".*multi-threaded.*fork", DeprecationWarning)
        for worker in workers:
            worker.start()
            stack.callback(worker.kill)
        for worker in workers:
            worker.join(TIMEOUT * len(plots) / count)


def _cores() -> int:
    """Those that this process may use: a sweep's jobs are each given a share."""
    share, cores = os.environ.get("OMP_NUM_THREADS", ""), len(os.sched_getaffinity(0))
    return min(int(share), cores) if share.isdigit() else cores
