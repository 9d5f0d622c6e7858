import os
import signal

import pandas as pd
import pytest
from lightning.pytorch import Callback
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint, TQDMProgressBar
from lightning.pytorch.loggers import CSVLogger

from simlab.dislex import Assessment, naming, train
from simlab.dislex.training import batches
from simlab.errors import UserError
from simlab.runs.cache import DiskCache
from tests.dislex.reference import SMALL, few_words, identical, short_life, small_speaker


def watched(*callbacks, **options):
    return train(few_words(), short_life(), SMALL, callbacks=callbacks, **options)


class Calling(Callback):
    def __init__(self, function):
        self.function = function

    def on_train_epoch_end(self, trainer, module):
        self.function(module)


def test_a_users_callback_and_logger_see_the_learning_by_age(tmp_path):
    cache, logger = DiskCache(tmp_path / "cache"), CSVLogger(tmp_path, version=0)
    train(few_words(), short_life(), SMALL, cache=cache)
    own = Calling(lambda module: module.log("twice", 2.0 * module.age))
    assert identical(watched(own, logger=logger, cache=cache, every=60), small_speaker())
    logged = pd.read_csv(tmp_path / "lightning_logs/version_0/metrics.csv")
    assert logged.step.tolist() == [0, 60, 120, 160] and logged.twice.tolist()[1:] == [
        120,
        240,
        320,
    ]
    assert logged["naming/en"].iloc[-1] == pytest.approx(naming(small_speaker())[1].double().mean())


def test_early_stopping_ends_a_life_at_a_level_of_naming():
    assessment = Assessment()
    stop = EarlyStopping("naming/en", mode="max", stopping_threshold=0.7, patience=99)
    speaker = watched(assessment, stop, every=5)
    curve = assessment.table().set_index("epoch")["naming/en"]
    assert speaker.life.epochs == curve.index[-1] < 160 and curve.iloc[:-1].max() <= 0.7
    assert curve.iloc[-1] == naming(speaker)[1].double().mean() > 0.7


def test_progress_is_told_with_and_without_lightning_and_a_users_bar_is_drawn(monkeypatch, capsys):
    def told(*callbacks):
        calls = []
        watched(*callbacks, every=100, progress=lambda task, *count: calls.append(count))
        return calls

    monkeypatch.setattr(batches, "BLOCK_WORDS", 60 * len(few_words()))
    assert told() == [(60, 160), (120, 160), (160, 160)]
    assert told(TQDMProgressBar()) == [(60, 160), (100, 160), (160, 160)]
    assert "Epoch 1: 100%" in capsys.readouterr().out


def test_lightning_leaves_signals_to_the_caller():
    class Terminated(KeyboardInterrupt):
        pass

    def handlers():
        return [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)]

    def terminate(_):
        assert handlers() == before
        raise Terminated

    before = handlers()
    with pytest.raises(Terminated):
        watched(Calling(terminate))
    assert handlers() == before


def test_lightning_is_silent_and_ignores_slurm(tmp_path, monkeypatch, capfd):
    job = {"NTASKS": "4", "JOB_NAME": "sweep", "PROCID": "2", "LOCALID": "2", "NODEID": "1"}
    for name, value in job.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    monkeypatch.chdir(tmp_path)
    assert identical(watched(Callback()), small_speaker())
    assert capfd.readouterr() == ("", "") and not os.listdir()


def test_a_checkpoint_is_refused_with_the_way_to_save_speakers(tmp_path):
    with pytest.raises(UserError, match="call `save` on each"):
        watched(ModelCheckpoint(tmp_path))
