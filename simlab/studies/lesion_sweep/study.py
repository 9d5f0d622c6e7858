"""The work of `lesion_sweep`."""

from collections import defaultdict

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from simlab.dislex.assessment.outcomes import CORRECT, membership
from simlab.dislex.assessment.tasks import MEASURE, by_category, by_word, describe, score
from simlab.dislex.engine.launch import in_parallel
from simlab.dislex.lesions import sweep
from simlab.dislex.lesions.damage import Lesion, check_scale, check_strength, damage_of
from simlab.dislex.lesions.sweep import KIND, Kinds
from simlab.dislex.network.organisation import weights_in_use
from simlab.dislex.network.speaker import Speaker
from simlab.dislex.training.resources import check_memory
from simlab.errors import UserError
from simlab.studies.lesion_sweep import report
from simlab.studies.lesion_sweep.keys import LesionSweepConfig
from simlab.studies.lesion_sweep.report import Sweep
from simlab.studies.result import Context, Histogram, Result, Series
from simlab.studies.shared.speakers import inputs, method
from simlab.studies.shared.speakers.inputs import Design

SCRATCH_BYTES = 200_000_000

read = inputs.design_of


def run(config: LesionSweepConfig, context: Context) -> Result:
    """Lesion trained speakers at each site and strength, and test them."""
    design = read(config)
    found, histograms = _sweep(config, context, design, _kinds(config, design))
    parts = [method.speakers_part(config, design), *report.parts(config, found)]
    metrics = [name for part in parts for name in part.metrics]
    healthy, halves = ([n for n in metrics if n.startswith(p)] for p in ("healthy_", "half_loss_"))
    return Result.from_parts(
        parts,
        title="Lesion sweep",
        main_table="sweep",
        objective="mean_accuracy",
        headline=[*halves[:2], *healthy[:2]],
        histograms=histograms,
        series=[
            Series(
                "accuracy_by_strength_x1000/{}_{}/{}_{}".format(*key),
                (1000 * curve.strength).round().astype(int).tolist(),
                curve.accuracy.tolist(),
            )
            for key, curve in found.means.groupby(KIND + MEASURE, sort=False)
        ],
    )


def _kinds(config: LesionSweepConfig, design: Design) -> Kinds:
    lesion, kinds = config.lesion, Kinds()
    check_scale(design.lexicon, lesion.scale_l2)
    for site in lesion.cut:
        design.layout.site(site, "lesion.cut")
    for site in lesion.sites or design.layout.sites:
        on_map = isinstance(design.layout.site(site)[0], int)
        for name in lesion.damage:
            if not (damage := damage_of(name)).suits(on_map):
                if lesion.sites:
                    raise UserError(f"{name} cannot damage {site}. Choose other lesion.sites.")
                continue
            default = sweep.default_strengths(site, damage, config.model.pathway_rate)
            kinds[site, name] = sorted(set(lesion.strengths or default))
            try:
                check_strength(damage, kinds[site, name][-1])
            except UserError as error:
                other = "" if name == "noise" else ", or keep to lesion.damage=noise"
                raise UserError(f"lesion.strengths: {error} Lower it{other}.") from None
    if not kinds:
        raise UserError(f"{lesion.damage[0]} must define on_map, on_pathway or both.")
    return kinds


def _sweep(
    config: LesionSweepConfig, context: Context, design: Design, kinds: Kinds
) -> tuple[Sweep, list[Histogram]]:
    lexicon, lives = design.lexicon, design.lives
    tasks = describe(lexicon, design.layout.tasks)
    conditions = sweep.conditions(tasks, kinds)
    detailed = len(membership(lexicon)[0]) + (len(lexicon) if config.per_word else 0)
    inputs.check_rows(
        len(conditions) * (len(lives) + min(config.detail, len(lives)) * detailed),
        "Lower instances or detail, or give fewer sites, kinds of damage or strengths.",
    )
    check_memory(lexicon, design.model, 2)  # a lesion takes about as much as its speaker
    baselines, categories, words, histograms = [], [], [], list[Histogram]()
    rates = defaultdict[str, np.ndarray](lambda: np.empty((len(lives), len(conditions))))
    for batch in inputs.trained(config, context, lexicon, lives):
        histograms = histograms or _histograms(batch[0])
        for instance, healthy, outcomes in (_test(config, kinds, speaker) for speaker in batch):
            baselines.append((healthy == CORRECT).double().mean(1).numpy())
            for name, values in sweep.outcome_rates(lexicon, outcomes, healthy).items():
                rates[name][instance] = values
            if instance < config.detail:
                labels = inputs.of_instance(instance, inputs.compact(conditions))
                categories.append(by_category(lexicon, labels, outcomes, healthy))
                words += [by_word(lexicon, labels, outcomes)] if config.per_word else []
            context.progress("Lesioning speakers", instance + 1, len(lives))
    measures = pd.MultiIndex.from_frame(tasks)
    levels = pd.Series(np.mean(baselines, 0), measures, name="accuracy")
    means = conditions.assign(
        **{name: values.mean(0) for name, values in rates.items()},
        sd=pd.DataFrame(rates["accuracy"], copy=False).std(),
    )
    found = Sweep(
        lexicon=lexicon,
        layout=design.layout,
        table=inputs.by_instance(conditions, **rates),
        means=means,
        healthy=levels,
        halves=sweep.half_loss(means, levels),
        moderate=sweep.moderate(design.layout, means, levels, config.lesion.cut),
        categories=pd.concat(categories),
        words=pd.concat(words) if words else None,
    )
    return found, histograms


def _test(config: LesionSweepConfig, kinds: Kinds, speaker: Speaker) -> tuple[int, Tensor, Tensor]:
    """The instance, and each word's outcome when healthy and in every condition."""
    healthy, scales = score(speaker), (config.lesion.scale_l1, config.lesion.scale_l2)
    for site in config.lesion.cut:
        speaker = Lesion(speaker, site, "diffuse").at(1)
    before = score(speaker) if config.lesion.cut else healthy

    def test(kind: tuple[str, str]) -> Tensor:
        return sweep.outcomes_at(Lesion(speaker, *kind), kinds[kind], scales, before)

    largest = max(each.strengths.nbytes for each in speaker.pathways.values())
    threads = SCRATCH_BYTES // (8 * largest)  # each holds several pathways
    outcomes = in_parallel(test, kinds, speaker.device, threads)
    return speaker.life.instance, healthy, torch.cat(outcomes)


def _histograms(speaker: Speaker) -> list[Histogram]:
    weights = weights_in_use(speaker).items()
    return [Histogram(f"weights/{name}", each, speaker.life.epochs) for name, each in weights]
