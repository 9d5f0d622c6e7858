import re
from dataclasses import replace

import pandas as pd
import pytest
import torch

from simlab import discourse
from simlab.dislex.assessment.contract import Responses
from simlab.dislex.assessment.outcomes import JARGON, TRANSLATION, UNRELATED
from simlab.dislex.lesions.damage import lesion
from simlab.dislex.lexicon.words import load_lexicon
from simlab.errors import UserError
from simlab.seeds import numpy_stream
from simlab.studies.schemas.descriptions import DescriptionConfig
from simlab.studies.shared.descriptions import Descriptions
from simlab.studies.virtual_cohort.battery import TrialNoise
from simlab.studies.virtual_cohort.people import draw_cohort, groups_of
from tests.studies.cohort import small

SOURCE = discourse.Transcript("s", "the boy's on a stool\nshe has two plates and a cupboardful")


def dealt(seed=0, lexicon=None, **keys):
    return Descriptions.deal(lexicon or small.lexicon(), DescriptionConfig(**keys), seed)


def spoken(healthy, source=SOURCE, speaker=None, noise=0, lapse=0):
    speaker = speaker or small.speaker()
    stream, words = numpy_stream(0), healthy.words_in(source)
    answers = TrialNoise(noise, lapse).respond(speaker, healthy.route, words, stream)
    return healthy.retold(source, answers, stream)


def test_each_lexicon_word_is_a_naming_trial_and_nothing_else_changes():
    frame = r"the (.+)'s on a (.+)\. she has two (.+) and a cupboardful\."
    answers = Responses(torch.tensor([1, 2, 3]), torch.full((3,), UNRELATED), {})
    errors = re.fullmatch(
        frame, dealt(withheld=0).retold(SOURCE, answers, numpy_stream(0))
    ).groups()
    english = small.lexicon().words[1]
    assert errors[0] in english and errors[1] in english and errors[:2] != ("boy", "stool")
    assert errors[2].endswith("s") and errors[2] not in english
    answers = Responses(torch.tensor([JARGON, TRANSLATION, 3]), answers.outcomes, {2: "ˈpleɪ.ks"})
    errors = re.fullmatch(
        frame, dealt(withheld=0).retold(SOURCE, answers, numpy_stream(0))
    ).groups()
    assert errors == ("nonword", "taburete", "pleɪks")
    for text in spoken(dealt(), lapse=1), spoken(dealt(withheld=1), noise=100):
        assert all(said.startswith("FILLEDPAUSE_") for said in re.fullmatch(frame, text).groups())
    assert "a stool." in spoken(dealt(keep=["Stool"]), lapse=1)
    assert spoken(dealt(), discourse.Transcript("s", "oh dear"), lapse=1) == "oh dear."


def test_the_reader_takes_the_notation_and_a_lesion_adds_fillers():
    healthy = dealt()
    damaged = lesion(small.speaker(), "production", "focal", 0.9)

    def fillers(speaker):
        texts = [spoken(healthy, source, speaker) for source in healthy.sources[:10]]
        read = discourse.read_transcripts(pd.DataFrame({"id": list("abcdefghij"), "text": texts}))
        assert not any("filledpause" in t.text for t in read)
        return sum(sum(t.removed.values()) for t in read)

    assert fillers(damaged) > fillers(small.speaker()) + 20


@pytest.mark.parametrize("size", [20, 70])
def test_no_source_is_in_the_reference_or_retold_twice(size):
    healthy = dealt(seed=size)
    cohort = draw_cohort(
        groups_of(small.config(groups=["healthy", "l1_map", "l2_map"], size=size)), 0
    )
    sources = healthy.sources_of({person.id: person.group.name for person in cohort})
    assert len(healthy.reference) == 30 and len({t.text for t in sources.values()}) == 60
    assert not {t.text for t in healthy.reference} & {t.text for t in sources.values()}
    told = pd.Series([person.group.name for person in cohort if person.id in sources])
    assert told.value_counts().tolist() == [20, 20, 20]
    assert not discourse.find_copies(healthy.reference + healthy.sources)


def test_a_users_patients_second_visits_and_copies_are_left_out(tmp_path):
    texts = [t.text for t in dealt().sources[:8]]
    rows = [(f"c{n}", f"p{n}", "1", "Control", text) for n, text in enumerate(texts[:6])]
    rows += [("again", "p0", "2", "Control", texts[6]), ("copy", "p7", "1", "Control", texts[1])]
    rows += [("ill", "p8", "1", "aphasia", texts[7])]
    path = tmp_path / "mine.csv"
    pd.DataFrame(rows, columns=["id", "person", "visit", "group", "text"]).to_csv(path, index=False)
    healthy = dealt(transcripts=path)
    assert sorted(t.id for t in healthy.reference + healthy.sources) == [f"c{n}" for n in range(6)]
    with pytest.raises(UserError, match="1 healthy speakers are left for 2 groups"):
        dealt(transcripts=path, reference=0.85).sources_of({"P1": "healthy", "P2": "semantic"})
    with pytest.raises(UserError, match="is in fr, and the speakers know es, en"):
        dealt(transcripts=path, language="fr")


def test_spanish_descriptions_use_the_spanish_words():
    text = spoken(
        replace(dealt(), language="es"), discourse.Transcript("s", "hay dos platos"), lapse=1
    )
    assert re.fullmatch(r"hay dos FILLEDPAUSE_\w+ (cosas|esos|cosas esas|cómo se llaman)\.", text)


def test_speakers_without_english_describe_nothing_by_default():
    words = small.words().rename(columns={"en": "nl", "en_ipa": "nl_ipa"})
    assert dealt(lexicon=load_lexicon(words, languages=["es", "nl"])) is None
