"""What the reports on transcripts share: the cleaning, the reference, and shaded passages."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from simlab.discourse import FILLERS, REMOVALS, NgramModel, PublishedNorms, Scores, Transcript
from simlab.errors import listing
from simlab.phrases import count, joined
from simlab.studies.result import Part, Passage, Plot, Section, Table, Word
from simlab.studies.shared.narratives import plots
from simlab.studies.shared.narratives.inputs import Narratives

DARKEST = 12  # bits: about one chance in 4,000
SMOOTHING = {
    "absolute": "back-off and absolute discounting",
    "kneser_ney": "interpolated modified Kneser–Ney smoothing",
}
OOV_RULES = {
    "htk": "N-grams that hold an out-of-vocabulary (OOV) word were left out of perplexity",
    "skip": "Out-of-vocabulary (OOV) words were left out of perplexity",
    "unk": "Out-of-vocabulary (OOV) words were scored as <unk>",
}


def title(text: str, narratives: Narratives) -> str:
    """A report's title, marked if the narratives are the demonstration's."""
    return f"{text} (synthetic demonstration)" if narratives.synthetic else text


def figure(name: str, draw: Callable[[], Figure], caption: str, synthetic: bool) -> Plot:
    """A plot, marked if its data are synthetic."""
    return Plot(name, partial(plots.marked_synthetic, draw) if synthetic else draw, caption)


def named(lists: Mapping[str, Sequence[str]]) -> list[str]:
    """A notice for each list that is not empty, under its heading."""
    return [f"{what}: {listing(names, 40)}." for what, names in lists.items() if len(names)]


def passage(scores: Scores, row: int, name: str) -> Passage:
    """The transcript in one row of the scores, shaded by surprisal."""

    def shaded(text: str, surprisal: float, oov: bool) -> Word:
        if math.isnan(surprisal):
            return Word(text, marked=oov, hint="OOV" if oov else "not in the perplexity")
        return Word(text, min(max(surprisal / DARKEST, 0), 1), oov, f"{surprisal:.1f} bits")

    reason, perplexity, oov_rate = scores.table.loc[row, ["reason", "perplexity", "oov_rate"]]
    result = reason or f"perplexity {perplexity:.1f}, {oov_rate:.1%} OOV"
    lines = [[shaded(*word) for word in line] for line in scores.utterances(row)]
    return Passage(f"{name}: {result}", lines)


def of_inputs(narratives: Narratives) -> list[Part]:
    """What a report says first: whether the data are synthetic, their cleaning and reference."""
    synthetic = Part(
        finding="Synthetic demonstration, not a finding.",
        notices="The embedded descriptions and their scores are model-written and synthetic. They "
        "show how the analysis works: they are not norms, and no finding follows from them.",
    )
    parts = [_cleaning(narratives), _reference(narratives), Part(notices=_on_files(narratives))]
    return [synthetic, *parts] if narratives.synthetic else parts


def data(narratives: Narratives, transcripts: Sequence[Transcript]) -> Part:
    """The Data section: the account of each folder and table, and whose words were scored."""
    folders = [
        f"Read {count(len(s.transcripts), 'file')} as transcripts, and passed over "
        f"{len(s.unread):,}."
        for s in narratives.samples
        if s.transcripts and not s.account
    ]
    accounts = [paragraph for account in narratives.accounts for paragraph in account.paragraphs()]
    speakers = Counter(t.speaker or "no label" for t in transcripts).most_common()
    whose = listing((f"{label} ({count(n, 'transcript')})" for label, n in speakers), 20)
    scored = f"The words scored are those under these labels: {whose}."
    return Part(Section("Data", [*folders, *accounts, scored, *_cleaning_tables(transcripts)]))


def _cleaning_tables(transcripts: Sequence[Transcript]) -> list[Table]:
    removed = [(t.id, *what, n) for t in transcripts for what, n in sorted(t.removed.items())]
    everything = pd.DataFrame(removed, columns=["id", "kind", "text", "count"])
    columns = ["id", "person", "visit", "group", "text", "words", "format", "speaker"]
    table = pd.DataFrame([[getattr(t, c) for c in columns] for t in transcripts], columns=columns)
    table["utterances"] = [len(t.text.splitlines()) for t in transcripts]
    table["first_words"] = [" ".join(t.text.split(None, 8)[:8]) for t in transcripts]
    for kind in REMOVALS:
        totals = everything[everything["kind"] == kind].groupby("id")["count"].sum()
        table[kind] = table["id"].map(totals).fillna(0).astype(int)
    whose = table[["id", "speaker", "words", "other_speaker", "first_words"]]
    counts = table[["id", "words", "utterances", *REMOVALS, "format", "speaker"]]
    return [
        Table("scored_speakers", whose, "Whose words were scored, and how many were others'."),
        Table("cleaning", counts, "The words kept in each transcript, and counts of the rest."),
        Table("removed", everything, "Everything that was removed.", rows=0),
        Table("tokens", table[columns[:5]], "The cleaned words, an utterance a line.", rows=0),
    ]


def _cleaning(narratives: Narratives) -> Part:
    reading, transcripts = narratives.reading, narratives.transcripts
    if all(t.format == "tokenised text" for t in transcripts if t.words):
        return Part(method="Plain text was taken as tokenised, one utterance a line.")
    kinds = {kind for t in narratives.cohort.transcripts for kind, _ in t.removed}
    removed = [text for kind, text in REMOVALS.items() if kind in kinds]
    usual = FILLERS.get(reading.language or "en", ())
    fillers = usual if reading.fillers is None else reading.fillers
    sentences = [
        f"Transcripts ({listing(sorted({t.format for t in transcripts}))}; language: "
        f"{reading.language or 'not recognised'}) were put in lower case, without punctuation."
    ]
    if removed:
        sentences.append(f"Cleaning removed {joined(removed)}.")
    if fillers and reading.clean:
        sentences.append(f"These words counted as fillers: {listing(fillers, 40)}.")
    sentences.append("Errors, neologisms and repetitions were kept.")
    notice = ""
    if reading.clean and reading.fillers is None and reading.language not in FILLERS:
        notice = (
            f"The language ({reading.language}) has no default fillers. Give them as fillers."
            if reading.language
            else "The language was not recognised, and is cleaned as English. Set language."
        )
    return Part(method=" ".join(sentences), notices=notice)


def _reference(narratives: Narratives) -> Part:
    reference = narratives.reference
    if reference is None:
        groups = listing(dict.fromkeys(t.group for t in narratives.transcripts if t.group))
        return Part(
            notices=f"No group ({groups}) is known to be healthy, so there is no perplexity, OOV "
            "rate or z-score. Name the healthy speakers' group as reference.group, or give their "
            "transcripts or norms as reference.path."
        )
    if isinstance(reference, PublishedNorms):
        return Part(
            Section("Norms", [Table("norms", reference.table.reset_index(), "The norms given.")]),
            method="A z-score is the normal deviate of Crawford and Howell's (1998) t against the "
            "published mean and SD, on n − 1 degrees of freedom. A percentile is of that t.",
            notices="Published norms hold only if their task, and their rules for counting words "
            "and utterances, are those used here. The test takes their scores to be normal.",
        )
    if isinstance(reference, NgramModel):
        return Part(
            method=f"The model is the given ARPA file, of order {reference.order}. "
            f"{OOV_RULES[reference.oov]}.",
            notices="An ARPA file does not say whose speech it was trained on, and holds no "
            "controls' scores. Check that it saw none of these people. Saved norms do both.",
        )
    norms, lm, notice = reference, reference.estimator, ""
    used = [t for t, copy in zip(norms.reference, norms.copies, strict=True) if not copy]
    if norms.models > 1:
        held_out = (
            f"They were dealt into {norms.models} folds. Each was scored by the model trained "
            "without their fold, and everyone else by the mean over those same models."
        )
    else:
        trained = len({t.person for t in norms.training(0)})
        held_out = f"One model was trained on {trained} of them, who get no perplexity."
    if max(t.words for t in norms.reference) < narratives.scoring.min_words:
        notice = "Every reference transcript is under min_words, so there are no z-scores."
    elif max(norms.folds) < 0:
        notice = (
            "No reference speaker could be held out, so there are no z-scores or percentiles. "
            "Give each healthy speaker a transcript of their own."
        )
    method = (
        f"The language model is of order {lm.order}, with {SMOOTHING[lm.smoothing]}. "
        f"{OOV_RULES[lm.oov]}, and the end of each utterance was predicted. The OOV rate is the "
        "share of a transcript's words that the model has not seen. The reference "
        f"({listing(narratives.reference_groups)}) has {sum(t.words for t in used):,} words from "
        f"{len({t.person for t in used}):,} speakers. {held_out}"
    )
    return Part(method=method, notices=notice)


def _on_files(narratives: Narratives) -> list[str]:
    cohort, norms = narratives.cohort, narratives.norms
    lists: dict[str, list[str]] = defaultdict(list)
    lists["In the participants table, with no transcript"] = cohort.without_transcript
    ids, tables = {t.id for t in narratives.transcripts}, {a.name for a in narratives.accounts}
    lists["Not in the participants table"] = [name for name in cohort.without_row if name in ids]
    for name, why in (item for samples in narratives.samples for item in samples.unread.items()):
        if name.rpartition("/")[2] not in tables:
            lists[f"Not read, as {why}"].append(name)
    for transcript in cohort.transcripts:
        for key in transcript.ignored_keys:
            lists[f"Read without {key}, which has nothing to select in them"].append(transcript.id)
    compared = (*narratives.transcripts, *(norms.reference if norms else ()))
    if len(formats := sorted({t.format for t in compared if t.words} - {""})) > 1:
        lists["These formats end utterances differently, which alone moves perplexity"] = formats
    return [note for account in narratives.accounts for note in account.notices()] + named(lists)
