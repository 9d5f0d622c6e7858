"""The command line: arguments in, exit status out. Each branch imports only what it needs."""

import argparse
import errno
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

from simlab import __version__
from simlab.errors import UserError, pass_on_interrupt

FAILED, BAD_INPUT, INTERRUPTED, TERMINATED = 1, 2, 130, 143
REMEDIES = {
    errno.ENOSPC: "Make room",
    errno.EDQUOT: "Make room",
    errno.EROFS: "Choose a folder that can be written",
    errno.EACCES: "If another program such as Excel has it open, close it there",
}


class Terminated(KeyboardInterrupt):
    """SIGTERM, which unwinds a run as Ctrl-C does."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the words after `python -m simlab`, by default this process's, and return the status."""
    try:
        with _stopping_on_signals():
            return _dispatch(sys.argv[1:] if arguments is None else arguments)
    except UserError as error:
        status, message = BAD_INPUT, str(error)
    except OSError as error:
        if error.errno not in REMEDIES:
            raise
        file = error.filename2 or error.filename or "A file could not be written"
        status = FAILED
        message = f"{file}: {error.strerror}. {REMEDIES[error.errno]}, and run again."
    except Terminated:
        status, message = TERMINATED, "stopped by SIGTERM."
    except KeyboardInterrupt:
        status, message = INTERRUPTED, "interrupted."
    print(f"simlab: {message}", file=sys.stderr)
    return status


@contextmanager
def _stopping_on_signals() -> Iterator[None]:
    """Turn SIGTERM into `Terminated`, whatever a library makes of that on its way out."""
    received = []

    def stop(number: int, frame: object) -> NoReturn:
        received.append(number)
        raise Terminated

    in_charge = threading.current_thread() is threading.main_thread()
    usual = signal.signal(signal.SIGTERM, stop) if in_charge else None
    try:
        yield
    except BaseException as error:
        if received:
            raise Terminated from None
        pass_on_interrupt(error)
        raise
    finally:
        if usual is not None:
            signal.signal(signal.SIGTERM, usual)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message.removeprefix('argument ')}. See --help.")


def _parse(arguments: Sequence[str]) -> tuple[argparse.Namespace, list[str]]:
    """Hydra's options, spelt as Hydra spells them, and the other words."""
    parser = _Parser(add_help=False, allow_abbrev=False)
    for flags in (["-h", "--help"], ["-m", "--multirun"], ["--version"], ["--resolve"]):
        parser.add_argument(*flags, action="store_true")
    parser.add_argument("--no-browser", action="store_true")
    parser.add_argument("-c", "--cfg", choices=["job", "hydra", "all"])
    parser.add_argument("-cd", "--config-dir")
    return parser.parse_known_args(arguments)


def _dispatch(arguments: Sequence[str]) -> int:
    options, words = _parse(arguments)
    if options.version:
        print(f"simlab {__version__}")
        return 0
    if words[:1] == ["cache"] and not options.help:
        return _cache(words[1:])
    if words == ["app"] and not options.help:
        from simlab.app import serve

        return serve(open_browser=not options.no_browser)

    from simlab.config import manual
    from simlab.config.compose import compose_each
    from simlab.config.experiments import chosen_experiments

    if words in ([], ["cache"], ["app"]):
        print(manual.overview())
        return 0
    experiments, overrides = chosen_experiments(words, options.multirun, options.config_dir)
    if options.help:
        print("\n\n".join(map(manual.experiment_help, experiments)))
        return 0
    commands = compose_each(experiments, overrides, options.multirun, arguments)
    if options.cfg or options.resolve:
        print("---\n".join(command.as_yaml(options.cfg or "job") for command in commands), end="")
        return 0
    if commands[0].multirun:
        from simlab.runs.sweeps.sweep import run_sweep

        return max(map(run_sweep, commands))

    from simlab.runs.single import run_single

    return run_single(commands[0])


def _cache(words: list[str]) -> int:
    from simlab.runs.cache import DiskCache

    if words not in ([], ["clear"]):
        raise UserError("Type `python -m simlab cache` to see the cache, or add `clear`.")
    cache = DiskCache.for_user()
    if words:
        cache.clear()
    print(cache.describe())
    return 0
