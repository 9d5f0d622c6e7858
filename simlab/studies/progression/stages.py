"""The tests that a speaker takes at each stage of a disease."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from simlab import discourse
from simlab.discourse.measures.severity import SUBSTITUTES, THRESHOLDS
from simlab.dislex.assessment import forced_choice, tasks
from simlab.dislex.assessment.outcomes import CORRECT, OUTCOMES
from simlab.dislex.assessment.spreading import Spreading
from simlab.dislex.network.speaker import Speaker
from simlab.seeds import numpy_stream
from simlab.studies.progression.keys import ProgressionConfig
from simlab.studies.shared.descriptions import Descriptions

BANDS = ("rare", "middle", "common")  # thirds of the lexicon
MEASURES = ["perplexity", "oov_rate", "core_lexicon"]
KINDS = [name.replace("phonological", "formal") for name in OUTCOMES]  # as in `lesion_fit`
WHEN = ["instance", "stage"]


@dataclass
class Record:
    """The rows of the study's tables, as the tests add to them."""

    accuracy: list[tuple[int, int, str, str, float]] = field(default_factory=list)
    errors: list[tuple[int, int, str, str, float]] = field(default_factory=list)
    frequency: list[tuple[int, int, str, str, float]] = field(default_factory=list)
    profiles: list[dict[str, object]] = field(default_factory=list)
    texts: list[tuple[int, int, str, str]] = field(default_factory=list)

    def test(self, speaker: Speaker, stage: int, options: int) -> None:
        """Add naming, with its errors and by frequency, and the other tests."""
        lexicon, when = speaker.lexicon, (speaker.life.instance, stage)
        routes = tasks.naming_routes(speaker)
        named = tasks.expected(speaker, routes).double()
        matched = forced_choice.matching(speaker, options).double().mean(1)
        sitting, readout = tasks.score(speaker, routes, trial=stage), speaker.model.readout
        for side, code in enumerate(lexicon.languages):
            shares = named[side].mean(0).tolist()
            scores = {"naming": shares[CORRECT], "matching": float(matched[side])}
            if isinstance(readout, Spreading):
                task = readout.task(speaker, routes[side])
                scores["repetition"] = float(task.repetition(task.damage.phonetic_noise).mean())
            self.accuracy += [(*when, name, code, score) for name, score in scores.items()]
            counts = zip(KINDS, sitting[side].bincount(minlength=len(KINDS)).tolist(), strict=True)
            labels = {"patient": f"sim{when[0] + 1}", "visit": stage, "language": code}
            self.profiles.append(labels | dict(counts))
            self.errors += [
                (*when, code, *each) for each in zip(OUTCOMES[1:], shares[1:], strict=True)
            ]
            if speaker.model.frequency_power:
                thirds = named[side, lexicon.zipf[side].argsort(stable=True), CORRECT].tensor_split(
                    3
                )
                for band, words in zip(BANDS, thirds, strict=True):
                    self.frequency.append((*when, code, band, float(words.mean())))
        associated = float(forced_choice.association(speaker, options).double().mean())
        self.accuracy.append((*when, "association", "", associated))

    def describe(self, speaker: Speaker, stage: int, healthy: Descriptions, tellings: int) -> None:
        """Add the speaker's descriptions. Sources and chance are the same at every stage."""
        life, sources = speaker.life, healthy.sources
        own = [sources[(life.instance * tellings + n) % len(sources)] for n in range(tellings)]
        for number, source in enumerate(own):
            naming, wording = numpy_stream(life.seed, life.instance, "telling", number).spawn(2)
            answers = tasks.attempt(speaker, healthy.route, healthy.words_in(source), naming)
            text = healthy.retold(source, answers, wording)
            self.texts.append((life.instance, stage, source.id, text))

    def tables(self) -> tuple[pd.DataFrame, ...]:
        """Accuracy by task, the errors, naming by frequency, and the texts."""
        parts = (
            (self.accuracy, ["task", "language", "accuracy"]),
            (self.errors, ["language", "outcome", "share"]),
            (self.frequency, ["language", "words", "accuracy"]),
            (self.texts, ["source", "text"]),
        )
        return tuple(pd.DataFrame(rows, columns=[*WHEN, *names]) for rows, names in parts)


def score_descriptions(
    texts: pd.DataFrame, healthy: Descriptions, config: ProgressionConfig
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Score the speakers' descriptions, and the same sources as Pakhomov et al. degrade them.

    Returns:
        `texts` with `MEASURES`; and their means at each of Pakhomov et al.'s levels, of which there
        are none in a language that has no substitutes for lost words.
    """
    reading = discourse.Reading(language=healthy.language)
    norms = discourse.Norms.build(healthy.reference, seed=config.seed, reading=reading)
    table = pd.DataFrame({"id": np.arange(len(texts)).astype(str), "text": texts.text})
    told = discourse.read_transcripts(table, reading)
    told = [replace(each, person=source) for each, source in zip(told, texts.source, strict=True)]
    by_id = {source.id: source for source in healthy.sources}
    thresholds: Sequence[float] = (0, *THRESHOLDS) if healthy.language in SUBSTITUTES else ()
    sources = texts.source[texts.stage == 0]
    degraded = [
        discourse.degrade(by_id[source], threshold, healthy.language, config.seed)
        for threshold in thresholds
        for source in sources
    ]
    scores = norms.score([*told, *degraded]).table[MEASURES].to_numpy()
    means = scores[len(told) :].reshape(len(thresholds), len(sources), len(MEASURES))
    levels = pd.DataFrame({"level": np.arange(1, len(thresholds) + 1), "threshold": thresholds})
    levels[MEASURES] = np.nanmean(means, 1)
    scored = texts.assign(**dict(zip(MEASURES, scores[: len(told)].T, strict=True)))
    return scored[[*WHEN, "source", *MEASURES, "text"]], levels


def over_instances(table: pd.DataFrame, by: Sequence[str], value: str) -> pd.DataFrame:
    """The mean, least and greatest over instances, of each one's mean at each stage."""
    own = table.groupby([*by, "stage", "instance"], sort=False)[value].mean()
    return own.groupby([*by, "stage"], sort=False).agg(["mean", "min", "max"]).reset_index()
