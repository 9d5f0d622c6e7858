"""What the frame costs around a study: start-up, a sweep's jobs, figures, live curves, a table.

python benchmarks/frame.py [OTHER_CHECKOUT]

With another checkout, its `--help` and the start of its long sweep are timed too.
"""

import compileall
import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd

from simlab.cli import main
from simlab.runs.events import LiveBoard
from simlab.runs.figures import DOTS_PER_INCH, render
from simlab.studies import acquisition, effect_sizes
from simlab.studies.result import Context, Plot
from simlab.studies.schemas import schemas
from simlab.style import SETTINGS
from simlab.tables import Column, read_table

JOBS = 20


def seconds(work: Callable[..., object], *arguments: object) -> float:
    """CPU time, with that of any child process."""
    before = time.process_time() + sum(os.times()[2:4])
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        work(*arguments)
    return time.process_time() + sum(os.times()[2:4]) - before


def start_up(checkout: Path, folder: Path) -> None:
    print(checkout)
    compileall.compile_dir(checkout / "simlab", quiet=1)  # as pip does when it installs
    simlab = [sys.executable, "-m", "simlab"]
    options = {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(checkout)}}
    for words in (["--help"], ["experiment=lesion_sweep", "--help"]):
        ask = partial(subprocess.run, [*simlab, *words], capture_output=True, check=True, **options)
        print(f"{' '.join(words):<40}{min(timeit.repeat(ask, number=1)):6.2f} s")
    sweep = Path(tempfile.mkdtemp(dir=folder))
    words = ["-m", "experiment=effect_sizes", "seed=range(1000)", f"hydra.sweep.dir={sweep}"]
    start = time.perf_counter()
    with subprocess.Popen([*simlab, *words], stderr=subprocess.DEVNULL, **options) as process:
        while process.poll() is None and not any(sweep.glob("**/*.started")):
            time.sleep(0.01)
        print(f"{'the first of 1,000 jobs starts after':<40}{time.perf_counter() - start:6.2f} s")
        process.terminate()


def live_curves(folder: Path) -> None:
    """What the monitor costs a default run, with the work that only it would see."""
    config = schemas()["acquisition"]()
    acquisition.run(config, Context())  # compiles the kernels

    def watched() -> None:
        with contextlib.closing(LiveBoard(lambda: folder / "live")) as board:
            acquisition.run(config, Context(monitor=board))

    pairs = [(seconds(watched), seconds(acquisition.run, config, Context())) for _ in range(3)]
    live, unwatched = np.min(pairs, axis=0)
    print(f"{'acquisition, with live curves':<40}{live:6.2f} s   (without: {unwatched:.2f} s)")


def jobs(folder: Path) -> None:
    def sweep(name: str, count: int) -> None:
        words = ["-m", "experiment=effect_sizes", "figures=false", f"seed=range({count})"]
        assert main([*words, f"hydra.sweep.dir={folder / name}"]) == 0

    seconds(sweep, "imports", 1)
    study = seconds(effect_sizes.run, schemas()["effect_sizes"](), Context())
    first, again = (seconds(sweep, "timed", JOBS) / JOBS for _ in range(2))
    print(f"{'a job, less its study':<40}{first - study:6.2f} s   (resumed: {again:.2f} s)")


def figures(folder: Path) -> None:
    @matplotlib.rc_context(SETTINGS)
    def save_twice(plot: Plot) -> None:
        figure = plot.draw()
        figure.savefig(folder / "plain.png", dpi=DOTS_PER_INCH)
        figure.savefig(folder / "plain.pdf")

    plots = effect_sizes.run(schemas()["effect_sizes"](), Context()).plots
    save_twice(plots[0])  # loads the fonts
    ours = np.mean([seconds(render, plot) for plot in plots])
    plain = np.mean([seconds(save_twice, plot) for plot in plots])
    print(f"{'a figure as PNG and PDF':<40}{ours:6.2f} s   (two plain savefigs: {plain:.2f} s)")


def tables(folder: Path) -> None:
    columns = [Column("person"), Column("item", "label"), Column("correct", "count")]
    for rows in (100_000, 1_000_000):
        cells = np.random.default_rng(0).integers([5000, 200, 2], size=(rows, 3))
        pd.DataFrame(cells, columns=[c.name for c in columns]).to_csv(folder / "t.csv", index=False)
        taken = seconds(read_table, folder / "t.csv", columns)
        print(f"{f'reading {rows:,} rows':<40}{taken:6.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for checkout in (*sys.argv[1:], Path(__file__).parents[1]):
            start_up(Path(checkout).resolve(), Path(scratch))
        for measure in (jobs, figures, live_curves, tables):
            measure(Path(scratch))
