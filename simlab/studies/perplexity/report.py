"""The layout of the reports on transcripts."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from simlab.discourse import MAIN_MEASURES, REMOVALS, Scores, Transcript
from simlab.errors import listing
from simlab.studies.perplexity.analysis import Analysis
from simlab.studies.perplexity.contrasts import ALL_PATIENTS, DIRECTIONS
from simlab.studies.result import Passage, Plot, Section, Table, Word
from simlab.studies.shared.narratives import plots
from simlab.studies.shared.narratives.inputs import Narratives
from simlab.studies.shared.narratives.notices import accounts

SHADED_WORDS = 150_000  # a browser slows down beyond this
DARKEST = 12  # bits: about one chance in 4,000
MAX_GROUPS, MAX_PANELS = 24, 12  # in a figure

CAPTIONS = {
    "comparisons": "Each patient group against all controls. Holm's correction is over the whole "
    "table. An AUC of 0.5 is chance, and less is a difference in the unexpected direction. "
    "Adjusted columns allow for length and any other covariates.",
    "comparisons_with_short": "The same, with the patients who are under min_words. Their scores "
    "are imprecise, but leaving them out can hide the severest impairments.",
    "covariates": "Whether the groups differ in what may confound them, with medians or counts.",
    "scores": "Each transcript's measures, and its z-scores among the reference speakers. OOV is a "
    "mean over the language models, and so need not be whole.",
    "reference_scores": "The reference speakers' own held-out scores.",
    "oov_words": "Each transcript's words that no model that scored it had seen.",
    "missing_words": "The core words that each transcript lacks, the most widely used first.",
    "core_words": "The core lexicon, with the share of the reference speakers who use each word.",
    "groups": "Each measure in each group.",
    "kruskal_wallis": "Kruskal–Wallis tests across the groups, each uncorrected.",
    "pairwise": "Mann–Whitney tests. W is R's; Holm's correction is over one measure's pairs only.",
    "correlations": "Spearman's ρ among patients; Holm's correction is over the clinical measures.",
    "regressions": "Simple linear regressions among patients.",
    "ratings": "Patients rated below the cut-off (mild) against the rest (severe), with one-way F.",
    "outliers": "People far from their group's mean. They are included in everything above.",
    "auc": "How well each measure tells patients from controls, if patients are higher or lower "
    "as was expected beforehand. The difference is a measure's area less perplexity's: where its "
    "interval holds 0, these data do not show that either is the better. Sensitivity and "
    "specificity are of people who had no part in choosing the cut-off.",
    "roc": "The points of the ROC curves.",
    "change": "Each visit, and its change from the person's first.",
}
Item = str | Table | Plot | Passage


def title(text: str, narratives: Narratives) -> str:
    """The `text`, marked if the `narratives` are the demonstration's."""
    return f"{text} (synthetic demonstration)" if narratives.synthetic else text


def figure(name: str, draw: Callable[[], Figure], caption: str, synthetic: bool) -> Plot:
    """A plot with this `name` and `caption`; `draw`'s figure is marked if it is `synthetic`."""
    return Plot(name, partial(plots.marked_synthetic, draw) if synthetic else draw, caption)


def sections(analysis: Analysis) -> list[Section]:
    """The parts of the report of an `analysis`, without those that have nothing to show."""
    layout, narratives = _Layout(analysis), analysis.narratives
    parts = {
        "Groups": layout.groups(),
        "Telling patients from controls": layout.discrimination(),
        "Each person": [
            *layout.tables("scores", "missing_words", "core_words"),
            *layout.links("oov_words", "reference_scores"),
        ],
        "Change over visits": layout.change(),
        "Among patients": layout.among_patients(),
        "Every test": layout.tables("kruskal_wallis", "pairwise", "groups"),
        "Outliers": [
            *layout.tables("outliers", "kruskal_wallis_without_outliers"),
            *layout.links(
                *(
                    f"{name}_without_outliers"
                    for name in ("pairwise", "groups", "correlations", "ratings", "regressions")
                )
            ),
        ],
        "Transcripts": _passages(analysis.scores, narratives.transcripts)
        if narratives.reference
        else [],
        "Data": data(narratives, narratives.transcripts),
    }
    return [Section(heading, items) for heading, items in parts.items() if items]


@dataclass(frozen=True)
class _Layout:
    analysis: Analysis

    @property
    def order(self) -> list[str]:
        return list(self.analysis.people["group"].unique())

    def tables(self, *names: str, rows: int = 200) -> list[Item]:
        items: list[Item] = []
        for name in names:
            if len(frame := self.analysis.tables.get(name, pd.DataFrame())):
                base = name.removesuffix("_without_outliers")
                caption = CAPTIONS[base] if base == name else f"Without outliers. {CAPTIONS[base]}"
                items.append(Table(name, frame, caption, rows))
        return items

    def links(self, *names: str) -> list[Item]:
        return self.tables(*names, rows=0)

    def plot(
        self, shown: object, name: str, draw: Callable[[], Figure], caption: str
    ) -> list[Item]:
        drawn = shown and 0 < len(self.order) <= MAX_GROUPS
        return [figure(name, draw, caption, self.analysis.narratives.synthetic)] if drawn else []

    def groups(self) -> list[Item]:
        people = self.analysis.people
        present = [m for m in DIRECTIONS if m in people and people[m].notna().any()]
        main = [m for m in present if m in MAIN_MEASURES]
        others = [m for m in present if m not in main]
        caption = "A point is a person, over the group's median and quartiles."
        return [
            *(
                f"Counted as {role}s: {listing(rows['group'].unique(), 40)}."
                for role, rows in people.groupby("role")
                if self.analysis.narratives.reference
            ),
            *self.plot(main, "groups", partial(plots.plot_groups, people, main), caption),
            *self.tables("comparisons", "comparisons_with_short", "covariates"),
            *self.plot(
                len(people) > 1,
                "other_measures",
                partial(plots.plot_groups, people, others),
                f"The other measures. {caption}",
            ),
        ]

    def discrimination(self) -> list[Item]:
        if "auc" not in (tables := self.analysis.tables):
            return []
        areas, curves = tables["auc"], tables["roc"]
        if len(names := curves["patients"].unique()) > 1:
            areas = areas[areas["patients"] != ALL_PATIENTS]
        return [
            *self.plot(
                0 < len(names) <= MAX_PANELS,
                "roc",
                partial(plots.plot_roc_curves, curves),
                "Each patient group against the controls. The diagonal is chance.",
            ),
            *self.plot(
                0 < len(names) <= MAX_PANELS,
                "auc",
                partial(plots.plot_roc_areas, areas),
                "The area under each measure's curve, with its 95% interval. 0.5 is chance; less "
                "means that patients differ in the unexpected direction.",
            ),
            *self.tables("auc"),
            *self.links("roc"),
        ]

    def change(self) -> list[Item]:
        change = self.analysis.tables["change"]
        draw = partial(plots.plot_change, change, self.order)
        shown = change["perplexity"].notna().any()
        return [*self.plot(shown, "change", draw, "A line is a person."), *self.tables("change")]

    def among_patients(self) -> list[Item]:
        people, lines = self.analysis.people, self.analysis.tables["regressions"]
        lines = lines[lines["measure"] == "perplexity"].set_index("against")
        against = [name for name in self.analysis.clinical if name in lines.index][:MAX_PANELS]
        scatter = partial(plots.plot_regressions, people[people["role"] == "patient"], self.order)
        return [
            *self.plot(
                "oov_rate" in lines.index,
                "perplexity_against_oov_rate",
                partial(scatter, lines[lines.index == "oov_rate"]),
                "Each patient's perplexity against their OOV rate.",
            ),
            *self.plot(
                against,
                "clinical_measures",
                partial(scatter, lines.loc[against]),
                f"Perplexity against the clinical measures (at most {MAX_PANELS} are drawn).",
            ),
            *self.tables("correlations", "ratings"),
            *self.links("regressions"),
        ]


def data(narratives: Narratives, transcripts: Sequence[Transcript]) -> list[Item]:
    """The Data section.

    Args:
        narratives: They give the account of each folder and table.
        transcripts: Those whose cleaning is shown.

    Returns:
        The accounts, the cleaned words, and all that cleaning removed.
    """
    folders = [
        f"Read {len(s.transcripts):,} files as transcripts, and passed over {len(s.unread):,}."
        for s in narratives.samples
        if s.transcripts and not s.account
    ]
    tables = [paragraph for account in accounts(narratives) for paragraph in account.paragraphs()]
    return [*folders, *tables, *_cleaning(transcripts)]


def _cleaning(transcripts: Sequence[Transcript]) -> list[Table]:
    removed = [
        (t.id, *what, count) for t in transcripts for what, count in sorted(t.removed.items())
    ]
    kinds: Counter[tuple[str, str]] = Counter()
    for name, kind, _, count in removed:
        kinds[name, kind] += count
    counts = [
        (
            t.id,
            t.words,
            len(t.text.splitlines()),
            *(kinds[t.id, k] for k in REMOVALS),
            t.format,
            t.speaker,
        )
        for t in transcripts
    ]
    columns = ["id", "person", "visit", "group", "text"]
    tokens = pd.DataFrame([[getattr(t, c) for c in columns] for t in transcripts], columns=columns)
    return [
        Table(
            "cleaning",
            pd.DataFrame(
                counts, columns=["id", "words", "utterances", *REMOVALS, "format", "speaker"]
            ),
            "The words kept in each transcript, whose they are, and counts of what was removed.",
        ),
        Table(
            "removed",
            pd.DataFrame(removed, columns=["id", "kind", "text", "count"]),
            "Everything that was removed.",
            rows=0,
        ),
        Table("tokens", tokens, "The cleaned words, an utterance a line.", rows=0),
    ]


def passage(scores: Scores, row: int, name: str) -> Passage:
    """The transcript in this `row` of the `scores`, under a `name`, shaded by surprisal."""
    reason, perplexity, oov_rate = (
        scores.table.at[row, c] for c in ("reason", "perplexity", "oov_rate")
    )
    result = reason or f"perplexity {perplexity:.1f}, {oov_rate:.1%} OOV"
    lines = [[_shaded(*word) for word in line] for line in scores.utterances(row)]
    return Passage(f"{name}: {result}", lines)


def _passages(scores: Scores, transcripts: Sequence[Transcript]) -> list[Item]:
    shown = int(np.searchsorted(np.cumsum([t.words for t in transcripts]), SHADED_WORDS, "right"))
    items: list[Item] = [
        f"The darker a word, the more it surprised the model, up to {DARKEST} bits. Marked words "
        "are OOV: no model that scored the transcript had seen them."
    ]
    if shown < len(transcripts):
        items.append(f"The first {shown:,} of {len(transcripts):,} are shown.")
    for row, transcript in enumerate(transcripts[:shown]):
        group = f" ({transcript.group})" if transcript.group else ""
        items.append(passage(scores, row, transcript.id + group))
    return items


def _shaded(text: str, surprisal: float, oov: bool) -> Word:
    if math.isnan(surprisal):
        return Word(text, marked=oov, hint="OOV" if oov else "not in the perplexity")
    return Word(text, min(max(surprisal / DARKEST, 0), 1), oov, f"{surprisal:.1f} bits")
