"""Workers on this machine end with the command that started them, even if that is killed."""

import threading
import time
from contextlib import suppress

import psutil

PAUSE = 0.5  # seconds


def end_with(command_id: int) -> None:
    """Watch the process of that id from this one, which is killed once the other has gone."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            command = psutil.Process(command_id)
            while command.is_running() and command.status() != psutil.STATUS_ZOMBIE:
                time.sleep(PAUSE)
        psutil.Process().kill()

    threading.Thread(target=watch, daemon=True).start()
