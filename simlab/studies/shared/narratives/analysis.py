"""Scores everyone against the reference, and compares the groups."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simlab import discourse
from simlab.discourse import MAIN_MEASURES, Estimator, Measure, Norms, Scores, Scoring, Transcript
from simlab.discourse.measures.contrasts import balance, comparisons_of, contrasts
from simlab.discourse.measures.covariates import LENGTH
from simlab.discourse.measures.scores import SHORT
from simlab.errors import UserError, listing, suggestion
from simlab.progress import Progress, silent
from simlab.questions import stopping_once
from simlab.studies.schemas.discourse import GroupStudyConfig, RatingsConfig
from simlab.studies.shared.narratives.inputs import Narratives, load_narratives, own_objects
from simlab.studies.shared.narratives.roles import choose_groups, refuse_doubtful_groups
from simlab.tables import fold

MAX_GROUPS = 40
_USUAL_CONFOUNDERS = re.compile(r"(^|_)(age|edad|idade)($|_)|educa|school|escolar")
Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Analysis:
    """The study's results."""

    narratives: Narratives
    scores: Scores  # of the user's transcripts, and then of the reference's
    people: pd.DataFrame  # the row of each person who is in the tests, with their clinical measures
    clinical: list[str]  # the names of those measures
    copies: dict[str, str]  # the id of each transcript that repeats another, and that other's
    tables: Tables  # one that does not apply is empty or absent


class Inputs(NamedTuple):
    """All that is settled before anyone is scored."""

    narratives: Narratives
    groups: list[str]  # the healthy first
    healthy: list[str]
    cutoffs: dict[str, float]  # of each rating
    copies: dict[str, str]
    visits: list[list[Transcript]]  # each person's, in order


@stopping_once()
def read(config: GroupStudyConfig, frames: Mapping[str, pd.DataFrame] | None = None) -> Inputs:
    """Read every file, and settle who is who. `frames` are as in `load_narratives`."""
    narratives = load_narratives(config, _scoring(config), frames=frames)
    everyone = narratives.transcripts + narratives.outside
    groups, healthy = _groups(everyone, narratives, config)
    cutoffs = _cutoffs(config.ratings, list(narratives.cohort.measures))
    copies = discourse.find_copies(everyone)
    discourse.refuse_doubtful_names(narratives.cohort.transcripts, copies)
    visits = discourse.by_person(_without_copies(everyone, copies), narratives.reading.keys)
    return Inputs(narratives, groups, healthy, cutoffs, copies, list(visits.values()))


def analyse(inputs: Inputs, config: GroupStudyConfig, progress: Progress = silent) -> Analysis:
    """Score everyone, and compare the groups."""
    narratives, groups, healthy, _, copies, visits = inputs
    everyone, count = narratives.transcripts + narratives.outside, len(narratives.transcripts)
    scores = narratives.score(everyone, progress)
    table = scores.table.copy()
    roles = {"": ""} | dict.fromkeys(healthy, "control")
    table["role"] = [roles.get(group, "patient") for group in table["group"]]
    paired = _paired_perplexity(table, narratives, config)
    table.insert(table.columns.tolist().index("mattr"), "paired_perplexity", paired)
    for name in [f"{m}_z" for m in MAIN_MEASURES if f"{m}_z" in table]:  # in view on the page
        table.insert(table.columns.tolist().index("mlu"), name, table.pop(name))
    table["same_speech_as"] = [copies.get(t.id, "") for t in everyone]

    by_id = table.set_index("id", drop=False).rename_axis(None)
    firsts = _first_visits(by_id, [own[0] for own in visits], groups, narratives)
    people = firsts[firsts["flag"] == ""]
    clinical = narratives.cohort.measures.rename(columns={c: f"{c} (table)" for c in table})
    people = people.drop(columns=clinical.columns, errors="ignore").join(clinical)

    scoring, covariates = narratives.scoring, narratives.scoring.covariates
    tables = _group_tests(people, list(clinical), inputs, config.outlier_sds)
    tables |= contrasts(people, scoring, config.seed, config.resamples)
    tables["comparisons_with_short"] = _with_short_patients(firsts)
    usual = (name for name in clinical if _USUAL_CONFOUNDERS.search(fold(name)))
    unadjusted = [name for name in usual if fold(name) not in covariates]
    tables["covariates"] = balance(people, list(dict.fromkeys([LENGTH, *covariates, *unadjusted])))
    fresh = {t.id for t in narratives.cohort.transcripts}
    tables["change"] = _change(by_id, [v for v in visits if v[1:] and fresh & {t.id for t in v}])
    tables |= {"scores": table[:count], "reference_scores": table[count:]}
    tables |= _word_lists(scores, narratives.transcripts)
    copies = {copy: original for copy, original in copies.items() if fresh & {copy, original}}
    return Analysis(narratives, scores, people, list(clinical), copies, tables)


def _scoring(config: GroupStudyConfig) -> Scoring:
    if config.core_lexicon_targets and not config.core_lexicon:
        raise UserError("core_lexicon_targets is for a published list. Give it as core_lexicon.")
    columns = [LENGTH if name == "length" else name for name in map(fold, config.covariates)]
    return Scoring(
        min_words=config.min_words,
        check_topic=config.check_topic,
        covariates=list(dict.fromkeys([LENGTH, *columns] if config.adjust_length else columns)),
        core_list=discourse.read_core_list(config.core_lexicon) if config.core_lexicon else None,
        mattr_window=config.mattr_window,
        core_targets=config.core_lexicon_targets,
        own_measures=own_objects(config.measures, "measures", Measure),
    )


def _groups(
    everyone: list[Transcript], narratives: Narratives, config: GroupStudyConfig
) -> tuple[list[str], list[str]]:
    """All the groups, the healthy first; and the healthy ones."""
    present = list(dict.fromkeys(t.group for t in everyone if t.group))
    healthy = [*narratives.reference_groups, *choose_groups(present, config.controls, "controls")]
    groups = list(dict.fromkeys([*healthy, *present]))
    if len(groups) > MAX_GROUPS:
        raise UserError(
            f"There are {len(groups)} groups ({listing(groups, 4)}); the limit is {MAX_GROUPS}. "
            "If the sub-folders are people, give each a group in the participants table."
        )
    if not (config.controls or config.reference.group or len(narratives.transcripts) == 1):
        refuse_doubtful_groups([group for group in groups if group not in healthy], "controls")
    return groups, healthy


def _paired_perplexity(table: pd.DataFrame, narratives: Narratives, keys: GroupStudyConfig) -> Any:
    """Perplexity under the reference, less that under held-out models of the patients."""
    everyone = narratives.transcripts + narratives.outside
    usable = (table["role"] == "patient") & (table["flag"] == "") & (table["words"] > 0)
    patients = [everyone[row] for row in np.flatnonzero(usable)]
    if not narratives.has_model or len({t.person for t in patients}) < 2:
        return table["perplexity"] * np.nan
    lm = narratives.norms.estimator if narratives.norms else Estimator(**vars(keys.lm))
    settings: dict[str, Any] = {"folds": keys.reference.folds, "reading": narratives.reading}
    scoring = replace(narratives.scoring, check_topic=False)
    norms = Norms.build(patients, lm, seed=keys.seed, scoring=scoring, **settings)
    return table["perplexity"] - norms.perplexities(everyone, narratives.device)


def _without_copies(everyone: list[Transcript], copies: dict[str, str]) -> list[Transcript]:
    """A copy in another group stays, as there is no telling which group is right."""
    by_id = {t.id: t for t in everyone}

    def counts(t: Transcript, original: Transcript) -> bool:
        another_visit = t.person == original.person and t.visit != original.visit
        return t.group != original.group or another_visit

    return [t for t in everyone if t.id not in copies or counts(t, by_id[copies[t.id]])]


def _first_visits(
    by_id: pd.DataFrame, firsts: list[Transcript], groups: list[str], narratives: Narratives
) -> pd.DataFrame:
    """A row for each person who spoke, with their covariates, in the order of the groups."""
    people = by_id.loc[[t.id for t in firsts]]
    for name in narratives.scoring.covariates:
        if name != LENGTH:
            people[name] = [t.covariates.get(name, np.nan) for t in firsts]
    people = people[(people["group"] != "") & (people["words"] > 0)]
    return people.sort_values("group", key=lambda column: column.map(groups.index), kind="stable")


def _with_short_patients(firsts: pd.DataFrame) -> pd.DataFrame:
    """The comparisons again, since those who say too little are often the most impaired."""
    short = (firsts["flag"] == SHORT) & (firsts["role"] == "patient")
    return comparisons_of(firsts[short | (firsts["flag"] == "")]) if short.any() else pd.DataFrame()


def _group_tests(people: pd.DataFrame, clinical: list[str], inputs: Inputs, sds: float) -> Tables:
    """The paper's statistics, and those of the main measures again without the outliers."""
    scoring = inputs.narratives.scoring
    comparable = (people["group"].value_counts() > 1).sum() > 1  # one patient has z-scores instead

    def tests(rows: pd.DataFrame, measures: Sequence[str]) -> Tables:
        patients = rows[rows["role"] == "patient"]  # controls would inflate every correlation

        def associations(test: Callable[..., pd.DataFrame]) -> pd.DataFrame:
            both = [test(patients, ["perplexity"], ["oov_rate"])]
            both.append(test(patients, MAIN_MEASURES, clinical))
            return pd.concat([part for part in both if len(part)] or both[:1], ignore_index=True)

        # Both groups train the models behind paired perplexity, so tests of it reject too often.
        tested = [m for m in measures if m != "paired_perplexity" and comparable]
        tables = {
            "groups": discourse.describe_groups(rows, measures),
            "kruskal_wallis": discourse.kruskal_wallis(rows, tested, scoring.covariates),
            "pairwise": discourse.pairwise_tests(rows, tested, scoring.covariates),
            "correlations": associations(discourse.correlations),
            "regressions": associations(discourse.regressions),
            "ratings": discourse.rating_splits(patients, MAIN_MEASURES, inputs.cutoffs),
        }
        for table in (tables["kruskal_wallis"], tables["pairwise"]):
            itself = table["measure"].map(fold).isin(scoring.covariates).to_numpy(bool)
            table.loc[itself, table.columns.str.endswith("_adjusted")] = np.nan
        tables["correlations"] = tables["correlations"][tables["correlations"]["n"] > 2]
        tables["ratings"] = tables["ratings"][tables["ratings"][["n_mild", "n_severe"]].any(axis=1)]
        return tables

    present = [m for m in scoring.measures if m in people and m not in clinical]
    tables = tests(people, [*present, *clinical])
    tables["outliers"] = outliers = discourse.find_outliers(people, MAIN_MEASURES, sds)
    trimmed = people.copy()
    for measure in MAIN_MEASURES:
        trimmed.loc[outliers["id"][outliers["measure"] == measure], measure] = np.nan
    again = tests(trimmed, MAIN_MEASURES) if len(outliers) else {}
    return tables | {f"{name}_without_outliers": frame for name, frame in again.items()}


def _change(by_id: pd.DataFrame, repeated: list[list[Transcript]]) -> pd.DataFrame:
    columns = ["person", "visit", "id", "group", "words", *MAIN_MEASURES, "flag"]
    change = by_id.loc[[t.id for own in repeated for t in own], columns]
    firsts = by_id.loc[[own[0].id for own in repeated for _ in own]]
    for measure in MAIN_MEASURES:
        change[f"{measure}_change"] = change[measure] - firsts[measure].to_numpy()
    return change


def _word_lists(scores: Scores, transcripts: list[Transcript]) -> Tables:
    """The words that each transcript has and the reference lacks, and the other way round."""
    rows = list(enumerate(t.id for t in transcripts))
    oov = [(name, *found) for row, name in rows for found in scores.oov_words(row).most_common()]
    scored = scores.table["core_lexicon"].notna().to_numpy()
    lacking = ((name, scores.missing_words(row)) for row, name in rows if scored[row])
    missing = [(name, len(words), " ".join(words)) for name, words in lacking]
    tables = {
        "oov_words": pd.DataFrame(oov, columns=["id", "word", "count"]),
        "missing_words": pd.DataFrame(missing, columns=["id", "missing", "words"]),
    }
    if scores.core is not None:
        tables["core_words"] = scores.core.table()
    return tables


def _cutoffs(ratings: RatingsConfig, measures: list[str]) -> dict[str, float]:
    known = {fold(name): name for name in measures}
    for name in ratings.columns:
        if fold(name) not in known:
            raise UserError(
                f"ratings.columns: the participants table has no numeric column {name}. "
                + (suggestion(name, measures) if measures else "Give a table that has it.")
            )
    names = [known[fold(c)] for c in ratings.columns] or [known[c] for c in known if "cdr" in c]
    usual = [8.5 if re.search("tot|sum|sob|sb$", fold(name)) else 2.0 for name in names]
    cutoffs = ratings.cutoffs * len(names) if len(ratings.cutoffs) == 1 else ratings.cutoffs
    if ratings.cutoffs and (len(cutoffs) != len(names) or not names):
        raise UserError(
            f"ratings.cutoffs has {len(ratings.cutoffs)} values for {len(names)} ratings. "
            "Name the ratings as ratings.columns, with one cut-off for all or one for each."
        )
    return dict(zip(names, cutoffs or usual, strict=True))
