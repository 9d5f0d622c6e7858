"""What every report on trained speakers says: its method, and its notices."""

from collections.abc import Sequence
from math import isnan

import pandas as pd

from simlab import user_code
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.architecture import papers_architecture
from simlab.dislex.network.histories import EXPOSURE, FITTED, YOUTH, History
from simlab.dislex.network.layout import Layout
from simlab.dislex.network.model import EPOCHS_A_YEAR
from simlab.errors import listing
from simlab.phrases import count, joined
from simlab.studies.result import Part, Section, Table
from simlab.studies.schemas.dislex import ModelConfig, ScenarioConfig, SpeakersConfig
from simlab.studies.shared.speakers.inputs import Design, changed_keys, model_of
from simlab.studies.shared.speakers.readout import readout_method, real_word_notices
from simlab.style import language_name

UNITS_PER_WORD = 3  # with fewer, many words share a unit; the paper has 4
HISTORY_METHOD = (
    f"A year of a language history is {EPOCHS_A_YEAR} epochs. In each, the average word's chance "
    f"of being heard in a language is that language's share of use times {EXPOSURE:g}, or times "
    "the period's own exposure. Under the spreading model, a period with none follows constants "
    f"that were fitted to healthy bilinguals: the chance rises from {FITTED.least:g} for any "
    f"regular use to {FITTED.sole:g} for a dominant language, it is divided by up to "
    f"{FITTED.head_start:g} for one that childhood lacked, and each year from {YOUTH[0]} to "
    f"{YOUTH[1]} is {FITTED.young_year} epochs. After epoch 300, a language's map narrows its "
    "neighbourhood only as that language is heard."
)


def speakers_part(config: ScenarioConfig, design: Design) -> Part:
    """What a study of one life says of its speakers, with any history as it was read."""
    lexicon, history = design.lexicon, design.history
    starts = (
        f"Each speaker (n = {config.instances:,}) had their own random start and order of words"
    )
    lived = f"{HISTORY_METHOD} {starts}." if history else f"{starts}, {_life_method(design)}"
    return Part(
        sections=[_history_section(history)] if history else [],
        method=[model_method(config, lexicon), lived, readout_method(design.model.readout)],
        notices=lexicon_notices(config, lexicon) + _life_notices(config, design),
    )


def leading_task(accuracy: pd.Series) -> str:
    """The task that a report leads with, from the accuracy by task and language."""
    tasks = accuracy.index.unique("task")
    return "naming" if "naming" in tasks else str(tasks[0])


def accuracy_sentence(accuracy: pd.Series) -> str:
    """How speakers do in the `leading_task`, to follow "speakers"."""
    if (task := leading_task(accuracy)) == "naming":
        return naming_sentence(accuracy[task])
    return f"get {accuracy[task].mean():.0%} of the words right in {task}"


def naming_sentence(naming: pd.Series) -> str:
    """What speakers name, from their accuracy by language, to follow "speakers"."""
    shares = ["over 99%" if 0.995 <= share < 1 else f"{share:.0%}" for share in naming]
    shares[0] += " of the words"
    places = [f" in {language_name(code)}" if code else "" for code in naming.index]
    return f"name {joined(map(''.join, zip(shares, places, strict=True)))}"


def _history_section(history: History) -> Section:
    rows = [
        {
            "from_age": period.from_age,
            "to_age": period.to_age,
            **{f"use_{code}": share for code, share in period.use.items()},
            "exposure": period.exposure,
            "from_epoch": history.epoch_at(period.from_age),
            "to_epoch": history.epoch_at(period.to_age),
        }
        for period in history.periods
    ]
    caption = "Each language's share of use. An empty exposure is the model's usual one."
    return Section("The history", [Table("history", pd.DataFrame(rows), caption)])


def lexicon_notices(config: SpeakersConfig, lexicon: Lexicon) -> list[str]:
    """What a reader should know of the lexicon, and of how it suits the model."""
    model, alike = model_of(config), lexicon.alike()
    notices = real_word_notices(model.readout, lexicon)
    units = min(model.units_in(model.architecture.layout(lexicon.languages)).values())
    if config.lexicon.features is None:
        notices.append("The embedded semantic features are model-labelled, not human norms.")
    if lexicon.unused and config.lexicon.words:
        notices.append(f"These columns of the words table are not used: {listing(lexicon.unused)}.")
    if model.word_ages and not lexicon.ages:
        notices.append("model.word_ages had no effect: the words table has no column of ages.")
    bare = [c for c, names in zip(lexicon.concepts, lexicon.categories, strict=True) if not names]
    if 0 < len(bare) < len(lexicon):
        notices.append(
            f"These words have no category: {listing(bare)}. A category that is written once, or "
            "in merged cells, counts for its own row only."
        )
    if len(alike):
        groups = listing(f"{name}: [{words}]" for name, _, words in alike.itertuples(index=False))
        notices.append(f"These words encode alike, so no speaker can tell them apart. {groups}.")
    if units < UNITS_PER_WORD * len(lexicon):
        notices.append(
            f"A map has {units:,} units for {len(lexicon):,} words, so many words share a "
            "unit. The paper has four a word: raise model.rows and model.columns, or the map's own "
            "entry in architecture.sizes."
        )
    return notices


def history_notices(history: History, languages: Sequence[str]) -> list[str]:
    """What the table's reader set aside, and any language that only one of the two has."""
    notices = list(history.notices)
    if others := [code for code in history.languages if code not in languages]:
        notices.append(
            f"The history has {listing(map(language_name, others))}, which the speaker lacks: that "
            "share of the time is taken from the other languages, and nothing is learnt in it."
        )
    fitted = (each for each in history.periods if isnan(each.exposure) and history.uptake == FITTED)
    late = (c for each in fitted for c in languages if each.use[c] and not history.childhood(c))
    if names := listing(map(language_name, dict.fromkeys(late))):
        notices.append(
            f"{names} began after early childhood, which the uptake was not fitted to. It may be "
            "learnt far too slowly: give the history a column exposure, such as 0.45, to compare."
        )
    unused = [code for code in languages if code not in history.languages]
    return notices + [f"The history has no use of {language_name(code)}." for code in unused]


def _life_notices(config: ScenarioConfig, design: Design) -> list[str]:
    """Where the life, or the history, is not what the keys may have been meant to give."""
    lexicon, life, history, notices = design.lexicon, design.lives[0], design.history, []
    of_l2 = changed_keys(config.speaker, "aoa", "delay", "exposure_l2")
    if len(lexicon.languages) == 1 and of_l2:
        notices.append(f"A monolingual speaker has no L2, so this had no effect: {listing(of_l2)}.")
    if history is None:
        return notices + [
            f"L{n} was never heard: it begins at epoch {delay:,}, and training ended after "
            f"{life.epochs:,}. Lower speaker.{'delay' if n == 2 else 'further_aoa'}."
            for n, delay in enumerate(life.delays, 1)
            if delay >= life.epochs
        ]
    if life.exposure_l2 and not (life.exposure_l1 or life.delay):
        l1, l2, *others = lexicon.languages
        swapped = ",".join([l2, l1, *others])
        notices.append(
            f"The history begins with {language_name(l2)}, but L1 is {language_name(l1)} in the "
            f"sites, scales and metrics. To swap them, set lexicon.languages=[{swapped}]."
        )
    if config.model.retention is None:
        notices.append(
            "The paper's model learns a word in a few hearings and never forgets it, so it shows "
            "little of a history but when each language began. For the rest, use dislex=spreading."
        )
    return notices + history_notices(history, lexicon.languages)


def model_method(config: SpeakersConfig, lexicon: Lexicon) -> str:
    """A paragraph on the maps, the pathways and how they learn."""
    model, architecture = config.model, model_of(config).architecture
    layout, names = architecture.layout(lexicon.languages), map(language_name, lexicon.languages)
    kind = {1: "monolingual", 2: "bilingual"}.get(len(lexicon.languages), "multilingual")
    languages = joined(f"{name} (L{n})" for n, name in enumerate(names, 1))
    sentences = [
        f"A speaker is a {kind} DISLEX model (Kiran et al. 2013) of {len(lexicon):,} words in "
        f"{languages}: {len(layout.maps)} self-organising maps of {model.rows} × {model.columns} "
        f"units, joined by {count(len(layout.routes), 'associative pathway')}. The learning rates "
        f"are {model.map_rate:g} (maps) and "
        f"{model.pathway_rate:g} (pathways). The Gaussian neighbourhood's variance starts at "
        f"{model.variance:g} and halves every {model.half_life:g} epochs; it is cut off at "
        f"{model.cutoff:g} standard deviations."
    ]
    if architecture != papers_architecture():
        sentences += _architecture_method(layout)
    for parts, rule in (("maps", model.map_rule), ("pathways", model.pathway_rule)):
        if user_code.is_reference(rule):
            sentences.append(f"The {parts} learn by the rule {rule}, in place of the paper's.")
    sentences += [f"The site {site} learns by {rule}." for site, rule in model.rules.items()]
    if model.constants:
        values = ", ".join(f"{name} = {value:g}" for name, value in model.constants.items())
        sentences.append(f"These constants were set: {values}.")
    return " ".join(sentences + _usage_method(config.model, lexicon))


def _architecture_method(layout: Layout) -> list[str]:
    """How a network departs from the paper's."""
    label = layout.label
    sentences = ["The architecture is not the paper's."]
    sentences += [
        "The map {} has {} × {} units.".format(label(layer), *each.size)
        for layer, each in layout.maps.items()
        if each.size
    ]
    sentences += [
        f"In {each.name}, from epoch {each.start:,} and at {each.share:.0%} of a language's "
        f"exposure, the maps {joined(map(label, each.maps))} learn together."
        for each in layout.situations
    ]
    paths = [(task.name, " → ".join(map(label, p))) for task in layout.tasks for p in task.paths]
    routes = pd.DataFrame(paths).groupby(0, sort=False)[1].agg(joined)
    sentences += [f"The task {name} goes {own}." for name, own in routes.items()]
    if any(len(path) > 2 for task in layout.tasks for path in task.paths):
        sentences.append("A map on the way settles on a word, and passes it on at half strength.")
    if lateral := [label(source) for source, target in layout.routes if source == target]:
        sentences.append(f"Activity spreads once by lateral connections in {joined(lateral)}.")
    return sentences


def _usage_method(model: ModelConfig, lexicon: Lexicon) -> list[str]:
    sentences = []
    if model.frequency_power:
        sources = ", ".join(
            f"{language_name(code)}: {'own table' if code in lexicon.frequencies else 'wordfreq'}"
            for code in lexicon.languages
        )
        sentences.append(
            "A word is heard in proportion to its frequency to the power "
            f"{model.frequency_power:g} ({sources})."
        )
    if model.word_ages and lexicon.ages:
        sentences.append("No word is heard before the age of acquisition in the words table.")
    if model.retention is not None:
        sentences.append(
            f"A word that was heard n times fades with a time constant of {model.retention:g} n "
            f"epochs, and each hearing restores {model.relearning:.0%} of the loss. These two "
            "constants are assumptions, and were fitted to no data."
        )
    return sentences


def _life_method(design: Design) -> str:
    """How speakers with no history lived."""
    life = design.lives[0]
    lived = f"and learnt for {life.epochs:,} epochs"
    if len(design.lexicon.languages) == 1:
        return f"{lived}. The average word's chance per epoch was {life.exposure_l1:g}."
    starts = joined(f"in L{n} from epoch {at:,}" for n, at in enumerate(life.delays[1:], 2))
    chances = joined(f"{own:g} in L{n}" for n, own in enumerate(life.periods()[0][1:], 1))
    return f"{lived}, {starts}. The average word's chance per epoch was {chances}."
