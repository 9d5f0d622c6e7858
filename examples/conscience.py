"""A map rule with state: DeSieno's conscience, which handicaps the units that win too often.

python -m simlab experiment=acquisition speaker=very_late model.rules.l2_map=conscience.Conscience
"""

from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Conscience:
    """Kohonen's rule, in which each unit remembers its share of the recent wins."""

    guilt: float = 1000.0  # the squared distance that is added for a share of 1
    forgetting: float = 0.001  # how fast a share follows the wins

    def start(self, weights):
        return {"share": torch.zeros(len(weights))}

    def bias(self, step):
        return self.guilt * step.state["share"]

    def move(self, weights, word, activation, rate, step):
        share = step.state["share"]
        share *= 1 - self.forgetting
        share[step.winner] += self.forgetting
        return weights.lerp(word, rate * activation)
