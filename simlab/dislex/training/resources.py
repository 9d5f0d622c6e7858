"""Where speakers train, and how many of them fit in memory at once."""

import warnings
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from math import ceil
from pathlib import Path

import psutil
import torch

from simlab.devices import choose_device
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.architecture import papers_architecture
from simlab.dislex.network.inputs import vectors_of
from simlab.dislex.network.model import Life, Model
from simlab.dislex.network.speaker import L1, SEMANTIC, Speaker
from simlab.errors import UserError, listing

CPU_BATCH_BYTES = 470_000_000  # ten speakers of the paper's size
GPU_BATCH = 792  # speakers; more gain nothing
GPU_FROM = 64  # speakers: a CPU has trained about this many by the time that a GPU has started
PROGRAM_BYTES = 500_000_000  # Python, torch and the rest


def speaker_device(name: str = "auto", speakers: int = GPU_FROM) -> torch.device:
    """The device for this many `speakers`: `auto` is a sound GPU, if they are enough for one."""
    ready = find_spec("numba_cuda") is not None
    device = choose_device(name, auto="cuda" if ready and speakers >= GPU_FROM else "cpu")
    if device.type == "cuda" and not ready:
        raise UserError('device=cuda needs numba-cuda. In simlab\'s folder: pip install ".[cuda]"')
    if device.type == "cuda" and (fault := gpu_fault(device)):
        message = f"A trial speaker on the GPU {fault}"
        if name == "cuda":
            raise UserError(f"device=cuda: {message}. Use device=cpu.")
        warnings.warn(f"{message}, so the CPU trains the speakers.", stacklevel=2)
        return torch.device("cpu")
    return device


@cache
def gpu_fault(device: torch.device) -> str | None:
    """How two tiny speakers fail on a GPU, or None if they learn there as on the CPU."""
    expected = trial_population(torch.device("cpu")).state_dict()
    try:
        found = trial_population(device).stored_state()
    except Exception as error:  # a compiler or a driver can raise anything
        return f"failed ({type(error).__name__}: {str(error).partition(chr(10))[0]})"
    wrong = [
        name
        for name, buffer in expected.items()
        if not torch.allclose(found[name].float(), buffer.float(), rtol=1e-3, atol=1e-4)
    ]
    return f"did not learn as on the CPU (in {listing(wrong, 3)})" if wrong else None


def trial_population(device: torch.device) -> Speaker:
    """Two speakers whose lives run every kernel, on unequal maps and with lost connections."""
    meanings, *sounds = torch.rand(3, 5, 4, generator=torch.Generator().manual_seed(0))
    names = tuple("abcde")
    lexicon = Lexicon(names, ((),) * 5, ("es", "en"), (names, names), meanings, tuple(sounds))
    architecture = replace(papers_architecture(), sizes={"l2": (3, 5)})
    model = Model(architecture=architecture, rows=4, columns=9, half_life=0.5, retention=1)
    lives = [Life(delay=n, exposure_l1=0.5, exposure_l2=0.5, instance=n) for n in range(2)]
    population = Speaker.newborn(lexicon, model, lives, device)
    lost = torch.arange(model.units, device=device) % 2 == 0
    population.pathways[SEMANTIC, L1] = population.pathways[SEMANTIC, L1].without(lost)
    population.live(2)
    return population


def speaker_bytes(lexicon: Lexicon, model: Model) -> int:
    """The memory that one speaker takes."""
    layout = model.architecture.layout(lexicon.languages)
    units, vectors = model.units_in(layout), vectors_of(lexicon, layout)
    maps = sum(units[layer] * (2 * len(lexicon) + vectors[layer].shape[1]) for layer in units)
    return 4 * (maps + sum(units[source] * units[target] for source, target in layout.routes))


def check_memory(lexicon: Lexicon, model: Model, speakers: float) -> None:
    """Refuse to hold more `speakers`, with their copies and lesions, than there is memory for."""
    each, limit = speaker_bytes(lexicon, model), memory_limit()
    if (needed := PROGRAM_BYTES + speakers * each) > limit:
        layout = model.architecture.layout(lexicon.languages)
        sizes = "".join(f", architecture.sizes.{name}" for name in model.architecture.sizes)
        raise UserError(
            f"This run needs about {needed / 1e9:.1f} GB of memory, and there are "
            f"{limit / 1e9:.1f} GB: a speaker with {len(layout.maps)} maps and "
            f"{len(layout.routes)} pathways takes {each / 1e9:.2g} GB, and the run holds the worth "
            f"of {speakers:.2g} at once. Four units a word are enough. Lower model.rows, "
            f"model.columns{sizes} or instances, or have fewer architecture.pathways."
        )


def memory_limit() -> int:
    """The machine's memory in bytes, or less where Slurm or a container sets a limit."""
    limits, root = [psutil.virtual_memory().total], Path("/sys/fs/cgroup")
    with suppress(OSError):
        group = Path(Path("/proc/self/cgroup").read_text().strip().rpartition("::/")[2])
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # "max" is no limit
                limits.append(int((root / folder / "memory.max").read_text()))
    return int(min(limits))


def batch_size(lexicon: Lexicon, model: Model, device: torch.device, together: int) -> int:
    """How many speakers to train at once: a multiple of `together`."""
    each = speaker_bytes(lexicon, model)
    if device.type == "cuda":
        # A population is copied as it is gathered, and the caller needs room too.
        torch.cuda.empty_cache()
        fitting = min(GPU_BATCH, int(0.45 * torch.cuda.mem_get_info(device)[0]) // each)
    else:
        threads = torch.get_num_threads()
        most = max(1, min(CPU_BATCH_BYTES // each, max(5 * threads, 2 * together)))
        # Equal shares: whole speakers for each thread, or whole threads for each speaker.
        fitting = most - most % threads or threads // ceil(threads / most)
    return max(together, fitting - fitting % together)
