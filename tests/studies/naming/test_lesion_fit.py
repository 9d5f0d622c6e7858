import io

import numpy as np
import pandas as pd
import pytest

from simlab.dislex import lexicon_template
from simlab.errors import UserError
from simlab.stats.rank_tests import spearman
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


def test_real_patients_are_fitted_better_than_by_foygel_and_dell(outside):
    config = LesionFitConfig(profiles=outside / "naming" / "profiles.csv")
    result = lesion_fit.run(config, Context())
    assert result.metrics["mean_rmsd_dell"] == pytest.approx(0.023, abs=0.002)
    assert result.metrics["mean_rmsd"] < 0.8 * result.metrics["mean_rmsd_dell"]
    assert "fit better than Foygel" in result.finding
    predicted = result.tables["predicted_words"].groupby("word").p_correct.mean()
    items = pd.read_csv(outside / "naming" / "pnt_items.csv", index_col="item")
    shared = items.join(predicted, how="inner")
    assert len(shared) == 51 and spearman(shared.difficulty, -shared.p_correct)[0] > 0.58


def test_the_tables_agree_with_each_other(fit):
    header = f"{HEADER},no_response,wrong_language,visit"
    rows = f"a,en,{COUNTS},0,0,2", "a,en,40,9,30,6,20,50,20,0,1", f"b,es,{COUNTS},30,9,1"
    result = fit(*rows, f"b,en,{COUNTS},5,0,1", "mute,en,0,0,0,0,0,0,175,0,1", header=header)
    fits, words = result.tables["fits"], result.tables["predicted_words"]
    fitted, observed = (fits.filter(like=each).to_numpy() for each in ("fitted_", "observed_"))
    assert fitted.sum(1) == pytest.approx(1, abs=1e-3) and fitted[:, 6:] == pytest.approx(
        observed[:, 6:], abs=0.002
    )
    assert fits.rmsd.to_numpy() == pytest.approx(
        np.sqrt(np.square(fitted - observed).mean(1)), abs=1e-4
    )
    assert words.p_correct.to_numpy().reshape(5, 60).mean(1) == pytest.approx(
        fits.fitted_correct, abs=0.01
    )
    assert set(words.query("language == 'es'").word) == set(lexicon_template().es[::5])
    change = result.tables["changes"].iloc[0]
    assert (change.from_visit, change.to_visit) == ("1", "2") and change.lexical_high < 0
    assert np.isnan(fits.lexical[4]) and any("no attempt" in each for each in result.notices)
    draw_all(result)


def test_intrusions_do_not_make_a_misfit_of_a_patient_tested_in_one_language(fit):
    rows = f"a,en,{COUNTS},20,0", f"b,en,{COUNTS},5,15"
    result = fit(*rows, header=f"{HEADER},no_response,wrong_language")
    silent, switching = result.tables["fits"].itertuples()
    assert switching.p_fit == pytest.approx(silent.p_fit, abs=0.01)
    assert switching.lexical == silent.lexical and np.isnan(switching.switching)
    assert any("Monolingual speakers stand for b," in each for each in result.notices)


def test_fewer_omissions_are_a_change_and_a_misfits_lesion_is_not_counted(fit):
    rows = "a,en,48,3,9,2,1,7,10,1", "a,en,56,3,5,2,1,3,0,2", "b,en,90,85,0,0,0,0,0,1"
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
    result = fit("a,fr,110,6,40,5,4,10", "b,fr,110,6,10,5,4,40", "c,fr,70,35,70,0,0,0")
    first, second, _ = result.tables["fits"][["lexical", "phonological", "rmsd"]].to_numpy()
    assert result.tables["misfits"].kind.iloc[-1] == "semantic"
    assert first == pytest.approx(second)
    assert any("cannot be told apart from nonwords" in notice for notice in result.notices)


def test_one_patient_who_does_not_fit_is_named_and_no_model_wins(fit):
    result = fit("odd,90,85,0,0,0,0", header=HEADER.replace("language,", ""), show_ids=True)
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
