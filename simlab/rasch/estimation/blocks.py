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
from simlab.rasch.estimation.fixed_effects import Estimate, fit_conditional, fit_joint
from simlab.rasch.estimation.information import among, centred_variances
from simlab.rasch.estimation.irt.likelihood import Solution, fit_marginal
from simlab.rasch.estimation.irt.structure import MAX_SIGMA, MAX_SLOPE, Specification
from simlab.rasch.estimation.margins import Margins
from simlab.rasch.estimation.population import posterior_moments
from simlab.rasch.estimation.scales import SLOPE, ItemModel, count_answers

METHODS = ("jml", "cml", "mml")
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
    """Fit the plain Rasch model to one block, with stand-ins for infinite difficulties."""
    parts = [_marginal(responses)] if method == "mml" else _fixed_effects(responses, method)
    difficulty, se = responses.trials.new_zeros(2, len(responses.items))
    estimable, estimate = difficulty.bool(), Estimate(0.0, difficulty, se)
    if parts:
        estimable, estimate = parts[0]
        difficulty[estimable], se[estimable] = estimate.difficulty, estimate.se
    if not estimable.all():
        difficulty[~estimable], se[~estimable] = _rasch_stand_ins(responses, difficulty, estimable)
    of_people = {"jml": int(responses.trials.any(1).sum()) if method == "jml" else 0, "mml": 2}
    return BlockFit(
        sum(each.log_likelihood for _, each in parts),
        len(responses.items) - 1 + of_people.get(method, 0),
        {"difficulty": difficulty, "se": se, "extreme": ~estimable},
        estimate.mean,
        estimate.sigma,
        estimate.sigma_se,
    )


def fit_marginal_block(responses: Responses, model: Specification) -> BlockFit:
    """Fit a model with a floor, slopes or ordered scores to one block.

    Without slopes the difficulties sum to zero. With them, abilities have mean 0 and SD 1.
    """
    if model.slopes and len(responses.items) < 3:
        raise UserError(
            f"Slopes need at least 3 items on a scale, and one has only {listing(responses.labels)}"
            ". Use slopes=false, or a model with fewer blocks."
        )
    solution = fit_marginal(count_answers(model.scale, responses.correct, responses.trials), model)
    estimable = _estimable(solution, responses)
    _require_finite(solution, estimable, responses.labels)
    columns, centre = _item_estimates(solution, estimable)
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
        float(solution.population.sigma),
        solution.sigma_se,
    )


def _estimable(solution: Solution, responses: Responses) -> Tensor:
    """All items but those with next to no information, which all pass or lie on the floor."""
    floor, correct, trials = solution.items.floor, responses.correct.sum(0), responses.trials.sum(0)
    guessed = correct <= trials * floor + 2 * (trials * floor * (1 - floor)).sqrt()
    informed = solution.information.diagonal()[solution.parts["location"]] > MAX_ERROR**-2
    return informed | ~(guessed | (correct == trials))


def _require_finite(solution: Solution, estimable: Tensor, labels: list[str]) -> None:
    if solution.population.sigma > 0.99 * MAX_SIGMA:
        raise _no_spread()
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


def _item_estimates(solution: Solution, estimable: Tensor) -> tuple[dict[str, Tensor], float]:
    """Difficulties, slopes and thresholds with their errors (delta method), and the centre."""
    items, structure = solution.items, solution.likelihood.structure
    location, ties = items.intercepts.nanmean(1), structure.ties
    weights = torch.zeros_like(solution.point)
    if not solution.model.slopes:  # with slopes the population sets the origin
        weights[: len(location)] = estimable.to(ties) / estimable.sum()
    centre, with_centre = weights[: len(location)] @ location, solution.covariance @ weights
    covariance = among(solution.covariance, structure.index)

    def errors(jacobian: Tensor) -> Tensor:
        own = (jacobian[:, None] @ covariance @ jacobian[..., None]).flatten()
        shared = weights @ with_centre - 2 * (jacobian * with_centre[structure.index]).sum(1)
        return (own + shared).clamp(min=0).sqrt()

    def on_scale(intercept: Tensor, jacobian: Tensor) -> tuple[Tensor, Tensor]:
        place = (intercept - centre) / items.slope
        se = errors(jacobian - place[:, None] * ties[:, SLOPE]) / items.slope.abs()
        return place, se.where(place.isfinite(), torch.nan)

    by_location = torch.eye(1, ties.shape[-1]).to(ties).expand(len(ties), -1)
    columns = dict(zip(("difficulty", "se"), on_scale(location, by_location), strict=True))
    columns["slope"] = items.slope.clone()
    if solution.model.slopes:
        columns["slope_se"] = errors(ties[:, SLOPE]).where(estimable, torch.nan)
    if items.scale != "binomial":
        for step, intercept in enumerate(items.intercepts.T):
            name = f"threshold_{step + 1}"
            columns[name], columns[f"{name}_se"] = on_scale(intercept, ties[:, step])
    return columns, float(centre)


def _fixed_effects(responses: Responses, method: str) -> list[tuple[Tensor, Estimate]]:
    """Joint or conditional ML of each part whose estimates are finite, with its mask of items."""
    fit, parts = fit_joint if method == "jml" else fit_conditional, []
    for people, items in estimable_parts(responses):
        part = responses.select(people, items)
        mask = torch.as_tensor(items, device=part.trials.device)
        parts.append((mask, fit(Margins.of(part.correct, part.trials))))
    return parts


def _marginal(responses: Responses) -> tuple[Tensor, Estimate]:
    """Perfect scorers stay, as the population accounts for them; items that all pass do not."""
    passed = responses.correct.sum(0)
    mixed = (passed > 0) & (passed < responses.trials.sum(0))
    part = responses if mixed.all() else responses.select(items=mixed)
    score = part.correct.sum(1)
    if not ((score > 0) & (score < part.trials.sum(1))).any():
        raise _no_spread()
    answers = count_answers("binomial", part.correct, part.trials)
    solution = fit_marginal(answers, Specification("binomial", part.blocks("simple"), [0.0]))
    location, sigma = solution.point[:-1], float(solution.population.sigma)
    if sigma > 0.99 * MAX_SIGMA or solution.sigma_se > MAX_SIGMA:
        raise _no_spread()
    items = torch.arange(len(location) + 1, device=location.device) < len(location)
    se, centre = centred_variances(solution.covariance, items).sqrt(), float(location.mean())
    return mixed, Estimate(
        solution.log_likelihood, location - centre, se, -centre, sigma, solution.sigma_se
    )


def _no_spread() -> UserError:
    return UserError(
        "Marginal ML cannot estimate the spread of ability: in one block everyone answered alike, "
        "or nearly everyone has all answers right or all wrong, or only one trial. Use "
        "method=jml, or a model with fewer blocks."
    )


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
