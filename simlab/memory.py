"""Gives freed memory back to the system under glibc, the C library of most Linux systems."""

import ctypes
import platform
import sys

import psutil

ROOMY_BYTES = 1_150_000_000  # one more batch of speakers can take a process of this size to 1.5 GB


def release_freed() -> None:
    """Trim the heaps of a large process, as they fragment and would grow with the run.

    Without this, `progression` at 50 instances takes over 1.67 GB.
    """
    has_glibc = sys.platform == "linux" and platform.libc_ver()[0] == "glibc"
    if has_glibc and psutil.Process().memory_info().rss > ROOMY_BYTES:
        ctypes.CDLL(None).malloc_trim(0)
