"""A measure of your own: the share of a description's words that have seven letters or more.

python -m simlab experiment=perplexity measures=long_words.LONG_WORDS
"""

import numpy as np

from simlab.discourse import Measure, Transcript


def share_of_long_words(transcript: Transcript) -> float:
    words = transcript.text.split()
    return sum(len(word) >= 7 for word in words) / len(words)


LONG_WORDS = Measure(
    name="long_words",
    label="Long words",
    direction=-1,  # patients are expected to score lower
    compute=share_of_long_words,
    transform=np.sqrt,  # z-scores are found on this scale
    share=True,
    definition="Long words is the share of words that have seven letters or more.",
)
