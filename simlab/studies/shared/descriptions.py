"""Picture descriptions: a healthy one, with each lexicon word as the speaker says it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import regex
import torch
from torch import Tensor

from simlab import discourse
from simlab.data import FOLDER
from simlab.discourse import Reading, Transcript
from simlab.discourse.measures.severity import SUBSTITUTES
from simlab.discourse.reading.cleaning import normalise
from simlab.dislex.assessment.contract import Responses
from simlab.dislex.assessment.outcomes import CORRECT, JARGON, TRANSLATION
from simlab.dislex.lexicon.transcription import BREAK, PRIMARY
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.speaker import L1, SEMANTIC, Route
from simlab.errors import UserError, listing
from simlab.seeds import derive
from simlab.studies.schemas.descriptions import DescriptionConfig
from simlab.studies.shared.narratives.roles import choose_groups

EMBEDDED = FOLDER / "descriptions" / "synthetic_healthy.csv"
REFERENCE = "reference"  # the group of those who train the language model
PAUSES = ("FILLEDPAUSE_um", "FILLEDPAUSE_uh")
NONWORD = "nonword"  # the paper's read-out gives one no sounds; this too is out of vocabulary
# The regular plural: a word's ending, and what takes its place.
PLURALS = {
    "en": (("(?<=[^aeiou])y$", "ies"), ("(?<=[sxz])$|(?<=[cs]h)$", "es"), ("$", "s")),
    "es": (("z$", "ces"), ("(?<=[^aeiouáéó])$", "es"), ("$", "s")),
}


@dataclass(frozen=True, eq=False)
class Descriptions:
    """Healthy descriptions, dealt once: no source, nor its speaker, is in the reference."""

    reference: list[Transcript]
    sources: list[Transcript]
    lexicon: Lexicon
    language: str
    config: DescriptionConfig

    @classmethod
    def deal(cls, lexicon: Lexicon, config: DescriptionConfig, seed: int) -> Self | None:
        """None if there are only the embedded descriptions, and the speakers have no English."""
        healthy = sorted(_healthy(config), key=lambda t: derive(seed, "descriptions", t.id))
        language = config.language or discourse.detect_language(t.text for t in healthy) or ""
        language = discourse.language_code(language)
        if language not in map(discourse.language_code, lexicon.languages):
            if config.transcripts is None:
                return None
            raise UserError(
                f"{config.transcripts} is in {language or 'no language that was recognised'}, and "
                f"the speakers know {listing(lexicon.languages)}. Set description.language or "
                "lexicon.languages."
            )
        held = max(2, round(config.reference * len(healthy)))
        return cls(healthy[:held], healthy[held:], lexicon, language, config)

    def sources_of(self, group_of: Mapping[str, str]) -> dict[str, Transcript]:
        """A source for each person's id. The groups take turns, and the last people may get none.

        People who shared a source would not be independent, as the tests of groups take them to be.
        """
        groups = pd.Series(group_of)
        if len(self.sources) < groups.nunique():
            raise UserError(
                f"description.transcripts: after {len(self.reference)} for the reference, "
                f"{len(self.sources)} healthy speakers are left for {groups.nunique()} groups. "
                "Give more transcripts, or lower description.reference."
            )
        turns = groups.groupby(groups).cumcount()
        in_turn = turns.sort_values(kind="stable").index
        return dict(zip(in_turn, self.sources, strict=False))

    @property
    def route(self) -> Route:
        """The route from meaning to the language of the descriptions."""
        return SEMANTIC, L1 + self._side

    def words_in(self, source: Transcript) -> Tensor:
        """The lexicon's words in a description, each a trial of naming, `[trials]`."""
        found = [self._forms[form][0] for form in self._pattern.findall(source.text)]
        return torch.tensor(found, dtype=torch.long)

    def retold(self, source: Transcript, answers: Responses, stream: np.random.Generator) -> str:
        """The source with these answers for its `words_in`, in the notation of Pakhomov et al.

        A word that slips is written in IPA.
        """
        draws = stream.random((len(answers.words), 3))
        trials = enumerate(
            zip(answers.words.tolist(), answers.outcomes.tolist(), draws, strict=True)
        )

        def say(match: regex.Match[str]) -> str:
            trial, (word, outcome, (check, pause, choice)) = next(trials)
            target, plural = self._forms[match[0]]
            if outcome == CORRECT:
                return match[0]
            if check >= self.config.withheld:
                if trial in answers.slips:
                    return re.sub(f"[{PRIMARY}{BREAK}]", "", answers.slips[trial])
                if word == TRANSLATION:
                    return normalise(self.lexicon.words[1 - self._side][target])
                if word == JARGON:
                    return NONWORD
                if word >= 0:
                    return self._inflected(word, plural)
            vague = SUBSTITUTES.get(self.language)
            options = ("",) if vague is None else vague.plural if plural else vague.noun
            return f"{PAUSES[int(2 * pause)]} {options[int(choice * len(options))]}".strip()

        return _punctuated(self._pattern.sub(say, source.text))

    def reference_table(self) -> pd.DataFrame:
        origin = "description.transcripts" if self.config.transcripts else "model-written"
        rows = [(t.id, REFERENCE, origin, _punctuated(t.text)) for t in self.reference]
        return pd.DataFrame(rows, columns=["id", "group", "origin", "text"])

    @property
    def coverage(self) -> float:
        """The share of the sources' words that the speakers have to find for themselves."""
        found = sum(len(self._pattern.findall(t.text)) for t in self.sources)
        return found / sum(t.words for t in self.sources)

    @cached_property
    def _side(self) -> int:
        return list(map(discourse.language_code, self.lexicon.languages)).index(self.language)

    @cached_property
    def _forms(self) -> dict[str, tuple[int, bool]]:
        """The word that each form is of, and whether it is the plural."""
        spared = set(map(normalise, self.config.keep))
        words = [n for n in range(len(self.lexicon)) if self._inflected(n, False) not in spared]
        return {self._inflected(n, plural): (n, plural) for plural in (True, False) for n in words}

    @cached_property
    def _pattern(self) -> regex.Pattern[str]:
        return regex.compile(r"(?<!\S)\L<forms>(?=\s|'s\b|$)", forms=list(self._forms))

    def _inflected(self, word: int, plural: bool) -> str:
        spelling = normalise(self.lexicon.words[self._side][word])
        for ending, replacement in PLURALS.get(self.language, ()) if plural else ():
            if re.search(ending, spelling):
                return re.sub(ending, replacement, spelling, count=1)
        return spelling


def _healthy(config: DescriptionConfig) -> list[Transcript]:
    """One description from each healthy speaker, without second files of the same speech."""
    reading = Reading(language=config.language)
    files = (
        [config.transcripts] if config.transcripts else [discourse.EXAMPLE_TRANSCRIPTS, EMBEDDED]
    )
    everyone = [t for file in files for t in discourse.read_transcripts(file, reading) if t.words]
    present = list(dict.fromkeys(t.group for t in everyone))
    groups = choose_groups(present, config.group, "description.group")
    if not groups and len(present) > 1:
        raise UserError(
            f"{config.transcripts} has the groups {listing(present)}. Name the healthy speakers', "
            f"as in description.group={present[0]}."
        )
    healthy = [t for t in everyone if t.group in (groups or present)]
    firsts = [own[0] for own in discourse.by_person(healthy).values()]
    copies = discourse.find_copies(firsts)
    return list({t.text: t for t in firsts if t.id not in copies}.values())


def _punctuated(text: str) -> str:
    return text.replace("\n", ". ") + "."
