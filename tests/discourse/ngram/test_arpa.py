import contextlib
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simlab.discourse import EXAMPLE_TRANSCRIPTS, Estimator, read_arpa, read_transcripts, write_arpa
from simlab.errors import UserError
from tests.discourse.writers import retellings

SMALL = """made by another tool

\\data\\
ngram 1=4
ngram 2=2

\\1-grams:
-99\t<s>\t-0.5
-0.4 </s>
-0.3\tniño\t-0.25
-1\t!!UNK

\\2-grams:
-0.1\t<s> niño
-0.004\t</s> <s>

\\end\\
"""
words = st.sampled_from(["a", "b", "niño", "-1", "\\end\\", "\\2-grams:", "1e3", '"', "'s"])
corpora = st.lists(st.lists(words, min_size=1, max_size=6).map(" ".join), min_size=1, max_size=6)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("arpa") / "model.arpa"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_backing_off_in_a_file_written_by_hand(path, newline):
    path.write_text(SMALL, encoding="utf-8", newline=newline)
    table = read_arpa(path).score(["niño niño", "other"], "unk").table()
    np.testing.assert_allclose(table.log10_probability, [-0.1 - 0.55 - 0.65, -1.5 - 0.4])


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(corpora, corpora, st.integers(1, 5), st.sampled_from(["absolute", "kneser_ney"]))
def test_a_model_read_back_scores_the_same(path, training, texts, order, smoothing):
    model = Estimator(order, smoothing, "unk").fit(training)
    write_arpa(model, path)
    before, after = (m.score(texts, "unk").table() for m in (model, read_arpa(path)))
    np.testing.assert_allclose(after.perplexity, before.perplexity, rtol=1e-5)


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(st.integers(0, len(SMALL)), st.integers(0, 12), st.text("\n\t -.019ena<>/s\\=", max_size=5))
def test_a_damaged_file_is_refused_or_gives_finite_scores(path, start, cut, inserted):
    path.write_text(SMALL[:start] + inserted + SMALL[start + cut :], encoding="utf-8")
    with contextlib.suppress(UserError):
        assert read_arpa(path).score(["niño other"]).log_probability.isfinite().all()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\end\\", "", "cut short"),
        ("ngram 2=2", "ngram 2=3", "declares 3 2-grams and lists 2"),
        ("<s> niño", "<s> girl", "not among the 1-grams"),
        ("</s> <s>", "<s> niño", "repeats an n-gram"),
        ("-0.1", "0.1", "impossible"),
        ("-0.1", "nan", "impossible"),
        ("-0.1", "-0,1", "-0,1"),
        ("<s> niño", "niño", "is not a number and 2 words"),
    ],
)
def test_the_message_names_the_damage(path, old, new, message):
    path.write_text(SMALL.replace(old, new), encoding="utf-8")
    with pytest.raises(UserError, match=message):
        read_arpa(path)


@pytest.mark.parametrize("smoothing", ["absolute", "kneser_ney"])
@pytest.mark.parametrize("order", [2, 3, 5])
def test_kenlm_loads_our_file_and_agrees_on_every_word(path, order, smoothing):
    kenlm = pytest.importorskip("kenlm")
    texts = [t.text for t in read_transcripts(EXAMPLE_TRANSCRIPTS)]
    model = Estimator(order, smoothing, "unk").fit(texts[:20])
    write_arpa(model, path)
    peer = kenlm.Model(str(path))
    theirs = [s[0] for text in texts for line in text.split("\n") for s in peer.full_scores(line)]
    ours = model.score(texts)
    np.testing.assert_allclose(ours.log_probability[ours.predicted], theirs, atol=1e-5)


@pytest.mark.skipif(not shutil.which("lmplz"), reason="KenLM's lmplz is not on the PATH")
@pytest.mark.parametrize("order", [1, 2, 3, 4, 5])
def test_training_agrees_with_lmplz(outside, path, order):
    texts = [t.text for t in retellings(outside)]
    command = ["lmplz", "-o", str(order), "-S", "100M", "--discount_fallback", "--arpa", path]
    training = "\n".join([*texts[:100], ""]).encode()
    subprocess.run(command, input=training, capture_output=True, check=True)
    models = Estimator(order, "kneser_ney").fit(texts[:100]), read_arpa(path)
    ours, theirs = (model.score(texts[100:], "unk").table().perplexity for model in models)
    np.testing.assert_allclose(ours, theirs, rtol=1e-4)
