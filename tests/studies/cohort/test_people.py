import pytest

from simlab.config.compose import compose
from simlab.config.experiments import load_experiment
from simlab.dislex.assessment.outcomes import CORRECT
from simlab.dislex.assessment.tasks import score
from simlab.errors import UserError
from simlab.studies.virtual_cohort.keys import HistoryConfig
from simlab.studies.virtual_cohort.people import (
    compared,
    draw_cohort,
    draw_histories,
    draw_pool,
    groups_of,
)
from tests.studies.cohort import small

FILE = """\
study: virtual_cohort
groups: [healthy, mild, both]
site_of: {mild: production, both: [production, comprehension]}
size_of: {mild: 7}
damage_of: {mild: noise}
severity_of: {mild: [0.05, 0.1], both: 0.9}
"""
TYPED = (
    "groups=[healthy,mild,both] site_of.mild=production site_of.both=[production,comprehension] "
    "size_of.mild=7 damage_of.mild=noise severity_of.mild=[0.05,0.1] severity_of.both=0.9"
)


def typed(line):
    return compose(load_experiment("virtual_cohort"), line.split()).config


def test_a_file_and_the_command_line_give_the_same_groups(tmp_path):
    (tmp_path / "mine.yaml").write_text(FILE)
    groups = groups_of(compose(load_experiment(str(tmp_path / "mine.yaml")), []).config)
    assert groups == groups_of(typed(TYPED))
    assert [tuple(vars(group).values()) for group in groups] == [
        ("healthy", 20, (), "diffuse", (0,)),
        ("mild", 7, ("production",), "noise", (0.05, 0.1)),
        ("both", 20, ("production", "comprehension"), "diffuse", (0.9,)),
    ]
    cohort = draw_cohort(groups, 0)
    assert len({person.speaker for person in cohort}) == len(cohort) == 47
    assert all(0.05 <= person.severity <= 0.1 for person in cohort[20:27])
    assert len({person.severity for person in cohort[20:27]}) == 7
    accuracy = (score(cohort[-1].lesioned(small.speaker())) == CORRECT).double().mean(1)
    assert accuracy[:4].max() < 0.4 < 0.7 < accuracy[4:].min()  # translation is spared


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("groups=[healthy,prodution]", "Did you mean production"),
        ("groups=[production,production]", "site_of.a=production"),
        ("groups=[healthy,NA] site_of.NA=l1_map", "another meaning"),
        ("power.replicates=10", "at least 50 studies"),
        ("size_of.helthy=5", "Did you mean healthy"),
        ("severity=[0.7,0.2]", r"range \[low,high\]"),
        ("severity_of.production=[0.5,2]", "severity_of.production: .* fraction from 0 to 1"),
        ("power.groups=[healthy,l1_map]", "power.groups: l1_map is not in groups"),
    ],
)
def test_a_bad_group_is_explained(line, message):
    with pytest.raises(UserError, match=message):
        config = typed(line)
        compared(config, groups_of(config))


def test_histories_fill_their_ranges_and_do_not_depend_on_the_cohort():
    ranges = HistoryConfig(age=[20, 60], aoa=[10, 40], exposure_l1=0.3)
    many = draw_histories(ranges, 300, seed=1, languages=2)
    assert 20 <= many.age.min() < 22 and 58 < many.age.max() <= 60
    assert (many.aoa <= many.age).all() and (many.exposure_l1 == 0.3).all()
    assert many.head(5).equals(draw_histories(ranges, 5, seed=1, languages=2))


def test_a_pool_past_the_limit_is_refused():
    with pytest.raises(UserError, match="limit is 40,000"):
        draw_pool(groups_of(small.config()), 10_000, 100, 0)
