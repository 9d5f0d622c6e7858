"""Words fade when they are not used, and come back quickly when they are.

A word's access multiplies what its connections send. Disuse lowers it, more slowly the better the
word was learnt, while the connections themselves stay, so relearning is quicker than learning.
"""

import numpy as np
from torch import Tensor, nn

from simlab.dislex.engine.launch import launch


class Attrition(nn.Module):
    """How often each word of one language was heard, and how easily it comes.

    Leading axes on the buffers make it a population, as for a map.
    """

    hearings: Tensor  # [..., words]
    access: Tensor  # [..., words], from 0 to 1

    def __init__(self, state: dict[str, Tensor]) -> None:
        super().__init__()
        self.register_buffer("hearings", state["hearings"])
        self.register_buffer("access", state["access"])

    def update(self, words: Tensor, retention: float, relearning: float) -> None:
        """Live through the turns `words[..., epochs, turns]`; -1 is a turn with no word.

        In each epoch, a word that was heard n times loses 1 / (1 + retention · n) of its access. A
        word that is heard regains the share `relearning` of what it has lost.
        """
        size = self.access.shape[-1]
        launch(
            "fade",
            self.access.view(-1, size),
            self.hearings.view(-1, size),
            words.int().reshape(-1, *words.shape[-2:]).contiguous(),
            np.float32(retention),
            np.float32(relearning),
        )
