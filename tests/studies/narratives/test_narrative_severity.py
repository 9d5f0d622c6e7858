import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from wordfreq import word_frequency

from simlab import discourse
from simlab.discourse import Transcript
from simlab.discourse.measures.severity import SUBSTITUTES
from simlab.errors import UserError
from simlab.studies.narrative_severity.keys import NarrativeSeverityConfig
from simlab.studies.narrative_severity.study import run
from simlab.studies.result import Context

TEXTS = {
    "en": "the boy is stealing cookies\nhe wobbled on a stool and she quietly dries the plates",
    "es": "el niño está robando galletas\nla madre seca los platos en el fregadero lentamente",
}


@pytest.mark.parametrize("language", TEXTS)
@pytest.mark.parametrize("threshold", discourse.THRESHOLDS)
def test_rare_words_go_and_common_ones_stay(language, threshold):
    def common(word):
        return 1e6 * word_frequency(word, language) >= threshold

    degraded = discourse.degrade(Transcript("a", TEXTS[language]), threshold, language).text
    assert degraded != TEXTS[language]
    assert degraded.count("\n") == 1
    stock = repr(SUBSTITUTES[language])
    assert all(common(word) or word in stock for word in degraded.split())
    rest = iter(degraded.split())
    assert all(word in rest for word in filter(common, TEXTS[language].split()))


def test_the_quadratic_matches_statsmodels():
    levels, values = np.arange(1, 7), [57.11, 55.24, 70, 85, 110, 160]
    fit = discourse.fit_quadratic(levels, values)
    peer = sm.OLS(values, np.vander(levels, 3, increasing=True)).fit()
    assert fit == pytest.approx((*peer.params, peer.rsquared, 3, peer.f_pvalue))


def test_the_demonstration_holds_each_speaker_out_at_every_level():
    result = run(NarrativeSeverityConfig(), Context())
    severity = result.tables["severity"]
    assert list(severity)[:5] == ["id", "level", "threshold", "oov_rate", "perplexity"]
    assert severity.threshold[:6].tolist() == [0, 10, 32, 100, 317, 1000]
    assert "model-written" in result.notices[0]

    healthy = discourse.read_transcripts(discourse.EXAMPLE_TRANSCRIPTS)[:30]
    norms = discourse.Norms.build(healthy)
    fold = norms.folds[norms.reference.index(healthy[0])]
    model = discourse.Estimator().fit([t.text for t in norms.training(fold)])
    expected = model.score(result.tables["narratives"].text[:6].tolist()).table().perplexity
    np.testing.assert_allclose(severity.perplexity[:6], expected)
    assert len(result.plots[0].draw().axes) == 2


def test_perplexity_rises_at_every_level_of_real_retellings(outside):
    keys = {"transcripts": outside / "transcripts/pieman", "unlabelled": "participant"}
    result = run(NarrativeSeverityConfig(**keys), Context())
    means = result.tables["severity"].groupby("level").perplexity.mean()
    assert len(means) == 6
    assert (means.diff()[1:] > 0).all()


def test_refusals(tmp_path):
    with pytest.raises(UserError, match="numbers that rise"):
        run(NarrativeSeverityConfig(thresholds=[32, 10]), Context())
    with pytest.raises(UserError, match="the language is de"):
        run(NarrativeSeverityConfig(language="de"), Context())
    pd.DataFrame({"id": ["a"], "text": [TEXTS["en"]]}).to_csv(tmp_path / "one.csv")
    with pytest.raises(UserError, match=r"reference\.path"):
        run(NarrativeSeverityConfig(transcripts=tmp_path / "one.csv"), Context())
