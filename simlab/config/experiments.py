"""Experiment files: a question, a study, a choice from each group, and values of their own."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from inspect import get_annotations
from itertools import takewhile
from pathlib import Path

import yaml

from simlab import user_code
from simlab.config.groups import Group, groups_of
from simlab.config.keys import Values, assign, find_key, flatten
from simlab.data import shipped
from simlab.errors import UserError, suggestion
from simlab.studies.schemas import schema_of, schemas
from simlab.studies.schemas.common import StudyConfig

HYDRA_KEYS = ("hydra", "defaults")
MISSING = "???"  # Hydra's mark for a value that the command must give


def experiment_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped("experiments").glob("*.yaml"))}


def question(text: str) -> str:
    """The comment that opens an experiment file, up to its command."""
    comments = takewhile(lambda line: line.startswith("#"), text.splitlines())
    lines = (line.lstrip("# ").rstrip() for line in comments if "@package" not in line)
    return " ".join(takewhile(lambda line: line and "python -m simlab" not in line, lines))


@dataclass(frozen=True)
class Experiment:
    path: Path
    question: str
    schema: type[StudyConfig]
    content: Values  # of its file, whose `defaults` are for Hydra to follow
    bases: tuple["Experiment", ...] = ()  # all that it builds on
    folders: tuple[Path, ...] = ()  # the user's own for groups' options, from --config-dir

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def is_shipped(self) -> bool:
        return self.path.parent == shipped("experiments")

    @property
    def config_name(self) -> str:
        """What Hydra knows it by. A user's file may have any name, even that of one of simlab's."""
        digest = hashlib.sha256(bytes(self.path.resolve())).hexdigest()[:8]
        return self.name if self.is_shipped else re.sub(r"\W", "_", f"{self.name}_{digest}")

    @property
    def files(self) -> tuple["Experiment", ...]:
        return (*self.bases, self)

    @property
    def left_open(self) -> list[str]:
        """The keys and groups that its files leave to the command, as `???`."""
        last: Values = {}
        for file in self.files:
            for entry in file.content.get("defaults", []):
                if isinstance(entry, dict):
                    last |= {re.split("[ /]", str(name))[-1]: entry[name] for name in entry}
            last |= flatten({key: file.content[key] for key in file.content if key != "hydra"})
        return [name for name, value in last.items() if value == MISSING]

    @cached_property
    def groups(self) -> dict[str, Group]:
        return groups_of(self.schema, *self.folders)


def chosen_experiments(
    words: Sequence[str], multirun: bool, config_dir: str | None = None
) -> tuple[list[Experiment], list[str]]:
    """The experiment that the command names, or with -m several; and its other words."""
    for word in words:
        if word.startswith("-"):
            raise UserError(f"There is no option {word}. Write keys as key=value, or see --help.")
        if "=" not in word and not word.startswith("~"):
            known = word in experiment_files() or word.endswith((".yaml", ".yml"))
            advice = f"Write experiment={word}." if known else "Quote a value that has spaces."
            raise UserError(f"{word} is not of the form key=value. {advice}")
    naming = [word for word in words if re.match(r"\+*experiment=", word)]
    if not naming:
        names = ", ".join(experiment_files())
        raise UserError(f"Name the experiment with experiment=NAME. Choose from: {names}.")
    value = naming[-1].partition("=")[2]
    chosen = [value] if Path(value).expanduser().is_file() else value.split(",")
    if len(chosen) > 1 and not multirun:
        raise UserError(f"experiment={value} is no file. If it names several experiments, add -m.")
    folders = (Path(config_dir).expanduser().absolute(),) if config_dir else ()
    if folders and not folders[0].is_dir():
        raise UserError(f"--config-dir {config_dir}: there is no such folder.")
    experiments = [replace(load_experiment(name), folders=folders) for name in chosen]
    return experiments, [word for word in words if word not in naming]


def load_experiment(name: str) -> Experiment:
    """A shipped experiment by its name; or the user's, by its file's path or its study's schema."""
    files = experiment_files()
    if name in files or name.endswith((".yaml", ".yml")):
        return _read(files.get(name) or Path(name).expanduser(), [])
    if user_code.is_reference(name):
        path = Path(f"{name.split('.')[-2]}.yaml")
        return Experiment(path, "", _own_schema(name, "experiment"), {"study": name})
    raise UserError(f"There is no experiment {name}. {suggestion(name, files)}")


def _read(path: Path, builders: list[Path]) -> Experiment:
    """Read a file and those that it builds on. `builders` are the files that led to it."""
    if path.parent == shipped("experiments"):
        text = path.read_text("utf-8")
    else:
        from simlab.tables import read_text

        text = read_text(path)
    try:
        return _parse(path, text, builders)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"{path}, line {line}: {error.problem}. Mend the YAML there.") from None
    except (UserError, yaml.YAMLError) as error:
        raise UserError(f"{path}: {error}") from None


def _parse(path: Path, text: str, builders: list[Path]) -> Experiment:
    loader = yaml.SafeLoader(text)
    root = loader.get_single_node()
    nodes: dict[str, yaml.Node] = {}
    for name, node in _entries(root, "") if isinstance(root, yaml.MappingNode) else []:
        if nodes.setdefault(name, node) is not node:
            raise UserError(f"{name} is set twice. Remove one.")
    content = {key: loader.construct_document(nodes.pop(key)) for key in HYDRA_KEYS if key in nodes}
    content["defaults"], bases = _with_bases(content.get("defaults", []), [*builders, path])
    schema = bases[-1].schema if bases and "study" not in nodes else _schema(nodes.get("study"))
    groups = groups_of(schema)
    for name, node in nodes.items():
        if name in groups and isinstance(node, yaml.ScalarNode) and node.value:
            choice = f"- override {name}: {node.value}" if bases else f"- {name}: {node.value}"
            raise UserError(f"{name} is a group. Choose from it under `defaults:`, as `{choice}`.")
        key = find_key(schema, name)
        # YAML alone would read the id 007 as 7 and the language `no` as false.
        for scalar in node.value if isinstance(node, yaml.SequenceNode) else [node]:
            if key.is_text and isinstance(scalar, yaml.ScalarNode) and "null" not in scalar.tag:
                scalar.tag = loader.DEFAULT_SCALAR_TAG
        assign(content, key, name, loader.construct_document(node))
    return Experiment(path, question(text), schema, content, tuple(bases))


def _schema(node: yaml.Node | None) -> type[StudyConfig]:
    study = str(node.value) if node else ""
    if user_code.is_reference(study):
        return _own_schema(study, "study")
    if (schema := schema_of(study)) is None:
        cause = f"there is no study {study}" if study else "it needs a line `study: NAME`"
        raise UserError(f"{cause}. {suggestion(study, schemas())}")
    return schema


def _own_schema(reference: str, key: str) -> type[StudyConfig]:
    schema = user_code.resolve(reference, key)
    if not (isinstance(schema, type) and issubclass(schema, StudyConfig)):
        raise UserError(f"{key}={reference}: name the study's subclass of StudyConfig.")
    if get_annotations(schema) and "__pydantic_fields__" not in vars(schema):
        raise UserError(
            f"{key}={reference}: its keys need pydantic's @dataclass(config=CHECKED, kw_only=True) "
            "above the class, as in examples/guessing.py."
        )
    if schema.__pydantic_fields__["study"].default:  # type: ignore[attr-defined]
        raise UserError(f"{key}={reference}: remove its field `study`, which simlab fills in.")
    return schema


def _with_bases(listed: object, lineage: list[Path]) -> tuple[list[object], list[Experiment]]:
    """A defaults list with each experiment under its name for Hydra, and those experiments."""
    if not isinstance(listed, list) or not all(isinstance(each, str | dict) for each in listed):
        raise UserError("defaults must be a list, with a line such as `- lesion_sweep` for each.")
    defaults: list[object] = []
    bases: list[Experiment] = []
    for entry in listed:
        if isinstance(entry, str) and entry != "_self_":
            base = _read(_find(entry.lstrip("/").removesuffix(".yaml"), lineage), lineage)
            bases += base.files
            entry = base.config_name
        defaults.append(entry)
    return defaults, bases


def _find(name: str, lineage: list[Path]) -> Path:
    """The file beside the last of `lineage`, unless that would go in a circle; or else simlab's."""
    beside, files = lineage[-1].parent / f"{name}.yaml", experiment_files()
    if beside.is_file() and beside.resolve() not in map(Path.resolve, lineage):
        return beside
    if name not in files:
        raise UserError(f"there is no experiment {name}. {suggestion(name, files)}")
    return files[name]


def _entries(mapping: yaml.MappingNode, prefix: str) -> Iterator[tuple[str, yaml.Node]]:
    for label, node in mapping.value:
        name = f"{prefix}{label.value}"
        if isinstance(node, yaml.MappingNode) and name not in HYDRA_KEYS:
            yield from _entries(node, f"{name}.")
        else:
            yield name, node
