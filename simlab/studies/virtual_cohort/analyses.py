"""The cohort's files, and the two studies that read them as they would a user's."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from simlab.discourse.measures.scores import MAIN_MEASURES
from simlab.rasch.data.tidy import ALL
from simlab.studies import perplexity, rasch_compare
from simlab.studies.perplexity.keys import PerplexityConfig
from simlab.studies.rasch_compare.keys import CompareSettings, RaschCompareConfig
from simlab.studies.result import Context, Result
from simlab.studies.schemas.discourse import ReferenceConfig
from simlab.studies.virtual_cohort.keys import VirtualCohortConfig
from simlab.tables import write_table


@dataclass(frozen=True)
class Analyses:
    rasch: Result
    discourse: Result | None

    @property
    def classes(self) -> pd.DataFrame:
        """Each person's row under the mixture over all items; none if no mixture was filled."""
        persons = self.rasch.tables.get("persons", pd.DataFrame(columns=["person", "block"]))
        persons = persons[persons["block"] == ALL].set_index("person")
        return persons.reindex(columns=["latent_class", "converged"])

    def joined_to(self, participants: pd.DataFrame) -> pd.DataFrame:
        classes = participants["id"].map(self.classes["latent_class"])
        people = participants.assign(latent_class=classes.fillna(1).astype(int))
        if self.discourse is None:
            return people
        return people.merge(self.discourse.tables["scores"][["id", *MAIN_MEASURES]], "left", "id")


def classes_tried(config: VirtualCohortConfig) -> list[int]:
    """The numbers of classes asked for, or else up to one for each group."""
    return config.classes or list(range(2, len(config.groups) + 1))


def analyse(
    config: VirtualCohortConfig,
    context: Context,
    files: dict[str, pd.DataFrame],
    healthy: list[str],
    language: str | None,
) -> Analyses:
    """Both run on the CPU, as tables of this size gain nothing from a GPU."""
    with TemporaryDirectory() as folder:
        path = {name: Path(folder, f"{name}.csv") for name in files}
        for name, table in files.items():
            write_table(table, path[name])
        comparison = RaschCompareConfig(
            responses=path["responses"],
            participants=path["participants"],
            classes=classes_tried(config),
            mixture=config.mixture,
            compare=CompareSettings(checks=False),  # this report shows none of them
            seed=config.seed,
        )
        rasch = rasch_compare.run(comparison, context)
        if "transcripts" not in files:
            return Analyses(rasch, None)
        scoring = PerplexityConfig(
            transcripts=path["transcripts"],
            participants=path["participants"],
            reference=ReferenceConfig(path=path["reference"]),
            controls=healthy,
            language=language,
            lm=config.lm,
            seed=config.seed,
        )
        return Analyses(rasch, perplexity.run(scoring, context))
