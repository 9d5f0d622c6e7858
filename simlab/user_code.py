"""A user's own class or function, named in a config as `module.Name`.

Only a config may name code. A name that was read from a saved file must never come here.
"""

import ast
import hashlib
import inspect
import os
import sys
import sysconfig
from contextlib import suppress
from functools import cache
from importlib import import_module, invalidate_caches
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

from simlab.errors import UserError, suggestion


def is_reference(name: str) -> bool:
    """Whether a key's value is `module.Name`, and not one of simlab's own choices."""
    return "." in name and all(part.isidentifier() for part in name.split("."))


def resolve(reference: str, key: str) -> Any:
    """Import `my_rules.Oja`, as the key named it, from the working folder or an installed package.

    A fault in the user's own code keeps its traceback.
    """
    if not is_reference(reference) or reference.endswith(".py"):
        raise UserError(f"{key}={reference}: write module.Name, for the Name in a file module.py.")
    module_name, _, name = reference.rpartition(".")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())  # last, so that a user's random.py hides nothing
    invalidate_caches()  # the file may be newer than Python's listing of its folder
    try:
        module = import_module(module_name)
    except ModuleNotFoundError as error:
        if not f"{module_name}.".startswith(f"{error.name}."):
            raise
        file = Path(*module_name.split(".")).with_suffix(".py")
        raise UserError(
            f"{key}={reference}: there is no {file} in the working folder, and no such package is "
            "installed. Run simlab from the folder that holds it."
        ) from None
    if not hasattr(module, name):
        public = [each for each in vars(module) if not each.startswith("_")]
        own = [each for each in public if inspect.getmodule(getattr(module, each)) is module]
        raise UserError(f"{key}={reference}: {module_name} has no {name}. {suggestion(name, own)}")
    digest(getattr(module, name))  # now, while the files still hold the code that was imported
    return getattr(module, name)


def digest(code: object) -> str | None:
    """A digest of the source behind a class, a function or an instance's class.

    Its module counts, with the user's other modules that this imports. It is None where the source
    does not tell all: a notebook has no file, and a class that a function made can hold that call's
    values. Nothing that such code computes may be cached.
    """
    named: Any = code if hasattr(code, "__qualname__") else type(code)
    module = inspect.getmodule(named)
    if module is None or not os.path.isfile(getattr(module, "__file__", None) or ""):
        return None
    found: Any = module
    for name in named.__qualname__.split("."):
        found = getattr(found, name, None)
    if found is not named:
        return None
    modules, files = [module], []
    for each in modules:
        file, names = _read(each.__file__, each.__package__, id(each.__spec__))
        imported = dict.fromkeys(map(sys.modules.get, names))
        modules += [m for m in imported if m and m not in modules and _belongs_with(m, module)]
        files.append(file)
    return hashlib.sha256(" ".join([named.__qualname__, *files]).encode()).hexdigest()


def _belongs_with(other: ModuleType, module: ModuleType) -> bool:
    """Whether it is the user's: in the same package, or else neither installed nor simlab's."""
    file, package = getattr(other, "__file__", None), other.__name__.partition(".")[0]
    if not file or not os.path.isfile(file) or package == "simlab":
        return False
    installed = file.startswith(sysconfig.get_path("stdlib")) or "-packages" in file
    return package == module.__name__.partition(".")[0] or not installed


@cache
def _read(file: str, package: str | None, import_id: int) -> tuple[str, list[str]]:
    """A file's digest, and the names of what it imports.

    It is read once for each import, as an edit takes effect only when the module is reloaded.
    """
    source, names = Path(file).read_bytes(), []
    for node in ast.walk(ast.parse(source if file.endswith(".py") else "")):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # a relative import outside any package
                base = resolve_name("." * node.level + (node.module or ""), package)
                names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    return hashlib.sha256(source).hexdigest(), names
