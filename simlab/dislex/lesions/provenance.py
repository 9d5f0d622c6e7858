"""Short labels for what a lesion was fitted to. On other words or another life it means less."""

import hashlib
from functools import cache

from simlab.dislex.lexicon.words import Lexicon, lexicon_languages, load_lexicon
from simlab.dislex.network.histories import History


def lexicon_label(lexicon: Lexicon, language: str) -> str:
    """`embedded`, or a hash of the meanings and of the sounds of that language alone."""
    label = _digest(lexicon, language)
    return "embedded" if label == _embedded(language) else f"own-{label}"


def history_label(history: History | None) -> str:
    """`none`, or a hash of the periods."""
    if history is None:
        return "none"
    periods = [
        (float(p.from_age), float(p.exposure), sorted(use for use in p.use.items() if use[1]))
        for p in history.periods
    ]
    return f"own-{hashlib.sha256(repr(periods).encode()).hexdigest()[:8]}"


@cache
def _embedded(language: str) -> str | None:
    known = language in lexicon_languages()
    return _digest(load_lexicon(languages=language), language) if known else None


def _digest(lexicon: Lexicon, language: str) -> str:
    vectors = lexicon.meanings, lexicon.sounds[lexicon.languages.index(language)]
    return hashlib.sha256(b"".join(each.numpy().tobytes() for each in vectors)).hexdigest()[:8]
