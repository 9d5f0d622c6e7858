"""What a run cannot know from a user's files, and the keys that settle it.

A reader never guesses at meaning. It calls `ask`, and reads on as best it can, so that one stop
holds every open question. The block `stopping_once` raises them before any such reading is used.
"""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from simlab.errors import UserError, listing


@dataclass(frozen=True)
class Option:
    """One way to settle a question.

    Attributes:
        key: The key to set, such as `visits` or `columns.visit`.
        effect: What setting it does, as a phrase: "to read each level as a visit".
        value: The value, where the option itself fixes it, as `ignore=block` does. For a key that
            takes a list, it is added to the values that the key has.
        choices: Otherwise, what the user chooses from. With none, the answer is free text.
        many: Whether the key takes a list.
        suggested: A likely answer, to be confirmed. Never one that merely silences the question.
    """

    key: str
    effect: str = ""
    value: str | None = None
    choices: tuple[str, ...] = ()
    many: bool = False
    suggested: tuple[str, ...] = ()

    def __str__(self) -> str:
        values = self.suggested if self.value is None else (self.value,)
        if values:
            plain = len(values) > 1 and not set("".join(values)) & set(",[]{}()'\"!*")
            text = f"[{','.join(values)}]" if plain else "|".join(values)
            return f"{self.key}={shlex.quote(text)} {self.effect}".strip()
        among = f" (from: {listing(self.choices, 20)})" if self.choices else ""
        return f"{self.key}={'[...]' if self.many else '...'} {self.effect}".strip() + among


@dataclass(frozen=True)
class Question:
    """Something that a file leaves open.

    Attributes:
        source: The file, as messages name it.
        text: What is open, in a sentence or two.
        options: The ways to settle it, of which the user takes one. `questions.yaml` leaves the
            first as `???`, so put first the one that makes the user choose.
        evidence: What the file shows, a line each: a level with its rows and share correct, say.
        header: The column that it is about, as typed, if any.
        rows: The rows that it is about, as the spreadsheet numbers them, if any.
    """

    source: str
    text: str
    options: tuple[Option, ...] = ()
    evidence: tuple[str, ...] = ()
    header: str = ""
    rows: tuple[str, ...] = ()

    def __str__(self) -> str:
        lines = [f"{self.source}: {self.text}" if self.source else self.text]
        lines += [f"    {line}" for line in self.evidence]
        lines += [f"  {'or' if at else 'Set'} {each}" for at, each in enumerate(self.options)]
        return "\n".join(lines)


@dataclass
class Preview:
    """How a table is read so far. Its reader fills it in as it goes.

    Attributes:
        source: The file, as messages name it.
        headers: Its headers, as typed.
        rows: Its first rows of data, by their numbers, with a cell for each header.
        roles: For a header that is used, its role, such as `person`. In a wide table, each item's
            is `items`.
        uses: For each header, `used` or why the column is set aside.
        role_keys: For each role that a key can give, that key: `columns.person`, `items`, `ignore`.
        marked: The keys of the rows to mark, such as the turns of a transcript that are scored.
    """

    source: str
    headers: list[str] = field(default_factory=list)
    rows: dict[str, list[str]] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    uses: dict[str, str] = field(default_factory=dict)
    role_keys: dict[str, str] = field(default_factory=dict)
    marked: set[str] = field(default_factory=set)


class OpenQuestions(UserError):
    """A stop. Raise it yourself only where reading cannot go on; otherwise call `ask`.

    Attributes:
        questions: All that is open.
        files: By name, the text of each file to write beside `questions.yaml` for the user to fill
            in. An option whose `value` is such a name is given that file's path.
        previews: How each table was read, as far as it was.
        fault: The message of an error that ended the reading. The answers may remove it.
    """

    def __init__(
        self,
        questions: Sequence[Question],
        files: Mapping[str, str] | None = None,
        previews: Sequence[Preview] = (),
        fault: str = "",
    ) -> None:
        self.questions, self.files = list(dict.fromkeys(questions)), dict(files or {})
        self.previews, self.fault = list(previews), fault
        super().__init__(self.questions, self.files, self.previews, fault)  # for pickle

    def __str__(self) -> str:
        parts = [str(question) for question in self.questions]
        if len(parts) > 1:
            numbered = (f"{number}. {part}" for number, part in enumerate(parts, 1))
            parts = [f"{len(parts)} questions are open.", *numbered]
        if self.fault:
            parts.append(f"Unless the answers change it, this needs mending too: {self.fault}")
        return "\n\n".join(parts)


@dataclass
class Gathered:
    """What the readers within a `stopping_once` block have asked and read."""

    questions: list[Question] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    previews: list[Preview] = field(default_factory=list)


_GATHERED: ContextVar[Gathered | None] = ContextVar("gathered", default=None)


def ask(question: Question, files: Mapping[str, str] | None = None) -> None:
    """Leave a question open: until the end of the `stopping_once` block, or with none, stop now.

    Args:
        question: What is open.
        files: Files for the user to fill in, as `OpenQuestions` has them.
    """
    with stopping_once() as gathered:
        gathered.questions.append(question)
        gathered.files |= files or {}


@contextmanager
def stopping_once() -> Iterator[Gathered]:
    """Read some files, and then stop with all their questions, if there are any.

    Use it round the reading and never round the work, as `with stopping_once():` or as the
    decorator `@stopping_once()`. A block within another leaves the stop to the outer one.

    Yields:
        The questions and previews so far.

    Raises:
        OpenQuestions: If anything was asked.
    """
    if (outer := _GATHERED.get()) is not None:
        yield outer
        return
    gathered, fault = Gathered(), ""
    token = _GATHERED.set(gathered)
    try:
        yield gathered
    except OpenQuestions as stop:
        gathered.questions += stop.questions
        gathered.files |= stop.files
    except UserError as error:
        if not gathered.questions:
            raise
        fault = str(error)
    finally:
        _GATHERED.reset(token)
    if gathered.questions:
        raise OpenQuestions(gathered.questions, gathered.files, gathered.previews, fault)
