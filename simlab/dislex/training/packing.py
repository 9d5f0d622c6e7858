"""A trained speaker in an eighth of the space, for the cache.

Most of a speaker is their pathways, and those follow exactly from the seed and the maps' winners.
"""

from collections.abc import Mapping

from torch import Tensor

from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network import hearing
from simlab.dislex.network.grid import neighbourhood
from simlab.dislex.network.model import Life, Model
from simlab.dislex.network.speaker import Speaker
from simlab.storage import Content

Record = list[Content]
"""A life's blocks of epochs: the age at which each ends, and each map's winners in it."""


def block_of(until: int, winners: Mapping[int, Tensor]) -> Content:
    """One entry of a `Record`, from what `Speaker.live(until)` returned."""
    return {"until": until, "winners": [each[each >= 0].short() for each in winners.values()]}


def pack(speaker: Speaker, record: Record) -> Content:
    """All that `unpack` needs of a speaker who has lived by the paper's rules, on the CPU."""
    state, shares = {}, {}
    for key, buffer in speaker.state_dict().items():
        if key.endswith(".shares"):  # few words ever reach any one unit
            places = buffer.view(-1).nonzero()[:, 0]
            shares[key] = places.int(), buffer.view(-1)[places]
        elif "_to_" not in key and not key.endswith(".start"):
            state[key] = buffer
    return {"state": state, "shares": shares, "record": record}


def unpack(lexicon: Lexicon, model: Model, life: Life, packed: Content) -> Speaker:
    """The speaker that was packed, the same to the bit."""
    speaker, first = Speaker.newborn(lexicon, model, [life]), 0
    speaker.load_state_dict(packed["state"], strict=False)
    buffers = speaker.state_dict()
    for key, (places, values) in packed["shares"].items():
        buffers[key].zero_().view(-1)[places] = values
    for block in packed["record"]:
        epochs = range(first, block["until"])
        turns = hearing.in_life(lexicon, model, [life], epochs, speaker.device)
        winners = {
            layer: words.masked_scatter(words >= 0, won.int())
            for (layer, words), won in zip(turns.items(), block["winners"], strict=True)
        }
        speaker.associate(winners, neighbourhood(model, epochs, speaker.device))
        first = epochs.stop
    speaker.lives = (life,)
    return speaker
