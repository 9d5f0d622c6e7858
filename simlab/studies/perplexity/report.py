"""The report of `perplexity`. Each part has one analysis's section, method and notices."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from simlab.discourse import MAIN_MEASURES, speaker_key
from simlab.discourse.measures.contrasts import ALL_PATIENTS
from simlab.discourse.measures.covariates import LENGTH
from simlab.discourse.measures.published import summarise
from simlab.discourse.measures.scores import SHORT
from simlab.errors import listing
from simlab.phrases import joined
from simlab.stats.p_values import state_p
from simlab.studies.result import Part, Passage, Plot, Section, Table
from simlab.studies.shared.narratives import plots, reporting
from simlab.studies.shared.narratives.analysis import Analysis
from simlab.studies.shared.narratives.findings import ALPHA, finding, name_of
from simlab.studies.shared.narratives.reporting import named
from simlab.tables import fold
from simlab.tables.keys import setting

SHADED_WORDS = 150_000  # a browser slows down beyond this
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
    "norms": "The controls' measures that need no model. This table holds none of their words, "
    "and can be shared and given as reference.path.",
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


def parts(analysis: Analysis) -> list[Part]:
    """The parts of the report, in order."""
    narratives = analysis.narratives
    again = ("pairwise", "groups", "correlations", "ratings", "regressions")
    outliers = _tables(analysis, "outliers", "kruskal_wallis_without_outliers")
    outliers += _tables(analysis, *(f"{name}_without_outliers" for name in again), rows=0)
    return [
        *reporting.of_inputs(narratives),
        Part(finding=finding(analysis), method=_definitions(analysis)),
        _groups(analysis),
        _discrimination(analysis),
        _each_person(analysis),
        _change(analysis),
        _among_patients(analysis),
        Part(_section("Every test", _tables(analysis, "kruskal_wallis", "pairwise", "groups"))),
        Part(_section("Outliers", outliers)),
        Part(_section("Transcripts", _passages(analysis) if narratives.has_model else [])),
        reporting.data(narratives, narratives.transcripts),
    ]


def _section(title: str, items: list[Item]) -> list[Section]:
    return [Section(title, items)] if items else []


def _tables(analysis: Analysis, *names: str, rows: int = 200) -> list[Item]:
    items: list[Item] = []
    for name in names:
        if len(frame := analysis.tables.get(name, pd.DataFrame())):
            base = name.removesuffix("_without_outliers")
            caption = CAPTIONS[base] if base == name else f"Without outliers. {CAPTIONS[base]}"
            items.append(Table(name, frame, caption, rows))
    return items


def _plot(analysis: Analysis, name: str, draw: Callable[[], Figure], caption: str) -> list[Item]:
    if not 0 < analysis.people["group"].nunique() <= MAX_GROUPS:
        return []
    return [reporting.figure(name, draw, caption, analysis.narratives.synthetic)]


def _covariates(analysis: Analysis) -> str:
    return joined(map(name_of, analysis.narratives.scoring.covariates))


def _definitions(analysis: Analysis) -> str:
    scores, scoring = analysis.tables["scores"], analysis.narratives.scoring
    texts = {name: measure.definition for name, measure in scoring.measures.items()}
    texts["core_lexicon"] = (
        f"Core lexicon is the share of the {len(scoring.core_list)} given words that a person "
        "says, in any inflection"
        + (", or aims at in an error that is not semantic." if scoring.core_targets else ".")
        if scoring.core_list
        else "Core lexicon is the share that a person says of the word forms that at least half of "
        "the other reference speakers use. A word near that threshold counts by the chance that it "
        "is on the list of a random three quarters of them."
    )
    given = scores.columns[scores.notna().any()]
    return " ".join(text for name, text in texts.items() if text and name in given)


def _groups(analysis: Analysis) -> Part:
    people, narratives = analysis.people, analysis.narratives
    labels = plots.labels_of(narratives.scoring.measures)
    present = [name for name in labels if name in people and people[name].notna().any()]
    items: list[Item] = [
        f"Counted as {role}s: {listing(rows['group'].unique(), 40)}."
        for role, rows in people.groupby("role")
        if narratives.has_model
    ]
    caption = "A point is a person, over the group's median and quartiles."
    if main := [name for name in present if name in MAIN_MEASURES]:
        draw = partial(plots.plot_groups, people, main, labels)
        items += _plot(analysis, "groups", draw, caption)
    items += _tables(analysis, "comparisons", "comparisons_with_short", "covariates")
    if len(people) > 1:
        draw = partial(plots.plot_groups, people, [m for m in present if m not in main], labels)
        items += _plot(analysis, "other_measures", draw, f"The other measures. {caption}")
    scores, tests = analysis.tables["scores"], analysis.tables["kruskal_wallis"]
    metrics = {"transcripts": len(scores), "scored": scores["perplexity"].count()}
    for name in MAIN_MEASURES:
        metrics[f"mean_{name}"] = scores[name][scores["flag"] == ""].mean()
        for role in ("control", "patient"):
            metrics[f"mean_{name}_{role}s"] = people[name][people["role"] == role].mean()
        for column in ("h", "p", "effect_size"):
            metrics[f"kruskal_{column}_{name}"] = tests[column][tests["measure"] == name].mean()
    return Part(
        _section("Groups", items),
        method=_method_of_tests(analysis),
        notices=_on_groups(analysis),
        metrics={name: float(value) for name, value in metrics.items()},
    )


def _method_of_tests(analysis: Analysis) -> str:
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
    if len(tables["comparisons_with_short"]):
        sentences.append("The comparisons were repeated with the patients' short transcripts.")
    if "p_adjusted" in pairwise and pairwise["p_adjusted"].notna().any():
        sentences.append(
            f"Adjusted tests are the same tests, of the residuals from a regression of ranks on "
            f"the ranks of {_covariates(analysis)}, over the groups compared (Quade 1967). They "
            "are conservative where the groups differ in a covariate."
        )
    return " ".join(sentences)


def _on_groups(analysis: Analysis) -> list[str]:
    """What may confound the groups, and who is in none or in two."""
    scores, table = analysis.tables["scores"], analysis.tables["covariates"]
    covariates, notices = analysis.narratives.scoring.covariates, []
    for name, p, groups in table[table["p"] < ALPHA][["covariate", "p", "groups"]].to_numpy():
        if name in covariates:
            advice = "Read the adjusted results beside the raw ones."
        elif name == LENGTH:
            advice = "No result is adjusted for it."
        else:
            advice = f"To adjust for it, add {setting('covariates', fold(name))}."
        what = name_of(fold(name))
        notices.append(f"The groups differ in {what} ({groups}; {state_p(p)}). {advice}")
    counts = scores.groupby(["person", "visit"])["group"].nunique()
    lists = {"In no group, and so in no test": list(scores["id"][scores["group"] == ""])}
    twice = list(counts.index[counts > 1].unique("person"))
    lists["One person in two groups at the same visit, and counted in only one"] = twice
    for name in covariates:
        lacking = analysis.people["id"][analysis.people[name].isna()]
        lists[f"With no {name}, and so in no adjusted result"] = list(lacking)
    return notices + named(lists)


def _discrimination(analysis: Analysis) -> Part:
    measures = analysis.narratives.scoring.measures
    areas = analysis.tables.get("auc", pd.DataFrame(columns=["measure"]))
    pooled = areas.drop_duplicates("measure").set_index("measure")
    pooled = pooled.reindex(list(measures), columns=["auc", "auc_adjusted"]).astype(float)
    metrics = {f"auc_{name}": float(pooled["auc"][name]) for name in measures}
    metrics |= {f"auc_{m}_adjusted": float(pooled["auc_adjusted"][m]) for m in MAIN_MEASURES}
    if "auc" not in analysis.tables:
        return Part(metrics=metrics)
    items, curves = list[Item](), analysis.tables["roc"]
    if 0 < (groups := curves["patients"].nunique()) <= MAX_PANELS:
        drawn = areas[areas["patients"] != ALL_PATIENTS] if groups > 1 else areas
        caption = "Each patient group against the controls. The diagonal is chance."
        items += _plot(analysis, "roc", partial(plots.plot_roc_curves, curves), caption)
        draw = partial(plots.plot_roc_areas, drawn, plots.labels_of(measures))
        caption = "Each measure's area and 95% interval. Under 0.5 is the unexpected direction."
        items += _plot(analysis, "auc", draw, caption)
    items += _tables(analysis, "auc") + _tables(analysis, "roc", rows=0)
    method = (
        "An AUC's direction was fixed beforehand. Its 95% interval spans a percentile bootstrap "
        "over people and Newcombe's (2006) score interval, and leaves out the uncertainty of the "
        "language models. The cut-off is Youden's, and its sensitivity and specificity are from "
        "ten-fold cross-validation."
    )
    if "auc_adjusted" in areas and areas["auc_adjusted"].notna().any():
        method += (
            f" An adjusted AUC is that of the residuals from {_covariates(analysis)}, and its "
            "interval allows for the slopes' error."
        )
    return Part(Section("Telling patients from controls", items), method=method, metrics=metrics)


def _each_person(analysis: Analysis) -> Part:
    scores, narratives = analysis.tables["scores"], analysis.narratives
    items = _tables(analysis, "scores", "missing_words", "core_words")
    items += _tables(analysis, "oov_words", "reference_scores", rows=0)
    controls = analysis.people[analysis.people["group"].isin(narratives.reference_groups)]
    if len(norms := summarise(controls, narratives.scoring)):
        items.append(Table("norms", norms, CAPTIONS["norms"], rows=0))
    sentences = []
    if (analysis.scores.table["flag"] != "").any():
        sentences.append(
            f"Transcripts of under {narratives.scoring.min_words} words, or flagged as of another "
            "story or language, were left out of norms, means and tests."
        )
    if narratives.norms and scores.filter(regex="_z$").notna().any(axis=None):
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
    return Part(Section("Each person", items), "", " ".join(sentences), _left_out(analysis))


def _left_out(analysis: Analysis) -> list[str]:
    scores, narratives = analysis.tables["scores"], analysis.narratives
    table, fresh = analysis.scores.table, [t.id for t in narratives.cohort.transcripts]
    unscored = scores[(scores["reason"] != "") & ((scores["words"] == 0) | narratives.has_model)]
    lists = {f"No perplexity, as {why}": list(ids) for why, ids in unscored.groupby("reason")["id"]}
    for flag, ids in table[table["id"].isin(fresh) & (table["flag"] != "")].groupby("flag")["id"]:
        what = (
            f"Under {narratives.scoring.min_words} words (min_words), so in no norm or main test"
            if flag == SHORT
            else f"Apparently of {flag} than the reference's, and so not ranked or tested "
            "(if they are jargon, check_topic=false keeps them)"
        )
        lists[what] = list(ids)
    copies = [f"{copy} and {original}" for copy, original in sorted(analysis.copies.items())]
    lists["The same speech, held out together and counted once in a group"] = copies
    alike = "Named alike, and so held out together but tested as different people"
    lists[f"{alike} (a participants table's person says who is who)"] = _namesakes(analysis)
    return named(lists)


def _namesakes(analysis: Analysis) -> list[str]:
    """Those who count as different people, but are held out as one because of their names."""
    if (norms := analysis.narratives.norms) is None:
        return []
    key, table = speaker_key([t.person for t in norms.reference]), analysis.scores.table
    alike: dict[str, list[str]] = defaultdict(list)
    for person in table["person"][~table["id"].isin(list(analysis.copies))].unique():
        alike[key(person)].append(person)
    held_out = {key(t.person) for t in norms.reference}
    return [" and ".join(own) for name, own in alike.items() if own[1:] and name in held_out]


def _change(analysis: Analysis) -> Part:
    change, items = analysis.tables["change"], _tables(analysis, "change")
    if change["perplexity"].notna().any():
        draw = partial(plots.plot_change, change, list(analysis.people["group"].unique()))
        items = _plot(analysis, "change", draw, "A line is a person.") + items
    firsts = list(change.drop_duplicates("person")["id"])
    notices = named({"Several visits, of which the tests use the first": firsts})
    return Part(_section("Change over visits", items), notices=notices)


def _among_patients(analysis: Analysis) -> Part:
    people, lines = analysis.people, analysis.tables["regressions"]
    lines = lines[lines["measure"] == "perplexity"].set_index("against")
    patients, groups = people[people["role"] == "patient"], list(people["group"].unique())
    items: list[Item] = []
    if "oov_rate" in lines.index:
        draw = partial(plots.plot_regressions, patients, groups, lines.loc[["oov_rate"]])
        caption = "Each patient's perplexity against their OOV rate."
        items += _plot(analysis, "perplexity_against_oov_rate", draw, caption)
    if against := [name for name in analysis.clinical if name in lines.index][:MAX_PANELS]:
        draw = partial(plots.plot_regressions, patients, groups, lines.loc[against])
        caption = f"Perplexity against the clinical measures (at most {MAX_PANELS} are drawn)."
        items += _plot(analysis, "clinical_measures", draw, caption)
    items += _tables(analysis, "correlations", "ratings") + _tables(analysis, "regressions", rows=0)
    steps = {"correlations": "Spearman correlations", "regressions": "simple regressions"}
    steps["ratings"] = "the split of ratings"
    done = joined(text for name, text in steps.items() if len(analysis.tables[name]))
    return Part(_section("Among patients", items), method=done and f"Only patients entered {done}.")


def _passages(analysis: Analysis) -> list[Item]:
    transcripts = analysis.narratives.transcripts
    shown = int(np.searchsorted(np.cumsum([t.words for t in transcripts]), SHADED_WORDS, "right"))
    items: list[Item] = [
        f"The darker a word, the more it surprised the model, up to {reporting.DARKEST} bits. "
        "Marked words are OOV: no model that scored the transcript had seen them."
    ]
    if shown < len(transcripts):
        items.append(f"The first {shown:,} of {len(transcripts):,} are shown.")
    for row, t in enumerate(transcripts[:shown]):
        name = f"{t.id} ({t.group})" if t.group else t.id
        items.append(reporting.passage(analysis.scores, row, name))
    return items
