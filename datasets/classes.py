"""The 15 classes of CLP-2K (Yang et al., doi:10.1007/s00521-023-09343-w) and their display colours."""

from enum import IntEnum

import numpy as np

UNLABELLED = 255


class Class(IntEnum):
    BACKGROUND = 0
    RIVER = 1
    MOUNTAIN = 2
    TREES = 3
    CLOUDS = 4
    BUILDING = 5
    ANIMALS = 6
    BIRDS = 7
    BOAT = 8
    PERSON = 9
    SKY = 10
    BRIDGE = 11
    WATERFALL = 12
    ROCK = 13
    GRASS = 14


# CLP-2K gives the background no colour; black is our choice.
PALETTE = np.array(
    [
        (0, 0, 0),
        (245, 128, 6),
        (67, 159, 36),
        (204, 43, 41),
        (145, 104, 190),
        (135, 86, 75),
        (219, 120, 195),
        (127, 127, 127),
        (187, 189, 18),
        (72, 190, 207),
        (178, 199, 233),
        (255, 0, 0),
        (248, 187, 118),
        (160, 222, 135),
        (247, 153, 150),
    ],
    dtype=np.uint8,
)
