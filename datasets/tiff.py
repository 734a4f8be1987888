"""The directories of a TIFF file or an EXIF block, which libvips neither shows nor writes."""

import io
import logging
import struct
from enum import IntEnum
from pathlib import Path
from typing import Any

import tifftools
from tifftools import Datatype

from inkmend.core.errors import BadInput

Tags = dict[int, dict[str, Any]]  # as tifftools has them: a datatype, with data or with directories
Page = dict[str, Any]  # its "tags", and where its pixels lie

SIGNATURES = (b"II", b"MM")

_DECODED = {*range(1, 9), 32773, 32946, 50001}  # none, fax, LZW, JPEG, Deflate, PackBits and WebP
_JPEG = ([6], [7])  # whose decoder turns YCbCr into RGB
_YCBCR = 6
_LAB = (8, 9, 10)
_MOST_SEEKS = 200_000  # some ten thousand pages

logging.getLogger("tifftools").setLevel(logging.ERROR)  # it warns of tags that it then skips


class Tag(IntEnum):
    """tifftools's own names do not match the numbers that key its directories."""

    SUBFILE_TYPE = 254
    COMPRESSION = 259
    PHOTOMETRIC = 262
    X_RESOLUTION = 282
    Y_RESOLUTION = 283
    RESOLUTION_UNIT = 296
    TILE_WIDTH = 322
    SUB_IFDS = 330
    EXTRA_SAMPLES = 338
    XMP = 700
    IPTC = 33723
    PHOTOSHOP = 34377
    EXIF = 34665
    USER_COMMENT = 37510


class Extra(IntEnum):
    """What a channel after the colours holds: the values of the tag ExtraSamples."""

    OTHER = 0  # a saved selection or an infrared band, say
    PREMULTIPLIED = 1
    ALPHA = 2


class _Bounded(io.BufferedReader):
    """tifftools would follow a ring of directories for ever."""

    seeks = 0

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self.seeks += 1
        if self.seeks > _MOST_SEEKS:
            raise ValueError("the directories form a ring")
        return super().seek(offset, whence)


def read_pages(source: Path | bytes) -> list[Page]:
    """At least one page, or ValueError."""
    raw: Any = io.BytesIO(source) if isinstance(source, bytes) else io.FileIO(source)
    try:
        with _Bounded(raw) as file:
            first, *others = tifftools.read_tiff(file)["ifds"]
    except (tifftools.TifftoolsError, struct.error, RecursionError) as error:
        raise ValueError(error) from error
    return [page | {"path_or_fobj": source, "tags": _whole(page["tags"])} for page in (first, *others)]


def values(tags: Tags, tag: int) -> Any:
    return tags[tag]["data"] if tag in tags else []


def entry(datatype: int, data: Any) -> dict[str, Any]:
    return {"datatype": datatype, "data": data}


def require_decodable(path: Path, pages: list[Page]) -> None:
    """libvips calls these files damaged, or takes their samples for RGB. It looks at every page's codec."""
    compressions = [scheme for page in pages for scheme in values(page["tags"], Tag.COMPRESSION)[:1]]
    if unread := set(compressions) - _DECODED:
        name = tifftools.constants.Compression.get(min(unread))
        raise BadInput(
            f"{path} is compressed with {name.name if name else f'scheme {min(unread)}'}, which is not read; "
            "save it with LZW, ZIP or no compression."
        )
    photometric, *_ = values(pages[0]["tags"], Tag.PHOTOMETRIC) or [None]
    if photometric in _LAB or (photometric == _YCBCR and compressions[:1] not in _JPEG):
        space = "Lab" if photometric in _LAB else "YCbCr"
        raise BadInput(f"{path} holds {space} samples, which are not read; convert it to RGB.")


def without_premultiplication(page: Page) -> bytes:
    """A file of this page in which libvips will leave the samples as they are stored."""
    kinds = [Extra.ALPHA if kind else kind for kind in values(page["tags"], Tag.EXTRA_SAMPLES)]
    buffer = io.BytesIO()
    tifftools.write_tiff(with_tags(page, {Tag.EXTRA_SAMPLES: entry(Datatype.SHORT, kinds)}), buffer)
    return buffer.getvalue()


def with_tags(page: Page, tags: Tags) -> Page:
    return page | {"tags": page["tags"] | tags}


def exif_block(tags: Tags, big_endian: bool) -> bytes:
    buffer = io.BytesIO()
    tifftools.write_tiff({"tags": tags}, buffer, bigEndian=big_endian, bigtiff=False)
    block = bytearray(buffer.getvalue())
    waiting = [read_pages(bytes(block))[0]["tags"]]
    while waiting:  # tifftools gives a pointer the type IFD, where EXIF demands LONG
        for pointer in (tag for tag in waiting.pop().values() if "ifds" in tag):
            struct.pack_into(">H" if big_endian else "<H", block, pointer["datapos"] - 6, Datatype.LONG.value)
            waiting.append(pointer["ifds"][0][0]["tags"])
    return bytes(block)


def _whole(tags: Tags) -> Tags:
    """Those that could be read, free of the file. Reduced copies of the picture are left out."""
    kept = {}
    for number, tag in tags.items():
        if "ifds" not in tag:
            if "data" in tag:
                kept[number] = tag
        elif number != Tag.SUB_IFDS and tag["ifds"] and tag["ifds"][0]:
            kept[number] = tag | {"ifds": [[{"tags": _whole(tag["ifds"][0][0]["tags"])}]]}
    return kept
