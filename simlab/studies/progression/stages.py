"""The tests that a speaker takes at each stage of a disease."""

from collections.abc import Sequence
from dataclasses import replace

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


def take_tests(speaker: Speaker, stage: int, options: int) -> dict[str, pd.DataFrame]:
    """One stage's rows of the tables: accuracy, errors, naming by frequency, and one sitting."""
    lexicon, readout, routes = speaker.lexicon, speaker.model.readout, tasks.naming_routes(speaker)
    named = tasks.expected(speaker, routes).double()
    matched = forced_choice.matching(speaker, options).double().mean(1)
    sitting = tasks.score(speaker, routes, trial=stage)
    accuracy, errors, frequency, profiles = [], [], [], []
    for side, code in enumerate(lexicon.languages):
        correct, *shares = named[side].mean(0).tolist()
        accuracy += [("naming", code, correct), ("matching", code, float(matched[side]))]
        if isinstance(readout, Spreading):
            task = readout.task(speaker, routes[side])
            repeated = task.repetition(task.damage.phonetic_noise)
            accuracy.append(("repetition", code, float(repeated.mean())))
        errors += [(code, *each) for each in zip(OUTCOMES[1:], shares, strict=True)]
        counts = sitting[side].bincount(minlength=len(KINDS)).tolist()
        profiles.append((f"sim{speaker.life.instance + 1}", stage, code, *counts))
        if speaker.model.frequency_power:
            ranked = named[side, lexicon.zipf[side].argsort(stable=True), CORRECT]
            for band, words in zip(BANDS, ranked.tensor_split(len(BANDS)), strict=True):
                frequency.append((code, band, float(words.mean())))
    associated = forced_choice.association(speaker, options).double().mean()
    accuracy.append(("association", "", float(associated)))
    return {
        "accuracy": _rows(speaker, stage, accuracy, "task", "language", "accuracy"),
        "errors": _rows(speaker, stage, errors, "language", "outcome", "share"),
        "frequency": _rows(speaker, stage, frequency, "language", "words", "accuracy"),
        "profiles": pd.DataFrame(profiles, columns=["patient", "visit", "language", *KINDS]),
    }


def describe(speaker: Speaker, stage: int, healthy: Descriptions, tellings: int) -> pd.DataFrame:
    """The speaker's descriptions. Sources and chance are the same at every stage."""
    life, texts = speaker.life, []
    for number in range(tellings):
        source = healthy.sources[(life.instance * tellings + number) % len(healthy.sources)]
        naming, wording = numpy_stream(life.seed, life.instance, "telling", number).spawn(2)
        answers = tasks.attempt(speaker, healthy.route, healthy.words_in(source), naming)
        texts.append((source.id, healthy.retold(source, answers, wording)))
    return _rows(speaker, stage, texts, "source", "text")


def _rows(
    speaker: Speaker, stage: int, rows: Sequence[tuple[object, ...]], *names: str
) -> pd.DataFrame:
    labelled = [(speaker.life.instance, stage, *row) for row in rows]
    return pd.DataFrame(labelled, columns=[*WHEN, *names])


def score_descriptions(
    texts: pd.DataFrame, healthy: Descriptions, config: ProgressionConfig
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`texts` with `MEASURES`; and their sources' means at each of Pakhomov et al.'s levels."""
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
