"""What a course of treatment practises: which language in each session, and which words."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.maps import squared_distances
from simlab.errors import UserError, suggestion
from simlab.seeds import torch_stream
from simlab.tables import fold


def schedules_for(
    languages: Sequence[str], sessions: int, kinds: Iterable[str] = ()
) -> dict[str, list[str]]:
    """Each schedule's language for every session, by name. Each language alone comes first.

    Of the `kinds`, `sequential` adds one language and then the other, in both orders, and
    `alternating` a change every session, from L1.
    """
    schedules = {code: [code] * sessions for code in languages}
    if len(languages) == 1:
        return schedules
    if "sequential" in kinds:
        for first, second in (languages, languages[::-1]):
            halves = [first] * (sessions - sessions // 2) + [second] * (sessions // 2)
            schedules[f"{first}_then_{second}"] = halves
    if "alternating" in kinds:
        schedules["alternating"] = [languages[session % 2] for session in range(sessions)]
    return schedules


def word_sets(
    lexicon: Lexicon, words: Sequence[str] = (), size: int | None = None, seed: int = 0
) -> dict[str, Tensor]:
    """The sets of words that are scored apart.

    Args:
        lexicon: The speakers' words.
        words: The trained words, as concepts or spellings.
        size: In their place, a number of random words. With neither, all are trained.
        seed: Fixes those random words.

    Returns:
        `all`, `trained`, `untrained`, `related` (each trained word's nearest untrained one in
        meaning) and `control` (the other untrained ones), each `[words]`. Empty sets are left out.
    """
    if words and size:
        raise UserError("Both treatment.words and treatment.size are set. Give one of them.")
    if size and size > len(lexicon):
        raise UserError(f"treatment.size is {size:,}, but there are {len(lexicon):,} words.")
    trained, related = torch.zeros(2, len(lexicon), dtype=torch.bool)
    shuffled = torch.randperm(len(lexicon), generator=torch_stream(seed, "trained words"))
    trained[_find(lexicon, words) if words else shuffled[:size]] = True
    distances = squared_distances(lexicon.meanings[trained], lexicon.meanings)
    related[distances.masked_fill_(trained, torch.inf).argmin(1)] = True
    sets = {
        "all": torch.ones_like(trained),
        "trained": trained,
        "untrained": ~trained,
        "related": ~trained & related,
        "control": ~trained & ~related,
    }
    return {name: held for name, held in sets.items() if held.any()}


def _find(lexicon: Lexicon, words: Sequence[str]) -> Tensor:
    """The place of each word, given as a concept or else as its spelling in either language."""
    places: dict[str, set[int]] = {}
    for spellings in lexicon.words:
        for place, spelling in enumerate(spellings):
            places.setdefault(fold(spelling), set()).add(place)
    places |= {fold(concept): {place} for place, concept in enumerate(lexicon.concepts)}
    for word in words:
        if fold(word) not in places:
            remedy = "For a number of words, set treatment.size." if word.isdigit() else ""
            remedy = remedy or suggestion(fold(word), places)
            raise UserError(f"treatment.words: the lexicon has no word {word!r}. {remedy}")
        if len(found := sorted(places[fold(word)])) > 1:
            concepts = " or ".join(lexicon.concepts[place] for place in found)
            raise UserError(f"treatment.words: {word!r} could be {concepts}. Give the concept.")
    return torch.tensor([min(places[fold(word)]) for word in words])
