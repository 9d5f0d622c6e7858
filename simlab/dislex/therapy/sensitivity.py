"""Whether a choice of language survives what is not known of the patient and of the model."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from simlab.dislex.clinical.patients import Patient
from simlab.dislex.clinical.proficiency import life_for, with_exposures
from simlab.dislex.lesions.stroke import Stroke
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.model import MAX_RATE, SPREADING, Model
from simlab.dislex.network.speaker import Speaker
from simlab.dislex.therapy.doses import naming_by_dose
from simlab.dislex.therapy.rehabilitation import SESSIONS
from simlab.dislex.therapy.treatment import Treatment
from simlab.dislex.training.batches import train_many
from simlab.errors import UserError
from simlab.phrases import joined
from simlab.storage import Cache

MARGIN = 1  # points by which a language must be ahead: baselines are met no more nearly
# The plausible range, in multiples of the run's values. Most of the paper's patients showed no
# transfer at all. At 2, its model would teach the untreated language as fast as the treated one.
RATES = (1, 0.5, 2)
TRANSFERS = (1, 0, 1.5)
PROFICIENCIES = {"as given": (1, 1), "L1 stronger": (2, 0.5), "L2 stronger": (0.5, 2)}  # exposures
SPEAKERS = {"kiran2013": 3, "spreading": 1}  # the latter's exact chances vary little between them
# What each column of `sensitivity` varies. Its first row has the run's own values.
UNKNOWNS = {
    "model": "the model",
    "proficiency": "earlier proficiency",
    "rate": "the rate of learning",
    "transfer": "the transfer",
}


def sensitivity(
    patient: Patient,
    stroke: Stroke,
    treatment: Treatment | None = None,
    trained: Tensor | None = None,
    cache: Cache | None = None,
) -> pd.DataFrame:
    """Compare a bilingual's two treatments under both models and the plausible other values.

    Args:
        patient: From `read_patients`.
        stroke: That of the speakers with the patient's life.
        treatment: The method, and the rate and transfer in the middle of the range.
        trained: Marks the words that are practised, `[words]`; by default all are.
        cache: Where the other speakers are kept.

    Returns:
        A row for each combination of `UNKNOWNS`, with the gain over both languages from treating
        L1 and from treating L2, in points. Other proficiencies are slow to simulate, and are left
        out once the choice has turned.
    """
    treatment, lexicon = treatment or Treatment(), stroke.lexicon
    words = torch.ones(len(lexicon), dtype=torch.bool) if trained is None else trained
    pace = treatment.rate_for(stroke.model) / Treatment().rate_for(stroke.model)
    life, other = stroke.speakers[0].life, other_model(stroke.model, lexicon)
    rows: list[tuple[object, ...]] = []
    models = (stroke.model, life), (other, life_for(patient, lexicon, other, life.seed))
    for proficiency, factors in PROFICIENCIES.items():
        for model, life in models:
            name = "spreading" if model.is_spreading else "kiran2013"
            own, changed = stroke, with_exposures(life, factors)
            if rows:
                lives = [replace(changed, instance=n) for n in range(SPEAKERS[name])]
                batches = train_many(lexicon, lives, model, device="cpu", cache=cache)
                own = Stroke([speaker for batch in batches for speaker in batch])
            if proficiency != "as given" and np.less(own.healthy(), patient.baselines).any():
                continue  # the patient named at least so well before the stroke
            own = own.shaped(patient.lesions) if name == "spreading" else own
            usual = replace(treatment, rate=min(pace * Treatment().rate_for(model), MAX_RATE))
            gains = _gains(patient, own, SPEAKERS[name], usual, words)
            rows += [(patient.name, name, proficiency, *row) for row in gains]
        table = pd.DataFrame(rows, columns=["patient", *UNKNOWNS, "gain_l1", "gain_l2"])
        if turns_on(table, int(table.gain_l2[0] > table.gain_l1[0])):
            break
    return table


def other_model(model: Model, lexicon: Lexicon) -> Model:
    """The paper's model for the spreading one, and otherwise that, with the same maps and rules."""
    other = Model() if model.is_spreading else Model.spreading()
    try:
        _ = other.frequency_power and lexicon.zipf
    except UserError:  # a language whose frequencies nobody knows
        other = replace(other, frequency_power=0)
    return replace(model, **{name: getattr(other, name) for name in ("readout", *SPREADING)})


def turns_on(table: pd.DataFrame, ahead: int) -> list[str]:
    """The fewest `UNKNOWNS`, in words, that overturn the choice of a language (0 is L1).

    At the run's rate and transfer it must stay a point ahead. At the others it must not fall
    behind: a very small or very large dose leaves little between any two treatments.
    """
    advantages = (table.gain_l1 - table.gain_l2) * (1 - 2 * ahead)
    settings = table[list(UNKNOWNS)]
    margins = MARGIN * ((table.rate == 1) & (table.transfer == 1))
    changed = (settings != settings.iloc[0])[advantages.round(9) < margins]
    fewest = changed[changed.sum(axis=1) == changed.sum(axis=1).min()].to_numpy()
    names = np.array(list(UNKNOWNS.values()))
    found = list(names[fewest.any(0)])
    if fewest.sum(1).max(initial=0) > 1:
        return [f"a combination of {joined(found)}"]
    return found or ["chance"] * len(fewest)


def _gains(
    patient: Patient, stroke: Stroke, speakers: int, treatment: Treatment, trained: Tensor
) -> Iterator[tuple[float, float, float, float]]:
    """Each rate and transfer, with the gains from treating L1 and from treating L2."""
    rate = treatment.rate_for(stroke.model)
    pairs = [(rate * r, treatment.transfer * t) for r, t in product(RATES, TRANSFERS)]
    sessions = patient.sessions or SESSIONS
    doses = np.unique([0, *(sessions * r * share for r, t in pairs for share in (1, t))])

    def courses(lesioned: Speaker) -> Tensor:
        each = [naming_by_dose(lesioned, code, doses, treatment, trained) for code in (0, 1)]
        return torch.stack(each)[..., trained].double().mean(-1)

    strengths = stroke.strengths_for(patient.baselines)
    named = torch.stack(stroke.follow(strengths, courses, speakers)).mean(0)
    gains = 100 * (named - named[:, :1]).numpy()  # [treated, doses, languages]
    for multiples, (r, t) in zip(product(RATES, TRANSFERS), pairs, strict=True):
        direct, indirect = doses.searchsorted([sessions * r, sessions * r * t])
        l1, l2 = ((gains[n, direct, n] + gains[n, indirect, 1 - n]) / 2 for n in (0, 1))
        yield *multiples, l1, l2
