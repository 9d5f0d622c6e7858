"""Train each speaker once, and test every person who is made from them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd
import torch
from torch import Tensor

from simlab.discourse import Transcript
from simlab.dislex.engine.launch import in_parallel
from simlab.dislex.network.speaker import Speaker
from simlab.rasch.data.responses import Responses
from simlab.studies.result import Context
from simlab.studies.shared.descriptions import Descriptions
from simlab.studies.shared.speakers.inputs import trained
from simlab.studies.virtual_cohort.battery import Battery, scored
from simlab.studies.virtual_cohort.keys import VirtualCohortConfig
from simlab.studies.virtual_cohort.people import Person, draw_histories, lives_of

SIMULATED = "simulated"


@dataclass(frozen=True, eq=False)
class Sessions:
    """What each person answered and said, by id."""

    battery: Battery
    right: dict[str, Tensor]  # [items, trials]
    texts: dict[str, str]
    sources: Mapping[str, Transcript]
    histories: pd.DataFrame  # by speaker

    def responses(self, people: Sequence[Person], length: int) -> Responses:
        ids = [person.id for person in people]
        return scored(torch.stack([self.right[id] for id in ids]), self.battery.items, length, ids)

    def participants(self, people: Sequence[Person]) -> pd.DataFrame:
        rows = [(p.id, p.group.name, SIMULATED, p.severity) for p in people]
        table = pd.DataFrame(rows, columns=["id", "group", "origin", "severity"])
        return table.join(self.histories.iloc[[p.speaker for p in people]].reset_index(drop=True))

    def transcripts(self, people: Sequence[Person]) -> pd.DataFrame:
        rows = [
            (p.id, p.group.name, SIMULATED, self.sources[p.id].id, self.texts[p.id])
            for p in people
            if p.id in self.texts
        ]
        return pd.DataFrame(rows, columns=["id", "group", "origin", "source", "text"])


def simulate(
    config: VirtualCohortConfig,
    context: Context,
    people: Sequence[Person],
    battery: Battery,
    trials: int,
    descriptions: Descriptions | None,
    sources: Mapping[str, Transcript],
) -> Sessions:
    """Give everyone so many trials of each item, and have those with a source retell it."""
    made_from = defaultdict(list)
    for person in people:
        made_from[person.speaker].append(person)
    languages = len(battery.lexicon.languages)
    histories = draw_histories(config.history, max(made_from) + 1, config.seed, languages)
    sessions = Sessions(battery, {}, {}, sources, histories)

    def examine(speakers: Mapping[int, Speaker], person: Person) -> None:
        patient = person.lesioned(speakers[person.speaker])
        sessions.right[person.id] = battery.give(patient, trials, person.stream("battery"))
        if descriptions and person.id in sources:
            source, stream = sources[person.id], person.stream("description")
            words = descriptions.words_in(source)
            answers = battery.variation.respond(patient, descriptions.route, words, stream)
            sessions.texts[person.id] = descriptions.retold(source, answers, stream)

    # No two lives are alike, so caching them would only push others' speakers out.
    lives = lives_of(histories, config.seed)
    for batch in trained(config, context, battery.lexicon, lives, keep=False):
        waiting = [person for speaker in batch for person in made_from[speaker.life.instance]]
        in_parallel(partial(examine, {s.life.instance: s for s in batch}), waiting, batch[0].device)
    return sessions
