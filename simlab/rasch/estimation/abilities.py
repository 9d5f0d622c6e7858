"""A person's ability given the items: maximum likelihood, Warm's estimate, the posterior."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from simlab.rasch.estimation.margins import CHUNK, Margins
from simlab.rasch.estimation.population import Integrator, Population, posterior_moments
from simlab.rasch.estimation.scales import ItemModel, short_sum

MAX_NODES = 4000
#: How many logits easier or harder than the whole test someone's items may be, and stand for it.
MAX_SHIFT = 0.25
#: Someone who lacks no more than this share of the items took the whole test, with gaps.
MAX_GAPS = 0.25


def solve_ability(score: Tensor, trials: Tensor, difficulty: Tensor) -> Tensor:
    """The ability ``[people]`` at which the expected score is the observed one.

    A perfect or zero score has no such ability and gets Warm's weighted likelihood estimate, the
    root of ``score − Σ n·p + I′ / 2I``. Newton's method, kept inside a shrinking bracket.
    """
    total = trials.sum(1)
    extreme = (score == 0) | (score == total)
    reach = torch.log(2 * total + 1) + 2
    low, high = difficulty.min() - reach, difficulty.max() + reach
    ability = torch.logit((score + 0.5) / (total + 1)) + trials @ difficulty / total
    weighted = bool(extreme.any())
    for _ in range(100):
        p = torch.sigmoid(ability[:, None] - difficulty)
        expected = trials * p
        variance = expected * (1 - p)
        information = slope = variance.sum(1)
        residual = score - expected.sum(1)
        if weighted:
            skew = (variance * (1 - 2 * p)).sum(1) / information
            kurtosis = (variance * (1 - 6 * p * (1 - p))).sum(1) / information
            residual = residual + skew.where(extreme, 0) / 2
            slope = information - (kurtosis - skew**2).where(extreme, 0) / 2
        step = residual / slope
        if step.abs().max() < 1e-9:
            return ability + step
        low, high = ability.where(residual > 0, low), ability.where(residual < 0, high)
        inside = (ability + step >= low - 1e-9) & (ability + step <= high + 1e-9)
        ability = (ability + step).where(inside, (low + high) / 2)
    return ability


def _rasch_ability(margins: Margins, difficulty: Tensor) -> tuple[Tensor, Tensor]:
    """Each person's ``solve_ability`` estimate, and its error 1 / √information."""
    ability = solve_ability(margins.score, margins.trials, difficulty)
    p = torch.sigmoid(ability[:, None] - difficulty)
    se = (margins.trials * p * (1 - p)).sum(1).rsqrt()
    return ability[margins.group], se[margins.group]


def own_ability(items: ItemModel, correct: Tensor, trials: Tensor) -> tuple[Tensor, Tensor]:
    """Abilities from each person's answers alone, with no population.

    They are maximum likelihood estimates. Where those may be infinite, as for a perfect score or on
    a test with a floor, they are Warm's (1989) weighted likelihood estimates. Their errors
    ``[people]`` are 1 / √information.
    """
    if items.is_rasch:
        return _rasch_ability(Margins.of(correct, trials), items.intercepts[:, 0])
    return ability_on_grid(items, items.answers(correct, trials))


def ability_on_grid(items: ItemModel, counts: Tensor) -> tuple[Tensor, Tensor]:
    """`own_ability` under any model, from ``counts[people, items, categories]``.

    The grid is fine, and a parabola through its three highest points finds the top.
    """
    nodes = _fine_grid(items, counts)
    spacing = nodes[1] - nodes[0]
    curves = (_at_nodes(items, some) for some in nodes.split(1 + CHUNK // items.parameters.numel()))
    terms, by_item, skew = (torch.cat(each).T for each in zip(*curves, strict=True))
    parts = []
    for answers in counts.split(max(1, CHUNK // len(nodes))):
        fit, given = answers.flatten(1) @ terms, short_sum(answers)
        information = (given @ by_item).clamp_(min=1e-300)
        log_information = information.log()
        unbounded = fit[:, [0, -1]].amax(1) >= fit.amax(1) - 1e-9
        weighted = unbounded | (given @ items.floor > 0)
        # Warm's log weight has the derivative (I′ + K) / 4I, where K is the score's third moment.
        # Without a floor K = I′ for right and wrong answers, and the weight is Jeffreys' √I.
        rise = torch.cumulative_trapezoid(given @ skew / information, nodes)
        fit += (log_information + pad(rise, (1, 0))) * weighted[:, None] / 4
        top = fit.argmax(1).clamp(1, len(nodes) - 2)
        around = top[:, None] + torch.arange(-1, 2, device=top.device)
        before, at, after = fit.gather(1, around).T
        shift = ((after - before) / (2 * (2 * at - before - after))).nan_to_num().clamp(-1, 1)
        before, at, after = log_information.gather(1, around).T
        se = (-(at + shift * (after - before) / 2) / 2).exp()
        parts.append(torch.stack([nodes[top] + shift * spacing, se]))
    ability, se = torch.cat(parts, 1)
    return ability, se


def _at_nodes(items: ItemModel, nodes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Log probabilities ``[nodes, items·categories]``, and the score's 2nd and 3rd moments."""
    terms, scores = items.log_probabilities(nodes), items.scores(nodes) * items.slope[:, None]
    squares = terms.exp() * scores.square()
    return terms.flatten(1), short_sum(squares), short_sum(squares * scores)


def highest_log_likelihood(items: ItemModel, correct: Tensor, trials: Tensor) -> Tensor:
    """Each person's log-likelihood ``[people]`` at the ability that suits them best."""
    terms = items.log_probabilities(_fine_grid(items, trials)).flatten(1).T
    parts = items.answers(correct, trials).flatten(1).split(max(1, CHUNK // terms.shape[1]))
    return torch.cat([(answers @ terms).amax(1) for answers in parts])


def is_at_chance(correct: Tensor, trials: Tensor, chance: Tensor) -> Tensor:
    """Who ``[people]`` is not reliably above ``chance[items]``, one-sided at 5%."""
    guessed, variance = trials @ chance, trials @ (chance * (1 - chance))
    at_chance = (guessed > 0) & (correct.sum(1) - 0.5 < guessed + 1.645 * variance.sqrt())
    return at_chance & (correct[:, chance == 0].sum(1) == 0)  # those items cannot be guessed


def took_another_form(trials: Tensor, difficulty: Tensor) -> Tensor:
    """Who took a part of the test that is easier or harder than the whole, at very low ability.

    Far below an item, the excess over chance goes as exp(ability − difficulty). So a guesser's
    estimate follows the log of the mean exp(−difficulty) of the items that they were given.
    """
    ease = (-difficulty).softmax(0) * len(difficulty)
    shift = (trials @ ease / trials.sum(1)).log().abs()
    return ~(shift <= MAX_SHIFT) & ((trials == 0).sum(1) > MAX_GAPS * len(difficulty))


def limit_at_chance(items: ItemModel, correct: Tensor, trials: Tensor, chance: Tensor) -> Tensor:
    """The highest ability that fits the answers of someone who may have guessed them all.

    Such answers fit every lower ability too. The limit is the upper end of the 95% likelihood
    interval. It is NaN for someone who is reliably above chance.
    """
    at_chance = is_at_chance(correct, trials, chance)
    limit = trials.new_full(at_chance.shape, torch.nan)
    if at_chance.any():
        nodes = _fine_grid(items, trials)
        terms = items.log_probabilities(nodes).flatten(1).T
        nodes[-1] = torch.inf  # a perfect score on a few items has no limit
        for people in at_chance.nonzero()[:, 0].split(max(1, CHUNK // len(nodes))):
            fit = items.answers(correct[people], trials[people]).flatten(1) @ terms
            fits = fit >= fit.amax(1, keepdim=True) - 1.96**2 / 2
            limit[people] = nodes.where(fits, -torch.inf).amax(1)
    return limit


def _fine_grid(items: ItemModel, like: Tensor) -> Tensor:
    """Abilities ``[nodes]`` from far below the easiest item to far above the hardest."""
    steep = float(items.slope.abs().max())
    typical = float(items.slope.abs().quantile(0.75))
    places = (items.intercepts / items.slope.abs().clamp(min=typical / 3)[:, None]).nan_to_num()
    low, high = float(places.min()) - 12 / typical, float(places.max()) + 12 / typical
    spacing = max(0.04 / steep, (high - low) / MAX_NODES)
    return torch.arange(low, high, spacing, dtype=like.dtype, device=like.device)


def posterior_ability(
    items: ItemModel, correct: Tensor, trials: Tensor, mean: float, sigma: float
) -> tuple[Tensor, Tensor]:
    """Each person's posterior mean and SD ``[people]``, when abilities are N(mean, σ²)."""
    population = Population(*trials.new_tensor([[mean], [max(sigma, 1e-6)]]))
    integrator = Integrator(items.answers(correct, trials), step=0.85, reach=9)
    return posterior_moments(*integrator(items, population))
