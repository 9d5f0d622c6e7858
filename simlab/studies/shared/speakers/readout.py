"""What a report says about a speaker's read-out."""

from simlab.dislex.assessment.contract import ReadOut
from simlab.dislex.assessment.forms import read_real_words
from simlab.dislex.assessment.outcomes import NEAR
from simlab.dislex.assessment.readouts import Peak
from simlab.dislex.assessment.spreading import Spreading
from simlab.dislex.lexicon.words import Lexicon
from simlab.style import language_name

_SEMANTIC = (
    "An error is semantic if the response shares a category with the target (for a target with "
    f"none, if it is among the nearest {NEAR:.0%} of words in meaning)."
)
_MIXED = "It is mixed if both hold, and unrelated if neither does."


def readout_method(readout: ReadOut | None) -> str:
    """A paragraph on how responses are made and coded; None is the paper's read-out."""
    if isinstance(readout, Spreading):
        return (
            "A word is chosen by chance, as activation spreads over the semantic map (spread "
            f"{readout.spread:g}), passes through the pathway, and reaches words that sound alike "
            f"(feedback {readout.feedback:g}); a drive below "
            f"{readout.threshold:g} tends to give no response, or the word of the other language. "
            "Each phoneme of the chosen word may then slip, with a bias of "
            f"{readout.lexical_bias:g} towards real words. {_SEMANTIC} It is formal (phonological) "
            "if it is a real word that meets the Philadelphia Naming Test's criterion of "
            f"similarity in sound. {_MIXED} Any other string is a nonword. The embedded real words "
            "are from the CMU Pronouncing Dictionary (English) and eSpeak NG (Spanish), chosen by "
            "wordfreq."
        )
    response = (
        "A response is the word nearest to the most active unit of the target map, or a nonword if "
        "that unit stands for no word."
        if readout is None or isinstance(readout, Peak)
        else f"Responses come from the read-out {type(readout).__name__}."
    )
    return (
        f"{response} {_SEMANTIC} It is phonological if the two share half their sounds in the same "
        f"places, or it is among the nearest {NEAR:.0%} in sound. {_MIXED}"
    )


def real_word_notices(readout: ReadOut | None, lexicon: Lexicon) -> list[str]:
    """A notice for each language whose slips cannot be told from real words."""
    if not isinstance(readout, Spreading):
        return []
    return [
        f"There is no list of real words in {language_name(code)}, so formal (phonological) errors "
        "cannot be told apart from nonwords: a slip counts as a nonword unless it makes a word of "
        f"the lexicon. Give model.real_words a table with the column {code}_ipa."
        for code in lexicon.languages
        if not read_real_words(code, readout.real_words)
    ]
