"""A patient's recovery under any rate and transfer, from one simulated course.

A session's steps are small, so only their sum counts: after n sessions the treated language has had
the dose rate × n, and the other rate × transfer × n.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from simlab.dislex.assessment.tasks import naming_chance
from simlab.dislex.clinical.patients import Patient
from simlab.dislex.lesions.stroke import Stroke
from simlab.dislex.network.speaker import L1, Speaker
from simlab.dislex.therapy.rehabilitation import (
    ROLES,
    SESSIONS,
    Floats,
    missed_baselines,
    points_off,
)
from simlab.dislex.therapy.treatment import Treatment, give_session, learner, treat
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
    """A patient's naming of the trained words in their real treatment, over its dose.

    Attributes:
        patient: Who was simulated.
        curves: By role (`treated` or `untreated`), naming at each of `DOSES`.
        checks: Likewise after each real session of a reference treatment, if there was one.
        starts: Naming of all words when healthy and when lesioned, `[2, languages]`.
        instances: The number of speakers behind these means.
    """

    patient: Patient
    curves: Mapping[str, Floats]
    checks: Mapping[str, Floats]
    starts: Floats
    instances: int

    @classmethod
    def join(cls, groups: Sequence["DoseResponse"]) -> "DoseResponse":
        """The mean response of several `groups` of instances."""
        first, sizes = groups[0], [group.instances for group in groups]
        mean = partial(np.average, axis=0, weights=sizes)
        return cls(
            first.patient,
            {role: mean([group.curves[role] for group in groups]) for role in first.curves},
            {role: mean([group.checks[role] for group in groups]) for role in first.checks},
            mean([group.starts for group in groups]),
            sum(sizes),
        )

    @property
    def misses(self) -> list[str]:
        """A sentence on each baseline that the lesion does not meet."""
        return missed_baselines(self.patient, *self.starts)

    def error(self, rate: float, transfer: float) -> float:
        """How many points the curve lies from the `checks`, which had this rate and transfer."""
        errors = [
            points_off(real, self.predict(role, np.arange(len(real)), rate, transfer))
            for role, real in self.checks.items()
        ]
        return float(np.mean(errors))

    def predict(
        self, role: str, sessions: ArrayLike, rate: ArrayLike, transfer: ArrayLike
    ) -> Floats:
        """Naming after some sessions; the arguments broadcast."""
        dose = np.multiply(sessions, rate) * np.asarray(1.0 if role == "treated" else transfer)
        return np.asarray(np.interp(dose, DOSES, self.curves[role]))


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

    Returns:
        Their naming at every dose.
    """
    if (code := patient.treated) is None:
        raise UserError(f"{patient.name} has no treated language. Fill in the column treated.")
    treated = patient.languages.index(code)
    words = torch.ones(len(stroke.lexicon), dtype=torch.bool) if trained is None else trained
    sessions = patient.sessions or SESSIONS if reference else 0

    def courses(lesioned: Speaker) -> Tensor:
        named = naming_by_dose(lesioned, treated, DOSES, reference or Treatment(), words)
        real = treat(lesioned, [code] * sessions, reference, words, naming_only=True)
        return torch.stack([*named, *real.named])

    stroke = stroke.shaped(patient.lesions)
    named = torch.stack(stroke.follow(stroke.strengths_for(patient.baselines), courses))
    means = named.double().mean(0)
    by_role = dict(zip(ROLES, means[..., words].mean(2).T.roll(-treated, 0).numpy(), strict=False))
    return DoseResponse(
        patient,
        {role: curve[: len(DOSES)] for role, curve in by_role.items()},
        {role: curve[len(DOSES) :] for role, curve in by_role.items()},
        np.array([stroke.healthy(), means[0].mean(1).tolist()]),
        len(named),
    )
