"""Predictors of ability and of difficulty: latent regression and the linear logistic test model.

    logit p = x_person·γ + ε + x_item·β,   ε ~ N(0, σ²)

Every effect is on the log-odds of a correct answer, so one that makes items harder is negative.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from scipy import special
from torch import Tensor

from simlab.errors import UserError, listing, suggestion
from simlab.rasch.data.responses import Responses
from simlab.rasch.estimation.information import among, centred_variances
from simlab.rasch.estimation.irt.likelihood import Solution, fit_marginal
from simlab.rasch.estimation.irt.structure import Specification
from simlab.rasch.estimation.population import posterior_moments
from simlab.rasch.estimation.scales import count_answers
from simlab.stats.intervals import critical_value

#: With a larger error, in logits for one SD of a term, its effect is on its way to infinity.
MAX_ERROR = 5.0


@dataclass(frozen=True, eq=False)
class Regression:
    """One block's model with predictors."""

    effects: pd.DataFrame  # term, estimate, se, of, se_sampled, df, low, high, p
    log_likelihood: float  # with binomial coefficients
    parameters: int
    sigma: float  # of ability, beyond what the predictors explain
    item_sd: float  # of the items' log-odds, beyond what the predictors explain
    left_out: list[str]  # people who lack a predictor


@dataclass(frozen=True, eq=False)
class Terms:
    """Predictors as columns with mean 0 and SD 1."""

    names: list[str]
    values: Tensor  # [rows, terms]
    unit: Tensor  # [terms]: the SD before scaling


def regress(
    responses: Responses,
    model: Specification,
    person_predictors: Sequence[str],
    item_predictors: Sequence[str],
) -> Regression:
    """Fit a block with predictors from its covariates and items, less people who lack one."""
    covariates = _columns(responses.covariates, person_predictors, "person", len(responses.people))
    known = covariates.notna().all(axis=1).to_numpy()
    used = known & responses.trials.any(1).cpu().numpy()
    left_out = list(dict.fromkeys(np.array(responses.people, dtype=object)[~known]))
    responses, like = responses.select(people=used), responses.trials
    of_people = _terms(covariates[used], "person", like)
    properties = _columns(responses.items, item_predictors, "item", len(responses.items))
    if (unknown := properties.isna().any(axis=1)).any():
        absent = listing(np.array(responses.labels)[unknown])
        raise UserError(f"item_predictors: there is no value for {absent}. Give every item one.")
    of_items = _terms(properties, "item", like)

    answers = count_answers(model.scale, responses.correct, responses.trials)
    free = whole = fit_marginal(answers, replace(model, means=of_people.values))
    effects, item_sd = [], math.nan
    if item_predictors:
        locations = torch.cat([like.new_ones(len(properties), 1), of_items.values], 1)
        whole = fit_marginal(answers, replace(free.model, locations=locations))
        item_effects, item_sd = _item_effects(whole, free, locations, of_items)
        effects.append(item_effects)
    if person_predictors:
        effects.insert(0, _person_effects(whole, of_people, responses.people))
    log_likelihood = whole.log_likelihood + float(responses.log_binomial.sum())
    table, sigma = pd.concat(effects, ignore_index=True), float(whole.population.sigma)
    return Regression(table, log_likelihood, len(whole.point), sigma, item_sd, left_out)


def _columns(
    table: pd.DataFrame | None, names: Sequence[str], unit: str, rows: int
) -> pd.DataFrame:
    table = pd.DataFrame(index=range(rows)) if table is None else table
    for name in names:
        if name not in table:
            raise UserError(
                f"{unit}_predictors: there is no column {name}. {suggestion(name, list(table))}"
            )
    return table[list(dict.fromkeys(names))]


def _terms(table: pd.DataFrame, unit: str, like: Tensor) -> Terms:
    """Numbers stand as they are. Labels are each set against the commonest, or else the first."""
    key, columns = f"{unit}_predictors", {}
    for name in table:
        if table[name].nunique() < 2:
            raise UserError(f"{key}: {name} is the same for every {unit} of a block. Leave it out.")
        numbers = pd.to_numeric(table[name], errors="coerce")
        if numbers.notna().all():
            columns[name] = numbers
            continue
        if numbers.notna().mean() > 0.5:
            words = listing(table[name][numbers.isna()].unique())
            raise UserError(
                f"{key}: {name} has numbers, and also {words}. "
                "Make those numbers, or leave them empty."
            )
        counts = table[name].value_counts(sort=False)
        for level in counts.index.drop(counts.idxmax()):
            columns[f"{name}={level}"] = table[name] == level
    if len(columns) > len(table) - 2 and unit == "person":
        raise UserError(
            f"{key}: {len(columns)} terms are too many for the {len(table)} people who have all of "
            "them. Use fewer predictors, or merge their levels."
        )
    values = pd.DataFrame(columns, index=table.index).to_numpy(float)
    spread = values.std(0)
    values = (values - values.mean(0)) / spread
    _require_independent(values, list(columns), key)
    return Terms(list(columns), like.new_tensor(values), like.new_tensor(spread))


def _require_independent(values: np.ndarray, names: list[str], key: str) -> None:
    strengths, directions = np.linalg.eigh(values.T @ values / len(values))
    involved = (np.abs(directions[:, strengths < 1e-8]) > 1e-4).any(1)
    if involved.any():
        raise UserError(
            f"{key}: {listing(np.array(names)[involved])} are collinear: one follows exactly from "
            "the others, so their effects cannot be told apart. Leave one out."
        )


def _person_effects(whole: Solution, terms: Terms, people: Sequence[str]) -> pd.DataFrame:
    part = whole.parts["mean"]
    covariance = sampled = among(whole.covariance, torch.arange(part.start, part.stop))
    person = torch.as_tensor(pd.factorize(np.array(people))[0], device=covariance.device)
    count = int(person.max()) + 1
    if count < len(people):  # a person's visits are not independent: a sandwich estimate
        mean, sigma = whole.population
        residual = (posterior_moments(*whole.posterior())[0] - mean) / sigma**2
        scores = covariance.new_zeros(count, len(covariance))
        scores = scores.index_add_(0, person, terms.values * residual[:, None]) @ covariance
        sampled = scores.T @ scores
    df = count - len(terms.names) - 1
    # Maximum likelihood divides the residual variance by the people, not by their df.
    variances = covariance.diagonal(), sampled.diagonal() * count / max(df, 1)
    return _effects(terms, "person", whole.point[part], *variances, df)


def _item_effects(
    whole: Solution, free: Solution, locations: Tensor, terms: Terms
) -> tuple[pd.DataFrame, float]:
    """The effects, and the SD of what the predictors leave of the items' log-odds.

    The model takes the predictors to explain the items wholly. What they leave is estimated from
    the free difficulties, by DerSimonian and Laird's moments, and added to the sampled errors.
    """
    finite = free.interior.clone()
    finite[free.parts["location"].stop :] = False
    design = locations[finite[: len(locations)]]
    weight = 1 / centred_variances(free.covariance, finite).clamp(min=1e-12)
    hat = torch.linalg.pinv(design * weight.sqrt()[:, None]) * weight.sqrt()  # [terms, items]
    df, found = len(design) - design.shape[1], free.point[finite]
    padded = hat.new_zeros(len(finite), len(hat)).index_put_((finite,), hat.T)
    with_fitted = (free.covariance @ padded)[finite]  # [items, terms]: with the coefficients
    noise = design @ (hat @ with_fitted) - 2 * with_fitted
    noise = free.covariance.diagonal()[finite] + (noise * design).sum(1)  # of each residual
    excess = weight @ ((found - design @ (hat @ found)).square() - noise)
    leverage = (design * hat.T).sum(1)
    left = float(excess.clamp(min=0) / (weight @ (1 - leverage))) if df > 0 else math.nan
    own = whole.parts["location"]
    within = whole.covariance.diagonal()[own][1:]
    sampled = within + left * hat[1:].square().sum(1)
    return _effects(terms, "item", -whole.point[own][1:], within, sampled, df), math.sqrt(left)


def _effects(
    terms: Terms, unit: str, scaled: Tensor, variance: Tensor, sampled: Tensor, df: int
) -> pd.DataFrame:
    """NaN for an effect that runs away, whose huge error would otherwise pass for no effect."""
    columns = torch.stack([scaled, variance.sqrt(), sampled.sqrt()]) / terms.unit
    estimate, se, sampled_se = columns.where(variance < MAX_ERROR**2, torch.nan).cpu().numpy()
    margin = critical_value(df) * sampled_se
    return pd.DataFrame(
        {
            "term": terms.names,
            "estimate": estimate,
            "se": se,
            "of": unit,
            "se_sampled": sampled_se,
            "df": df,
            "low": estimate - margin,
            "high": estimate + margin,
            "p": 2 * special.stdtr(df, -np.abs(estimate / sampled_se)),
        }
    )
