import pytest

from inkmend.datasets.images import write_image
from inkmend.datasets.synthetic import paint


@pytest.fixture(scope="session")
def pictures():
    return [paint(seed, 64).image for seed in range(4)]


@pytest.fixture
def paintings(tmp_path, pictures):
    """Names that a careless reader would sort, parse or glob wrongly."""
    for name, image in zip(["1", "10", "NA", "山水 [1]/=画 01"], pictures, strict=True):
        write_image(tmp_path / "paintings" / f"{name}.png", image)
    return tmp_path / "paintings"


@pytest.fixture
def no_views(monkeypatch):
    """Figures take longer than these runs do, and have tests of their own."""
    monkeypatch.setattr("inkmend.reports.publish.publish", lambda results: None)
