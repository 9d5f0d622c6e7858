"""Whether people differ at all. If they do not, the answers can support no finding about them."""

import math

import torch

from simlab.errors import UserError
from simlab.rasch.data.responses import Responses
from simlab.rasch.estimation.irt.likelihood import fit_marginal
from simlab.rasch.estimation.irt.structure import Specification
from simlab.rasch.estimation.scales import count_answers

#: The likelihood-ratio χ² for p = 0.01, as the SD of ability cannot be negative.
EVIDENCE = 5.41


def answered_alike(responses: Responses) -> bool:
    """Whether several people answered, and on each item all had the same share correct."""
    share, given = responses.correct / responses.trials, responses.trials > 0
    same = (share == share.nanmedian(0).values) | ~given
    return bool(same.all() and given.sum(0).max() > 1)


def people_differ(responses: Responses, richer: tuple[float, int] = (-math.inf, 0)) -> bool:
    """Whether a spread of ability explains the answers better than the items' means alone.

    The test has no floor and no slopes, as those can bend to fit pure chance. But a ``richer``
    model, given by its log-likelihood and parameter count, counts if its BIC is better.
    """
    if answered_alike(responses):
        return False
    responses = responses.answered()
    scale = "partial_credit" if responses.ordinal else "binomial"
    answers = count_answers(scale, responses.correct, responses.trials)
    totals = answers.sum(0)
    alike = float(torch.xlogy(totals, totals / totals.sum(1, keepdim=True)).sum())
    gain = richer[0] - alike - float(responses.log_binomial.sum())
    if 2 * gain > (richer[1] - len(totals)) * math.log(len(answers)):
        return True
    try:
        plain = fit_marginal(answers, Specification(scale, responses.blocks("simple"), [0.0]))
    except UserError:  # the spread runs away to infinity
        return True
    return 2 * (plain.log_likelihood - alike) > EVIDENCE
