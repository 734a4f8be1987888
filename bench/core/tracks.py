"""The settings in which a method can be scored. They never share a ranking."""

from enum import StrEnum


class Track(StrEnum):
    INPAINT = "inpaint"
    GUIDED = "guided"
    SYNTHESIS = "synthesis"
    STAINS = "stains"

    @property
    def meaning(self) -> str:
        return {
            Track.INPAINT: "methods see only the damaged image and the hole",
            Track.GUIDED: "methods also see the semantic map, sketch and style of the undamaged original",
            Track.SYNTHESIS: "methods paint it all from the original's semantic map, sketch and style",
            Track.STAINS: "methods are given the stained picture and the region of the stain",
        }[self]


HOLE_TRACKS = (Track.INPAINT, Track.GUIDED, Track.SYNTHESIS)
"""Those in which the paint is lost. They can share a run, since they share its masks."""
