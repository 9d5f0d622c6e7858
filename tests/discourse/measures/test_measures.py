from itertools import combinations

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from wordfreq import zipf_frequency

from simlab import discourse
from simlab.discourse import Norms, Scoring, Transcript
from simlab.discourse.measures.z_scores import single_case_z


def measured(*texts, **settings):
    transcripts = [Transcript(str(n), text) for n, text in enumerate(texts)]
    return discourse.score_with_model(None, transcripts, Scoring(**settings), "en")


def random_texts(count, length, words):
    stream = np.random.default_rng(0)
    return [" ".join(f"w{n}" for n in stream.integers(words, size=length)) for _ in range(count)]


@pytest.mark.parametrize("window", [2, 7, 60])
def test_mattr_against_its_definition(window):
    texts = random_texts(2, 60, 9)
    table = measured(*texts, "w1", mattr_window=window).table
    for words, found in zip(map(str.split, texts), table.mattr, strict=False):
        ratios = [len(set(words[n : n + window])) / window for n in range(61 - window)]
        assert found == pytest.approx(np.mean(ratios))
    assert np.isnan(table.mattr[2])


def test_mean_word_frequency_skips_unlisted_words():
    expected = (zipf_frequency("the", "en") + zipf_frequency("stool", "en")) / 2
    assert measured("the stool zzqqz").table.word_frequency[0] == pytest.approx(expected, abs=0.01)


def test_utterance_length_and_repetition():
    texts = [
        "the the boy\nfalls",
        "falls on a on a stool",
        "a b c d x\na b c d",
        "a b c x a b c",
        "",
    ]
    table = measured(*texts).table
    np.testing.assert_allclose(table.mlu, [2, 6, 4.5, 7, np.nan])
    np.testing.assert_allclose(table.repetition, [1 / 4, 2 / 6, 4 / 9, 0, np.nan])


def test_perseveration_is_abnormal(cases):
    healthy = discourse.read_transcripts(discourse.EXAMPLE_TRANSCRIPTS)[:30]
    said = discourse.read_transcripts(cases / "transcripts/perseveration.txt")
    row = Norms.build(healthy).score(said).table.iloc[0]
    assert (row.repetition, row.flag) == (42 / 48, "")
    assert row.repetition_z > 5
    assert row.core_lexicon_z < -2


def test_core_lexicon_against_every_list_of_three_quarters_of_the_others():
    *texts, new = random_texts(10, 40, 50)
    speakers = [Transcript(f"p{n}", text) for n, text in enumerate(texts)]
    again = Transcript("p0_v2", new, person="p0", visit="2")
    scores = Norms.build(speakers).score([speakers[0], again, Transcript("new", new + " x")])

    def expected(text, others):
        lists = [
            {f"w{n}" for n in range(50) if sum(f"w{n}" in t.split() for t in drawn) >= 3}
            for drawn in combinations(others, 6)
        ]
        return sum(len(own & set(text.split())) for own in lists) / sum(map(len, lists))

    shares = [expected(texts[0], texts[1:]), expected(new, texts[1:]), expected(new, texts)]
    np.testing.assert_allclose(scores.table.core_lexicon, shares)
    core = {f"w{n}" for n in range(50) if sum(f"w{n}" in t.split() for t in texts) >= 5}
    assert set(scores.missing_words(2)) == core - set(new.split())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.txt", "1. Fall\nmother / mom\n\ncookie\nsink\n"),
        ("list.csv", "Word,Class\nfall,verb\nmother/mom,noun\ncookie,noun\nsink,noun\n"),
    ],
)
def test_a_published_list_counts_any_inflection(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    scores = measured(
        "mom fell on the cookies", core_list=discourse.read_core_list(tmp_path / name)
    )
    assert (scores.table.core_lexicon[0], scores.missing_words(0)) == (0.75, ["sink"])


def test_single_cases_against_regression_and_its_studentised_residuals():
    stream = np.random.default_rng(0)
    x, y, controls = stream.normal(size=(12, 2)), stream.normal(size=12), np.arange(12) < 9
    for columns in (x, x[:, :0]):
        design = np.column_stack([np.ones(12), columns])
        fit = sm.OLS(y[:9], design[:9]).fit()
        new = fit.get_prediction(design[9:])
        below = [
            *stats.t.cdf(fit.get_influence().resid_studentized_external, fit.df_resid - 1),
            *stats.t.cdf((y[9:] - new.predicted_mean) / new.se_obs, fit.df_resid),
        ]
        np.testing.assert_allclose(single_case_z(y, controls, columns), stats.norm.ppf(below))


def test_a_case_unlike_every_control_has_no_adjusted_z():
    z = single_case_z(np.arange(7.0), np.arange(7) < 5, np.eye(7)[:, 6:])
    assert np.isnan(z).tolist() == [False] * 6 + [True]


@pytest.mark.parametrize(
    ("said", "items", "missing"),
    [
        ("playing sitting broke gone left finding", "play sit break go leave find", ""),
        ("firemen were living bigger cookies", "fireman be live big cookie", ""),
        ("he's up the boy's ladder and can't", "he be boy can not", ""),
        ("the boy's as good", "be a boy", "be a"),
        ("could his them", "can could he they", "can he they"),
        ("cookie was", "cookies is", ""),
    ],
)
def test_every_inflection_counts_and_nothing_else(said, items, missing):
    scores = measured(said, core_list=[(item,) for item in items.split()])
    assert scores.missing_words(0) == missing.split()
