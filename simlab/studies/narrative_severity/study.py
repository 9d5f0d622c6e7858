"""The work of `narrative_severity`."""

import numpy as np
import pandas as pd

from simlab import discourse
from simlab.discourse import Scoring
from simlab.errors import UserError
from simlab.studies.narrative_severity.keys import NarrativeSeverityConfig
from simlab.studies.narrative_severity.report import Severity, report
from simlab.studies.result import Context, Result
from simlab.studies.shared.narratives.inputs import load_narratives


def run(config: NarrativeSeverityConfig, context: Context) -> Result:
    """Degrade healthy narratives level by level, and score each level."""
    thresholds = [0.0, *config.thresholds]
    if not np.all(np.diff(thresholds) > 0):
        raise UserError(f"thresholds is {config.thresholds}. Give positive numbers that rise.")
    narratives = load_narratives(
        config, Scoring(config.min_words, config.check_topic), all_healthy=True
    )
    intact = [t for t in narratives.transcripts if config.transcripts or t.group == "control"]
    if narratives.norms:
        strays = {t.id for t in narratives.norms.set_aside}
        intact = [t for t in intact if t.id not in strays]
    language = narratives.reading.language or "not recognised"

    # Scored together, a narrative's levels are one speaker, known by the intact one's words.
    versions = [discourse.degrade(t, x, language, config.seed) for t in intact for x in thresholds]
    scores = narratives.score(versions, context.progress)
    columns = ["id", "level", "threshold", "oov_rate", "perplexity", "words", "group", "reason"]
    table = scores.table.assign(
        level=np.tile(np.arange(1, len(thresholds) + 1), len(intact)),
        threshold=np.tile(thresholds, len(intact)),
    )[[*columns, "core_lexicon"]]
    complete = _at_every_level(table, config.min_words)
    levels = complete.groupby(["level", "threshold"], as_index=False).agg(
        narratives=("id", "size"),
        words=("words", "mean"),
        oov_rate=("oov_rate", "mean"),
        perplexity=("perplexity", "mean"),
        perplexity_sd=("perplexity", "std"),
        core_lexicon=("core_lexicon", "mean"),
    )
    fit = discourse.fit_quadratic(levels["level"], levels["perplexity"])
    return report(Severity(narratives, intact, versions, scores, table, complete, levels, fit))


def _at_every_level(table: pd.DataFrame, min_words: int) -> pd.DataFrame:
    """The rows of the narratives that are long enough, and have a perplexity at every level."""
    reasons = table["reason"].mask(
        table["words"].between(1, min_words - 1), "it is under min_words"
    )
    complete = table[~table["id"].isin(table["id"][reasons != ""])]
    if complete.empty:
        raise UserError(
            f"No narrative has a perplexity at every level ({table['id'][reasons != ''].iloc[0]}: "
            f"{reasons[reasons != ''].iloc[0]}). Give other healthy speakers' transcripts as "
            "reference.path, or name their group as reference.group."
        )
    return complete
