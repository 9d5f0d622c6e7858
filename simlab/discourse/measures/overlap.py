"""Finds the same speech under two names: a copy, an excerpt or a second transcription."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from simlab.discourse.ngram.corpus import Corpus
from simlab.discourse.reading.records import Transcript

RUN = 6  # words in a row
MIN_RUNS = 12  # fewer shared runs than this are chance
MAX_HOLDERS = 4  # a run in more reference documents than this is a stock phrase
MIN_COPY = 20  # words; two people may well say the same few


def originals_first(transcripts: Sequence[Transcript]) -> list[Transcript]:
    """The `transcripts` with a whole before its excerpt, and `ann` before `ann (copy)`."""
    return sorted(transcripts, key=lambda t: (-t.words, len(t.id), t.id))


def find_copies(transcripts: Sequence[Transcript]) -> dict[str, str]:
    """The id of each of the `transcripts` that repeats another's speech, and that other's id."""
    ordered = originals_first([t for t in transcripts if t.words >= MIN_COPY])
    pairs = same_speech(Corpus.encode([t.text for t in ordered]), len(ordered)) if ordered else []
    return {ordered[copy].id: ordered[original].id for copy, original in reversed(pairs)}


def same_speech(corpus: Corpus, reference: int) -> list[tuple[int, int]]:
    """Pairs of a document and an earlier one, among the first `reference`, that it repeats.

    Two documents are the same speech if their words are the same, or if half the six-word runs of
    the shorter one are in the other. Where utterances end plays no part.
    """
    words = corpus.tokens.cpu().numpy()[corpus.is_word.cpu().numpy()]
    sizes = corpus.words.cpu().numpy()
    originals: dict[bytes, list[int]] = {}
    pairs = set()
    distinct = np.ones(len(sizes), dtype=bool)
    for document, said in enumerate(np.split(words, sizes.cumsum()[:-1])):
        earlier = originals.setdefault(said.tobytes(), [])
        if earlier and len(said):
            pairs.add((document, earlier[0]))
            distinct[document] = False
        elif document < reference:
            earlier.append(document)
    return sorted(pairs | _sharing_runs(words, sizes, distinct, reference))


def _sharing_runs(
    words: np.ndarray, sizes: np.ndarray, distinct: np.ndarray, reference: int
) -> set[tuple[int, int]]:
    count = max(0, len(words) - RUN + 1)
    hashes = np.zeros(count, dtype=np.uint64)
    for offset in range(RUN):
        hashes += words[offset : offset + count].astype(np.uint64)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
    owner = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    whole = (owner[:count] == owner[RUN - 1 :]) & distinct[owner[:count]]
    hashes, owner = hashes[whole], owner[:count][whole]
    order = hashes.argsort()
    hashes, owner = hashes[order], owner[order]
    run = np.cumsum(np.diff(hashes, prepend=hashes[:1]) != 0, dtype=np.int32)
    del hashes, order

    holds = sparse.csr_array(
        (np.ones(len(run), dtype=bool), (owner, run)), shape=(len(sizes), len(run) + 1)
    ).astype(np.int32)  # [documents, runs]
    holders = holds[:reference].T.tocsr()  # [runs, reference]
    holders.data *= np.repeat(np.diff(holders.indptr) <= MAX_HOLDERS, np.diff(holders.indptr))
    holders.eliminate_zeros()
    shared = (holds @ holders).tocoo()
    runs = np.diff(holds.indptr)
    enough = np.maximum(MIN_RUNS, np.minimum(runs[shared.row], runs[shared.col]) / 2)
    linked = (shared.data >= enough) & (shared.row > shared.col)
    return set(zip(shared.row[linked].tolist(), shared.col[linked].tolist(), strict=True))
