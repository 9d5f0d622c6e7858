import pytest

from simlab.errors import UserError
from simlab.studies.schemas.responses import ResponsesConfig
from simlab.studies.shared.comprehension.inputs import load_inputs


@pytest.fixture
def load(tmp_path):
    def load(**keys):
        for key in {"responses", "participants", "sentence_groups"} & keys.keys():
            if isinstance(keys[key], str):
                (tmp_path / f"{key}.csv").write_text(keys[key])
                keys[key] = tmp_path / f"{key}.csv"
        return load_inputs(ResponsesConfig(**keys))

    return load


@pytest.mark.parametrize(
    ("responses", "people"), [("long0.csv", "people_zeros.xlsx"), ("long.csv", "people_case.csv")]
)
def test_ids_match_as_the_spreadsheet_shows_them_in_any_case(load, cases, responses, people):
    inputs = load(responses=cases / "tables" / responses, participants=cases / "tables" / people)
    assert inputs.participants["group"].count() == 14 and not inputs.notices


@pytest.mark.parametrize("group", ["control", "!aphasia"])
def test_someone_whose_group_is_not_known_falls_into_none(load, group):
    inputs = load(
        responses="person,A,P\na,1,0\nb,0,1\nc,1,0\nd,1,1\ne,0,1\n",
        participants="id,group\nA,control\nb,Control\nd,aphasia\ne,\n",
        where={"group": group},
    )
    assert inputs.responses.people == ("a", "b")
    assert "responses.csv: left out, as their group is not known: c, e." in inputs.notices


def test_one_person_in_two_files_is_pooled_only_on_request(load, tmp_path):
    for name, person, answers in (("1", "a", "10"), ("2", "A", "01")):
        (tmp_path / f"{name}.csv").write_text(
            f"person,item,correct\n{person},A,{answers[0]}\n{person},P,{answers[1]}\n"
        )
    with pytest.raises(UserError, match=r"(?s)file .1.csv, 2.csv. differs.*ignore=file"):
        load(responses=tmp_path)
    assert load(responses=tmp_path, ignore="file").responses.trials.tolist() == [[2, 2]]
    assert load(responses=tmp_path, columns={"visit": "file"}).responses.people == ("a", "a")


def test_twice_the_usual_trials_are_pointed_out(load):
    rows = "".join(f"{person},A,1\n{person},P,0\n" for person in "abcc")
    (notice,) = load(responses=f"person,item,correct\n{rows}").notices
    assert notice.endswith("twice the usual trials, or more: c.")


def test_predictors_come_from_any_of_the_tables_and_show_as_used(load):
    inputs = load(
        responses="person,item,correct,age,length,rt\n"
        "a,A,1,61,3,5\na,P,incorrect,,5,6\nb,A,correct,70,3,7\nb,p,1,70,5,8\n",
        participants="id,lesion\nB,20\nA,35\n",
        sentence_groups="item,order\np,noncanonical\na,canonical\n",
    )
    assert inputs.responses.correct.tolist() == [[1, 0], [1, 1]]
    assert inputs.person_values(["Age", "lesion"]).to_numpy().tolist() == [[61, 35], [70, 20]]
    items = inputs.item_values(["length", "order"])
    assert items.to_numpy().tolist() == [[3, "canonical"], [5, "noncanonical"]]
    assert "Used 5 of 6 columns" in inputs.section.items[1]
    with pytest.raises(UserError, match="rt has more than one value for person a, b"):
        inputs.person_values(["rt"])
    with pytest.raises(UserError, match=r"no column lesoin. Did you mean lesion"):
        inputs.person_values(["lesoin"])
