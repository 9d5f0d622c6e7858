"""A pathway rule with state: Bienenstock, Cooper and Munro's, with its sliding threshold.

python -m simlab experiment=lesion_sweep model.rules.production=bcm.BCM instances=1
"""

from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class BCM:
    """Δa = rate · η · y (y − θ), with a threshold θ for each target unit.

    A unit's response y is the mean of its own activation and of what the pathway brings it. Above
    the threshold, its connections from the active units grow, and below it they shrink. The
    threshold follows y² over the words that activate the unit, which keeps the weights in bounds.
    """

    sliding: float = 0.3  # how fast a threshold follows; it must outpace the weights

    def start(self, weights):
        return {"threshold": torch.ones(weights.shape[1])}

    def connect(self, weights, source, target, rate, step):
        threshold, activation = step.state["threshold"], target[0]
        brought = (source * weights).sum(0) / source.sum()
        response = (activation + brought) / 2
        threshold.lerp_(response.square(), self.sliding * activation)
        return (weights + rate * source * response * (response - threshold)).clamp(min=0)
