"""Reads a naming test trial by trial: each patient's response to each item."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd
import torch

from simlab.dislex.lesions.coding import FAILURES, KINDS, OTHER, Trials
from simlab.dislex.lesions.profiles import ALIASES, LABELS, PROFILE, in_order, read_labels
from simlab.dislex.lexicon.words import Lexicon
from simlab.errors import listing, suggestion
from simlab.questions import stopping_once
from simlab.tables import Column, Keys, Sheet, Source, ask_about_columns, match_key, read_sheet

_ITEM = Column("item", "label")
_CORRECT = Column("correct", "count", blank=True, maximum=1)
_RESPONSE = Column("response", "label", blank=True)
_SENSE = re.compile(r"\s*[(\[].*?[)\]]")  # as in "bat (animal)"


@dataclass(frozen=True)
class Responses:
    """A table of trials.

    Attributes:
        profiles: Each sitting's counts, as `read_profiles` gives them.
        rows: For each row of the file, its `item`, its `kind` and the index of its `profile`.
        sheet: The file, for messages and for its account.
    """

    profiles: pd.DataFrame
    rows: pd.DataFrame
    sheet: Sheet

    def trials(self, lexicons: Mapping[str, Lexicon]) -> dict[Hashable, Trials]:
        """Each profile's trials by its index, given a lexicon for each language that was tested."""
        languages = self.rows.profile.map(self.profiles.language)
        words = pd.concat(
            self._places(items, lexicons[str(code)], str(code))
            for code, items in self.rows["item"].groupby(languages)
        )
        kinds = self.profiles.columns.drop(PROFILE).get_indexer(self.rows.kind)
        table = self.rows.assign(word=words, column=kinds)
        return {
            profile: Trials(torch.tensor(own.word.tolist()), torch.tensor(own.column.tolist()))
            for profile, own in table.groupby("profile")
        }

    def _places(self, items: pd.Series, lexicon: Lexicon, language: str) -> pd.Series:
        """An item is a spelling, or else a concept. A sense in brackets may be left off."""
        names = lexicon.words[lexicon.languages.index(language)], lexicon.concepts
        known: dict[str, int] = {}
        for own in (*names, *([_SENSE.sub("", name) for name in each] for each in names)):
            keys = pd.Series(map(match_key, own)).drop_duplicates(
                keep=False
            )  # homographs name none
            known = dict(zip(keys, keys.index, strict=True)) | known
        places = items.map({item: known.get(match_key(item)) for item in items.unique()})
        if (lacking := items[places.isna()]).size:
            raise self.sheet.error(
                lacking.drop_duplicates().index,
                f"the lexicon has no word {listing(lacking.unique())}, or has two of that name. "
                "Make a lexicon of the test's own words with experiment=lexicon_build, and give "
                "it as lexicon.words and lexicon.features.",
            )
        return places.astype(int)


@stopping_once()
def read_responses(source: Source, languages: Sequence[str], keys: Keys | None = None) -> Responses:
    """Read a table with a row for each trial.

    Args:
        source: A file or data frame with `patient`, `item`, and either `correct` (0 or 1) or
            `response` (a kind); and optionally `visit` and `language`.
        languages: The codes that the lexicon has.
        keys: What the user said about the table.

    Returns:
        The trials, and each sitting's counts.
    """
    either = [Column(each.name, required=False) for each in (_CORRECT, _RESPONSE)]
    sheet = read_sheet(source, [*LABELS, _ITEM, *either], keys or Keys()).where()
    by_kind = sheet.find(_RESPONSE) is not None
    answers = sheet.select([_RESPONSE if by_kind else _CORRECT]).iloc[:, 0]
    sheet, answers = sheet.without(answers.isna(), "no answer is recorded"), answers.dropna()
    kinds = _kinds(sheet, answers) if by_kind else answers.map({1: "correct", 0: OTHER})
    labels, items = read_labels(sheet, languages), sheet.select([_ITEM])["item"]
    ask_about_columns(sheet, labels.assign(item=items), (kinds == "correct").astype(float))
    firsts = labels.index.to_series().groupby([labels[name] for name in PROFILE]).transform("first")
    columns = [*KINDS, *FAILURES] if by_kind else ["correct", OTHER]
    if by_kind and not kinds.eq("wrong_language").any():
        columns.remove("wrong_language")
    counts = pd.crosstab(firsts, kinds).reindex(columns=columns, fill_value=0)
    profiles = in_order(sheet, labels.drop_duplicates().join(counts))
    return Responses(
        profiles, pd.DataFrame({"item": items, "kind": kinds, "profile": firsts}), sheet
    )


def _kinds(sheet: Sheet, answers: pd.Series) -> pd.Series:
    """Each response's kind. A column `correct` beside it must agree."""

    def plain(name: str) -> str:
        return re.sub(r"[\W_]", "", name.casefold())

    names = (*KINDS, *FAILURES)
    known = {plain(name): kind for kind in names for name in (kind, *ALIASES.get(kind, ()))}
    kinds = answers.map({cell: known.get(plain(cell)) for cell in answers.unique()})
    if kinds.isna().any():
        name = answers[kinds.isna()].iloc[0]
        raise sheet.error(
            answers.index[answers == name],
            f"{name} is not a known kind of response. {suggestion(name, names)} To use only a "
            f"column correct, of 0 and 1, set {sheet.keys.to_ignore(sheet.headers['response'])}.",
        )
    if sheet.find(_CORRECT) is not None:
        right = sheet.select([_CORRECT]).correct
        if (differ := right.notna() & (right.eq(1) != kinds.eq("correct"))).any():
            raise sheet.error(right.index[differ], "correct and response disagree. Mend one.")
    return kinds
