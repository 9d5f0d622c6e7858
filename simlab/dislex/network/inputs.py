"""The vectors that each map learns, from the lexicon."""

from functools import lru_cache

import torch
from torch import Tensor

from simlab.dislex.lexicon.spelling import encode_spellings, letters_of
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.layout import Layout, Map
from simlab.errors import UserError, listing, suggestion

CPU = torch.device("cpu")


@lru_cache(maxsize=8)
def vectors_of(lexicon: Lexicon, layout: Layout, device: torch.device = CPU) -> dict[int, Tensor]:
    """`[words, features]`, for each map."""
    return {layer: _vectors(lexicon, each).to(device) for layer, each in layout.maps.items()}


def names_on(lexicon: Lexicon, layout: Layout, layer: int) -> tuple[str, ...]:
    """What the words are called on a map: their spellings, or with no language their concepts."""
    language = layout.maps[layer].language
    return lexicon.concepts if language is None else lexicon.words[language]


def _vectors(lexicon: Lexicon, declared: Map) -> Tensor:
    kind, language = declared.represents, declared.language or 0
    if kind == "spellings":
        words, code = lexicon.words[language], lexicon.languages[language]
        spelt = zip(lexicon.concepts, map(letters_of, words), strict=True)
        if bare := [concept for concept, letters in spelt if not letters]:
            raise UserError(
                f"{declared.key}: the language {code} has no spellings for {listing(bare)}. Write "
                f"them in the column {code} of lexicon.words, or choose another architecture."
            )
        return torch.from_numpy(encode_spellings(words))
    known = {"meaning": lexicon.meanings, "sounds": lexicon.sounds[language], **lexicon.vectors}
    if kind not in known:
        raise UserError(
            f"{declared.key} is {kind}, which the lexicon lacks. For vectors of your own, give a "
            f"table as lexicon.vectors.{kind}=FILE. {suggestion(kind, [*known, 'spellings'])}"
        )
    return known[kind]
