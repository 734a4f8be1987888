"""What `bench restore` keeps of a file beside its colours, read back with Pillow and tifffile."""

import errno
import json
import os
import signal
import struct
import threading
import zlib
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import pyvips
import tifffile
from PIL import IptcImagePlugin, PngImagePlugin

from inkmend.cli.app import main
from inkmend.core.errors import BadInput
from inkmend.datasets.decoding import interruptibly
from inkmend.datasets.encoding import write_scan
from inkmend.datasets.images import read_image, write_image
from inkmend.datasets.scans import read_scan

HOLE = np.zeros((40, 48), bool)
HOLE[10:20, 10:30] = True
DEEP = np.random.default_rng(0).integers(0, 65536, (*HOLE.shape, 5), dtype=np.uint16)
CLEAN = (DEEP[..., :3] >> 8).astype(np.uint8)
CREDIT = "© 故宫 (example)".encode()
STALE = b"a picture of the damage"
XMP = b'<rdf:Description tiff:Orientation="%d">%s<dc:rights>kept</dc:rights></rdf:Description>'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_image(Path("mask.png"), HOLE)


def restore(image, out, method="telea"):
    return main(["restore", image, "--mask", "mask.png", "--out", out, "--method", method])


def save(name, pixels=CLEAN, **options):
    PIL.Image.fromarray(pixels).save(name, **options)
    return name


@pytest.mark.parametrize("source", ["tif", "png", "jpg", "webp"])
@pytest.mark.parametrize("suffix", ["tif", "png", "jpg", "webp"])
def test_exif_xmp_and_resolution_pass_between_formats(source, suffix, capsys):
    exif = PIL.Image.Exif()
    exif.update({33432: "c" * len(CREDIT), 271: "Maker", 282: 600, 283: 600, 296: 2})
    exif[34665], exif[34853] = {36867: "2020:01:02 03:04:05", 37500: STALE}, {1: "N"}
    xmp = XMP % (6, b"<xmp:Thumbnails><xmpGImg:image>%s</xmpGImg:image></xmp:Thumbnails>" % STALE)
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", xmp.decode(), zip=True)
    if source == "tif":
        exif[700] = xmp
    block = exif.tobytes().replace(b"c" * len(CREDIT), CREDIT)  # Pillow writes ASCII alone
    path = Path(save(f"a.{source}", exif=block, xmp=xmp, pnginfo=text, dpi=(600, 600)))
    path.write_bytes(path.read_bytes().replace(b"?? ??????", CREDIT[:9]))
    assert restore(f"a.{source}", f"out.{suffix}") == 0
    with PIL.Image.open(f"out.{suffix}") as result:
        tags = result.getexif()
        assert (tags[33432].encode("latin-1"), tags[271]) == (CREDIT, "Maker")
        assert (tags.get_ifd(34665), tags.get_ifd(34853)) == ({36867: "2020:01:02 03:04:05"}, {1: "N"})
        assert result.info["xmp"] == XMP % (1, b"")
        assert float(result.info.get("dpi", [tags.get(282)])[0]) == pytest.approx(600, abs=0.1)
    assert "no room" not in capsys.readouterr().err
    assert read_scan(Path(f"out.{suffix}")).header.resolution == pytest.approx([600 / 25.4] * 2, abs=0.01)


def test_iptc_goes_from_jpeg_to_tiff_and_back_without_thumbnails():
    iptc = b"\x1c\x02\x74\x00\x06museum"
    resources = b"Photoshop 3.0\0" + b"".join(
        b"8BIM" + struct.pack(">HHI", number, 0, len(content)) + content + bytes(len(content) % 2)
        for number, content in [(1036, STALE), (1028, iptc)]
    )
    # The first IFD holds the orientation. The second starts 26 bytes in and locates the thumbnail.
    exif = b"Exif\0\0II*\0" + struct.pack("<IH2H2II", 8, 1, 274, 3, 1, 1, 26)
    exif += struct.pack("<H2H2I2H2II", 2, 513, 4, 1, 56, 514, 4, 1, len(STALE), 0) + STALE
    save("a.jpg", exif=exif, extra=b"\xff\xed" + (len(resources) + 2).to_bytes(2) + resources)
    assert restore("a.jpg", "b.tif") == restore("b.tif", "c.jpg") == restore("a.jpg", "d.jpg") == 0
    for name in ["b.tif", "c.jpg", "d.jpg"]:
        with PIL.Image.open(name) as result:
            assert IptcImagePlugin.getiptcinfo(result) == {(2, 116): b"museum"}
        assert STALE not in Path(name).read_bytes()


def test_png_text_and_gamma_are_kept_or_named(capsys):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", 100_000))
    chunks.add_text("Copyright", CREDIT.decode())
    chunks.add_text("Accession", "1981.278", zip=True)
    content, late = Path(save("a.png", pnginfo=chunks)).read_bytes(), b"tEXtAuthor\0Shitao"
    after_pixels = (len(late) - 4).to_bytes(4) + late + zlib.crc32(late).to_bytes(4)
    Path("a.png").write_bytes(content[:-12] + after_pixels + content[-12:])
    assert restore("a.png", "b.png") == 0 and "no room" not in capsys.readouterr().err
    with PIL.Image.open("b.png") as result, PIL.Image.open("b.fill.png") as fill:
        assert result.text == {"Copyright": CREDIT.decode(), "Accession": "1981.278", "Author": "Shitao"}
        assert result.info["gamma"] == fill.info["gamma"] == 1
    assert restore("a.png", "c.tif") == 0
    assert "no room for this metadata: PNG text, gamma and primaries" in capsys.readouterr().err
    assert tifffile.TiffFile("c.tif").pages[0].tags["Copyright"].value == CREDIT.decode()


@pytest.mark.parametrize("suffix", ["tif", "png", "jpg", "webp"])
def test_a_big_endian_exif_comment_stays_legible(suffix):
    exif = PIL.Image.Exif()
    exif.endian, exif[34665] = ">", {37510: b"UNICODE\0" + "山水".encode("utf-16-be")}
    assert restore(save("a.jpg", exif=exif.tobytes()), f"b.{suffix}") == 0
    with PIL.Image.open(f"b.{suffix}") as result:
        tags = result.getexif()
        assert (
            tags.get_ifd(34665)[37510][8:].decode("utf-16-be" if tags.endian == ">" else "utf-16-le")
            == "山水"
        )


def test_a_chinese_comment_passes_between_png_and_jpeg_and_gbk_is_left_as_it_is():
    assert restore(save("a.jpg", comment="山水".encode()), "b.png") == restore("b.png", "c.jpg") == 0
    assert restore(save("d.jpg", comment="山水".encode("gbk")), "e.jpg") == 0
    with PIL.Image.open("b.png") as png, PIL.Image.open("c.jpg") as jpeg, PIL.Image.open("e.jpg") as gbk:
        assert (
            png.text["Comment"]
            == jpeg.info["comment"].decode()
            == gbk.info["comment"].decode("gbk")
            == "山水"
        )


def test_the_loss_of_extended_xmp_is_named(capsys):
    more = b"http://ns.adobe.com/xmp/extension/\0" + b"0" * 32 + struct.pack(">II", 4, 0) + b"more"
    extension = b"\xff\xe1" + (len(more) + 2).to_bytes(2) + more
    save("a.jpg", xmp=b'<rdf:Description xmpNote:HasExtendedXMP="%s"/>' % (b"0" * 32))
    head, table, rest = Path("a.jpg").read_bytes().partition(b"\xff\xdb")
    Path("a.jpg").write_bytes(head + extension + table + rest)
    assert restore("a.jpg", "b.jpg") == 0 and "extended XMP" in capsys.readouterr().err


def test_a_block_too_long_for_a_jpeg_is_named(capsys):
    assert restore(save("a.webp", xmp=b" " * 70_000), "b.jpg") == 0
    assert "no room for this metadata: XMP" in capsys.readouterr().err


@pytest.mark.parametrize("order", "<>")
def test_further_pages_are_copied_but_not_reduced_ones(order, capsys):
    with tifffile.TiffWriter("a.tif", byteorder=order) as file:
        file.write(DEEP[..., :3], metadata=None, subifds=1)
        file.write(DEEP[::2, ::2, :3], subfiletype=1, metadata=None)
        file.write(DEEP[::4, ::4, :3], subfiletype=1, metadata=None)
        file.write(DEEP[:30, :, 3], description="infrared", compression="zlib", metadata=None)
    assert restore("a.tif", "b.tif") == 0
    with tifffile.TiffFile("b.tif") as file:
        first, second = file.pages
        assert np.array_equal(first.asarray()[~HOLE], DEEP[~HOLE][:, :3]) and not first.subifds
        assert np.array_equal(second.asarray(), DEEP[:30, :, 3]) and second.description == "infrared"
    assert np.array_equal(read_scan(Path("b.tif")).samples[~HOLE], DEEP[~HOLE][:, :3])
    assert restore("a.tif", "c.png") == 0 and "further pages" in capsys.readouterr().err


@pytest.mark.parametrize("kinds", [(0,), (1,), (0, 2), (1, 0)])
def test_extra_channels_keep_their_samples_and_meaning(kinds):
    pixels = DEEP[..., : 3 + len(kinds)]
    tifffile.imwrite("a.tif", pixels, photometric="rgb", extrasamples=kinds)
    assert restore("a.tif", "b.tif") == 0
    result, others = tifffile.imread("b.tif"), [3 + n for n, kind in enumerate(kinds) if not kind]
    assert tifffile.TiffFile("b.tif").pages[0].extrasamples == kinds
    assert np.array_equal(result[~HOLE], pixels[~HOLE]) and np.array_equal(
        result[..., others], pixels[..., others]
    )
    assert restore("a.tif", "c.png") == (2 if others else 0)


def test_a_saved_selection_is_not_transparency():
    tifffile.imwrite("a.tif", np.dstack([CLEAN, HOLE * np.uint8(255)]), photometric="rgb", extrasamples=[0])
    assert np.array_equal(read_image(Path("a.tif")), CLEAN)
    assert restore("a.tif", "b.tif") == restore(save("plain.png"), "c.png") == 0
    assert np.array_equal(read_image(Path("b.tif")), read_image(Path("c.png")))


def test_a_premultiplied_colour_is_continued():
    pixels = np.full((*HOLE.shape, 4), (44, 60, 90, 128), np.uint8)
    tifffile.imwrite("a.tif", pixels * ~HOLE[..., None], photometric="rgb", extrasamples=[1])
    assert restore("a.tif", "b.tif") == restore("a.tif", "c.png") == 0
    assert np.abs(tifffile.imread("b.tif") - pixels.astype(int)).max() <= 2
    for name in ["b.fill.png", "c.png"]:
        assert np.abs(np.asarray(PIL.Image.open(name), int)[HOLE] - (88, 120, 179, 128)).max() <= 4


@pytest.mark.parametrize(("name", "bands"), [("a.png", [0, 0, 0]), ("a.bmp", 0)])
def test_a_grey_scan_stays_grey(name, bands, in_process):
    Path("mine.py").write_text("def tint(image, hole):\n    return image * 0 + [60, 130, 140]")
    assert restore(save(name, CLEAN[..., bands]), "b.png", "mine.py:tint") == 0
    result = np.asarray(PIL.Image.open("b.png"))
    assert result.shape == CLEAN[..., bands].shape and (result[HOLE] == 110).all()


def test_a_wide_scroll_is_written_in_strips_that_any_reader_takes_and_read_in_any():
    samples = np.zeros((128, 75_000, 3), np.uint16)
    tifffile.imwrite("a.tif", samples, rowsperstrip=128, compression="zlib", compressionargs={"level": 0})
    scan = read_scan(Path("a.tif"))
    assert scan.samples.shape == samples.shape
    write_scan(Path("b.tif"), scan)
    assert tifffile.TiffFile("b.tif").pages[0].rowsperstrip == 16


@pytest.mark.parametrize(
    ("mode", "compression", "cause"),
    [
        ("YCbCr", "raw", "YCbCr"),
        ("YCbCr", "tiff_lzw", "YCbCr"),
        ("LAB", "raw", "Lab"),
        ("RGB", "lzma", "LZMA"),
    ],
)
def test_a_tiff_that_is_not_read_is_refused_for_the_true_cause(mode, compression, cause):
    PIL.Image.merge(mode, PIL.Image.fromarray(CLEAN).split()).save("a.tif", compression=compression)
    with pytest.raises(BadInput, match=rf"a\.tif (holds|is compressed with) {cause}"):
        read_image(Path("a.tif"))


def test_a_tiff_whose_pages_form_a_ring_is_refused(monkeypatch):
    monkeypatch.setattr("inkmend.datasets.tiff._MOST_SEEKS", 500)
    content = bytearray(Path(save("a.tif")).read_bytes())
    struct.pack_into("<I", content, 10 + 12 * content[8], 8)
    Path("a.tif").write_bytes(content)
    with pytest.raises(BadInput, match="damaged"):
        read_image(Path("a.tif"))


@pytest.mark.parametrize("progressive", [False, True])
def test_a_corrupt_jpeg_is_refused_by_name(progressive):
    content = Path(save("a.jpg", quality=95, progressive=progressive)).read_bytes()
    Path("a.jpg").write_bytes(content[:-400] + bytes(300) + content[-100:])
    with pytest.raises(BadInput, match=r"a\.jpg is cut off or damaged \(Corrupt JPEG data"):
        read_image(Path("a.jpg"))


def test_names_that_are_not_utf8():
    name = os.fsdecode("早春".encode("gbk"))
    try:
        save(f"{name}.tif")
    except (OSError, UnicodeError):
        pytest.skip("this file system takes Unicode names only")
    assert restore(f"{name}.tif", f"{name}/out.tif") == 0
    assert np.array_equal(read_image(Path(name, "out.tif"))[~HOLE], CLEAN[~HOLE])
    assert json.loads(Path(name, "out.record.json").read_text())["inputs"]["image"]["name"].endswith(".tif")


@pytest.mark.parametrize("out", ["b.tif", "b.png", "b.webp", "b.bmp"])
@pytest.mark.parametrize("room", [100, 5_000])
def test_a_full_disk_is_named_and_leaves_nothing(out, room, capsys):
    resource = pytest.importorskip("resource")
    save("a.png")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        status = restore("a.png", out)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (
        status == 2 and f"cannot write {out}: {os.strerror(errno.EFBIG).lower()}" in capsys.readouterr().err
    )
    assert sorted(path.name for path in Path().iterdir()) == ["a.png", "mask.png"]


def test_ctrl_c_stops_libvips():
    picture, written = pyvips.Image.black(10_000, 100_000), []

    def write(chunk):
        if not written:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        written.append(len(chunk))
        return len(chunk)

    target = pyvips.TargetCustom()
    target.on_write(write)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        interruptibly(picture, lambda: picture.pngsave_target(target, compression=0))
    signal.signal(signal.SIGINT, previous)
    assert sum(written) < picture.width * picture.height / 2
