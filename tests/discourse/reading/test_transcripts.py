import re

import pandas as pd
import pytest

from simlab import discourse
from simlab.discourse import Reading, Transcript, by_person, join_participants, read_transcripts
from simlab.errors import UserError
from simlab.tables import read_text
from tests.discourse.writers import read


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def test_sub_folders_are_groups_and_ids_are_as_short_as_they_can_be(tmp_path):
    names = [
        "a/007.txt",
        "a/x.txt",
        "b/x.txt",
        "b/ann_visit2.TXT",
        "b/._x.txt",
        "README.txt",
        "b/y.pdf",
    ]
    found = read_transcripts(write(tmp_path, dict.fromkeys(names, "A boy.")))
    assert [(t.id, t.group, t.person, t.visit) for t in found] == [
        ("007", "a", "007", ""),
        ("a/x", "a", "a/x", ""),
        ("ann_visit2", "b", "ann", "2"),
        ("b/x", "b", "b/x", ""),
    ]
    assert list(discourse.read_samples(tmp_path, Reading()).unread) == ["b/y.pdf"]


def people_in(folder, files, names=None, table=None):
    write(folder, {f"{name}.txt": "the boy" for name in files})
    found = join_participants(read_transcripts(folder, Reading(names=names)), table).transcripts
    discourse.refuse_doubtful_names(found)
    return {person: [t.id for t in own] for person, own in by_person(found).items()}


@pytest.mark.parametrize(
    ("layout", "names"),
    [
        ("hc/{0}_v{1}", None),
        ("hc/{0} - Session {1}", None),
        ("{0}/visit{1}", None),
        ("hc/visit {1}/{0}", None),
        ("hc/sub-{0}_ses-{1}_task-cookie", None),
        ("visit{1}/hc/{0}", None),
        ("T{1}/{0}", None),
        ("hc/{0}/{1}", "person/visit"),
        ("hc/{0}-{1}", "person_visit"),
        ("hc/p{0}_T{1}", "person_visit"),
        ("hc/p{0}_{1}", "person_visit"),
        ("hc/ann{0}_2024-01-0{1}", "person_visit"),
        ("hc/{0}/{0}_{1}", "person_visit"),
    ],
)
def test_visits_are_read_where_names_say_so_or_the_user_does(tmp_path, layout, names):
    files = [layout.format(person, visit) for person in (101, 102, 103) for visit in (2, 1)]
    if names:
        with pytest.raises(
            UserError, match=f"(?s)could be different people.* names={names} if they"
        ):
            people_in(tmp_path, files)
        assert len(people_in(tmp_path, files, "person")) == 6
    assert len(people_in(tmp_path, files, names)) == 3
    people = by_person(read_transcripts(tmp_path, Reading(names=names)))
    visits = {person[-3:]: [t.visit[-1] for t in own] for person, own in people.items()}
    assert visits == {person: ["1", "2"] for person in ("101", "102", "103")}


def test_aphasiabanks_letters_are_visits_once_that_is_said(tmp_path):
    files = ["a/adler01b", "a/adler01a", "a/kempler02a"]
    with pytest.raises(UserError, match="names=person_letter"):
        people_in(tmp_path, files)
    people = people_in(tmp_path, files, "person_letter")
    assert people == {"adler01": ["adler01a", "adler01b"], "kempler02": ["kempler02a"]}


@pytest.mark.parametrize("names", ["{visit}x{person}_*", r"(?P<visit>\d)x(?P<person>\w+)_.*"])
def test_a_users_pattern(tmp_path, names):
    people = people_in(tmp_path, ["2xann_cat", "1xann_cat", "1xbob_cat"], names)
    assert people == {"ann": ["1xann_cat", "2xann_cat"], "bob": ["1xbob_cat"]}
    with pytest.raises(UserError, match="selects nothing"):
        people_in(tmp_path, [], "{person}+{visit}")
    with pytest.raises(UserError, match="does not say where the person is"):
        people_in(tmp_path, [], "visits")


def test_the_table_settles_what_names_mean(tmp_path):
    files = [f"101-{n}" for n in range(1, 9)]
    with pytest.raises(UserError, match="visits of 101"):
        people_in(tmp_path, files, table=pd.DataFrame({"id": files, "age": 60}))
    assert (
        len(people_in(tmp_path, files, table=pd.DataFrame({"id": files, "person": [*"abcdefgh"]})))
        == 8
    )
    assert people_in(tmp_path, files, table=pd.DataFrame({"id": ["101"], "age": 60})) == {
        "101": files
    }


@pytest.mark.parametrize(
    "files",
    [
        ["control_1", "control_2", "ad_1", "ad_2"],
        ["P1_pieman", "P2_pieman", "14_Dog"],
        ["002-0", "003-1"],
        ["hc/ann/cookie", "hc/bob/cookie"],
        ["study2_p01", "study2_p02"],
    ],
)
def test_names_that_can_only_be_people_need_no_key(tmp_path, files):
    assert len(people_in(tmp_path, files)) == len(files)


@pytest.mark.parametrize(
    "files", [["p01_cookie", "p01_again"], ["ann_1", "ann_2", "bob_1", "sue_1"]]
)
def test_other_names_that_could_be_one_person(tmp_path, files):
    with pytest.raises(UserError, match="could be different people"):
        people_in(tmp_path, files)


def test_a_name_without_a_visit_comes_first(tmp_path):
    assert people_in(tmp_path, ["c1_post", "c1"]) == {"c1": ["c1", "c1_post"]}


@pytest.mark.parametrize("layout", ["site{}_{}", "group{}/t{}", "202{}_{}", "g{}/s1_{}"])
def test_numbered_people_are_not_taken_for_visits(tmp_path, layout):
    names = [layout.format(site, n) for site in (1, 2) for n in range(1, 10)]
    assert len(people_in(tmp_path, names, "person")) == 18


def test_groups_that_are_each_numbered_from_one(tmp_path):
    people = people_in(tmp_path / "a", ["hc/172-0", "sd/172-1"], "person_visit")
    assert people == {"172": ["172-0", "172-1"]}  # the diagnosis changed
    tmp_path /= "b"
    people = people_in(tmp_path, ["hc/01_v1", "hc/01_v2", "sd/01_v1"])
    assert people == {"hc/01": ["hc/01_v1", "01_v2"], "sd/01": ["sd/01_v1"]}
    table = pd.DataFrame({"id": "01", "group": ["SD", "HC"], "age": [70, 60]})
    measures = join_participants(read_transcripts(tmp_path), table).measures
    assert measures.age.to_dict() == {"hc/01_v1": 60, "01_v2": 60, "sd/01_v1": 70}
    cohort = join_participants(read_transcripts(tmp_path), table.assign(group=["SD", "AD"]))
    assert cohort.without_row == ["hc/01_v1", "01_v2"]
    with pytest.raises(UserError, match="rows 2, 3: the id 01 is repeated"):
        join_participants(read_transcripts(tmp_path), table.assign(group="SD"))


def test_tasks_are_not_mixed_in_silence(tmp_path):
    with pytest.raises(UserError, match="Control/cookie and Control/recall"):
        people_in(
            tmp_path / "folders", ["Control/cookie/002-0", "Control/recall/002-0"], "person_visit"
        )
    files = {f"{gem}.cha": f"@Begin\n@G:\t{gem}\n*PAR:\ta boy .\n" for gem in ("Cat", "Cookie")}
    with pytest.raises(UserError, match="Cat, Cookie"):
        read_transcripts(write(tmp_path / "gems", files))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("\\data\\\nngram 1=2\n", "ARPA"),
        ("{\\rtf1\\ansi a boy}", "RTF"),
    ],
)
def test_other_formats_are_not_taken_for_speech(tmp_path, text, name):
    with pytest.raises(UserError, match=name):
        read_transcripts(write(tmp_path, {"a.txt": text}))


def test_halting_english_loses_its_fillers(tmp_path):
    write(tmp_path, {"a.txt": "er boy er er um cookie er jar"})
    assert read_transcripts(tmp_path)[0].text == "boy cookie jar"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings_and_spanish_fillers(tmp_path, encoding):
    (tmp_path / "a.txt").write_text("Eh, el niño está en la cocina, ajá.\r\n", encoding=encoding)
    assert read_transcripts(tmp_path)[0].text == "el niño está en la cocina"


@pytest.mark.parametrize(
    ("text", "filler"),
    [
        ("o menino hã está com um cachorro na rua e a mãe não viu", "hã"),
        ("le garçon euh est sur un tabouret et la mère ne le voit pas", "euh"),
        ("der junge ist ähm auf dem stuhl und die mutter sieht es nicht", "ähm"),
        ("il bambino è ehm su uno sgabello e la mamma non lo vede", "ehm"),
    ],
)
def test_default_fillers_of_other_languages(text, filler):
    assert read(text, language=None).text == text.replace(f" {filler}", "")


@pytest.mark.parametrize("language", ["tr", None])
def test_turkish_capitals(language):
    text = "Islak bir tabak var ve bu çocuk da çok İyi ama KIZ için değil"
    assert (
        read(text, language=language).text
        == "ıslak bir tabak var ve bu çocuk da çok iyi ama kız için değil"
    )


@pytest.mark.parametrize(("language", "word"), [("hr", "majka"), ("sr", "мајка"), ("no", "ikke")])
def test_languages_that_wordfreq_lists_under_another_code(language, word):
    scores = discourse.score_with_model(None, [Transcript("a", word)], language=language)
    assert scores.table.word_frequency[0] > 4


def test_english_fillers_are_left_in_a_language_where_they_are_words(tmp_path):
    text = "er ist auf dem stuhl und die mutter ist in der küche um das zu sehen"
    assert read_transcripts(write(tmp_path, {"a.txt": text}))[0].text == text
    assert "er" not in read_transcripts(tmp_path, Reading(language="en"))[0].text.split()
    assert "dem" not in read_transcripts(tmp_path, Reading(fillers=["dem"]))[0].text.split()


@pytest.mark.parametrize("gap", ["\t", " "])
def test_chat_is_recognised_in_a_text_file(tmp_path, gap):
    write(tmp_path, {"a.txt": f"*PAR:{gap}&=laughs the boy .\n%mor:{gap}det|the n|boy ."})
    assert read_transcripts(tmp_path)[0].text == "the boy"


def test_tokenised_text_is_left_alone(tmp_path):
    write(tmp_path, {"a.txt": "<s> The um E_x , </s>\r\n\nb.  c-"})
    assert read_transcripts(tmp_path, Reading(clean=False))[0].text == "The um E_x ,\nb. c-"


def test_a_transcript_without_words_says_why():
    table = pd.DataFrame({"id": list("abcd"), "text": ["", "E_go E_on", "um [laughs]", "NA"]})
    assert [t.problem for t in read_transcripts(table, Reading(language="en"))] == [
        "it is empty",
        "only the examiner speaks",
        "no words are left after cleaning",
        "",
    ]


def test_a_tables_ids_may_repeat_only_over_visits():
    table = pd.DataFrame({"id": ["a", "a", "b"], "text": "the boy"})
    with pytest.raises(UserError, match="the id a is repeated"):
        read_transcripts(table)
    found = read_transcripts(table.assign(visit=[1, 2, 1]))
    assert [(t.id, t.person) for t in found] == [("a_visit1", "a"), ("a_visit2", "a"), ("b", "b")]


def test_joining_participants():
    transcripts = [Transcript(name, "a", "folder") for name in ("P1", "p2", "p3")]
    table = pd.DataFrame(
        {
            "ID": ["p1.txt", "P2", "p9"],
            "Person": ["Ann", "ann", "Bob"],
            "Group": ["SD", "", "SD"],
            "Naming": [12, None, 3],
            "Sex": ["f", "f", "m"],
            "MMSE": ["27/30", "", "9/30"],
        }
    )
    cohort = join_participants(transcripts, table)
    about = [(t.person, t.group) for t in cohort.transcripts]
    assert about == [("Ann", "SD"), ("Ann", "SD"), ("p3", "")]
    assert cohort.measures.fillna(-1).to_dict() == {"Naming": {"P1": 12, "p2": -1}}
    assert (cohort.without_transcript, cohort.without_row) == (["p9"], ["p3"])
    assert cohort.values.MMSE["P1"] == "27/30"
    with pytest.raises(UserError, match="none of its ids"):
        join_participants([Transcript("q", "a")], table)


def test_a_row_for_each_person_or_for_each_visit():
    transcripts = [Transcript(f"ann_v{n}", "a", person="ann", visit=str(n)) for n in (1, 2)]
    once = pd.DataFrame({"person": ["ann"], "age": [70]})
    twice = pd.DataFrame({"person": "ann", "visit": [2, 1], "age": [71, 70]})
    assert join_participants(transcripts, once).measures.age.tolist() == [70, 70]
    for visits in ([2.0, 1.0], ["V2", "Visit 01"]):
        ages = join_participants(transcripts, twice.assign(visit=visits)).measures.age
        assert ages.tolist() == [70, 71]


@pytest.mark.parametrize(
    "columns",
    [
        {"participant": ["c1_post", "c1_pre"]},
        {"id": ["c1_post", "c1_pre"], "person": "ann"},
    ],
)
def test_a_table_does_not_undo_the_visits_in_the_names(columns):
    table = pd.DataFrame(columns)
    found = read_transcripts(table.assign(text="a boy"))
    [own] = by_person(join_participants(found, table).transcripts).values()
    assert [t.id for t in own] == ["c1_pre", "c1_post"]


def test_a_visit_that_the_table_leaves_out_is_still_that_persons():
    found = read_transcripts(pd.DataFrame({"id": ["c1_v1", "c1_v2"], "text": "a boy"}))
    cohort = join_participants(found, pd.DataFrame({"id": ["c1_v1"], "person": "Ann"}))
    assert [t.person for t in cohort.transcripts] == ["Ann", "Ann"]


def test_dates_that_could_sort_wrongly_are_refused():
    visits = [Transcript(day, "", person="a", visit=day) for day in ("12/03/2020", "04/05/2020")]
    with pytest.raises(UserError, match="date_order"):
        by_person(visits)


@pytest.mark.parametrize(
    "visits", [["2", "10"], ["pre", "post"], ["6 months", "12 months"], ["T1", "T2"]]
)
def test_the_order_of_visits(visits):
    transcripts = [Transcript(str(n), "", person="a", visit=v) for n, v in enumerate(visits[::-1])]
    assert [t.visit for t in by_person(transcripts)["a"]] == visits


def test_the_real_retellings_read_without_garbling(outside):
    with pytest.raises(UserError, match=r"open in 1 transcript.\s+pieman/P84"):
        read_transcripts(outside / "transcripts")
    reading = Reading(unlabelled="participant")
    found = {t.id: t for t in read_transcripts(outside / "transcripts", reading)}
    assert len(found) == 139
    for transcript in found.values():
        assert re.fullmatch(r"[a-z0-9' \n:-]{400,}", transcript.text), transcript.id
        assert not {"sp", "laughter"} & set(transcript.text.split())
    # The TextGrids were aligned to the same recordings, which checks both readers.
    copies = discourse.find_copies(list(found.values()))
    assert copies == {f"textgrid/P{n}_pieman": f"pieman/P{n}_pieman" for n in (100, 101, 102)}


def test_every_speaker_of_the_chat_reference_corpus(outside):
    files, words = list((outside / "chat").rglob("*.cha")), 0
    for path in files:
        text = read_text(path)
        gem = next(iter(re.findall(r"^@(?:G|Bg):\t(.+)", text, re.M)), None)
        for speaker in set(re.findall(r"^\*(\w+):", text, re.M)):
            said = read(text, speakers=[speaker], gem=gem).text
            assert not re.search(r"[^\w\s'-]|_|\b\d+\b|xxx", said), (path.name, said)
            # An utterance without codes must come through as it stands.
            for plain in re.findall(rf"^\*{speaker}:\t((?:[^\W\d_]+ )+)[.?!](?!.*exc)", text, re.M):
                if gem is None and not re.search("xxx|[ˈἩΫ]", plain):
                    assert plain.strip().lower().replace("ß", "ss") in said.split("\n"), path.name
                    words += len(plain.split())
    assert len(files) == 106
    assert words > 900
