"""The methods that have a name. Listing them imports none of them."""

from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import entry_points
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from inkmend.core.errors import BadInput, unknown_name
from inkmend.core.networks.pretrained import BIG_LAMA, MAT_PLACES, Pretrained
from inkmend.core.tracks import HOLE_TRACKS, Track

ENTRY_POINT_GROUP = "inkmend.methods"


def shipped_weights(name: str, package: str = "inkmend.methods") -> Path:
    return Path(str(files(package)), "weights", f"{name}.safetensors")


@dataclass(frozen=True)
class Entry:
    """`target` is the import path of a function `(image, hole)`, or of a class that follows `Method`.

    For a network it is that of `load(weights, device)`, which returns the method and its card, if it has one.
    """

    name: str
    target: str
    description: str
    tracks: tuple[Track, ...] = (Track.INPAINT,)
    presets: str = ""  # for `bench train`: the import path of its presets by name,
    recipe: str = ""  # and that of its `Recipe`
    plugin: bool = False  # from another package, whose class declares its own tracks
    library: str | None = None  # a module that it imports, which the extra of the same name as it installs
    published: Pretrained | None = None  # the weights that are downloaded, for a network that comes with none
    source: str = ""  # or else where the user can get some
    borrows: str = ""  # the method whose network it runs, and whose weights unless it has its own
    in_all: bool = True  # whether `--methods all` takes it, once it is ready
    pipeline: bool = False  # its weights are a diffusers folder, and its `load` also takes the options

    @property
    def network(self) -> bool:
        return bool(self.recipe or self.published or self.source or self.borrows)

    @property
    def guided(self) -> bool:
        """Its `load` then also takes the KEY=VALUE options and the `GuidanceConfig`."""
        return Track.GUIDED in self.tracks

    @property
    def cleans(self) -> bool:
        """Whether it takes stains away, and so fills no holes."""
        return self.tracks == (Track.STAINS,)

    @property
    def weights(self) -> Path | None:
        if not self.network:
            return None
        package = "inkmend.baselines" if self.target.startswith("inkmend.baselines") else "inkmend.methods"
        paths = (shipped_weights(name, package) for name in (self.name, self.borrows or self.name))
        return next(filter(Path.is_file, paths), None)

    @property
    def installed(self) -> bool:
        return self.library is None or find_spec(self.library) is not None

    @property
    def install_command(self) -> str:
        return f'pip install ".[{self.name}]"'

    @property
    def with_weights(self) -> str:
        return f"{self.name}@{'FOLDER' if self.pipeline else 'FILE'}"

    @property
    def needs(self) -> list[str]:
        """What the user must supply before it runs."""
        needs = [] if self.installed else [self.install_command]
        if self.network and not (self.weights or self.published):
            needs.append(self.with_weights)
        return needs

    @property
    def ready(self) -> bool:
        """Whether it runs with nothing more from the user."""
        return not self.needs


def _inpainter(name: str, description: str, module: str = "") -> Entry:
    """Its module has `Architecture`, `Generator`, `load` and `PRESETS`."""
    module = f"inkmend.{module or 'baselines.' + name.replace('-', '')}"
    recipe = "inkmend.methods.training.inpainting:InpaintingRecipe"
    return Entry(name, f"{module}:load", description, presets=f"{module}:PRESETS", recipe=recipe)


def _synthesiser(
    name: str,
    description: str,
    presets: str = "synthesis_presets",
    recipe: str = "synthesis_recipe:SynthesisRecipe",
) -> Entry:
    presets, recipe = (
        f"inkmend.baselines.training.{presets}:{name.upper()}",
        f"inkmend.baselines.training.{recipe}",
    )
    return Entry(name, f"inkmend.baselines.{name}:load", description, HOLE_TRACKS, presets, recipe)


def _auxiliary(name: str, module: str) -> Entry:
    """A network that is trained, but restores nothing."""
    module = f"inkmend.methods.{module}"
    return Entry(name, module, "", (), f"{module}:PRESETS", f"{module}:{name.title()}Recipe")


_BUILT_IN = (
    Entry(
        "ssgr",
        "inkmend.methods.ssgr.method:load",
        "diffusion guided by semantic maps and sketches",
        HOLE_TRACKS,
        "inkmend.methods.ssgr.presets:PRESETS",
        "inkmend.methods.ssgr.recipe:SsgrRecipe",
    ),
    Entry(
        "ssgr-map",
        "inkmend.methods.ssgr.method:load",
        "ssgr, fine-tuned to paint from a semantic map alone",
        HOLE_TRACKS,
        borrows="ssgr",
        in_all=False,
    ),
    _inpainter("tcsmaf", "cascaded predictive filtering", "methods.tcsmaf.network"),
    Entry(
        "texture-transfer",
        "inkmend.methods.texture.transfer:load",
        "tcsmaf's fill, with texture from the same image",
        borrows="tcsmaf",
    ),
    Entry(
        "bench-restore",
        "inkmend.restore.method:load",
        "the command `bench restore` with its defaults",
        borrows="tcsmaf",
        in_all=False,
    ),
    _synthesiser("spade", "synthesis with spatially adaptive normalisation"),
    _synthesiser("clade", "synthesis with class-adaptive normalisation"),
    _synthesiser("oasis", "synthesis from labels and noise"),
    _synthesiser("sdm", "diffusion guided by semantic maps", "sdm_recipe", "sdm_recipe:SdmRecipe"),
    _inpainter("aot-gan", "aggregated dilated convolutions"),
    _inpainter("pconv", "partial convolutions"),
    _inpainter("misf", "predictive filtering of features and pixels"),
    _inpainter("coordfill", "a perceptron for each tile"),
    _inpainter("han", "hourglass attention"),
    Entry(
        "lama",
        "inkmend.baselines.lama:load",
        "Fourier convolutions (spandrel; downloads its weights)",
        library="spandrel",
        published=BIG_LAMA,
        in_all=False,
    ),
    Entry(
        "mat",
        "inkmend.baselines.mat:load",
        f"mask-aware transformer (spandrel; downloads its weights; {MAT_PLACES.terms})",
        library="spandrel_extra_arches",
        published=MAT_PLACES,
        in_all=False,
    ),
    Entry(
        "diffusers",
        "inkmend.baselines.diffusion_pipeline:load",
        "any inpainting pipeline of diffusers",
        library="diffusers",
        source="a pipeline's folder, or its OWNER/NAME at huggingface.co",
        pipeline=True,
    ),
    Entry(
        "smooth-fill", "inkmend.methods.networks.frame:smooth", "a membrane, where the compact networks start"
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
    Entry(
        "cleaner",
        "inkmend.methods.cleaning.method:load",
        "a network that divides out what a stain absorbs",
        (Track.STAINS,),
        "inkmend.methods.cleaning.recipe:PRESETS",
        "inkmend.methods.cleaning.recipe:CleanerRecipe",
    ),
    Entry(
        "wiener",
        "inkmend.baselines.wiener:Wiener",
        "a Wiener filter that tells a stain from the paint by colour and scale",
        (Track.STAINS,),
    ),
    _auxiliary("segmenter", "guidance.segmenter_recipe"),
    _auxiliary("detector", "detection.recipe"),
    _auxiliary("depth", "sketching.depth_recipe"),
    replace(_auxiliary("sketcher", "sketching.recipe"), presets="inkmend.methods.sketching.sketcher:PRESETS"),
)
TRAINABLE = {entry.name: entry for entry in _BUILT_IN if entry.recipe}


def _plain(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "")


@cache
def entries() -> tuple[Entry, ...]:
    found = {_plain(entry.name): entry for entry in _BUILT_IN if entry.tracks}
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
        f"{unknown_name('method', name, (entry.name for entry in entries()))} Or give FILE.py:NAME."
    )


def is_registered(name: str) -> bool:
    return any(_plain(entry.name) == _plain(name) for entry in entries())
