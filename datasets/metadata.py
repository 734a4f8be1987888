"""What a scan's file says beside its pixels, in one form for every format. Thumbnails are left out."""

import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pyvips
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngInfo
from tifftools import Datatype

from inkmend.datasets.decoding import field_of
from inkmend.datasets.tiff import Page, Tag, Tags, entry, exif_block, read_pages, values

EXIF_PREFIX = b"Exif\0\0"
PHOTOSHOP_PREFIX = b"Photoshop 3.0\0"
JPEG_SEGMENT_BYTES = 65_500

# Beside every tag of text: page number, transfer function, white point, primaries, ratings, the EXIF and GPS
# directories, and the title, comment, author, keywords and subject that Windows writes.
_DESCRIPTIVE_TAGS = {297, 301, 318, 319, 18246, 18249, 34665, 34853, *range(40091, 40096)}
# The maker's note, which points into the old file and often holds a preview; and the size before rotation.
_STALE_EXIF_TAGS = {37500, 40962, 40963}
_TAG_OF_KEYWORD = {"Title": 269, "Description": 270, "Source": 272, "Software": 305, "Author": 315}
_TAG_OF_KEYWORD |= {"Copyright": 33432}
_COLOUR_CHUNKS = (b"gAMA", b"cHRM", b"sRGB", b"cICP", b"mDCV", b"cLLI")
_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
_LONGEST_TEXT = 64 << 20
_XMP_KEYWORD = "XML:com.adobe.xmp"
_XMP_THUMBNAILS = re.compile(rb"<(\w+:Thumbnails)\b[^>]*(?<!/)>.*?</\1>", re.DOTALL)
_XMP_ORIENTATION = re.compile(rb"""(tiff:Orientation(?:>|=["']))\d""")
_IPTC_RESOURCE = 1028
_THUMBNAIL_RESOURCES = (1033, 1036)


@dataclass(frozen=True)
class Metadata:
    tags: Tags = field(default_factory=dict)  # a TIFF's, or the same ones in an EXIF block
    xmp: bytes = b""
    resources: dict[int, tuple[bytes, bytes]] = field(default_factory=dict)  # Photoshop's: name and content
    comment: bytes = b""  # a JPEG's as it is, or a PNG's in UTF-8
    text: dict[str, str] = field(default_factory=dict)  # a PNG's other text, by keyword
    colour_chunks: dict[bytes, bytes] = field(default_factory=dict)  # a PNG's gamma and primaries
    pages: list[Page] = field(default_factory=list)  # of a TIFF, after the first
    animated: bool = False
    big_endian: bool = False  # further pages and a UTF-16 comment are copied undecoded, so their order stays

    @property
    def traits(self) -> list[str]:
        """What a file format must be able to hold."""
        present = {
            "EXIF": self.credited_tags(),
            "XMP": self.xmp,
            "IPTC": _IPTC_RESOURCE in self.resources,
            "extended XMP": b"HasExtendedXMP" in self.xmp,
            "comment": self.comment,
            "PNG text": self.text.keys() - _TAG_OF_KEYWORD.keys(),
            "gamma and primaries": bool(self.colour_chunks) and b"sRGB" not in self.colour_chunks,
            "further pages": self.pages,
            "further frames": self.animated,
        }
        return [trait for trait, has in present.items() if has]

    def credited_tags(self) -> Tags:
        """For a format that has no keywords: the tags, and the text for which there is one."""
        known = _TAG_OF_KEYWORD.keys() & self.text.keys()
        return {_TAG_OF_KEYWORD[key]: entry(Datatype.ASCII, self.text[key]) for key in known} | self.tags

    def tiff_tags(self) -> Tags:
        _, iptc = self.resources.get(_IPTC_RESOURCE, (b"", b""))
        blocks = {Tag.XMP: self.xmp, Tag.IPTC: iptc, Tag.PHOTOSHOP: self.photoshop_block()}
        return self.credited_tags() | {
            tag: entry(Datatype.UNDEFINED, block) for tag, block in blocks.items() if block
        }

    def photoshop_block(self) -> bytes:
        return b"".join(
            b"8BIM" + number.to_bytes(2) + name + len(content).to_bytes(4) + content + bytes(len(content) % 2)
            for number, (name, content) in self.resources.items()
        )

    def png_chunks(self) -> list[tuple[bytes, bytes]]:
        info = PngInfo()
        for keyword, text in self.text.items():
            info.add_text(keyword, text)
        if self.comment:
            info.add_text("Comment", _decoded(self.comment))
        if self.xmp:
            info.add(b"iTXt", _XMP_KEYWORD.encode() + bytes(5) + self.xmp)
        if self.tags:
            info.add(b"eXIf", exif_block(self.tags, self.big_endian))
        return [*self.colour_chunks.items(), *((kind, content) for kind, content, _ in info.chunks)]


def read_metadata(path: Path, picture: pyvips.Image) -> Metadata:
    loader = field_of(picture, "vips-loader", "")
    exif, xmp, iptc = (field_of(picture, f"{name}-data", b"") for name in ("exif", "xmp", "iptc"))
    if loader.startswith("tiff"):
        first, *others = read_pages(path)
        resources = _resources(field_of(picture, "photoshop-data", b""))
        if iptc:
            resources[_IPTC_RESOURCE] = bytes(2), iptc
        pages = [page for page in others if not _is_reduced(page)]
        tags, big_endian = _descriptive(first)
        big_endian = first["bigEndian"] if pages else big_endian
        return Metadata(tags, _current(xmp), resources, pages=pages, big_endian=big_endian)
    if loader.startswith("png"):
        chunks = list(_png_chunks(path))
        text = dict(_png_text(kind, content) for kind, content in chunks if kind in _TEXT_CHUNKS)
        raw = {
            name: _raw_profile(text.pop(f"Raw profile type {name}", "")) for name in ("exif", "APP1", "8bim")
        }
        tags, big_endian = _exif_tags(dict(chunks).get(b"eXIf") or raw["exif"] or raw["APP1"])
        xmp = _current(text.pop(_XMP_KEYWORD, "").encode())
        colour = {kind: content for kind, content in chunks if kind in _COLOUR_CHUNKS}
        comment = text.pop("Comment", "").encode()
        return Metadata(tags, xmp, _resources(raw["8bim"]), comment, text, colour, big_endian=big_endian)
    tags, big_endian = _exif_tags(exif)
    if loader.startswith("jpeg"):
        with JpegImageFile(path) as jpeg:
            comment = jpeg.info.get("comment", b"")
        resources = _resources(iptc.removeprefix(PHOTOSHOP_PREFIX))
        return Metadata(tags, _current(xmp), resources, comment, big_endian=big_endian)
    return Metadata(tags, _current(xmp), animated=picture.get_n_pages() > 1, big_endian=big_endian)


def _is_reduced(page: Page) -> bool:
    """A thumbnail, or a level of a pyramid."""
    return any(flags & 1 for flags in values(page["tags"], Tag.SUBFILE_TYPE))


def _descriptive(page: Page) -> tuple[Tags, bool]:
    """Its tags, and whether they must be written big-endian."""
    tags = page["tags"]
    kept = {n: tag for n, tag in tags.items() if n in _DESCRIPTIVE_TAGS or tag["datatype"] == Datatype.ASCII}
    exif = kept[Tag.EXIF]["ifds"][0][0]["tags"] if Tag.EXIF in kept else {}
    for number in _STALE_EXIF_TAGS:
        exif.pop(number, None)
    return kept, page["bigEndian"] and Tag.USER_COMMENT in exif


def _exif_tags(block: bytes) -> tuple[Tags, bool]:
    """From the first directory; the second is the thumbnail's."""
    with suppress(ValueError):  # no block, or one that no reader could use
        return _descriptive(read_pages(block.removeprefix(EXIF_PREFIX))[0])
    return {}, False


def _current(xmp: bytes) -> bytes:
    """What is written is upright, and no longer looks like its thumbnail."""
    return _XMP_ORIENTATION.sub(rb"\g<1>1", _XMP_THUMBNAILS.sub(b"", xmp))


def _resources(block: bytes) -> dict[int, tuple[bytes, bytes]]:
    """Each is "8BIM", a number, a Pascal string and a length, then the content; both are padded to even."""
    found, at = {}, 0
    while block.startswith(b"8BIM", at) and at + 12 <= len(block):
        number, name_end = int.from_bytes(block[at + 4 : at + 6]), at + 6 + (block[at + 6] + 2) // 2 * 2
        length = int.from_bytes(block[name_end : name_end + 4])
        if number not in _THUMBNAIL_RESOURCES:
            found[number] = block[at + 6 : name_end], block[name_end + 4 : name_end + 4 + length]
        at = name_end + 4 + length + length % 2
    return found


def _png_chunks(path: Path) -> Iterator[tuple[bytes, bytes]]:
    """All but the pixels. Libraries show those after the pixels only once they have decoded them."""
    with path.open("rb") as file:
        file.seek(8)
        while len(head := file.read(8)) == 8 and head[4:] != b"IEND":
            length, kind = struct.unpack(">I4s", head)
            following = file.tell() + length + 4
            if kind != b"IDAT":
                yield kind, file.read(min(length, _LONGEST_TEXT))
            file.seek(following)


def _png_text(kind: bytes, content: bytes) -> tuple[str, str]:
    keyword, _, text = content.partition(b"\0")
    packed = kind == b"zTXt" or (kind == b"iTXt" and text.startswith(b"\1"))
    if kind != b"tEXt":  # skip the compression's fields, and iTXt's language and translated keyword
        text = text[1:] if kind == b"zTXt" else text[2:].split(b"\0", 2)[-1]
    if packed:
        text = zlib.decompressobj().decompress(text, _LONGEST_TEXT)
    return keyword.decode("latin-1"), _decoded(text)


def _decoded(text: bytes) -> str:
    """Programs write UTF-8 where Latin-1 is prescribed. Any other bytes reach a PNG unchanged."""
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("latin-1")


def _raw_profile(text: str) -> bytes:
    """ImageMagick and GIMP keep blocks in PNG text: a name, a length, then hexadecimal."""
    return bytes.fromhex("".join(text.split()[2:]))
