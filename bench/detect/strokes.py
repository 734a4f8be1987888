"""Correcting the detector by a user's strokes, on their own scan and on the others of a folder."""

import numpy as np

from inkmend.core.arrays import Floats, Hole, Image
from inkmend.detect.inputs import Strokes
from inkmend.detect.regions import Regions
from inkmend.detect.similar import Look, Picture

_ALIKE = 0.6  # the likeness to sound strokes from which a proposal is withdrawn
_SURER = 1.5  # unless its log-odds are this much higher: a stroke on the rim of a loss shares its colour
_CERTAIN = 6.0  # log-odds beyond which the detector is no surer
_ENOUGH = 0.3  # the share of a region that must look sound for all of it to go


class Lessons:
    """Strokes on damage only ever add to a mask, and strokes on sound paint only take away."""

    def __init__(self) -> None:
        self.damage: list[Look] = []
        self.sound: list[Look] = []

    def learn(self, image: Image, scores: Floats, strokes: Strokes) -> None:
        picture = Picture(image, scores)
        if strokes.damage.any():
            self.damage.append(picture.look_of_damage(strokes.damage))
        if strokes.sound.any():
            self.sound.append(picture.look_of(strokes.sound))

    def corrected(self, image: Image, scores: Floats, proposed: Hole, strokes: Strokes) -> Hole:
        if not self.damage and not self.sound:
            return proposed
        picture = Picture(image, scores)
        sound, added = np.zeros((2, *proposed.shape), bool)
        for look in self.sound:
            sound |= (picture.likeness(look) > _ALIKE) & (scores.clip(max=_CERTAIN) < look.suspicion + _SURER)
        for look in self.damage:
            added |= picture.alike(look, strokes.damage)
        return _without(proposed, sound, strokes) | _without(added, sound, strokes)


def _without(hole: Hole, sound: Hole, strokes: Strokes) -> Hole:
    """Less the regions that largely look `sound`, and the parts that do of those under a sound stroke."""
    regions = Regions(hole)
    wrong = (regions.means(sound) > _ENOUGH) & (regions.sums(strokes.damage) == 0)
    return regions.chosen(~wrong) & ~(sound & regions.chosen(regions.sums(strokes.sound) > 0))
