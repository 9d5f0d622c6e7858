"""A Hebbian pathway between two maps, or within one (Kiran et al., equation 3)."""

import torch
from torch import Tensor, nn

from simlab.dislex.engine.launch import launch
from simlab.dislex.network import own_rules
from simlab.dislex.network.grid import Activity, Neighbourhood
from simlab.dislex.network.live_weights import LiveWeights
from simlab.dislex.network.maps import check_turns
from simlab.dislex.network.own_rules import Learner, rule_state


class Pathway(nn.Module):
    """Connections from every source unit to every target unit; each source's have length 1.

    Leading axes on the buffers make it a population, as for a map.
    """

    strengths: Tensor  # [..., source units, target units]: the weights times `scales`
    scales: Tensor  # [..., source units]
    intact: Tensor | None  # like `strengths`, once connections have been lost

    def __init__(self, state: dict[str, Tensor]) -> None:
        super().__init__()
        for name, buffer in ({"intact": None} | state).items():  # with any that a rule keeps
            self.register_buffer(name, buffer)

    @classmethod
    def from_weights(cls, weights: Tensor) -> "Pathway":
        """A pathway with `weights[source units, target units]`, normalised."""
        lengths = torch.linalg.vector_norm(weights, dim=-1)
        return cls({"strengths": weights, "scales": lengths.masked_fill_(lengths == 0, 1)})

    @property
    def weights(self) -> Tensor:
        """`[source units, target units]`. Assign to them, or change them in place, to set them."""
        return LiveWeights.of(self, self.copy_weights())

    @weights.setter
    def weights(self, weights: Tensor) -> None:
        self._buffers.update(self.with_weights(weights.clone()).state_dict())

    def copy_weights(self) -> Tensor:
        """The weights, as a tensor of the caller's own."""
        return self.strengths / self.scales[..., None]

    def with_weights(self, weights: Tensor) -> "Pathway":
        """This pathway with other weights, as they are given; its lost connections stay lost."""
        if weights.shape != self.strengths.shape:
            raise ValueError(f"Expected weights of the shape {tuple(self.strengths.shape)}.")
        return self._with(weights.contiguous(), torch.ones_like(self.scales), self.intact)

    def normalised(self, weights: Tensor) -> "Pathway":
        """As `with_weights`, but with each source unit's weights brought to length 1."""
        return self._with(weights, Pathway.from_weights(weights).scales, self.intact)

    def without(self, lost: Tensor) -> "Pathway":
        """This pathway with some connections lost for good; the others keep their weights."""
        intact = ~lost if self.intact is None else ~lost & self.intact
        return self._with(
            self.strengths, self.scales, intact.expand_as(self.strengths).contiguous()
        )

    def _with(self, strengths: Tensor, scales: Tensor, intact: Tensor | None) -> "Pathway":
        state = {"strengths": strengths, "scales": scales}
        if intact is not None:
            state |= {"strengths": strengths * intact, "intact": intact}
        return Pathway(state | rule_state(self))

    def rows(self, sources: Tensor | slice) -> "Pathway":
        """A copy of the connections that leave these source units, to be read and not to learn."""
        names = self.state_dict().keys() - rule_state(self)
        return Pathway({name: self.get_buffer(name)[sources].clone() for name in names})

    def forward(self, source: Activity) -> Tensor:
        """What each word's activity sends to the target map, `[words, target units]`."""
        levels = source.levels / self.scales[source.units]
        return nn.functional.embedding_bag(
            source.units, self.strengths, per_sample_weights=levels, mode="sum"
        )

    def update(
        self,
        sources: Tensor,
        targets: Tensor,
        around: Neighbourhood | tuple[Neighbourhood, Neighbourhood],
        rate: float | Tensor,
        alive: tuple[Tensor, Tensor],
        learner: Learner | None = None,
    ) -> None:
        """Associate the two maps' winners, each `[..., epochs, turns]`; -1 skips a turn.

        `around` is the neighbourhood on both maps or on each, and `alive` has each one's units that
        are not lost. `rate` may be one for each turn. With no `learner`, the rule is the paper's.
        """
        here, there = around if isinstance(around, tuple) else (around, around)
        shape = self.strengths.shape[-2:]
        rates = torch.as_tensor(rate, dtype=torch.float32, device=sources.device)
        turns = torch.broadcast_tensors(rates, sources.int(), targets.int())
        for winners, units, each in zip(turns[1:], shape, (here, there), strict=True):
            check_turns(winners, units, self.scales, each)
        count = self.scales.numel() // shape[0]
        turns = [each.reshape(count, *each.shape[-2:]).contiguous() for each in turns]
        strengths, scales = self.strengths.view(count, *shape), self.scales.view(count, -1)
        masks = [mask.view(count, units) for mask, units in zip(alive, shape, strict=True)]
        if self.intact is None:
            intact = masks[0].new_ones(count, 1, 1)
        else:
            intact = self.intact.view(count, *shape)
        if learner is None:
            window = max(here.offsets.shape[1], there.offsets.shape[1])
            scratch = turns[1].new_empty(count, 2, window), scales.new_empty(count, 2, window)
            given = (*masks, *here.arrays, *there.arrays, *turns)
            launch("adapt_pathway", strengths, scales, intact, *given, *scratch)
            return
        weights = strengths.div_(scales[..., None]).cpu()
        scales.fill_(1)
        for member in learner.members(self, weights, intact, *masks, *turns):
            own_rules.adapt_pathway(learner, (here.on_cpu(), there.on_cpu()), *member)
        strengths.copy_(weights)
