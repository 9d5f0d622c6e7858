"""Speakers that several test files share. No test may alter them."""

from dataclasses import replace
from functools import cache

import torch

from simlab.dislex import Lexicon, Life, Model, load_lexicon, train, train_many

SMALL = Model(rows=10, columns=13, half_life=20)
ROUTES = ((0, 1), (0, 2), (1, 0), (2, 0), (2, 1), (1, 2))


@cache
def embedded():
    return load_lexicon()


@cache
def five_speakers():
    batches = train_many(embedded(), [Life(instance=i) for i in range(5)], device="cpu")
    return [speaker for batch in batches for speaker in batch]


@cache
def few_words(step=10):
    whole, part = embedded(), slice(None, None, step)
    return Lexicon(
        whole.concepts[part],
        whole.categories[part],
        whole.languages,
        tuple(words[part] for words in whole.words),
        whole.meanings[part].clone(),
        tuple(sounds[part].clone() for sounds in whole.sounds),
        tuple(words[part] for words in whole.ipa),
    )


@cache
def many_languages(count, step=10):
    """Each language after English has the Spanish words, dealt to other meanings."""
    two = few_words(step)
    orders = [torch.arange(len(two)).roll(7 * n) for n in range(1, count - 1)]
    return replace(
        two,
        languages=("es", "en", "fr", "de", "it")[:count],
        words=(*two.words, *(tuple(two.words[0][n] for n in order) for order in orders)),
        sounds=(*two.sounds, *(two.sounds[0][order] for order in orders)),
        ipa=(*two.ipa, *(tuple(two.ipa[0][n] for n in order) for order in orders)),
    )


def short_life(**changes):
    return Life(**{"epochs": 160, "delay": 10, "exposure_l1": 0.5, "exposure_l2": 0.5} | changes)


@cache
def small_speaker():
    return train(few_words(), short_life(), SMALL)


def identical(one, other):
    ours, theirs = one.state_dict(), other.state_dict()
    return ours.keys() == theirs.keys() and all(torch.equal(ours[k], theirs[k]) for k in ours)
