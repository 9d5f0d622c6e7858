"""A calibration's file, and the migration of older ones."""

import math
from dataclasses import fields
from pathlib import Path

import pandas as pd
import torch
from torch import Tensor

from simlab import storage
from simlab.rasch.estimation.calibration import RaschCalibration
from simlab.rasch.mixture.calibration import MixtureCalibration

VERSION = 2

Calibration = RaschCalibration | MixtureCalibration


def save_calibration(calibration: Calibration, path: str | Path) -> None:
    """Save a calibration, for `load_calibration` and ``rasch_score``."""
    # Fields are written by name, so renaming one needs a new VERSION.
    content = {field.name: getattr(calibration, field.name) for field in fields(calibration)}
    content |= {k: v.detach().cpu().clone() for k, v in content.items() if isinstance(v, Tensor)}
    content["items"] = calibration.items[["task", "item", "sentence_group"]].to_dict("list")
    content["family"] = "rasch" if isinstance(calibration, RaschCalibration) else "mixture"
    storage.save(path, "calibration", VERSION, content)


def load_calibration(path: str | Path) -> Calibration:
    """Open a file that `save_calibration` wrote, in this release or an earlier one, on the CPU."""
    content = storage.load(path, "calibration", VERSION, [_from_version_1])
    family = RaschCalibration if content.pop("family") == "rasch" else MixtureCalibration
    return family(items=pd.DataFrame(content.pop("items")), **content)


def _from_version_1(content: storage.Content) -> storage.Content:
    """Format 1 has plain Rasch items, and draws every new person towards its population."""
    if content["family"] != "rasch":
        return content
    zero = torch.zeros_like(content["difficulty"])
    plain = {"slope": zero + 1, "floor": zero, "steps": zero[:, None], "trials": zero + 1}
    return content | plain | {"outlier_limit": math.inf}
