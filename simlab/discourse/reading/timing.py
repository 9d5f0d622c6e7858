"""Speech rate and pauses, from the times of a speaker's turns."""

from bisect import bisect
from collections.abc import Collection

from simlab.discourse.reading.records import Dialogue

MIN_PAUSE = 0.25  # seconds
MIN_TIMED = 0.8  # the share of the speech that must have times


def timing(dialogue: Dialogue, own: Collection[str], cleaned: str) -> dict[str, float]:
    """`speech_rate` and `pause_rate` a minute, and `mean_pause`; or nothing, without times.

    The speaker's time is their turns and the silences between them, but not a stretch in which
    someone else speaks. The words are those of the `cleaned` text.
    """
    if not cleaned or not any(turn.times for turn in dialogue.turns):
        return {}
    others = sorted(sum(s) / 2 for t in dialogue.turns if t.speaker not in own for s in t.times)
    seconds, gaps, words, timed = 0.0, [], 0, 0
    reached, interrupted = float("-inf"), True
    for turn in dialogue.turns:
        interrupted |= not turn.times  # there is no telling how long it took
        if turn.speaker not in own:
            continue
        said = sum(not chunk.startswith("&") for chunk in turn.text.split())
        words, timed = words + said, timed + said * bool(turn.times)
        for start, end in turn.times:
            interrupted |= bisect(others, reached) != bisect(others, start)
            if start > reached and not interrupted:
                gaps.append(start - reached)
            seconds += max(0, end - max(start, reached))
            reached, interrupted = max(reached, end), False
    if (seconds := seconds + sum(gaps)) <= 0 or timed / words < MIN_TIMED:
        return {}
    pauses = [gap for gap in gaps if round(gap, 3) >= MIN_PAUSE]
    return {
        "speech_rate": 60 * len(cleaned.split()) * (timed / words) / seconds,
        "pause_rate": 60 * len(pauses) / seconds,
        "mean_pause": sum(pauses) / len(pauses) if pauses else float("nan"),
    }
