"""The choice of sketch extractor, in runs."""

import numpy as np
import pytest

import inkmend
from inkmend.core.errors import BadInput, NotComparable
from inkmend.core.networks.tensors import image_batch
from inkmend.datasets.images import write_image
from inkmend.methods.guidance.config import GuidanceConfig
from inkmend.methods.interface import Track, make_problem
from inkmend.methods.restorer import load_restorer
from inkmend.methods.specs import parse_spec
from inkmend.runs.matching import match

LEARNED = GuidanceConfig.parse("depth-sensitive", None)


class Tracer:
    tracks = ("guided",)

    def restore(self, problems):
        self.sketch = problems[0].guidance.sketch
        return [problem.damaged for problem in problems]


def test_the_extractor_reaches_the_method_and_the_protocol(tmp_path, pictures, no_views):
    write_image(tmp_path / "one/a.png", pictures[0])
    tracer = Tracer()
    options = {"dataset": tmp_path / "one", "size": 64, "track": "guided", "metrics": "psnr", "device": "cpu"}
    classical = inkmend.run([tracer], out=tmp_path / "a", **options)
    learned = inkmend.run([tracer], out=tmp_path / "b", sketcher="depth-sensitive", **options)
    expected = LEARNED.extractor("cpu")(image_batch(pictures[:1], "cpu"))[0, 0]
    np.testing.assert_allclose(tracer.sketch, expected, atol=1e-5)
    assert learned.record.protocol_hash != classical.record.protocol_hash
    with pytest.raises(NotComparable, match="--sketcher"):
        match([classical, learned])
    with pytest.raises(BadInput, match=r"different run.*guidance"):
        inkmend.run([tracer], out=tmp_path / "a", sketcher="depth-sensitive", **options)


def test_ssgr_uses_the_chosen_extractor(pictures):
    spec, hole = parse_spec("ssgr+steps=1+sketches=any"), np.zeros((64, 64), bool)
    hole[20:40, 10:50] = True

    def restored(restorer, image):
        return restorer.restore([make_problem(Track.INPAINT, image, hole, None, 0)])[0]

    result = restored(load_restorer(spec, lambda: "cpu", LEARNED), pictures[0])
    assert not np.array_equal(result, restored(load_restorer(spec, lambda: "cpu"), pictures[0]))
