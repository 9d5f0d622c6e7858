"""The files that labs keep give the answers that they record, or a stop that says what is open."""

import pytest

from simlab.errors import UserError
from simlab.rasch import read_responses
from tests.rasch.data import habits, labs


@pytest.mark.parametrize("lab", labs.LABS, ids=lambda lab: lab.__name__)
def test_a_labs_file_gives_its_answers_and_no_others(lab, tmp_path):
    source, known = lab(tmp_path)
    if cause := labs.TO_MEND.get(lab.__name__):
        with pytest.raises(UserError, match=cause):
            read_responses(source)
        return
    reading, stops = habits.read_as_its_owner(source, {}, known)
    table = reading.responses.answered()
    assert table.correct.tolist() == labs.FIRST.tolist() and (table.trials == 1).all()
    assert stops <= 1 + len(known.keys() & {"columns.person", "sheet", "header_row"})
