import io
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from simlab.errors import UserError
from simlab.rasch import fit_rasch, plot_wright_map, read_responses, simulated_responses
from simlab.studies import rasch_fit, rasch_score
from simlab.studies.rasch_fit.keys import RaschFitConfig
from simlab.studies.rasch_score.keys import RaschScoreConfig
from simlab.studies.result import Context
from tests.rasch.truths import FIXTURES, counts, drawn, logits_of


def fit(**keys):
    return rasch_fit.run(RaschFitConfig(**keys), Context())


def score(**keys):
    return rasch_score.run(RaschScoreConfig(**keys), Context())


def text(result):
    lines = (item for part in result.sections for item in part.items if isinstance(item, str))
    return "\n".join([*result.notices, *lines])


def draw(result):
    figures = [plot.draw() for plot in result.plots]
    for figure in figures:
        figure.savefig(io.BytesIO(), format="svg")
    return figures


def test_joint_ml_is_the_paper_s_simple_model_and_says_that_it_is_simulated():
    result = fit(method="jml")
    assert result.metrics["log_likelihood"] == pytest.approx(-1327.387, abs=1e-3)  # R's glm
    assert list(result.tables["items"])[:4] == ["task", "item", "difficulty", "se"]
    assert list(result.tables["persons"])[:5] == [
        "person",
        "block",
        "ability",
        "se",
        "latent_class",
    ]
    assert "used 924 of 925 rows" in text(result) and "Trials per cell: 10." in text(result)
    titles = [figure.get_suptitle() for figure in draw(result)]
    assert all("simulated" in each for each in (result.title, result.finding, *titles))


def test_awkward_people_and_items_are_handled_and_listed(tmp_path):
    rows = simulated_responses().task("OM").select(items=range(7)).to_frame().assign(task="$x")
    rows = rows.astype({"correct": float}).replace({"item": {"CO": r"$\bad{"}})
    rows.loc[rows["person"] == "S02", "correct"] = 0
    rows.loc[(rows["person"] == "S01") | (rows["item"] == "A"), "correct"] = 10
    rows.loc[rows["person"] == "S03", "correct"] = np.nan
    rows.to_csv(tmp_path / "r.csv", index=False)
    people = pd.DataFrame({"id": rows["person"].unique()[:-1]})
    people.assign(group=np.arange(41) // 21).to_csv(tmp_path / "p.csv", index=False)
    result = fit(
        responses=tmp_path / "r.csv",
        participants=tmp_path / "p.csv",
        model="sentence_group",
        method="jml",
        chance=0.5,
    )
    for line in (
        "People with no responses, left out: S03.",
        "Not in the participants table, but in the fit: S42.",
        "any higher ability: S01 (passive), S01 (relative)",
        "any lower ability: S02 (passive), S02 (relative)",
        "on the others): A.",
        "At or below chance (50%): S02",
        "People with every answer right: S01.",
        "Items that all pass: A.",
        "a true model gives only about 0.50 in passive",
        "By group: 0 (n = 20), 1 (n = 20)",
    ):
        assert line in text(result)
    assert "simulated" not in result.finding
    assert np.isfinite(result.tables["persons"]["ability"]).all()
    assert len(draw(result)) == 5


def test_real_single_trials_give_split_halves_and_dif(outside):
    trials = outside / "rasch" / "caplan2015_trials.csv"
    pooled = fit(responses=trials, dif="population", method="cml")
    assert pooled.metrics["dif_p"] < 0.01
    patients = fit(responses=trials, where={"population": "aphasia"}, method="mml")
    assert patients.metrics["sigma"] == pytest.approx(1.31133, abs=1e-4)  # lme4
    assert len(patients.tables["split_half"]) == 13 and not patients.notices


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"method": "svi"}, "does not fit model=simple"),
        ({"model": "mixture", "method": "cml"}, "does not fit model=mixture"),
        ({"model": "task", "where": {"task": "OM"}}, "same as a simpler model"),
        ({"dif": "sex"}, "dif=sex: .*no column"),
    ],
)
def test_what_cannot_be_fitted_is_refused(keys, message):
    with pytest.raises(UserError, match=message):
        fit(**keys)


@pytest.mark.parametrize(
    "keys",
    [
        {"model": "sentence_group", "method": "mml"},
        {
            "model": "mixture",
            "method": "svi",
            "mixture": {"starts": 4, "svi_steps": 200, "sensitivity": False},
        },
    ],
)
def test_scoring_a_fit_s_own_people_repeats_the_fit(keys, tmp_path):
    where = {"task": "OM"}
    fitted = fit(where=where, **keys)
    fitted.files["calibration.pt"](tmp_path / "calibration.pt")
    scored = score(calibration=tmp_path, where=where)
    columns = [c for c in fitted.tables["persons"] if c in ("ability", "se") or "class" in c]
    found, expected = (r.tables["persons"][columns].astype(float) for r in (scored, fitted))
    pd.testing.assert_frame_equal(found, expected, atol=0.05)
    assert len(draw(scored)) == 1


def test_new_people_get_a_row_each_and_a_warning_about_a_simulated_calibration(tmp_path):
    fit(method="cml").files["calibration.pt"](tmp_path / "c.pt")
    (tmp_path / "new.csv").write_text("person,OM:SO,SPM:A\nann,4/10,\nbo,,\ncy,,9/10\n")
    result = score(calibration=tmp_path / "c.pt", responses=tmp_path / "new.csv")
    assert result.tables["persons"]["ability"].isna().tolist() == [False, True, False]
    assert "comes from simulated data" in text(result) and "no ability: bo" in text(result)


def test_a_new_person_who_fails_an_item_that_all_passed_is_no_perfect_scorer(tmp_path):
    rows = simulated_responses().task("OM").to_frame()
    rows.loc[rows["item"] == "A", "correct"] = 10
    rows.to_csv(tmp_path / "r.csv", index=False)
    fitted = fit(responses=tmp_path / "r.csv", method="cml")
    fitted.files["calibration.pt"](tmp_path / "c.pt")
    own = score(calibration=tmp_path / "c.pt", responses=tmp_path / "r.csv").tables["persons"]
    assert own["ability"].tolist() == pytest.approx(fitted.tables["persons"]["ability"].tolist())

    (tmp_path / "new.csv").write_text("person,A,SO,CO\nann,0,10,10\nbo,10,10,10\n")
    result = score(calibration=tmp_path / "c.pt", responses=tmp_path / "new.csv", trials=10)
    assert result.tables["persons"]["extreme"].tolist() == [False, True]
    difficulty = fitted.tables["items"].set_index("item")["difficulty"][["A", "SO", "CO"]]
    expected = 10 / (1 + np.exp(difficulty - result.tables["persons"]["ability"][0]))
    assert expected.sum() == pytest.approx(20)
    assert "stand-in difficulties for OM:A" in text(result)


def test_a_table_without_finite_difficulties_claims_no_fit_and_no_reliability(tmp_path):
    (tmp_path / "r.csv").write_text("person,A,B,C\na,0,0,0\nb,1,0,0\nc,1,1,0\nd,1,1,1\n")
    result = fit(responses=tmp_path / "r.csv", method="jml")
    assert "cannot say" in result.finding and np.isnan(result.metrics["person_reliability"])
    assert "3 of 3 items" in text(result) and "under 10 people" in text(result)


def test_own_responses_are_never_scored_on_the_embedded_calibration(tmp_path):
    assert "simulated" in score().finding
    with pytest.raises(UserError, match="calibration is not set"):
        score(responses=tmp_path)


def test_by_default_a_floor_explains_what_looked_like_dif(cases):
    result = fit(responses=cases / "conclusions" / "guessing_two_groups.csv")
    assert "guessing floor of 0.5" in result.finding and "marginal" in result.finding
    assert result.metrics["dif_items"] == 0 and result.metrics["dif_p"] > 0.05
    assert result.finding.endswith("differ by group at equal ability: none.")
    assert set(result.tables["chance"]["chance"]) == {0.5}
    assert {"slope", "floor"} <= set(result.tables["items"])


def test_nobody_is_at_chance_on_a_test_without_a_chance_level(cases):
    result = fit(responses=cases / "conclusions" / "coin_items.csv")
    assert result.metrics["people_at_chance"] == 0 and "chance" not in result.tables
    assert "4 of 20 items misfit" in result.finding


def test_five_visits_get_five_abilities_and_a_reliable_rise(cases, outside, tmp_path):
    fitted = fit(responses=outside / "rasch" / "caplan2015_aphasia_counts.csv")
    fitted.files["calibration.pt"](tmp_path / "calibration.pt")
    keys = {"calibration": tmp_path, "responses": cases / "conclusions" / "five_visits.csv"}
    with pytest.raises(UserError, match=r"columns\.visit"):
        score(**keys)
    result = score(**keys, columns={"visit": "session"})
    assert result.tables["persons"]["visit"].tolist() == list("12345")
    change = result.tables["change"]
    assert list(change)[:6] == ["person", "from_visit", "to_visit", "change", "se", "p"]
    assert (change["from_visit"] + change["to_visit"]).tolist() == ["12", "23", "34", "45", "15"]
    assert "rose reliably (p < 0.001)" in result.finding and len(draw(result)) == 2


def test_a_fit_keeps_visits_apart(tmp_path):
    rows = simulated_responses().task("OM").to_frame()
    later = rows.assign(correct=rows["correct"].where(rows["person"] != "S01", 0))
    both = pd.concat([rows.assign(visit="pre"), later.assign(visit="post")])
    both.assign(group=both["person"].str[-1].astype(int) % 2).to_csv(
        tmp_path / "r.csv", index=False
    )
    result = fit(responses=tmp_path / "r.csv", model="sentence_group", chance=0.17)
    assert set(result.tables["change"].query("reliable")["person"]) == {"S01"}
    assert len(result.tables["persons"]) == 42 * 2 * 3 and "42 people" in result.finding
    assert "(n = 21)" in text(result) and "S01 (visit post)" in text(result)


def test_ordered_scores_go_from_a_wide_table_to_a_calibration_and_back(tmp_path):
    keys = {"responses": FIXTURES / "scores.csv", "ignore": [f"g{k}" for k in range(1, 9)]}
    with pytest.raises(UserError, match="scale=partial_credit"):
        fit(**keys)
    result = fit(**keys, scale="partial_credit", person_predictors="group", short_form=2)
    effect = result.tables["effects"].iloc[0]
    assert effect["term"] == "group=b" and effect["high"] < 0 and "group=b" in result.finding
    assert len(result.tables["short_form"]) == 2 and "No one scored 2 on s6" in text(result)
    assert len(draw(result)) == 5
    result.files["calibration.pt"](tmp_path / "calibration.pt")
    scored = score(**keys, calibration=tmp_path).tables["persons"]
    assert scored["ability"].tolist() == pytest.approx(result.tables["persons"]["ability"].tolist())


def test_a_published_table_scores_words_and_shows_who_misfits(tmp_path):
    items = [f"word{k}" for k in range(40)]
    table = pd.DataFrame({"item": items, "difficulty": np.linspace(-2, 2, 40), "slope": 1.3})
    table.to_csv(tmp_path / "items.csv", index=False)
    orderly = np.where(np.arange(40) < 20, "correct", "incorrect")
    wide = pd.DataFrame([orderly, orderly[::-1]], pd.Index(["ann", "bo"], name="person"), items)
    wide.to_csv(tmp_path / "r.csv")
    result = score(calibration=tmp_path / "items.csv", responses=tmp_path / "r.csv")
    persons = result.tables["persons"]
    assert persons["ability"].tolist() == pytest.approx([0, 0], abs=1e-3)
    assert persons["misfit"].tolist() == [False, True] and "order: bo." in text(result)
    form = score(calibration=tmp_path / "items.csv", short_form=2, short_form_range=[0, 0])
    assert "word19, word20" in form.finding


def test_a_wright_map_of_175_items_names_most_and_none_overlap():
    rng = np.random.default_rng(0)
    figure = plot_wright_map(fit_rasch(drawn(rng, logits_of(rng, 60, 175)), method="mml"))
    figure.draw_without_rendering()
    labels = figure.axes[0].texts
    boxes = [label.get_window_extent() for label in labels]
    assert sum(label.get_text().count("i") for label in labels) > 160
    assert all(lower.y1 <= upper.y0 < figure.bbox.y1 for lower, upper in pairwise(boxes))
    assert max(box.x1 for box in boxes) < figure.bbox.x1


def saved(folder, name, **columns):
    pd.DataFrame(columns).to_csv(folder / name, index=False)
    return folder / name


def test_a_guesser_who_missed_the_easiest_item_keeps_an_ability(tmp_path):
    table = saved(tmp_path, "t.csv", item=[*"abcde"], difficulty=range(-2, 3), floor=0.5)
    rows = saved(tmp_path, "r.csv", person="A", item=[*"bcde"], correct=5, trials=10)
    result = score(calibration=table, responses=rows)
    assert result.tables["persons"]["at_chance"].all() and result.metrics["mean_ability"] < 0


def test_no_finding_or_rank_rests_on_the_ability_of_someone_at_chance(tmp_path):
    table = saved(tmp_path, "t.csv", item=["easy", "hard"], difficulty=[-3, 3], floor=0.5)
    rows = {"item": ["hard", "easy", "easy"], "correct": [20, 20, 30], "trials": 40}
    result = score(calibration=table, responses=saved(tmp_path, "r.csv", person=[*"ABC"], **rows))
    persons = result.tables["persons"]
    assert persons["at_chance"].tolist() == [True, True, False]
    assert persons["ability"].isna().tolist() == [True, True, False]
    assert np.isnan(result.metrics["mean_ability"])
    assert f"1 person has an ability of −{-persons['ability'][2]:.2f}" in result.finding
    assert [label.get_text() for label in draw(result)[0].axes[0].get_yticklabels()] == [*"ABC"]

    rows = {"person": "A", "visit": [1, 2], "item": "easy", "correct": [12, 24], "trials": 40}
    result = score(calibration=table, responses=saved(tmp_path, "r.csv", **rows))
    assert "did not change reliably" in result.finding and draw(result)
    rows["correct"] = [20, 38]
    result = score(calibration=table, responses=saved(tmp_path, "r.csv", **rows))
    assert "rose reliably" in result.finding and "by how much is not known" in result.finding


def test_the_wright_map_counts_those_at_chance_apart(cases):
    fitted = fit_rasch(read_responses(cases / "conclusions/guessing.csv").responses, chance=0.5)
    guessers = int(fitted.persons_table()["at_chance"].sum())
    histogram, bar = plot_wright_map(fitted).axes[0].patches
    assert bar.get_width() == -guessers < 0
    assert -histogram.get_data().values.sum() == len(fitted.responses.people) - guessers


def test_one_patient_s_score_sheet_needs_no_column_for_the_person(tmp_path):
    table = saved(tmp_path, "t.csv", item=["cat", "harp"], difficulty=[-1, 1])
    sheet = saved(tmp_path, "Ann.csv", item=["cat", "harp"], correct=["correct", "incorrect"])
    row = score(calibration=table, responses=sheet).tables["persons"].iloc[0]
    assert row["person"] == "Ann" and row["ability"] == pytest.approx(0, abs=1e-6)
    two = saved(tmp_path, "two.csv", who=[*"AB"], item="cat", correct=[1, 0])
    with pytest.raises(UserError, match=r"columns\.person"):
        score(calibration=table, responses=two)


def test_a_group_at_ceiling_is_not_said_to_have_no_effect(tmp_path):
    rng = np.random.default_rng(0)
    correct = drawn(rng, logits_of(rng, 30, 6), 10).correct.long().numpy()
    correct[15:] = 10
    people = {"person": range(30), "group": np.repeat(["aphasia", "control"], 15)}
    items = {f"i{j}": column for j, column in enumerate(correct.T)}
    file = saved(tmp_path, "r.csv", **people, **items, age=rng.integers(40, 80, 30))
    result = fit(responses=file, trials=10, floor="none", person_predictors=["group", "age"])
    assert result.tables["effects"]["p"].isna().tolist() == [True, False]
    assert "only guesses: group=control." in result.finding


def test_a_short_form_has_no_coin_flips(cases):
    result = fit(responses=cases / "conclusions/coin_items.csv", short_form=12)
    assert not {"S004", "S009", "S013", "S018"} & set(result.tables["short_form"]["item"])


def test_a_guesser_is_at_chance_though_the_floor_was_estimated_below_it():
    rng = np.random.default_rng(0)
    calibration = fit_rasch(drawn(rng, logits_of(rng, 60, 8) - 1, 40, floor=0.44)).calibration
    guesser = counts(np.full((1, 8), 100), 200)
    assert 0.4 < calibration.floor[0] < 0.47 and calibration.score(guesser)["at_chance"].all()
