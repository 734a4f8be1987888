import runpy

import numpy as np
import pytest
import torch

from inkmend.core.errors import BadInput
from inkmend.methods.guidance.config import GuidanceConfig
from inkmend.methods.sketching.generator import Architecture, Generator


def extractor(state, folder):
    torch.save(state, folder / "netG_A_latest.pth")
    return GuidanceConfig.parse(f"informative-drawings@{folder}/netG_A_latest.pth", None).extractor("cpu")


def test_the_authors_checkpoint_gives_the_authors_output(shared, tmp_path):
    network = Generator(3, 1, Architecture())
    runpy.run_path(shared / "reference/methods/fill.py")["fill_state"](network, 1.0)
    expected = np.load(shared / "reference/methods/informative-drawings/expected.npz")
    sketch = extractor(network.state_dict(), tmp_path)(torch.from_numpy(expected["image"]))
    assert np.abs(sketch.numpy() - expected["output"]).max() < expected["tolerance"]


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"spare": torch.zeros(1)}, "no place for 'spare'"),
        ({"model4.1.bias": torch.zeros(3)}, "has the shape"),
    ],
)
def test_other_files_are_refused(tmp_path, extra, message):
    with pytest.raises(BadInput, match=message):
        extractor(Generator(3, 1, Architecture(width=2)).state_dict() | extra, tmp_path)


def test_it_needs_a_checkpoint():
    with pytest.raises(BadInput, match="informative-drawings@FILE"):
        GuidanceConfig.parse("informative-drawings", None)
