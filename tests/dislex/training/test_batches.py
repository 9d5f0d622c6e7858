import gc
import signal
import weakref
from dataclasses import replace

import pytest
import torch

from simlab.dislex import (
    Life,
    Model,
    Speaker,
    assess,
    delay_for,
    epochs_for,
    lesion,
    load_lexicon,
    naming,
    train,
    train_many,
)
from simlab.dislex.training import resources
from simlab.dislex.training.batches import cache_key
from simlab.errors import UserError
from simlab.runs.cache import DiskCache
from tests.dislex.reference import (
    SMALL,
    embedded,
    few_words,
    five_speakers,
    identical,
    short_life,
    small_speaker,
)


def mean_naming(speakers):
    return torch.stack([naming(speaker) for speaker in speakers]).double().mean((0, 2))


def reference_speakers(lexicon, model=None, count=5):
    lives = [Life(instance=instance) for instance in range(count)]
    return (each for batch in train_many(lexicon, lives, model, device="cpu") for each in batch)


def test_healthy_speakers_name_most_words():
    assert mean_naming(five_speakers()).min() >= 0.85


def test_and_on_a_lexicon_from_elsewhere(outside):
    lexicon = load_lexicon(outside / "lexicon/words.csv", outside / "lexicon/features.csv")
    assert mean_naming(reference_speakers(lexicon)).min() >= 0.85


@pytest.mark.slow
def test_the_default_cutoff_moves_naming_by_under_a_point():
    models = (Model(), Model(cutoff=5))
    default, wide = (mean_naming(reference_speakers(embedded(), model, 40)) for model in models)
    print(default, wide)
    assert (default - wide).abs().max() < 0.01


def test_an_800_epoch_speaker_is_that_snapshot_of_a_longer_life():
    snapshots = []
    for (speaker,) in train_many(embedded(), map(Life().at, (1, 333, 800, 1100)), device="cpu"):
        assess(speaker)
        snapshots.append(speaker)
    assert identical(snapshots[2], train(embedded(), Life(epochs=800)))
    assert identical(snapshots[3], five_speakers()[0]) and not identical(*snapshots[2:])


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_and_companions_change_nothing(threads):
    lives = [short_life(instance=3), short_life(delay=0, epochs=40), short_life()]
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        batches = train_many(few_words(), lives, SMALL, device="cpu")
        found = {speaker.life: speaker for batch in batches for speaker in batch}
        assert torch.get_num_threads() == threads
    finally:
        torch.set_num_threads(before)
    assert set(found) == set(lives)
    assert [identical(found[life], small_speaker()) for life in lives] == [False, False, True]


def test_a_batch_is_freed_when_the_next_is_made():
    lives, seen = [short_life(epochs=2, instance=n) for n in range(40)], weakref.WeakSet()
    gc.disable()
    try:
        for batch in train_many(few_words(), lives, SMALL, device="cpu", transient=True):
            seen.update(batch)
            assert len(seen) == len(batch)
    finally:
        gc.enable()


def test_a_population_learns_as_its_members_would():
    lives = [short_life(seed=1, delay=50), short_life()]
    population = Speaker.newborn(few_words(), SMALL, lives)
    population.live(70)
    population = Speaker.population(population.members())
    population.live(160)
    assert identical(population.members()[1], small_speaker())


def test_l2_waits_for_its_delay():
    born = Speaker.newborn(few_words(), SMALL, [short_life()])
    for epochs, begun in ((10, False), (11, True)):
        speaker = train(few_words(), short_life(epochs=epochs), SMALL)
        assert torch.equal(speaker.maps[2].distances, born.maps[2].distances) != begun
        assert not torch.equal(speaker.maps[1].distances, born.maps[1].distances)


def test_the_cache_spares_training_and_a_damaged_entry_is_rebuilt(tmp_path, monkeypatch):
    small_speaker()  # before the count starts
    cache, fits, live = DiskCache(tmp_path), [], Speaker.live
    monkeypatch.setattr(Speaker, "live", lambda *given: fits.append(1) or live(*given))
    for expected in (1, 1):
        assert identical(train(few_words(), short_life(), SMALL, cache=cache), small_speaker())
        assert len(fits) == expected
    (entry,) = tmp_path.glob("*.entry")
    content = bytearray(entry.read_bytes())
    content[len(content) // 2] ^= 1
    entry.write_bytes(content)
    assert identical(train(few_words(), short_life(), SMALL, cache=cache), small_speaker())
    assert len(fits) == 2
    # A longer life goes on from the cached one.
    *_, (older,) = train_many(
        few_words(), [short_life(), short_life(epochs=200)], SMALL, device="cpu", cache=cache
    )
    assert identical(older, train(few_words(), short_life(epochs=200), SMALL))


def test_the_key_covers_all_that_determines_a_speaker():
    lexicon, model, life, cpu = few_words(), Model(), Life(), torch.device("cpu")

    def nudged(settings):
        for name, value in vars(settings).items():
            if type(value) in (int, float):
                yield replace(settings, **{name: value + (1 if isinstance(value, int) else 0.01)})

    keys = [
        cache_key(lexicon, model, life, cpu),
        cache_key(lexicon, model, life, torch.device("cuda")),
        cache_key(replace(lexicon, meanings=1 - lexicon.meanings), model, life, cpu),
        *(cache_key(lexicon, other, life, cpu) for other in nudged(model)),
        *(cache_key(lexicon, model, other, cpu) for other in nudged(life)),
        cache_key(lexicon, Model(retention=4), life, cpu),
        cache_key(lexicon, model, Life(changes=((500, 0.1, 0.1),)), cpu),
    ]
    assert len(set(keys)) == len(keys) == 20


def test_ctrl_c_stays_an_interrupt_and_stores_nothing(tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    handler = signal.getsignal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        train(few_words(), short_life(), SMALL, cache=DiskCache(tmp_path), progress=interrupt)
    assert signal.getsignal(signal.SIGINT) == handler
    assert not list(tmp_path.glob("*.entry"))


def test_a_lesioned_speaker_is_saved_whole(tmp_path):
    speaker = lesion(lesion(small_speaker(), "l1_map", "focal", 0.3), "production", "diffuse", 0.3)
    speaker.save(tmp_path / "speaker.pt")
    loaded = Speaker.load(tmp_path / "speaker.pt")
    assert identical(loaded, speaker) and (loaded.life, loaded.model) == (speaker.life, SMALL)
    assert assess(loaded).equals(assess(speaker))


def test_ages_are_binned_as_in_the_paper():
    assert [epochs_for(age) for age in (44, 45, 59, 60, 80, 81)] == [
        800,
        1100,
        1100,
        1400,
        1400,
        1700,
    ]
    assert [delay_for(aoa) for aoa in (0, 1, 8, 9, 29, 30)] == [0, 100, 100, 180, 180, 300]


def test_sizes_past_the_limit_are_refused():
    with pytest.raises(UserError, match=r"model.rows × model.columns is 1,000,000.*16,000"):
        Model(rows=1000, columns=1000)
    with pytest.raises(UserError, match=r"speaker\.exposure_l1"):
        Life(exposure_l1=20)


def test_a_cached_speaker_is_small_and_the_same_to_the_bit(tmp_path):
    life, cache = Life(changes=((700, 0.4, 0.02),)), DiskCache(tmp_path)
    first, again = (train(embedded(), life, Model.spreading(), cache=cache) for _ in range(2))
    assert identical(first, again) and again.life == life
    assert next(tmp_path.glob("*.entry")).stat().st_size < 6.5e6


def test_speakers_who_cannot_fit_in_memory_are_refused_before_birth(monkeypatch):
    size = sum(each.nbytes for each in five_speakers()[0].state_dict().values())
    assert resources.speaker_bytes(embedded(), Model()) == pytest.approx(size, rel=0.01)
    monkeypatch.setattr(resources, "memory_limit", lambda: 24e9)
    monkeypatch.delattr(Speaker, "newborn")
    lives, large = [Life(instance=n) for n in range(5)], Model(rows=100, columns=160)
    with pytest.raises(UserError, match=r"about 32\.0 GB of memory, and there are 24\.0 GB"):
        next(train_many(embedded(), lives, large, device="cpu", together=5))


def test_auto_takes_a_gpu_only_for_many_speakers(monkeypatch):
    monkeypatch.setattr(resources, "find_spec", lambda name: name)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(resources, "gpu_fault", lambda device: None)
    chosen = [resources.speaker_device(*each).type for each in (("auto", 5), ("auto", 320))]
    assert chosen == ["cpu", "cuda"] and resources.speaker_device("cuda", 5).type == "cuda"
