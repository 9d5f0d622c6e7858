import gc
import os
import sys

from simlab import memory

if __name__ == "__main__":
    # Imports leave half a million objects and no garbage. Searching them less often saves 0.3 s of
    # the default `rasch_fit`, and 1 s of `acquisition`.
    gc.set_threshold(50_000)
    memory.reuse_freed()
    from simlab.cli import main

    # A log file on Windows has no phonetic symbols, which is no reason to stop.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        status = main()
        sys.stdout.flush()
    except BrokenPipeError:  # as in `--help | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    gc.freeze()  # not searching them at exit saves another 0.5 s and 1.3 s
    sys.exit(status)
