from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """Reference outputs and real paintings, which their licences keep out of the repository."""
    if not (SHARED / "reference").is_dir():
        pytest.skip("needs the reference material in ../shared")
    return SHARED
