"""A pathway rule with state: Bienenstock, Cooper and Munro's, with its sliding threshold.

python -m simlab experiment=lesion_sweep model.rules.production=bcm.BCM instances=1
"""

from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class BCM:
    """Δa = rate · η · η′ (η′ − θ), where θ follows the target unit's mean of η′².

    A target unit that is more active than its threshold θ strengthens its connections from the
    active source units, and one that is less active weakens them. A connection to a silent unit
    would never change, so each row is then brought to length 1, as in the paper.
    """

    set_point: float = 0.1  # the mean of η′² at which the threshold is 1
    sliding: float = 0.01  # how fast a threshold follows that mean

    def start(self, weights):
        return {"threshold": torch.zeros(weights.shape[1])}

    def connect(self, weights, source, target, rate, step):
        threshold = step.state["threshold"]
        learnt = weights + rate * source * target * (target - threshold)
        threshold.lerp_(target.amax(0).square() / self.set_point, self.sliding)
        return torch.nn.functional.normalize(learnt.clamp(min=0), dim=1)
