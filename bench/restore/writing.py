"""Finding the places where a fill meets writing or a seal."""

import cv2
import numpy as np

from inkmend.core.arrays import Hole, Image
from inkmend.masks.morphology import grown
from inkmend.methods.texture.patches import SIDE, marks_in
from inkmend.restore.preview import at_most
from inkmend.restore.record import Place

_WRITING_SIDE = 350  # the short side at which a patch holds a stroke or two of an inscription


def fills_on_writing(after: Image, hole: Hole) -> list[Place]:
    scale = min(1, _WRITING_SIDE / min(hole.shape))
    small, filled = at_most(after, _WRITING_SIDE), at_most(hole * np.uint8(255), _WRITING_SIDE)
    ink = marks_in(small, np.zeros(filled.shape, bool), grown(filled > 0, SIDE // 2))
    places = grown(grown(ink, 2) & (filled > 0), SIDE // 2)
    boxes = cv2.connectedComponentsWithStats(places.view(np.uint8))[2][1:, :4] / scale
    return [tuple(box) for box in boxes.astype(int).tolist()]
