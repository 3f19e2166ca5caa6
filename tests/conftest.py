import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets beside the checkout."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the public data sets in ../shared")
    return SHARED


@pytest.fixture(autouse=True)
def no_real_accounts(monkeypatch):
    """No test can reach a paid service through the developer's environment."""
    for name in list(os.environ):
        if name.startswith(("VOTARY_", "OPENAI_", "AZURE_OPENAI_", "OLLAMA_")) or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
