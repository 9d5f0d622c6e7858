import pickle

import pytest

from simlab.errors import UserError
from simlab.questions import OpenQuestions, Option, Question, ask, stopping_once

ORDER = Question("a.csv", "In what order?", (Option("visits", choices=("x", "y"), many=True),))
BLOCK = Question("b.csv", "What is block?", (Option("columns.visit", value="my block"),))


def test_a_question_outside_a_block_stops_at_once():
    with pytest.raises(OpenQuestions, match=r"columns.visit='my block'"):
        ask(BLOCK)


def test_blocks_within_a_block_stop_once_with_each_question_once():
    @stopping_once()
    def read(question):
        ask(question, {"speakers.csv": "file,speaker\n"})

    with pytest.raises(OpenQuestions) as stop, stopping_once():
        read(ORDER)
        read(ORDER)
        raise OpenQuestions([BLOCK])
    copy = pickle.loads(pickle.dumps(stop.value))
    assert copy.questions == [ORDER, BLOCK] and list(copy.files) == ["speakers.csv"]
    assert str(copy).startswith("2 questions are open.")


def test_an_error_after_a_question_is_told_with_it():
    with pytest.raises(OpenQuestions, match=r"(?s)In what order.*row 3"), stopping_once():
        ask(ORDER)
        raise UserError("row 3 is bad")
    with pytest.raises(UserError, match=r"^row 3"), stopping_once():
        raise UserError("row 3 is bad")
