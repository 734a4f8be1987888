"""Writing a scan in a format that holds its samples, with all the metadata that the format has room for."""

import io
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import PIL.Image
import pyvips
import tifftools
from PIL.PngImagePlugin import putchunk
from tifftools import Datatype

from inkmend.core.arrays import Hole
from inkmend.core.errors import BadInput
from inkmend.core.outputs import lack_of_room
from inkmend.datasets.decoding import MM_PER_INCH, interruptibly, samples_of
from inkmend.datasets.metadata import EXIF_PREFIX, JPEG_SEGMENT_BYTES, PHOTOSHOP_PREFIX, Metadata
from inkmend.datasets.scans import Header, Scan
from inkmend.datasets.tiff import Extra, Tag, Tags, entry, exif_block, read_pages, with_tags

_STRIP_ROWS = 16  # readers cap the size of a strip, which libvips's 128 rows of a scroll exceed
_PNG_HEADER_BYTES = 33  # the signature and IHDR
_INCH = 2  # as a ResolutionUnit


def is_lossy(path: Path) -> bool:
    return _FORMATS[path.suffix.lower()] is _JPEG


def require_fit(path: Path, header: Header) -> None:
    """Refuse a file name whose format would lose part of the scan's samples."""
    target = _FORMATS.get(path.suffix.lower())
    if target is None:
        raise BadInput(f"cannot write {path}: end its name in one of {', '.join(_FORMATS)}.")
    lost = [trait for trait in header.traits if trait in target.lacks]
    if max(header.shape) > target.longest_side:
        lost.append(f"a side of {max(header.shape)} pixels")
    if lost:
        raise BadInput(f"the format of {path} cannot hold {' or '.join(lost)}; end its name in .tif.")


def write_scan(path: Path, scan: Scan) -> list[str]:
    """Returns the kinds of metadata for which the format has no room."""
    target = _FORMATS[path.suffix.lower()]
    samples = scan.samples if target is _TIFF else scan.header.straight(scan.samples)
    too_long = target.write(path, scan.header.picture(samples), scan.header, scan.metadata) or []
    return [trait for trait in scan.metadata.traits if trait not in target.keeps] + too_long


def write_layer(path: Path, scan: Scan, shown: Hole) -> None:
    """The `shown` pixels alone, with the rest transparent."""
    header, picture = scan.header, scan.header.picture(scan.header.straight(scan.samples))
    height, width = header.shape
    where = pyvips.Image.new_from_memory(shown.view("uint8").data, width, height, 1, "uchar")
    layer = picture[: header.colours].bandjoin(header.top if header.alpha is None else picture[header.alpha])
    _FORMATS[path.suffix.lower()].write(
        path,
        (layer * where).cast(picture.format),
        replace(header, extras=(Extra.ALPHA,)),
        Metadata(colour_chunks=scan.metadata.colour_chunks),
    )


@contextmanager
def _encoded(path: Path, picture: pyvips.Image, saver: str, **options: Any) -> Iterator[Path]:
    """A passing file beside `path`, with the samples, profile and resolution alone."""
    scratch = TemporaryDirectory(prefix=".", suffix=".partial", dir=path.parent)
    with ExitStack() as stack:
        stack.callback(scratch.cleanup)  # a second time, since an interrupt may cut the first one short
        folder = stack.enter_context(scratch)
        bare = Path(folder, "samples")
        save = getattr(picture, saver)
        try:
            interruptibly(
                picture, lambda: save(pyvips.Target.new_to_file(os.fsencode(bare)), keep="icc", **options)
            )
        except pyvips.Error as error:
            # All threads share libvips's messages, so the cause may have gone to another.
            full = lack_of_room(error, bare)
            raise OSError(full.strerror if full else " ".join(error.detail.split())) from error
        yield bare


def _write_tiff(path: Path, picture: pyvips.Image, header: Header, metadata: Metadata) -> None:
    swap = header.bits > 8 and metadata.big_endian != (sys.byteorder == "big")
    tags = metadata.tiff_tags()
    if header.extras:
        tags[Tag.EXTRA_SAMPLES] = entry(Datatype.SHORT, list(header.extras))
    with _encoded(
        path,
        picture.byteswap() if swap else picture,
        "tiffsave_target",
        compression="deflate",
        level=1,
        predictor="none" if swap else "horizontal",
        tile_height=_STRIP_ROWS,
        bigtiff=True,
    ) as bare:
        pages = [with_tags(read_pages(bare)[0], tags), *metadata.pages]
        with path.open("wb") as file:
            tifftools.write_tiff(pages, file, bigEndian=metadata.big_endian, bigtiff=False)  # up to 4 GiB


def _write_png(path: Path, picture: pyvips.Image, header: Header, metadata: Metadata) -> None:
    with (
        _encoded(path, picture, "pngsave_target", compression=3, filter="up") as bare,
        bare.open("rb") as source,
        path.open("wb") as file,
    ):
        file.write(source.read(_PNG_HEADER_BYTES))
        for kind, content in metadata.png_chunks():
            putchunk(file, kind, content)
        shutil.copyfileobj(source, file)


def _write_jpeg(path: Path, picture: pyvips.Image, header: Header, metadata: Metadata) -> list[str]:
    blocks = {
        "EXIF": EXIF_PREFIX + _exif(header, metadata),
        "XMP": metadata.xmp,
        "IPTC": metadata.photoshop_block(),
        "comment": metadata.comment,
    }
    too_long = [name for name, block in blocks.items() if len(block) > JPEG_SEGMENT_BYTES]
    exif, xmp, resources, comment = (b"" if name in too_long else block for name, block in blocks.items())
    segment = PHOTOSHOP_PREFIX + resources
    app13 = b"\xff\xed" + (len(segment) + 2).to_bytes(2) + segment if resources else b""
    _save(path, picture, header, quality=95, subsampling=0, exif=exif, xmp=xmp, extra=app13, comment=comment)
    return too_long


def _write_webp(path: Path, picture: pyvips.Image, header: Header, metadata: Metadata) -> None:
    _save(path, picture, header, lossless=True, exact=True, exif=_exif(header, metadata), xmp=metadata.xmp)


def _write_bmp(path: Path, picture: pyvips.Image, header: Header, metadata: Metadata) -> None:
    _save(path, picture, header)


def _save(path: Path, picture: pyvips.Image, header: Header, **options: Any) -> None:
    """With Pillow, which writes blocks of metadata as they are; libvips rewrites their text."""
    mode = {1: "L", 3: "RGBA" if header.extras else "RGB", 4: "CMYK"}[header.colours]
    image = PIL.Image.frombuffer(mode, header.shape[::-1], samples_of(picture), "raw", mode, 0, 1)
    dpi, buffer = [each * MM_PER_INCH for each in header.resolution], io.BytesIO()
    image.save(
        buffer,
        PIL.Image.registered_extensions()[path.suffix.lower()],
        dpi=dpi,
        icc_profile=header.profile,
        **options,
    )
    # Given the file, Pillow would not notice a short write to a full disk.
    path.write_bytes(buffer.getbuffer())


def _exif(header: Header, metadata: Metadata) -> bytes:
    """With the resolution, for which WebP has no other place."""
    across, down = (entry(Datatype.RATIONAL, [round(each * 2540), 100]) for each in header.resolution)
    unit = entry(Datatype.SHORT, [_INCH])
    resolution: Tags = {Tag.X_RESOLUTION: across, Tag.Y_RESOLUTION: down, Tag.RESOLUTION_UNIT: unit}
    return exif_block(metadata.credited_tags() | resolution, metadata.big_endian)


@dataclass(frozen=True)
class _Format:
    write: Callable[[Path, pyvips.Image, Header, Metadata], list[str] | None]  # any blocks that were too long
    keeps: tuple[str, ...]  # of `Metadata.traits`
    lacks: tuple[str, ...] = ()  # of `Header.traits`
    longest_side: int = 2**31 - 1


_EXTRA = "an extra channel that is not alpha"
_TIFF = _Format(_write_tiff, ("EXIF", "XMP", "IPTC", "further pages"))
_JPEG = _Format(_write_jpeg, ("EXIF", "XMP", "IPTC", "comment"), ("16 bits", "alpha", _EXTRA), 65500)
_FORMATS = {
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".png": _Format(
        _write_png, ("EXIF", "XMP", "comment", "PNG text", "gamma and primaries"), ("CMYK", _EXTRA)
    ),
    ".webp": _Format(_write_webp, ("EXIF", "XMP"), ("16 bits", "grey", "CMYK", _EXTRA), 16383),
    ".bmp": _Format(_write_bmp, (), ("16 bits", "CMYK", "alpha", _EXTRA, "a colour profile")),
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
}
