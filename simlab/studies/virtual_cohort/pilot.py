"""Independent studies drawn from a saved Rasch calibration, so that a pilot sizes the next."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from simlab.errors import UserError
from simlab.rasch.data.responses import Responses
from simlab.rasch.estimation.calibration import RaschCalibration
from simlab.rasch.estimation.scales import ItemModel
from simlab.rasch.mixture.calibration import MixtureCalibration
from simlab.rasch.scoring.saved import load_calibration
from simlab.seeds import numpy_stream
from simlab.studies.result import Part
from simlab.studies.shared.comprehension.inputs import CALIBRATION_FILE
from simlab.studies.virtual_cohort.battery import spread
from simlab.studies.virtual_cohort.keys import POPULATIONS, PilotConfig, VirtualCohortConfig
from simlab.studies.virtual_cohort.measures import abilities
from simlab.studies.virtual_cohort.power import Recruits, check_work, lengths_of
from simlab.tables import Column, read_table

CONTRASTS = {"task": "task_contrast", "sentence_group": "sentence_group_contrast"}
LEFT_OUT = (
    "The studies are simulated, and their people answer exactly as the calibration's model says. "
    "That leaves out misfit, dropout, and fatigue or learning over repeated trials."
)


@dataclass(frozen=True, eq=False)
class Pilot:
    """Two groups, each with its own items' curves, and abilities that are N(0, σ²)."""

    items: pd.DataFrame
    models: list[tuple[ItemModel, ItemModel]]  # for each population
    sigma: np.ndarray  # [populations]
    is_mixture: bool
    groups: str  # who is compared, as a phrase
    method: str
    notices: list[str]

    def recruits(self, config: VirtualCohortConfig) -> list[Callable[[], Recruits]]:
        """For each length of test, what simulates its studies."""
        check_work(config.power, len(self.items))
        lengths = lengths_of(config, len(self.items))
        return [partial(self._tested, config, length) for length in lengths]

    def part(self, config: VirtualCohortConfig) -> Part:
        """What the report says of the pilot."""
        items = len(self.items)
        longest = lengths_of(config, items)[-1]
        # A calibration does not hold the pilot's own length, which may be one trial an item.
        length = (
            f"The size in the finding is for {longest:,} trials, or {longest // items} of each of "
            f"the {items} items, and a shorter test needs more people. Set power.lengths to your "
            f"own test's trials: {items} if it gives each item once."
        )
        notices = [LEFT_OUT, length if config.power.lengths is None and longest > items else ""]
        return Part((), "(Simulated studies.)", self.method, [*notices, *self.notices])

    def _tested(self, config: VirtualCohortConfig, length: int) -> Recruits:
        shape = (config.power.replicates, 2, max(config.power.sizes))
        studies, populations = np.arange(np.prod(shape)), len(self.sigma)
        own = numpy_stream(config.seed, "abilities").standard_normal(shape)
        stream = numpy_stream(config.seed, "answers")
        trials = spread(self.items, length)
        given, counts = trials > 0, trials[trials > 0].numpy()
        scores = np.empty((*shape, len(counts)))
        for turn, pair in enumerate(self.models):
            rows = slice(turn, None, populations)
            for group, model in enumerate(pair):
                ability = own[rows, group] * self.sigma[turn]
                scores[rows, group] = _scores(model.take(given), ability, counts, stream)
        correct = torch.from_numpy(scores).flatten(0, 2)
        highest = self.models[0][0].intercepts.isfinite().sum(1) * trials
        responses = Responses(
            correct,
            highest[given].double().expand_as(correct),
            tuple(map(str, studies)),
            self.items[given.numpy()].reset_index(drop=True),
        )
        # Under the simple model the groups differ in ability and in nothing else.
        measures = abilities(responses, CONTRASTS if self.is_mixture else {})
        classed = responses if self.is_mixture else None
        return Recruits(length, measures, studies.reshape(shape), classed, populations)


def _scores(
    model: ItemModel, ability: np.ndarray, trials: np.ndarray, stream: np.random.Generator
) -> np.ndarray:
    """Total scores ``[..., items]`` over each item's trials, for abilities ``[...]``."""
    chances = model.log_probabilities(torch.from_numpy(ability).flatten()).exp_().numpy()
    chances = chances.reshape(*ability.shape, *chances.shape[1:])
    if model.scale == "binomial":
        return stream.binomial(trials, chances[..., 1].clip(max=1))
    chances /= chances.sum(-1, keepdims=True)
    return stream.multinomial(trials, chances) @ np.arange(chances.shape[-1])


def load_pilot(path: Path, config: PilotConfig) -> Pilot:
    """The two groups that a calibration implies, from its file or the folder of its run."""
    path = path / CALIBRATION_FILE if path.is_dir() else path
    calibration = load_calibration(path)
    notices = ["The calibration itself comes from simulated data."] if calibration.simulated else []
    if isinstance(calibration, MixtureCalibration):
        if config != PilotConfig(classes=config.classes):
            raise UserError(
                f"{path} is of a mixture, whose classes set the groups' difference. Leave out "
                "pilot.effect, pilot.mean and pilot.sd, or fit model=simple."
            )
        return _from_mixture(calibration, config, notices)
    if len(calibration.blocks) > 1:
        raise UserError(
            f"{path} is of model={calibration.model}, which does not say how a person's abilities "
            "go together. Fit model=simple or model=mixture, or one task with where.task=NAME."
        )
    return _from_simple(calibration, config, path, notices)


def _from_mixture(mixture: MixtureCalibration, config: PilotConfig, notices: list[str]) -> Pilot:
    draws, classes = mixture.weights.shape
    first, second = config.classes
    if max(first, second) > classes:
        raise UserError(
            f"pilot.classes=[{first},{second}]: the calibration's classes go up to {classes}. "
            "Choose among those, or fit more classes."
        )
    if not mixture.converged:
        notices.append("The calibration's fit did NOT converge. Refit it before using the sizes.")
    shares = mixture.weights.mean(0)[[first - 1, second - 1]].tolist()
    notices.append(
        "Each group is taken to be exactly one class. Real groups that mix the classes need more "
        "people, and the classes of a small pilot lie further apart than they will next time."
    )
    populations = np.linspace(0, draws - 1, POPULATIONS).astype(int)
    logits = mixture.logits.double()
    floor = torch.zeros_like(logits[:, 0]) if mixture.floor is None else mixture.floor.double()

    def curves(draw: int, number: int) -> ItemModel:
        slope = torch.ones_like(floor[draw])
        return ItemModel.of("binomial", -logits[draw, number - 1, :, None], slope, floor[draw])

    return Pilot(
        mixture.items,
        [(curves(draw, first), curves(draw, second)) for draw in populations],
        mixture.sigma.numpy()[populations],
        True,
        f"class {first} from class {second}",
        f"The groups are the pilot's classes {first} and {second}, which hold {shares[0]:.0%} and "
        f"{shares[1]:.0%} of its population. Every study has new people. The studies take turns "
        f"among {POPULATIONS} posterior draws, so the intervals carry the pilot's uncertainty.",
        notices,
    )


def _from_simple(
    simple: RaschCalibration, config: PilotConfig, path: Path, notices: list[str]
) -> Pilot:
    mean, sd = config.mean, config.sd
    if mean is None or sd is None:
        own = _population(simple, path)
        mean, sd = own[0] if mean is None else mean, own[1] if sd is None else sd
    if not sd > 0:
        raise UserError(f"{path}: its people differ no more than by chance. Give pilot.sd.")
    known, gap = simple.difficulty.isfinite(), config.effect * sd
    higher, lower = (
        replace(simple, difficulty=simple.difficulty - centre).item_model.take(known)
        for centre in (mean + gap / 2, mean - gap / 2)
    )
    return Pilot(
        simple.items[known.numpy()].reset_index(drop=True),
        [(higher, lower)],
        np.array([sd]),
        False,
        f"two groups whose abilities differ by {config.effect:g} SD",
        f"Abilities are normal with an SD of {sd:.2f} logits, in two groups whose means lie "
        f"{gap:.2f} logits apart around {mean:.2f}. Every study has new people. These figures and "
        "the items' parameters, with any floor and slopes, are taken as known, so the intervals "
        "are the simulation's error alone.",
        [*notices, "The groups' difference is pilot.effect, which is yours to choose."],
    )


def _population(simple: RaschCalibration, path: Path) -> tuple[float, float]:
    """The mean and SD of ability. Only marginal ML saves them; else the run's persons.csv does."""
    if simple.method == "mml":
        return float(simple.mean), float(simple.sigma)
    persons = path.with_name("persons.csv")
    if not persons.exists():
        raise UserError(
            f"{path} was fitted with method={simple.method}, so it does not hold the abilities' "
            "mean and SD. Keep it beside its run's persons.csv, refit with method=mml, or give "
            "pilot.mean and pilot.sd."
        )
    table = read_table(persons, [Column(name, "number", blank=True) for name in ("ability", "se")])
    true_variance = table["ability"].var() - (table["se"] ** 2).mean()
    return float(table["ability"].mean()), float(np.sqrt(max(true_variance, 0)))
