"""The work of `lesion_sweep`."""

from collections import defaultdict

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from simlab.dislex.assessment.outcomes import CORRECT, membership
from simlab.dislex.assessment.tasks import by_category, by_word, describe, score
from simlab.dislex.engine.launch import in_parallel
from simlab.dislex.lesions import sweep
from simlab.dislex.lesions.damage import (
    Lesion,
    check_scale,
    check_site,
    check_strength,
    damage_of,
    sites_of,
)
from simlab.dislex.lesions.sweep import KIND, MEASURE, Kinds
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.model import Life
from simlab.dislex.network.speaker import Speaker
from simlab.dislex.training.resources import check_memory
from simlab.errors import UserError
from simlab.studies.acquisition.report import history_section
from simlab.studies.lesion_sweep import report
from simlab.studies.lesion_sweep.keys import LesionSweepConfig
from simlab.studies.lesion_sweep.report import Sweep
from simlab.studies.result import Context, Result, Series
from simlab.studies.shared.speakers import inputs, method

SCRATCH_BYTES = 200_000_000


def run(config: LesionSweepConfig, context: Context) -> Result:
    """Lesion trained speakers at each site and strength, and test them."""
    lexicon, history = inputs.lexicon_of(config), inputs.history_of(config)
    kinds, lives = _kinds(config, lexicon), inputs.lives_of(config, config.speaker, history)
    found = _sweep(config, context, lexicon, lives, kinds)
    sections = report.sections(found)
    return Result(
        title="Lesion sweep",
        finding=report.finding(found),
        sections=[*sections, history_section(history)] if history else sections,
        main_table="sweep",
        metrics=_metrics(kinds, found),
        objective="mean_accuracy",
        method=[
            *method.speaker_method(config, lexicon, lives[0], history),
            report.method(config.lesion),
        ],
        notices=[
            *report.notices(config, found),
            *method.speaker_notices(config, lexicon, lives[0], history),
        ],
        series=[
            Series(
                "accuracy_by_strength_x1000/{}_{}/{}_{}".format(*key),
                (1000 * curve.strength).round().astype(int).tolist(),
                curve.accuracy.tolist(),
            )
            for key, curve in found.means.groupby(KIND + MEASURE, sort=False)
        ],
    )


def _kinds(config: LesionSweepConfig, lexicon: Lexicon) -> Kinds:
    lesion, kinds = config.lesion, Kinds()
    check_scale(lexicon, lesion.scale_l2)
    for site in lesion.sites or sites_of(lexicon):
        check_site(lexicon, site)
        for name in lesion.damage:
            if not (damage := damage_of(name)).suits(on_map=site.endswith("_map")):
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
    config: LesionSweepConfig, context: Context, lexicon: Lexicon, lives: list[Life], kinds: Kinds
) -> Sweep:
    conditions = sweep.conditions(lexicon, kinds)
    detailed = len(membership(lexicon)[0]) + (len(lexicon) if config.per_word else 0)
    inputs.check_rows(
        len(conditions) * (len(lives) + min(config.detail, len(lives)) * detailed),
        "Lower instances or detail, or give fewer sites, kinds of damage or strengths.",
    )
    check_memory(lexicon, inputs.model_of(config), 2)  # a lesion takes about as much as its speaker
    baselines, categories, words = [], [], []
    rates = defaultdict[str, np.ndarray](lambda: np.empty((len(lives), len(conditions))))
    for batch in inputs.trained(config, context, lexicon, lives):
        for instance, healthy, outcomes in (_test(config, kinds, speaker) for speaker in batch):
            baselines.append((healthy == CORRECT).double().mean(1).numpy())
            for name, values in sweep.outcome_rates(lexicon, outcomes, healthy).items():
                rates[name][instance] = values
            if instance < config.detail:
                labels = inputs.of_instance(instance, inputs.compact(conditions))
                categories.append(by_category(lexicon, labels, outcomes, healthy))
                words += [by_word(lexicon, labels, outcomes)] if config.per_word else []
            context.progress("Lesioning speakers", instance + 1, len(lives))
    measures = pd.MultiIndex.from_frame(describe(lexicon))
    levels = pd.Series(np.mean(baselines, 0), measures, name="accuracy")
    means = conditions.assign(
        **{name: values.mean(0) for name, values in rates.items()},
        sd=pd.DataFrame(rates["accuracy"], copy=False).std(),
    )
    return Sweep(
        lexicon=lexicon,
        table=inputs.by_instance(conditions, **rates),
        means=means,
        healthy=levels,
        halves=sweep.half_loss(means, levels),
        moderate=sweep.moderate(lexicon, means, levels),
        categories=pd.concat(categories),
        words=pd.concat(words) if words else None,
    )


def _test(config: LesionSweepConfig, kinds: Kinds, speaker: Speaker) -> tuple[int, Tensor, Tensor]:
    """The instance, and each word's outcome when healthy and in every condition."""
    healthy, scales = score(speaker), (config.lesion.scale_l1, config.lesion.scale_l2)

    def test(kind: tuple[str, str]) -> Tensor:
        return sweep.outcomes_at(Lesion(speaker, *kind), kinds[kind], scales, healthy)

    threads = SCRATCH_BYTES // (32 * speaker.model.units**2)  # each holds several pathways
    outcomes = in_parallel(test, kinds, speaker.device, threads)
    return speaker.life.instance, healthy, torch.cat(outcomes)


def _metrics(kinds: Kinds, found: Sweep) -> dict[str, float]:
    """The means are over every lesion of the sweep; a half loss is of the worst measure."""
    worst, means = found.halves.groupby(KIND).half_loss.min(), found.means
    return {
        "mean_accuracy": float(means.accuracy.mean()),
        **inputs.accuracy_metrics(found.lexicon, means.groupby(MEASURE).accuracy.mean(), "mean_"),
        **inputs.accuracy_metrics(found.lexicon, found.healthy, "healthy_"),
        **{f"half_loss_{'_'.join(kind)}": float(worst.get(kind, "nan")) for kind in kinds},
    }
