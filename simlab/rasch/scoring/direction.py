"""Whether new answers are coded the other way round from a calibration's, with 0 for correct."""

import torch
from torch import Tensor

from simlab.rasch.data.responses import Responses
from simlab.rasch.estimation.abilities import highest_log_likelihood
from simlab.rasch.estimation.calibration import RaschCalibration, align
from simlab.rasch.estimation.scales import ItemModel
from simlab.rasch.scoring.saved import Calibration

#: A log-likelihood ratio of 1,000 to 1.
EVIDENCE = 6.9


def looks_reversed(calibration: Calibration, responses: Responses) -> bool:
    """Whether most people, and the table as a whole, fit far better with right and wrong swapped.

    Each person's ability is free both ways, so only the order of the items counts, and a low
    score is no evidence. On a short test this shows what no one person's misfit can.
    """
    if isinstance(calibration, RaschCalibration):
        responses = calibration.align(responses)
    else:
        responses = align(responses, calibration.items)
    correct, trials = responses.correct, responses.trials
    gain = _fit(calibration, trials - correct, trials) - _fit(calibration, correct, trials)
    return bool(gain.sum() > EVIDENCE and (gain > 0.1).sum() > (gain < -0.1).sum())


def _fit(calibration: Calibration, correct: Tensor, trials: Tensor) -> Tensor:
    """Each person's log-likelihood ``[people]`` at their best abilities, or in their best class."""
    if isinstance(calibration, RaschCalibration):
        model, known = calibration.item_model.to(trials.device), calibration.difficulty.isfinite()
        blocks = ((calibration.block == k) & known for k in calibration.block[known].unique())
        fits = [highest_log_likelihood(model.take(b), correct[:, b], trials[:, b]) for b in blocks]
        return torch.stack(fits).sum(0)
    ones = torch.ones_like(trials[0])
    floor = 0 * ones if calibration.floor is None else calibration.floor.mean(0).to(ones)
    classes = (
        ItemModel.of("binomial", -logits[:, None], ones, floor)
        for logits in calibration.logits.mean(0).to(ones)
    )
    return torch.stack([highest_log_likelihood(each, correct, trials) for each in classes]).amax(0)
