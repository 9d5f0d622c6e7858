"""What a study is given and what it returns. Only `simlab.runs` turns a result into files."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simlab.phrases import with_minus
from simlab.progress import UNWATCHED, Monitor, Progress, silent
from simlab.storage import Cache

if TYPE_CHECKING:
    import pandas as pd
    import torch
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Context:
    """What a run offers its study. The defaults show nothing and keep nothing."""

    progress: Progress = silent
    cache: Cache | None = None
    monitor: Monitor = UNWATCHED


@dataclass(frozen=True)
class Table:
    """Saved whole as `<name>.csv`. The report scrolls it, `rows` at a time; with 0, it links."""

    name: str
    frame: pd.DataFrame
    caption: str
    rows: int = 30


@dataclass(frozen=True)
class Plot:
    """Saved under `figures/`. `draw` is called on demand, perhaps in another process."""

    name: str  # may hold a user's id: the run folder makes it safe
    draw: Callable[[], Figure]
    caption: str


@dataclass(frozen=True)
class Word:
    text: str
    shade: float = 0.0  # 0 to 1
    marked: bool = False
    hint: str = ""  # shown under the pointer


@dataclass(frozen=True)
class Passage:
    """Lines of shaded words, folded away under a title."""

    title: str
    lines: Sequence[Sequence[Word]]


@dataclass(frozen=True)
class Section:
    """A part of the report. A string is a paragraph of plain text."""

    title: str
    items: Sequence[str | Table | Plot | Passage]


@dataclass(frozen=True)
class Part:
    """What one analysis adds to the report. Where a list is taken, so is a single one."""

    sections: Section | Sequence[Section] = ()
    finding: str = ""
    method: str | Sequence[str] = ()  # paragraphs
    notices: str | Sequence[str] = ()
    metrics: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Series:
    """A curve for TensorBoard. Slashes in the name group curves."""

    name: str
    steps: Sequence[int]
    values: Sequence[float]


@dataclass(frozen=True)
class Histogram:
    """Values of any shape, such as weights, for TensorBoard. One name may have several steps."""

    name: str
    values: torch.Tensor
    step: int = 0


@dataclass(frozen=True)
class Embedding:
    """Points `[points, dimensions]` for TensorBoard's projector, with a row of labels each."""

    name: str
    vectors: torch.Tensor
    labels: pd.DataFrame


@dataclass(frozen=True, kw_only=True)
class Result:
    """All that a study found, from which the report, the tables and TensorBoard are made."""

    title: str
    finding: str  # the answer, in a sentence or two
    sections: Sequence[Section]
    main_table: str  # the table that a multirun joins over its jobs
    metrics: dict[str, float]  # flat; NaN where undefined
    objective: str  # the metric that a search optimises
    method: Sequence[str]  # paragraphs
    notices: Sequence[str] = ()  # what a reader must know first: simulated data, flags, omissions
    headline: Sequence[str] = ()  # up to four metrics that lead, after the objective
    series: Sequence[Series] = ()
    histograms: Sequence[Histogram] = ()
    embeddings: Sequence[Embedding] = ()
    files: dict[str, Callable[[Path], None]] = field(default_factory=dict)
    """Further files, such as a calibration: a relative path, and what writes it there."""

    @classmethod
    def from_parts(cls, parts: Sequence[Part], **fields: Any) -> Result:
        """Join the parts in their order, leaving out what is empty or has been said already.

        Negative numbers in their sentences and captions get a true minus sign. `fields` are the
        result's others: `title`, `main_table`, `objective`, and any such as `files`.
        """
        return cls(
            finding=" ".join(_texts(part.finding for part in parts)),
            sections=[_typeset(each) for part in parts for each in _listed(part.sections)],
            metrics={name: value for part in parts for name, value in part.metrics.items()},
            method=_texts(part.method for part in parts),
            notices=_texts(part.notices for part in parts),
            **fields,
        )

    @property
    def leading_metrics(self) -> list[str]:
        """The objective and the headline metrics, as far as this run has them."""
        names = dict.fromkeys([self.objective, *self.headline])
        return [name for name in names if name in self.metrics]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        items = (item for section in self.sections for item in section.items)
        return {item.name: item.frame for item in items if isinstance(item, Table)}

    @property
    def plots(self) -> list[Plot]:
        return [item for part in self.sections for item in part.items if isinstance(item, Plot)]


def _listed(given: Any) -> Sequence[Any]:
    return [given] if isinstance(given, str | Section) else given


def _texts(given: Iterable[str | Sequence[str]]) -> list[str]:
    return list(dict.fromkeys(with_minus(text) for each in given for text in _listed(each) if text))


def _typeset(section: Section) -> Section:
    items = list(section.items)
    for place, item in enumerate(items):
        if isinstance(item, str):
            items[place] = with_minus(item)
        elif isinstance(item, Table | Plot):
            items[place] = replace(item, caption=with_minus(item.caption))
    return Section(section.title, items)
