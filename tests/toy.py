"""A quick study with every kind of key and of output, for the tests of the frame."""

from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import torch
from pydantic import Field
from pydantic.dataclasses import dataclass

from simlab.errors import UserError
from simlab.studies.result import Embedding, Passage, Plot, Result, Section, Series, Table, Word
from simlab.studies.schemas.common import CHECKED, Many, StudyConfig
from simlab.style import panels, styled

calls = []


@dataclass(config=CHECKED, kw_only=True)
class CurveConfig:
    slope: float = Field(1.0, ge=0, description="How fast it rises.")
    shapes: Many[Literal["line", "square"]] = Field(["line"], description="Its forms.")


@dataclass(config=CHECKED, kw_only=True)
class ToyConfig(StudyConfig):
    """Draws a noisy curve."""

    study: Literal["toy"] = "toy"
    curve: CurveConfig = Field(default_factory=CurveConfig)
    label: str = Field("toy", description="Shown everywhere.")
    languages: Many[str] = Field(["es", "en"])
    where: dict[str, Many[str]] = Field(default_factory=dict)
    data: Path | None = None
    fault: Literal["none", "input", "bug", "plot", "interrupt", "untidy", "late"] = "none"


@styled
def plot_curve(curve, config):
    if config.fault in ("plot", "late"):
        raise {"plot": ZeroDivisionError, "late": KeyboardInterrupt}[config.fault]
    figure, axes = panels(width=3, height=2)
    axes[0, 0].plot(curve.x, curve.y)
    axes[0, 0].set_title(config.label)
    return figure


def run(config, context):
    calls.append(config)
    faults = {"input": UserError("no good"), "bug": KeyError("x"), "interrupt": KeyboardInterrupt()}
    if config.fault in faults:
        raise faults[config.fault]
    if config.fault == "untidy":
        try:
            raise KeyboardInterrupt
        finally:
            raise AttributeError
    context.progress("Counting", 1, 1)
    x, label = np.arange(4), config.label
    y = config.curve.slope * x + np.random.default_rng(config.seed).normal(size=4)
    curve = pd.DataFrame({"label": label, "x": x, "y": y})
    items = [
        label,
        Table("curve", curve, label, rows=3),
        Plot(label, lambda: plot_curve(curve, config), label),
        Passage(label, [[Word(label, 0.5, True, label), Word("word")]]),
    ]
    return Result(
        title=label,
        finding=f"The curve of {label} ends at {y[-1]:.2f}.",
        sections=[Section(label, items)],
        main_table="curve",
        metrics={"end": y[-1], "miss": (config.curve.slope - 2) ** 2, "n": x.size, "none": np.nan},
        objective="miss",
        headline=["end"],
        method=[label],
        notices=[label],
        series=[Series(f"curve/{label}", x, y)],
        embeddings=[Embedding(label, torch.eye(4), curve[["label", "x"]])],
        files={f"saved/{label}.txt": lambda path: path.write_text("saved")},
    )
