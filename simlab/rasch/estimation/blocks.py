"""The fit of one block of items, and its estimates on the scale that is reported."""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from simlab.errors import UserError, listing
from simlab.rasch.data.design import estimable_parts
from simlab.rasch.data.responses import Responses
from simlab.rasch.estimation.abilities import own_ability, solve_ability
from simlab.rasch.estimation.calibration import counted_cells
from simlab.rasch.estimation.conditional import fit_conditional
from simlab.rasch.estimation.irt.likelihood import Solution, fit_wider
from simlab.rasch.estimation.irt.structure import MAX_SLOPE, Specification
from simlab.rasch.estimation.joint import fit_joint
from simlab.rasch.estimation.likelihood import Estimate, Margins
from simlab.rasch.estimation.marginal import MAX_SIGMA, fit_marginal, no_spread
from simlab.rasch.estimation.population import posterior_moments
from simlab.rasch.estimation.scales import SLOPE, ItemModel, count_answers

METHODS = {"jml": fit_joint, "cml": fit_conditional, "mml": fit_marginal}
#: An item whose answers leave its log-odds less certain than this has no usable difficulty.
MAX_ERROR = 3.0


@dataclass(frozen=True, eq=False)
class BlockFit:
    """A block's estimates. ``columns`` are tensors ``[items]``, named as in the table of items."""

    log_likelihood: float  # without binomial coefficients
    parameters: int
    columns: dict[str, Tensor] = field(repr=False)
    mean: float
    sigma: float
    sigma_se: float


def fit_rasch_block(responses: Responses, method: str) -> BlockFit:
    """Fit the plain Rasch model to a table in which every item has trials.

    Args:
        responses: One block.
        method: A key of `METHODS`.

    Returns:
        The estimates, with stand-ins for the items that have no finite difficulty.
    """
    parts = _marginal_part(responses) if method == "mml" else _joint_parts(responses)
    estimates = [METHODS[method](margins) for _, margins in parts]
    difficulty, se = responses.trials.new_zeros(2, len(responses.items))
    estimable, estimate = difficulty.bool(), Estimate(0.0, difficulty, se)
    if parts:
        estimable, estimate = parts[0][0], estimates[0]
        difficulty[estimable], se[estimable] = estimate.difficulty, estimate.se
    if not estimable.all():
        difficulty[~estimable], se[~estimable] = _rasch_stand_ins(responses, difficulty, estimable)
    of_people = {"jml": int(responses.trials.any(1).sum()) if method == "jml" else 0, "mml": 2}
    return BlockFit(
        sum(each.log_likelihood for each in estimates),
        len(responses.items) - 1 + of_people.get(method, 0),
        {"difficulty": difficulty, "se": se, "extreme": ~estimable},
        estimate.mean,
        estimate.sigma,
        estimate.sigma_se,
    )


def fit_wider_block(responses: Responses, model: Specification) -> BlockFit:
    """Fit a model with a floor, slopes or ordered scores.

    Without slopes the difficulties sum to zero. With them, abilities have mean 0 and SD 1.

    Args:
        responses: One block, in which every item has trials.
        model: What to fit.

    Returns:
        The estimates, with stand-ins for the items that have no usable difficulty.
    """
    if model.slopes and len(responses.items) < 3:
        raise UserError(
            f"Slopes need at least 3 items on a scale, and one has only {listing(responses.labels)}"
            ". Use slopes=false, or a model with fewer blocks."
        )
    solution = fit_wider(count_answers(model.scale, responses.correct, responses.trials), model)
    sigma, covariance = float(solution.population.sigma), solution.covariance()
    estimable = _estimable(solution, responses)
    _require_finite(solution, estimable, responses.labels)
    columns, centre = _item_estimates(solution, covariance, estimable)
    if not estimable.all():
        slope = columns["slope"][estimable].median()
        ability = slope * posterior_moments(*solution.posterior())[0]
        failed = solution.items.intercepts[~estimable, 0] > 0
        trials = responses.trials[:, ~estimable].T
        place, se = _stand_ins(trials.sum(1) * failed, trials, ability)
        columns["difficulty"][~estimable] = place / slope - centre
        columns["se"][~estimable], columns["slope"][~estimable] = se / slope, slope
    return BlockFit(
        solution.log_likelihood,
        len(solution.point),
        columns | {"floor": solution.items.floor, "extreme": ~estimable},
        -centre,
        sigma,
        np.nan if model.slopes else sigma * float(covariance[-1, -1].sqrt()),
    )


def _estimable(solution: Solution, responses: Responses) -> Tensor:
    """All items but those with next to no information, which all pass or lie on the floor."""
    floor, correct, trials = solution.items.floor, responses.correct.sum(0), responses.trials.sum(0)
    guessed = correct <= trials * floor + 2 * (trials * floor * (1 - floor)).sqrt()
    informed = solution.information.diagonal()[solution.parts["location"]] > MAX_ERROR**-2
    return informed | ~(guessed | (correct == trials))


def _require_finite(solution: Solution, estimable: Tensor, labels: list[str]) -> None:
    if solution.population.sigma > 0.99 * MAX_SIGMA:
        raise no_spread()
    if not estimable.any():
        raise UserError(
            "No item has a usable difficulty: each is passed by everyone, or no more often than "
            "the floor gives. Check floor and chance, or use floor=none."
        )
    steep = (solution.items.slope.abs() > 0.8 * MAX_SLOPE) & estimable
    if steep.any():
        raise UserError(
            f"The slope of {listing(np.array(labels)[steep.cpu().numpy()])} runs away to infinity: "
            "the other items predict its answers perfectly, as happens with few people or with an "
            "item entered twice. Leave it out with where.item='!NAME', or use slopes=false."
        )


def _item_estimates(
    solution: Solution, covariance: Tensor, estimable: Tensor
) -> tuple[dict[str, Tensor], float]:
    """Difficulties, slopes and thresholds with their errors (delta method), and the centre."""
    items, ties = solution.items, solution.likelihood.structure.ties
    covariance = covariance[: ties.shape[-1], : ties.shape[-1]]
    weights = estimable.to(ties) / estimable.sum()
    if solution.model.slopes:  # the population sets the origin, so the items are not centred
        weights = torch.zeros_like(weights)
    location = items.intercepts.nanmean(1)
    by_location = torch.eye(len(ties), ties.shape[-1]).to(ties)

    def errors(jacobian: Tensor) -> Tensor:
        return ((jacobian @ covariance) * jacobian).sum(1).sqrt()

    def on_scale(intercept: Tensor, jacobian: Tensor) -> tuple[Tensor, Tensor]:
        place = (intercept - weights @ location) / items.slope
        jacobian = jacobian - weights @ by_location - place[:, None] * ties[:, SLOPE]
        return place, errors(jacobian) / items.slope.abs()

    columns = dict(zip(("difficulty", "se"), on_scale(location, by_location), strict=True))
    columns["slope"] = items.slope.clone()
    if solution.model.slopes:
        columns["slope_se"] = errors(ties[:, SLOPE]).where(estimable, torch.nan)
    if items.scale != "binomial":
        for step, intercept in enumerate(items.intercepts.T):
            name = f"threshold_{step + 1}"
            columns[name], columns[f"{name}_se"] = on_scale(intercept, ties[:, step])
    return columns, float(weights @ location)


def _joint_parts(responses: Responses) -> list[tuple[Tensor, Margins]]:
    parts = []
    for people, items in estimable_parts(responses):
        part = responses.select(people, items)
        mask = torch.as_tensor(items, device=part.trials.device)
        parts.append((mask, Margins.of(part.correct, part.trials)))
    return parts


def _marginal_part(responses: Responses) -> list[tuple[Tensor, Margins]]:
    """Perfect scorers stay, as the population accounts for them; items that all pass do not."""
    margins = Margins.of(responses.correct, responses.trials)
    mixed = (margins.item_score > 0) & (margins.item_score < margins.size @ margins.trials)
    if not mixed.all():
        margins = Margins.of(responses.correct[:, mixed], responses.trials[:, mixed])
    return [(mixed, margins)]


def _rasch_stand_ins(
    responses: Responses, difficulty: Tensor, estimable: Tensor
) -> tuple[Tensor, Tensor]:
    tested = responses.select(people=responses.trials.sum(1) > 0)
    zero = torch.zeros_like(difficulty)
    items = ItemModel.of("binomial", difficulty[:, None], zero + 1, zero)
    ability = own_ability(items, *counted_cells(tested.correct, tested.trials, estimable))[0]
    trials = tested.trials[:, ~estimable].T
    place, se = _stand_ins(trials.sum(1) - tested.correct[:, ~estimable].sum(0), trials, ability)
    return place - (0 if estimable.any() else place.mean()), se


def _stand_ins(wrong: Tensor, trials: Tensor, ability: Tensor) -> tuple[Tensor, Tensor]:
    """Finite difficulties and errors from ``trials[items, people]``: Warm's with roles swapped."""
    place = solve_ability(wrong, trials, ability)
    p = torch.sigmoid(ability - place[:, None])
    return place, (trials * p * (1 - p)).sum(1).rsqrt()
