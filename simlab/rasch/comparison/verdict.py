"""A ranking's answer to the question: one ability, several, or kinds of patient?"""

from dataclasses import replace

import pandas as pd

from simlab.errors import listing
from simlab.phrases import joined
from simlab.rasch.comparison.candidates import CLEAR_LEAD, Candidate, Ranking
from simlab.rasch.data.tidy import ALL
from simlab.rasch.mixture.parameters import NO_FLOOR

#: With fewer people the ranking often misses even the paper's three classes.
ENOUGH_PEOPLE = 25
ANSWERS = {
    "simple": "one ability per person",
    "task": "one ability per task",
    "sentence_group": "one ability per sentence group",
    "task_sentence_group": "one ability per sentence group in each task",
    "two_abilities": "two correlated abilities",
}
CAUSES = {
    "floor": "guessing",
    "slopes": "items of unequal slope",
    "free_shape": "abilities that are not normally distributed",
}


def is_firm(ranking: Ranking) -> bool:
    """Whether more than one ability is claimed: the choice clearly beats every model of one."""
    chosen = ranking.chosen
    return chosen.ranked and all(map(chosen.clearly_beats, ranking.one_ability.candidates))


def verdict(ranking: Ranking) -> str:
    """The answer in a sentence or two, or that the data cannot give one."""
    chosen = ranking.chosen
    if not ranking.people_differ and not is_firm(ranking):
        return (
            "The data cannot say: these people's answers differ no more than by chance, as when "
            "all are at ceiling or all guess."
        )
    if all(one.is_one_ability for one in ranking.candidates):
        return "The data cannot say: their design supports only one ability per person."
    if not chosen.ranked:
        return "The data cannot say, as no model converged."
    if doubt := _unconverged(ranking):
        return doubt
    unfilled = [one for one in ranking.candidates if one.has_empty_class]
    rival = max(unfilled, key=lambda one: one.elpd, default=chosen)
    if chosen.is_one_ability and rival.clearly_beats(ranking.one_ability.best):
        return (
            f"The data cannot settle it: {_answer(rival)} predicted held-out people better than "
            f"{_answer(chosen)} ({_lead(rival, chosen)}), but one of those classes is empty."
        )
    if chosen.is_one_ability:
        return " ".join(filter(None, [_one_ability(ranking), _explained(ranking)]))
    if not is_firm(ranking):
        rival = ranking.one_ability.only(lambda one: not chosen.clearly_beats(one)).best
        mimic = _closest(ranking.only(lambda one: not one.is_one_ability))
        either = "" if mimic.model == chosen.model else f" (or {_answer(mimic)})"
        return (
            f"The data cannot settle it: they lean to {_answer(chosen)}{either}, but its lead over "
            f"{_answer(rival)} is too uncertain to rely on ({_lead(chosen, rival)})."
        )
    return " ".join(filter(None, [_more_than_one(ranking), _item_sets(ranking)]))


def _unconverged(ranking: Ranking) -> str:
    """Why there is no answer, if a fit that did not converge might have given another."""
    chosen, failed = ranking.chosen, [one for one in ranking.candidates if not one.converged]
    hoped = Ranking([replace(one, converged=True) for one in ranking.candidates]).chosen
    better = [one for one in failed if one.beats(chosen)]
    if not better and hoped.label not in [one.label for one in failed]:
        return ""
    rival = max(better, key=lambda one: one.elpd, default=hoped)
    return (
        f"The data cannot say yet: {_answer(rival)} predicted held-out people "
        f"{'better than' if better else 'about as well as'} {_answer(chosen)} "
        f"({_lead(rival, chosen)}), but that fit did not converge."
    )


def _one_ability(ranking: Ranking) -> str:
    chosen, single = ranking.chosen, ranking.one_ability.best
    best, people = ranking.best, len(chosen.pointwise)
    margin = "too little to rely on" if best.beats(chosen) else "under a standard error"
    if best.lead(single)[0] > CLEAR_LEAD:
        return (
            f"The data cannot settle it: {_answer(best)} predicted held-out people better than "
            f"{_answer(chosen)}, but by {margin} ({_lead(best, chosen)})."
        )
    gain = "no richer model that was ranked predicts held-out people better than one ability"
    if not best.is_one_ability:
        gain = f"the best richer model leads by {margin} ({_lead(best, chosen)})"
    if people < ENOUGH_PEOPLE:
        return f"The data cannot say: {gain}, but {people} people are too few to rule one out."
    allowance = f", allowing for {_causes(chosen)}" if chosen.additions else ""
    return f"One ability per person is enough for these {people:,} people{allowance}: {gain}."


def _explained(ranking: Ranking) -> str:
    """What the paper's models alone would have claimed, if they would."""
    chosen, papers = ranking.chosen, ranking.papers
    if not chosen.additions or not is_firm(papers):
        return ""
    return (
        f"Without allowing for {joined([CAUSES[name] for name in chosen.additions])}, the data "
        f"would seem to show {_answer(papers.chosen)}; one ability explains that pattern "
        f"({_lead(chosen, papers.chosen)})."
    )


def classes_lead(ranking: Ranking) -> bool:
    """Whether classes are claimed: they clearly beat one ability, and several abilities too."""
    unrivalled = ranking.chosen.has_classes and _closest(ranking).has_classes
    return unrivalled and is_firm(ranking) and not _unconverged(ranking)


def _closest(ranking: Ranking) -> Candidate:
    """The rival most unlike the chosen model that it does not clearly beat; or else itself."""
    chosen = ranking.chosen

    def is_rival(one: Candidate) -> bool:
        """Classes and two abilities imitate each other, so neither wins by being the smaller."""
        if one.has_classes != chosen.has_classes and "two_abilities" in (one.model, chosen.model):
            return not one.has_empty_class  # had it converged, it might only have done better
        no_larger = one.dimensions <= chosen.dimensions + len(one.floors)
        return one.ranked and no_larger and one.kind != chosen.kind

    def unlikeness(one: Candidate) -> tuple[bool, bool, float]:
        return one.has_classes != chosen.has_classes, one.model != chosen.model, one.elpd

    rivals = ranking.only(lambda one: is_rival(one) and not chosen.clearly_beats(one))
    if not rivals.candidates:
        return chosen
    kind = max(rivals.candidates, key=unlikeness).kind
    return rivals.only(lambda one: one.kind == kind).chosen


def _more_than_one(ranking: Ranking) -> str:
    chosen, single, rival = ranking.chosen, ranking.one_ability.best, _closest(ranking)
    if rival.model != chosen.model:
        return (
            f"One ability per person is not enough, but the data cannot tell {_answer(chosen)} "
            f"from {_answer(rival)} ({_lead(chosen, rival)})."
        )
    doubt = "" if rival is chosen else f", though they do not rule out {rival.classes} classes"
    tried = {name for one in ranking.one_ability.candidates for name in one.additions}
    causes = joined([cause for name, cause in CAUSES.items() if name in tried])
    allowance = f", even allowing for {causes}" if tried else ""
    return (
        f"The data point to {_answer(chosen)}{doubt}: that predicts held-out people better than "
        f"one ability per person ({_lead(chosen, single)}){allowance}."
    )


def _item_sets(ranking: Ranking) -> str:
    """The items that go together, if two abilities are clearly better than one."""
    two = ranking.only(lambda one: one.ranked and one.model == "two_abilities")
    fit = ranking.two_abilities
    if fit is None or not two.best.clearly_beats(ranking.one_ability.best):
        return ""
    sets = pd.Series(fit.responses.labels).groupby(fit.loadings()["ability"])
    smaller, larger = sorted((names for _, names in sets), key=len)
    linked = "" if classes_lead(ranking) else f", which correlate by {fit.correlation:.2f}"
    rest = listing(larger, 12) if len(larger) <= 12 else f"the remaining {len(larger)}"
    first = f"The items go together in two sets{linked}. One is {listing(smaller, 12)}."
    return f"{first} The other is {rest}."


def _answer(candidate: Candidate) -> str:
    if candidate.model == "mixture":
        answer = f"{candidate.classes} classes of people"
    elif candidate.model == "mixture_per_task":
        sizes = (f"{one.classes} in {task}" for task, one in candidate.estimates.items())
        answer = f"classes that differ by task ({', '.join(sizes)})"
    else:
        answer = ANSWERS[candidate.model]
    return f"{answer} with {_causes(candidate)}" if candidate.additions else answer


def _causes(candidate: Candidate) -> str:
    causes = {name: CAUSES[name] for name in candidate.additions}
    floors = candidate.floors
    levels = [
        f"{level:.0%}" if task == ALL or len(floors) == 1 else f"{level:.0%} in {task}"
        for task, level in floors.items()
        if level >= NO_FLOOR
    ]
    if levels:
        causes["floor"] += f" (a floor of {joined(levels)})"
    return joined(list(causes.values()))


def _lead(one: Candidate, other: Candidate) -> str:
    return "elpd {:+.1f}, SE {:.1f}".format(*one.lead(other))
