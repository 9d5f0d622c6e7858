import io
import os
import threading
from pathlib import Path

import pytest
import torch

from simlab.cli import main
from simlab.runs.cache import DiskCache

ENTRY = {"weights": torch.arange(1000.0)}


def test_an_entry_comes_back_and_an_absent_one_does_not(tmp_path):
    DiskCache(tmp_path / "new").put("a", ENTRY)
    cache = DiskCache(tmp_path / "new")
    assert torch.equal(cache.get("a")["weights"], ENTRY["weights"])
    assert cache.get("b") is None


def test_damage_anywhere_gives_nothing_or_the_true_entry(tmp_path):
    cache = DiskCache(tmp_path)
    cache.put("a", {"weights": torch.arange(8.0)})
    (path,) = tmp_path.iterdir()
    whole = path.read_bytes()
    for place in range(0, len(whole), 7):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0xFF]) + whole[place + 1 :])
        entry = cache.get("a")
        assert entry is None or entry["weights"].tolist() == list(range(8)), place
    flags = whole.rindex(b"archive/data/0") - 8  # the tensor's entry in the zip file's directory
    path.write_bytes(whole[:flags] + b"\x10" + whole[flags + 1 :])
    assert cache.get("a") is None
    path.write_bytes(whole[:-30])
    assert cache.get("a") is None
    cache.put("a", ENTRY)
    assert len(cache.get("a")["weights"]) == 1000


def test_the_least_recently_used_go_first_with_abandoned_scraps(tmp_path):
    a, b, c = (64 * letter for letter in "abc")
    old, new = (f".{12 * digit}.partial" for digit in "01")
    for age, key in enumerate([a, b]):
        DiskCache(tmp_path).put(key, ENTRY)
        os.utime(tmp_path / f"{key}.entry", (age, age))
    cache = DiskCache(tmp_path, limit=int(2.5 * (tmp_path / f"{a}.entry").stat().st_size))
    for name in (old, new):
        (tmp_path / name).touch()
    os.utime(tmp_path / old, (0, 0))
    cache.get(a)
    cache.put(c, ENTRY)
    assert sorted(os.listdir(tmp_path)) == [new, f"{a}.entry", f"{c}.entry"]


def test_of_many_who_want_an_entry_one_computes_it(tmp_path):
    computed, start = [], threading.Barrier(4)

    def want(keys):
        cache = DiskCache(tmp_path)
        start.wait()
        with cache.lock(keys):
            for key in keys:
                if cache.get(key) is None:
                    computed.append(key)
                    cache.put(key, ENTRY)

    threads = [threading.Thread(target=want, args=[keys]) for keys in ("ab", "ba", "cb", "aca")]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(computed) == ["a", "b", "c"]


def test_a_cache_that_cannot_be_written_only_keeps_nothing(tmp_path):
    (tmp_path / "file").touch()
    cache = DiskCache(tmp_path / "file" / "cache")
    with cache.lock(["a"]):
        cache.put("a", ENTRY)
    assert cache.get("a") is None


def test_the_command_shows_and_clears_only_simlabs_entries(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SIMLAB_CACHE", str(tmp_path))
    monkeypatch.setenv("SIMLAB_CACHE_GB", "0.5")
    DiskCache.for_user().put(64 * "a", ENTRY)
    (tmp_path / "diary.entry").touch()
    assert main(["cache"]) == main(["cache", "clear"]) == 0
    before, after = capsys.readouterr().out.splitlines()
    assert before == f"{tmp_path}: 1 entry, 0.00 GB of at most 0.5 GB."
    assert "0 entries" in after and os.listdir(tmp_path) == ["diary.entry"]


@pytest.mark.parametrize(("size", "words"), [("lots", ["cache"]), ("1", ["cache", "claer"])])
def test_a_bad_cache_command_is_refused(monkeypatch, size, words):
    monkeypatch.setenv("SIMLAB_CACHE_GB", size)
    assert main(words) == 2


def test_ctrl_c_while_an_entry_is_written_is_not_taken_for_a_full_disk(tmp_path, monkeypatch):
    class Interrupted(io.FileIO):
        def write(self, data):
            if len(data) >= 4000:
                raise KeyboardInterrupt
            return super().write(data)

    monkeypatch.setattr(Path, "open", lambda path, mode: Interrupted(path, mode))
    with pytest.raises(KeyboardInterrupt):
        DiskCache(tmp_path).put("a", {"x": torch.ones(1000)})
    assert not list(tmp_path.iterdir())
