"""How long computations say how far they are, and what they have reached so far."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    import torch

Progress = Callable[[str, int, int], None]
"""Called as `progress(task, done, total)`; each new task name starts a bar."""


def silent(task: str, done: int, total: int) -> None:
    """Show no progress: the default outside the command line."""


class Monitor:
    """Takes values as a computation reaches them. This one drops them; a run's feeds TensorBoard.

    Slashes in a name group curves. A monitor may be called from any thread.
    """

    watching = False  # where nobody is, skip the work that only a monitor would see

    def scalar(self, name: str, value: float, step: int) -> None:
        """Add a point to a curve."""

    def image(self, name: str, pixels: np.ndarray, step: int) -> None:
        """Add a picture: bytes of shape `[height, width, 3]`."""

    def histogram(self, name: str, values: torch.Tensor, step: int) -> None:
        """Add the distribution of some values, such as a pathway's weights."""


UNWATCHED = Monitor()
