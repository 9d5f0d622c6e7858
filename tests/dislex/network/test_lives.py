import pandas as pd
import pytest
import torch
from scipy import stats

from simlab.dislex import (
    Life,
    Model,
    Speaker,
    lexicon_template,
    load_lexicon,
    naming_chance,
    read_histories,
    train,
)
from simlab.dislex.network import hearing, scenarios
from simlab.dislex.network.histories import FITTED
from simlab.errors import UserError
from simlab.studies.shared.speakers.method import history_notices
from tests.dislex.reference import SMALL, embedded, few_words, identical

CPU, COLUMNS = torch.device("cpu"), ["from_age", "to_age", "use_es", "use_en", "exposure"]


def table(*rows):
    return pd.DataFrame(rows, columns=COLUMNS[: len(rows[0])])


def life(*periods):
    """From periods of (from, to, share of English)."""
    rows = [(start, end, 1 - english, english) for start, end, english in periods]
    return read_histories(table(*rows))[None].life(["es", "en"])


def english(speaker):
    return naming_chance(speaker)[1]


@pytest.mark.parametrize("delay", scenarios.DELAYS.values())
@pytest.mark.parametrize(("l1", "l2"), scenarios.EXPOSURES)
def test_a_history_can_restate_each_of_the_papers_scenarios(delay, l1, l2):
    share = round(l1 / (l1 + l2), 3)
    for epochs in scenarios.EPOCHS.values():
        rows = [(0, delay / 20, 1, 0, l1), (delay / 20, epochs / 20, share, 1 - share, l1 + l2)]
        history = read_histories(table(*rows[delay == 0 :]))[None]
        expected = Life(epochs=epochs, delay=delay, exposure_l1=l1, exposure_l2=l2)
        assert history.life(["es", "en"]) == expected


def test_a_period_with_no_exposure_follows_the_fitted_constants():
    rows = [(0, 12, 1, 0, None), (12, 16, 0.5, 0.5, 0.4), (16, 30, 0.975, 0.025, None)]
    history = read_histories(table(*rows), Model.spreading())[None]
    lived = history.life(["es", "en"])
    assert (lived.delay, lived.epochs) == (200 + 2 * 100, 400 + 4 * 20 + 14 * 20)
    assert history.ages_at([100, 300, 440, 500, 760]).tolist() == [5, 11, 14, 17, 30]
    heard = hearing.exposures(lived, range(760))
    assert heard[[0, 400]].ravel() == pytest.approx([FITTED.sole, 0, 0.2, 0.2])
    assert heard[-1, 1] == pytest.approx(FITTED.least / 2 / FITTED.head_start, abs=0.001)


def test_a_history_sets_what_is_heard_in_each_year():
    rows = [
        ("b", 0, 30, "", "100%", ""),
        ("A", 10, 12.5, "50%", "30%", "20%"),
        ("a", 0, 10, 1, 0, 0),
    ]
    columns = ["Patient", "From age", "To age", "use_es", "Use EN", "use_fr"]
    histories = read_histories(pd.DataFrame(rows, columns=columns).assign(notes="x"))
    assert list(histories) == ["b", "A"] and histories["A"].languages == ["es", "en", "fr"]
    assert "not used: notes" in histories["A"].notices[-1]
    lived = histories["A"].life(["en", "es"], age=12)
    assert lived.epochs == 250
    heard = hearing.exposures(lived, range(198, 202)).ravel().tolist()
    assert heard == pytest.approx([0, 0.45] * 2 + [0.135, 0.225] * 2)
    assert histories["b"].life(["en"]) == Life(epochs=600, delay=0, exposure_l1=0.45, exposure_l2=0)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([(0, 20, 1, 0), (18, 60, 0, 1)], "rows 2, 3: periods overlap from age 18 to 20"),
        ([(0, 20, 1, 0), (25, 60, 0, 1)], "rows 2, 3: the history has a gap from age 20 to 25"),
        ([(5, 60, 1, 0)], "row 2: the history has a gap from age 0 to 5"),
        ([(0, 20, 1, 0), (20, 60, 0.5, 0.4)], "row 3: the shares of use sum to 0.9, not 1"),
        ([(0, 20, 1, 0), (20, 20, 0, 1)], r"row 3: to_age \(20\) must be later"),
        ([(0, 20, 1, 0), (20, 70, 0, 1)], "row 3: the period ends at 70, past the person's age"),
        ([(0, 50, 1, 0)], "row 2: the period ends at 50, before the person's age of 60"),
        ([(0, 20, 100, 0), (20, 60, 70, 20)], "row 3: the shares of use sum to 90, not 100"),
        ([(0, 20, 1, 0), (20, 60, 70, 30)], "row 2: the shares of use sum to 1, not 100"),
        ([(0, 60, "70%", "20%")], "row 2: the shares of use sum to 90%, not 100%"),
        ([(0, 60, "2%", 98)], "row 2.*98%"),
        ([(0, 60, 110, -10)], "row 2.*at least 0"),
        ([(0, None, 1, 0), (20, 60, 0, 1)], "row 2: to_age is empty, but only a last period"),
        ([(0, 65, 1, 0), (65, None, 0, 1)], "row 3: the period starts at 65, past the person's"),
        ([(0, 60, 1)], "no column use_en"),
        ([(0, 60)], "no column of a language's use"),
    ],
)
def test_a_faulty_history_is_named_by_its_row(rows, message):
    with pytest.raises(UserError, match=message):
        read_histories(table(*rows))[None].life(["es", "en"], age=60)


def test_bare_percentages_and_an_open_last_period_give_the_same_life():
    periods = table((20, None, 30, 70), (0, 20, 100, None))
    history = read_histories(periods.rename(columns={"use_en": "Use EN (%)"}))[None]
    assert history.life(["es", "en"], age=60) == life((0, 20, 0), (20, 60, 0.7))
    with pytest.raises(UserError, match="row 2: to_age is empty, and the person's age is not"):
        history.life(["es", "en"])


@pytest.mark.parametrize("share", [0.05, 0.3, 0.6, 0.95])
def test_a_change_in_the_last_year_leaves_the_years_before_it_alone(share):
    lives = life((0, 25, share)), life((0, 24, share), (24, 25, 0.5))
    assert identical(
        *(train(few_words(), each.at(480), Model(rows=5, columns=6)) for each in lives)
    )


def test_a_changing_life_is_the_same_in_any_blocks():
    lived = life((0, 17, 0), (17, 19, 0.6), (19, 21, 0.05), (21, 22, 0))
    model = Model.spreading(rows=10, columns=13)
    speaker = Speaker.newborn(few_words(), model, [lived])
    for age in (1, 339, 341, 385, 440):
        speaker.live(age)
    assert identical(speaker, train(few_words(), lived, model))


def test_proficiency_rises_with_years_of_use():
    # Thirty-five years begin where a map on the speaker's own clock would be at its worst.
    speakers = [
        train(embedded(), life((0, 68 - years, 0), (68 - years, 68, 0.5)), Model.spreading())
        for years in (2, 10, 20, 35)
    ]
    named = [float(english(speaker).mean()) for speaker in speakers]
    print(named)
    assert named == sorted(named) and named[0] < named[2] / 2
    assert min(len(speaker.maps[2].winners().unique()) for speaker in speakers) > 100


@pytest.mark.parametrize("model", [Model(), Model.spreading()], ids=["kiran2013", "spreading"])
def test_three_people_differ_in_the_order_of_their_english(model):
    lives = (
        life((0, 20, 0), (20, 68, 0.02)),
        life((0, 25, 0), (25, 55, 0.5), (55, 68, 0)),
        life((0, 20, 0), (20, 68, 0.7)),
    )
    little, at_work, much = (english(train(embedded(), each, model)).mean() for each in lives)
    print(little, at_work, much)
    assert little + 0.1 < at_work < much - 0.1


def test_an_unused_language_fades_rare_words_first_and_returns_faster_than_it_came():
    lived = life((0, 15, 0), (15, 40, 0.5), (40, 80, 0), (80, 82, 0.5))
    speaker, named = Speaker.newborn(embedded(), Model.spreading(), [lived]), {}
    for age in (17, 25, 40, 50, 80, 82):
        speaker.live(20 * age)
        named[age] = english(speaker)
    print({age: round(float(chances.mean()), 2) for age, chances in named.items()})
    zipf = embedded().zipf[1]
    rare, common = zipf <= zipf.quantile(1 / 3), zipf >= zipf.quantile(2 / 3)
    left = [named[50][words].mean() / named[40][words].mean() for words in (rare, common)]
    print(left)
    assert left[0] < 0.6 < 0.9 < left[1]
    assert named[80].mean() < named[40].mean() / 2 and naming_chance(speaker)[0].mean() > 0.95
    assert named[82].mean() > named[25].mean() > named[17].mean()  # two years beat the first ten


def test_access_follows_its_closed_form():
    lived = Life(delay=0, exposure_l1=1, exposure_l2=1, changes=((10, 1, 0), (110, 1, 1)))
    speaker = Speaker.newborn(few_words(), Model(rows=4, columns=4, retention=4), [lived])
    speaker.live(10)
    before = speaker.access(2).clone()
    speaker.live(110)
    assert torch.allclose(speaker.access(2), before * (40 / 41) ** 100)
    speaker.live(111)
    assert torch.allclose(speaker.access(2), 0.25 + 0.75 * before * (40 / 41) ** 101)


def test_words_are_heard_by_frequency_and_from_their_own_age():
    words = lexicon_template()[:4][["concept", "en", "en_ipa"]]
    words = words.assign(en_frequency=[1, 16, 81, 256], aoa=[None, 0, 0, 100], rating=1)
    lexicon = load_lexicon(words, languages="en")
    assert lexicon.unused == ("rating",)
    model = Model(frequency_power=0.25, word_ages=True)
    turns = hearing.in_life(lexicon, model, [Life(exposure_l1=0.25)], range(4000), CPU)
    assert list(turns) == [0, 1] and not (turns[1][:2000] == 3).any()
    counts = turns[1][turns[1] >= 0].bincount()
    for count, chance, epochs in zip(
        counts, (0.1, 0.2, 0.3, 0.4), (4000,) * 3 + (2000,), strict=True
    ):
        assert stats.binomtest(int(count), epochs, chance).pvalue > 0.001


def test_frequencies_come_from_the_table_or_else_from_wordfreq():
    words = lexicon_template()[:3][["concept", "es", "es_ipa", "en", "en_ipa"]]
    spanish, given = load_lexicon(words.assign(en_zipf=[5, 1, 3.5])).zipf
    assert given.tolist() == [5, 2, 3.5] and 4 < spanish.min() < spanish.max() < 5.5
    unread = load_lexicon(words.assign(frequency="high"), frequencies=False)
    assert unread.unused == ("frequency",)
    with pytest.raises(UserError, match=r"may be logarithms.*es_zipf"):
        load_lexicon(words.assign(frequency=[5.1, 4.2, 3.3]))
    renamed = words.rename(columns={"es": "gl", "es_ipa": "gl_ipa"})
    with pytest.raises(UserError, match=r"no frequencies for the language gl.*gl_frequency"):
        train(load_lexicon(renamed, languages="gl"), Life(epochs=1), Model.spreading())
    assert train(load_lexicon(renamed, languages="gl"), Life(epochs=1), SMALL).life.epochs == 1


def test_a_language_begun_later_than_those_of_the_fit_is_pointed_out():
    def noticed(age, model, exposure=None):
        rows = [(0, age, 1, 0, None), (age, 50, 0.6, 0.4, exposure)]
        return history_notices(read_histories(table(*rows), model)[None], ["es", "en"])

    assert "English began after early childhood" in noticed(40, Model.spreading())[0]
    assert not noticed(3, Model.spreading()) + noticed(40, Model.spreading(), 0.45)
    assert not noticed(40, Model())
