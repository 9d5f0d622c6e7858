"""The Method of the studies of transcripts. Each sentence appears only if its step was taken."""

from simlab.discourse import FILLERS, NgramModel
from simlab.discourse.reading.cleaning import EXCLUDED
from simlab.discourse.reading.timing import MIN_PAUSE
from simlab.errors import listing
from simlab.studies.perplexity.analysis import Analysis
from simlab.studies.perplexity.findings import joined, name_of
from simlab.studies.shared.narratives.inputs import Narratives

SMOOTHING = {
    "absolute": "back-off and absolute discounting",
    "kneser_ney": "interpolated modified Kneser–Ney smoothing",
}
OOV_RULES = {
    "htk": "N-grams that hold an out-of-vocabulary (OOV) word were left out of perplexity",
    "skip": "Out-of-vocabulary (OOV) words were left out of perplexity",
    "unk": "Out-of-vocabulary (OOV) words were scored as <unk>",
}
REMOVED = {
    "filler": "fillers and backchannels",
    "false_start": "false starts",
    "event": "notes and non-speech events",
    "unintelligible": "unintelligible speech",
    "other_speaker": "other speakers' words",
    EXCLUDED: "speech marked for exclusion",
}
MEASURED = {
    "mlu": "Mean length of utterance (MLU) is in words.",
    "repetition": "Repetition is the share of words in a run of up to three that is said again at "
    "once, or in a run of four that was said before.",
    "mattr": "MATTR is the moving-average type–token ratio.",
    "word_frequency": "Word frequency is the mean Zipf value in wordfreq.",
    "speech_rate": "Speech rate is words a minute over the speaker's timed turns and the silences "
    f"between them; a pause is such a silence of {MIN_PAUSE} s or more.",
    "paired_perplexity": "Paired perplexity is perplexity under the reference less that under "
    "held-out models of the patients. Both groups train its models, so it has no test.",
}


def of_inputs(narratives: Narratives) -> list[str]:
    """Paragraphs on how the `narratives` were cleaned, and on the language model."""
    return list(filter(None, (_cleaning(narratives), _model(narratives))))


def of_analysis(analysis: Analysis) -> list[str]:
    """Paragraphs on everything that an `analysis` did."""
    paragraphs = (_measures(analysis), _norms(analysis), _tests(analysis), _areas(analysis))
    return of_inputs(analysis.narratives) + [
        " ".join(filter(None, p)) for p in paragraphs if any(p)
    ]


def _cleaning(narratives: Narratives) -> str:
    reading, transcripts = narratives.reading, narratives.transcripts
    if all(t.format == "tokenised text" for t in transcripts if t.words):
        return "Plain text was taken as tokenised, one utterance a line."
    kinds = {kind for t in narratives.cohort.transcripts for kind, _ in t.removed}
    removed = [text for kind, text in REMOVED.items() if kind in kinds]
    fillers = (
        FILLERS.get(reading.language or "en", ()) if reading.fillers is None else reading.fillers
    )
    sentences = [
        f"Transcripts ({listing(sorted({t.format for t in transcripts}))}; language: "
        f"{reading.language or 'not recognised'}) were put in lower case, without punctuation.",
        f"Cleaning removed {joined(removed)}." if removed else "",
        f"These words counted as fillers: {listing(fillers, 40)}."
        if fillers and reading.clean
        else "",
        "Errors, neologisms and repetitions were kept.",
    ]
    return " ".join(filter(None, sentences))


def _model(narratives: Narratives) -> str:
    if isinstance(model := narratives.reference, NgramModel):
        return f"The model is the given ARPA file, of order {model.order}. {OOV_RULES[model.oov]}."
    if (norms := model) is None:
        return ""
    used = [t for t, copy in zip(norms.reference, norms.copies, strict=True) if not copy]
    if norms.models > 1:
        held_out = (
            f"They were dealt into {norms.models} folds. Each was scored by the model trained "
            "without their fold, and everyone else by the mean over those same models."
        )
    else:
        trained = len({t.person for t in norms.training(0)})
        held_out = f"One model was trained on {trained} of them, who get no perplexity."
    lm = norms.estimator
    return (
        f"The language model is of order {lm.order}, with {SMOOTHING[lm.smoothing]}. "
        f"{OOV_RULES[lm.oov]}, and the end of each utterance was predicted. The OOV rate is the "
        "share of a transcript's words that the model has not seen. The reference "
        f"({listing(narratives.reference_groups)}) has {sum(t.words for t in used):,} words from "
        f"{len({t.person for t in used}):,} speakers. {held_out}"
    )


def _measures(analysis: Analysis) -> list[str]:
    scores, items = analysis.tables["scores"], analysis.narratives.scoring.core_list
    core = (
        f"Core lexicon is the share of the {len(items)} given words that a person says, in any "
        "inflection."
        if items
        else "Core lexicon is the share that a person says of the word forms that at least half of "
        "the other reference speakers use. A word near that threshold counts by the chance that it "
        "is on the list of a random three quarters of them."
    )
    texts = {"core_lexicon": core, **MEASURED}
    return [text for name, text in texts.items() if name in scores and scores[name].notna().any()]


def _norms(analysis: Analysis) -> list[str]:
    scores, scoring = analysis.tables["scores"], analysis.narratives.scoring
    flagged = (analysis.scores.table["flag"] != "").any()
    sentences = [
        f"Transcripts of under {scoring.min_words} words, or flagged as of another story or "
        "language, were left out of norms, means and tests."
        if flagged
        else ""
    ]
    if len(analysis.tables["comparisons_with_short"]):
        sentences.append("The comparisons were repeated with the patients' short transcripts.")
    if scores.filter(regex="_z$").notna().any(axis=None):
        sentences.append(
            "A z-score is the normal deviate of Crawford and Howell's (1998) t against the other "
            "reference speakers' held-out scores at first visits, on a scale that removes skew, "
            "with the reference's sampling error counted twice. A percentile is of that t."
        )
    if scores.filter(regex="_z_adjusted$").notna().any(axis=None):
        sentences.append(
            f"Adjusted z-scores use the reference speakers' regression on {_covariates(analysis)} "
            "(Crawford and Garthwaite 2007)."
        )
    return sentences


def _tests(analysis: Analysis) -> list[str]:
    tables, pairwise = analysis.tables, analysis.tables["pairwise"]
    sentences = []
    if len(pairwise):
        exact = set(pairwise["exact"])
        kind = "exact" if exact == {True} else "normal-approximation"
        kind = "exact or, for larger groups, normal-approximation" if len(exact) > 1 else kind
        sentences.append(
            "Following Pakhomov et al. (2010), each person's first visit was used. Groups were "
            "compared by the Kruskal–Wallis test, with H / (N − 1) as the effect size, and in "
            f"pairs by two-sided {kind} Mann–Whitney tests, Holm-corrected within each measure."
        )
    if "comparisons" in tables:
        sentences.append(
            f"The finding rests on {len(tables['comparisons'])} such tests, of each patient group "
            "against all controls on the main measures, with Holm's correction over them all."
        )
    if "p_adjusted" in pairwise and pairwise["p_adjusted"].notna().any():
        sentences.append(
            f"Adjusted tests are the same tests, of the residuals from a regression of ranks on "
            f"the ranks of {_covariates(analysis)}, over the groups compared (Quade 1967). They "
            "are conservative where the groups differ in a covariate."
        )
    steps = {
        "correlations": "Spearman correlations",
        "regressions": "simple regressions",
        "ratings": "the split of ratings",
    }
    if done := [text for name, text in steps.items() if len(tables[name])]:
        sentences.append(f"Only patients entered {joined(done)}.")
    return sentences


def _areas(analysis: Analysis) -> list[str]:
    if (areas := analysis.tables.get("auc")) is None:
        return []
    sentences = [
        "An AUC's direction was fixed beforehand. Its 95% interval spans a percentile bootstrap "
        "over people and Newcombe's (2006) score interval, and leaves out the uncertainty of the "
        "language models. The cut-off is Youden's, and its "
        "sensitivity and specificity are from ten-fold cross-validation."
    ]
    if "auc_adjusted" in areas and areas["auc_adjusted"].notna().any():
        sentences.append(
            f"An adjusted AUC is that of the residuals from {_covariates(analysis)}, and its "
            "interval allows for the slopes' error."
        )
    return sentences


def _covariates(analysis: Analysis) -> str:
    return joined(map(name_of, analysis.narratives.scoring.covariates))
