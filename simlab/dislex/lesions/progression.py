"""Damage that grows while the speaker goes on living, as in the primary progressive aphasias."""

from collections.abc import Iterator
from dataclasses import dataclass

from simlab.dislex.assessment.spreading import LESIONS, Impairment
from simlab.dislex.lesions.damage import lesion
from simlab.dislex.lesions.impairment import impair
from simlab.dislex.network.speaker import Speaker


@dataclass(frozen=True)
class Disease:
    """The damage at the last stage. Each lesion is as in `Impairment`, and grows in equal steps.

    With a `spread`, `semantic` is instead the share of the semantic map's units that are lost:
    at random (`diffuse`) or outwards from one place (`focal`), the same share at each stage.
    """

    semantic: float = 0.0
    lexical: float = 0.0
    phonological: float = 0.0
    spread: str | None = None
    retrieval: float = 0.0

    def impairment(self, reached: float) -> Impairment:
        """The lesions when this share of the course has been run, apart from any loss of units."""
        names = [name for name in LESIONS if not (self.spread and name == "semantic")]
        return Impairment(**{name: reached * getattr(self, name) for name in names})


# Assumptions, set so that the last stage resembles the published means of each variant's groups.
VARIANTS = {
    "semantic": Disease(semantic=0.6, retrieval=0.6),
    "logopenic": Disease(lexical=0.25, phonological=0.3, retrieval=0.25),
    "nonfluent": Disease(phonological=0.3),
}
ATROPHY = Disease(semantic=0.95, spread="diffuse")  # the semantic variant as a loss of units alone


def decline(speaker: Speaker, disease: Disease, stages: int, epochs: int) -> Iterator[Speaker]:
    """The healthy speaker, who stays as they are, and then the patient after each stage.

    At each stage the damage grows, and the speaker then lives on for `epochs`, hearing their
    languages as they last did. Learning may work round lost units. The other lesions are those
    that it leaves standing, so they are applied when the speaker is tested.
    """
    yield speaker
    for stage in range(1, stages + 1):
        reached = stage / stages
        if disease.spread:
            lost = 1 - (1 - disease.semantic) ** reached
            speaker = lesion(speaker, "semantic_map", disease.spread, lost)
        else:
            speaker = speaker.clone()
        speaker.live(speaker.life.epochs + epochs)
        impairment = disease.impairment(reached)
        yield speaker if impairment == Impairment() else impair(speaker, impairment)
