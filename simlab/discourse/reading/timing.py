"""Speech rate and pauses, from the times of a speaker's turns."""

from bisect import bisect
from collections.abc import Collection

from simlab.discourse.reading.turns import Dialogue

MIN_PAUSE = 0.25  # seconds
MIN_TIMED = 0.8  # the share of the speech that must have times


def timing(dialogue: Dialogue, own: Collection[str], words: int) -> dict[str, float]:
    """`speech_rate` and `pause_rate` a minute, and `mean_pause`; or nothing, without times.

    The speaker's time is their turns and the silences between them, but not a stretch in which
    someone else speaks. `words` is how many are left after cleaning.
    """
    turns = [turn for turn in dialogue.turns if turn.speaker in own]
    if not words or not any(turn.times for turn in turns):
        return {}
    lengths = [sum(not chunk.startswith("&") for chunk in turn.text.split()) for turn in turns]
    timed = sum(n for n, turn in zip(lengths, turns, strict=True) if turn.times) / sum(lengths)
    seconds, gaps = _time_and_gaps(dialogue, own)
    if timed < MIN_TIMED or seconds <= 0:
        return {}
    pauses = [gap for gap in gaps if round(gap, 3) >= MIN_PAUSE]
    return {
        "speech_rate": 60 * words * timed / seconds,
        "pause_rate": 60 * len(pauses) / seconds,
        "mean_pause": sum(pauses) / len(pauses) if pauses else float("nan"),
    }


def _time_and_gaps(dialogue: Dialogue, own: Collection[str]) -> tuple[float, list[float]]:
    others = sorted(
        sum(span) / 2 for t in dialogue.turns if t.speaker not in own for span in t.times
    )
    seconds, gaps = 0.0, []
    reached, interrupted = float("-inf"), True
    for turn in dialogue.turns:
        interrupted |= not turn.times  # there is no telling how long it took
        for start, end in turn.times if turn.speaker in own else ():
            if (
                start > reached
                and not interrupted
                and bisect(others, reached) == bisect(others, start)
            ):
                gaps.append(start - reached)
            seconds += max(0, end - max(start, reached))
            reached, interrupted = max(reached, end), False
    return seconds + sum(gaps), gaps
