"""Any folder of paintings as a data set, with optional splits, label maps and groups."""

import copy
import csv
import json
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Self

from inkmend.core.errors import BadInput
from inkmend.datasets.dataset import Painting, Split
from inkmend.datasets.decoding import has_unusable_profile, opened
from inkmend.datasets.images import (
    centre_square,
    crop_square,
    opaque_srgb,
    read_image,
    read_labels,
    require_same_size,
    resize_labels,
)
from inkmend.datasets.listing import (
    READABLE,
    as_text,
    entries,
    find_images,
    list_pictures,
    pair,
    say_passed_over,
)
from inkmend.datasets.maps import MAP_NAME, is_label_map, resembles_map

_SPLIT_WORDS: dict[Split, tuple[str, ...]] = {
    "train": ("train", "training"),
    "val": ("val", "valid", "validation"),
    "test": ("test", "testing"),
}
# SPADE and pix2pixHD have test_img and test_label.
_SPLIT_FOLDERS = {
    split: [word + end for word in words for end in ("", "_img", "_imgs", "_image", "_images")]
    for split, words in _SPLIT_WORDS.items()
}
_LABEL_FOLDERS = ("labels", "annotations")
_LIKE_MAPS = "Taken as paintings, though in black and white or flat colours, as masks are"
# What inpainting tools and pix2pix keep beside the originals.
_OTHER_VERSIONS = re.compile(
    r"(damaged|masked|corrupted|restored|inpainted|input|output|result)s?([-_](img|image)s?)?"
    r"|(train|val|test)_?[ab]",
    re.IGNORECASE,
)


class FolderDataset:
    """One split of a folder. Without split folders, every painting belongs to the split asked for."""

    def __init__(self, root: Path | str, split: Split = "test") -> None:
        self.root = Path(root)
        self.split = split
        splits = painting_splits(self.root) if self.root.is_dir() else {}
        self.splits = set(splits)
        if splits and split not in splits:
            present = ", ".join(folder.name for folder in splits.values())
            raise BadInput(
                f"{self.root} has no {split} split, only {present}; add it, or give one of those folders."
            )
        if splits:
            _say_outside_splits(splits.values())
        folder = splits.get(split, self.root)
        own_labels = _child(folder, _LABEL_FOLDERS)
        self.paths = _named_within_images(find_images(folder, skip=[own_labels] if own_labels else []))
        _require_originals(folder, self.paths)
        self.label_paths = pair(self.paths, own_labels, "label map") if own_labels else self._labels_apart()
        for name, labels in self.label_paths.items():
            require_same_size(labels, self.paths[name], "label map")
        self.names, self.has_labels = list(self.paths), bool(self.label_paths)
        self._groups = self._find_groups()

    @property
    def has_splits(self) -> bool:
        return bool(self.splits)

    def part(self, split: Split, names: Collection[str]) -> Self:
        """These paintings of a folder without splits, as if they lay in the folder of `split`."""
        part = copy.copy(self)
        part.split, part.splits, part.names = split, set(_SPLIT_WORDS), sorted(set(names))
        part.paths = {name: self.paths[name] for name in part.names}
        return part

    @property
    def title(self) -> str:
        root = _absolute(self.root)
        if self.has_splits:
            return as_text(f"{root.name}/{self.split}")
        return as_text(f"{root.parent.name}/{root.name}".lstrip("/") if split_named(root) else root.name)

    def is_model_labelled(self) -> bool:
        """Whether `bench pairs` made this split's label maps with the segmenter."""
        record = self.root / "pairs.json"
        try:
            labels = json.loads(record.read_bytes())["splits"][self.split]["labels"]
        except (OSError, ValueError, LookupError, TypeError):  # there is none, or it is another program's
            return False
        return self.has_labels and labels == "model-labelled"

    def group(self, name: str) -> str:
        return self._groups.get(name, name)

    def load(self, name: str, size: int | None) -> Painting:
        path = self.paths[name]
        painting = load_painting(path, self.label_paths.get(name), size)
        if _LIKE_MAPS in painting.remarks and is_label_map(read_image(path)):
            raise BadInput(f"{path} is a label map, not a painting; move it out, or into labels/.")
        return painting

    def _labels_apart(self) -> dict[str, Path]:
        """The label maps that lie outside the split's own folder."""
        spade = [word + end for word in _SPLIT_WORDS[self.split] for end in ("_label", "_labels")]
        if self.has_splits and (own := _child(self.root, spade)):
            return pair(self.paths, own, "label map")
        common = _child(self.root, _LABEL_FOLDERS)
        if common is None:
            return {}
        splits = _splits(common)
        if not splits:  # one folder for the maps of every split
            return pair(self.paths, common, "label map", allow_surplus=True)
        return pair(self.paths, splits[self.split], "label map") if self.split in splits else {}

    def _find_groups(self) -> dict[str, str]:
        home = _absolute(self.root)
        # A split given by itself keeps its groups: without them its intervals would be too narrow.
        if split_named(home) and not _child(home, ["groups.csv"]):
            home = home.parent
        table = _child(home, ["groups.csv"])
        if table is None:
            return {}
        spellings = defaultdict(set)
        for folder in painting_splits(home).values() or [home]:
            for name, path in list_pictures(folder)[0].items():
                from_home = as_text(path.relative_to(home).with_suffix("").as_posix())
                for stem in (name, re.sub("(?i)^images/", "", name), from_home):
                    spellings[stem].add(path)
                    spellings[stem + path.suffix].add(path)
        groups = _read_groups(table, spellings)
        files = {name: _absolute(path) for name, path in self.paths.items()}
        listed = {name: groups[file] for name, file in files.items() if file in groups}
        if clashes := sorted(set(listed.values()) & (self.paths.keys() - listed.keys())):
            raise BadInput(
                f"{table} has a group {clashes[0]!r}, but does not say whether the painting of that name is "
                "in it; give that painting a line, or rename the group."
            )
        return listed


def load_painting(path: Path, label_path: Path | None, size: int | None) -> Painting:
    with opened(path) as picture:
        image, remarks = opaque_srgb(path, picture), []
        if has_unusable_profile(path, picture):
            remarks.append("Taken as sRGB, since the ICC profile is unusable")
    if resembles_map(image):
        remarks.append(_LIKE_MAPS)
    labels, shape = None, (image.shape[0], image.shape[1])
    if label_path:
        require_same_size(label_path, path, "label map")
        labels = read_labels(label_path)
    if size is not None:
        if min(shape) < size:
            remarks.append(f"Enlarged to {size}x{size}, which makes them smoother and easier to restore")
        image = centre_square(image, size)
        labels = None if labels is None else resize_labels(crop_square(labels), size, size)
    return Painting(image, labels, file_shape=shape, remarks=tuple(remarks))


def _say_outside_splits(splits: Collection[Path]) -> None:
    home = min(splits).parent
    others = [
        as_text(path.name)
        for path in entries(home)
        if path not in splits and (path.is_dir() or path.suffix.lower() in READABLE)
    ]
    others = [name for name in others if not MAP_NAME.search(name)]
    say_passed_over(home, others, "lying outside its split folders")


def _require_originals(folder: Path, paintings: Collection[str]) -> None:
    """Damaged or restored versions would be scored as further paintings."""
    parts = sorted({name.partition("/")[0] if "/" in name else "" for name in paintings})
    others = [part for part in parts if _OTHER_VERSIONS.fullmatch(part)]
    if others and len(parts) > 1:
        raise BadInput(
            f"{folder} holds {others[0]}/ beside other pictures, so not all of them seem to be originals; "
            f"give the folder of undamaged paintings alone, or rename {others[0]}/ if it holds originals too."
        )


def _absolute(path: Path) -> Path:
    """Unlike `Path.resolve`, this keeps the names of links, which are the names that the user knows."""
    return Path(os.path.normpath(path.absolute()))


def _child(folder: Path, names: Collection[str]) -> Path | None:
    found = [path for path in entries(folder) if path.name.lower() in names]
    if len(found) > 1:
        raise BadInput(f"{folder} holds both {found[0].name} and {found[1].name}; keep one of them.")
    return found[0] if found else None


def split_named(folder: Path) -> Split | None:
    """The split that a folder holds, going by its name."""
    return next((split for split, names in _SPLIT_FOLDERS.items() if folder.name.lower() in names), None)


def _splits(folder: Path) -> dict[Split, Path]:
    found = {split: _child(folder, names) for split, names in _SPLIT_FOLDERS.items()}
    return {split: path for split, path in found.items() if path and path.is_dir()}


def painting_splits(root: Path) -> dict[Split, Path]:
    return _splits(root) or _splits(_child(root, ["images"]) or root)


def _named_within_images(found: dict[str, Path]) -> dict[str, Path]:
    """Named from within `images/` where that holds them all, so that they match the names in `labels/`."""
    if all(name.lower().startswith("images/") for name in found):
        return {name.partition("/")[2]: path for name, path in found.items()}
    return found


def _read_groups(table: Path, spellings: Mapping[str, set[Path]]) -> dict[Path, str]:
    """The group of each listed file. `spellings` gives the files that each way of writing a name can mean."""
    groups: dict[Path, str] = {}
    as_written: dict[str, str] = {}
    for line, image, group in _group_rows(table):
        files = spellings.get(image.replace("\\", "/").removeprefix("./"), set())
        if not files:
            raise BadInput(
                f"{table}, line {line}: there is no painting {image!r}; correct or remove the line."
            )
        if len(files) > 1:
            raise BadInput(
                f"{table}, line {line}: {image!r} could be {' or '.join(map(str, sorted(files)))}; "
                f"give its path from the folder of {table.name}."
            )
        (file,) = files
        # A character that cannot be seen must not split a group in two, and nor must a capital unasked.
        group = "".join(filter(str.isprintable, " ".join(group.split())))
        earlier = as_written.setdefault(group.casefold(), group)
        if earlier != group:
            raise BadInput(
                f"{table}, line {line}: the groups {earlier!r} and {group!r} differ only in capitals; "
                "spell them alike, or rename one."
            )
        if group and groups.setdefault(file, group) != group:
            raise BadInput(
                f"{table}, line {line}: {image!r} is in both {groups[file]!r} and {group!r}; keep one group."
            )
    return groups


def _group_rows(table: Path) -> Iterator[tuple[int, str, str]]:
    """Each line's number, image and group."""
    try:
        lines = unicodedata.normalize("NFC", table.read_text(encoding="utf-8-sig")).splitlines(keepends=True)
        separator = max(",;\t", key="".join(lines[:1]).count)  # spreadsheets choose it by locale
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        header = [cell.strip().lower() for cell in next(reader, [])]
        if not {"image", "group"} <= set(header):
            raise BadInput(f"{table} has no header with both columns; make its first line 'image,group'.")
        for cells in reader:
            if "".join(cells[len(header) :]).strip() or "\n" in "".join(cells):
                raise csv.Error("the cells do not fit the columns")
            record = dict(zip(header, map(str.strip, cells), strict=False))
            if any(record.values()):
                yield reader.line_num, record.get("image", ""), record.get("group", "")
    except UnicodeDecodeError as error:
        raise BadInput(f"{table} is not UTF-8 CSV; save it as 'CSV UTF-8'.") from error
    except csv.Error as error:
        raise BadInput(f"{table}, line {reader.line_num}: {error}; check its quotes.") from error
