"""The report of the `narrative_severity` study."""

import math
from dataclasses import dataclass
from functools import partial

import pandas as pd

from simlab.discourse import MEASURES, Scores, Transcript
from simlab.discourse.measures.severity import Quadratic
from simlab.studies.result import Part, Plot, Result, Section, Series, Table
from simlab.studies.shared.narratives.inputs import Narratives
from simlab.studies.shared.narratives.plots import plot_severity
from simlab.studies.shared.narratives.reporting import (
    data,
    figure,
    named,
    of_inputs,
    passage,
    title,
)

METHOD = (
    "Level 1 is each narrative as it is. At each further level, every word rarer than the "
    "threshold (per million words, in wordfreq) is replaced by a general word or a circumlocution, "
    "chosen by rule. This follows Bird et al. (2000), who rewrote one narrative by hand, as "
    "Pakhomov et al. (2010) use it. Every level of a narrative is held out as its speaker is.",
    "The quadratic is fitted to the mean perplexity at each level, over the narratives that have "
    "one at every level. The levels share their texts, so its p-value describes the fit and is not "
    "a test on independent data.",
)


@dataclass(frozen=True)
class Severity:
    """The study's results."""

    narratives: Narratives
    intact: list[Transcript]
    versions: list[Transcript]  # each of those at each level
    scores: Scores  # of the versions
    table: pd.DataFrame  # a row for each version
    complete: pd.DataFrame  # the rows of the narratives that enter the means
    levels: pd.DataFrame  # those means
    fit: Quadratic


def report(severity: Severity) -> Result:
    """The results of `severity` in words, tables and a figure."""
    narratives, levels, fit = severity.narratives, severity.levels, severity.fit
    means, rises = levels["perplexity"].tolist(), int((levels["perplexity"].diff() > 0).sum())
    sentences = [
        f"Mean perplexity goes from {means[0]:.1f} at level 1 to {means[-1]:.1f} at level "
        f"{len(means)}, rising at {rises} of {len(means) - 1} steps."
    ]
    if math.isfinite(fit.r_squared):
        sentences.append(f"A quadratic fits with R² = {fit.r_squared:.2f}.")
    strays = narratives.norms.set_aside if narratives.norms else ()
    used = set(severity.complete["id"])
    left_out = [t.id for t in (*strays, *severity.intact) if t.id not in used]
    what = "Left out, as short, of another story, or with no perplexity at some level"
    metrics = {"r_squared": float(fit.r_squared), "p": float(fit.p), "rising_steps": rises}
    metrics |= {f"perplexity_level_{level}": mean for level, mean in enumerate(means, 1)}
    part = Part(_sections(severity), " ".join(sentences), METHOD, named({what: left_out}), metrics)
    return Result.from_parts(
        [*of_inputs(narratives), part, data(narratives, severity.intact)],
        title=title("Perplexity and simulated semantic dementia", narratives),
        main_table="severity",
        objective="r_squared",
        headline=["rising_steps", "perplexity_level_1", f"perplexity_level_{len(means)}"],
        series=[
            Series(f"severity/{measure}", levels["level"].tolist(), levels[measure].tolist())
            for measure in MEASURES
        ],
    )


def _sections(severity: Severity) -> list[Section]:
    table, narratives = severity.table, severity.narratives
    example = [
        passage(severity.scores, row, f"{table['id'][row]}, level {table['level'][row]}")
        for row in severity.complete.index[: len(severity.levels)]
    ]
    texts = table[["id", "level"]].assign(text=[version.text for version in severity.versions])
    draw = partial(plot_severity, severity.complete, severity.fit)
    overview: list[Table | Plot] = [
        figure("severity", draw, "Each narrative, and their mean.", narratives.synthetic),
        Table("levels", severity.levels, "Means at each level."),
        Table("quadratic", pd.DataFrame([severity.fit]), "Mean perplexity on level and level²."),
        Table("severity", table, "Each narrative at each level.", rows=0),
        Table("narratives", texts, "The text of each narrative at each level.", rows=0),
    ]
    return [
        Section("Severity", overview),
        Section("One narrative", ["Darker words surprised the model more.", *example]),
    ]
