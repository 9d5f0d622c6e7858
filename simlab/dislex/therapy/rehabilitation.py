"""Simulate one patient: lesion their speakers, and treat them under each schedule."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import nan

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from torch import Tensor

from simlab.dislex.clinical.patients import Patient
from simlab.dislex.engine.launch import in_parallel
from simlab.dislex.lesions.stroke import TOLERANCE, Stroke
from simlab.dislex.network.speaker import Speaker
from simlab.dislex.therapy.schedules import schedules_for, word_sets
from simlab.dislex.therapy.treatment import Treatment, treat
from simlab.errors import UserError
from simlab.style import language_name

SESSIONS = 10  # for a patient whose own number is not known
NEAR = 0.05  # healthy naming that is further than this from an earlier score is flagged
Floats = NDArray[np.float64]


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """A patient's simulated recoveries. Languages are in the order L1, L2.

    Attributes:
        patient: Who was simulated.
        healthy: Naming before the stroke, in each language.
        lesion: Its parameters in each language: `noise` (σ), or those of an `Impairment`.
        schedules: Their names. Each language alone comes first.
        accuracy: By set of words, `[schedules, instances, sessions + 1, languages]`.
        given: The sessions before the criterion ended treatment, `[schedules, instances]`.
    """

    patient: Patient
    healthy: list[float]
    lesion: Mapping[str, list[float]]
    schedules: list[str]
    accuracy: Mapping[str, Floats]
    given: Floats

    @classmethod
    def join(cls, groups: Sequence["Outcome"]) -> "Outcome":
        """One outcome of several `groups` of instances, with their mean lesion."""
        first, sizes = groups[0], [group.given.shape[1] for group in groups]

        def mean(values: list[list[float]]) -> list[float]:
            return list(np.average(values, axis=0, weights=sizes))

        return replace(
            first,
            healthy=mean([group.healthy for group in groups]),
            lesion={name: mean([g.lesion[name] for g in groups]) for name in first.lesion},
            accuracy={
                name: np.concatenate([g.accuracy[name] for g in groups], axis=1)
                for name in first.accuracy
            },
            given=np.concatenate([group.given for group in groups], axis=1),
        )

    @property
    def sessions(self) -> int:
        """The length of the course."""
        return int(self.accuracy["all"].shape[2] - 1)

    @property
    def names(self) -> list[str]:
        """The patient's languages, by name."""
        return [language_name(code) for code in self.patient.languages]

    @property
    def lesioned(self) -> Floats:
        """The instances' mean naming before treatment, `[languages]`."""
        return np.asarray(self.accuracy["all"][0, :, 0].mean(0))

    @property
    def gains(self) -> Floats:
        """The gain on the trained words, `[schedules, instances, languages]`."""
        return self.accuracy["trained"][:, :, -1] - self.accuracy["trained"][:, :, 0]

    @property
    def misses(self) -> list[str]:
        """A sentence on each baseline that the lesion does not meet."""
        misses = []
        for name, baseline, before, after in zip(
            self.names, self.patient.baselines, self.healthy, self.lesioned, strict=True
        ):
            if abs(after - baseline) > TOLERANCE + 1e-9:
                misses.append(
                    f"The baseline in {name}, {baseline:.0%}, is above the {before:.0%} that the "
                    f"healthy speakers name. They have no lesion in {name}, and little to regain."
                    if baseline > before
                    else f"The lesion comes no nearer to the baseline in {name}, {baseline:.1%}, "
                    f"than {after:.1%}. More words or instances give finer steps."
                )
        return misses

    @property
    def flags(self) -> list[str]:
        """What a reader of these results must know."""
        patient = self.patient
        unmatched = [
            f"The healthy speakers come no nearer to the earlier score in {language_name(code)}, "
            f"{score:.0%}, than {named:.0%}."
            for code, named in zip(patient.languages, self.healthy, strict=True)
            if patient.shaped and abs(named - (score := patient.pre_scores.get(code, nan))) > NEAR
        ]
        return [*patient.flags, *unmatched, *self.misses]

    def curve(self, treated: str, language: str, words: str = "trained") -> Floats:
        """The instances' mean naming of some words under one schedule, `[sessions + 1]`."""
        place = self.patient.languages.index(language)
        return np.asarray(self.accuracy[words][self.schedules.index(treated), :, :, place].mean(0))

    def table(self, words: str = "all") -> pd.DataFrame:
        """A row for each schedule, instance, session and language."""
        accuracy = self.accuracy[words]
        levels = {
            "patient": [self.patient.name],
            "treated": self.schedules,
            "instance": range(accuracy.shape[1]),
            "session": range(accuracy.shape[2]),
            "language": self.patient.languages,
        }
        index = pd.MultiIndex.from_product(list(levels.values()), names=list(levels))
        return index.to_frame(index=False).assign(accuracy=accuracy.ravel())


def rehabilitate(
    patient: Patient,
    stroke: Stroke,
    treatment: Treatment | None = None,
    schedules: Iterable[str] = (),
    sets: Mapping[str, Tensor] | None = None,
) -> Outcome:
    """Meet the patient's baselines, then treat in each language and under any further schedules.

    Args:
        patient: From `read_patients`.
        stroke: That of the speakers with the patient's life.
        treatment: The method, rate, transfer and criterion.
        schedules: Further kinds of schedule, as in `schedules_for`.
        sets: From `word_sets`; by default every word is trained.
    """
    if stroke.lexicon.languages != patient.languages:
        raise UserError(
            f"{patient.name} has {patient.languages} as L1 and L2, and the speakers have "
            f"{stroke.lexicon.languages}. Load the lexicon with languages=patient.languages."
        )
    scored = sets or word_sets(stroke.lexicon)
    plans = schedules_for(patient.languages, patient.sessions or SESSIONS, list(schedules))

    def course(lesioned: Speaker, plan: Sequence[str]) -> tuple[Tensor, int]:
        recovery = treat(lesioned, plan, treatment, scored["trained"], naming_only=True)
        return recovery.named, len(plan) - recovery.given.count(None)

    def courses(lesioned: Speaker) -> list[tuple[Tensor, int]]:
        return in_parallel(partial(course, lesioned), plans.values(), stroke.device)

    stroke = stroke.shaped(patient.lesions)
    strengths = stroke.strengths_for(patient.baselines)
    by_schedule = list(zip(*stroke.follow(strengths, courses), strict=True))
    named = np.array([[named for named, _ in each] for each in by_schedule], dtype=float)
    return Outcome(
        patient=patient,
        healthy=stroke.healthy(),
        lesion=stroke.parameters(strengths),
        schedules=list(plans),
        accuracy={name: named[..., held.numpy()].mean(-1) for name, held in scored.items()},
        given=np.array([[given for _, given in each] for each in by_schedule], dtype=float),
    )


def points_off(observed: Floats, predicted: Floats | float) -> float:
    """The mean absolute error, in percentage points."""
    return float(100 * np.abs(observed - predicted).mean()) if len(observed) else nan
