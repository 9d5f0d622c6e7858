"""The prose of `progression`'s report."""

from functools import partial

import pandas as pd

from simlab.dislex.assessment.spreading import LESIONS
from simlab.dislex.lesions.progression import Disease
from simlab.dislex.network.histories import epoch_at
from simlab.phrases import joined
from simlab.studies.progression import plots
from simlab.studies.progression.keys import ProgressionConfig
from simlab.studies.progression.stages import MEASURES, over_instances
from simlab.studies.result import Part, Passage, Plot, Section, Table, Word
from simlab.studies.shared.descriptions import Descriptions
from simlab.style import language_name

BAND = "A line is the speakers' mean, and a band their range. Stage 0 is healthy."
ERRORS = (
    "The kinds of naming error; the tables call a formal one phonological. Where many words end "
    "alike, as in Spanish, more errors of meaning count as mixed, so compare languages on the sum "
    "of semantic and mixed."
)
ASSUMED = (
    "These speakers are simulated. The damage at the last stage, its steady growth and the years "
    "that it takes are assumptions: read the order of the losses, not their timing."
)
NO_SPEECH = (
    "The picture is not described, as no healthy description has words of this lexicon. "
    "Give some in one of its languages with description.transcripts."
)
ERROR_NAMES = {
    "phonological": "formal errors",
    "no_response": "omissions",
    "nonword": "nonwords",
    "wrong_language": "words of the other language",
}


def _finding(accuracy: pd.DataFrame, errors: pd.DataFrame, config: ProgressionConfig) -> str:
    """The fall of naming and matching, and the commonest error at the end."""
    means = accuracy.groupby(["language", "task", "stage"]).accuracy.mean()
    falls = []
    for code in errors.language.unique():
        naming, matching = means[code]["naming"], means[code]["matching"]
        falls.append(
            f"in {language_name(code)}, naming goes from {naming.iloc[0]:.0%} to "
            f"{naming.iloc[-1]:.0%} and matching from {matching.iloc[0]:.0%} to "
            f"{matching.iloc[-1]:.0%}"
        )
    commonest = str(errors[errors.stage == config.stages].groupby("outcome").share.mean().idxmax())
    return (
        f"Over {config.years:g} simulated years, {'; '.join(falls)} (guessing matches "
        f"{1 / config.options:.0%}). The commonest errors at the end are "
        f"{ERROR_NAMES.get(commonest, f'{commonest} errors')}."
    )


def tests(tables: dict[str, pd.DataFrame], disease: Disease, config: ProgressionConfig) -> Part:
    """Accuracy in each task, and the kinds of naming error."""
    accuracy, errors = tables["accuracy"], tables["errors"]
    means = over_instances(accuracy, ["task", "language"], "accuracy")
    shares = over_instances(errors, ["language", "outcome"], "share")
    caption = (
        f"{BAND} Association needs no words, so it is one test for all languages. A forced choice "
        "can be guessed and a name cannot, which widens their gap."
    )
    items: list[Plot | Table] = [
        Plot("progression", partial(plots.plot_tests, means, config.options), caption),
        Table("stages", _by_stage(means, "task", config), "Mean accuracy at each stage."),
        Plot("errors", partial(plots.plot_errors, shares), ERRORS),
        Table("error_stages", _by_stage(shares, "outcome", config), "Mean shares of the trials."),
        Table("progression", accuracy, "Each speaker's accuracy.", rows=0),
        Table("errors", errors, "Each speaker's errors.", rows=0),
        Table("profiles", tables["profiles"], "A test at each stage, for lesion_fit.", rows=0),
    ]
    section = Section("Naming and the other tests", items)
    method = [
        f"After that life, damage grew in {config.stages} steps to {_damage(disease)}. At each "
        f"step the speaker lived and learnt for {epoch_at(config.years / config.stages)} epochs, "
        "with their last exposures, and was then tested.",
        f"Matching offers {config.options} pictures: the target and its nearest neighbours in "
        "meaning. Association offers the nearest word of another category, among that word's "
        "neighbours. Naming and repetition are expected accuracies; each forced choice is one "
        "trial a word.",
    ]
    return Part(section, _finding(accuracy, errors, config), method, ASSUMED)


def frequency(frequency: pd.DataFrame, config: ProgressionConfig) -> Part:
    """Naming of rare and of common words; nothing if all words were heard alike."""
    if frequency.empty:
        return Part()
    means = over_instances(frequency, ["language", "words"], "accuracy")
    items: list[Plot | Table] = [
        Plot("frequency", partial(plots.plot_frequency, means), BAND),
        Table("frequency_stages", _by_stage(means, "words", config), "Mean naming of each third."),
        Table("frequency", frequency, "Each speaker's naming of each third.", rows=0),
    ]
    return Part(Section("Rare and common words", items))


def speech(
    texts: pd.DataFrame, levels: pd.DataFrame, healthy: Descriptions, config: ProgressionConfig
) -> Part:
    """The measures of the descriptions, beside the course that Pakhomov et al. simulate."""
    means = {measure: over_instances(texts, [], measure) for measure in MEASURES}
    stages = texts.groupby("stage", as_index=False)[MEASURES].mean()
    first = texts[texts.instance == texts.instance.iloc[0]].drop_duplicates("stage")
    items: list[str | Plot | Table | Passage] = [
        f"The speakers retell healthy descriptions in {language_name(healthy.language)}, and must "
        f"find the nouns of their lexicon for themselves: {healthy.coverage:.0%} of the words. "
        "Verbs and grammar are spared. Pakhomov et al. instead remove every word below a "
        "frequency, so their last levels take far more. Compare the shapes: no stage "
        "matches a level.",
        Plot("speech", partial(plots.plot_speech, means, levels), BAND),
        Table("speech_stages", stages.round(3), "The descriptions' means at each stage."),
        Table("speech_levels", levels.round(3), "The same sources at Pakhomov et al.'s levels."),
        Table("descriptions", texts, "Every description, with its measures.", rows=0),
    ]
    for stage, text in zip(first.stage, first.text, strict=True):
        words = [Word(word.removeprefix("FILLEDPAUSE_")) for word in text.split()]
        items.append(Passage(f"One description, at stage {stage}", [words]))
    core, finding = stages.core_lexicon, ""
    if core.notna().all():
        finding = (
            f"In the picture description the core lexicon goes from {core.iloc[0]:.0%} to "
            f"{core.iloc[-1]:.0%}, falling at {(core.diff() < 0).sum()} of {config.stages} stages."
        )
    method = (
        f"Each speaker retold {config.tellings} descriptions at every stage. A word that was "
        f"not found, and {config.description.withheld:.0%} of wrong words, gave way to a pause "
        "and a vague word. The language model and core lexicon came from "
        f"{len(healthy.reference)} other healthy descriptions."
    )
    notice = (
        "The healthy descriptions are model-written. Give real ones in description.transcripts."
    )
    own = config.description.transcripts is not None
    return Part(Section("Describing the picture", items), finding, method, "" if own else notice)


def _damage(disease: Disease) -> str:
    last = disease.impairment(1)
    parts = [f"a {name} lesion of {size:g}" for name in LESIONS if (size := getattr(last, name))]
    if disease.spread and disease.semantic:
        parts.append(
            f"the loss of {disease.semantic:.0%} of the semantic map's units ({disease.spread}; "
            "each step took the same share of those left)"
        )
    return joined(parts) or "nothing"


def _by_stage(means: pd.DataFrame, columns: str, config: ProgressionConfig) -> pd.DataFrame:
    """A row for each language and stage. What belongs to no language is repeated for each."""
    wide = means.pivot_table("mean", ["language", "stage"], columns, sort=False)
    if "" in wide.index:
        wide = wide.drop(index="").fillna(
            wide.loc[""].reindex(wide.drop(index="").index, level="stage")
        )
    table = wide.round(3).rename_axis(columns=None).reset_index()
    table.insert(2, "years", (table.stage * config.years / config.stages).round(2))
    return table
