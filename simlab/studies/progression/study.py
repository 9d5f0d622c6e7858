"""The work of `progression`."""

from dataclasses import asdict, replace

import pandas as pd

from simlab.dislex.lesions.progression import VARIANTS, Disease, decline
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.histories import epoch_at
from simlab.errors import UserError
from simlab.studies.progression import report
from simlab.studies.progression.keys import ProgressionConfig
from simlab.studies.progression.stages import MEASURES, Record, score_descriptions
from simlab.studies.result import Context, Result, Series
from simlab.studies.shared.descriptions import Descriptions
from simlab.studies.shared.speakers.inputs import history_of, lexicon_of, lives_of, trained
from simlab.studies.shared.speakers.method import speaker_method, speaker_notices

MAX_TEXTS = 50_000


def run(config: ProgressionConfig, context: Context) -> Result:
    """Train speakers, let the disease take its course, and test them at every stage."""
    lexicon, disease, history = lexicon_of(config), _disease(config), history_of(config)
    lives, healthy = lives_of(config, config.speaker, history), _descriptions(config, lexicon)
    record, epochs = Record(), epoch_at(config.years / config.stages)
    for batch in trained(config, context, lexicon, lives):
        for speaker in batch:
            for stage, patient in enumerate(decline(speaker, disease, config.stages, epochs)):
                record.test(patient, stage, config.options)
                if healthy:
                    record.describe(patient, stage, healthy, config.tellings)
            context.progress("Following the disease", speaker.life.instance + 1, config.instances)
    accuracy, errors, frequency, texts = record.tables()
    sections = [report.tests_section(accuracy, errors, config)]
    sections += report.frequency_sections(frequency, config)
    curves = _curves(accuracy, lexicon.languages)
    if healthy:
        texts, levels = score_descriptions(texts, healthy, config)
        curves |= {name: texts.groupby("stage")[name].mean() for name in MEASURES}
        sections.append(report.speech_section(texts, levels, healthy))
    usual = replace(disease, spread="diffuse") == VARIANTS[config.variant]
    kind = f"{config.variant} variant" if usual else "damage as given"
    life = config, lexicon, lives[0], history
    return Result(
        title=f"Progression of a simulated aphasia ({kind})",
        finding=report.finding(accuracy, errors, curves.get("core_lexicon"), config),
        sections=sections,
        main_table="progression",
        metrics={f"last_{name}": float(curve.iloc[-1]) for name, curve in curves.items()},
        objective="last_naming_l1",
        method=[*speaker_method(*life), *report.method(config, disease, healthy)],
        notices=[*report.notices(config, healthy), *speaker_notices(*life)],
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
    disease = replace(VARIANTS[config.variant], **given)
    if (disease.lexical or disease.phonological) and config.model.readout != "spreading":
        raise UserError("Lexical and phonological damage need dislex=spreading.")
    return disease


def _curves(accuracy: pd.DataFrame, languages: tuple[str, ...]) -> dict[str, pd.Series]:
    """Each task's mean at each stage, named by L1 and L2 so that any two lexicons compare."""
    sides = {"": ""} | {code: f"_l{side}" for side, code in enumerate(languages, 1)}
    names = accuracy.task + accuracy.language.map(sides)
    means = accuracy.groupby(["stage", names]).accuracy.mean().unstack()
    return {name: means[name] for name in means}
