"""Reads a naming test trial by trial: each patient's response to each item."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd
import torch

from simlab.dislex.lesions.coding import FAILURES, KINDS, OTHER, Trials
from simlab.dislex.lesions.profiles import ALIASES, LABELS, PROFILE, in_order, read_labels
from simlab.dislex.lexicon.meanings import without_sense
from simlab.dislex.lexicon.words import Lexicon
from simlab.errors import listing
from simlab.phrases import joined
from simlab.questions import stopping_once
from simlab.tables import Column, Keys, Sheet, Source, ask_about_columns, match_key, read_sheet
from simlab.tables.keys import alternatives, setting

_ITEM = Column("item", "label")
_CORRECT = Column("correct", "count", blank=True, maximum=1)
_RESPONSE = Column("response", "label", blank=True)


@dataclass(frozen=True)
class TrialTable:
    """A table of trials."""

    profiles: pd.DataFrame  # each sitting's counts, as `read_profiles` gives them
    rows: pd.DataFrame  # each trial's `item`, its `kind` and the index of its `profile`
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
        for own in (*names, *(map(without_sense, each) for each in names)):
            keys = pd.Series(map(match_key, own)).drop_duplicates(keep=False)  # drops homographs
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
def read_responses(
    source: Source,
    languages: Sequence[str],
    keys: Keys | None = None,
    omissions: Sequence[str] = (),
    uncoded: Sequence[str] = (),
) -> TrialTable:
    """Read a table with a row for each trial: its `item`, and `correct` or the kind of `response`.

    The kinds in `omissions` count as no_response, and those in `uncoded` were never used.
    """
    either = [Column(each.name, required=False) for each in (_CORRECT, _RESPONSE)]
    sheet = read_sheet(source, [*LABELS, _ITEM, *either], keys or Keys()).where()
    by_kind = sheet.find(_RESPONSE) is not None
    answers = sheet.select([_RESPONSE if by_kind else _CORRECT]).iloc[:, 0]
    sheet, answers = sheet.without(answers.isna(), "no answer is recorded"), answers.dropna()
    kinds = _kinds(sheet, answers, omissions) if by_kind else answers.map({1: "correct", 0: OTHER})
    labels, items = read_labels(sheet, languages), sheet.select([_ITEM])["item"]
    ask_about_columns(sheet, labels.assign(item=items), (kinds == "correct").astype(float))
    firsts = labels.index.to_series().groupby([labels[name] for name in PROFILE]).transform("first")
    columns = _coded(sheet, kinds, uncoded) if by_kind else ["correct", OTHER]
    counts = pd.crosstab(firsts, kinds).reindex(columns=columns, fill_value=0)
    rows = pd.DataFrame({"item": items, "kind": kinds, "profile": firsts})
    return TrialTable(in_order(sheet, labels.drop_duplicates().join(counts)), rows, sheet)


def _coded(sheet: Sheet, kinds: pd.Series, uncoded: Sequence[str]) -> list[str]:
    """A kind that nobody gave is evidence, unless the user says that it was not coded."""
    given, uncoded = set(kinds), [kind for kind in KINDS[1:] if kind in alternatives(uncoded)]
    if absent := [kind for kind in KINDS[1:] if kind not in {*given, *uncoded}]:
        sheet.account.remark(
            f"no response is {joined(absent, 'or')}, which was taken as evidence about the "
            f"lesions. If you do not code those kinds, set {setting('uncoded', *uncoded, *absent)}."
        )
    unused = {*uncoded, "wrong_language"} - given
    return [kind for kind in (*KINDS, *FAILURES) if kind not in unused]


def _kinds(sheet: Sheet, answers: pd.Series, omissions: Sequence[str]) -> pd.Series:
    """Each response's kind. A column `correct` beside it must agree."""

    def plain(name: str) -> str:
        return match_key(name).replace("-", "")

    names, omitted = (*KINDS, *FAILURES), alternatives(omissions)
    known = {plain(name): kind for kind in names for name in (kind, *ALIASES.get(kind, ()))}
    known |= dict.fromkeys(map(plain, omitted), "no_response")
    kinds = answers.map({cell: known.get(plain(cell)) for cell in answers.unique()})
    if (unknown := answers[kinds.isna()].drop_duplicates()).size:
        raise sheet.error(
            unknown.index,
            f"{listing(unknown)} is not a known kind of response. The kinds are {joined(names)}. "
            f"To count it as no_response, set {setting('omissions', *omitted, *unknown[:8])}. To "
            "use right and wrong alone, name the column that has them with columns.correct, and "
            f"if that is another, set {sheet.keys.to_ignore(sheet.headers['response'])}.",
        )
    if sheet.find(_CORRECT) is not None:
        right = sheet.select([_CORRECT]).correct
        if (differ := right.notna() & (right.eq(1) != kinds.eq("correct"))).any():
            raise sheet.error(right.index[differ], "correct and response disagree. Mend one.")
    return kinds
