import pytest

from tests.studies.narratives.test_perplexity import EXAMPLES, write


@pytest.fixture
def clinic(tmp_path):
    files = {f"Controls/c{n}": EXAMPLES.iloc[n] for n in range(6)}
    return write(tmp_path / "clinic", files | {f"SD/p{n}": EXAMPLES.iloc[30 + n] for n in range(3)})
