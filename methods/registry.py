"""The methods that have a name. Listing them imports none of them."""

from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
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
    library: str | None = None  # a module that it imports, which the extra of the same name as it installs
    source: str = ""  # where to get a checkpoint, for a network that comes with none

    @property
    def weights(self) -> Path | None:
        if not self.network:
            return None
        path = shipped_weights(self.name, ".".join(self.target.split(".")[:2]))
        return path if path.is_file() else None

    @property
    def installed(self) -> bool:
        return self.library is None or find_spec(self.library) is not None

    @property
    def install_command(self) -> str:
        return f'pip install ".[{self.name}]"'

    @property
    def needs(self) -> list[str]:
        """What the user must supply before it runs."""
        extra = [] if self.installed else [self.install_command]
        return extra + [f"{self.name}@FILE"] * (self.network and self.weights is None)

    @property
    def ready(self) -> bool:
        """Whether it runs with nothing more from the user."""
        return not self.needs


def _inpainter(name: str, description: str) -> Entry:
    return Entry(name, f"inkmend.baselines.{name.replace('-', '')}:load", description, network=True)


def _synthesiser(name: str, description: str, options: bool = True) -> Entry:
    return replace(_inpainter(name, description), tracks=tuple(Track), options=options)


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
    _synthesiser("spade", "synthesis with spatially adaptive normalisation"),
    _synthesiser("clade", "synthesis with class-adaptive normalisation"),
    _synthesiser("oasis", "synthesis from labels and noise", options=False),
    _synthesiser("sdm", "diffusion guided by semantic maps"),
    _inpainter("aot-gan", "aggregated dilated convolutions"),
    _inpainter("pconv", "partial convolutions"),
    _inpainter("misf", "predictive filtering of features and pixels"),
    _inpainter("coordfill", "a perceptron for each tile"),
    _inpainter("han", "hourglass attention"),
    Entry(
        "lama",
        "inkmend.baselines.lama:load",
        "Fourier convolutions (spandrel)",
        network=True,
        library="spandrel",
        source="big-lama.zip at huggingface.co/smartywu/big-lama",
    ),
    Entry("telea", "inkmend.baselines.classical:telea", "fast marching (OpenCV)"),
    Entry("navier-stokes", "inkmend.baselines.classical:navier_stokes", "fluid dynamics (OpenCV)"),
    Entry("biharmonic", "inkmend.baselines.classical:biharmonic", "thin plate (scikit-image)"),
    Entry(
        "patchmatch",
        "inkmend.baselines.patchmatch:PatchMatch",
        "patches from the same image (pypatchmatch)",
        library="patchmatch",
    ),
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
