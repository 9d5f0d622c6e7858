"""The work of `perplexity`."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from simlab import discourse
from simlab.discourse import MAIN_MEASURES, Scoring
from simlab.discourse.measures.covariates import LENGTH
from simlab.studies.perplexity import findings
from simlab.studies.perplexity import report as perplexity_report
from simlab.studies.perplexity.analysis import Analysis, analyse
from simlab.studies.perplexity.contrasts import DIRECTIONS
from simlab.studies.perplexity.keys import PerplexityConfig
from simlab.studies.result import Context, Result
from simlab.studies.shared.narratives import methods, notices
from simlab.studies.shared.narratives.inputs import load_narratives
from simlab.tables import fold


def run(config: PerplexityConfig, context: Context) -> Result:
    """Score transcripts against healthy speakers, and compare the groups.

    Args:
        config: The keys.
        context: For progress.

    Returns:
        The scores, tests and report, with the norms as further files.
    """
    narratives = load_narratives(config, _scoring(config))
    analysis = analyse(narratives, config, context.progress)
    files: dict[str, Callable[[Path], None]] = {}
    if norms := narratives.norms:
        files["norms.pt"] = norms.save
        files["model.arpa"] = lambda path: discourse.write_arpa(norms.pooled_model(), path)
    return Result(
        title=perplexity_report.title("Perplexity, OOV rate and core lexicon", narratives),
        finding=findings.finding(analysis),
        sections=perplexity_report.sections(analysis),
        main_table="scores",
        metrics=_metrics(analysis),
        objective="auc_perplexity",
        method=methods.of_analysis(analysis),
        notices=notices.of_inputs(narratives) + notices.of_analysis(analysis),
        files=files,
    )


def _scoring(config: PerplexityConfig) -> Scoring:
    columns = [LENGTH if name == "length" else name for name in map(fold, config.covariates)]
    return Scoring(
        min_words=config.min_words,
        check_topic=config.check_topic,
        covariates=list(dict.fromkeys([LENGTH, *columns] if config.adjust_length else columns)),
        core_list=discourse.read_core_list(config.core_lexicon) if config.core_lexicon else None,
        mattr_window=config.mattr_window,
    )


def _metrics(analysis: Analysis) -> dict[str, float]:
    scores, people = analysis.tables["scores"], analysis.people
    tests = analysis.tables["kruskal_wallis"].set_index("measure")
    metrics = {"transcripts": len(scores), "scored": scores["perplexity"].count()}
    for measure in MAIN_MEASURES:
        metrics[f"mean_{measure}"] = scores[measure][scores["flag"] == ""].mean()
        for role in ("control", "patient"):
            metrics[f"mean_{measure}_{role}s"] = people[measure][people["role"] == role].mean()
        for name in ("h", "p", "effect_size"):
            metrics[f"kruskal_{name}_{measure}"] = tests[name].get(measure, np.nan)
    areas = analysis.tables.get("auc", pd.DataFrame(columns=["measure"]))
    pooled = areas.drop_duplicates("measure").set_index("measure")
    pooled = pooled.reindex(list(DIRECTIONS), columns=["auc", "auc_adjusted"])
    metrics |= {f"auc_{measure}": pooled["auc"][measure] for measure in DIRECTIONS}
    metrics |= {f"auc_{m}_adjusted": pooled["auc_adjusted"][m] for m in MAIN_MEASURES}
    return {name: float(value) for name, value in metrics.items()}
