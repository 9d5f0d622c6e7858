"""What every report on trained speakers says: its method, and its notices."""

from collections.abc import Sequence

import pandas as pd

from simlab import user_code
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.histories import EXPOSURE, History
from simlab.dislex.network.model import EPOCHS_A_YEAR, Life
from simlab.errors import listing
from simlab.studies.lexicon_calibration.keys import LexiconCalibrationConfig
from simlab.studies.schemas.dislex import ModelConfig, OneLifeConfig, SpeakersConfig
from simlab.studies.shared.speakers.inputs import changed_keys, model_of
from simlab.studies.shared.speakers.readout import readout_method, real_word_notices
from simlab.style import language_name

UNITS_PER_WORD = 3  # with fewer, many words share a unit; the paper has 4
HISTORY_METHOD = (
    f"A year of a language history is {EPOCHS_A_YEAR} epochs. In each, the average word's chance "
    f"of being heard in a language is that language's share of use times {EXPOSURE:g}, or times "
    "the period's own exposure. From the age of 15, a language's map narrows its neighbourhood "
    "only as that language is heard."
)


def naming_sentence(naming: pd.Series) -> str:
    """What speakers name, from their accuracy by language, to follow "speakers"."""
    shares = ["over 99%" if 0.995 <= share < 1 else f"{share:.0%}" for share in naming]
    places = [f"in {language_name(code)}" for code in naming.index]
    second = f" and {shares[1]} {places[1]}" if len(naming) == 2 else ""
    return f"name {shares[0]} of the words {places[0]}{second}"


def lexicon_notices(config: SpeakersConfig, lexicon: Lexicon) -> list[str]:
    """What a reader should know of the lexicon, and of how it suits the model."""
    model, alike = model_of(config), lexicon.alike()
    notices, units = real_word_notices(model.readout, lexicon), model.units
    if config.lexicon.features is None:
        notices.append("The embedded semantic features are model-labelled, not human norms.")
    if lexicon.unused and config.lexicon.words:
        notices.append(f"These columns of the words table are not used: {listing(lexicon.unused)}.")
    if model.word_ages and not lexicon.ages:
        notices.append("model.word_ages had no effect: the words table has no column of ages.")
    bare = [c for c, names in zip(lexicon.concepts, lexicon.categories, strict=True) if not names]
    if 0 < len(bare) < len(lexicon):
        notices.append(
            f"These words have no category: {listing(bare)}. A category that is written once, or "
            "in merged cells, counts for its own row only."
        )
    if len(alike):
        groups = listing(f"{name}: [{words}]" for name, _, words in alike.itertuples(index=False))
        notices.append(f"These words encode alike, so no speaker can tell them apart. {groups}.")
    if units < UNITS_PER_WORD * len(lexicon):
        notices.append(
            f"The maps have {units:,} units for {len(lexicon):,} words, so many words share a "
            "unit. The paper has four a word: raise model.rows and model.columns."
        )
    return notices


def _life_notices(life: Life) -> list[str]:
    """A notice if L2 was to begin after the end."""
    if life.delay < life.epochs:
        return []
    return [
        f"L2 was never heard: it begins at epoch {life.delay:,}, and training ended after "
        f"{life.epochs:,}. Lower speaker.delay."
    ]


def history_notices(history: History, languages: Sequence[str]) -> list[str]:
    """What the table's reader set aside, and any language that only one of the two has."""
    notices = list(history.notices)
    if others := [code for code in history.languages if code not in languages]:
        notices.append(
            f"The history has {listing(map(language_name, others))}, which the speaker lacks: that "
            "share of the time is taken from the other languages, and nothing is learnt in it."
        )
    unused = [code for code in languages if code not in history.languages]
    return notices + [f"The history has no use of {language_name(code)}." for code in unused]


def speaker_notices(
    config: OneLifeConfig | LexiconCalibrationConfig,
    lexicon: Lexicon,
    life: Life,
    history: History | None = None,
) -> list[str]:
    """The notices of a study whose speakers all lead one life."""
    notices = lexicon_notices(config, lexicon)
    of_l2 = changed_keys(config.speaker, "aoa", "delay", "exposure_l2")
    if len(lexicon.languages) == 1 and of_l2:
        notices.append(f"A monolingual speaker has no L2, so this had no effect: {listing(of_l2)}.")
    if history is None:
        return notices + _life_notices(life)
    if life.exposure_l2 and not (life.exposure_l1 or life.delay):
        l1, l2 = lexicon.languages
        notices.append(
            f"The history begins with {language_name(l2)}, but L1 is {language_name(l1)} in the "
            f"sites, scales and metrics. To swap them, set lexicon.languages=[{l2},{l1}]."
        )
    if config.model.retention is None:
        notices.append(
            "The paper's model learns a word in a few hearings and never forgets it, so it shows "
            "little of a history but when each language began. For the rest, use dislex=spreading."
        )
    return notices + history_notices(history, lexicon.languages)


def speaker_method(
    config: SpeakersConfig, lexicon: Lexicon, life: Life, history: History | None = None
) -> list[str]:
    """The paragraphs of such a study on the model, the life and the responses."""
    lived = f"{HISTORY_METHOD} {_starts(config)}." if history else _life_method(config, life)
    return [model_method(config, lexicon), lived, readout_method(model_of(config).readout)]


def model_method(config: SpeakersConfig, lexicon: Lexicon) -> str:
    """A paragraph on the maps, the pathways and how they learn."""
    model, names = config.model, [language_name(code) for code in lexicon.languages]
    kind, languages, maps, pathways = "monolingual", names[0], "two", "two"
    if len(names) == 2:
        kind, languages, maps, pathways = (
            "bilingual",
            "{} (L1) and {} (L2)".format(*names),
            "three",
            "six",
        )
    sentences = [
        f"A speaker is a {kind} DISLEX model (Kiran et al. 2013) of {len(lexicon):,} words in "
        f"{languages}: {maps} self-organising maps of {model.rows} × {model.columns} units, joined "
        f"by {pathways} associative pathways. The learning rates are {model.map_rate:g} (maps) and "
        f"{model.pathway_rate:g} (pathways). The Gaussian neighbourhood's variance starts at "
        f"{model.variance:g} and halves every {model.half_life:g} epochs; it is cut off at "
        f"{model.cutoff:g} standard deviations."
    ]
    for parts, rule in (("maps", model.map_rule), ("pathways", model.pathway_rule)):
        if user_code.is_reference(rule):
            sentences.append(f"The {parts} learn by the rule {rule}, in place of the paper's.")
    if model.constants:
        values = ", ".join(f"{name} = {value:g}" for name, value in model.constants.items())
        sentences.append(f"These constants were set: {values}.")
    return " ".join(sentences + _usage_method(config.model, lexicon))


def _usage_method(model: ModelConfig, lexicon: Lexicon) -> list[str]:
    sentences = []
    if model.frequency_power:
        sources = ", ".join(
            f"{language_name(code)}: {'own table' if code in lexicon.frequencies else 'wordfreq'}"
            for code in lexicon.languages
        )
        sentences.append(
            "A word is heard in proportion to its frequency to the power "
            f"{model.frequency_power:g} ({sources})."
        )
    if model.word_ages and lexicon.ages:
        sentences.append("No word is heard before the age of acquisition in the words table.")
    if model.retention is not None:
        sentences.append(
            f"A word that was heard n times fades with a time constant of {model.retention:g} n "
            f"epochs, and each hearing restores {model.relearning:.0%} of the loss. These two "
            "constants are assumptions, and were fitted to no data."
        )
    return sentences


def _life_method(config: SpeakersConfig, life: Life) -> str:
    """A paragraph on a life with no changes."""
    lived = f"{_starts(config)}, and learnt for {life.epochs:,} epochs"
    if len(config.lexicon.languages) == 1:
        return f"{lived}. The average word's chance per epoch was {life.exposure_l1:g}."
    return (
        f"{lived}, in L2 from epoch {life.delay:,}. The average word's chance per epoch was "
        f"{life.exposure_l1:g} in L1 and {life.exposure_l2:g} in L2."
    )


def _starts(config: SpeakersConfig) -> str:
    return f"Each speaker (n = {config.instances:,}) had their own random start and order of words"
