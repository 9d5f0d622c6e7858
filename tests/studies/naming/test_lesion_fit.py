import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from simlab.dislex import lexicon_template
from simlab.errors import UserError
from simlab.studies import lesion_fit
from simlab.studies.lesion_fit.keys import LesionFitConfig
from simlab.studies.result import Context
from simlab.studies.schemas.dislex import spreading_model

HEADER = "patient,language,correct,semantic,formal,mixed,unrelated,nonword"
COUNTS = "110,6,22,5,4,28"
SMALL = {**vars(spreading_model()), "rows": 15, "columns": 20}


@pytest.fixture
def fit(tmp_path):
    """Fits some rows on a fifth of the lexicon, whose Spanish also stands in for French."""
    words = lexicon_template().iloc[::5]
    words.assign(fr=words.es, fr_ipa=words.es_ipa).to_csv(tmp_path / "words.csv", index=False)

    def run(*rows, header=HEADER, history=None, languages=(), **keys):
        (tmp_path / "profiles.csv").write_text("\n".join([header, *rows]))
        if history:
            (tmp_path / "history.csv").write_text(history)
            keys["history"] = tmp_path / "history.csv"
        config = LesionFitConfig(
            profiles=tmp_path / "profiles.csv",
            lexicon={"words": tmp_path / "words.csv", "languages": list(languages)},
            **{"model": SMALL, "instances": 1} | keys,
        )
        return lesion_fit.run(config, Context())

    return run


def draw_all(result):
    for plot in result.plots:
        plot.draw().savefig(io.BytesIO(), format="png", dpi=30)


def test_the_tables_agree_with_each_other(fit):
    header = f"{HEADER},no_response,wrong_language,visit"
    rows = f"a,en,{COUNTS},0,0,2", "a,en,40,9,30,6,20,50,20,0,1", f"b,es,{COUNTS},30,9,1"
    result = fit(*rows, f"b,en,{COUNTS},5,0,1", "mute,en,0,0,0,0,0,0,175,0,1", header=header)
    fits, words = result.tables["fits"], result.tables["predicted_words"]
    fitted, observed = (fits.filter(like=each).to_numpy() for each in ("fitted_", "observed_"))
    assert fitted.sum(1) == pytest.approx(1, abs=1e-3)
    assert fitted[:, 6:] == pytest.approx(observed[:, 6:], abs=0.015)
    rmsd = np.sqrt(np.square(fitted - observed).mean(1))
    assert fits.rmsd[:4].to_numpy() == pytest.approx(rmsd[:4], abs=1e-4)
    assert fits.semantic[2] == fits.semantic[3] and set(fits.history) == {"none"}
    assert fits.lexicon.str.startswith("own-").all()
    assert words.p_correct.to_numpy().reshape(5, 60).mean(1) == pytest.approx(
        fits.fitted_correct, abs=0.01
    )
    assert set(words.query("language == 'es'").word) == set(lexicon_template().es[::5])
    change = result.tables["changes"].iloc[0]
    assert (change.from_visit, change.to_visit) == ("1", "2") and change.lexical_high < 0
    assert np.isnan(fits.lexical[4]) and any("no attempt" in each for each in result.notices)
    draw_all(result)


def case(name):
    header, *rows = (Path(__file__).parents[2] / "cases" / name).read_text().splitlines()
    return rows, header


def test_a_patient_who_only_omits_has_a_retrieval_lesion(fit):
    rows, header = case("conclusions/omissions_only.csv")
    result = fit(*rows, header=header)
    row = result.tables["fits"].iloc[0]
    assert row.retrieval_low > 0.65 and row.fitted_correct == pytest.approx(0.2, abs=0.01)
    assert f"retrieval {row.retrieval:.2f}" in result.finding


def test_a_visit_with_no_attempt_is_no_perfect_fit(fit):
    rows, header = case("conclusions/mute.csv")
    result = fit(*rows, header=header)
    mute, speaking = result.tables["fits"].itertuples()
    assert np.isnan([mute.rmsd, mute.rmsd_dell, mute.held_out_loss]).all() and mute.retrieval == 1
    assert result.metrics["mean_rmsd"] == speaking.rmsd > 0
    alone = fit(rows[0], header=header)
    assert "cannot be compared" in alone.finding
    draw_all(alone)


def test_months_are_put_in_order(fit):
    rows, header = case("tables/month_year.csv")
    assert fit(*rows[::-1], header=header).tables["changes"].correct_change.item() == 0.343


def test_trials_give_sets_of_words_that_were_failed_and_are_matched_and_apart(fit, tmp_path):
    words = lexicon_template().iloc[::5]
    table = pd.DataFrame(
        {"patient": "a", "item": words.en, "correct": (np.arange(60) % 4 == 0) * 1}
    )
    table.to_csv(tmp_path / "trials.csv", index=False)
    result = fit("a,0.9", header="patient,matching", responses=tmp_path / "trials.csv", set_size=10)
    fits, sets = result.tables["fits"], result.tables["word_sets"]
    assert (
        fits.fitted_correct.item() == pytest.approx(0.25, abs=0.05) and fits.matching.item() == 0.9
    )
    assert sets.word.nunique() == 20 and not table.correct[table["item"].isin(sets.word)].any()
    gaps = sets.groupby("set")[["p_correct", "zipf", "phonemes"]].mean().diff().iloc[1].abs()
    assert (gaps < [0.02, 0.15, 0.3]).all()
    kinds = sets.word.map(words.set_index("en").category).groupby(sets.set).agg(set)
    assert len(kinds.trained & kinds.control) <= 1
    draw_all(result)


def test_the_sets_have_as_many_failed_words_though_those_share_their_meanings(fit, tmp_path):
    words = lexicon_template().iloc[::5].sort_values("category")
    table = pd.DataFrame({"patient": "a", "item": words.en, "correct": (np.arange(60) >= 10) * 1})
    table.to_csv(tmp_path / "trials.csv", index=False)
    result = fit("a,0.9", header="patient,matching", responses=tmp_path / "trials.csv", set_size=10)
    sets = result.tables["word_sets"]
    failed = sets.word.isin(words.en[:10]).groupby(sets.set).sum()
    assert failed.trained == failed.control > 0


def test_intrusions_do_not_make_a_misfit_of_a_patient_tested_in_one_language(fit):
    rows = f"a,en,{COUNTS},20,0", f"b,en,{COUNTS},5,15"
    result = fit(*rows, header=f"{HEADER},no_response,wrong_language")
    silent, switching = result.tables["fits"].itertuples()
    assert switching.p_fit == pytest.approx(silent.p_fit, abs=0.01)
    assert switching.lexical == silent.lexical and np.isnan(switching.switching)
    assert any("Monolingual speakers stand for b," in each for each in result.notices)


def test_fewer_omissions_are_a_change_and_a_misfits_lesion_is_not_counted(fit):
    rows = "a,en,48,3,9,2,1,7,10,1", "a,en,56,3,5,2,1,3,0,2", "b,en,60,0,0,0,115,0,0,1"
    result = fit(*rows, "b,en,170,2,1,2,0,0,0,2", header=f"{HEADER},no_response,visit")
    a, b = result.tables["changes"].itertuples()
    # Newcombe's (1998) first example is 56 of 70 against 48 of 80.
    assert (a.correct_change, a.correct_low, a.correct_high) == (0.2, 0.052, 0.334)
    assert b.misfit and b.lexical_high < 0 and not a.misfit
    (text,) = (each for each in result.sections[1].items if "series of visits" in str(each))
    assert "rose in 2. Of the 1 that the model fits" in text


def test_the_same_errors_need_less_damage_in_a_language_that_was_weak(fit):
    history = "patient,from_age,to_age,use_es,use_en\nweak,0,55,.8,.2\nSTRONG,0,55,.1,.9\n"
    result = fit(*(f"{name},en,{COUNTS}" for name in ("weak", "strong", "other")), history=history)
    weak, strong, other = result.tables["fits"].itertuples()
    assert weak.phonological < strong.phonological - 0.03 and weak.lexical < strong.lexical
    assert other.phonological == pytest.approx(strong.phonological, abs=0.025)
    assert any("lives of other." in notice for notice in result.notices)


def test_without_real_words_formal_errors_and_nonwords_are_fitted_together(fit):
    result = fit("a,fr,110,6,40,5,4,10", "b,fr,110,6,10,5,4,40", "c,fr,135,0,5,35,0,0")
    first, second, _ = result.tables["fits"][["lexical", "phonological", "rmsd"]].to_numpy()
    assert result.tables["misfits"].kind.iloc[-1] == "semantic"  # mixed errors never come alone
    assert first == pytest.approx(second)
    assert any("cannot be told apart from nonwords" in notice for notice in result.notices)


def test_one_patient_who_does_not_fit_is_named_and_no_model_wins(fit):
    result = fit("odd,140,0,0,35,0,0", header=HEADER.replace("language,", ""), show_ids=True)
    assert result.tables["misfits"][["patient", "language", "kind"]].iloc[0].tolist() == [
        "odd",
        "en",
        "semantic",
    ]
    assert "do not show which" in result.finding and np.isnan(result.metrics["mean_rmsd_trivial"])
    draw_all(result)


@pytest.mark.parametrize(
    ("rows", "keys", "message"),
    [
        (["en"], {"model": {}}, "dislex=spreading"),
        (["en", "es", "fr"], {}, "at most two languages"),
        (["es"], {"languages": ["en"]}, "row 2: the lexicon has no language es"),
        (["es"], {"history": "from_age,to_age,use_es,use_en\n0,50,0,1"}, "never used it"),
        (["en"], {"history": "patient,from_age,to_age,use_en\nz,0,50,1"}, "Use the same ids"),
    ],
)
def test_what_cannot_be_fitted_is_refused(fit, rows, keys, message):
    with pytest.raises(UserError, match=message):
        fit(*(f"a,{code},{COUNTS}" for code in rows), **keys)


def test_two_chosen_languages_need_a_column_that_tells_them_apart(fit):
    with pytest.raises(UserError, match="Add a column language"):
        fit(f"a,{COUNTS}", header=HEADER.replace("language,", ""), languages=["es", "en"])


def test_shares_correct_name_no_better_model_and_no_lesion(fit):
    result = fit(*(f"p{n},{n},60" for n in range(20, 40)), header="patient,correct,trials")
    assert "cannot be compared" in result.finding and "not which" in result.finding
    draw_all(result)
