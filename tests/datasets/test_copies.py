import cv2
import numpy as np

from inkmend.datasets.images import write_image
from inkmend.engine.cases import DamagedDataset
from inkmend.engine.manifest import build_manifest
from inkmend.engine.options import DataOptions


def test_copies_join_the_group_of_their_painting(tmp_path, pictures):
    one, two, three, _ = pictures
    blank = np.full_like(one, 200)
    files = {"a.png": one, "a2.jpg": cv2.resize(one, (96, 96)), "b.png": two, "b2.png": two[:, ::-1]}
    for name, image in (
        files | {"c.png": three, "d.png": blank, "d2.bmp": blank, "e.png": blank + 9}
    ).items():
        write_image(tmp_path / name, image)
    (tmp_path / "groups.csv").write_text("image,group\nb2,scroll\nc,scroll\n")
    cases = build_manifest(DamagedDataset(DataOptions(dataset=tmp_path, size=64, masks="box"))).cases
    assert sorted(cases.groupby("group").image.agg(" ".join)) == ["a a2", "b b2 c", "d d2", "e"]
