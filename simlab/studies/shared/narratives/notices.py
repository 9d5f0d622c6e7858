"""What a reader of the studies of transcripts must know first."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from simlab import discourse
from simlab.discourse import NgramModel
from simlab.discourse.measures.covariates import LENGTH
from simlab.discourse.measures.scores import SHORT
from simlab.errors import listing
from simlab.stats.p_values import state_p
from simlab.studies.perplexity.analysis import Analysis
from simlab.studies.perplexity.findings import ALPHA, name_of
from simlab.studies.shared.narratives.inputs import Narratives
from simlab.tables import Account, fold
from simlab.tables.keys import setting

SYNTHETIC = (
    "The embedded descriptions and their scores are model-written and synthetic. They show how the "
    "analysis works: they are not norms, and no finding follows from them."
)


def named(lists: Mapping[str, Sequence[str]]) -> list[str]:
    """A notice for each of the `lists` that is not empty, under its heading."""
    return [f"{what}: {listing(names, 40)}." for what, names in lists.items() if len(names)]


def accounts(narratives: Narratives) -> list[Account]:
    """The account of each table that the `narratives` came from."""
    participants = narratives.cohort.participants
    found = [*(s.account for s in narratives.samples), participants and participants.sheet.account]
    return [account for account in found if account]


def of_inputs(narratives: Narratives) -> list[str]:
    """Notices on the files and the reference of some `narratives`."""
    cohort, norms = narratives.cohort, narratives.norms
    lists: dict[str, list[str]] = defaultdict(list)
    lists["In the participants table, with no transcript"] = cohort.without_transcript
    ids, tables = {t.id for t in narratives.transcripts}, {a.name for a in accounts(narratives)}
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
    return [
        *([SYNTHETIC] if narratives.synthetic else []),
        *_on_reference(narratives),
        *(notice for account in accounts(narratives) for notice in account.notices()),
        *named(lists),
        *_on_language(narratives),
    ]


def of_analysis(analysis: Analysis) -> list[str]:
    """Notices on who was left out of an `analysis`, and on what may confound it."""
    scores, narratives = analysis.tables["scores"], analysis.narratives
    table, fresh = analysis.scores.table, [t.id for t in narratives.cohort.transcripts]
    read = table[table["id"].isin(fresh)]
    unscored = scores[
        (scores["reason"] != "") & ((scores["words"] == 0) | bool(narratives.reference))
    ]
    lists = {
        f"No perplexity, as {reason}": list(ids) for reason, ids in unscored.groupby("reason")["id"]
    }
    for flag, ids in read[read["flag"] != ""].groupby("flag")["id"]:
        what = (
            f"Under {narratives.scoring.min_words} words (min_words), so in no norm or main test"
            if flag == SHORT
            else f"Apparently of {flag} than the reference's, and so not ranked or tested "
            "(if they are jargon, check_topic=false keeps them)"
        )
        lists[what] = list(ids)
    groups = scores.groupby(["person", "visit"])["group"].nunique()
    lists |= {
        "The same speech, held out together and counted once in a group": [
            f"{copy} and {original}" for copy, original in sorted(analysis.copies.items())
        ],
        "In no group, and so in no test": list(scores["id"][scores["group"] == ""]),
        "Several visits, of which the tests use the first": list(
            analysis.tables["change"].drop_duplicates("person")["id"]
        ),
        "One person in two groups at the same visit, and counted in only one": list(
            groups.index[groups > 1].unique("person")
        ),
        "Named alike, and so held out together but tested as different people (say who is who in "
        "the participants table's person column)": _namesakes(analysis),
    }
    for name in narratives.scoring.covariates:
        lacking = analysis.people["id"][analysis.people[name].isna()]
        lists[f"With no {name}, and so in no adjusted result"] = list(lacking)
    return _on_covariates(analysis) + named(lists)


def _on_reference(narratives: Narratives) -> list[str]:
    reference = narratives.reference
    if reference is None:
        groups = listing(dict.fromkeys(t.group for t in narratives.transcripts if t.group))
        return [
            f"No group ({groups}) is known to be healthy, so there is no perplexity, OOV rate or "
            "z-score. Name the healthy speakers' group as reference.group, or give their "
            "transcripts or norms as reference.path."
        ]
    if isinstance(reference, NgramModel):
        return [
            "An ARPA file does not say whose speech it was trained on, and holds no controls' "
            "scores. Check that it saw none of these people. Saved norms (norms.pt) do both."
        ]
    if max(t.words for t in reference.reference) < narratives.scoring.min_words:
        return ["Every reference transcript is under min_words, so there are no z-scores."]
    if max(reference.folds) < 0:
        return [
            "No reference speaker could be held out, so there are no z-scores or percentiles. "
            "Give each healthy speaker a transcript of their own."
        ]
    return []


def _on_language(narratives: Narratives) -> list[str]:
    reading = narratives.reading
    if not reading.clean or reading.fillers is not None or reading.language in discourse.FILLERS:
        return []
    if reading.language:
        return [f"The language ({reading.language}) has no default fillers. Give them as fillers."]
    return ["The language was not recognised, and is cleaned as English. Set language."]


def _on_covariates(analysis: Analysis) -> list[str]:
    table, notices = analysis.tables["covariates"], []
    for row in table[table["p"] < ALPHA].to_dict("records"):
        name = row["covariate"]
        if name in analysis.narratives.scoring.covariates:
            advice = "Read the adjusted results beside the raw ones."
        elif name == LENGTH:
            advice = "No result is adjusted for it."
        else:
            advice = f"To adjust for it, add {setting('covariates', fold(name))}."
        notices.append(
            f"The groups differ in {name_of(fold(name))} ({row['groups']}; {state_p(row['p'])}). "
            + advice
        )
    return notices


def _namesakes(analysis: Analysis) -> list[str]:
    """Those who count as different people, but are held out as one because of their names."""
    if (norms := analysis.narratives.norms) is None:
        return []
    key, table = discourse.speaker_key([t.person for t in norms.reference]), analysis.scores.table
    keys: dict[str, list[str]] = defaultdict(list)
    for person in table["person"][~table["id"].isin(list(analysis.copies))].unique():
        keys[key(person)].append(person)
    held_out = {key(t.person) for t in norms.reference}
    return [
        " and ".join(people) for name, people in keys.items() if people[1:] and name in held_out
    ]
