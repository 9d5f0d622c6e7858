"""The rehabilitation report's words on the cohort and on each patient."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import isnan
from typing import Any

import pandas as pd

from simlab.dislex.therapy.gains import CANNOT_TELL, gains
from simlab.dislex.therapy.plots import plot_choices, plot_recovery
from simlab.dislex.therapy.rehabilitation import Outcome
from simlab.phrases import count
from simlab.stats.intervals import mean_interval
from simlab.studies.result import Part, Plot, Section, Table
from simlab.style import language_name

Choice = Mapping[Any, Any]  # a row of `choices`

CHOICE_METHOD = (
    "A choice's gain is the rise in naming of the trained words, as the mean of the two languages. "
    "The two choices are compared within each speaker, with a 95% t interval. A language is chosen "
    "only if both baselines were met, the interval excludes zero, and it is a point ahead in both "
    "models, even with twice the exposure to one language and half to the other. In none of those "
    "may it fall behind at half or twice the rate, with 0 to 1.5 times the transfer. "
    "The cohort's mean gains are under each patient's real treatment, or else over both choices. "
)
INTERVAL_METHOD = (
    "Intervals cover only the differences between simulated speakers, not the model's error."
)
ASSUMED = (
    "Built in by assumption, and so no evidence about treatment: naming starts at the baseline, "
    "the size of the gains follows from treatment.rate, and an untreated language gains through "
    "treatment.transfer. The lesion destroys no unit, so all that it harms can be relearnt in time."
)
PAPER_NOTICE = (
    "The patients are from the 17 of Kiran et al. (2013); give your own as patients=FILE. UTBA22's "
    "baselines are swapped and UTBA18 is treated in Spanish, where the paper contradicts itself."
)


def cohort(
    outcomes: Sequence[Outcome],
    chosen: pd.DataFrame,
    checks: Sequence[pd.DataFrame],
    metrics: dict[str, float],
    ids: bool,
) -> Part:
    """The gains, and for bilingual patients which language gains more."""
    recovery = pd.concat([outcome.table() for outcome in outcomes], ignore_index=True)
    items: list[Plot | Table] = [
        Table("gains", gains(outcomes), "Each language's naming under each treatment, in percent."),
        Table("recovery", recovery, "Naming of all words after every session.", rows=0),
    ]
    finding = _finding(outcomes, chosen, metrics)
    if chosen.empty:
        return Part(Section("Gains", items), finding, INTERVAL_METHOD, ASSUMED, metrics)
    drawn = (
        "How much more each patient gains from treating the language that is ahead than from "
        "treating the other. Bars are 95% intervals over speakers, in this model alone."
    )
    listed = "The mean of both languages' gains, in points, from treating each language."
    plot = Plot("choices", partial(plot_choices, chosen, ids), drawn)
    items[:0] = plot, Table("choices", chosen, listed)
    if checks:
        caption = (
            "The gain from treating L1 and L2 under other assumptions. The rate and the transfer "
            "are multiples of the run's. Other proficiencies are tried only until the choice turns."
        )
        items.append(Table("sensitivity", pd.concat(checks, ignore_index=True), caption, rows=0))
    section = Section("Which language gains more", items)
    return Part(section, finding, CHOICE_METHOD + INTERVAL_METHOD, ASSUMED, metrics)


def _finding(outcomes: Sequence[Outcome], chosen: pd.DataFrame, metrics: dict[str, float]) -> str:
    if len(outcomes) == 1:
        choice = chosen.iloc[0].to_dict() if len(chosen) else None
        return f"In this simulation of {outcomes[0].patient.name}, {_verdict(outcomes[0], choice)}"
    treated, other = (f"{100 * metrics[name]:z.0f}" for name in ("gain_treated", "gain_untreated"))
    if chosen.empty:
        return f"On average, the {len(outcomes):,} simulated patients gain {treated} points."
    counts = chosen.gains_more.value_counts().to_dict()
    unclear = counts.pop(CANNOT_TELL, 0)
    verdicts = [f"{n} would gain more from treating {language_name(c)}" for c, n in counts.items()]
    if unclear:
        verdicts.append(f"for {unclear} the model cannot tell which language gains more")
    if (opposed := metrics["models_disagree"]) > 0:
        verdicts[-1] += f" (for {opposed} of them, simlab's two models favour opposite languages)"
    who = "simulated patient" if len(chosen) == len(outcomes) else "simulated bilingual"
    return (
        f"Of {count(len(chosen), who)}, {'; '.join(verdicts)}. Over all {len(outcomes):,} "
        f"patients the treated language gains {treated} percentage points on average, and the "
        f"untreated language {other}."
    )


def _verdict(outcome: Outcome, choice: Choice | None) -> str:
    if choice is None:
        gain, low, high = mean_interval(100 * outcome.gains[0, :, 0])
        return f"naming in {outcome.names[0]} gains {gain:z.1f} points{_interval(low, high)}."
    ahead, behind = language_name(choice["ahead"]), language_name(choice["behind"])
    figures = (
        f"At this run's values, the mean gain of the two languages is {choice['gain_ahead']:z.1f} "
        f"points from treating {ahead} and "
        f"{choice['gain_behind']:z.1f} from treating {behind}: a difference of "
        f"{choice['advantage']:.1f}{_interval(choice['low'], choice['high'])}."
    )
    if choice["gains_more"] == CANNOT_TELL:
        return f"the model cannot tell which language gains more, as {choice['doubt']}. {figures}"
    return f"treating {ahead} gains more, in both models and at all the values tried. {figures}"


def _interval(low: float, high: float) -> str:
    return "" if isnan(low) else f" (95% interval {low:z.1f} to {high:z.1f})"


def pages(
    outcomes: Sequence[Outcome],
    chosen: pd.DataFrame,
    aligned: pd.DataFrame | None,
    most: int,
    embedded: bool,
) -> Part:
    """A section for each of the first patients, with their figure."""
    choices = {choice["patient"]: choice for choice in chosen.to_dict("records")}
    probed = {} if aligned is None else dict(list(aligned.groupby("patient")))
    sections = []
    for outcome in outcomes[:most]:
        name = outcome.patient.name
        verdict = _verdict(outcome, choices.get(name))
        draw = partial(plot_recovery, outcome, probed.get(name))
        items: list[str | Plot] = [f"In this simulation, which is no clinical advice, {verdict}"]
        items += [*outcome.flags, Plot(f"patient_{name}", draw, _caption(outcome))]
        sections.append(Section(f"Patient {name}", items))
    some = f"{most} of {len(outcomes):,} patients have a page; see the key plots."
    return Part(sections, notices=[PAPER_NOTICE * embedded, some * (most < len(outcomes))])


def _caption(outcome: Outcome) -> str:
    names, speakers = outcome.names, outcome.given.shape[1]
    sentences = [f"Lines are speakers' means (n = {speakers}), and bands their range."]
    for treated, points in zip(names, 100 * outcome.gains.mean(1), strict=False):
        changes = (f"{n} {gain:+z.0f}" for n, gain in zip(names, points, strict=True))
        sentences.append(f"Treating {treated}: {', '.join(changes)} points.")
    healthy = (f"{named:.0%} in {n}" for named, n in zip(outcome.healthy, names, strict=True))
    return " ".join([*sentences, f"Before the stroke they named {' and '.join(healthy)}."])
