"""A patient's recovery under any rate and transfer, from one simulated course.

A session's steps are small, so only their sum counts: after n sessions the treated language has had
the dose rate × n, and the other rate × transfer × n.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from simlab.dislex.assessment.tasks import naming_chance
from simlab.dislex.clinical.patients import ROLES, Patient
from simlab.dislex.lesions.stroke import Stroke
from simlab.dislex.network.speaker import L1, Speaker
from simlab.dislex.therapy.rehabilitation import Floats, Outcome, points_off, rehabilitate
from simlab.dislex.therapy.treatment import Treatment, give_session, learner
from simlab.errors import UserError

DOSES = np.cumsum([0, *0.004 * 1.07 ** np.arange(60)])  # up to 3.3, where naming has levelled off
LARGEST_STEP = 0.25  # the paper's rate in training


def naming_by_dose(
    lesioned: Speaker, language: int, doses: Floats, treatment: Treatment, trained: Tensor
) -> Tensor:
    """Naming at some rising `doses`, from 0, with a transfer of 1: `[doses, languages, words]`."""
    speaker, routes = learner(lesioned, [L1 + language])
    named, session = [naming_chance(speaker)], 0
    for step in np.diff(doses.clip(max=DOSES[-1])).tolist():
        parts = ceil(step / LARGEST_STEP)
        for _ in range(parts):
            each = replace(treatment, rate=step / parts, transfer=1)
            give_session(speaker, L1 + language, session, each, trained, routes)
            session += 1
        named.append(naming_chance(speaker))
    return torch.stack(named)


@dataclass(frozen=True)
class DoseResponse:
    """A patient's naming of the trained words in their real treatment, over its dose."""

    named: Floats  # [instances, DOSES, ROLES]
    outcome: Outcome  # of real sessions, as a check
    values: tuple[float, float]  # the rate and the transfer of those sessions

    @classmethod
    def join(cls, groups: Sequence["DoseResponse"]) -> "DoseResponse":
        """One response of several `groups` of instances."""
        named = np.concatenate([group.named for group in groups])
        return cls(named, Outcome.join([group.outcome for group in groups]), groups[0].values)

    @property
    def patient(self) -> Patient:
        """Who was simulated."""
        return self.outcome.patient

    @property
    def error(self) -> float:
        """How many points the curves lie from the real sessions."""
        treated, sessions = str(self.patient.treated), range(self.outcome.sessions + 1)
        real = [self.outcome.curve(treated, code) for code in self.patient.languages]
        read = [self.predict(role, sessions, *self.values) for role in self.patient.roles]
        return points_off(np.array(real), np.array(read))

    def predict(
        self, role: str, sessions: ArrayLike, rate: ArrayLike, transfer: ArrayLike
    ) -> Floats:
        """Naming after some sessions, in the treated or untreated language. Arguments broadcast."""
        dose = np.multiply(sessions, rate) * np.asarray(1.0 if role == "treated" else transfer)
        return np.asarray(np.interp(dose, DOSES, self.named[..., ROLES.index(role)].mean(0)))


def dose_response(
    patient: Patient,
    stroke: Stroke,
    trained: Tensor | None = None,
    reference: Treatment | None = None,
) -> DoseResponse:
    """Lesion the patient's speakers, and follow them through `DOSES` in the language treated.

    Args:
        patient: One whose treated language is known.
        stroke: That of the speakers with their life.
        trained: Marks the words that are practised, `[words]`; by default all are.
        reference: Gives the method. They also have real sessions of it, as a check on the curve.
    """
    if (code := patient.treated) is None:
        raise UserError(f"{patient.name} has no treated language. Fill in the column treated.")
    treated, treatment = patient.languages.index(code), reference or Treatment()
    every_word = torch.ones(len(stroke.lexicon), dtype=torch.bool)
    words = every_word if trained is None else trained

    def course(lesioned: Speaker) -> Tensor:
        named = naming_by_dose(lesioned, treated, DOSES, treatment, words)
        return named[..., words].double().mean(2).roll(-treated, 1)

    stroke = stroke.shaped(patient.lesions)
    outcome = rehabilitate(patient, stroke, treatment, sets={"all": every_word, "trained": words})
    named = np.array(stroke.follow(stroke.strengths_for(patient.baselines), course))
    return DoseResponse(named, outcome, (treatment.rate_for(stroke.model), treatment.transfer))
