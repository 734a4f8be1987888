"""The methods that have a name. Listing them imports none of them."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

from inkmend.core.errors import BadInput, unknown_name
from inkmend.core.tracks import Track
from inkmend.methods.shipped import shipped_weights

ENTRY_POINT_GROUP = "inkmend.methods"


@dataclass(frozen=True)
class Entry:
    """`target` is the import path of a function `(image, hole)`, or of a class that follows `Method`.

    For a network it is that of `load(weights, device)`, which returns the method and its card, if it has one.
    """

    name: str
    target: str
    description: str
    tracks: tuple[Track, ...] = (Track.INPAINT,)
    network: bool = False
    options: bool = False  # whether `load` takes a third argument, the KEY=VALUE options
    plugin: bool = False  # from another package, whose class declares its own tracks

    @property
    def weights(self) -> Path | None:
        path = shipped_weights(self.name)
        return path if self.network and path.is_file() else None

    @property
    def ready(self) -> bool:
        """Whether it runs with nothing more from the user."""
        return not self.network or self.weights is not None


_BUILT_IN = (
    Entry(
        "ssgr",
        "inkmend.methods.ssgr.method:load",
        "diffusion guided by semantic maps and sketches",
        tuple(Track),
        network=True,
        options=True,
    ),
    Entry("tcsmaf", "inkmend.methods.tcsmaf.method:load", "cascaded predictive filtering", network=True),
    Entry("telea", "inkmend.baselines.classical:telea", "fast marching (OpenCV)"),
    Entry("navier-stokes", "inkmend.baselines.classical:navier_stokes", "fluid dynamics (OpenCV)"),
    Entry("biharmonic", "inkmend.baselines.classical:biharmonic", "thin plate (scikit-image)"),
)


def _plain(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "")


@cache
def entries() -> tuple[Entry, ...]:
    found = {_plain(entry.name): entry for entry in _BUILT_IN}
    for point in entry_points(group=ENTRY_POINT_GROUP):
        package = point.dist.name if point.dist else point.module
        if _plain(point.name) in found:
            raise BadInput(f"the package {package} registers the method {point.name!r}, a name already taken")
        found[_plain(point.name)] = Entry(point.name, point.value, f"from {package}", plugin=True)
    return tuple(found.values())


def find(name: str) -> Entry:
    """Case, hyphens and underscores do not matter."""
    for entry in entries():
        if _plain(entry.name) == _plain(name):
            return entry
    raise BadInput(
        f"{unknown_name('method', name, (entry.name for entry in entries()))} Or give FILE.py:FUNCTION."
    )
