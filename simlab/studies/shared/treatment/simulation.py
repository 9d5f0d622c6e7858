"""Take each patient's speakers through a simulation, a few speakers at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import TypeVar

from simlab.dislex.clinical.patients import Patient
from simlab.dislex.clinical.proficiency import life_for
from simlab.dislex.lesions.stroke import Stroke
from simlab.dislex.lexicon.words import Lexicon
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
    """Simulate every patient with each group of their instances.

    The CPU holds one group of one life at a time, and takes it through its patients' ages. A GPU
    trains as many lives together as it can. The result has each group's, for each patient.
    """
    held = min(GROUP, config.instances)
    for lexicon in caseload.lexicons.values():
        check_memory(lexicon, model_of(config), COPIES * held)
    patients = list(_matched(config, context, caseload))
    runs = len({(patient.languages, patient.life.at(0)) for patient in patients})
    on_gpu = speaker_device(config.device, runs * held).type == "cuda"
    waiting: dict[tuple[Languages, Life | None], dict[Life, list[Patient]]] = defaultdict(dict)
    for patient in patients:
        lives = waiting[patient.languages, None if on_gpu else patient.life.at(0)]
        lives.setdefault(patient.life, []).append(patient)
    groups = [range(config.instances)[n : n + GROUP] for n in range(0, config.instances, GROUP)]
    results: dict[str, list[T]] = {patient.name: [] for patient in caseload.patients}
    done, total, quiet = 0, len(results) * len(groups), replace(context, progress=silent)
    context.progress("Simulating patients", done, total)
    for ((codes, _), lives), group in product(waiting.items(), groups):
        for name, result in _group(config, quiet, caseload.lexicons[codes], lives, group, simulate):
            results[name].append(result)
            context.progress("Simulating patients", done := done + 1, total)
    return list(results.values())


def _matched(config: CohortConfig, context: Context, caseload: Caseload) -> Iterator[Patient]:
    """Each patient, with a life that gives any scores that they had before the stroke."""
    model = model_of(config)
    for done, patient in enumerate(caseload.patients, 1):
        life = life_for(patient, caseload.lexicons[patient.languages], model, config.seed)
        if patient.shaped and patient.pre_scores:
            context.progress("Matching earlier scores", done, len(caseload.patients))
        yield replace(patient, life=life)


def _group(
    config: CohortConfig,
    context: Context,
    lexicon: Lexicon,
    patients: Mapping[Life, list[Patient]],
    instances: range,
    simulate: Callable[[Patient, Stroke], T],
) -> Iterator[tuple[str, T]]:
    lives = {
        replace(life, seed=config.seed, instance=instance): own
        for life, own in patients.items()
        for instance in instances
    }
    for batch in trained(config, context, lexicon, lives, together=len(instances)):
        for first in range(0, len(batch), len(instances)):
            stroke = Stroke(batch[first : first + len(instances)])
            for patient in lives[batch[first].life]:
                yield patient.name, simulate(patient, stroke)
            del stroke  # or its speakers would outlive their batch
