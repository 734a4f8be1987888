"""Finding the pictures in a folder, and matching two folders by name. What is passed over is said."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path
from statistics import mode

from inkmend.core.errors import BadInput
from inkmend.core.progress import note
from inkmend.core.wording import some
from inkmend.datasets.maps import MAP_NAME, maps_among

READABLE = frozenset({".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".webp", ".bmp"})
UNREADABLE = frozenset(
    {".gif", ".heic", ".heif", ".avif", ".jxl", ".jp2", ".j2k", ".jpf", ".jpx", ".apng", ".qoi", ".svg"}
    | {".psd", ".psb", ".xcf", ".kra", ".tga", ".pcx", ".ppm", ".pgm", ".pbm", ".pnm", ".exr", ".hdr", ".dib"}
    | {".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2", ".iiq", ".3fr"}
)

MASK_WORD = re.compile(r"(?<![a-z])masks?(?![a-z])")

_JUNK_FOLDERS = frozenset({"__macosx", "@eadir", "$recycle.bin"})
_MARKERS = ("run.json", "export.json", "edit.json")  # of the folders that inkmend wrote
_OVERLAYS = "mask-overlays"  # of `bench detect`
_RESTORE_EXTRA = re.compile(r"(.*)\.(fill|fill-\d+|cleaning|preview)")  # beside NAME.record.json
_WORD_BREAK = re.compile(r"[-_. (]")
_MAPS = "masks or label maps by their names and pixels"


def find_images(
    folder: Path | str, *, include_maps: bool = False, skip: Collection[Path] = ()
) -> dict[str, Path]:
    """Every picture under `folder`, sorted by name: its path within the folder, without the extension.

    Masks and label maps among other pictures are passed over unless `include_maps`. So are, without a word,
    the sub-folders in `skip`, which the caller reads as something else.
    """
    folder = Path(folder)
    found, ours = list_pictures(folder, skip)
    say_passed_over(folder, ours, "inkmend's own output")
    if include_maps:
        return found
    maps = maps_among(found)
    if len(maps) == len(found):
        return found
    say_passed_over(folder, maps, _MAPS)
    for name in maps:
        del found[name]
    if doubtful := [name for name in found if MAP_NAME.search(name)]:
        note(f"Kept in {folder}, as masks or label maps in name only: {some(doubtful, 3)}.")
    return found


def find_masks(folder: Path) -> dict[str, Path]:
    """Every picture; but where masks lie beside their paintings, as LaMa's `a_mask001` do, those alone."""
    found = find_images(folder, include_maps=True)
    masks, paintings = {}, set()
    for name, path in found.items():
        painting, form = named_after(name, found)
        if MASK_WORD.search(form):
            masks[name] = path
            paintings.add(painting)
    if masks:
        others = [name for name in found if name not in masks and name not in paintings]
        say_passed_over(folder, others, f"not named like its masks, such as {min(masks)!r}")
    return masks or found


def pair(
    names: Iterable[str],
    folder: Path | str,
    what: str,
    *,
    allow_surplus: bool = False,
    allow_missing: bool = False,
) -> dict[str, Path]:
    """The file in `folder` for each name, in the order of `names`. `what` is a noun such as "label map"."""
    wanted, folder = list(names), Path(folder)
    found = find_masks(folder) if what == "mask" else find_images(folder, include_maps=True)
    files, _ = match_names(wanted, found)
    if allow_missing:
        wanted = [name for name in wanted if name in files]
    faults = partner_faults(wanted, files, what)
    surplus = sorted(found.keys() - {file for own in files.values() for file in own})
    if not allow_surplus:
        maps = [] if what == "mask" else maps_among({name: found[name] for name in surplus})
        say_passed_over(folder, maps, _MAPS)
        if strays := sorted(set(surplus) - set(maps)):
            faults.append(f"has no painting to go with {some(strays)}")
    if faults:
        raise BadInput(
            f"{folder} {' and '.join(faults)}; give each painting one {what} of its own name, "
            "with or without a prefix or suffix that all share."
        )
    if wanted and wanted[0] not in found:
        note(f"Each {what} in {folder} is paired by name, as {files[wanted[0]][0]!r} with {wanted[0]!r}.")
    return {name: found[files[name][0]] for name in wanted}


def match_names(paintings: Sequence[str], files: Collection[str]) -> tuple[dict[str, list[str]], str]:
    """The files that are named after each painting, and the form of their names, such as `*_out`.

    Files of the paintings' own names come first. Paintings that all end in one word, as `a_raw` does, may
    lack it in their partners' names.
    """
    if exact := {name: [name] for name in paintings if name in files}:
        return exact, "*"
    stems = {name: name for name in paintings}
    shortened = {re.sub("[-_.][A-Za-z]+$", "", name): name for name in paintings}
    if len({name.removeprefix(stem) for stem, name in shortened.items()}) == 1:
        stems = shortened | stems
    matched: dict[str, list[str]] = defaultdict(list)
    forms: dict[str, str] = {}
    for file in files:
        stem, form = (file, "*") if file in stems else named_after(file, stems)
        if stem:
            matched[stems[stem]].append(file)
            forms[file] = form
    # A painting that has only a file of another form than most, say `b_gt` among `*_out`, has no partner.
    usual = mode(forms.values()) if forms else ""
    return {name: own for name, own in matched.items() if usual in map(forms.get, own)}, usual


def partner_faults(paintings: Sequence[str], files: dict[str, list[str]], what: str) -> list[str]:
    """Why the result of `match_names` does not give each painting one partner; each follows "the folder"."""
    faults = []
    if missing := [name for name in paintings if name not in files]:
        faults.append(f"has no {what} for {some(missing)}")
    if crowded := [name for name in paintings if len(files.get(name, ())) > 1]:
        faults.append(f"has several {what}s for {crowded[0]!r}: {some(files[crowded[0]])}")
    return faults


def named_after(name: str, paintings: Collection[str]) -> tuple[str, str]:
    """The longest of `paintings` within a name, and the rest without digits: `a` and `*_mask` for `a_mask01`.

    Both are empty if there is none. Only whole words count, or 1 would be found in 10.
    """
    stem = name.rpartition("/")[2]
    folder = name.removesuffix(stem)
    breaks = [match.start() for match in _WORD_BREAK.finditer(stem)]
    painting, form = "", ""
    for start, end in product([0, *(at + 1 for at in breaks)], [*breaks, len(stem)]):
        part = folder + stem[start:end]
        if part != name and part in paintings and len(part) > len(painting):
            painting, form = part, re.sub("[0-9]", "", f"{stem[:start]}*{stem[end:]}").lower()
    return painting, form


def as_text(name: str) -> str:
    """A path's name as tables hold it. Zip files from Chinese Windows leave names in GBK, not UTF-8."""
    parts = []
    for part in name.encode(errors="surrogateescape").split(b"/"):
        try:
            parts.append(part.decode())
        except UnicodeDecodeError:
            parts.append(part.decode("gb18030", "replace"))
    return unicodedata.normalize("NFC", "/".join(parts))


def entries(folder: Path) -> list[Path]:
    """What a folder holds, less hidden files and what operating systems leave behind."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise BadInput(f"cannot list {folder}: {error.strerror}.") from error
    return [
        path for path in paths if not path.name.startswith(".") and path.name.lower() not in _JUNK_FOLDERS
    ]


def list_pictures(folder: Path, skip: Collection[Path] = ()) -> tuple[dict[str, Path], list[str]]:
    """The pictures by name, and the files and sub-folders that are inkmend's own output. It says nothing."""
    if not folder.is_dir():
        raise BadInput(
            f"{folder} {'is not a folder' if folder.exists() else 'does not exist'}; give a folder of images."
        )
    found: dict[str, Path] = {}
    ours, foreign = [], []
    for path, is_ours in _walk(folder, skip, ()):
        within = path.relative_to(folder)
        if is_ours:
            ours.append(as_text(within.as_posix()))
        elif path.suffix.lower() in READABLE:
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
        aside = f" beside inkmend's own output, {some(ours)}" if ours else ""
        raise BadInput(
            f"{folder} holds no PNG, JPEG, TIFF, WebP or BMP images{aside}; give a folder that does."
        )
    return dict(sorted(found.items())), ours


def _walk(folder: Path, skip: Collection[Path], above: tuple[Path, ...]) -> Iterator[tuple[Path, bool]]:
    real = folder.resolve()
    if real in above:  # a link back up the tree
        return
    for path in entries(folder):
        if not path.is_dir():
            extra = _RESTORE_EXTRA.fullmatch(path.stem)
            yield path, extra is not None and (folder / f"{extra[1]}.record.json").exists()
        elif path.name == _OVERLAYS or any((path / marker).exists() for marker in _MARKERS):
            yield path, True
        elif path not in skip:
            yield from _walk(path, skip, (*above, real))


def say_passed_over(folder: Path, names: Sequence[str], reason: str) -> None:
    if names:
        note(f"Passed over in {folder}, as {reason}: {some(names, 3)}.")
