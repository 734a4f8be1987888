"""Finding the pictures in a folder, and matching two folders by name."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from inkmend.core.errors import BadInput

READABLE = frozenset({".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".webp", ".bmp"})
UNREADABLE = frozenset(
    {
        ".gif",
        ".heic",
        ".heif",
        ".avif",
        ".jxl",
        ".jp2",
        ".j2k",
        ".jpf",
        ".jpx",
        ".psd",
        ".psb",
        ".xcf",
        ".kra",
    }
    | {".svg", ".tga", ".pcx", ".ppm", ".pgm", ".pbm", ".pnm", ".exr", ".hdr", ".dib", ".apng", ".qoi"}
    | {".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2", ".iiq", ".3fr"}
)

_JUNK_FOLDERS = frozenset({"__macosx", "@eadir", "$recycle.bin"})
# masks, Labels, test_masks, labels-v2; but not "opera masks", which may well hold paintings.
_MAP_FOLDER = re.compile(r"(.*[-_])?(mask|label|annotation|segmentation)s?([-_].*|\d+)?", re.IGNORECASE)


def find_images(folder: Path, *, include_maps: bool = False) -> dict[str, Path]:
    """Every picture under `folder`, sorted by name: its path within the folder, without the extension.

    Sub-folders of masks or labels are passed over unless `include_maps` is set.
    """
    if not folder.is_dir():
        raise BadInput(
            f"{folder} {'is not a folder' if folder.exists() else 'does not exist'}; give a folder of images."
        )
    found: dict[str, Path] = {}
    foreign = []
    for path in _files(folder, include_maps, ()):
        within = path.relative_to(folder)
        if path.suffix.lower() in READABLE:
            name = unicodedata.normalize("NFC", within.with_suffix("").as_posix())
            if found.setdefault(name, path) != path:
                raise BadInput(f"{found[name]} and {path} share the name {name!r}; rename or remove one.")
        elif path.suffix.lower() in UNREADABLE:
            foreign.append(within.as_posix())
    if foreign:
        raise BadInput(
            f"{folder} holds pictures in a format that cannot be read: {_some(foreign)}; "
            "convert them to PNG or TIFF, and move the originals out."
        )
    if not found:
        aside = "" if include_maps else " (sub-folders of masks, labels or earlier runs do not count)"
        raise BadInput(
            f"{folder} holds no PNG, JPEG, TIFF, WebP or BMP images{aside}; give a folder that does."
        )
    return dict(sorted(found.items()))


def pair(names: Iterable[str], folder: Path, what: str, *, allow_surplus: bool = False) -> dict[str, Path]:
    """The file in `folder` for each name, in the order of `names`. `what` is a noun such as "label map"."""
    wanted = list(names)
    found = find_images(folder)
    missing = [name for name in wanted if name not in found]
    surplus = [] if allow_surplus else sorted(found.keys() - set(wanted))
    faults = []
    if missing:
        faults.append(f"has no {what} for {_some(missing)}")
    if surplus:
        faults.append(f"has no painting to go with {_some(surplus)}")
    if faults:
        raise BadInput(f"{folder} {' and '.join(faults)}; give each {what} the name of its painting.")
    return {name: found[name] for name in wanted}


def entries(folder: Path) -> list[Path]:
    """What a folder holds, less hidden files and what operating systems leave behind."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise BadInput(f"cannot list {folder}: {error.strerror}.") from error
    return [
        path for path in paths if not path.name.startswith(".") and path.name.lower() not in _JUNK_FOLDERS
    ]


def _files(folder: Path, include_maps: bool, above: tuple[Path, ...]) -> Iterator[Path]:
    real = folder.resolve()
    if real in above:  # a link back up the tree
        return
    paths = entries(folder)
    if above and folder / "run.json" in paths:
        return
    for path in paths:
        if not path.is_dir():
            yield path
        elif include_maps or not _MAP_FOLDER.fullmatch(path.name):
            yield from _files(path, include_maps, (*above, real))


def _some(names: Sequence[str], most: int = 5) -> str:
    listed = ", ".join(map(repr, names[:most]))
    return listed if len(names) <= most else f"{listed} and {len(names) - most} more"
