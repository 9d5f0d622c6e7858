import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from simlab import discourse
from simlab.errors import UserError
from simlab.studies.perplexity.keys import PerplexityConfig
from simlab.studies.perplexity.study import run
from simlab.studies.result import Context, Passage

EXAMPLES = pd.read_csv(discourse.EXAMPLE_TRANSCRIPTS).set_index("id").text


def study(**keys):
    return run(PerplexityConfig(resamples=100, **keys), Context())


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.txt").write_text(text, encoding="utf-8")
    return folder


def scores_of(result):
    return result.tables["scores"].set_index("id")


@pytest.fixture(scope="module")
def demonstration():
    return study()


def test_the_demonstration_is_labelled_and_complete(demonstration):
    columns = ["id", "person", "visit", "group", "words", "oov", "oov_rate", "perplexity"]
    assert list(demonstration.tables["scores"])[:8] == columns
    assert demonstration.metrics["scored"] == 48
    assert "paired_perplexity" not in set(demonstration.tables["pairwise"].measure)
    assert "not a finding" in demonstration.finding
    assert "model-written" in demonstration.notices[0]
    assert all("synthetic" in plot.draw().get_suptitle() for plot in demonstration.plots)
    passages = [i for s in demonstration.sections for i in s.items if isinstance(i, Passage)]
    marked = {word.text for line in passages[38].lines for word in line if word.marked}
    assert marked == set(demonstration.tables["oov_words"].query("id == 'nonfluent_03'").word)
    assert "tookie" in marked


def test_correlations_and_ratings_use_patients_only(demonstration):
    clinical = pd.read_csv(discourse.EXAMPLE_PARTICIPANTS).set_index("id")
    patients = scores_of(demonstration).join(clinical.iloc[:, 2:])
    patients = patients.query("group != 'control' and flag == ''")
    row = demonstration.tables["correlations"].query("against == 'age'").iloc[0]
    assert (row.n, row.rho) == (
        16,
        pytest.approx(stats.spearmanr(patients.perplexity, patients.age)[0]),
    )
    ratings = demonstration.tables["ratings"].query("measure == 'perplexity'")
    assert ratings[["cutoff", "n_severe"]].to_numpy().tolist() == [
        [2, sum(patients.cdr_language >= 2)],
        [8.5, sum(patients.cdr_total >= 8.5)],
    ]


def test_the_result_without_outliers(demonstration):
    outliers = demonstration.tables["outliers"].query("measure == 'oov_rate'").id
    rest = scores_of(demonstration).drop(outliers).query("flag == ''")
    expected = stats.kruskal(*(own.oov_rate for _, own in rest.groupby("group")))
    again = demonstration.tables["kruskal_wallis_without_outliers"].set_index("measure")
    assert len(outliers)
    assert again.h["oov_rate"] == pytest.approx(expected.statistic)


def test_paired_perplexity_holds_patients_out_too(clinic):
    scores = scores_of(study(transcripts=clinic))
    own, *others = (t.text for t in discourse.read_transcripts(clinic / "SD"))
    under_patients = discourse.Estimator().fit(others).score([own]).table().perplexity[0]
    assert scores.paired_perplexity["p0"] == pytest.approx(scores.perplexity["p0"] - under_patients)


def test_bad_transcripts_are_named_and_the_rest_go_on(clinic, tmp_path):
    before = scores_of(study(transcripts=clinic))
    files = {
        "Controls/empty": "",
        "SD/examiner": "E_go E_on",
        "SD/jargon": "zib zab",
        "SD/brief": "A boy.",
    }
    write(clinic, files | {"Controls/c0 - Copy": EXAMPLES.iloc[0].upper()})
    pd.DataFrame({"id": [*before.index, "absent"], "age": 60}).to_csv(tmp_path / "people.csv")
    result = study(transcripts=clinic, participants=tmp_path / "people.csv")
    scores, notices = scores_of(result), "\n".join(result.notices)
    pd.testing.assert_series_equal(scores.perplexity[before.index], before.perplexity)
    assert scores.reason[scores.perplexity.isna()].to_dict() == {
        "empty": "it is empty",
        "examiner": "only the examiner speaks",
        "jargon": "every word is out of vocabulary",
    }
    assert scores.flag["brief"] == "short"
    assert "no transcript: absent." in notices
    assert "participants table: empty, brief, examiner, jargon." in notices
    assert "c0 - Copy and c0" in notices
    assert result.tables["groups"].n[:2].tolist() == [6, 3]


def test_mixed_formats_are_pointed_out(clinic):
    (clinic / "SD/p9.cha").write_text("@Begin\n*PAR:\tthe boy .\n@End\n")
    assert "moves perplexity: CHAT, plain text." in "".join(study(transcripts=clinic).notices)
    study(transcripts=clinic).files["norms.pt"](clinic / "norms.pt")
    later = study(transcripts=clinic / "SD/p9.cha", reference={"path": clinic / "norms.pt"})
    assert "moves perplexity: CHAT, plain text." in "".join(later.notices)


def test_tests_use_first_visits_and_change_is_reported(clinic, tmp_path):
    table = {"id": ["p0", "p1", "p2"], "person": ["ann", "ann", "bob"], "visit": [10, 2, 1]}
    pd.DataFrame(table).to_csv(tmp_path / "people.csv")
    result = study(transcripts=clinic, participants=tmp_path / "people.csv")
    perplexity, change = scores_of(result).perplexity, result.tables["change"]
    assert result.tables["groups"]["mean"][1] == pytest.approx(perplexity[["p1", "p2"]].mean())
    assert change.perplexity_change.tolist() == [0, perplexity["p0"] - perplexity["p1"]]
    assert all(plot.draw().axes for plot in result.plots if plot.name == "change")


def test_a_group_a_path_and_saved_norms_give_one_answer(clinic, tmp_path):
    first = study(transcripts=clinic, lm={"order": 3})
    first.files["norms.pt"](tmp_path / "norms.pt")
    columns = ["perplexity", "oov_rate", "perplexity_z", "oov_rate_percentile"]
    for keys in (
        {"transcripts": clinic, "reference": {"path": clinic / "Controls"}, "lm": {"order": 3}},
        {
            "transcripts": clinic / "SD",
            "reference": {"path": clinic / "Controls"},
            "lm": {"order": 3},
        },
        {"transcripts": clinic, "reference": {"path": tmp_path / "norms.pt"}},
        {"transcripts": clinic / "SD/p1.txt", "reference": {"path": tmp_path / "norms.pt"}},
    ):
        result = study(**keys)
        scores = scores_of(result)
        pd.testing.assert_frame_equal(scores[columns], scores_of(first).loc[scores.index, columns])
        assert result.tables["groups"].n[0] == 6
    assert result.finding.startswith("p1 has a perplexity of")
    with pytest.raises(UserError, match="was made with 3"):
        study(**keys, lm={"order": 4})


def test_a_separate_reference_may_reuse_ids_and_folder_names(tmp_path):
    write(tmp_path, {f"Control/site/{n}_v1": EXAMPLES.iloc[n] for n in range(4)})
    write(tmp_path, {f"Aphasia/site/{n}_v1": EXAMPLES.iloc[30 + n] for n in range(3)})
    result = study(transcripts=tmp_path / "Aphasia", reference={"path": tmp_path / "Control"})
    assert result.tables["auc"].loc[0, ["n_controls", "n_patients"]].tolist() == [4, 3]
    assert "0 and reference/0" in "".join(result.notices)


def test_one_patient_is_cleaned_as_the_reference_was(tmp_path):
    files = {f"hc/c{n}": f"el niño está en la cocina con {n} de las galletas" for n in range(3)}
    write(tmp_path, files | {"ana": "em niño ajá em galletas"})
    result = study(transcripts=tmp_path / "ana.txt", reference={"path": tmp_path / "hc"})
    assert result.tables["tokens"].text.tolist() == ["niño galletas"]


@pytest.mark.parametrize(
    "name", ["stroke controls", "motor control deficit", "non-aphasic controls"]
)
def test_a_groups_name_is_not_guessed_at(clinic, name):
    (clinic / "SD").rename(clinic / name)
    with pytest.raises(UserError, match=f"(?s)controls=.*from: {name}.*controls=none"):
        study(transcripts=clinic)
    assert scores_of(study(transcripts=clinic, controls="none")).role["p0"] == "patient"
    assert scores_of(study(transcripts=clinic, controls=name)).role["p0"] == "control"


def test_someone_missing_from_the_table_founds_no_group(clinic, tmp_path):
    table = {"id": [*(f"c{n}" for n in range(6)), "p0", "p1"], "group": ["HC"] * 6 + ["svPPA"] * 2}
    pd.DataFrame(table).to_csv(tmp_path / "people.csv")
    result = study(transcripts=clinic, participants=tmp_path / "people.csv")
    assert set(result.tables["groups"].group) == {"HC", "svPPA"}
    assert "In no group, and so in no test: p2." in result.notices


def test_a_stray_file_is_in_no_norm_mean_or_test(clinic):
    before = study(transcripts=clinic)
    write(clinic, {"Controls/0types": "@Types:\tcross, narrative, TD", "Controls/c9": "A boy."})
    after = study(transcripts=clinic)
    pd.testing.assert_frame_equal(scores_of(after).drop("c9"), scores_of(before))
    pd.testing.assert_frame_equal(after.tables["groups"], before.tables["groups"])
    assert after.metrics["mean_perplexity"] == before.metrics["mean_perplexity"]


def test_the_finding_is_that_of_its_table(demonstration):
    table = demonstration.tables["comparisons"]
    assert len(table) == 9
    np.testing.assert_allclose(table.p_holm, multipletests(table.p, method="holm")[1])
    scores = scores_of(demonstration).query("flag == ''")
    for row in table.itertuples():
        own, controls = (scores[row.measure][scores.group == g] for g in (row.patients, "control"))
        above = stats.mannwhitneyu(own, controls).statistic / len(own) / 30
        assert row.auc == pytest.approx(1 - above if row.measure == "core_lexicon" else above)
        sentence = re.search(rf"{row.patients} \(n = \d\): (.*?)\)\.\n", demonstration.finding)[1]
        shown = sentence.partition("no difference")[0].lower()
        assert (row.measure.replace("_", " ") in shown) == (row.p_holm < 0.05)


def test_the_method_says_only_what_was_done(demonstration, clinic):
    alone = study(transcripts=clinic / "SD/p1.txt", reference={"path": clinic / "Controls/c0.txt"})
    for step in ("Kruskal", "Spearman", "bootstrap", "z-score", "Core lexicon", "Paired"):
        assert step in "".join(demonstration.method)
        assert step not in "".join(alone.method)


def test_a_difference_made_by_a_covariate_vanishes_when_adjusted(tmp_path):
    """Everyone draws words in the same way, but the patients are older, and the old say less."""
    stream, words = np.random.default_rng(0), np.array([f"w{n}" for n in range(400)])
    age = stream.normal(np.repeat([60, 70], 40), 7)
    sizes = np.exp(8 - age / 20 + stream.normal(0, 0.2, 80)).astype(int) + 30
    table = pd.DataFrame({"id": range(80), "group": np.repeat(["HC", "AD"], 40), "Age": age})
    texts = [" ".join(words[(400 ** stream.random(size)).astype(int)]) for size in sizes]
    table.assign(text=texts, sex=[*"fm"] * 40).to_csv(path := tmp_path / "all.csv", index=False)
    for keys in ({}, {"covariates": ["age", "sex"], "adjust_length": False}):
        result = study(transcripts=path, participants=path, language="en", **keys)
        row = result.tables["comparisons"].set_index("measure").loc["core_lexicon"]
        assert (row.p < 0.001, row.p_adjusted > 0.05) == (True, True)
        assert row.auc > 0.7 > 0.62 > row.auc_adjusted
        assert "difference in core lexicon is not shown" in result.finding
        assert "The groups differ in age" in "".join(result.notices)
        patients = scores_of(result).query("group == 'AD'")
        assert (
            patients.core_lexicon_z.mean() < -0.8 < -0.5 < patients.core_lexicon_z_adjusted.mean()
        )
    with pytest.raises(UserError, match="has no column education"):
        study(transcripts=path, participants=path, covariates="education")


def test_ages_come_from_chat_and_are_saved_with_the_norms(tmp_path):
    for n in range(9):
        head = (
            f"@Begin\n@Participants:\tPAR Participant\n@ID:\teng|x|PAR|{60 + n};||||Participant|||"
        )
        lines = discourse.clean_text(EXAMPLES.iloc[n]).text.splitlines()
        said = "".join(f"\n*PAR:\t{x} . {5000 * k}_{5000 * k + 4000}" for k, x in enumerate(lines))
        write(tmp_path, {f"{'hc' if n else 'new'}/p{n}": head + said})
    first = study(transcripts=tmp_path, covariates="age")
    first.files["norms.pt"](tmp_path / "norms.pt")
    keys = {"transcripts": tmp_path / "new", "reference": {"path": tmp_path / "norms.pt"}}
    columns = ["perplexity_z_adjusted", "speech_rate_z"]
    later = scores_of(study(**keys, covariates="age")).loc["p0", columns].tolist()
    assert later == pytest.approx(scores_of(first).loc["p0", columns].tolist())
    assert later[0] != scores_of(study(**keys)).perplexity_z_adjusted["p0"]


def test_a_key_for_the_patients_format_does_not_stop_the_reference(cases, clinic):
    reference = {"path": clinic / "Controls"}
    for name, chat, words in (
        ("bracketed_speakers.txt", {"speaker": "SPEAKER_01"}, 31),
        ("silent_participant.cha", {"gem": "Cookie"}, 0),
    ):
        result = study(transcripts=cases / "transcripts" / name, reference=reference, chat=chat)
        assert result.tables["scores"].words.tolist() == [words]
    assert result.finding == "silent_participant has no words, as PAR says nothing (only INV, REL)."


def test_real_narratives_with_their_table_as_published(outside):
    folder = outside / "narratives"
    result = study(transcripts=folder / "dog", participants=folder / "dog_participants.csv")
    areas = result.tables["comparisons"].set_index(["measure", "patients"]).auc
    assert areas["core_lexicon"].to_dict() == pytest.approx({"AD": 0.71, "MCI": 0.79}, abs=0.03)
    assert areas["perplexity"].to_dict() == pytest.approx({"AD": 0.60, "MCI": 0.65}, abs=0.03)
    assert set(result.tables["scores"].flag) == {""}


def test_one_person_in_two_groups_is_pointed_out(clinic, tmp_path):
    pd.DataFrame({"id": ["c0", "p0"], "person": "1"}).to_csv(tmp_path / "people.csv")
    notices = study(transcripts=clinic, participants=tmp_path / "people.csv").notices
    assert "counted in only one: 1." in "".join(notices)


def test_the_runs_own_model_does_not_score_its_speakers(clinic, tmp_path):
    study(transcripts=clinic, save_arpa=True).files["model.arpa"](tmp_path / "model.arpa")
    scores = scores_of(study(transcripts=clinic, reference={"path": tmp_path / "model.arpa"}))
    assert scores.perplexity.dropna().index.tolist() == ["p0", "p1", "p2"]


def test_an_htk_model_in_capitals_and_without_an_extension(clinic, tmp_path):
    texts = [t.text for t in discourse.read_transcripts(clinic / "Controls")]
    capitals = discourse.Estimator().fit([text.upper() for text in texts])
    discourse.write_arpa(capitals, tmp_path / "bigram")
    result = study(transcripts=clinic / "SD", reference={"path": tmp_path / "bigram"})
    expected = discourse.Estimator().fit(texts).score(result.tables["tokens"].text.tolist()).table()
    np.testing.assert_allclose(scores_of(result).perplexity, expected.perplexity, rtol=1e-5)
    (tmp_path / "lm.klm").write_bytes(b"mmap lm http://kheafield.com/code format version 5\n\0")
    with pytest.raises(UserError, match="is a KenLM binary"):
        study(transcripts=clinic, reference={"path": tmp_path / "lm.klm"})
    with pytest.raises(UserError, match="compressed"):
        study(transcripts=clinic, reference={"path": tmp_path / "model.arpa.gz"})


def test_a_new_patients_report_is_not_about_the_norms_speakers(clinic, tmp_path):
    write(clinic, {"Controls/c0_v2": EXAMPLES.iloc[7], "Controls/copy": EXAMPLES.iloc[1]})
    study(transcripts=clinic).files["norms.pt"](tmp_path / "norms.pt")
    result = study(transcripts=clinic / "SD/p1.txt", reference={"path": tmp_path / "norms.pt"})
    assert not result.notices
    assert "change" not in result.tables


def test_one_training_file_gives_htks_perplexities(outside):
    folder = outside / "ngram"
    result = study(
        transcripts=folder / "test", reference={"path": folder / "train.txt"}, clean=False
    )
    expected = pd.read_csv(folder / "htk_scores.tsv", sep="\t", index_col="doc").lplex_perplexity
    np.testing.assert_allclose(
        scores_of(result).perplexity[expected.index[:10]], expected[:10], rtol=1e-3
    )


def test_a_group_that_says_too_little_is_still_compared(tmp_path):
    said = ["boy. cookie. fall.", "water. oh no. sink.", "yes. boy. no.", "mother. water floor."]
    files = {f"control/c{n}": EXAMPLES.iloc[n] for n in range(12)}
    files |= {f"Broca/b{n}": text for n, text in enumerate(said)}
    result = study(transcripts=write(tmp_path, files))
    assert "comparisons" not in result.tables
    assert "too short: 4 of 4 in Broca. The medians of control (n = 12)" in result.finding
    assert re.search(r"counted, Broca \(n = 4\) has .*lower core lexicon", result.finding)
    core = scores_of(result).groupby("group").core_lexicon
    exact = stats.PermutationMethod(np.inf)
    p = stats.mannwhitneyu(core.get_group("control"), core.get_group("Broca"), method=exact).pvalue
    again = result.tables["comparisons_with_short"].set_index("measure")
    assert again.p["core_lexicon"] == pytest.approx(p)


def test_the_finding_places_a_studys_only_patient(tmp_path):
    files = {f"control/c{n}": EXAMPLES.iloc[n] for n in range(6)} | {"SD/ann": EXAMPLES.iloc[30]}
    assert "ann has a perplexity of" in study(transcripts=write(tmp_path, files)).finding


def test_a_table_that_drops_a_persons_zeros_is_told_so(tmp_path):
    write(tmp_path / "pitt", {f"control/{name}": EXAMPLES.iloc[0] for name in ("005-1", "051-0")})
    (tmp_path / "people.csv").write_text("id,age\n5,60\n51,70\n")
    with pytest.raises(UserError, match="id 5 where the data have 005\\."):
        study(transcripts=tmp_path / "pitt", participants=tmp_path / "people.csv")


def test_another_story_is_ranked_only_if_that_is_asked_for(outside):
    folder = outside / "transcripts"
    keys = {"transcripts": folder / "baseball", "reference": {"path": folder / "pieman"}}
    keys["unlabelled"] = "participant"
    result = study(**keys)
    assert "another story than the reference's: 20 of 20 in transcripts." in result.finding
    assert "auc" not in result.tables
    metrics = study(**keys, check_topic=False).metrics
    assert metrics["auc_oov_rate"] >= 0.99
    assert metrics["auc_perplexity"] >= 0.90


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"reference": {"group": "Contrls"}}, "Did you mean Controls"),
        ({"reference": {"group": "SD", "path": "x"}}, "Give one of them"),
        ({"reference": {"train": 7}}, "has 6 speakers"),
        ({"ratings": {"columns": "cdr"}}, "no numeric column cdr"),
        ({"columns": {"id": "Code"}}, "no table has a column Code"),
        ({"language": "English language"}, "not a code"),
    ],
)
def test_refusals(clinic, keys, message):
    with pytest.raises(UserError, match=message):
        study(transcripts=clinic, **keys)


def test_with_no_reference_the_other_measures_are_given(clinic):
    result = study(transcripts=clinic / "SD")
    scores = scores_of(result)
    assert scores[["perplexity", "core_lexicon", "mlu_z"]].isna().all(axis=None)
    assert scores[["mlu", "repetition", "mattr", "word_frequency"]].notna().all(axis=None)
    assert "reference.group" in result.notices[0]
    assert all(plot.draw().axes for plot in result.plots)
