import platform
import subprocess
import sys

import pytest

FRAGMENTS = """
import psutil
from simlab import memory

memory.reuse_freed()
blocks = [b"x" * 4_000_000 for _ in range(50)]
del blocks[::2]  # the others keep the heap from shrinking
for memory.ROOMY_BYTES in (10**12, 0):
    memory.release_freed()
    print(psutil.Process().memory_info().rss)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's heap is tuned")
def test_freed_memory_is_kept_until_the_process_is_large():
    printed = subprocess.check_output([sys.executable, "-c", FRAGMENTS], text=True)
    kept, released = map(int, printed.split())
    assert kept - released == pytest.approx(100_000_000, rel=0.1)
