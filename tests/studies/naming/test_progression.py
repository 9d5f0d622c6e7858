import io
from functools import cache

import pytest

from simlab.dislex.lesions.fitting import fit_lesions
from simlab.dislex.lesions.grid import LesionGrid
from simlab.dislex.lesions.progression import Disease, decline
from simlab.errors import UserError
from simlab.studies import progression
from simlab.studies.progression.keys import ProgressionConfig
from simlab.studies.result import Context
from tests.dislex.assessment.speakers import monolingual
from tests.dislex.reference import identical, small_speaker


def run(**keys):
    return progression.run(ProgressionConfig(**keys), Context())


@cache
def semantic():
    return run(instances=2, lexicon={"languages": "en"})


def course(result, table, columns, values="accuracy"):
    return result.tables[table].pivot_table(values, "stage", columns)


def test_naming_falls_before_matching_and_rare_words_before_common_ones():
    tasks, words = (
        course(semantic(), "progression", "task"),
        course(semantic(), "frequency", "words"),
    )
    assert (tasks.naming.diff()[1:] < 0).all() and (tasks.naming < tasks.matching)[1:].all()
    last = tasks.iloc[-1]
    assert 0.2 < last.naming < 0.3 and last.matching > 0.6 and last.repetition > 0.8
    assert (words.rare / words.rare[0] < words.common / words.common[0])[1:].all()


def test_omissions_grow_and_the_core_lexicon_falls_at_every_stage():
    assert (course(semantic(), "errors", "outcome", "share").no_response.diff()[1:] > 0).all()
    speech, levels = semantic().tables["speech_stages"], semantic().tables["speech_levels"]
    assert (speech.core_lexicon.diff()[1:] < 0).all() and speech.perplexity.is_monotonic_increasing
    assert speech.perplexity[0] == pytest.approx(levels.perplexity[0], rel=0.03)
    for plot in semantic().plots:
        plot.draw().savefig(io.BytesIO(), format="png", dpi=30)


def test_the_nonfluent_variant_spares_meaning_and_names_better_than_the_logopenic():
    keys = {"instances": 1, "stages": 1, "lexicon": {"languages": "en"}}
    result = run(variant="nonfluent", tellings=3, **keys)
    last, logopenic = result.metrics, run(variant="logopenic", tellings=0, **keys).metrics
    assert last["last_naming_l1"] > logopenic["last_naming_l1"] + 0.1
    assert last["last_matching_l1"] > 0.95 > last["last_repetition_l1"]
    assert "are nonwords" in result.finding
    assert result.tables["speech_stages"].oov_rate.diff()[1] > 0.01


def test_lesion_fit_recovers_the_lesion_of_every_stage():
    profiles = semantic().tables["profiles"]
    fits = fit_lesions(profiles, LesionGrid([monolingual()], "en")).table
    true = 0.6 * profiles.visit / 5
    assert (fits.p_fit > 0.01).all() and (fits.phonological < 0.1).all()
    for name in ("semantic", "retrieval"):
        assert true.between(fits[f"{name}_low"], fits[f"{name}_high"]).sum() >= 10


def test_the_papers_model_takes_the_semantic_variant_alone():
    keys = {"model": {"rows": 15, "columns": 20}, "instances": 1, "stages": 1, "tellings": 0}
    result = run(**keys, speaker={"epochs": 300})
    assert set(result.tables) == {"stages", "error_stages", "progression", "errors", "profiles"}
    assert result.metrics["last_naming_l1"] < 0.06  # 15 units are left for 300 words
    with pytest.raises(UserError, match="need dislex=spreading"):
        run(**keys, variant="logopenic")


def test_losses_accumulate_while_the_speaker_lives_on():
    healthy = small_speaker().clone()
    stages = list(decline(healthy, Disease(0.875, spread="diffuse"), 3, 20))
    alive = [stage.maps[0].alive for stage in stages]
    assert [int(each.sum()) for each in alive] == pytest.approx([130, 65, 32.5, 16.25], abs=0.6)
    assert not (alive[3] & ~alive[2]).any() and identical(healthy, small_speaker())
    assert [stage.life.epochs for stage in stages] == [160, 180, 200, 220]
