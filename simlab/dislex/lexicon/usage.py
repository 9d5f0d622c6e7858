"""How common each word is, and the age at which it is learnt."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from simlab.dislex.lexicon.languages import base_code
from simlab.errors import UserError
from simlab.tables import Column, Sheet

RAREST = 2.0  # on the Zipf scale: corpora say little of words under 0.1 per million
UNSPACED = ("zh", "ja", "ko")
WORDFREQ_CODES = {"cmn": "zh", "no": "nb", "tl": "fil", "hr": "sh", "sr": "sh", "bs": "sh"}
COMMON = 5.5  # few things that can be pictured are named so often
COMMONEST = 8.0  # above any word of any language


def corpus_zipf(words: Sequence[str], language: str) -> Tensor:
    """wordfreq's frequency of each spelling on the Zipf scale, at least `RAREST`, `[words]`."""
    import wordfreq

    # wordfreq would answer for a language that it lacks with the nearest that it has.
    base = WORDFREQ_CODES.get(base_code(language), base_code(language))
    if base not in wordfreq.available_languages():
        raise UserError(
            f"wordfreq has no frequencies for the language {language}. Set "
            f"model.frequency_power=0, or give the words table a column {language}_frequency."
        )
    if base in UNSPACED:  # wordfreq would need a further package to split these into words
        known = wordfreq.get_frequency_dict(base)
        values = [wordfreq.freq_to_zipf(known.get(word, 1e-9)) for word in words]
    else:
        values = [wordfreq.zipf_frequency(word, base) for word in words]
    return torch.tensor(values).clamp(min=RAREST)


def has_other_uses(word: str, language: str, zipf: float) -> bool:
    """Whether a noun's spelling may owe much of its frequency to another word, as `can` does."""
    if zipf >= COMMON or base_code(language) != "en":
        return zipf >= COMMON
    import lemminflect

    lemmas = lemminflect.getAllLemmas(word.casefold())
    other_verbs = set(lemmas.get("VERB", ())) - {word.casefold(), *lemmas.get("NOUN", ())}
    return bool(other_verbs or lemmas.keys() - {"NOUN", "VERB"})


def read_zipf(sheet: Sheet, code: str) -> tuple[Tensor | None, str | None]:
    """A words table's frequencies in a language on the Zipf scale, and their column, if any."""
    header = _first(sheet, code, "zipf", "per_million", "frequency")
    if header is None:
        return None, None
    if header.endswith("zipf"):
        values = _numbers(sheet, Column(header, "number", minimum=0, maximum=COMMONEST))
        return torch.tensor(values.clip(min=RAREST), dtype=torch.float32), header
    values = _numbers(sheet, Column(header, "number", minimum=0))
    if not values.any():
        raise UserError(f"{sheet.source}: every {header} is 0. Fill the column in, or remove it.")
    if header.endswith("frequency") and values.max() <= COMMONEST and (values % 1).any():
        raise UserError(
            f"{sheet.source}: no {header} is above {COMMONEST:g}, so these may be logarithms. "
            f"Rename the column {code}_zipf if they are on the Zipf scale, and else "
            f"{code}_per_million."
        )
    # Only ratios bear on hearing, so counts serve too. An unseen word gets half the least.
    values = values.clip(min=values[values > 0].min() / 2)
    return torch.tensor(np.log10(values) + 3, dtype=torch.float32), header


def read_ages(sheet: Sheet, code: str) -> tuple[Tensor | None, str | None]:
    """Its ages of acquisition in years, with 0 for an empty cell, and their column, if any."""
    header = _first(sheet, code, "aoa")
    if header is None:
        return None, None
    values = _numbers(sheet, Column(header, "number", blank=True, minimum=0, maximum=120))
    return torch.tensor(np.nan_to_num(values), dtype=torch.float32), header


def _first(sheet: Sheet, code: str, *names: str) -> str | None:
    """The language's own column, or else one for all languages."""
    return next(filter(sheet.has, [*(f"{code}_{name}" for name in names), *names]), None)


def _numbers(sheet: Sheet, column: Column) -> np.ndarray:
    return sheet.select([column])[column.name].to_numpy()
