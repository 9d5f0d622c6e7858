"""A schema seen as a flat list of dotted keys, and the checking of values against it."""

import dataclasses
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails, to_jsonable_python

from simlab.errors import UserError, suggestion
from simlab.studies.schemas.common import OWN_CODE, StudyConfig

Values = dict[str, Any]


class BadValue(UserError):
    key: str | None = None  # None where a rule over several keys is broken


@dataclasses.dataclass(frozen=True)
class Key:
    name: str
    field: FieldInfo
    default: Any

    @cached_property
    def parts(self) -> list[Any]:
        """Every type and constraint in the annotation, however deeply nested."""
        return [*_parts(self.field.annotation), *self.field.metadata]

    @property
    def choices(self) -> list[Any]:
        return [c for part in self.parts if get_origin(part) is Literal for c in get_args(part)]

    @property
    def is_path(self) -> bool:
        return Path in self.parts

    @property
    def takes_code(self) -> bool:
        return OWN_CODE in self.parts

    @property
    def is_list(self) -> bool:
        return any(get_origin(part) in (list, tuple) for part in self.parts)

    @property
    def is_mapping(self) -> bool:
        return any(get_origin(part) is dict for part in self.parts)

    @property
    def is_text(self) -> bool:
        """Whether values stay as typed, so that the id 007 is not the number 7."""
        return self.is_path or str in self.parts


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    if isinstance(annotation, FieldInfo):
        yield from annotation.metadata
    elif get_origin(annotation) is not Literal:
        skipped = get_origin(annotation) is dict  # a mapping's own keys are always text
        for argument in get_args(annotation)[skipped:]:
            yield from _parts(argument)


@cache
def keys_of(schema: type) -> dict[str, Key]:
    """The keys by name: a study's own, then those that all studies share."""
    shared = {field.name for field in dataclasses.fields(StudyConfig)}
    ordered = sorted(_keys(schema, "", None), key=lambda key: key.name in shared)
    return {key.name: key for key in ordered}


def _keys(schema: Any, prefix: str, preset: object) -> Iterator[Key]:
    for name, field in schema.__pydantic_fields__.items():
        if preset is not None:
            default = getattr(preset, name)
        elif field.is_required() or field.default_factory is field.annotation:
            default = None
        else:
            default = field.get_default(call_default_factory=True)
        if dataclasses.is_dataclass(field.annotation):
            yield from _keys(field.annotation, f"{prefix}{name}.", default)
        else:
            yield Key(prefix + name, field, to_jsonable_python(default))


def defaults_of(schema: type) -> Values:
    """The schema's defaults, nested."""
    values: Values = {}
    for key in keys_of(schema).values():
        assign(values, key, key.name, key.default)
    return values


def find_key(schema: type, name: str) -> Key:
    """The key of that name, or the mapping that it is an entry of (`where` for `where.group`)."""
    keys = keys_of(schema)
    for key in keys.values():
        if name == key.name or (key.is_mapping and name.startswith(f"{key.name}.")):
            return key
    if inside := [other for other in keys if other.startswith(f"{name}.")]:
        raise UserError(f"{name} is a group of keys. Set one of them: {', '.join(inside)}.")
    same_end = [other for other in keys if other.endswith(f".{name.rpartition('.')[2]}")]
    entries = [f"{key.name}.{name.partition('.')[2]}" for key in keys.values() if key.is_mapping]
    advice = (
        f"Did you mean {' or '.join(same_end)}?"
        if same_end
        else suggestion(name, [*keys, *(entry for entry in entries if not entry.endswith("."))])
    )
    raise UserError(f"This experiment has no key {name}. {advice} Add --help to see its keys.")


def assign(values: Values, key: Key, name: str, value: object) -> None:
    """Set `name`, which is the key or one of its entries, in nested values."""
    *groups, last = key.name.split(".") + ([name[len(key.name) + 1 :]] if name != key.name else [])
    for group in groups:
        values[group] = values = dict(values.get(group) or {})
    values[last] = value


def flatten(values: Values, prefix: str = "") -> Values:
    """Nested values under their dotted names."""
    flat = {}
    for name, value in values.items():
        nested = isinstance(value, dict)
        flat.update(flatten(value, f"{prefix}{name}.") if nested else {prefix + name: value})
    return flat


def map_texts(change: Callable[[str], object], value: Any) -> Any:
    """Nested lists and mappings, with each text in them changed."""
    if isinstance(value, dict):
        return {name: map_texts(change, entry) for name, entry in value.items()}
    if isinstance(value, list):
        return [map_texts(change, entry) for entry in value]
    return change(value) if isinstance(value, str) else value


def plain(config: StudyConfig) -> Values:
    """A checked config as nested numbers, strings and lists."""
    values: Values = to_jsonable_python(dataclasses.asdict(config))
    return {"study": values.pop("study"), **values}


def check(schema: type, values: Values) -> StudyConfig:
    """Build the config, or say in one line what is wrong with the first bad value."""
    try:
        return schema(**values)
    except ValidationError as errors:
        error = errors.errors()[0]
    place = ".".join(map(str, error["loc"]))
    keys = keys_of(schema).values()
    key = next((key for key in keys if f"{place}.".startswith(f"{key.name}.")), None)
    bad = BadValue(_explain(key, place, error))
    bad.key = key.name if key else None
    raise bad


def _explain(key: Key | None, place: str, error: ErrorDetails) -> str:
    own = error["type"] == "value_error"
    cause = str(error["ctx"]["error"]) if own else error["msg"].replace("Input should", "it must")
    cause = cause.rstrip(".")
    if key is None:  # a rule over several keys, which names them itself
        return f"{cause}." if own else f"{place}: {cause}."
    if error["type"] == "literal_error":
        choices = ", ".join(map(str, key.choices))
        nearest = suggestion(str(error["input"]), map(str, key.choices))
        cause = f"it must be one of {choices}"
        if key.takes_code:
            cause += ", or your own module.Name"
        advice = nearest if nearest.endswith("?") else ""
    elif error["type"] == "string_pattern_mismatch" and key.takes_code:
        cause, advice = "it must be module.Name, for the Name in your file module.py", ""
    elif error["type"] in ("list_type", "tuple_type"):
        cause, advice = "it must be a list", f"Write {key.name}=[a,b]."
    else:
        cause, advice = cause if own else cause[0].lower() + cause[1:], ""
    return f"{key.name}={shown(error['input'])}: {cause}. {advice}".strip()


def shown(value: object) -> str:
    """A value as it is typed on the command line."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(shown, value))}]"
    if isinstance(value, dict):
        return f"{{{','.join(f'{name}:{shown(entry)}' for name, entry in value.items())}}}"
    if value is None:
        return "null"
    return str(value).lower() if isinstance(value, bool) else str(value)
