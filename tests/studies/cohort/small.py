"""Cohorts of speakers who know 60 words, and train in milliseconds."""

from functools import cache

from simlab.dislex.lexicon.words import lexicon_template, load_lexicon
from simlab.dislex.network.model import Life, Model
from simlab.dislex.network.speaker import Speaker
from simlab.studies.result import Context
from simlab.studies.shared.descriptions import Descriptions
from simlab.studies.virtual_cohort import pool
from simlab.studies.virtual_cohort.battery import Battery
from simlab.studies.virtual_cohort.keys import VirtualCohortConfig
from simlab.studies.virtual_cohort.people import draw_pool, groups_of
from simlab.studies.virtual_cohort.simulation import simulate

CATEGORIES = ["person", "house part", "kitchenware", "furnishing"]  # those of the picture
MAPS = {"rows": 15, "columns": 16}


def words():
    table = lexicon_template()
    return table[table["category"].isin(CATEGORIES)]


@cache
def lexicon():
    return load_lexicon(words())


@cache
def speaker():
    grown = Speaker.newborn(lexicon(), Model(**MAPS), [Life()])
    grown.live(1100)
    return grown


def config(**keys):
    small = {"groups": ["production", "semantic_map"], "model": MAPS, "history": {"age": 40}}
    return VirtualCohortConfig(device="cpu", **small | keys)


def examined(settings, people):
    """The sessions of these people, and the descriptions behind them. The test is always one."""
    battery = Battery.draw(lexicon(), settings.battery, 0)
    healthy = Descriptions.deal(lexicon(), settings.description, 0)
    sources, trials = pool.sources_of(people, healthy), settings.battery.words
    return simulate(settings, Context(), people, battery, trials, healthy, sources), healthy


def pooled(settings):
    """What the power curves of this config recruit from."""
    pair = groups_of(settings)
    people = draw_pool(pair, settings.instances, settings.power.lesions, settings.seed)
    return pool.recruits(settings, people, *examined(settings, people))
