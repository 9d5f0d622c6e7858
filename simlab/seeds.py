"""Random streams, each derived from the seed and a path of names.

A stream depends on nothing else, so results do not change with the order of the work.
"""

import hashlib

import numpy as np
import torch


def derive(seed: int, *path: int | str) -> int:
    """A 63-bit seed from the run's `seed`, the same on every machine.

    The `path` of names and numbers says what it is for, as in `derive(seed, instance, "lesion")`.
    """
    digest = hashlib.blake2b("\x1f".join(map(str, (seed, *path))).encode(), digest_size=8)
    return int.from_bytes(digest.digest(), "little") >> 1


def numpy_stream(seed: int, *path: int | str) -> np.random.Generator:
    """A NumPy generator, seeded by `derive` from the run's `seed` and the `path` of its use."""
    return np.random.Generator(np.random.PCG64(derive(seed, *path)))


def torch_stream(
    seed: int, *path: int | str, device: torch.device | str = "cpu"
) -> torch.Generator:
    """A torch generator on a `device`, seeded by `derive` from the `seed` and the `path`."""
    return torch.Generator(device).manual_seed(derive(seed, *path))
