"""Naming treatment: learning at a low rate in one language, which reaches the other indirectly."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from simlab.dislex.assessment.activation import semantic_activation, strength
from simlab.dislex.assessment.readouts import THRESHOLD, greatest
from simlab.dislex.assessment.spreading import Spreading
from simlab.dislex.assessment.tasks import naming_chance
from simlab.dislex.network.model import Model, require
from simlab.dislex.network.speaker import L1, L2, SEMANTIC, Route, Speaker
from simlab.errors import UserError, suggestion

PAPER_RATE = 0.01
SPREADING_RATE = 0.04  # an assumption: it gives gains of the size of the paper's model's


def usual_rate(model: Model) -> float:
    """The rate of treatment for speakers of this `model`, unless another is given."""
    return SPREADING_RATE if isinstance(model.readout, Spreading) else PAPER_RATE


@dataclass(frozen=True, kw_only=True)
class Treatment:
    """How sessions teach.

    Attributes:
        rate: The learning rate of the maps and pathways; by default the model's `usual_rate`.
        transfer: Scales the untreated language's indirect learning; 0 is no transfer.
        criterion: A language is left off once at this accuracy twice running.
    """

    rate: float | None = None
    transfer: float = 1.0
    criterion: float | None = None

    def __post_init__(self) -> None:
        if self.rate is not None:
            require(0 <= self.rate < 1, "treatment.rate", self.rate, "at least 0 and below 1")
        require(0 <= self.transfer <= 100, "treatment.transfer", self.transfer, "0 to 100")
        if self.criterion is not None:
            require(0 < self.criterion <= 1, "treatment.criterion", self.criterion, "0 to 1")

    def rate_for(self, model: Model) -> float:
        """The learning rate for speakers of this `model`."""
        return usual_rate(model) if self.rate is None else self.rate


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
    """Give a copy of a speaker a course of treatment.

    Args:
        speaker: Who is treated, with any lesion.
        schedule: The code of each session's language. One that has met the criterion hands its
            sessions to the schedule's other language, if that has not.
        treatment: The rate, transfer and criterion.
        trained: Marks the words that are practised, `[words]`; by default all are.
        naming_only: Save time by teaching only the pathways on which naming depends.

    Returns:
        The treated speaker, and their naming along the way.
    """
    treatment, languages = treatment or Treatment(), speaker.lexicon.languages
    for code in schedule:
        if code not in languages:
            raise UserError(f"The speaker has no language {code}. {suggestion(code, languages)}")
    if trained is None:
        trained = torch.ones(len(speaker.lexicon), dtype=torch.bool)
    if trained.dtype != torch.bool or trained.shape != (len(speaker.lexicon),):
        raise UserError(f"trained must be true or false for each of {len(speaker.lexicon)} words.")
    routes = speaker.routes
    if naming_only:
        routes = routes_for_naming(speaker, [L1 + languages.index(code) for code in schedule])
    patient, trained = learner(speaker, routes), trained.cpu()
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


def routes_for_naming(speaker: Speaker, treated: Collection[int]) -> tuple[Route, ...]:
    """The routes that shape naming, directly or by transfer, when these maps are `treated`."""
    sources = (SEMANTIC, *treated)
    return tuple(r for r in speaker.routes if r[0] in sources and r[1] != SEMANTIC)


def learner(speaker: Speaker, routes: Collection[Route]) -> Speaker:
    """A copy of the `speaker` who may learn on these `routes`, and shares their other pathways."""
    shared = {p.strengths.data_ptr() for r, p in speaker.pathways.items() if r not in routes}
    state = {
        name: buffer if buffer.data_ptr() in shared else buffer.clone()
        for name, buffer in speaker.state_dict().items()
    }
    return Speaker.from_state(speaker.lexicon, speaker.model, speaker.lives, state)


def give_session(
    speaker: Speaker,
    treated: int,
    session: int,
    treatment: Treatment,
    trained: Tensor,
    routes: Collection[Route],
) -> None:
    """One epoch, in place, with exposure 1 in the treated language and 0 in the other.

    The semantic and the treated map learn by equations 1 to 3, or by the model's own rules. The
    untreated map hears nothing and does not move, but its pathways learn from `_echoes`. Under the
    spreading read-out, neighbours in meaning are practised too.

    Args:
        speaker: Who is treated.
        treated: The map of the treated language, `L1` or `L2`.
        session: The session's number, which fixes the order of the words.
        treatment: The rate and the transfer.
        trained: Marks the words that are presented, `[words]`.
        routes: Those whose pathways learn.
    """
    spreading = isinstance(speaker.model.readout, Spreading)
    rate = treatment.rate_for(speaker.model)
    around, untreated = speaker.present(), L1 + L2 - treated
    exposures = torch.tensor([[[float(treated == L1), float(treated == L2)]]])
    words = speaker.draw_words("treatment", session, exposures)
    order = words[SEMANTIC].clone()
    words[:, ~trained.to(speaker.device)[order]] = -1
    echo = _echoes(speaker, treated) if untreated in speaker.maps else None
    winners = _listener(speaker, rate).hear(words, around, rate)
    direct: float | Tensor = rate
    if spreading:
        units = {layer: speaker.maps[layer].winners() for layer in speaker.maps}
        practice = _practice(speaker, trained).to(speaker.device)[order]
        for layer in (SEMANTIC, treated):
            winners[layer] = units[layer][order].masked_fill_(practice == 0, -1)
        direct = rate * practice
    rates: dict[Route, float | Tensor] = dict.fromkeys(routes, direct)
    if echo is not None:
        winners[untreated], drive = (each[order] for each in echo)
        indirect = direct * treatment.transfer * drive
        rates |= {route: indirect for route in routes if untreated in route}
    speaker.associate(winners, around, rates)


def _echoes(speaker: Speaker, treated: int) -> tuple[Tensor, Tensor]:
    """Where each word makes the untreated map active (-1 is nowhere), and how strongly.

    The map is driven by the mean of what the semantic and the treated map send it as the session
    starts. Only the treated map's half teaches: the other is the lesioned pathway's own output.
    """
    untreated = L1 + L2 - treated
    if isinstance(speaker.model.readout, Spreading):
        units = speaker.maps[untreated].winners()
        drive = strength(speaker, (treated, untreated)).to(speaker.device) / 2
    else:
        translated = speaker(treated, untreated)
        _, units = greatest(speaker(SEMANTIC, untreated).add_(translated))
        drive = translated.gather(1, units[:, None]).squeeze(1) / 2
    return units.masked_fill_(drive < THRESHOLD, -1), drive


def _listener(speaker: Speaker, rate: float) -> Speaker:
    """A view of the speaker, for whose faded words a session at the usual rate is one hearing."""
    if speaker.model.retention is None:
        return speaker
    listener, model = speaker.view(), speaker.model
    hearings = rate / usual_rate(model)
    listener.model = replace(model, relearning=1 - (1 - model.relearning) ** hearings)
    return listener


def _practice(speaker: Speaker, trained: Tensor) -> Tensor:
    """Each word's share of a full practice, `[words]`: 1 if it is trained.

    Any other word's is how far the trained picture that most activates it takes it past the
    threshold for an attempt.
    """
    readout = speaker.model.readout
    if trained.all() or not trained.any() or readout.threshold == 1:
        return trained.float()
    active = semantic_activation(speaker, readout.spread)[trained].amax(0)
    above = (active - readout.threshold).clamp(min=0) / (1 - readout.threshold)
    return above.masked_fill_(trained, 1)
