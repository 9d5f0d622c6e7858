"""Published norms, measures of the user's own, and what a run's folder gives away."""

import pickle
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from simlab import discourse
from simlab.discourse import Measure
from simlab.errors import UserError
from tests.studies.narratives.test_perplexity import EXAMPLES, scores_of, study

EXAMPLE = Path(__file__).parents[3] / "examples" / "long_words.py"


def test_a_patients_results_hold_none_of_the_reference_speakers_words(clinic):
    (clinic / "Controls/c0.txt").write_text(EXAMPLES.iloc[0] + " Like my aunt Zebedee.")
    whole = study(transcripts=clinic)
    assert list(whole.files) == ["norms.pt"]
    assert "own words are in norms.pt" in "".join(whole.notices)
    whole.files["norms.pt"](saved := clinic.parent / "norms.pt")
    for path in (clinic / "Controls", saved):
        keys = {"transcripts": clinic / "SD/p0.txt", "reference": {"path": path}}
        result = study(**keys)
        assert not result.files
        assert "zebedee" not in "".join(table.to_csv() for table in result.tables.values())
    asked = study(**keys, save_norms=True, save_arpa=True)
    assert "own words are in norms.pt and model.arpa" in "".join(asked.notices)
    assert not study(transcripts=clinic, save_norms=False).files


def published(folder, rows, text=EXAMPLES.iloc[30], **keys):
    (folder / "ann.txt").write_text(text)
    (folder / "norms.csv").write_text("Measure,Mean,SD,N\n" + rows)
    return study(transcripts=folder / "ann.txt", reference={"path": folder / "norms.csv"}, **keys)


def test_published_norms_give_crawford_and_howells_test(tmp_path):
    """Their test is the pooled t-test of a sample of one, so SciPy's is an independent answer."""
    result = published(tmp_path, "words,150,30,12\nMLU,9.5,2.1,40\nrepetition,2%,1.5%,5\n")
    row = scores_of(result).loc["ann"]
    norms = {"words": (150, 30, 12), "mlu": (9.5, 2.1, 40), "repetition": (0.02, 0.015, 5)}
    for name, (mean, sd, n) in norms.items():
        below = stats.ttest_ind_from_stats(row[name], 0, 1, mean, sd, n, alternative="less").pvalue
        assert row[f"{name}_percentile"] == pytest.approx(100 * below)
        assert row[f"{name}_z"] == pytest.approx(stats.norm.ppf(below))
    assert np.isnan(row.perplexity)
    assert f"a length of {row.words} (z = " in result.finding
    assert "published mean and SD" in "".join(result.method)


def test_a_published_core_lexicon_norm_as_a_count_or_a_share(tmp_path):
    (words := tmp_path / "list.txt").write_text("boy\nfall\nsink\ngirl\n")
    found = [
        scores_of(published(tmp_path, row, "The boy fell.", core_lexicon=words)).core_lexicon_z.ann
        for row in ("core_lexicon_count,3,0.5,20", "core_lexicon,75%,12.5%,20")
    ]
    assert found == pytest.approx([stats.norm.ppf(stats.t.cdf(-2 / np.sqrt(1.05), 19))] * 2)
    with pytest.raises(UserError, match="name the row core_lexicon_count"):
        published(tmp_path, "core_lexicon,3,0.5,20", core_lexicon=words)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("perplexity,50,10,20", "depends on the speakers who train"),
        ("mlus,9,2,20", "Did you mean mlu"),
        ("mlu,9,0,20", "above 0"),
        ("mlu,9,2,1", "at least 2"),
        ("mlu,9,2,20\nmlu,8,2,20", "several rows"),
        ("core_lexicon,0.8,0.1,20", "Give that list"),
    ],
)
def test_published_norms_that_cannot_serve(tmp_path, rows, message):
    with pytest.raises(UserError, match=message):
        published(tmp_path, rows)


def test_a_runs_own_table_of_norms_serves_as_published_norms(clinic):
    first = study(transcripts=clinic)
    first.tables["norms"].to_csv(path := clinic.parent / "norms.csv", index=False)
    later = scores_of(study(transcripts=clinic / "SD", reference={"path": path}))
    controls = scores_of(first).query("role == 'control'").mlu
    below = stats.ttest_ind([later.mlu["p0"]], controls, alternative="less").pvalue
    assert later.mlu_percentile["p0"] == pytest.approx(100 * below)


def test_the_example_measure_gets_norms_tests_figures_and_report(monkeypatch):
    assert len(EXAMPLE.read_text().splitlines()) < 50
    monkeypatch.syspath_prepend(EXAMPLE.parent)
    result = study(measures="long_words.LONG_WORDS")
    scores = scores_of(result).query("flag == ''")
    words = result.tables["tokens"].set_index("id").text.str.split()[scores.index]
    shares = words.map(lambda said: np.mean([len(word) > 6 for word in said]))
    np.testing.assert_allclose(scores.long_words, shares)
    healthy, own = (np.sqrt(shares[scores.role == role]) for role in ("control", "patient"))
    t = (own - healthy.mean()) / healthy.std() / np.sqrt(1 + 2 / 30)
    np.testing.assert_allclose(scores.long_words_percentile[own.index], 100 * stats.t.cdf(t, 29))
    area = stats.mannwhitneyu(healthy, own).statistic / len(healthy) / len(own)
    assert result.metrics["auc_long_words"] == pytest.approx(area)
    tests = result.tables["kruskal_wallis"].set_index("measure")
    groups = (rows for _, rows in shares.groupby(scores.group))
    assert tests.p["long_words"] == pytest.approx(stats.kruskal(*groups).pvalue)
    [draw] = (plot.draw for plot in result.plots if plot.name == "other_measures")
    assert "Long words" in [axes.get_xlabel() for axes in pickle.loads(pickle.dumps(draw))().axes]
    assert "seven letters" in "".join(result.method)


def test_measures_that_would_give_a_wrong_norm(clinic, monkeypatch):
    own = SimpleNamespace(
        REMOVED=Measure("removed", "Removed", 1, lambda t: sum(t.removed.values())),
        LOG=Measure("zero", "Zero", 1, lambda t: 0, np.log),
        TAKEN=Measure("mlu", "MLU", 1, len),
        OTHER=len,
    )
    monkeypatch.setitem(sys.modules, "own", own)
    study(transcripts=clinic, measures="own.REMOVED").files["norms.pt"](clinic / "norms.pt")
    faults = {
        "REMOVED": "saved norms do not hold",
        "LOG": "gives no number for 0",
        "TAKEN": "needs a new name",
        "OTHER": "must be a simlab.discourse.Measure",
    }
    keys = {"transcripts": clinic / "SD", "reference": {"path": clinic / "norms.pt"}}
    for name, message in faults.items():
        with pytest.raises(UserError, match=message):
            study(**keys, measures=f"own.{name}")


def test_an_earlier_runs_results_in_the_folder_are_not_read(clinic):
    (results := clinic / "results").mkdir()
    (results / "provenance.json").write_text('{"versions": {"simlab": "0.2.0"}}')
    (results / "scores.csv").write_text("id,words\nc0,100\n")
    samples = discourse.read_samples(clinic, discourse.Reading())
    assert (len(samples.transcripts), samples.unread) == (9, {})


def test_the_cases_of_published_core_lexicons(cases):
    def share(name, **keys):
        folder = cases / "transcripts"
        words = folder / f"{name.partition('.')[0]}_list.txt"
        return scores_of(study(transcripts=folder / name, core_lexicon=words, **keys)).core_lexicon

    assert share("inflections.txt").item() == 1
    assert share("paraphasia.cha").item() == pytest.approx(1 / 3)
    assert share("paraphasia.cha", core_lexicon_targets=True).item() == 1


def test_a_folders_name_stays_out_of_the_results(clinic):
    result = study(transcripts=(clinic / "SD").rename(clinic / "Smith_C"))
    assert "Smith_C" not in "".join(
        [*result.notices, *(t.to_csv() for t in result.tables.values())]
    )
