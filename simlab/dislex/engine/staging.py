"""Hand rows of weights to a user's rule, and take them back, at one compiled call each way.

A rule works on buffers that hold copies, so it may change them in place.
"""

from math import sqrt

import numpy as np
from numba import njit

from simlab.dislex.engine.kernels import Array, kernel

TRACE = np.float32(1e-15)  # smaller weights are dropped, as their squares would be slow denormals
SLACK = 1 - 1e-5  # keeps a lower bound below the truth, in spite of rounding


@njit(fastmath={"reassoc", "contract"}, _nrt=False, error_model="numpy")
def _squared_distance(one: Array, other: Array) -> np.float32:
    total = np.float32(0)
    for feature in range(len(one)):
        gap = one[feature] - other[feature]
        total += gap * gap
    return total


@njit(fastmath=False, _nrt=False)  # so that a NaN stays, to be reported
def _copy_without_traces(source: Array, target: Array) -> None:
    for place in range(len(source)):
        target[place] = np.float32(0) if abs(source[place]) <= TRACE else source[place]


@kernel
def load_map(
    word: int,
    places: Array,  # see Neighbourhood
    offsets: Array,
    falloff: Array,
    weights: Array,  # [units, features]
    noise: Array,  # [units]
    travelled: Array,  # [units]
    active: Array,  # [window]; this and the next are kept apart from the rule's buffers
    activations: Array,  # [window]
    vectors: Array,  # [words, features]
    alive: Array,
    bias: Array,  # [units]: added to the squared distances
    bounds: Array,  # [words, units]: a distance as last measured, plus the way travelled till then
    guesses: Array,  # [words]: the last winner
    lowest: Array,  # scratch [units]
    rows: Array,  # with the next three, the rule's buffers
    vector: Array,
    levels: Array,
    units: Array,
) -> tuple[int, int]:
    """Fill the rule's buffers for a word, and return its winner and the number of active units.

    A unit cannot come nearer to a word than by the way that it has travelled. So a distance that
    was once measured stays a lower bound, less that way, and few units need measuring again.
    """
    wanted, winner, known = vectors[word], guesses[word], bounds[word]
    best = _squared_distance(weights[winner], wanted) + (bias[winner] - noise[winner])
    for unit in range(len(weights)):  # apart from the next loop, so that it is vectorised
        least = max(known[unit] - travelled[unit], 0.0)
        lowest[unit] = least * least + (bias[unit] - noise[unit])
    for unit in range(len(weights)):
        if lowest[unit] <= best and alive[unit]:
            squared, handicap = _squared_distance(weights[unit], wanted), bias[unit] - noise[unit]
            known[unit] = (sqrt(squared) + travelled[unit]) * SLACK
            if squared + handicap < best or (squared + handicap == best and unit < winner):
                winner, best = unit, squared + handicap
    guesses[word], size = winner, 0
    _copy_without_traces(wanted, vector)
    for k in range(len(offsets)):
        unit = places[1, places[0, winner] + offsets[k]]
        if unit >= 0 and alive[unit] and falloff[k] > 0:
            active[size] = units[size] = unit
            activations[size] = levels[size, 0] = falloff[k]
            _copy_without_traces(weights[unit], rows[size])
            size += 1
    return winner, size


@kernel
def store_map(
    moved: Array,
    weights: Array,
    noise: Array,
    travelled: Array,
    active: Array,
    activations: Array,
    rate: np.float32,
) -> None:
    """Take back the new weights of the units that were loaded."""
    for k in range(len(moved)):
        unit = active[k]
        travelled[unit] += sqrt(_squared_distance(weights[unit], moved[k]))
        _copy_without_traces(moved[k], weights[unit])
        noise[unit] *= (1 - rate * activations[k]) ** 2


@kernel
def exchange_rows(
    learnt: Array,
    first: int,
    last: int,
    weights: Array,  # [source units, target units]
    intact: Array,  # like `weights`; or [1, 1] where no connection is lost
    units: Array,  # [updates], like the next two
    turns: Array,
    levels: Array,
    receivers: Array,  # [turns, window]: the active units of the target map
    activations: Array,  # likewise
    rates: Array,  # [turns]
    rows: Array,  # with the next three, the rule's buffers
    source: Array,
    target: Array,
    rate: Array,
) -> None:
    """Take back the rows of the updates before `first`, and load those from it to `last`."""
    damaged, before = intact.shape == weights.shape, first - len(learnt)
    for k in range(len(learnt)):
        unit = units[before + k]
        # A row that the rule is to get again goes straight back to its buffer.
        row = rows[k] if first + k < last and units[first + k] == unit else weights[unit]
        _copy_without_traces(learnt[k], row)
        for column in range(len(row) if damaged else 0):
            row[column] *= intact[unit, column]
    for k in range(last - first):
        unit, turn, met = units[first + k], turns[first + k], target[k]
        if k >= len(learnt) or units[before + k] != unit:
            _copy_without_traces(weights[unit], rows[k])
        source[k, 0], rate[k, 0] = levels[first + k], rates[turn]
        for column in range(len(met)):
            met[column] = 0
        for j in range(receivers.shape[1]):
            if not damaged or intact[unit, receivers[turn, j]]:
                met[receivers[turn, j]] += activations[turn, j]
