"""Train many speakers in bounded memory, each once."""

from __future__ import annotations

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import astuple, dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import torch

from simlab import memory
from simlab.dislex.engine.launch import in_parallel
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network import hearing, saved
from simlab.dislex.network.model import Life, Model, require
from simlab.dislex.network.speaker import Speaker
from simlab.dislex.training import packing
from simlab.dislex.training.resources import batch_size, check_memory, speaker_device
from simlab.progress import Progress, silent
from simlab.storage import Cache

if TYPE_CHECKING:
    from lightning.pytorch import Callback
    from lightning.pytorch.loggers import Logger

MODEL_VERSION = 5  # raise it with any change that alters a trained speaker, or a cache entry

# Words × epochs in a block: 600 epochs of the paper's lexicon. Short blocks queue for the GIL.
BLOCK_WORDS = 180_000
PLAIN_BLOCK_WORDS = 30_000  # a rule in plain torch takes a second or two over these


def train(
    lexicon: Lexicon,
    life: Life | None = None,
    model: Model | None = None,
    *,
    device: str = "cpu",
    cache: Cache | None = None,
    progress: Progress = silent,
    callbacks: Sequence[Callback] = (),
    logger: Logger | None = None,
    every: int = 50,
) -> Speaker:
    """Train one speaker.

    Args:
        lexicon: The words.
        life: What the speaker hears; by default, the reference speaker's life.
        model: By default, the paper's.
        device: `cpu`, `cuda` or `auto`.
        cache: Where to look for the speaker first, and to keep them.
        progress: Told how many epochs are done.
        callbacks: Lightning's. One of its epochs is `every` of the speaker's, and its module has
            `speakers` and their `age`. An `Assessment` comes first, unless one is given. Watched
            speakers are always trained afresh, and never cached.
        logger: One of Lightning's, which gets what the callbacks log, by age.
        every: The epochs between calls of the callbacks.

    Returns:
        The speaker at the end of the life, or where a callback stopped the training.
    """
    options: dict[str, Any] = {"callbacks": callbacks, "logger": logger, "every": every}
    batches = train_many(
        lexicon, [life or Life()], model, device=device, cache=cache, progress=progress, **options
    )
    return next(batches)[0]


def train_many(
    lexicon: Lexicon,
    lives: Iterable[Life],
    model: Model | None = None,
    *,
    device: str = "auto",
    cache: Cache | None = None,
    progress: Progress = silent,
    callbacks: Sequence[Callback] = (),
    logger: Logger | None = None,
    every: int = 50,
    together: int = 1,
    transient: bool = False,
) -> Iterator[list[Speaker]]:
    """Train a speaker for each distinct life. The other arguments are those of `train`.

    Args:
        lives: Those that differ only in length are one run, which passes through each of their
            ages. Runs are taken in the order given.
        together: This many runs in a row always stay in one batch.
        transient: Spare copies and memory: a batch is valid only until the next is asked for.

    Yields:
        Batches of speakers of one age.
    """
    require(every >= 1, "every", every, "at least 1")
    model, ages = model or Model(), defaultdict[Life, set[int]](set)
    for life in lives:
        ages[life.at(0)].add(life.epochs)
    runs, total, done = list(ages), sum(map(max, ages.values())), 0
    model.rules_in(model.architecture.layout(lexicon.languages))  # refuse bad ones before any work
    in_one_launch = max(Counter(map(hearing.own_course, runs)).values(), default=0)
    place = speaker_device(device, in_one_launch if model.has_papers_rules else 0)
    size, watch = batch_size(lexicon, model, place, together), None
    if place.type == "cpu":
        check_memory(lexicon, model, min(size, len(runs)))
    if callbacks or logger:
        from simlab.dislex.training.trainer import fit  # Lightning takes seconds to import

        watch, cache = partial(fit, callbacks=callbacks, logger=logger, every=every), None

    def lived(epochs: int) -> None:
        nonlocal done
        done += epochs
        progress("Training speakers", done, total)

    for first in range(0, len(runs), size):
        batch = _Batch(lexicon, model, place, cache, lived, watch)
        memory.release_freed()
        members = runs[first : first + size]
        for age in sorted(set().union(*(ages[run] for run in members))):
            due = [run for run in members if age in ages[run]]
            speakers = [
                speaker if transient or age == max(ages[run]) else speaker.clone()
                for run, speaker in zip(due, batch.reach(due, age), strict=True)
            ]
            yield speakers
            if transient:
                speakers.clear()  # or the caller's loop variable would hold two batches in memory


def cache_key(lexicon: Lexicon, model: Model, life: Life, device: torch.device) -> str:
    """A digest of all that determines a trained speaker."""
    layout = model.architecture.layout(lexicon.languages)
    words = hearing.fingerprint(lexicon, layout, model.frequency_power, model.word_ages)
    described = MODEL_VERSION, words, saved.fingerprint(model), astuple(life), device.type
    return hashlib.sha256(repr(described).encode()).hexdigest()


@dataclass
class _Batch:
    """Some runs, each at the last age that it was asked for."""

    lexicon: Lexicon
    model: Model
    device: torch.device
    cache: Cache | None
    lived: Callable[[int], None]  # told the epochs that each step adds, over all speakers
    watch: Callable[..., None] | None  # trains under Lightning
    speakers: dict[Life, Speaker] = field(default_factory=dict)
    records: dict[Life, packing.Record] = field(default_factory=lambda: defaultdict(list))

    @property
    def packs(self) -> bool:
        """Whether speakers are cached packed: elsewhere, their pathways are too slow to relearn."""
        return self.cache is not None and self.device.type == "cpu" and self.model.has_papers_rules

    def reach(self, runs: Sequence[Life], age: int) -> list[Speaker]:
        keys = {run: cache_key(self.lexicon, self.model, run.at(age), self.device) for run in runs}
        # Under the lock, jobs that need the same speaker wait for the one that trains it.
        with self.cache.lock(keys.values()) if self.cache else nullcontext():
            before = sum(map(self._age, runs))
            found = in_parallel(lambda run: self._recall(run, age, keys[run]), runs, self.device)
            if any(found):
                self.lived(sum(map(self._age, runs)) - before)
            if missing := [run for run, cached in zip(runs, found, strict=True) if not cached]:
                self._train(missing, age)
                in_parallel(lambda run: self._store(run, keys[run]), missing, self.device)
        return [self.speakers[run] for run in runs]

    def _age(self, run: Life) -> int:
        return self.speakers[run].life.epochs if run in self.speakers else 0

    def _recall(self, run: Life, age: int, key: str) -> bool:
        if not self.cache or (stored := self.cache.get(key)) is None:
            return False
        if self.packs:
            self.speakers[run] = packing.unpack(self.lexicon, self.model, run.at(age), stored)
            self.records[run] = stored["record"]
        else:
            state = {name: buffer.to(self.device) for name, buffer in stored.items()}
            self.speakers[run] = Speaker.from_state(self.lexicon, self.model, [run.at(age)], state)
        return True

    def _store(self, run: Life, key: str) -> None:
        if self.cache:
            speaker, record = self.speakers[run], self.records[run]
            entry = packing.pack(speaker, record) if self.packs else speaker.stored_state()
            self.cache.put(key, entry)

    def _train(self, runs: Sequence[Life], age: int) -> None:
        # A GPU takes speakers whose maps are of one age as a population; a core takes one speaker.
        groups: dict[object, list[Life]] = defaultdict(list)
        for run in runs:
            peers = (run in self.speakers, self._age(run), hearing.own_course(run))
            groups[peers if self.device.type == "cuda" else run].append(run)
        populations = in_parallel(self._gather, groups.values(), self.device)
        if self.watch:
            self.watch(populations, partial(self._advance, populations), age)
        else:
            self._advance(populations, age)
        for population in populations:
            self.speakers |= {member.life.at(0): member for member in population.members()}

    def _gather(self, runs: list[Life]) -> Speaker:
        if runs[0] in self.speakers:
            return Speaker.population([self.speakers.pop(run) for run in runs])
        return Speaker.newborn(self.lexicon, self.model, runs, self.device)

    def _advance(self, populations: Sequence[Speaker], age: int) -> None:
        """Take everyone to an age, in blocks that bound the memory and the wait for Ctrl-C."""
        words = BLOCK_WORDS if self.model.has_papers_rules else PLAIN_BLOCK_WORDS
        block = max(1, words // len(self.lexicon))
        youngest = min(each.life.epochs for each in populations)
        for until in (*range(youngest + block, age, block), age):
            due = [each for each in populations if each.life.epochs < until]
            epochs = sum((until - each.life.epochs) * len(each.lives) for each in due)
            in_parallel(partial(self._live, until), due, self.device)
            self.lived(epochs)

    def _live(self, until: int, speaker: Speaker) -> None:
        winners = speaker.live(until)
        if self.packs:
            self.records[speaker.life.at(0)].append(packing.block_of(until, winners))
