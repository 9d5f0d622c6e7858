"""Naming treatment: learning at a low rate in one language, which reaches the other indirectly."""

from collections.abc import Collection, Sequence
from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor

from simlab.dislex.assessment.activation import strength
from simlab.dislex.assessment.readouts import THRESHOLD, Peak, greatest, readout_of
from simlab.dislex.assessment.tasks import naming_chance
from simlab.dislex.network.model import Model, require
from simlab.dislex.network.speaker import L1, SEMANTIC, Route, Speaker, routes_of
from simlab.dislex.therapy.methods import Method, Step, method_of
from simlab.errors import UserError, suggestion

PAPER_RATE = 0.01
SPREADING_RATE = 0.04  # an assumption: it gives gains of the size of the paper's model's


@dataclass(frozen=True, kw_only=True)
class Treatment:
    """How sessions teach.

    Attributes:
        rate: The learning rate of the maps and pathways; by default 0.01, or 0.04 if `spreading`.
        transfer: Scales the untreated language's indirect learning; 0 is no transfer.
        criterion: A language is left off once at this accuracy twice running.
        method: `kiran2013`, `semantic_features`, `phonological_cues`, or a `Method` of your own.
    """

    rate: float | None = None
    transfer: float = 1.0
    criterion: float | None = None
    method: str | Method = "kiran2013"

    def __post_init__(self) -> None:
        method_of(self.method)
        if self.rate is not None:
            require(0 <= self.rate < 1, "treatment.rate", self.rate, "at least 0 and below 1")
        require(0 <= self.transfer <= 100, "treatment.transfer", self.transfer, "0 to 100")
        if self.criterion is not None:
            require(0 < self.criterion <= 1, "treatment.criterion", self.criterion, "0 to 1")

    def rate_for(self, model: Model) -> float:
        """The learning rate for speakers of this `model`."""
        usual = SPREADING_RATE if model.is_spreading else PAPER_RATE
        return usual if self.rate is None else self.rate


@dataclass(frozen=True)
class Recovery:
    """A course of treatment.

    Attributes:
        speaker: After the last session.
        named: Each word's chance of being named before treatment and after each session,
            `[sessions + 1, languages, words]`; by the paper's read-out, 0 or 1.
        given: Each session's language; None once treatment has stopped.
    """

    speaker: Speaker
    named: Tensor
    given: tuple[str | None, ...]


def treat(
    speaker: Speaker,
    schedule: Sequence[str],
    treatment: Treatment | None = None,
    trained: Tensor | None = None,
    *,
    naming_only: bool = False,
) -> Recovery:
    """Give a copy of a speaker a course of treatment, which changes their weights alone.

    Args:
        speaker: Who is treated, with any lesion.
        schedule: The code of each session's language. One that has met the criterion hands its
            sessions to the schedule's other language, if that has not.
        treatment: The method, rate, transfer and criterion.
        trained: Marks the words that are practised, `[words]`; by default all are.
        naming_only: Save time by teaching only the pathways on which naming depends.
    """
    treatment, languages = treatment or Treatment(), speaker.lexicon.languages
    for code in schedule:
        if code not in languages:
            raise UserError(f"The speaker has no language {code}. {suggestion(code, languages)}")
    if trained is None:
        trained = torch.ones(len(speaker.lexicon), dtype=torch.bool)
    if trained.dtype != torch.bool or trained.shape != (len(speaker.lexicon),):
        raise UserError(f"trained must be true or false for each of {len(speaker.lexicon)} words.")
    if naming_only:
        patient, routes = learner(speaker, [L1 + languages.index(code) for code in schedule])
    else:
        patient, routes = speaker.clone(), list(speaker.routes)
    trained = trained.cpu()
    named, streaks = [naming_chance(patient)], dict.fromkeys(schedule, 0)
    given: list[str | None] = []
    for session, planned in enumerate(schedule):
        due = next((code for code in (planned, *streaks) if streaks[code] < 2), None)
        given.append(due)
        if due is None:
            named.append(named[-1])
            continue
        language = languages.index(due)
        give_session(patient, L1 + language, session, treatment, trained, routes)
        named.append(naming_chance(patient))
        accuracy = float(named[-1][language, trained].double().mean())
        met = treatment.criterion is not None and accuracy >= treatment.criterion
        streaks[due] = streaks[due] + 1 if met else 0
    return Recovery(patient, torch.stack(named), tuple(given))


def learner(speaker: Speaker, treated: Collection[int]) -> tuple[Speaker, list[Route]]:
    """A copy of the speaker, and the pathways that bear on naming when these maps are `treated`.

    The copy shares the other pathways, so those must not learn.
    """
    if speaker.routes != routes_of(speaker.lexicon):  # any pathway may serve another architecture
        return speaker.clone(), list(speaker.routes)
    one_way = type(readout_of(speaker)) is Peak  # the paper's naming ignores the way back
    routes = [
        (source, target)
        for source, target in speaker.routes
        if (not one_way if target == SEMANTIC else source in (SEMANTIC, *treated))
    ]
    copy = speaker.view()
    copy.maps.update(deepcopy(dict(speaker.maps)))
    copy.pathways.update({route: deepcopy(speaker.pathways[route]) for route in routes})
    return copy, routes


def give_session(
    speaker: Speaker,
    treated: int,
    session: int,
    treatment: Treatment,
    trained: Tensor,
    routes: Collection[Route],
) -> None:
    """One session in the language whose map is `treated`, in place. Only the `routes` learn.

    In each step the maps and pathways learn by equations 1 to 3, or by the model's own rules. The
    session's number fixes the order of the words.
    """
    rate, around = treatment.rate_for(speaker.model), speaker.present()
    everywhere = torch.ones(1, 1, len(speaker.lexicon.languages))
    order = speaker.draw_words("treatment", session, everywhere)[SEMANTIC]
    for step in method_of(treatment.method).steps(speaker, treated, trained):
        levels = _levels(speaker, step)
        indirect = _indirect(speaker, treated, levels) if treatment.transfer else {}
        given = {layer: order.masked_fill(own[order] < 1, -1) for layer, own in levels.items()}
        winners = speaker.hear(given, around, rate)
        for layer, own in levels.items():
            if (in_mind := (own > 0) & (own < 1)).any():
                units = speaker.maps[layer].winners()[order].int()
                winners[layer] = units.where(in_mind[order], winners[layer])
        for layer, (units, drive) in indirect.items():
            winners[layer], levels[layer] = units[order], treatment.transfer * drive
        rates = {
            (source, target): rate * (levels[source] * levels[target])[order]
            for source, target in routes
            if source in levels and target in levels
        }
        speaker.associate(winners, around, rates)


def _levels(speaker: Speaker, step: Step) -> dict[int, Tensor]:
    """A step's activations, checked, by the number of each map."""
    levels = {speaker.layout.number(layer): torch.as_tensor(own) for layer, own in step.items()}
    shape = (len(speaker.lexicon),)
    valid = (own.shape == shape and ((own >= 0) & (own <= 1)).all() for own in levels.values())
    if not (levels and levels.keys() <= set(speaker.maps) and all(valid)):
        raise UserError(
            "treatment.method: each step must give some of the speaker's maps an activation from "
            f"0 to 1 for each of {shape[0]} words."
        )
    return {layer: own.float().to(speaker.device) for layer, own in levels.items()}


def _indirect(speaker: Speaker, treated: int, levels: Step) -> dict[int, tuple[Tensor, Tensor]]:
    """Where naming a word activates each untreated map (-1 is nowhere), and how much."""
    if SEMANTIC not in levels or treated not in levels:
        return {}
    indirect, spoken = {}, range(L1, L1 + len(speaker.lexicon.languages))
    own = [layer for layer in levels if speaker.layout.language(layer) == treated - L1]
    for untreated in (layer for layer in spoken if layer not in levels):
        source = next((layer for layer in own if (layer, untreated) in speaker.routes), None)
        if source is not None:
            units, drive = _translate(speaker, source, untreated)
            indirect[untreated] = units.masked_fill(drive < THRESHOLD, -1), drive * levels[treated]
    return indirect


def _translate(speaker: Speaker, treated: int, untreated: int) -> tuple[Tensor, Tensor]:
    """The unit of the untreated map that each word reaches, and the activation that teaches there.

    That map is driven by the mean of what the semantic and the treated map send it as the step
    starts. Only the treated map's half teaches: the other is the lesioned pathway's own output.
    """
    if speaker.model.is_spreading:  # which has its own measure of what arrives
        sent = strength(speaker, (treated, untreated)).to(speaker.device)
        return speaker.maps[untreated].winners(), sent / 2
    translated = speaker(treated, untreated)
    _, units = greatest(speaker(SEMANTIC, untreated).add_(translated))
    return units, translated.gather(1, units[:, None]).squeeze(1) / 2
