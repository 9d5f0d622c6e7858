"""The work of `lexicon_build`."""

import numpy as np
import pandas as pd
import torch

from simlab.dislex.lexicon.build import DraftLexicon, build_lexicon
from simlab.dislex.lexicon.neighbours import meaning_neighbours, sound_alikes
from simlab.dislex.lexicon.phonology import encode, pronounce
from simlab.studies.lexicon_build import report
from simlab.studies.lexicon_build.keys import LexiconBuildConfig
from simlab.studies.result import Context, Embedding, Part, Result
from simlab.tables import Keys


def run(config: LexiconBuildConfig, context: Context) -> Result:
    """Build the lexicon, and list what a person should check in it."""
    keys = Keys(
        config.columns, config.where, config.ignore, config.missing, config.sheet, config.header_row
    )
    context.progress("Building the lexicon", 0, 1)
    draft = build_lexicon(
        config.words, config.languages, config.features, config.embedding, config.voices, keys
    )
    context.progress("Building the lexicon", 1, 1)
    meanings = draft.features.drop(columns=["concept", "source"]).to_numpy(np.float32)
    doubts, alike = draft.to_check(), _alike(draft)
    neighbours = meaning_neighbours(draft.words, meanings)
    part = Part(
        finding=report.finding(draft, doubts, alike),
        sections=report.sections(draft, doubts, alike, neighbours),
        metrics={
            "words": len(draft.words),
            "to_check": len(doubts),
            "to_correct": int(doubts.must_correct.sum()),
            "homophones": int((alike.distance == 0).sum()),
            "same_category": neighbours.get("same_category", pd.Series(np.nan)).mean(),
        },
        method=report.method(draft),
        notices=[*report.notices(config, draft), *draft.notices, *draft.account.notices()],
    )
    return Result.from_parts(
        [part],
        title="A lexicon from spellings",
        main_table="words",
        objective="to_check",
        headline=["to_correct", "homophones"],
        embeddings=[Embedding("meanings", torch.tensor(meanings), draft.words[["concept"]])],
    )


def _alike(draft: DraftLexicon) -> pd.DataFrame:
    rows = []
    for code in draft.languages:
        unread = [doubt.row for doubt in draft.doubts if doubt.blocks(code)]
        words = draft.words.drop(index=unread)
        if len(words) > 1:
            sounds = encode([pronounce(ipa, code) for ipa in words[f"{code}_ipa"]])
            rows += [(code, *pair) for pair in sound_alikes(words[code].tolist(), sounds)]
    return pd.DataFrame(rows, columns=["language", "word", "other", "distance"])
