"""One thread for each fit, and independent fits side by side."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from threading import Event, Semaphore
from typing import TypeVar

import torch
from joblib import Parallel, delayed

from simlab.progress import Progress, silent

T = TypeVar("T")
MOST_AT_ONCE = 4  # beyond that, fits mostly wait for the interpreter, and each holds its memory


@contextmanager
def one_thread() -> Iterator[None]:
    """Run torch on one thread: more gain little on small tensors, and change how sums round."""
    outside = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(outside)


def side_by_side(
    jobs: Sequence[Callable[[Progress], T]], progress: Progress = silent, task: str = ""
) -> list[T]:
    """Share independent jobs among torch's threads. Each has one, so its result is the same.

    Each job is given a progress function that shows nothing, but ends the job once another has
    failed or the user has interrupted. The results are in the jobs' order.
    """
    workers, stopped = min(torch.get_num_threads(), MOST_AT_ONCE), Event()
    running = Semaphore(workers)

    def checkpoint(task: str, done: int, total: int) -> None:
        if stopped.is_set():
            raise CancelledError

    def run(place: int) -> tuple[int, T]:
        with running:
            torch.set_num_threads(1)
            return place, jobs[place](checkpoint)

    results: dict[int, T] = {}
    with one_thread():
        try:
            if jobs:
                progress(task, 0, len(jobs))
            pool = Parallel(workers, backend="threading", return_as="generator_unordered")
            for place, result in pool(map(delayed(run), range(len(jobs)))):
                results[place] = result
                progress(task, len(results), len(jobs))
        finally:
            stopped.set()
            for _ in range(workers):  # joblib does not wait, and torch must not outlive Python
                running.acquire()
    return [results[place] for place in range(len(jobs))]
