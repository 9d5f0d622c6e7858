"""Finds texts that the norms do not apply to: those of another story, or in another language.

An impaired telling may hold none of the story's own words either. It differs in that it has few
specific words of any kind, or has neologisms or stray substitutions, whereas another story has
real, specific words of its own, and returns to them.
"""

import numpy as np

from simlab.discourse.language import detect_language, frequency_list, per_million
from simlab.discourse.measures.words import Words

OTHER_STORY, OTHER_LANGUAGE = "another story", "another language"

COMMON, SPECIFIC = 300, 100  # occurrences per million words
MIN_KEY_WORDS = 5  # a reference with fewer shares no one story
FEW, HARDLY_ANY = 0.15, 0.1  # key words, as a share of the typical reference speaker's rate
AS_SPECIFIC = 0.5  # other specific words, as a share of that speaker's rate of specific words
NONWORD, JARGON = 0.1, 0.1  # occurrences per million; the share of such words that marks jargon
MIN_SUBJECT = 4  # different specific words; fewer may be a recurring utterance
RECURRING = 0.12  # the share of those words' uses that are of a word said more than once
SURE_TO_RECUR = 20  # uses of specific words; among fewer, a story may repeat none
MIN_FOREIGN = 6  # different words that are common in another language and not in the reference's


def misfits(
    words: Words, reference: np.ndarray, healthy: np.ndarray, language: str | None
) -> np.ndarray:
    """`[documents]`: `OTHER_LANGUAGE`, `OTHER_STORY`, or "" for a telling of the reference's story.

    `reference` has the places of those that show the story. The mask `healthy` is true of healthy
    speakers, who have no cause to omit its key words.
    """
    found = np.full(len(words.lengths), "", dtype=object)
    if len(reference) < 3:
        return found
    counts, rates = words.counts[reference], words.frequencies(language)
    users, totals = (counts > 0).sum(axis=0), counts.sum(axis=0)
    shared = users >= max(2, 0.3 * len(reference))
    # Key words are shared by the speakers, and far commoner in their story than in the language.
    # Each weighs by how much that is so.
    excess = 1e6 * totals / totals.sum() / rates.clip(min=1)
    key = np.where(shared & (rates < COMMON) & (excess > 20), users - 1, 0) * np.log1p(excess)
    specific = (rates > NONWORD) & (rates < SPECIFIC)

    def typical(weights: np.ndarray) -> float:
        return float(np.median(words.shares(weights)[reference]))

    if np.count_nonzero(key) >= MIN_KEY_WORDS:
        told = words.shares(key)
        other = specific & ~shared & np.array([len(word) > 2 for word in words.vocabulary])
        own_subject = words.shares(other) > AS_SPECIFIC * typical(specific)
        own_subject &= words.shares(rates <= NONWORD) < JARGON + typical(rates <= NONWORD)
        for document in np.flatnonzero(own_subject & (told < FEW * typical(key))):
            row = words.counts[[document]]
            if _has_a_subject(row.data[other[row.indices]], told[document] > 0):
                found[document] = OTHER_STORY
        found[healthy & (told < HARDLY_ANY * typical(key))] = OTHER_STORY
    if listed := frequency_list(language):
        # Trying every language is slow, so only texts that lack both kinds of word are tried.
        lacking = [
            words.shares(usual) < 0.7 * typical(usual) for usual in (rates >= COMMON, users > 1)
        ]
        for document in np.flatnonzero(lacking[0] & lacking[1]):
            said = [words.vocabulary[w] for w in words.tokens[words.documents == document]]
            if _is_foreign(said, listed):
                found[document] = OTHER_LANGUAGE
    return found


def _has_a_subject(uses: np.ndarray, has_key_word: bool) -> bool:
    """From how often a text `uses` each of its own specific words."""
    too_few_to_recur = uses.sum() < SURE_TO_RECUR and not has_key_word
    recurring = uses[uses > 1].sum() >= RECURRING * uses.sum()
    return bool(len(uses) >= MIN_SUBJECT and (recurring or too_few_to_recur))


def _is_foreign(said: list[str], listed: str) -> bool:
    """Recurring syllables (de, la, na) are some language's words too, but only a few of them."""
    other = frequency_list(detect_language([" ".join(said)], likely=listed))
    if other is None or other == listed:
        return False
    foreign = (per_million(w, other) >= COMMON > per_million(w, listed) for w in set(said))
    return sum(foreign) >= MIN_FOREIGN
