import pytest

from simlab.dislex.lesions.coding import KINDS
from simlab.dislex.lesions.profiles import read_profiles
from simlab.dislex.lesions.trials import read_responses
from simlab.errors import UserError
from simlab.questions import OpenQuestions
from simlab.tables import Keys
from tests.dislex.assessment.speakers import english

HEADER = "patient,correct,semantic,formal,mixed,unrelated,nonword"


def read(tmp_path, text, **options):
    (tmp_path / "profiles.csv").write_text(text, "utf-8")
    return read_profiles(tmp_path / "profiles.csv", ["es", "en"], **options)[0]


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}\na,100,20,40,0,0,40\n",
        f"{HEADER},age\na,0.5,0.1,0.2,0,0,0.2,61\n",
        f"{HEADER}\na,50%,10%,20%,0%,0%,20%\n",
        "Patient;Nonwords;Correct;Semantic;Phonological;Mixed;Unrelated\na;0,2;0,5;0,1;0,2;0;0\n",
    ],
)
def test_every_form_of_a_profile_gives_the_same_counts(tmp_path, text):
    counts = read(tmp_path, text, trials=200)[list(KINDS)].iloc[0]
    assert counts.tolist() == pytest.approx([100, 20, 40, 0, 0, 40])


def test_visits_are_ordered_and_languages_may_be_named(tmp_path):
    rows = ["b,1,0,0,0,0,0,post,English,60", "a,1,0,0,0,0,0,pre,ES,30", "b,1,0,0,0,0,0,pre,en,60"]
    table = read(tmp_path, "\n".join([f"{HEADER},visit,language,trials", *rows]))
    assert table[["patient", "visit", "language", "correct"]].to_numpy().tolist() == [
        ["b", "pre", "en", 60],
        ["b", "post", "en", 60],
        ["a", "pre", "es", 30],
    ]


@pytest.mark.parametrize(
    ("columns", "row", "message"),
    [
        ("", "b,0.5,0.1,0.1,0,0,0.1", "row 3: the proportions sum to 0.8"),
        ("", "b,83.1,6.9,10,0,0,0", "row 3: .*with their % sign"),
        ("", "b,90,-2,3,0,0,1", "row 3: semantic '-2' is out of range"),
        ("", "b,90,,3,0,0,1", "row 3: semantic has no value"),
        ("", "b,0,0,0,0,0,0", "row 3: there are no responses"),
        ("", "A,9,1,1,0,0,1", "rows 2, 3: a has more than one profile"),
        (
            ",perseveration",
            "b,90,2,3,0,0,1,7",
            r"(?s)perseveration is not a known.*rows 3.*ignore=",
        ),
        (",language", "b,90,2,3,0,0,1,fr", "row 3: the lexicon has no language fr"),
        (",matching", "b,90,2,3,0,0,1,1.2", "row 3: matching '1.2'"),
        ("", "b,1.2,0,0,0,0,0", "row 3: the proportions sum to 1.2"),
        (",trials", "b,190,2,3,0,0,1,175", "row 3: there are more responses than trials"),
    ],
)
def test_a_bad_row_is_named(tmp_path, columns, row, message):
    more = {"": "", ",language": ",en", ",trials": ",175"}.get(columns, ",0")
    with pytest.raises(UserError, match=message):
        read(tmp_path, f"{HEADER}{columns}\na,150,5,5,5,5,5{more}\n{row}\n")


def test_a_column_that_is_no_kind_of_response_can_be_ignored(tmp_path):
    table = read(tmp_path, f"{HEADER},age,ward\na,150,5,5,5,5,5,61,4\n", keys=Keys(ignore=["ward"]))
    assert table[list(KINDS)].sum(axis=1).tolist() == [175]


def test_a_clinics_sheet_is_read_once_its_descriptions_are_placed(tmp_path):
    text = (
        "Patient ID,Date,Weight,Correct,Semantic,Formal,Mixed,Unrelated,Nonword,Description,"
        "No response,Other,Total\nA1,03/02/2025,64,88,9,11,4,3,31,6,21,2,175\n"
    )
    with pytest.raises(OpenQuestions) as stop:
        read(tmp_path, text)
    assert [each.header for each in stop.value.questions] == ["Description", "Other"]
    assert read(tmp_path, text, omissions=["Description|Other"]).no_response.tolist() == [29]


@pytest.mark.parametrize(
    ("row", "trials", "remark"),
    [
        (",".join(f"{n / 113:.4f}" for n in (31, 9, 25, 0, 21, 27)), 113, "cannot be out of all"),
        (",".join(f"{n / 175:.3f}" for n in (93, 9, 25, 0, 21, 27)), 175, "out of 175"),
        ("0.53,0.05,0.14,0,0.12,0.15", 175, "out of 175"),
        ("0.5312871,0.05,0.14,0,0.12,0.1587129", 175, "out of 175"),
        ("53,5,14,0,12,15", 99, "Percentages need their % sign"),
    ],
)
def test_proportions_count_for_no_more_trials_than_can_lie_behind_them(
    tmp_path, row, trials, remark
):
    (tmp_path / "profiles.csv").write_text(f"{HEADER}\na,{row}\n")
    table, account = read_profiles(tmp_path / "profiles.csv", ["en"])
    assert table[list(KINDS)].sum(axis=1).item() == pytest.approx(trials)
    assert remark in account.remarks[0]


def test_an_empty_cell_is_0_if_the_total_says_so(tmp_path):
    assert read(tmp_path, f"{HEADER},total\na,170,5,,,,,175\n").formal.item() == 0
    with pytest.raises(UserError, match="row 2: formal has no value"):
        read(tmp_path, f"{HEADER},total\na,170,4,,0,0,0,175\n")


def test_a_total_of_one_is_no_number_of_trials(tmp_path):
    assert read(tmp_path, f"{HEADER},total\na,0.8,0.2,0,0,0,0,1.00\n").correct.item() == 140


def test_visits_that_do_not_tell_their_order_are_asked_about(tmp_path):
    text = f"{HEADER},visit\nb,9,1,0,0,0,0,ward\nb,9,1,0,0,0,0,clinic"
    with pytest.raises(OpenQuestions, match="visits="):
        read(tmp_path, text)
    table = read(tmp_path, text, keys=Keys(visits=["clinic", "ward"]))
    assert table.visit.tolist() == ["clinic", "ward"]


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("correct,semantic,nonword\na,70,20,10", {"correct": 70, "semantic": 20, "nonword": 10}),
        ("correct,nonword,trials\na,70,10,100", {"correct": 70, "nonword": 10, "other_error": 20}),
        ("correct,nonword\na,0.7,0.1", {"correct": 70, "nonword": 10, "other_error": 20}),
        ("correct,trials\na,100,100", {"correct": 100, "other_error": 0}),
    ],
)
def test_a_kind_with_no_column_is_not_coded(tmp_path, text, counts):
    table = read(tmp_path, f"patient,{text}", trials=100)
    assert table.iloc[0, 3:].to_dict() == pytest.approx(counts)


def test_a_kind_under_another_header_is_asked_about(tmp_path):
    with pytest.raises(OpenQuestions, match=r"columns\.nonword=Jargon"):
        read(tmp_path, "patient,correct,semantic,Jargon\na,70,20,10")
    with pytest.raises(UserError, match="counts no kind of error"):
        read(tmp_path, "patient,correct\na,70")


def trials(tmp_path, text, **options):
    (tmp_path / "trials.csv").write_text(text, "utf-8")
    responses = read_responses(tmp_path / "trials.csv", ["en"], **options)
    responses.profiles["language"] = "en"
    return responses.profiles, responses.trials({"en": english()})


def test_trials_are_counted_by_sitting_and_placed_in_the_lexicon(tmp_path):
    rows = "a,post,Cat,No response", "a,pre,horse,Non-word", "a,pre,dog,correct", "a,pre,cow,"
    profiles, found = trials(tmp_path, "\n".join(["patient,visit,item,response", *rows]))
    counts = profiles[["visit", "correct", "nonword", "no_response"]].to_numpy().tolist()
    assert counts == [["pre", 1, 1, 0], ["post", 0, 0, 1]]
    assert [each.tolist() for each in found[profiles.index[0]]] == [[2, 0], [5, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("correct\na,dog,1\na,quokka,0", "row 3: the lexicon has no word quokka"),
        ("response\na,dog,correct\na,cat,garbled", "row 3: garbled is not a known kind"),
        ("correct\na,dog,1\na,cat,2", "row 3: correct '2'"),
        ("correct,response\na,dog,1,correct\na,cat,1,semantic", "row 3: .*disagree"),
    ],
)
def test_a_bad_trial_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        trials(tmp_path, f"patient,item,{text}")


def test_a_clinics_own_kinds_may_be_omissions_and_ours_may_be_uncoded(tmp_path):
    text = "patient,item,response\na,dog,Description\na,cat,semantic\na,cow,correct"
    with pytest.raises(UserError, match="omissions=Description"):
        trials(tmp_path, text)
    profiles, _ = trials(tmp_path, text, omissions=["description"], uncoded=["mixed|semantic"])
    assert profiles.iloc[0, 3:].to_dict() == {
        **dict.fromkeys(["correct", "semantic", "no_response"], 1),
        **dict.fromkeys(["formal", "unrelated", "nonword"], 0),
    }
