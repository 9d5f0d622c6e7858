"""The report of `lesion_sweep`."""

from dataclasses import dataclass
from functools import partial

import pandas as pd

from simlab.dislex.assessment.tasks import MEASURE
from simlab.dislex.lesions import plots
from simlab.dislex.lesions.sweep import ERRORS, KIND
from simlab.dislex.lexicon.words import Lexicon
from simlab.dislex.network.layout import Layout
from simlab.dislex.network.plots import measure_name, task_title
from simlab.errors import listing
from simlab.phrases import joined
from simlab.studies.lesion_sweep.keys import LesionConfig, LesionSweepConfig
from simlab.studies.result import Part, Plot, Section, Table
from simlab.studies.shared.speakers.inputs import accuracy_metrics
from simlab.studies.shared.speakers.method import accuracy_sentence
from simlab.style import language_name

UNLEARNT = 0.25  # a healthy accuracy that leaves too little to lose
METHODS = {
    "noise": "Noise is Gaussian, added to a map's or a pathway's weights; a pathway's are then "
    "clipped at zero and renormalised.",
    "diffuse": "Diffuse loss takes random units of a map, or random connections of a pathway.",
    "focal": "Focal loss takes a round patch of a map, or of a pathway's source units.",
}


@dataclass(frozen=True)
class Sweep:
    """What a sweep found."""

    lexicon: Lexicon
    layout: Layout
    table: pd.DataFrame  # by instance and condition
    means: pd.DataFrame  # by condition
    healthy: pd.Series  # by task and language
    halves: pd.DataFrame  # from `sweep.half_loss`
    moderate: pd.DataFrame  # from `sweep.moderate`
    categories: pd.DataFrame
    words: pd.DataFrame | None


def parts(config: LesionSweepConfig, found: Sweep) -> list[Part]:
    """Dose and response, the profiles of moderate lesions, and the records."""
    records = [
        Table("sweep", found.table, "Every instance: accuracy, and errors as shares of words.", 0),
        Table("means", found.means, "The same as means over instances, with the accuracy's SD.", 0),
        Table("categories", found.categories, "Accuracy by category in the first instances.", 0),
    ]
    if found.words is not None:
        records.append(Table("words", found.words, "Their outcome for each word.", 0))
    dose_response = Part(
        sections=Section("Dose and response", _dose_response(found)),
        finding=_finding(found, config.lesion.cut),
        method=_method(config.lesion),
        notices=_notices(config, found),
        metrics=_metrics(found),
    )
    profiles = Section("Dissociations and errors", _profiles(found))
    return [dose_response, Part(profiles), Part(Section("Records", records))]


def _metrics(found: Sweep) -> dict[str, float]:
    """The means are over every lesion of the sweep; a half loss is of the worst measure."""
    worst, means = found.halves.groupby(KIND).half_loss.min(), found.means
    kinds = means[KIND].drop_duplicates().itertuples(index=False, name=None)
    return {
        "mean_accuracy": float(means.accuracy.mean()),
        **accuracy_metrics(found.lexicon, means.groupby(MEASURE).accuracy.mean(), "mean_"),
        **accuracy_metrics(found.lexicon, found.healthy, "healthy_"),
        **{f"half_loss_{'_'.join(kind)}": float(worst.get(kind, "nan")) for kind in kinds},
    }


def _finding(found: Sweep, cut: list[str]) -> str:
    """Healthy naming, and what the first lesion of the sweep does."""
    site, damage = found.moderate[KIND].iloc[0]
    lesion = f"{plots.damage_name(damage)} in the {plots.site_name(site, found.layout)}"
    if cut:
        lesion += f", with the {joined(plots.site_name(each, found.layout) for each in cut)} cut,"
    moderate, half, curves = (
        rows[(rows.site == site) & (rows.damage == damage)].set_index(MEASURE)
        for rows in (found.moderate, found.halves, found.means)
    )
    measures = list(moderate.index[moderate.main])

    def by_language(values: pd.Series, form: str) -> str:
        places = {key: f" in {language_name(key[1])}" if key[1] else "" for key in measures}
        return joined(f"{values[key]:{form}}{place}" for key, place in places.items())

    task = task_title(measures[0][0])
    if all(measure in half.index for measure in measures):
        span = f"{half.weaker[measures].min():g} and {half.stronger[measures].max():g}"
        where = by_language(half.half_loss, "#.2g")
        effect = f"halves {task} at a strength of about {where}, interpolated between {span}"
    else:
        strength = (curves if half.empty else moderate).strength.max()
        where = by_language(curves[curves.strength == strength].accuracy, ".0%")
        before = joined(f"{found.healthy[measure]:.0%}" for measure in measures)
        effect = f"at a strength of {strength:g} leaves {task} at {where} ({before} when healthy)"
    count = found.table.instance.nunique()
    healthy = accuracy_sentence(found.healthy)
    return f"Healthy speakers (n = {count:,}) {healthy}. {lesion} {effect}."


def _notices(config: LesionSweepConfig, found: Sweep) -> list[str]:
    """Why a lesion can seem to leave a task whole."""
    notices, layout = [], found.layout
    if unlearnt := [measure_name(*each) for each in found.healthy.index[found.healthy < UNLEARNT]]:
        notices.append(
            f"Healthy speakers get under {UNLEARNT:.0%} of the words right in these tasks, so a "
            f"lesion has little there to spare or to harm: {listing(unlearnt)}."
        )
    if twice := dict.fromkeys(task_title(t.name) for t in layout.tasks if len(t.paths) > 1):
        notices.append(
            f"There is more than one route for {joined(twice)}, so damage to one alone may do "
            "little. To damage one while another is lost, name the other in lesion.cut."
        )
    if config.model.readout == "spreading" and "translation" in set(found.means.site):
        notices.append(
            "Under the spreading read-out a word is translated through its meaning as well as "
            "directly, so a lesion of the translation pathways does little at any strength. That "
            "is an assumption of the model, and not a finding. Under dislex=kiran2013, "
            "translation has the direct route alone."
        )
    return notices


def _method(lesion: LesionConfig) -> str:
    """How the lesions were made."""
    sentences = [
        "Each lesion is drawn once for each speaker and then scaled, so a stronger one contains "
        "every weaker one. Each word is tested once at each strength.",
        *(METHODS.get(name, f"{name} is a user's own kind of damage.") for name in lesion.damage),
        "Lost units never win, and a target map with no activation gives no response.",
    ]
    if lesion.cut:
        sentences.append(f"At every strength, 0 included, all of {joined(lesion.cut)} was lost.")
    if (lesion.scale_l1, lesion.scale_l2) != (1, 1):
        sentences.append(
            f"The strengths shown were multiplied by {lesion.scale_l1:g} in L1's parts and by "
            f"{lesion.scale_l2:g} in L2's."
        )
    return " ".join(sentences)


def _dose_response(found: Sweep) -> list[Plot | Table]:
    figures = [
        Plot(
            f"dose_response_{damage}",
            partial(plots.plot_dose_response, rows, found.healthy, found.layout),
            f"{plots.damage_name(str(damage))} at each site. Lines are means over instances, in "
            "bands of one standard deviation. A task that is not drawn is spared: it stays within "
            f"{100 * plots.SPARED:g} points of healthy. Each axis ends where its curves level off. "
            "A task between two languages has the colour of the one that responds.",
        )
        for damage, rows in found.means.groupby("damage", sort=False)
    ]
    halving = (
        "The strength at which accuracy is halved. It is interpolated between the weaker and the "
        "stronger of two that were tried; a task that is never halved has no row."
    )
    return [
        *figures,
        Table("healthy", found.healthy.reset_index(), "Mean accuracy before any lesion."),
        Table("half_loss", found.halves, halving, 60),
    ]


def _profiles(found: Sweep) -> list[Plot]:
    moderate, layout = found.moderate, found.layout
    caption = "Each lesion at the strength nearest to halving the first task that uses its site."
    if len(layout.languages) > 1:
        caption += " Translation is into the language shown."
    draw = partial(plots.plot_dissociations, moderate, layout)
    figures, main = [Plot("dissociations", draw, caption)], moderate[moderate.main]
    # Where a lesion does no harm, the few errors are those of a healthy speaker.
    spared = main.retained > 1 - plots.SPARED
    errors = main.assign(**main[ERRORS].mask(spared, 0, axis=0))
    if len(errors := errors[~spared.groupby(main.site).transform("all")]):
        caption = "The kinds of error at those strengths. A task that is spared has no bar."
        figures.append(Plot("error_profiles", partial(plots.plot_errors, errors, layout), caption))
    losses = found.categories.query(
        "site == 'semantic_map' and damage in ('diffuse', 'focal') and task == 'naming'"
    )
    if len(losses := losses[losses.strength > 0]):
        quarter = min(losses.strength.unique(), key=lambda strength: abs(strength - 0.25))
        draw = partial(plots.plot_category_loss, losses[losses.strength == quarter])
        caption = "Naming lost in each category, averaged over the speaker's languages."
        figures.append(Plot("category_loss", draw, caption))
    return figures
