import gc
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent
SHARED = TESTS.parents[1] / "shared"


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Look for no garbage among the imported libraries, as `python -m simlab` looks for none."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(10_000)
        gc.enable()


@pytest.fixture(scope="session")
def answers():
    """Figures from the papers, and synthetic data with R's answers."""
    return TESTS / "answers"


@pytest.fixture(scope="session")
def cases():
    """Small made-up files that invite a wrong result."""
    return TESTS / "cases"


@pytest.fixture(scope="session")
def outside():
    """Other people's data, which may not be distributed with simlab."""
    if not SHARED.is_dir():
        pytest.skip("other people's data are read from ../shared, which is not here")
    return SHARED / "outside"


@pytest.fixture(scope="session", autouse=True)
def scratch_cache(tmp_path_factory):
    """Keep the tests out of the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SIMLAB_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def example(tmp_path, monkeypatch):
    """Copies a file of examples/ to an empty working folder, from which a user would run it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    modules = []

    def copy(name):
        text = (TESTS.parent / "examples" / name).read_text("utf-8")
        assert len(text.splitlines()) < 50
        Path(name).write_text(text, "utf-8")
        modules.append(Path(name).stem)

    yield copy
    for module in modules:
        sys.modules.pop(module, None)


@pytest.fixture
def toy(tmp_path, tmp_path_factory, monkeypatch):
    """Runs the study in toy.py from the command line, in an empty folder; gives the exit status."""
    from simlab import studies
    from simlab.cli import main
    from tests import toy as study

    packages = tmp_path_factory.mktemp("studies")
    (packages / "toy").mkdir()
    (packages / "toy/keys.py").touch()
    monkeypatch.setattr(studies, "__path__", [*studies.__path__, str(packages)])
    monkeypatch.setitem(sys.modules, "simlab.studies.toy", study)
    monkeypatch.setitem(sys.modules, "simlab.studies.toy.keys", study)
    monkeypatch.setattr(study, "calls", [])
    monkeypatch.chdir(tmp_path)
    Path("toy.yaml").write_text("# Does it rise?\nstudy: toy\n")

    def run(*words):
        return main(["experiment=toy.yaml", *words])

    run.calls = study.calls
    return run
