"""The Lightning loop, in which callbacks watch speakers as they learn."""

import logging
import signal
import threading
import warnings
from collections.abc import Callable, Sequence

from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint, ProgressBar
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins.environments import LightningEnvironment

from simlab.dislex.network.speaker import Speaker
from simlab.dislex.training.callbacks import Assessment
from simlab.errors import UserError

# Lightning's advice on GPUs, optimisers and Slurm does not apply here.
SILENCED = (
    "GPU available but not used",
    "`LightningModule.configure_optimizers` returned `None`",
    "The `srun` command is available",
    r"`isinstance\(treespec, LeafSpec\)` is deprecated",
)


class TrainingModule(LightningModule):
    """Each of Lightning's epochs is one step, in which speakers `advance` to the next of `ages`."""

    def __init__(
        self, populations: Sequence[Speaker], advance: Callable[[int], None], ages: list[int]
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.populations = list(populations)  # not submodules, which Lightning would move
        self.advance, self.ages = advance, ages

    @property
    def speakers(self) -> list[Speaker]:
        """The speakers themselves, as they are at this moment."""
        return [speaker for population in self.populations for speaker in population.members()]

    @property
    def age(self) -> int:
        """The epochs that they have lived."""
        return min(population.life.epochs for population in self.populations)

    def training_step(self, _: int) -> None:
        self.advance(self.ages[self.current_epoch])

    def on_train_epoch_end(self) -> None:
        self.log("step", float(self.age))  # loggers then file this epoch's values under the age

    def configure_optimizers(self) -> None:
        """The learning rules are the maps' and the pathways' own."""


def fit(
    populations: Sequence[Speaker],
    advance: Callable[[int], None],
    until: int,
    callbacks: Sequence[Callback],
    logger: Logger | None,
    every: int,
) -> None:
    """Train speakers up to the age `until`, and call the callbacks at each multiple of `every`."""
    if any(isinstance(each, Checkpoint) for each in callbacks):
        raise UserError(
            "Lightning's checkpoints would hold no speakers. In a callback of your own, call "
            "`save` on each of the module's `speakers`."
        )
    youngest = min(each.life.epochs for each in populations)
    ages = [*range(youngest - youngest % every + every, until, every), until]
    module = TrainingModule(populations, advance, ages)
    if not any(isinstance(each, Assessment) for each in callbacks):
        callbacks = [Assessment(), *callbacks]
    signals, log = _CallersSignals(), logging.getLogger("lightning.pytorch")
    level = log.level
    log.setLevel(logging.ERROR)  # or it lists the machine's accelerators for every batch
    try:
        with warnings.catch_warnings():
            for message in SILENCED:
                warnings.filterwarnings("ignore", message)
            Trainer(
                accelerator="cpu",
                devices=1,
                plugins=[LightningEnvironment()],  # a Slurm job is not distributed training
                max_epochs=len(ages),
                callbacks=[signals, *callbacks],
                logger=logger or False,
                log_every_n_steps=1,
                enable_checkpointing=False,
                enable_progress_bar=any(isinstance(each, ProgressBar) for each in callbacks),
                enable_model_summary=False,
            ).fit(module, [0])
    except SystemExit as stop:
        if not isinstance(stop.__context__, KeyboardInterrupt):
            raise
        signals.restore()
        raise stop.__context__ from None
    finally:
        log.setLevel(level)
        del module.populations, module.advance  # Lightning's cycles would keep the speakers alive


class _CallersSignals(Callback):
    """Keeps the caller's signal handlers in force.

    Lightning would answer SIGTERM with status 0, turn Ctrl-C into an exit, and then ignore Ctrl-C.
    """

    def __init__(self) -> None:
        self.handlers = {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)}

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.restore()
        if trainer.received_sigterm:  # in the moment for which Lightning's handler stood
            signal.raise_signal(signal.SIGTERM)

    def restore(self) -> None:
        if threading.current_thread() is threading.main_thread():
            for number, handler in self.handlers.items():
                if handler is not None:  # one that was not set from Python cannot be set again
                    signal.signal(number, handler)
