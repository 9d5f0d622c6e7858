"""The work of `perplexity`."""

from collections.abc import Callable
from pathlib import Path

from simlab import discourse
from simlab.studies.perplexity.keys import PerplexityConfig
from simlab.studies.perplexity.report import parts
from simlab.studies.result import Context, Part, Result
from simlab.studies.shared.narratives.analysis import analyse, read
from simlab.studies.shared.narratives.inputs import Narratives
from simlab.studies.shared.narratives.reporting import title


def run(config: PerplexityConfig, context: Context) -> Result:
    """Score transcripts against healthy speakers, and compare the groups."""
    analysis = analyse(read(config), config, context.progress)
    files, warning = _reference_files(analysis.narratives, config)
    return Result.from_parts(
        [*parts(analysis), Part(notices=warning)],
        title=title("Perplexity, OOV rate and core lexicon", analysis.narratives),
        main_table="scores",
        objective="auc_perplexity",
        headline=["auc_oov_rate", "auc_core_lexicon", "mean_perplexity"],
        files=files,
    )


def _reference_files(
    narratives: Narratives, config: PerplexityConfig
) -> tuple[dict[str, Callable[[Path], None]], str]:
    """The files that hold the reference speakers' words, and the notice that says so.

    A patient's results are passed on, so they hold nobody else's words unless that is asked for.
    """
    files: dict[str, Callable[[Path], None]] = {}
    if (norms := narratives.norms) is None:
        asked = config.save_norms or config.save_arpa
        return files, "There are no reference speakers to save." if asked else ""
    if config.save_norms or (config.save_norms is None and not narratives.outside):
        files["norms.pt"] = norms.save
    if config.save_arpa:
        files["model.arpa"] = lambda path: discourse.write_arpa(norms.pooled_model(), path)
    warning = (
        f"The reference speakers' own words are in {' and '.join(files)}, with any names that they "
        "said. Share only as you would their transcripts. norms.csv holds no words."
    )
    return files, warning if files and not norms.synthetic else ""
