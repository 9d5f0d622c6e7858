"""The embedded data, simulated after the paper's design and its Table 8."""

import pandas as pd

from simlab.data import FOLDER
from simlab.rasch.data.reading import read_pairs, read_responses
from simlab.rasch.data.responses import Responses

RESPONSES = FOLDER / "rasch" / "simulated_responses.csv"
PAIRS = FOLDER / "rasch" / "pairs.csv"


def simulated_responses() -> Responses:
    """42 simulated people × 11 sentence types × 2 tasks × 10 trials, from three classes."""
    return read_responses(RESPONSES).responses


def simulated_pairs() -> pd.DataFrame:
    """The six experimental sentence types of the paper's Table 1, with their baselines."""
    return read_pairs(PAIRS, simulated_responses())
