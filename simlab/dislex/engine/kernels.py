"""The sequential inner loops of learning, written once for the CPU and for CUDA.

A kernel gives each speaker to a team of threads. On the CPU a team is one thread, and the six
primitives below do next to nothing; `cuda.py` compiles the same functions with its own
six. All of it is in one file because Numba's disk cache misses edits to callees elsewhere.

Every array that differs between speakers has them as its first axis. In `words` and `winners`,
-1 is a turn that a map sits out.
"""

from math import sqrt
from typing import Any

from numba import njit
from numpy import float32, int32, uint32, uint64

Array = Any  # a NumPy or a CUDA array

# Sums keep their order, so that both targets round alike. Nothing allocates, so nothing is counted.
OPTIONS = {"fastmath": {"contract", "nnan", "nsz"}, "error_model": "numpy", "_nrt": False}
helper = njit(forceinline=True, **OPTIONS)

SEGMENT = 16  # units that share a lower bound on their distance to a word
AHEAD = 2  # units whose distances are fetched before they are needed
ONE_THREAD = True  # in a team: see `list_active` and `strengthen_four`; on a GPU it is False
FAR = float32(1e30)  # the distance of a lost unit
# Scales are folded back into their rows, and traces dropped, before they reach the slow denormals.
LARGE, TRACE = float32(1e24), float32(1e-20)
ZERO, ONE = float32(0), float32(1)


def kernel(function: Any) -> Any:
    """Compile a function on first use, and keep it on disk if Numba finds anywhere to write."""
    try:
        return njit(nogil=True, cache=True, **OPTIONS)(function)
    except RuntimeError:  # a read-only install, and no home folder
        return njit(nogil=True, **OPTIONS)(function)


@helper
def teams(count: int) -> range:
    """The tasks of this team."""
    return range(count)


@njit(inline="always")  # inlined early, or its loops are not vectorised
def threads(count: int) -> range:
    """The items of this thread."""
    return range(count)


@helper
def prefetch(values: Array) -> None:
    """Start to fetch a row from memory."""


@helper
def lower(values: Array, index: int, old: float32, new: float32) -> None:
    """Keep the lower value; with no branch, which not every CPU can vectorise."""
    values[index] = new if new < old else old


@helper
def barrier() -> None:
    """Wait for the team's other threads."""


@helper
def least(value: float32, index: int32) -> int32:
    """The index of the team's least value; of equal values, the lowest index."""
    return index


@helper
def uniform(key: uint64, counter: int) -> float32:
    """Number `counter` of the stream `key`, inside (0, 1). This is SplitMix64."""
    bits = key + uint64(counter) * uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return float32(int32(bits >> uint64(40)) | int32(1)) * float32(2.0**-24)


@kernel
def fill_uniform(keys: Array, out: Array) -> None:
    """Fill `out[speakers, numbers]` from each speaker's stream."""
    for speaker in teams(len(keys)):
        key, numbers = uint64(keys[speaker]), out[speaker]
        for counter in threads(len(numbers)):
            numbers[counter] = uniform(key, counter)


@kernel
def draw_words(
    keys: Array,
    first: int,
    exposures: Array,  # [speakers, epochs, languages], from epoch `first`
    weights: Array,  # [languages, words]: each word's multiple of the exposure
    onsets: Array,  # [languages, words]: the epoch from which it is heard
    words: Array,  # the result, [1 + languages, speakers, epochs, turns]; it comes filled with -1
) -> None:
    """Draw each epoch's words, and shuffle them into turns: of any language, and then of each."""
    size, languages = words.shape[3], len(weights)
    for speaker in teams(len(keys)):
        key = uint64(keys[speaker])
        for epoch in threads(words.shape[2]):
            drawn, age = 0, first + epoch
            for word in range(size):
                counter, heard = (languages + 1) * (age * size + word), 0  # a bit for each language
                for n in range(languages):
                    chance = exposures[speaker, epoch, n] * weights[n, word]
                    if uniform(key, counter + n) < chance and age >= onsets[n, word]:
                        heard |= 1 << n
                if heard:
                    turn = min(int(uniform(key, counter + languages) * float32(drawn + 1)), drawn)
                    for layer in range(1 + languages):
                        words[layer, speaker, epoch, drawn] = words[layer, speaker, epoch, turn]
                    words[0, speaker, epoch, turn] = word
                    for n in range(languages):
                        words[1 + n, speaker, epoch, turn] = word if heard >> n & 1 else -1
                    drawn += 1


@kernel
def fade(
    access: Array,  # [speakers, words]
    hearings: Array,  # [speakers, words]
    words: Array,  # [speakers, epochs, turns]
    retention: float32,
    relearning: float32,
) -> None:
    """Let every word fade in each epoch, and restore those that are heard: see `Attrition`."""
    for s in teams(len(words)):
        ease, heard = access[s], hearings[s]
        for epoch in range(words.shape[1]):
            for word in threads(len(ease)):
                loss = ease[word] / (ONE + retention * heard[word])
                ease[word] -= loss if heard[word] > ZERO and ease[word] > TRACE else ZERO
            barrier()
            for turn in threads(words.shape[2]):
                word = words[s, epoch, turn]
                if word >= 0:
                    heard[word] += ONE
                    ease[word] += relearning * (ONE - ease[word])
            barrier()


@helper
def neighbour(places: Array, offset: int32, alive: Array, winner: int32) -> int32:
    """The unit at an offset from the winner, or -1 if it is off the map or lost."""
    unit = places[1, places[0, winner] + offset]
    return unit if unit >= 0 and alive[unit] else int32(-1)


@helper
def list_active(
    places: Array, offsets: Array, falloff: Array, alive: Array, winner: int32, window: Any
) -> int:
    """Fill `window` with the units around a winner and their activations, and return how many.

    One thread leaves out those that are absent. Several cannot, and list the winner at level 0.
    """
    (units, levels), count = window, 0
    for k in threads(len(offsets)):
        unit = neighbour(places, offsets[k], alive, winner)
        place = uint32(count if ONE_THREAD else k)
        units[place] = unit if unit >= 0 else winner
        levels[place] = falloff[k] if unit >= 0 else ZERO
        count += unit >= 0
    return count if ONE_THREAD else len(offsets)


@helper
def nearest_unit(distances: Array, bounds: Array, word: int32, guess: int32) -> int32:
    """Equation 1's winner, skipping each segment whose lower bound rules it out."""
    winner, best = guess, distances[guess, word]
    for segment in threads(len(bounds)):
        if bounds[segment, word] <= best:
            first = segment * SEGMENT
            lowest, lowest_unit = FAR, first
            for unit in range(first, min(first + SEGMENT, len(distances))):
                distance = distances[uint32(unit), word]
                if distance < lowest:
                    lowest, lowest_unit = distance, unit
            bounds[segment, word] = lowest
            if lowest < best or (lowest == best and lowest_unit < winner):
                winner, best = int32(lowest_unit), lowest
    return least(best, winner)


@helper
def move_distances(
    distances: Array, bounds: Array, apart: Array, units: Array, moves: Array
) -> None:
    """Each moved unit's new distance to every word, from how far `apart` that is from this one."""
    for k in range(len(units) + AHEAD):
        soon = uint32(k)
        if soon < len(units) and units[soon] >= 0:
            prefetch(distances[uint32(units[soon])])
            prefetch(bounds[uint32(units[soon]) // uint32(SEGMENT)])
        if k >= AHEAD and units[uint32(k - AHEAD)] >= 0:
            now = uint32(k - AHEAD)
            unit, pull, shift = uint32(units[now]), moves[now, 0], moves[now, 1]
            row, bound = distances[unit], bounds[unit // uint32(SEGMENT)]
            for index in threads(len(apart)):
                word = uint64(index)
                old, low = row[word], bound[word]
                new = old + pull * (apart[word] - old - shift)
                row[word] = new
                lower(bound, word, low, new)


@kernel
def adapt_map(
    distances: Array,  # [speakers, units, words], squared
    shares: Array,  # [speakers, words + 1, units]
    scales: Array,  # [speakers, units]
    alive: Array,  # [speakers, units]
    separations: Array,  # [words, words], squared
    places: Array,  # see Neighbourhood
    offsets: Array,  # [epochs, window]
    falloff: Array,  # [epochs, window]
    sizes: Array,  # [epochs]
    rate: float32,
    words: Array,  # [speakers, epochs, turns]
    winners: Array,  # the result, like `words`
    bounds: Array,  # scratch [speakers, segments, words], below every distance
    guesses: Array,  # scratch [speakers, words], any unit
    window: Array,  # scratch [speakers, window]
    moves: Array,  # scratch [speakers, window, 2]
) -> None:
    """Kiran et al.'s equations 1 and 2: w ← w + a(x − w), with a = rate · h.

    The weights themselves are never touched. For any word y the step gives
    d²(y, w) ← (1 − a) d²(y, w) + a d²(y, x) − a(1 − a) d²(x, w), and it adds a share of x to w.
    """
    for s in teams(len(words)):
        for epoch in range(words.shape[1]):
            size = sizes[epoch]
            for turn in range(words.shape[2]):
                word = words[s, epoch, turn]
                if word < 0:
                    continue
                winner = nearest_unit(distances[s], bounds[s], word, guesses[s, word])
                if not alive[s, winner]:  # the whole map is lost
                    barrier()
                    continue
                for k in threads(size):
                    unit = window[s, k] = neighbour(places, offsets[epoch, k], alive[s], winner)
                    if k == 0:
                        winners[s, epoch, turn] = guesses[s, word] = winner
                    if unit >= 0:
                        pull, before = rate * falloff[epoch, k], distances[s, unit, word]
                        moves[s, k, 0], moves[s, k, 1] = pull, before - pull * before
                        scale = scales[s, unit] / (ONE - pull)
                        shares[s, word, unit] += pull * scale
                        scales[s, unit] = fold(shares[s, :, unit], scale)
                barrier()
                move_distances(
                    distances[s], bounds[s], separations[word], window[s, :size], moves[s]
                )
                barrier()


@kernel
def adapt_pathway(
    strengths: Array,  # [speakers, source units, target units]
    scales: Array,  # [speakers, source units]
    intact: Array,  # like `strengths`; or [speakers, 1, 1] where no connection is lost
    source_alive: Array,
    target_alive: Array,
    places: Array,  # with the next three, the source map's Neighbourhood
    offsets: Array,
    falloff: Array,
    sizes: Array,
    target_places: Array,  # and the target map's
    target_offsets: Array,
    target_falloff: Array,
    target_sizes: Array,
    rates: Array,  # [speakers, epochs, turns]
    sources: Array,  # the winners, like `rates`
    targets: Array,
    window: Array,  # scratch [speakers, 2, window]: around the source, and around the target
    activations: Array,  # scratch, likewise
) -> None:
    """Kiran et al.'s equation 3: a ← a + rate · η η′, then each source unit's row to length 1.

    A row is kept times its scale, so normalising changes one number, which follows from one dot
    product over the target's neighbourhood.
    """
    for s in teams(len(sources)):
        here, there = (window[s, 0], activations[s, 0]), (window[s, 1], activations[s, 1])
        for epoch in range(sources.shape[1]):
            near, levels = offsets[epoch, : sizes[epoch]], falloff[epoch]
            met, gains = target_offsets[epoch, : target_sizes[epoch]], target_falloff[epoch]
            for turn in range(sources.shape[2]):
                source, target = sources[s, epoch, turn], targets[s, epoch, turn]
                if source < 0 or target < 0:
                    continue
                rows = list_active(places, near, levels, source_alive[s], source, here)
                columns = list_active(target_places, met, gains, target_alive[s], target, there)
                barrier()
                senders, receivers = (here[0][:rows], here[1]), (there[0][:columns], there[1])
                rate = rates[s, epoch, turn]
                strengthen_rows(strengths[s], scales[s], intact[s], rate, senders, receivers)
                barrier()


@helper
def strengthen_rows(
    strengths: Array, scales: Array, intact: Array, rate: float32, senders: Any, receivers: Any
) -> None:
    """One turn of equation 3, between two lists of units with their activations."""
    (rows, levels), (units, active) = senders, receivers
    damaged = len(intact) == len(strengths)
    abreast = len(rows) - len(rows) % 4 if ONE_THREAD and not damaged else 0
    for k in range(0, abreast, 4):
        strengthen_four(strengths, scales, rows[k:], rate, levels[k:], units, active)
    for rest in threads(len(rows) - abreast):
        unit, level = uint32(rows[abreast + rest]), levels[abreast + rest]
        if level > ZERO:
            row, step, growth = strengths[unit], rate * level * scales[unit], ZERO
            for j in range(len(units)):
                if not damaged or intact[unit, units[j]]:
                    growth = strengthen(row, uint32(units[j]), active[j], step, growth)
            normalise(strengths, scales, unit, step, growth)


@helper
def strengthen(
    row: Array, place: uint32, level: float32, step: float32, growth: float32
) -> float32:
    """Grow one connection, and add to `growth` that of the row's squared length, over `step`."""
    old = row[place]
    new = row[place] = old + step * level
    return growth + (old + new) * level


@helper
def normalise(rows: Array, scales: Array, unit: uint32, step: float32, growth: float32) -> None:
    """Bring a row that has grown back to length 1."""
    scale = scales[unit]
    growth *= step / scale / scale
    scales[unit] = fold(rows[unit], scale * float32(sqrt(ONE + growth)))


@helper
def strengthen_four(
    strengths: Array,
    scales: Array,
    four: Array,  # source units
    rate: float32,
    levels: Array,  # their activations
    units: Array,  # the target's window
    active: Array,
) -> None:
    """Four rows in one pass: a CPU would else wait for each addition to a row's sum in turn."""
    a, b, c, d = uint32(four[0]), uint32(four[1]), uint32(four[2]), uint32(four[3])
    row_a, step_a = strengths[a], rate * levels[0] * scales[a]
    row_b, step_b = strengths[b], rate * levels[1] * scales[b]
    row_c, step_c = strengths[c], rate * levels[2] * scales[c]
    row_d, step_d = strengths[d], rate * levels[3] * scales[d]
    sum_a = sum_b = sum_c = sum_d = ZERO
    for j in range(len(units)):
        place, level = uint32(units[j]), active[j]
        sum_a = strengthen(row_a, place, level, step_a, sum_a)
        sum_b = strengthen(row_b, place, level, step_b, sum_b)
        sum_c = strengthen(row_c, place, level, step_c, sum_c)
        sum_d = strengthen(row_d, place, level, step_d, sum_d)
    normalise(strengths, scales, a, step_a, sum_a)
    normalise(strengths, scales, b, step_b, sum_b)
    normalise(strengths, scales, c, step_c, sum_c)
    normalise(strengths, scales, d, step_d, sum_d)


@helper
def fold(values: Array, scale: float32) -> float32:
    """Divide the values by their scale once it is large, and return the scale that remains."""
    if scale < LARGE:
        return scale
    shrink = ONE / scale
    for index in range(len(values)):
        values[index] = (values[index] if values[index] > TRACE * scale else ZERO) * shrink
    return ONE
