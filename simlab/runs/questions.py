"""A stop as an experiment file, `questions.yaml`, which the user fills in and runs."""

import re
import textwrap
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf

from simlab import ledger
from simlab.config.compose import Command, absolute, escaped
from simlab.config.experiments import MISSING
from simlab.config.keys import Values, defaults_of, find_key, flatten, keys_of, map_texts
from simlab.config.quoting import literal
from simlab.errors import UserError, listing
from simlab.questions import OpenQuestions, Option, Question
from simlab.runs.console import shell_word

QUESTIONS = "questions.yaml"
HOW_TO = (
    f"Replace each {MISSING} with your answer. To take another way that is offered, delete that "
    "line, and remove the # before the other. A key may stand only once, so join its values in one "
    "list. Put quotation marks round an answer that starts with ! or *."
)


def stop_with(stop: OpenQuestions, command: Command, folder: Path) -> UserError:
    """Write the questions in the folder, and return the error that tells the user of them."""
    try:
        path = write_questions(stop, command, folder)
    except OSError:
        return stop
    words = [f"experiment={path}", *(f"--config-dir={own}" for own in command.experiment.folders)]
    again = " ".join(["python -m simlab", *map(shell_word, words)])
    files = f"{path}, with the table beside it," if stop.files else f"{path}"
    advice = f"Add your answers to the command. Or fill in {files} and run:"
    return UserError(f"{stop}\n\n{advice}\n{again}")


def write_questions(stop: OpenQuestions, command: Command, folder: Path) -> Path:
    """Write the questions, and the files that go with them, and return the questions' path."""
    folder.mkdir(parents=True, exist_ok=True)
    files = {name: _write_new(folder / name, text) for name, text in stop.files.items()}
    schema = command.experiment.schema
    defaults = flatten(defaults_of(schema) | {"study": None})
    kept = {
        name: _as_written(value, find_key(schema, name).is_path)
        for name, value in flatten(command.values).items()
        if name not in defaults or value != defaults[name]
    }
    lines = [*_comment("The questions that simlab's reading left open."), "#", *_comment(HOW_TO)]
    choices, settings = _hydra(command)
    lines.append(_entry("defaults", ["_self_", *choices]))
    asked: set[str] = set()
    for question in stop.questions:
        lines += ["", *_question(question, schema, kept, asked, files)]
    if stop.fault:
        lines += ["", *_comment(f"Unless the answers change it, mend this too: {stop.fault}")]
    lines += ["", "# The experiment, and the keys that you gave."]
    lines += [_entry(name, value) for name, value in kept.items() if name not in asked]
    lines.append(_entry("hydra", settings))
    return _write_new(folder / QUESTIONS, "\n".join(lines) + "\n")


def _question(
    question: Question, schema: type, kept: Values, asked: set[str], files: Mapping[str, Path]
) -> Iterator[str]:
    """A question's lines. Its first option that no other question has left open is left open."""
    yield from _comment(f"{question.source}: {question.text}".removeprefix(": "))
    for line in question.evidence:
        yield from _comment(line, "#     ")
    known = keys_of(schema)
    options = [o for o in question.options if {o.key, o.key.partition(".")[0]} & known.keys()]
    # Questions about one list, such as the codes for a missing value, share its line.
    chosen = next((each for each in options if each.key not in asked or each.many), None)
    for place, option in enumerate(options):
        file = files.get(option.value or "")
        answer = _as_written(str(file)) if file else _answer(option)
        yield from _comment(f"{'Or set' if place else 'Set'} {_advice(option, kept)}")
        if option is not chosen or option.key in asked:
            yield f"# {_entry(option.key, answer or '...')}"
        elif file:
            yield _entry(option.key, answer)
        else:
            likely = f"  # perhaps {_scalar(answer)}" if answer else ""
            yield f"{_scalar(option.key)}: {MISSING}{likely}"
    asked.update([chosen.key] if chosen else [])


def _answer(option: Option) -> object:
    values = list(option.suggested) if option.value is None else [option.value]
    return _as_written(values[0] if len(values) == 1 else values)


def _advice(option: Option, kept: Values) -> str:
    advice = f"{option.key} {option.effect}".strip() + "."
    if option.choices:
        advice += f" Choose from: {listing(option.choices, 200)}."
    if option.key in kept:
        advice += f" You gave {_scalar(kept[option.key])}; repeat what still holds."
    return advice


def _hydra(command: Command) -> tuple[list[Values], Values]:
    """The choices and settings that keep the run's folder, and its sweep, search and launcher."""
    given: Any = OmegaConf.to_container(command.composed.hydra, enum_to_str=True)
    by_time = given["run"]["dir"].replace("${hydra.job.name}", literal(command.experiment.name))
    folder = _as_written(str(command.folder), True) if command.folder_is_chosen else by_time
    settings: Values = {"run": {"dir": folder}}
    if not command.multirun:
        return [], settings
    chosen = {
        group: choice
        for group, choice in given["runtime"]["choices"].items()
        if re.match("hydra/(launcher|sweeper)", group) and choice != "basic"
    }
    settings |= {part: given[part] for part in ("launcher", "sweeper") if f"hydra/{part}" in chosen}
    params = {name: str(each.input_line).partition("=")[2] for name, each in command.swept.items()}
    settings |= {"mode": "MULTIRUN", "sweeper": settings.get("sweeper", {}) | {"params": params}}
    return [{f"override /{group}": choice} for group, choice in chosen.items()], settings


def _as_written(value: object, is_path: bool = False) -> object:
    """A value that means the same from any folder, and in which Hydra fills nothing in."""
    return escaped(map_texts(lambda path: str(absolute(path)), value) if is_path else value)


def _scalar(value: object) -> str:
    """YAML on one line, whatever the user's text holds."""
    breaks = re.search(r"\\[nrxu]", repr(value))
    text = yaml.safe_dump(
        [value],
        default_flow_style=True,
        default_style='"' if breaks and isinstance(value, str | list) else None,
        allow_unicode=True,
        width=float("inf"),
    )
    return text.strip()[1:-1]


def _entry(key: str, value: object) -> str:
    return f"{_scalar(key)}: {_scalar(value)}"


def _comment(text: str, start: str = "# ") -> list[str]:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return [start + line for line in textwrap.wrap(printable, 96, break_long_words=False)]


def _write_new(wanted: Path, text: str) -> Path:
    """Write under the first free name. A file that is there may hold the user's answers."""
    content = text.encode(errors="replace")
    for number in count(1):
        path = wanted if number == 1 else wanted.with_stem(f"{wanted.stem}_{number}")
        try:
            with path.open("xb") as file:
                file.write(content)
        except FileExistsError:
            if not path.is_file() or path.read_bytes() != content:
                continue
        break
    ledger.record(path.parent, {path.name: ledger.TO_FILL_IN})
    return path.absolute()
