"""The work of `progression`."""

from collections import defaultdict
from dataclasses import asdict, replace

import pandas as pd

from simlab.dislex.assessment.spreading import LESIONS, Impairment
from simlab.dislex.lesions.progression import ATROPHY, VARIANTS, Disease, decline
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.histories import epoch_at
from simlab.errors import UserError
from simlab.studies.progression import report
from simlab.studies.progression.keys import ProgressionConfig
from simlab.studies.progression.stages import MEASURES, describe, score_descriptions, take_tests
from simlab.studies.result import Context, Part, Result, Series
from simlab.studies.shared.descriptions import Descriptions
from simlab.studies.shared.speakers.inputs import design_of, trained
from simlab.studies.shared.speakers.method import speakers_part

MAX_TEXTS = 50_000


def run(config: ProgressionConfig, context: Context) -> Result:
    """Train speakers, let the disease take its course, and test them at every stage."""
    design, disease = design_of(config), _disease(config)
    lexicon, lives, healthy = design.lexicon, design.lives, _descriptions(config, design.lexicon)
    found, epochs = defaultdict(list), epoch_at(config.years / config.stages)
    for batch in trained(config, context, lexicon, lives):
        for speaker in batch:
            for stage, patient in enumerate(decline(speaker, disease, config.stages, epochs)):
                for name, rows in take_tests(patient, stage, config.options).items():
                    found[name].append(rows)
                if healthy:
                    found["texts"].append(describe(patient, stage, healthy, config.tellings))
            context.progress("Following the disease", speaker.life.instance + 1, config.instances)
    tables = {name: pd.concat(rows, ignore_index=True) for name, rows in found.items()}
    curves, speech = (
        _curves(tables["accuracy"], lexicon.languages),
        Part(notices=report.NO_SPEECH if config.tellings else ""),
    )
    if healthy:
        texts, levels = score_descriptions(tables["texts"], healthy, config)
        curves |= {name: texts.groupby("stage")[name].mean() for name in MEASURES}
        speech = report.speech(texts, levels, healthy, config)
    parts = [
        report.tests(tables, disease, config),
        report.frequency(tables["frequency"], config),
        speech,
        Part(metrics={f"last_{name}": float(curve.iloc[-1]) for name, curve in curves.items()}),
    ]
    given = any(getattr(config.disease, name) is not None for name in LESIONS)
    kind = "damage as given" if given else f"{config.variant} variant"
    return Result.from_parts(
        [speakers_part(config, design), *parts],
        title=f"Progression of a simulated aphasia ({kind})",
        main_table="progression",
        objective="last_naming_l1",
        headline=["last_matching_l1", "last_repetition_l1"],
        series=[
            Series(f"stages/{name}", curve.index.tolist(), curve.tolist())
            for name, curve in curves.items()
        ],
    )


def _descriptions(config: ProgressionConfig, lexicon: Lexicon) -> Descriptions | None:
    """The healthy descriptions, if any are wanted and have words of the lexicon."""
    if not config.tellings:
        return None
    if (texts := config.instances * (config.stages + 1) * config.tellings) > MAX_TEXTS:
        raise UserError(
            f"That is {texts:,} descriptions; the limit is {MAX_TEXTS:,}. Lower tellings."
        )
    healthy = Descriptions.deal(lexicon, config.description, config.seed)
    return healthy if healthy and healthy.sources and healthy.coverage else None


def _disease(config: ProgressionConfig) -> Disease:
    given = {name: value for name, value in asdict(config.disease).items() if value is not None}
    spreading, disease = config.model.readout == "spreading", VARIANTS[config.variant]
    if config.variant == "semantic" and ("spread" in given or not spreading):
        disease = ATROPHY
    disease = replace(disease, **given)
    if not spreading and disease.impairment(1) != Impairment():
        raise UserError("Lexical, phonological and retrieval damage need dislex=spreading.")
    return disease


def _curves(accuracy: pd.DataFrame, languages: tuple[str, ...]) -> dict[str, pd.Series]:
    """Each task's mean at each stage, named by L1 and L2 so that any two lexicons compare."""
    sides = {"": ""} | {code: f"_l{side}" for side, code in enumerate(languages, 1)}
    names = accuracy.task + accuracy.language.map(sides)
    means = accuracy.groupby(["stage", names]).accuracy.mean().unstack()
    return {name: means[name] for name in means}
