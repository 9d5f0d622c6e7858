"""Take each patient's speakers through a simulation, a few speakers at a time."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import TypeVar

from simlab.dislex.clinical.patients import Patient
from simlab.dislex.clinical.proficiency import life_for
from simlab.dislex.lesions.stroke import Stroke
from simlab.dislex.network.model import Life
from simlab.dislex.training.resources import check_memory, speaker_device
from simlab.progress import silent
from simlab.studies.result import Context
from simlab.studies.schemas.rehabilitation import CohortConfig
from simlab.studies.shared.speakers.inputs import model_of, trained
from simlab.studies.shared.treatment.inputs import Caseload, Languages

T = TypeVar("T")

GROUP = 5  # the instances that meet a baseline together, as in the paper
COPIES = 2  # a speaker's worth of memory for each, with their lesion and a share of the courses


def each_patient(
    config: CohortConfig,
    context: Context,
    caseload: Caseload,
    simulate: Callable[[Patient, Stroke], T],
) -> list[list[T]]:
    """Simulate every patient with each group of their instances, and return each group's result.

    The CPU holds one group of one life at a time, and takes it through its patients' ages. A GPU
    trains as many lives together as it can.
    """
    model, held, total = model_of(config), min(GROUP, config.instances), len(caseload.patients)
    for lexicon in caseload.lexicons.values():
        check_memory(lexicon, model, COPIES * held)
    patients: dict[tuple[Languages, Life], list[Patient]] = defaultdict(list)
    for done, patient in enumerate(caseload.patients, 1):
        life = life_for(patient, caseload.lexicons[patient.languages], model, config.seed)
        patients[patient.languages, life].append(replace(patient, life=life))
        if patient.shaped and patient.pre_scores:
            context.progress("Matching earlier scores", done, total)
    runs = len({(codes, life.at(0)) for codes, life in patients})
    on_gpu = speaker_device(config.device, runs * held).type == "cuda"
    together: dict[tuple[Languages, Life | None], list[Life]] = defaultdict(list)
    for codes, life in patients:
        together[codes, None if on_gpu else life.at(0)].append(life)
    groups = [range(config.instances)[n : n + GROUP] for n in range(0, config.instances, GROUP)]
    results: dict[str, list[T]] = {patient.name: [] for patient in caseload.patients}
    quiet = replace(context, progress=silent)
    context.progress("Simulating patients", done := 0, total * len(groups))
    for ((codes, _), lives), group in product(together.items(), groups):
        each = [replace(life, instance=n) for life in lives for n in group]
        for batch in trained(config, quiet, caseload.lexicons[codes], each, together=len(group)):
            for first in range(0, len(batch), len(group)):
                stroke = Stroke(batch[first : first + len(group)])
                for patient in patients[codes, replace(batch[first].life, instance=0)]:
                    results[patient.name].append(simulate(patient, stroke))
                    context.progress("Simulating patients", done := done + 1, total * len(groups))
                del stroke  # or its speakers would outlive their batch
    return list(results.values())
