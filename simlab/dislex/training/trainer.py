"""The Lightning loop, in which callbacks watch speakers as they learn."""

import logging
import signal
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint, ProgressBar
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins.environments import LightningEnvironment

from simlab.dislex.network.speaker import Speaker
from simlab.dislex.training.callbacks import Assessment, EpochCount
from simlab.errors import UserError

# Lightning's advice on GPUs, optimisers and Slurm does not apply here.
SILENCED = (
    "GPU available but not used",
    "`LightningModule.configure_optimizers` returned `None`",
    "The `srun` command is available",
    r"`isinstance\(treespec, LeafSpec\)` is deprecated",
)

Blocks = Callable[[Sequence[Speaker], int], list[int]]
"""The ages at which speakers, or populations of them, pause on their way to an age."""

Advance = Callable[[Sequence[Speaker], int], int]
"""Takes them through one block, to an age. Returns the epochs that this adds, over all of them."""


class TrainingModule(LightningModule):
    """Each of Lightning's epochs takes speakers to the next age, and each step is one block."""

    def __init__(
        self, populations: Sequence[Speaker], blocks: Blocks, advance: Advance, ages: list[int]
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.populations = list(populations)  # not submodules, which Lightning would move
        self.blocks, self.advance, self.ages = blocks, advance, ages

    @property
    def speakers(self) -> list[Speaker]:
        """The speakers themselves, as they are at this moment."""
        return [speaker for population in self.populations for speaker in population.members()]

    @property
    def age(self) -> int:
        """The epochs that they have lived."""
        return min(population.life.epochs for population in self.populations)

    def train_dataloader(self) -> list[int]:
        return self.blocks(self.populations, self.ages[self.current_epoch])

    def training_step(self, until: int) -> dict[str, int]:
        return {"epochs": self.advance(self.populations, until)}

    def on_train_epoch_end(self) -> None:
        self.log("step", float(self.age))  # loggers then file this epoch's values under the age

    def configure_optimizers(self) -> None:
        """The learning rules are the maps' and the pathways' own."""


def fit(
    populations: Sequence[Speaker],
    advance: Advance,
    until: int,
    callbacks: Sequence[Callback],
    logger: Logger | None,
    every: int,
    blocks: Blocks,
    lived: Callable[[int], None],
) -> None:
    """Train speakers up to the age `until`, under Lightning.

    One of Lightning's epochs ends at each multiple of `every`, and `lived` is told how many of the
    speakers' epochs each step adds. An `Assessment` is put before the callbacks, if they have none.
    """
    if any(isinstance(each, Checkpoint) for each in callbacks):
        raise UserError(
            "Lightning's checkpoints would hold no speakers. In a callback of your own, call "
            "`save` on each of the module's `speakers`."
        )
    youngest = min(each.life.epochs for each in populations)
    ages = [*range(youngest - youngest % every + every, until, every), until]
    module = TrainingModule(populations, blocks, advance, ages)
    if not any(isinstance(each, Assessment) for each in callbacks):
        callbacks = [Assessment(), *callbacks]
    signals = _CallersSignals()
    with _quiet(), signals.restored():
        trainer = Trainer(
            accelerator="cpu",
            devices=1,
            plugins=[LightningEnvironment()],  # a Slurm job is not distributed training
            max_epochs=len(ages),
            reload_dataloaders_every_n_epochs=1,
            callbacks=[signals, *callbacks, EpochCount(lived)],
            logger=logger or False,
            log_every_n_steps=1,
            enable_checkpointing=False,
            enable_progress_bar=any(isinstance(each, ProgressBar) for each in callbacks),
            enable_model_summary=False,
        )
        try:
            trainer.fit(module)
        finally:
            # Lightning's cycles would keep the speakers until a full collection.
            del module.populations, module.blocks, module.advance


@contextmanager
def _quiet() -> Iterator[None]:
    log = logging.getLogger("lightning.pytorch")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            for message in SILENCED:
                warnings.filterwarnings("ignore", message)
            yield
    finally:
        log.setLevel(level)


class _CallersSignals(Callback):
    """Keeps the caller's signal handlers in force.

    Lightning would answer SIGTERM with status 0, turn Ctrl-C into an exit, and then ignore Ctrl-C.
    """

    def __init__(self) -> None:
        self.handlers = {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)}

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._restore()
        if trainer.received_sigterm:  # in the moment for which Lightning's handler stood
            signal.raise_signal(signal.SIGTERM)

    @contextmanager
    def restored(self) -> Iterator[None]:
        try:
            yield
        except SystemExit as stop:
            if not isinstance(stop.__context__, KeyboardInterrupt):
                raise
            self._restore()
            raise stop.__context__ from None

    def _restore(self) -> None:
        if threading.current_thread() is threading.main_thread():
            for number, handler in self.handlers.items():
                if handler is not None:  # one that was not set from Python cannot be set again
                    signal.signal(number, handler)
