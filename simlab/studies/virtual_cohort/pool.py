"""Studies that recruit from a large pool of lesioned speakers."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from simlab import discourse
from simlab.discourse import Estimator, Norms, Reading, Transcript
from simlab.discourse.measures.registry import MAIN_MEASURES
from simlab.studies.shared.descriptions import Descriptions
from simlab.studies.virtual_cohort.keys import VirtualCohortConfig
from simlab.studies.virtual_cohort.measures import abilities
from simlab.studies.virtual_cohort.people import Person
from simlab.studies.virtual_cohort.power import Recruits, lengths_of, recruit
from simlab.studies.virtual_cohort.simulation import Sessions


def sources_of(pool: Sequence[Person], descriptions: Descriptions) -> dict[str, Transcript]:
    """A speaker keeps one source, so that resampling the sources resamples the speakers too."""
    sources = descriptions.sources
    return {person.id: sources[person.speaker % len(sources)] for person in pool}


def recruits(
    config: VirtualCohortConfig,
    pool: Sequence[Person],
    sessions: Sessions,
    descriptions: Descriptions | None,
) -> list[Callable[[], Recruits]]:
    """The pool at each length of the battery, and then its descriptions."""
    speakers = np.array([person.speaker for person in pool[: len(pool) // 2]])

    def tested(length: int) -> Recruits:
        responses = sessions.responses(pool, length)
        return recruit(length, abilities(responses), speakers, config.power, config.seed, responses)

    def described(healthy: Descriptions) -> Recruits:
        reading = Reading(language=healthy.language)
        reference = discourse.read_transcripts(healthy.reference_table(), reading)
        norms = Norms.build(reference, Estimator(**vars(config.lm)), seed=config.seed)
        scores = norms.score(discourse.read_transcripts(sessions.transcripts(pool), reading))
        measures, sources = scores.table[list(MAIN_MEASURES)], speakers % len(healthy.sources)
        return recruit(None, measures, sources, config.power, config.seed)

    lengths = lengths_of(config, len(sessions.battery.items))
    return [
        *(partial(tested, length) for length in lengths),
        *([partial(described, descriptions)] if descriptions else []),
    ]
