"""The report's parts on the simulation and on power. `analyses` has those on the one cohort."""

from functools import partial

import pandas as pd

from simlab.errors import listing
from simlab.phrases import joined
from simlab.studies.result import Part, Plot, Section, Series, Table
from simlab.studies.shared.descriptions import Descriptions
from simlab.studies.virtual_cohort import plots
from simlab.studies.virtual_cohort.battery import Battery
from simlab.studies.virtual_cohort.keys import FEWEST, POPULATIONS, PowerConfig, VirtualCohortConfig
from simlab.studies.virtual_cohort.people import span
from simlab.studies.virtual_cohort.power import sizes_needed

FILES = {
    "responses": "Correct answers out of trials, for rasch_compare and rasch_fit.",
    "participants": "Each person's group, lesion strength and language history.",
    "transcripts": "Each person's description, and the healthy one that it was made from.",
    "reference": "The healthy descriptions that train the language model. None is a source.",
}


def battery(config: VirtualCohortConfig, test: Battery) -> Part:
    """The people and their test."""
    ranges = "age {age} years, L2 from {aoa} years, and a word's chance per epoch {exposure_l1} in "
    ranges += "L1 and {exposure_l2} in L2"
    if len(test.lexicon.languages) == 1:
        ranges = "age {age} years, and a word's chance per epoch {exposure_l1}"
    history = ranges.format(**{name: span(ends) for name, ends in vars(config.history).items()})
    variation = f"Any trial has a {100 * config.battery.lapse:g}% chance of no response."
    if config.model.readout == "peak":
        variation += (
            f" On each, normal noise with an SD of {config.battery.noise:g} is added to each unit "
            "of the target map, where a learnt word's activation is 1."
        )
    return Part(
        method="Each person is a speaker of their own, with a history and a lesion strength drawn "
        f"evenly from the ranges: {history}. The battery tests naming and word comprehension in "
        f"each language on {len(test.sets)} sets ({listing(test.sets, 20)}), with "
        f"{config.battery.words} words in each; a set that runs out of words starts again. "
        f"Comprehension is a choice among all the meanings. {variation}",
        notices="Everyone here is simulated. The speakers know single words and nothing else: the "
        "simulation leaves out grammar, speech planning, articulation, memory, fatigue and "
        "guessing. Patients differ in more ways than these people do, so expect a real study to "
        "need more of them.",
    )


def descriptions(healthy: Descriptions | None, people: int) -> Part:
    """How the picture was described, and by how many."""
    if healthy is None:
        return Part(
            notices="Nobody described the picture, as the embedded descriptions are in English. "
            "Give healthy ones in a language of the speakers with description.transcripts."
        )
    notices = {
        "The healthy descriptions are model-written, and are not norms. Give your own with "
        "description.transcripts.": healthy.config.transcripts is None,
        f"Only {len(healthy.sources):,} of the {people:,} people describe the picture, as "
        "each retells a healthy description of their own. Give more with "
        "description.transcripts.": len(healthy.sources) < people,
        f"Only {healthy.coverage:.1%} of the descriptions' words are in the lexicon, so a "
        "lesion can change little in them.": healthy.coverage < 0.05,
    }
    return Part(
        method=f"Of the healthy descriptions, {len(healthy.reference)} train the language model "
        f"and {len(healthy.sources)} others are sources. Each lexicon word in a person's "
        f"source ({healthy.coverage:.0%} of the words) is a naming trial. No response "
        f"becomes a word-finding filler, as do {healthy.config.withheld:.0%} of errors; "
        "the other errors are spoken.",
        notices=[notice for notice, applies in notices.items() if applies],
    )


def pool(config: VirtualCohortConfig) -> Part:
    """Where the studies' people come from."""
    return Part(
        method=f"Studies draw their people, with replacement, from a pool of {config.instances} "
        f"speakers with {config.power.lesions} lesions in each group. A speaker's people share a "
        "history and a source description, so the studies are not independent cohorts. For the "
        f"intervals, as many studies again take turns among {POPULATIONS} bootstrap resamples of "
        "the speakers (for descriptions, of the sources). The intervals hold for this battery and "
        "this reference, and more instances narrow them."
    )


def power(curves: pd.DataFrame, config: PowerConfig, groups: str) -> Part:
    """The curves and the sizes needed. Metrics are at the longest test and the largest size."""
    needed = sizes_needed(curves, config.target)
    figure = Plot(
        "power",
        partial(plots.plot_power, curves, config.target, config.alpha),
        f"The share of simulated studies that tell {groups}, with 95% intervals. The dashed line "
        f"is {config.target:.0%}, and the dotted one the level of the test.",
    )
    caption = (
        f"People in each group for {config.target:.0%} power, by the test's length in trials. The "
        "interval is where the power's own 95% interval reaches it; plan for its high end. Choose "
        "one measure before the study: nothing is adjusted for trying several. A contrast is the "
        "gap between a person's two tasks or languages. Ability and the descriptions' measures "
        "also tell apart groups that differ only in severity."
    )
    record = "Every point. False positives are the same studies with their groups shuffled."
    tables = Table("size_needed", needed, caption, 40), Table("power", curves, record, 0)
    reached = _longest(curves)["power"].add_prefix("power_")
    sizes = _longest(needed)["size_needed"].astype(float).add_prefix("size_needed_")
    return Part(
        Section("Power", [figure, *tables]),
        power_finding(needed, config, groups),
        f"A study finds the effect if a two-sided Mann–Whitney test gives p < {config.alpha:g}. A "
        "contrast is a person's log odds of success in one task, language or sentence group minus "
        "that in the other. For latent classes, each study fits its own mixture of two, blind to "
        "the groups, and tests the probability of the first class. A shorter test spreads its "
        "trials evenly over the items. Intervals are Wilson's, and sizes needed are interpolated.",
        metrics=reached.to_dict() | sizes.to_dict(),
    )


def power_finding(needed: pd.DataFrame, config: PowerConfig, groups: str) -> str:
    """The sizes at the longest test, the smallest first."""
    least, most, longest = min(config.sizes), max(config.sizes), _longest(needed)

    def said(size: int) -> str:
        """Nothing is known beyond the sizes tried."""
        if pd.isna(size):
            return f"over {most}"
        return f"{size} or fewer" if size == least > FEWEST else str(size)

    # A size is ruled out only if the whole interval falls short.
    possible = longest.dropna(subset="low").sort_values("size_needed", kind="stable")
    phrases = []
    for measure, size, low, high in possible[["size_needed", "low", "high"]].itertuples():
        doubt = f" ({said(low)} to {said(high)})" if said(low) != said(high) else ""
        phrases.append(f"{said(size)}{doubt} by {plots.NAMES[measure]}")
    missed = joined((plots.NAMES[name] for name in longest.index.drop(possible.index)), "or")
    aim = f"To tell {groups} with {config.target:.0%} power and {needed['length'].max():,} trials"
    limit = f"{most} people a group, the most tried, are not enough by {missed}."
    if not phrases:
        return f"{aim}, {limit}"
    sizes = f"{aim}, the people needed in each group are {'; '.join(phrases)}."
    return f"{sizes} Even {limit}" if missed else sizes


def power_series(curves: pd.DataFrame) -> list[Series]:
    names = curves["measure"] + ("/" + curves["length"].astype("string") + "_trials").fillna("")
    return [
        Series(f"power_by_size/{name}", curve["size"].tolist(), curve["power"].tolist())
        for name, curve in curves.groupby(names.to_numpy(), sort=False)
    ]


def files(frames: dict[str, pd.DataFrame], words: pd.DataFrame) -> Part:
    """The cohort as files that the other experiments read."""
    commands = "experiment=rasch_compare responses=responses.csv participants=participants.csv"
    if "transcripts" in frames:
        commands += (
            ", or experiment=perplexity transcripts=transcripts.csv participants=participants.csv "
            "reference.path=reference.csv"
        )
    tables = [Table(name, table, FILES[name], 0) for name, table in frames.items()]
    tables.append(Table("battery", words, "The words of each set, in the order given.", 0))
    advice = f"For the full reports, run simlab in this folder with {commands}."
    return Part(Section("The simulated files", [advice, *tables]))


def _longest(table: pd.DataFrame) -> pd.DataFrame:
    """Each measure's last row."""
    return table.drop_duplicates("measure", keep="last").set_index("measure")
