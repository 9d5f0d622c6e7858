"""The kinds of naming response, as figures colour and name them."""

from simlab.dislex.lesions.plots import ERROR_COLOURS
from simlab.style import GREY

KIND_COLOURS = {
    "correct": "#DDE1E6",
    **{kind.replace("phonological", "formal"): ink for kind, ink in ERROR_COLOURS.items()},
    "other_error": GREY,
}


def kind_name(kind: str) -> str:
    """A kind of response, for a title or a legend."""
    return kind.replace("_", " ").capitalize()
