"""A speaker's description in a saved file, and in the cache's keys.

A file holds a rule or a read-out as its name and constants. On opening, the name is only ever
compared with those of simlab's own classes and of classes that the caller passes in.
"""

import pkgutil
import uuid
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields, replace
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

import torch

from simlab import user_code
from simlab.dislex.network.architecture import Architecture, papers_architecture
from simlab.dislex.network.model import OWN_PARTS, Life, Model
from simlab.dislex.network.rules import Hebb, Kohonen
from simlab.errors import UserError
from simlab.storage import Content


@dataclass(frozen=True)
class Absent:
    """Stands for a user's part that a file names. All that does not need the part still works."""

    name: str
    constants: tuple[tuple[str, Any], ...]

    def __getattr__(self, method: str) -> NoReturn:
        if method.startswith("_"):
            raise AttributeError(method)
        raise UserError(
            f"This speaker was saved with {self.name}, and opening a file runs no code that it "
            f"names. Import that class, and pass it: Speaker.load(path, parts=[...])."
        )


def describe(model: Model) -> Content:
    """The model as numbers and text."""
    numbers = vars(model).keys() - {*OWN_PARTS, "rules", "architecture"}
    return {
        **{name: _plain(getattr(model, name)) for name in sorted(numbers)},
        **{name: _describe_part(getattr(model, name)) for name in OWN_PARTS},
        "rules": {site: _describe_part(rule) for site, rule in model.rules.items()},
        "architecture": asdict(model.architecture),
    }


def describe_life(life: Life) -> Content:
    """The life in Python's own numbers, as a file with NumPy's would not open."""
    return {name: _plain(value) for name, value in vars(life).items()}


def restore(described: Content, parts: Iterable[type] = ()) -> Model:
    """The model that `describe` described; `parts` are the user's classes that it may use."""
    # A class is known by its own name too, as it may have moved from a notebook to a file.
    given = {name: kind for kind in parts for name in (kind.__name__, _name(kind))}
    own = [name for names in OWN_PARTS.values() for name in names.values()]

    def part(saved: Content) -> Any:
        name, constants = saved["name"], saved["constants"]
        if name in own:
            return pkgutil.resolve_name(name)(**constants)
        kind = given.get(name, given.get(name.split(".")[-1]))
        return kind(**constants) if kind else Absent(name, tuple(constants.items()))

    restored = {role: part(described[role]) for role in OWN_PARTS if described.get(role)}
    restored["rules"] = {site: part(rule) for site, rule in described["rules"].items()}
    restored["architecture"] = Architecture(**described["architecture"])
    return Model(**described | restored)


def fingerprint(model: Model) -> str:
    """All of a model that bears on training, with the source of any user's rules."""
    described = describe(replace(model, readout=None))
    del described["architecture"]["tasks"]
    numbers = {name: float(value) for name, value in described.items() if type(value) is int}
    kinds: list[type] = [type(rule) for rule in model.every_rule]
    return repr((described | numbers, [_source(kind) for kind in kinds]))


def from_format_1(content: Content) -> Content:
    """A speaker of format 1 keeps the read-out that they had, in which every unit is a word."""
    state = {key.replace(".kept", ".padded_distances"): t for key, t in content["state"].items()}
    for name in ("semantic", "l1", "l2"):
        noise = _noise_in(state[f"{name}.start"], state[f"{name}.shares"])
        state[f"{name}.noise"] = torch.full_like(state[f"{name}.scales"], noise)
        state[f"{name}.padded_distances"] -= noise
    readout = {"name": OWN_PARTS["readout"]["peak"], "constants": {"nonwords": False}}
    return content | {"state": state, "model": content["model"] | {"readout": readout}}


def from_format_2(content: Content) -> Content:
    """Every speaker of format 2 has the paper's architecture, and the same rules throughout."""
    added = {"architecture": asdict(papers_architecture()), "rules": {}}
    readout = content["model"].get("readout")
    if readout and readout["name"] == OWN_PARTS["readout"]["spreading"]:
        added["readout"] = readout | {"constants": {}}
        content = content | {"old_readout": readout["constants"]}
    return content | {"model": content["model"] | added}


def with_old_readout(speaker: Any, content: Content) -> Any:
    """The speaker, in whose network is now any impairment that format 2 kept in the read-out."""
    if "old_readout" not in content:
        return speaker
    migrate = pkgutil.resolve_name("simlab.dislex.lesions.migration.from_format_2")
    return migrate(speaker, content["old_readout"])


MIGRATIONS = (from_format_1, from_format_2)


def _noise_in(start: torch.Tensor, shares: torch.Tensor) -> float:
    """The expected squared length of a freshly lesioned map's noise, which format 1 left out.

    Only noise makes a weight negative, and it is nearly all that parts two neighbouring units. A
    map that has learnt since is left as it is, as its winners would change.
    """
    if start.min() >= 0 or shares[:-1].any():
        return 0.0
    return float(start.diff(dim=0).square().sum(1).median()) / 2


@cache
def _source(rule: type) -> str:
    if rule in (Kohonen, Hebb):
        return ""
    # Where the source does not tell all, its speakers are for that very class alone.
    return user_code.digest(rule) or uuid.uuid4().hex


def _name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def _describe_part(part: Any) -> Content | None:
    if part is None:
        return None
    if isinstance(part, Absent):
        return {"name": part.name, "constants": dict(part.constants)}
    if "__dataclass_fields__" in vars(type(part)):  # an undecorated subclass may hold more
        constants = {each.name: getattr(part, each.name) for each in fields(part) if each.init}
    else:
        constants = vars(part)
    return {"name": _name(type(part)), "constants": {k: _plain(v) for k, v in constants.items()}}


def _plain(value: Any) -> Any:
    """A constant in a form that loads without running code."""
    if isinstance(value, tuple | list):
        return tuple(map(_plain, value))
    if isinstance(value, Path):
        return str(value)
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    if value is None or isinstance(value, int | float | str):
        return value
    raise UserError(
        f"A rule's or read-out's constants must be numbers, text or tuples of them, not {value!r}."
    )
