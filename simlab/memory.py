"""What becomes of freed memory under glibc, the C library of most Linux systems."""

import ctypes
import platform
import sys

M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3  # as in its malloc.h
ROOMY_BYTES = 1_150_000_000  # one more batch of speakers can take a process of this size to 1.5 GB

_glibc = (
    ctypes.CDLL(None) if sys.platform == "linux" and platform.libc_ver()[0] == "glibc" else None
)


def reuse_freed() -> None:
    """Keep what is freed: fresh pages for each tensor cost the default `lesion_sweep` 0.4 s."""
    if _glibc:
        megabytes = {M_TRIM_THRESHOLD: 128, M_TOP_PAD: 8, M_MMAP_THRESHOLD: 32}
        for setting, size in megabytes.items():
            _glibc.mallopt(setting, size * 2**20)


def release_freed() -> None:
    """Give it back once the process is large: the heaps fragment, and would grow with the run.

    Without this, `progression` at 50 instances takes 1.7 GB or more.
    """
    import psutil

    if _glibc and psutil.Process().memory_info().rss > ROOMY_BYTES:
        _glibc.malloc_trim(0)
