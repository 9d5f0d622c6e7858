"""A lesion made as strong as a patient's naming calls for."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from math import inf
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from simlab.dislex.assessment.readouts import Peak, named, readout_of
from simlab.dislex.assessment.spreading import LESIONS, Impairment
from simlab.dislex.engine.launch import in_parallel
from simlab.dislex.lesions.damage import Lesion
from simlab.dislex.lesions.impairment import impair
from simlab.dislex.network.grid import Activity
from simlab.dislex.network.pathways import Pathway
from simlab.dislex.network.speaker import L1, SEMANTIC, Speaker
from simlab.errors import UserError

T = TypeVar("T")

TOLERANCE = 0.01  # how near the baseline the instances' mean naming must come
NOISES = [0.1 * 2**doubling for doubling in range(15)]  # the last leaves nothing but chance
SEVERITIES = [1.0, 2.0]  # of an impairment: as it was given, and complete
EVEN = Impairment(lexical=0.5, phonological=0.5)  # for a patient whose errors are not known
BISECTIONS = 12


class Stroke:
    """The lesion of some healthy speakers of one life, to be scaled for each patient and language.

    Under the spreading read-out it is an `Impairment`. Its strength runs from 0 (healthy) through 1
    (its `shapes`) to 2 (complete). The semantic map, which the languages share, is harmed at the
    strength of the milder one. Under any other read-out it is the paper's noise on the pathways
    from meaning to sound, drawn once, and its strength is σ.
    """

    def __init__(self, speakers: Sequence[Speaker]) -> None:
        self.speakers = list(speakers)
        self.lexicon, self.model = speakers[0].lexicon, speakers[0].model
        self.device, languages = speakers[0].device, range(len(self.lexicon.languages))
        self.shapes = [EVEN for _ in languages if self.model.is_spreading]
        self.lesions: list[Lesion] = in_parallel(
            lambda s: Lesion(s, "production", "noise"), [] if self.shapes else speakers, self.device
        )
        quick = self.lesions if type(readout_of(speakers[0])) is Peak else []
        self._tests = [[_PeakNaming(each, L1 + place) for each in quick] for place in languages]
        self._tasks = [
            [s.model.readout.task(s, (SEMANTIC, L1 + place)) for s in speakers]
            for place in range(len(self.shapes))
        ]
        self._fitted: Sequence[Impairment | None] = [None for _ in languages]
        self._tried: dict[tuple[int, float, float], float] = {}

    def shaped(self, fitted: Sequence[Impairment | None]) -> "Stroke":
        """This stroke with a patient's `fitted` lesion in each language that has one."""
        if not any(fitted) or fitted == self._fitted:
            return self
        if not self.shapes:
            raise UserError("A fitted lesion needs the spreading read-out. Set dislex=spreading.")
        other = copy(self)
        other.shapes, other._fitted, other._tried = [each or EVEN for each in fitted], fitted, {}
        return other

    def impairment(self, language: int, strength: float, mildest: float = inf) -> Impairment:
        """A language's lesion under the spreading read-out, beside the `mildest` language's."""

        def scaled(level: float, strength: float, complete: float = 1) -> float:
            return float(np.interp(strength, [0, *SEVERITIES], [0, level, complete]))

        shape = self.shapes[language]
        semantic = float(np.mean([each.semantic for each in self._fitted if each] or 0))
        return replace(
            shape,
            lexical=scaled(shape.lexical, strength),
            phonological=scaled(shape.phonological, strength),
            retrieval=scaled(shape.retrieval, strength, shape.retrieval > 0),
            semantic=scaled(semantic, min(strength, mildest), semantic > 0),
            caution=shape.caution * min(strength, 1),
        )

    def lesioned(self, instance: int, strengths: Sequence[float]) -> Speaker:
        """One speaker with a strength in each language. Clone them to treat them."""
        if self.shapes:
            return impair(self.speakers[instance], self._impairments(strengths))
        return self.lesions[instance].at(1, *strengths)

    def naming(self, language: int, strength: float, mildest: float = inf) -> float:
        """The instances' mean naming in one language (0 is L1), under a lesion of that strength."""
        if (lesion := (language, strength, min(strength, mildest))) not in self._tried:
            each = [self._named(n, *lesion) for n in range(len(self.speakers))]
            self._tried[lesion] = float(torch.stack(each).double().mean())
        return self._tried[lesion]

    def healthy(self) -> list[float]:
        """The instances' mean naming in each language, with no lesion."""
        return [self.naming(language, 0.0) for language in range(len(self.lexicon.languages))]

    def parameters(self, strengths: Sequence[float]) -> dict[str, list[float]]:
        """The lesion at these strengths: each language's σ, or its levels of impairment."""
        if not self.shapes:
            return {"noise": list(strengths)}
        own = self._impairments(strengths)
        return {name: [getattr(each, name) for each in own] for name in LESIONS}

    def strength_for(self, language: int, baseline: float, mildest: float = inf) -> float:
        """The strength at which the speakers name the share `baseline` in a language.

        σ is raised, as the paper does, until naming first comes within a point of the baseline. An
        impairment is scaled to meet it, unless it was fitted and is within a point already. The
        strength is 0 for a baseline that the healthy speakers do not reach.
        """
        naming = partial(self.naming, language, mildest=mildest)
        if self._fitted[language] and abs(naming(1.0) - baseline) <= TOLERANCE:
            return 1.0
        aim = max(baseline, TOLERANCE / 2) if self.shapes else baseline + TOLERANCE - 1e-9

        def excess(strength: float) -> float:
            return naming(strength) - aim

        if excess(0.0) <= 0:
            return 0.0
        weak, ladder = 0.0, SEVERITIES if self.shapes else NOISES
        for strong in ladder:
            if excess(strong) <= 0:
                break
            weak = strong
        else:  # chance itself is above the baseline, as it can be with few words
            return min(ladder, key=excess)
        for _ in range(BISECTIONS):
            if excess(strong) > -TOLERANCE / 10:
                break
            middle = (weak + strong) / 2
            weak, strong = (weak, middle) if excess(middle) <= 0 else (middle, strong)
        # With few words and instances, one word can step over the whole tolerance.
        misses = {each: abs(naming(each) - baseline) for each in (strong, weak)}
        return strong if misses[strong] <= TOLERANCE else min(misses, key=misses.__getitem__)

    def strengths_for(self, baselines: Sequence[float]) -> list[float]:
        """`strength_for` each language's baseline, L1 first."""
        found = in_parallel(
            lambda each: self.strength_for(*each), enumerate(baselines), self.device
        )
        if any(each and each.semantic for each in self._fitted):
            return [self.strength_for(*each, min(found)) for each in enumerate(baselines)]
        return found

    def follow(
        self, strengths: Sequence[float], study: Callable[[Speaker], T], most: int | None = None
    ) -> list[T]:
        """Apply `study` to each instance, or the first `most`, `lesioned` at these strengths."""
        instances = range(len(self.speakers))[:most]
        return in_parallel(lambda n: study(self.lesioned(n, strengths)), instances, self.device)

    def _impairments(self, strengths: Sequence[float]) -> list[Impairment]:
        return [self.impairment(*each, min(strengths)) for each in enumerate(strengths)]

    def _named(self, instance: int, language: int, strength: float, mildest: float) -> Tensor:
        if self.shapes:
            lesion = self.impairment(language, strength, mildest)
            return self._tasks[language][instance].under(lesion).accuracy()
        if tests := self._tests[language]:
            return tests[instance](strength)
        strengths = [strength if place == language else 0.0 for place in range(len(self._tests))]
        patient = self.lesioned(instance, strengths)
        return readout_of(patient).accuracy(patient, (SEMANTIC, L1 + language))


class _PeakNaming:
    """The paper's naming under any σ, from only the source units that some word activates."""

    def __init__(self, lesion: Lesion, target: int) -> None:
        self.speaker, self.route = lesion.speaker, (SEMANTIC, target)
        activity, pathway = self.speaker.activity(SEMANTIC), self.speaker.pathways[self.route]
        rows, places = activity.units.unique(return_inverse=True)
        self.activity = Activity(places, activity.levels)
        self.weights = pathway.strengths[rows] / pathway.scales[rows, None]
        self.noise = lesion.patterns[self.route][rows]

    def __call__(self, noise: float) -> Tensor:
        pathway = Pathway.from_weights(self.weights.add(self.noise, alpha=noise).clamp_(min=0))
        return named(self.speaker, self.route, pathway(self.activity))
