"""Finding the pictures in a folder, and matching two folders by name."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from inkmend.core.errors import BadInput
from inkmend.core.wording import some
from inkmend.datasets.maps import MAP_FOLDER, named_after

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
_UNDECODED = re.compile("[\udc80-\udcff]")
_TRIED = 10  # paintings whose names are looked for within those of the files
_OUR_FOLDERS = ("run.json", "export.json")  # the files that mark them
_RESTORE_EXTRA = re.compile(r"(.*)\.(fill|fill-\d|preview)")  # of `bench restore`, with NAME.record.json


def find_images(folder: Path | str, *, include_maps: bool = False) -> dict[str, Path]:
    """Every picture under `folder`, sorted by name: its path within the folder, without the extension.

    Masks and label maps, in sub-folders or beside their paintings, are passed over unless `include_maps`.
    """
    found = _pictures(Path(folder), include_maps)
    return {name: path for name, path in found.items() if include_maps or not named_after(name, found)}


def find_masks(folder: Path) -> dict[str, Path]:
    """As `find_images`. Where masks lie beside their paintings, those masks alone."""
    found = _pictures(folder, include_maps=True)
    return _masks_beside(found) or found


def masks_by_painting(names: Iterable[str], paintings: Collection[str]) -> dict[str, list[str]]:
    """The names such as `a_mask001`, under the painting that they are named after."""
    masks = defaultdict(list)
    for name in names:
        if (after := named_after(name, paintings)) and after[1] == "mask":
            masks[after[0]].append(name)
    return masks


def pair(
    names: Iterable[str], folder: Path | str, what: str, *, allow_surplus: bool = False
) -> dict[str, Path]:
    """The file in `folder` for each name, in the order of `names`. `what` is a noun such as "label map".

    The files may have a common prefix or suffix, as in `a_out.png`. A "mask" may lie beside its painting.
    """
    wanted, folder = list(names), Path(folder)
    found = _pictures(folder, include_maps=False)
    if what == "mask" and (beside := _masks_beside(found)):
        found = beside
    else:
        kept = set(wanted)
        found = {name: path for name, path in found.items() if name in kept or not named_after(name, found)}
    if found.keys().isdisjoint(wanted):
        found = _without_affixes(found, wanted, f"{folder} holds several {what}s")
    missing = [name for name in wanted if name not in found]
    surplus = [] if allow_surplus else sorted(found.keys() - set(wanted))
    faults = []
    if missing:
        faults.append(f"has no {what} for {some(missing)}")
    if surplus:
        faults.append(f"has no painting to go with {some(surplus)}")
    if faults:
        raise BadInput(
            f"{folder} {' and '.join(faults)}; give each {what} the name of its painting, "
            "with or without a prefix or suffix that all share."
        )
    return {name: found[name] for name in wanted}


def as_text(name: str) -> str:
    """A path's name as tables hold it. Zip files from Chinese Windows leave names in GBK, not UTF-8."""
    parts = name.encode(errors="surrogateescape").decode(errors="surrogateescape").split("/")
    decoded = (
        part.encode(errors="surrogateescape").decode("gb18030", "replace")
        if _UNDECODED.search(part)
        else part
        for part in parts
    )
    return unicodedata.normalize("NFC", "/".join(decoded))


def entries(folder: Path) -> list[Path]:
    """What a folder holds, less hidden files and what operating systems leave behind."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise BadInput(f"cannot list {folder}: {error.strerror}.") from error
    return [
        path for path in paths if not path.name.startswith(".") and path.name.lower() not in _JUNK_FOLDERS
    ]


def _pictures(folder: Path, include_maps: bool) -> dict[str, Path]:
    if not folder.is_dir():
        raise BadInput(
            f"{folder} {'is not a folder' if folder.exists() else 'does not exist'}; give a folder of images."
        )
    found: dict[str, Path] = {}
    foreign = []
    for path in _files(folder, include_maps, ()):
        within = path.relative_to(folder)
        if path.suffix.lower() in READABLE:
            name = as_text(within.with_suffix("").as_posix())
            if found.setdefault(name, path) != path:
                raise BadInput(f"{found[name]} and {path} share the name {name!r}; rename or remove one.")
        elif path.suffix.lower() in UNREADABLE:
            foreign.append(within.as_posix())
    if foreign:
        raise BadInput(
            f"{folder} holds pictures in a format that cannot be read: {some(foreign)}; "
            "convert them to PNG or TIFF, and move the originals out."
        )
    if not found:
        aside = "" if include_maps else " (sub-folders of masks, labels, runs or exports do not count)"
        raise BadInput(
            f"{folder} holds no PNG, JPEG, TIFF, WebP or BMP images{aside}; give a folder that does."
        )
    return dict(sorted(found.items()))


def _masks_beside(found: dict[str, Path]) -> dict[str, Path]:
    return {name: found[name] for names in masks_by_painting(found, found).values() for name in names}


def _files(folder: Path, include_maps: bool, above: tuple[Path, ...]) -> Iterator[Path]:
    real = folder.resolve()
    if real in above:  # a link back up the tree
        return
    paths = entries(folder)
    names = {path.name for path in paths}
    if above and not names.isdisjoint(_OUR_FOLDERS):
        return
    for path in paths:
        if path.is_dir():
            if include_maps or not MAP_FOLDER.fullmatch(path.name):
                yield from _files(path, include_maps, (*above, real))
        elif not ((extra := _RESTORE_EXTRA.fullmatch(path.stem)) and f"{extra[1]}.record.json" in names):
            yield path


def _without_affixes(found: dict[str, Path], wanted: list[str], several: str) -> dict[str, Path]:
    """The files under their paintings' names.

    Tools often save the input or the original beside a result, so a second file for a painting is refused.
    """
    known = set(wanted)
    for painting in wanted[:_TRIED]:
        folder, _, stem = painting.rpartition("/")
        # An affix is set off by a mark, or 1 would be found in 10.
        around = re.compile(
            rf"{re.escape(folder + '/' * bool(folder))}([^/]*[-_. ])?{re.escape(stem)}([-_. (][^/]*)?"
        )
        affixes = {match.groups("") for match in map(around.fullmatch, found) if match}
        options = [_stripped(found, *each) for each in sorted(affixes)]
        most = max((len(known & option.keys()) for option in options), default=0)
        if best := [option for option in options if len(known & option.keys()) == most]:
            for name in wanted:
                files = sorted({file for option in best for file in option.get(name, ())})
                if len(files) > 1:
                    raise BadInput(
                        f"{several} for {name!r}: {some(files)}; give each suffix a folder of its own."
                    )
            taken = {files[0]: name for name, files in best[0].items()}
            return {taken.get(file, file): path for file, path in found.items()}
    return found


def _stripped(files: Iterable[str], prefix: str, suffix: str) -> dict[str, list[str]]:
    """A suffix may count, as LaMa's `_mask000` and `_mask001` do."""
    counting = re.sub("[0-9]+$", "[0-9]+", re.escape(suffix))
    pattern = re.compile(f"(.*/)?{re.escape(prefix)}([^/]+){counting}")
    stripped = defaultdict(list)
    for match in filter(None, map(pattern.fullmatch, files)):
        stripped["".join(match.groups(""))].append(match[0])
    return stripped
